"""Follows straight lines from face to face, and records the portals that they cross.

This is Detour's raycast, except that a line may graze corners and run along walls.
"""

from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import cross, norm, sub
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel
from navkit.navmesh.records import NO_STEP, WALL
from navkit.navmesh.search.corridor_search import ParentTree
from navkit.navmesh.triangles import TriangleMesh


@kernel
class LineWalk:
    """A walk along a polyline, which recovers the corridor of a path from its points."""

    mesh: TriangleMesh
    parents: ParentTree  # holds the portals crossed
    step: i32  # the last portal crossed, or NO_STEP
    face: i32  # where the walk has got to
    point: Vec  # the end of the latest line
    heading: Vec  # the direction of the latest line

    def __init__(self, mesh: TriangleMesh, parents: ParentTree) -> None:
        self.mesh, self.parents = mesh, parents

    @kernel
    def begin(self, start: Location) -> None:
        self.parents.count, self.step = 0, NO_STEP
        self.face, self.point, self.heading = start.cell, start.point, Vec(0, 0)

    @kernel
    def go_to(self, target: Vec, vertex: i32) -> Bool:
        """Walk to a vertex, or to a point if `vertex` is -1. False if a wall is in the way."""
        line = strip_around(self.point, target, 0)
        turn: i32 = LEFT if cross(self.heading, line.axis) >= 0 else RIGHT
        self.point, self.heading = target, line.axis
        passed = -INFINITY  # how far along the last corner on the line was
        while not self._is_at(target, vertex):
            edge = self._exit_edge(line)
            if edge >= 0:
                if not self._cross(edge):
                    return False
                continue
            edge = self._furthest_on_line(line)
            ahead = strip_coordinates(line, self.mesh.start(edge)).x if edge >= 0 else passed
            if ahead <= passed or not (
                self._turn_round_corner(edge, target, turn)
                or self._turn_round_corner(edge, target, -turn)
            ):
                return False
            passed = ahead
        return True

    @kernel(inline=True)
    def _is_at(self, target: Vec, vertex: i32) -> Bool:
        if vertex < 0:
            return self.mesh.touches(self.face, target)
        is_corner: Bool = False
        for edge in range(3 * self.face, 3 * self.face + 3):
            is_corner |= self.mesh.edges[edge].vertex == vertex
        return is_corner

    @kernel(inline=True)
    def _exit_edge(self, line: Strip) -> i32:
        """The edge through which the line leaves the face, or -1 if it leaves by a corner."""
        first, tolerance = 3 * self.face, self.mesh.tolerance
        a = strip_coordinates(line, self.mesh.start(first)).y
        b = strip_coordinates(line, self.mesh.start(first + 1)).y
        c = strip_coordinates(line, self.mesh.start(first + 2)).y
        is_second: Bool = (b < -tolerance) & (c > tolerance)
        is_third: Bool = (c < -tolerance) & (a > tolerance)
        if is_second | is_third | ((a < -tolerance) & (b > tolerance)):
            return first + is_second + 2 * is_third
        return -1

    @kernel
    def _furthest_on_line(self, line: Strip) -> i32:
        """The edge that starts at the face's furthest corner on the line, or -1."""
        furthest: i32 = -1
        most = -INFINITY
        for edge in range(3 * self.face, 3 * self.face + 3):
            place = strip_coordinates(line, self.mesh.start(edge))
            if fabs(place.y) <= self.mesh.tolerance and most < place.x < line.length:
                furthest, most = edge, place.x
        return furthest

    @kernel
    def _turn_round_corner(self, edge: i32, target: Vec, turn: i32) -> Bool:
        """Go round the start of `edge` to the face that looks at the target, if possible."""
        face, step = self.face, self.step
        corner = self.mesh.start(edge)
        sight = sub(target, corner)
        slack = -self.mesh.tolerance * norm(sight)
        while (
            cross(sub(self.mesh.end(edge), corner), sight) < slack
            or cross(sight, sub(self.mesh.start(previous_edge(edge)), corner)) < slack
        ):
            spoke = previous_edge(edge) if turn == LEFT else edge
            if not self._cross(spoke):
                self.face, self.step = face, step
                return False
            twin = self.mesh.edges[spoke].twin
            edge = twin if turn == LEFT else next_edge(twin)
        return True

    @kernel(inline=True)
    def _cross(self, edge: i32) -> Bool:
        twin = self.mesh.edges[edge].twin
        if twin == WALL:
            return False
        self.face = face_of(twin)
        if self.step != NO_STEP and self.parents.steps[self.step].edge == edge:
            self.step = self.parents.steps[self.step].previous  # back the way it came
        else:
            self.step = self.parents.extend(self.step, twin)
        return True

    @kernel
    def narrowest(self) -> f64:
        """The width of the narrowest portal crossed."""
        least = INFINITY
        step = self.step
        while step != NO_STEP:
            least = min(least, self.mesh.edges[self.parents.steps[step].edge].width)
            step = self.parents.steps[step].previous
        return least

    @kernel(gil=True)
    def faces_along(self, path: Path, wall_query: WallQuery) -> list[int]:
        """The faces that a finished path crosses, in order."""
        jumps = {index for index, _ in path.plan_links()}
        faces: list[int] = []
        self.face = NOWHERE
        for index in range(max(path.point_count - 1, min(path.point_count, 1))):
            point, onward = path.place(index), path.point(min(index + 1, path.point_count - 1))
            if index in jumps:
                self.face = NOWHERE
                continue
            # The walk may have come along the wrong side of a wall of no thickness.
            if self.face == NOWHERE or not self.go_to(onward, -1):
                self.begin(wall_query.locate_at(point, onward))
                if self.face == NOWHERE:
                    continue
                faces.append(self.face)
                self.go_to(onward, -1)
            first = len(faces)
            while self.step != NO_STEP:
                faces.append(face_of(self.parents.steps[self.step].edge))
                self.step = self.parents.steps[self.step].previous
            faces[first:] = reversed(faces[first:])
        return faces
