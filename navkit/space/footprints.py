"""A shape in the form that edits use: its segments, and where it has been put."""

import copy
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit._kernels import LARGEST_NUMBER, as_vecs
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, Point
from navkit.geometry.prisms import Heights, read_prism
from navkit.geometry.shapes import (
    Geometries,
    Shape,
    is_sliver,
    read_shapes,
    segments_of,
    sliver_rims,
)

Bounds = tuple[float, float, float, float]

MOST_SEGMENTS = 1_000_000


class Footprint:
    """The first segments bound its area, by the even-odd rule. The rest are thin walls."""

    __slots__ = ("bounds", "center", "ends", "first_line", "heights", "parts", "segments")

    def __init__(self, parts: list[Any], borders: FloatArray, lines: FloatArray) -> None:
        if len(borders) + len(lines) > MOST_SEGMENTS:
            raise InputError(f"shape has over {MOST_SEGMENTS:,} sides")
        self.parts = parts
        self.heights: Heights = None
        self.segments = np.concatenate([borders, lines]) if len(lines) else borders
        self.ends, self.first_line = as_vecs(self.segments), 2 * len(borders)
        numbers = self.segments.ravel().tolist()
        xs, ys = numbers[::2], numbers[1::2]
        left, top, right, bottom = self.bounds = min(xs), min(ys), max(xs), max(ys)
        self.center: Point = (left + right) / 2, (top + bottom) / 2

    @property
    def has_lines(self) -> bool:
        return self.first_line < len(self.ends)

    def raised(self, rise: float) -> "Footprint":
        other = copy.copy(self)
        other.heights = self.heights and (self.heights[0] + rise, self.heights[1] + rise)
        return other


NO_LINES = np.empty((0, 2, 2))


def read_footprint(
    shape: Shape, up: int, elevation: float | None = None, *, is_obstacle: bool = True
) -> Footprint:
    plan, heights = read_prism(shape, up, elevation)
    footprint = _read_plan(plan, is_obstacle)
    footprint.heights = heights
    return footprint


def _read_plan(shape: Shape, is_obstacle: bool) -> Footprint:
    if type(shape) is shapely.Polygon and (plain := _plain_footprint(shape)):
        return plain
    parts = read_shapes(shape, "shape")
    if len(parts.polygons) + len(parts.lines) == 0:
        raise InputError("shape is empty; give a polygon, a ring of points, a rectangle or a line")
    polygons = parts.polygons
    if len(polygons) > 1:
        polygons = shapely.get_parts(shapely.union_all(polygons))
    return footprint_of(polygons, parts.lines, is_obstacle)


def footprint_of(polygons: Geometries, lines: Geometries, is_obstacle: bool) -> Footprint:
    """The polygons must not overlap."""
    borders = segments_of(shapely.get_rings(polygons))
    thin_walls = np.concatenate([lines, sliver_rims(polygons)]) if is_obstacle else lines
    return Footprint([*polygons, *lines], borders, segments_of(thin_walls))


def _plain_footprint(polygon: shapely.Polygon) -> Footprint | None:
    """Most shapes are one sound ring, and need none of the cleaning."""
    ring = shapely.get_coordinates(polygon)
    is_one_ring = len(ring) > 0 and ring[0].tolist() == ring[-1].tolist()
    if not (is_one_ring and np.abs(ring).max() <= LARGEST_NUMBER and shapely.is_valid(polygon)):
        return None
    if shapely.get_num_interior_rings(polygon) > 0:
        return None
    footprint = Footprint([polygon], ring.repeat(2, axis=0)[1:-1].reshape(-1, 2, 2), NO_LINES)
    return None if is_sliver(polygon.area, footprint.bounds) else footprint


class Placement(NamedTuple):
    footprint: Footprint
    position: Point
    kind: int
    enabled: bool = True

    @property
    def shift(self) -> Point:
        (x, y), (center_x, center_y) = self.position, self.footprint.center
        return x - center_x, y - center_y

    @property
    def bounds(self) -> Bounds:
        (x, y), (left, top, right, bottom) = self.shift, self.footprint.bounds
        return left + x, top + y, right + x, bottom + y

    @property
    def shape(self) -> shapely.Geometry:
        parts, shift = self.footprint.parts, self.shift
        whole = parts[0] if len(parts) == 1 else shapely.GeometryCollection(parts)
        return shapely.transform(whole, lambda points: points + shift)


def bounds_round(first: Bounds, second: Bounds) -> Bounds:
    return (
        min(first[0], second[0]),
        min(first[1], second[1]),
        max(first[2], second[2]),
        max(first[3], second[3]),
    )


def bounds_meet(first: Bounds, second: Bounds) -> bool:
    return (
        first[0] <= second[2]
        and second[0] <= first[2]
        and first[1] <= second[3]
        and second[1] <= first[3]
    )
