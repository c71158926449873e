"""Turns the cells that a search passed through into points and a cost."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import VecList
    from navkit.grid.cells import CellCosts, CellTable, magnitude
    from navkit.grid.lines import CELLS_PER_WORK, cost_of_line, is_in_sight
    from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, FROM_NOWHERE, Tile
    from navkit.native import Bool, f64, i32


@cython.final
@cython.cclass
class Track:
    table: CellTable
    costs: CellCosts
    points: VecList
    tile: Tile
    last_move: i32
    cost: f64  # in cells
    keeps_every_cell: Bool  # and not only the bends
    is_wary: Bool  # the grid has changed since the search began, so each step is checked
    is_blocked: Bool

    def __init__(self, table: CellTable, points: VecList) -> None:
        self.table, self.points = table, points

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, tile: Tile) -> cython.void:
        self.tile, self.last_move, self.cost = tile, FROM_NOWHERE, 0
        self.is_blocked = not self.table.is_open[self.table.cell(tile)]
        self.points.push(self.table.center(tile))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def is_direct(self, start: Tile, end: Tile) -> Bool:
        """Whether the way that `step_to` takes is free."""
        dx, dy = end.x - start.x, end.y - start.y
        slanted = min(magnitude(dx), magnitude(dy))
        cell, move = self.table.cell(start), self.table.direction(dx, dy)
        bend = cell + slanted * self.table.offsets[move]
        return self._is_free(cell, move, slanted) and self._is_free(
            bend, self._straight_move(dx, dy), magnitude(magnitude(dx) - magnitude(dy))
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def step_to(self, end: Tile) -> i32:
        """Diagonally first, and then straight. Returns the work done."""
        dx, dy = end.x - self.tile.x, end.y - self.tile.y
        slanted, move = min(magnitude(dx), magnitude(dy)), self.table.direction(dx, dy)
        if self.table.allowed_moves == ALL_MOVES:
            self._run(move, slanted)
        else:
            for step in range(slanted):  # taking the two halves in turn makes fewer bends
                self._run((move + (step & 1)) & 3, 1)
                self._run((move + 1 - (step & 1)) & 3, 1)
        self._run(self._straight_move(dx, dy), magnitude(magnitude(dx) - magnitude(dy)))
        return (magnitude(dx) + magnitude(dy)) // CELLS_PER_WORK

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def line_to(self, end: Tile, radius: f64) -> i32:
        start, point = self.table.center(self.tile), self.table.center(end)
        if self.is_wary and not is_in_sight(self.table, start, point, radius):
            self.is_blocked = True
        self.cost += cost_of_line(self.table, self.costs, start, point) / self.table.size
        self.points.push(point)
        self.tile = end
        return 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _straight_move(self, dx: i32, dy: i32) -> i32:
        return (
            self.table.direction(dx, 0)
            if magnitude(dx) > magnitude(dy)
            else self.table.direction(0, dy)
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_free(self, cell: i32, move: i32, steps: i32) -> Bool:
        for step in range(steps):
            if not self.table.moves(cell + step * self.table.offsets[move]) >> move & 1:
                return False
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _run(self, move: i32, steps: i32) -> cython.void:
        if steps == 0:
            return
        if self.is_wary and not self._is_free(self.table.cell(self.tile), move, steps):
            self.is_blocked = True
        if self.costs.is_uniform and not self.keeps_every_cell:
            self._stride(move, steps)
        else:
            for _ in range(steps):
                self._stride(move, 1)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _stride(self, move: i32, steps: i32) -> cython.void:
        self.tile.x += steps * self.table.dx[move]
        self.tile.y += steps * self.table.dy[move]
        length = steps * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
        self.cost += length * self.costs.of(self.table.cell(self.tile))
        self.points.count -= move == self.last_move and not self.keeps_every_cell
        self.points.push(self.table.center(self.tile))
        self.last_move = move
