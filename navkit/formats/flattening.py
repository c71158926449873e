"""A surface in space as seen from above, where that loses none of its ways and invents none."""

from collections.abc import Iterator

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.level import Faces
from navkit.geometry.arguments import FloatArray, IntArray

STEEPEST_DEGREES = 60
LEAST_RISE = 0.5  # of a unit normal at that slope
ROUNDING = 1e-5  # of the extent: files hold single precision, or six decimals
SHAPES_AT_ONCE = 1024


def lay_flat(vertices: FloatArray, faces: IntArray, up: str) -> Faces:
    """From here on, a point's third number is its height."""
    vertices = vertices[:, (0, 2, 1) if up == "y" else (0, 1, 2)]
    firsts, welded = _distinct(vertices)
    faces = welded[faces]
    faces = faces[_distinct(np.sort(faces))[0]]
    used, faces = np.unique(faces.ravel(), return_inverse=True)
    points, faces = vertices[firsts[used]], faces.reshape(-1, 3)
    tolerance = max(ROUNDING * np.ptp(points, axis=0).max(), 2e-7 * np.abs(points).max())
    if np.ptp(points[:, 2]) <= tolerance:
        return Faces(points[:, :2].copy(), faces, np.empty((0, 2), np.intp))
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


def _distinct(rows: FloatArray | IntArray) -> tuple[IntArray, IntArray]:
    """The first of each set of equal rows of three, and each row's set. NumPy's own is slower."""
    _, pairs = np.unique(rows[:, 0] + 1j * rows[:, 1], return_inverse=True)
    _, firsts, sets = np.unique(pairs + 1j * rows[:, 2], return_index=True, return_inverse=True)
    return firsts, sets


def _near_pairs(shapes: FloatArray, reach: float) -> Iterator[IntArray]:
    """Two rows of indexes, of the shapes whose boxes come within `reach` in the plan."""
    corners = shapes[..., :2].transpose(1, 0, 2).copy()
    boxes = np.stack([np.minimum.reduce(corners), np.maximum.reduce(corners) + reach], axis=1)
    diagonals = np.asarray(shapely.linestrings(boxes))
    tree = shapely.STRtree(diagonals)
    for first in range(0, len(shapes), SHAPES_AT_ONCE):
        pairs = tree.query(diagonals[first : first + SHAPES_AT_ONCE]) + np.array([[first], [0]])
        yield pairs[:, pairs[0] < pairs[1]]


def _check_one_floor(corners: FloatArray, normals: FloatArray, tolerance: float) -> None:
    places = corners[..., 0].T + 1j * corners[..., 1].T
    sides = np.roll(places, -1, axis=0) - places
    # Times one of these, an offset has its depth inside that side as its imaginary part.
    turns = np.sign(normals[:, 2]) * sides.conjugate() / np.abs(sides)
    for pairs in _near_pairs(corners, 0):
        for side in (0, 1, 2) * 2:  # with the swap, that is each side of each triangle
            own, other = pairs = pairs[::-1]
            depths = ((places[:, other] - places[side, own]) * turns[side, own]).imag
            pairs = pairs[:, depths.max(axis=0) > tolerance]
        if pairs.size == 0:
            continue
        shared = shapely.intersection(*np.asarray(shapely.polygons(corners[pairs, :, :2])))
        spots, owners = shapely.get_coordinates(shared, return_index=True)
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


def _ledges(points: FloatArray, faces: IntArray, tolerance: float) -> FloatArray:
    """Where two borders meet in the plan but not in height."""
    edges = np.sort(np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2))
    keys, uses = np.unique(edges[:, 0] * len(points) + edges[:, 1], return_counts=True)
    borders = points[np.column_stack(np.divmod(keys[uses == 1], len(points)))]
    borders = borders[np.linalg.norm(borders[:, 1, :2] - borders[:, 0, :2], axis=1) > tolerance]
    ledges = (_steps(borders[a], borders[b], tolerance) for a, b in _near_pairs(borders, tolerance))
    return np.concatenate([np.empty((0, 2, 2)), *ledges])


def _steps(own: FloatArray, other: FloatArray, tolerance: float) -> FloatArray:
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
