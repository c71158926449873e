"""Collects the convex pieces of ground, and the stretches of their outlines that are open.

Tiles are joined only where the cores of their borders meet, and every point of a core can be seen
from the middle of its tile. So no chain of joined tiles crosses a wall.
"""

from navkit.baking.primitives import ahead_by, common_range, left_by, mix, shares_between, unfilled
from navkit.baking.records import (
    NOTHING,
    WALL_AT_END,
    WALL_AT_START,
    Border,
    BorderArray,
    Limits,
    Line,
    Plane,
    PlaneArray,
    Range,
    RangeArray,
    Run,
    Tile,
    TileArray,
)
from navkit.baking.regions import RegionStack
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, orient
from navkit.native import Bool, Readable, f64, fabs, i32, kernel, reserve

WALL_REACH = 3.0  # in snaps: a wall shuts the sides that run this near to it


@kernel
class Tiles:
    """Call `begin`, and then for each side `begin_side`, any `add_wall` and `end_side`."""

    regions: RegionStack
    limits: Limits
    items: TileArray
    planes: Readable[PlaneArray]  # by tile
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

    def __init__(self, regions: RegionStack, limits: Limits, capacity: i32) -> None:
        """`capacity` is a guess at the number of tiles."""
        self.regions, self.limits, self.reach = regions, limits, WALL_REACH * limits.snap
        self.items, self.planes = unfilled("Tile", capacity), unfilled("Plane", capacity)
        self.borders, self.shut = unfilled("Border", 4 * capacity), zeroed("Range", 16)

    @kernel
    def begin(self, region: Run, plane: Plane) -> None:
        middle = self.regions.middle(region)
        area = perimeter = 0.0
        for corner in range(region.first, region.stop):
            start, end = self.regions.corners[corner].point, self.regions.end_of(region, corner)
            area += orient(middle, start, end) / 2
            perimeter += distance(start, end)
        reserve(self.items, self.count + 1)
        reserve(self.planes, self.count + 1)
        borders = Run(self.border_count, self.border_count)
        self.items[self.count] = Tile(middle, area, perimeter, borders)
        self.planes[self.count] = plane
        self.count += 1

    @kernel(inline=True)
    def begin_side(self, corner: i32, end: Vec) -> None:
        self.start, self.end = self.regions.corners[corner].point, end
        self.line, self.shut_count = self.regions.corners[corner].line, 0
        line = self.regions.line(self.line)
        self.whole = self.core = Range(ahead_by(line, self.start), ahead_by(line, end))

    @kernel(inline=True)
    def add_wall(self, wall: Line, end: Vec) -> None:
        """Take account of a wall, from the origin of its line to `end`."""
        first, last = left_by(wall, self.start), left_by(wall, self.end)
        if min(first, last) <= self.reach and max(first, last) >= -self.reach:
            self._meet_wall(wall, ahead_by(wall, end), first, last)

    @kernel
    def _meet_wall(self, wall: Line, length: f64, first: f64, last: f64) -> None:
        """Shut the side where it runs along the wall. If it ends at the wall, shorten its core.

        `first` and `last` are how far the side's ends are to the left of the wall.
        """
        reach = self.reach
        start, end = ahead_by(wall, self.start), ahead_by(wall, self.end)
        beside = shares_between(start, end, 0, length)
        if max(fabs(first), fabs(last)) <= reach:
            self._shut(beside)
        elif 2 * fabs(last - first) < self.whole.high - self.whole.low:  # they meet at under 30°
            self._shut(self._grazed(wall, beside, first, last))
        if fabs(first) <= reach and -reach <= start <= length + reach:
            self.core.low = max(self.core.low, self.whole.low + reach)
        if fabs(last) <= reach and -reach <= end <= length + reach:
            self.core.high = min(self.core.high, self.whole.high - reach)

    @kernel(inline=True)
    def _grazed(self, wall: Line, beside: Range, first: f64, last: f64) -> Range:
        """The shares of the side that are shut by a wall which meets it at a shallow angle.

        Those are all that are `beside` the wall, if it stays near. Otherwise they are those behind
        it, as seen from the tile: no cut is made along a wall that takes off under a snap.
        """
        near = shares_between(first, last, -self.reach, self.reach)
        if near.low <= beside.low and beside.high <= near.high:
            return beside
        if left_by(wall, self.items[self.count - 1].middle) > 0:
            return common_range(beside, shares_between(first, last, -self.reach, 0))
        return common_range(beside, shares_between(first, last, 0, self.reach))

    @kernel(inline=True)
    def _shut(self, shares: Range) -> None:
        low, high = self.whole.low, self.whole.high
        if (shares.high - shares.low) * (high - low) <= self.limits.rounding:
            return
        stretch = Range(mix(low, high, shares.low), mix(low, high, shares.high))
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
        low, clear = self.whole.low, self.core.low
        self._add_border(Range(low, low), 0)
        for index in range(self.shut_count):
            shut = self.shut[index]
            self._add_open(Range(low, shut.low), Range(clear, shut.low - self.reach))
            low, clear = max(low, shut.high), max(clear, shut.high + self.reach)
        self._add_open(Range(low, self.whole.high), Range(clear, self.core.high))

    @kernel(inline=True)
    def _add_open(self, whole: Range, core: Range) -> None:
        if core.low >= core.high:
            return
        self.border_count -= whole.low == self.whole.low  # it marks the corner itself
        ends: i32 = WALL_AT_START * (core.low > whole.low) + WALL_AT_END * (core.high < whole.high)
        self._add_border(whole, ends)

    @kernel(inline=True)
    def _add_border(self, whole: Range, walled_ends: i32) -> None:
        reserve(self.borders, self.border_count + 1)
        self.borders[self.border_count] = Border(
            whole, self.line, self.count - 1, NOTHING, walled_ends
        )
        self.border_count += 1
        self.items[self.count - 1].borders.stop = self.border_count

    @kernel(inline=True)
    def is_open(self, border: i32) -> Bool:
        return self.borders[border].whole.high > self.borders[border].whole.low

    @kernel(inline=True)
    def core_of(self, border: i32) -> Range:
        """The part of a border that is well clear of walls."""
        whole, ends = self.borders[border].whole, self.borders[border].walled_ends
        return Range(
            whole.low + (self.reach if ends & WALL_AT_START else 0.0),
            whole.high - (self.reach if ends & WALL_AT_END else 0.0),
        )
