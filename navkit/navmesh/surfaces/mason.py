"""Edits a stacked mesh, by building it again from its floor."""

from typing import Any

import numpy as np
import shapely

from navkit._kernels import Imprints, Triangles, anchors_of
from navkit.geometry.arguments import IntArray
from navkit.geometry.sewing import following
from navkit.navmesh.mason import MeshMason
from navkit.navmesh.records import WALL
from navkit.navmesh.surfaces.building import Patchwork
from navkit.navmesh.surfaces.cutting import NEAR, Pieces
from navkit.navmesh.surfaces.ground import Prism, StackedGround
from navkit.space.footprints import Bounds, Placement


class StackedMason(MeshMason):
    """A patch is the mender's, and the anchors that go with it."""

    def __init__(
        self,
        ground: StackedGround,
        bounds: Bounds,
        imprints: Imprints,
        placements: dict[int, Placement],
    ) -> None:
        super().__init__(ground, bounds, imprints, placements)
        self._stack = ground

    def mend(self, bounds: Bounds) -> Any:
        return self.rebuild()

    def swap(self, patch: Any) -> Any:
        return self._stack.trade_anchors(patch[0]), self.mender.swap(patch[1])

    def rebuild(self) -> Any:
        fresh = self._build()
        return self._stack.trade_anchors(anchors_of(fresh)), self.mender.replace(fresh)

    def _build(self) -> Triangles:
        prisms = [
            (part, placed.footprint.heights)
            for _, placed in sorted(self._placements.items())
            if placed.enabled
            for part in shapely.get_parts(placed.shape)
        ]
        pieces, heights, numbers = self._stack.divide(self._stack.floor, prisms)
        walled = self._edges_under(pieces, [prism for prism in prisms if prism[0].area == 0])
        pieces.twins[np.concatenate([walled, pieces.twins[walled]])] = WALL
        kept = np.flatnonzero(numbers == 0)
        if len(kept) == 0:
            nothing = np.empty(0, np.int32)
            return Triangles(np.empty((0, 2)), nothing, nothing, self._tolerance)
        return self._stack.join(Patchwork(pieces.corners, pieces.twins, heights).only(kept))

    def _edges_under(self, pieces: Pieces, lines: list[Prism]) -> IntArray:
        """The portals that lie along walls of no thickness."""
        edges = np.flatnonzero(pieces.twins > np.arange(len(pieces.twins)))
        if not lines:
            return edges[:0]
        points = pieces.corners.reshape(-1, 2)
        middles = (points[edges] + points[following(edges)]) / 2
        tree = shapely.STRtree(np.asarray(shapely.points(middles)))
        owners, met = tree.query([line for line, _ in lines], "dwithin", NEAR * self._tolerance)
        levels = self._stack.heights(middles[met], pieces.bases[edges[met] // 3], self._stack.floor)
        return np.asarray(edges[met[self._stack.are_within(lines, owners, levels)]])
