"""A walk over a grid: choose a search, trace its way back, lay it out, and smooth it."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown, nearest_in_extent
from navkit.geometry.records import Extent, Vec
from navkit.grid.boards import Boards
from navkit.grid.cell_search import CellSearch
from navkit.grid.cells import ROOT_TWO, CellCosts, CellTable
from navkit.grid.clusters import Clusters, GateSearch
from navkit.grid.jumps import JumpSearch
from navkit.grid.ledger import GridSearch, Ledger
from navkit.grid.lines import LEAST_BERTH, Smoother, cost_of_line
from navkit.grid.records import (
    BY_ANY,
    BY_CLUSTERS,
    BY_GATES,
    BY_JUMPS,
    BY_THETA,
    CHECKING,
    FITTING_ESTIMATE,
    JUMPING,
    LAID,
    LANDMARKS,
    LAYING,
    LEAPING,
    SCANNING_ENDS,
    SETTING_OUT,
    SKETCHING,
    SMOOTHING,
    STEPPING,
    UNWINDING,
    Tile,
)
from navkit.grid.shortcuts import Ends, LeapSearch, LookUp
from navkit.grid.subgoals import Subgoals
from navkit.grid.track import Track
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.space.ground import Tariff
from navkit.space.parts import Router
from navkit.space.path import drop_needless_points
from navkit.space.records import TO_THE_POINTS, WORK_PER_QUERY, Options, Spot

# A near goal is first tried by a few jumps, since finding the ends scans two whole rooms.
NEAR_GOAL = 16.0  # in cells, and a share of the grid's longer side
NEAR_SHARE = 0.03
JUMPS_TRIED: i64 = 24


@kernel
class GridRouter(Router):
    table: CellTable
    plain_costs: CellCosts
    costs: CellCosts
    steps: CellSearch
    jumps: JumpSearch
    subgoals: Subgoals  # None while the grid has none
    ends: Ends
    leaps: LeapSearch
    look_up: LookUp  # None unless they have labels
    allowance: Budget
    gates: GateSearch  # None until first needed
    turns: IntList  # cells, from the goal back
    track: Track
    rough_track: Track
    smoother: Smoother
    start: Spot
    goal: Spot
    options: Options
    stage: i32
    searched: i32  # the stage of the search whose way is being traced
    node: i32
    subgoals_edit: i64  # the table's `edit_count` when it was told of the subgoals
    opened: Extent  # see `GridGround`

    def __init__(self, boards: Boards, ledger: Ledger, plain_costs: CellCosts) -> None:
        Router.__init__(self)
        self.table, self.plain_costs = boards.table, plain_costs
        self.steps, self.jumps = CellSearch(self.table, ledger), JumpSearch(boards, ledger)
        self.allowance, self.turns = Budget(), IntList()
        self.smoother = Smoother(self.table, self.points)
        self.track = Track(self.table, self.points)
        self.rough_track = Track(self.table, self.smoother.rough)
        self.rough_track.keeps_every_cell = True

    @kernel(gil=True)
    def charge(self, tariff: Any) -> None:
        chart = None if tariff is None else cython.cast(Tariff, tariff).chart
        costs: CellCosts = self.plain_costs if chart is None else chart
        if costs is not self.costs:
            self.costs = self.steps.costs = self.smoother.costs = costs
            self.track.costs = self.rough_track.costs = costs
            self.least_rate = costs.least * min(self.table.diagonal_cost / ROOT_TWO, 1.0)

    @kernel(gil=True)
    def adopt(self, found: Any) -> None:
        """The grid's `Subgoals`, or None."""
        self.subgoals = found
        self.ends, self.leaps = cython.cast(Ends, None), cython.cast(LeapSearch, None)
        self.look_up = cython.cast(LookUp, None)
        if found is not None:
            self.ends = Ends(found)
            self.leaps = LeapSearch(found, self.ends, self.jumps.ledger)
            if self.subgoals.labels is not None:
                self.look_up = LookUp(found, self.ends, self.turns)

    @kernel
    def line_cost(self, start: Spot, end: Vec) -> f64:
        return cost_of_line(self.table, self.costs, start.point, end)

    @kernel
    def begin(self, start: Spot, goal: Spot, options: Options) -> None:
        self.start, self.goal, self.options = start, goal, options
        self.points.count = self.turns.count = self.expanded = 0
        if options.algorithm == BY_ANY:
            self.stage = SETTING_OUT
        elif options.algorithm == BY_JUMPS:
            self._begin_jumps()
        elif options.algorithm in (BY_CLUSTERS, BY_GATES):
            self._ready_gates()
            self.gates.begin(start.cell, goal.cell, options.weight)
            self.stage = SKETCHING
        else:
            self._begin_steps()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == SETTING_OUT and not budget.is_spent():
            budget.spend(self._set_out())
        if self.stage == SKETCHING and self.gates.advance(budget):
            self._sketched()
        if self.stage == STEPPING and self.steps.advance(budget):
            self._found(self.steps)
        if self.stage in (SCANNING_ENDS, LEAPING) and self.subgoals_edit != self.table.edit_count:
            self._begin_jumps()
        if self.stage == JUMPING and self.jumps.advance(budget):
            self._found(self.jumps)
        if self.stage == SCANNING_ENDS and self.ends.advance(budget):
            budget.spend(self._use_subgoals())
        if self.stage == LEAPING and self.leaps.advance(budget):
            self._found(self.leaps)
        if self.stage == UNWINDING:
            self._unwind_search(budget)
        if self.stage == CHECKING:
            self._check_turns()
            return self.advance(budget)
        if self.stage == LAYING and self.options.smooth:
            self._lay(self.rough_track, budget)
        elif self.stage == LAYING:
            self._lay(self.track, budget)
        if self.stage == SMOOTHING and self.smoother.advance(budget):
            drop_needless_points(self.points, LEAST_BERTH * self.table.size)
            self.cost, self.stage = self.smoother.cost, LAID
        if self.stage == LAID:
            budget.spend(WORK_PER_QUERY)
        return self.stage == LAID

    @kernel
    def _set_out(self) -> i64:
        """Choose the fastest exact method. Returns the work done."""
        start, goal = self.table.tile(self.start.cell), self.table.tile(self.goal.cell)
        if not self.costs.is_uniform or (self.table.cuts_corners and self.options.radius > 0):
            self._begin_steps()
        elif self.table.is_direct(start, goal):
            self.turns.push(self.goal.cell)
            self._begin_laying()
        elif not self._may_use_subgoals(start, goal):
            self._begin_jumps()
        elif not self._is_near(self.table.span(start, goal)):
            self.ends.begin(start, goal)
            self.stage = SCANNING_ENDS
        return 1 + self.expanded

    @kernel
    def _may_use_subgoals(self, start: Tile, goal: Tile) -> Bool:
        if self.subgoals is None or self.subgoals_edit != self.table.edit_count:
            return False
        if self.subgoals.table is self.table:
            return True
        is_joined: Bool = self.subgoals.regions.connected(self.start.cell, self.goal.cell, 0)
        is_hopeful: Bool = self._least_by_openings() > self.table.span(start, goal)
        return is_joined and is_hopeful and not self.subgoals.table.is_direct(start, goal)

    @kernel
    def _least_by_openings(self) -> f64:
        """An open cell also frees the diagonals that pass its corners."""
        if self.opened.low.x > self.opened.high.x:
            return INFINITY
        around = extent_grown(self.opened, 1)
        start, goal = self.table.tile(self.start.cell), self.table.tile(self.goal.cell)
        return self.table.span(start, nearest_tile(around, start)) + self.table.span(
            goal, nearest_tile(around, goal)
        )

    @kernel
    def _check_turns(self) -> None:
        """They are the best on the cells as they were. If they are not now, JPS finds those."""
        tile, length = self.table.tile(self.start.cell), 0.0
        for index in range(self.turns.count - 1, -1, -1):
            turn = self.table.tile(self.turns.items[index])
            length += self.table.span(tile, turn) if self.table.is_direct(tile, turn) else INFINITY
            tile = turn
        if length < self._least_by_openings():
            self._begin_laying()
        else:
            self.turns.count = 0
            self._begin_jumps()

    @kernel(inline=True)
    def _take_turns_of_subgoals(self) -> None:
        self.stage = CHECKING
        if self.subgoals.table is self.table:
            self._begin_laying()

    @kernel
    def _is_near(self, span: f64) -> Bool:
        """Whether a few jumps reach the goal."""
        if span > NEAR_GOAL + NEAR_SHARE * max(self.table.stride, self.table.height):
            return False
        self._begin_jumps()
        self.allowance.work_left = JUMPS_TRIED
        if self.jumps.advance(self.allowance):
            return True
        self.expanded = self.jumps.expanded
        return False

    @kernel
    def _use_subgoals(self) -> i64:
        if self.look_up is None:
            self.stage = LEAPING
            return self.leaps.begin()
        self._take_turns_of_subgoals()
        return self.look_up.find()

    @kernel
    def _begin_jumps(self) -> None:
        self.jumps.begin(self.start.cell, self.goal.cell)
        self.stage = JUMPING

    @kernel
    def _begin_steps(self) -> None:
        options = self.options
        is_fenced: Bool = options.algorithm == BY_CLUSTERS  # which does what landmarks would
        may_choose: Bool = options.heuristic == FITTING_ESTIMATE and not is_fenced
        if may_choose and self.costs.prefers_landmarks(self.table):
            options.heuristic = LANDMARKS
        self.steps.begin(self.start.cell, self.goal.cell, options)
        self.stage = STEPPING

    @kernel(takes_gil=True)
    def _ready_gates(self) -> None:
        if self.costs.clusters is None:
            self.costs.clusters = Clusters(self.table)
        if self.gates is None:
            self.gates = GateSearch(self.steps)
        self.costs.clusters.catch_up()
        self.gates.clusters = self.costs.clusters

    @kernel
    def _sketched(self) -> None:
        if self.options.algorithm == BY_GATES or self.gates.last < 0:
            self._found(self.gates)
        else:
            self.expanded = self.gates.expanded
            self._begin_steps()
            self.gates.fence_route()

    @kernel
    def _found(self, search: GridSearch) -> None:
        self.expanded += search.expanded
        self.node, self.searched, self.stage = search.last, self.stage, UNWINDING
        self.turns.push(self.goal.cell)
        if search.last < 0 and self.searched == LEAPING:  # only a forged file leads here
            self.turns.count = 0
            self._begin_jumps()
        elif search.last < 0:
            self.is_stale, self.stage = True, LAID
            self.points.count, self.cost = 0, INFINITY

    @kernel
    def _unwind_search(self, budget: Budget) -> None:
        if self.searched == LEAPING:
            self._unwind(self.leaps, budget)
        elif self.searched == SKETCHING:
            self._unwind(self.gates, budget)
        else:  # steps and jumps share a ledger
            self._unwind(self.steps, budget)

    @kernel
    def _unwind(self, search: GridSearch, budget: Budget) -> None:
        while self.node >= 0:
            if budget.is_spent():
                return
            self.turns.push(search.cell_of(self.node))
            self.node = search.ledger.nodes[self.node].parent
            budget.spend(self.turns.count % 8 == 0)
        if self.searched == LEAPING:
            self._take_turns_of_subgoals()
        else:
            self._begin_laying()

    @kernel
    def _begin_laying(self) -> None:
        self.stage, self.smoother.rough.count = LAYING, 0
        if self.options.smooth == TO_THE_POINTS:
            self.smoother.rough.push(self.start.point)
        if self.options.smooth:
            self.rough_track.begin(self.table.tile(self.start.cell))
        else:
            self.track.begin(self.table.tile(self.start.cell))

    @kernel
    def _lay(self, track: Track, budget: Budget) -> None:
        is_sketch: Bool = self.options.algorithm == BY_GATES
        while self.turns.count > 0:
            if budget.is_spent():
                return
            cell = self.turns.pop()
            if cell == self.table.cell(track.tile):
                continue
            if self.options.algorithm == BY_THETA or is_sketch:
                budget.spend(track.line_to(self.table.tile(cell)))
            else:
                budget.spend(track.step_to(self.table.tile(cell)) + (self.turns.count % 8 == 0))
        self.cost, self.stage = track.cost * self.table.size, LAID
        if self.options.smooth:
            if self.options.smooth == TO_THE_POINTS:
                self.smoother.rough.push(self.goal.point)
            self.smoother.begin(self.options.radius)
            self.stage = SMOOTHING
        elif self.options.algorithm == BY_THETA:
            drop_needless_points(self.points, LEAST_BERTH * self.table.size)


@kernel(inline=True)
def nearest_tile(extent: Extent, tile: Tile) -> Tile:
    nearest = nearest_in_extent(extent, Vec(tile.x, tile.y))
    return Tile(cython.cast(i32, nearest.x), cython.cast(i32, nearest.y))
