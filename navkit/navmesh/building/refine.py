"""Makes every bottleneck an edge, so that one mesh serves bodies of any radius.

A gap between two corners is already an edge of a Delaunay mesh. A gap between a corner and the
middle of a wall becomes one when the foot of the corner's perpendicular is made a vertex. A disc
can then cross an edge exactly when the edge is as long as its diameter.

The idea is that of Kallmann's local clearance triangulation (2010), except that no clearance is
stored for a pair of edges. The claim rests on tests against shapely's erosion, not on a proof.
"""

import cython

from navkit.geometry.arrays import IntList, Marks
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    along,
    cross,
    distance,
    distance_squared,
    dot,
    left_of,
    manhattan_norm,
    norm,
    orient,
    scale,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.native import Bool, check_signals, fabs, i32, i64, kernel, reserve, sqrt
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import UNMEASURED, WALL, Edge, Vertex
from navkit.navmesh.triangles import TriangleMesh, edge_stop

# A prime stride visits the corners in scattered order. In wall order the flips are quadratic.
SHUFFLE_STRIDE: i64 = 2654435761
CORNERS_PER_SIGNAL_CHECK = 16384


@kernel
def in_circumcircle(a: Vec, b: Vec, c: Vec, point: Vec) -> Bool:
    """Whether the point is inside the circle through a, b and c, by more than rounding."""
    a, b, c = sub(a, point), sub(b, point), sub(c, point)
    first, second = dot(a, a) * cross(b, c), dot(b, b) * cross(c, a)
    third = dot(c, c) * cross(a, b)
    return first + second + third > 1e-13 * (fabs(first) + fabs(second) + fabs(third))


@kernel
def circumcircle_meets(a: Vec, b: Vec, c: Vec, start: Vec, end: Vec) -> Bool:
    """Whether the segment from `start` to `end` touches the disc through a, b and c."""
    first, second = sub(b, a), sub(c, a)
    weighted = sub(scale(first, dot(second, second)), scale(second, dot(first, first)))
    center = along(a, left_of(weighted), 0.5 / cross(first, second))
    return segment_distance_squared(start, end, center) <= distance_squared(a, center)


