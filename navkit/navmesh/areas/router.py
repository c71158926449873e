"""Runs one path query on the pieces, in stages that can pause when the budget is spent.

1. SEARCHING: `AreaAStar` finds a corridor of pieces.
2. STRING_PULLING: `AreaStringPuller` finds the cheapest line through it. A point's path ends here.
3. WIDENING: between its bends in open ground, the path is led round the corners of the walls.
4. MEASURING: the cost of the finished path is summed.

Where all the ground that is allowed costs the same, SEARCHING_BY_LENGTH runs the mesh's usual
router on the pieces instead. It also takes over if rounding defeats the first stage.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, append_vecs
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.query.interfaces import Router
from navkit.map.query.widen import PivotList, Widener
from navkit.map.records import NOWHERE, Location, Pivot, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.pinned_corridor import PinnedCorridor
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.areas.string_pulling import AreaStringPuller
from navkit.navmesh.records import (
    ASTAR,
    EXACT,
    MEASURING,
    NO_STEP,
    ROUTED,
    SEARCHING,
    SEARCHING_BY_LENGTH,
    STRING_PULLING,
    WIDENING,
)
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import Landmarks


@kernel
class AreaRouter(Router):
    """The router that a `MeshRouter` hands a query to if its costs vary, or it forbids areas.

    It takes and gives the mesh's own faces.
    """

    mesh: PieceMesh
    by_length: Router  # on the pieces
    is_uniform: Bool  # whether all the pieces cost the same
    segment_cost: SegmentCost
    search: AreaAStar
    corridor: PinnedCorridor  # pinned at the borders of areas
    puller: AreaStringPuller
    steps: IntList  # scratch space for reversing the search's nodes
    leg: PivotList  # the bends that the widener has in hand; all but its ends are corners
    widener: Widener
    start: Location  # on a piece, as is the goal
    goal: Location
    options: SearchOptions
    revision: i64  # the mesh's, when the query began
    measured_to: Location  # how far MEASURING has got
    stage: i32  # see the top of this file
    cursor: i32  # the index of the next bend or point, depending on the stage

    def __init__(self, mesh: PieceMesh, walks: Landmarks, by_length: Router) -> None:
        Router.__init__(self)
        self.mesh, self.by_length, self.segment_cost = mesh, by_length, SegmentCost(mesh)
        self.search = AreaAStar(mesh, walks)
        self.corridor = PinnedCorridor(self.search.spans)
        self.puller = AreaStringPuller(self.segment_cost, self.corridor)
        self.steps, self.leg = IntList(), PivotList()
        sides = self.corridor.funnel.sides
        self.widener = Widener(self.segment_cost.wall_query, sides, self.leg, VecList())

    @kernel(gil=True)
    def set_rates(self, rates: Rates | None) -> None:
        self.is_uniform = rates is None
        if rates is not None:
            self.segment_cost.rates = rates
            self.search.set_rates(rates)

    @kernel
    def begin_within(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Like `begin`, given a lower bound on the path's length."""
        self.start = self.mesh.inner_location(start)
        self.goal = self.mesh.inner_location(goal)
        self.options, self.revision = options, self.mesh.revision
        self.points.count = self.cells.count = self.expanded = 0
        if NOWHERE in (self.start.cell, self.goal.cell):
            self.stage = ROUTED
        elif self.is_uniform:
            self._begin_by_length()
        else:
            self.search.begin(self.start, self.goal, options, least_walk)
            self.stage = SEARCHING

    @kernel
    def _begin_by_length(self) -> None:
        options = self.options
        if options.algorithm == ASTAR:  # its corridor could pass a vertex in open ground either way
            options.algorithm = EXACT
        self.by_length.begin(self.start, self.goal, options)
        self.stage = SEARCHING_BY_LENGTH

    @kernel
    def advance(self, budget: Budget) -> Bool:
        self.mesh.follow()
        if self.revision != self.mesh.revision and self.stage != ROUTED:
            self.is_stale, self.stage = True, ROUTED
        while self.stage != ROUTED:
            if budget.is_spent():
                return False
            if self.stage == SEARCHING and self.search.advance(budget):
                budget.spend(self._trace())
            elif self.stage == STRING_PULLING and self.puller.advance(budget):
                self._end_pulling()
            elif self.stage == WIDENING and self.widener.advance(budget):
                append_vecs(self.points, self.widener.points, 1, self.widener.points.count)
                self._begin_leg()
            elif self.stage == SEARCHING_BY_LENGTH and self.by_length.advance(budget):
                self._end_by_length()
            elif self.stage == MEASURING:
                budget.spend(self._measure())
        return True

    @kernel
    def _trace(self) -> i32:
        """Read the corridor back from the search. Returns the work done."""
        self.expanded = self.search.expanded
        if self.search.best == INFINITY:
            self._begin_by_length()
            return 1
        self.corridor.portals.count = self.corridor.pins.count = 0
        number = self.search.last_funnel
        while number != NO_STEP:
            self.steps.push(number)
            number = self.search.funnels.items[number].previous
        self.corridor.pin(self.start, 0)
        face: i32 = self.start.cell
        while self.steps.count > 0:
            funnel = self.search.funnels.items[self.steps.pop()]
            self.corridor.portals.push(funnel.edge)
            if self.segment_cost.rate(face_of(funnel.edge)) != self.segment_cost.rate(face):
                crossing = self.search.funnels.bends[funnel.apex].point
                self.corridor.pin(
                    Location(crossing, face_of(funnel.edge)), self.corridor.portals.count
                )
            face = face_of(funnel.edge)
        self.corridor.pin(self.goal, self.corridor.portals.count)
        self.puller.begin()
        self.stage = STRING_PULLING
        return 1 + self.corridor.portals.count // 8

    @kernel
    def _end_pulling(self) -> None:
        self._add_cell(self.start.cell)
        for index in range(self.corridor.portals.count):
            self._add_cell(face_of(self.corridor.portals.items[index]))
        if self.options.radius > 0:
            self.points.push(self.start.point)
            self.cursor = 0
            self._begin_leg()
            return
        for index in range(self.puller.bends.count):
            self.points.push(self.puller.bends.items[index].point)
        self.cost, self.stage = self.puller.cost, ROUTED

    @kernel(inline=True)
    def _add_cell(self, piece: i32) -> None:
        face = self.mesh.pieces[piece].face
        if self.cells.count == 0 or self.cells.items[self.cells.count - 1] != face:
            self.cells.push(face)

    @kernel
    def _begin_leg(self) -> None:
        """Start to widen the leg from the bend at `cursor`, or else to measure the path."""
        if self.cursor == self.puller.bends.count - 1:
            self._begin_measuring()
            return
        self.leg.count = 0
        self._add_leg_end()
        self.cursor += 1
        while self._is_round_corner(self.puller.bends.items[self.cursor]):
            bend = self.puller.bends.items[self.cursor]
            if bend.corner != self.leg.items[self.leg.count - 1].corner:
                bend.point = self.mesh.vertices[bend.corner].point
                self.leg.push(bend)
            self.cursor += 1
        self._add_leg_end()
        self.widener.begin(self.options.radius)
        self.stage = WIDENING

    @kernel(inline=True)
    def _add_leg_end(self) -> None:
        bend = self.puller.bends.items[self.cursor]
        self.leg.push(Pivot(bend.point, Vec(0, 0), -1, bend.cell, 0))

    @kernel(inline=True)
    def _is_round_corner(self, bend: Pivot) -> Bool:
        """Whether the body touches a wall's corner there. If so, the widener draws the turn."""
        if bend.side == 0 or not self.mesh.vertices[bend.corner].is_reflex:
            return False
        gap = distance(bend.point, self.mesh.vertices[bend.corner].point)
        return gap <= self.options.radius + self.mesh.tolerance

    @kernel
    def _end_by_length(self) -> None:
        append_vecs(self.points, self.by_length.points, 0, self.by_length.points.count)
        for index in range(self.by_length.cells.count):
            self._add_cell(self.by_length.cells.items[index])
        self.cost, self.expanded, self.stage = self.by_length.cost, self.by_length.expanded, ROUTED
        if not self.is_uniform:
            self._begin_measuring()

    @kernel
    def _begin_measuring(self) -> None:
        self.measured_to, self.cursor, self.cost, self.stage = self.start, 1, 0, MEASURING

    @kernel
    def _measure(self) -> i32:
        if self.cursor >= self.points.count:
            self.stage = ROUTED
            return 1
        self.cost += self.segment_cost.line_cost(
            cython.address(self.measured_to), self.points.items[self.cursor]
        )
        self.cursor += 1
        return 1 + self.segment_cost.wall_query.gathered.count // 2
