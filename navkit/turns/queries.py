"""The compiled side of `find_route` and `movement_range`: it checks arguments and runs searches."""

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arguments import as_count
from navkit.geometry.scalars import as_flag, as_number
from navkit.graphs.route import Route
from navkit.map.areas import as_cost
from navkit.map.query.status import PathStatus
from navkit.native import INFINITY, Bool, check_signals, f64, i32, i64, kernel
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget
from navkit.turns.arguments import NO_INDEX, as_cell
from navkit.turns.board_state import BoardState
from navkit.turns.enclosure import EnclosureTest
from navkit.turns.lattice import CellLattice
from navkit.turns.node_pool import START_NODE
from navkit.turns.reached_cells import NOT_REACHED, ReachedCells, take_reached_cells
from navkit.turns.records import MAX_BODY_SIZE, Cell
from navkit.turns.search import CellSearch
from navkit.turns.straightest import DirectWalk, Straightener

# An array of costs is scanned whole if it has no more cells than this, plus a multiple of the
# square of the distance to the goal. Then the scan is quicker than the search that it guides.
CELLS_ALWAYS_SCANNED: i64 = 4096
SCANNED_PER_SQUARED_STEP = 64.0
# The goal is tested for being cut off after this many expansions, and after four times as many
# again and again. A test may take this share of the work that has been done.
FIRST_ENCLOSURE_TEST: i64 = 256
ENCLOSURE_SHARE: i64 = 8

REACHED = PathStatus.COMPLETE  # an enum is slow to read


@kernel
class TurnQueries:
    """Scratch space for one query at a time."""

    lattice: CellLattice
    search: CellSearch
    enclosure: EnclosureTest
    straightener: Straightener
    direct_walk: DirectWalk
    is_busy: Bool

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.search = lattice, CellSearch(lattice)
        self.enclosure, self.direct_walk = EnclosureTest(self.search), DirectWalk(self.search)
        self.straightener = Straightener(self.search.pool)

    @kernel(gil=True)
    def _borrow(self) -> "TurnQueries":
        """Itself, unless the game's code has interrupted a query and made another."""
        queries: TurnQueries = TurnQueries(self.lattice) if self.is_busy else self
        queries.is_busy = True
        return queries

    @kernel(gil=True)
    def _release(self) -> None:
        self.is_busy = False
        self.search.entry_costs.end()

    def find_route(
        self,
        board: BoardState,
        start: object,
        goal: object,
        blocked: object,
        costs: object,
        size: object,
        partial: object,
    ) -> Route:
        first = as_cell(start, self.lattice, "start", NO_INDEX)
        last = as_cell(goal, self.lattice, "goal", NO_INDEX)
        distance = self.lattice.distance(first, last)
        scanned = CELLS_ALWAYS_SCANNED + cython.cast(
            i64, SCANNED_PER_SQUARED_STEP * distance * distance
        )
        queries = self._borrow()
        try:
            queries._read(board, first, blocked, costs, size, scanned)
            return queries._route_to(last, as_flag(partial, "partial"))
        finally:
            queries._release()

    def movement_range(
        self,
        board: BoardState,
        start: object,
        points: object,
        blocked: object,
        costs: object,
        size: object,
    ) -> ReachedCells:
        first = as_cell(start, self.lattice, "start", NO_INDEX)
        max_cost: f64 = (
            as_number(points, "points") if type(points) is int else as_cost(points, "points")
        )
        queries = self._borrow()
        try:
            queries._read(board, first, blocked, costs, size, CELLS_ALWAYS_SCANNED)
            if queries.search.begin(max_cost):
                queries.search.finish()
            return take_reached_cells(queries.search.pool, max_cost)
        finally:
            queries._release()

    def route_within(self, reached: ReachedCells, cell: object) -> Route:
        """The route to a cell of a movement range, as the board was when that was found."""
        index = reached.index_of(as_cell(cell, self.lattice, "cell", NO_INDEX))
        if index == NOT_REACHED:
            status = PathStatus.UNREACHABLE if reached.count else PathStatus.START_OUTSIDE
            return _no_route(status, 0)
        queries = self._borrow()
        try:
            reached.copy_to(queries.search.pool)
            cells = queries.straightener.route_to(START_NODE + index)
        finally:
            queries._release()
        return Route(REACHED, cells, reached.cost(index), 0, 0, 1.0)

    @kernel(gil=True)
    def _read(
        self, board: BoardState, start: Cell, blocked: Any, costs: Any, size: Any, scanned: i64
    ) -> None:
        self.search.board = board
        self.search.entry_costs.begin(board, start, self._as_size(size))
        self.search.entry_costs.read_costs(costs, scanned)
        self.search.entry_costs.read_blocked(blocked)

    @kernel(gil=True)
    def _as_size(self, size: Any) -> i32:
        is_usual = type(size) is int and size == 1
        side: i32 = 1 if is_usual else as_count(size, "size", 1, MAX_BODY_SIZE)
        if side > 1 and self.lattice.is_hexagonal:
            raise InputError(f"size must be 1 on hexagons, not {side}: a larger body is a square")
        return side

    @kernel(gil=True)
    def _route_to(self, goal: Cell, is_partial: Bool) -> Route:
        search = self.search
        if not search.begin(INFINITY):
            return _no_route(PathStatus.START_OUTSIDE, 0)
        search.aim_at(goal, is_partial)
        goal_node = search.goal_node
        if search.pool.nodes[goal_node].entry_cost == INFINITY and not is_partial:
            return _no_route(PathStatus.GOAL_OUTSIDE, 0)
        if (cells := self.direct_walk.route()) is not None:
            return Route(REACHED, cells, self.direct_walk.cost, 0, 0, 1.0)
        self._run_search(is_partial)
        if search.nearest != goal_node and not is_partial:
            return _no_route(PathStatus.UNREACHABLE, search.expanded)
        return Route(
            REACHED if search.nearest == goal_node else PathStatus.PARTIAL,
            self.straightener.route_to(search.nearest),
            search.pool.nodes[search.nearest].cost,
            search.expanded,
            search.reopened,
            1.0,
        )

    @kernel(gil=True)
    def _run_search(self, is_partial: Bool) -> None:
        """Search until the goal is reached, or is known to be out of reach."""
        search, next_test = self.search, FIRST_ENCLOSURE_TEST
        budget: Budget = Budget.__new__(Budget)
        budget.deadline, budget.work_left = INFINITY, next_test
        while not search.advance(budget):
            check_signals()
            if search.expanded >= next_test:
                work, next_test = next_test // ENCLOSURE_SHARE, 4 * next_test
                if is_partial and self.enclosure.is_nearest_final(4 * work):
                    search.settle_for_nearest()
                elif not is_partial and self.enclosure.is_goal_cut_off(work):
                    return
            budget.work_left = min(next_test - search.expanded, WORK_PER_SIGNAL_CHECK)


def steps_between(lattice: CellLattice, start: object, end: object) -> int:
    first = as_cell(start, lattice, "start", NO_INDEX)
    return lattice.steps(first, as_cell(end, lattice, "end", NO_INDEX), lattice.direction_count)


def _no_route(status: PathStatus, expanded: i64) -> Route:
    return Route(status, [], INFINITY, expanded, 0, INFINITY)
