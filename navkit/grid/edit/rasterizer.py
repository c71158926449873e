"""Finding the cells that shapes cover.

This is conservative rasterisation. A scanline fill by the even-odd rule finds the cells whose
centres are inside a shape, and a pass along its edges adds the cells that those cross.
"""

import cython
import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import as_extent, extent_grown
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import add, clamp
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.map.edit.footprints import Bounds
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import IndexedShape
from navkit.native import Bool, Bytes, f64, i32, kernel, reserve, u8

# The bits of `ShapeRasterizer.marks`: the shape holds the cell's centre, or an edge crosses the
# cell.
HOLDS_CENTER: u8 = 1
CROSSES: u8 = 2


@kernel
class ShapeRasterizer:
    """Rasterises the shapes of an index within one window of cells. It works in cell space."""

    table: CellTable
    shape_index: ShapeIndex
    slack: f64  # in cells: a shape that enters a cell by less does not count
    first: Coords  # the window's least cell
    last: Coords  # its greatest
    columns: i32  # its width
    marks: Bytes  # by cell of the window, for the shape in hand; all 0 between shapes
    covered: Bytes  # by cell of the window: whether any shape so far covers it
    cells: IntList  # the result, as cell numbers

    def __init__(self, backend: GridBackend, shape_index: ShapeIndex) -> None:
        self.table, self.shape_index = backend.cell_table, shape_index
        self.slack = 4 * backend.tolerance / self.table.size
        self.marks, self.covered, self.cells = zeroed("u8", 256), zeroed("u8", 256), IntList()

    def changes(self, bounds: Bounds, blocked: Bytes) -> IntArray:
        """Return the cells round the bounds where `blocked` disagrees with the shapes."""
        self._cover(as_extent(bounds), False)
        self.cells.count = 0
        for y in range(self.first.y, self.last.y + 1):
            for x in range(self.first.x, self.last.x + 1):
                if self.covered[self._place(x, y)] != blocked[self.table.cell(Coords(x, y))]:
                    self.cells.push(self.table.cell(Coords(x, y)))
        return np.array(self.cells.array())

    def cells_under(self, bounds: Bounds, wholly: Bool) -> IntArray:
        """Return the cells round the bounds that a shape enters, or that one covers `wholly`."""
        self._cover(as_extent(bounds), wholly)
        self.cells.count = 0
        for y in range(self.first.y, self.last.y + 1):
            for x in range(self.first.x, self.last.x + 1):
                if self.covered[self._place(x, y)]:
                    self.cells.push(self.table.cell(Coords(x, y)))
        return np.array(self.cells.array())

    @kernel(gil=True)
    def _cover(self, extent: Extent, wholly: Bool) -> None:
        """Set the window round an extent, and fill `covered`."""
        count = self._set_window(extent)
        for index in range(self.shape_index.near_count if count > 0 else 0):
            self._add(self.shape_index.near[index], wholly)

    @kernel(gil=True)
    def _set_window(self, extent: Extent) -> i32:
        """Empty a window round an extent, and gather its shapes. Returns its number of cells."""
        low, high = self.table.to_cell_space(extent.low), self.table.to_cell_space(extent.high)
        first = self.table.coords_at(low.x - 1, low.y - 1)
        last = self.table.coords_at(high.x + 1, high.y + 1)
        self.first = Coords(max(first.x, 1), max(first.y, 1))
        self.last = Coords(min(last.x, self.table.stride - 2), min(last.y, self.table.height - 2))
        self.columns = self.last.x - self.first.x + 1
        count = self.columns * (self.last.y - self.first.y + 1)
        reserve(self.marks, count)
        reserve(self.covered, count)
        for place in range(count):
            self.covered[place] = 0
        self.shape_index.gather(extent_grown(extent, 3 * self.table.size))
        return count

    @kernel(inline=True)
    def _place(self, x: i32, y: i32) -> i32:
        """A cell's index in the window."""
        return (y - self.first.y) * self.columns + x - self.first.x

    @kernel(inline=True)
    def _column_at(self, x: f64) -> i32:
        """The column at `x`, clamped to at most one outside the window."""
        return cython.cast(i32, clamp(x, self.first.x - 1, self.last.x + 1))

    @kernel(inline=True)
    def _row_at(self, y: f64) -> i32:
        return cython.cast(i32, clamp(y, self.first.y - 1, self.last.y + 1))

    @kernel
    def _add(self, shape: IndexedShape, wholly: Bool) -> None:
        for index in range(shape.first, shape.stop, 2):
            a = self.table.to_cell_space(self.shape_index.points.items[index])
            b = self.table.to_cell_space(self.shape_index.points.items[index + 1])
            if a.y > b.y:
                a, b = b, a
            if index < shape.first_line:
                self._flip_beyond(a, b)
                self._cross(a, b, self.slack)
            else:  # a wall along a border takes the cells after it, as a point does
                nudge = Vec(
                    2 * self.slack if a.x == b.x else 0.0, 2 * self.slack if a.y == b.y else 0.0
                )
                self._cross(add(a, nudge), add(b, nudge), self.slack)
        top = self._row_at(self.table.to_cell_space(shape.extent.low).y - 1)
        bottom = self._row_at(self.table.to_cell_space(shape.extent.high).y + 1)
        for y in range(max(top, self.first.y), min(bottom, self.last.y) + 1):
            inside: u8 = 0
            for place in range(self._place(self.first.x, y), self._place(self.last.x, y) + 1):
                inside ^= self.marks[place] & HOLDS_CENTER
                mark, self.marks[place] = inside | self.marks[place] & CROSSES, 0
                self.covered[place] |= (mark == HOLDS_CENTER) if wholly else (mark != 0)

    @kernel
    def _flip_beyond(self, a: Vec, b: Vec) -> None:
        """In each row, flip the first centre after the edge. Summing a row then fills the shape."""
        for y in range(
            max(self._row_at(a.y), self.first.y), min(self._row_at(b.y), self.last.y) + 1
        ):
            if a.y <= y + 0.5 < b.y:
                x = max(self._column_at(x_at(a, b, y + 0.5) + 0.5), self.first.x)
                if x <= self.last.x:
                    self.marks[self._place(x, y)] ^= HOLDS_CENTER

    @kernel
    def _cross(self, a: Vec, b: Vec, slack: f64) -> None:
        """Mark the cells that the edge enters. `a` must have the lesser y."""
        for y in range(
            max(self._row_at(a.y), self.first.y), min(self._row_at(b.y), self.last.y) + 1
        ):
            top, bottom = max(a.y, y + slack), min(b.y, y + 1 - slack)
            if top > bottom:
                continue
            one, other = (a.x, b.x) if a.y == b.y else (x_at(a, b, top), x_at(a, b, bottom))
            left = max(self._column_at(min(one, other) + slack), self.first.x)
            right = min(self._column_at(max(one, other) - slack), self.last.x)
            for x in range(left, right + 1):
                self.marks[self._place(x, y)] |= CROSSES


@kernel(inline=True)
def x_at(a: Vec, b: Vec, y: f64) -> f64:
    """The x at which the line through two points has this y."""
    return a.x + (b.x - a.x) * ((y - a.y) / (b.y - a.y))
