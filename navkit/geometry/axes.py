"""Converts arrays of points between the game's axes and a plan with heights.

Throughout, `up` is `Y_UP`, `Z_UP` or `FLAT`. `positions.py` does the same for single points.
"""

import numpy as np
from numpy.typing import ArrayLike

from navkit.geometry.arguments import FloatArray
from navkit.geometry.records import FLAT, Y_UP, Z_UP

UP_AXES = {"y": Y_UP, "z": Z_UP}


def plan_of(points: FloatArray, up: int) -> FloatArray:
    """The points without their heights."""
    return points if up == FLAT else np.delete(points, up, axis=-1)


def with_heights(plan: FloatArray, heights: ArrayLike, up: int) -> FloatArray:
    """Points in the game's axes, from points in plan and their heights."""
    if up == FLAT:
        return plan
    column = np.broadcast_to(heights, plan.shape[:-1])[..., None]
    return np.concatenate([plan[..., :up], column, plan[..., up:]], axis=-1)


def height_last(points: FloatArray, up: int) -> FloatArray:
    """The points with their height as the last number. Doing this twice undoes it."""
    return points.take((0, 2, 1), axis=-1) if up == Y_UP else points
