"""Fills a small hole with constrained Delaunay triangles, by an advancing front.

This is gift wrapping: each new triangle stands on an edge of the front, and its apex is the visible
point that sees that edge under the widest angle. The time grows with the square of the points or
faster, but for a few dozen it beats calling the triangulation library.
"""

from navkit.geometry.arrays import IntList, Marks, VecList, zeroed
from navkit.geometry.extents import extent_around, extent_grown, extent_including, extents_overlap
from navkit.geometry.records import Vec
from navkit.geometry.vectors import dot, manhattan_norm, orient, straddles, sub
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel, reserve
from navkit.navmesh.records import WALL, FrontEdge, FrontEdgeArray


@kernel(inline=True)
def encode_outer_twin(edge: i32) -> i32:
    """Turn an edge of the surrounding mesh into a `FrontEdge.twin`, or back again."""
    return WALL - 1 - edge


@kernel(inline=True)
def is_straight(before: Vec, point: Vec, after: Vec, tolerance: f64) -> Bool:
    """Whether the point lies between the other two, on a line within the tolerance."""
    bulge = fabs(orient(before, after, point))
    return (
        bulge <= tolerance * manhattan_norm(sub(after, before)) / 4
        and dot(sub(before, point), sub(after, point)) < 0
    )


@kernel
class HoleFiller:
    """Add the hole's border with `add_front_edge`, call `fill`, and read the new faces."""

    points: VecList  # shared with the caller, who fills it
    tolerance: f64
    front: FrontEdgeArray
    front_count: i32
    used: IntList  # the points that the front passes through
    is_used: Marks  # by point
    refused: Marks  # the points that have failed as the apex of the edge in hand
    corners: IntList  # the output: the point at which each new edge starts, three to a face
    twins: IntList  # the output: each new edge's twin, as in `FrontEdge`

    def __init__(self, points: VecList, tolerance: f64) -> None:
        self.points, self.tolerance = points, tolerance
        self.front = zeroed("FrontEdge", 64)
        self.used, self.corners, self.twins = IntList(), IntList(), IntList()
        self.is_used, self.refused = Marks(64), Marks(64)

    @kernel
    def add_front_edge(self, start: i32, end: i32, twin: i32) -> None:
        reserve(self.front, self.front_count + 1)
        self.front[self.front_count] = FrontEdge(start, end, twin)
        self.front_count += 1

    @kernel
    def fill(self) -> Bool:
        """False if the front does not properly enclose any ground, which rounding can cause."""
        self._list_points()
        self.corners.count = self.twins.count = 0
        most_corners = 9 * self.front_count
        while self.front_count > 0:
            self.front_count -= 1
            front_edge = self.front[self.front_count]
            apex = self._apex_for(front_edge)
            if apex < 0 or self.corners.count > most_corners:
                return False
            self._add_edge(front_edge.start, front_edge.twin)
            self._add_side(front_edge.end, apex)
            self._add_side(apex, front_edge.start)
        return True

    @kernel
    def _list_points(self) -> None:
        self.is_used.fit(self.points.count)
        self.refused.fit(self.points.count)
        self.is_used.clear()
        self.used.count = 0
        for index in range(self.front_count):
            if not self.is_used.has(self.front[index].start):
                self.is_used.mark(self.front[index].start)
                self.used.push(self.front[index].start)

    @kernel
    def _add_side(self, start: i32, end: i32) -> None:
        """Add a side of a new face, which either closes an edge of the front or becomes one."""
        for index in range(self.front_count):
            if self.front[index].start == start and self.front[index].end == end:
                self._add_edge(start, self.front[index].twin)
                self.front_count -= 1
                self.front[index] = self.front[self.front_count]
                return
        self.add_front_edge(end, start, self.corners.count)
        self._add_edge(start, WALL)  # until the face beyond it is made

    @kernel(inline=True)
    def _add_edge(self, start: i32, twin: i32) -> None:
        if twin >= 0:
            self.twins.items[twin] = self.corners.count
        self.corners.push(start)
        self.twins.push(twin)

    @kernel
    def _apex_for(self, front_edge: FrontEdge) -> i32:
        """The point that makes a Delaunay triangle with the edge, or -1."""
        a, b = self.points.items[front_edge.start], self.points.items[front_edge.end]
        least_area = self.tolerance * manhattan_norm(sub(b, a)) / 2
        self.refused.clear()
        while True:
            apex: i32 = -1
            least = INFINITY
            for index in range(self.used.count):
                number = self.used.items[index]
                point = self.points.items[number]
                area = orient(a, b, point)
                if area > least_area and not self.refused.has(number):
                    cotangent = dot(sub(a, point), sub(b, point)) / area
                    if cotangent < least:
                        apex, least = number, cotangent
            if apex < 0 or self._is_empty(front_edge, apex):
                return apex
            self.refused.mark(apex)

    @kernel
    def _is_empty(self, base: FrontEdge, apex: i32) -> Bool:
        """Whether the triangle on `base` and `apex` is free of the rest of the front."""
        a, b, c = (
            self.points.items[base.start],
            self.points.items[base.end],
            self.points.items[apex],
        )
        margin = self.tolerance / 4
        around = extent_grown(extent_including(extent_around(a, b), c), margin)
        for index in range(self.front_count):
            front_edge = self.front[index]
            start, end = self.points.items[front_edge.start], self.points.items[front_edge.end]
            if not extents_overlap(around, extent_around(start, end)):
                continue
            if straddles(b, c, start, end, margin) and straddles(start, end, b, c, margin):
                return False
            if straddles(c, a, start, end, margin) and straddles(start, end, c, a, margin):
                return False
            if front_edge.start not in (base.start, base.end, apex) and (
                self._is_left(a, b, start)
                and self._is_left(b, c, start)
                and self._is_left(c, a, start)
            ):
                return False
        return True

    @kernel(inline=True)
    def _is_left(self, start: Vec, end: Vec, point: Vec) -> Bool:
        """Whether the point is left of the line, or on it."""
        return orient(start, end, point) >= -self.tolerance * manhattan_norm(sub(end, start)) / 2
