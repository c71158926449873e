"""The simple subgoal graph (Uras, Koenig and Hernández, 2013), and Dijkstra's algorithm on it."""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.grid.cells import DIAGONAL_QUANTUM, CellTable, magnitude
from navkit.grid.records import FIRST_DIAGONAL, Coords
from navkit.grid.search.bitboards import Bitboards
from navkit.grid.search.subgoals import (
    SCAN_IN_CELLS,
    SCANNED_PER_WORK,
    STEP_IN_CELLS,
    UNLIMITED_SCAN,
    Subgoals,
)
from navkit.native import INFINITY, Array, Bool, Ints, Struct, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.bucket_queues import BucketRing

QUANTUM_BITS = 32  # a cost is a whole number of `DIAGONAL_QUANTUM`, so a cell is 1 << 32
UNREACHED: i64 = 1 << 62
BATCH = 64  # a flood queues its improved nodes once it has this many
RESETS_PER_WORK = 64


class FloodNode(Struct):
    """What a `SubgoalFlood` knows of one subgoal."""

    cost: i64  # from the root, in units of `DIAGONAL_QUANTUM`
    coords: Coords  # kept beside the cost, so that relaxing an edge reads one place in memory


FloodNodeArray = Array[FloodNode]


@kernel
class SubgoalGraph:
    """Joins each pair of subgoals that have only open ground between them, and no third subgoal.

    That relation is symmetric, so each subgoal scans only for those that come after it, row by row.
    """

    table: CellTable
    subgoals: Subgoals
    bitboards: Bitboards  # on which scans stop at every subgoal, and at walls
    firsts: IntList  # by node: where its edges start in `targets`
    targets: IntList  # by edge: the node that it leads to
    chains: Ints  # by node: the head of a linked list of the earlier nodes that have found it
    links: IntList  # those lists, as pairs: a node, and the index of the next pair or 0

    def __init__(self, subgoals: Subgoals, bitboards: Bitboards) -> None:
        self.table, self.subgoals, self.bitboards = subgoals.table, subgoals, bitboards
        count = subgoals.cells.count
        self.firsts, self.targets = IntList(count + 1), IntList(8 * count + 1)
        self.chains, self.links = zeroed("i32", count), IntList(8 * count + 1)
        self.firsts.push(0)
        self.links.push(0)  # so that 0 ends a chain

    @kernel
    def join(self, node: i32) -> i64:
        """List a node's edges. Call it for each node in order. Returns the work done."""
        first = self.targets.count
        # Both add edges, and C may make the calls of one expression in either order.
        scanned = self._scan_quadrant(node, 0)
        scanned += self._scan_quadrant(node, 1)
        for edge in range(first, self.targets.count):
            other = self.targets.items[edge]
            self.links.push(node)
            self.links.push(self.chains[other])
            self.chains[other] = self.links.count - 2
        link = self.chains[node]
        while link != 0:
            self.targets.push(self.links.items[link])
            link = self.links.items[link + 1]
        self.firsts.push(self.targets.count)
        return 1 + scanned // SCANNED_PER_WORK

    @kernel(inline=True)
    def length(self, node: i32, edge: i32) -> f64:
        other = self.subgoals.coords(self.targets.items[edge])
        return self.table.octile(self.subgoals.coords(node), other)

    @kernel(inline=True)
    def _scan_quadrant(self, node: i32, quadrant: i32) -> i64:
        """Add the edges in one quadrant. Returns the number of cells scanned."""
        first, second, move = quadrant, quadrant + 1, FIRST_DIAGONAL + quadrant
        coords, cell = self.subgoals.coords(node), self.subgoals.cells.items[node]
        position = self.bitboards.position(coords, first)
        second_position = self.bitboards.position(coords, second)
        shift, second_shift = self.bitboards.shift(first, move), self.bitboards.shift(second, move)
        reach = self._scan(cell, first, position, UNLIMITED_SCAN)
        second_reach = self.bitboards.steps_to_stop(second_position, UNLIMITED_SCAN) - 1
        scanned = SCAN_IN_CELLS
        while self.table.moves(cell) >> move & 1:
            cell += self.table.offsets[move]
            if self.subgoals.is_at(cell):
                self.targets.push(self.subgoals.numbers[cell])
                break
            position, second_position = position + shift, second_position + second_shift
            if reach > 0:
                reach = self._scan(cell, first, position, reach)
            if second_reach > 0:
                second_reach = self._scan(cell, second, second_position, second_reach)
            scanned += STEP_IN_CELLS + 2 * SCAN_IN_CELLS + reach + second_reach
        return scanned

    @kernel(inline=True)
    def _scan(self, cell: i32, move: i32, position: i64, reach: i64) -> i64:
        """Scan straight for a subgoal. Returns how far the next, parallel scan may go."""
        steps = self.bitboards.steps_to_stop(position, reach)
        if steps > reach:
            return reach
        cell += steps * self.table.offsets[move]
        if self.table.open_neighbors[cell] != 0:
            self.targets.push(self.subgoals.numbers[cell])
        return steps - 1


