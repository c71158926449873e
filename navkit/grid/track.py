"""Turns the cells that a search passed through into points and a cost."""

import cython

from navkit.geometry.arrays import VecList
from navkit.grid.cells import CellCosts, CellTable, magnitude
from navkit.grid.lines import CELLS_PER_WORK, cost_of_line
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, FROM_NOWHERE, Tile
from navkit.native import Bool, f64, i32, i64, kernel


@kernel
class Track:
    table: CellTable
    costs: CellCosts
    points: VecList
    tile: Tile
    last_move: i32
    cost: f64  # in cells
    keeps_every_cell: Bool  # and not only the bends

    def __init__(self, table: CellTable, points: VecList) -> None:
        self.table, self.points = table, points

    @kernel
    def begin(self, tile: Tile) -> None:
        self.tile, self.last_move, self.cost = tile, FROM_NOWHERE, 0
        self.points.push(self.table.center(tile))

    @kernel
    def step_to(self, end: Tile) -> i32:
        """By the direct way. Returns the work done."""
        bend, work = self.table.bend(self.tile, end), self.table.span(self.tile, end)
        if self.table.allowed_moves == ALL_MOVES:
            self._run_to(bend)
        while self.tile.x != bend.x:
            self._step_square(1 if bend.x > self.tile.x else -1, 1 if bend.y > self.tile.y else -1)
        self._run_to(end)
        return cython.cast(i64, work) // CELLS_PER_WORK

    @kernel
    def line_to(self, end: Tile) -> i32:
        start, point = self.table.center(self.tile), self.table.center(end)
        self.cost += cost_of_line(self.table, self.costs, start, point) / self.table.size
        self.points.push(point)
        self.tile = end
        return 1

    @kernel
    def _step_square(self, dx: i32, dy: i32) -> None:
        """A diagonal as two straight steps, in the order that makes fewer bends."""
        end = Tile(self.tile.x + dx, self.tile.y + dy)
        self._run_to(Tile(self.tile.x, end.y) if self.last_move & 1 else Tile(end.x, self.tile.y))
        self._run_to(end)

    @kernel(inline=True)
    def _run_to(self, end: Tile) -> None:
        dx, dy = end.x - self.tile.x, end.y - self.tile.y
        move, steps = self.table.direction(dx, dy), max(magnitude(dx), magnitude(dy))
        if steps == 0:
            return
        if self.costs.is_uniform and not self.keeps_every_cell:
            self._stride(move, steps)
        else:
            for _ in range(steps):
                self._stride(move, 1)

    @kernel(inline=True)
    def _stride(self, move: i32, steps: i32) -> None:
        self.tile.x += steps * self.table.dx[move]
        self.tile.y += steps * self.table.dy[move]
        length = steps * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
        self.cost += length * self.costs.of(self.table.cell(self.tile))
        self.points.count -= move == self.last_move and not self.keeps_every_cell
        self.points.push(self.table.center(self.tile))
        self.last_move = move
