"""A body wider than a cell has to leave the cells' centres, so it walks on the grid's mesh."""

from typing import Any

import numpy as np
import shapely

from navkit._kernels import GridGround, Ground, Tariff, Triangles
from navkit.errors import InputError
from navkit.formats.lattices import Patch
from navkit.geometry.arguments import FloatArray
from navkit.grid.layers import Layers, inner
from navkit.navmesh.outline import outline_cells
from navkit.navmesh.overlay import AreaGround
from navkit.navmesh.triangulate import triangulate
from navkit.space.areas import Area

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


def wide_ground(layers: Layers, ground: GridGround, whole: GridGround) -> Ground:
    is_open = inner(ground.open_cells())
    if not is_open.any():
        return Ground(layers.tolerance, whole)
    return WideGround(triangulate(outline_cells(is_open, layers.size, layers.origin)), whole)


def wide_tariff(layers: Layers, mesh: Ground, costs: FloatArray) -> Tariff:
    areas = cost_areas(layers, inner(costs))
    if not areas:
        return Tariff(mesh)
    return Tariff(mesh, mesh.chart(areas), [1.0, *(area.cost for area in areas)])


def cost_areas(layers: Layers, costs: FloatArray) -> list[Area]:
    """An area for each cost but 1. A wall's cost must be NaN."""
    costs = _in_levels(costs)
    borders = sum(np.count_nonzero(np.abs(np.diff(costs, axis=axis)) > 0) for axis in (0, 1))
    if borders > MOST_COST_BORDERS:
        raise InputError(
            f"the cost changes at {borders:,} borders between cells; a mesh of the grid, which a "
            f"body wider than a cell needs too, takes at most {MOST_COST_BORDERS:,}"
        )
    areas = []
    for cost in np.unique(costs[(costs != 1) & ~np.isnan(costs)]).tolist():
        squares = shapely.MultiPolygon(list(Patch.of_squares(costs == cost, 1).polygons()))
        shape = shapely.transform(squares, lambda points: points * layers.size + layers.origin)
        areas.append(Area(shape, f"cost {cost:g}", cost))
    return areas


def _in_levels(costs: FloatArray) -> FloatArray:
    """Where there are too many different costs, each becomes the nearest of a geometric series."""
    is_priced = costs > 0
    distinct = np.unique(costs[is_priced])
    if len(distinct) <= MOST_COST_LEVELS:
        return costs
    levels = np.geomspace(distinct[0], distinct[-1], MOST_COST_LEVELS)
    nearest = levels[np.searchsorted(np.sqrt(levels[1:] * levels[:-1]), costs)]
    return np.where(is_priced, nearest, costs)
