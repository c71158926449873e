"""Collects the convex pieces of ground, and the stretches of their outlines that are open."""

import cython

from navkit.baking.primitives import ahead_by, common_range, left_by, mix, shares_between
from navkit.baking.records import (
    NOTHING,
    Border,
    BorderArray,
    Limits,
    Line,
    Plane,
    Range,
    RangeArray,
    Run,
    Tile,
    TileArray,
)
from navkit.baking.regions import RegionStack
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance, orient
from navkit.native import Bool, Readable, f64, fabs, i32, kernel, reserve

WALL_REACH = 3.0  # in snaps: a wall shuts the sides that run this near to it


@kernel
class Tiles:
    """Call `begin`, and then for each side `begin_side`, any `add_wall` and `end_side`."""

    regions: RegionStack
    limits: Limits
    items: TileArray
    count: Readable[i32]
    borders: BorderArray  # tile by tile, anticlockwise
    border_count: i32
    reach: f64  # WALL_REACH as a length
    # The side in hand.
    start: Vec
    end: Vec
    line: i32
    whole: Range  # along its line
    core: Range  # the same, less any end that runs into a wall
    shut: RangeArray  # the stretches that walls lie along, in order of their starts
    shut_count: i32

    def __init__(self, regions: RegionStack, limits: Limits) -> None:
        self.regions, self.limits, self.reach = regions, limits, WALL_REACH * limits.snap
        self.items, self.borders = zeroed("Tile", 256), zeroed("Border", 1024)
        self.shut = zeroed("Range", 16)

    @kernel
    def begin(self, region: Run, plane: Plane) -> None:
        middle = self.regions.middle(region)
        area = perimeter = 0.0
        for corner in range(region.first, region.stop):
            start, end = self.regions.corners[corner].point, self.regions.end_of(region, corner)
            area += orient(middle, start, end) / 2
            perimeter += distance(start, end)
        reserve(self.items, self.count + 1)
        borders = Run(self.border_count, self.border_count)
        self.items[self.count] = Tile(plane, middle, area, perimeter, borders)
        self.count += 1

    @kernel(inline=True)
    def begin_side(self, corner: i32, end: Vec) -> None:
        self.start, self.end = self.regions.corners[corner].point, end
        self.line, self.shut_count = self.regions.corners[corner].line, 0
        line = self.regions.lines[max(self.line, 0)]
        self.whole = self.core = Range(ahead_by(line, self.start), ahead_by(line, end))

    @kernel(inline=True)
    def add_wall(self, wall: Line, end: Vec) -> None:
        """Take account of a wall, from the origin of its line to `end`."""
        first, last = left_by(wall, self.start), left_by(wall, self.end)
        if min(first, last) <= self.reach and max(first, last) >= -self.reach:
            self._meet_wall(wall, ahead_by(wall, end), first, last)

    @kernel
    def _meet_wall(self, wall: Line, length: f64, first: f64, last: f64) -> None:
        """Shut the side where it runs along the wall. If it runs into it, shorten its core.

        `first` and `last` are how far the side's ends are to the left of the wall.
        """
        reach = self.reach
        start, end = ahead_by(wall, self.start), ahead_by(wall, self.end)
        near = shares_between(first, last, -reach, reach)
        beside = shares_between(start, end, 0, length)
        shut = self._stretch(common_range(near, beside))
        is_parallel: Bool = max(fabs(first), fabs(last)) <= reach
        stays_near: Bool = near.low <= beside.low and beside.high <= near.high
        is_shallow: Bool = 2 * fabs(last - first) < self.whole.high - self.whole.low
        is_along: Bool = is_shallow and (stays_near or self._has_tip_inside(wall, length))
        if beside.low < beside.high and (
            is_parallel or (is_along and shut.high - shut.low > reach)
        ):
            self._shut(shut)
        elif not is_parallel:
            if fabs(first) <= reach and -reach <= start <= length + reach:
                self.core.low = max(self.core.low, self.whole.low + reach)
            if fabs(last) <= reach and -reach <= end <= length + reach:
                self.core.high = min(self.core.high, self.whole.high - reach)

    @kernel(inline=True)
    def _has_tip_inside(self, wall: Line, length: f64) -> Bool:
        """Whether a wall ends just inside the side, where it was too near to be cut along."""
        side = self.regions.lines[max(self.line, 0)]
        depth = max(
            left_by(side, wall.origin), left_by(side, along(wall.origin, wall.direction, length))
        )
        return self.limits.snap / 256 < depth <= self.reach

    @kernel(inline=True)
    def _stretch(self, shares: Range) -> Range:
        low, high = self.whole.low, self.whole.high
        return Range(mix(low, high, shares.low), mix(low, high, shares.high))

    @kernel(inline=True)
    def _shut(self, stretch: Range) -> None:
        reserve(self.shut, self.shut_count + 1)
        place = self.shut_count
        while place > 0 and self.shut[place - 1].low > stretch.low:
            self.shut[place] = self.shut[place - 1]
            place -= 1
        self.shut[place] = stretch
        self.shut_count += 1

    @kernel
    def end_side(self) -> None:
        """Add a border for each open stretch, and one to mark the corner if that is walled."""
        self._add_border(self.start, self.whole, self.core, NOTHING)
        if self.line == NOTHING:
            return
        low, clear = self.whole.low, self.core.low
        for index in range(self.shut_count):
            shut = self.shut[index]
            self._add_open(Range(low, shut.low), Range(clear, shut.low - self.reach))
            low, clear = max(low, shut.high), max(clear, shut.high + self.reach)
        self._add_open(Range(low, self.whole.high), Range(clear, self.core.high))

    @kernel(inline=True)
    def _add_open(self, whole: Range, core: Range) -> None:
        if core.low >= core.high:
            return
        if whole.low == self.whole.low:
            border = cython.address(self.borders[self.border_count - 1])
            border.whole, border.core, border.line = whole, core, self.line
        else:
            line = self.regions.lines[self.line]
            self._add_border(along(line.origin, line.direction, whole.low), whole, core, self.line)

    @kernel(inline=True)
    def _add_border(self, start: Vec, whole: Range, core: Range, line: i32) -> None:
        reserve(self.borders, self.border_count + 1)
        self.borders[self.border_count] = Border(
            start, whole, core, line, self.count - 1, NOTHING, 0
        )
        self.border_count += 1
        self.items[self.count - 1].borders.stop = self.border_count
