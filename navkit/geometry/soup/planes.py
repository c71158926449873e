"""Triangles in space as seen from above. A corner's third number is its height."""

import numpy as np

from navkit.geometry.arguments import FloatArray


def plan_areas(corners: FloatArray) -> FloatArray:
    """Negative for those that run clockwise."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def normals(corners: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each of their three numbers. NumPy's own cross product is slower."""
    (ax, ay, az), (bx, by, bz) = (
        (corners[:, 1] - corners[:, 0]).T,
        (corners[:, 2] - corners[:, 0]).T,
    )
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def gradients(corners: FloatArray) -> FloatArray:
    x, y, z = normals(corners)
    return np.column_stack([-x / z, -y / z])


def heights_on(corners: FloatArray, points: FloatArray) -> FloatArray:
    """Of each face's plane, at the point in its row."""
    rise = ((points[:, :2] - corners[:, 0, :2]) * gradients(corners)).sum(axis=1)
    return np.asarray(corners[:, 0, 2] + rise)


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
