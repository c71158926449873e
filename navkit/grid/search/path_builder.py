"""Turning the cells that a search has found into the points of a path, and smoothing those."""

import cython

from navkit.geometry.arrays import VecList
from navkit.grid.cells import CellTable, magnitude
from navkit.grid.costs import CellCosts
from navkit.grid.lines import CELLS_PER_WORK, MIN_CORNER_GAP, cost_of_line, is_in_sight
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, NO_DIRECTION, Coords
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task


@kernel
class CellPathBuilder:
    """Walks from cell to cell, appending their centres and adding up the cost."""

    table: CellTable
    costs: CellCosts
    points: VecList  # the result, in map units
    coords: Coords  # the cell that it has got to
    last_move: i32  # the direction in which it arrived there
    cost: f64  # so far, in cells
    keeps_every_cell: Bool  # otherwise only the cells where the path turns get a point

    def __init__(self, table: CellTable, points: VecList) -> None:
        self.table, self.points = table, points

    @kernel
    def begin(self, coords: Coords) -> None:
        self.coords, self.last_move, self.cost = coords, NO_DIRECTION, 0
        self.points.push(self.table.center(coords))

    @kernel
    def step_to(self, end: Coords) -> i32:
        """Go on by the direct path: diagonally, and then straight. Returns the work done."""
        bend, work = self.table.bend(self.coords, end), self.table.octile(self.coords, end)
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
        """Go on in a straight line at any angle. Returns the work done."""
        start, point = self.table.center(self.coords), self.table.center(end)
        self.cost += cost_of_line(self.table, self.costs, start, point) / self.table.size
        self.points.push(point)
        self.coords = end
        return 1

    @kernel
    def _step_square(self, dx: i32, dy: i32) -> None:
        """Take a diagonal as two straight steps, in the order that makes fewer turns."""
        end = Coords(self.coords.x + dx, self.coords.y + dy)
        self._run_to(
            Coords(self.coords.x, end.y) if self.last_move & 1 else Coords(end.x, self.coords.y)
        )
        self._run_to(end)

    @kernel(inline=True)
    def _run_to(self, end: Coords) -> None:
        """Go on to a cell in the same row, column or diagonal."""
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
        """Take some steps of equal cost. Going straight on replaces the last point."""
        self.coords.x += steps * self.table.dx[move]
        self.coords.y += steps * self.table.dy[move]
        length = steps * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
        self.cost += length * self.costs.of(self.table.cell(self.coords))
        self.points.count -= move == self.last_move and not self.keeps_every_cell
        self.points.push(self.table.center(self.coords))
        self.last_move = move


@kernel
class LineSmoother(Task):
    """Smooths a path by lines of sight, wherever a line costs no more than the stretch it replaces.

    From each point that it keeps, it looks for a far one by exponential search: it doubles its
    stride until a line fails, and then bisects.
    """

    table: CellTable
    costs: CellCosts
    rough: VecList  # the input, which the caller fills
    smooth: VecList  # the result
    radius: f64  # the body's, in map units
    cost: f64  # of the result so far
    anchor: i32  # the index in `rough` of the last point kept
    reached: i32  # the furthest index that a line from there is known to reach
    missed: i32  # the nearest index that one fails to reach; past the end until one has

    def __init__(self, table: CellTable, smooth: VecList) -> None:
        self.table, self.rough, self.smooth = table, VecList(), smooth

    @kernel
    def begin(self, radius: f64) -> None:
        self.radius, self.cost, self.smooth.count = radius, 0, 0
        self._keep(0)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.anchor < self.rough.count - 1:
            if budget.is_spent():
                return False
            probe = min(2 * self.reached - self.anchor, (self.reached + self.missed) // 2)
            if probe == self.reached:
                self.cost += self._line_cost(self.anchor, probe)
                self._keep(probe)
            elif self._is_shortcut(probe):
                self.reached = probe
            else:
                self.missed = probe
            length = probe - self.anchor
            budget.spend(1 + (length // CELLS_PER_WORK if self.costs.is_uniform else length))
        return True

    @kernel
    def _keep(self, index: i32) -> None:
        self.smooth.push(self.rough.items[index])
        self.anchor, self.reached, self.missed = index, index + 1, self.rough.count

    @kernel
    def _line_cost(self, first: i32, last: i32) -> f64:
        return cost_of_line(self.table, self.costs, self.rough.items[first], self.rough.items[last])

    @kernel
    def _is_shortcut(self, probe: i32) -> Bool:
        """Whether the line from the anchor to that point is free, and no dearer than the path."""
        start, end = self.rough.items[self.anchor], self.rough.items[probe]
        if not is_in_sight(self.table, start, end, self.radius):
            return False
        if self.costs.is_uniform:
            return True
        detour = self._line_cost(self.anchor, self.reached)
        for index in range(self.reached, probe):
            detour += self._line_cost(index, index + 1)
        return self._line_cost(self.anchor, probe) <= detour * (1 + MIN_CORNER_GAP)
