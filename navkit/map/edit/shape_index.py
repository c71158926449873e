"""The shapes that have been put on a map, and what they make of the ground at a point."""

from __future__ import annotations

from typing import Any

import cython

from navkit.geometry.arrays import IntList, VecList, as_vecs, zeroed
from navkit.geometry.extents import (
    as_extent,
    empty_extent,
    extent_around,
    extent_contains,
    extent_grown,
    extent_including,
    extents_overlap,
)
from navkit.geometry.records import Extent, Position, Vec, VecArray
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import add, orient, segments_gap_squared
from navkit.map.records import (
    ADDED_GROUND,
    ALLOWED,
    FORBIDDEN,
    NO_SHAPE,
    OBSTACLE,
    IndexedShape,
    IndexedShapeArray,
)
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel, reserve


@kernel
class ShapeIndex:
    under: ShapeIndex
    reopened: Extent  # counts as paved, in those that have others under them
    all: IndexedShapeArray
    contours: list[Any]  # of each, before its shift
    places: dict[int, int]  # in those two, by key
    index: Quadtree
    found: IntList
    paved_count: i32
    paved_extent: Extent  # round all that is paved, if `is_paving_measured`
    is_paving_measured: Bool
    near: IndexedShapeArray  # from the latest `gather`, in order of key
    near_count: i32
    points: VecList  # of their segments

    def __init__(self, bounds: Any, under: Any = None) -> None:
        """Most of the shapes should lie within the bounds. Those `under` are gathered with them."""
        self.under, self.reopened = under, empty_extent()
        self.all, self.near = zeroed("IndexedShape", 2), zeroed("IndexedShape", 2)
        self.contours, self.places, self.points = [], {}, VecList(2)
        self.index, self.found = Quadtree(bounds), IntList(2)

    def put(
        self, key: i64, kind: i32, contour: Contour, shift: Any = (0, 0), band: Any = None
    ) -> None:
        """On a stacked mesh, the `band` is the heights between which it covers the ground."""
        self.discard(key)
        place: i32 = len(self.contours)
        reserve(self.all, place + 1)
        offset = Vec(shift[0], shift[1])
        extent = Extent(add(contour.extent.low, offset), add(contour.extent.high, offset))
        self.all[place] = IndexedShape(extent, offset, -INFINITY, INFINITY, key, kind, 0, 0, 0)
        if band is not None:
            self.all[place].lowest, self.all[place].highest = band
        self.contours.append(contour)
        self.places[key] = place
        self.index.insert(place, extent)
        if kind == ADDED_GROUND:
            self.is_paving_measured &= self.paved_count > 0
            self.paved_count += 1
            self._pave(extent)

    @property
    def added_bounds(self) -> Any:
        """None if no ground has been added."""
        paved = self.added_extent()
        bounds = paved.low.x, paved.low.y, paved.high.x, paved.high.y
        return bounds if paved.low.x <= paved.high.x else None

    def reopen(self, bounds: Any) -> None:
        self.reopened = empty_extent() if bounds is None else as_extent(bounds)

    @kernel(gil=True)
    def added_extent(self) -> Extent:
        if self.under is not None:
            paved = self.under.added_extent()
            if self.reopened.low.x > self.reopened.high.x:
                return paved
            return extent_including(extent_including(paved, self.reopened.low), self.reopened.high)
        if not self.is_paving_measured:
            self.paved_extent = empty_extent()
            for place in range(len(self.contours) if self.paved_count else 0):
                if self.all[place].kind == ADDED_GROUND:
                    self._pave(self.all[place].extent)
            self.is_paving_measured = True
        return self.paved_extent

    @kernel(gil=True)
    def _pave(self, extent: Extent) -> None:
        self.paved_extent = extent_including(
            extent_including(self.paved_extent, extent.low), extent.high
        )

    @kernel(public=True)
    def discard(self, key: i64) -> None:
        place: i32 = self.places.pop(key, -1)
        if place < 0:
            return
        if self.all[place].kind == ADDED_GROUND:
            self.paved_count, self.is_paving_measured = self.paved_count - 1, False
        last_contour = self.contours.pop()
        last: i32 = len(self.contours)
        self.index.remove(last)
        if place < last:
            self.all[place], self.contours[place] = self.all[last], last_contour
            self.places[self.all[place].key] = place
            self.index.remove(place)
            self.index.insert(place, self.all[place].extent)

    @kernel(gil=True)
    def gather(self, extent: Extent) -> None:
        """Of a large shape, it may leave out the segments that are level with none of this."""
        self.near_count = self.points.count = 0
        if self.under is not None:
            self._gather_from(self.under, extent)
        self._gather_from(self, extent)

    @kernel(gil=True)
    def _gather_from(self, layer: ShapeIndex, extent: Extent) -> None:
        self.found.count = 0
        layer.index.collect(0, extent, self.found)
        if self.found.count == 1:
            place: i32 = self.found.items[0]
            self._bring_near(layer.all[place], layer.contours[place], extent)
        elif self.found.count > 1:
            keys = [layer.all[self.found.items[n]].key for n in range(self.found.count)]
            keys.sort()
            for key in keys:
                place = layer.places[key]
                self._bring_near(layer.all[place], layer.contours[place], extent)

    @kernel(gil=True)
    def _bring_near(self, shape: IndexedShape, contour: Contour, extent: Extent) -> None:
        top, bottom = extent.low.y - shape.shift.y, extent.high.y - shape.shift.y
        contour.list_segments_in_band(top, bottom, self.found)
        shape.first = shape.first_line = self.points.count
        for index in range(self.found.count):
            segment = self.found.items[index]
            self.points.push(add(contour.end(2 * segment), shape.shift))
            self.points.push(add(contour.end(2 * segment + 1), shape.shift))
            shape.first_line += 2 * (segment < contour.border_count)
        shape.stop = self.points.count
        reserve(self.near, self.near_count + 1)
        self.near[self.near_count] = shape
        self.near_count += 1

    @kernel
    def keep_between(self, low: f64, high: f64) -> Bool:
        """Of those gathered. False if one covers only some of these heights."""
        count, self.near_count = self.near_count, 0
        for index in range(count):
            shape = self.near[index]
            if shape.lowest < low and high <= shape.highest:
                self.near[self.near_count] = shape
                self.near_count += 1
            elif shape.lowest < high and low <= shape.highest:
                return False
        return True

    @kernel
    def kind_at(self, point: Vec) -> i32:
        """For a point in the extent last gathered."""
        kind: i32 = NO_SHAPE
        is_forbidden: Bool = False
        for index in range(self.near_count):
            if not self.covers(index, point):
                continue
            if self.near[index].kind == OBSTACLE:
                return OBSTACLE
            if self.near[index].kind in (FORBIDDEN, ALLOWED):
                is_forbidden = self.near[index].kind == FORBIDDEN
            else:
                kind = self.near[index].kind
        return OBSTACLE if is_forbidden else kind

    @kernel
    def buries(self, start: Vec, end: Vec, depth: f64) -> Bool:
        """Likewise. Whether all of the segment is at least that deep in one obstacle."""
        for index in range(self.near_count):
            is_over: Bool = self.near[index].kind == OBSTACLE and self.covers(index, start)
            if is_over and not self._borders_on(index, start, end, depth):
                return True
        return False

    @kernel(inline=True)
    def _borders_on(self, index: i32, start: Vec, end: Vec, reach: f64) -> Bool:
        around = extent_grown(extent_around(start, end), reach)
        for first in range(self.near[index].first, self.near[index].first_line, 2):
            a, b = self.points.items[first], self.points.items[first + 1]
            is_near: Bool = extents_overlap(around, extent_around(a, b))
            if is_near and segments_gap_squared(a, b, start, end) <= reach * reach:
                return True
        return False

    @kernel
    def last_key_at(self, place: Position) -> i64:
        """Likewise. 0 if no shape covers it."""
        for index in range(self.near_count - 1, -1, -1):
            shape = cython.address(self.near[index])
            if shape.lowest < place.height <= shape.highest and self.covers(index, place.point):
                return shape.key
        return 0

    @kernel(inline=True)
    def covers(self, index: i32, point: Vec) -> Bool:
        shape = cython.address(self.near[index])
        is_inside: Bool = False
        if extent_contains(shape.extent, point):
            for first in range(shape.first, shape.first_line, 2):
                a, b = self.points.items[first], self.points.items[first + 1]
                if (a.y > point.y) != (b.y > point.y):
                    is_inside ^= (orient(a, b, point) > 0) == (b.y > a.y)
        return is_inside

    def kinds_at(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        kinds: Ints = zeroed("i32", vecs.shape[0])
        for index in range(vecs.shape[0]):
            self.gather(Extent(vecs[index], vecs[index]))
            kinds[index] = self.kind_at(vecs[index])
        return kinds.base
