"""Tells apart the floors of a stacked mesh round an edit, so that each is edited as if flat.

A layer is a part of the ground in the edited rectangle that is connected within that rectangle.
So a ramp and the floor that it passes over are two layers, unless they join right there.
"""

import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import IntList, Marks, VecList
from navkit.geometry.clipping import ClippedTriangle
from navkit.geometry.extents import extent_grown, segment_overlaps_extent
from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Extent, Vec, Vec3
from navkit.geometry.spatial.pairs import has_overlaps
from navkit.geometry.vectors import along, distance, lerp, orient
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import TriangleMesh, edge_stop

LAYER_MARGIN = 4.0  # in the detail mesh's tolerances: how far round the rectangle a layer reaches


@kernel
class FloorLayer:
    """The layer that is being edited. On a flat mesh, all the ground."""

    # None unless the mesh is stacked.
    height_query: HeightQuery
    extent: Extent  # the edited rectangle, with a margin
    faces: IntList  # those of the detail mesh that are in the layer
    has_face: Marks
    is_listed: Marks  # by detail face: whether `list_within` has met it
    low: f64  # the least height of the layer
    high: f64  # its greatest height
    clipped: ClippedTriangle
    pieces: VecList  # the layer's faces, clipped to the extent: three corners to a triangle

    def __init__(self, mesh: TriangleMesh) -> None:
        if mesh.is_stacked:
            self.height_query, self.faces = HeightQuery(mesh.detail), IntList()
            self.has_face = Marks(mesh.detail.mesh.face_count)
            self.is_listed = Marks(mesh.detail.mesh.face_count)
            self.clipped, self.pieces = ClippedTriangle(), VecList()

    @kernel(gil=True)
    def list_within(self, extent: Extent) -> list[int] | None:
        """A detail face of each layer there. None if a layer winds over itself."""
        detail, near = self.height_query.detail, IntList()
        self.extent = extent_grown(extent, LAYER_MARGIN * detail.mesh.tolerance)
        detail.tree.collect_within(detail.tree.root, self.extent, near)
        self.is_listed.clear()
        seeds: list[int] = []
        for index in range(near.count):
            face = near.items[index]
            if self.is_listed.has(face) or not self._clip(detail.mesh, face, self.extent):
                continue
            self.choose(face)
            seeds.append(face)
            is_sloping: Bool = self.high - self.low > 4 * detail.slack
            if is_sloping and self.faces.count > 3 and self._winds_over_itself():
                return None
        return seeds

    @kernel(gil=True)
    def _winds_over_itself(self) -> Bool:
        corners = self.pieces.items.base[: self.pieces.count].view(np.float64).reshape(-1, 3, 2)
        return has_overlaps(corners, self.height_query.detail.mesh.tolerance)

    @kernel
    def choose(self, seed: i32) -> None:
        """Make the layer the one that has this face, which `list_within` gave."""
        self.has_face.clear()
        self.faces.count = self.pieces.count = 0
        self.low, self.high = INFINITY, -INFINITY
        self._add(seed)
        done: i32 = 0
        while done < self.faces.count:
            for edge in range(3 * self.faces.items[done], 3 * self.faces.items[done] + 3):
                twin = self.height_query.detail.mesh.edges[edge].twin
                if twin != WALL and not self.has_face.has(face_of(twin)) and self._is_within(edge):
                    self._add(face_of(twin))
            done += 1
        self.low -= self.height_query.detail.slack
        self.high += self.height_query.detail.slack

    @kernel(inline=True)
    def _is_within(self, edge: i32) -> Bool:
        start = self.height_query.detail.mesh.start(edge)
        return segment_overlaps_extent(self.extent, start, self.height_query.detail.mesh.end(edge))

    @kernel
    def _add(self, face: i32) -> None:
        self.has_face.mark(face)
        self.is_listed.mark(face)
        self.faces.push(face)
        self._clip(self.height_query.detail.mesh, face, self.extent)
        for index in range(self.clipped.count):
            height = self.height_query.detail.footing(face, self._corner(index)).height
            self.low, self.high = min(self.low, height), max(self.high, height)
            a, b, c = self._corner(0), self._corner(max(index - 1, 0)), self._corner(index)
            if orient(a, b, c) > 0:
                self.pieces.push(a)
                self.pieces.push(b)
                self.pieces.push(c)

    @kernel
    def _clip(self, mesh: TriangleMesh, face: i32, extent: Extent) -> Bool:
        """Put the part of a face that is in the extent in `clipped`. False if there is none."""
        a, b, c = mesh.start(3 * face), mesh.start(3 * face + 1), mesh.start(3 * face + 2)
        self.clipped.begin(Vec3(a.x, a.y, 0), Vec3(b.x, b.y, 0), Vec3(c.x, c.y, 0))
        for side in range(4):
            for index in range(self.clipped.count):
                point = self._corner(index)
                across = point.x - extent.low.x if side == 0 else extent.high.x - point.x
                up = point.y - extent.low.y if side == 2 else extent.high.y - point.y
                self.clipped.sides[index] = across if side < 2 else up
            self.clipped.clip()
        return self.clipped.count > 0

    @kernel(inline=True)
    def _corner(self, index: i32) -> Vec:
        return Vec(self.clipped.corners[index].x, self.clipped.corners[index].y)

    @kernel
    def _point_within(self, mesh: TriangleMesh, face: i32) -> Vec:
        """A point of the face that is well inside the extent; infinite if there is none."""
        margin = LAYER_MARGIN * self.height_query.detail.mesh.tolerance / 2
        if not self._clip(mesh, face, extent_grown(self.extent, -margin)):
            return Vec(INFINITY, INFINITY)
        middle = Vec(0, 0)
        for index in range(self.clipped.count):
            middle = along(middle, self._corner(index), 1.0 / self.clipped.count)
        return middle

    @kernel
    def has(self, mesh: TriangleMesh, face: i32) -> Bool:
        """Whether a face of the mesh meets the extent, and lies in this layer."""
        if self.height_query is None:
            return True
        point = self._point_within(mesh, face)
        return point.x < INFINITY and self.has_face.has(
            self.height_query.walk(mesh.anchors[face], mesh.middle(face), point)
        )

    @kernel
    def face_at(self, point: Vec) -> i32:
        """The layer's detail face at a point of the extent, or NOWHERE.

        Just beside a ledge, the faces of both sides touch the point.
        """
        nearest: i32 = NOWHERE
        least = INFINITY
        for index in range(self.height_query.faces_at(point)):
            face = self.height_query.holders.items[index]
            miss = distance(self.height_query.detail.mesh.nearest_in_face(face, point), point)
            if self.has_face.has(face) and miss < least:
                nearest, least = face, miss
        return nearest

    @kernel
    def height_at(self, point: Vec) -> f64:
        face = self.face_at(point)
        return self.low if face == NOWHERE else self.height_query.detail.footing(face, point).height

    @kernel
    def trace_contours(self, level: f64, ends: VecList) -> None:
        """Add the two ends of each segment along which the layer has that height."""
        for index in range(self.faces.count if self.low < level < self.high else 0):
            face, first = self.faces.items[index], ends.count
            for edge in range(3 * face, 3 * face + 3):
                start = self.height_query.detail.mesh.start(edge)
                end = self.height_query.detail.mesh.start(next_edge(edge))
                here = self.height_query.detail.footing(face, start).height - level
                there = self.height_query.detail.footing(face, end).height - level
                if (here > 0) != (there > 0):
                    ends.push(lerp(start, end, here / (here - there)))
            ends.count -= (ends.count - first) % 2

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
            if face >= 0 and mesh.anchors[face] == NOWHERE:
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
        """Anchor a new face that has no anchored neighbour, if it meets the extent."""
        point = self._point_within(mesh, face)
        if point.x == INFINITY:
            return
        mesh.anchors[face] = self.height_query.walk_exactly(
            self.face_at(point), point, mesh.middle(face)
        )
        if mesh.anchors[face] != NOWHERE:
            self.height_query.anchor_from(mesh, mesh.anchors, face)


@kernel(gil=True)
def do_overlap(mesh: TriangleMesh, faces: IntArray) -> Bool:
    """Whether any two of the faces overlap in plan."""
    return len(faces) > 1 and has_overlaps(np.stack(mesh.corners(faces), axis=1), mesh.tolerance)
