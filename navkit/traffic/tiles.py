"""The board as traffic sees it: a weight and the legal moves for each cell.

It is a copy, so that comparing it with the board shows which cells an edit has changed.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import INFINITY, Bool, Bytes, Ints, f64, i32, kernel
from navkit.traffic.parking import Parking
from navkit.traffic.records import MAX_WEIGHT, PLAIN_WEIGHT
from navkit.turns.board_state import BoardState
from navkit.turns.entry_costs import EntryCosts
from navkit.turns.lattice import CellLattice
from navkit.turns.records import MAX_DIRECTIONS, Cell

NOWHERE_NEAR = -(1 << 20)  # as the start of `EntryCosts`, so that any cell can be blocked


@kernel
class Tiles:
    """Every step takes a turn, so a diagonal weighs the same as a straight step."""

    lattice: CellLattice
    entry_costs: EntryCosts
    weights: Ints  # by cell; 0 for a wall
    moves: Bytes  # by cell: the legal steps, as bits. A wall has them too, for a unit caught in it
    parking: Parking
    least_cost: f64  # the cost that has the `PLAIN_WEIGHT`
    least_weight: i32
    has_new_least: Bool  # whether the last `update` has changed that too
    # The packed cells whose weight or moves the last `update` has changed.
    changed: IntList
    board: BoardState  # as it was last read; None if cells were blocked then

    def __init__(self, lattice: CellLattice, parking: Parking) -> None:
        self.parking = parking
        self.lattice, self.entry_costs, self.changed = lattice, EntryCosts(lattice), IntList()
        self.weights, self.moves = zeroed("i32", lattice.count()), zeroed("u8", lattice.count())

    @kernel(gil=True)
    def read(self, board: BoardState, blocked: object) -> None:
        """Check a turn's arguments. Nothing changes until `update`."""
        self.entry_costs.begin(board, Cell(NOWHERE_NEAR, NOWHERE_NEAR), 1)
        self.entry_costs.read_costs(None, 0)
        self.entry_costs.read_blocked(blocked)

    @kernel(gil=True)
    def update(self) -> None:
        self.changed.count, self.has_new_least = 0, False
        is_plain = self.entry_costs.is_plain
        if self.board is self.entry_costs.board and is_plain:
            for place in range(self.parking.touched.count):
                self._update_weight(self.lattice.cell(self.parking.touched.items[place]))
        else:
            self._update_weights()
        self.parking.touched.count = 0
        self.board = self.entry_costs.board if is_plain else cython.cast(BoardState, None)
        self.entry_costs.end()

    @kernel
    def _least_cost(self) -> f64:
        """Of the cells that are not free. It is exact, so that the board's past never shows."""
        least = INFINITY
        for y in range(self.lattice.rows):
            for x in range(self.lattice.columns):
                cost = self.entry_costs.of(Cell(x, y), self.lattice.number(Cell(x, y)))
                least = min(least, cost if cost > 0 else INFINITY)
        return least

    @kernel
    def _update_weights(self) -> None:
        least_before, self.least_weight = self.least_weight, PLAIN_WEIGHT
        self.least_cost = self._least_cost()
        for y in range(self.lattice.rows):
            for x in range(self.lattice.columns):
                self._update_weight(Cell(x, y))
        self.has_new_least = self.least_weight != least_before
        reweighted = self.changed.count
        if reweighted > self.lattice.count() // MAX_DIRECTIONS:
            for y in range(self.lattice.rows):
                for x in range(self.lattice.columns):
                    self._update_moves(Cell(x, y))
        else:
            for place in range(reweighted):
                self._update_moves_round(unpack_cell(self.changed.items[place]))

    @kernel(inline=True)
    def _update_weight(self, cell: Cell) -> None:
        number = self.lattice.number(cell)
        weight = _weight_of(self.entry_costs.of(cell, number), self.least_cost)
        if weight != 0:
            self.least_weight = min(self.least_weight, weight)
            weight += self.parking.extras[number]
        if weight != self.weights[number]:
            self.changed.push(pack_cell(cell))
            self.weights[number] = weight

    @kernel
    def _update_moves_round(self, cell: Cell) -> None:
        self._update_moves(cell)
        for direction in range(self.lattice.direction_count):
            beside = self.lattice.neighbor(cell, direction)
            if self.lattice.holds(beside):
                self._update_moves(beside)

    @kernel(inline=True)
    def _update_moves(self, cell: Cell) -> None:
        number, first_step = self.lattice.number(cell), self.lattice.first_step(cell)
        open_neighbors: i32 = 0
        for direction in range(self.lattice.direction_count):
            weight = self.weights[number + self.lattice.offsets[first_step + direction]]
            open_neighbors |= (weight != 0) << direction
        moves = self.lattice.legal_moves(open_neighbors)
        if moves != self.moves[number]:
            self.changed.push(pack_cell(cell))
            self.moves[number] = moves

    @kernel(inline=True)
    def weight(self, cell: Cell) -> i32:
        return self.weights[self.lattice.number(cell)]

    @kernel(inline=True)
    def moves_from(self, cell: Cell) -> i32:
        return self.moves[self.lattice.number(cell)]


@kernel(inline=True)
def _weight_of(cost: f64, least_cost: f64) -> i32:
    if cost == INFINITY:
        return 0
    return max(cython.cast(i32, min(cost / least_cost * PLAIN_WEIGHT + 0.5, MAX_WEIGHT)), 1)


@kernel(inline=True)
def pack_cell(cell: Cell) -> i32:
    """A cell as one number, which unlike its own needs no division to take apart."""
    return cell.y << 16 | cell.x


@kernel(inline=True)
def unpack_cell(packed: i32) -> Cell:
    return Cell(packed & 0xFFFF, packed >> 16)
