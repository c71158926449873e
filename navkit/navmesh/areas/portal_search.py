"""How the funnels of an `AreaAStar` compete at portals, and how they cross borders.

Each portal has slots, and a funnel lives while it is the cheapest to one of them. At the border of
an area a new funnel starts.

Most portals are short: walking along one costs little beside the whole path. They have a slot at
each end, and a short border is crossed at its middle. A long portal has slots in between too. On a
long border each starts a funnel of its own, from where the path would refract by Snell's law.

A portal's two sides share their slots, so that no funnel runs back over ground that is known. Only
a long border's do not, since a path may leave costly ground by it and then go back in.
"""

import cython

from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Strip, Vec
from navkit.geometry.refraction import refraction_point
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import along, distance, lerp, nearest_on_segment, same
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Floats, f64, i32, kernel
from navkit.navmesh.areas.clear_spans import ClearSpans
from navkit.navmesh.areas.estimates import CostEstimates
from navkit.navmesh.areas.funnel_pool import FunnelPool, PortalSlots
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.records import NO_ESTIMATE
from navkit.navmesh.records import NO_STEP, FunnelNode
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import Landmarks

SHORT_BORDER_FACTOR = 4.0  # a short border is this many times shorter than other short portals
MIN_GAIN = 0.05  # the share of a slot's own cost that a new funnel must save to take it
MAX_SLOTS = 24.0  # of one portal
COSTLY_BORDER_SLOT_FACTOR = 2.0  # more slots where costlier ground begins, as a miss costs more
DEAR = 4.0  # times the least rate


