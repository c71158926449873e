"""Improves the shapes of the simplified faces, by flipping the edges between them.

Faces in one plane are made Delaunay. A sliver is flipped into its neighbour whatever their planes,
or is cut off if it lies along a wall, because a ramp on it would be all but upright.
"""

from navkit.baking.plan_mesh import PlanMesh
from navkit.baking.records import NOTHING
from navkit.baking.simplifying import SLIVER_WIDTH
from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, distance, dot, orient, sub
from navkit.native import Bool, check_signals, f64, i32, i64, kernel

MAX_TRIES_PER_EDGE: i64 = 32  # the two rules could undo each other's flips for ever


@kernel
class Flipper:
    """Works in place on a `PlanMesh`."""

    mesh: PlanMesh
    sliver: f64  # a face thinner than this is one
    waiting: IntList  # edges to look at

    def __init__(self, mesh: PlanMesh) -> None:
        self.mesh, self.waiting = mesh, IntList()
        self.sliver = SLIVER_WIDTH * mesh.limits.snap

    def flip_all(self) -> None:
        edge: i32
        for edge in range(self.mesh.starts.shape[0]):
            if self.mesh.starts[edge] != NOTHING and self.mesh.twins[edge] < edge:
                self.waiting.push(edge)
        for tries in range(MAX_TRIES_PER_EDGE * self.waiting.count):
            if self.waiting.count == 0:
                break
            if tries % 4096 == 0:
                check_signals()
            self._improve(self.waiting.pop())

    @kernel(inline=True)
    def _start(self, edge: i32) -> Vec:
        return self.mesh.points[self.mesh.starts[edge]]

    @kernel
    def _improve(self, edge: i32) -> None:
        if self.mesh.starts[edge] == NOTHING:
            return
        twin = self.mesh.twins[edge]
        a, b = self._start(edge), self._start(next_edge(edge))
        near = self._start(previous_edge(edge))
        if twin == NOTHING:
            if self._is_sliver(a, b, near):
                self._cut_off(edge)
            return
        far = self._start(previous_edge(twin))
        if self._is_sliver(a, b, near):
            if self._gains(a, b, near, far):
                self._flip(edge, twin)
        elif self._is_sliver(b, a, far):
            if self._gains(b, a, far, near):
                self._flip(twin, edge)
        elif (
            _are_angles_over_straight(a, b, near, far)
            and not self.mesh.is_crease(edge, a)
            and min(_width(near, a, far), _width(far, b, near)) > self.sliver
        ):
            self._flip(edge, twin)

    @kernel(inline=True)
    def _is_sliver(self, a: Vec, b: Vec, apex: Vec) -> Bool:
        """Whether the face is a sliver, whose longest side runs from `a` to `b`."""
        side, area = sub(b, a), orient(a, b, apex)
        is_thin: Bool = area <= 0 or area * area < self.sliver * self.sliver * dot(side, side)
        return is_thin and dot(sub(a, apex), sub(b, apex)) <= 0

    @kernel(inline=True)
    def _gains(self, a: Vec, b: Vec, near: Vec, far: Vec) -> Bool:
        return min(_width(near, a, far), _width(far, b, near)) > _width(a, b, near)

    @kernel
    def _flip(self, edge: i32, twin: i32) -> None:
        """Both new faces take the plane of the twin's."""
        onward, back = next_edge(edge), next_edge(twin)
        first, second = self.mesh.twins[back], self.mesh.twins[onward]
        self._set(edge, self.mesh.starts[back], first)
        self._set(twin, self.mesh.starts[onward], second)
        self._set(onward, self.mesh.starts[previous_edge(twin)], back)
        self._set(back, self.mesh.starts[previous_edge(edge)], onward)
        self.mesh.owners[edge // 3] = self.mesh.owners[twin // 3]
        self.waiting.push(edge)
        self.waiting.push(twin)
        self.waiting.push(previous_edge(edge))
        self.waiting.push(previous_edge(twin))

    @kernel(inline=True)
    def _set(self, edge: i32, vertex: i32, twin: i32) -> None:
        self.mesh.starts[edge], self.mesh.twins[edge] = vertex, twin
        if twin != NOTHING:
            self.mesh.twins[twin] = edge

    @kernel
    def _cut_off(self, wall: i32) -> None:
        for edge in range(wall - wall % 3, wall - wall % 3 + 3):
            twin = self.mesh.twins[edge]
            self.mesh.starts[edge] = NOTHING
            if twin != NOTHING:
                self.mesh.twins[twin] = NOTHING
                self.waiting.push(twin)


@kernel(inline=True)
def _width(a: Vec, b: Vec, c: Vec) -> f64:
    """Twice the radius of the incircle; negative if the face is upside down."""
    return 2 * orient(a, b, c) / (distance(a, b) + distance(b, c) + distance(c, a) + 1e-300)


@kernel(inline=True)
def _are_angles_over_straight(a: Vec, b: Vec, near: Vec, far: Vec) -> Bool:
    """Whether the two angles that face an edge add up to well over 180°, by their cotangents."""
    first = dot(sub(a, near), sub(b, near)) / cross(sub(a, near), sub(b, near))
    return first + dot(sub(a, far), sub(b, far)) / cross(sub(b, far), sub(a, far)) < -0.1
