"""Tells which areas cover a point, and how fast the ground is there.

It holds the areas as the game has left them, whether or not the map's searches have them yet, and
knows nothing of faces or cells. Reading it changes nothing, so the threads of a crowd share it.
"""

from __future__ import annotations

import cython
import shapely

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import extent_contains
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.shapes.contours import Contour, convex_contour
from navkit.geometry.shapes.prisms import height_band
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.map.areas import Area
from navkit.map.edit.footprints import Bounds, contour_of
from navkit.map.outlines import encloses
from navkit.map.records import IndexedArea, IndexedAreaArray
from navkit.native import Bool, Readable, f64, i32, kernel, reserve

NO_AREA = -1


@kernel
class ContourList:
    """Contours by number. It is a binary tree, because a kernel cannot index a Python list."""

    contour: Contour  # number 0
    odd: ContourList  # the numbers 2n + 1, as n; None if there have been none
    even: ContourList  # the numbers 2n + 2

    @kernel(gil=True)
    def put(self, number: i32, contour: Contour) -> None:
        if number == 0:
            self.contour = contour
        elif number & 1:
            self.odd = ContourList() if self.odd is None else self.odd
            self.odd.put((number - 1) >> 1, contour)
        else:
            self.even = ContourList() if self.even is None else self.even
            self.even.put((number - 1) >> 1, contour)

    @kernel
    def encloses(self, number: i32, point: Vec) -> Bool:
        if number == 0:
            return encloses(self.contour, point)
        if number & 1:
            return self.odd.encloses((number - 1) >> 1, point)
        return self.even.encloses((number - 1) >> 1, point)


def borders_of(region: shapely.Geometry) -> Contour:
    """The contour of one or more polygons that do not overlap."""
    if type(region) is shapely.Polygon and shapely.get_num_interior_rings(region) == 0:
        contour = convex_contour(shapely.get_coordinates(region))
        if contour is not None:
            return contour
    return contour_of(segments_of(shapely.get_rings(shapely.get_parts(region))))


@kernel
class AreaIndex:
    """A quadtree of a map's areas. Each has a slot, whose number has no effect on any answer."""

    floor_reach: f64
    entries: IndexedAreaArray  # by slot
    contours: ContourList  # by slot
    areas: dict[int, Area]  # by slot
    slots: dict[int, int]  # by the area's id
    free_slots: IntList
    index: Quadtree
    varied_count: i32  # how many of the areas have a speed other than 1
    has_speeds: Readable[Bool]  # whether any has. If not, nobody need ask `speed_at`

    def __init__(self, bounds: Bounds, floor_reach: f64) -> None:
        self.floor_reach, self.index = floor_reach, Quadtree(bounds)
        self.entries, self.contours = zeroed("IndexedArea", 2), ContourList()
        self.areas, self.slots, self.free_slots = {}, {}, IntList(2)

    def swap(self, area: Area, is_present: bool) -> bool:
        """Put the area in or take it out. Returns whether it was in."""
        was_present: Bool = area.id in self.slots
        if is_present and not was_present and not shapely.is_empty(area.shape):
            self._insert(area)
        elif was_present and not is_present:
            self._remove(area)
        self.has_speeds = self.varied_count > 0
        return was_present

    @kernel(gil=True)
    def _insert(self, area: Area) -> None:
        """Whatever may run out of memory comes before the area can be found."""
        contour: Contour = borders_of(area.shape)
        if self.free_slots.count == 0:
            reserve(self.entries, len(self.slots) + 1)
            reserve(self.free_slots.items, len(self.slots) + 1)
            self.free_slots.push(len(self.slots))
        slot = self.free_slots.items[self.free_slots.count - 1]
        lowest, highest = height_band(area.heights, self.floor_reach)
        self.entries[slot] = IndexedArea(lowest, highest, area.speed, area.id)
        self.contours.put(slot, contour)
        self.areas[slot] = area
        self.index.insert(slot, contour.extent)
        self.slots[area.id] = self.free_slots.pop()
        self.varied_count += self.entries[slot].speed != 1

    @kernel(gil=True)
    def _remove(self, area: Area) -> None:
        slot: i32 = self.slots.pop(area.id)
        del self.areas[slot]
        self.index.remove(slot)
        self.contours.put(slot, cython.cast(Contour, None))
        self.free_slots.push(slot)
        self.varied_count -= self.entries[slot].speed != 1

    @kernel
    def speed_at(self, place: Position) -> f64:
        """The share of its speed at which a body moves there: that of the last area, or 1."""
        slot = self._last_under(0, place, NO_AREA)
        return 1.0 if slot == NO_AREA else self.entries[slot].speed

    @kernel
    def _last_under(self, quad: i32, place: Position, last: i32) -> i32:
        """The slot of the latest area that covers the place, of `last` and those under the quad."""
        slot = self.index.quads[quad].head
        while slot >= 0:
            is_later: Bool = last == NO_AREA or self.entries[slot].id > self.entries[last].id
            if is_later and self._covers(slot, place):
                last = slot
            slot = self.index.quad_items[slot].following
        for corner in range(4 * quad, 4 * quad + 4):
            child = self.index.children[corner]
            if child != 0 and extent_contains(self.index.reach(child), place.point):
                last = self._last_under(child, place, last)
        return last

    @kernel(inline=True)
    def _covers(self, slot: i32, place: Position) -> Bool:
        return (
            extent_contains(self.index.quad_items[slot].extent, place.point)
            and self.entries[slot].lowest < place.height <= self.entries[slot].highest
            and self.contours.encloses(slot, place.point)
        )

    @kernel(gil=True)
    def areas_at(self, place: Position) -> list[Area]:
        """All that cover the place, the latest first."""
        near = IntList(8)
        self.index.collect(0, Extent(place.point, place.point), near)
        found = {}
        for index in range(near.count):
            slot = near.items[index]
            if self._covers(slot, place):
                found[self.entries[slot].id] = self.areas[slot]
        return [found[id] for id in sorted(found, reverse=True)]
