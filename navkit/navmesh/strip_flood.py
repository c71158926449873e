"""Floods from face to face without leaving a strip, and lists the walls that it meets.

A strip is a segment with a margin: the ground that a moving disc sweeps. In a strip's coordinates,
x runs along the segment and y to its left.

Where floors overlap, a flood that has gone round a corner may be on another floor. It has surely
kept to one floor only if it met no wall, or if the strip is as thin as a line.
"""

import cython

from navkit.geometry.arrays import IntList, Marks, WallList
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates, strip_touches
from navkit.geometry.vectors import cross, manhattan_norm, orient, sub
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh


@kernel
def _leads_back(start: Vec, end: Vec, length: f64, back: f64) -> Bool:
    """Whether both ends of a strip's line are beyond an edge, given in the strip's coordinates."""
    side = max(cross(start, end), orient(start, end, Vec(length, 0)))
    return side < back * manhattan_norm(sub(end, start))


@kernel
class StripFlood:
    """A breadth-first flood with its scratch space. Each flood replaces the last's results."""

    mesh: TriangleMesh
    faces: IntList  # the faces reached, in order
    walls: WallList  # the walls that touch the strip
    seen: Marks  # marks the faces reached

    def __init__(self, mesh: TriangleMesh, walls: WallList) -> None:
        self.mesh, self.walls = mesh, walls
        self.faces, self.seen = IntList(), Marks(mesh.face_count)

    @kernel(inline=True)
    def restart(self) -> None:
        self.walls.count = self.faces.count = 0
        self.seen.fit(self.mesh.face_count)
        self.seen.clear()

    @kernel(inline=True)
    def add_face(self, face: i32) -> None:
        if not self.seen.has(face):
            self.seen.mark(face)
            self.faces.push(face)

    @kernel(inline=True)
    def _enter(self, face: i32) -> None:
        if self.mesh.is_lazy:
            self.mesh.complete(face)
            self.seen.fit(self.mesh.face_count)

    @kernel
    def cover(self, face: i32, strip: Strip) -> i32:
        """Flood all of the strip that can be reached from the face. Returns the number of faces."""
        return self._cover(face, strip, -INFINITY, NOWHERE)

    @kernel
    def cover_ahead(self, face: i32, strip: Strip) -> i32:
        """Like `cover`, but never turns back toward the strip's line.

        So it reaches little that is not in sight of that line.
        """
        return self._cover(face, strip, -2 * self.mesh.tolerance, NOWHERE)

    @kernel
    def reaches(self, face: i32, strip: Strip, goal: i32) -> Bool:
        """Whether `cover_ahead` would come to the face `goal`."""
        self._cover(face, strip, -2 * self.mesh.tolerance, goal)
        return self.seen.has(goal)

    @kernel(inline=True)
    def _cover(self, face: i32, strip: Strip, back: f64, goal: i32) -> i32:
        self.restart()
        self.add_face(face)
        done: i32 = 0
        while done < self.faces.count and (goal == NOWHERE or not self.seen.has(goal)):
            self._enter(self.faces.items[done])
            edge = 3 * self.faces.items[done]
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.start(edge + 1))
            c = strip_coordinates(strip, self.mesh.start(edge + 2))
            self._flood_edge(edge, strip, a, b, back)
            self._flood_edge(edge + 1, strip, b, c, back)
            self._flood_edge(edge + 2, strip, c, a, back)
            done += 1
        return done

    @kernel(inline=True)
    def _flood_edge(self, edge: i32, strip: Strip, start: Vec, end: Vec, back: f64) -> None:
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
        """After `cover_ahead`, add walls so that one starts at each corner that was met."""
        for index in range(self.walls.count):
            corner = self.mesh.vertices[self.mesh.vertices[self.walls.items[index].corner].after]
            local = strip_coordinates(strip, corner.point)
            if not self.seen.has(face_of(corner.wall)) and strip_touches(strip, local, local):
                self._enter(face_of(corner.wall))
                self.walls.push(self.mesh.wall(corner.wall))

    @kernel
    def find_corners(self, face: i32, strip: Strip) -> i32:
        """List only the walls that start at a reflex corner in the strip, and no faces.

        Returns the work done.
        """
        self.restart()
        self.seen.mark(face)
        self._enter(face)
        for edge in range(3 * face, 3 * face + 3):
            left = strip_coordinates(strip, self.mesh.end(edge))
            right = strip_coordinates(strip, self.mesh.start(edge))
            self._add_if_reflex(edge, strip, right)
            if self._is_portal_in_strip(edge, strip, left, right):
                self.faces.push(self.mesh.edges[edge].twin)
        work: i32 = 1
        while self.faces.count > 0:
            work += self._follow_branch(self.faces.pop(), strip)
        return work

    @kernel(inline=True)
    def _follow_branch(self, edge: i32, strip: Strip) -> i32:
        """Go from face to face, each with one new corner. Other branches wait in `faces`."""
        left = strip_coordinates(strip, self.mesh.start(edge))
        right = strip_coordinates(strip, self.mesh.end(edge))
        work: i32 = 0
        while not self.seen.has(face_of(edge)):
            self.seen.mark(face_of(edge))
            self._enter(face_of(edge))
            work += 1
            left_edge, right_edge = previous_edge(edge), next_edge(edge)
            apex = strip_coordinates(strip, self.mesh.start(left_edge))
            self._add_if_reflex(left_edge, strip, apex)
            goes_right: Bool = self._is_portal_in_strip(right_edge, strip, apex, right)
            if self._is_portal_in_strip(left_edge, strip, left, apex):
                if goes_right:
                    self.faces.push(self.mesh.edges[right_edge].twin)
                edge, right = self.mesh.edges[left_edge].twin, apex
            elif goes_right:
                edge, left = self.mesh.edges[right_edge].twin, apex
            else:
                break
        return work

    @kernel(inline=True)
    def _is_portal_in_strip(self, edge: i32, strip: Strip, left: Vec, right: Vec) -> Bool:
        """Takes the edge's ends in the strip's coordinates. Cheap tests settle most edges."""
        if self.mesh.edges[edge].twin == WALL:
            return False
        if min(left.y, right.y) > strip.margin or max(left.y, right.y) < -strip.margin:
            return False
        is_alongside: Bool = min(left.x, right.x) >= 0 and max(left.x, right.x) <= strip.length
        return is_alongside or strip_touches(strip, left, right)

    @kernel(inline=True)
    def _add_if_reflex(self, edge: i32, strip: Strip, local: Vec) -> None:
        corner = cython.address(self.mesh.vertices[self.mesh.edges[edge].vertex])
        is_alongside: Bool = (local.x > 0) & (local.x < strip.length)
        if is_alongside & (fabs(local.y) <= strip.margin) & (corner.is_reflex != 0):
            self.walls.push(self.mesh.wall(corner.wall))
