"""Tells apart the floors of a stacked mesh round an edit, so that each is edited as if flat."""

from typing import TypeAlias

import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent, Vec
from navkit.geometry.spatial.pairs import overlapping_pairs
from navkit.geometry.vectors import distance, lerp, norm
from navkit.map.records import NOWHERE
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import TriangleMesh, edge_stop

HeightRange: TypeAlias = tuple[float, float]


@kernel
class FloorLayer:
    """The ground near a point that lies between two heights. On a flat mesh, all the ground."""

    # None unless the mesh is stacked.
    height_query: HeightQuery
    center: Vec  # of the edited rectangle
    reach: f64  # the radius round the centre that counts as near
    low: f64  # the least height of the layer that is being edited
    high: f64  # its greatest height

    def __init__(self, mesh: TriangleMesh) -> None:
        if mesh.is_stacked:
            self.height_query = HeightQuery(mesh.detail)

    @kernel(gil=True)
    def list_within(self, extent: Extent) -> list[HeightRange] | None:
        """The range of heights of each layer there. None if some floors are too near to tell."""
        detail, near = self.height_query.detail, IntList()
        self.center = lerp(extent.low, extent.high, 0.5)
        self.reach = distance(self.center, extent.low) + 4 * detail.mesh.tolerance
        around = extent_grown(Extent(self.center, self.center), self.reach)
        detail.tree.collect_within(detail.tree.root, around, near)
        spans = []
        for index in range(near.count):
            face = near.items[index]
            if self._is_near(detail.mesh, face):
                spans.append((self._heights_of(face), face))
        layers: list[HeightRange] = []
        members: list[list[int]] = []
        for (low, high), number in sorted(spans):
            top = len(layers) - 1
            if layers and low <= layers[top][1]:
                layers[top] = layers[top][0], max(layers[top][1], high)
                members[top].append(number)
            else:
                layers.append((low, high))
                members.append([number])
        for faces in members:
            if do_overlap(detail.mesh, np.array(faces)):
                return None
        return layers

    @kernel(inline=True)
    def _is_near(self, mesh: TriangleMesh, face: i32) -> Bool:
        return distance(mesh.nearest_in_face(face, self.center), self.center) <= self.reach

    @kernel(gil=True)
    def _heights_of(self, face: i32) -> HeightRange:
        """The least and the greatest height of a face of the detail mesh, within reach."""
        detail = self.height_query.detail
        middle = detail.footing(face, self.center)
        rise = norm(middle.gradient) * self.reach
        corners = [detail.footing(face, detail.mesh.start(3 * face + n)).height for n in range(3)]
        low, high = max(middle.height - rise, min(corners)), min(middle.height + rise, max(corners))
        return low - detail.slack, high + detail.slack

    @kernel
    def has(self, mesh: TriangleMesh, face: i32) -> Bool:
        """Whether a face of the mesh comes within reach, and lies in this layer."""
        if self.height_query is None:
            return True
        point = mesh.nearest_in_face(face, self.center)
        under = self.height_query.walk(mesh.anchors[face], mesh.middle(face), point)
        height = self.height_query.detail.footing(under, point).height
        return self._is_near(mesh, face) and self.low <= height <= self.high

    @kernel
    def anchor(self, mesh: TriangleMesh, undo_log: MeshUndoLog) -> Bool:
        """Find the detail face under each new face. False if the floor of one cannot be told."""
        for index in range(undo_log.logged_faces):
            face = undo_log.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                if mesh.edges[edge].rank_count == 0:  # the edge is new
                    mesh.anchors[face] = NOWHERE
        for index in range(undo_log.logged_faces):
            face = undo_log.live_face(index)
            if face >= 0 and mesh.anchors[face] != NOWHERE:
                self.height_query.anchor_from(mesh, mesh.anchors, face)
        for index in range(undo_log.logged_faces):
            face = undo_log.live_face(index)
            if face >= 0 and mesh.anchors[face] == NOWHERE and self._is_near(mesh, face):
                self._anchor_island(mesh, face)
        for index in range(undo_log.logged_faces):
            if (
                undo_log.live_face(index) >= 0
                and mesh.anchors[undo_log.live_face(index)] == NOWHERE
            ):
                return False
        return True

    @kernel
    def _anchor_island(self, mesh: TriangleMesh, face: i32) -> None:
        """Anchor a new face that has no anchored neighbour.

        Beside a ledge the layer has two floors, and only one leads to the face's middle.
        """
        middle = mesh.middle(face)
        point = lerp(mesh.nearest_in_face(face, self.center), middle, 1e-6)
        for index in range(self.height_query.faces_at(point)):
            under = self.height_query.holders.items[index]
            if self.low <= self.height_query.detail.footing(under, point).height <= self.high:
                mesh.anchors[face] = self.height_query.walk_exactly(under, point, middle)
            if mesh.anchors[face] != NOWHERE:
                self.height_query.anchor_from(mesh, mesh.anchors, face)
                return


@kernel(gil=True)
def do_overlap(mesh: TriangleMesh, faces: IntArray) -> Bool:
    """Whether any two of the faces overlap in plan."""
    if len(faces) < 2:
        return False
    corners = np.stack(mesh.corners(faces), axis=1)
    return len(overlapping_pairs(corners, mesh.tolerance)[0]) > 0
