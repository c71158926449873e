"""What a hex grid adds to the backend and the terrain of a mesh."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.hexes.arrays import HexArrays
from navkit.hexes.cost_layers import CostLayers, LayeredAreaCache
from navkit.map.terrain import AreaCache, TerrainState
from navkit.navmesh.areas.cutter import FlatCutter
from navkit.navmesh.areas.terrain import MeshTerrain
from navkit.navmesh.backend import MeshBackend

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


class HexTerrain(MeshTerrain):
    """A mesh's terrain that is also the `CellTerrain` of the hexagons."""

    def __init__(self, backend: MeshBackend, arrays: HexArrays) -> None:
        super().__init__(backend, FlatCutter())
        self.arrays, self._layers = arrays, CostLayers(arrays)

    def cell_centers(self) -> FloatArray:
        return self.arrays.centers()

    def _overlay_rates(self, rates: list[float]) -> list[float]:
        return self._layers.rates(self.frozen_areas, rates)

    def _new_area_cache(self, backend: MeshBackend) -> AreaCache:
        return LayeredAreaCache(super()._new_area_cache(backend), self._layers)

    def refresh(self, cells: IntArray) -> None:
        self.recover(cells)
        self.arrays.lower_min_cost(cells)

    def recover(self, cells: IntArray) -> None:
        self._layers.is_stale, self._query_filters = True, {}

    def state(self) -> TerrainState:
        return super().state()._replace(own=(self.arrays.cost, self.arrays.min_cost))

    def return_to(self, state: TerrainState) -> None:
        if state.own[0] is not self.arrays.cost:
            self._layers.is_stale = True
        self.arrays.cost, self.arrays.min_cost = state.own
        super().return_to(state)
