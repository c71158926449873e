"""A* over the portals of an overlay, for ground whose cost varies.

This approximates the weighted region problem (Mitchell and Papadimitriou, 1991). A node is a
funnel, so within one area its costs are exact. A portal is divided into slots that are short beside
the whole path, and a funnel lives while it is the cheapest to an end of some slot. At the border of
an area each slot starts a funnel of its own, from the point where the path would refract by Snell's
law.
"""

import cython
import numpy as np

from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.records import Strip, Vec
from navkit.geometry.refraction import refraction_point
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import along, distance, lerp
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location, SearchOptions
from navkit.native import INFINITY, Bool, Floats, f64, i32, kernel
from navkit.navmesh.areas.funnel_pool import FunnelPool, PortalSlots
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.records import NO_STEP, FunnelNode
from navkit.navmesh.search.corridor_search import MAX_FACES_PER_EXPANSION
from navkit.navmesh.triangles import TriangleMesh, face_of, next_edge, previous_edge
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import LandmarkHeuristic, Landmarks

SLOTS_PER_PATH = 16.0  # a slot is about this many times shorter than the whole path
MAX_SLOTS = 24.0  # of one portal
COSTLY_BORDER_SLOT_FACTOR = 2.0  # more slots where costlier ground begins, as a miss costs more
MIN_GAIN = 0.05  # the share of a slot's own cost that a new funnel must save to take it
AREA_SEARCH_WEIGHT = 1.1  # more than halves the work, and adds about 0.2% to the cost


