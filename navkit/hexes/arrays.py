"""A hex grid's arrays, and where its cells lie.

The code is written for rows of hexagons with a corner at the top: `along` runs with a row, and
`across` from row to row. For flat-topped hexagons, x and y change places on the way in and out.
"""

import math
from typing import Literal, TypeAlias, TypeVar

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.formats.lattices import Patch
from navkit.formats.level import Hexagons
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, Point
from navkit.grid.arrays import CenterLines, GridArrays
from navkit.navmesh.building.triangulate import tolerance_for

HexLayout: TypeAlias = Literal["odd-r", "even-r", "odd-q", "even-q"]
"""Which rows (r) or columns (q) of hexagons are shifted by half a cell."""
LAYOUTS: tuple[HexLayout, ...] = ("odd-r", "even-r", "odd-q", "even-q")

MAX_HEX_SIDE = 4096  # in cells
BORDER_SLACK = 1e-6  # of a cell: a point this near to a border is on it
# Corners are found on a lattice of whole numbers, so that neighbours agree on them to the bit.
# There a hexagon is 2 wide, its sides are 2 long, and its caps are 1 high.
UNIT_CORNERS = np.array([(1, 0), (2, 1), (2, 3), (1, 4), (0, 3), (0, 1)], np.int64)
UNIT_PITCH = 3

One = TypeVar("One")