@kernel
class PortalSearch(BestFirst):
    """The open list and the slots. `AreaAStar` carries the funnels from one portal to the next."""

    mesh: PieceMesh
    rates: Rates
    spans: ClearSpans
    funnels: FunnelPool
    slots: PortalSlots
    estimates: CostEstimates
    goal: Location  # on a piece; NOWHERE in a flood
    weight: f64  # of the heuristic; 0 in a flood
    spacing: f64  # the length that a slot should have
    short_cost: f64  # a portal is short if walking along it costs less than this
    flooded: Floats  # by the pieces' vertex, in a flood: the least cost found
    from_start: f64  # the estimated cost to the goal from the start of the long portal in hand
    from_end: f64  # likewise from its end

    def __init__(self, mesh: PieceMesh, walks: Landmarks) -> None:
        BestFirst.__init__(self)
        self.mesh, self.spans = mesh, ClearSpans(mesh)
        self.funnels, self.slots = FunnelPool(), PortalSlots(0)
        self.estimates = CostEstimates(mesh, walks)

    @kernel(gil=True)
    def set_rates(self, rates: Rates) -> None:
        self.rates = rates
        self.estimates.set_rates(rates)

    @kernel(inline=True)
    def rate_of(self, piece: i32) -> f64:
        return self.rates.of(cython.address(self.mesh.pieces[piece]))

    @kernel(inline=True)
    def enter(self, piece: i32) -> None:
        if not self.mesh.pieces[piece].is_complete:
            self.mesh.complete(piece)

    @kernel(inline=True)
    def funnel_from(self, root: i32, edge: i32, previous: i32, rate: f64) -> FunnelNode:
        """The funnel from a bend that sees all of the portal."""
        left = self.funnels.reach(root, self.spans.start(edge), rate)
        right = self.funnels.reach(root, self.spans.end(edge), rate)
        return FunnelNode(root, left, right, edge, previous)

    @kernel(inline=True)
    def note_cost(self, edge: i32, bend: i32) -> None:
        if self.goal.cell == NOWHERE:
            vertex = self.mesh.edges[edge].vertex
            self.flooded[vertex] = min(self.flooded[vertex], self.funnels.bends[bend].cost)

    @kernel(inline=True)
    def _estimate(self, bend: i32, edge: i32) -> f64:
        """The estimate from the start of an edge, which is kept with the bend that lies there."""
        known = cython.address(self.funnels.bends[bend])
        if known.estimate == NO_ESTIMATE:
            known.estimate = 0 if self.goal.cell == NOWHERE else self.estimates.from_start(edge)
        return known.estimate

    @kernel(inline=True)
    def _estimate_ends(self, funnel: FunnelNode) -> None:
        self.from_start = self._estimate(funnel.left, funnel.edge)
        self.from_end = self._estimate(funnel.right, next_edge(funnel.edge))

    # Any portal, and short ones.

    @kernel(inline=True)
    def _is_short(self, funnel: FunnelNode, rate: f64, other_rate: f64) -> Bool:
        """Whether the funnel's border is short. The answer is the same from both its sides."""
        length = distance(self.spans.start(funnel.edge), self.spans.end(funnel.edge))
        return SHORT_BORDER_FACTOR * max(rate, other_rate) * length < self.short_cost

    @kernel(inline=True)
    def relax(self, funnel: FunnelNode, rate: f64) -> None:
        """Queue the funnel if it wins a slot of its portal. `rate` is that of the piece before."""
        left = cython.address(self.funnels.bends[funnel.left])
        right = cython.address(self.funnels.bends[funnel.right])
        beyond, length = self.rate_of(face_of(funnel.edge)), distance(left.point, right.point)
        is_short: Bool = rate * length < self.short_cost
        if beyond != rate:
            is_short = self._is_short(funnel, rate, beyond)
        if not is_short:
            self._estimate_ends(funnel)
            if beyond == rate:
                self._relax_long_portal(funnel, rate)
            else:
                self._relax_long_border(funnel, rate)
            return
        twin = self.mesh.edges[funnel.edge].twin
        first = self.slots.first_shared(funnel.edge, twin, 2)
        wins_left = self._claim_slot(first + (twin < funnel.edge), left.cost, rate * length)
        wins_right = self._claim_slot(first + (twin > funnel.edge), right.cost, rate * length)
        if wins_left or wins_right:
            self._estimate_ends(funnel)
            rise = self.from_end - self.from_start
            by_left = self.weight * (self.from_start + rise * self.spans.inset(funnel.edge))
            by_right = self.weight * (self.from_end - rise * self.spans.inset(twin))
            by_left = left.cost + by_left if wins_left else INFINITY
            self._open(min(by_left, right.cost + by_right if wins_right else INFINITY), funnel)

    @kernel(inline=True)
    def _claim_slot(self, index: i32, cost: f64, slot_cost: f64) -> Bool:
        """If this cost wins the slot, give the slot to the next node that is added."""
        slot = cython.address(self.slots.items[index])
        if cost + MIN_GAIN * slot_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.funnel = cost, self.funnels.count
        return True

    @kernel(inline=True)
    def _open(self, key: f64, funnel: FunnelNode) -> None:
        """Add a node, unless its key is infinite. The best new one need not go through the heap."""
        if key == INFINITY:
            return
        node = self.funnels.add(funnel)
        if key < self.least_key():
            if self.ties.count == 0:
                self.level = key
                self.ties.push(node)
                return
            key, self.level = self.level, key
            node, self.ties.items[0] = self.ties.items[0], node
        self.frontier.push(key, node)

    @kernel(inline=True)
    def take_up(self, node: i32) -> Bool:
        """Make a node ready to be carried on from its portal. False if it has lost its slots."""
        funnel = self.funnels.items[node]
        if not self.slots.is_held(funnel.edge, node):
            return False
        twin = self.mesh.edges[funnel.edge].twin
        rate, behind = self.rate_of(face_of(funnel.edge)), self.rate_of(face_of(twin))
        if behind != rate and self._is_short(funnel, rate, behind):
            self.funnels.items[node] = self._cross_short_border(funnel, behind, rate)
        elif behind > rate:  # the path may run along the cheap side of the border, and go back in
            self.from_start = self._estimate(funnel.right, twin)
            self.from_end = self._estimate(funnel.left, funnel.edge)
            self._relax_long_border(
                FunnelNode(funnel.apex, funnel.apex, funnel.apex, twin, node), rate
            )
        return True

    @kernel
    def _cross_short_border(self, funnel: FunnelNode, rate: f64, beyond: f64) -> FunnelNode:
        """Start a funnel from its middle. String pulling will find the best point."""
        point = lerp(
            self.funnels.bends[funnel.left].point, self.funnels.bends[funnel.right].point, 0.5
        )
        self.note_cost(funnel.edge, funnel.left)
        self.note_cost(next_edge(funnel.edge), funnel.right)
        root = self.funnels.add_bend(point, self.funnels.cost_to(funnel, point, rate), NO_STEP)
        onward = self._start_at(root, funnel, beyond)
        self.funnels.bends[onward.left].estimate = self.funnels.bends[funnel.left].estimate
        self.funnels.bends[onward.right].estimate = self.funnels.bends[funnel.right].estimate
        return onward

    @kernel(inline=True)
    def _start_at(self, root: i32, crossed: FunnelNode, rate: f64) -> FunnelNode:
        """The funnel from a bend on the border that another funnel has come to."""
        funnel = self.funnel_from(root, crossed.edge, crossed.previous, rate)
        self.note_cost(funnel.edge, funnel.left)
        self.note_cost(next_edge(funnel.edge), funnel.right)
        return funnel

    # Long portals.

    @kernel
    def _relax_long_portal(self, funnel: FunnelNode, rate: f64) -> None:
        """Queue the funnel if it is the cheapest to any of the portal's evenly spaced points."""
        left, right = self.funnels.bends[funnel.left].point, self.funnels.bends[funnel.right].point
        twin, length = self.mesh.edges[funnel.edge].twin, distance(left, right)
        gaps = cython.cast(i32, min(1 + length / self.spacing, MAX_SLOTS))
        first = self.slots.first_shared(funnel.edge, twin, gaps + 2)
        last = first + self.slots.items[first].slot_count - 1
        gaps = max(last - first - 1, 1)  # as the first funnel to come here had it
        key = INFINITY
        for index in range(gaps + 1):
            point = lerp(left, right, index / cython.cast(f64, gaps))
            cost = self.funnels.cost_to(funnel, point, rate)
            slot = first + (index if funnel.edge < twin else gaps - index)
            if self._claim_slot(slot, cost, rate * length / gaps):
                key = min(key, cost + self._heuristic(funnel.edge, point))
        # The last steps may cost so much that the portal needs a slot abreast of the goal.
        if rate >= DEAR * self.rates.least and self.goal.cell != NOWHERE:
            point = nearest_on_segment(left, right, self.goal.point)
            if distance(point, self.goal.point) < length + 2 * self.spacing:
                cost = self.funnels.cost_to(funnel, point, rate)
                if self._claim_slot(last, cost, 0):
                    key = min(key, cost + self._heuristic(funnel.edge, point))
        self._open(key, funnel)

    @kernel
    def _relax_long_border(self, funnel: FunnelNode, rate: f64) -> None:
        """Start a new funnel from each slot of the border that this one wins."""
        self.slots.fit(3 * self.mesh.face_count)
        start = self.spans.start(funnel.edge)
        end = self.spans.end(funnel.edge)
        slot = strip_around(start, end, 0)
        is_costlier: Bool = self.rate_of(face_of(funnel.edge)) > rate
        wanted = (COSTLY_BORDER_SLOT_FACTOR if is_costlier else 1.0) * slot.length / self.spacing
        count = cython.cast(i32, min(1 + wanted, MAX_SLOTS))
        first = self.slots.first(funnel.edge, count + 2 * is_costlier)
        if is_costlier:  # costly ground is often crossed from the very end of its border
            if self._is_junction(funnel.edge, start):
                self._try_end(funnel, start, first + count, rate)
            if self._is_junction(next_edge(funnel.edge), end):
                self._try_end(funnel, end, first + count + 1, rate)
        slot.length /= count
        for index in range(first, first + count):
            self._refract(funnel, slot, index, rate)
            slot.origin = along(slot.origin, slot.axis, slot.length)

    @kernel(inline=True)
    def _is_junction(self, edge: i32, point: Vec) -> Bool:
        """Whether a border ends, meets others or comes too near a wall, at the start of an edge."""
        self.enter(face_of(edge))
        return self.mesh.junctions[edge] != 0 or not same(point, self.mesh.corner(edge))

    @kernel(inline=True)
    def _try_end(self, funnel: FunnelNode, point: Vec, index: i32, rate: f64) -> None:
        """Let the path cross the border at its very end."""
        cost = self.funnels.cost_to(funnel, point, rate)
        if self._claim_slot(index, cost, rate * self.spacing):
            self._start_funnel(funnel, point, cost)

    @kernel
    def _refract(self, funnel: FunnelNode, slot: Strip, index: i32, rate: f64) -> None:
        """Cross the border at the point of the slot where Snell's law puts it."""
        middle = along(slot.origin, slot.axis, slot.length / 2)
        bend = self.funnels.last_bend(funnel, middle)
        if (
            self.funnels.cost_from(bend, middle, rate) - rate * slot.length / 2
            >= self.slots.items[index].cost
        ):
            return
        # Costlier ground may be only a thin strip, so it is entered heading straight on.
        cheaper = min(rate, self.rate_of(face_of(funnel.edge)))
        near = self.funnels.bends[bend].point
        far = middle if self.goal.cell == NOWHERE else self.goal.point
        onward, left = cheaper, distance(middle, far)
        if self.goal.cell != NOWHERE and left < 2 * slot.length:  # too near for slots to choose
            beyond = self.rate_of(face_of(funnel.edge))
            onward = beyond if beyond == self.rate_of(self.goal.cell) else cheaper
        point = refraction_point(slot, near, rate, far, onward, min(slot.length, self.spacing) / 32)
        cost = self.funnels.cost_to(funnel, point, rate)
        if self._claim_slot(index, cost + cheaper * distance(point, middle), cheaper * slot.length):
            self._start_funnel(funnel, point, cost)

    @kernel
    def _start_funnel(self, funnel: FunnelNode, point: Vec, cost: f64) -> None:
        root = self.funnels.add_bend(point, cost, NO_STEP)
        funnel = self._start_at(root, funnel, self.rate_of(face_of(funnel.edge)))
        self._open(cost + self._heuristic(funnel.edge, point), funnel)

    @kernel(inline=True)
    def _heuristic(self, edge: i32, point: Vec) -> f64:
        """The weighted estimate of the cost to the goal, from a point of the long portal."""
        if self.weight == 0:
            return 0
        slope = self.estimates.slope(self.rate_of(face_of(edge)))
        by_start = self.from_start - slope * distance(self.mesh.corner(edge), point)
        by_end = self.from_end - slope * distance(self.mesh.corner(next_edge(edge)), point)
        return self.weight * max(self.estimates.straight(point), max(by_start, by_end))
