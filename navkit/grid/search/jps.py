"""Jump point search (Harabor and Grastien, 2011), for cells that all cost the same.

Ours differs in two ways. A diagonal jump makes no node where it branches (as in Harabor and
Grastien, 2014), so the path from a node to its successor runs diagonally first, and then straight.
And a long jump stops early and leaves a node to go on from, so that no expansion takes long and few
cells are scanned far from the goal.
"""

import cython

from navkit.geometry.vectors import clamp
from navkit.grid.cells import CellTable
from navkit.grid.records import FIRST_DIAGONAL, NO_DIRECTION, Coords
from navkit.grid.search.bitboards import Bitboards
from navkit.grid.search.node_pool import ARRIVAL_BITS, GridNodePool, GridSearch
from navkit.native import IntLanes, f64, i32, i64, kernel

MAX_DIAGONAL_JUMP = 64  # in steps, so that an expansion fits in a slice
MIN_JUMP_LIMIT = 64.0  # in cells: the range of `JumpPointSearch.jump_limit`
MAX_JUMP_LIMIT = 1024.0
# A diagonal jump stops once its key is this share above the present one. Most such nodes are never
# expanded.
MAX_DIAGONAL_DETOUR = 0.125
CELLS_SCANNED_PER_WORK: i64 = 512
SCAN_OVERHEAD: i64 = 48  # starting a scan takes as long as scanning this many cells


@kernel
class JumpPointSearch(GridSearch):
    """A* whose nodes are the cells at which jumps end."""

    bitboards: Bitboards
    borders: Bitboards  # on which scans stop wherever two kinds of area meet
    goal_positions: IntLanes  # the goal's position on each of the bitboards
    jump_limit: i64  # a straight jump stops after this many cells, so a near goal scans little
    scanned: i64  # cells, in the present expansion
    parent: i32  # the node that is being expanded

    def __init__(
        self, table: CellTable, bitboards: Bitboards, borders: Bitboards, node_pool: GridNodePool
    ) -> None:
        GridSearch.__init__(self, table, node_pool)
        self.bitboards, self.borders = bitboards, borders

    @kernel
    def begin(self, start: i32, goal: i32) -> None:
        self.begin_toward(goal)
        for direction in range(4):
            self.goal_positions[direction] = self.bitboards.position(self.goal, direction)
        self.parent = -1
        self.offer(start, self.table.coords(start), 0, NO_DIRECTION)

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        if node == self.goal_cell:
            self.finish_at(node)
            return 1
        record, coords = self.node_pool.nodes[node], self.table.coords(node)
        moves = self.table.successor_table[
            (record.mark & ARRIVAL_BITS) << 8 | self.table.neighbors(node)
        ]
        self.jump_limit = cython.cast(i64, clamp(4 * self.level, MIN_JUMP_LIMIT, MAX_JUMP_LIMIT))
        self.parent, self.scanned = node, 0
        for move in range(4):
            if moves >> move & 1:
                self._jump(node, coords, record.cost, move, self.bitboards.position(coords, move))
        for move in range(FIRST_DIAGONAL, 8):
            if moves >> move & 1:
                self._jump_diagonally(node, coords, record.cost, move)
        return 1 + self.scanned // CELLS_SCANNED_PER_WORK

    @kernel(inline=True)
    def _jump(self, cell: i32, coords: Coords, cost: f64, move: i32, position: i64) -> None:
        """Jump straight, and open the cell where the jump ends, unless that is a wall."""
        steps = min(self.bitboards.steps_to_stop(position, self.jump_limit), self.jump_limit)
        if self.table.is_view:
            steps = self._steps_among_areas(cell, move, position, steps)
        self.scanned += SCAN_OVERHEAD + steps
        if 0 < self.goal_positions[move] - position < steps:
            steps = self.goal_positions[move] - position
        cell += steps * self.table.offsets[move]
        if self.table.neighbors(cell) != 0:
            end = Coords(
                coords.x + steps * self.table.dx[move], coords.y + steps * self.table.dy[move]
            )
            self.offer(cell, end, cost + steps, move)

    @kernel
    def _steps_among_areas(self, cell: i32, move: i32, position: i64, reach: i64) -> i64:
        """The steps to the first stop that a forbidden area makes, or `reach` if that is less."""
        steps = self.borders.steps_to_stop(position, reach)
        while steps < reach:
            neighbors = self.table.neighbors(cell + steps * self.table.offsets[move])
            if self.table.stop_table[neighbors] >> move & 1:
                return steps
            self.scanned += SCAN_OVERHEAD
            steps += self.borders.steps_to_stop(position + steps, reach - steps)
        return reach

    @kernel
    def _jump_diagonally(self, cell: i32, coords: Coords, cost: f64, move: i32) -> None:
        """Step along a diagonal, with a straight jump to both sides from every cell."""
        first, second = move & 3, (move + 1) & 3
        first_position = self.bitboards.position(coords, first)
        second_position = self.bitboards.position(coords, second)
        first_shift = self.bitboards.shift(first, move)
        second_shift = self.bitboards.shift(second, move)
        max_key = self.level * (1 + MAX_DIAGONAL_DETOUR)
        for step in range(MAX_DIAGONAL_JUMP):
            cell += self.table.offsets[move]
            coords = Coords(coords.x + self.table.dx[move], coords.y + self.table.dy[move])
            cost += self.table.diagonal_weight
            open_neighbors = self.table.neighbors(cell)
            if (
                cell == self.goal_cell
                or step == MAX_DIAGONAL_JUMP - 1
                or self.table.stop_table[open_neighbors] >> move & 1
                or cost + self.table.octile(coords, self.goal) > max_key
            ):
                self.offer(cell, coords, cost, move)
                return
            first_position += first_shift
            second_position += second_shift
            self._jump(cell, coords, cost, first, first_position)
            self._jump(cell, coords, cost, second, second_position)
            if not self.table.move_table[open_neighbors] >> move & 1:
                return

    @kernel
    def offer(self, cell: i32, coords: Coords, cost: f64, arrival: i32) -> None:
        if cost < self.node_pool.cost(cell):
            self.node_pool.open(cell, cost, self.parent, arrival)
            self.push(cost + self.table.octile(coords, self.goal), cell)
