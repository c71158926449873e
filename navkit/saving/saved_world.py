"""The calls that save a world, take it back in time, and find its parts again."""

import os
import reprlib
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, Self

import numpy as np

from navkit._kernels import Planner, Roster, has_sound_links, set_down_afresh
from navkit.errors import InputError, NavkitError
from navkit.formats.files import blaming, read_bytes
from navkit.geometry.arguments import as_count, as_path
from navkit.saving.checksum import checksum_of
from navkit.saving.decoding import Decoder
from navkit.saving.encoding import Encoder
from navkit.saving.memento import Checkpoint, Workings, capture, reinstate
from navkit.scheduler.jobs import Job
from navkit.scheduler.sharing import takes_turns
from navkit.space.archive import (
    Document,
    pack,
    require,
    trusting_nothing,
    unpack,
    whole,
    write_atomically,
)
from navkit.space.map import Map
from navkit.space.saved_parts import LAST_ID
from navkit.steering.agents import Agent, Event, Handles
from navkit.steering.groups import Group
from navkit.steering.states import EventKind


@takes_turns
class SavedWorld(ABC):
    _map: Map
    _workings: Workings
    _roster: Roster
    _handles: Handles
    _planner: Planner
    _settings: Document
    _is_planning: bool
    _is_ticking: bool
    _reviews: int
    _events: list[Event]
    _everyone: Group | None
    _lost_jobs: dict[int, Job[Any]]

    @abstractmethod
    def __init__(self, map: Map, **settings: Any) -> None: ...

    @abstractmethod
    def _end_round(self, job: Job[None]) -> None: ...

    def checkpoint(self) -> Checkpoint:
        """This moment, for `rollback`. It shares the map, and all else that stays unchanged."""
        own = self._is_planning, self._reviews, self._events.copy()
        mark = self._map._editor.mark()
        return Checkpoint(self, mark, capture(self._workings), own)

    def rollback(self, checkpoint: Checkpoint) -> None:
        """Put the agents, the requests and the map back as they were.

        Handles work as they did then. Requests that have been made since are cancelled.
        """
        if not isinstance(checkpoint, Checkpoint) or checkpoint._world is not self:
            raise InputError(
                f"checkpoint must come from this world, not {reprlib.repr(checkpoint)}"
            )
        if self._is_ticking:
            raise NavkitError("rollback was called during a tick; call it once the tick is over")
        self._map._editor.return_to(checkpoint._mark)
        with self._map._editor.working():
            reinstate(self._workings, checkpoint._memento)
        self._is_planning, self._reviews, events = checkpoint._own
        self._events, self._everyone = events.copy(), None

    def snapshot(self) -> bytes:
        """The map, the agents and the unfinished requests, for `restore`. It has no callbacks."""
        return pack(self._describe() | {"map": self._map._describe()})

    @classmethod
    def restore(cls, data: bytes) -> Self:
        """A new world, with a map of its own, that goes on as the one in the snapshot would."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputError(f"data must be the bytes of a snapshot, not {reprlib.repr(data)}")
        with blaming("the snapshot"):
            return cls._from_bytes(bytes(data))

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a snapshot for `load`. If that fails, any old file is left as it was."""
        write_atomically(as_path(file), self.snapshot())

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        path = as_path(file)
        with blaming(path):
            return cls._from_bytes(read_bytes(path))

    def checksum(self) -> int:
        """64 bits that sum up the map, the agents and which requests are unfinished."""
        return checksum_of(self._map, self._roster, self._workings.scheduler)

    def find_agent(self, id: int) -> Agent:
        slots = self._slots_where(self._roster.table["serial"], id, "agent")
        agent: Agent = self._handles.agent(int(slots[0]), int(id))
        return agent

    def find_group(self, id: int) -> Group:
        """Those who are left of the group that `add_agents` returned."""
        slots = self._slots_where(self._roster.traits_table["group"], id, "group")
        return Group(self._handles, slots[np.argsort(self._roster.table["serial"][slots])], int(id))

    def _slots_where(self, ids: Any, id: int, kind: str) -> Any:
        slots = np.flatnonzero((ids == as_count(id, "id", 1)) & (self._roster.table["serial"] != 0))
        if len(slots) == 0:
            raise InputError(f"this world has no {kind} with the id {id}")
        return slots

    @property
    def jobs(self) -> list[Job[Any]]:
        """The unfinished requests, oldest first."""
        return self._workings.scheduler.requests()

    def find_job(self, id: int) -> Job[Any]:
        for job in (*self.jobs, *self._lost_jobs.values()):
            if isinstance(id, Integral) and job.id == id:
                return job
        raise InputError(f"this world has no unfinished job with the id {reprlib.repr(id)}")

    def __getstate__(self) -> tuple[Map, bytes]:
        with self._map._turn:
            return self._map, pack(self._describe())

    def __setstate__(self, state: tuple[Map, bytes]) -> None:
        with trusting_nothing():
            self._take_up_description(unpack(state[1], "world"), state[0])

    # Pickles hold the names of these two methods, so they must never change.

    def _unpickle_agent(self, slot: int, id: int) -> Agent:
        agent: Agent = self._handles.agent(slot, id)
        return agent

    def _unpickle_group(self, slots: list[int], id: int | None) -> Group:
        return Group(self._handles, np.array(slots, np.int32), id)

    def _describe(self) -> Document:
        self._map._editor.withdraw()
        events = [(agent._slot, agent._serial, int(kind)) for kind, agent in self._events]
        own = {
            "content": "world",
            "settings": self._settings,
            "reviews": self._reviews,
            "events": events,
            "lost_jobs": [*self._lost_jobs, *(job.id for job in self.jobs if job._is_external)],
        }
        return own | Encoder(self._map, capture(self._workings)).document()

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        document = unpack(data, "world")
        with trusting_nothing():
            world = object.__new__(cls)
            world._take_up_description(document, Map._from_description(document["map"]))
        return world

    def _take_up_description(self, document: Document, map: Map) -> None:
        type(self).__init__(self, map, **document["settings"])
        decoder = Decoder(self._workings, self._handles.orders, self._planner, document)
        memento = decoder.memento(self._end_round)
        rounds = sum(work is self._planner for _, work, _, _ in memento.agenda.jobs)
        require(rounds <= 1, "the queue of jobs")
        with map._editor.working():
            reinstate(self._workings, memento)
        require(has_sound_links(self._roster), "an agent's link")
        if decoder.under_way is not None:
            set_down_afresh(self._roster, decoder.under_way)
        self._is_planning, self._reviews = (
            rounds == 1,
            whole(document["reviews"], 0, LAST_ID, "a count"),
        )
        self._lost_jobs = {
            id: self._workings.scheduler.cancelled_job(whole(id, 1, LAST_ID, "a job's id"))
            for id in document.get("lost_jobs", ())
        }
        self._events = [
            Event(EventKind(kind), self._handles.agent(slot, serial))
            for slot, serial, kind in document["events"]
        ]
