"""Jump point search, for cells that all cost the same.

A diagonal jump makes no node where it branches (as in JPS2: Harabor and Grastien, 2014), so the
way from a node to its successor runs diagonally first, and then straight.
"""

import cython

from navkit.geometry.vectors import clamp
from navkit.grid.boards import Boards
from navkit.grid.ledger import GridSearch, Ledger
from navkit.grid.records import ARRIVAL_BITS, FIRST_DIAGONAL, FROM_NOWHERE, Tile
from navkit.native import IntLanes, f64, i32, i64, kernel

LONGEST_DIAGONAL = 64  # in one expansion, so that a slice can end
SHORTEST_REACH = 64.0
LONGEST_REACH = 1024.0
# A diagonal pauses once it leads this share of the whole way astray: most are never taken up.
STRAYING_SHARE = 0.125
CELLS_SCANNED_PER_WORK: i64 = 512
SCAN_OVERHEAD: i64 = 48  # in cells


@kernel
class JumpSearch(GridSearch):
    boards: Boards
    goal_positions: IntLanes  # on each board
    reach: i64  # a straight jump pauses after this many cells, so a near goal scans little
    scanned: i64
    parent: i32

    def __init__(self, boards: Boards, ledger: Ledger) -> None:
        GridSearch.__init__(self, boards.table, ledger)
        self.boards = boards

    @kernel
    def begin(self, start: i32, goal: i32) -> None:
        self.head_for(goal)
        for direction in range(4):
            self.goal_positions[direction] = self.boards.position(self.goal, direction)
        self.parent = -1
        self._offer(start, self.table.tile(start), 0, FROM_NOWHERE)

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        if node == self.goal_cell:
            self.stop_at(node)
            return 1
        known, tile = self.ledger.nodes[node], self.table.tile(node)
        moves = self.table.onward_rule[(known.mark & ARRIVAL_BITS) << 8 | self.table.around[node]]
        self.reach = cython.cast(i64, clamp(4 * self.level, SHORTEST_REACH, LONGEST_REACH))
        self.parent, self.scanned = node, 0
        for move in range(4):
            if moves >> move & 1:
                self._jump(node, tile, known.cost, move, self.boards.position(tile, move))
        for move in range(FIRST_DIAGONAL, 8):
            if moves >> move & 1:
                self._jump_diagonally(node, tile, known.cost, move)
        return 1 + self.scanned // CELLS_SCANNED_PER_WORK

    @kernel(inline=True)
    def _jump(self, cell: i32, tile: Tile, cost: f64, move: i32, position: i64) -> None:
        steps = min(self.boards.run(position, self.reach), self.reach)
        self.scanned += SCAN_OVERHEAD + steps
        if 0 < self.goal_positions[move] - position < steps:
            steps = self.goal_positions[move] - position
        cell += steps * self.table.offsets[move]
        if self.table.around[cell] != 0:
            end = Tile(tile.x + steps * self.table.dx[move], tile.y + steps * self.table.dy[move])
            self._offer(cell, end, cost + steps, move)

    @kernel
    def _jump_diagonally(self, cell: i32, tile: Tile, cost: f64, move: i32) -> None:
        first, second = move & 3, (move + 1) & 3
        first_position = self.boards.position(tile, first)
        second_position = self.boards.position(tile, second)
        first_shift, second_shift = self.boards.shift(first, move), self.boards.shift(second, move)
        astray = self.level * (1 + STRAYING_SHARE)
        for step in range(LONGEST_DIAGONAL):
            cell += self.table.offsets[move]
            tile = Tile(tile.x + self.table.dx[move], tile.y + self.table.dy[move])
            cost += self.table.diagonal_weight
            around = self.table.around[cell]
            if (
                cell == self.goal_cell
                or step == LONGEST_DIAGONAL - 1
                or self.table.jump_rule[around] >> move & 1
                or cost + self.table.span(tile, self.goal) > astray
            ):
                self._offer(cell, tile, cost, move)
                return
            first_position += first_shift
            second_position += second_shift
            self._jump(cell, tile, cost, first, first_position)
            self._jump(cell, tile, cost, second, second_position)
            if not self.table.move_rule[around] >> move & 1:
                return

    @kernel(inline=True)
    def _offer(self, cell: i32, tile: Tile, cost: f64, arrival: i32) -> None:
        if cost < self.ledger.cost(cell):
            self.ledger.open(cell, cost, self.parent, arrival)
            self.push(cost + self.table.span(tile, self.goal), cell)
