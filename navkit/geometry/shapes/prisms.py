"""A shape on a 3D mesh: its plan, and the heights between which it stands."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, as_points
from navkit.geometry.axes import plan_of
from navkit.geometry.records import FLAT
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.geometry.shapes.reading import MAX_NESTING, Shape, engine_outline, is_point

Heights: TypeAlias = tuple[float, float] | None
"""The least and the greatest; None for a shape that stands on every floor."""

# The odd share keeps a landing that is exactly half way between two floors out of both.
SHARE_OF_REACH = 0.9985371


def read_prism(shape: Shape, up: int, elevation: float | None = None) -> tuple[Shape, Heights]:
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
    """It covers the ground between these."""
    if heights is None:
        return -math.inf, math.inf
    return heights[0] - SHARE_OF_REACH * reach, heights[1] + SHARE_OF_REACH * reach


def _flattened(shape: Any, up: int, heights: list[float], depth: int) -> Shape:
    """Whatever is not a shape is left for `read_shapes` to refuse."""
    if isinstance(shape, shapely.Geometry):
        if not shapely.has_z(shape):
            return shape
        plan = _plan(shapely.get_coordinates(shape, include_z=True), up, heights)
        return shapely.transform(shapely.force_2d(shape), lambda _: plan)
    is_nest = isinstance(shape, Iterable) and not isinstance(shape, str | bytes | Mapping)
    if (
        not is_nest
        or depth > MAX_NESTING
        or getattr(shape, "ndim", 1) == 0
        or engine_outline(shape) is not None
    ):
        return shape
    members = list(shape)
    if members and is_point(members[0]):
        return _plan(members, up, heights) if len(members[0]) == 3 else members
    return [_flattened(member, up, heights, depth + 1) for member in members]


def _plan(points: Any, up: int, heights: list[float]) -> FloatArray:
    checked = as_points(points, "shape", up=up)
    heights.extend(checked[:, up].tolist())
    return np.ascontiguousarray(plan_of(checked, up))