@kernel
class AreaAStar(BestFirst):
    """The search. With no goal it is a flood, which measures costs from a landmark."""

    segment_cost: SegmentCost
    mesh: TriangleMesh  # the overlay's pieces
    source: TriangleMesh  # the mesh that they were cut from
    funnels: FunnelPool
    slots: PortalSlots
    walk_bounds: LandmarkHeuristic  # the landmark heuristic for length, on the source mesh
    cost_bounds: LandmarkHeuristic  # the one for cost under the guide rates, on the pieces
    uses_cost_bounds: Bool  # whether the second is the better guide for this query
    goal: Location  # on a piece; NOWHERE in a flood
    goal_rank: i32  # the dead-end rank of the goal's source face
    rank_mask: i32  # -1 skips the dead ends that do not hold the goal; 0 enters them all
    width: f64  # the narrowest portal that the body can pass
    weight: f64  # of the heuristic; 0 in a flood
    spacing: f64  # the length that a slot should have
    flooded: Floats  # by edge, in a flood: the least cost found to its start
    last_funnel: i32  # the node of the best path found, or NO_STEP
    estimated: i32  # the portal that the next two estimates are for, or -1
    from_start: f64  # the estimated cost to the goal from that portal's start
    from_end: f64  # likewise from its end

    def __init__(
        self, segment_cost: SegmentCost, source: TriangleMesh, landmarks: Landmarks
    ) -> None:
        BestFirst.__init__(self)
        self.segment_cost, self.mesh, self.source = segment_cost, segment_cost.mesh, source
        self.funnels, self.slots = (
            FunnelPool(source.tolerance),
            PortalSlots(3 * segment_cost.mesh.face_count),
        )
        self.walk_bounds = LandmarkHeuristic(landmarks)
        self.cost_bounds = LandmarkHeuristic(segment_cost.overlay.landmarks)

    @kernel
    def _reset(self, goal: Location, spacing: f64) -> None:
        self.restart()
        self.slots.fit(3 * self.mesh.face_count)
        self.slots.met.clear()
        self.estimated = -1
        self.slots.count = self.funnels.count = self.funnels.bend_count = 0
        self.goal, self.spacing, self.last_funnel = goal, spacing + self.mesh.tolerance, NO_STEP

    @kernel(gil=True)
    def begin_flood(self, spacing: f64) -> None:
        """Follow with `push_start` for each source. The costs end up in `flooded`."""
        self._reset(Location(Vec(0, 0), NOWHERE), spacing)
        self.flooded = np.full(3 * self.mesh.face_count, INFINITY)
        self.width = self.weight = self.rank_mask = 0

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Both ends are on pieces. `least_walk` is a lower bound on the path's length."""
        self._reset(goal, least_walk / SLOTS_PER_PATH)
        self.goal_rank, self.rank_mask = (
            self.source.ranks[self.segment_cost.overlay.source_faces[goal.cell]],
            -1,
        )
        self.width, self.weight = (
            self.mesh.min_portal_width(options.radius),
            options.weight * AREA_SEARCH_WEIGHT,
        )
        added_extent = self.walk_bounds.landmarks.added_extent
        is_guided: Bool = (
            self.segment_cost.overlay.is_guided and added_extent.low.x > added_extent.high.x
        )
        self.uses_cost_bounds = (
            is_guided and self.segment_cost.share >= 0.8 * self.segment_cost.query_filter.least
        )
        self.walk_bounds.forget()
        self.cost_bounds.forget()
        guide_rate = self.segment_cost.overlay.guide_rates[
            self.segment_cost.overlay.areas[goal.cell]
        ]
        for corner in range(3):
            edge = 3 * goal.cell + corner
            if self.uses_cost_bounds:
                cost = guide_rate * distance(self.mesh.start(edge), goal.point)
                self.cost_bounds.goal_is_near(edge, cost)
            edge = 3 * self.segment_cost.overlay.source_faces[goal.cell] + corner
            walk = distance(self.source.start(edge), goal.point)
            self.walk_bounds.goal_is_near(self.source.edges[edge].vertex, walk)
        self.push_start(start)

    @kernel
    def push_start(self, start: Location) -> None:
        rate = self.segment_cost.rate(start.cell)
        if start.cell == self.goal.cell:
            self.best = rate * distance(start.point, self.goal.point)
        root = self.funnels.add_bend(start.point, 0, NO_STEP)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            right = self.funnels.reach(root, self.mesh.start(edge), rate)
            left = self.funnels.reach(root, self.mesh.end(edge), rate)
            self._note_cost(edge, right)
            if self._is_open(edge):
                self._relax_portal(
                    FunnelNode(root, left, right, self.mesh.edges[edge].twin, NO_STEP), rate
                )

    @kernel(inline=True)
    def _is_open(self, edge: i32) -> Bool:
        if self.mesh.edges[edge].width < self.width:
            return False
        portal = self.segment_cost.overlay.source_edges[edge]
        if portal < 0 or self.source.can_pass(portal, self.width, self.goal_rank, self.rank_mask):
            return True
        return self._may_hold_short_cut(edge)

    @kernel
    def _may_hold_short_cut(self, edge: i32) -> Bool:
        """Whether the dead end beyond the edge may be worth a visit for its cheap ground.

        Such ground must be nearer to the entrance than half the entrance's width.
        """
        if not self.segment_cost.overlay.is_whole_portal(edge):
            return True
        if self.segment_cost.rate(face_of(edge)) == self.segment_cost.query_filter.least:
            return False
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        around = extent_grown(extent_around(start, end), distance(start, end) / 2)
        return self.segment_cost.overlay.shape_index.index.count_within(0, around, 0) > 0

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
        rate, behind = (
            self.segment_cost.rate(face_of(funnel.edge)),
            self.mesh.edges[funnel.edge].twin,
        )
        # A path from costly ground may run along the cheap side of the border, and go back in.
        if self.segment_cost.rate(face_of(behind)) > rate:
            self._relax_portal(
                FunnelNode(funnel.apex, funnel.apex, funnel.apex, behind, node), rate
            )
        for run in range(MAX_FACES_PER_EXPANSION):
            if face_of(funnel.edge) == self.goal.cell:
                cost = self.funnels.cost_to(funnel, self.goal.point, rate)
                if cost < self.best:
                    self.best, self.last_funnel = cost, node
            left, right = self._split_funnel(funnel, node, rate)
            left_open: Bool = self._is_open(previous_edge(funnel.edge))
            right_open: Bool = self._is_open(next_edge(funnel.edge))
            funnel = left if left_open else right
            is_last: Bool = left_open == right_open or run == MAX_FACES_PER_EXPANSION - 1
            if is_last or self.segment_cost.rate(face_of(funnel.edge)) != rate:
                if left_open:
                    self._relax_portal(left, rate)
                if right_open:
                    self._relax_portal(right, rate)
                return 3 + run
            node = self.funnels.add(funnel)
        return 1

    @kernel(inline=True)
    def _split_funnel(
        self, funnel: FunnelNode, node: i32, rate: f64
    ) -> tuple[FunnelNode, FunnelNode]:
        """The funnels through the face's two far edges, the left one first."""
        left_edge, right_edge = previous_edge(funnel.edge), next_edge(funnel.edge)
        point = self.mesh.start(left_edge)
        on_left = self.funnels.blocking_bend(funnel.left, funnel.apex, LEFT, point)
        on_right = (
            funnel.apex
            if on_left != funnel.apex
            else self.funnels.blocking_bend(funnel.right, funnel.apex, RIGHT, point)
        )
        far = self.funnels.reach(on_left if on_left != funnel.apex else on_right, point, rate)
        self._note_cost(funnel.edge, funnel.left)
        self._note_cost(right_edge, funnel.right)
        self._note_cost(left_edge, far)
        return (
            FunnelNode(on_left, funnel.left, far, self.mesh.edges[left_edge].twin, node),
            FunnelNode(on_right, far, funnel.right, self.mesh.edges[right_edge].twin, node),
        )

    @kernel(inline=True)
    def _relax_portal(self, funnel: FunnelNode, rate: f64) -> None:
        """Let the funnel compete for its portal's slots. `rate` is that of the face before."""
        if self.segment_cost.rate(face_of(funnel.edge)) == rate:
            self._relax_same_rate(funnel, rate)
        else:
            self._relax_border(funnel, rate)

    @kernel
    def _relax_same_rate(self, funnel: FunnelNode, rate: f64) -> None:
        """Queue the funnel if it is the cheapest to any of the portal's evenly spaced points."""
        left, right = self.funnels.bends[funnel.left], self.funnels.bends[funnel.right]
        length = distance(left.point, right.point)
        gaps = cython.cast(i32, min(1 + length / self.spacing, MAX_SLOTS))
        first, gap_cost = self.slots.first(funnel.edge, gaps + 1), rate * length / gaps
        key = INFINITY
        if self._claim_slot(first, left.cost, gap_cost):
            key = left.cost + self._heuristic_at_corner(funnel.edge, False, left.point)
        if self._claim_slot(first + gaps, right.cost, gap_cost):
            key = min(key, right.cost + self._heuristic_at_corner(funnel.edge, True, right.point))
        for index in range(1, gaps):
            point = lerp(left.point, right.point, index / cython.cast(f64, gaps))
            cost = self.funnels.cost_to(funnel, point, rate)
            if self._claim_slot(first + index, cost, gap_cost):
                key = min(key, cost + self._heuristic(funnel.edge, point))
        if key < INFINITY:
            self.frontier.push(key, self.funnels.add(funnel))

    @kernel
    def _relax_border(self, funnel: FunnelNode, rate: f64) -> None:
        """Start a new funnel from each slot of the border that this one wins."""
        slot = strip_around(self.mesh.start(funnel.edge), self.mesh.end(funnel.edge), 0)
        is_costlier: Bool = self.segment_cost.rate(face_of(funnel.edge)) > rate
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
            self._try_end(funnel, funnel.edge, first + count, rate)
            self._try_end(funnel, next_edge(funnel.edge), first + count + 1, rate)
        slot.length /= count
        for index in range(first, first + count):
            self._refract(funnel, slot, index, rate)
            slot.origin = along(slot.origin, slot.axis, slot.length)

    @kernel(inline=True)
    def _estimate_ends(self, edge: i32) -> None:
        """Cache the estimates at a portal's two ends, since each of its slots needs them."""
        if edge != self.estimated:
            self.estimated, self.from_start = edge, self.cost_bounds.estimate(edge)
            self.from_end = self.cost_bounds.estimate(next_edge(edge))

    @kernel(inline=True)
    def _heuristic_at_corner(self, edge: i32, is_end: Bool, point: Vec) -> f64:
        if self.weight == 0 or not self.uses_cost_bounds:
            return self._heuristic(edge, point)
        self._estimate_ends(edge)
        known = self.segment_cost.share * (self.from_end if is_end else self.from_start)
        return self.weight * max(
            known, self.segment_cost.query_filter.least * distance(point, self.goal.point)
        )

    @kernel(inline=True)
    def _claim_slot(self, index: i32, cost: f64, slot_cost: f64) -> Bool:
        """If this cost wins the slot, give the slot to the next node that is added."""
        slot = cython.address(self.slots.items[index])
        if cost + MIN_GAIN * slot_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.funnel = cost, self.funnels.count
        return True

    @kernel(inline=True)
    def _try_end(self, funnel: FunnelNode, end: i32, index: i32, rate: f64) -> None:
        """Let the path cross the border at its very end, if that is a junction."""
        if self.mesh.vertices[self.mesh.edges[end].vertex].is_reflex > 2:
            point = self.mesh.start(end)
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
        cheaper = min(rate, self.segment_cost.rate(face_of(funnel.edge)))
        near = self.funnels.bends[bend].point
        far = middle if self.goal.cell == NOWHERE else self.goal.point
        point = refraction_point(slot, near, rate, far, cheaper, slot.length / 32)
        cost = self.funnels.cost_to(funnel, point, rate)
        if self._claim_slot(index, cost + cheaper * distance(point, middle), cheaper * slot.length):
            self._start_funnel(funnel, point, cost)

    @kernel
    def _start_funnel(self, funnel: FunnelNode, point: Vec, cost: f64) -> None:
        rate = self.segment_cost.rate(face_of(funnel.edge))
        funnel.apex = self.funnels.add_bend(point, cost, NO_STEP)
        funnel.left = self.funnels.reach(funnel.apex, self.mesh.start(funnel.edge), rate)
        funnel.right = self.funnels.reach(funnel.apex, self.mesh.end(funnel.edge), rate)
        self.frontier.push(cost + self._heuristic(funnel.edge, point), self.funnels.add(funnel))

    @kernel(inline=True)
    def _heuristic(self, edge: i32, point: Vec) -> f64:
        """The weighted estimate of the cost to the goal, from a point of the edge."""
        if self.weight == 0:
            return 0
        least = self.segment_cost.query_filter.least * distance(point, self.goal.point)
        if self.uses_cost_bounds:
            rate = self.segment_cost.overlay.guide_rates[
                self.segment_cost.overlay.areas[face_of(edge)]
            ]
            self._estimate_ends(edge)
            by_start = self.from_start - rate * distance(self.mesh.vertices[edge].point, point)
            by_end = self.from_end - rate * distance(
                self.mesh.vertices[next_edge(edge)].point, point
            )
            return self.weight * max(least, self.segment_cost.share * max(by_start, by_end))
        face = self.segment_cost.overlay.source_faces[face_of(edge)]
        for side in range(3 * face, 3 * face + 3):
            known = self.walk_bounds.estimate(self.source.edges[side].vertex)
            least = max(
                least,
                self.segment_cost.query_filter.least
                * (known - distance(self.source.start(side), point)),
            )
        return self.weight * least
