"""Cuts the plan into convex regions, each of which lies on one gentle facet.

It is a binary space partition. A part of the plan is taken from a stack, with the facets that
may matter there, and the first of these that applies is done:

1. If its gentle facets fall into two bands of height that no step joins, each band goes on by
   itself. So one storey does not cut up another.
2. If it has many facets, it is halved.
3. If a side of its highest gentle facet crosses it, it is cut there.
4. That facet covers it, and is its floor. The `Carver` takes out what is in the way, and the
   part goes on for the floors further down.
"""

import cython
import numpy as np

from navkit.baking.carving import Carver
from navkit.baking.primitives import (
    as_vec3s,
    flat,
    left_by,
    line_through,
    no_range,
    plane_above,
    plane_through,
    range_of_four,
)
from navkit.baking.records import (
    BLOCKER,
    BURIED,
    CANDIDATE,
    NOTHING,
    ROLES,
    Box,
    BoxArray,
    Limits,
    Line,
    Part,
    Plane,
    Range,
    Run,
)
from navkit.baking.regions import PartStack, RegionStack, contour_line
from navkit.baking.tiles import Tiles
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import empty_extent, extent_grown, extent_including, is_wholly_right
from navkit.geometry.records import Extent, Vec, Vec3, Vec3Array
from navkit.geometry.vectors import lerp, manhattan_norm, norm, same, sub
from navkit.native import INFINITY, Bool, Readable, f64, fabs, i32, kernel, u64

MAX_ITEMS_UNHALVED = 56
MAX_OFF_CENTER = 0.2  # of a part's size: it is halved at a facet's edge if one is this near
HEIGHT_BINS = 63
# In snaps. A facet covers a region that sticks out by less than this. As it is over twice what a
# facet must reach in to count, the one under a region's centroid is never passed over.
OVERHANG = 3.0
# How a facet lies, unless one of its sides 0 to 3 crosses the region.
MISSES = 4
COVERS = 5


