"""Making fields, and keeping the recent ones for other orders."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np

from navkit._kernels import (
    MOST_RESTARTS,
    Budget,
    Field,
    StepField,
    Tariff,
    as_number,
    field_like,
    field_on,
    work_of_field,
)
from navkit.fields.flow import FlowField
from navkit.fields.goals import Goals, read_goals
from navkit.geometry.arguments import Point
from navkit.space.map import Map

FURTHEST_RIM_SHIFT = 2  # in radii: a point of an area's rim that is deeper in a gap is left out
CACHE_BYTES = 64 << 20
LEAST_FIELD_BYTES = 1 << 16


def new_field(tariff: Tariff, goals: Goals, radius: float) -> Field:
    field = StepField(tariff, radius) if goals.by_steps else field_on(tariff, radius)
    shift = np.inf if goals.area is None else FURTHEST_RIM_SHIFT * radius
    field.aim(goals.points, np.zeros(len(goals.points)), shift)
    return field


def flow_field(map: Map, goals: Any, radius: float, costs: Any, algorithm: str) -> FlowField:
    radius = as_number(radius, "radius")
    tariff = map._queries.tariff(costs, radius)
    ends = read_goals(map, tariff, goals, algorithm)
    field = new_field(tariff, ends, radius)
    field.complete()
    return FlowField(field, ends.area, ends.heights)


class FieldCache:
    """A world's recent fields. Blocking queries keep out, so that they change no tick's work."""

    def __init__(self, map: Map) -> None:
        self.map = map
        self._fields: OrderedDict[Hashable, Field] = OrderedDict()  # the last used is last
        self._bytes = 0
        self._version = map._ground.version

    def _follow_map(self) -> None:
        if self._version != self.map._ground.version:
            self._fields, self._bytes, self._version = OrderedDict(), 0, self.map._ground.version

    def bookmark(self) -> tuple[list[tuple[Any, Field]], int]:
        self._follow_map()
        return list(self._fields.items()), self._bytes

    def return_to(self, fields: list[tuple[Any, Field]], size: int) -> None:
        self._fields, self._bytes, self._version = (
            OrderedDict(fields),
            size,
            self.map._ground.version,
        )

    def successor(self, old: Field, tariff: Tariff) -> Field:
        """For agents whose field an edit has voided."""
        if old.has_gate:
            return field_like(old, tariff)
        return self.fetch(tariff, Goals(old.recipe[0]), old.body_radius)

    def fetch(self, tariff: Tariff, goals: Goals, radius: float) -> Field:
        self._follow_map()
        tariff.keep()
        key = self._key(tariff, goals, radius)
        if key not in self._fields:
            self._keep(key, new_field(tariff, goals, radius))
        self._fields.move_to_end(key)
        return self._fields[key]

    def field_to(
        self, tariff: Tariff, goal: Point, radius: float, cost: float, worth: float
    ) -> Field | None:
        """None if it is not there yet, and spreading it to `cost` is more work than it is worth."""
        self._follow_map()
        goals = Goals(np.array([goal]))
        left, top, right, bottom = self.map._editor.groundwork.bounds
        share = min(2 * cost * cost / ((right - left) * (bottom - top)), 1)
        is_cheap = share * work_of_field(tariff) <= worth
        if is_cheap or self._key(tariff, goals, radius) in self._fields:
            return self.fetch(tariff, goals, radius)
        return None

    def _key(self, tariff: Tariff, goals: Goals, radius: float) -> Hashable:
        return tariff.terms, goals.points.tobytes(), goals.area is None, goals.by_steps, radius

    def _keep(self, key: Hashable, field: Field) -> None:
        self._fields[key] = field
        self._bytes += max(field.most_bytes, LEAST_FIELD_BYTES)
        while self._bytes > CACHE_BYTES and len(self._fields) > 1:
            self._bytes -= max(self._fields.popitem(last=False)[1].most_bytes, LEAST_FIELD_BYTES)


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
        self._restarts = 0

    def _started(self) -> Field:
        if self._field is None or self._field.is_stale:
            self._restarts += self._field is not None
            tariff = self._cache.map._queries.tariff(self._costs, self._radius)
            self._field = self._cache.fetch(tariff, self._goals, self._radius)
        return self._field

    def bookmark(self) -> tuple[Field | None, int]:
        return self._field, self._restarts

    def return_to(self, bookmark: tuple[Field | None, int]) -> None:
        self._field, self._restarts = bookmark

    def describe(self) -> tuple[Goals, float, Any]:
        return self._goals, self._radius, self._costs

    def run(self, budget: Budget) -> bool:
        field = self._started()
        return self._restarts >= MOST_RESTARTS or field.spread(budget)

    def result(self) -> FlowField:
        self._started().complete()
        return FlowField(self._started(), self._goals.area, self._goals.heights)

    def close(self) -> None:
        """The cache keeps its progress, unless there is no room."""
        self._field = None
