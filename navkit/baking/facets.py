"""The facets of the scenery, and how each lies to a line, an extent or a region of the plan."""

import cython

from navkit.baking.primitives import (
    as_vec3s,
    box_with,
    flat,
    left_by,
    line_through,
    no_box,
    plane_through,
    range_of_four,
    unfilled,
)
from navkit.baking.records import BoxArray, Line, Plane, Range, Run
from navkit.baking.regions import RegionStack
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.extents import empty_extent, extent_including, is_wholly_right
from navkit.geometry.records import Extent, Vec, Vec3, Vec3Array
from navkit.geometry.vectors import lerp, manhattan_norm, norm, sub
from navkit.native import Bool, Ints, f64, i32, kernel

# In snaps. A facet covers a region that sticks out by less than this. As it is over twice what a
# facet must reach in to count, the one under a region's centroid is never passed over.
OVERHANG = 3.0
# How a facet lies, unless one of its sides 0 to 3 crosses the region.
COVERS = 4
GRAZES = 5  # it may reach in, but by no more than a snap
MISSES = 6


@kernel
class Facets:
    """Flat, convex quadrilaterals. A triangle repeats its first corner as its fourth."""

    points: Vec3Array
    corners: Ints  # four to a facet; those of one that may be a floor run anticlockwise
    boxes: BoxArray  # by facet
    extent: Extent  # of them all
    snap: f64

    def __init__(self, points: FloatArray, corners: IntArray, snap: f64) -> None:
        self.points, self.corners, self.snap = as_vec3s(points), corners, snap
        self.boxes, self.extent = unfilled("Box", len(corners) // 4), empty_extent()
        facet: i32
        for facet in range(self.boxes.shape[0]):
            box = no_box()
            for corner in range(4):
                box = box_with(box, self.point(facet, corner))
            self.boxes[facet] = box
            self.extent = extent_including(self.extent, flat(box.low))
            self.extent = extent_including(self.extent, flat(box.high))

    @kernel(inline=True)
    def point(self, facet: i32, corner: i32) -> Vec3:
        return self.points[self.corners[4 * facet + corner]]

    @kernel(inline=True)
    def _corner(self, facet: i32, corner: i32) -> Vec:
        """In plan. The numbers go on round the facet."""
        return flat(self.point(facet, corner & 3))

    @kernel(inline=True)
    def side_count(self, facet: i32) -> i32:
        return 3 if self.corners[4 * facet] == self.corners[4 * facet + 3] else 4

    @kernel(inline=True)
    def side(self, facet: i32, side: i32) -> Line:
        return line_through(self._corner(facet, side), self._corner(facet, side + 1))

    @kernel(inline=True)
    def plane(self, facet: i32) -> Plane:
        return plane_through(self.point(facet, 0), self.point(facet, 1), self.point(facet, 2))

    @kernel(inline=True)
    def offsets(self, facet: i32, line: Line) -> Range:
        """How far the facet's corners are to the left of the line."""
        return range_of_four(
            left_by(line, self._corner(facet, 0)),
            left_by(line, self._corner(facet, 1)),
            left_by(line, self._corner(facet, 2)),
            left_by(line, self._corner(facet, 3)),
        )

    @kernel(inline=True)
    def box_offsets(self, facet: i32, line: Line) -> Range:
        """The same, more quickly, for a line that runs along x or y."""
        box = cython.address(self.boxes[facet])
        first, second = left_by(line, flat(box.low)), left_by(line, flat(box.high))
        return Range(min(first, second), max(first, second))

    @kernel(inline=True)
    def box_meets(self, facet: i32, extent: Extent) -> Bool:
        box = cython.address(self.boxes[facet])
        is_beside: Bool = (box.low.x > extent.high.x) | (box.high.x < extent.low.x)
        return not (is_beside | (box.low.y > extent.high.y) | (box.high.y < extent.low.y))

    @kernel(inline=True)
    def passes_by(self, facet: i32, extent: Extent) -> Bool:
        """Whether a long, slanting facet misses the extent, though its box does not."""
        box, size = cython.address(self.boxes[facet]), sub(extent.high, extent.low)
        if (box.high.x - box.low.x < size.x) | (box.high.y - box.low.y < size.y):
            return False
        return self._has_parting_side(facet, extent)

    @kernel
    def _has_parting_side(self, facet: i32, extent: Extent) -> Bool:
        for side in range(self.side_count(facet)):
            start, end = self._corner(facet, side), self._corner(facet, side + 1)
            apex = lerp(self._corner(facet, side + 2), self._corner(facet, side + 3), 0.5)
            offset = left_by(Line(start, sub(end, start)), apex)
            if offset >= 0 and is_wholly_right(extent, start, end):
                return True
            if offset <= 0 and is_wholly_right(extent, end, start):
                return True
        return False

    @kernel
    def placing(self, facet: i32, regions: RegionStack, region: Run) -> i32:
        """COVERS, GRAZES, MISSES, or the side beyond which most of the region lies."""
        verdict: i32 = COVERS
        furthest = overhang = -OVERHANG * self.snap
        for side in range(self.side_count(facet)):
            start = self._corner(facet, side)
            span = sub(self._corner(facet, side + 1), start)
            offsets = regions.offsets(region, Line(start, span))
            if offsets.low >= -self.snap * manhattan_norm(span):
                continue
            length = norm(span)
            if offsets.low < overhang * length and offsets.high <= self.snap * length:
                return MISSES if offsets.high <= regions.rounding * length else GRAZES
            if offsets.low < furthest * length:
                verdict, furthest = side, offsets.low / length
        return verdict
