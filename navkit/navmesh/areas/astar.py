"""A* over the portals between pieces, for ground whose cost varies.

This approximates the weighted region problem (Mitchell and Papadimitriou, 1991). A node is a
funnel, so within one area its costs are exact. A portal is divided into slots that are short beside
the whole path, and a funnel lives while it is the cheapest to an end of some slot. At the border of
an area each slot starts a funnel of its own, from the point where the path would refract by Snell's
law. For a body, a portal is only the part where it is clear of walls.
"""

import cython
import numpy as np

from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.records import Strip, Vec
from navkit.geometry.refraction import refraction_point
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import along, distance, lerp, nearest_on_segment, same
from navkit.map.records import NOWHERE, Location, SearchOptions
from navkit.native import INFINITY, Bool, Floats, f64, i32, kernel
from navkit.navmesh.areas.clear_spans import ClearSpans
from navkit.navmesh.areas.estimates import CostEstimates, CostGuide
from navkit.navmesh.areas.funnel_pool import FunnelPool, PortalSlots
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.records import INSIDE_FACE, NO_STEP, FunnelNode
from navkit.navmesh.search.corridor_search import MAX_FACES_PER_EXPANSION
from navkit.navmesh.triangles import face_of, next_edge, previous_edge
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import Landmarks

SLOTS_PER_PATH = 16.0  # a slot is about this many times shorter than the whole path
MAX_SLOTS = 24.0  # of one portal
COSTLY_BORDER_SLOT_FACTOR = 2.0  # more slots where costlier ground begins, as a miss costs more
MIN_GAIN = 0.05  # the share of a slot's own cost that a new funnel must save to take it
DEAR = 4.0  # times the least rate
AREA_SEARCH_WEIGHT = 1.1  # more than halves the work, and adds about 0.2% to the cost


