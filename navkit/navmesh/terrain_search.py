"""A* over the portals of an overlay, for ground whose cost varies.

A node is a funnel, so within one area its costs are exact. A portal is divided into slots that are
short beside the whole journey, and a funnel lives while it is the cheapest to an end of one.
At a border each slot starts a funnel of its own, from the point where the way would refract.
"""

import cython
import numpy as np

from navkit.geometry.extents import extent_grown, extent_round
from navkit.geometry.records import Strip, Vec
from navkit.geometry.refraction import refraction_point
from navkit.geometry.sweeps import strip_round
from navkit.geometry.vectors import along, distance, lerp
from navkit.native import INFINITY, Bool, Floats, f64, i32, kernel
from navkit.navmesh.corridor import LONGEST_RUN
from navkit.navmesh.records import NO_STEP, Way
from navkit.navmesh.toll import Toll
from navkit.navmesh.triangles import Triangles, face_of, next_edge, previous_edge
from navkit.navmesh.ways import Slots, Ways
from navkit.search.best_first import BestFirst
from navkit.search.landmarks import LandmarkGoal, Landmarks
from navkit.space.records import LEFT, NOWHERE, RIGHT, Options, Spot

SLOTS_PER_JOURNEY = 16.0
MOST_SLOTS = 24.0  # of one portal
DEAR_FINENESS = 2.0  # a miss costs more where dearer ground begins
LEAST_GAIN = 0.05  # of a slot's cost; keeps near ties from being redone
GREED = 1.1  # more than halves the work, and adds about 0.2% to the cost


