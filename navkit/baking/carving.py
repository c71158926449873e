"""Takes out of one convex region of floor all that a body could not stand on.

The footprint of a facet is the plan of its part between a step's height and a head's height
above the floor. The region is cut along the sides of the footprints until each piece is under one
or clear of all. An upright facet's footprint is a segment, which becomes a wall between tiles.
"""

from navkit.baking.clearance import clip_to_height
from navkit.baking.facets import Facets
from navkit.baking.primitives import (
    flat,
    height_at,
    left_by,
    line_through,
    negated,
    no_range,
    plane_through,
    range_of_four,
    range_with,
)
from navkit.baking.records import (
    BURIED,
    CANDIDATE,
    NOTHING,
    ROLES,
    Footprint,
    FootprintArray,
    Limits,
    Line,
    LineArray,
    Part,
    Plane,
    Range,
    Run,
)
from navkit.baking.regions import PartStack, RegionStack, counts_on_left
from navkit.baking.tiles import Tiles
from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.clipping import ClippedTriangle
from navkit.geometry.records import Vec, Vec3
from navkit.geometry.vectors import distance_squared, dot, left_of, orient
from navkit.native import Bool, fabs, i32, kernel, reserve, sqrt

# In snaps.
MAX_WALL_WIDTH = 2.0  # a thinner footprint is taken as a segment
MIN_FOOTPRINT = 0.125  # a shorter one is ignored
MIN_SIDE = 0.015625  # a shorter side has no direction worth the name

MAX_BANK_GRADIENT = 20.0  # a steeper facet counts as upright
# How a region lies, unless a side of the footprint crosses it.
CLEAR = -1
UNDER = -2
SHAVED = -3  # clear, but for under a snap that is beyond a segment's line


@kernel(inline=True)
def _is_bank(a: Vec3, b: Vec3, c: Vec3, limits: Limits) -> Bool:
    """Whether a facet leans, and so has ground under its toe that a step cannot reach."""
    if fabs(orient(flat(a), flat(b), flat(c))) <= limits.snap * limits.snap:
        return False
    gradient = plane_through(a, b, c).gradient
    return limits.gradient < sqrt(dot(gradient, gradient)) < MAX_BANK_GRADIENT


@kernel(inline=True)
def _is_segment(footprint: Footprint) -> Bool:
    return footprint.stop - footprint.first == 2


