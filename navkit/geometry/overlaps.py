"""Triangles in space as seen from above. A corner's third number is its height."""

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray, IntArray

FACES_AT_ONCE = 1024


def plan_areas(corners: FloatArray) -> FloatArray:
    """Negative for those that run clockwise."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def gradients(corners: FloatArray) -> FloatArray:
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return np.asarray(-normals[:, :2] / normals[:, 2:])


def heights_on(corners: FloatArray, points: FloatArray) -> FloatArray:
    """Of each face's plane, at the point in its row."""
    rise = ((points[:, :2] - corners[:, 0, :2]) * gradients(corners)).sum(axis=1)
    return np.asarray(corners[:, 0, 2] + rise)


def overlapping_pairs(corners: FloatArray, depth: float) -> IntArray:
    """Two rows of indexes, the lower first, of anticlockwise faces that overlap by over `depth`."""
    plan = corners[..., :2]
    boxes = np.asarray(shapely.linestrings(np.stack([plan.min(axis=1), plan.max(axis=1)], axis=1)))
    tree = shapely.STRtree(boxes)
    xs, ys = plan.T.copy()
    runs, rises = np.roll(xs, -1, axis=0) - xs, np.roll(ys, -1, axis=0) - ys
    margins = depth * np.sqrt(runs * runs + rises * rises)
    found = [np.empty((2, 0), np.intp)]
    for first in range(0, len(boxes), FACES_AT_ONCE):
        pairs = tree.query(boxes[first : first + FACES_AT_ONCE]) + np.array([[first], [0]])
        pairs = pairs[:, pairs[0] < pairs[1]]
        for side in (0, 1, 2) * 2:  # with the swap, that is each side of each triangle
            own, other = pairs = pairs[::-1]
            inward = runs[side, own] * (ys[:, other] - ys[side, own])
            inward -= rises[side, own] * (xs[:, other] - xs[side, own])
            pairs = pairs[:, inward.max(axis=0) > margins[side, own]]
        found.append(pairs)
    return np.concatenate(found, axis=1)


def gaps_between(corners: FloatArray, pairs: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The least and most that each second face is above the first, and the area they share."""
    shared = shapely.intersection(*np.asarray(shapely.polygons(corners[pairs, :, :2])))
    points, owners = shapely.get_coordinates(shared, return_index=True)
    first, second = (heights_on(corners[faces[owners]], points) for faces in pairs)
    least, most = np.full(len(shared), np.inf), np.full(len(shared), -np.inf)
    np.minimum.at(least, owners, second - first)
    np.maximum.at(most, owners, second - first)
    return least, most, shapely.area(shared)


def level_crossings(corners: FloatArray, level: float) -> FloatArray:
    """The (n, 2, 2) segments in plan along which the faces pass that height."""
    following = np.roll(corners, -1, axis=1)
    is_rising = (corners[..., 2] < following[..., 2])[..., None]
    low, high = np.where(is_rising, corners, following), np.where(is_rising, following, corners)
    is_crossed = (low[..., 2] <= level) & (level < high[..., 2])
    low, high = low[is_crossed], high[is_crossed]
    shares = (level - low[:, 2:]) / (high[:, 2:] - low[:, 2:])
    segments = (low + shares * (high - low))[:, :2].reshape(-1, 2, 2)
    return np.asarray(segments[(segments[:, 0] != segments[:, 1]).any(axis=1)])
