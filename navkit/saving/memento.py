"""Taking a world's state, and putting it back. A checkpoint and a snapshot both hold one."""

from typing import Any, NamedTuple

from navkit._kernels import (
    Crowd,
    Field,
    PathRequest,
    Tariff,
    Upkeep,
    capture_crowd,
    reinstate_crowd,
)
from navkit.fields.requests import CacheEntry, FieldCache, FieldRequest
from navkit.scheduler.jobs import Agenda, Scheduler
from navkit.scheduler.rewinding import Rewindable
from navkit.space.editor import Mark
from navkit.space.preparation import Preparation


class Workings(NamedTuple):
    """The parts of a world that have a state."""

    upkeep: Upkeep
    crowd: Crowd
    cache: FieldCache
    scheduler: Scheduler


class Memento(NamedTuple):
    """It shares paths, fields and jobs with the world, and notes how far each has got."""

    crowd: dict[str, Any]
    cache: list[tuple[Any, CacheEntry]]
    tended: list[Any]  # keys of the cache
    agenda: Agenda
    bookmarks: dict[Any, Any]  # by the work of a request
    fields: dict[Field, tuple[Any, Tariff | None]]  # its progress, and no tariff if it is stale


class Checkpoint:
    """A moment that `World.rollback` can return to, any number of times and in any order."""

    __slots__ = ("_mark", "_memento", "_own", "_world")

    def __init__(self, world: object, mark: Mark, memento: Memento, own: Any) -> None:
        self._world, self._mark, self._memento, self._own = world, mark, memento, own


def capture(workings: Workings) -> Memento:
    crowd, (cache, tended) = capture_crowd(workings.upkeep), workings.cache.bookmark()
    agenda = workings.scheduler.agenda()
    bookmarks: dict[Any, Any] = {}
    fields = [*dict.fromkeys(crowd["fields"]), *(entry.field for _, entry in cache)]
    fields += [state["field"] for state in crowd["party_states"].values()]
    fields += [crowd["planner"].get("field"), crowd["planner"].get("party_state", {}).get("field")]
    fields += crowd["planner"].get("diversion", {}).get("fields", ())
    for _, work, _, _ in agenda.jobs:
        if isinstance(work, PathRequest | FieldRequest | Preparation | Rewindable):
            bookmarks[work] = work.bookmark()
    fields += [mark[0] for work, mark in bookmarks.items() if isinstance(work, FieldRequest)]
    progress = {
        field: (field.progress, None if field.is_stale else field.tariff)
        for field in fields
        if field is not None
    }
    return Memento(crowd, cache, tended, agenda, bookmarks, progress)


def reinstate(workings: Workings, memento: Memento) -> None:
    """The map must be as it was when the memento was taken."""
    for field, (progress, tariff) in memento.fields.items():
        if tariff is None:
            field.note_progress(progress)
        else:
            field.return_to(progress, tariff)
    workings.scheduler.return_to(memento.agenda)
    workings.cache.return_to(memento.cache, memento.tended)
    reinstate_crowd(workings.upkeep, workings.crowd, memento.crowd)
    for work, bookmark in memento.bookmarks.items():
        work.return_to(bookmark)
