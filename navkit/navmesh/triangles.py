"""The half-edge triangle mesh that every search and edit works on, and the heights under it.

Face f owns the edges 3f, 3f + 1 and 3f + 2, so moving round a face is arithmetic, and only an
edge's twin is stored.
"""

import cython
import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.extents import extent_around, extent_including
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Extent, GroundPlane, GroundPlaneArray, Vec, VecArray, Wall
from navkit.geometry.spatial.box_tree import BoxTree, as_rows
from navkit.geometry.spatial.pairs import number_fans
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import (
    cross,
    distance,
    distance_squared,
    dot,
    is_reflex,
    lerp,
    nearest_on_segment,
    orient_beyond,
    segment_distance_squared,
    sub,
)
from navkit.map.records import NOWHERE, Location
from navkit.native import DTYPES, Bool, Ints, Readable, f64, fabs, i32, kernel
from navkit.navmesh.face_hints import FaceHints
from navkit.navmesh.records import WALL, EdgeArray, VertexArray

# In tolerances: how far a mesh's walls may stray from the edge of its detail mesh.
DETAIL_TOLERANCE = 16.0
MAX_STEPS_FROM_HINT = 10  # after that many faces, a tree is quicker
HILL_GRADIENT = 0.3  # a gentler slope adds under 4.5% to a walk
LEDGE_SINE = 1e-3  # two borders at a smaller angle than this count as lying along one line


