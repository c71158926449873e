"""The costs of cells as areas, for a mesh that is made from those cells."""

from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.grid.arrays import GridArrays
from navkit.map.areas import Area

MAX_COST_LEVELS = 64  # each different cost becomes an area of the mesh
MAX_COST_BORDERS = 500_000  # sides of cells at which the cost changes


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
            f"the cost changes at {borders:,} borders between cells; a mesh of the grid "
            f"takes at most {MAX_COST_BORDERS:,}"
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
