"""Turns any 3D triangles into a walkable surface, on which floors may lie above one another.

Steep, repeated and sliver faces are dropped. Ground that another face stands on is cut away, and
then cracks are stitched.
"""

import math
from typing import NamedTuple

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.angles import direction
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.union import union_of
from navkit.geometry.soup.height_gaps import height_gaps
from navkit.geometry.soup.planes import gradients, heights_on, normals, plan_areas
from navkit.geometry.soup.stitching import (
    WELD_HEIGHT,
    number_corners,
    pair_edges,
    stitch,
    wider_than,
)
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.geometry.spatial.pairs import (
    filter_overlapping_pairs,
    first_equal_rows,
    number_fans,
    overlapping_pairs,
)

# Files hold single precision or six decimals, so corners that should meet may miss by these shares
# of the level's size and of its distance from the origin. The last, of the size, caps the second.
ROUNDING_OF_EXTENT, ROUNDING_OF_OFFSET, COARSEST_ROUNDING = 5e-6, 2e-7, 1e-4
SLOPE_SLACK = 6e-5  # degrees: a face at the limit is walkable, whatever the rounding
FULL_TURN = 4 + 1e-10  # in the units of `_bearings`
PARALLEL_GRADIENT = 0.05  # faces whose gradients differ by less count as parallel


class Floors(NamedTuple):
    """A walkable surface: triangles, and how they join."""

    corners: FloatArray  # (n, 3, 3), anticlockwise in plan
    twins: IntArray  # for each edge, the edge of the next face that runs the other way, or NO_TWIN
    slack: float  # heights that differ by less than this count as equal


def as_max_slope(max_slope: float) -> float:
    """Check the argument of that name, which is in degrees."""
    slope = as_number(max_slope, "max_slope")
    if slope >= 90:
        raise InputError(f"max_slope must be under 90 degrees, not {slope:g}")
    return slope


def gradient_limit(max_slope: float) -> float:
    """The greatest rise for each unit of run, at a slope of that many degrees."""
    run, rise = direction((max_slope + SLOPE_SLACK) / 90)
    return rise / run if run > 0 else math.inf


def walkable_floors(corners: FloatArray, max_slope: float) -> tuple[Floors, IntArray]:
    """Clean up a triangle soup, keeping the faces that slope by at most `max_slope` degrees.

    Returns the surface, with its faces in Hilbert order, and a (2, n) array of the pairs of its
    faces that overlap in plan.
    """
    if not np.any(normals(corners)):
        raise InputError("the faces have no area")
    extent = float(max(np.ptp(corners[..., 0]), np.ptp(corners[..., 1])))
    rounding = min(ROUNDING_OF_OFFSET * np.abs(corners).max(), COARSEST_ROUNDING * extent)
    tolerance = float(max(ROUNDING_OF_EXTENT * extent, rounding))
    corners = np.where((plan_areas(corners) < 0)[:, None, None], corners[:, ::-1], corners)
    corners = wider_than(corners, tolerance)
    steepness = np.sqrt((gradients(corners) ** 2).sum(axis=1))
    corners = corners[steepness <= gradient_limit(max_slope)]
    a, b, c = number_corners(corners).reshape(-1, 3).T
    least, most = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    originals = first_equal_rows(np.column_stack([least, a + b + c, most]))
    given = _in_hilbert_order(corners[originals == np.arange(len(corners))])
    pairs = overlapping_pairs(given, 0)
    corners, twins = stitch(
        _remove_buried(given, filter_overlapping_pairs(given, pairs, tolerance), tolerance),
        tolerance,
    )
    if corners is not given:
        corners = _in_hilbert_order(corners)
        twins = pair_edges(corners)
    corners, twins = limit_fans(corners, twins)
    if len(corners) == 0:
        raise InputError(
            f"every face slopes by over {max_slope:g}°; check up=, or raise max_slope="
        )
    floors = Floors(corners, twins, WELD_HEIGHT * tolerance)
    return floors, pairs if corners is given else overlapping_pairs(corners, 0)


def _in_hilbert_order(corners: FloatArray) -> FloatArray:
    order: IntArray = hilbert_order((corners[:, 0] + corners[:, 1] + corners[:, 2])[:, :2])
    return corners.take(order, axis=0)


