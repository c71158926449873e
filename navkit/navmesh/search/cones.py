"""Carries cones of sight from face to face, and finds the corners that they see.

A cone is the straight lines from one point, between two rays. A face's apex splits it in two, and
is itself seen. A shortest path bends only round reflex corners, and only into a corner's shadow:
the ground that the corner hides from the previous bend. So only shadows are swept.
"""

import cython

from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    clamp_length,
    cross,
    distance,
    dot,
    manhattan_norm,
    norm,
    scale,
    sub,
)
from navkit.map.records import RIGHT, Location
from navkit.native import Bool, f64, i32, kernel
from navkit.navmesh.records import Cone, CornerNode
from navkit.navmesh.search.corridor_search import MAX_FACES_PER_EXPANSION, CorridorSearch
from navkit.navmesh.search.shadows import is_in_shadow, leading_point, wrap_side

MISS_PENALTY = 3.0  # times the distance by which a cone misses a corner; more than a detour adds


@kernel
class ConeSearch(CorridorSearch):
    """A subclass says what becomes of the cones that fork, and of the corners that are seen."""

    stamp: i32  # grows with each search, which voids the corner nodes of the last
    inner_goal: Vec  # the goal moved into its face, from which it may be a tolerance away
    is_flooding: Bool  # whether it sees every vertex, and not just those that a path can wrap
    is_watching: Bool  # whether `watch` and `watch_shadow` are called

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        """Keep a cone, to be expanded later."""

    @kernel
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        """A cone has seen this corner."""

    @kernel
    def push_source(self, start: Location, cost: f64, step: i32) -> None:
        """Send cones in every direction from a place that has been reached at that cost."""
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            if distance(self.mesh.start(edge), start.point) <= 4 * self.mesh.tolerance:
                start.point = self.mesh.start(edge)
                vertex = self.mesh.edges[edge].vertex
                if self.mesh.vertices[vertex].after == vertex:  # cones would go round it for ever
                    inward = sub(self.mesh.middle(start.cell), start.point)
                    start.point = add(start.point, clamp_length(inward, 64 * self.mesh.tolerance))
                    break
        around = Cone(start.point, Vec(0, 0), Vec(0, 0), cost, 3 * start.cell, step)
        self._expand_start_face(around, 3)

    @kernel
    def watch(self, face: i32, cone: Cone, sees_all: Bool) -> None:
        """A cone has come to a face. With `sees_all` its root is in it, and it has no rays."""

    @kernel
    def watch_shadow(self, face: i32, cone: Cone) -> None:
        """The cone is the part of a shadow that lies in one of the corner's own faces."""

    @kernel
    def _expand_start_face(self, around: Cone, edge_count: i32) -> None:
        """Send cones through the edges of a face that holds the start itself."""
        if face_of(around.edge) == self.goal.cell:
            self.offer(distance(around.root, self.goal.point), around.step)
        elif self.is_watching:
            self.watch(face_of(around.edge), around, True)
        edge = around.edge
        for _ in range(edge_count):
            edge = next_edge(edge)
            self._see(around, edge)
            if self.is_open(edge):
                cone = around
                cone.left = sub(self.mesh.end(edge), cone.root)
                cone.right = sub(self.mesh.start(edge), cone.root)
                if cross(cone.right, cone.left) <= 0:  # the next face holds the start too
                    cone.left = cone.right = Vec(0, 0)
                self.cross_edge(cython.address(cone), edge)
                self.push(0, self.pool.put(cone))

    @kernel
    def _expand_cone(self, cone: Cone) -> i32:
        """Carry a cone from face to face, until it ends or forks. Returns the work done."""
        tolerance = self.mesh.tolerance
        for run in range(MAX_FACES_PER_EXPANSION):
            if face_of(cone.edge) == self.goal.cell:
                self._look_for_goal(cone)
            elif self.is_watching:
                self.watch(face_of(cone.edge), cone, False)
            left_edge, right_edge = previous_edge(cone.edge), next_edge(cone.edge)
            sight = sub(self.mesh.start(left_edge), cone.root)
            if cross(sight, cone.left) <= tolerance * manhattan_norm(cone.left):
                edge = right_edge  # the apex is left of the cone
                if self._covers(cone, sight):
                    self._see_on_boundary(cone, left_edge, sight)
            elif cross(cone.right, sight) <= tolerance * manhattan_norm(cone.right):
                edge = left_edge  # the apex is right of the cone
                if self._covers(cone, sight):
                    self._see_on_boundary(cone, left_edge, sight)
            else:
                self._see(cone, left_edge)
                if not self.is_open(left_edge):
                    edge, cone.left = right_edge, sight
                elif not self.is_open(right_edge):
                    edge, cone.right = left_edge, sight
                else:
                    self._split_cone(cone, sight)
                    return 2 + run // 2
            if not self.is_open(edge):
                return 1 + run // 2
            self.cross_edge(cython.address(cone), edge)
        self._push_cone(cone)
        return MAX_FACES_PER_EXPANSION // 2

    @kernel
    def _split_cone(self, cone: Cone, sight: Vec) -> None:
        """Split the cone at the face's apex, which lies at `sight` from the root."""
        left = Cone(cone.root, cone.left, sight, cone.cost, cone.edge, cone.step)
        right = Cone(cone.root, sight, cone.right, cone.cost, cone.edge, cone.step)
        self.cross_edge(cython.address(left), previous_edge(cone.edge))
        self.cross_edge(cython.address(right), next_edge(cone.edge))
        self._push_cone(left)
        self._push_cone(right)

    @kernel(inline=True)
    def _covers(self, cone: Cone, sight: Vec) -> Bool:
        """Whether the offset `sight` lies in the cone. In doubt the answer is yes.

        The margin grows with distance, as the rounding error of a short ray does.
        """
        beyond_left = cross(cone.left, sight) - self.mesh.tolerance * manhattan_norm(cone.left)
        beyond_right = cross(sight, cone.right) - self.mesh.tolerance * manhattan_norm(cone.right)
        return max(beyond_left, beyond_right) <= self.mesh.tolerance / 32 * manhattan_norm(sight)

    @kernel
    def _see_on_boundary(self, cone: Cone, edge: i32, sight: Vec) -> None:
        """See a corner that may be just outside the cone.

        It pays for the miss, so that it cannot displace a true path to that corner.
        """
        miss = max(
            cross(cone.left, sight) / manhattan_norm(cone.left),
            cross(sight, cone.right) / manhattan_norm(cone.right),
        )
        cone.cost += MISS_PENALTY * miss if miss > self.mesh.tolerance else 0.0
        self._see(cone, edge)

    @kernel
    def _look_for_goal(self, cone: Cone) -> None:
        if self.sees_goal(cone):
            self.offer(cone.cost + distance(self.goal.point, cone.root), cone.step)

    @kernel(inline=True)
    def sees_goal(self, cone: Cone) -> Bool:
        sight = sub(self.goal.point, cone.root)
        return self._covers(cone, sight) or self._covers(cone, sub(self.inner_goal, cone.root))

    @kernel(inline=True)
    def _see(self, cone: Cone, edge: i32) -> None:
        """Reach the vertex at the start of `edge`, which the cone has in sight."""
        vertex = self.mesh.edges[edge].vertex
        if not (self.mesh.vertices[vertex].is_reflex or self.is_flooding):
            return
        heading = sub(self.mesh.vertices[vertex].point, cone.root)
        turn = wrap_side(self.mesh, edge, heading) if self.mesh.vertices[vertex].is_reflex else 0
        if turn != 0 or self.is_flooding:
            self._relax_corner(
                vertex,
                CornerNode(cone.cost + norm(heading), heading, edge, cone.step, turn, self.stamp),
            )

    @kernel
    def sweep_shadow(self, vertex: i32, arrival: CornerNode) -> i32:
        """Turn round a corner from the face of arrival to its wall, with a cone in each face."""
        rightward: Bool = arrival.turn == RIGHT
        corner = self.mesh.vertices[vertex].point
        cone = Cone(corner, arrival.heading, arrival.heading, arrival.cost, 0, arrival.step)
        edge = arrival.edge
        trailing = arrival.heading  # a face's cone lies between this ray and `leading`
        is_shaded: Bool = False  # whether the turn has come to the shadow yet
        work: i32 = 1
        while True:
            leading = sub(leading_point(self.mesh, edge, arrival.turn), corner)
            from_leading = next_edge(edge) if rightward else previous_edge(edge)
            is_shaded = is_shaded or is_in_shadow(self.mesh, arrival, leading)
            if face_of(edge) == self.goal.cell:
                self.offer(cone.cost + distance(corner, self.goal.point), cone.step)
            elif self.is_watching:
                self.watch(face_of(edge), cone, True)
            if is_shaded:
                cone.left = trailing if rightward else leading
                cone.right = leading if rightward else trailing
                if self.is_watching:
                    self.watch_shadow(face_of(edge), cone)
                self._see(cone, from_leading)
                work += self._expand_through(cone, next_edge(edge))
                trailing = leading
            elif dot(leading, arrival.heading) > 0 and not is_in_shadow(
                self.mesh, arrival, scale(leading, -1)
            ):  # that corner lies straight ahead, on the border of the shadow
                self._see(cone, from_leading)
            spoke = edge if rightward else previous_edge(edge)
            if not self.is_open(spoke):
                return work
            self.cross_edge(cython.address(cone), spoke)
            edge = next_edge(cone.edge) if rightward else cone.edge

    @kernel(inline=True)
    def _expand_through(self, cone: Cone, rim: i32) -> i32:
        if not self.is_open(rim):
            return 0
        self.cross_edge(cython.address(cone), rim)
        return self._expand_cone(cone)
