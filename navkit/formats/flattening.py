"""A surface in space as seen from above, where that loses none of its ways and invents none."""

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.level import Faces
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray

STEEPEST_DEGREES = 60
LEAST_RISE = 0.5  # of a unit normal at that slope
ROUNDING = 1e-5  # of the extent: files hold single precision, or six decimals
FACES_AT_ONCE = 256


def lay_flat(vertices: FloatArray, faces: IntArray, up: str) -> Faces:
    """From here on, a point's third number is its height."""
    used = vertices[faces.ravel()][:, (0, 2, 1) if up == "y" else (0, 1, 2)]
    points, welded = np.unique(used + 0.0, axis=0, return_inverse=True)
    faces = welded.reshape(-1, 3)
    faces = faces[np.sort(np.unique(np.sort(faces), axis=0, return_index=True)[1])]
    if len(faces) == 0:
        raise FormatError("its faces have no area")
    tolerance = max(ROUNDING * np.ptp(points, axis=0).max(), 2e-7 * np.abs(points).max())
    corners = points[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes = np.linalg.norm(normals, axis=1)
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    is_wide = sizes > tolerance * longest
    is_floor = is_wide & (np.abs(normals[:, 2]) >= LEAST_RISE * sizes)
    _check_one_floor(corners[is_floor], normals[is_floor], tolerance)
    if steep := np.count_nonzero(is_wide & ~is_floor):
        raise FormatError(
            f"{steep:,} of its {len(faces):,} triangles slope by over {STEEPEST_DEGREES}° with "
            f"{up} up, so it cannot be laid flat. Export the navmesh alone, without the scenery, "
            "or set up="
        )
    ledges = _ledges(points, faces, tolerance)
    walls = len(points) + np.arange(2 * len(ledges)).reshape(-1, 2)
    return Faces(np.concatenate([points[:, :2], ledges.reshape(-1, 2)]), faces, walls)


def _check_one_floor(corners: FloatArray, normals: FloatArray, tolerance: float) -> None:
    plans = np.asarray(shapely.polygons(corners[:, :, :2]))
    tree = shapely.STRtree(plans)
    for first in range(0, len(plans), FACES_AT_ONCE):
        pairs = tree.query(plans[first : first + FACES_AT_ONCE]) + np.array([[first], [0]])
        pairs = pairs[:, pairs[0] < pairs[1]]
        one, other = corners[pairs, :, :2]
        pairs = pairs[:, ~(_is_beyond(one, other, tolerance) | _is_beyond(other, one, tolerance))]
        spots, owners = shapely.get_coordinates(
            shapely.intersection(*plans[pairs]), return_index=True
        )
        start, normal = corners[pairs[:, owners], 0], normals[pairs[:, owners]]
        heights = (
            start[..., 2] - ((spots - start[..., :2]) * normal[..., :2]).sum(2) / normal[..., 2]
        )
        gaps = np.abs(heights[0] - heights[1])
        if len(gaps) and gaps.max() > 10 * tolerance:
            (x, y), (low, high) = spots[gaps.argmax()], sorted(heights[:, gaps.argmax()])
            raise FormatError(
                f"it has one floor above another, at heights {low:.4g} and {high:.4g} over "
                f"({x:.6g}, {y:.6g}), so it cannot be laid flat, and navkit's maps are flat"
            )


def _cross(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def _is_beyond(triangles: FloatArray, others: FloatArray, tolerance: float) -> BoolArray:
    """Whether each of the others lies wholly outside one side of its triangle."""
    sides = np.roll(triangles, -1, axis=1) - triangles
    sides *= np.sign(_cross(sides[:, 0], sides[:, 1]))[:, None, None]
    depths = _cross(sides[:, :, None], others[:, None] - triangles[:, :, None]).max(axis=2)
    return np.asarray((depths <= tolerance * np.linalg.norm(sides, axis=2)).any(axis=1))


def _ledges(points: FloatArray, faces: IntArray, tolerance: float) -> FloatArray:
    """Where two borders meet in the plan but not in height."""
    edges = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2))
    keys, uses = np.unique(edges[:, 0] * len(points) + edges[:, 1], return_counts=True)
    borders = points[np.column_stack(np.divmod(keys[uses == 1], len(points)))]
    borders = borders[np.linalg.norm(borders[:, 1, :2] - borders[:, 0, :2], axis=1) > tolerance]
    lines = np.asarray(shapely.linestrings(borders[:, :, :2]))
    own, other = borders[shapely.STRtree(lines).query(lines, "dwithin", tolerance)]
    # Each border is measured along the other: what they share is then a range of `own`.
    span, offsets = own[:, 1:] - own[:, :1], other - own[:, :1]
    length = np.linalg.norm(span[..., :2], axis=2)
    shares = (offsets[..., :2] * span[..., :2]).sum(axis=2) / length**2
    shared = shares.clip(0, 1)
    is_long = np.ptp(shared, axis=1) * length[:, 0] > 2 * tolerance
    own, other, shares, shared = own[is_long], other[is_long], shares[is_long], shared[is_long]
    near = _along(own, shared)
    far = _along(other, (shared - shares[:, :1]) / (shares[:, 1:] - shares[:, :1]))
    meet = np.linalg.norm((near - far)[..., :2], axis=2).max(axis=1) <= 2 * tolerance
    differ = np.abs(near - far)[..., 2].max(axis=1) > 10 * tolerance
    return np.asarray(near[meet & differ][..., :2])


def _along(segments: FloatArray, shares: FloatArray) -> FloatArray:
    return np.asarray(
        segments[:, :1] * (1 - shares[..., None]) + segments[:, 1:] * shares[..., None]
    )
