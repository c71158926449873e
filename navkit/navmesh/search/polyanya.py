"""The shortest path at any angle: A* over corners, which find each other by cones of sight.

This follows Polyanya (Cui, Harabor and Grastien, 2017). There a node is an interval of an edge with
a root, which is our cone. Here corners are nodes of their own too, so each is expanded once for all
the paths that turn round it, and landmarks can guide the search.

A shortest path bends only round reflex corners, and only into a corner's shadow: the ground that
the corner hides from the previous bend. So expanding a corner sends cones through its shadow, face
by face. A face's apex splits a cone in two, and is itself reached if it is a corner that the line
of sight can wrap. Cones only move away from their root, and a corner is expanded again only at a
lower cost, so the search always ends.

In the open list, a cone is its index in the pool and a corner is the complement of its vertex.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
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
from navkit.navmesh.search.corridor_search import (
    MAX_FACES_PER_EXPANSION,
    CorridorSearch,
    ParentTree,
)
from navkit.navmesh.search.shadows import is_in_shadow, leading_point, wrap_side
from navkit.navmesh.search.visibility import CornerVisibility
from navkit.navmesh.triangles import TriangleMesh, face_of, has_ledges, next_edge, previous_edge
from navkit.search.landmarks import Landmarks

MISS_PENALTY = 3.0  # times the distance by which a cone misses a corner; more than a detour adds
DOMINANCE_MARGIN = 1024.0  # in tolerances: far more than rounding can explain


@kernel
class PolyanyaSearch(CorridorSearch):
    """The search. With no goal it is a flood, which measures landmarks or visibility."""

    corner_nodes: CornerNodeArray  # by vertex
    stamp: i32  # grows with each search, which voids the nodes of the last
    inner_goal: Vec  # the goal moved into its face, from which it may be a tolerance away
    # If set, the search records what one shadow holds, and stops there.
    visibility: CornerVisibility | None
    is_flooding: Bool  # whether it measures the distance to every vertex, with no goal
    is_watching: Bool  # whether `watch` is called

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
    def begin_shadow(self, vertex: i32, turn: i32) -> None:
        """Flood a corner's widest shadow on one side: that of a path along its other wall."""
        self.begin_flood()
        corner = self.mesh.vertices[vertex]
        behind = self.mesh.vertices[corner.before if turn == RIGHT else corner.after]
        edge = next_edge(behind.wall) if turn == RIGHT else corner.wall
        heading = sub(corner.point, behind.point)
        self.corner_nodes[vertex] = CornerNode(0, heading, edge, NO_STEP, turn, self.stamp)
        self.push(0, ~vertex)

    @kernel
    def finds_corners(self, options: SearchOptions) -> Bool:
        """True for a point's exact path, except among ledges, where heights need the faces."""
        is_exact: Bool = options.radius == 0 and options.weight == 1
        return is_exact and not (has_ledges(self.mesh) or self.mesh.is_lazy)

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
    def expand(self, node: i32) -> i32:
        if node < 0:
            return self._expand_corner(~node)
        cone = self.pool.take(node)
        if manhattan_norm(cone.left) == 0:  # a cone without rays has its root in its face
            self._expand_start_face(cone, 2)
            return 1
        return self._expand_cone(cone)

    @kernel
    def _expand_cone(self, cone: Cone) -> i32:
        """Carry a cone from face to face, until it ends or forks. Returns the work done."""
        tolerance = self.mesh.tolerance
        for run in range(MAX_FACES_PER_EXPANSION):
            if face_of(cone.edge) == self.goal.cell:
                self._look_for_goal(cone)
            elif self.visibility is not None:
                self.visibility.add_view(face_of(cone.edge), cone.left, cone.right)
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

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        if self.is_flooding and self.visibility is None and self._is_dominated(cone):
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
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        """Keep this path to the corner, and queue the corner, if the path is the best yet."""
        known = cython.address(self.corner_nodes[vertex])
        if known.stamp == self.stamp:
            if known.cost <= arrival.cost + self.mesh.tolerance / 1024:
                if known.turn == 0 or self._reaches_shadow(self.corner_nodes[vertex]):
                    return
            elif not self._reaches_shadow(arrival):
                return
        self.corner_nodes[vertex] = arrival
        if arrival.turn != 0 and self.visibility is not None:
            self.visibility.add_visible_corner(vertex, arrival)
        elif arrival.turn != 0:
            self._enqueue(self._corner_key(vertex), ~vertex)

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
        """Turn round the corner from the face of arrival to its wall, with a cone in each face."""
        arrival = self.corner_nodes[vertex]
        if arrival.turn == 0:
            return 1
        self.corner_nodes[vertex].turn = 0
        rightward: Bool = arrival.turn == RIGHT
        corner = self.mesh.vertices[vertex].point
        cone = Cone(corner, arrival.heading, arrival.heading, arrival.cost, 0, arrival.step)
        if self.records_corners:
            cone.step = self.parents.extend(cone.step, vertex)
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
                if self.visibility is not None:
                    self.visibility.add_view(face_of(edge), cone.left, cone.right)
                self._see(cone, from_leading)
                work += self._expand_through(cone, next_edge(edge))
                trailing = leading
            elif dot(leading, arrival.heading) > 0 and not is_in_shadow(
                self.mesh, arrival, scale(leading, -1)
            ):  # that corner lies straight ahead, on the border of the shadow
                self._see(cone, from_leading)
            spoke = edge if rightward else previous_edge(edge)
            if not self.is_open(spoke):
                if self.width > 0 and not is_shaded:
                    self.corner_nodes[vertex].stamp = 0  # see `_reaches_shadow`
                return work
            self.cross_edge(cython.address(cone), spoke)
            edge = next_edge(cone.edge) if rightward else cone.edge

    @kernel(inline=True)
    def _expand_through(self, cone: Cone, rim: i32) -> i32:
        if not self.is_open(rim):
            return 0
        self.cross_edge(cython.address(cone), rim)
        return self._expand_cone(cone)
