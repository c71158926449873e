"""What it costs one unit to enter each cell, given a call's `blocked`, `costs` and `size`.

A cell's cost is worked out only when a search asks for it, so no argument is ever spread over the
whole board.
"""

import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arrays import Marks
from navkit.geometry.scalars import LARGEST
from navkit.native import INFINITY, Bool, IntLanes, f64, i32, i64, kernel
from navkit.turns.arguments import as_cell, checked_cell
from navkit.turns.board_state import AreaRates, BoardState
from navkit.turns.game_array import GameArray
from navkit.turns.lattice import CellLattice
from navkit.turns.records import Cell

LISTED_WORDS = 128  # of 16 bits each
COLLECTIONS = (list, tuple, set, frozenset, dict)


@kernel
class EntryCosts:
    """Call `begin`, then the `read_` methods that apply, and `end` when the search is over."""

    lattice: CellLattice
    board: BoardState
    rates: AreaRates
    cost_array: GameArray  # in place of the board's costs, if it has an array
    mask: GameArray  # of blocked cells, likewise
    listed: Marks  # the blocked cells that were given one by one; only if `has_listed`
    has_listed: Bool
    # A bit for each of those cells, which many share. It spares most reads of the large array.
    listed_bits: IntLanes
    is_plain: Bool  # there is no array, no mask and no listed cell
    size: i32  # the side of the body, in cells
    start: Cell  # of the body, whose own cells are never blocked
    least: f64  # no cell costs less

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.cost_array, self.mask = lattice, GameArray(), GameArray()

    @kernel(gil=True)
    def begin(self, board: BoardState, start: Cell, size: i32) -> None:
        self.board, self.start, self.size = board, start, size
        self.has_listed, self.is_plain = False, True

    @kernel(gil=True)
    def end(self) -> None:
        """Let go of the game's arrays."""
        self.cost_array.array = self.mask.array = None

    @kernel(gil=True)
    def read_costs(self, costs: Any, most_scanned: i64) -> None:
        """An array of up to `most_scanned` cells is checked whole, which also gives `least`.

        In a larger one, only the cells that the search looks at are checked.
        """
        if costs is None or type(costs) is dict or isinstance(costs, Mapping):
            self.rates = self.board.rates(costs)
            self.least = self.board.min_cost * self.rates.least
            return
        array = _as_numbers(costs)
        if array is None or array.shape != (self.lattice.rows, self.lattice.columns):
            raise InputError(
                f"costs must map names of areas to numbers, or be an array of {self._shape()}, "
                f"not {_described(costs, array)}"
            )
        self.cost_array.adopt(array)
        self.rates = self.board.rates(None)  # for the links
        self.least, self.is_plain = 0, False
        if self.lattice.rows * self.lattice.columns <= most_scanned:
            place: i64 = array.argmin()  # which is that of a NaN, if there is one
            columns: i64 = self.lattice.columns
            self.least = self._given_cost(Cell(place % columns, place // columns))

    @kernel(gil=True)
    def read_blocked(self, blocked: Any) -> None:
        if type(blocked) not in COLLECTIONS and not hasattr(blocked, "__array__"):
            blocked = _listed(blocked)
        if type(blocked) in COLLECTIONS and not self._is_nested_mask(blocked):
            self._mark_cells(blocked)
            return
        array = _as_numbers(blocked)
        if array is not None and self._is_mask(array):
            self.mask.adopt(array)
            self.is_plain = False
        elif array is not None and array.shape[1:] == (2,) and array.dtype.kind != "b":
            self._mark_rows(array)
        elif array is None or array.shape != (0,):
            raise InputError(
                f"blocked must be cells, or a mask of booleans of {self._shape()}, "
                f"not {_described(blocked, array)}"
            )

    @kernel(gil=True)
    def _is_nested_mask(self, blocked: Any) -> Bool:
        """Whether a collection holds rows of a mask, and not cells. Its first item decides."""
        if type(blocked) not in (list, tuple) or len(blocked) == 0:
            return False
        first = blocked[0]
        if not isinstance(first, (list, tuple, np.ndarray)) or getattr(first, "ndim", 1) == 0:
            return False
        if len(first) == 2:
            return isinstance(first[0], (bool, np.bool_))
        return len(first) == self.lattice.columns and len(blocked) == self.lattice.rows

    @kernel(gil=True)
    def _is_mask(self, array: Any) -> Bool:
        """On a board two cells wide, integers in two columns are cells."""
        if array.shape != (self.lattice.rows, self.lattice.columns):
            return False
        kind = array.dtype.kind
        return kind == "b" or (kind != "f" and self.lattice.columns != 2)

    @kernel(gil=True)
    def _mark_cells(self, cells: Any) -> None:
        index: i32
        for index, cell in enumerate(cells):
            self._mark(as_cell(cell, self.lattice, "blocked", index))

    @kernel(gil=True)
    def _mark_rows(self, array: Any) -> None:
        rows: GameArray = GameArray()
        rows.adopt(array)
        for index in range(len(array)):
            x, y = rows.at(index, 0), rows.at(index, 1)
            self._mark(checked_cell(x, y, self.lattice, "blocked", index))

    @kernel(gil=True)
    def _mark(self, cell: Cell) -> None:
        if not self.has_listed:
            if self.listed is None:
                self.listed = Marks(self.lattice.count())
            self.listed.clear()
            for word in range(LISTED_WORDS):
                self.listed_bits[word] = 0
            self.has_listed, self.is_plain = True, False
        number = self.lattice.number(cell)
        self.listed.mark(number)
        self.listed_bits[number >> 4 & LISTED_WORDS - 1] |= 1 << (number & 15)

    @kernel(gil=True)
    def _shape(self) -> str:
        return f"shape ({self.lattice.rows}, {self.lattice.columns}) by [row, column]"

    @kernel(inline=True)
    def of(self, cell: Cell, number: i32) -> f64:
        """The cost of a step of length 1 into a cell, which may be in the border."""
        return self._of_one(cell, number) if self.size == 1 else self._of_body(cell, number)

    @kernel
    def _of_body(self, corner: Cell, number: i32) -> f64:
        """A large body pays for the dearest of the cells that it would cover."""
        dearest = 0.0
        for down in range(self.size):
            for across in range(self.size):
                cell = Cell(corner.x + across, corner.y + down)
                cost = self._of_one(cell, number + down * self.lattice.stride + across)
                if cost == INFINITY:  # as the border is, so the loops never pass that
                    return INFINITY
                dearest = max(dearest, cost)
        return dearest

    @kernel(inline=True)
    def _of_one(self, cell: Cell, number: i32) -> f64:
        if not self.board.is_ground(number):
            return INFINITY
        if not self.is_plain:
            if self._is_blocked(cell, number):
                return INFINITY
            if self.cost_array.array is not None:
                return self._given_cost(cell)
        cost = self.board.own_costs[number] if self.board.has_own_costs else self.board.min_cost
        if not self.board.has_areas:
            return cost
        rate = self.rates.by_area[self.board.cell_areas[number]]
        return INFINITY if max(rate, cost) == INFINITY else rate * cost

    @kernel(inline=True)
    def _is_blocked(self, cell: Cell, number: i32) -> Bool:
        bit = self.listed_bits[number >> 4 & LISTED_WORDS - 1] >> (number & 15) & 1
        is_listed: Bool = self.has_listed and bit != 0 and self.listed.has(number)
        if not (is_listed or (self.mask.array is not None and self.mask.at(cell.y, cell.x) != 0)):
            return False
        across, down = cell.x - self.start.x, cell.y - self.start.y
        return not (0 <= across < self.size and 0 <= down < self.size)

    @kernel(inline=True)
    def _given_cost(self, cell: Cell) -> f64:
        cost = self.cost_array.at(cell.y, cell.x)
        if not (0 <= cost <= LARGEST or cost == INFINITY):
            self._refuse_cost(cell)
        return cost

    @kernel(takes_gil=True)
    def _refuse_cost(self, cell: Cell) -> None:
        raise InputError(
            f"costs[{cell.y}, {cell.x}] must be from 0 to {LARGEST:g}, or math.inf for a wall, "
            f"not {self.cost_array.at(cell.y, cell.x)}"
        )


@kernel(gil=True)
def _as_numbers(values: Any) -> Any:
    """An array of numbers, which is `values` itself if it is one. None if they are not numbers."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "biuf" else None


def _listed(blocked: Any) -> list[Any]:
    try:
        cells = iter(blocked)
    except TypeError:
        raise InputError(f"blocked must be cells or a mask, not {reprlib.repr(blocked)}") from None
    return list(cells)


def _described(values: Any, array: Any) -> str:
    if array is None or array.ndim == 0:
        return reprlib.repr(values)
    return f"{array.dtype} of shape {array.shape}"
