"""Cuts the plan into convex regions, each of which lies on one gentle facet.

It is a binary space partition. A part of the plan is taken from a stack, with the facets that
may matter there, and the first of these that applies is done:

1. If its gentle facets fall into two bands of height that no step joins, each band goes on by
   itself. So one storey does not cut up another.
2. If it has many facets, it is halved: across its length, or else along the side of a facet.
3. If a side of its highest gentle facet crosses it, it is cut there.
4. That facet covers it, and is its floor. The `Carver` takes out what is in the way, and the
   part goes on for the floors further down.
"""

import cython
import numpy as np

from navkit.baking.carving import Carver
from navkit.baking.facets import COVERS, GRAZES, OVERHANG, Facets
from navkit.baking.primitives import negated, no_range, plane_above
from navkit.baking.records import (
    BLOCKER,
    BURIED,
    CANDIDATE,
    NOTHING,
    ROLES,
    BoxArray,
    Limits,
    Line,
    Part,
    Plane,
    Range,
    Run,
)
from navkit.baking.regions import PartStack, RegionStack, contour_line, counts_on_left
from navkit.baking.tiles import Tiles
from navkit.geometry.arguments import BoolArray
from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import lerp, sub
from navkit.native import INFINITY, Bool, Readable, f64, fabs, i32, kernel, u64

MAX_TILES = 2_000_000
MAX_ITEMS_UNHALVED = 56
MAX_OFF_CENTER = 0.2  # of a part's size: it is halved at a facet's edge if one is this near
HEIGHT_BINS = 63