@kernel
class SubgoalFlood(Task):
    """Dijkstra with a ring of buckets in place of a heap (Dial, 1969).

    No edge is shorter than a bucket is wide, so a bucket needs no sorting.
    """

    graph: SubgoalGraph
    nodes: FloodNodeArray
    diagonal_extra: i64  # what a diagonal step weighs more than a straight one
    ring: BucketRing  # the open list; a node's bucket is the whole part of its cost
    bucket: i64  # the one that is being emptied
    improved: Ints  # the nodes that have yet to be queued in an earlier bucket
    root: i32
    resets: i32  # how many nodes have been reset for this flood

    def __init__(self, graph: SubgoalGraph) -> None:
        count, table = graph.subgoals.cells.count, graph.table
        self.graph, self.nodes = graph, zeroed("FloodNode", count)
        self.diagonal_extra = round((table.diagonal_weight - 1) / DIAGONAL_QUANTUM)
        longest_edge: int = table.stride + table.height
        self.ring = BucketRing(2 ** longest_edge.bit_length())
        self.improved = zeroed("i32", BATCH + count)

    @kernel
    def begin(self, root: i32) -> None:
        self.root, self.resets, self.bucket = root, 0, 0
        self.ring.clear()

    @kernel(inline=True)
    def cost(self, node: i32) -> f64:
        cost = self.nodes[node].cost
        return cost * DIAGONAL_QUANTUM if cost < UNREACHED else INFINITY

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.resets < self.nodes.shape[0] or self.ring.count > 0:
            if budget.is_spent():
                return False
            budget.spend(self._spread() if self.ring.count > 0 else self._reset())
        return True

    @kernel(inline=True)
    def _reset(self) -> i64:
        """Reset some nodes, and after the last one queue the root. Returns the work done."""
        stop = min(self.resets + RESETS_PER_WORK, self.nodes.shape[0])
        for node in range(self.resets, stop):
            self.nodes[node] = FloodNode(UNREACHED, self.graph.subgoals.coords(node))
        self.resets = stop
        if stop == self.nodes.shape[0]:
            self.nodes[self.root].cost = 0
            self._enqueue(self.root)
        return 1

    @kernel(inline=True)
    def _spread(self) -> i64:
        """Expand some nodes of the present bucket. Returns the work done."""
        bucket = self.bucket
        taken: i32 = 0
        improved_count: i32 = 0
        while not self.ring.is_empty(bucket) and max(taken, improved_count) < BATCH:
            node, taken = self.ring.pop(bucket).node, taken + 1
            if self.nodes[node].cost >> QUANTUM_BITS == bucket:
                improved_count = self._relax(node, improved_count)
        for index in range(improved_count):
            self._enqueue(self.improved[index])
        self.bucket += self.ring.is_empty(bucket)
        return taken + (self.bucket % RESETS_PER_WORK == 0)

    @kernel(inline=True)
    def _relax(self, node: i32, improved_count: i32) -> i32:
        """Relax a node's edges, and return the new number of improved nodes.

        They are only listed here, since a branch on each edge would be mispredicted.
        """
        record, diagonal_extra = self.nodes[node], self.diagonal_extra
        for edge in range(self.graph.firsts.items[node], self.graph.firsts.items[node + 1]):
            target = self.graph.targets.items[edge]
            other = cython.address(self.nodes[target])
            across: i64 = magnitude(other.coords.x - record.coords.x)
            down: i64 = magnitude(other.coords.y - record.coords.y)
            cost = (
                record.cost
                + (max(across, down) << QUANTUM_BITS)
                + diagonal_extra * min(across, down)
            )
            self.improved[improved_count] = target
            improved_count += cost >> QUANTUM_BITS < other.cost >> QUANTUM_BITS
            other.cost = min(other.cost, cost)
        return improved_count

    @kernel(inline=True)
    def _enqueue(self, node: i32) -> None:
        self.ring.push(self.nodes[node].cost >> QUANTUM_BITS, 0, node)
