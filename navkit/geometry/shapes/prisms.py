"""Reads a shape on a 3D mesh as a prism: an outline in plan, and a range of heights.

The heights choose which floors an obstacle or an area applies to.
"""

import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, PointsLike, as_points
from navkit.geometry.axes import plan_of
from navkit.geometry.records import FLAT
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.geometry.shapes.reading import MAX_NESTING, Shape, engine_outline, is_point

Heights: TypeAlias = tuple[float, float] | None
"""The least and the greatest; None for a shape that stands on every floor."""

# Just under 1, and not a round number, so that a landing exactly half way between two floors
# belongs to neither.
SHARE_OF_REACH = 0.9985371


def read_prism(shape: Shape, up: int, elevation: float | None = None) -> tuple[Shape, Heights]:
    """Split a shape into its plan and its heights, which are its points' own or `elevation`."""
    if up == FLAT:
        if elevation is not None:
            raise InputError("elevation is for 3D meshes, and this map is flat")
        return shape, None
    found: list[float] = []
    plan = _flattened(shape, up, found, 0)
    if elevation is not None:
        if found:
            raise InputError("shape has heights of its own; leave out elevation")
        found.append(as_number(elevation, "elevation", -LARGEST_NUMBER))
    return plan, (min(found), max(found)) if found else None


def height_band(heights: Heights, reach: float) -> tuple[float, float]:
    """The least and greatest height of the ground that a prism covers, `reach` beyond its own."""
    if heights is None:
        return -math.inf, math.inf
    return heights[0] - SHARE_OF_REACH * reach, heights[1] + SHARE_OF_REACH * reach


def _flattened(shape: Shape, up: int, heights: list[float], depth: int) -> Shape:
    """The shape without its heights, which are appended to `heights`.

    Whatever is not a shape is passed on as it is, for `read_shapes` to refuse.
    """
    if isinstance(shape, shapely.Geometry):
        if not shapely.has_z(shape):
            return shape
        plan = _plan(shapely.get_coordinates(shape, include_z=True), up, heights)
        return shapely.transform(shapely.force_2d(shape), lambda _: plan)
    is_nested = isinstance(shape, Iterable) and not isinstance(shape, str | bytes | Mapping)
    if (
        not is_nested
        or depth > MAX_NESTING
        or getattr(shape, "ndim", 1) == 0
        or engine_outline(shape) is not None
    ):
        return shape
    members = list(shape)
    if members and is_point(members[0]):
        return _plan(members, up, heights) if len(members[0]) == 3 else members
    return [_flattened(member, up, heights, depth + 1) for member in members]


def _plan(points: PointsLike, up: int, heights: list[float]) -> FloatArray:
    checked = as_points(points, "shape", up=up)
    heights.extend(checked[:, up].tolist())
    return np.ascontiguousarray(plan_of(checked, up))
