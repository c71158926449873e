"""Converts single points between the game's axes and a `Position`, which is plan plus height.

Throughout, `up` is `Y_UP`, `Z_UP` or `FLAT`. `axes.py` does the same for NumPy arrays.
"""

import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, Point
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import FLAT, Y_UP, Position, Vec
from navkit.geometry.scalars import LARGEST, as_number, as_vec
from navkit.geometry.vectors import distance_squared, lerp, same
from navkit.native import Bool, Floats, f64, i32, i64, kernel, sqrt


@kernel(gil=True)
def as_position(value: Any, name: str, up: i32) -> Position:
    """Check a game's point, which has two numbers on a flat map and three on a 3D mesh."""
    if up == FLAT:
        return Position(as_vec(value, name), 0)
    try:
        x, y, z = value
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a point (x, y, z) on a 3D mesh, not {reprlib.repr(value)}"
        ) from None
    height = as_number(y if up == Y_UP else z, f"the height of {name}", -LARGEST)
    return Position(as_vec((x, z if up == Y_UP else y), name), height)


@kernel(gil=True)
def point_of(position: Position, up: i32) -> Point:
    """A position as a tuple in the game's axes."""
    if up == FLAT:
        return position.point.x, position.point.y
    if up == Y_UP:
        return position.point.x, position.height, position.point.y
    return position.point.x, position.point.y, position.height


def as_point(value: Any, name: str, up: i32 = 0) -> Point:
    """Check a game's point, and return it as a tuple of floats."""
    return point_of(as_position(value, name, up), up)


@kernel(inline=True)
def position_in_row(numbers: Floats, row: i64, up: i32) -> Position:
    """Read one row of a flattened array of points in the game's axes."""
    if up == FLAT:
        return Position(Vec(numbers[2 * row], numbers[2 * row + 1]), 0)
    return Position(Vec(numbers[3 * row], numbers[3 * row + 3 - up]), numbers[3 * row + up])


def as_positions(points: FloatArray | Sequence[Sequence[float]], up: i32) -> NDArray[np.void]:
    """Convert rows of points in the game's axes to a new array of `Position` structs."""
    positions: NDArray[np.void] = zeroed("Position", len(points))
    numbers: Floats = np.array(points, np.float64, order="C").ravel()
    ordered: Floats = positions.view("f8")
    for row in range(ordered.shape[0] // 3):
        position = position_in_row(numbers, row, up)
        ordered[3 * row], ordered[3 * row + 1] = position.point.x, position.point.y
        ordered[3 * row + 2] = position.height
    return positions


def points_of(positions: NDArray[np.void], up: i32) -> FloatArray:
    """The reverse of `as_positions`."""
    numbers = positions.view("f8").reshape(-1, 3)
    return numbers.take([0, 1] if up == FLAT else [0, 2, 1] if up == Y_UP else [0, 1, 2], axis=1)


@kernel
def distance_3d(a: Position, b: Position) -> f64:
    rise = b.height - a.height
    return sqrt(distance_squared(a.point, b.point) + rise * rise)


@kernel
def same_position(a: Position, b: Position) -> Bool:
    return same(a.point, b.point) and a.height == b.height


@kernel
def lerp_position(a: Position, b: Position, fraction: f64) -> Position:
    return Position(lerp(a.point, b.point, fraction), a.height + (b.height - a.height) * fraction)