def _remove_buried(corners: FloatArray, pairs: IntArray, tolerance: float) -> FloatArray:
    """Cut away the ground beneath each face that stands on another face or sinks through it."""
    slack = WELD_HEIGHT * tolerance
    if pairs.size == 0:
        return corners
    lows, highs = corners[..., 2].min(axis=1), corners[..., 2].max(axis=1)
    pairs = pairs[:, lows[pairs].max(axis=0) <= highs[pairs].min(axis=0) + slack]
    least, most, _ = height_gaps(corners, gradients(corners), pairs)
    covers: dict[int, list[shapely.Geometry]] = {}
    for index in np.flatnonzero((least <= slack) & (most >= -slack)):
        first, second = pairs[:, index].tolist()
        if least[index] >= -slack:
            covers.setdefault(first, []).append(shapely.Polygon(corners[second, :, :2]))
        elif most[index] <= slack:
            covers.setdefault(second, []).append(shapely.Polygon(corners[first, :, :2]))
        else:
            for lower, upper in ((first, second), (second, first)):
                covers.setdefault(lower, []).append(_part_above(corners[upper], corners[lower]))
    if not covers:
        return corners
    rests = [_uncovered(corners[face], cover, tolerance) for face, cover in covers.items()]
    return np.concatenate([np.delete(corners, list(covers), axis=0), *rests])


def _part_above(face: FloatArray, other: FloatArray) -> shapely.Geometry:
    """The plan of the part of `face` above the plane of `other`, which it passes through."""
    gaps, ring = face[:, 2] - heights_on(other[None], face), []
    for start, end in ((0, 1), (1, 2), (2, 0)):
        if gaps[start] > 0:
            ring.append(face[start])
        if (gaps[start] > 0) != (gaps[end] > 0):
            span = face[end] - face[start]
            ring.append(face[start] + span * gaps[start] / (gaps[start] - gaps[end]))
    return shapely.MultiPoint(np.reshape(ring, (-1, 3))[:, :2]).convex_hull


def _uncovered(face: FloatArray, covers: list[shapely.Geometry], tolerance: float) -> FloatArray:
    """The triangles that are left of a face when the `covers` are cut out of its plan."""
    rest = shapely.difference(shapely.Polygon(face[:, :2]), union_of(np.array(covers)))
    pieces = shapely.get_parts(shapely.constrained_delaunay_triangles(rest))
    rings = shapely.get_coordinates(shapely.orient_polygons(pieces)).reshape(-1, 4, 2)
    plan = rings[:, :3].reshape(-1, 2)
    corners = np.column_stack([plan, heights_on(face[None], plan)]).reshape(-1, 3, 3)
    return wider_than(corners, tolerance)


def limit_fans(corners: FloatArray, twins: IntArray) -> tuple[FloatArray, IntArray]:
    """Drop the smallest face round each vertex whose faces make more than a full turn.

    Overlapping slivers can do that, and no search could then turn round the vertex.
    """
    while True:
        plan = corners[..., :2]
        forth, back = np.roll(plan, -1, axis=1) - plan, np.roll(plan, 1, axis=1) - plan
        areas, fans = np.repeat(plan_areas(corners), 3), number_fans(twins)
        angles = ((_bearings(back) - _bearings(forth) + 1) % 4 - 1).ravel()
        overfull = np.flatnonzero((np.bincount(fans, angles) > FULL_TURN)[fans])
        if len(overfull) == 0:
            return corners, twins
        overfull = overfull[np.argsort(areas[overfull], kind="stable")]
        smallest = overfull[np.unique(fans[overfull], return_index=True)[1]]
        corners = np.delete(corners, smallest // 3, axis=0)
        twins = pair_edges(corners)


def _bearings(spans: FloatArray) -> FloatArray:
    """Angles of a kind, with 4 to a full turn. `arctan2` would round differently by platform."""
    x, y = spans[..., 0], spans[..., 1]
    rises = y / (np.abs(x) + np.abs(y))
    return np.asarray(np.where(x < 0, 2 - rises, rises))


def measure_headroom(floors: Floors, pairs: IntArray) -> float:
    """Estimate the height of a storey, from the `pairs` of faces that overlap in plan.

    It is the least gap between parallel faces, or the median gap by area if that is less. The least
    gap of all is no guide, since it tapers to nothing under a ramp.
    """
    if pairs.size == 0:
        return math.inf
    slopes = gradients(floors.corners)
    least, most, areas = height_gaps(floors.corners, slopes, pairs)
    slack = floors.slack
    is_apart = (areas > slack * slack) & ((least > slack) | (most < -slack))
    if not is_apart.any():
        return math.inf
    gaps, areas = np.abs(least[is_apart] + most[is_apart]) / 2, areas[is_apart]
    order = np.argsort(gaps, kind="stable")
    usual = gaps[order][np.searchsorted(np.cumsum(areas[order]), areas.sum() / 2)]
    first, second = slopes[pairs[:, is_apart]]
    is_parallel = np.abs(first - second).max(axis=1) < PARALLEL_GRADIENT
    return float(gaps[is_parallel].min(initial=usual))
