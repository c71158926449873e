"""Puts the points of a batch in an order in which each is near the last.

A search can then start from where the last one ended, and finds its memory in the cache.
"""

import cython
import numpy as np

from navkit.geometry.extents import empty_extent, extent_including
from navkit.geometry.positions import position_in_row
from navkit.geometry.records import Extent
from navkit.geometry.vectors import sub
from navkit.native import Floats, Ints, f64, i32, kernel, sqrt

POINTS_PER_SQUARE = 2.0
LEAST_SPREAD = 1e-100  # points that are closer together count as one


@kernel
def box_round_rows(box: Extent, numbers: Floats, count: i32, up: i32) -> Extent:
    """The box, grown to hold the rows of a flattened array of points."""
    for row in range(count):
        box = extent_including(box, position_in_row(numbers, row, up).point)
    return box


@kernel(gil=True)
def nearby_order(numbers: Floats, count: i32, up: i32) -> Ints:
    """The rows of a flattened array of points, by a counting sort into squares of their box.

    The squares are taken row by row, to the right and to the left by turns.
    """
    box = box_round_rows(empty_extent(), numbers, count, up)
    side = cython.cast(i32, sqrt(count / POINTS_PER_SQUARE)) + 1
    x_scale: f64 = (side - 0.5) / max(box.high.x - box.low.x, LEAST_SPREAD)
    y_scale: f64 = (side - 0.5) / max(box.high.y - box.low.y, LEAST_SPREAD)
    squares: Ints = np.empty(count, np.int32)  # by row
    places: Ints = np.zeros(side * side + 1, np.int32)  # by square: where its next row goes
    order: Ints = np.empty(count, np.int32)
    for row in range(count):
        offset = sub(position_in_row(numbers, row, up).point, box.low)
        x, y = cython.cast(i32, offset.x * x_scale), cython.cast(i32, offset.y * y_scale)
        squares[row] = y * side + (side - 1 - x if y & 1 else x)
        places[squares[row] + 1] += 1
    for square in range(side * side):
        places[square + 1] += places[square]
    for row in range(count):
        order[places[squares[row]]] = row
        places[squares[row]] += 1
    return order
