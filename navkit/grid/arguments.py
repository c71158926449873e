"""Reading and checking the cells and costs that a game gives to a grid."""

import math
import reprlib
from collections.abc import Iterable, Sequence, Sized
from typing import cast

import numpy as np
from numpy.typing import NDArray

from navkit.errors import InputError
from navkit.formats.level import MAX_CELLS
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.scalars import LARGEST_NUMBER

GROUND_LETTERS = ". 1"
WALL_LETTERS = "#@0"
MAX_GRID_SIDE = 1 << 15  # in cells


def read_cells(walkable: object, cost: object) -> tuple[BoolArray, FloatArray | None]:
    """Read a grid's first two arguments. The costs are None, one number, or one for each cell."""
    states, costs = read_walkable(walkable), None if cost is None else as_costs(cost)
    if costs is not None and costs.shape not in ((), states.shape):
        raise InputError(f"cost has the shape {costs.shape}, but walkable has {states.shape}")
    return states, costs


def read_walkable(walkable: object) -> BoolArray:
    """Read an array, nested lists or lines of text as booleans, by `[row, column]`."""
    if isinstance(walkable, Iterable) and not hasattr(walkable, "__array__"):
        walkable = walkable if isinstance(walkable, str) else list(walkable)
    array = (
        None if isinstance(walkable, str) or _is_text(walkable) else _as_array(walkable, "walkable")
    )
    if array is None or array.dtype.kind == "U":
        return read_text(cast(Iterable[str], walkable), None)
    _check_shape(array.shape)
    return as_states(array)


def read_text(text: str | Iterable[Iterable[str]], solid: str | None) -> BoolArray:
    """Read lines of text as booleans, which are false for the letters in `solid`.

    If `solid` is None, every letter must be in `GROUND_LETTERS` or `WALL_LETTERS`.
    """
    try:
        lines = text.splitlines() if isinstance(text, str) else ["".join(line) for line in text]
    except TypeError:
        raise InputError(f"text must be lines of text, not {reprlib.repr(text)}") from None
    lines = [line.strip("\ufeff\r\n") for line in lines]
    lines = [line for line in lines if line]
    _check_rows(lines, "the text")
    _check_shape((len(lines), len(lines[0]) if lines else 0))
    letters = np.array(lines).view("U1").reshape(len(lines), -1)
    is_wall = np.isin(letters, list(WALL_LETTERS if solid is None else solid))
    is_strange = ~(is_wall | np.isin(letters, list(GROUND_LETTERS)))
    if solid is None and is_strange.any():
        row, column = np.argwhere(is_strange)[0]
        raise InputError(
            f"row {row} has the letter {lines[row][column]!r}, which is neither ground "
            f"({GROUND_LETTERS!r}) nor wall ({WALL_LETTERS!r}); use Grid.from_text(text, solid=)"
        )
    return ~is_wall


def as_states(values: object) -> BoolArray:
    """Convert numbers of any shape to booleans: true for a walkable cell."""
    array = _as_array(values, "walkable")
    if array.dtype.kind not in "biuf" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise InputError(f"walkable must be numbers or booleans, not {reprlib.repr(values)}")
    return array.astype(bool)


def as_costs(values: object) -> FloatArray:
    """Convert numbers of any shape to costs, which are 0 or more. Infinity is a wall."""
    array = _as_array(values, "cost")
    if array.dtype.kind not in "biuf":
        raise InputError(f"cost must be numbers, not {reprlib.repr(values)}")
    array = array.astype(np.float64, copy=False)
    is_sound = (array >= 0) & ((array <= LARGEST_NUMBER) | (array == math.inf))
    if not is_sound.all():
        index = np.argwhere(~is_sound)[0].tolist() if array.ndim else []
        raise InputError(
            f"cost{index or ''} must be from 0 to {LARGEST_NUMBER:g}, or math.inf for a wall, "
            f"not {array[tuple(index)]}"
        )
    return array


def _is_text(rows: object) -> bool:
    return isinstance(rows, list) and len(rows) > 0 and isinstance(rows[0], str)


def _as_array(values: object, name: str) -> NDArray[np.generic]:
    """Convert to an array. Nested lists are checked first, so that a message names the row."""
    if isinstance(values, list | tuple) and all(hasattr(row, "__len__") for row in values):
        _check_rows(values, name)
        if values and len(values) * len(values[0]) > MAX_CELLS:
            _check_shape((len(values), len(values[0])))
    try:
        return np.asarray(values)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be rows of equal length, not {reprlib.repr(values)}"
        ) from None


def _check_rows(rows: Sequence[Sized], name: str) -> None:
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise InputError(
                f"row {number} of {name} has {len(row)} cells, but row 0 has {len(rows[0])}"
            )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"walkable must be rows of cells, not of shape {shape}")
    if shape[0] * shape[1] > MAX_CELLS or max(shape) > MAX_GRID_SIDE:
        raise InputError(
            f"the grid has {shape[0]:,} rows of {shape[1]:,} cells; the limit is "
            f"{MAX_CELLS:,} cells, and {MAX_GRID_SIDE:,} on a side"
        )
