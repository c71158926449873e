"""Turns the cells that a search passed through into points and a cost."""

import cython

from navkit.geometry.arrays import VecList
from navkit.grid.cells import CellCosts, CellTable, magnitude
from navkit.grid.lines import CELLS_PER_WORK, cost_of_line
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, NO_DIRECTION, Coords
from navkit.native import Bool, f64, i32, i64, kernel


@kernel
class CellPathBuilder:
    table: CellTable
    costs: CellCosts
    points: VecList
    coords: Coords
    last_move: i32
    cost: f64  # in cells
    keeps_every_cell: Bool  # and not only the bends

    def __init__(self, table: CellTable, points: VecList) -> None:
        self.table, self.points = table, points

    @kernel
    def begin(self, coords: Coords) -> None:
        self.coords, self.last_move, self.cost = coords, NO_DIRECTION, 0
        self.points.push(self.table.center(coords))

    @kernel
    def step_to(self, end: Coords) -> i32:
        """By the direct way. Returns the work done."""
        bend, work = self.table.bend(self.coords, end), self.table.span(self.coords, end)
        if self.table.allowed_moves == ALL_MOVES:
            self._run_to(bend)
        while self.coords.x != bend.x:
            self._step_square(
                1 if bend.x > self.coords.x else -1, 1 if bend.y > self.coords.y else -1
            )
        self._run_to(end)
        return cython.cast(i64, work) // CELLS_PER_WORK

    @kernel
    def line_to(self, end: Coords) -> i32:
        start, point = self.table.center(self.coords), self.table.center(end)
        self.cost += cost_of_line(self.table, self.costs, start, point) / self.table.size
        self.points.push(point)
        self.coords = end
        return 1

    @kernel
    def _step_square(self, dx: i32, dy: i32) -> None:
        """A diagonal as two straight steps, in the order that makes fewer bends."""
        end = Coords(self.coords.x + dx, self.coords.y + dy)
        self._run_to(
            Coords(self.coords.x, end.y) if self.last_move & 1 else Coords(end.x, self.coords.y)
        )
        self._run_to(end)

    @kernel(inline=True)
    def _run_to(self, end: Coords) -> None:
        dx, dy = end.x - self.coords.x, end.y - self.coords.y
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
        self.coords.x += steps * self.table.dx[move]
        self.coords.y += steps * self.table.dy[move]
        length = steps * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
        self.cost += length * self.costs.of(self.table.cell(self.coords))
        self.points.count -= move == self.last_move and not self.keeps_every_cell
        self.points.push(self.table.center(self.coords))
        self.last_move = move
