"""Making fields on request, and keeping a world's recent ones for other orders to share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from navkit.fields.factory import blank_field, estimate_field_work, updated_field
from navkit.fields.field import Field
from navkit.fields.flow_field import FlowField
from navkit.fields.goals import Goals, GoalsLike, read_goals
from navkit.geometry.arguments import AreaCosts, FieldAlgorithm, Point
from navkit.geometry.scalars import as_number
from navkit.map.backend import QueryFilter
from navkit.map.map import Map
from navkit.scheduler.budget import MAX_RESTARTS, Budget

MAX_RIM_SHIFT = 2  # in radii: a point of an area's rim that is deeper in a gap is left out
CACHE_BYTES = 64 << 20  # beyond this, the least recently used fields that no agent uses are dropped
MIN_FIELD_BYTES = 1 << 16  # each field counts as at least this, which limits their number
MAX_TENDED = 4  # ticks repair this many of the fields that were last requested
MAX_STALLS = 16  # a request gives up the chase after this many edits without catching up


class CacheEntry(NamedTuple):
    """A cached field, with the size that it counts for."""

    field: Field
    size: int  # in bytes, when it was made


def field_with_goals(query_filter: QueryFilter, goals: Goals, radius: float) -> Field:
    field = blank_field(query_filter, radius, goals.by_steps)
    shift = np.inf if goals.area is None else MAX_RIM_SHIFT * radius
    field.set_goals(goals.points, np.zeros(len(goals.points)), shift)
    return field


def flow_field(
    map: Map, goals: GoalsLike, radius: float, costs: AreaCosts | None, algorithm: FieldAlgorithm
) -> FlowField:
    """Make and spread a field for `Map.flow_field`."""
    radius = as_number(radius, "radius")
    query_filter = map._queries.query_filter(costs)
    ends = read_goals(map, query_filter, goals, algorithm)
    field = field_with_goals(query_filter, ends, radius)
    field.flood.expect_completion()
    field.complete()
    return FlowField(field, ends.area, ends.heights, is_shared=False)


class FieldCache:
    """A world's recently used fields, by goals, radius and costs.

    Blocking queries do not use it, since they must not change the work of any tick.
    """

    def __init__(self, map: Map) -> None:
        self.map = map
        self.count_users: Callable[[], dict[Field, int]] = dict  # the agents that use each field
        self._entries: OrderedDict[Hashable, CacheEntry] = OrderedDict()  # the last used is last
        self._tended: list[Hashable] = []  # keys, of which the last requested is first
        self._bytes = 0

    def resume(self) -> None:
        """Call once its state has been restored."""
        self._bytes = sum(entry.size for entry in self._entries.values())

    def fetch(self, query_filter: QueryFilter, goals: Goals, radius: float) -> Field:
        """Return the field for these goals, made if need be. It may not have spread yet."""
        key = self._key(query_filter, goals, radius)
        if key not in self._entries:
            self._keep(key, field_with_goals(query_filter, goals, radius))
        self._entries.move_to_end(key)
        return self._updated(key, query_filter)

    def tend(self, query_filter: QueryFilter, goals: Goals, radius: float) -> None:
        """Have ticks repair this field after edits, if it is still in the cache."""
        key = self._key(query_filter, goals, radius)
        if key in self._entries:
            self._tended = list(dict.fromkeys([key, *self._tended]))[:MAX_TENDED]

    def pending_repairs(self) -> list[Hashable]:
        """Return the keys of the tended fields that are not complete and up to date."""
        if not self._tended:
            return []
        self.map._backend.sync_edits()
        fields = ((key, self._entries[key].field) for key in self._tended)
        return [key for key, field in fields if field.is_stale or field.known < np.inf]

    def repair(self, budget: Budget) -> None:
        """Spend the budget on the pending repairs."""
        for key in self.pending_repairs():
            self._updated(key, self._entries[key].field.present_filter()).spread(budget)

    def _updated(self, key: Hashable, query_filter: QueryFilter) -> Field:
        field, size = self._entries[key]
        self._entries[key] = CacheEntry(updated_field(field, query_filter), size)
        return self._entries[key].field

    def field_to(
        self,
        query_filter: QueryFilter,
        goal: Point,
        radius: float,
        size: int,
        cost: float,
        worth: float,
    ) -> Field | None:
        """Return a field to one goal if it is cached or is worth making, and else None.

        It is worth making if spreading it as far as `cost` takes no more work than `worth`, and
        there is room for the field of a group of that size.
        """
        goals = Goals(np.array([goal]))
        left, top, right, bottom = self.map._editor.applier.bounds
        share = min(2 * cost * cost / ((right - left) * (bottom - top)), 1)
        is_cheap = share * estimate_field_work(query_filter) <= worth
        if self._key(query_filter, goals, radius) in self._entries or (
            is_cheap and self._has_room_for(size)
        ):
            return self.fetch(query_filter, goals, radius)
        return None

    def _has_room_for(self, group_size: int) -> bool:
        """A group that outnumbers all who use fields gets one anyway: its paths would take long."""
        users = self.count_users()
        sizes = [size for field, size in self._entries.values() if field in users]
        return sum(sizes) + max(sizes, default=0) <= CACHE_BYTES or group_size >= sum(
            users.values()
        )

    def _key(self, query_filter: QueryFilter, goals: Goals, radius: float) -> Hashable:
        return (
            query_filter.terms,
            goals.points.tobytes(),
            goals.area is None,
            goals.by_steps,
            radius,
        )

    def _keep(self, key: Hashable, field: Field) -> None:
        self._entries[key] = CacheEntry(field, max(field.flood.estimated_bytes, MIN_FIELD_BYTES))
        self._bytes += self._entries[key].size
        if self._bytes > CACHE_BYTES:
            users = self.count_users()
            for old, (other, size) in list(self._entries.items())[:-1]:
                if self._bytes > CACHE_BYTES and other not in users:
                    self._bytes -= size
                    del self._entries[old]
        self._tended = [key for key in self._tended if key in self._entries]


class FieldRequest:
    """A field as a job for the scheduler. It takes no memory until it starts."""

    def __init__(
        self,
        cache: FieldCache,
        goals: GoalsLike | Goals,
        radius: float,
        costs: AreaCosts | None,
        algorithm: FieldAlgorithm,
    ) -> None:
        self._cache, self._radius = cache, as_number(radius, "radius")
        query_filter = cache.map._queries.query_filter(costs)
        if not isinstance(goals, Goals):
            goals = read_goals(cache.map, query_filter, goals, algorithm)
        self._goals, self._costs = goals, query_filter.costs
        self._field: Field | None = None
        self._first_stalls = 0  # the field's `stalls` when the request started

    def _query_filter(self) -> QueryFilter:
        return self._cache.map._queries.query_filter(self._costs)

    def _started(self) -> Field:
        if self._field is None:
            self._field = self._cache.fetch(self._query_filter(), self._goals, self._radius)
            self._first_stalls = self._field.stalls
        elif self._field.is_stale:
            self._field = updated_field(self._field, self._query_filter())
        return self._field

    @property
    def is_starved(self) -> bool:
        """Whether edits have outrun the field so often that they must now wait for it."""
        return self._field is not None and self._field.stalls - self._first_stalls >= MAX_RESTARTS

    @property
    def _is_outrun(self) -> bool:
        """Whether the map changes faster than the budget can bring the field up to date."""
        return self._field is not None and self._field.stalls - self._first_stalls >= MAX_STALLS

    def run(self, budget: Budget) -> bool:
        """A request that is outrun ends too, since its field would be stale as soon as it was done.

        Like any stale field, it then catches up in later ticks, or when it is read.
        """
        field = self._started()
        is_complete = field.spread(budget)
        if field.keeps_progress and field.known > -np.inf:
            self._first_stalls = field.stalls  # it has caught up with the edits
        return is_complete or self._is_outrun

    def result(self) -> FlowField:
        field = self._started()
        if not self._is_outrun:
            field.complete()
        self._cache.tend(self._query_filter(), self._goals, self._radius)
        return FlowField(field, self._goals.area, self._goals.heights, may_be_partial=False)

    def close(self) -> None:
        """Let go of the field. The cache keeps its progress, if there is room."""
        self._field = None
