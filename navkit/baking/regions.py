"""Convex regions of the plan, which are cut in two again and again.

Each side of a region remembers the line that it was cut along. So neighbours are later found by
the number of a line, and never by comparing coordinates.
"""

from navkit.baking.primitives import height_at, left_by, no_range, range_with, unfilled
from navkit.baking.records import (
    NOTHING,
    Limits,
    Line,
    LineArray,
    Part,
    PartArray,
    Plane,
    Range,
    RegionCorner,
    RegionCornerArray,
    Run,
)
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import empty_extent, extent_including
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import add, along, distance, dot, left_of, lerp, scale, unit
from navkit.native import Bool, f64, fabs, i32, kernel, reserve


@kernel(inline=True)
def contour_line(plane: Plane, level: f64) -> Line:
    """The line along which a sloping plane has that height. It is higher on the left."""
    run = (level - plane.height) / dot(plane.gradient, plane.gradient)
    return Line(along(plane.origin, plane.gradient, run), scale(left_of(unit(plane.gradient)), -1))


@kernel(inline=True)
def counts_on_left(offsets: Range, limits: Limits) -> Bool:
    """Whether a shape that is so far left of a cut matters in the left half.

    It does if it enters that half at all, or lies along the cut, but not if it only touches.
    """
    return (offsets.high > limits.rounding) | (offsets.low >= -limits.snap)


@kernel
class RegionStack:
    """The corners of the regions in hand, anticlockwise, and every line that has cut one."""

    corners: RegionCornerArray
    count: i32  # of the corners
    lines: LineArray  # line 2n is entry n, and line 2n + 1 is its reverse
    line_count: i32  # of the entries
    rounding: f64

    def __init__(self, rounding: f64, capacity: i32) -> None:
        """`capacity` is a guess at the number of cuts."""
        self.corners, self.lines = zeroed("RegionCorner", 256), unfilled("Line", capacity)
        self.rounding = rounding

    @kernel
    def rectangle(self, extent: Extent) -> Run:
        low, high = extent.low, extent.high
        self._push_side(low, Vec(1, 0))
        self._push_side(Vec(high.x, low.y), Vec(0, 1))
        self._push_side(high, Vec(-1, 0))
        self._push_side(Vec(low.x, high.y), Vec(0, -1))
        return Run(self.count - 4, self.count)

    @kernel(inline=True)
    def _push(self, point: Vec, line: i32) -> None:
        reserve(self.corners, self.count + 1)
        self.corners[self.count] = RegionCorner(point, line, 0)
        self.count += 1

    @kernel(inline=True)
    def _push_side(self, start: Vec, direction: Vec) -> None:
        self._push(start, self.add_line(Line(start, direction)))

    @kernel(inline=True)
    def add_line(self, line: Line) -> i32:
        """Returns the line's number."""
        reserve(self.lines, self.line_count + 1)
        self.lines[self.line_count] = line
        self.line_count += 1
        return 2 * self.line_count - 2

    @kernel(inline=True)
    def line(self, number: i32) -> Line:
        line = self.lines[number >> 1]
        return Line(line.origin, scale(line.direction, 1 - 2 * (number & 1)))

    @kernel(inline=True)
    def end_of(self, region: Run, corner: i32) -> Vec:
        """The far end of the side that starts at the corner."""
        return self.corners[corner + 1 if corner + 1 < region.stop else region.first].point

    @kernel
    def left_part(self, region: Run, number: i32) -> Run:
        """Push the part of the region that is left of a line, which must cross it."""
        line, first = self.line(number), self.count
        there = self._side(line, self.corners[region.first].point)
        for index in range(region.first, region.stop):
            corner, end = self.corners[index], self.end_of(region, index)
            here, there = there, self._side(line, end)
            if here >= 0:
                self._push(corner.point, number if here == 0 and there < 0 else corner.line)
            if here * there < 0:
                crossing = lerp(corner.point, end, here / (here - there))
                self._push(crossing, number if here > 0 else corner.line)
        return Run(first, self.count)

    @kernel(inline=True)
    def _side(self, line: Line, point: Vec) -> f64:
        offset = left_by(line, point)
        return offset if fabs(offset) > self.rounding / 16 else 0.0

    @kernel(inline=True)
    def offsets(self, region: Run, line: Line) -> Range:
        """How far the region's points are to the left of the line."""
        offsets = no_range()
        for index in range(region.first, region.stop):
            offsets = range_with(offsets, left_by(line, self.corners[index].point))
        return offsets

    @kernel(inline=True)
    def heights(self, region: Run, plane: Plane) -> Range:
        heights = no_range()
        for index in range(region.first, region.stop):
            heights = range_with(heights, height_at(plane, self.corners[index].point))
        return heights

    @kernel(inline=True)
    def extent(self, region: Run) -> Extent:
        extent = empty_extent()
        for index in range(region.first, region.stop):
            extent = extent_including(extent, self.corners[index].point)
        return extent

    @kernel(inline=True)
    def perimeter(self, region: Run) -> f64:
        perimeter = 0.0
        for index in range(region.first, region.stop):
            perimeter += distance(self.corners[index].point, self.end_of(region, index))
        return perimeter

    @kernel(inline=True)
    def middle(self, region: Run) -> Vec:
        total = Vec(0, 0)
        for index in range(region.first, region.stop):
            total = add(total, self.corners[index].point)
        return scale(total, 1.0 / (region.stop - region.first))


@kernel
class PartStack:
    """The parts that wait, and their items. Taking a part frees all that was pushed after it."""

    parts: PartArray
    count: i32
    items: IntList
    regions: RegionStack

    def __init__(self, regions: RegionStack) -> None:
        self.parts, self.items, self.regions = zeroed("Part", 64), IntList(), regions

    @kernel(inline=True)
    def push(self, part: Part) -> None:
        reserve(self.parts, self.count + 1)
        self.parts[self.count] = part
        self.count += 1

    @kernel(inline=True)
    def pop(self) -> Part:
        self.count -= 1
        part = self.parts[self.count]
        self.regions.count, self.items.count = part.region.stop, part.items.stop
        return part

    @kernel(inline=True)
    def make_room(self, part: Part) -> i32:
        """Make room for the items of two children. Returns where the second's begin."""
        size = part.items.stop - part.items.first
        reserve(self.items.items, part.items.stop + size)
        return part.items.stop

    @kernel
    def push_halves(self, part: Part, line: Line, right: Run, left: Run) -> None:
        """Cut the part's region along the line, and push each half with its items."""
        number = self.regions.add_line(line)
        size = right.stop - right.first + left.stop - left.first
        share = part.share * (right.stop - right.first) / max(size, 1)
        region = self.regions.left_part(part.region, number ^ 1)
        beside = part.beside if part.floor == NOTHING else part.floor
        self.push(Part(region, right, NOTHING, part.ceiling, beside, 0, share))
        region = self.regions.left_part(part.region, number)
        self.push(Part(region, left, part.floor, part.ceiling, part.beside, 0, part.share - share))
