"""How far apart in height two triangles are, over the part of the plan that they share."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import VecList, as_vecs
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import dot, lerp, orient, sub
from navkit.native import INFINITY, Floats, Ints, i32, kernel


def height_gaps(corners: Any, slopes: Any, pairs: Any) -> tuple[Any, Any, Any]:
    """The least and most that each second face is above the first, and the area they share.

    The faces run anticlockwise, and `slopes` are their gradients.
    """
    plan: VecArray = as_vecs(corners[..., :2])
    rises: VecArray = as_vecs(slopes)
    heights: Floats = corners[:, 0, 2].copy()
    faces: Ints = pairs.T.astype(np.int32, order="C").ravel()
    count = faces.shape[0] // 2
    least: Floats = np.full(count, INFINITY)
    most: Floats = np.full(count, -INFINITY)
    areas: Floats = np.zeros(count)
    shared, spare = VecList(), VecList()
    for pair in range(count):
        first, second = faces[2 * pair], faces[2 * pair + 1]
        _share_plan(plan, first, second, shared, spare)
        for index in range(shared.count):
            point = shared.items[index]
            gap = heights[second] + dot(rises[second], sub(point, plan[3 * second]))
            gap -= heights[first] + dot(rises[first], sub(point, plan[3 * first]))
            least[pair], most[pair] = min(least[pair], gap), max(most[pair], gap)
            areas[pair] += orient(shared.items[0], shared.items[max(index - 1, 0)], point) / 2
    return least.base, most.base, areas.base


@kernel
def _share_plan(plan: VecArray, first: i32, second: i32, shared: VecList, spare: VecList) -> None:
    spare.count = 0
    for corner in range(3 * second, 3 * second + 3):
        spare.push(plan[corner])
    a, b, c = plan[3 * first], plan[3 * first + 1], plan[3 * first + 2]
    _keep_left(spare, a, b, shared)
    _keep_left(shared, b, c, spare)
    _keep_left(spare, c, a, shared)


@kernel
def _keep_left(ring: VecList, start: Vec, end: Vec, kept: VecList) -> None:
    """The part of a convex ring that is left of a line."""
    kept.count = 0
    for index in range(ring.count):
        point, onward = ring.items[index], ring.items[(index + 1) % ring.count]
        side, onward_side = orient(start, end, point), orient(start, end, onward)
        if side >= 0:
            kept.push(point)
        if (side >= 0) != (onward_side >= 0):
            kept.push(lerp(point, onward, side / (side - onward_side)))
