"""A body wider than a cell has to leave the cells' centres, so it walks on the grid's mesh."""

from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext
from typing import Any

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.formats.lattices import Patch
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.grid.ground import GridGround
from navkit.grid.layers import Layers, inner
from navkit.grid.zoning import Zones
from navkit.navmesh.area_ground import AreaGround
from navkit.navmesh.mason import MeshMason
from navkit.navmesh.outline import Outline, outline_cells
from navkit.navmesh.triangles import Triangles
from navkit.navmesh.triangulate import NoGroundError, triangulate
from navkit.space.annexes import Annex, Fence, split_fence
from navkit.space.archive import Document, require
from navkit.space.areas import Area
from navkit.space.footprints import Bounds, contour_of
from navkit.space.ground import Ground
from navkit.space.imprints import Imprints
from navkit.space.records import DUG_OUT, PAVED

BLOCK = 16  # cells a side
MOST_COST_LEVELS = 64
MOST_COST_BORDERS = 500_000


class WideGround(AreaGround):
    def __init__(self, mesh: Triangles, whole: GridGround) -> None:
        super().__init__(mesh, whole)
        self._grid = whole

    def corridor(self, path: Any) -> Any:
        return []

    def cells(self, path: Any) -> Any:
        return self._grid.cells(path)


class WideMason(MeshMason):
    """The cells that differ from the mesh's floor are shapes on it, two to a block."""

    def __init__(self, ground: WideGround, layers: Layers, allowed: Any, floor: BoolArray) -> None:
        super().__init__(ground, Imprints(layers.bounds), {})
        self._layers, self._allowed = layers, allowed
        self._floor, self._cells = floor, floor.copy()

    def mend(self, bounds: Bounds) -> Any:
        window = self._layers.window_round(bounds)
        cells = self._layers.open_within(window) & self._allowed[window]
        rows, columns = np.nonzero(cells != self._cells[window])
        if len(rows) == 0:
            return None
        rows, columns = rows + window[0].start, columns + window[1].start
        self._flip(rows, columns)
        corners = np.array([[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]])
        try:
            changed = (corners * self._layers.size + self._layers.origin).ravel().tolist()
            return rows, columns, super().mend(tuple(changed))
        except BaseException:
            self._flip(rows, columns)
            raise

    def swap(self, patch: Any) -> Any:
        rows, columns, mesh_patch = patch
        self._flip(rows, columns)
        return rows, columns, mesh_patch and super().swap(mesh_patch)

    def reinstate(self, saved: Document) -> None:
        cells = self._layers.open_within(np.s_[:, :]) & self._allowed
        self._flip(*np.nonzero(cells != self._cells))
        super().reinstate(saved)

    def _flip(self, rows: IntArray, columns: IntArray) -> None:
        self._cells[rows, columns] ^= True
        across = self._layers.columns // BLOCK + 1
        for block in set((rows // BLOCK * across + columns // BLOCK).tolist()):
            top, left = (BLOCK * index for index in divmod(block, across))
            window = np.s_[top : top + BLOCK, left : left + BLOCK]
            cells, floor = self._cells[window], self._floor[window]
            self._imprint(2 * block + 1, DUG_OUT, cells < floor, (left, top))
            self._imprint(2 * block + 2, PAVED, cells > floor, (left, top))

    def _imprint(self, key: int, kind: int, cells: BoolArray, first: tuple[int, int]) -> None:
        if cells.any():
            borders = (outline_cells(cells).borders + first) * self._layers.size
            self._imprints.put(key, kind, contour_of(borders + self._layers.origin))
        else:
            self._imprints.discard(key)

    def _outline(self) -> Outline:
        if not self._cells.any():
            raise NoGroundError("no cell is walkable")
        return outline_cells(self._cells, self._layers.size, self._layers.origin)


class WideFencing:
    """It keeps track of the cells that a fence allows."""

    def __init__(self, layers: Layers, fence: Fence) -> None:
        self._layers, self._zones = layers, Zones(layers)
        self._allowed = np.ones((layers.rows, layers.columns), bool)
        self.take_up(fence, layers.bounds)
        # Without obstacles, so that lifting one adds no ground.
        self.floor = layers.open_within(np.s_[:, :], heeds_obstacles=False) & self._allowed
        self.ground: Any = None

    def hire(self) -> WideMason:
        return WideMason(self.ground, self._layers, self._allowed, self.floor)

    def take_up(self, fence: Fence, bounds: Bounds) -> None:
        (areas, is_forbidden), window = split_fence(fence), self._layers.window_round(bounds)
        self._allowed[window] = ~is_forbidden[inner(self._zones.of(tuple(areas)))[window]]

    def describe(self) -> Document:
        return {"floor": self.floor}


def wide_annex(layers: Layers, whole: GridGround, fence: Fence, saved: Any) -> Annex:
    fencing = WideFencing(layers, fence)
    if saved is not None:
        require(saved["floor"].shape == fencing.floor.shape, "a mesh")
        fencing.floor = saved["floor"] != 0
    if not fencing.floor.any():
        return Annex(Ground(layers.tolerance, whole), fence)
    outline = outline_cells(fencing.floor, layers.size, layers.origin)
    fencing.ground = WideGround(triangulate(outline), whole)
    annex = Annex(fencing.ground, fence, fencing)
    if saved is not None:
        annex.mason.reinstate(saved)
    elif layers.blocked is not None and layers.blocked.any():
        annex.mend(layers.bounds)
    return annex


def cost_areas(layers: Layers, costs: FloatArray) -> list[Area]:
    """An area for each cost but 1. A wall's cost must be NaN."""
    costs = _in_levels(costs)
    borders = sum(np.count_nonzero(np.abs(np.diff(costs, axis=axis)) > 0) for axis in (0, 1))
    if borders > MOST_COST_BORDERS:
        raise InputError(
            f"the cost changes at {borders:,} borders between cells; a mesh of the grid, which a "
            f"body wider than a cell needs too, takes at most {MOST_COST_BORDERS:,}"
        )
    areas: list[Area] = []
    for cost in np.unique(costs[(costs != 1) & ~np.isnan(costs)]).tolist():
        squares = shapely.MultiPolygon(list(Patch.of_squares(costs == cost, 1).polygons()))
        shape = shapely.transform(squares, lambda points: points * layers.size + layers.origin)
        areas.append(Area(shape, f"cost {cost:g}", cost, len(areas) + 1))
    return areas


def _in_levels(costs: FloatArray) -> FloatArray:
    """Where there are too many different costs, each becomes the nearest of a geometric series."""
    is_priced = costs > 0
    distinct = np.unique(costs[is_priced])
    if len(distinct) <= MOST_COST_LEVELS:
        return costs
    levels = _geometric_series(float(distinct[0]), float(distinct[-1]), MOST_COST_LEVELS)
    nearest = levels[np.searchsorted(np.sqrt(levels[1:] * levels[:-1]), costs)]
    return np.where(is_priced, nearest, costs)


def _geometric_series(first: float, last: float, count: int) -> FloatArray:
    """In decimal arithmetic, since each platform rounds a power of a float in its own way."""
    with localcontext(Context(prec=20, rounding=ROUND_HALF_EVEN, traps=[])):
        ratio = (Decimal(last) / Decimal(first)) ** (Decimal(1) / (count - 1))
        return np.array([float(Decimal(first) * ratio**power) for power in range(count)])
