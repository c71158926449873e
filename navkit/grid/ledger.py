"""What a grid's searches know of each node, and what they have in common."""

from navkit.geometry.arrays import zeroed
from navkit.grid.cells import CellTable
from navkit.grid.records import IS_CLOSED, MARK_STEP, Reached, ReachedArray, Tile
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.search.best_first import BestFirst


@kernel
class Ledger:
    """It empties in constant time, so a short search on a large grid stays short."""

    nodes: ReachedArray
    stamp: i32  # a node's mark is at least this if the present search has reached it

    def __init__(self, node_count: i64) -> None:
        self.nodes = zeroed("Reached", node_count)

    @kernel
    def clear(self) -> None:
        if self.stamp > 0x7FFFFFFF - 2 * MARK_STEP:
            for node in range(self.nodes.shape[0]):
                self.nodes[node].mark = 0
            self.stamp = 0
        self.stamp += MARK_STEP

    @kernel(inline=True)
    def has(self, node: i64) -> Bool:
        return self.nodes[node].mark >= self.stamp

    @kernel(inline=True)
    def cost(self, node: i64) -> f64:
        return self.nodes[node].cost if self.has(node) else INFINITY

    @kernel(inline=True)
    def open(self, node: i64, cost: f64, parent: i32, arrival: i32) -> None:
        self.nodes[node] = Reached(cost, parent, self.stamp | arrival)

    @kernel(inline=True)
    def is_closed(self, node: i64) -> Bool:
        return self.nodes[node].mark >= self.stamp + IS_CLOSED


@kernel
class GridSearch(BestFirst):
    """Its costs are in cells, not in the map's units."""

    table: CellTable
    ledger: Ledger
    goal: Tile
    goal_cell: i32
    last: i32  # the node from which the way is traced; -1 if the goal was not found

    def __init__(self, table: CellTable, ledger: Ledger) -> None:
        BestFirst.__init__(self)
        self.table, self.ledger = table, ledger

    @kernel
    def head_for(self, goal: i32) -> None:
        self.restart()
        self.ledger.clear()
        self.goal, self.goal_cell, self.last = self.table.tile(goal), goal, -1

    @kernel(inline=True)
    def close(self, node: i32) -> Bool:
        """False if a better entry for the node has come out of the frontier already."""
        if self.ledger.nodes[node].mark & IS_CLOSED:
            self.expanded -= 1
            return False
        self.ledger.nodes[node].mark |= IS_CLOSED
        return True

    @kernel(inline=True)
    def stop_at(self, node: i32) -> None:
        self.last, self.best = node, -INFINITY

    @kernel
    def cell_of(self, node: i32) -> i32:
        return node
