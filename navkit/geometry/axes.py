"""Arrays of points between the game's axes and a plan with heights."""

import numpy as np
from numpy.typing import ArrayLike

from navkit.geometry.arguments import FloatArray
from navkit.geometry.records import FLAT, Y_UP, Z_UP

UP_AXES = {"y": Y_UP, "z": Z_UP}


def plan_of(points: FloatArray, up: int) -> FloatArray:
    return points if up == FLAT else np.delete(points, up, axis=-1)


def with_heights(plan: FloatArray, heights: ArrayLike, up: int) -> FloatArray:
    if up == FLAT:
        return plan
    column = np.broadcast_to(heights, plan.shape[:-1])[..., None]
    return np.concatenate([plan[..., :up], column, plan[..., up:]], axis=-1)


def height_last(points: FloatArray, up: int) -> FloatArray:
    """Doing it twice gives the game's axes again."""
    return points.take((0, 2, 1), axis=-1) if up == Y_UP else points
