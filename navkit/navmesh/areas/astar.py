"""A* over the portals of an overlay, for ground whose cost varies.

A node is a funnel, so within one area its costs are exact. A portal is divided into slots that are
short beside the whole journey, and a funnel lives while it is the cheapest to an end of one.
At a border each slot starts a funnel of its own, from the point where the way would refract.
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

SLOTS_PER_JOURNEY = 16.0
MAX_SLOTS = 24.0  # of one portal
COSTLY_BORDER_SLOT_FACTOR = 2.0  # a miss costs more where dearer ground begins
MIN_GAIN = 0.05  # of a slot's cost; keeps near ties from being redone
AREA_SEARCH_WEIGHT = 1.1  # more than halves the work, and adds about 0.2% to the cost


@kernel
class AreaAStar(BestFirst):
    segment_cost: SegmentCost
    mesh: TriangleMesh
    base: TriangleMesh
    ways: FunnelPool
    slots: PortalSlots
    walk_bounds: LandmarkHeuristic  # on the map's own faces
    cost_bounds: LandmarkHeuristic  # on the pieces, under the usual costs
    trusts_costs: Bool  # whether those are the better guide
    goal: Location
    goal_rank: i32
    rank_mask: i32
    width: f64
    weight: f64
    spacing: f64
    flooded: Floats  # if there is no goal: the least cost found to the start of each edge
    last_way: i32
    estimated: i32  # the portal whose ends the next two are for
    from_start: f64
    from_end: f64

    def __init__(self, segment_cost: SegmentCost, base: TriangleMesh, landmarks: Landmarks) -> None:
        BestFirst.__init__(self)
        self.segment_cost, self.mesh, self.base = segment_cost, segment_cost.mesh, base
        self.ways, self.slots = (
            FunnelPool(base.tolerance),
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
        self.slots.count = self.ways.count = self.ways.bend_count = 0
        self.goal, self.spacing, self.last_way = goal, spacing + self.mesh.tolerance, NO_STEP

    @kernel(gil=True)
    def begin_flood(self, spacing: f64) -> None:
        """Follow with `push_start` from each source."""
        self._reset(Location(Vec(0, 0), NOWHERE), spacing)
        self.flooded = np.full(3 * self.mesh.face_count, INFINITY)
        self.width = self.weight = self.rank_mask = 0

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Both ends are on pieces."""
        self._reset(goal, least_walk / SLOTS_PER_JOURNEY)
        self.goal_rank, self.rank_mask = (
            self.base.ranks[self.segment_cost.overlay.source_faces[goal.cell]],
            -1,
        )
        self.width, self.weight = (
            self.mesh.min_portal_width(options.radius),
            options.weight * AREA_SEARCH_WEIGHT,
        )
        added_extent = self.walk_bounds.landmarks.added_extent
        is_surveyed: Bool = (
            self.segment_cost.overlay.is_guided and added_extent.low.x > added_extent.high.x
        )
        self.trusts_costs = (
            is_surveyed and self.segment_cost.share >= 0.8 * self.segment_cost.query_filter.least
        )
        self.walk_bounds.forget()
        self.cost_bounds.forget()
        guide_rate = self.segment_cost.overlay.guide_rates[
            self.segment_cost.overlay.areas[goal.cell]
        ]
        for corner in range(3):
            edge = 3 * goal.cell + corner
            if self.trusts_costs:
                cost = guide_rate * distance(self.mesh.start(edge), goal.point)
                self.cost_bounds.goal_is_near(edge, cost)
            edge = 3 * self.segment_cost.overlay.source_faces[goal.cell] + corner
            walk = distance(self.base.start(edge), goal.point)
            self.walk_bounds.goal_is_near(self.base.edges[edge].vertex, walk)
        self.push_start(start)

    @kernel
    def push_start(self, start: Location) -> None:
        rate = self.segment_cost.rate(start.cell)
        if start.cell == self.goal.cell:
            self.best = rate * distance(start.point, self.goal.point)
        root = self.ways.add_bend(start.point, 0, NO_STEP)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            right = self.ways.reach(root, self.mesh.start(edge), rate)
            left = self.ways.reach(root, self.mesh.end(edge), rate)
            self._note_cost(edge, right)
            if self._is_open(edge):
                self._go_through(
                    FunnelNode(root, left, right, self.mesh.edges[edge].twin, NO_STEP), rate
                )

    @kernel(inline=True)
    def _is_open(self, edge: i32) -> Bool:
        if self.mesh.edges[edge].width < self.width:
            return False
        portal = self.segment_cost.overlay.source_edges[edge]
        if portal < 0 or self.base.can_pass(portal, self.width, self.goal_rank, self.rank_mask):
            return True
        return self._may_hold_short_cut(edge)

    @kernel
    def _may_hold_short_cut(self, edge: i32) -> Bool:
        """Of the dead end beyond it. Cheaper ground must be nearer than half its entrance."""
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
            self.flooded[edge] = min(self.flooded[edge], self.ways.bends[bend].cost)

    @kernel
    def expand(self, node: i32) -> i32:
        """Follow the faces that offer no choice, as far as the next fork or border."""
        way = self.ways.items[node]
        if not self.slots.is_held(way.edge, node):
            return 1
        rate, behind = self.segment_cost.rate(face_of(way.edge)), self.mesh.edges[way.edge].twin
        if (
            self.segment_cost.rate(face_of(behind)) > rate
        ):  # along the border's cheap side, and back
            self._go_through(FunnelNode(way.apex, way.apex, way.apex, behind, node), rate)
        for run in range(MAX_FACES_PER_EXPANSION):
            if face_of(way.edge) == self.goal.cell:
                cost = self.ways.cost_to(way, self.goal.point, rate)
                if cost < self.best:
                    self.best, self.last_way = cost, node
            left, right = self._ways_on(way, node, rate)
            left_open: Bool = self._is_open(previous_edge(way.edge))
            right_open: Bool = self._is_open(next_edge(way.edge))
            way = left if left_open else right
            is_last: Bool = left_open == right_open or run == MAX_FACES_PER_EXPANSION - 1
            if is_last or self.segment_cost.rate(face_of(way.edge)) != rate:
                if left_open:
                    self._go_through(left, rate)
                if right_open:
                    self._go_through(right, rate)
                return 3 + run
            node = self.ways.add(way)
        return 1

    @kernel(inline=True)
    def _ways_on(self, way: FunnelNode, node: i32, rate: f64) -> tuple[FunnelNode, FunnelNode]:
        """Through the face's two far edges, the left one first."""
        left_edge, right_edge = previous_edge(way.edge), next_edge(way.edge)
        point = self.mesh.start(left_edge)
        on_left = self.ways.blocking_bend(way.left, way.apex, LEFT, point)
        on_right = (
            way.apex
            if on_left != way.apex
            else self.ways.blocking_bend(way.right, way.apex, RIGHT, point)
        )
        far = self.ways.reach(on_left if on_left != way.apex else on_right, point, rate)
        self._note_cost(way.edge, way.left)
        self._note_cost(right_edge, way.right)
        self._note_cost(left_edge, far)
        return (
            FunnelNode(on_left, way.left, far, self.mesh.edges[left_edge].twin, node),
            FunnelNode(on_right, far, way.right, self.mesh.edges[right_edge].twin, node),
        )

    @kernel(inline=True)
    def _go_through(self, way: FunnelNode, rate: f64) -> None:
        """Compete for the way's portal. `rate` is that of the face before it."""
        if self.segment_cost.rate(face_of(way.edge)) == rate:
            self._go_on(way, rate)
        else:
            self._cross_border(way, rate)

    @kernel
    def _go_on(self, way: FunnelNode, rate: f64) -> None:
        left, right = self.ways.bends[way.left], self.ways.bends[way.right]
        length = distance(left.point, right.point)
        gaps = cython.cast(i32, min(1 + length / self.spacing, MAX_SLOTS))
        first, gap_cost = self.slots.first(way.edge, gaps + 1), rate * length / gaps
        key = INFINITY
        if self._wins(first, left.cost, gap_cost):
            key = left.cost + self._heuristic_at_corner(way.edge, False, left.point)
        if self._wins(first + gaps, right.cost, gap_cost):
            key = min(key, right.cost + self._heuristic_at_corner(way.edge, True, right.point))
        for index in range(1, gaps):
            point = lerp(left.point, right.point, index / cython.cast(f64, gaps))
            cost = self.ways.cost_to(way, point, rate)
            if self._wins(first + index, cost, gap_cost):
                key = min(key, cost + self._heuristic(way.edge, point))
        if key < INFINITY:
            self.frontier.push(key, self.ways.add(way))

    @kernel
    def _cross_border(self, way: FunnelNode, rate: f64) -> None:
        slot = strip_around(self.mesh.start(way.edge), self.mesh.end(way.edge), 0)
        is_dearer: Bool = self.segment_cost.rate(face_of(way.edge)) > rate
        count = cython.cast(
            i32,
            min(
                1 + (COSTLY_BORDER_SLOT_FACTOR if is_dearer else 1.0) * slot.length / self.spacing,
                MAX_SLOTS,
            ),
        )
        first = self.slots.first(way.edge, count + 2 * is_dearer)
        if is_dearer:  # dear ground is often crossed from the very end of its border
            self._try_end(way, way.edge, first + count, rate)
            self._try_end(way, next_edge(way.edge), first + count + 1, rate)
        slot.length /= count
        for index in range(first, first + count):
            self._refract(way, slot, index, rate)
            slot.origin = along(slot.origin, slot.axis, slot.length)

    @kernel(inline=True)
    def _estimate_ends(self, edge: i32) -> None:
        """Under the usual costs. Every slot of the portal asks."""
        if edge != self.estimated:
            self.estimated, self.from_start = edge, self.cost_bounds.estimate(edge)
            self.from_end = self.cost_bounds.estimate(next_edge(edge))

    @kernel(inline=True)
    def _heuristic_at_corner(self, edge: i32, is_end: Bool, point: Vec) -> f64:
        if self.weight == 0 or not self.trusts_costs:
            return self._heuristic(edge, point)
        self._estimate_ends(edge)
        known = self.segment_cost.share * (self.from_end if is_end else self.from_start)
        return self.weight * max(
            known, self.segment_cost.query_filter.least * distance(point, self.goal.point)
        )

    @kernel(inline=True)
    def _wins(self, index: i32, cost: f64, slot_cost: f64) -> Bool:
        """If so, the slot belongs to the next way that is added."""
        slot = cython.address(self.slots.items[index])
        if cost + MIN_GAIN * slot_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.way = cost, self.ways.count
        return True

    @kernel(inline=True)
    def _try_end(self, way: FunnelNode, end: i32, index: i32, rate: f64) -> None:
        if self.mesh.vertices[self.mesh.edges[end].vertex].is_reflex > 2:
            point = self.mesh.start(end)
            cost = self.ways.cost_to(way, point, rate)
            if self._wins(index, cost, rate * self.spacing):
                self._start_afresh(way, point, cost)

    @kernel
    def _refract(self, way: FunnelNode, slot: Strip, index: i32, rate: f64) -> None:
        middle = along(slot.origin, slot.axis, slot.length / 2)
        bend = self.ways.last_bend(way, middle)
        if (
            self.ways.cost_from(bend, middle, rate) - rate * slot.length / 2
            >= self.slots.items[index].cost
        ):
            return
        # Dearer ground may be only a thin strip, so it is entered heading straight on.
        cheaper = min(rate, self.segment_cost.rate(face_of(way.edge)))
        near = self.ways.bends[bend].point
        far = middle if self.goal.cell == NOWHERE else self.goal.point
        point = refraction_point(slot, near, rate, far, cheaper, slot.length / 32)
        cost = self.ways.cost_to(way, point, rate)
        if self._wins(index, cost + cheaper * distance(point, middle), cheaper * slot.length):
            self._start_afresh(way, point, cost)

    @kernel
    def _start_afresh(self, way: FunnelNode, point: Vec, cost: f64) -> None:
        rate = self.segment_cost.rate(face_of(way.edge))
        way.apex = self.ways.add_bend(point, cost, NO_STEP)
        way.left = self.ways.reach(way.apex, self.mesh.start(way.edge), rate)
        way.right = self.ways.reach(way.apex, self.mesh.end(way.edge), rate)
        self.frontier.push(cost + self._heuristic(way.edge, point), self.ways.add(way))

    @kernel(inline=True)
    def _heuristic(self, edge: i32, point: Vec) -> f64:
        """From a point of that edge, times the weight."""
        if self.weight == 0:
            return 0
        least = self.segment_cost.query_filter.least * distance(point, self.goal.point)
        if self.trusts_costs:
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
            known = self.walk_bounds.estimate(self.base.edges[side].vertex)
            least = max(
                least,
                self.segment_cost.query_filter.least
                * (known - distance(self.base.start(side), point)),
            )
        return self.weight * least
