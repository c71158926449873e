"""Operations on axis-aligned bounding boxes, which navkit calls extents."""

from collections.abc import Sequence

from navkit.geometry.arguments import FloatArray
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import add, clamp, distance, orient, sub
from navkit.native import INFINITY, Bool, f64, kernel


@kernel(gil=True)
def as_extent(bounds: Sequence[float] | FloatArray) -> Extent:
    """The extent of `(least x, least y, greatest x, greatest y)`."""
    return Extent(Vec(bounds[0], bounds[1]), Vec(bounds[2], bounds[3]))


@kernel(inline=True)
def empty_extent() -> Extent:
    """An extent that overlaps nothing. Start with it to find the bounds of some points."""
    return Extent(Vec(INFINITY, INFINITY), Vec(-INFINITY, -INFINITY))


@kernel(inline=True)
def extent_around(a: Vec, b: Vec) -> Extent:
    """The smallest extent that contains both points."""
    return Extent(Vec(min(a.x, b.x), min(a.y, b.y)), Vec(max(a.x, b.x), max(a.y, b.y)))


@kernel(inline=True)
def extent_including(extent: Extent, point: Vec) -> Extent:
    """The smallest extent that contains both `extent` and `point`."""
    low = Vec(min(extent.low.x, point.x), min(extent.low.y, point.y))
    return Extent(low, Vec(max(extent.high.x, point.x), max(extent.high.y, point.y)))


@kernel(inline=True)
def extent_grown(extent: Extent, margin: f64) -> Extent:
    return Extent(sub(extent.low, Vec(margin, margin)), add(extent.high, Vec(margin, margin)))


@kernel(inline=True)
def extents_overlap(a: Extent, b: Extent) -> Bool:
    """Whether the extents share a point. Touching counts."""
    return max(a.low.x - b.high.x, b.low.x - a.high.x, a.low.y - b.high.y, b.low.y - a.high.y) <= 0


@kernel(inline=True)
def extent_contains(extent: Extent, point: Vec) -> Bool:
    return extents_overlap(extent, Extent(point, point))


@kernel(inline=True)
def nearest_in_extent(extent: Extent, point: Vec) -> Vec:
    x, y = clamp(point.x, extent.low.x, extent.high.x), clamp(point.y, extent.low.y, extent.high.y)
    return Vec(x, y)


@kernel(inline=True)
def extent_distance(extent: Extent, point: Vec) -> f64:
    """The distance from `point` to the extent: 0 if the point is inside."""
    return distance(nearest_in_extent(extent, point), point)


@kernel(inline=True)
def is_wholly_right(extent: Extent, start: Vec, end: Vec) -> Bool:
    """Whether all of the extent is to the right of the line from `start` through `end`."""
    x = extent.low.x if end.y > start.y else extent.high.x
    y = extent.high.y if end.x > start.x else extent.low.y
    return orient(start, end, Vec(x, y)) < 0


@kernel(inline=True)
def segment_overlaps_extent(extent: Extent, start: Vec, end: Vec) -> Bool:
    return extents_overlap(extent, extent_around(start, end)) and not (
        is_wholly_right(extent, start, end) or is_wholly_right(extent, end, start)
    )


@kernel
def clip_to_extent(extent: Extent, point: Vec, other: Vec) -> Vec:
    """Move `point` toward `other` until it is in the extent. That segment must overlap it."""
    span = sub(other, point)
    x = clamp(point.x, extent.low.x, extent.high.x)
    if x != point.x:
        point = Vec(x, point.y + span.y * (x - point.x) / span.x)
    y = clamp(point.y, extent.low.y, extent.high.y)
    if y != point.y:
        point = Vec(point.x + span.x * (y - point.y) / span.y, y)
    return point
