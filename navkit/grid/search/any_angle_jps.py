"""Jump point search that measures its paths at any angle, as Theta* does.

JPS finds the cheapest path in steps. Once pulled straight, another way round the obstacles may be
several percent shorter. So here a jump point takes its parent's parent wherever it can see that, as
in Uras and Koenig's search on subgoal graphs (2015). It may miss a way that plain JPS would find.
"""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import norm
from navkit.grid.lines import is_in_sight
from navkit.grid.records import NO_DIRECTION, Coords
from navkit.grid.search.jps import JumpPointSearch
from navkit.grid.search.node_pool import ARRIVAL_BITS
from navkit.native import Bool, f64, i32, i64, kernel

# The jumps to a corner may pass others that lie off the straight way to it. So the search goes on
# until its keys are this many times the best path's cost.
OVERRUN = 1.03
MIN_REOPENING_GAIN = 0.1  # in cells: a node is not opened again for less
SIGHT_OVERHEAD: i64 = 1024  # a line of sight takes about as long as scanning this many cells


@kernel
class AnyAngleJps(JumpPointSearch):
    """A node either sees its parent, or is reached from it by the direct path."""

    heuristic_weight: f64

    @kernel(inline=True)
    def sees(self, coords: Coords, other: Coords) -> Bool:
        start, end = self.table.center(coords), self.table.center(other)
        return is_in_sight(self.table, start, end, self.table.size / 2)

    @kernel
    def offer(self, cell: i32, coords: Coords, cost: f64, arrival: i32) -> None:
        parent = root = self.parent
        if parent >= 0:
            parent = parent if self._is_corner(parent) else self.node_pool.nodes[parent].parent
            root = self.node_pool.nodes[parent].parent
            root = parent if root < 0 else root
            cost = self._cost_from(root, coords)
        known = self.node_pool.cost(cell) - MIN_REOPENING_GAIN
        if cost >= known:
            return
        if root != parent and self._may_bend(cell, arrival):
            self.scanned += SIGHT_OVERHEAD
            if self.sees(coords, self.table.coords(root)):
                parent = root
            else:
                cost = self._cost_from(parent, coords)
        elif root != parent:  # above its parent's cost, so that parents never form a circle
            cost = max(cost, self.node_pool.nodes[parent].cost + MIN_REOPENING_GAIN)
        if cost >= known:
            return
        self.node_pool.open(cell, cost, parent, arrival)
        if cell == self.goal_cell:
            self.last, self.best = cell, OVERRUN * cost
        else:
            self.push(cost + self.heuristic_weight * line_between(coords, self.goal), cell)

    @kernel(inline=True)
    def _may_bend(self, cell: i32, arrival: i32) -> Bool:
        """Whether a path may bend or end at a node. At the others, a long jump only pauses."""
        has_forced_moves = self.table.stop_table[self.table.neighbors(cell)] >> arrival & 1
        return has_forced_moves != 0 or arrival == NO_DIRECTION or cell == self.goal_cell

    @kernel(inline=True)
    def _is_corner(self, node: i32) -> Bool:
        return self._may_bend(node, self.node_pool.nodes[node].mark & ARRIVAL_BITS)

    @kernel(inline=True)
    def _cost_from(self, node: i32, coords: Coords) -> f64:
        return self.node_pool.nodes[node].cost + line_between(self.table.coords(node), coords)


@kernel(inline=True)
def line_between(coords: Coords, other: Coords) -> f64:
    return norm(Vec(coords.x - other.x, coords.y - other.y))
