"""What all searches on a grid share: the pool of their nodes, and their base class."""

from navkit.geometry.scratch import untouched
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.native import INFINITY, Array, Bool, Struct, f64, i32, i64, kernel
from navkit.search.best_first import BestFirst

# The parts of `GridNode.mark`: the direction of arrival, the closed flag, and above those the stamp
# of the search that last reached the node.
ARRIVAL_BITS = 0x0F
IS_CLOSED = 0x10
STAMP_STEP = 0x20


class GridNode(Struct):
    """What a search knows of one node."""

    cost: f64  # of the best path to it so far (g), in cells
    parent: i32  # the node before it on that path; -1 at the start
    mark: i32  # see `ARRIVAL_BITS`


GridNodeArray = Array[GridNode]


@kernel
class GridNodePool:
    """A record for every node, which is valid only if it has the present search's stamp.

    So the pool is emptied in constant time, and a short search on a large grid stays short.
    """

    nodes: GridNodeArray
    stamp: i32  # a node's mark is at least this if the present search has reached it

    def __init__(self, node_count: i64) -> None:
        self.nodes = untouched("GridNode", node_count)

    @kernel
    def clear(self) -> None:
        if self.stamp > 0x7FFFFFFF - 2 * STAMP_STEP:
            for node in range(self.nodes.shape[0]):
                self.nodes[node].mark = 0
            self.stamp = 0
        self.stamp += STAMP_STEP

    @kernel(inline=True)
    def has(self, node: i64) -> Bool:
        """Whether the present search has reached the node."""
        return self.nodes[node].mark >= self.stamp

    @kernel(inline=True)
    def cost(self, node: i64) -> f64:
        """The cost of the best path to the node so far; infinite if there is none."""
        return self.nodes[node].cost if self.has(node) else INFINITY

    @kernel(inline=True)
    def open(self, node: i64, cost: f64, parent: i32, arrival: i32) -> None:
        """Record a better path to the node, which reopens it if it was closed."""
        self.nodes[node] = GridNode(cost, parent, self.stamp | arrival)

    @kernel(inline=True)
    def is_closed(self, node: i64) -> Bool:
        return self.nodes[node].mark >= self.stamp + IS_CLOSED


@kernel
class GridSearch(BestFirst):
    """A best-first search toward one cell. Its costs are in cells, not in map units."""

    table: CellTable
    node_pool: GridNodePool
    goal: Coords
    goal_cell: i32
    last: i32  # the node from which to trace the path back; -1 until the goal is found

    def __init__(self, table: CellTable, node_pool: GridNodePool) -> None:
        BestFirst.__init__(self)
        self.table, self.node_pool = table, node_pool

    @kernel
    def begin_toward(self, goal: i32) -> None:
        """Forget the last search, and set the goal's cell."""
        self.restart()
        self.node_pool.clear()
        self.goal, self.goal_cell, self.last = self.table.coords(goal), goal, -1

    @kernel(inline=True)
    def close(self, node: i32) -> Bool:
        """Close a node. Returns false if it was closed already, by a better entry in the heap."""
        if self.node_pool.nodes[node].mark & IS_CLOSED:
            self.expanded -= 1
            return False
        self.node_pool.nodes[node].mark |= IS_CLOSED
        return True

    @kernel(inline=True)
    def finish_at(self, node: i32) -> None:
        """End the search, with this as the last node of the path."""
        self.last, self.best = node, -INFINITY

    @kernel
    def cell_of(self, node: i32) -> i32:
        """The cell at which a node lies. By default, nodes are cells."""
        return node
