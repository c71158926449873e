"""Areas: named parts of a map that cost more or less to cross than open ground."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.geometry.shapes.contours import convex_contour
from navkit.geometry.shapes.prisms import Heights
from navkit.geometry.shapes.reading import Shape, read_shapes
from navkit.geometry.shapes.union import union_of
from navkit.map.edit.footprints import Bounds
from navkit.map.records import MAX_AREA_SPEED

MAX_AREAS = 100_000
MIN_AREA_SPEED = 0.001
MAX_PARTS = 1 << 12  # of one area


class AreaOwner(Protocol):
    """What the handle needs of its `Map`."""

    def _has_area(self, area: "Area") -> bool: ...

    def _remove_area(self, area: "Area") -> None: ...

    def _pickle_part(self, part: "Area") -> tuple[Any, ...]: ...


@dataclass(frozen=True, eq=False)
class Area:
    """A named part of a map with its own cost and speed, such as a swamp or a road.

    Areas come from `Map.add_area`. Their attributes cannot be set.

    Examples:
        >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
        >>> swamp = mesh.add_area(navkit.rect(4, 0, 2, 10), "swamp", cost=3)
        >>> round(mesh.find_path((0, 5), (10, 5)).cost, 2)
        14.0
        >>> swamp.remove()
        >>> mesh.find_path((0, 5), (10, 5)).cost
        10.0
    """

    shape: shapely.Geometry
    """The ground that it covers, as a shapely geometry. On a 3D mesh, as seen from above."""
    name: str
    """The name by which a query's `costs` overrides its cost. Areas may share one."""
    cost: float
    """What a unit of length costs in it, unless a query overrides that. Open ground costs 1."""
    id: int = 0
    """A number that identifies it on its map, and stays the same in a saved map."""
    _map: Callable[[], AreaOwner | None] = field(
        default=lambda: None, repr=False
    )  # a weak reference
    heights: Heights = None
    """On a 3D mesh, the least and greatest height that it was given; otherwise None."""
    speed: float = 1.0
    """The share of their `max_speed` at which agents move in it."""

    _part: int = field(default=0, repr=False)  # from 1, if this is only a part of the `_whole`
    _whole: "Area | None" = field(default=None, repr=False)

    @property
    def is_removed(self) -> bool:
        """Whether it has been removed from its map."""
        map = self._map()
        return map is not None and not map._has_area(self)

    def remove(self) -> None:
        """Take the area off its map. Removing it again does nothing.

        Its name may still be given in `costs`.
        """
        if map := self._map():
            map._remove_area(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if (map := self._map()) is None:
            raise InputError("an area cannot be copied once its map is gone")
        return map._pickle_part(self)


def key_of(area: Area) -> int:
    """A number that orders areas and their parts. Where two overlap, the greater counts."""
    return area.id * MAX_PARTS + area._part


def whole_of(area: Area) -> Area | None:
    """The area that this is a part of, or itself. None for a saved part of a removed area."""
    return area._whole if area._part else area


def area_bounds(area: Area) -> Bounds | None:
    """The area's bounds, or None if it is empty."""
    left, top, right, bottom = shapely.bounds(area.shape).tolist()
    return None if math.isnan(left) else (left, top, right, bottom)


def _is_convex(polygon: shapely.Polygon) -> bool:
    return convex_contour(shapely.get_coordinates(polygon)) is not None


def read_region(shape: Shape) -> shapely.Geometry:
    """Check a shape from the game, and return the union of its polygons."""
    if type(shape) is shapely.Polygon and not shape.has_z and _is_convex(shape):
        return shape  # most are convex, and need none of the cleaning
    parts = read_shapes(shape, "shape")
    if len(parts.lines) and not len(parts.polygons):
        raise InputError("shape has no area; give a polygon, a ring of points or a rectangle")
    return union_of(parts.polygons)


def as_cost(value: object, name: str) -> float:
    """Check a cost from the game: a number from 0 up, or infinity."""
    if isinstance(value, float | np.floating) and value == math.inf:
        return math.inf
    return as_number(value, name)


def as_speed(value: object) -> float:
    """Check an area's speed from the game."""
    speed = as_number(value, "speed", -LARGEST_NUMBER)
    if not MIN_AREA_SPEED <= speed <= MAX_AREA_SPEED:
        raise InputError(
            f"speed is a share of an agent's own, from {MIN_AREA_SPEED:g} to {MAX_AREA_SPEED:g}, "
            f"not {speed:g}; to keep agents out of an area, give it cost=math.inf"
        )
    return speed


def area_numbers(areas: Sequence[Area], points: FloatArray) -> IntArray:
    """For each point, the last area that covers it, counted from 1; or 0."""
    tree = shapely.STRtree(np.asarray(shapely.points(points)))
    owners, covered = tree.query([area.shape for area in areas], predicate="intersects")
    numbers = np.zeros(len(points), np.int32)
    np.maximum.at(numbers, covered, owners + 1)
    return numbers
