"""Taking a world's state, and putting it back. A checkpoint and a snapshot both hold one."""

from typing import Any, NamedTuple

from navkit._kernels import (
    Crowd,
    Field,
    PathRequest,
    Upkeep,
    capture_crowd,
    field_like,
    reinstate_crowd,
)
from navkit.fields.requests import FieldCache, FieldRequest
from navkit.scheduler.jobs import Agenda, Scheduler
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
    cache: list[tuple[Any, Field]]
    cache_size: int
    agenda: Agenda
    bookmarks: dict[Any, Any]  # by the work of a request
    fields: dict[Field, tuple[int, int]]  # the slices and the setbacks of each


class Checkpoint:
    """A moment that `World.rollback` can return to, any number of times and in any order."""

    __slots__ = ("_mark", "_memento", "_own", "_world")

    def __init__(self, world: object, mark: Mark, memento: Memento, own: Any) -> None:
        self._world, self._mark, self._memento, self._own = world, mark, memento, own


def capture(workings: Workings) -> Memento:
    crowd, (cache, cache_size) = capture_crowd(workings.upkeep), workings.cache.bookmark()
    agenda = workings.scheduler.agenda()
    bookmarks: dict[Any, Any] = {}
    fields = [*dict.fromkeys(crowd["fields"]), *(field for _, field in cache)]
    fields += [state["field"] for state in crowd["party_states"].values()]
    fields += [crowd["planner"].get("field"), crowd["planner"].get("party_state", {}).get("field")]
    fields += crowd["planner"].get("diversion", {}).get("fields", ())
    for _, work, _, _ in agenda.jobs:
        if isinstance(work, PathRequest | FieldRequest | Preparation):
            bookmarks[work] = work.bookmark()
    fields += [mark[0] for work, mark in bookmarks.items() if isinstance(work, FieldRequest)]
    progress = {field: (field.slices, field.setbacks) for field in fields if field is not None}
    return Memento(crowd, cache, cache_size, agenda, bookmarks, progress)


def reinstate(workings: Workings, memento: Memento) -> None:
    """The map must be as it was when the memento was taken."""
    remade = _rewind_fields(memento.fields)
    workings.scheduler.return_to(memento.agenda)
    cached = [(key, remade.get(field, field)) for key, field in memento.cache]
    workings.cache.return_to(cached, memento.cache_size)
    reinstate_crowd(workings.upkeep, workings.crowd, memento.crowd, remade)
    for work, bookmark in memento.bookmarks.items():
        if isinstance(work, FieldRequest):
            work.return_to((remade.get(bookmark[0], bookmark[0]), bookmark[1]))
        else:
            work.return_to(bookmark)


def _rewind_fields(fields: dict[Field, tuple[int, int]]) -> dict[Field, Field]:
    """A flood cannot be drawn back, so one that has spread too far is made again."""
    remade = {}
    for field, (slices, setbacks) in fields.items():
        if (field.slices > slices or field.is_renumbered) and not field.is_stale:
            remade[field] = field_like(field, field.tariff)
        present = remade.get(field, field)
        present.setbacks = setbacks
        if not present.is_stale:
            present.spread_slices(slices)
    return remade
