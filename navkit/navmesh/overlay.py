"""A mesh whose faces are cut into pieces of one area each. It follows both, face by face."""

from typing import Any

import cython
import numpy as np

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.extents import as_extent, extent_grown
from navkit.geometry.records import Extent, Place, Vec
from navkit.geometry.vectors import distance, orient, rough_norm, same, sub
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
from navkit.navmesh.carving import Carver
from navkit.navmesh.cavity import copy_distances, face_meets
from navkit.navmesh.change_log import ChangeLog
from navkit.navmesh.records import WALL, Carving, CarvingArray, Edge, Vertex
from navkit.navmesh.survey import MeshSurveyor
from navkit.navmesh.terrain_landmarks import Survey
from navkit.navmesh.triangles import (
    Triangles,
    edge_among,
    edge_stop,
    face_of,
    loose_triangles,
    next_edge,
)
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT
from navkit.space.imprints import Imprints
from navkit.space.records import NOWHERE, Spot

# With more segments than this round a face, each of its pieces looks up those level with it.
MOST_SEGMENTS_SCANNED = 128


@kernel
class Overlay:
    """Each piece has three vertices of its own, which know nothing of walls.

    Their `juts` is above 2 where a border meets a wall or other borders. How pieces are numbered
    depends on the overlay's past, so no result may depend on it.
    """

    base: Triangles
    changes: ChangeLog
    changes_seen: i64
    surveyor: MeshSurveyor
    imprints: Imprints  # of the areas
    numbers: Writable[dict[Any, Any]]  # of the areas, by key and counted from 1
    carver: Carver
    carvings: CarvingArray  # by face
    first_rims: Ints  # by edge of the base: the first edge of a piece along it
    face_count: i32  # when it last followed the base
    dirty: IntList
    is_dirty: Marks
    mesh: Triangles
    piece_count: i32
    piece_changes: ChangeLog
    free_pieces: IntList
    pieces: IntList  # of the face in hand
    scratch: IntList
    bases: Ints  # by piece, as are the next two
    areas: Ints
    following: Ints  # the next of the same face
    base_edges: Ints  # by edge: the edge of the base that it is part of, or -1
    next_rims: Ints  # by edge: the next along that
    revision: Readable[i64]  # grows when pieces are renumbered
    survey: Survey  # None if costs have not been measured
    is_guided: Writable[Bool]  # all the areas it measured are there
    landmarks: Landmarks  # at the start of each edge: costs under `usual_rates`
    usual_rates: Floats

    def __init__(
        self, base: MeshSurveyor, changes: ChangeLog, imprints: Imprints, tile: Any
    ) -> None:
        self.base, self.surveyor, self.imprints = base.mesh, base, imprints
        self.changes, self.changes_seen, self.numbers = changes, -1, {}
        self.carver = Carver(base.mesh, imprints, tile)
        self.carvings, self.first_rims = zeroed("Carving", 0), zeroed("i32", 0)
        self.dirty, self.is_dirty, self.piece_changes = IntList(), Marks(0), ChangeLog()
        self.free_pieces, self.pieces, self.scratch = IntList(), IntList(), IntList()
        nothing = zeroed("i32", 0)
        self.mesh = loose_triangles(np.empty((0, 2)), nothing, nothing, base.tolerance)
        self.bases = self.areas = self.following = self.base_edges = self.next_rims = nothing
        self.landmarks = Landmarks(0, 1)
        self.landmarks.blurs, self.landmarks.is_blurred = nothing, True

    def guide_by(self, survey: Survey) -> None:
        """Call before the first `follow`."""
        self.survey, self.landmarks.step = survey, survey.overlay.landmarks.step

    def name_areas(self, numbers: dict[int, int], renumbered: Any, usual_rates: Floats) -> None:
        """`renumbered` has each area's new number, by its old one."""
        self.numbers, self.usual_rates = numbers, usual_rates
        self.areas.base[:] = renumbered[self.areas.base]

    def follow(self, touched: list[Any]) -> None:
        """Cut again the faces that have changed, and those that meet any of the bounds."""
        self._make_room_for_faces()
        self.is_dirty.clear()
        self.dirty.count = 0
        for bounds in touched:
            self._touch(extent_grown(as_extent(bounds), 4 * self.carver.reach))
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
        self.surveyor.collect(extent)
        for index in range(self.surveyor.nearby.count):
            face = self.surveyor.nearby.items[index]
            if face_meets(self.base, face, extent):
                self._note(face)
                self.carvings[face].walls = -1  # unlike any face's

    @kernel(inline=True)
    def _note(self, face: i32) -> None:
        if face < self.carvings.shape[0] and not self.is_dirty.has(face):
            self.is_dirty.mark(face)
            self.dirty.push(face)

    @kernel(gil=True)
    def _renew(self, face: i32) -> None:
        known = self.carvings[face]
        if face >= self.base.face_count:
            self._free(face)
            return
        fresh = self._carving_for(face)
        is_same: Bool = same(fresh.a, known.a) and same(fresh.b, known.b) and same(fresh.c, known.c)
        is_same = is_same and fresh.walls == known.walls and fresh.anchor == known.anchor
        if known.count == 0 or not is_same:
            self._free(face)
            self.carver.carve(face)
            self._add_pieces(face, fresh)

    @kernel
    def _carving_for(self, face: i32) -> Carving:
        edge = 3 * face
        walls: i32 = 0
        for side in range(3):
            walls |= (self.base.edges[edge + side].twin == WALL) << side
        a, b, c = self.base.start(edge), self.base.start(edge + 1), self.base.start(edge + 2)
        return Carving(a, b, c, walls, self.base.anchor_of(face), 0, 0)

    @kernel
    def _free(self, face: i32) -> None:
        piece, count = self.carvings[face].first, self.carvings[face].count
        for _ in range(count):
            self.free_pieces.push(piece)
            self.piece_changes.note(piece, self.mesh.face_count)
            self.bases[piece], piece = NOWHERE, self.following[piece]
        self.carvings[face].count, self.piece_count = 0, self.piece_count - count
        self.revision += count

    @kernel(gil=True)
    def _add_pieces(self, face: i32, carving: Carving) -> None:
        carver = self.carver
        self.pieces.count = 0
        for _ in range(carver.corners.count // 3):
            self.pieces.push(self._new_piece())
        carving.first, carving.count = self.pieces.items[0], self.pieces.count
        self.carvings[face], self.piece_count = carving, self.piece_count + carving.count
        for local in range(carver.corners.count):
            edge, twin = self._edge_of(local), carver.twins.items[local]
            self.mesh.vertices[edge] = Vertex(carver.corner(local), 0, 0, 0, 0)
            self.mesh.edges[edge] = Edge(
                edge, WALL if twin == WALL else self._edge_of(twin), INFINITY, 0, 0
            )
            self.base_edges[edge] = -1
        is_crowded: Bool = self.imprints.points.count > 2 * MOST_SEGMENTS_SCANNED
        for index in range(self.pieces.count):
            piece = self.pieces.items[index]
            self.piece_changes.note(piece, self.mesh.face_count)
            self.bases[piece], self.following[piece] = (
                face,
                self.pieces.items[(index + 1) % self.pieces.count],
            )
            self.areas[piece] = self._area_at(Spot(self.mesh.middle(piece), face), is_crowded)
        if self.survey is not None:
            self._estimate_corners(face)
        self._thread_rim(face)
        self._mark_junctions(carving.walls)

    @kernel(inline=True)
    def _edge_of(self, local: i32) -> i32:
        """From the carver's numbering."""
        return edge_among(self.pieces, local)

    @kernel
    def _estimate_corners(self, face: i32) -> None:
        """Each point is looked up once, for all the pieces round it."""
        self.scratch.count = 0
        for _ in range(self.carver.points.count):
            self.scratch.push(-1)
        for local in range(self.carver.corners.count):
            edge, number = self._edge_of(local), self.carver.corners.items[local]
            known = self.scratch.items[number]
            if known < 0:
                spot, self.scratch.items[number] = Spot(self.mesh.start(edge), face), edge
                self.survey.estimate(self.base, spot, self.landmarks, edge)
            else:
                copy_distances(self.landmarks, edge, known)

    @kernel(gil=True)
    def _area_at(self, spot: Spot, is_crowded: Bool) -> i32:
        if is_crowded:
            self.imprints.gather(Extent(spot.point, spot.point))
        height = self.surveyor.footing(spot).height if self.base.is_stacked else 0.0
        key = self.imprints.last_key_at(Place(spot.point, height))
        return 0 if key == 0 else self.numbers[key]

    @kernel
    def _thread_rim(self, face: i32) -> None:
        """Chain the edges along each side, in order."""
        self.scratch.count = 0
        for _ in range(self.carver.sides.count):
            self.scratch.push(0)
        for local in range(self.carver.corners.count):
            if self.carver.twins.items[local] == WALL:
                self.scratch.items[self.carver.corners.items[local]] = self._edge_of(local)
        for side in range(3 * face, 3 * face + 3):
            self.first_rims[side] = -1
        for number in range(self.scratch.count - 1, -1, -1):
            edge, side = self.scratch.items[number], 3 * face + self.carver.side_after(number)
            self.base_edges[edge], self.next_rims[edge] = side, self.first_rims[side]
            self.first_rims[side] = edge

    @kernel
    def _mark_junctions(self, walls: i32) -> None:
        self.scratch.count = 0
        for number in range(self.carver.points.count):
            sides: i32 = self.carver.sides.items[number] if number < self.carver.sides.count else 0
            is_corner: Bool = sides & (sides - 1) != 0
            self.scratch.push(3 if is_corner or sides & walls else 0)
        for local in range(self.carver.corners.count):
            edge = self._edge_of(local)
            twin = self.mesh.edges[edge].twin
            if twin != WALL and self.areas[face_of(edge)] != self.areas[face_of(twin)]:
                self.scratch.items[self.carver.corners.items[local]] += 1
        for local in range(self.carver.corners.count):
            borders = self.scratch.items[self.carver.corners.items[local]]
            self.mesh.vertices[self._edge_of(local)].juts = borders

    @kernel
    def _sew(self, side: i32) -> None:
        """A short edge is no bottleneck here, and each piece of a bottleneck is one."""
        portal = self.base.edges[side]
        self.pieces.count = 0
        edge: i32 = -1 if portal.twin == WALL else self.first_rims[portal.twin]
        while edge >= 0:
            self.pieces.push(edge)
            edge = self.next_rims[edge]
        edge = self.first_rims[side]
        while edge >= 0:
            twin: i32 = self.pieces.pop() if self.pieces.count > 0 else WALL
            self.mesh.edges[edge].twin = twin
            self.mesh.edges[edge].width = -1.0 if twin == WALL else portal.width
            if twin != WALL:
                self.mesh.edges[twin].twin, self.mesh.edges[twin].width = edge, portal.width
            edge = self.next_rims[edge]
        while self.pieces.count > 0:
            edge = self.pieces.pop()
            self.mesh.edges[edge].twin, self.mesh.edges[edge].width = WALL, -1

    @kernel(inline=True)
    def is_whole_portal(self, edge: i32) -> Bool:
        side = self.base_edges[edge]
        return side >= 0 and self.first_rims[side] == edge and self.next_rims[edge] < 0

    @kernel
    def piece_at(self, spot: Spot) -> Spot:
        """The same point among the pieces of its face."""
        if not 0 <= spot.cell < self.base.face_count:
            return Spot(spot.point, NOWHERE)
        carving = cython.address(self.carvings[spot.cell])
        piece = carving.first
        for _ in range(carving.count):
            onward = self._step_toward(piece, spot.point)
            if onward == piece:
                return Spot(spot.point, piece)
            piece = onward
        # The walk has gone round in a circle.
        nearest, least = piece, INFINITY
        for _ in range(carving.count):
            miss = distance(self.mesh.nearest_in_face(piece, spot.point), spot.point)
            if miss < least:
                nearest, least = piece, miss
            piece = self.following[piece]
        return Spot(spot.point, nearest)

    @kernel(inline=True)
    def _step_toward(self, piece: i32, point: Vec) -> i32:
        for edge in range(3 * piece, 3 * piece + 3):
            start, end = self.mesh.vertices[edge].point, self.mesh.vertices[next_edge(edge)].point
            slack = self.mesh.tolerance * rough_norm(sub(end, start))
            if self.base_edges[edge] < 0 and orient(start, end, point) < -slack:
                return face_of(self.mesh.edges[edge].twin)
        return piece

    @kernel(gil=True)
    def _make_room_for_faces(self) -> None:
        reserve(self.carvings, self.base.face_count)
        reserve(self.first_rims, 3 * self.base.face_count)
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
        reserve(self.bases, count)
        reserve(self.areas, count)
        reserve(self.following, count)
        reserve(self.base_edges, 3 * count)
        reserve(self.next_rims, 3 * count)
        reserve(self.mesh.edges, 3 * count)
        reserve(self.mesh.vertices, 3 * count)
        if self.survey is not None:
            reserve(self.landmarks.steps, 3 * count * LANDMARK_COUNT)
            reserve(self.landmarks.blurs, 3 * count)
