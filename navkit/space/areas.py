"""Named parts of a map that cost more or less to cross."""

import math
import reprlib
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely

from navkit._kernels import Ground, Tariff, as_number
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.prisms import Heights
from navkit.geometry.shapes import Shape, read_shapes

if TYPE_CHECKING:
    from navkit.space.editing import EditableMap

MOST_AREAS = 100_000
# Each set of forbidden areas has a ground of its own, which is as large as the map's.
MOST_RESTRICTED_GROUNDS = 16
MOST_TARIFFS = 256


@dataclass(frozen=True, eq=False)
class Area:
    """It comes from a map's `add_area`."""

    shape: shapely.Geometry
    name: str
    cost: float
    """What a unit of length costs in it, unless a query says otherwise."""
    id: int = 0
    _map: "Callable[[], EditableMap | None]" = field(default=lambda: None, repr=False)  # weak
    heights: Heights = None
    """On a 3D mesh, the least and greatest that it was given. `shape` is its plan."""

    @property
    def is_removed(self) -> bool:
        map = self._map()
        return map is not None and self not in map._terrain.areas

    def remove(self) -> None:
        """Its name may still be given in `costs`. Removing it again does nothing."""
        if (map := self._map()) and not self.is_removed:
            map._editor.remove_area(self)

    def __reduce__(self) -> tuple[Any, ...]:
        from navkit.space.editing import find_part

        return find_part, (self._map(), self.id)


def read_region(shape: Shape) -> shapely.Geometry:
    parts = read_shapes(shape, "shape")
    if len(parts.lines) and not len(parts.polygons):
        raise InputError("shape has no area; give a polygon, a ring of points or a rectangle")
    return shapely.union_all(parts.polygons) if len(parts.polygons) else shapely.Polygon()


def as_cost(value: object, name: str) -> float:
    if isinstance(value, float | np.floating) and value == math.inf:
        return math.inf
    return as_number(value, name)


def area_numbers(areas: Sequence[Area], points: FloatArray) -> IntArray:
    """For each point, the last area that covers it, counted from 1; or 0."""
    tree = shapely.STRtree(np.asarray(shapely.points(points)))
    owners, covered = tree.query([area.shape for area in areas], predicate="intersects")
    numbers = np.zeros(len(points), np.int32)
    np.maximum.at(numbers, covered, owners + 1)
    return numbers


class TerrainState(NamedTuple):
    areas: tuple[Area, ...]
    names: frozenset[str]
    tariffs: dict[object, Tariff]
    restricted: dict[bytes, Ground]
    charts: dict[Ground, object]


class Terrain:
    """A map's areas, and the tariff for each table of costs that has been asked for."""

    def __init__(self, ground: Ground) -> None:
        self.areas: list[Area] = []
        self._ground = ground
        self.names: set[str] = set()  # of the areas that it has ever had
        self._undone_names: set[str] = set()  # paths and other worlds may still have these
        self.forget()
        ground.terrain = weakref.ref(self)

    def forget(self) -> None:
        """Drop all that was derived from the ground and the areas."""
        self._tariffs: dict[object, Tariff] = {}
        self._restricted: dict[bytes, Ground] = {}
        self._charts: dict[Ground, object] = {}
        self._frozen: tuple[tuple[Area, ...], frozenset[str]] | None = None

    def follow_ground(self) -> None:
        """After the ground has changed."""
        if self.areas:
            self.forget()

    def renewed(self, tariff: Tariff) -> Tariff:
        """The same for the map as it is now."""
        return self.tariff(tariff.costs)

    def add(self, area: Area) -> None:
        self.areas.append(area)
        self.names.add(area.name)

    def remove(self, area: Area) -> None:
        self.areas.remove(area)

    def state(self) -> Any:
        if self._frozen is None:
            self._frozen = tuple(self.areas), frozenset(self.names)
        return TerrainState(*self._frozen, self._tariffs, self._restricted, self._charts)

    def return_to(self, state: Any) -> None:
        areas, names, self._tariffs, self._restricted, self._charts = state
        self._undone_names |= self.names - names
        self._frozen, self.areas, self.names = (areas, names), list(areas), set(names)

    def tariff(self, costs: Mapping[str, float] | None) -> Tariff:
        try:
            return self._tariffs[None if costs is None else tuple(costs.items())]
        except (KeyError, TypeError, AttributeError):
            overrides = self._checked(costs)
        tariff = self._new_tariff(overrides)
        tariff.costs = overrides or None
        if len(self._tariffs) >= MOST_TARIFFS:
            self._tariffs = {}
        self._tariffs[None if costs is None else tuple(overrides.items())] = tariff
        return tariff

    def _checked(self, costs: Mapping[str, float] | None) -> dict[str, float]:
        if costs is None:
            return {}
        if not isinstance(costs, Mapping):
            raise InputError(f"costs must map names of areas to numbers, not {reprlib.repr(costs)}")
        for name in costs:
            if name not in self.names and name not in self._undone_names:
                known = reprlib.repr(sorted(self.names)) if self.names else "none"
                raise InputError(f"costs names the area {name!r}, but this map's areas are {known}")
        return {name: as_cost(cost, f"costs[{name!r}]") for name, cost in costs.items()}

    def _new_tariff(self, overrides: dict[str, float]) -> Tariff:
        rates = np.array([1.0, *(overrides.get(area.name, area.cost) for area in self.areas)])
        is_forbidden = np.isinf(rates)
        ground = self._ground
        if is_forbidden.any():
            key = is_forbidden.tobytes()
            ground = self._restricted.get(key) or self._ground.without(self.areas, is_forbidden)
            if key not in self._restricted and len(self._restricted) >= MOST_RESTRICTED_GROUNDS:
                self.forget()
            self._restricted[key] = ground
        rates[is_forbidden] = 1
        if (rates == 1).all():
            return Tariff(ground, None, rates)
        chart = self._charts.get(ground) or ground.chart(self.areas)
        self._charts[ground] = chart
        return Tariff(ground, chart, rates)
