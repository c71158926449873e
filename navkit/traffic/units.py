"""The units of one turn: reading them from the game, and recognising those of the last turn.

The game may add, remove and reorder its units. So a unit counts as the same one if it stands where
the last turn left one.
"""

from __future__ import annotations

import reprlib
from typing import Any, TypeAlias

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import zeroed
from navkit.native import Bool, Ints, LongInts, i32, kernel, reserve
from navkit.traffic.records import FAR, NEW_TRIP, NO_UNIT, Trip, Unit, UnitArray
from navkit.turns.arguments import as_cell, checked_cell
from navkit.turns.game_array import GameArray
from navkit.turns.lattice import CellLattice, is_same_cell
from navkit.turns.records import Cell

# Any other turn gives back 1.
PATIENCE_PER_SETBACK = 5
MAX_PATIENCE = 12 * PATIENCE_PER_SETBACK
MIN_PATIENCE = -4 * PATIENCE_PER_SETBACK

UnitRow: TypeAlias = tuple[list[tuple[int, int]], list[int]]
"""A unit's cell, goal and target; then the fields of its `Trip`, `has_moved` and `is_set_back`."""


@kernel
class Units:
    """The units by row, and which is on each cell before and after the turn."""

    lattice: CellLattice
    items: UnitArray
    count: i32
    reader: GameArray
    occupants: Ints  # by cell: the row of the unit that is there plus 1, or 0
    claimants: Ints  # likewise, for the unit whose target it is

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.items = lattice, zeroed("Unit", 16)
        self.reader = GameArray()
        self.occupants = zeroed("i32", lattice.count())
        self.claimants = zeroed("i32", lattice.count())

    @kernel(inline=True)
    def occupant(self, cell: Cell) -> i32:
        return self.occupants[self.lattice.number(cell)] - 1

    @kernel(inline=True)
    def claimant(self, cell: Cell) -> i32:
        return self.claimants[self.lattice.number(cell)] - 1

    @kernel(inline=True)
    def occupied_directions(self, cell: Cell) -> i32:
        """Those in which another unit stands next to the cell, as bits."""
        number, first_step = self.lattice.number(cell), self.lattice.first_step(cell)
        directions: i32 = 0
        for direction in range(self.lattice.direction_count):
            beside = number + self.lattice.offsets[first_step + direction]
            directions |= (self.occupants[beside] != 0) << direction
        return directions

    @kernel(inline=True)
    def claim(self, row: i32, cell: Cell) -> None:
        self.claimants[self.lattice.number(cell)] = row + 1
        self.items[row].target, self.items[row].has_target = cell, True

    @kernel(inline=True)
    def is_home(self, row: i32) -> Bool:
        return is_same_cell(self.items[row].cell, self.items[row].goal)

    @kernel
    def clear(self) -> None:
        """A cell is claimed only if a unit is on it or has it as its target."""
        for row in range(self.count):
            unit = self.items[row]
            self.occupants[self.lattice.number(unit.cell)] = 0
            self.claimants[self.lattice.number(unit.cell)] = 0
            self.claimants[self.lattice.number(unit.target)] = 0
        self.count = 0

    @kernel(gil=True)
    def read(self, cells: Any, goals: Any) -> None:
        self.clear()
        places, ends = self._as_rows(cells, "cells"), self._as_rows(goals, "goals")
        count: i32 = len(places)
        if len(ends) != count:
            raise InputError(
                f"goals must have a cell for each of the {count} units, not {len(ends)}"
            )
        reserve(self.items, count)
        self._read_column(places, "cells", False)
        self._read_column(ends, "goals", True)
        for row in range(count):
            cell, goal = self.items[row].cell, self.items[row].goal
            if self.occupant(cell) != NO_UNIT:
                raise InputError(
                    f"cells[{self.occupant(cell)}] and cells[{row}] are both ({cell.x}, {cell.y}), "
                    "but two units cannot share a cell"
                )
            trip = Trip(NEW_TRIP, 0, is_same_cell(cell, goal), MAX_PATIENCE)
            self.items[row] = Unit(cell, goal, cell, False, False, False, NO_UNIT, trip)
            self.occupants[self.lattice.number(cell)] = self.count = row + 1

    @kernel(gil=True)
    def _as_rows(self, values: Any, name: str) -> Any:
        """An (n, 2) array of numbers as it is, and anything else as a list."""
        is_array: Bool = type(values) is np.ndarray and values.ndim == 2
        if is_array and values.shape[1] == 2 and values.dtype.kind in "iuf":
            return values
        return _list_of_cells(values, name)

    @kernel(gil=True)
    def _read_column(self, rows: Any, name: str, are_goals: Bool) -> None:
        is_array: Bool = type(rows) is not list
        if is_array:
            self.reader.adopt(rows)
        count: i32 = len(rows)
        for row in range(count):
            if is_array:
                x, y = self.reader.at(row, 0), self.reader.at(row, 1)
                cell = checked_cell(x, y, self.lattice, name, row)
            else:
                cell = as_cell(rows[row], self.lattice, name, row)
            if are_goals:
                self.items[row].goal = cell
            else:
                self.items[row].cell = cell
        self.reader.array = None

    @kernel
    def recognize(self, last: Units) -> None:
        """Carry over what is known of the units that were there in the last turn."""
        for row in range(self.count):
            unit = self.items[row]
            before, held = last.claimant(unit.cell), last.occupant(unit.cell)
            if not last.has_goal(before, unit.goal) and last.has_goal(held, unit.goal):
                before = held  # the game has not made that unit's move
            if last.has_goal(before, unit.goal):
                self.items[row].last_row = before
                self._continue_trip(row, last.items[before])
                self.items[row].trip.has_arrived |= last.items[before].trip.has_arrived
            elif before != NO_UNIT and not last.has_goal(before, unit.cell):
                self._continue_trip(row, last.items[before])

    @kernel(inline=True)
    def has_goal(self, row: i32, goal: Cell) -> Bool:
        return row != NO_UNIT and is_same_cell(self.items[row].goal, goal)

    @kernel(inline=True)
    def _continue_trip(self, row: i32, before: Unit) -> None:
        trip = before.trip
        patience = trip.patience + (-PATIENCE_PER_SETBACK if before.is_set_back else 1)
        trip.patience = min(max(patience, MIN_PATIENCE), MAX_PATIENCE)
        trip.turns_away, trip.has_arrived = min(trip.turns_away + 1, FAR), self.is_home(row)
        self.items[row].trip = trip
        self.items[row].has_moved = not is_same_cell(before.cell, self.items[row].cell)

    @kernel
    def repeats(self, last: Units) -> Bool:
        """Whether these are the units that the last turn began with, and some of those moved."""
        has_moved: Bool = False
        for row in range(self.count if self.count == last.count else 0):
            unit, before = self.items[row], last.items[row]
            if not (is_same_cell(unit.cell, before.cell) and is_same_cell(unit.goal, before.goal)):
                return False
            has_moved |= not is_same_cell(before.cell, before.target)
        return has_moved

    @kernel
    def replay(self, last: Units) -> None:
        """Begin the last turn again, so that the same question gets the same answer."""
        for row in range(self.count):
            self.items[row].trip = last.items[row].trip
            self.items[row].has_moved, self.items[row].last_row = last.items[row].has_moved, row

    @kernel(gil=True)
    def describe(self) -> list[UnitRow]:
        rows: list[UnitRow] = []
        for row in range(self.count):
            unit, trip = self.items[row], self.items[row].trip
            cells = [(unit.cell.x, unit.cell.y), (unit.goal.x, unit.goal.y)]
            numbers = [trip.distance, trip.turns_away, trip.has_arrived, trip.patience]
            cells.append((unit.target.x, unit.target.y))
            rows.append((cells, [*numbers, unit.has_moved, unit.is_set_back]))
        return rows

    @kernel(gil=True)
    def restore(self, rows: list[UnitRow]) -> None:
        self.read([cells[0] for cells, _ in rows], [cells[1] for cells, _ in rows])
        for row, (cells, numbers) in enumerate(rows):
            self.claim(row, as_cell(cells[2], self.lattice, "targets", row))
            self.items[row].trip = Trip(numbers[0], numbers[1], numbers[2], numbers[3])
            self.items[row].has_moved, self.items[row].is_set_back = numbers[4], numbers[5]

    @kernel(gil=True)
    def targets(self) -> IntArray:
        numbers: LongInts = zeroed("i64", 2 * self.count)
        for row in range(self.count):
            target = self.items[row].target
            numbers[2 * row], numbers[2 * row + 1] = target.x, target.y
        targets: IntArray = numbers.base.reshape(self.count, 2)
        return targets


def _list_of_cells(values: Any, name: str) -> list[Any]:
    try:
        cells = iter(values.tolist() if isinstance(values, np.ndarray) else values)
    except TypeError:
        raise InputError(f"{name} must be (x, y) cells, not {reprlib.repr(values)}") from None
    return list(cells)
