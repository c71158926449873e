"""The costs of a hex grid's cells, as patches of ground on its mesh that the game never sees.

A patch is the cells of one cost within one block, so an edit remakes only a few. The cost of a
named area multiplies that of the patch under it.
"""

import math

import numpy as np

from navkit.geometry.arguments import BoolArray
from navkit.grid.areas.cost_areas import cells_by_cost
from navkit.grid.arrays import without_border
from navkit.hexes.arrays import MAX_HEX_SIDE, HexArrays
from navkit.map.area_index import borders_of
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.records import GROUND_PATCH

BLOCK = 16  # in cells along a side
BLOCKS_ACROSS = MAX_HEX_SIDE // BLOCK
FIRST_KEY = 1 << 62  # above those of the named areas


class CostPatches:
    """Keeps the patches in the mesh's index of borders."""

    def __init__(self, arrays: HexArrays, borders: BorderIndex) -> None:
        self._arrays, self._borders = arrays, borders
        self.is_stale = True  # whether cells have been edited since `follow`
        self.cost_range = 1.0, 1.0  # the least cost of any ground, and the greatest
        # By rank, a cost and the cells whose patches are in the index.
        self._levels: dict[int, tuple[float, BoolArray]] = {}

    def follow(self) -> None:
        if not self.is_stale:
            return
        levels = dict(enumerate(self._cells_by_cost().items()))
        for rank, (cost, cells) in list(self._levels.items()):
            if rank not in levels or levels[rank][0] != cost:
                self._lay(rank, cost, np.zeros_like(cells))
                del self._levels[rank]
        for rank, (cost, cells) in levels.items():
            self._lay(rank, cost, cells)
        costs = [1.0, *(cost for cost, _ in levels.values())]
        self.cost_range, self.is_stale = (min(costs), max(costs)), False

    def _cells_by_cost(self) -> dict[float, BoolArray]:
        if self._arrays.is_uniform and self._arrays.min_cost == 1:
            return {}
        is_open = self._arrays.open_within(np.s_[:, :], heeds_obstacles=False)
        return cells_by_cost(np.where(is_open, without_border(self._arrays.costs()), np.nan))

    def _lay(self, rank: int, cost: float, cells: BoolArray) -> None:
        """Remake the patches of one cost, in the blocks whose cells have changed."""
        laid = self._levels.setdefault(rank, (cost, np.zeros_like(cells)))[1]
        rows, columns = np.nonzero(cells != laid)
        for block in set((rows // BLOCK * BLOCKS_ACROSS + columns // BLOCK).tolist()):
            top, left = (BLOCK * index for index in divmod(block, BLOCKS_ACROSS))
            window = np.s_[top : top + BLOCK, left : left + BLOCK]
            key = FIRST_KEY + rank * BLOCKS_ACROSS * BLOCKS_ACROSS + block
            self._borders.discard(key)
            laid[window] = False
            if cells[window].any():
                contour = borders_of(self._arrays.shape_of(cells[window], left, top))
                self._borders.put(key, contour, (-math.inf, math.inf), GROUND_PATCH, cost)
                laid[window] = cells[window]
