"""Named parts of a map that cost more or less to cross."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.contours import convex_contour
from navkit.geometry.shapes.prisms import Heights
from navkit.geometry.shapes.reading import Shape, read_shapes
from navkit.geometry.union import union_of
from navkit.map.edit.footprints import Bounds

if TYPE_CHECKING:
    from navkit.map.editing import EditableMap

MAX_AREAS = 100_000
MAX_PARTS = 1 << 12  # of one area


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

    _part: int = field(default=0, repr=False)  # from 1, if this is only a part of the `_whole`
    _whole: "Area | None" = field(default=None, repr=False)

    @property
    def is_removed(self) -> bool:
        map = self._map()
        return map is not None and map._editor.edit_queue.desired(self.id) is not self

    def remove(self) -> None:
        """Its name may still be given in `costs`. Removing it again does nothing."""
        if map := self._map():
            with map._lock:
                if not self.is_removed:
                    map._editor.change_area(self.id, None)

    def __reduce__(self) -> tuple[Any, ...]:
        if (map := self._map()) is None:
            raise InputError("an area cannot be copied once its map is gone")
        return map._pickle_part(self)


def key_of(area: Area) -> int:
    """Of two areas or parts that overlap, the one with the greater key counts."""
    return area.id * MAX_PARTS + area._part


def whole_of(area: Area) -> Area | None:
    """None for a saved part of one that has been removed."""
    return area._whole if area._part else area


def area_bounds(area: Area) -> Bounds | None:
    """None if it is empty."""
    left, top, right, bottom = shapely.bounds(area.shape).tolist()
    return None if math.isnan(left) else (left, top, right, bottom)


def _is_convex(polygon: shapely.Polygon) -> bool:
    return convex_contour(shapely.get_coordinates(polygon)) is not None


def read_region(shape: Shape) -> shapely.Geometry:
    if type(shape) is shapely.Polygon and not shape.has_z and _is_convex(shape):
        return shape  # most are convex, and need none of the cleaning
    parts = read_shapes(shape, "shape")
    if len(parts.lines) and not len(parts.polygons):
        raise InputError("shape has no area; give a polygon, a ring of points or a rectangle")
    return union_of(parts.polygons)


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