@kernel(inline=True)
def nth_edge_of(faces: IntList, place: i32) -> i32:
    """The edge at `place` when the edges of `faces` are counted three to a face."""
    return 3 * faces.items[place // 3] + place % 3


@kernel(inline=True)
def edge_stop(face: i32) -> i32:
    """The end of the face's range of edges. The range is empty for a negative face."""
    return 3 * face + 3 * (face >= 0)


@kernel(gil=True)
def mesh_without_walls(
    points: FloatArray, starts: IntArray, twins: IntArray, tolerance: f64
) -> "TriangleMesh":
    """A mesh that has only points and twins, so its vertices may lie in open ground."""
    mesh: TriangleMesh = TriangleMesh.__new__(TriangleMesh)
    edges, vertices = zeroed("Edge", len(twins)), zeroed("Vertex", len(points))
    edges["vertex"], edges["twin"], vertices["point"] = starts, twins, as_vecs(points)
    mesh.edges, mesh.vertices, mesh.tolerance = edges, vertices, tolerance
    mesh.face_count, mesh.vertex_count = len(twins) // 3, len(points)
    return mesh


@kernel
class TriangleMesh:
    """Triangles and how they join. The arrays may be longer than the counts."""

    edges: EdgeArray
    vertices: VertexArray
    ranks: Ints  # by face: its dead-end rank; see `building/dead_ends.py`
    face_count: i32
    vertex_count: i32
    tolerance: f64  # lengths below this are rounding
    # Of the faces, once the mesh is edited. None while it equals the base mesh.
    index: Quadtree | None

    detail: "DetailMesh"  # the heights; None on a flat map
    is_stacked: Bool  # whether faces overlap in plan
    anchors: Ints  # by face, if stacked: the detail mesh's face under its `middle`
    hints: FaceHints  # None if faces overlap, or are made lazily
    has_short_sights: Bool  # whether searches keep what corners see; see `search/sights.py`
    is_lazy: Bool  # whether it makes its faces as they are needed; see `areas/pieces.py`

    def __init__(
        self, points: FloatArray, faces: IntArray, twins: IntArray, tolerance: f64
    ) -> None:
        """Takes anticlockwise faces whose corners all lie on walls, and each edge's twin."""
        edges = zeroed("Edge", len(twins))
        edges["twin"] = twins
        walls = (twins == WALL).nonzero()[0]
        vertices = zeroed("Vertex", len(walls))
        vertices["point"] = as_vecs(points.take(faces.take(walls), axis=0))
        vertices["wall"] = walls
        self.edges, self.vertices = edges, vertices
        self.face_count, self.vertex_count = len(twins) // 3, len(walls)
        self.tolerance = tolerance
        self._connect()

    @property
    def precision(self) -> float:
        """The tolerance, for plain Python."""
        return self.tolerance

    def tables(self) -> tuple[FloatArray, IntArray, IntArray]:
        """Copies of the points, each edge's vertex and each edge's twin."""
        edges = self.edges.base[: 3 * self.face_count]
        points = self.vertices.base["point"][: self.vertex_count].copy().view("f8").reshape(-1, 2)
        return points, edges["vertex"].copy(), edges["twin"].copy()

    @kernel(gil=True)
    def alias(self) -> "TriangleMesh":
        """A shallow copy, which keeps the present arrays when this mesh replaces them."""
        other: TriangleMesh = TriangleMesh.__new__(TriangleMesh)
        other.edges, other.vertices, other.ranks = self.edges, self.vertices, self.ranks
        other.face_count, other.vertex_count = self.face_count, self.vertex_count
        other.tolerance, other.detail, other.is_stacked = (
            self.tolerance,
            self.detail,
            self.is_stacked,
        )
        other.hints = self.hints
        if self.is_stacked:
            other.anchors = self.anchors
        return other

    def corners(self, faces: IntArray) -> list[FloatArray]:
        """The first, second and third corners of the given faces, as three (n, 2) arrays."""
        points = self.vertices.base.view("f8").reshape(self.vertices.shape[0], -1)[:, :2]
        starts = self.edges.base["vertex"]
        return [points[starts[3 * faces + corner]] for corner in range(3)]

    @kernel
    def _connect(self) -> None:
        """Give each edge the vertex of its fan, and then measure everything."""
        for vertex in range(self.vertex_count):
            edge = self.vertices[vertex].wall
            while edge != WALL:
                self.edges[edge].vertex = vertex
                edge = self.edges[previous_edge(edge)].twin
        for edge in range(3 * self.face_count):
            self.measure_edge(edge)
        for vertex in range(self.vertex_count):
            self.measure_corner(vertex)

    @kernel(inline=True)
    def measure_edge(self, edge: i32) -> None:
        """Set the edge's width and, if it is a wall, link its two vertices."""
        start, end = self.edges[edge].vertex, self.edges[next_edge(edge)].vertex
        if self.edges[edge].twin == WALL:
            self.edges[edge].width = -1
            self.vertices[start].wall, self.vertices[start].after = edge, end
            self.vertices[end].before = start
        else:
            self.edges[edge].width = distance(self.start(edge), self.end(edge))

    @kernel(inline=True)
    def measure_corner(self, vertex: i32) -> None:
        """Work out whether the vertex is reflex."""
        corner = cython.address(self.vertices[vertex])
        before, after = self.vertices[corner.before].point, self.vertices[corner.after].point
        corner.is_reflex = is_reflex(before, corner.point, after, self.tolerance)

    @kernel
    def complete(self, face: i32) -> None:
        """On a lazy mesh, call this before reading a face's twins or vertices. Arrays may grow."""

    @kernel
    def inner_location(self, location: Location) -> Location:
        """A location on the map's own mesh, as one on this. They differ only if this is lazy."""
        return location

    @kernel
    def outer_location(self, location: Location) -> Location:
        """The reverse of `inner_location`."""
        return location

    @kernel(inline=True)
    def anchor_of(self, face: i32) -> i32:
        return self.anchors[face] if self.is_stacked else 0

    @kernel(inline=True)
    def set_anchor(self, face: i32, anchor: i32) -> None:
        if self.is_stacked:
            self.anchors[face] = anchor

    @kernel(inline=True)
    def extent(self, face: i32) -> Extent:
        side = extent_around(self.start(3 * face), self.start(3 * face + 1))
        return extent_including(side, self.start(3 * face + 2))

    @kernel(inline=True)
    def middle(self, face: i32) -> Vec:
        """A point well inside the face: halfway from its first corner to the opposite side."""
        return lerp(
            self.start(3 * face), lerp(self.start(3 * face + 1), self.end(3 * face + 1), 0.5), 0.5
        )

    @kernel(inline=True)
    def start(self, edge: i32) -> Vec:
        return self.vertices[self.edges[edge].vertex].point

    @kernel(inline=True)
    def end(self, edge: i32) -> Vec:
        return self.start(next_edge(edge))

    @kernel(inline=True)
    def wall(self, edge: i32) -> Wall:
        """A wall edge, with the points before and after it."""
        corner = self.edges[edge].vertex
        start = cython.address(self.vertices[corner])
        end = cython.address(self.vertices[start.after])
        before, after = self.vertices[start.before].point, self.vertices[end.after].point
        return Wall(before, start.point, end.point, after, corner, face_of(edge))

    @kernel(inline=True)
    def min_portal_width(self, radius: f64) -> f64:
        """The narrowest portal that a body passes: a gap of exactly its diameter is open."""
        return max(2 * radius - 2 * self.tolerance, 0.0)

    @kernel(inline=True)
    def can_pass(self, edge: i32, width: f64, goal_rank: i32, rank_mask: i32) -> Bool:
        """Whether a body fits through the edge, and its goal may lie beyond.

        A `rank_mask` of -1 shuts the dead ends that do not hold the goal, and 0 opens them all.
        """
        portal = cython.address(self.edges[edge])
        rank = (goal_rank - portal.first_rank) & rank_mask
        return (portal.width >= width) & (rank >= 0) & (rank < portal.rank_count)

    @kernel(inline=True)
    def contains(self, face: i32, point: Vec, margin: f64) -> Bool:
        """Whether the point is about `margin` inside every side. The margin may be negative."""
        for edge in range(3 * face, 3 * face + 3):
            if orient_beyond(self.start(edge), self.end(edge), point, margin) <= 0:
                return False
        return True

    @kernel(gil=True)
    def add_hints(self, tree: BoxTree) -> None:
        whole = tree.nodes[tree.root]
        self.hints = FaceHints(Extent(whole.low, whole.high), self.face_count)
        for face in range(self.face_count):
            self.hints.faces[self.hints.square_at(self.middle(face))] = face
        self.hints.fill_gaps()

    @kernel
    def hinted_face(self, point: Vec) -> i32:
        """The face that the point is well inside, if a few steps from a hint lead there."""
        if self.hints is None or self.face_count == 0:
            return NOWHERE
        face = min(self.hints.faces[self.hints.square_at(point)], self.face_count - 1)
        for _ in range(MAX_STEPS_FROM_HINT):
            is_inside: Bool = True
            beyond: i32 = WALL
            for edge in range(3 * face, 3 * face + 3):
                margin = orient_beyond(self.start(edge), self.end(edge), point, 2 * self.tolerance)
                is_inside &= margin > 0
                beyond = max(beyond, WALL if margin > 0 else self.edges[edge].twin)
            if beyond == WALL:
                return face if is_inside else NOWHERE
            face = face_of(beyond)
        return NOWHERE

    @kernel
    def learn_hint(self, point: Vec, faces: IntList) -> None:
        """After `hinted_face` has failed, note which of those faces holds the point."""
        for index in range(0 if self.hints is None else faces.count):
            if self.contains(faces.items[index], point, 0):
                self.hints.faces[self.hints.square_at(point)] = faces.items[index]
                return

    @kernel(inline=True)
    def touches(self, face: i32, point: Vec) -> Bool:
        """Whether the point is in the face, or within the tolerance of it."""
        if not self.contains(face, point, -self.tolerance):
            return False
        return distance(self.nearest_in_face(face, point), point) <= self.tolerance

    @kernel(inline=True)
    def touches_edge(self, edge: i32, point: Vec) -> Bool:
        gap = segment_distance_squared(self.start(edge), self.end(edge), point)
        return gap <= self.tolerance * self.tolerance

    @kernel
    def nearest_in_face(self, face: i32, point: Vec) -> Vec:
        if self.contains(face, point, 0):
            return point
        nearest = self.start(3 * face)
        for edge in range(3 * face, 3 * face + 3):
            candidate = nearest_on_segment(self.start(edge), self.end(edge), point)
            if distance_squared(candidate, point) < distance_squared(nearest, point):
                nearest = candidate
        return nearest


@kernel(gil=True)
def build_face_tree(mesh: TriangleMesh) -> BoxTree:
    """A box tree of the faces. They must be in Hilbert order, or each box spans the map."""
    lows: VecArray = zeroed("Vec", mesh.face_count)
    highs: VecArray = zeroed("Vec", mesh.face_count)
    for face in range(mesh.face_count):
        extent = mesh.extent(face)
        lows[face], highs[face] = extent.low, extent.high
    return BoxTree(as_rows(lows.base), as_rows(highs.base))


@kernel
class DetailMesh:
    """The sloping triangles that a 3D mesh was built from, which give it its heights.

    As in Detour, searches run on the coarser mesh. No edit changes it.
    """

    mesh: TriangleMesh  # the triangles in plan, in Hilbert order
    tree: BoxTree
    planes: GroundPlaneArray  # by face: the height at its first corner, and its gradient
    has_ledges: Bool  # whether a walk along a line can come to either of two floors
    has_hills: Bool  # whether any face is steep enough to be worth going round
    slack: f64  # heights that differ by less are on one floor
    reach: Readable[f64]  # half the height between floors

    def __init__(
        self,
        corners: FloatArray,
        twins: IntArray,
        planes: FloatArray,
        tolerance: f64,
        slack: f64,
        reach: f64,
    ) -> None:
        starts = number_fans(twins)
        points = np.empty((starts.max() + 1, 2))
        points[starts] = corners.reshape(-1, 3)[:, :2]
        self.mesh = mesh_without_walls(points, starts, twins, DETAIL_TOLERANCE * tolerance)
        self.tree = build_face_tree(self.mesh)
        self.planes, self.slack, self.reach = (
            planes.reshape(-1).view(DTYPES["GroundPlane"]),
            slack,
            reach,
        )
        for edge in range(3 * self.mesh.face_count):
            self.has_ledges |= self.mesh.edges[edge].twin == WALL and self._starts_ledge(edge)
            gradient = self.planes[face_of(edge)].gradient
            self.has_hills |= dot(gradient, gradient) > HILL_GRADIENT * HILL_GRADIENT

    @kernel
    def _starts_ledge(self, border: i32) -> Bool:
        """Whether the border before this one came along the same line, the other way."""
        before = previous_edge(border)
        while self.mesh.edges[before].twin != WALL:
            before = previous_edge(self.mesh.edges[before].twin)
        corner = self.mesh.start(border)
        back, forth = sub(self.mesh.start(before), corner), sub(self.mesh.end(border), corner)
        return fabs(cross(back, forth)) < LEDGE_SINE * dot(back, forth)

    @kernel
    def footing(self, face: i32, point: Vec) -> GroundPlane:
        """The height and gradient of a face's plane at a point of the plan."""
        plane = self.planes[face]
        rise = dot(plane.gradient, sub(point, self.mesh.start(3 * face)))
        return GroundPlane(plane.height + rise, plane.gradient)


@kernel(inline=True)
def has_ledges(mesh: TriangleMesh) -> Bool:
    """Whether the points of a path can leave in doubt which floor it is on."""
    return mesh.detail is not None and mesh.detail.has_ledges
