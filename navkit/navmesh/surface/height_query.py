"""The surface under a mesh, and reading heights from it."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import IntList, WallList, as_vecs, zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent, GroundPlane, GroundPlaneArray, Position, Vec, VecArray
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import cross, distance_squared, dot, lerp, same, sub
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    DTYPES,
    INFINITY,
    Bool,
    Floats,
    Ints,
    Readable,
    check_signals,
    f64,
    fabs,
    i32,
    kernel,
)
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.records import WALL
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.strip_flood import StripFlood
from navkit.navmesh.triangles import TriangleMesh, face_of, mesh_without_walls, previous_edge
from navkit.navmesh.wall_query import build_face_tree

# In tolerances: the walls of a mesh may stray this far from the edge of its surface.
DETAIL_TOLERANCE = 16.0
LEDGE_SINE = 1e-3  # borders that part by less may both lie along one line


@kernel
class DetailMesh:
    """The sloping faces that a mesh was built from, in Hilbert order. No edit changes them."""

    mesh: TriangleMesh
    tree: BoxTree
    planes: GroundPlaneArray  # at the first corner of each face
    has_ledges: Bool  # whether a walk along a line can come to either of two floors
    slack: f64  # heights that differ by less are on one floor
    reach: Readable[f64]  # further above or below a floor is off it

    def __init__(
        self, corners: Any, twins: Any, planes: Any, tolerance: f64, slack: f64, reach: f64
    ) -> None:
        points = corners[:, :, :2].reshape(-1, 2)
        self.mesh = mesh_without_walls(
            points, np.arange(len(points)), twins, DETAIL_TOLERANCE * tolerance
        )
        self.tree = build_face_tree(self.mesh)
        self.planes, self.slack, self.reach = (
            planes.reshape(-1).view(DTYPES["GroundPlane"]),
            slack,
            reach,
        )
        for edge in range(3 * self.mesh.face_count):
            self.has_ledges |= self.mesh.edges[edge].twin == WALL and self._starts_ledge(edge)

    @kernel
    def _starts_ledge(self, border: i32) -> Bool:
        """Whether the border before it came along the same line, the other way."""
        before = previous_edge(border)
        while self.mesh.edges[before].twin != WALL:
            before = previous_edge(self.mesh.edges[before].twin)
        corner = self.mesh.start(border)
        back, forth = sub(self.mesh.start(before), corner), sub(self.mesh.end(border), corner)
        return fabs(cross(back, forth)) < LEDGE_SINE * dot(back, forth)

    @kernel
    def footing(self, face: i32, point: Vec) -> GroundPlane:
        plane = self.planes[face]
        rise = dot(plane.gradient, sub(point, self.mesh.start(3 * face)))
        return GroundPlane(plane.height + rise, plane.gradient)


@kernel
class HeightQuery:
    """Holds scratch space, as a surveyor does."""

    detail: DetailMesh
    line: LineWalk  # this and the next go over the relief's own faces
    flood: StripFlood
    point: Vec  # the last looked up, as a query often asks about one several times
    holders: IntList  # the faces of every floor there
    boxes: IntList  # that the tree goes through
    waiting: IntList

    def __init__(self, detail: DetailMesh) -> None:
        self.detail, self.point = detail, Vec(INFINITY, INFINITY)
        self.line = LineWalk(detail.mesh, ParentTree(64))
        self.flood = StripFlood(detail.mesh, WallList())
        self.holders, self.boxes, self.waiting = IntList(), IntList(), IntList()

    @kernel
    def faces_at(self, point: Vec) -> i32:
        """Leaves them in `holders`, and returns how many there are."""
        if same(point, self.point):
            return self.holders.count
        self.point, self.holders.count = point, 0
        around = extent_grown(Extent(point, point), self.detail.mesh.tolerance)
        self.detail.tree.collect_small(around, self.holders, self.boxes)
        count: i32 = 0
        for index in range(self.holders.count):
            self.holders.items[count] = self.holders.items[index]
            count += self.detail.mesh.touches(self.holders.items[index], point)
        self.holders.count = count
        return count

    @kernel
    def floor_at(self, place: Position, reach: f64) -> i32:
        """The face that is nearest above or below, or NOWHERE."""
        nearest: i32 = NOWHERE
        for index in range(self.faces_at(place.point)):
            face = self.holders.items[index]
            gap = fabs(self.detail.footing(face, place.point).height - place.height)
            if gap <= reach:
                nearest, reach = face, gap
        return nearest

    @kernel
    def _only_floor_at(self, point: Vec) -> i32:
        """NOWHERE if there are several."""
        if self.faces_at(point) != 1:
            return NOWHERE
        return self.holders.items[0]

    @kernel
    def face_under(self, mesh: TriangleMesh, location: Location) -> i32:
        """The relief's face at a spot of the mesh."""
        face = self._only_floor_at(location.point)
        if face != NOWHERE:
            return face
        middle = mesh.middle(location.cell)
        if mesh.is_stacked:
            return self.walk(mesh.anchors[location.cell], middle, location.point)
        return self.walk(
            max(self.floor_at(Position(middle, 0), INFINITY), 0), middle, location.point
        )

    @kernel
    def walk(self, face: i32, start: Vec, end: Vec) -> i32:
        """The face where a straight walk ends, or comes nearest to ending."""
        if self.follow_line(face, start, end):
            return self.line.face
        self.flood.cover_ahead(face, strip_around(start, end, self.detail.mesh.tolerance))
        return self.nearest_gathered(end)

    @kernel
    def arrival(self, face: i32, start: Vec, end: Vec) -> i32:
        """The same, but NOWHERE if it falls short, or starts from there."""
        if face == NOWHERE:
            return NOWHERE
        face = self.walk(face, start, end)
        return face if self.detail.mesh.touches(face, end) else NOWHERE

    @kernel
    def follow_line(self, face: i32, start: Vec, end: Vec) -> Bool:
        self.line.begin(Location(start, face))
        return self.line.go_to(end, -1)

    @kernel
    def nearest_gathered(self, end: Vec) -> i32:
        face, least = self.flood.faces.items[0], INFINITY
        for index in range(self.flood.faces.count - 1, -1, -1):
            other = self.flood.faces.items[index]
            miss = distance_squared(self.detail.mesh.nearest_in_face(other, end), end)
            if miss < least:
                face, least = other, miss
            if miss == 0:
                break
        return face

    def floors_at(self, points: Any) -> tuple[Any, Any]:
        """For every floor over or under each point: the point's row, and the height."""
        vecs: VecArray = as_vecs(points)
        rows, heights = [], []
        for row in range(vecs.shape[0]):
            for index in range(self.faces_at(vecs[row])):
                rows.append(row)
                heights.append(self.detail.footing(self.holders.items[index], vecs[row]).height)
        return np.array(rows, np.intp), np.array(heights)

    def faces_toward(self, middles: Any, heights: Floats, ends: Any) -> Any:
        """Where a walk to each end gets to, from that point of the floor at that height."""
        starts: VecArray = as_vecs(middles)
        stops: VecArray = as_vecs(ends)
        faces: Ints = zeroed("i32", starts.shape[0])
        for row in range(starts.shape[0]):
            check_signals()
            face = max(self.floor_at(Position(starts[row], heights[row]), INFINITY), 0)
            faces[row] = self.walk(face, starts[row], stops[row])
        return faces.base

    def heights(self, mesh: TriangleMesh, points: Any, cells: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        faces: Ints = cells.astype("i4")
        heights: Floats = zeroed("f64", vecs.shape[0])
        for row in range(vecs.shape[0]):
            face = self.face_under(mesh, Location(vecs[row], faces[row]))
            heights[row] = self.detail.footing(face, vecs[row]).height
        return heights.base

    def anchor(self, mesh: TriangleMesh, vertex_faces: Ints) -> Any:
        """The relief's face under the middle of each face, given one at the first vertices."""
        anchors: Ints = zeroed("i32", mesh.face_count) + NOWHERE
        for vertex in range(vertex_faces.shape[0]):
            seed = face_of(mesh.vertices[vertex].wall)
            if anchors[seed] == NOWHERE:
                corner = mesh.vertices[vertex].point
                anchors[seed] = self.walk(vertex_faces[vertex], corner, mesh.middle(seed))
                self.anchor_from(mesh, anchors, seed)
        return anchors.base

    @kernel
    def anchor_from(self, mesh: TriangleMesh, anchors: Ints, seed: i32) -> None:
        """Spread from a face that has an anchor, over those that have none."""
        self.waiting.push(seed)
        while self.waiting.count > 0:
            face = self.waiting.pop()
            for edge in range(3 * face, 3 * face + 3):
                beyond = face_of(mesh.edges[edge].twin)
                if mesh.edges[edge].twin != WALL and anchors[beyond] == NOWHERE:
                    door = lerp(mesh.start(edge), mesh.end(edge), 0.5)
                    under = self.walk(anchors[face], mesh.middle(face), door)
                    anchors[beyond] = self.walk(under, door, mesh.middle(beyond))
                    self.waiting.push(beyond)


@kernel(inline=True)
def needs_corridor(mesh: TriangleMesh) -> Bool:
    """Whether the points of a path can leave it in doubt which floor it is on."""
    return mesh.detail is not None and mesh.detail.has_ledges


def attach_detail(mesh: TriangleMesh, detail: DetailMesh, anchors: Any) -> None:
    """`anchors` is None unless the faces overlap in plan."""
    mesh.detail, mesh.is_stacked = detail, anchors is not None
    if anchors is not None:
        mesh.anchors = anchors


def anchors_of(mesh: TriangleMesh) -> Any:
    return mesh.anchors.base[: mesh.face_count] if mesh.is_stacked else None
