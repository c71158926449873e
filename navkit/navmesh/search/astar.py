"""A* over portals, the search behind `algorithm="astar"`. It is quick, but not always shortest.

As in Detour, each portal is crossed once. Detour measures from one edge's midpoint to the next.
Here a node carries the last corner that its path turned round and the two that narrow its view, so
its cost is close to the taut length, whatever the shape of the faces.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    cross,
    distance,
    dot,
    lerp,
    manhattan_norm,
    norm,
    orient,
    sub,
)
from navkit.map.records import LEFT, RIGHT, Location
from navkit.native import Bool, ShortFloats, f64, fabs, i32, kernel, reserve
from navkit.navmesh.records import NO_STEP, Cone
from navkit.navmesh.search.corridor_search import (
    MAX_FACES_PER_EXPANSION,
    CorridorSearch,
    ParentTree,
)
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.landmarks import Landmarks

# A walk among scattered obstacles is about this much longer than its estimate. Allowing for that
# spares most of the near-ties, and the funnel makes up for nearly all that it costs.
HEURISTIC_INFLATION = 1.04


@kernel
class PortalAStar(CorridorSearch):
    """The search. A node is a `Cone` whose rays point at the corners that narrow its view."""

    costs: ShortFloats  # by edge: the cost to its midpoint; 0 if not reached, and -1 once expanded
    reached: IntList  # the edges whose costs the next search must clear

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, parents: ParentTree) -> None:
        CorridorSearch.__init__(self, mesh, landmarks, parents)
        self.costs = zeroed("f32", 3 * mesh.face_count)
        self.reached = IntList()

    @kernel
    def enter(self, face: i32) -> None:
        CorridorSearch.enter(self, face)
        reserve(self.costs, self.mesh.edges.shape[0])

    @kernel
    def push_start(self, start: Location) -> None:
        self.weight *= HEURISTIC_INFLATION
        while self.reached.count > 0:
            self.costs[self.reached.pop()] = 0
        reserve(self.costs, 3 * self.mesh.face_count)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            if self.is_open(edge):
                left = sub(self.mesh.end(edge), start.point)
                right = sub(self.mesh.start(edge), start.point)
                cone = Cone(start.point, left, right, 0, edge, NO_STEP)
                self.cross_edge(cython.address(cone), edge)
                self._push_cone(cone)

    @kernel
    def expand(self, node: i32) -> i32:
        """Follow the faces that offer no choice, as far as the next fork."""
        cone = self.pool.take(node)
        if self.costs[cone.edge] < 0:
            return 1
        self.costs[cone.edge] = -1
        for run in range(MAX_FACES_PER_EXPANSION):
            if face_of(cone.edge) == self.goal.cell:
                self.offer(self._cost_to(cone, self.goal.point), cone.step)
                return 1 + run // 2
            right_open: Bool = self.is_open(next_edge(cone.edge))
            left_open: Bool = self.is_open(previous_edge(cone.edge))
            if left_open and right_open:
                self._push_cone(self._advance_cone(cone, LEFT))
                self._push_cone(self._advance_cone(cone, RIGHT))
            if left_open == right_open:
                return 2 + run // 2
            cone = self._advance_cone(cone, LEFT if left_open else RIGHT)
        self._push_cone(cone)
        return MAX_FACES_PER_EXPANSION // 2

    @kernel(inline=True)
    def _advance_cone(self, cone: Cone, side: i32) -> Cone:
        """Move the cone on through the left or the right far edge of its face."""
        edge = previous_edge(cone.edge) if side == LEFT else next_edge(cone.edge)
        apex = self.mesh.start(previous_edge(cone.edge))
        kept = cone.left if side == LEFT else cone.right
        moved = cone.right if side == LEFT else cone.left
        sight = sub(apex, cone.root)
        if self._is_past(kept, sight, side) or not self._is_past(moved, sight, -side):
            moved = sight
        # The path turns round that bound, and then perhaps round the portal's end.
        while self._is_past(kept, sight, side):
            cone.root = add(cone.root, kept)
            cone.cost += norm(kept)
            kept = sub(self.mesh.start(cone.edge if side == LEFT else edge), cone.root)
            kept = kept if manhattan_norm(kept) > self.mesh.tolerance else Vec(0, 0)
            moved = sight = sub(apex, cone.root)
        cone.left = kept if side == LEFT else moved
        cone.right = moved if side == LEFT else kept
        self.cross_edge(cython.address(cone), edge)
        return cone

    @kernel(inline=True)
    def _is_past(self, bound: Vec, sight: Vec, side: f64) -> Bool:
        """Whether `sight` lies on that side of `bound`, by more than rounding.

        Without the margin, a path that starts on an edge would go round the edge's end.
        """
        turn = side * cross(bound, sight)
        return turn > 0 and turn > self.mesh.tolerance * (
            manhattan_norm(bound) + manhattan_norm(sight)
        )

    @kernel(inline=True)
    def _cost_to(self, cone: Cone, point: Vec) -> f64:
        """The path's length to a point of the cone's face, round one of its bounds if need be."""
        sight = sub(point, cone.root)
        if self._is_past(cone.left, sight, LEFT):
            return cone.cost + norm(cone.left) + distance(cone.left, sight)
        if self._is_past(cone.right, sight, RIGHT):
            return cone.cost + norm(cone.right) + distance(cone.right, sight)
        return cone.cost + norm(sight)

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        """Put the cone on the open list, unless its portal has been reached more cheaply."""
        if face_of(cone.edge) == self.goal.cell:
            self.offer(self._cost_to(cone, self.goal.point), cone.step)
            return
        left, right = self.mesh.start(cone.edge), self.mesh.end(cone.edge)
        cost = self._cost_to(cone, lerp(left, right, 0.5))
        if self.costs[cone.edge] == 0:
            self.reached.push(cone.edge)
        elif self.costs[cone.edge] <= cost:
            return
        self.costs[cone.edge] = cost
        # Keys can fall along a path, so this bypasses `push`, which would take that for a tie.
        self.frontier.push(self._key(cone, left, right, cost), self.pool.put(cone))

    @kernel(inline=True)
    def _key(self, cone: Cone, left: Vec, right: Vec, middle_cost: f64) -> f64:
        """A*'s f: the greater of the estimates by straight line and by landmarks."""
        # Where a straight line to the goal, or to its mirror image, would cross the portal.
        near, far = fabs(orient(left, right, cone.root)), fabs(orient(left, right, self.goal.point))
        span = sub(right, left)
        aim = lerp(cone.root, self.goal.point, near / (near + far) if near > 0 else 0.0)
        crossing = along(left, span, clamp(dot(sub(aim, left), span) / dot(span, span), 0, 1))
        direct = self._cost_to(cone, crossing) + self.weight * distance(crossing, self.goal.point)
        ends = self.estimates_at_ends(cone.edge)
        width = self.mesh.edges[cone.edge].width
        return max(direct, middle_cost + self.weight * (ends / 2 - 0.75 * width))
