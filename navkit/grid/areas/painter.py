"""Painting areas onto the cells of a grid. A cell belongs to the last area that covers its centre.

What a cell holds is not the area but its *kind*: a number for its name and cost. So an area of a
kind that the map already has changes only some cells, like any other edit, and no query filter.
"""

from collections.abc import Iterable
from typing import NamedTuple

import shapely

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import as_extent
from navkit.geometry.records import Vec
from navkit.geometry.shapes.contours import Contour, convex_contour
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.vectors import clamp
from navkit.grid.backend import GridBackend
from navkit.grid.edit.rasterizer import CROSSES, ShapeRasterizer, x_at
from navkit.grid.records import Coords
from navkit.map.areas import Area, area_bounds, key_of
from navkit.map.edit.footprints import Bounds, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import OBSTACLE
from navkit.native import Ints, f64, i32, kernel, reserve


class AreaKind(NamedTuple):
    """All that a query filter asks of an area."""

    name: str
    cost: float


@kernel
class AreaPainter(ShapeRasterizer):
    """Keeps the table's `area_kinds` in step with the areas."""

    backend: GridBackend
    numbers: dict[AreaKind, int]  # from 1. None is used twice, as a rollback may bring it back
    counts: dict[AreaKind, int]  # how many areas there are of each kind that has any
    painted: set[Area]
    kinds_by_key: dict[int, int]  # for the shapes in the index
    unfinished: Area | None  # the one whose painting has failed half way
    window_kinds: Ints  # by cell of the window

    def __init__(self, backend: GridBackend, bounds: Bounds) -> None:
        ShapeRasterizer.__init__(self, backend, ShapeIndex(bounds))
        self.backend, self.window_kinds = backend, zeroed("i32", 256)
        self.numbers, self.counts, self.painted, self.kinds_by_key = {}, {}, set(), {}

    def present_kinds(self) -> dict[int, AreaKind]:
        """The kinds of the areas that there are, by number."""
        return {self.numbers[kind]: kind for kind in self.counts}

    def follow(self, areas: Iterable[Area]) -> None:
        """Paint and erase whatever differs from these areas."""
        wanted = set(areas)
        if self.unfinished is not None:
            self.set_painted(self.unfinished, self.unfinished in self.painted)
        for area in self.painted - wanted:
            self.set_painted(area, False)
        for area in sorted(wanted - self.painted, key=key_of):
            self.set_painted(area, True)

    def toggle(self, area: Area) -> bool:
        """Paint an area, or erase it. Returns whether that changes which kinds there are."""
        count = len(self.counts)
        self.set_painted(area, area not in self.painted)
        return count != len(self.counts)

    def set_painted(self, area: Area, is_painted: bool) -> None:
        kind, key, bounds = AreaKind(area.name, area.cost), key_of(area), area_bounds(area)
        self.unfinished = area
        number = self.numbers.setdefault(kind, len(self.numbers) + 1)
        if bounds is not None:
            if is_painted:
                self.kinds_by_key[key] = number
                self.shape_index.put(key, OBSTACLE, _contour(area.shape))
            else:
                self.shape_index.discard(key)
                self.kinds_by_key.pop(key, None)
            self._repaint(bounds)
        self.counts[kind] = self.counts.get(kind, 0) + is_painted - (area in self.painted)
        if self.counts[kind] == 0:
            del self.counts[kind]
        self.painted.discard(area)
        if is_painted:
            self.painted.add(area)
        self.unfinished = None

    @kernel(gil=True)
    def _repaint(self, bounds: Bounds) -> None:
        count = self._set_window(as_extent(bounds))
        reserve(self.window_kinds, count)
        unpainted = count
        for place in range(count):
            self.window_kinds[place] = 0
        for index in range(self.shape_index.near_count - 1 if count > 0 else -1, -1, -1):
            shape = self.shape_index.near[index]
            kind: i32 = self.kinds_by_key[shape.key]
            self._add(shape, False)
            unpainted -= self._take_covered(kind, count)
            if unpainted == 0:
                break
        for y in range(self.first.y, self.last.y + 1):
            for x in range(self.first.x, self.last.x + 1):
                self.backend.set_area_kind(Coords(x, y), self.window_kinds[self._place(x, y)])
        self.backend.update_borders(self.first, self.last)

    @kernel
    def _take_covered(self, kind: i32, count: i32) -> i32:
        """Give the kind to the covered cells that have none yet, and return how many those are."""
        taken: i32 = 0
        for place in range(count):
            is_taken: i32 = (self.covered[place] != 0) & (self.window_kinds[place] == 0)
            self.window_kinds[place] += is_taken * kind
            taken += is_taken
        return taken

    @kernel
    def _cross(self, a: Vec, b: Vec, slack: f64) -> None:
        """Mark only the cells whose centres are on the edge. `a` must have the lesser y."""
        top = max(self._row_at(a.y + 0.5 - slack), self.first.y)
        for y in range(top, min(self._row_at(b.y - 0.5 + slack), self.last.y) + 1):
            one = a.x if a.y == b.y else x_at(a, b, clamp(y + 0.5, a.y, b.y))
            other = b.x if a.y == b.y else one
            left = max(self._column_at(min(one, other) + 0.5 - slack), self.first.x)
            right = min(self._column_at(max(one, other) - 0.5 + slack), self.last.x)
            for x in range(left, right + 1):
                self.marks[self._place(x, y)] |= CROSSES


def _contour(shape: shapely.Geometry) -> Contour:
    if type(shape) is shapely.Polygon and (ring := convex_contour(shapely.get_coordinates(shape))):
        return ring
    return contour_of(segments_of(shapely.get_rings(shapely.get_parts(shape))))
