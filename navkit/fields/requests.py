"""Making fields: reading their goals, and keeping the recent ones for other orders."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit._kernels import MOST_RESTARTS, Budget, Field, MeshField, Tariff, as_number
from navkit.errors import InputError
from navkit.fields.flow import FlowField
from navkit.fields.kinds import blank_field
from navkit.geometry.arguments import FloatArray, Point, as_count, as_floats, as_points
from navkit.geometry.shapes import read_shapes
from navkit.space.map import Map
from navkit.space.records import MOST_GOALS

POINTS_ROUND_AN_AREA = 256
FURTHEST_RIM_SHIFT = 2  # in radii: a point of an area's rim that is deeper in a gap is left out
CACHE_BYTES = 64 << 20
LEAST_FIELD_BYTES = 1 << 16


class Goals(NamedTuple):
    points: FloatArray
    area: shapely.Geometry | None = None


def read_goals(map: Map, goals: Any) -> Goals:
    """One point, several, or a shape with an area."""
    if (
        isinstance(goals, Iterable)
        and not hasattr(goals, "left")
        and not isinstance(goals, np.ndarray | str)
    ):
        goals = list(goals)
    first = goals[0] if isinstance(goals, list) and goals else goals
    if not (
        isinstance(first, shapely.Geometry) or hasattr(first, "left") or hasattr(first, "rect")
    ):
        numbers = as_floats(goals, "goals")
        points = as_points([numbers] if numbers.shape == (2,) else numbers, "goals")
        as_count(len(points), "the number of goals", 0, MOST_GOALS)
        return Goals(points)
    polygons = read_shapes(goals, "goals").polygons
    if len(polygons) == 0:
        raise InputError("goals must be points, or a shape with an area")
    area = shapely.union_all(polygons)
    shapely.prepare(area)
    rim = shapely.intersection(area.boundary, shapely.box(*map.bounds))
    points = shapely.get_coordinates(
        shapely.segmentize(rim, rim.length / POINTS_ROUND_AN_AREA or 1)
    )
    # A passage may be narrower than the gaps between those, so its walls get points too.
    walls = shapely.multilinestrings(map.walls)  # type: ignore[attr-defined]
    crossings = shapely.get_coordinates(shapely.intersection(rim, walls))
    return Goals(np.unique(np.vstack([points, crossings]), axis=0), area)


def new_field(tariff: Tariff, goals: Goals, radius: float) -> Field:
    field = blank_field(tariff, radius)
    shift = np.inf if goals.area is None else FURTHEST_RIM_SHIFT * radius
    field.aim(goals.points, np.zeros(len(goals.points)), shift)
    return field


def flow_field(map: Map, goals: Any, radius: float, costs: Any) -> FlowField:
    ends = read_goals(map, goals)
    field = new_field(map._queries.tariff(costs), ends, as_number(radius, "radius"))
    field.complete()
    return FlowField(field, ends.area)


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

    def successor(self, old: Field, tariff: Tariff) -> Field:
        """For agents whose field an edit has voided."""
        return self.fetch(tariff, Goals(old.recipe[0]), old.body_radius)

    def fetch(self, tariff: Tariff, goals: Goals, radius: float) -> Field:
        self._follow_map()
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
        left, top, right, bottom = self.map.bounds
        share = min(2 * cost * cost / ((right - left) * (bottom - top)), 1)
        is_cheap = share * MeshField.work_on(tariff) <= worth
        if is_cheap or self._key(tariff, goals, radius) in self._fields:
            return self.fetch(tariff, goals, radius)
        return None

    def _key(self, tariff: Tariff, goals: Goals, radius: float) -> Hashable:
        return tariff.terms, goals.points.tobytes(), goals.area is None, radius

    def _keep(self, key: Hashable, field: Field) -> None:
        self._fields[key] = field
        self._bytes += max(field.most_bytes, LEAST_FIELD_BYTES)
        while self._bytes > CACHE_BYTES and len(self._fields) > 1:
            self._bytes -= max(self._fields.popitem(last=False)[1].most_bytes, LEAST_FIELD_BYTES)


class FieldRequest:
    """A field as work for a scheduler. It takes no memory until it starts."""

    def __init__(self, cache: FieldCache, goals: Any, radius: float, costs: Any) -> None:
        self._cache, self._goals = cache, read_goals(cache.map, goals)
        self._radius = as_number(radius, "radius")
        self._costs = cache.map._queries.tariff(costs).costs
        self._field: Field | None = None
        self._restarts = 0

    def _started(self) -> Field:
        if self._field is None or self._field.is_stale:
            self._restarts += self._field is not None
            tariff = self._cache.map._queries.tariff(self._costs, self._radius)
            self._field = self._cache.fetch(tariff, self._goals, self._radius)
        return self._field

    def run(self, budget: Budget) -> bool:
        field = self._started()
        return self._restarts >= MOST_RESTARTS or field.spread(budget)

    def result(self) -> FlowField:
        self._started().complete()
        return FlowField(self._started(), self._goals.area)

    def close(self) -> None:
        """The cache keeps its progress, unless there is no room."""
        self._field = None
