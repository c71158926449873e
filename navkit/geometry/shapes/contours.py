"""A shape's segments, in the form that edits use."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_including
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scalars import LARGEST
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import cross, orient, same, sub
from navkit.native import INFINITY, Floats, Readable, f64, fabs, i32, kernel

# A polygon this thin, for its extent or for how far out it lies, may be lost in a map's rounding.
SLIVER_OF_EXTENT, SLIVER_OF_OFFSET = 1e-6, 1e-13
FEWEST_INDEXED_SEGMENTS = 48


@kernel
class Contour:
    """The first segments bound an area, by the even-odd rule. The rest are thin walls."""

    numbers: Floats  # four for each segment
    count: Readable[i32]
    border_count: Readable[i32]
    extent: Extent
    tree: BoxTree  # None if there are few

    def __init__(self, numbers: Floats, border_count: i32) -> None:
        self.numbers, self.count, self.border_count = numbers, numbers.shape[0] // 4, border_count
        self.extent = Extent(self.end(0), self.end(0))
        for index in range(2 * self.count):
            self.extent = extent_including(self.extent, self.end(index))
        if self.count >= FEWEST_INDEXED_SEGMENTS:
            self.tree = BoxTree(self.segments.min(axis=1), self.segments.max(axis=1))

    @property
    def segments(self) -> Any:
        return self.numbers.base.reshape(-1, 2, 2)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.extent.low.x, self.extent.low.y, self.extent.high.x, self.extent.high.y

    @kernel(inline=True)
    def end(self, index: i32) -> Vec:
        """Each segment has two."""
        return Vec(self.numbers[2 * index], self.numbers[2 * index + 1])

    @kernel
    def list_segments_in_band(self, top: f64, bottom: f64, found: IntList) -> None:
        """In order, at least the segments that lie somewhere between those two values of y."""
        found.count = 0
        if self.tree is None:
            for segment in range(self.count):
                found.push(segment)
        else:
            band = Extent(Vec(-INFINITY, top), Vec(INFINITY, bottom))
            self.tree.collect_within(self.tree.root, band, found)


def convex_contour(ring: Any) -> Any:
    """Of a polygon's (n, 2) coordinates. None unless they are one convex ring, and so sound."""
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
    """0 unless the ring goes round once, always turning the same way."""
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
    """Whether a polygon is all but a line. For several, each of the five numbers is an array."""
    left, top, right, bottom = bounds
    extent, offset = right - left + bottom - top, abs(left) + abs(top)
    return area <= (SLIVER_OF_EXTENT * extent + SLIVER_OF_OFFSET * offset) * extent
