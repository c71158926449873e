"""Shows that a search can get no nearer to its goal, without letting it flood the whole board.

A goal is often occupied, hemmed in by units, or in a shut room. Then every cell that is nearer to
it than the search has come is a wall or lies in a small pocket, and a flood from those cells soon
runs out.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.native import INFINITY, Bool, i32, i64, kernel
from navkit.turns.records import IS_FLOODED, Cell
from navkit.turns.search import CellSearch


@kernel
class EnclosureTest:
    """A flood from the goal's side, which gives up after a set amount of work."""

    search: CellSearch
    flooded: IntList  # the nodes that have `IS_FLOODED`
    work_left: i64  # in cells

    def __init__(self, search: CellSearch) -> None:
        self.search, self.flooded = search, IntList()

    @kernel(gil=True)
    def is_goal_cut_off(self, work: i64) -> Bool:
        """True if no route leads to the goal. False if one does, or `work` is too little."""
        self.flooded.count, self.work_left = 0, work
        self._add(self.search.goal_node)
        return self._flood_runs_out()

    @kernel(gil=True)
    def is_nearest_final(self, work: i64) -> Bool:
        """Likewise, for every cell that is nearer to the goal than `search.nearest`."""
        search, goal = self.search, self.search.goal
        gap = search.nearest_gap
        reach: i64 = cython.cast(i64, gap) + search.entry_costs.size
        self.flooded.count, self.work_left = 0, work - 4 * reach * reach
        if self.work_left < 0:
            return False
        for y in range(max(goal.y - reach, 0), min(goal.y + reach + 1, search.lattice.rows)):
            for x in range(max(goal.x - reach, 0), min(goal.x + reach + 1, search.lattice.columns)):
                if search.gap_to_goal(Cell(x, y)) < gap:
                    self._add(search.node_at(Cell(x, y)))
        return self._flood_runs_out()

    @kernel
    def _add(self, index: i32) -> None:
        node = self.search.pool.nodes[index]
        if node.entry_cost < INFINITY and not node.flags & IS_FLOODED:
            self.flooded.push(index)
            self.search.pool.nodes[index].flags |= IS_FLOODED

    @kernel(gil=True)
    def _flood_runs_out(self) -> Bool:
        done: i32 = 0
        while done < min(self.flooded.count, self.work_left) and not self._is_way_in(done):
            self._spread(self.search.pool.nodes[self.flooded.items[done]].cell)
            done += 1
        for place in range(self.flooded.count):
            self.search.pool.nodes[self.flooded.items[place]].flags &= ~IS_FLOODED
        return done == self.flooded.count

    @kernel(gil=True)
    def _is_way_in(self, place: i32) -> Bool:
        """Whether the search has reached that flooded cell, or might by a link."""
        node, board = self.search.pool.nodes[self.flooded.items[place]], self.search.board
        if node.cost < INFINITY:
            return True
        return board.link_count > 0 and self.search.lattice.number(node.cell) in board.link_ends

    @kernel
    def _spread(self, cell: Cell) -> None:
        """No diagonal passes between two walls, so the sides of cells join all that is joined."""
        for direction in range(self.search.lattice.sides):
            self._add(self.search.node_at(self.search.lattice.neighbor(cell, direction)))
