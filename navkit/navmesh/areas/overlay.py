"""The overlay: a mesh whose faces are split into pieces that each lie in one area.

It is kept up to date face by face, as the source mesh is edited and as areas come and go. The
pieces depend on the present faces and areas alone, so any query may update it.
"""

from __future__ import annotations

import cython
import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.extents import as_extent, extent_grown
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import distance, manhattan_norm, orient, same, sub
from navkit.map.edit.footprints import Bounds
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
from navkit.navmesh.areas.face_splitter import FaceSplitter
from navkit.navmesh.edit.cavity import copy_distances, face_meets
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import WALL, Edge, FaceSplit, FaceSplitArray, Vertex
from navkit.navmesh.triangles import (
    TriangleMesh,
    edge_stop,
    face_of,
    mesh_without_walls,
    next_edge,
    nth_edge_of,
)
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

# With more border segments than this round a face, each piece looks up those that matter to it.
MAX_SEGMENTS_SCANNED = 128


@kernel
class Overlay:
    """The pieces, as a `TriangleMesh` of their own, and how they map to the source mesh.

    Each piece has three vertices of its own, numbered like its edges, which know nothing of walls.
    A vertex's `is_reflex` is above 2 where a border meets a wall or other borders. How pieces are
    numbered depends on the overlay's past, so no result may depend on their numbers.
    """

    source: TriangleMesh  # the mesh that is split
    changes: DirtyFaceLog  # the source mesh's log
    changes_seen: i64  # how many of its entries have been handled; -1 before the first `follow`
    wall_query: MeshWallQuery  # on the source mesh
    shape_index: ShapeIndex  # of the areas
    numbers: Writable[dict[int, int]]  # each area's number, counted from 1, by its key
    splitter: FaceSplitter
    splits: FaceSplitArray  # by source face
    first_subedges: Ints  # by source edge: the first edge of a piece along it
    face_count: i32  # the most faces that the source mesh has had
    dirty: IntList  # the source faces that `follow` has to look at
    is_dirty: Marks  # by source face
    mesh: TriangleMesh  # the pieces
    piece_count: i32  # how many pieces are in use
    dirty_pieces: DirtyFaceLog  # the pieces that have changed, for flow fields
    free_pieces: IntList  # numbers that can be used again
    pieces: IntList  # those of the face in hand
    scratch: IntList
    source_faces: Ints  # by piece: the face that it is part of, or NOWHERE if it is free
    areas: Ints  # by piece: its area's number, or 0 for plain ground
    next_pieces: Ints  # by piece: the next of the same face, in a ring
    source_edges: Ints  # by edge: the source edge that it is part of, or -1
    next_subedges: Ints  # by edge: the next along that source edge, or -1
    revision: Readable[i64]  # grows when pieces are renumbered
    guide: Overlay  # of the base mesh, with measured landmark costs; None if there is none
    is_guided: Writable[Bool]  # whether all the areas that `guide` measured are still there
    landmarks: Landmarks  # by edge: the cost from its start to each landmark, under `guide_rates`
    guide_rates: Floats  # by area: the most that `guide` took its ground to cost

    def __init__(
        self, source: MeshWallQuery, changes: DirtyFaceLog, shape_index: ShapeIndex
    ) -> None:
        self.source, self.wall_query, self.shape_index = source.mesh, source, shape_index
        self.changes, self.changes_seen, self.numbers = changes, -1, {}
        self.splitter = FaceSplitter(source.mesh, shape_index)
        self.splits, self.first_subedges = zeroed("FaceSplit", 0), zeroed("i32", 0)
        self.dirty, self.is_dirty, self.dirty_pieces = IntList(), Marks(0), DirtyFaceLog()
        self.free_pieces, self.pieces, self.scratch = IntList(), IntList(), IntList()
        nothing = zeroed("i32", 0)
        self.mesh = mesh_without_walls(np.empty((0, 2)), nothing, nothing, source.tolerance)
        self.source_faces = self.areas = self.next_pieces = self.source_edges = (
            self.next_subedges
        ) = nothing
        self.landmarks = Landmarks(0, 1)
        self.landmarks.error_bounds, self.landmarks.has_error_bounds = nothing, True

    def guide_by(self, guide: Overlay) -> None:
        """Take landmark costs from an overlay of the base mesh. Call before the first `follow`."""
        self.guide, self.landmarks.step = guide, guide.landmarks.step

    def name_areas(
        self, numbers: dict[int, int], renumbered: IntArray, guide_rates: Floats
    ) -> None:
        """Number the areas anew. `renumbered` has each area's new number, by its old one."""
        self.numbers, self.guide_rates = numbers, guide_rates
        self.areas.base[:] = renumbered[self.areas.base]

    def follow(self, touched: list[Bounds]) -> None:
        """Split again the faces that have changed, and those that overlap any of the bounds."""
        self._make_room_for_faces()
        self.is_dirty.clear()
        self.dirty.count = 0
        for bounds in touched:
            self._invalidate_within(extent_grown(as_extent(bounds), 4 * self.splitter.reach))
        if self.changes_seen < self.changes.forgotten:
            for face in range(max(self.face_count, self.source.face_count)):
                self._mark_dirty(face)
        else:
            for index in range(
                self.changes_seen - self.changes.forgotten, self.changes.faces.count
            ):
                self._mark_dirty(self.changes.faces.items[index])
        self.face_count = max(self.face_count, self.source.face_count)
        for index in range(self.dirty.count):
            self._resplit_if_changed(self.dirty.items[index])
            check_signals()
        for index in range(self.dirty.count):
            face = self.dirty.items[index]
            for edge in range(3 * face, edge_stop(face) if face < self.source.face_count else 0):
                self._link_across(edge)
        self.changes_seen = self.changes.forgotten + self.changes.faces.count

    def clear(self) -> None:
        """Drop every piece. The next `follow` splits all faces anew."""
        for face in range(self.splits.shape[0]):
            self.splits[face].count = 0
        self.areas.base.fill(0)
        self.mesh.face_count = self.mesh.vertex_count = 0
        self.piece_count = self.free_pieces.count = 0
        self.changes_seen, self.revision = -1, self.revision + 1
        self.dirty_pieces.forget_all()

    @kernel(gil=True)
    def _invalidate_within(self, extent: Extent) -> None:
        self.wall_query.collect(extent)
        for index in range(self.wall_query.nearby.count):
            face = self.wall_query.nearby.items[index]
            if face_meets(self.source, face, extent):
                self._mark_dirty(face)
                self.splits[face].walls = -1  # matches no face, which forces a new split

    @kernel(inline=True)
    def _mark_dirty(self, face: i32) -> None:
        if face < self.splits.shape[0] and not self.is_dirty.has(face):
            self.is_dirty.mark(face)
            self.dirty.push(face)

    @kernel(gil=True)
    def _resplit_if_changed(self, face: i32) -> None:
        known = self.splits[face]
        if face >= self.source.face_count:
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
        """A `FaceSplit` for the face as it is now, with no pieces."""
        edge = 3 * face
        walls: i32 = 0
        for side in range(3):
            walls |= (self.source.edges[edge + side].twin == WALL) << side
        a, b, c = self.source.start(edge), self.source.start(edge + 1), self.source.start(edge + 2)
        return FaceSplit(a, b, c, walls, self.source.anchor_of(face), 0, 0)

    @kernel
    def _free(self, face: i32) -> None:
        piece, count = self.splits[face].first, self.splits[face].count
        for _ in range(count):
            self.free_pieces.push(piece)
            self.dirty_pieces.note(piece, self.mesh.face_count)
            self.source_faces[piece], piece = NOWHERE, self.next_pieces[piece]
        self.splits[face].count, self.piece_count = 0, self.piece_count - count
        self.revision += count

    @kernel(gil=True)
    def _add_pieces(self, face: i32, split: FaceSplit) -> None:
        """Store the pieces that the splitter has just made of the face."""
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
            self.source_faces[piece], self.next_pieces[piece] = (
                face,
                self.pieces.items[(index + 1) % self.pieces.count],
            )
            self.areas[piece] = self._area_at(Location(self.mesh.middle(piece), face), is_crowded)
        if self.guide is not None:
            self._estimate_corners(face)
        self._chain_subedges(face)
        self._mark_junctions(split.walls)

    @kernel(inline=True)
    def _edge_of(self, local: i32) -> i32:
        """The overlay's number for one of the splitter's edges."""
        return nth_edge_of(self.pieces, local)

    @kernel
    def _estimate_corners(self, face: i32) -> None:
        """Give the new pieces landmark costs. Each point is looked up only once."""
        self.scratch.count = 0
        for _ in range(self.splitter.points.count):
            self.scratch.push(-1)
        for local in range(self.splitter.corners.count):
            edge, number = self._edge_of(local), self.splitter.corners.items[local]
            known = self.scratch.items[number]
            if known < 0:
                location, self.scratch.items[number] = Location(self.mesh.start(edge), face), edge
                self.guide.estimate_costs(self.source, location, self.landmarks, edge)
            else:
                copy_distances(self.landmarks, edge, known)

    @kernel
    def estimate_costs(
        self, mesh: TriangleMesh, location: Location, landmarks: Landmarks, place: i32
    ) -> None:
        """Give `place` of other landmarks the costs that this overlay has measured at a location.

        The location is on `mesh`. The nearest corner of its piece stands in for it.
        """
        piece: i32 = self.piece_at(self.wall_query.locate_from(mesh, location)).cell
        landmarks.error_bounds[place] = LANDMARK_STEPS
        least = INFINITY
        for edge in range(3 * piece, edge_stop(piece)):
            walk = distance(self.mesh.start(edge), location.point)
            if walk < least:
                least, cost = walk, walk * self.guide_rates[self.areas[piece]]
                landmarks.error_bounds[place] = landmarks.steps_for(cost)
                for landmark in range(LANDMARK_COUNT):
                    steps = self.landmarks.steps[edge * LANDMARK_COUNT + landmark]
                    landmarks.steps[place * LANDMARK_COUNT + landmark] = steps

    @kernel(gil=True)
    def _area_at(self, location: Location, is_crowded: Bool) -> i32:
        if is_crowded:
            self.shape_index.gather(Extent(location.point, location.point))
        height = self.wall_query.footing(location).height if self.source.is_stacked else 0.0
        key = self.shape_index.last_key_at(Position(location.point, height))
        return 0 if key == 0 else self.numbers[key]

    @kernel
    def _chain_subedges(self, face: i32) -> None:
        """Chain the edges of the pieces along each side of the face, in order."""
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
        """Count the borders at each vertex, with 3 more at a wall or a corner of the face."""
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
    def _link_across(self, side: i32) -> None:
        """Pair up the pieces on the two sides of a source edge.

        Each gets the width of the whole edge, because a short edge is no bottleneck here.
        """
        portal = self.source.edges[side]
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
        """Whether the edge is all of a source edge."""
        side = self.source_edges[edge]
        return side >= 0 and self.first_subedges[side] == edge and self.next_subedges[edge] < 0

    @kernel
    def piece_at(self, location: Location) -> Location:
        """The same point, with the piece of its face that holds it."""
        if not 0 <= location.cell < self.source.face_count:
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
            piece = self.next_pieces[piece]
        return Location(location.point, nearest)

    @kernel(inline=True)
    def _step_toward(self, piece: i32, point: Vec) -> i32:
        """The neighbouring piece in the point's direction, or this one if it holds the point."""
        for edge in range(3 * piece, 3 * piece + 3):
            start, end = self.mesh.vertices[edge].point, self.mesh.vertices[next_edge(edge)].point
            slack = self.mesh.tolerance * manhattan_norm(sub(end, start))
            if self.source_edges[edge] < 0 and orient(start, end, point) < -slack:
                return face_of(self.mesh.edges[edge].twin)
        return piece

    @kernel(gil=True)
    def _make_room_for_faces(self) -> None:
        reserve(self.splits, self.source.face_count)
        reserve(self.first_subedges, 3 * self.source.face_count)
        self.is_dirty.fit(self.source.face_count)

    @kernel(gil=True)
    def _new_piece(self) -> i32:
        if self.free_pieces.count > 0:
            return self.free_pieces.pop()
        self._make_room_for_pieces(max(self.source.face_count, self.mesh.face_count + 1))
        self.mesh.face_count += 1
        self.mesh.vertex_count += 3
        return self.mesh.face_count - 1

    @kernel(gil=True)
    def _make_room_for_pieces(self, count: i64) -> None:
        reserve(self.source_faces, count)
        reserve(self.areas, count)
        reserve(self.next_pieces, count)
        reserve(self.source_edges, 3 * count)
        reserve(self.next_subedges, 3 * count)
        reserve(self.mesh.edges, 3 * count)
        reserve(self.mesh.vertices, 3 * count)
        if self.guide is not None:
            reserve(self.landmarks.steps, 3 * count * LANDMARK_COUNT)
            reserve(self.landmarks.error_bounds, 3 * count)
