"""The shape of a board: which cells are neighbours, and how far apart any two are.

Hexagons are stored in offset coordinates, where every other row or column is shifted by half a
cell. So their neighbours depend on whether a cell is in such a line. Distances are measured in
axial coordinates, in which the lines are straight.
"""

from __future__ import annotations

from typing import Any

from navkit.native import Bool, IntLanes, Readable, f64, i32, i64, kernel
from navkit.turns.records import MAX_DIRECTIONS, MOVE_BITS, Cell

# The steps between squares, in the order of a grid's directions, and between hexagons, in axial
# coordinates.
SQUARE_STEPS = (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)
HEX_STEPS = (1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1)
# The lengths of steps as whole numbers, in about the ratio of 1 to √2.
STRAIGHT_LENGTH: i64 = 408
DIAGONAL_LENGTH: i64 = 577
DE_BRUIJN_SEQUENCE = 0b00011101
BITS_BY_DE_BRUIJN_CODE = 0x34572610


@kernel(inline=True)
def unsigned(number: i32) -> i32:
    return max(number, -number)


@kernel(inline=True)
def hex_steps(across: i32, down: i32) -> i32:
    """The fewest steps that make this move in axial coordinates."""
    return max(unsigned(across), unsigned(down), unsigned(across + down))


@kernel(inline=True)
def is_same_cell(cell: Cell, other: Cell) -> Bool:
    return (cell.x == other.x) & (cell.y == other.y)


@kernel(inline=True)
def lowest_direction(moves: i32) -> i32:
    """The number of the lowest bit that is set in a byte, by a de Bruijn sequence."""
    return BITS_BY_DE_BRUIJN_CODE >> ((moves & -moves) * DE_BRUIJN_SEQUENCE >> 5 & 7) * 4 & 7


@kernel(inline=True)
def opposite(direction: i32, sides: i32) -> i32:
    """The direction of the step back, between cells that have this many sides."""
    return (direction + 3) % 6 if sides == 6 else direction ^ 2


