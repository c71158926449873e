"""A mesh's faces and how they join."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.extents import extent_around, extent_including
from navkit.geometry.records import Extent, Vec, Wall
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import (
    cross,
    distance,
    distance_squared,
    is_reflex,
    lerp,
    manhattan_norm,
    nearest_on_segment,
    segment_distance_squared,
    sub,
)
from navkit.native import Bool, Ints, f64, i32, kernel
from navkit.navmesh.records import WALL, EdgeArray, VertexArray
from navkit.navmesh.surface.height_query import DetailMesh


@kernel(inline=True)
def edge_among(faces: IntList, place: i32) -> i32:
    """The edges of a list of faces are counted three to a face."""
    return 3 * faces.items[place // 3] + place % 3


@kernel(inline=True)
def face_of(edge: i32) -> i32:
    return edge // 3


@kernel(inline=True)
def next_edge(edge: i32) -> i32:
    return edge - 2 if edge % 3 == 2 else edge + 1


@kernel(inline=True)
def previous_edge(edge: i32) -> i32:
    return edge + 2 if edge % 3 == 0 else edge - 1


@kernel(inline=True)
def edge_stop(face: i32) -> i32:
    """Where the range of its edges ends. That is empty for a negative face, which is none."""
    return 3 * face + 3 * (face >= 0)


@kernel(gil=True)
def mesh_without_walls(points: Any, starts: Any, twins: Any, tolerance: f64) -> "TriangleMesh":
    """With only their points and neighbours filled in, so vertices may lie in the open."""
    mesh: TriangleMesh = TriangleMesh.__new__(TriangleMesh)
    edges, vertices = zeroed("Edge", len(twins)), zeroed("Vertex", len(points))
    edges["vertex"], edges["twin"], vertices["point"] = starts, twins, as_vecs(points)
    mesh.edges, mesh.vertices, mesh.tolerance = edges, vertices, tolerance
    mesh.face_count, mesh.vertex_count = len(twins) // 3, len(points)
    return mesh


@kernel
class TriangleMesh:
    edges: EdgeArray
    vertices: VertexArray
    ranks: Ints  # of the faces; see `DeadEnds`
    face_count: i32
    vertex_count: i32
    tolerance: f64
    index: Quadtree  # None until it is edited: the box tree serves until then

    detail: DetailMesh  # None on a flat map
    is_stacked: Bool  # whether faces overlap in plan
    anchors: Ints  # if so, the relief's face under the middle of each

    def __init__(self, points: Any, faces: Any, twins: Any, tolerance: f64) -> None:
        """Takes anticlockwise faces whose corners are all on walls, and each edge's twin."""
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
        return self.tolerance

    def tables(self) -> tuple[Any, Any, Any]:
        """Copies of the points, each edge's vertex and each edge's twin."""
        edges = self.edges.base[: 3 * self.face_count]
        points = self.vertices.base["point"][: self.vertex_count].copy().view("f8").reshape(-1, 2)
        return points, edges["vertex"].copy(), edges["twin"].copy()

    @kernel(gil=True)
    def alias(self) -> "TriangleMesh":
        """Another with the same arrays, which keeps them when this one takes new ones."""
        other: TriangleMesh = TriangleMesh.__new__(TriangleMesh)
        other.edges, other.vertices, other.ranks = self.edges, self.vertices, self.ranks
        other.face_count, other.vertex_count = self.face_count, self.vertex_count
        other.tolerance, other.detail, other.is_stacked = (
            self.tolerance,
            self.detail,
            self.is_stacked,
        )
        if self.is_stacked:
            other.anchors = self.anchors
        return other

    def corners(self, faces: Any) -> list[Any]:
        """The first, second and third corners of the given faces, as three (n, 2) arrays."""
        points = self.vertices.base.view("f8").reshape(self.vertices.shape[0], -1)[:, :2]
        starts = self.edges.base["vertex"]
        return [points[starts[3 * faces + corner]] for corner in range(3)]

    @kernel
    def _connect(self) -> None:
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
        """Give it its width and, if it is a wall, tell its ends of each other."""
        start, end = self.edges[edge].vertex, self.edges[next_edge(edge)].vertex
        if self.edges[edge].twin == WALL:
            self.edges[edge].width = -1
            self.vertices[start].wall, self.vertices[start].after = edge, end
            self.vertices[end].before = start
        else:
            self.edges[edge].width = distance(self.start(edge), self.end(edge))

    @kernel(inline=True)
    def measure_corner(self, vertex: i32) -> None:
        corner = cython.address(self.vertices[vertex])
        before, after = self.vertices[corner.before].point, self.vertices[corner.after].point
        corner.is_reflex = is_reflex(before, corner.point, after, self.tolerance)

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
        """Whether a body fits through, and its goal may lie beyond. A mask of 0 has no goal."""
        portal = cython.address(self.edges[edge])
        rank = (goal_rank - portal.first_rank) & rank_mask
        return (portal.width >= width) & (rank >= 0) & (rank < portal.rank_count)

    @kernel(inline=True)
    def holds(self, face: i32, point: Vec, margin: f64) -> Bool:
        """Whether the point is about `margin` inside every side. A negative one reaches out."""
        for edge in range(3 * face, 3 * face + 3):
            start = self.start(edge)
            side = sub(self.end(edge), start)
            if cross(side, sub(point, start)) <= margin * manhattan_norm(side):
                return False
        return True

    @kernel(inline=True)
    def touches(self, face: i32, point: Vec) -> Bool:
        if not self.holds(face, point, -self.tolerance):
            return False
        return distance(self.nearest_in_face(face, point), point) <= self.tolerance

    @kernel(inline=True)
    def touches_edge(self, edge: i32, point: Vec) -> Bool:
        gap = segment_distance_squared(self.start(edge), self.end(edge), point)
        return gap <= self.tolerance * self.tolerance

    @kernel
    def nearest_in_face(self, face: i32, point: Vec) -> Vec:
        if self.holds(face, point, 0):
            return point
        nearest = self.start(3 * face)
        for edge in range(3 * face, 3 * face + 3):
            candidate = nearest_on_segment(self.start(edge), self.end(edge), point)
            if distance_squared(candidate, point) < distance_squared(nearest, point):
                nearest = candidate
        return nearest