def _likely_tile_count(is_floor: BoolArray) -> int:
    """A little more than is usual, since an array that grows leaves its old memory behind."""
    floors = int(is_floor.sum())
    others = min(len(is_floor) - floors, 4 * floors)
    return min((6 * floors + 3 * others) // 4, MAX_TILES) + 256


@kernel
class Partition:
    """Call `advance` until it returns True. The ground is then in `tiles`."""

    facets: Facets
    boxes: BoxArray  # theirs
    limits: Limits
    regions: RegionStack
    waiting: PartStack
    items: IntList  # those of `waiting`
    # Candidates taken out of the part in hand since they barely reach into it. A cut puts them
    # back, because it may leave a sliver that only they cover.
    grazing: IntList
    carver: Carver
    tiles: Readable[Tiles]
    done: Readable[f64]  # the share of the work, from 0 to 1

    def __init__(self, facets: Facets, is_floor: BoolArray, limits: Limits) -> None:
        """`is_floor` marks the facets that may be floors."""
        self.facets, self.boxes, self.limits = facets, facets.boxes, limits
        capacity: i32 = _likely_tile_count(is_floor)
        self.regions = RegionStack(limits.rounding, capacity + capacity // 2)
        self.waiting, self.tiles = PartStack(self.regions), Tiles(self.regions, limits, capacity)
        self.items, self.carver = self.waiting.items, Carver(facets, self.tiles)
        self.grazing = IntList()
        self.items.take((ROLES * np.arange(len(is_floor)) + is_floor).astype(np.int32))
        region = self.regions.rectangle(extent_grown(facets.extent, limits.detail))
        self.waiting.push(Part(region, Run(0, self.items.count), NOTHING, NOTHING, NOTHING, 0, 1))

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
        self.grazing.count = 0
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

    @kernel
    def _floor_heights(self, items: Run, extent: Extent) -> Range:
        heights = no_range()
        for index in range(items.first, items.stop):
            item = self.items.items[index]
            if item & CANDIDATE and self.facets.box_meets(item // ROLES, extent):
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
                (box.low.z < top)
                & (box.high.z >= bottom)
                & self.facets.box_meets(item // ROLES, extent)
            ) and not (is_crowded and self.facets.passes_by(item // ROLES, extent))
        return stop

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
        if filled & (filled + 1) == 0:
            return INFINITY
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
        """Halve a crowded part. False if it is not crowded, or cannot be halved."""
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
            return self._cut_beside_any(part)
        part.floor = NOTHING
        line = (
            Line(Vec(cut, middle.y), Vec(0, 1)) if is_wide else Line(Vec(middle.x, cut), Vec(1, 0))
        )
        self._cut(part, line)
        return True

    @kernel
    def _cut_beside_any(self, part: Part) -> Bool:
        """Cut along a candidate that is picked by chance, so slivers are halved and not peeled."""
        count = part.items.stop - part.items.first
        item = self.items.items[part.items.first + hash_slot(hash_word(0, count), count)]
        if not item & CANDIDATE:
            return False
        side = self.facets.placing(item // ROLES, self.regions, part.region)
        if side < COVERS:
            part.floor = NOTHING
            self._cut(part, self.facets.side(item // ROLES, side))
        return side < COVERS

    @kernel
    def _cut(self, part: Part, line: Line) -> None:
        while self.grazing.count > 0:
            self.items.items[part.items.stop] = self.grazing.pop()
            part.items.stop += 1
        right: i32 = part.items.first
        left: i32 = self.waiting.make_room(part)
        is_on_axis: Bool = line.direction.x == 0 or line.direction.y == 0
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            if is_on_axis:
                offsets = self.facets.box_offsets(item // ROLES, line)
            else:
                offsets = self.facets.offsets(item // ROLES, line)
            self.items.items[right] = self.items.items[left] = item
            right += counts_on_left(negated(offsets), self.limits)
            left += counts_on_left(offsets, self.limits)
        self.waiting.push_halves(
            part, line, Run(part.items.first, right), Run(part.items.stop, left)
        )

    @kernel
    def _find_floor(self, part: Part) -> None:
        """Cut the part toward its highest floor, or lay that floor if it covers the part."""
        if part.floor == NOTHING:
            part.floor = self._highest(part.items)
        while part.floor != NOTHING:
            verdict = self.facets.placing(part.floor, self.regions, part.region)
            if verdict < COVERS:
                self._cut(part, self.facets.side(part.floor, verdict))
                return
            if verdict == GRAZES:
                self.grazing.push(ROLES * part.floor + CANDIDATE)
            if verdict >= GRAZES:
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
            self._carve(part, self.facets.plane(part.beside))
        self.done += part.share

    @kernel
    def _carve(self, part: Part, floor: Plane) -> None:
        region = part.region
        if part.ceiling != NOTHING:
            region = self._with_headroom(region, self.facets.plane(part.ceiling), floor)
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

    @kernel
    def _rival(self, part: Part) -> i32:
        """A candidate that rises above the floor in the region, or NOTHING."""
        floor, middle = self.facets.plane(part.floor), self.regions.middle(part.region)
        lowest = self.regions.heights(part.region, floor).low + self.limits.snap
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            other = item // ROLES
            if not item & CANDIDATE or other == part.floor or self.boxes[other].high.z <= lowest:
                continue
            rise = plane_above(self.facets.plane(other), floor, middle)
            if (
                self.regions.heights(part.region, rise).high > self.limits.snap
                and (rise.height > 0 or self._changes_sign(part.region, rise))
                and self.facets.placing(other, self.regions, part.region) < GRAZES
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
        rise = plane_above(self.facets.plane(rival), self.facets.plane(part.floor), middle)
        if not self._changes_sign(part.region, rise):
            return False
        part.floor = NOTHING
        self._cut(part, contour_line(rise, 0))
        return True

    @kernel
    def _lay_floor(self, part: Part) -> None:
        """Carve the part's floor, and push the part again if it may have another below."""
        floor = self.facets.plane(part.floor)
        self._carve(part, floor)
        part.items.stop = self._without(part.items, part.floor)
        origin = self.regions.corners[part.region.first].point
        has_lower: Bool = False
        for index in range(part.items.first, part.items.stop):
            item = self.items.items[index]
            if item & CANDIDATE:
                room = plane_above(floor, self.facets.plane(item // ROLES), origin)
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
