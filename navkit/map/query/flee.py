"""Chooses a place to run to, for `Map.flee_point`.

It finds paths toward a fixed pattern of points round the start, and follows each as far as the body
may walk. Of the places so reached, it takes the one that is furthest on foot from every threat,
provided that the body gets there before a threat could.
"""

import math
from collections.abc import Iterable

import numpy as np

from navkit.geometry.arguments import FloatArray, Point
from navkit.geometry.axes import with_heights
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.map.query.path import Path
from navkit.map.query.queries import Queries

# Staying put, and 24 directions at two ranges: the far ones lead on round bends.
RING = np.array([(x, y) for x in range(-3, 4) for y in range(-3, 4) if 3 in (abs(x), abs(y))]) / 3
AIMS = np.vstack([(0, 0), RING, 3 * RING])


def flee_aims(start: FloatArray, reach: float, up: int) -> FloatArray:
    """The points to find partial paths toward."""
    return np.clip(start + reach * with_heights(AIMS, 0, up), -LARGEST_NUMBER, LARGEST_NUMBER)


def safest_place(
    queries: Queries, paths: Iterable[Path], threats: FloatArray, reach: float, radius: float
) -> Point | None:
    """Follow each path for at most `reach`, and return the safest of the places so reached."""
    best, safest = None, (-math.inf, -math.inf)
    for path in paths:
        walk = min(reach, _length_on_foot(path))
        place = path.point_at(walk)
        place = place and queries.nearest(place, radius)
        if place is not None:
            lead = queries.find_nearest(place, threats, radius)[1].cost  # of the nearest threat
            if lead < safest[0]:
                continue
            safety = (lead, float(_lengths(threats - place).min(initial=math.inf)))
            if lead >= walk and safety > safest:
                best, safest = place, safety
    return best


def _length_on_foot(path: Path) -> float:
    """The path's length up to its first link, or to its end."""
    points = path.array[: path.links[0][0] + 1] if path.links else path.array
    return float(_lengths(np.diff(points, axis=0)).sum())


def _lengths(spans: FloatArray) -> FloatArray:
    """`math.dist` rounds differently from one version of Python to the next."""
    return np.asarray(np.linalg.norm(spans, axis=1))
