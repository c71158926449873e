"""Reads whatever a game calls a shape into valid shapely polygons and lines.

A shape is a ring of points, a shapely geometry, an engine's rectangle or sprite, or any nesting of
iterables of those. `rect` and `circle` make the two commonest.
"""

import functools
import numbers
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from navkit.errors import InputError
from navkit.geometry.angles import direction
from navkit.geometry.arguments import FloatArray, PointLike, PointsLike, as_count, as_points
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.geometry.shapes.contours import is_sliver

Shape: TypeAlias = Any
"""A ring of points, a shapely geometry, an engine's rectangle or sprite, or an iterable of them."""

Geometries: TypeAlias = NDArray[Any]

MAX_CORNERS = 4_000_000  # in one argument
MAX_NESTING = 32  # of iterables; it also stops a list that contains itself
RECTANGLE_SIDES = ("left", "top", "right", "bottom")


def rect(x: float, y: float, w: float, h: float) -> shapely.Polygon:
    """Make a rectangle, for use as ground, an obstacle or an area.

    As an obstacle, a rectangle with no width or no height is a wall of no thickness.

    Args:
        x: The least x, in map units.
        y: The least y, in map units.
        w: The width, 0 or more.
        h: The height, 0 or more.

    Returns:
        The polygon from `(x, y)` to `(x + w, y + h)`.

    Raises:
        InputError: If a number is not finite, or a size is negative.

    Examples:
        >>> navkit.rect(10, 20, 30, 5).bounds
        (10.0, 20.0, 40.0, 25.0)
    """
    x, y = as_number(x, "x", -LARGEST_NUMBER), as_number(y, "y", -LARGEST_NUMBER)
    return shapely.box(x, y, x + as_number(w, "w"), y + as_number(h, "h"))


def circle(center: PointLike, radius: float, *, sides: int = 32) -> shapely.Polygon:
    """Make a regular polygon that stands for a circle, for use as ground, an obstacle or an area.

    Its corners lie on the circle, and are the same to the bit on every platform.

    Args:
        center: The centre `(x, y)`, in map units.
        radius: The distance from the centre to each corner, 0 or more.
        sides: From 3 to 100,000. Fewer sides make a smaller mesh and quicker edits.

    Returns:
        The polygon.

    Raises:
        InputError: If a number is not finite or is out of range.

    Examples:
        >>> navkit.circle((5, 5), 2, sides=4).bounds
        (3.0, 3.0, 7.0, 7.0)
    """
    offsets = as_number(radius, "radius") * _unit_circle(as_count(sides, "sides", 3, 100_000))
    return shapely.Polygon(as_points([center], "center") + offsets)


@functools.lru_cache(maxsize=16)
def _unit_circle(sides: int) -> FloatArray:
    return np.array([direction(4 * corner / sides) for corner in range(sides)])


@dataclass(frozen=True)
class ShapeParts:
    """The simple geometries that a shape is made of."""

    polygons: Geometries
    """Each is valid, but they may overlap one another."""
    lines: Geometries
    """Walls of no thickness, among them polygons that have collapsed to a line."""


def read_shapes(shapes: Shape, name: str) -> ShapeParts:
    """Check a shape and split it into parts. Polygons that cross themselves are repaired."""
    geometries: list[shapely.Geometry] = []
    rings: list[FloatArray] = []
    _collect(shapes, name, geometries, rings, depth=0)
    parts = single_parts(np.array(geometries + _ring_polygons(rings), dtype=object))
    corners = as_points(shapely.get_coordinates(parts), f"{name}: coordinates")
    as_count(len(corners), f"the number of corners in {name}", 0, MAX_CORNERS)
    if (shapely.get_dimensions(parts) == 0).any():
        raise InputError(f"{name} holds a lone point, which has no extent; use navkit.circle")
    broken = ~shapely.is_valid(parts)
    if broken.any():
        parts[broken] = shapely.make_valid(parts[broken], method="structure", keep_collapsed=True)
        parts = single_parts(parts)
    dimensions = shapely.get_dimensions(parts)
    return ShapeParts(parts[dimensions == 2], parts[dimensions == 1])