@kernel
class Carver:
    """Holds the scratch space. The pieces that are left go to `tiles`."""

    facets: Facets
    tiles: Tiles
    limits: Limits
    regions: RegionStack
    waiting: PartStack  # their items are footprints
    items: IntList
    clipped: ClippedTriangle
    points: VecList  # the footprints' corners, anticlockwise
    sides: LineArray  # by point: the side that starts there
    footprints: FootprintArray

    def __init__(self, facets: Facets, tiles: Tiles) -> None:
        self.facets, self.tiles, self.limits = facets, tiles, tiles.limits
        self.regions, self.waiting = tiles.regions, PartStack(tiles.regions)
        self.items, self.clipped, self.points = self.waiting.items, ClippedTriangle(), VecList()
        self.sides, self.footprints = zeroed("Line", 256), zeroed("Footprint", 64)

    @kernel
    def carve(self, region: Run, floor: Plane, items: IntList, chosen: Run) -> None:
        """`chosen` is the run of the partition's `items` that may matter in the region."""
        self.points.count = self.items.count = 0
        for index in range(chosen.first, chosen.stop):
            item = items.items[index]
            if not item & CANDIDATE and self._clip_to_body(item, floor):
                self._add_footprint(region)
        self.waiting.push(Part(region, Run(0, self.items.count), NOTHING, NOTHING, NOTHING, 0, 0))
        while self.waiting.count > 0:
            self._work_out(self.waiting.pop(), floor)

    @kernel(inline=True)
    def _above(self, facet: i32, corner: i32, floor: Plane) -> Vec3:
        point = self.facets.point(facet, corner)
        return Vec3(point.x, point.y, point.z - height_at(floor, flat(point)))

    @kernel
    def _clip_to_body(self, item: i32, floor: Plane) -> Bool:
        """Put the part of a facet that is in a body's way in `clipped`. False if none is."""
        facet = item // ROLES
        a, b = self._above(facet, 0, floor), self._above(facet, 1, floor)
        c, d = self._above(facet, 2, floor), self._above(facet, 3, floor)
        heights = range_of_four(a.z, b.z, c.z, d.z)
        bottom = self.limits.snap if item % ROLES == BURIED else self.limits.step
        if heights.high <= bottom or heights.low >= self.limits.height:
            return False
        if heights.low < bottom and _is_bank(a, b, c, self.limits):
            bottom = self.limits.snap
        self.clipped.begin(a, b, c)
        self.clipped.corners[3] = d
        self.clipped.count = self.facets.side_count(facet)
        if heights.low < bottom:
            clip_to_height(self.clipped, bottom, 1)
        if heights.high > self.limits.height:
            clip_to_height(self.clipped, self.limits.height, -1)
        return True

    @kernel(inline=True)
    def _clipped(self, index: i32) -> Vec:
        return flat(self.clipped.corners[index])

    @kernel
    def _add_footprint(self, region: Run) -> None:
        """Add the plan of `clipped`, unless it only touches the region."""
        first = self.points.count
        self._trace_footprint()
        footprint = Footprint(first, self.points.count)
        if footprint.stop - first < 2 or self._is_outside(footprint, region):
            self.points.count = first
            return
        reserve(self.sides, footprint.stop)
        for index in range(first, footprint.stop):
            self.sides[index] = line_through(self.points.items[index], self._end(footprint, index))
        reserve(self.footprints, self.items.count + 1)
        self.footprints[self.items.count] = footprint
        self.items.push(self.items.count)

    @kernel
    def _trace_footprint(self) -> None:
        """Push the corners of `clipped` in plan: anticlockwise, or its two ends if it is thin."""
        count, snap = self.clipped.count, self.limits.snap
        start, end = self._clipped(0), self._clipped(0)
        longest = area = 0.0
        for index in range(1, count):
            area += orient(self._clipped(0), self._clipped(index - 1), self._clipped(index))
            for other in range(index):
                squared = distance_squared(self._clipped(index), self._clipped(other))
                if squared > longest:
                    start, end, longest = self._clipped(other), self._clipped(index), squared
        if longest < MIN_FOOTPRINT * MIN_FOOTPRINT * snap * snap:
            return
        if fabs(area) <= MAX_WALL_WIDTH * snap * sqrt(longest):
            self.points.push(start)
            self.points.push(end)
            return
        for index in range(count):
            place = index if area > 0 else count - 1 - index
            before = self._clipped(place - 1 if place > 0 else count - 1)
            if distance_squared(before, self._clipped(place)) > MIN_SIDE * MIN_SIDE * snap * snap:
                self.points.push(self._clipped(place))

    @kernel(inline=True)
    def _end(self, footprint: Footprint, index: i32) -> Vec:
        return self.points.items[index + 1 if index + 1 < footprint.stop else footprint.first]

    @kernel(inline=True)
    def _offsets(self, footprint: Footprint, line: Line) -> Range:
        offsets = no_range()
        for index in range(footprint.first, footprint.stop):
            offsets = range_with(offsets, left_by(line, self.points.items[index]))
        return offsets

    @kernel
    def _is_outside(self, footprint: Footprint, region: Run) -> Bool:
        for index in range(region.first, region.stop):
            offsets = self._offsets(footprint, self.regions.line(self.regions.corners[index].line))
            if not counts_on_left(offsets, self.limits):
                return True
        return False

    @kernel
    def _work_out(self, part: Part, floor: Plane) -> None:
        """Drop the part if it is under a footprint, or cut it by the longest side, or keep it."""
        best: i32 = CLEAR
        longest = 0.0
        is_shaved: Bool = False
        for index in range(part.items.first, part.items.stop):
            footprint = self.footprints[self.items.items[index]]
            side = self._crossing_side(footprint, part.region)
            if side == UNDER:
                return
            is_shaved |= side == SHAVED
            if side >= 0:
                squared = distance_squared(self.points.items[side], self._end(footprint, side))
                if squared > longest:
                    best, longest = side, squared
        if best != CLEAR:
            self._cut(part, self.sides[best])
        elif not (is_shaved and self._cut_at_wall_end(part)):
            self._add_tile(part, floor)

    @kernel
    def _cut_at_wall_end(self, part: Part) -> Bool:
        """Cut across a sliver where a wall that runs along inside it ends. False if none does.

        Otherwise the wall would hide some of the outline beyond its end from the sliver's middle.
        """
        snap, region = self.limits.snap, part.region
        middle, length = self.regions.middle(region), self.regions.perimeter(region) / 2
        for index in range(part.items.first, part.items.stop):
            footprint = self.footprints[self.items.items[index]]
            wall = self.sides[footprint.first]
            offsets = self.regions.offsets(region, wall)
            shaving = min(-offsets.low, offsets.high)
            if not _is_segment(footprint) or shaving * length <= snap * fabs(left_by(wall, middle)):
                continue
            for end in range(footprint.first, footprint.stop):
                across = Line(self.points.items[end], left_of(wall.direction))
                offsets = self.regions.offsets(region, across)
                if min(-offsets.low, offsets.high) > snap:
                    self._cut(part, across)
                    return True
        return False

    @kernel(inline=True)
    def _crossing_side(self, footprint: Footprint, region: Run) -> i32:
        """CLEAR, UNDER, SHAVED, or the start of the side beyond which most of the region is."""
        snap = self.limits.snap
        if _is_segment(footprint):
            offsets = self.regions.offsets(region, self.sides[footprint.first])
            shaving = min(-offsets.low, offsets.high)
            if shaving > snap:
                return footprint.first
            return SHAVED if shaving > self.limits.rounding else CLEAR
        verdict: i32 = UNDER
        furthest = -snap
        for index in range(footprint.first, footprint.stop):
            offsets = self.regions.offsets(region, self.sides[index])
            if offsets.low < -snap and offsets.high <= snap:
                return CLEAR
            if offsets.low < furthest:
                verdict, furthest = index, offsets.low
        return verdict

    @kernel
    def _cut(self, part: Part, line: Line) -> None:
        right: i32 = part.items.first
        left: i32 = self.waiting.make_room(part)
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            offsets = self._offsets(self.footprints[item], line)
            self.items.items[right] = self.items.items[left] = item
            right += counts_on_left(negated(offsets), self.limits)
            left += counts_on_left(offsets, self.limits)
        self.waiting.push_halves(
            part, line, Run(part.items.first, right), Run(part.items.stop, left)
        )

    @kernel
    def _add_tile(self, part: Part, floor: Plane) -> None:
        """The footprints that are left lie along the part's outline, and are its walls."""
        self.tiles.begin(part.region, floor)
        for corner in range(part.region.first, part.region.stop):
            self.tiles.begin_side(corner, self.regions.end_of(part.region, corner))
            for index in range(part.items.first, part.items.stop):
                footprint = self.footprints[self.items.items[index]]
                for side in range(footprint.first, footprint.stop - _is_segment(footprint)):
                    self.tiles.add_wall(self.sides[side], self._end(footprint, side))
            self.tiles.end_side()
