"""The funnel algorithm (Lee and Preparata, 1984): the shortest path through a corridor of faces.

Detour's "simple stupid" funnel scans the portals again from each new apex. This one keeps both
chains of corners, so its time is linear in the portals. It can pause between portals.
"""

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import orient, same, segment_distance_squared
from navkit.map.query.widen import CornerSides, PivotList
from navkit.map.records import LEFT, RIGHT, Location, Pivot
from navkit.native import INFINITY, Bool, i32, kernel
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget, Task


@kernel(inline=True)
def end_pivot(end: Location) -> Pivot:
    return Pivot(end.point, Vec(0, 0), -1, end.cell, 0)


@kernel
class Funnel(Task):
    """From the apex, which is the last pivot, a chain of corners curves away on each side."""

    mesh: TriangleMesh
    portals: IntList  # the input, last portal first; it is used up
    pivots: PivotList  # the output: the start, the corners turned round, and the goal
    sides: CornerSides  # on which side of the corridor each vertex lies, for the widening
    left: PivotList  # the left chain, from `left_first` on
    right: PivotList  # the right chain, from `right_first` on
    left_first: i32  # the apex has moved past the corners before this index
    right_first: i32
    last_left: Vec  # the left end of the previous portal
    last_right: Vec  # its right end
    goal: Location
    skipped: i32  # how many of the last portals are left out

    def __init__(self, mesh: TriangleMesh, portals: IntList) -> None:
        self.mesh, self.portals = mesh, portals
        self.pivots, self.left, self.right = PivotList(), PivotList(), PivotList()
        self.sides = CornerSides(mesh.vertex_count)

    @kernel
    def begin(self, start: Location, goal: Location) -> None:
        """Portals that either end lies on are left out: they would open the funnel flat."""
        self.skipped = 0
        while self.skipped < self.portals.count and self.mesh.touches_edge(
            self.portals.items[self.skipped], goal.point
        ):
            self.skipped += 1
        while self.portals.count > self.skipped and self.mesh.touches_edge(
            self.portals.items[self.portals.count - 1], start.point
        ):
            start.cell = face_of(self.portals.pop())
        self.begin_taut(start)
        self.left.count = self.right.count = 0
        self.left_first = self.right_first = 0
        self.last_left = self.last_right = Vec(INFINITY, INFINITY)
        self.goal = goal

    @kernel
    def begin_taut(self, start: Location) -> None:
        """Begin the output. If the path is taut already, follow with `add_pivot`."""
        self.pivots.count = 0
        self.sides.fit(self.mesh.vertex_count)
        self.sides.clear()
        self.pivots.push(end_pivot(start))

    @kernel(inline=True)
    def add_pivot(self, pivot: Pivot) -> None:
        self.sides.note(pivot.corner, pivot.side)
        self.pivots.push(pivot)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.portals.count > self.skipped:
            if budget.is_spent():
                return False
            for _ in range(min(self.portals.count - self.skipped, 4)):
                self.take_portal(self.portals.pop())
            budget.spend(1)
        self._extend(end_pivot(self.goal), LEFT)
        for index in range(self.left_first, self.left.count):
            self.pivots.push(self.left.items[index])
        return True

    @kernel
    def drop_straight_pivots(self) -> None:
        """Drop those in open ground that the path only touches. A body need not go round them."""
        count, self.pivots.count = self.pivots.count, 1
        for index in range(1, count):
            pivot, before = self.pivots.items[index], self.pivots.items[self.pivots.count - 1].point
            after = self.pivots.items[min(index + 1, count - 1)].point
            is_needed: Bool = pivot.corner < 0 or self.mesh.vertices[pivot.corner].is_reflex != 0
            gap = segment_distance_squared(before, after, pivot.point)
            if is_needed or gap > 16 * self.mesh.tolerance * self.mesh.tolerance:
                self.pivots.push(pivot)

    @kernel
    def take_portal(self, edge: i32) -> None:
        self.take_ends(edge, self.mesh.start(edge), self.mesh.end(edge))

    @kernel(inline=True)
    def take_ends(self, edge: i32, left: Vec, right: Vec) -> None:
        if not same(left, self.last_left):
            self.last_left = left
            self._extend(self._corner(left, edge, LEFT), LEFT)
        if not same(right, self.last_right):
            self.last_right = right
            self._extend(self._corner(right, next_edge(edge), RIGHT), RIGHT)

    @kernel(inline=True)
    def _corner(self, point: Vec, edge: i32, side: i32) -> Pivot:
        vertex = self.mesh.edges[edge].vertex
        self.sides.note(vertex, side)
        return Pivot(point, Vec(0, 0), vertex, face_of(edge), side)

    @kernel(inline=True)
    def _extend(self, corner: Pivot, side: i32) -> None:
        if side == LEFT:
            self.right_first = self._join(
                corner, LEFT, self.left, self.left_first, self.right, self.right_first
            )
        else:
            self.left_first = self._join(
                corner, RIGHT, self.right, self.right_first, self.left, self.left_first
            )

    @kernel(inline=True)
    def _join(
        self, corner: Pivot, side: i32, own: PivotList, first: i32, other: PivotList, crossed: i32
    ) -> i32:
        """Add a corner to its own chain, and move the apex if it crosses the other chain.

        Returns the index at which the other chain now starts.
        """
        apex = self.pivots.items[self.pivots.count - 1].point
        while own.count > first:
            behind = own.items[own.count - 2].point if own.count > first + 1 else apex
            if side * orient(behind, own.items[own.count - 1].point, corner.point) > 0:
                break
            own.count -= 1
        if own.count == first:
            while (
                crossed < other.count
                and side * orient(apex, other.items[crossed].point, corner.point) < 0
            ):
                self.pivots.push(other.items[crossed])
                apex = other.items[crossed].point
                crossed += 1
        own.push(corner)
        return crossed
