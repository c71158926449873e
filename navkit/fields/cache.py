"""Making fields, and keeping the recent ones for other orders."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from navkit.fields.factory import blank_field, estimate_field_work, updated_field
from navkit.fields.field import Field
from navkit.fields.flow_field import FlowField
from navkit.fields.goals import Goals, read_goals
from navkit.geometry.arguments import Point
from navkit.geometry.scalars import as_number
from navkit.map.backend import QueryFilter
from navkit.map.map import Map
from navkit.scheduler.budget import MAX_RESTARTS, Budget

MAX_RIM_SHIFT = 2  # in radii: a point of an area's rim that is deeper in a gap is left out
CACHE_BYTES = 64 << 20
MIN_FIELD_BYTES = 1 << 16
MAX_TENDED = 4  # ticks repair this many of the fields that were last requested


class CacheEntry(NamedTuple):
    field: Field
    size: int  # in bytes, when it was made


def field_with_goals(query_filter: QueryFilter, goals: Goals, radius: float) -> Field:
    field = blank_field(query_filter, radius, goals.by_steps)
    shift = np.inf if goals.area is None else MAX_RIM_SHIFT * radius
    field.aim(goals.points, np.zeros(len(goals.points)), shift)
    return field


def flow_field(map: Map, goals: Any, radius: float, costs: Any, algorithm: str) -> FlowField:
    radius = as_number(radius, "radius")
    query_filter = map._queries.query_filter(costs, radius)
    ends = read_goals(map, query_filter, goals, algorithm)
    field = field_with_goals(query_filter, ends, radius)
    field.complete()
    return FlowField(field, ends.area, ends.heights, is_shared=False)


class FieldCache:
    """A world's recent fields. Blocking queries keep out, so that they change no tick's work."""

    def __init__(self, map: Map) -> None:
        self.map = map
        self._entries: OrderedDict[Hashable, CacheEntry] = OrderedDict()  # the last used is last
        self._tended: list[Hashable] = []  # keys, of which the last requested is first
        self._bytes = 0

    def resume(self) -> None:
        """Call once its state has been restored."""
        self._bytes = sum(entry.size for entry in self._entries.values())

    def fetch(self, query_filter: QueryFilter, goals: Goals, radius: float) -> Field:
        key = self._key(query_filter, goals, radius)
        if key not in self._entries:
            self._keep(key, field_with_goals(query_filter, goals, radius))
        self._entries.move_to_end(key)
        return self._updated(key, query_filter)

    def tend(self, query_filter: QueryFilter, goals: Goals, radius: float) -> None:
        """Have ticks repair that field, if it is still here."""
        key = self._key(query_filter, goals, radius)
        if key in self._entries:
            self._tended = list(dict.fromkeys([key, *self._tended]))[:MAX_TENDED]

    def pending_repairs(self) -> list[Hashable]:
        if not self._tended:
            return []
        self.map._backend.sync_edits()
        fields = ((key, self._entries[key].field) for key in self._tended)
        return [key for key, field in fields if field.is_stale or field.known < np.inf]

    def repair(self, budget: Budget) -> None:
        for key in self.pending_repairs():
            self._updated(key, self._entries[key].field.present_filter()).spread(budget)

    def _updated(self, key: Hashable, query_filter: QueryFilter) -> Field:
        query_filter.keep()
        field, size = self._entries[key]
        self._entries[key] = CacheEntry(updated_field(field, query_filter), size)
        return self._entries[key].field

    def field_to(
        self, query_filter: QueryFilter, goal: Point, radius: float, cost: float, worth: float
    ) -> Field | None:
        """None if it is not there yet, and spreading it to `cost` is more work than it is worth."""
        goals = Goals(np.array([goal]))
        left, top, right, bottom = self.map._editor.applier.bounds
        share = min(2 * cost * cost / ((right - left) * (bottom - top)), 1)
        is_cheap = share * estimate_field_work(query_filter) <= worth
        if is_cheap or self._key(query_filter, goals, radius) in self._entries:
            return self.fetch(query_filter, goals, radius)
        return None

    def _key(self, query_filter: QueryFilter, goals: Goals, radius: float) -> Hashable:
        return (
            query_filter.terms,
            goals.points.tobytes(),
            goals.area is None,
            goals.by_steps,
            radius,
        )

    def _keep(self, key: Hashable, field: Field) -> None:
        self._entries[key] = CacheEntry(field, max(field.estimated_bytes, MIN_FIELD_BYTES))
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
        query_filter = cache.map._queries.query_filter(costs, self._radius)
        self._costs, is_read = query_filter.costs, isinstance(goals, Goals)
        self._goals: Goals = (
            goals if is_read else read_goals(cache.map, query_filter, goals, algorithm)
        )
        self._field: Field | None = None
        self._first_stalls = 0  # the field's, when this took it up

    def _query_filter(self) -> QueryFilter:
        return self._cache.map._queries.query_filter(self._costs, self._radius)

    def _started(self) -> Field:
        if self._field is None:
            self._field = self._cache.fetch(self._query_filter(), self._goals, self._radius)
            self._first_stalls = self._field.stalls
        elif self._field.is_stale:
            self._field = updated_field(self._field, self._query_filter())
            self._field.query_filter.keep()
        return self._field

    @property
    def is_starved(self) -> bool:
        return self._field is not None and self._field.stalls - self._first_stalls >= MAX_RESTARTS

    def run(self, budget: Budget) -> bool:
        field = self._started()
        return (self.is_starved and not budget.edits_can_wait) or field.spread(budget)

    def result(self) -> FlowField:
        self._started().complete()
        self._cache.tend(self._query_filter(), self._goals, self._radius)
        return FlowField(self._started(), self._goals.area, self._goals.heights)

    def close(self) -> None:
        """The cache keeps its progress, unless there is no room."""
        self._field = None
