"""What a hex grid adds to the backend and the terrain of a mesh."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.hexes.arrays import HexArrays
from navkit.hexes.cost_patches import CostPatches
from navkit.map.terrain import TerrainState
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
        super().__init__(backend)
        self.arrays, self._patches = arrays, CostPatches(arrays, self.borders)

    def cell_centers(self) -> FloatArray:
        return self.arrays.centers()

    def ground_costs(self) -> tuple[float, float]:
        self._patches.follow()
        return self._patches.cost_range

    def refresh(self, cells: IntArray) -> None:
        self.recover(cells)
        self.arrays.lower_min_cost(cells)

    def recover(self, cells: IntArray) -> None:
        self._patches.is_stale, self._query_filters = True, {}

    def state(self) -> TerrainState:
        return super().state()._replace(own=(self.arrays.cost, self.arrays.min_cost))

    def return_to(self, state: TerrainState) -> None:
        self._patches.is_stale |= state.own[0] is not self.arrays.cost
        self.arrays.cost, self.arrays.min_cost = state.own
        super().return_to(state)
        if state.query_filters:
            self._patches.follow()
