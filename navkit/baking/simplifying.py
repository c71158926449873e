"""Removes the vertices that the partition made, and that the ground's shape does not need.

A vertex goes by collapsing one of its edges. A feature is an edge that is a wall, or that has
different planes on its two sides. A vertex can go if it is on no feature, or in the middle of a
straight one, or all but at the place of a neighbour. Walls only ever move into the ground.
"""

import numpy as np

from navkit.baking.plan_mesh import PlanMesh
from navkit.baking.records import NOTHING, Limits
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, distance_squared, dot, manhattan_norm, orient, sub
from navkit.native import INFINITY, Bool, Ints, check_signals, f64, fabs, i32, i64, kernel, reserve

MAX_SHIFT = 4.0  # in snaps: how far one collapse may move a feature
SLIVER_WIDTH = 0.0625  # in snaps: a shorter edge is collapsed, whatever shapes that leaves
MIN_PASSAGE = 2.0  # in snaps: a narrower way between two walls is shut
SCATTER: i64 = 2654435761  # a prime stride; in order of place, one vertex would gather every edge
MAX_PASSES = 12


@kernel
class Simplifier:
    """Works in place on a `PlanMesh`."""

    mesh: PlanMesh
    limits: Limits
    starts: Ints  # the mesh's own, as are the twins
    twins: Ints
    vertex_count: i32
    spokes: Ints  # by vertex: an edge that starts there
    thinnest: f64  # no collapse may leave a face thinner than this
    has_severed: Bool  # in the present pass
    # The vertex in hand.
    fan: IntList  # the edges that start there, anticlockwise, from its wall if it has one
    ring: IntList  # their far vertices, and then the one before it on the wall
    is_on_wall: Bool

    def __init__(self, mesh: PlanMesh) -> None:
        self.mesh, self.limits, self.fan, self.ring = mesh, mesh.limits, IntList(), IntList()
        self.starts, self.twins, self.vertex_count = mesh.starts, mesh.twins, mesh.points.shape[0]
        self.spokes = zeroed("i32", self.vertex_count)
        for edge in range(self.starts.shape[0]):
            self.spokes[self.starts[edge]] = edge

    def simplify(self) -> None:
        """Pass over the vertices until few more go. Late passes may leave thinner faces."""
        count: i64 = self.mesh.points.shape[0]
        waiting: Ints = (np.arange(count, dtype=np.int64) * SCATTER % count).astype(np.int32)
        self.thinnest = sliver = SLIVER_WIDTH * self.limits.snap
        for _ in range(MAX_PASSES):
            kept: i32 = 0
            self.has_severed = False
            for index in range(count):
                if index % 1024 == 0:
                    check_signals()
                waiting[kept] = waiting[index]
                kept += not self._remove(waiting[index])
            if 64 * (count - kept) <= count and self.thinnest < sliver and not self.has_severed:
                break
            if 8 * (count - kept) <= count:
                self.thinnest = min(64 * self.limits.rounding, sliver / 2)
            count = kept

    @kernel
    def _remove(self, vertex: i32) -> Bool:
        """Returns whether the vertex is gone."""
        if self.starts[self.spokes[vertex]] != vertex:
            return True
        self._list_fan(vertex)
        point = self.mesh.points[vertex]
        return self._remove_needless(point) or self._weld(point)

    @kernel(inline=True)
    def _remove_needless(self, point: Vec) -> Bool:
        last = self.ring.count - 1
        if self.is_on_wall and self._bulge(last, 0, point) > self.limits.rounding:
            return False
        first: i32 = 0 if self.is_on_wall else NOTHING
        second: i32 = last if self.is_on_wall else NOTHING
        features: i32 = 2 * self.is_on_wall
        for place in range(self.is_on_wall, self.fan.count):
            if self.mesh.is_crease(self.fan.items[place], point):
                first, second, features = place, first, features + 1
        if features == 0:
            return self._collapse_shortest(point, INFINITY)
        if features == 2 and self._is_straight(first, second, point):
            return self._collapse(first) or self._collapse(second)
        return self._collapse_shortest(point, MAX_SHIFT * self.limits.snap)

    @kernel(inline=True)
    def _first_spoke(self, vertex: i32) -> i32:
        """The wall that starts at the vertex, or any edge that does if there is none."""
        first = self.spokes[vertex]
        while self.twins[first] != NOTHING:
            first = next_edge(self.twins[first])
            if first == self.spokes[vertex]:
                break
        return first

    @kernel(inline=True)
    def _list_fan(self, vertex: i32) -> None:
        first = self._first_spoke(vertex)
        self.is_on_wall = self.twins[first] == NOTHING
        self.spokes[vertex] = edge = first
        self.fan.count = self.ring.count = 0
        while edge != NOTHING and (self.fan.count == 0 or edge != first):
            self.fan.push(edge)
            self.ring.push(self.starts[next_edge(edge)])
            edge = self.twins[previous_edge(edge)]
        if self.is_on_wall:
            self.ring.push(self.starts[previous_edge(self.fan.items[self.fan.count - 1])])

    @kernel(inline=True)
    def _ring_point(self, place: i32) -> Vec:
        return self.mesh.points[self.ring.items[place]]

    @kernel(inline=True)
    def _bulge(self, first: i32, second: i32, point: Vec) -> f64:
        """How far the point is left of the line between two of the ring.

        It is infinite at the tip of a wall of no thickness.
        """
        start, end = self._ring_point(first), self._ring_point(second)
        area, length = orient(start, end, point), distance(start, end)
        if dot(sub(start, point), sub(end, point)) > 0 and area >= -self.limits.rounding * length:
            return INFINITY
        return area / length

    @kernel(inline=True)
    def _is_straight(self, first: i32, second: i32, point: Vec) -> Bool:
        start, end = self._ring_point(first), self._ring_point(second)
        return dot(sub(start, point), sub(end, point)) < 0 and (
            fabs(self._bulge(first, second, point)) <= MAX_SHIFT * self.limits.snap
        )

    @kernel
    def _collapse_shortest(self, point: Vec, longest: f64) -> Bool:
        """Collapse the shortest edge that can be, if under `longest`. On a wall, only along it."""
        best: i32 = NOTHING
        least = longest * longest
        for place in range(self.ring.count):
            squared = distance_squared(self._ring_point(place), point)
            is_allowed: Bool = not self.is_on_wall or place in (0, self.ring.count - 1)
            if squared < least and is_allowed and self._can_collapse(place):
                best, least = place, squared
        if best != NOTHING:
            self._merge_into(best)
        return best != NOTHING

    @kernel(inline=True)
    def _weld(self, point: Vec) -> Bool:
        """Merge the vertex with a neighbour that is all but at the same place."""
        reach, narrowest = SLIVER_WIDTH * self.limits.snap, MIN_PASSAGE * self.limits.snap
        for place in range(self.ring.count):
            squared = distance_squared(self._ring_point(place), point)
            if squared >= narrowest * narrowest:
                continue
            if self.is_on_wall and 0 < place < self.ring.count - 1:
                if self.twins[self._first_spoke(self.ring.items[place])] == NOTHING:
                    self._sever(self.fan.items[place])
                    return False
            elif squared < reach * reach and self._can_weld(place, point):
                self._merge_into(place)
                return True
        return False

    @kernel
    def _sever(self, edge: i32) -> None:
        """Make walls of an edge between two walls that all but touch. Each end becomes two."""
        twin = self.twins[edge]
        self.twins[edge] = self.twins[twin] = NOTHING
        self.spokes[self.starts[edge]] = next_edge(twin)
        self.spokes[self.starts[twin]] = next_edge(edge)
        self._renew_vertex(edge)
        self._renew_vertex(twin)
        self.has_severed = True

    @kernel
    def _renew_vertex(self, wall: i32) -> None:
        """Give a vertex of its own to the faces round the start of a wall."""
        vertex = self.vertex_count
        reserve(self.mesh.points, vertex + 1)
        reserve(self.spokes, vertex + 1)
        self.vertex_count += 1
        self.mesh.points[vertex], self.spokes[vertex] = self.mesh.points[self.starts[wall]], wall
        while wall != NOTHING:
            self.starts[wall] = vertex
            wall = self.twins[previous_edge(wall)]

    @kernel
    def _can_weld(self, place: i32, point: Vec) -> Bool:
        """Whether it turns no sound face over, and joins no two vertices by a second edge."""
        target, count = self._ring_point(place), self.ring.count
        for index in range(self.fan.count):
            a, b = self._ring_point(index), self._ring_point((index + 1) % count)
            was_sound: Bool = orient(a, b, point) > self.limits.rounding * distance(a, b)
            is_short: Bool = distance(a, b) < SLIVER_WIDTH * self.limits.snap
            if place in (index, (index + 1) % count) or is_short:
                continue
            if was_sound and orient(a, b, target) <= 0:
                return False
        for index in range(count):
            apart = max(index - place, place - index)
            is_apex: Bool = apart <= 1 or (apart == count - 1 and not self.is_on_wall)
            if not is_apex and self._are_joined(self.ring.items[place], self.ring.items[index]):
                return False
        return count > 2 or self.is_on_wall

    @kernel
    def _are_joined(self, vertex: i32, other: i32) -> Bool:
        edge = first = self._first_spoke(vertex)
        while other not in (self.starts[next_edge(edge)], self.starts[previous_edge(edge)]):
            edge = self.twins[previous_edge(edge)]
            if edge in (NOTHING, first):
                return False
        return True

    @kernel(inline=True)
    def _collapse(self, place: i32) -> Bool:
        if not self._can_collapse(place):
            return False
        self._merge_into(place)
        return True

    @kernel(inline=True)
    def _can_collapse(self, place: i32) -> Bool:
        """Whether every face that would be left is the right way up, and thick enough."""
        target = self._ring_point(place)
        for index in range(self.fan.count):
            following = index + 1 if index + 1 < self.ring.count else 0
            if place not in (index, following):
                a, b = (
                    sub(self._ring_point(index), target),
                    sub(self._ring_point(following), target),
                )
                size = manhattan_norm(a) + manhattan_norm(b)
                if a.x * b.y - a.y * b.x <= self.thinnest * size:
                    return False
        return True

    @kernel
    def _merge_into(self, place: i32) -> None:
        """Move the vertex to one of its ring, and take out the faces that are then flat."""
        for index in range(self.fan.count):
            self.starts[self.fan.items[index]] = self.ring.items[place]
        if place < self.fan.count:
            self._take_out(self.fan.items[place])
        if place > 0 or not self.is_on_wall:
            before = place - 1 if place > 0 else self.fan.count - 1
            self._take_out(previous_edge(self.fan.items[before]))

    @kernel(inline=True)
    def _take_out(self, edge: i32) -> None:
        """Take out the face of an edge of no length, and join its two other neighbours."""
        first, second = self.twins[next_edge(edge)], self.twins[previous_edge(edge)]
        for side in range(3):
            self.starts[edge - edge % 3 + side] = NOTHING
        self._join(first, second)
        self._join(second, first)

    @kernel(inline=True)
    def _join(self, edge: i32, twin: i32) -> None:
        if edge != NOTHING:
            self.twins[edge] = twin
            self.spokes[self.starts[edge]] = edge
            self.spokes[self.starts[next_edge(edge)]] = next_edge(edge)
