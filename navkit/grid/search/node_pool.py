"""What a grid's searches know of each node, and what they have in common."""

from navkit.geometry.arrays import zeroed
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.native import INFINITY, Array, Bool, Struct, f64, i32, i64, kernel
from navkit.search.best_first import BestFirst

# The low bits of `GridNode.mark`; the rest tell one search from the next.
ARRIVAL_BITS = 0x0F
IS_CLOSED = 0x10
STAMP_STEP = 0x20


class GridNode(Struct):
    cost: f64
    parent: i32  # -1 at the start
    mark: i32


GridNodeArray = Array[GridNode]


@kernel
class GridNodePool:
    """It empties in constant time, so a short search on a large grid stays short."""

    nodes: GridNodeArray
    stamp: i32  # a node's mark is at least this if the present search has reached it

    def __init__(self, node_count: i64) -> None:
        self.nodes = zeroed("GridNode", node_count)

    @kernel
    def clear(self) -> None:
        if self.stamp > 0x7FFFFFFF - 2 * STAMP_STEP:
            for node in range(self.nodes.shape[0]):
                self.nodes[node].mark = 0
            self.stamp = 0
        self.stamp += STAMP_STEP

    @kernel(inline=True)
    def has(self, node: i64) -> Bool:
        return self.nodes[node].mark >= self.stamp

    @kernel(inline=True)
    def cost(self, node: i64) -> f64:
        return self.nodes[node].cost if self.has(node) else INFINITY

    @kernel(inline=True)
    def open(self, node: i64, cost: f64, parent: i32, arrival: i32) -> None:
        self.nodes[node] = GridNode(cost, parent, self.stamp | arrival)

    @kernel(inline=True)
    def is_closed(self, node: i64) -> Bool:
        return self.nodes[node].mark >= self.stamp + IS_CLOSED


@kernel
class GridSearch(BestFirst):
    """Its costs are in cells, not in the map's units."""

    table: CellTable
    node_pool: GridNodePool
    goal: Coords
    goal_cell: i32
    last: i32  # the node from which the way is traced; -1 if the goal was not found

    def __init__(self, table: CellTable, node_pool: GridNodePool) -> None:
        BestFirst.__init__(self)
        self.table, self.node_pool = table, node_pool

    @kernel
    def begin_toward(self, goal: i32) -> None:
        self.restart()
        self.node_pool.clear()
        self.goal, self.goal_cell, self.last = self.table.coords(goal), goal, -1

    @kernel(inline=True)
    def close(self, node: i32) -> Bool:
        """False if a better entry for the node has come out of the frontier already."""
        if self.node_pool.nodes[node].mark & IS_CLOSED:
            self.expanded -= 1
            return False
        self.node_pool.nodes[node].mark |= IS_CLOSED
        return True

    @kernel(inline=True)
    def finish_at(self, node: i32) -> None:
        self.last, self.best = node, -INFINITY

    @kernel
    def cell_of(self, node: i32) -> i32:
        return node
