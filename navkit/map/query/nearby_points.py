"""Picks points evenly among the places that a short walk reaches, for `Map.random_points`.

It draws points in a square round the start, and keeps those that a search gets to in time. Where
walls shut the start into a small part of the square, the square is made smaller.
"""

from collections.abc import Callable

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.map.records import MAX_GOALS

# The square is halved if under this share of so many draws are kept, all from its middle.
MIN_KEPT_SHARE, DRAWS_TO_JUDGE = 1 / 16, 1024
MAX_HALVINGS = 48  # after those, the body has no room but where it stands


def draw_nearby(
    count: int,
    generator: "np.random.Generator",
    center: FloatArray,
    half_side: float,
    keep_reached: Callable[[FloatArray], tuple[FloatArray, FloatArray]],
) -> list[FloatArray]:
    """Return batches that have `count` points or more in all, or fewer if there is no room.

    `center` is in the plan. `keep_reached` takes points of the plan, and returns the map's points
    there that the walk reaches, as the game gives points and as they are in the plan.
    """
    batches: list[FloatArray] = []
    found = 0
    for _ in range(MAX_HALVINGS):
        drawn, kept, furthest = 0, 0, 0.0
        while drawn < DRAWS_TO_JUDGE or kept >= MIN_KEPT_SHARE * drawn or 2 * furthest > half_side:
            if found >= count:
                return batches
            most = MAX_GOALS if kept else DRAWS_TO_JUDGE
            draws = min((count - found + 1) * (drawn + 1) // (kept + 1) + 1, most)
            points, plan = keep_reached(center + half_side * (2 * generator.random((draws, 2)) - 1))
            batches.append(generator.permutation(points))  # or the floors at a point come in order
            drawn, kept, found = drawn + draws, kept + len(points), found + len(points)
            furthest = max(furthest, np.abs(plan - center).max(initial=0))
        half_side /= 2
    return batches