@kernel
class Partition:
    """Call `advance` until it returns True. The ground is then in `tiles`."""

    corners: Vec3Array  # four to a facet; gentle ones run anticlockwise
    boxes: BoxArray  # by facet
    limits: Limits
    regions: RegionStack
    waiting: PartStack
    items: IntList  # those of `waiting`
    carver: Carver
    tiles: Readable[Tiles]
    done: Readable[f64]  # the share of the work, from 0 to 1

    def __init__(self, corners: FloatArray, is_gentle: BoolArray, limits: Limits) -> None:
        self.corners, self.limits = as_vec3s(corners), limits
        self.boxes = zeroed("Box", len(corners))
        self.regions = RegionStack(limits.rounding)
        self.waiting, self.tiles = PartStack(self.regions), Tiles(self.regions, limits)
        self.items, self.carver = self.waiting.items, Carver(self.corners.base, self.tiles)
        self.items.take((ROLES * np.arange(len(corners)) + is_gentle).astype(np.int32))
        region = self.regions.rectangle(extent_grown(self._measure_boxes(), limits.detail))
        self.waiting.push(Part(region, Run(0, self.items.count), NOTHING, NOTHING, NOTHING, 0, 1))

    @kernel
    def _measure_boxes(self) -> Extent:
        """Returns the extent of them all."""
        extent = empty_extent()
        for facet in range(self.boxes.shape[0]):
            a, b = self.corners[4 * facet], self.corners[4 * facet + 1]
            c, d = self.corners[4 * facet + 2], self.corners[4 * facet + 3]
            x, y = range_of_four(a.x, b.x, c.x, d.x), range_of_four(a.y, b.y, c.y, d.y)
            heights = range_of_four(a.z, b.z, c.z, d.z)
            low, high = Vec3(x.low, y.low, heights.low), Vec3(x.high, y.high, heights.high)
            self.boxes[facet] = Box(low, high)
            extent = extent_including(extent_including(extent, flat(low)), flat(high))
        return extent

    def advance(self, work: i32) -> bool:
        """Go on until about that many items have been looked at."""
        with cython.nogil:
            while self.waiting.count > 0 and work > 0:
                part = self.waiting.pop()
                work -= 1 + part.items.stop - part.items.first
                self._work_out(part)
        return self.waiting.count == 0

    @kernel
    def _work_out(self, part: Part) -> None:
        if part.floor != NOTHING and part.items.stop - part.items.first <= MAX_ITEMS_UNHALVED:
            self._find_floor(part)
            return
        extent = self.regions.extent(part.region)
        around = extent_grown(extent, OVERHANG * self.limits.snap)
        floors = self._floor_heights(part.items, around)
        if floors.low > floors.high:
            self._end_floorless(part)
            return
        part.items.stop = self._cull(part.items, around, floors)
        if not (self._split_bands(part, floors) or self._halve(part, extent)):
            self._find_floor(part)

    @kernel(inline=True)
    def _meets(self, facet: i32, extent: Extent) -> Bool:
        box = cython.address(self.boxes[facet])
        is_beside: Bool = (box.low.x > extent.high.x) | (box.high.x < extent.low.x)
        return not (is_beside | (box.low.y > extent.high.y) | (box.high.y < extent.low.y))

    @kernel
    def _floor_heights(self, items: Run, extent: Extent) -> Range:
        heights = no_range()
        for index in range(items.first, items.stop):
            item = self.items.items[index]
            if item & CANDIDATE and self._meets(item // ROLES, extent):
                box = cython.address(self.boxes[item // ROLES])
                heights = Range(min(heights.low, box.low.z), max(heights.high, box.high.z))
        return heights

    @kernel
    def _cull(self, items: Run, extent: Extent, floors: Range) -> i32:
        """Drop the items that no body on those floors could touch. Returns the new stop."""
        stop: i32 = items.first
        top = floors.high + self.limits.height
        is_crowded: Bool = items.stop - items.first > MAX_ITEMS_UNHALVED
        for index in range(items.first, items.stop):
            item = self.items.items[index]
            box = cython.address(self.boxes[item // ROLES])
            bottom = floors.low + (self.limits.step if item % ROLES == BLOCKER else 0.0)
            self.items.items[stop] = item
            stop += (
                (box.low.z < top) & (box.high.z >= bottom) & self._meets(item // ROLES, extent)
            ) and not (is_crowded and self._passes_by(item // ROLES, extent))
        return stop

    @kernel(inline=True)
    def _passes_by(self, facet: i32, extent: Extent) -> Bool:
        """Whether a long, slanting facet misses the extent, though its box does not."""
        box, size = cython.address(self.boxes[facet]), sub(extent.high, extent.low)
        if (box.high.x - box.low.x < size.x) | (box.high.y - box.low.y < size.y):
            return False
        return self._is_apart(facet, extent)

    @kernel
    def _is_apart(self, facet: i32, extent: Extent) -> Bool:
        for side in range(self._side_count(facet)):
            start, end = self._corner(facet, side), self._corner(facet, (side + 1) % 4)
            apex = lerp(
                self._corner(facet, (side + 2) % 4), self._corner(facet, (side + 3) % 4), 0.5
            )
            offset = left_by(Line(start, sub(end, start)), apex)
            if offset >= 0 and is_wholly_right(extent, start, end):
                return True
            if offset <= 0 and is_wholly_right(extent, end, start):
                return True
        return False

    @kernel(inline=True)
    def _corner(self, facet: i32, corner: i32) -> Vec:
        return flat(self.corners[4 * facet + corner])

    @kernel(inline=True)
    def _side_count(self, facet: i32) -> i32:
        return 3 if same(self._corner(facet, 0), self._corner(facet, 3)) else 4

    @kernel
    def _split_bands(self, part: Part, floors: Range) -> Bool:
        """Part the candidates at a height that no step crosses. False if there is none."""
        if floors.high - floors.low <= self.limits.step:
            return False
        level = self._empty_level(part.items, floors)
        if level == INFINITY:
            return False
        first = self.waiting.make_room(part)
        stop: i32 = first
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            box = cython.address(self.boxes[item // ROLES])
            self.items.items[stop] = item
            stop += box.high.z > level
            if item & CANDIDATE and box.high.z > level:
                self.items.items[index] = item - CANDIDATE + BLOCKER
        part.floor, part.beside, part.share = NOTHING, NOTHING, part.share / 2
        self.waiting.push(part)
        part.items = Run(first, stop)
        self.waiting.push(part)
        return True

    @kernel
    def _empty_level(self, items: Run, floors: Range) -> f64:
        """A height in a gap of over a step between candidates, near their middle; or INFINITY."""
        size = (floors.high - floors.low + self.limits.snap) / HEIGHT_BINS
        bins_per_unit = 1 / size
        filled: u64 = 0
        one: u64 = 1
        for index in range(items.first, items.stop):
            if self.items.items[index] & CANDIDATE:
                box = cython.address(self.boxes[self.items.items[index] // ROLES])
                low = cython.cast(i32, (box.low.z - floors.low) * bins_per_unit)
                high = cython.cast(i32, (box.high.z - floors.low) * bins_per_unit)
                filled |= (one << (high + 1)) - (one << low)
        best, empty = INFINITY, 0
        for place in range(HEIGHT_BINS):
            if not filled >> place & one:
                empty += 1
                continue
            middle = place - empty / 2.0 - HEIGHT_BINS / 2.0
            if empty * size > self.limits.step and middle * middle < best * best:
                best = middle
            empty = 0
        return floors.low + (best + HEIGHT_BINS / 2.0) * size

    @kernel
    def _halve(self, part: Part, extent: Extent) -> Bool:
        """Halve a crowded part, unless most of its facets would be in both halves."""
        count, size = part.items.stop - part.items.first, sub(extent.high, extent.low)
        if count <= MAX_ITEMS_UNHALVED or max(size.x, size.y) < self.limits.detail:
            return False
        is_wide: Bool = size.x > size.y
        middle = lerp(extent.low, extent.high, 0.5)
        half = cut = middle.x if is_wide else middle.y
        nearest = MAX_OFF_CENTER * max(size.x, size.y)
        parted: i32 = 0
        for index in range(part.items.first, part.items.stop):
            box = cython.address(self.boxes[self.items.items[index] // ROLES])
            low, high = box.low.x if is_wide else box.low.y, box.high.x if is_wide else box.high.y
            parted += (low >= half) | (high <= half)
            if fabs(low - half) < nearest and self.items.items[index] & CANDIDATE:
                cut, nearest = low, fabs(low - half)
        if 4 * parted <= count:
            return False
        part.floor = NOTHING
        line = (
            Line(Vec(cut, middle.y), Vec(0, 1)) if is_wide else Line(Vec(middle.x, cut), Vec(1, 0))
        )
        self._cut(part, line)
        return True

    @kernel
    def _cut(self, part: Part, line: Line) -> None:
        """A facet that only touches a half is left out of it. One on the line is in both."""
        right: i32 = part.items.first
        left: i32 = self.waiting.make_room(part)
        margin = self.limits.snap / 8
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            offsets = range_of_four(
                left_by(line, self._corner(item // ROLES, 0)),
                left_by(line, self._corner(item // ROLES, 1)),
                left_by(line, self._corner(item // ROLES, 2)),
                left_by(line, self._corner(item // ROLES, 3)),
            )
            self.items.items[right] = self.items.items[left] = item
            right += (offsets.low < -margin) | (offsets.high <= margin)
            left += (offsets.high > margin) | (offsets.low >= -margin)
        self.waiting.push_halves(
            part, line, Run(part.items.first, right), Run(part.items.stop, left)
        )

    @kernel
    def _find_floor(self, part: Part) -> None:
        """Cut the part toward its highest floor, or lay that floor if it covers the part."""
        if part.floor == NOTHING:
            part.floor = self._highest(part.items)
        while part.floor != NOTHING:
            verdict = self._placing(part.region, part.floor)
            if verdict < MISSES:
                self._cut(part, self._side(part.floor, verdict))
                return
            if verdict == MISSES:
                part.items.stop = self._without(part.items, part.floor)
                part.floor = self._highest(part.items)
                continue
            rival = self._rival(part)
            if rival == NOTHING:
                self._lay_floor(part)
                return
            if self._cut_at_crease(part, rival):
                return
            part.floor = rival
        self._end_floorless(part)

    @kernel
    def _end_floorless(self, part: Part) -> None:
        """A pinhole between floors gets the plane of one of them."""
        if part.beside != NOTHING and self.regions.perimeter(part.region) < self.limits.gap:
            self._carve(part, self._plane(part.beside))
        self.done += part.share

    @kernel
    def _carve(self, part: Part, floor: Plane) -> None:
        region = part.region
        if part.ceiling != NOTHING:
            region = self._with_headroom(region, self._plane(part.ceiling), floor)
        if region.stop > region.first:
            self.carver.carve(region, floor, self.items, part.items)

    @kernel
    def _highest(self, items: Run) -> i32:
        """The candidate that reaches highest. Of equals it is the largest, which cuts least."""
        best: i32 = NOTHING
        top, largest = -INFINITY, 0.0
        for index in range(items.first, items.stop):
            if self.items.items[index] & CANDIDATE:
                box = cython.address(self.boxes[self.items.items[index] // ROLES])
                size = (box.high.x - box.low.x) * (box.high.y - box.low.y)
                if box.high.z > top or (box.high.z == top and size > largest):
                    best, top, largest = self.items.items[index] // ROLES, box.high.z, size
        return best

    @kernel
    def _without(self, items: Run, facet: i32) -> i32:
        stop: i32 = items.first
        for index in range(items.first, items.stop):
            self.items.items[stop] = self.items.items[index]
            stop += self.items.items[index] // ROLES != facet
        return stop

    @kernel(inline=True)
    def _side(self, facet: i32, side: i32) -> Line:
        return line_through(self._corner(facet, side), self._corner(facet, (side + 1) % 4))

    @kernel(inline=True)
    def _plane(self, facet: i32) -> Plane:
        first = 4 * facet
        return plane_through(self.corners[first], self.corners[first + 1], self.corners[first + 2])

    @kernel
    def _placing(self, region: Run, facet: i32) -> i32:
        """MISSES, COVERS, or the side of the facet beyond which most of the region lies."""
        verdict: i32 = COVERS
        furthest = overhang = -OVERHANG * self.limits.snap
        for side in range(self._side_count(facet)):
            start = self._corner(facet, side)
            span = sub(self._corner(facet, (side + 1) % 4), start)
            offsets = self.regions.offsets(region, Line(start, span))
            if offsets.low >= -self.limits.snap * manhattan_norm(span):
                continue
            length = norm(span)
            if offsets.low < overhang * length and offsets.high <= self.limits.snap * length:
                return MISSES
            if offsets.low < furthest * length:
                verdict, furthest = side, offsets.low / length
        return verdict

    @kernel
    def _rival(self, part: Part) -> i32:
        """A candidate that rises above the floor in the region, or NOTHING."""
        floor, middle = self._plane(part.floor), self.regions.middle(part.region)
        lowest = self.regions.heights(part.region, floor).low + self.limits.snap
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            other = item // ROLES
            if not item & CANDIDATE or other == part.floor or self.boxes[other].high.z <= lowest:
                continue
            rise = plane_above(self._plane(other), floor, middle)
            if (
                self.regions.heights(part.region, rise).high > self.limits.snap
                and (rise.height > 0 or self._changes_sign(part.region, rise))
                and self._placing(part.region, other) != MISSES
            ):
                return other
        return NOTHING

    @kernel
    def _changes_sign(self, region: Run, rise: Plane) -> Bool:
        """Whether a plane's line of no height runs well through the region."""
        heights, snap = self.regions.heights(region, rise), self.limits.snap
        if heights.low >= -snap or heights.high <= snap:
            return False
        offsets = self.regions.offsets(region, contour_line(rise, 0))
        return offsets.low < -snap and offsets.high > snap

    @kernel
    def _cut_at_crease(self, part: Part, rival: i32) -> Bool:
        """Cut where the rival passes through the floor. False if it is above it all over."""
        middle = self.regions.middle(part.region)
        rise = plane_above(self._plane(rival), self._plane(part.floor), middle)
        if not self._changes_sign(part.region, rise):
            return False
        part.floor = NOTHING
        self._cut(part, contour_line(rise, 0))
        return True

    @kernel
    def _lay_floor(self, part: Part) -> None:
        """Carve the part's floor, and push the part again if it may have another below."""
        floor = self._plane(part.floor)
        self._carve(part, floor)
        part.items.stop = self._without(part.items, part.floor)
        origin = self.regions.corners[part.region.first].point
        has_lower: Bool = False
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            if item & CANDIDATE:
                room = plane_above(floor, self._plane(item // ROLES), origin)
                if self.regions.heights(part.region, room).high >= self.limits.height:
                    has_lower = True
                else:
                    self.items.items[index] = item - CANDIDATE + BURIED
        if has_lower:
            part.floor, part.ceiling, part.beside = NOTHING, part.floor, NOTHING
            self.waiting.push(part)
        else:
            self.done += part.share

    @kernel
    def _with_headroom(self, region: Run, ceiling: Plane, floor: Plane) -> Run:
        """The part of the region where the ceiling is high enough. It may have no corners."""
        room = plane_above(ceiling, floor, self.regions.middle(region))
        room.height -= self.limits.height
        if self._changes_sign(region, room):
            return self.regions.left_part(region, self.regions.add_line(contour_line(room, 0)))
        return region if room.height >= 0 else Run(0, 0)