def sliver_outlines(polygons: Geometries) -> Geometries:
    """The outlines of the polygons that are so thin that rounding could erase them.

    Added as walls of no thickness, they block whatever the rounding does.
    """
    slivers = polygons[is_sliver(shapely.area(polygons), shapely.bounds(polygons).T)]
    return np.asarray(shapely.get_rings(slivers))


def segments_of(lines: Geometries) -> FloatArray:
    """All the segments of some lines or rings, as an (n, 2, 2) array."""
    points, owners = shapely.get_coordinates(lines, return_index=True)
    segments = np.stack([points[:-1], points[1:]], axis=1)
    return np.asarray(segments[owners[:-1] == owners[1:]])


def _collect(
    shape: Shape, name: str, geometries: list[shapely.Geometry], rings: list[FloatArray], depth: int
) -> None:
    """Add what is in a shape to `geometries`, or to `rings` where it is a list of points."""
    if isinstance(shape, shapely.Geometry):
        geometries.append(shape)
    elif (outline := engine_outline(shape)) is not None:
        rings.append(as_points(outline, name))
    elif isinstance(shape, Iterable) and not isinstance(shape, str | bytes | Mapping):
        if depth >= MAX_NESTING or getattr(shape, "ndim", 1) == 0:
            raise InputError(f"{name} is not a shape, or is nested over {MAX_NESTING} deep")
        members = list(shape)
        if all(isinstance(member, shapely.Geometry) for member in members):
            geometries += members
        elif is_point(members[0]):
            rings.append(_ring(members, name))
        else:
            for index, member in enumerate(members):
                _collect(member, f"{name}[{index}]", geometries, rings, depth + 1)
    else:
        raise InputError(
            f"{name} is not a shape: {reprlib.repr(shape)}. Give a ring of (x, y) points, "
            "navkit.rect(x, y, w, h), a shapely geometry, or a rectangle or sprite"
        )


def engine_outline(shape: Shape) -> PointsLike | None:
    """The corners of an engine's sprite or rectangle, or None for anything else.

    Rectangles are read by attribute, because engines put their four numbers in different orders.
    """
    if isinstance(shape, list | np.ndarray) or type(shape) is tuple:
        return None
    if hasattr(getattr(shape, "hit_box", None), "get_adjusted_points"):
        return list(shape.hit_box.get_adjusted_points())
    for box in (shape, getattr(shape, "rect", None)):
        if all(hasattr(box, side) for side in RECTANGLE_SIDES):
            left, top, right, bottom = (getattr(box, side) for side in RECTANGLE_SIDES)
            return [(left, top), (right, top), (right, bottom), (left, bottom)]
    return None


def is_point(member: Shape) -> bool:
    """Whether a member of an iterable is a point, which makes that iterable a ring."""
    try:
        return isinstance(member[0], numbers.Real) and engine_outline(member) is None
    except (TypeError, LookupError):
        return False


def _ring(members: list[Sequence[float]], name: str) -> FloatArray:
    if len(members[0]) == 4:
        raise InputError(f"{name} has rows of four numbers; for rectangles use navkit.rect")
    ring = as_points(members, name)
    if len(ring) < 3:
        raise InputError(
            f"{name} is a ring of {len(ring)} points and needs 3; "
            "for a wall of no thickness use shapely.LineString"
        )
    return ring


def _ring_polygons(rings: list[FloatArray]) -> list[shapely.Geometry]:
    if not rings:
        return []
    owners = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    return list(
        np.asarray(shapely.polygons(shapely.linearrings(np.concatenate(rings), indices=owners)))
    )


def single_parts(geometries: Geometries) -> Geometries:
    """The points, lines and polygons in these, with collections opened and none empty."""
    while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
        geometries = shapely.get_parts(geometries)
    return geometries[~shapely.is_empty(geometries)]
