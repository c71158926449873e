"""A mesh whose faces are cut into pieces of one area each. It follows both, face by face."""

from typing import Any

import cython
import numpy as np

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.extents import as_extent, extent_grown
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import distance, manhattan_norm, orient, same, sub
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
    Readable,
    Writable,
    check_signals,
    i32,
    i64,
    kernel,
    reserve,
)
from navkit.navmesh.areas.cost_landmarks import CostLandmarks
from navkit.navmesh.areas.face_splitter import FaceSplitter
from navkit.navmesh.edit.cavity import copy_distances, face_meets
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import WALL, Edge, FaceSplit, FaceSplitArray, Vertex
from navkit.navmesh.triangles import (
    TriangleMesh,
    edge_among,
    edge_stop,
    face_of,
    mesh_without_walls,
    next_edge,
)
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT

# With more segments than this round a face, each of its pieces looks up those level with it.
MAX_SEGMENTS_SCANNED = 128


@kernel
class Overlay:
    """Each piece has three vertices of its own, which know nothing of walls.

    Their `is_reflex` is above 2 where a border meets a wall or other borders.
    How pieces are numbered
    depends on the overlay's past, so no result may depend on it.
    """

    base: TriangleMesh
    changes: DirtyFaceLog
    changes_seen: i64
    wall_query: MeshWallQuery
    shape_index: ShapeIndex  # of the areas
    numbers: Writable[dict[Any, Any]]  # of the areas, by key and counted from 1
    splitter: FaceSplitter
    splits: FaceSplitArray  # by face
    first_subedges: Ints  # by edge of the base: the first edge of a piece along it
    face_count: i32  # when it last followed the base
    dirty: IntList
    is_dirty: Marks
    mesh: TriangleMesh
    piece_count: i32
    dirty_pieces: DirtyFaceLog
    free_pieces: IntList
    pieces: IntList  # of the face in hand
    scratch: IntList
    source_faces: Ints  # by piece, as are the next two
    areas: Ints
    following: Ints  # the next of the same face
    source_edges: Ints  # by edge: the edge of the base that it is part of, or -1
    next_subedges: Ints  # by edge: the next along that
    revision: Readable[i64]  # grows when pieces are renumbered
    survey: CostLandmarks  # None if costs have not been measured
    is_guided: Writable[Bool]  # all the areas it measured are there
    landmarks: Landmarks  # at the start of each edge: costs under `guide_rates`
    guide_rates: Floats

    def __init__(
        self, base: MeshWallQuery, changes: DirtyFaceLog, shape_index: ShapeIndex, tile: Any
    ) -> None:
        self.base, self.wall_query, self.shape_index = base.mesh, base, shape_index
        self.changes, self.changes_seen, self.numbers = changes, -1, {}
        self.splitter = FaceSplitter(base.mesh, shape_index, tile)
        self.splits, self.first_subedges = zeroed("FaceSplit", 0), zeroed("i32", 0)
        self.dirty, self.is_dirty, self.dirty_pieces = IntList(), Marks(0), DirtyFaceLog()
        self.free_pieces, self.pieces, self.scratch = IntList(), IntList(), IntList()
        nothing = zeroed("i32", 0)
        self.mesh = mesh_without_walls(np.empty((0, 2)), nothing, nothing, base.tolerance)
        self.source_faces = self.areas = self.following = self.source_edges = self.next_subedges = (
            nothing
        )
        self.landmarks = Landmarks(0, 1)
        self.landmarks.error_bounds, self.landmarks.has_error_bounds = nothing, True

    def guide_by(self, survey: CostLandmarks) -> None:
        """Call before the first `follow`."""
        self.survey, self.landmarks.step = survey, survey.overlay.landmarks.step

    def name_areas(self, numbers: dict[int, int], renumbered: Any, guide_rates: Floats) -> None:
        """`renumbered` has each area's new number, by its old one."""
        self.numbers, self.guide_rates = numbers, guide_rates
        self.areas.base[:] = renumbered[self.areas.base]

    def follow(self, touched: list[Any]) -> None:
        """Cut again the faces that have changed, and those that meet any of the bounds."""
        self._make_room_for_faces()
        self.is_dirty.clear()
        self.dirty.count = 0
        for bounds in touched:
            self._touch(extent_grown(as_extent(bounds), 4 * self.splitter.reach))
        if self.changes_seen < self.changes.forgotten:
            for face in range(max(self.face_count, self.base.face_count)):
                self._note(face)
        else:
            for index in range(
                self.changes_seen - self.changes.forgotten, self.changes.faces.count
            ):
                self._note(self.changes.faces.items[index])
        self.face_count = max(self.face_count, self.base.face_count)
        for index in range(self.dirty.count):
            self._renew(self.dirty.items[index])
            check_signals()
        for index in range(self.dirty.count):
            face = self.dirty.items[index]
            for edge in range(3 * face, edge_stop(face) if face < self.base.face_count else 0):
                self._sew(edge)
        self.changes_seen = self.changes.forgotten + self.changes.faces.count

    @kernel(gil=True)
    def _touch(self, extent: Extent) -> None:
        self.wall_query.collect(extent)
        for index in range(self.wall_query.nearby.count):
            face = self.wall_query.nearby.items[index]
            if face_meets(self.base, face, extent):
                self._note(face)
                self.splits[face].walls = -1  # unlike any face's

    @kernel(inline=True)
    def _note(self, face: i32) -> None:
        if face < self.splits.shape[0] and not self.is_dirty.has(face):
            self.is_dirty.mark(face)
            self.dirty.push(face)

    @kernel(gil=True)
    def _renew(self, face: i32) -> None:
        known = self.splits[face]
        if face >= self.base.face_count:
            self._free(face)
            return
        fresh = self._split_key(face)
        is_same: Bool = same(fresh.a, known.a) and same(fresh.b, known.b) and same(fresh.c, known.c)
        is_same = is_same and fresh.walls == known.walls and fresh.anchor == known.anchor
        if known.count == 0 or not is_same:
            self._free(face)
            self.splitter.split_face(face)
            self._add_pieces(face, fresh)

    @kernel
    def _split_key(self, face: i32) -> FaceSplit:
        edge = 3 * face
        walls: i32 = 0
        for side in range(3):
            walls |= (self.base.edges[edge + side].twin == WALL) << side
        a, b, c = self.base.start(edge), self.base.start(edge + 1), self.base.start(edge + 2)
        return FaceSplit(a, b, c, walls, self.base.anchor_of(face), 0, 0)

    @kernel
    def _free(self, face: i32) -> None:
        piece, count = self.splits[face].first, self.splits[face].count
        for _ in range(count):
            self.free_pieces.push(piece)
            self.dirty_pieces.note(piece, self.mesh.face_count)
            self.source_faces[piece], piece = NOWHERE, self.following[piece]
        self.splits[face].count, self.piece_count = 0, self.piece_count - count
        self.revision += count

    @kernel(gil=True)
    def _add_pieces(self, face: i32, split: FaceSplit) -> None:
        splitter = self.splitter
        self.pieces.count = 0
        for _ in range(splitter.corners.count // 3):
            self.pieces.push(self._new_piece())
        split.first, split.count = self.pieces.items[0], self.pieces.count
        self.splits[face], self.piece_count = split, self.piece_count + split.count
        for local in range(splitter.corners.count):
            edge, twin = self._edge_of(local), splitter.twins.items[local]
            self.mesh.vertices[edge] = Vertex(splitter.corner(local), 0, 0, 0, 0)
            self.mesh.edges[edge] = Edge(
                edge, WALL if twin == WALL else self._edge_of(twin), INFINITY, 0, 0
            )
            self.source_edges[edge] = -1
        is_crowded: Bool = self.shape_index.points.count > 2 * MAX_SEGMENTS_SCANNED
        for index in range(self.pieces.count):
            piece = self.pieces.items[index]
            self.dirty_pieces.note(piece, self.mesh.face_count)
            self.source_faces[piece], self.following[piece] = (
                face,
                self.pieces.items[(index + 1) % self.pieces.count],
            )
            self.areas[piece] = self._area_at(Location(self.mesh.middle(piece), face), is_crowded)
        if self.survey is not None:
            self._estimate_corners(face)
        self._thread_rim(face)
        self._mark_junctions(split.walls)

    @kernel(inline=True)
    def _edge_of(self, local: i32) -> i32:
        """From the carver's numbering."""
        return edge_among(self.pieces, local)

    @kernel
    def _estimate_corners(self, face: i32) -> None:
        """Each point is looked up once, for all the pieces round it."""
        self.scratch.count = 0
        for _ in range(self.splitter.points.count):
            self.scratch.push(-1)
        for local in range(self.splitter.corners.count):
            edge, number = self._edge_of(local), self.splitter.corners.items[local]
            known = self.scratch.items[number]
            if known < 0:
                location, self.scratch.items[number] = Location(self.mesh.start(edge), face), edge
                self.survey.estimate(self.base, location, self.landmarks, edge)
            else:
                copy_distances(self.landmarks, edge, known)

    @kernel(gil=True)
    def _area_at(self, location: Location, is_crowded: Bool) -> i32:
        if is_crowded:
            self.shape_index.gather(Extent(location.point, location.point))
        height = self.wall_query.footing(location).height if self.base.is_stacked else 0.0
        key = self.shape_index.last_key_at(Position(location.point, height))
        return 0 if key == 0 else self.numbers[key]

    @kernel
    def _thread_rim(self, face: i32) -> None:
        """Chain the edges along each side, in order."""
        self.scratch.count = 0
        for _ in range(self.splitter.sides.count):
            self.scratch.push(0)
        for local in range(self.splitter.corners.count):
            if self.splitter.twins.items[local] == WALL:
                self.scratch.items[self.splitter.corners.items[local]] = self._edge_of(local)
        for side in range(3 * face, 3 * face + 3):
            self.first_subedges[side] = -1
        for number in range(self.scratch.count - 1, -1, -1):
            edge, side = self.scratch.items[number], 3 * face + self.splitter.side_after(number)
            self.source_edges[edge], self.next_subedges[edge] = side, self.first_subedges[side]
            self.first_subedges[side] = edge

    @kernel
    def _mark_junctions(self, walls: i32) -> None:
        self.scratch.count = 0
        for number in range(self.splitter.points.count):
            sides: i32 = (
                self.splitter.sides.items[number] if number < self.splitter.sides.count else 0
            )
            is_corner: Bool = sides & (sides - 1) != 0
            self.scratch.push(3 if is_corner or sides & walls else 0)
        for local in range(self.splitter.corners.count):
            edge = self._edge_of(local)
            twin = self.mesh.edges[edge].twin
            if twin != WALL and self.areas[face_of(edge)] != self.areas[face_of(twin)]:
                self.scratch.items[self.splitter.corners.items[local]] += 1
        for local in range(self.splitter.corners.count):
            borders = self.scratch.items[self.splitter.corners.items[local]]
            self.mesh.vertices[self._edge_of(local)].is_reflex = borders

    @kernel
    def _sew(self, side: i32) -> None:
        """A short edge is no bottleneck here, and each piece of a bottleneck is one."""
        portal = self.base.edges[side]
        self.pieces.count = 0
        edge: i32 = -1 if portal.twin == WALL else self.first_subedges[portal.twin]
        while edge >= 0:
            self.pieces.push(edge)
            edge = self.next_subedges[edge]
        edge = self.first_subedges[side]
        while edge >= 0:
            twin: i32 = self.pieces.pop() if self.pieces.count > 0 else WALL
            self.mesh.edges[edge].twin = twin
            self.mesh.edges[edge].width = -1.0 if twin == WALL else portal.width
            if twin != WALL:
                self.mesh.edges[twin].twin, self.mesh.edges[twin].width = edge, portal.width
            edge = self.next_subedges[edge]
        while self.pieces.count > 0:
            edge = self.pieces.pop()
            self.mesh.edges[edge].twin, self.mesh.edges[edge].width = WALL, -1

    @kernel(inline=True)
    def is_whole_portal(self, edge: i32) -> Bool:
        side = self.source_edges[edge]
        return side >= 0 and self.first_subedges[side] == edge and self.next_subedges[edge] < 0

    @kernel
    def piece_at(self, location: Location) -> Location:
        """The same point among the pieces of its face."""
        if not 0 <= location.cell < self.base.face_count:
            return Location(location.point, NOWHERE)
        split = cython.address(self.splits[location.cell])
        piece = split.first
        for _ in range(split.count):
            onward = self._step_toward(piece, location.point)
            if onward == piece:
                return Location(location.point, piece)
            piece = onward
        # The walk has gone round in a circle.
        nearest, least = piece, INFINITY
        for _ in range(split.count):
            miss = distance(self.mesh.nearest_in_face(piece, location.point), location.point)
            if miss < least:
                nearest, least = piece, miss
            piece = self.following[piece]
        return Location(location.point, nearest)

    @kernel(inline=True)
    def _step_toward(self, piece: i32, point: Vec) -> i32:
        for edge in range(3 * piece, 3 * piece + 3):
            start, end = self.mesh.vertices[edge].point, self.mesh.vertices[next_edge(edge)].point
            slack = self.mesh.tolerance * manhattan_norm(sub(end, start))
            if self.source_edges[edge] < 0 and orient(start, end, point) < -slack:
                return face_of(self.mesh.edges[edge].twin)
        return piece

    @kernel(gil=True)
    def _make_room_for_faces(self) -> None:
        reserve(self.splits, self.base.face_count)
        reserve(self.first_subedges, 3 * self.base.face_count)
        self.is_dirty.fit(self.base.face_count)

    @kernel(gil=True)
    def _new_piece(self) -> i32:
        if self.free_pieces.count > 0:
            return self.free_pieces.pop()
        self._make_room_for_pieces(max(self.base.face_count, self.mesh.face_count + 1))
        self.mesh.face_count += 1
        self.mesh.vertex_count += 3
        return self.mesh.face_count - 1

    @kernel(gil=True)
    def _make_room_for_pieces(self, count: i64) -> None:
        reserve(self.source_faces, count)
        reserve(self.areas, count)
        reserve(self.following, count)
        reserve(self.source_edges, 3 * count)
        reserve(self.next_subedges, 3 * count)
        reserve(self.mesh.edges, 3 * count)
        reserve(self.mesh.vertices, 3 * count)
        if self.survey is not None:
            reserve(self.landmarks.steps, 3 * count * LANDMARK_COUNT)
            reserve(self.landmarks.error_bounds, 3 * count)
