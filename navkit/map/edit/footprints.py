"""Shapes in the form that edits use, and arithmetic on bounding boxes.

A `Footprint` is a shape's geometry, which is read and cleaned once. A `Placement` says where a
footprint stands, so moving an obstacle makes no new geometry.
"""

from typing import NamedTuple

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray
from navkit.geometry.shapes.contours import Contour, convex_contour
from navkit.geometry.shapes.prisms import Heights, height_band, read_prism
from navkit.geometry.shapes.reading import (
    Geometries,
    Shape,
    read_shapes,
    segments_of,
    sliver_outlines,
)
from navkit.geometry.shapes.union import union_parts
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import OBSTACLE

PlanPoint = tuple[float, float]
Bounds = tuple[float, float, float, float]
"""The least x and y, then the greatest."""

MAX_SEGMENTS = 1_000_000
# The odd share keeps a cut off the corners of shapes that are drawn in round numbers.
SHARE_OF_FIRST_HALF = 0.4903571


class Footprint:
    """A shape's polygons and lines, where the game first put them."""

    __slots__ = ("bounds", "center", "contour", "heights", "parts")

    def __init__(
        self, parts: list[shapely.Geometry], contour: Contour, heights: Heights = None
    ) -> None:
        self.parts, self.contour, self.heights = parts, contour, heights
        left, top, right, bottom = self.bounds = contour.bounds
        self.center: PlanPoint = (left + right) / 2, (top + bottom) / 2

    @property
    def has_lines(self) -> bool:
        return self.contour.border_count < self.contour.count

    def raised(self, rise: float) -> "Footprint":
        """The same shape, higher by `rise`."""
        heights = self.heights and (self.heights[0] + rise, self.heights[1] + rise)
        return Footprint(self.parts, self.contour, heights)


def read_footprint(
    shape: Shape, up: int, elevation: float | None = None, *, is_obstacle: bool = True
) -> Footprint:
    """Check and clean a shape from the game. `up` is the map's axis of height."""
    plan, heights = read_prism(shape, up, elevation)
    # Most shapes are convex, and need none of the cleaning.
    if type(plan) is shapely.Polygon and (contour := convex_contour(shapely.get_coordinates(plan))):
        return Footprint([plan], contour, heights)
    parts = read_shapes(plan, "shape")
    if len(parts.polygons) + len(parts.lines) == 0:
        raise InputError("shape is empty; give a polygon, a ring of points, a rectangle or a line")
    return footprint_of(union_parts(parts.polygons), parts.lines, is_obstacle, heights)


def footprint_of(
    polygons: Geometries, lines: Geometries, is_obstacle: bool, heights: Heights
) -> Footprint:
    """Make a footprint of polygons that do not overlap, and lines.

    A polygon may be too thin to leave a hole in a mesh, so an obstacle's slivers also count as thin
    walls.
    """
    thin_walls = np.concatenate([lines, sliver_outlines(polygons)]) if is_obstacle else lines
    contour = contour_of(segments_of(shapely.get_rings(polygons)), segments_of(thin_walls))
    if contour.count > MAX_SEGMENTS:
        raise InputError(f"shape has over {MAX_SEGMENTS:,} sides")
    return Footprint([*polygons, *lines], contour, heights)


def contour_of(borders: FloatArray, *lines: FloatArray) -> Contour:
    """Pack segments for kernels: the borders of polygons first, and then thin walls."""
    return Contour(np.concatenate([borders, *lines]).reshape(-1), len(borders))


class Placement(NamedTuple):
    """A footprint at a position on the map."""

    footprint: Footprint
    position: PlanPoint  # where the centre of the footprint's bounds is, in the plan
    kind: int  # OBSTACLE, ADDED_GROUND or another of the kinds in `records`
    enabled: bool = True  # a disabled shape keeps its key, but does not affect the ground

    @property
    def shift(self) -> PlanPoint:
        """How far the footprint has been moved."""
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

    def halves(self, frame: Bounds) -> list["Placement"]:
        """Cut it across the longer side of its part within `frame`. An empty half is left out."""
        left, top, right, bottom = bounds_within(self.bounds, frame)
        x, y = (
            low + SHARE_OF_FIRST_HALF * (high - low) for low, high in ((left, right), (top, bottom))
        )
        first, second = list(self.bounds), list(self.bounds)
        if right - left > bottom - top:
            first[2] = second[0] = x
        else:
            first[3] = second[1] = y
        margin = max(right - left, bottom - top)  # so that only the cut touches the shape
        for side in range(4):
            for half in (first, second):
                if half[side] == self.bounds[side]:
                    half[side] += margin if side >= 2 else -margin
        shift = self.shift
        parts = shapely.transform(np.array(self.footprint.parts), lambda points: points + shift)
        return [piece for half in (first, second) if (piece := self._piece(parts, half))]

    def _piece(self, parts: Geometries, bounds: list[float]) -> "Placement | None":
        left, top, right, bottom = bounds
        cut, owners = shapely.get_parts(
            shapely.intersection(parts, shapely.box(left, top, right, bottom)), return_index=True
        )
        dimensions = shapely.get_dimensions(cut)
        is_kept = (dimensions == shapely.get_dimensions(parts)[owners]) & ~shapely.is_empty(cut)
        if not is_kept.any():
            return None
        polygons, lines = cut[is_kept & (dimensions == 2)], cut[is_kept & (dimensions == 1)]
        piece = footprint_of(polygons, lines, self.kind == OBSTACLE, self.footprint.heights)
        return Placement(piece, piece.center, self.kind)


def index_shape(
    shape_index: ShapeIndex, key: int, placement: Placement | None, floor_reach: float
) -> None:
    """Put a placement in the index under its key, or remove the key if it is absent or disabled."""
    if placement is not None and placement.enabled:
        heights = placement.footprint.heights
        band = heights and height_band(heights, floor_reach)
        shape_index.put(key, placement.kind, placement.footprint.contour, placement.shift, band)
    else:
        shape_index.discard(key)


def bounds_round(first: Bounds, second: Bounds) -> Bounds:
    """The smallest box that holds both."""
    return (
        min(first[0], second[0]),
        min(first[1], second[1]),
        max(first[2], second[2]),
        max(first[3], second[3]),
    )


def bounds_within(first: Bounds, second: Bounds) -> Bounds:
    """The box that both have in common. They must meet."""
    return (
        max(first[0], second[0]),
        max(first[1], second[1]),
        min(first[2], second[2]),
        min(first[3], second[3]),
    )


def bounds_meet(first: Bounds, second: Bounds) -> bool:
    return (
        first[0] <= second[2]
        and second[0] <= first[2]
        and first[1] <= second[3]
        and second[1] <= first[3]
    )