@kernel
class TerrainSearch(BestFirst):
    toll: Toll
    mesh: Triangles
    base: Triangles
    ways: Ways
    slots: Slots
    walk_bounds: LandmarkGoal  # on the map's own faces
    cost_bounds: LandmarkGoal  # on the pieces, under the usual costs
    trusts_costs: Bool  # whether those are the better guide
    goal: Spot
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

    def __init__(self, toll: Toll, base: Triangles, landmarks: Landmarks) -> None:
        BestFirst.__init__(self)
        self.toll, self.mesh, self.base = toll, toll.mesh, base
        self.ways, self.slots = Ways(base.tolerance), Slots(3 * toll.mesh.face_count)
        self.walk_bounds = LandmarkGoal(landmarks)
        self.cost_bounds = LandmarkGoal(toll.overlay.landmarks)

    @kernel
    def _reset(self, goal: Spot, spacing: f64) -> None:
        self.restart()
        self.slots.fit(3 * self.mesh.face_count)
        self.slots.met.clear()
        self.estimated = -1
        self.slots.count = self.ways.count = self.ways.bend_count = 0
        self.goal, self.spacing, self.last_way = goal, spacing + self.mesh.tolerance, NO_STEP

    @kernel(gil=True)
    def begin_flood(self, spacing: f64) -> None:
        """Follow with `set_out` from each source."""
        self._reset(Spot(Vec(0, 0), NOWHERE), spacing)
        self.flooded = np.full(3 * self.mesh.face_count, INFINITY)
        self.width = self.weight = self.rank_mask = 0

    @kernel
    def begin(self, start: Spot, goal: Spot, options: Options, least_walk: f64) -> None:
        """Both ends are on pieces."""
        self._reset(goal, least_walk / SLOTS_PER_JOURNEY)
        self.goal_rank, self.rank_mask = self.base.ranks[self.toll.overlay.bases[goal.cell]], -1
        self.width, self.weight = self.mesh.least_width(options.radius), options.weight * GREED
        paving = self.walk_bounds.landmarks.paving
        is_surveyed: Bool = self.toll.overlay.is_guided and paving.low.x > paving.high.x
        self.trusts_costs = is_surveyed and self.toll.share >= 0.8 * self.toll.tariff.least
        self.walk_bounds.forget()
        self.cost_bounds.forget()
        usual_rate = self.toll.overlay.usual_rates[self.toll.overlay.areas[goal.cell]]
        for corner in range(3):
            edge = 3 * goal.cell + corner
            if self.trusts_costs:
                cost = usual_rate * distance(self.mesh.start(edge), goal.point)
                self.cost_bounds.lies_near(edge, cost)
            edge = 3 * self.toll.overlay.bases[goal.cell] + corner
            walk = distance(self.base.start(edge), goal.point)
            self.walk_bounds.lies_near(self.base.edges[edge].vertex, walk)
        self.set_out(start)

    @kernel
    def set_out(self, start: Spot) -> None:
        rate = self.toll.rate(start.cell)
        if start.cell == self.goal.cell:
            self.best = rate * distance(start.point, self.goal.point)
        root = self.ways.add_bend(start.point, 0, NO_STEP)
        for edge in range(3 * start.cell, 3 * start.cell + 3):
            right = self.ways.reach(root, self.mesh.start(edge), rate)
            left = self.ways.reach(root, self.mesh.end(edge), rate)
            self._note_cost(edge, right)
            if self._is_open(edge):
                self._go_through(Way(root, left, right, self.mesh.edges[edge].twin, NO_STEP), rate)

    @kernel(inline=True)
    def _is_open(self, edge: i32) -> Bool:
        if self.mesh.edges[edge].width < self.width:
            return False
        portal = self.toll.overlay.base_edges[edge]
        if portal < 0 or self.base.admits(portal, self.width, self.goal_rank, self.rank_mask):
            return True
        return self._may_hold_short_cut(edge)

    @kernel
    def _may_hold_short_cut(self, edge: i32) -> Bool:
        """Of the dead end beyond it. Cheaper ground must be nearer than half its entrance."""
        if not self.toll.overlay.is_whole_portal(edge):
            return True
        if self.toll.rate(face_of(edge)) == self.toll.tariff.least:
            return False
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        around = extent_grown(extent_round(start, end), distance(start, end) / 2)
        return self.toll.overlay.imprints.index.count_within(0, around, 0) > 0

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
        rate, behind = self.toll.rate(face_of(way.edge)), self.mesh.edges[way.edge].twin
        if self.toll.rate(face_of(behind)) > rate:  # along the border's cheap side, and back
            self._go_through(Way(way.apex, way.apex, way.apex, behind, node), rate)
        for run in range(LONGEST_RUN):
            if face_of(way.edge) == self.goal.cell:
                cost = self.ways.cost_to(way, self.goal.point, rate)
                if cost < self.best:
                    self.best, self.last_way = cost, node
            left, right = self._ways_on(way, node, rate)
            left_open: Bool = self._is_open(previous_edge(way.edge))
            right_open: Bool = self._is_open(next_edge(way.edge))
            way = left if left_open else right
            is_last: Bool = left_open == right_open or run == LONGEST_RUN - 1
            if is_last or self.toll.rate(face_of(way.edge)) != rate:
                if left_open:
                    self._go_through(left, rate)
                if right_open:
                    self._go_through(right, rate)
                return 3 + run
            node = self.ways.add(way)
        return 1

    @kernel(inline=True)
    def _ways_on(self, way: Way, node: i32, rate: f64) -> tuple[Way, Way]:
        """Through the face's two far edges, the left one first."""
        left_edge, right_edge = previous_edge(way.edge), next_edge(way.edge)
        point = self.mesh.start(left_edge)
        on_left = self.ways.hider(way.left, way.apex, LEFT, point)
        on_right = (
            way.apex if on_left != way.apex else self.ways.hider(way.right, way.apex, RIGHT, point)
        )
        far = self.ways.reach(on_left if on_left != way.apex else on_right, point, rate)
        self._note_cost(way.edge, way.left)
        self._note_cost(right_edge, way.right)
        self._note_cost(left_edge, far)
        return (
            Way(on_left, way.left, far, self.mesh.edges[left_edge].twin, node),
            Way(on_right, far, way.right, self.mesh.edges[right_edge].twin, node),
        )

    @kernel(inline=True)
    def _go_through(self, way: Way, rate: f64) -> None:
        """Compete for the way's portal. `rate` is that of the face before it."""
        if self.toll.rate(face_of(way.edge)) == rate:
            self._go_on(way, rate)
        else:
            self._cross_border(way, rate)

    @kernel
    def _go_on(self, way: Way, rate: f64) -> None:
        left, right = self.ways.bends[way.left], self.ways.bends[way.right]
        length = distance(left.point, right.point)
        gaps = cython.cast(i32, min(1 + length / self.spacing, MOST_SLOTS))
        first, gap_cost = self.slots.first(way.edge, gaps + 1), rate * length / gaps
        key = INFINITY
        if self._wins(first, left.cost, gap_cost):
            key = left.cost + self._least_from_corner(way.edge, False, left.point)
        if self._wins(first + gaps, right.cost, gap_cost):
            key = min(key, right.cost + self._least_from_corner(way.edge, True, right.point))
        for index in range(1, gaps):
            point = lerp(left.point, right.point, index / cython.cast(f64, gaps))
            cost = self.ways.cost_to(way, point, rate)
            if self._wins(first + index, cost, gap_cost):
                key = min(key, cost + self._least_left(way.edge, point))
        if key < INFINITY:
            self.frontier.push(key, self.ways.add(way))

    @kernel
    def _cross_border(self, way: Way, rate: f64) -> None:
        slot = strip_round(self.mesh.start(way.edge), self.mesh.end(way.edge), 0)
        is_dearer: Bool = self.toll.rate(face_of(way.edge)) > rate
        count = cython.cast(
            i32,
            min(1 + (DEAR_FINENESS if is_dearer else 1.0) * slot.length / self.spacing, MOST_SLOTS),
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
    def _least_from_corner(self, edge: i32, is_end: Bool, point: Vec) -> f64:
        if self.weight == 0 or not self.trusts_costs:
            return self._least_left(edge, point)
        self._estimate_ends(edge)
        known = self.toll.share * (self.from_end if is_end else self.from_start)
        return self.weight * max(known, self.toll.tariff.least * distance(point, self.goal.point))

    @kernel(inline=True)
    def _wins(self, index: i32, cost: f64, slot_cost: f64) -> Bool:
        """If so, the slot belongs to the next way that is added."""
        slot = cython.address(self.slots.items[index])
        if cost + LEAST_GAIN * slot_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.way = cost, self.ways.count
        return True

    @kernel(inline=True)
    def _try_end(self, way: Way, end: i32, index: i32, rate: f64) -> None:
        if self.mesh.vertices[self.mesh.edges[end].vertex].juts > 2:
            point = self.mesh.start(end)
            cost = self.ways.cost_to(way, point, rate)
            if self._wins(index, cost, rate * self.spacing):
                self._start_afresh(way, point, cost)

    @kernel
    def _refract(self, way: Way, slot: Strip, index: i32, rate: f64) -> None:
        middle = along(slot.origin, slot.axis, slot.length / 2)
        bend = self.ways.last_bend(way, middle)
        if (
            self.ways.cost_from(bend, middle, rate) - rate * slot.length / 2
            >= self.slots.items[index].cost
        ):
            return
        # Dearer ground may be only a thin strip, so it is entered heading straight on.
        cheaper = min(rate, self.toll.rate(face_of(way.edge)))
        near = self.ways.bends[bend].point
        far = middle if self.goal.cell == NOWHERE else self.goal.point
        point = refraction_point(slot, near, rate, far, cheaper, slot.length / 32)
        cost = self.ways.cost_to(way, point, rate)
        if self._wins(index, cost + cheaper * distance(point, middle), cheaper * slot.length):
            self._start_afresh(way, point, cost)

    @kernel
    def _start_afresh(self, way: Way, point: Vec, cost: f64) -> None:
        rate = self.toll.rate(face_of(way.edge))
        way.apex = self.ways.add_bend(point, cost, NO_STEP)
        way.left = self.ways.reach(way.apex, self.mesh.start(way.edge), rate)
        way.right = self.ways.reach(way.apex, self.mesh.end(way.edge), rate)
        self.frontier.push(cost + self._least_left(way.edge, point), self.ways.add(way))

    @kernel(inline=True)
    def _least_left(self, edge: i32, point: Vec) -> f64:
        """From a point of that edge, times the weight."""
        if self.weight == 0:
            return 0
        least = self.toll.tariff.least * distance(point, self.goal.point)
        if self.trusts_costs:
            rate = self.toll.overlay.usual_rates[self.toll.overlay.areas[face_of(edge)]]
            self._estimate_ends(edge)
            by_start = self.from_start - rate * distance(self.mesh.vertices[edge].point, point)
            by_end = self.from_end - rate * distance(
                self.mesh.vertices[next_edge(edge)].point, point
            )
            return self.weight * max(least, self.toll.share * max(by_start, by_end))
        face = self.toll.overlay.bases[face_of(edge)]
        for side in range(3 * face, 3 * face + 3):
            known = self.walk_bounds.estimate(self.base.edges[side].vertex)
            least = max(
                least, self.toll.tariff.least * (known - distance(self.base.start(side), point))
            )
        return self.weight * least
