"""How far apart in height two triangles are, over the part of the plan that they share."""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import as_vecs
from navkit.geometry.clipping import ClippedTriangle
from navkit.geometry.records import Vec, Vec3, VecArray
from navkit.geometry.vectors import dot, orient, sub
from navkit.native import INFINITY, Floats, Ints, i32, kernel


def height_gaps(
    corners: FloatArray, slopes: FloatArray, pairs: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compare the two faces of each of the (2, n) `pairs`, over the part of the plan they share.

    The faces run anticlockwise, and `slopes` are their gradients. Returns the least and the most
    that the second is above the first, and the area that they share.
    """
    plan: VecArray = as_vecs(corners[..., :2])
    rises: VecArray = as_vecs(slopes)
    heights: Floats = corners[:, 0, 2].copy()
    faces: Ints = pairs.T.astype(np.int32, order="C").ravel()
    count = faces.shape[0] // 2
    least: Floats = np.full(count, INFINITY)
    most: Floats = np.full(count, -INFINITY)
    areas: Floats = np.zeros(count)
    shared = ClippedTriangle()
    for pair in range(count):
        first, second = faces[2 * pair], faces[2 * pair + 1]
        _intersect(plan, first, second, shared)
        origin = previous = _plan_corner(shared, 0)
        for index in range(shared.count):
            point = _plan_corner(shared, index)
            gap = heights[second] + dot(rises[second], sub(point, plan[3 * second]))
            gap -= heights[first] + dot(rises[first], sub(point, plan[3 * first]))
            least[pair], most[pair] = min(least[pair], gap), max(most[pair], gap)
            areas[pair] += orient(origin, previous, point) / 2
            previous = point
    return least.base, most.base, areas.base


@kernel
def _intersect(plan: VecArray, first: i32, second: i32, shared: ClippedTriangle) -> None:
    """Set `shared` to the part of the plan that both faces cover."""
    a, b, c = plan[3 * second], plan[3 * second + 1], plan[3 * second + 2]
    shared.begin(Vec3(a.x, a.y, 0), Vec3(b.x, b.y, 0), Vec3(c.x, c.y, 0))
    for side in range(3):
        start, end = plan[3 * first + side], plan[3 * first + (side + 1) % 3]
        for index in range(shared.count):
            shared.sides[index] = orient(start, end, _plan_corner(shared, index))
        shared.clip()


@kernel(inline=True)
def _plan_corner(polygon: ClippedTriangle, index: i32) -> Vec:
    return Vec(polygon.corners[index].x, polygon.corners[index].y)
