"""Reads heights from the detail mesh.

Where a point of the plan has one floor, the box tree finds it. Where it has several, the right one
is found by walking there from a place whose floor is known. On a stacked mesh each face has an
anchor for that: the detail face under its middle.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList, WallList, as_vecs, zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Extent, Position, Vec, VecArray
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import distance_squared, lerp, same
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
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
from navkit.navmesh.triangles import DetailMesh, TriangleMesh

SINKING_SHARE = 0.125  # of the gap between two floors: a point this near the upper one is on it


@kernel
class HeightQuery:
    """Holds scratch space, so each thread needs its own. Its faces are the detail mesh's."""

    detail: DetailMesh
    line: LineWalk  # walks over the detail mesh
    flood: StripFlood  # takes over when a line strays off the detail mesh by rounding
    point: Vec  # the last one looked up, since a query often asks about a point several times
    holders: IntList  # the faces of every floor at that point
    tree_stack: IntList  # scratch space for walking the tree
    waiting: IntList  # scratch space, which is empty between calls

    def __init__(self, detail: DetailMesh) -> None:
        self.detail, self.point = detail, Vec(INFINITY, INFINITY)
        self.line = LineWalk(detail.mesh, ParentTree(64))
        self.flood = StripFlood(detail.mesh, WallList())
        self.holders, self.tree_stack, self.waiting = IntList(), IntList(), IntList()

    @kernel
    def faces_at(self, point: Vec) -> i32:
        """Fill `holders` with the faces at a point of the plan, and return how many there are."""
        if same(point, self.point):
            return self.holders.count
        self.point, self.holders.count = point, 0
        face = self.detail.mesh.hinted_face(point)
        if face != NOWHERE:
            self.holders.push(face)
            return 1
        around = extent_grown(Extent(point, point), self.detail.mesh.tolerance)
        self.detail.tree.collect_small(around, self.holders, self.tree_stack)
        self.detail.mesh.learn_hint(point, self.holders)
        count: i32 = 0
        for index in range(self.holders.count):
            self.holders.items[count] = self.holders.items[index]
            count += self.detail.mesh.touches(self.holders.items[index], point)
        self.holders.count = count
        return count

    @kernel
    def floor_at(self, place: Position, reach: f64) -> i32:
        """The nearest face above or below the position within `reach`, or NOWHERE."""
        nearest: i32 = NOWHERE
        for index in range(self.faces_at(place.point)):
            face = self.holders.items[index]
            gap = fabs(self.detail.footing(face, place.point).height - place.height)
            if gap <= reach:
                nearest, reach = face, gap
        return nearest

    @kernel
    def floor_under(self, place: Position) -> i32:
        """The face of the floor that a position belongs to, or NOWHERE.

        That is the floor under it, unless it has sunk just a little into the one above. A position
        just off the edge of an upper floor, as in a wall there, belongs to neither.
        """
        under: i32 = NOWHERE
        over: i32 = NOWHERE
        depth = rise = INFINITY
        for index in range(self.faces_at(place.point)):
            face = self.holders.items[index]
            gap = place.height - self.detail.footing(face, place.point).height
            if 0 <= gap < depth:
                under, depth = face, gap
            elif 0 < -gap < rise:
                over, rise = face, -gap
        if over != NOWHERE and rise <= min(self.detail.reach, SINKING_SHARE * (depth + rise)):
            return over
        storey = 2 * (1 - SINKING_SHARE) * self.detail.reach
        if under != NOWHERE and depth > storey and self._is_beside_floor(place, depth - storey):
            return NOWHERE
        return under

    @kernel
    def _is_beside_floor(self, place: Position, depth: f64) -> Bool:
        """Whether a floor is close by in plan, from just above the position to `depth` under it."""
        reach = self.detail.reach
        self.waiting.count = 0
        self.detail.tree.collect(self.detail.tree.root, place.point, reach / 2, self.waiting)
        is_beside: Bool = False
        while self.waiting.count > 0:
            face = self.waiting.pop()
            point = self.detail.mesh.nearest_in_face(face, place.point)
            gap = place.height - self.detail.footing(face, point).height
            is_level: Bool = -2 * SINKING_SHARE * reach <= gap <= min(depth, 2 * reach)
            is_beside |= is_level and 4 * distance_squared(point, place.point) <= reach * reach
        return is_beside

    @kernel
    def _only_floor_at(self, point: Vec) -> i32:
        """The face at the point, or NOWHERE unless there is exactly one."""
        if self.faces_at(point) != 1:
            return NOWHERE
        return self.holders.items[0]

    @kernel
    def face_under(self, mesh: TriangleMesh, location: Location) -> i32:
        """The detail face at a location of the mesh."""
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
    def walk_exactly(self, face: i32, start: Vec, end: Vec) -> i32:
        """Like `walk`, but NOWHERE if the walk falls short or `face` is NOWHERE."""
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
        """The face of the latest flood that is nearest to the point."""
        face, least = self.flood.faces.items[0], INFINITY
        for index in range(self.flood.faces.count - 1, -1, -1):
            other = self.flood.faces.items[index]
            miss = distance_squared(self.detail.mesh.nearest_in_face(other, end), end)
            if miss < least:
                face, least = other, miss
            if miss == 0:
                break
        return face

    def floors_at(self, points: FloatArray) -> tuple[IntArray, FloatArray]:
        """For every floor over or under each point: the point's row, and the height."""
        vecs: VecArray = as_vecs(points)
        rows, heights = [], []
        for row in range(vecs.shape[0]):
            for index in range(self.faces_at(vecs[row])):
                rows.append(row)
                heights.append(self.detail.footing(self.holders.items[index], vecs[row]).height)
        return np.array(rows, np.intp), np.array(heights)

    def faces_toward(self, middles: FloatArray, heights: Floats, ends: FloatArray) -> IntArray:
        """The face that a walk to each end reaches, from the floor at each middle and height."""
        starts: VecArray = as_vecs(middles)
        stops: VecArray = as_vecs(ends)
        faces: Ints = zeroed("i32", starts.shape[0])
        for row in range(starts.shape[0]):
            check_signals()
            face = max(self.floor_at(Position(starts[row], heights[row]), INFINITY), 0)
            faces[row] = self.walk(face, starts[row], stops[row])
        return np.asarray(faces.base)

    def heights(self, mesh: TriangleMesh, points: FloatArray, cells: IntArray) -> FloatArray:
        """The height of each of (n, 2) points, given its face of the mesh."""
        vecs: VecArray = as_vecs(points)
        faces: Ints = cells.astype("i4")
        heights: Floats = zeroed("f64", vecs.shape[0])
        for row in range(vecs.shape[0]):
            face = self.face_under(mesh, Location(vecs[row], faces[row]))
            heights[row] = self.detail.footing(face, vecs[row]).height
        return np.asarray(heights.base)

    def anchor(self, mesh: TriangleMesh, vertex_faces: Ints) -> IntArray:
        """The anchor of each face, given the detail face at the mesh's first vertices."""
        anchors: Ints = zeroed("i32", mesh.face_count) + NOWHERE
        for vertex in range(vertex_faces.shape[0]):
            seed = face_of(mesh.vertices[vertex].wall)
            if anchors[seed] == NOWHERE:
                corner = mesh.vertices[vertex].point
                anchors[seed] = self.walk(vertex_faces[vertex], corner, mesh.middle(seed))
                self.anchor_from(mesh, anchors, seed)
        return np.asarray(anchors.base)

    @kernel
    def anchor_from(self, mesh: TriangleMesh, anchors: Ints, seed: i32) -> None:
        """Flood from a face that has an anchor, and anchor those that have none."""
        self.waiting.push(seed)
        while self.waiting.count > 0:
            face = self.waiting.pop()
            for edge in range(3 * face, 3 * face + 3):
                beyond = face_of(mesh.edges[edge].twin)
                if mesh.edges[edge].twin != WALL and anchors[beyond] == NOWHERE:
                    crossing = lerp(mesh.start(edge), mesh.end(edge), 0.5)
                    under = self.walk(anchors[face], mesh.middle(face), crossing)
                    anchors[beyond] = self.walk(under, crossing, mesh.middle(beyond))
                    self.waiting.push(beyond)


def attach_detail(mesh: TriangleMesh, detail: DetailMesh, anchors: IntArray | None) -> None:
    """Give a mesh its heights. `anchors` is None unless its faces overlap in plan."""
    mesh.detail, mesh.is_stacked = detail, anchors is not None
    if anchors is not None:
        mesh.anchors = anchors


def anchors_of(mesh: TriangleMesh) -> IntArray | None:
    return mesh.anchors.base[: mesh.face_count] if mesh.is_stacked else None
