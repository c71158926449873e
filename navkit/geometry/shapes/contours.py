"""A shape's segments in a flat array, which the editing kernels can read without Python."""

from typing import Any

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_including
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scalars import LARGEST
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import cross, orient, same, sub
from navkit.native import INFINITY, Floats, Readable, f64, fabs, i32, kernel

# A map's rounding may erase a polygon that is thinner than these shares of its own size and of its
# distance from the origin.
SLIVER_OF_EXTENT, SLIVER_OF_OFFSET = 1e-6, 1e-13
MIN_INDEXED_SEGMENTS = 48


@kernel
class Contour:
    """The segments of one shape.

    The first `border_count` segments enclose an area, by the even-odd rule. The others are walls of
    no thickness.
    """

    numbers: Floats  # for each segment, x and y of its start and then of its end
    count: Readable[i32]  # of segments
    border_count: Readable[i32]
    extent: Extent  # round all the segments
    tree: BoxTree  # over the segments; None if there are too few to need one

    def __init__(self, numbers: Floats, border_count: i32) -> None:
        self.numbers, self.count, self.border_count = numbers, numbers.shape[0] // 4, border_count
        self.extent = Extent(self.end(0), self.end(0))
        for index in range(2 * self.count):
            self.extent = extent_including(self.extent, self.end(index))
        if self.count >= MIN_INDEXED_SEGMENTS:
            self.tree = BoxTree(self.segments.min(axis=1), self.segments.max(axis=1))

    @property
    def segments(self) -> FloatArray:
        """The segments as an (n, 2, 2) array."""
        return np.asarray(self.numbers.base).reshape(-1, 2, 2)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.extent.low.x, self.extent.low.y, self.extent.high.x, self.extent.high.y

    @kernel(inline=True)
    def end(self, index: i32) -> Vec:
        """An end of a segment: 2n is the start of segment n, and 2n + 1 its end."""
        return Vec(self.numbers[2 * index], self.numbers[2 * index + 1])

    @kernel
    def list_segments_in_band(self, top: f64, bottom: f64, found: IntList) -> None:
        """Set `found` to the segments that reach between two values of y, in order.

        A few others may be among them.
        """
        found.count = 0
        if self.tree is None:
            for segment in range(self.count):
                found.push(segment)
        else:
            band = Extent(Vec(-INFINITY, top), Vec(INFINITY, bottom))
            self.tree.collect_within(self.tree.root, band, found)


def convex_contour(ring: FloatArray) -> Contour | None:
    """The contour of a closed ring of (n, 2) points, or None unless the ring is convex.

    This is the quick way in for most obstacles: a convex ring is valid without shapely's checks.
    """
    given: Floats = ring.reshape(-1)
    count: i32 = given.shape[0] // 2 - 1
    if count < 3:
        return None
    numbers: Floats = np.empty(4 * count)
    for index in range(4 * count):
        numbers[index] = given[index // 4 * 2 + index % 4]
        if not fabs(numbers[index]) <= LARGEST:
            return None
    contour = Contour(numbers, count)
    area, is_closed = _convex_area(contour), same(contour.end(0), contour.end(2 * count - 1))
    return contour if is_closed and not is_sliver(area, contour.bounds) else None


@kernel(gil=True)
def _convex_area(contour: Contour) -> f64:
    """The area inside a ring, or 0 unless it goes round once and always turns the same way."""
    least, most, area = INFINITY, -INFINITY, 0.0
    reversals: i32 = 0
    before = sub(contour.end(2 * contour.count - 1), contour.end(2 * contour.count - 2))
    for segment in range(contour.count):
        start, end = contour.end(2 * segment), contour.end(2 * segment + 1)
        side = sub(end, start)
        least, most = min(least, cross(before, side)), max(most, cross(before, side))
        reversals += (side.y > 0) != (before.y > 0)
        area += orient(contour.end(0), start, end) / 2
        before = side
    return fabs(area) if reversals == 2 and (least > 0 or most < 0) else 0.0


def is_sliver(area: Any, bounds: Any) -> Any:
    """Whether a polygon is so thin that rounding could erase it.

    To test several at once, give an array for the area and for each of the four bounds.
    """
    left, top, right, bottom = bounds
    extent, offset = right - left + bottom - top, abs(left) + abs(top)
    return area <= (SLIVER_OF_EXTENT * extent + SLIVER_OF_OFFSET * offset) * extent
