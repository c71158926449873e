"""Finding one path on a grid: choose a search, run it, trace its parents, and build the points.

For `algorithm="auto"` the choice is the first of these that applies:

- `WideRouter`, if the body is wider than a cell.
- A* over cells, if costs vary or a body with a radius may not cut the corners that the grid allows.
- No search, if the direct path is open.
- Jump point search, if there are no usable subgoals, or if a few jumps reach a near goal.
- A look-up in hub labels if the grid is prepared, and else a search over the subgoals.

After an edit the subgoals describe the cells as they were. Their path is then checked against the
present cells, and JPS runs if it is blocked or might no longer be the shortest.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown, nearest_in_extent
from navkit.geometry.records import Extent, Vec
from navkit.grid.algorithms import (
    AUTO_HEURISTIC,
    BY_AUTO,
    BY_HPA,
    BY_HPA_COARSE,
    BY_JPS,
    BY_THETA,
    LANDMARKS,
)
from navkit.grid.cells import ROOT_TWO, CellTable
from navkit.grid.clearance import Clearance
from navkit.grid.costs import CellCosts
from navkit.grid.lines import MIN_CORNER_GAP, cost_of_line
from navkit.grid.records import Coords
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.clusters import Clusters
from navkit.grid.search.hpa import EntranceSearch
from navkit.grid.search.jps import JumpPointSearch
from navkit.grid.search.node_pool import GridSearch
from navkit.grid.search.path_builder import CellPathBuilder, LineSmoother
from navkit.grid.search.subgoal_search import EndpointScan, LabelLookup, SubgoalSearch
from navkit.grid.search.subgoals import Subgoals
from navkit.grid.search.wide_router import WideRouter
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import Router
from navkit.map.query.path import drop_needless_points
from navkit.map.records import TO_THE_POINTS, WORK_PER_QUERY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget

# The stages of a `GridRouter`.
CHOOSING_METHOD = 0
SEARCHING_CELLS = 1
SEARCHING_JUMP_POINTS = 2
SCANNING_ENDPOINTS = 3
SEARCHING_SUBGOALS = 4
SEARCHING_CLUSTERS = 5
TRACING_PARENTS = 6
CHECKING_TURNS = 7
BUILDING_PATH = 8
SMOOTHING_PATH = 9
ROUTING_WIDE_BODY = 10
PATH_BUILT = 11

# A goal is near within this many cells plus this share of the grid's longer side. A few jumps are
# tried first for it, since scanning for subgoals covers the whole room at both ends.
NEAR_GOAL_CELLS = 16.0
NEAR_GOAL_SHARE = 0.03
JUMPS_TRIED: i64 = 24  # in units of work


@kernel
class GridRouter(Router):
    """The grid's `Router`: a state machine over `stage`, which can pause anywhere."""

    table: CellTable
    plain_costs: CellCosts  # for a query filter that has no costs of its own
    costs: CellCosts  # those of the present query
    cell_search: CellSearch
    jps: JumpPointSearch
    subgoals: Subgoals  # None while the grid has none
    endpoints: EndpointScan  # None without subgoals
    subgoal_search: SubgoalSearch  # None without subgoals
    label_lookup: LabelLookup  # None unless the subgoals have hub labels
    allowance: Budget  # the budget of `_try_short_jps`
    hpa: EntranceSearch  # None until first needed
    turns: IntList  # the cells at which the path may turn, from the goal back
    builder: CellPathBuilder  # writes the final points
    rough_builder: CellPathBuilder  # writes a point for every cell, as input to the smoother
    smoother: LineSmoother
    wide_router: WideRouter
    start: Location
    goal: Location
    options: SearchOptions
    stage: i32
    traced_stage: i32  # the stage of the search whose parents are being traced
    node: i32  # the next node to trace, or -1
    subgoals_edit_count: i64  # the log's `count` when the router was given the subgoals
    opened_extent: Extent  # a copy of `GridBackend.opened_extent` from that time

    def __init__(self, jps: JumpPointSearch, clearance: Clearance, plain_costs: CellCosts) -> None:
        Router.__init__(self)
        self.table, self.plain_costs, self.jps = jps.table, plain_costs, jps
        self.cell_search = CellSearch(self.table, jps.node_pool)
        self.allowance, self.turns = Budget(), IntList()
        self.smoother = LineSmoother(self.table, self.points)
        self.wide_router = WideRouter(clearance, jps, self.smoother)
        self.builder = CellPathBuilder(self.table, self.points)
        self.rough_builder = CellPathBuilder(self.table, self.smoother.rough)
        self.rough_builder.keeps_every_cell = True

    @kernel(gil=True)
    def set_filter(self, query_filter: object) -> None:
        area_cache = (
            None if query_filter is None else cython.cast(QueryFilter, query_filter).area_cache
        )
        costs: CellCosts = self.plain_costs if area_cache is None else area_cache
        if costs is not self.costs:
            self.costs = self.cell_search.costs = self.smoother.costs = costs
            self.builder.costs = self.rough_builder.costs = costs
            self.wide_router.set_costs(costs)
            self.least_rate = costs.min_cost * min(self.table.diagonal_cost / ROOT_TWO, 1.0)

    @kernel(gil=True)
    def adopt(self, subgoals: Subgoals) -> None:
        """Switch to these subgoals, which may be None."""
        self.subgoals = subgoals
        self.endpoints = cython.cast(EndpointScan, None)
        self.subgoal_search = cython.cast(SubgoalSearch, None)
        self.label_lookup = cython.cast(LabelLookup, None)
        if subgoals is not None:
            self.endpoints = EndpointScan(subgoals)
            self.subgoal_search = SubgoalSearch(subgoals, self.endpoints, self.jps.node_pool)
            if self.subgoals.labels is not None:
                self.label_lookup = LabelLookup(subgoals, self.endpoints, self.turns)

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        return cost_of_line(self.table, self.costs, start.point, end)

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.start, self.goal, self.options = start, goal, options
        self.points.count = self.turns.count = self.expanded = 0
        if self.table.is_wide(options.radius):
            self.wide_router.begin(start, goal, options)
            self.stage = ROUTING_WIDE_BODY
        elif options.algorithm == BY_AUTO:
            self.stage = CHOOSING_METHOD
        elif options.algorithm == BY_JPS:
            self._begin_jps()
        elif options.algorithm in (BY_HPA, BY_HPA_COARSE):
            self._update_clusters()
            self.hpa.begin(start.cell, goal.cell, self._with_landmarks(options))
            self.stage = SEARCHING_CLUSTERS
        else:
            self._begin_cell_search()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == CHOOSING_METHOD and not budget.is_spent():
            budget.spend(self._choose_method())
        if self.stage == SEARCHING_CLUSTERS and self.hpa.advance(budget):
            self._refine_coarse_route()
        if self.stage == SEARCHING_CELLS and self.cell_search.advance(budget):
            self._begin_tracing(self.cell_search)
        if (
            self.stage in (SCANNING_ENDPOINTS, SEARCHING_SUBGOALS)
            and self.subgoals_edit_count != self.table.log.count
        ):
            self._begin_jps()
        if self.stage == SEARCHING_JUMP_POINTS and self.jps.advance(budget):
            self._begin_tracing(self.jps)
        if self.stage == SCANNING_ENDPOINTS and self.endpoints.advance(budget):
            budget.spend(self._use_subgoals())
        if self.stage == SEARCHING_SUBGOALS and self.subgoal_search.advance(budget):
            self._begin_tracing(self.subgoal_search)
        if self.stage == TRACING_PARENTS:
            self._trace_search(budget)
        if self.stage == CHECKING_TURNS:
            self._check_turns()
            return self.advance(budget)
        if self.stage == BUILDING_PATH and self.options.smooth:
            self._build_path(self.rough_builder, budget)
        elif self.stage == BUILDING_PATH:
            self._build_path(self.builder, budget)
        if self.stage == SMOOTHING_PATH and self.smoother.advance(budget):
            drop_needless_points(self.points, MIN_CORNER_GAP * self.table.size)
            self.cost, self.stage = self.smoother.cost, PATH_BUILT
        if self.stage == ROUTING_WIDE_BODY and self.wide_router.advance(budget):
            self._end_wide_route()
        if self.stage == PATH_BUILT:
            budget.spend(WORK_PER_QUERY)
        return self.stage == PATH_BUILT

    @kernel
    def _end_wide_route(self) -> None:
        self.expanded = self.wide_router.expanded
        self.cost = self.wide_router.tightener.cost
        self.is_stale, self.stage = self.wide_router.has_failed(), PATH_BUILT
        drop_needless_points(self.points, MIN_CORNER_GAP * self.table.size)

    @kernel
    def _choose_method(self) -> i64:
        """Begin the fastest method that is exact for this query. Returns the work done."""
        start, goal = self.table.coords(self.start.cell), self.table.coords(self.goal.cell)
        if not self.costs.is_uniform or (self.table.cuts_corners and self.options.radius > 0):
            self._begin_cell_search()
        elif self.table.has_direct_path(start, goal):
            self.turns.push(self.goal.cell)
            self._begin_building()
        elif not self._may_use_subgoals(start, goal):
            self._begin_jps()
        elif not self._try_short_jps(self.table.octile(start, goal)):
            self.endpoints.begin(start, goal)
            self.stage = SCANNING_ENDPOINTS
        return 1 + self.expanded

    @kernel
    def _may_use_subgoals(self, start: Coords, goal: Coords) -> Bool:
        """Whether there are subgoals, and their answer has a chance of being right."""
        if self.subgoals is None or self.subgoals_edit_count != self.table.log.count:
            return False
        if self.subgoals.table is self.table:
            return True
        was_connected: Bool = self.subgoals.regions.joins(self.start.cell, self.goal.cell)
        may_be_shortest: Bool = self._min_length_via_opened_cells() > self.table.octile(start, goal)
        return (
            was_connected
            and may_be_shortest
            and not self.subgoals.table.has_direct_path(start, goal)
        )

    @kernel
    def _min_length_via_opened_cells(self) -> f64:
        """A lower bound on any path that uses a cell opened since the subgoals were found."""
        if self.opened_extent.low.x > self.opened_extent.high.x:
            return INFINITY
        # An opening also frees the diagonals that pass its corners.
        opened = extent_grown(self.opened_extent, 1)
        start, goal = self.table.coords(self.start.cell), self.table.coords(self.goal.cell)
        from_start = self.table.octile(start, nearest_coords(opened, start))
        return from_start + self.table.octile(goal, nearest_coords(opened, goal))

    @kernel
    def _check_turns(self) -> None:
        """Accept a path from outdated subgoals if it is still the shortest, and else run JPS."""
        coords, length = self.table.coords(self.start.cell), 0.0
        for index in range(self.turns.count - 1, -1, -1):
            turn = self.table.coords(self.turns.items[index])
            is_open: Bool = self.table.has_direct_path(coords, turn)
            length += self.table.octile(coords, turn) if is_open else INFINITY
            coords = turn
        if length < self._min_length_via_opened_cells():
            self._begin_building()
        else:
            self.turns.count = 0
            self._begin_jps()

    @kernel(inline=True)
    def _accept_subgoal_turns(self) -> None:
        """Go on to build the subgoals' path, or to check it if cells have been edited."""
        self.stage = CHECKING_TURNS
        if self.subgoals.table is self.table:
            self._begin_building()

    @kernel
    def _try_short_jps(self, length: f64) -> Bool:
        """Give JPS a few jumps if the goal is near. Returns whether it has finished."""
        if length > NEAR_GOAL_CELLS + NEAR_GOAL_SHARE * max(self.table.stride, self.table.height):
            return False
        self._begin_jps()
        self.allowance.work_left = JUMPS_TRIED
        if self.jps.advance(self.allowance):
            return True
        self.expanded = self.jps.expanded
        return False

    @kernel
    def _use_subgoals(self) -> i64:
        """Go on from the scanned endpoints. Returns the work done."""
        if self.label_lookup is None:
            self.stage = SEARCHING_SUBGOALS
            return self.subgoal_search.begin()
        self._accept_subgoal_turns()
        return self.label_lookup.find()

    @kernel
    def _begin_jps(self) -> None:
        self.jps.begin(self.start.cell, self.goal.cell)
        self.stage = SEARCHING_JUMP_POINTS

    @kernel
    def _begin_cell_search(self) -> None:
        is_confined: Bool = self.options.algorithm == BY_HPA  # the clusters guide it well enough
        options = self.options if is_confined else self._with_landmarks(self.options)
        self.cell_search.begin(self.start.cell, self.goal.cell, options)
        self.stage = SEARCHING_CELLS

    @kernel(inline=True)
    def _with_landmarks(self, options: SearchOptions) -> SearchOptions:
        if options.heuristic == AUTO_HEURISTIC and self.costs.prefers_landmarks(self.table):
            options.heuristic = LANDMARKS
        return options

    @kernel(takes_gil=True)
    def _update_clusters(self) -> None:
        if self.costs.clusters is None:
            self.costs.clusters = Clusters(self.table)
        if self.hpa is None:
            self.hpa = EntranceSearch(self.cell_search)
        self.hpa.use(self.costs.clusters)

    @kernel
    def _refine_coarse_route(self) -> None:
        """After HPA*'s coarse search, run A* within the clusters that it passed through."""
        if self.options.algorithm == BY_HPA_COARSE or self.hpa.last < 0:
            self.hpa.drop_steps()
            self._begin_tracing(self.hpa)
        else:
            self.expanded = self.hpa.expanded
            self._begin_cell_search()
            self.hpa.confine_to_route()

    @kernel
    def _begin_tracing(self, search: GridSearch) -> None:
        """Take over from a finished search. One that failed was spoilt by an edit."""
        self.expanded += search.expanded
        self.node, self.traced_stage, self.stage = search.last, self.stage, TRACING_PARENTS
        self.turns.push(self.goal.cell)
        if search.last < 0 and self.traced_stage == SEARCHING_SUBGOALS:  # a forged file
            self.turns.count = 0
            self._begin_jps()
        elif search.last < 0:
            self.is_stale, self.stage = True, PATH_BUILT
            self.points.count, self.cost = 0, INFINITY

    @kernel
    def _trace_search(self, budget: Budget) -> None:
        if self.traced_stage == SEARCHING_SUBGOALS:
            self._trace_parents(self.subgoal_search, budget)
        elif self.traced_stage == SEARCHING_CLUSTERS:
            self._trace_parents(self.hpa, budget)
        else:  # the search of cells and JPS share a node pool
            self._trace_parents(self.cell_search, budget)

    @kernel
    def _trace_parents(self, search: GridSearch, budget: Budget) -> None:
        while self.node >= 0:
            if budget.is_spent():
                return
            self.turns.push(search.cell_of(self.node))
            self.node = search.node_pool.nodes[self.node].parent
            budget.spend(self.turns.count % 8 == 0)
        if self.traced_stage == SEARCHING_SUBGOALS:
            self._accept_subgoal_turns()
        else:
            self._begin_building()

    @kernel
    def _begin_building(self) -> None:
        self.stage, self.smoother.rough.count = BUILDING_PATH, 0
        if self.options.smooth == TO_THE_POINTS:
            self.smoother.rough.push(self.start.point)
        if self.options.smooth:
            self.rough_builder.begin(self.table.coords(self.start.cell))
        else:
            self.builder.begin(self.table.coords(self.start.cell))

    @kernel
    def _build_path(self, builder: CellPathBuilder, budget: Budget) -> None:
        """Turn `turns` into points, and then begin to smooth them if that was asked for."""
        is_coarse: Bool = self.options.algorithm == BY_HPA_COARSE
        while self.turns.count > 0:
            if budget.is_spent():
                return
            cell = self.turns.pop()
            if cell == self.table.cell(builder.coords):
                continue
            if self.options.algorithm == BY_THETA or is_coarse:
                budget.spend(builder.line_to(self.table.coords(cell)))
            else:
                budget.spend(builder.step_to(self.table.coords(cell)) + (self.turns.count % 8 == 0))
        self.cost, self.stage = builder.cost * self.table.size, PATH_BUILT
        if self.options.smooth:
            if self.options.smooth == TO_THE_POINTS:
                self.smoother.rough.push(self.goal.point)
            self.smoother.begin(self.options.radius)
            self.stage = SMOOTHING_PATH
        elif self.options.algorithm == BY_THETA:
            drop_needless_points(self.points, MIN_CORNER_GAP * self.table.size)


@kernel(inline=True)
def nearest_coords(extent: Extent, coords: Coords) -> Coords:
    """The cell within the extent that is nearest to the given one."""
    nearest = nearest_in_extent(extent, Vec(coords.x, coords.y))
    return Coords(cython.cast(i32, nearest.x), cython.cast(i32, nearest.y))