class HexArrays(GridArrays):
    """The same arrays as a grid of squares has, with hexagons for their geometry."""

    def __init__(self, walkable: BoolArray, cost: FloatArray | None, tiles: Hexagons) -> None:
        if max(walkable.shape) > MAX_HEX_SIDE:
            raise InputError(
                f"the grid has {tiles.rows:,} rows of {tiles.columns:,} hexagons; "
                f"the limit is {MAX_HEX_SIDE:,} on a side"
            )
        super().__init__(walkable, cost, tiles.width, tiles.origin, 1, False)
        self.tiles, self._pitch = tiles, tiles.side + tiles.cap
        length, lines = self._turned(self.columns, self.rows)
        shifts = self.shift_of(0), self.shift_of(min(lines - 1, 1))
        ends = [(min(shifts), 0), (2 * length + max(shifts), UNIT_PITCH * lines + 1)]
        box = self._from_unit(np.array([self._turned(*end) for end in ends]))
        left, top, right, bottom = box.ravel().tolist()
        self.bounds, self.tolerance = (left, top, right, bottom), tolerance_for(box[None])

    @property
    def layout(self) -> HexLayout:
        return LAYOUTS[self.tiles.shifts_even + 2 * (not self.tiles.shifts_rows)]

    def _turned(self, first: One, second: One) -> tuple[One, One]:
        """From (x, y) to (along, across), or back."""
        return (first, second) if self.tiles.shifts_rows else (second, first)

    def shift_of(self, line: int) -> int:
        """1 if that row or column is shifted by half a cell, and otherwise 0."""
        return (line + self.tiles.shifts_even) % 2

    def _from_unit(self, points: FloatArray | IntArray) -> FloatArray:
        """From the lattice of whole numbers to map units."""
        along, across = self._turned(points[..., 0], points[..., 1])
        lines, in_caps = np.divmod(across, UNIT_PITCH)
        x, y = self._turned(along * (self.size / 2), lines * self._pitch + in_caps * self.tiles.cap)
        return np.stack([x + self.origin[0], y + self.origin[1]], axis=-1)

    def center(self, x: int, y: int) -> Point:
        place, line = self._turned(x, y)
        along = (place + (1 + self.shift_of(line)) / 2) * self.size
        offsets = self._turned(along, line * self._pitch + (self.tiles.cap + self.tiles.side / 2))
        return self.origin[0] + offsets[0], self.origin[1] + offsets[1]

    def center_lines(self) -> list[CenterLines]:
        """The even lines, and then the odd ones."""
        found = []
        for parity in range(2):
            columns, rows = self._turned(np.s_[:], np.s_[parity::2])
            xs = [self.center(x, parity)[0] for x in range(self.columns)[columns]]
            ys = [self.center(parity, y)[1] for y in range(self.rows)[rows]]
            found.append(CenterLines((rows, columns), np.array(xs), np.array(ys)))
        return found

    def centers(self) -> FloatArray:
        """By `[row, column]`."""
        centers = np.empty((self.rows, self.columns, 2))
        for cells, xs, ys in self.center_lines():
            centers[cells] = np.stack(np.meshgrid(xs, ys), axis=-1)
        return centers

    def corners(self, columns: IntArray, rows: IntArray) -> FloatArray:
        places, lines = self._turned(columns[:, None], rows[:, None])
        along = 2 * places + (lines + self.tiles.shifts_even) % 2 + UNIT_CORNERS[:, 0]
        across = UNIT_PITCH * lines + UNIT_CORNERS[:, 1]
        return self._from_unit(np.stack(self._turned(along, across), axis=-1))

    def shape_of(self, cells: BoolArray, column: int = 0, row: int = 0) -> shapely.Geometry:
        """The mask's first cell is the one at that column and row."""
        hexagons = shapely.MultiPolygon(list(self._unit_patch(cells, column, row).polygons()))
        return shapely.transform(hexagons, self._from_unit)

    def borders_of(self, cells: BoolArray) -> FloatArray:
        """The (n, 2, 2) sides between a cell of the mask and one that is not."""
        patch = self._unit_patch(cells, 0, 0)
        return self._from_unit(patch.outer_sides() + patch.lattice.origin)

    def _unit_patch(self, cells: BoolArray, column: int, row: int) -> Patch:
        from navkit.formats.tiled.projection import Projection  # it would load the XML parser

        width, height = self._turned(2, UNIT_PITCH + 1)
        header = {
            "orientation": "hexagonal",
            "tilewidth": width,
            "tileheight": height,
            "hexsidelength": 2,
            "staggeraxis": "y" if self.tiles.shifts_rows else "x",
            "staggerindex": "even" if self.tiles.shifts_even else "odd",
        }
        return Projection(header).patch(cells, column, row, np.zeros(2))

    def rough_cells_at(self, points: FloatArray) -> tuple[IntArray, IntArray]:
        """The column and row of the cell at each point, or of one beside that."""
        along, across = self._turned(*(points - self.origin).T)
        places, lines = np.floor(along / self.size - 0.25), np.floor(across / self._pitch)
        return self._turned(places.astype(np.int64), lines.astype(np.int64))

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """Of the cells that meet at a point, the last that is walkable, or else the last."""
        along, across = self._turned(x - self.origin[0], y - self.origin[1])
        last_line, half_height = math.floor(across / self._pitch), self._pitch - self.tiles.side / 2
        sizes = {}  # by cell: how far its hexagon would have to grow or shrink to touch the point
        for line in range(last_line - 1, last_line + 2):
            middle = along / self.size - (1 + self.shift_of(line)) / 2
            for place in (math.floor(middle), math.floor(middle) + 1):
                aside = 2 * abs(middle - place)
                beyond = abs(across - line * self._pitch - half_height) + self.tiles.cap * aside
                sizes[self._turned(place, line)] = max(aside, beyond / half_height)
        least = min(sizes.values())
        holders = [cell for cell, size in sizes.items() if size <= least + BORDER_SLACK]
        return next(filter(self._is_walkable, reversed(holders)), holders[-1])

    def _is_walkable(self, cell: tuple[int, int]) -> bool:
        x, y = cell
        is_inside = 0 <= x < self.columns and 0 <= y < self.rows
        if not (is_inside and self.walkable[y + 1, x + 1]):
            return False
        return self.cost is None or bool(self.cost[y + 1, x + 1] < math.inf)

    def numbers_of(self, columns: IntArray, rows: IntArray) -> IntArray:
        """The numbers of those cells that are on the board, in order and each once."""
        is_inside = (columns >= 0) & (columns < self.columns) & (rows >= 0) & (rows < self.rows)
        return np.unique(((rows + 1) * (self.columns + 2) + columns + 1)[is_inside])

    def cells_of(self, numbers: IntArray) -> tuple[IntArray, IntArray]:
        """The columns and rows of the cells with those numbers."""
        rows, columns = np.divmod(numbers, self.columns + 2)
        return columns - 1, rows - 1
