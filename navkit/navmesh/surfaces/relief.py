"""The surface under a mesh, and reading heights from it."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, as_vecs, zeroed
    from navkit.geometry.box_tree import BoxTree
    from navkit.geometry.records import Footing, FootingArray, Place, Vec, VecArray
    from navkit.geometry.sweeps import strip_coordinates, strip_round
    from navkit.geometry.vectors import distance_squared, dot, lerp, sub
    from navkit.native import DTYPES, INFINITY, Bool, Floats, Ints, check_signals, f64, fabs, i32
    from navkit.navmesh.records import WALL
    from navkit.navmesh.survey import MeshSurveyor, tree_of_faces
    from navkit.navmesh.triangles import Triangles, face_of, loose_triangles
    from navkit.search.heap import Heap
    from navkit.space.records import NOWHERE, Spot

# In tolerances: the walls of a mesh may stray this far from the edge of its surface.
STRAYING = cython.declare(f64, 16)


@cython.final
@cython.cclass
class Relief:
    """The sloping faces that a mesh was built from. No edit changes them."""

    mesh: Triangles
    tree: BoxTree
    planes: FootingArray  # at the first corner of each face
    slack: f64  # heights that differ by less are on one floor
    reach = cython.declare(f64, visibility="readonly")  # further above or below a floor is off it

    def __init__(
        self, corners: Any, twins: Any, planes: Any, tolerance: f64, slack: f64, reach: f64
    ) -> None:
        points = corners[:, :, :2].reshape(-1, 2)
        self.mesh = loose_triangles(points, np.arange(len(points)), twins, STRAYING * tolerance)
        self.tree = tree_of_faces(self.mesh)
        self.planes, self.slack, self.reach = (
            planes.reshape(-1).view(DTYPES["Footing"]),
            slack,
            reach,
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def footing(self, face: i32, point: Vec) -> Footing:
        plane = self.planes[face]
        rise = dot(plane.gradient, sub(point, self.mesh.start(3 * face)))
        return Footing(plane.height + rise, plane.gradient)


@cython.final
@cython.cclass
class Altimeter:
    """Holds scratch space, as a surveyor does."""

    relief: Relief
    walker: MeshSurveyor  # of the relief's own faces
    crossings: Heap
    waiting: IntList

    def __init__(self, relief: Relief) -> None:
        self.relief, self.walker = relief, MeshSurveyor(relief.mesh, relief.tree)
        self.crossings, self.waiting = Heap(), IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _faces_at(self, point: Vec) -> i32:
        """Leaves those of every floor in `walker.nearby`, and returns how many there are."""
        self.walker._collect(point)
        count: i32 = 0
        for index in range(self.walker.nearby.count):
            self.walker.nearby.items[count] = self.walker.nearby.items[index]
            count += self.relief.mesh.touches(self.walker.nearby.items[index], point)
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def floor_at(self, place: Place, reach: f64) -> i32:
        """The face that is nearest above or below, or NOWHERE."""
        nearest: i32 = NOWHERE
        for index in range(self._faces_at(place.point)):
            face = self.walker.nearby.items[index]
            gap = fabs(self.relief.footing(face, place.point).height - place.height)
            if gap <= reach:
                nearest, reach = face, gap
        return nearest

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _only_floor_at(self, point: Vec) -> i32:
        """NOWHERE if there are several."""
        if self._faces_at(point) != 1:
            return NOWHERE
        return self.walker.nearby.items[0]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def face_under(self, mesh: Triangles, spot: Spot) -> i32:
        """The relief's face at a spot of the mesh."""
        face = self._only_floor_at(spot.point)
        if face != NOWHERE:
            return face
        middle = mesh.middle(spot.cell)
        if mesh.is_stacked:
            return self.walk(mesh.anchors[spot.cell], middle, spot.point)
        return self.walk(max(self.floor_at(Place(middle, 0), INFINITY), 0), middle, spot.point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def walk(self, face: i32, start: Vec, end: Vec) -> i32:
        """The face where a straight walk ends."""
        self.walker.gather_ahead(face, strip_round(start, end, self.walker.tolerance))
        return self.nearest_gathered(end)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def nearest_gathered(self, end: Vec) -> i32:
        face, least = self.walker.spread.items[0], INFINITY
        for index in range(self.walker.spread.count - 1, -1, -1):
            other = self.walker.spread.items[index]
            miss = distance_squared(self.relief.mesh.nearest_in_face(other, end), end)
            if miss < least:
                face, least = other, miss
            if miss == 0:
                break
        return face

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_crossings(self, face: i32, start: Vec, end: Vec) -> Bool:
        """Leaves in `crossings` how far along each edge is met, and its face.

        Returns whether the line runs along a border, where two floors may meet.
        """
        is_on_border: Bool = False
        line = strip_round(start, end, self.walker.tolerance)
        self.walker.gather_ahead(face, line)
        for index in range(self.walker.spread.count):
            face = self.walker.spread.items[index]
            for edge in range(3 * face, 3 * face + 3):
                a = strip_coordinates(line, self.relief.mesh.start(edge))
                b = strip_coordinates(line, self.relief.mesh.end(edge))
                run = -1.0
                if fabs(a.y) <= line.margin:
                    run = a.x
                    if fabs(b.y) <= line.margin and self.relief.mesh.edges[edge].twin == WALL:
                        is_on_border = True
                elif a.y > 0 and b.y < -line.margin:
                    run = lerp(a, b, a.y / (a.y - b.y)).x
                if line.margin < run < line.length - line.margin:
                    self.crossings.push(run, face)
        return is_on_border

    def floors_at(self, points: Any) -> tuple[Any, Any]:
        """For every floor over or under each point: the point's row, and the height."""
        vecs: VecArray = as_vecs(points)
        rows, heights = [], []
        for row in range(vecs.shape[0]):
            for index in range(self._faces_at(vecs[row])):
                rows.append(row)
                heights.append(
                    self.relief.footing(self.walker.nearby.items[index], vecs[row]).height
                )
        return np.array(rows, np.intp), np.array(heights)

    def faces_toward(self, middles: Any, heights: Floats, ends: Any) -> Any:
        """Where a walk to each end gets to, from that point of the floor at that height."""
        starts: VecArray = as_vecs(middles)
        stops: VecArray = as_vecs(ends)
        faces: Ints = zeroed("i32", starts.shape[0])
        for row in range(starts.shape[0]):
            check_signals()
            face = max(self.floor_at(Place(starts[row], heights[row]), INFINITY), 0)
            faces[row] = self.walk(face, starts[row], stops[row])
        return faces.base

    def heights(self, mesh: Triangles, points: Any, cells: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        faces: Ints = cells.astype("i4")
        heights: Floats = zeroed("f64", vecs.shape[0])
        for row in range(vecs.shape[0]):
            face = self.face_under(mesh, Spot(vecs[row], faces[row]))
            heights[row] = self.relief.footing(face, vecs[row]).height
        return heights.base

    def anchor(self, mesh: Triangles, vertex_faces: Ints) -> Any:
        """The relief's face under the middle of each face, given one at the first vertices."""
        anchors: Ints = zeroed("i32", mesh.face_count) + NOWHERE
        for vertex in range(vertex_faces.shape[0]):
            seed = face_of(mesh.vertices[vertex].wall)
            if anchors[seed] == NOWHERE:
                corner = mesh.vertices[vertex].point
                anchors[seed] = self.walk(vertex_faces[vertex], corner, mesh.middle(seed))
                self.anchor_from(mesh, anchors, seed)
        return anchors.base

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def anchor_from(self, mesh: Triangles, anchors: Ints, seed: i32) -> cython.void:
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


def lay_on(mesh: Triangles, relief: Relief, anchors: Any) -> None:
    """`anchors` is None unless the faces overlap in plan."""
    mesh.relief, mesh.is_stacked = relief, anchors is not None
    if anchors is not None:
        mesh.anchors = anchors


def anchors_of(mesh: Triangles) -> Any:
    return mesh.anchors.base[: mesh.face_count] if mesh.is_stacked else None