@kernel
class AreaAStar(BestFirst):
    """The search. With no goal it is a flood, which measures costs from a landmark."""

    mesh: PieceMesh
    rates: Rates
    spans: ClearSpans
    funnels: FunnelPool
    slots: PortalSlots
    estimates: CostEstimates
    goal: Location  # on a piece; NOWHERE in a flood
    goal_rank: i32  # the dead-end rank of the goal's source face
    rank_mask: i32  # -1 skips the dead ends that do not hold the goal; 0 enters them all
    weight: f64  # of the heuristic; 0 in a flood
    spacing: f64  # the length that a slot should have
    flooded: Floats  # by edge, in a flood: the least cost found to its start
    last_funnel: i32  # the node of the best path found, or NO_STEP
    estimated: i32  # the portal that the next two estimates are for, or -1
    from_start: f64  # the estimated cost to the goal from that portal's start
    from_end: f64  # likewise from its end

    def __init__(self, mesh: PieceMesh, walks: Landmarks, guide: CostGuide | None) -> None:
        BestFirst.__init__(self)
        self.mesh, self.spans = mesh, ClearSpans(mesh)
        self.funnels, self.slots = FunnelPool(mesh.tolerance), PortalSlots(0)
        self.estimates = CostEstimates(mesh, walks, guide)

    @kernel
    def _reset(self, goal: Location, spacing: f64) -> None:
        self.restart()
        self.slots.met.clear()
        self.estimated = -1
        self.slots.count = self.funnels.count = self.funnels.bend_count = 0
        self.goal, self.spacing, self.last_funnel = goal, spacing + self.mesh.tolerance, NO_STEP

    @kernel(gil=True)
    def begin_flood(self, spacing: f64) -> None:
        """Follow with `push_start` for each source. The costs end up in `flooded`."""
        self._reset(Location(Vec(0, 0), NOWHERE), spacing)
        self.flooded = np.full(3 * self.mesh.face_count, INFINITY)
        self.weight = self.rank_mask = 0

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Both ends are on pieces. `least_walk` is a lower bound on the path's length."""
        self._reset(goal, least_walk / SLOTS_PER_PATH)
        self.goal_rank = self.mesh.source.ranks[self.mesh.pieces[goal.cell].face]
        self.rank_mask, self.weight = -1, options.weight * AREA_SEARCH_WEIGHT
        self.spans.set_radius(options.radius)
        self.estimates.begin(goal)
        self.push_start(start)

    @kernel(inline=True)
    def _rate(self, piece: i32) -> f64:
        return self.rates.of(cython.address(self.mesh.pieces[piece]))

    @kernel(inline=True)
    def _enter(self, piece: i32) -> None:
        if not self.mesh.pieces[piece].is_complete:
            self.mesh.complete(piece)
        self.slots.fit(3 * self.mesh.face_count)

    @kernel
    def push_start(self, start: Location) -> None:
        self._enter(start.cell)
        rate = self._rate(start.cell)
        if start.cell == self.goal.cell:
            self.best = rate * distance(start.point, self.goal.point)
        root = self.funnels.add_bend(start.point, 0, NO_STEP)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            self._note_cost(edge, self.funnels.reach(root, self.mesh.start(edge), rate))
            if self._is_open(edge):
                around = FunnelNode(root, root, root, edge, NO_STEP)
                self._relax_portal(self._through(around, edge, NO_STEP, rate), rate)

    @kernel(inline=True)
    def _is_open(self, edge: i32) -> Bool:
        if self.mesh.edges[edge].width < self.spans.width:
            return False
        portal = self.mesh.source_edges[edge]
        if not (
            portal == INSIDE_FACE
            or self.mesh.source.can_pass(portal, 0, self.goal_rank, self.rank_mask)
            or self._may_hold_short_cut(edge, portal)
        ):
            return False
        return self.spans.is_open(edge)

    @kernel
    def _may_hold_short_cut(self, edge: i32, portal: i32) -> Bool:
        """Whether the dead end beyond a portal may be worth a visit for its cheap ground.

        Such ground must be nearer to the entrance than half the entrance's width.
        """
        start, end = self.mesh.source.start(portal), self.mesh.source.end(portal)
        if not (same(start, self.mesh.start(edge)) and same(end, self.mesh.end(edge))):
            return True
        if self._rate(face_of(edge)) == self.rates.least:
            return False
        around = extent_grown(extent_around(start, end), distance(start, end) / 2)
        return self.mesh.areas.count_borders(0, around, INFINITY, 0) > 0

    @kernel(inline=True)
    def _note_cost(self, edge: i32, bend: i32) -> None:
        if self.goal.cell == NOWHERE:
            self.flooded[edge] = min(self.flooded[edge], self.funnels.bends[bend].cost)

    @kernel
    def expand(self, node: i32) -> i32:
        """Follow the faces that offer no choice, as far as the next fork or border."""
        funnel = self.funnels.items[node]
        if not self.slots.is_held(funnel.edge, node):
            return 1
        rate, behind = self._rate(face_of(funnel.edge)), self.mesh.edges[funnel.edge].twin
        # A path from costly ground may run along the cheap side of the border, and go back in.
        if self._rate(face_of(behind)) > rate:
            self._relax_portal(
                FunnelNode(funnel.apex, funnel.apex, funnel.apex, behind, node), rate
            )
        for run in range(MAX_FACES_PER_EXPANSION):
            self._enter(face_of(funnel.edge))
            if face_of(funnel.edge) == self.goal.cell:
                cost = self.funnels.cost_to(funnel, self.goal.point, rate)
                if cost < self.best:
                    self.best, self.last_funnel = cost, node
            left, right = previous_edge(funnel.edge), next_edge(funnel.edge)
            if self.goal.cell == NOWHERE:
                self._note_corners(funnel, rate)
            left_open: Bool = self._is_open(left)
            right_open: Bool = self._is_open(right)
            if left_open == right_open:
                if left_open:
                    self._relax_portal(self._through(funnel, left, node, rate), rate)
                    self._relax_portal(self._through(funnel, right, node, rate), rate)
                return 3 + run
            funnel = self._through(funnel, left if left_open else right, node, rate)
            if run == MAX_FACES_PER_EXPANSION - 1 or self._rate(face_of(funnel.edge)) != rate:
                self._relax_portal(funnel, rate)
                return 3 + run
            node = self.funnels.add(funnel)
        return 1

    @kernel
    def _note_corners(self, funnel: FunnelNode, rate: f64) -> None:
        far = previous_edge(funnel.edge)
        self._note_cost(funnel.edge, funnel.left)
        self._note_cost(next_edge(funnel.edge), funnel.right)
        self._note_cost(far, self.funnels.bend_at(funnel, self.mesh.start(far), rate))

    @kernel(inline=True)
    def _through(self, funnel: FunnelNode, edge: i32, node: i32, rate: f64) -> FunnelNode:
        """The funnel carried on to an open edge of its face. `node` is its own number."""
        left = self.funnels.bend_at(funnel, self.spans.end(edge), rate)
        right = self.funnels.bend_at(funnel, self.spans.start(edge), rate)
        apex = self.funnels.common_bend(left, right)
        return FunnelNode(apex, left, right, self.mesh.edges[edge].twin, node)

    @kernel(inline=True)
    def _relax_portal(self, funnel: FunnelNode, rate: f64) -> None:
        """Let the funnel compete for its portal's slots. `rate` is that of the face before."""
        if self._rate(face_of(funnel.edge)) == rate:
            self._relax_same_rate(funnel, rate)
        else:
            self._relax_border(funnel, rate)

    @kernel
    def _relax_same_rate(self, funnel: FunnelNode, rate: f64) -> None:
        """Queue the funnel if it is the cheapest to any of the portal's evenly spaced points."""
        left, right = self.funnels.bends[funnel.left], self.funnels.bends[funnel.right]
        length = distance(left.point, right.point)
        gaps = cython.cast(i32, min(1 + length / self.spacing, MAX_SLOTS))
        has_last: Bool = self._is_dear_near_goal(left.point, rate, length)
        first, gap_cost = self.slots.first(funnel.edge, gaps + 1 + has_last), rate * length / gaps
        key = INFINITY
        if has_last:
            point = nearest_on_segment(left.point, right.point, self.goal.point)
            cost = self.funnels.cost_to(funnel, point, rate)
            if self._claim_slot(first + gaps + 1, cost, 0):
                key = cost + self._heuristic(funnel.edge, point)
        if self._claim_slot(first, left.cost, gap_cost):
            key = min(key, left.cost + self._heuristic(funnel.edge, left.point))
        if self._claim_slot(first + gaps, right.cost, gap_cost):
            key = min(key, right.cost + self._heuristic(funnel.edge, right.point))
        for index in range(1, gaps):
            point = lerp(left.point, right.point, index / cython.cast(f64, gaps))
            cost = self.funnels.cost_to(funnel, point, rate)
            if self._claim_slot(first + index, cost, gap_cost):
                key = min(key, cost + self._heuristic(funnel.edge, point))
        if key < INFINITY:
            self.frontier.push(key, self.funnels.add(funnel))

    @kernel(inline=True)
    def _is_dear_near_goal(self, point: Vec, rate: f64, length: f64) -> Bool:
        """Whether the last steps cost so much that a portal needs a slot abreast of the goal."""
        if rate < DEAR * self.rates.least or self.goal.cell == NOWHERE:
            return False
        return distance(point, self.goal.point) < length + 2 * self.spacing

    @kernel
    def _relax_border(self, funnel: FunnelNode, rate: f64) -> None:
        """Start a new funnel from each slot of the border that this one wins."""
        start = self.spans.start(funnel.edge)
        end = self.spans.end(funnel.edge)
        slot = strip_around(start, end, 0)
        is_costlier: Bool = self._rate(face_of(funnel.edge)) > rate
        count = cython.cast(
            i32,
            min(
                1
                + (COSTLY_BORDER_SLOT_FACTOR if is_costlier else 1.0) * slot.length / self.spacing,
                MAX_SLOTS,
            ),
        )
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
    def _claim_slot(self, index: i32, cost: f64, slot_cost: f64) -> Bool:
        """If this cost wins the slot, give the slot to the next node that is added."""
        slot = cython.address(self.slots.items[index])
        if cost + MIN_GAIN * slot_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.funnel = cost, self.funnels.count
        return True

    @kernel(inline=True)
    def _is_junction(self, edge: i32, point: Vec) -> Bool:
        """Whether a border ends, meets others or comes too near a wall, at the start of an edge."""
        self._enter(face_of(edge))
        return self.mesh.junctions[edge] != 0 or not same(point, self.mesh.start(edge))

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
        cheaper = min(rate, self._rate(face_of(funnel.edge)))
        near = self.funnels.bends[bend].point
        far = middle if self.goal.cell == NOWHERE else self.goal.point
        onward, left = cheaper, distance(middle, far)
        if self.goal.cell != NOWHERE and left < 2 * slot.length:  # too near for slots to choose
            beyond = self._rate(face_of(funnel.edge))
            onward = beyond if beyond == self._rate(self.goal.cell) else cheaper
        point = refraction_point(slot, near, rate, far, onward, min(slot.length, self.spacing) / 32)
        cost = self.funnels.cost_to(funnel, point, rate)
        if self._claim_slot(index, cost + cheaper * distance(point, middle), cheaper * slot.length):
            self._start_funnel(funnel, point, cost)

    @kernel
    def _start_funnel(self, funnel: FunnelNode, point: Vec, cost: f64) -> None:
        rate = self._rate(face_of(funnel.edge))
        funnel.apex = self.funnels.add_bend(point, cost, NO_STEP)
        funnel.left = self.funnels.reach(funnel.apex, self.spans.start(funnel.edge), rate)
        funnel.right = self.funnels.reach(funnel.apex, self.spans.end(funnel.edge), rate)
        self.frontier.push(cost + self._heuristic(funnel.edge, point), self.funnels.add(funnel))

    @kernel(inline=True)
    def _heuristic(self, edge: i32, point: Vec) -> f64:
        """The weighted estimate of the cost to the goal, from a point of the edge."""
        if self.weight == 0:
            return 0
        if edge != self.estimated:  # each of a portal's slots needs these
            self.estimated, self.from_start = edge, self.estimates.from_start(edge)
            self.from_end = self.estimates.from_start(next_edge(edge))
        slope = self.estimates.slope(self._rate(face_of(edge)))
        by_start = self.from_start - slope * distance(self.mesh.vertices[edge].point, point)
        by_end = self.from_end - slope * distance(self.mesh.vertices[next_edge(edge)].point, point)
        straight = self.rates.least * distance(point, self.goal.point)
        return self.weight * max(straight, max(by_start, by_end))
