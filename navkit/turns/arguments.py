"""Reading and checking the cells that a game passes in."""

import reprlib
from typing import Any

import cython

from navkit.errors import InputError
from navkit.native import Bool, f64, i32, kernel
from navkit.turns.lattice import CellLattice
from navkit.turns.records import Cell

NO_INDEX = -1


@kernel(gil=True)
def as_cell(value: Any, lattice: CellLattice, name: str, index: i32) -> Cell:
    """A cell of the board. Errors call it `name[index]`, or just `name` for `NO_INDEX`."""
    x: f64
    y: f64
    try:
        x, y = value
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{_title(name, index)} must be a cell (x, y), not {reprlib.repr(value)}"
        ) from None
    return checked_cell(x, y, lattice, name, index)


@kernel(inline=True, gil=True)
def checked_cell(x: f64, y: f64, lattice: CellLattice, name: str, index: i32) -> Cell:
    if not is_cell(x, y, lattice):
        refuse_cell(x, y, lattice, name, index)
    return Cell(cython.cast(i32, x), cython.cast(i32, y))


@kernel(gil=True)
def refuse_cell(x: f64, y: f64, lattice: CellLattice, name: str, index: i32) -> None:
    raise _cell_error(x, y, lattice, _title(name, index))


@kernel(inline=True)
def is_cell(x: f64, y: f64, lattice: CellLattice) -> Bool:
    """Whether the numbers are whole, and name a cell of the board."""
    is_inside: Bool = 0 <= x < lattice.columns and 0 <= y < lattice.rows
    return is_inside and x == cython.cast(i32, x) and y == cython.cast(i32, y)


def _title(name: str, index: int) -> str:
    return name if index == NO_INDEX else f"{name}[{index}]"


def _cell_error(x: Any, y: Any, lattice: CellLattice, title: str) -> InputError:
    shown = ", ".join([repr(number).removesuffix(".0") for number in (x, y)])
    if not (x.is_integer() and y.is_integer()):
        return InputError(
            f"{title} is ({shown}), but a cell is two whole numbers; "
            "`cell_at` gives the cell at a point"
        )
    return InputError(
        f"{title} is ({shown}), which is off the board: x runs from 0 to {lattice.columns - 1}, "
        f"and y from 0 to {lattice.rows - 1}"
    )
