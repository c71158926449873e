"""A hex grid's costs, on its mesh.

The cells of each cost are one area that the game never sees. A named area multiplies the cost of
the cells under it, so it is laid once for cells that cost 1, and again for each other cost.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.grid.arrays import without_border
from navkit.grid.wide_mesh import MAX_COST_LEVELS, cells_by_cost
from navkit.hexes.arrays import HexArrays
from navkit.map.areas import Area, key_of
from navkit.map.terrain import AreaCache, TerrainState
from navkit.navmesh.areas.cutter import FlatCutter
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.backend import MeshBackend

IDS_PER_AREA = MAX_COST_LEVELS + 2  # for each cost, for a cost of 0, and for the area itself
SAMPLES_PER_CELL = 16  # along a path, to list its cells


class HexBackend(MeshBackend):
    """A mesh's backend that can name the hexagons along a path."""

    arrays: HexArrays

    def cells(self, path: Any) -> list[tuple[int, int]]:
        links, cells = {index for index, _ in path.links}, []
        points = [np.array(point) for point in path.points]
        for index, (start, end) in enumerate(pairwise([*points, *points[-1:]])):
            length = 0 if index in links else np.abs(end - start).sum() / self.arrays.size
            samples = np.linspace(start, end, 1 + math.ceil(SAMPLES_PER_CELL * length))
            cells += [self.arrays.cell_at(*point) for point in samples.tolist()]
        return [cell for before, cell in pairwise([None, *cells]) if cell != before and cell]


class CostLayers:
    """The areas to lay on the mesh. Those that an edit leaves alone stay the same objects."""

    def __init__(self, arrays: HexArrays) -> None:
        self._arrays = arrays
        self.is_stale = True  # whether cells have been edited since `_levels` was made
        self._levels: list[tuple[BoolArray, Area]] = []
        self._overlaps: dict[tuple[Area, Area | None], Area] = {}
        self._last: tuple[tuple[Area, ...], tuple[Area, ...]] | None = None

    def levels(self) -> list[Area]:
        """An area for each cost of the cells, other than 1."""
        if self.is_stale:
            known = {(area.id, area.cost): (cells, area) for cells, area in self._levels}
            levels = []
            for id, (cost, cells) in enumerate(self._cells_by_cost().items(), 1):
                level = known.get((id, cost))
                if level is None or not np.array_equal(level[0], cells):
                    level = cells, Area(self._arrays.shape_of(cells), "", cost, id)
                levels.append(level)
            self._levels, self._last, self.is_stale = levels, None, False
        return [area for _, area in self._levels]

    def _cells_by_cost(self) -> dict[float, BoolArray]:
        if self._arrays.is_uniform and self._arrays.min_cost == 1:
            return {}
        is_open = self._arrays.open_within(np.s_[:, :], heeds_obstacles=False)
        return cells_by_cost(np.where(is_open, without_border(self._arrays.costs()), np.nan))

    def areas(self, named: tuple[Area, ...]) -> tuple[Area, ...]:
        """The levels, and then each named area followed by its overlap with each level."""
        levels = self.levels()
        if not levels:
            return named
        if self._last is None or self._last[0] != named:
            pairs = [(area, level) for area in named for level in (None, *levels)]
            self._overlaps = {pair: self._overlaps.get(pair) or _overlap(*pair) for pair in pairs}
            self._last = named, (*levels, *self._overlaps.values())
        return self._last[1]

    def rates(self, named: list[float]) -> list[float]:
        """The cost of open ground and of each of `areas`, from those of the named ones."""
        factors = [1.0, *(level.cost for level in self.levels())]
        return [rate * factor for rate in named for factor in factors]


def _overlap(area: Area, level: Area | None) -> Area:
    """Its id puts it after the levels, and in the order of the named areas."""
    if level is None:
        return Area(area.shape, "", 1, key_of(area) * IDS_PER_AREA)
    parts = shapely.get_parts(shapely.intersection(area.shape, level.shape))
    shape = shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))
    return Area(shape, "", 1, key_of(area) * IDS_PER_AREA + level.id)


class LayeredAreaCache:
    """An `AreaCache` that is given the named areas, and lays the cells' costs with them."""

    def __init__(
        self, cache: AreaCache, layered: Callable[[tuple[Area, ...]], tuple[Area, ...]]
    ) -> None:
        self._cache, self._layered = cache, layered

    def follow(self, areas: tuple[Area, ...]) -> object:
        return self._cache.follow(self._layered(areas))


class HexTerrain(MeshTerrain):
    """A mesh's terrain that is also the `CellTerrain` of the hexagons."""

    def __init__(self, backend: MeshBackend, arrays: HexArrays) -> None:
        super().__init__(backend, FlatCutter())
        self.arrays, self._layers = arrays, CostLayers(arrays)

    def cell_centers(self) -> FloatArray:
        return self.arrays.centers()

    def _overlay_rates(self, rates: list[float]) -> list[float]:
        return self._layers.rates(rates)

    def _new_area_cache(self, backend: MeshBackend) -> AreaCache:
        return LayeredAreaCache(super()._new_area_cache(backend), self._layers.areas)

    def refresh(self, cells: IntArray) -> None:
        self.arrays.lower_min_cost(cells)

    def recover(self, cells: IntArray) -> None:
        self.forget_costs()

    def forget_costs(self) -> None:
        self._layers.is_stale, self._query_filters = True, {}

    def state(self) -> TerrainState:
        return super().state()._replace(own=(self.arrays.cost, self.arrays.min_cost))

    def return_to(self, state: TerrainState) -> None:
        if state.own[0] is not self.arrays.cost:
            self._layers.is_stale = True
        self.arrays.cost, self.arrays.min_cost = state.own
        super().return_to(state)
