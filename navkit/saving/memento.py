"""Taking a world's state, and putting it back. A checkpoint and a snapshot both hold one."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from navkit.fields.cache import CacheEntry, FieldCache, FieldRequest
from navkit.fields.field import Field
from navkit.map.backend import QueryFilter
from navkit.map.edit.editor import Mark
from navkit.map.map import Map
from navkit.map.prepare import PrepareRequest
from navkit.map.query.path_request import PathRequest
from navkit.scheduler.jobs import Agenda, Job, Scheduler
from navkit.scheduler.rewinding import Rewindable
from navkit.steering.agents import Event, Handles
from navkit.steering.memento import capture_crowd, reinstate_crowd
from navkit.steering.plan.invalidation import PathInvalidator
from navkit.steering.plan.planner import Planner
from navkit.steering.step.crowd import Crowd


@dataclass(slots=True, eq=False)
class WorldParts:
    """The parts of a world that have a state, and the few values that the world keeps itself."""

    map: Map
    invalidator: PathInvalidator
    crowd: Crowd
    cache: FieldCache
    scheduler: Scheduler
    planner: Planner
    handles: Handles
    end_round: Callable[[Job[None]], None]  # the callback of the planner's job
    is_planning: bool = False  # the planner's job is in the scheduler
    reviews: int = 0  # how many ticks have had paths to optimise
    events: list[Event] = dataclasses.field(
        default_factory=list
    )  # those that no tick has reported yet
    lost_jobs: dict[int, Job[Any]] = dataclasses.field(
        default_factory=dict
    )  # that a snapshot left out, by id


class Memento(NamedTuple):
    """It shares paths, fields and jobs with the world, and notes how far each has got."""

    crowd: dict[str, Any]
    cache: list[tuple[Any, CacheEntry]]
    tended: list[Any]  # keys of the cache
    agenda: Agenda
    bookmarks: dict[Any, Any]  # by the work of a request
    fields: dict[
        Field, tuple[Any, QueryFilter | None]
    ]  # its progress, and no tariff if it is stale


class Checkpoint:
    """A moment that `World.rollback` can return to, any number of times and in any order."""

    __slots__ = ("_mark", "_memento", "_own", "_world")

    def __init__(self, world: object, mark: Mark, memento: Memento, own: Any) -> None:
        self._world, self._mark, self._memento, self._own = world, mark, memento, own


def capture(parts: WorldParts) -> Memento:
    crowd, (cache, tended) = capture_crowd(parts.invalidator), parts.cache.bookmark()
    agenda = parts.scheduler.agenda()
    bookmarks: dict[Any, Any] = {}
    fields = [*dict.fromkeys(crowd["fields"]), *(entry.field for _, entry in cache)]
    fields += [state["field"] for state in crowd["party_states"].values()]
    fields += [crowd["planner"].get("field"), crowd["planner"].get("party_state", {}).get("field")]
    fields += crowd["planner"].get("diversion", {}).get("fields", ())
    for _, work, _, _ in agenda.jobs:
        if isinstance(work, PathRequest | FieldRequest | PrepareRequest | Rewindable):
            bookmarks[work] = work.bookmark()
    fields += [mark[0] for work, mark in bookmarks.items() if isinstance(work, FieldRequest)]
    progress = {
        field: (field.progress, None if field.is_stale else field.query_filter)
        for field in fields
        if field is not None
    }
    return Memento(crowd, cache, tended, agenda, bookmarks, progress)


def reinstate(parts: WorldParts, memento: Memento) -> None:
    """The map must be as it was when the memento was taken."""
    for field, (progress, query_filter) in memento.fields.items():
        if query_filter is None:
            field.note_progress(progress)
        else:
            field.return_to(progress, query_filter)
    parts.scheduler.return_to(memento.agenda)
    parts.cache.return_to(memento.cache, memento.tended)
    reinstate_crowd(parts.invalidator, parts.crowd, memento.crowd)
    for work, bookmark in memento.bookmarks.items():
        work.return_to(bookmark)
