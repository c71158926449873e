"""The first stages of a grid's precomputation: its subgoals, and what joins them."""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.grid.boards import Boards
from navkit.grid.ground import GridGround
from navkit.grid.records import STRAIGHT_MOVES, Tile
from navkit.grid.subgoal_graph import SubgoalGraph
from navkit.grid.subgoals import Lookout, Subgoals
from navkit.native import (
    Bool,
    Ints,
    Readable,
    check_signals,
    i32,
    i64,
    kernel,
)
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget
from navkit.space.preparing import Precomputation

MOST_SUBGOALS = 500_000
MOST_EDGES_EACH: i64 = 256
MOST_SUBGOAL_EDGES: i64 = 6_000_000
JOINING_WORK_PER_CELL: i64 = 8
PLACES_PER_WORK = 16


@kernel
class Stage(Precomputation):
    has_failed: Readable[Bool]

    def run(self, budget: Budget) -> bool:
        return self.advance(budget)

    def complete(self) -> None:
        """Other threads run meanwhile."""
        budget = Budget(0)
        is_done: Bool = False
        while not is_done:
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                is_done = self.advance(budget)

    def share_done(self) -> float:
        return self.progress()


@kernel
class FindingSubgoals(Stage):
    subgoals: Readable[Subgoals]
    boards: Boards  # a scan stops at a wall or a subgoal
    row: i32
    columns: Ints  # of the subgoals in that row

    def __init__(self, ground: GridGround) -> None:
        self.subgoals = Subgoals(ground.regions, ground.boards)
        self.boards = ground.boards.copy(ground.cells_table)
        self.columns = zeroed("i32", ground.cells_table.stride)

    @property
    def count(self) -> int:
        return self.subgoals.cells.count

    @kernel
    def advance(self, budget: Budget) -> Bool:
        stride = self.subgoals.table.stride
        while self.row < self.subgoals.table.height and not self.has_failed:
            if budget.is_spent():
                return False
            self._search_row(self.row * stride, stride)
            self.has_failed = self.subgoals.cells.count > MOST_SUBGOALS
            self.row += 1
            budget.spend(1 + stride // PLACES_PER_WORK)
        return True

    @kernel(inline=True)
    def _search_row(self, first: i32, length: i32) -> None:
        count: i32 = 0
        for x in range(length):  # on rough ground, a branch here would be mispredicted
            self.columns[count] = x
            count += self.subgoals.is_at(first + x)
        for index in range(count):
            x = self.columns[index]
            self.subgoals.numbers[first + x] = self.subgoals.cells.count
            self.subgoals.cells.push(first + x)
            self.boards.add_stops(Tile(x, self.row), STRAIGHT_MOVES)


@kernel
class JoiningSubgoals(Stage):
    subgoals: Subgoals
    lookout: Lookout
    graph: SubgoalGraph
    most_edges: i64
    node: i32
    work_left: i64

    def __init__(self, finding: FindingSubgoals) -> None:
        self.subgoals = subgoals = finding.subgoals
        subgoals.list_tiles()
        subgoals.leaps = IntList(8 * subgoals.cells.count + 1)
        subgoals.first_leaps = IntList(4 * subgoals.cells.count + 1)
        subgoals.first_leaps.push(0)
        self.lookout, self.graph = Lookout(subgoals), SubgoalGraph(subgoals, finding.boards)
        self.most_edges = min(MOST_EDGES_EACH * subgoals.cells.count, MOST_SUBGOAL_EDGES)
        self.work_left = JOINING_WORK_PER_CELL * subgoals.table.count()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.node < self.subgoals.cells.count and not self.has_failed:
            if budget.is_spent():
                return False
            work = self.graph.join(self.node) + self._list_leaps(self.node)
            self.work_left -= work
            self.has_failed = self.work_left < 0 or self.graph.targets.count > self.most_edges
            self.has_failed |= self.subgoals.leaps.count > MOST_SUBGOAL_EDGES
            self.node += 1
            budget.spend(work)
        return True

    @kernel
    def _list_leaps(self, node: i32) -> i64:
        cell, work = self.subgoals.cells.items[node], 0
        around = self.subgoals.table.around[cell]
        from_open_cells = (around & 0x03) << 2 | (around & 0x0C) >> 2
        arrivals = self.subgoals.table.jump_rule[around] & from_open_cells
        for arrival in range(4):
            if arrivals >> arrival & 1:
                onward = self.subgoals.table.onward_rule[arrival << 8 | around]
                work += self.lookout.follow(self.subgoals.tile(node), onward)
                self._keep_leaps(self.subgoals.tile(node))
            self.subgoals.first_leaps.push(self.subgoals.leaps.count)
        return work

    @kernel
    def _keep_leaps(self, tile: Tile) -> None:
        for index in range(self.lookout.found.count):
            other = self.lookout.found.items[index]
            arrival = self.subgoals.table.last_move(tile, self.subgoals.tile(other))
            self.subgoals.leaps.push(4 * other + arrival)
