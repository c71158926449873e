"""The shortest path at any angle: A* over corners, which find each other by cones of sight.

This follows Polyanya (Cui, Harabor and Grastien, 2017). There a node is an interval of an edge with
a root, which is our cone. Here corners are nodes of their own too, so each is expanded once for all
the paths that turn round it, and landmarks can guide the search.

Expanding a corner sweeps its shadow with cones (see `cones.py`). Cones only move away from their
root, and a corner is expanded again only at a lower cost, so the search always ends.

In the open list, a cone is its index in the pool and a corner is the complement of its vertex.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.half_edges import next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    along,
    cross,
    distance,
    dot,
    left_of,
    manhattan_norm,
    norm,
    scale,
    sub,
)
from navkit.map.records import NOWHERE, RIGHT, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.navmesh.records import NO_STEP, Cone, CornerNode, CornerNodeArray
from navkit.navmesh.search.cones import ConeSearch
from navkit.navmesh.search.corridor_search import (
    CorridorSearch,
    ParentTree,
)
from navkit.navmesh.search.shadows import corner_step, is_in_shadow, leading_point
from navkit.navmesh.triangles import TriangleMesh, has_ledges
from navkit.search.landmarks import Landmarks

DOMINANCE_MARGIN = 1024.0  # in tolerances: far more than rounding can explain


@kernel
class PolyanyaSearch(ConeSearch):
    """The search. With no goal it is a flood, which measures the distance to every vertex."""

    corner_nodes: CornerNodeArray  # by vertex
    keeps_corridor: Bool  # whether the caller needs the faces that the path crosses

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, parents: ParentTree) -> None:
        CorridorSearch.__init__(self, mesh, landmarks, parents)
        self.corner_nodes = zeroed("CornerNode", mesh.vertex_count)

    @kernel
    def reset(self) -> None:
        CorridorSearch.reset(self)
        if self.stamp == 0x7FFFFFFF or self.corner_nodes.shape[0] < self.mesh.vertex_count:
            self._reset_corner_nodes()
        self.stamp += 1

    @kernel(takes_gil=True)
    def _reset_corner_nodes(self) -> None:
        self.corner_nodes, self.stamp = zeroed("CornerNode", self.mesh.vertices.shape[0]), 0

    @kernel
    def begin_flood(self) -> None:
        """Follow with `push_start` for each source. The distances end up in `corner_nodes`."""
        self.reset()
        self.is_flooding = self.records_corners = True
        self.goal = Location(Vec(0, 0), NOWHERE)
        self.width = self.weight = self.goal_rank = self.rank_mask = 0

    @kernel
    def finds_corners(self, options: SearchOptions) -> Bool:
        """Heights among ledges need the faces, and so does widening between stacked floors."""
        needs_faces: Bool = has_ledges(self.mesh) or (options.radius > 0 and self.mesh.is_stacked)
        return not (needs_faces or self.mesh.is_lazy or self.keeps_corridor)

    @kernel
    def enter(self, face: i32) -> None:
        CorridorSearch.enter(self, face)
        reserve(self.corner_nodes, self.mesh.vertices.shape[0])

    @kernel
    def push_start(self, start: Location) -> None:
        if not self.is_flooding:
            self.inner_goal = self.mesh.nearest_in_face(self.goal.cell, self.goal.point)
        self.push_source(start, 0, NO_STEP)

    @kernel
    def expand(self, node: i32) -> i32:
        if node < 0:
            return self._expand_corner(~node)
        cone = self.pool.take(node)
        if manhattan_norm(cone.left) == 0:  # a cone without rays has its root in its face
            self._expand_start_face(cone, 2)
            return 1
        return self._expand_cone(cone)

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        if self.is_flooding and self._is_dominated(cone):
            return
        key = cone.cost if self.is_flooding else cone.cost + self._heuristic(cone)
        if key < self.best * self.slack:
            self._enqueue(key, self.pool.put(cone))

    @kernel(inline=True)
    def _enqueue(self, key: f64, node: i32) -> None:
        if self.weight > 1:  # keys then fall along a path, so none may be taken for a tie
            self.level = -INFINITY
        self.push(key, node)

    @kernel(inline=True)
    def _is_dominated(self, cone: Cone) -> Bool:
        """Whether a known path by one end of the edge is shorter to all of the cone's interval.

        Such a path does worst at the interval's far end, so only that is tested (Xin and Wang's
        filter). The test pays only in a flood, where no heuristic holds cones back.
        """
        left, right = self.mesh.start(cone.edge), self.mesh.end(cone.edge)
        span = sub(right, left)
        depth = cross(span, sub(left, cone.root))
        if depth <= DOMINANCE_MARGIN * self.mesh.tolerance * manhattan_norm(span):
            return False  # the rays graze the edge, and where they cross it is not known
        return self._is_dominated_by(
            cone.edge, cone, cone.right, depth / cross(span, cone.right)
        ) or (
            self._is_dominated_by(
                next_edge(cone.edge), cone, cone.left, depth / cross(span, cone.left)
            )
        )

    @kernel(inline=True)
    def _is_dominated_by(self, edge: i32, cone: Cone, ray: Vec, reach: f64) -> Bool:
        known = cython.address(self.corner_nodes[self.mesh.edges[edge].vertex])
        if known.stamp != self.stamp or reach <= 0:
            return False
        sight = scale(ray, reach)
        rival = known.cost + distance(sub(self.mesh.start(edge), cone.root), sight)
        return rival + DOMINANCE_MARGIN * self.mesh.tolerance < cone.cost + norm(sight)

    @kernel
    def _corner_key(self, vertex: i32) -> f64:
        """A*'s f for a corner."""
        if self.is_flooding:
            return self.corner_nodes[vertex].cost
        left = distance(self.mesh.vertices[vertex].point, self.goal.point)
        return self.corner_nodes[vertex].cost + self.weight * max(left, self.estimate_at(vertex))

    @kernel
    def tighten(self, weight: f64) -> None:
        """Go on at a lower weight, as in ARA*: the open list is kept, with new keys."""
        while self.frontier.count > 0:
            self.frontier.count -= 1
            self.ties.push(self.frontier.entries[self.frontier.count].node)
        self.weight, self.slack, self.level = weight, weight, -INFINITY
        while self.ties.count > 0:
            node = self.ties.pop()
            if node < 0:
                self.push(self._corner_key(~node), node)
            else:
                self._push_cone(self.pool.take(node))

    @kernel(inline=True)
    def _heuristic(self, cone: Cone) -> f64:
        """A lower bound on the path from the root, through the cone's interval, to the goal.

        Only what lies beyond the edge is a guess, so only that part is weighted.
        """
        left, right = self.mesh.start(cone.edge), self.mesh.end(cone.edge)
        span = sub(right, left)
        goal = sub(self.goal.point, cone.root)
        depth = cross(span, sub(left, cone.root))
        beyond = cross(span, goal) - depth
        if beyond < 0:  # the path has to come back over the edge's line
            goal = along(goal, left_of(span), -2 * beyond / dot(span, span))
        ray = cone.left if cross(cone.left, goal) > 0 else cone.right
        bend = Vec(0, 0)  # the end of the interval that the path goes round, if any
        if (cross(cone.left, goal) > 0 or cross(goal, cone.right) > 0) and cross(span, ray) > 0:
            bend = scale(ray, depth / cross(span, ray))
        to_edge = norm(bend)
        direct = to_edge + distance(bend, goal)
        if self.weight > 1 and to_edge == 0 and cross(span, goal) > depth > 0:
            to_edge = direct * depth / cross(span, goal)
        ends = self.estimates_at_ends(cone.edge)
        ends += distance(cone.root, left) + distance(cone.root, right)
        least = max(direct, ends / 2 - self.mesh.edges[cone.edge].width)
        return least + (self.weight - 1) * (least - to_edge)

    @kernel
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        if self.keep_arrival(vertex, arrival) and arrival.turn != 0:
            self._enqueue(self._corner_key(vertex), ~vertex)

    @kernel(inline=True)
    def keep_arrival(self, vertex: i32, arrival: CornerNode) -> Bool:
        """Keep this path to the corner if it is the best yet, and return whether it is."""
        known = cython.address(self.corner_nodes[vertex])
        if known.stamp == self.stamp:
            if known.cost <= arrival.cost + self.mesh.tolerance / 1024:
                if known.turn == 0 or self._reaches_shadow(self.corner_nodes[vertex]):
                    return False
            elif not self._reaches_shadow(arrival):
                return False
        self.corner_nodes[vertex] = arrival
        return True

    @kernel
    def _reaches_shadow(self, arrival: CornerNode) -> Bool:
        """Whether the body can get round the corner from its face of arrival to the shadow.

        A narrow portal can part a corner's faces. A path to the wrong side must displace no other.
        """
        if self.width == 0:
            return True
        corner = self.mesh.start(arrival.edge)
        edge = arrival.edge
        while not is_in_shadow(
            self.mesh, arrival, sub(leading_point(self.mesh, edge, arrival.turn), corner)
        ):
            spoke = edge if arrival.turn == RIGHT else previous_edge(edge)
            if not self.is_open(spoke):
                return False
            twin = self.mesh.edges[spoke].twin
            edge = next_edge(twin) if arrival.turn == RIGHT else twin
        return True

    @kernel
    def _expand_corner(self, vertex: i32) -> i32:
        arrival = self.corner_nodes[vertex]
        if arrival.turn == 0:
            return 1
        self.corner_nodes[vertex].turn = 0
        if self.width > 0 and not self._reaches_shadow(arrival):
            self.corner_nodes[vertex].stamp = 0
        if self.records_corners:
            arrival.step = self.parents.extend(arrival.step, corner_step(arrival))
        return self.sweep_shadow(vertex, arrival)
