"""The costs of a hex grid's cells, as areas on its mesh that the game never sees.

Each is a *patch*: the cells of one cost within one block, so an edit remakes only a few. A named
area multiplies the cost of the cells under it. So it is laid once for those that cost 1, and again
where it overlaps each patch.
"""

from typing import NamedTuple

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray
from navkit.grid.areas.cost_areas import MAX_COST_LEVELS, cells_by_cost
from navkit.grid.arrays import without_border
from navkit.hexes.arrays import MAX_HEX_SIDE, HexArrays
from navkit.map.areas import Area
from navkit.map.terrain import AreaCache

BLOCK = 16  # in cells along a side
BLOCKS_ACROSS = MAX_HEX_SIDE // BLOCK
# Ids put each named area after all the patches, and after the earlier areas and their overlaps.
IDS_PER_LAYER = (MAX_COST_LEVELS + 2) * BLOCKS_ACROSS * BLOCKS_ACROSS


class Level(NamedTuple):
    """The cells of one cost."""

    cells: BoolArray
    patches: dict[int, Area]  # by block


class Layers(NamedTuple):
    """All that is laid on the mesh for some named areas. Each one's `cost` is that of its cells."""

    named: tuple[Area, ...]
    areas: tuple[Area, ...]


class CostLayers:
    """What an edit leaves alone stays the same `Area`, so the mesh's overlay keeps it too."""

    def __init__(self, arrays: HexArrays) -> None:
        self._arrays = arrays
        self.is_stale = True  # whether cells have been edited since `_levels` was made
        self._levels: dict[tuple[int, float], Level] = {}  # by rank, counted from 1, and cost
        self._overlaps: dict[tuple[int, Area, Area | None], Area] = {}
        self._last: Layers | None = None

    def areas(self, named: tuple[Area, ...]) -> tuple[Area, ...]:
        """The patches, and then each named area followed by its overlaps with them."""
        if self.is_stale:
            ranked = enumerate(self._cells_by_cost().items(), 1)
            levels = {
                (rank, cost): self._level(rank, cost, cells) for rank, (cost, cells) in ranked
            }
            self._levels, self._last, self.is_stale = levels, None, False
        if not self._levels:
            return named
        if self._last is None or self._last.named != named:
            self._last = Layers(named, self._layered(named))
        return self._last.areas

    def rates(self, named: tuple[Area, ...], rates: list[float]) -> list[float]:
        """The cost of open ground and of each of `areas`, from those of it and the named ones."""
        areas = self.areas(named)
        if not self._levels:
            return rates
        return [rates[0], *(rates[area.id // IDS_PER_LAYER] * area.cost for area in areas)]

    def _cells_by_cost(self) -> dict[float, BoolArray]:
        if self._arrays.is_uniform and self._arrays.min_cost == 1:
            return {}
        is_open = self._arrays.open_within(np.s_[:, :], heeds_obstacles=False)
        return cells_by_cost(np.where(is_open, without_border(self._arrays.costs()), np.nan))

    def _level(self, rank: int, cost: float, cells: BoolArray) -> Level:
        before = self._levels.get((rank, cost)) or Level(np.zeros_like(cells), {})
        rows, columns = np.nonzero(cells != before.cells)
        patches = dict(before.patches)
        for block in np.unique(rows // BLOCK * BLOCKS_ACROSS + columns // BLOCK).tolist():
            top, left = (BLOCK * index for index in divmod(block, BLOCKS_ACROSS))
            within = cells[top : top + BLOCK, left : left + BLOCK]
            patches.pop(block, None)
            if within.any():
                id = rank * BLOCKS_ACROSS * BLOCKS_ACROSS + block
                patches[block] = Area(self._arrays.shape_of(within, left, top), "", cost, id)
        return Level(cells, dict(sorted(patches.items())))

    def _layered(self, named: tuple[Area, ...]) -> tuple[Area, ...]:
        patches = [patch for level in self._levels.values() for patch in level.patches.values()]
        tree, keys = shapely.STRtree([patch.shape for patch in patches]), []
        for number, area in enumerate(named, 1):
            under = [patches[index] for index in sorted(tree.query(area.shape).tolist())]
            keys += [(number, area, patch) for patch in (None, *under)]
        self._overlaps = {key: self._overlaps.get(key) or _overlap(*key) for key in keys}
        return (*patches, *self._overlaps.values())


def _overlap(number: int, area: Area, patch: Area | None) -> Area:
    if patch is None:
        return Area(area.shape, "", 1, number * IDS_PER_LAYER)
    parts = shapely.get_parts(shapely.intersection(area.shape, patch.shape))
    shape = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
    return Area(shape, "", patch.cost, number * IDS_PER_LAYER + patch.id)


class LayeredAreaCache:
    """An `AreaCache` that is given the named areas, and lays the cells' costs with them."""

    def __init__(self, cache: AreaCache, layers: CostLayers) -> None:
        self._cache, self._layers = cache, layers

    def follow(self, areas: tuple[Area, ...]) -> object:
        return self._cache.follow(self._layers.areas(areas))
