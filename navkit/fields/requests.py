"""Making fields, and keeping the recent ones for other orders."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from navkit.fields.field import Field
from navkit.fields.flow import FlowField
from navkit.fields.goals import Goals, read_goals
from navkit.fields.kinds import field_on, followed, work_of_field
from navkit.geometry.arguments import Point
from navkit.geometry.scalars import as_number
from navkit.scheduler.budget import MOST_RESTARTS, Budget
from navkit.space.ground import Tariff
from navkit.space.map import Map

FURTHEST_RIM_SHIFT = 2  # in radii: a point of an area's rim that is deeper in a gap is left out
CACHE_BYTES = 64 << 20
LEAST_FIELD_BYTES = 1 << 16
MOST_TENDED = 4  # ticks repair this many of the fields that were last requested


class CacheEntry(NamedTuple):
    field: Field
    size: int  # in bytes, when it was made


def new_field(tariff: Tariff, goals: Goals, radius: float) -> Field:
    field = field_on(tariff, radius, goals.by_steps)
    shift = np.inf if goals.area is None else FURTHEST_RIM_SHIFT * radius
    field.aim(goals.points, np.zeros(len(goals.points)), shift)
    return field


def flow_field(map: Map, goals: Any, radius: float, costs: Any, algorithm: str) -> FlowField:
    radius = as_number(radius, "radius")
    tariff = map._queries.tariff(costs, radius)
    ends = read_goals(map, tariff, goals, algorithm)
    field = new_field(tariff, ends, radius)
    field.complete()
    return FlowField(field, ends.area, ends.heights, is_shared=False)


class FieldCache:
    """A world's recent fields. Blocking queries keep out, so that they change no tick's work."""

    def __init__(self, map: Map) -> None:
        self.map = map
        self._entries: OrderedDict[Hashable, CacheEntry] = OrderedDict()  # the last used is last
        self._tended: list[Hashable] = []  # keys, of which the last requested is first
        self._bytes = 0

    def bookmark(self) -> tuple[list[tuple[Any, CacheEntry]], list[Hashable]]:
        return list(self._entries.items()), self._tended.copy()

    def return_to(self, entries: list[tuple[Any, CacheEntry]], tended: list[Hashable]) -> None:
        self._entries, self._tended = OrderedDict(entries), tended.copy()
        self._bytes = sum(entry.size for entry in self._entries.values())

    def fetch(self, tariff: Tariff, goals: Goals, radius: float) -> Field:
        key = self._key(tariff, goals, radius)
        if key not in self._entries:
            self._keep(key, new_field(tariff, goals, radius))
        self._entries.move_to_end(key)
        return self._present(key, tariff)

    def tend(self, tariff: Tariff, goals: Goals, radius: float) -> None:
        """Have ticks repair that field, if it is still here."""
        key = self._key(tariff, goals, radius)
        if key in self._entries:
            self._tended = list(dict.fromkeys([key, *self._tended]))[:MOST_TENDED]

    def unrepaired(self) -> list[Hashable]:
        if not self._tended:
            return []
        self.map._ground.settle()
        fields = ((key, self._entries[key].field) for key in self._tended)
        return [key for key, field in fields if field.is_stale or field.known < np.inf]

    def repair(self, budget: Budget) -> None:
        for key in self.unrepaired():
            self._present(key, self._entries[key].field.present_tariff()).spread(budget)

    def _present(self, key: Hashable, tariff: Tariff) -> Field:
        tariff.keep()
        field, size = self._entries[key]
        self._entries[key] = CacheEntry(followed(field, tariff), size)
        return self._entries[key].field

    def field_to(
        self, tariff: Tariff, goal: Point, radius: float, cost: float, worth: float
    ) -> Field | None:
        """None if it is not there yet, and spreading it to `cost` is more work than it is worth."""
        goals = Goals(np.array([goal]))
        left, top, right, bottom = self.map._editor.groundwork.bounds
        share = min(2 * cost * cost / ((right - left) * (bottom - top)), 1)
        is_cheap = share * work_of_field(tariff) <= worth
        if is_cheap or self._key(tariff, goals, radius) in self._entries:
            return self.fetch(tariff, goals, radius)
        return None

    def _key(self, tariff: Tariff, goals: Goals, radius: float) -> Hashable:
        return tariff.terms, goals.points.tobytes(), goals.area is None, goals.by_steps, radius

    def _keep(self, key: Hashable, field: Field) -> None:
        self._entries[key] = CacheEntry(field, max(field.most_bytes, LEAST_FIELD_BYTES))
        self._bytes += self._entries[key].size
        while self._bytes > CACHE_BYTES and len(self._entries) > 1:
            self._bytes -= self._entries.popitem(last=False)[1].size
        self._tended = [key for key in self._tended if key in self._entries]


class FieldRequest:
    """A field as work for a scheduler. It takes no memory until it starts."""

    def __init__(
        self, cache: FieldCache, goals: Any, radius: float, costs: Any, algorithm: str
    ) -> None:
        self._cache, self._radius = cache, as_number(radius, "radius")
        tariff = cache.map._queries.tariff(costs, self._radius)
        self._costs, is_read = tariff.costs, isinstance(goals, Goals)
        self._goals: Goals = goals if is_read else read_goals(cache.map, tariff, goals, algorithm)
        self._field: Field | None = None
        self._first_stalls = 0  # the field's, when this took it up

    def _tariff(self) -> Tariff:
        return self._cache.map._queries.tariff(self._costs, self._radius)

    def _started(self) -> Field:
        if self._field is None:
            self._field = self._cache.fetch(self._tariff(), self._goals, self._radius)
            self._first_stalls = self._field.stalls
        elif self._field.is_stale:
            self._field = followed(self._field, self._tariff())
            self._field.tariff.keep()
        return self._field

    def bookmark(self) -> tuple[Field | None, int]:
        return self._field, self._first_stalls

    def return_to(self, bookmark: tuple[Field | None, int]) -> None:
        self._field, self._first_stalls = bookmark

    def describe(self) -> tuple[Goals, float, Any]:
        return self._goals, self._radius, self._costs

    @property
    def is_starved(self) -> bool:
        return self._field is not None and self._field.stalls - self._first_stalls >= MOST_RESTARTS

    def run(self, budget: Budget) -> bool:
        field = self._started()
        return (self.is_starved and not budget.is_patient) or field.spread(budget)

    def result(self) -> FlowField:
        self._started().complete()
        self._cache.tend(self._tariff(), self._goals, self._radius)
        return FlowField(self._started(), self._goals.area, self._goals.heights)

    def close(self) -> None:
        """The cache keeps its progress, unless there is no room."""
        self._field = None