@kernel
class CellLattice:
    """The cells of a board, with no walls or costs. Make one with `of_squares` or `of_hexagons`."""

    rows: Readable[i32]
    columns: Readable[i32]
    stride: i32  # the number of columns, with the border
    is_hexagonal: Readable[Bool]
    shifts_rows: i32  # 1 if every other row is shifted, and otherwise 0
    shifts_columns: i32  # likewise
    shifts_even: i32  # 1 if the shifted lines are the even ones
    direction_count: i32  # 4, 6 or 8
    sides: i32  # of a cell: 4 or 6. The directions from this one on are diagonals
    diagonal_cost: f64  # in straight steps; 2 where there are no diagonals
    # These three are indexed by `first_step(cell) + direction`.
    dx: IntLanes
    dy: IntLanes
    offsets: IntLanes  # what the step adds to a cell's number
    # By which of the four straight neighbours are open, as bits: the moves that the corners allow.
    corner_rule: IntLanes

    def __init__(self, rows: i32, columns: i32) -> None:
        self.rows, self.columns, self.stride = rows, columns, columns + 2

    @staticmethod
    def of_squares(rows: i32, columns: i32, diagonal_cost: f64, move_table: Any) -> CellLattice:
        """`move_table` has the grid's legal moves for each set of open neighbours."""
        lattice: CellLattice = CellLattice(rows, columns)
        lattice.diagonal_cost, lattice.sides = diagonal_cost, 4
        lattice._set_steps(SQUARE_STEPS[: 8 if diagonal_cost < 2 else 4])
        for open_sides in range(16):
            lattice.corner_rule[open_sides] = move_table[0xF0 | open_sides]
        return lattice

    @staticmethod
    def of_hexagons(rows: i32, columns: i32, shifts_rows: Bool, shifts_even: Bool) -> CellLattice:
        lattice: CellLattice = CellLattice(rows, columns)
        lattice.is_hexagonal, lattice.sides, lattice.shifts_even = True, 6, shifts_even
        lattice.shifts_rows, lattice.shifts_columns = shifts_rows, not shifts_rows
        lattice._set_steps(HEX_STEPS)
        for open_sides in range(16):
            lattice.corner_rule[open_sides] = MOVE_BITS
        return lattice

    @kernel(gil=True)
    def _set_steps(self, steps: Any) -> None:
        self.direction_count = len(steps)
        for parity in range(2):
            here = Cell(parity, parity)
            for direction, (across, down) in enumerate(steps):
                there = self._from_axial(
                    Cell(self.axial(here).x + across, self.axial(here).y + down)
                )
                step: i32 = parity * MAX_DIRECTIONS + direction
                self.dx[step], self.dy[step] = there.x - here.x, there.y - here.y
                self.offsets[step] = self.number(there) - self.number(here)

    @kernel(inline=True)
    def count(self) -> i32:
        """The number of cells, with the border."""
        return self.stride * (self.rows + 2)

    @kernel(inline=True)
    def holds(self, cell: Cell) -> Bool:
        return 0 <= cell.x < self.columns and 0 <= cell.y < self.rows

    @kernel(inline=True)
    def number(self, cell: Cell) -> i32:
        return (cell.y + 1) * self.stride + cell.x + 1

    @kernel(inline=True)
    def cell(self, number: i32) -> Cell:
        row = number // self.stride
        return Cell(number - row * self.stride - 1, row - 1)

    @kernel(inline=True)
    def first_step(self, cell: Cell) -> i32:
        """Where this cell's steps begin in `dx`, `dy` and `offsets`."""
        return (cell.y & self.shifts_rows | cell.x & self.shifts_columns) * MAX_DIRECTIONS

    @kernel(inline=True)
    def neighbor(self, cell: Cell, direction: i32) -> Cell:
        step = self.first_step(cell) + direction
        return Cell(cell.x + self.dx[step], cell.y + self.dy[step])

    @kernel(inline=True)
    def legal_moves(self, open_neighbors: i32) -> i32:
        """The directions that the corner rule allows, of those that lead to open cells, as bits."""
        return open_neighbors & self.corner_rule[open_neighbors & 15]

    @kernel(inline=True)
    def step_cost(self, direction: i32) -> f64:
        """What a step costs on open ground."""
        return 1.0 if direction < self.sides else self.diagonal_cost

    @kernel(inline=True)
    def step_length(self, direction: i32) -> i64:
        return STRAIGHT_LENGTH if direction < self.sides else DIAGONAL_LENGTH

    @kernel(inline=True)
    def axial(self, cell: Cell) -> Cell:
        """Coordinates in which every cell has its neighbours at the same offsets."""
        return Cell(
            cell.x - self.shifts_rows * ((cell.y + self.shifts_even) >> 1),
            cell.y - self.shifts_columns * ((cell.x + self.shifts_even) >> 1),
        )

    @kernel
    def _from_axial(self, axial: Cell) -> Cell:
        return Cell(
            axial.x + self.shifts_rows * ((axial.y + self.shifts_even) >> 1),
            axial.y + self.shifts_columns * ((axial.x + self.shifts_even) >> 1),
        )

    @kernel(inline=True)
    def span(self, start: Cell, end: Cell) -> Cell:
        """From one cell to another, in axial coordinates."""
        first, last = self.axial(start), self.axial(end)
        return Cell(last.x - first.x, last.y - first.y)

    @kernel(inline=True)
    def steps(self, start: Cell, end: Cell, direction_count: i32) -> i32:
        """The fewest steps on open ground. A hot loop passes `direction_count` as a constant."""
        if direction_count == 6:
            span = self.span(start, end)
            return hex_steps(span.x, span.y)
        across, down = unsigned(end.x - start.x), unsigned(end.y - start.y)
        return across + down if direction_count == 4 else max(across, down)

    @kernel(inline=True)
    def distance(self, start: Cell, end: Cell) -> f64:
        """What the cheapest route would cost on open ground."""
        if self.is_hexagonal:
            return self.steps(start, end, 6)
        across, down = unsigned(end.x - start.x), unsigned(end.y - start.y)
        return max(across, down) + (self.diagonal_cost - 1) * min(across, down)

    @kernel(inline=True)
    def length(self, start: Cell, end: Cell) -> i64:
        """The least sum of `step_length` from one cell to another."""
        length = STRAIGHT_LENGTH * self.steps(start, end, self.direction_count)
        if self.direction_count < 8:
            return length
        diagonals: i64 = min(unsigned(end.x - start.x), unsigned(end.y - start.y))
        return length + (DIAGONAL_LENGTH - STRAIGHT_LENGTH) * diagonals

    @kernel(inline=True)
    def squared_gap(self, start: Cell, end: Cell) -> i64:
        """The square of the straight distance between two centres."""
        span = self.span(start, end)
        across: i64 = span.x
        down: i64 = span.y
        return across * across + down * down + (across * down if self.is_hexagonal else 0)

    @kernel(inline=True)
    def deviation(self, cell: Cell, start: Cell, end: Cell) -> i64:
        """How far a cell lies from the line through two others, times a factor for that line."""
        line, offset = self.span(start, end), self.span(start, cell)
        across: i64 = line.x
        down: i64 = line.y
        area = across * offset.y - down * offset.x
        return max(area, -area)
