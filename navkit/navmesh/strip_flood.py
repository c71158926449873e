"""Spreading from face to face within a strip, and noting the walls that are met.

Where floors overlap, a spread that has gone round a corner may be on another one. It is sure to
have kept to one floor only if it met no wall, or if the strip is as thin as a line.
"""

import cython

from navkit.geometry.arrays import IntList, Marks, WallList
from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates, strip_touches
from navkit.geometry.vectors import cross, manhattan_norm, orient, sub
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh, face_of, next_edge, previous_edge


@kernel
def _leads_back(start: Vec, end: Vec, length: f64, back: f64) -> Bool:
    """Whether both ends of a strip's line are beyond an edge, given in the strip's coordinates."""
    side = max(cross(start, end), orient(start, end, Vec(length, 0)))
    return side < back * manhattan_norm(sub(end, start))


@kernel
class StripFlood:
    mesh: TriangleMesh
    faces: IntList  # this and the next two are left by the latest spread
    walls: WallList
    seen: Marks

    def __init__(self, mesh: TriangleMesh, walls: WallList) -> None:
        self.mesh, self.walls = mesh, walls
        self.faces, self.seen = IntList(), Marks(mesh.face_count)

    @kernel(inline=True)
    def _begin(self, face: i32) -> None:
        self.walls.count = self.faces.count = 0
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()
        self.seen.mark(face)

    @kernel
    def cover(self, face: i32, strip: Strip) -> i32:
        """Returns how many faces it spread over."""
        return self._cover(face, strip, -INFINITY, NOWHERE)

    @kernel
    def cover_ahead(self, face: i32, strip: Strip) -> i32:
        """Never back toward the strip's line, so it covers little that is not in sight of that."""
        return self._cover(face, strip, -2 * self.mesh.tolerance, NOWHERE)

    @kernel
    def reaches(self, face: i32, strip: Strip, goal: i32) -> Bool:
        """Whether `cover_ahead` would come to that face."""
        self._cover(face, strip, -2 * self.mesh.tolerance, goal)
        return self.seen.has(goal)

    @kernel(inline=True)
    def _cover(self, face: i32, strip: Strip, back: f64, goal: i32) -> i32:
        self._begin(face)
        self.faces.push(face)
        done: i32 = 0
        while done < self.faces.count and (goal == NOWHERE or not self.seen.has(goal)):
            edge = 3 * self.faces.items[done]
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.start(edge + 1))
            c = strip_coordinates(strip, self.mesh.start(edge + 2))
            self._spread_over(edge, strip, a, b, back)
            self._spread_over(edge + 1, strip, b, c, back)
            self._spread_over(edge + 2, strip, c, a, back)
            done += 1
        return done

    @kernel(inline=True)
    def _spread_over(self, edge: i32, strip: Strip, start: Vec, end: Vec, back: f64) -> None:
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            if strip_touches(strip, start, end):
                self.walls.push(self.mesh.wall(edge))
        elif not self.seen.has(face_of(twin)) and strip_touches(strip, start, end):
            if back > -INFINITY and _leads_back(start, end, strip.length, back):
                return
            self.seen.mark(face_of(twin))
            self.faces.push(face_of(twin))

    @kernel
    def add_walls_behind(self, strip: Strip) -> None:
        """After `cover_ahead`, so that a wall starts at each corner that it met."""
        for index in range(self.walls.count):
            corner = self.mesh.vertices[self.mesh.vertices[self.walls.items[index].corner].after]
            place = strip_coordinates(strip, corner.point)
            if not self.seen.has(face_of(corner.wall)) and strip_touches(strip, place, place):
                self.walls.push(self.mesh.wall(corner.wall))

    @kernel
    def find_corners(self, face: i32, strip: Strip) -> i32:
        """Notes no faces, and only the walls that start at a jutting corner in the strip."""
        self._begin(face)
        for edge in range(3 * face, 3 * face + 3):
            left = strip_coordinates(strip, self.mesh.end(edge))
            right = strip_coordinates(strip, self.mesh.start(edge))
            self._note_corner(edge, strip, right)
            if self._leads_on(edge, strip, left, right):
                self.faces.push(self.mesh.edges[edge].twin)
        work: i32 = 1
        while self.faces.count > 0:
            work += self._run_along(self.faces.pop(), strip)
        return work

    @kernel(inline=True)
    def _run_along(self, edge: i32, strip: Strip) -> i32:
        """From face to face, each with one new corner. Branches are left waiting in `faces`."""
        left = strip_coordinates(strip, self.mesh.start(edge))
        right = strip_coordinates(strip, self.mesh.end(edge))
        work: i32 = 0
        while not self.seen.has(face_of(edge)):
            self.seen.mark(face_of(edge))
            work += 1
            left_edge, right_edge = previous_edge(edge), next_edge(edge)
            apex = strip_coordinates(strip, self.mesh.start(left_edge))
            self._note_corner(left_edge, strip, apex)
            goes_right: Bool = self._leads_on(right_edge, strip, apex, right)
            if self._leads_on(left_edge, strip, left, apex):
                if goes_right:
                    self.faces.push(self.mesh.edges[right_edge].twin)
                edge, right = self.mesh.edges[left_edge].twin, apex
            elif goes_right:
                edge, left = self.mesh.edges[right_edge].twin, apex
            else:
                break
        return work

    @kernel(inline=True)
    def _leads_on(self, edge: i32, strip: Strip, left: Vec, right: Vec) -> Bool:
        """Whether it is a portal that meets the strip. Most are settled before the full test."""
        if self.mesh.edges[edge].twin == WALL:
            return False
        if min(left.y, right.y) > strip.margin or max(left.y, right.y) < -strip.margin:
            return False
        is_level: Bool = min(left.x, right.x) >= 0 and max(left.x, right.x) <= strip.length
        return is_level or strip_touches(strip, left, right)

    @kernel(inline=True)
    def _note_corner(self, edge: i32, strip: Strip, place: Vec) -> None:
        corner = cython.address(self.mesh.vertices[self.mesh.edges[edge].vertex])
        is_level: Bool = (place.x > 0) & (place.x < strip.length)
        if is_level & (fabs(place.y) <= strip.margin) & (corner.is_reflex != 0):
            self.walls.push(self.mesh.wall(corner.wall))