@kernel
class Refiner:
    """Splits walls at bottlenecks, and flips edges to keep the mesh Delaunay.

    It leaves the edges' widths and the links along walls stale, for the caller to measure again.
    """

    mesh: TriangleMesh
    waiting: IntList  # a stack of edges to look at
    # None while the mesh is first built.
    undo_log: MeshUndoLog | None
    suspects: IntList  # the corners that an edit may have given a bottleneck
    is_suspect: Marks  # by vertex
    is_searched: Marks  # by face

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        self.waiting, self.suspects = IntList(), IntList()
        self.is_suspect, self.is_searched = Marks(0), Marks(0)

    def make_delaunay(self) -> None:
        """Flip edges until the whole mesh is Delaunay (Lawson's algorithm)."""
        for edge in range(3 * self.mesh.face_count):
            self.waiting.push(edge)
        self._flip_waiting()

    def refine(self) -> None:
        """Add a vertex for every bottleneck of the whole mesh, which must be Delaunay."""
        count = self.mesh.vertex_count
        for first in range(0, count, CORNERS_PER_SIGNAL_CHECK):
            check_signals()
            with cython.nogil:
                self._refine_some(first, count)

    @kernel
    def _refine_some(self, first: i32, count: i32) -> None:
        for index in range(first, min(first + CORNERS_PER_SIGNAL_CHECK, count)):
            corner = cython.cast(i32, index * SHUFFLE_STRIDE % count)
            while self.mesh.vertices[corner].is_reflex and self._split_facing_wall(corner):
                pass

    @kernel(gil=True)
    def refine_logged_faces(self, undo_log: MeshUndoLog) -> None:
        """Refine round the faces in the undo log, which need not be Delaunay yet."""
        self.undo_log = undo_log
        self.waiting.count = 0
        for index in range(undo_log.logged_faces):
            face = undo_log.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                if self.mesh.edges[edge].rank_count == 0:  # the edge is new
                    self.waiting.push(edge)
        self._flip_waiting()
        self._list_suspects(undo_log)
        for index in range(self.suspects.count):
            while self._split_facing_wall(self.suspects.items[index]):
                pass

    @kernel
    def _flip_waiting(self) -> None:
        while self.waiting.count > 0:
            edge = self.waiting.pop()
            twin = self.mesh.edges[edge].twin
            if self._restore_delaunay(edge):
                self.waiting.push(twin)
                self.waiting.push(previous_edge(edge))

    @kernel
    def _list_suspects(self, undo_log: MeshUndoLog) -> None:
        self.is_suspect.fit(self.mesh.vertex_count)
        self.is_searched.fit(self.mesh.face_count)
        self.is_suspect.clear()
        self.suspects.count = 0
        for index in range(undo_log.logged_faces):
            face = undo_log.live_face(index)
            for edge in range(3 * face, edge_stop(face)):
                self._suspect(edge)
                if self.mesh.edges[edge].twin == WALL:
                    self._suspect_those_facing(edge)

    @kernel(inline=True)
    def _suspect(self, edge: i32) -> None:
        corner = self.mesh.edges[edge].vertex
        if self.mesh.vertices[corner].is_reflex and not self.is_suspect.has(corner):
            self.is_suspect.mark(corner)
            self.suspects.push(corner)

    @kernel
    def _suspect_those_facing(self, wall: i32) -> None:
        """List the corners whose perpendicular may land on this wall.

        Such a foot lies in the circumcircle of every face on the way to it, which bounds the
        search.
        """
        start, end = self.mesh.start(wall), self.mesh.end(wall)
        self.is_searched.clear()
        self.is_searched.mark(face_of(wall))
        self.waiting.push(next_edge(wall))
        self.waiting.push(previous_edge(wall))
        while self.waiting.count > 0:
            edge = self.mesh.edges[self.waiting.pop()].twin
            if edge == WALL or self.is_searched.has(face_of(edge)):
                continue
            self.is_searched.mark(face_of(edge))
            a, b, c = (
                self.mesh.start(edge),
                self.mesh.end(edge),
                self.mesh.start(previous_edge(edge)),
            )
            if circumcircle_meets(a, b, c, start, end):
                self._suspect(previous_edge(edge))
                self.waiting.push(next_edge(edge))
                self.waiting.push(previous_edge(edge))

    @kernel
    def _split_facing_wall(self, corner: i32) -> Bool:
        """Split one wall that forms a bottleneck with the corner. False if there is none."""
        edge = self.mesh.vertices[corner].wall
        point = self.mesh.vertices[corner].point
        self.waiting.count = 0
        while edge != WALL:
            self.waiting.push(next_edge(edge))
            edge = self.mesh.edges[previous_edge(edge)].twin
        while self.waiting.count > 0:
            edge = self.waiting.pop()
            start = self.mesh.start(edge)
            side, offset = sub(self.mesh.end(edge), start), sub(point, start)
            run, length_squared = dot(side, offset), dot(side, side)
            margin = 8 * self.mesh.tolerance * manhattan_norm(side)
            if min(run, length_squared - run) <= margin or cross(side, offset) <= 0:
                continue
            twin = self.mesh.edges[edge].twin
            if twin != WALL:
                self.waiting.push(next_edge(twin))
                self.waiting.push(previous_edge(twin))
                continue
            foot = along(start, unit(side), run / sqrt(length_squared))
            if self._is_bottleneck(corner, foot, edge):
                self._split_wall(edge, foot)
                return True
        return False

    @kernel
    def _is_bottleneck(self, corner: i32, foot: Vec, wall: i32) -> Bool:
        """Whether the circle with corner and foot as its diameter is empty. Walls may touch it."""
        point = self.mesh.vertices[corner].point
        slack = 4 * self.mesh.tolerance * distance(point, foot)
        edge = wall
        while True:
            apex = self.mesh.start(previous_edge(edge))
            if self.mesh.edges[previous_edge(edge)].vertex == corner:
                break
            if dot(sub(apex, point), sub(apex, foot)) < -slack:
                return False
            crossed = next_edge(edge) if orient(foot, point, apex) > 0 else previous_edge(edge)
            edge = self.mesh.edges[crossed].twin
            if edge == WALL or orient(self.mesh.start(edge), self.mesh.end(edge), point) <= 0:
                return False
        vertex = self.mesh.vertices[corner]
        return not (
            self._wall_cuts_circle(point, vertex.before, foot)
            or self._wall_cuts_circle(point, vertex.after, foot)
        )

    @kernel(inline=True)
    def _wall_cuts_circle(self, corner: Vec, neighbor: i32, foot: Vec) -> Bool:
        """Whether the corner's own wall to `neighbor` leans toward the foot."""
        own, gap = sub(self.mesh.vertices[neighbor].point, corner), sub(foot, corner)
        return dot(own, gap) > 1e-6 * norm(own) * norm(gap)

    @kernel
    def _split_wall(self, wall: i32, foot: Vec) -> None:
        """Make `foot` a vertex, which cuts the wall's face in two."""
        if self.undo_log is not None:
            self.undo_log.log_face(self.mesh.face_count)
            self.undo_log.log_vertex(self.mesh.vertex_count)
            self.undo_log.landmarks.error_bounds[self.mesh.vertex_count] = UNMEASURED
        reserve(self.mesh.vertices, self.mesh.vertex_count + 1)
        reserve(self.mesh.edges, 3 * self.mesh.face_count + 3)
        middle, added = self.mesh.vertex_count, 3 * self.mesh.face_count
        self.mesh.vertex_count += 1
        self.mesh.face_count += 1
        self.mesh.vertices[middle] = Vertex(foot, added, 0, 0, False)
        far = self.mesh.edges[next_edge(wall)]
        apex = self.mesh.edges[previous_edge(wall)].vertex
        self._set(added, middle, WALL)
        self._set(added + 1, far.vertex, far.twin)
        self._set(added + 2, apex, next_edge(wall))
        self._set(next_edge(wall), middle, added + 2)
        self.waiting.count = 0
        self.waiting.push(added + 1)
        self.waiting.push(previous_edge(wall))
        while self.waiting.count > 0:
            self._restore_delaunay(self.waiting.pop())

    @kernel
    def _restore_delaunay(self, edge: i32) -> Bool:
        """Flip `edge`, which faces the new vertex, if the vertex beyond it is too near."""
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            return False
        a, b = self.mesh.start(edge), self.mesh.end(edge)
        near, far = self.mesh.start(previous_edge(edge)), self.mesh.start(previous_edge(twin))
        is_convex: Bool = orient(near, a, far) > 0 and orient(near, far, b) > 0
        if not (is_convex and in_circumcircle(a, b, near, far)):
            return False
        b_to_near, a_to_far = self.mesh.edges[next_edge(edge)], self.mesh.edges[next_edge(twin)]
        near_vertex = self.mesh.edges[previous_edge(edge)].vertex
        far_vertex = self.mesh.edges[previous_edge(twin)].vertex
        self._set(edge, a_to_far.vertex, a_to_far.twin)
        self._set(twin, b_to_near.vertex, b_to_near.twin)
        self._set(next_edge(edge), far_vertex, next_edge(twin))
        self._set(next_edge(twin), near_vertex, next_edge(edge))
        self.waiting.push(edge)
        self.waiting.push(previous_edge(twin))
        return True

    @kernel
    def _set(self, edge: i32, vertex: i32, twin: i32) -> None:
        """Overwrite an edge, and point its twin or its vertex back at it."""
        if self.undo_log is not None:
            self.undo_log.log_face(face_of(edge))
            if twin == WALL:
                self.undo_log.log_vertex(vertex)
            else:
                self.undo_log.log_face(face_of(twin))
        self.mesh.edges[edge] = Edge(vertex, twin, 0, 0, 0)
        if twin == WALL:
            self.mesh.vertices[vertex].wall = edge
        else:
            self.mesh.edges[twin].twin = edge
