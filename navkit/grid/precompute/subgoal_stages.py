"""The first two stages of precomputation: finding the subgoals, and connecting them."""

from navkit.geometry.arrays import IntList, zeroed
from navkit.grid.backend import GridBackend
from navkit.grid.precompute.stage import PLACES_PER_WORK, GridStage
from navkit.grid.precompute.subgoal_graph import SubgoalGraph
from navkit.grid.records import STRAIGHT_MOVES, Coords
from navkit.grid.search.bitboards import Bitboards
from navkit.grid.search.subgoals import Subgoals, SubgoalScanner
from navkit.native import (
    Bool,
    Ints,
    Readable,
    i32,
    i64,
    kernel,
)
from navkit.scheduler.budget import Budget

# Beyond any of these limits the stages give up, and the grid is searched by plain JPS.
MAX_SUBGOALS = 500_000
MAX_EDGES_PER_SUBGOAL: i64 = 256  # on average
MAX_SUBGOAL_EDGES: i64 = 6_000_000
CONNECTING_WORK_PER_CELL: i64 = 8


@kernel
class FindSubgoalsStage(GridStage):
    """Numbers the subgoals, one row at a time."""

    subgoals: Readable[Subgoals]
    bitboards: Bitboards  # a copy on which scans stop at every subgoal, and at walls
    row: i32  # the next to search
    columns: Ints  # scratch: those of the subgoals in one row

    def __init__(self, backend: GridBackend) -> None:
        self.subgoals = Subgoals(backend.regions, backend.bitboards)
        self.bitboards = backend.bitboards.copy(backend.cell_table)
        self.columns = zeroed("i32", backend.cell_table.stride)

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
            self.has_failed = self.subgoals.cells.count > MAX_SUBGOALS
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
            self.bitboards.add_stops(Coords(x, self.row), STRAIGHT_MOVES)


@kernel
class ConnectSubgoalsStage(GridStage):
    """For one subgoal after another, lists its jumps and its edges in the subgoal graph.

    Queries search the jumps. Landmarks and hub labels are measured on the graph.
    """

    subgoals: Subgoals
    scanner: SubgoalScanner
    graph: Readable[SubgoalGraph]
    max_edges: i64
    node: i32  # the next subgoal to connect
    work_left: i64  # before it gives up

    def __init__(self, finding: FindSubgoalsStage) -> None:
        self.subgoals = subgoals = finding.subgoals
        subgoals.list_coords()
        subgoals.jump_targets = IntList(8 * subgoals.cells.count + 1)
        subgoals.jump_offsets = IntList(4 * subgoals.cells.count + 1)
        subgoals.jump_offsets.push(0)
        self.scanner = SubgoalScanner(subgoals)
        self.graph = SubgoalGraph(subgoals, finding.bitboards)
        self.max_edges = min(MAX_EDGES_PER_SUBGOAL * subgoals.cells.count, MAX_SUBGOAL_EDGES)
        self.work_left = CONNECTING_WORK_PER_CELL * subgoals.table.count()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.node < self.subgoals.cells.count and not self.has_failed:
            if budget.is_spent():
                return False
            work = self.graph.join(self.node)
            work += self._list_jumps(self.node)
            self.work_left -= work
            self.has_failed = self.work_left < 0 or self.graph.targets.count > self.max_edges
            self.has_failed |= self.subgoals.jump_targets.count > MAX_SUBGOAL_EDGES
            self.node += 1
            budget.spend(work)
        return True

    @kernel
    def _list_jumps(self, node: i32) -> i64:
        """List a subgoal's jumps for each direction of arrival. Returns the work done."""
        cell, work = self.subgoals.cells.items[node], 0
        open_neighbors = self.subgoals.table.open_neighbors[cell]
        from_open_cells = (open_neighbors & 0x03) << 2 | (open_neighbors & 0x0C) >> 2
        arrivals = self.subgoals.table.stop_table[open_neighbors] & from_open_cells
        for arrival in range(4):
            if arrivals >> arrival & 1:
                onward = self.subgoals.table.successor_table[arrival << 8 | open_neighbors]
                work += self.scanner.scan(self.subgoals.coords(node), onward)
                self._keep_jumps(self.subgoals.coords(node))
            self.subgoals.jump_offsets.push(self.subgoals.jump_targets.count)
        return work

    @kernel
    def _keep_jumps(self, coords: Coords) -> None:
        """Store what the scanner has found from these coordinates."""
        for index in range(self.scanner.found.count):
            other = self.scanner.found.items[index]
            arrival = self.subgoals.table.last_move(coords, self.subgoals.coords(other))
            self.subgoals.jump_targets.push(4 * other + arrival)
