"""Edits a stacked mesh one layer at a time, or else builds it again from its base mesh."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from navkit.geometry.arguments import IntArray
from navkit.geometry.soup.floors import Floors
from navkit.geometry.soup.stitching import following
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ALLOWED
from navkit.map.saving.archive import Document, indexes
from navkit.navmesh.building.triangulate import NoGroundError
from navkit.navmesh.edit.patcher import MeshPatcher
from navkit.navmesh.edit.undo_log import MeshPatch
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.building import FaceSoup
from navkit.navmesh.surface.cutting import CUT_DISTANCE, CutFaces
from navkit.navmesh.surface.height_query import anchors_of
from navkit.navmesh.triangles import TriangleMesh

if TYPE_CHECKING:
    from navkit.navmesh.surface.backend import Prism, StackedBackend


class StackedPatcher(MeshPatcher):
    """The patcher of a mesh whose floors overlap."""

    def __init__(
        self,
        backend: "StackedBackend",
        shape_index: ShapeIndex,
        placements: Mapping[int, Placement],
        whole: "StackedBackend",
    ) -> None:
        super().__init__(backend, shape_index, placements, whole)
        self._stacked = whole

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        return False

    def describe(self) -> Document:
        return super().describe() | {"anchors": anchors_of(self._backend.mesh)}

    def _read_mesh(self, saved: Document) -> TriangleMesh:
        mesh = super()._read_mesh(saved)
        self._stacked.lay(
            mesh, read_anchors(saved["anchors"], saved["edited"], self._stacked.floors)
        )
        return mesh

    def _try_update(self, bounds: Bounds) -> list[MeshPatch] | None:
        layers = self.retriangulator.layers_within(bounds)
        if layers is None:
            return None
        patches: list[MeshPatch] = []
        for heights in layers:
            patch = self.retriangulator.update_within(bounds, heights)
            if patch is None:
                self.swap(patches)
                return None
            patches.append(patch)
        return patches

    def _build(self) -> TriangleMesh:
        """Cut the base mesh along every shape, and keep the pieces that are still ground."""
        parts = [
            (part, placed)
            for _, placed in sorted(self._placements.items())
            if placed.enabled
            for part in shapely.get_parts(placed.shape)
        ]
        prisms = [(part, placed.footprint.heights) for part, placed in parts]
        is_ground = np.array([True, *(placed.kind == ALLOWED for _, placed in parts)])
        pieces, heights, numbers = self._stacked.divide(self._stacked.base_mesh, prisms)
        walled = self._edges_under(pieces, [prism for prism in prisms if prism[0].area == 0])
        pieces.twins[np.concatenate([walled, pieces.twins[walled]])] = WALL
        kept = np.flatnonzero(is_ground[numbers])
        if len(kept) == 0:
            raise NoGroundError("the shapes cover all the ground")
        return self._stacked.join(FaceSoup(pieces.corners, pieces.twins, heights).only(kept))

    def _edges_under(self, pieces: CutFaces, lines: "list[Prism]") -> IntArray:
        """The portals that lie along walls of no thickness."""
        edges = np.flatnonzero(pieces.twins > np.arange(len(pieces.twins)))
        if not lines:
            return edges[:0]
        points = pieces.corners.reshape(-1, 2)
        middles = (points[edges] + points[following(edges)]) / 2
        tree = shapely.STRtree(np.asarray(shapely.points(middles)))
        owners, met = tree.query(
            [line for line, _ in lines], "dwithin", CUT_DISTANCE * self._tolerance
        )
        levels = self._stacked.heights(
            middles[met], pieces.source_faces[edges[met] // 3], self._stacked.base_mesh
        )
        return np.asarray(edges[met[self._stacked.are_within(lines, owners, levels)]])


def read_anchors(anchors: Any, mesh: Document, floors: Floors) -> Any:
    return indexes(anchors, 0, len(floors.corners), "an anchor", len(mesh["twins"]) // 3)
