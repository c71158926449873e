"""The NumPy arrays that define a grid. Everything that the kernels use is derived from these."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from navkit.formats.lattices import Patch
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, Point
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.map.edit.footprints import Bounds
from navkit.navmesh.building.triangulate import tolerance_for

Scalar = TypeVar("Scalar", bound=np.generic)

MAX_SPARE_COSTS = 2050 * 2050  # in cells, with the border


class CenterLines(NamedTuple):
    """Cells whose centres line up both ways."""

    cells: tuple[slice, slice]  # their rows and columns, not counting the border
    xs: FloatArray  # of each of those columns
    ys: FloatArray  # of each of those rows

    def window(self, bounds: Bounds) -> tuple[slice, slice]:
        """Of those rows and columns, the ones whose centres lie within the bounds."""
        left, top, right, bottom = bounds
        return (
            slice(self.ys.searchsorted(top), self.ys.searchsorted(bottom, "right")),
            slice(self.xs.searchsorted(left), self.xs.searchsorted(right, "right")),
        )


class GridArrays:
    """A grid's layout, and which of its cells are walkable, costly or under an obstacle.

    A cell is open if it is walkable, has a finite cost and is under no obstacle. The arrays include
    the border of walls, so an index into a flattened array is a cell's number.
    """

    def __init__(
        self,
        walkable: BoolArray,
        cost: FloatArray | None,
        size: float,
        origin: Point,
        diagonal_cost: float,
        cuts_corners: bool,
    ) -> None:
        self.size, self.origin = size, origin
        self.diagonal_cost, self.cuts_corners = diagonal_cost, cuts_corners
        self.rows, self.columns = len(walkable), len(walkable[0])
        far = origin[0] + self.columns * size, origin[1] + self.rows * size
        self.bounds = (origin[0], origin[1], *far)
        self.tolerance = tolerance_for(np.array([[origin, far]]))
        self.walkable = np.pad(np.ascontiguousarray(walkable), 1)
        # A cell's number is the sum of its entries in these two views, which take no memory.
        rows, columns = (np.arange(1, count + 1, dtype=np.int32) for count in walkable.shape)
        self.row_numbers = np.broadcast_to(rows[:, None] * (self.columns + 2), walkable.shape)
        self.column_numbers = np.broadcast_to(columns, walkable.shape)
        self.cost: FloatArray | None = None  # None while all cells cost `min_cost`
        self._spare_cost: FloatArray | None = None
        self.min_cost = 1.0  # no open cell costs less
        self.blocked: BoolArray | None = None  # by cell number; None until the first obstacle
        if cost is not None:
            self._set_costs(np.broadcast_to(cost, walkable.shape))

    def _set_costs(self, cost: FloatArray) -> None:
        counted = without_border(self.walkable) & (cost < math.inf)
        self.min_cost = float(cost.min(where=counted, initial=math.inf)) if counted.any() else 1.0
        if not (cost == self.min_cost).all():
            self.cost = np.ones(self.walkable.shape)
            without_border(self.cost)[...] = cost

    @property
    def is_uniform(self) -> bool:
        return self.cost is None

    def costs(self) -> FloatArray:
        """Return a cost for every cell, even if all are the same. Do not change the result."""
        return (
            np.broadcast_to(self.min_cost, self.walkable.shape) if self.cost is None else self.cost
        )

    def own_costs(self) -> FloatArray:
        """Return the array of the cells' costs, making it if they have all been alike so far."""
        if self.cost is None:
            spare, self._spare_cost = self._spare_cost, None
            is_spare_right = spare is not None and spare[0, 0] == self.min_cost
            self.cost = spare if is_spare_right else np.array(self.costs(), order="C")
        assert self.cost is not None
        return self.cost

    def expect_edits(self) -> None:
        """Fill the array for `own_costs` now, unless that would take very much memory."""
        if self.cost is None and self._spare_cost is None and self.walkable.size <= MAX_SPARE_COSTS:
            self._spare_cost = np.array(self.costs(), order="C")

    def lower_min_cost(self, cells: IntArray) -> bool:
        """Keep `min_cost` true after these cells have been edited. Returns whether it fell."""
        if self.cost is None:
            return False
        costs = self.cost.reshape(-1)[cells[self.walkable.reshape(-1)[cells]]]
        before, self.min_cost = self.min_cost, float(costs.min(initial=self.min_cost))
        return self.min_cost < before

    def center_lines(self) -> list[CenterLines]:
        """Return the cells' centres, as one or more lattices of rows and columns."""
        xs = self.origin[0] + (np.arange(self.columns) + 0.5) * self.size
        ys = self.origin[1] + (np.arange(self.rows) + 0.5) * self.size
        return [CenterLines(np.s_[:, :], xs, ys)]

    def corners(self, columns: IntArray, rows: IntArray) -> FloatArray:
        """Return the corners of some cells in order, as an array of shape (cells, corners, 2)."""
        corners = np.column_stack([columns, rows])[:, None] + [(0, 0), (1, 0), (1, 1), (0, 1)]
        return np.asarray(corners * self.size + self.origin, np.float64)

    def shape_of(self, cells: BoolArray) -> shapely.Geometry:
        """Return the union of the cells of a mask, which has no border."""
        squares = shapely.MultiPolygon(list(Patch.of_squares(cells, 1).polygons()))
        return shapely.transform(squares, lambda points: points * self.size + self.origin)

    def is_open(self, cells: IntArray | slice = slice(None)) -> BoolArray:
        """Return whether the cells with these numbers are open. By default, all cells."""
        walkable = self.walkable.reshape(-1)[cells]
        if self.blocked is not None:
            walkable = walkable > self.blocked[cells]
        if self.cost is None:
            return np.array(walkable)
        return np.asarray(walkable & (self.cost.reshape(-1)[cells] < math.inf))

    def open_within(self, window: tuple[slice, slice], heeds_obstacles: bool = True) -> BoolArray:
        """Return whether each cell of a window is open. A window does not count the border."""
        is_open: BoolArray = without_border(self.walkable)[window]
        if heeds_obstacles and self.blocked is not None:
            is_open = is_open > without_border(self.blocked.reshape(self.walkable.shape))[window]
        return (
            is_open
            if self.cost is None
            else is_open & (without_border(self.cost)[window] < math.inf)
        )

    def new_backend(self, is_open: BoolArray) -> GridBackend:
        """Make a backend with these open cells."""
        shaped = is_open.reshape(self.walkable.shape)
        table = CellTable(shaped, self.size, self.origin, self.diagonal_cost, self.cuts_corners)
        return GridBackend(table, self.tolerance)


def without_border(padded: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a view of the cells inside the border."""
    return padded[1:-1, 1:-1]
