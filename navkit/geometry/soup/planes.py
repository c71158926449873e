"""The planes of 3D triangles: their areas in plan, normals, gradients and heights."""

import numpy as np

from navkit.geometry.arguments import FloatArray


def plan_areas(corners: FloatArray) -> FloatArray:
    """Each triangle's area as seen from above: negative if it runs clockwise."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def normals(corners: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The x, y and z of each triangle's normal, not normalised. `np.cross` is slower."""
    (ax, ay, az), (bx, by, bz) = (
        (corners[:, 1] - corners[:, 0]).T,
        (corners[:, 2] - corners[:, 0]).T,
    )
    return ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx


def gradients(corners: FloatArray) -> FloatArray:
    """How much each triangle rises for one unit along x and along y, as an (n, 2) array."""
    x, y, z = normals(corners)
    return np.column_stack([-x / z, -y / z])


def heights_on(corners: FloatArray, points: FloatArray) -> FloatArray:
    """The height of each triangle's plane at the point in the same row of `points`."""
    rise = ((points[:, :2] - corners[:, 0, :2]) * gradients(corners)).sum(axis=1)
    return np.asarray(corners[:, 0, 2] + rise)


def level_crossings(corners: FloatArray, level: float) -> FloatArray:
    """The contour lines at the height `level`, as (n, 2, 2) segments in plan."""
    following = np.roll(corners, -1, axis=1)
    is_rising = (corners[..., 2] < following[..., 2])[..., None]
    low, high = np.where(is_rising, corners, following), np.where(is_rising, following, corners)
    is_crossed = (low[..., 2] <= level) & (level < high[..., 2])
    low, high = low[is_crossed], high[is_crossed]
    shares = (level - low[:, 2:]) / (high[:, 2:] - low[:, 2:])
    segments = (low + shares * (high - low))[:, :2].reshape(-1, 2, 2)
    return np.asarray(segments[(segments[:, 0] != segments[:, 1]).any(axis=1)])
