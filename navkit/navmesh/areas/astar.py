"""A* over the portals between pieces, for ground whose cost varies.

This approximates the weighted region problem (Mitchell and Papadimitriou, 1991). A node is a
funnel, so within one area its costs are exact. For a body, a portal is only the part that is clear
of walls. `portal_search.py` decides which funnels live on.
"""

from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, same
from navkit.map.records import NOWHERE, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.areas.funnel_pool import funnel_between
from navkit.navmesh.areas.portal_search import PortalSearch
from navkit.navmesh.areas.records import FunnelEnd
from navkit.navmesh.records import INSIDE_FACE, NO_STEP, FunnelNode

# On a town with roads, this weight saves a quarter of the work. With 1.1, one path in seven there
# costs over 2% too much.
AREA_SEARCH_WEIGHT = 1.03
SHORT_PORTAL_SHARE = 0.125  # of the path's cost: walking along a short portal costs less than this
SLOTS_PER_PATH = 16.0  # on a long portal, a slot is about this many times shorter than the path
MIN_SHORT_CUT = 0.15  # of `short_cost`: a dead end that can save less is not worth a visit
MAX_PIECES_PER_EXPANSION = 16  # each may have to be cut first


@kernel
class AreaAStar(PortalSearch):
    """The search. With no goal it is a flood, which measures costs from a landmark."""

    goal_rank: i32  # the dead-end rank of the goal's source face
    rank_mask: i32  # -1 skips the dead ends that do not hold the goal; 0 enters them all
    last_funnel: i32  # the node of the best path found, or NO_STEP

    @kernel
    def _reset(self, goal: Location, spacing: f64) -> None:
        self.restart()
        self.slots.met.clear()
        self.slots.count = self.funnels.count = self.funnels.bend_count = 0
        self.goal, self.spacing, self.last_funnel = goal, spacing + self.mesh.tolerance, NO_STEP

    @kernel
    def begin_flood(self, spacing: f64) -> None:
        """Fill `flooded` with INFINITY, and follow with `push_start` for each source."""
        self._reset(Location(Vec(0, 0), NOWHERE), spacing)
        self.weight = self.rank_mask = 0
        self.short_cost = spacing

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Both ends are on pieces. `least_walk` is a lower bound on the path's length."""
        self._reset(goal, least_walk / SLOTS_PER_PATH)
        self.goal_rank = self.mesh.source.ranks[self.mesh.pieces[goal.cell].face]
        self.rank_mask, self.weight = -1, options.weight * AREA_SEARCH_WEIGHT
        self.spans.set_radius(options.radius)
        least_cost = self.rates.least * least_walk
        self.estimates.begin(goal, least_cost)
        walk = distance(start.point, self.mesh.corner(3 * start.cell))
        known = self.estimates.from_start(3 * start.cell) - self.rate_of(start.cell) * walk
        self.short_cost = SHORT_PORTAL_SHARE * max(known, least_cost)
        self.push_start(start)

    @kernel
    def push_start(self, start: Location) -> None:
        self.enter(start.cell)
        self.slots.fit(3 * self.mesh.face_count)
        rate = self.rate_of(start.cell)
        if start.cell == self.goal.cell:
            self.best = rate * distance(start.point, self.goal.point)
        root = self.funnels.add_bend(start.point, 0, NO_STEP)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            self.note_cost(edge, self.funnels.reach(root, self.mesh.corner(edge), rate))
            if self._is_open(edge, rate):
                funnel = self.funnel_from(root, self.mesh.edges[edge].twin, NO_STEP, rate)
                self.relax(funnel, rate)

    @kernel(inline=True)
    def _is_open(self, edge: i32, rate: f64) -> Bool:
        if self.mesh.edges[edge].width < self.spans.width:
            return False
        portal = self.mesh.source_edges[edge]
        if not (
            portal == INSIDE_FACE
            or self.mesh.source.can_pass(portal, 0, self.goal_rank, self.rank_mask)
            or self._may_hold_short_cut(edge, portal, rate)
        ):
            return False
        return self.spans.is_open(edge)

    @kernel
    def _may_hold_short_cut(self, edge: i32, portal: i32, rate: f64) -> Bool:
        """Whether the dead end beyond a portal may be worth a visit for its cheap ground.

        Such ground must be nearer to the entrance than half the entrance's width.
        """
        start, end = self.mesh.source.start(portal), self.mesh.source.end(portal)
        if not (same(start, self.mesh.start(edge)) and same(end, self.mesh.end(edge))):
            return True
        if (rate - self.rates.least) * distance(start, end) <= MIN_SHORT_CUT * self.short_cost:
            return False
        around = extent_grown(extent_around(start, end), distance(start, end) / 2)
        return self.mesh.areas.count_borders(0, around, INFINITY, 0) > 0

    # Carrying a funnel through the pieces.

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.take_up(node):
            return 1
        funnel = self.funnels.items[node]
        return self._follow(funnel, node, self.rate_of(face_of(funnel.edge)))

    @kernel(inline=True)
    def _follow(self, funnel: FunnelNode, node: i32, rate: f64) -> i32:
        """Follow the pieces that offer no choice, as far as the next fork or border."""
        run: i32 = 0
        while True:
            run += 1
            self.enter(face_of(funnel.edge))
            if face_of(funnel.edge) == self.goal.cell:
                self._offer(funnel, node, rate)
            left, right = previous_edge(funnel.edge), next_edge(funnel.edge)
            left_open: Bool = self._is_open(left, rate)
            right_open: Bool = self._is_open(right, rate)
            far = FunnelEnd(NO_STEP, 0, 0)
            if left_open or self.goal.cell == NOWHERE:
                far = self.funnels.extend(funnel, self.spans.start(left), rate)
                self.note_cost(left, far.bend)
            if not (left_open or right_open):
                return run
            leftward = rightward = funnel
            if left_open:
                leftward = self._through_left(funnel, far, left, node, rate)
            if right_open:
                if far.bend == NO_STEP or self.spans.inset(left) > 0:
                    far = self.funnels.extend(funnel, self.spans.end(right), rate)
                rightward = self._through_right(funnel, far, right, node, rate)
            onward = leftward if left_open else rightward
            if (
                left_open == right_open
                or run == MAX_PIECES_PER_EXPANSION
                or self.rate_of(face_of(onward.edge)) != rate
            ):
                break
            funnel, node = onward, self.funnels.add(onward)
        self.slots.fit(3 * self.mesh.face_count)
        if left_open:
            self.relax(leftward, rate)
        if right_open:
            self.relax(rightward, rate)
        return 1 + run

    @kernel
    def _offer(self, funnel: FunnelNode, node: i32, rate: f64) -> None:
        cost = self.funnels.cost_to(funnel, self.goal.point, rate)
        if cost < self.best:
            self.best, self.last_funnel = cost, node

    @kernel(inline=True)
    def _through_left(
        self, funnel: FunnelNode, far: FunnelEnd, edge: i32, node: i32, rate: f64
    ) -> FunnelNode:
        """The funnel carried on to the left edge of its piece. `node` is its own number."""
        twin = self.mesh.edges[edge].twin
        near = FunnelEnd(funnel.left, funnel.left, funnel.apex)
        if self.spans.inset(twin) > 0:
            near = self.funnels.extend(funnel, self.spans.start(twin), rate)
        return funnel_between(near, far, twin, node)

    @kernel(inline=True)
    def _through_right(
        self, funnel: FunnelNode, far: FunnelEnd, edge: i32, node: i32, rate: f64
    ) -> FunnelNode:
        near = FunnelEnd(funnel.right, funnel.apex, funnel.right)
        if self.spans.inset(edge) > 0:
            near = self.funnels.extend(funnel, self.spans.start(edge), rate)
        return funnel_between(far, near, self.mesh.edges[edge].twin, node)
