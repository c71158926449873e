"""A grid as a navigation mesh, for bodies that are wider than a cell.

Such a body cannot keep to the centres of cells, so it is routed on a mesh of the grid's outline.
That mesh is built when it is first needed, and patched as cells change.
"""

import functools
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext
from typing import Any

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.grid.areas.raster import AreaRaster
from navkit.grid.arrays import GridArrays, without_border
from navkit.grid.backend import GridBackend
from navkit.map.areas import Area
from navkit.map.backend import Backend
from navkit.map.derived_meshes import DerivedMesh, ExcludedAreas, split_excluded
from navkit.map.edit.footprints import Bounds, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, REMOVED_GROUND
from navkit.map.saving.archive import Document, require
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import Outline, outline_cells
from navkit.navmesh.building.triangulate import NoGroundError, triangulate
from navkit.navmesh.edit.patcher import MeshPatcher

BLOCK = 16  # in cells: the side of the squares by which changed cells become shapes
MAX_COST_LEVELS = 64  # each different cost becomes an area of the mesh
MAX_COST_BORDERS = 500_000  # sides of cells at which the cost changes


class WideMeshPatcher(MeshPatcher):
    """Keeps the mesh in step with the cells.

    Cells that differ from those the mesh was built on become shapes on it. Each block of cells has
    two shapes: one of removed ground, and one of added ground.
    """

    def __init__(
        self, backend: MeshBackend, arrays: GridArrays, allowed: BoolArray, base_cells: BoolArray
    ) -> None:
        super().__init__(backend, ShapeIndex(arrays.bounds), {})
        self._arrays, self._allowed = arrays, allowed
        self._base_cells, self._cells = base_cells, base_cells.copy()

    def update_within(self, bounds: Bounds) -> Any:
        window = self._arrays.window_around(bounds)
        cells = self._arrays.open_within(window) & self._allowed[window]
        rows, columns = np.nonzero(cells != self._cells[window])
        if len(rows) == 0:
            return None
        rows, columns = rows + window[0].start, columns + window[1].start
        self._flip(rows, columns)
        corners = np.array([[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]])
        changed = (corners * self._arrays.size + self._arrays.origin).ravel().tolist()
        return rows, columns, super().update_within(tuple(changed))

    def swap(self, patch: Any) -> Any:
        rows, columns, mesh_patch = patch
        self._flip(rows, columns)
        return rows, columns, mesh_patch and super().swap(mesh_patch)

    def reinstate(self, saved: Document) -> None:
        cells = self._arrays.open_within(np.s_[:, :]) & self._allowed
        self._flip(*np.nonzero(cells != self._cells))
        super().reinstate(saved)

    def _flip(self, rows: IntArray, columns: IntArray) -> None:
        before = self._cells[rows, columns]
        self._journal.note(self._set_cells, rows, columns, before)
        self._set_cells(rows, columns, ~before)

    def _set_cells(self, rows: IntArray, columns: IntArray, values: BoolArray) -> None:
        """Write some cells, and remake the shapes of their blocks."""
        self._cells[rows, columns] = values
        across = self._arrays.columns // BLOCK + 1
        for block in set((rows // BLOCK * across + columns // BLOCK).tolist()):
            top, left = (BLOCK * index for index in divmod(block, across))
            window = np.s_[top : top + BLOCK, left : left + BLOCK]
            cells, base_cells = self._cells[window], self._base_cells[window]
            self._put_shape(2 * block + 1, REMOVED_GROUND, cells < base_cells, (left, top))
            self._put_shape(2 * block + 2, ADDED_GROUND, cells > base_cells, (left, top))

    def _put_shape(self, key: int, kind: int, cells: BoolArray, first: tuple[int, int]) -> None:
        """Set one shape to these cells of a block, whose first column and row are `first`."""
        if cells.any():
            borders = (outline_cells(cells).borders + first) * self._arrays.size
            self._shape_index.put(key, kind, contour_of(borders + self._arrays.origin))
        else:
            self._shape_index.discard(key)

    def _outline(self) -> Outline:
        if not self._cells.any():
            raise NoGroundError("no cell is walkable")
        return outline_cells(self._cells, self._arrays.size, self._arrays.origin)


class AllowedCells:
    """Tracks which cells lie outside the forbidden areas of one wide mesh."""

    def __init__(self, arrays: GridArrays, excluded: ExcludedAreas) -> None:
        self._arrays, self._area_raster = arrays, AreaRaster(arrays)
        self._allowed = np.ones((arrays.rows, arrays.columns), bool)
        self.set_excluded(excluded, arrays.bounds)
        # The cells to build the mesh on. They include those under obstacles, so that removing
        # an obstacle adds no ground.
        self.base_cells = arrays.open_within(np.s_[:, :], heeds_obstacles=False) & self._allowed
        self.backend: MeshBackend  # set once the mesh is built

    @functools.cached_property
    def patcher(self) -> WideMeshPatcher:
        return WideMeshPatcher(self.backend, self._arrays, self._allowed, self.base_cells)

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> None:
        (areas, is_forbidden), window = split_excluded(excluded), self._arrays.window_around(bounds)
        cell_areas = without_border(self._area_raster.of(tuple(areas)))
        self._allowed[window] = ~is_forbidden[cell_areas[window]]

    def describe(self) -> Document:
        return {"ground": self.base_cells}


def build_wide_mesh(
    arrays: GridArrays, whole: GridBackend, excluded: ExcludedAreas, saved: Document | None
) -> DerivedMesh:
    """Build the mesh of the cells outside the excluded areas, or restore a saved one."""
    exclusion = AllowedCells(arrays, excluded)
    if saved is not None:
        require(saved["ground"].shape == exclusion.base_cells.shape, "a mesh")
        exclusion.base_cells = saved["ground"] != 0
    if not exclusion.base_cells.any():
        return DerivedMesh(Backend(arrays.tolerance, whole), excluded)
    outline = outline_cells(exclusion.base_cells, arrays.size, arrays.origin)
    exclusion.backend = MeshBackend(triangulate(outline), whole)
    derived = DerivedMesh(exclusion.backend, excluded, exclusion)
    if saved is not None:
        exclusion.patcher.reinstate(saved)
    elif arrays.blocked is not None and arrays.blocked.any():
        derived.update_within(arrays.bounds)
    return derived


def cost_areas(arrays: GridArrays, costs: FloatArray) -> list[Area]:
    """Turn the costs of cells into one area for each cost other than 1. Walls must be NaN."""
    return [
        Area(arrays.shape_of(cells), f"cost {cost:g}", cost, id)
        for id, (cost, cells) in enumerate(cells_by_cost(costs).items(), 1)
    ]


def cells_by_cost(costs: FloatArray) -> dict[float, BoolArray]:
    """A mask for each cost other than 1, from the least. Walls must be NaN."""
    costs = _in_levels(costs)
    borders = sum(np.count_nonzero(np.abs(np.diff(costs, axis=axis)) > 0) for axis in (0, 1))
    if borders > MAX_COST_BORDERS:
        raise InputError(
            f"the cost changes at {borders:,} borders between cells; a mesh of the grid, which a "
            f"body wider than a cell needs too, takes at most {MAX_COST_BORDERS:,}"
        )
    levels = np.unique(costs[(costs != 1) & ~np.isnan(costs)]).tolist()
    return {cost: costs == cost for cost in levels}


def _in_levels(costs: FloatArray) -> FloatArray:
    """If there are too many different costs, round each to the nearest of a geometric series."""
    is_priced = costs > 0
    distinct = np.unique(costs[is_priced])
    if len(distinct) <= MAX_COST_LEVELS:
        return costs
    levels = _geometric_series(float(distinct[0]), float(distinct[-1]), MAX_COST_LEVELS)
    nearest = levels[np.searchsorted(np.sqrt(levels[1:] * levels[:-1]), costs)]
    return np.where(is_priced, nearest, costs)


def _geometric_series(first: float, last: float, count: int) -> FloatArray:
    """In decimal arithmetic, since each platform rounds a power of a float in its own way."""
    with localcontext(Context(prec=20, rounding=ROUND_HALF_EVEN, traps=[])):
        ratio = (Decimal(last) / Decimal(first)) ** (Decimal(1) / (count - 1))
        return np.array([float(Decimal(first) * ratio**power) for power in range(count)])
