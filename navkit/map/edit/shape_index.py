"""A spatial index of the shapes that have been put on a map.

A patcher asks it what the ground should be like in a small region: first `gather` copies the nearby
segments out of a quadtree, and then point tests such as `kind_at` read only those. So the cost of
an edit does not grow with the number of shapes on the map.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import cython
import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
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
from navkit.geometry.vectors import add, orient, segment_distance_squared, segments_gap_squared
from navkit.map.records import (
    ADDED_GROUND,
    NO_SHAPE,
    OBSTACLE,
    IndexedShape,
    IndexedShapeArray,
)
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel, reserve

Box: TypeAlias = tuple[float, float, float, float]  # the least x and y, then the greatest
Pair: TypeAlias = Sequence[float]


@kernel
class ShapeIndex:
    """Obstacles and changes of ground, each under a key."""

    shapes: IndexedShapeArray  # in no order
    contours: list[Contour]  # the `Contour` of each of `shapes`, before its shift
    slots: dict[int, int]  # by key, the shape's index in those two
    index: Quadtree  # of the shapes' extents
    found: IntList  # scratch space
    added_count: i32  # how many of the shapes are ADDED_GROUND
    added_box: Extent  # the box round those, if `is_added_box_known`
    is_added_box_known: Bool
    near: IndexedShapeArray  # the shapes from the latest `gather`, in order of key
    near_count: i32
    points: VecList  # the ends of their segments, two to a segment

    def __init__(self, bounds: Box) -> None:
        """Most shapes should lie within `bounds`."""
        self.shapes, self.near = zeroed("IndexedShape", 2), zeroed("IndexedShape", 2)
        self.contours, self.slots, self.points = [], {}, VecList(2)
        self.index, self.found = Quadtree(bounds), IntList(2)

    def put(
        self, key: i64, kind: i32, contour: Contour, shift: Pair = (0, 0), band: Pair | None = None
    ) -> None:
        """Add a shape, or replace the one with that key.

        On a stacked mesh, `band` is the two heights between which the shape covers the ground.
        """
        self.discard(key)
        place: i32 = len(self.contours)
        reserve(self.shapes, place + 1)
        offset = Vec(shift[0], shift[1])
        extent = Extent(add(contour.extent.low, offset), add(contour.extent.high, offset))
        self.shapes[place] = IndexedShape(extent, offset, -INFINITY, INFINITY, key, kind, 0, 0, 0)
        if band is not None:
            self.shapes[place].lowest, self.shapes[place].highest = band
        self.index.insert(place, extent)  # first, since it may run out of memory
        self.contours.append(contour)
        self.slots[key] = place
        if kind == ADDED_GROUND:
            self.is_added_box_known &= self.added_count > 0
            self.added_count += 1
            self._include_added(extent)

    @property
    def added_bounds(self) -> Box | None:
        """The bounds of all added ground, or None if there is none."""
        added = self.added_extent()
        bounds = added.low.x, added.low.y, added.high.x, added.high.y
        return bounds if added.low.x <= added.high.x else None

    @kernel(gil=True)
    def added_extent(self) -> Extent:
        """The box round all added ground, outside which distances can only have grown."""
        if not self.is_added_box_known:
            self.added_box = empty_extent()
            for place in range(len(self.contours) if self.added_count else 0):
                if self.shapes[place].kind == ADDED_GROUND:
                    self._include_added(self.shapes[place].extent)
            self.is_added_box_known = True
        return self.added_box

    @kernel(gil=True)
    def _include_added(self, extent: Extent) -> None:
        self.added_box = extent_including(extent_including(self.added_box, extent.low), extent.high)

    @kernel(public=True)
    def discard(self, key: i64) -> None:
        place: i32 = self.slots.pop(key, -1)
        if place < 0:
            return
        if self.shapes[place].kind == ADDED_GROUND:
            self.added_count, self.is_added_box_known = self.added_count - 1, False
        last_contour = self.contours.pop()
        last: i32 = len(self.contours)
        self.index.remove(last)
        if place < last:
            self.shapes[place], self.contours[place] = self.shapes[last], last_contour
            self.slots[self.shapes[place].key] = place
            self.index.remove(place)
            self.index.insert(place, self.shapes[place].extent)

    def keys_inside(self, bounds: Box, kind: i32) -> list[int]:
        """The keys of the shapes of that kind that lie wholly in the bounds, from the least."""
        extent, keys = as_extent(bounds), []
        self.found.count = 0
        self.index.collect(0, extent, self.found)
        for index in range(self.found.count):
            shape = self.shapes[self.found.items[index]]
            is_inside: Bool = extent_contains(extent, shape.extent.low)
            if shape.kind == kind and is_inside and extent_contains(extent, shape.extent.high):
                keys.append(shape.key)
        return sorted(keys)

    @kernel(gil=True)
    def gather(self, extent: Extent) -> None:
        """Collect the shapes that meet the extent, for the tests below.

        Of a large shape, it may leave out the segments that lie wholly above or below the extent.
        """
        self.near_count = self.points.count = 0
        self.found.count = 0
        self.index.collect(0, extent, self.found)
        if self.found.count == 1:
            place: i32 = self.found.items[0]
            self._gather_shape(self.shapes[place], self.contours[place], extent)
        elif self.found.count > 1:
            keys = [self.shapes[self.found.items[n]].key for n in range(self.found.count)]
            keys.sort()
            for key in keys:
                place = self.slots[key]
                self._gather_shape(self.shapes[place], self.contours[place], extent)

    @kernel(gil=True)
    def _gather_shape(self, shape: IndexedShape, contour: Contour, extent: Extent) -> None:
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
        """Keep only the gathered shapes that cover some of these heights.

        Returns whether each of those covers them all.
        """
        count, self.near_count = self.near_count, 0
        covers_all: Bool = True
        for index in range(count):
            shape = self.near[index]
            if shape.lowest < high and low <= shape.highest:
                self.near[self.near_count] = shape
                self.near_count += 1
                covers_all &= shape.lowest < low and high <= shape.highest
        return covers_all

    @kernel
    def kind_at(self, point: Vec) -> i32:
        """What the gathered shapes make of the ground at a point; NO_SHAPE if none covers it."""
        return self._kind_between(point, -INFINITY, INFINITY)

    @kernel
    def kind_on_floor(self, place: Position) -> i32:
        """Like `kind_at`, for the ground at that height."""
        return self._kind_between(place.point, place.height, place.height)

    @kernel(inline=True)
    def _kind_between(self, point: Vec, low: f64, high: f64) -> i32:
        kind: i32 = NO_SHAPE
        for index in range(self.near_count):
            is_level: Bool = self.near[index].lowest < high and low <= self.near[index].highest
            if not (is_level and self.covers(index, point)):
                continue
            if self.near[index].kind == OBSTACLE:
                return OBSTACLE
            kind = self.near[index].kind
        return kind

    @kernel
    def has_line_at(self, place: Position, reach: f64) -> Bool:
        """Whether a gathered wall of no thickness stands within `reach` of the position."""
        for index in range(self.near_count):
            shape = cython.address(self.near[index])
            is_level: Bool = shape.lowest < place.height <= shape.highest
            for first in range(shape.first_line, shape.stop if is_level else 0, 2):
                a, b = self.points.items[first], self.points.items[first + 1]
                if segment_distance_squared(a, b, place.point) <= reach * reach:
                    return True
        return False

    @kernel
    def buries(self, start: Vec, end: Vec, key: i64, depth: f64) -> Bool:
        """Whether all of the segment lies at least `depth` inside one gathered shape that hides it.

        That is an obstacle or, if the segment bounds a change of ground or the base mesh, a change
        of ground with a greater key.
        """
        for index in range(self.near_count - 1, -1, -1):
            hides: Bool = self.near[index].kind == OBSTACLE or self.near[index].key > key
            if (
                hides
                and self.covers(index, start)
                and not self._borders_on(index, start, end, depth)
            ):
                return True
        return False

    @kernel(inline=True)
    def _borders_on(self, index: i32, start: Vec, end: Vec, reach: f64) -> Bool:
        """Whether the border of that gathered shape comes within `reach` of the segment."""
        around = extent_grown(extent_around(start, end), reach)
        for first in range(self.near[index].first, self.near[index].first_line, 2):
            a, b = self.points.items[first], self.points.items[first + 1]
            is_near: Bool = extents_overlap(around, extent_around(a, b))
            if is_near and segments_gap_squared(a, b, start, end) <= reach * reach:
                return True
        return False

    @kernel(inline=True)
    def covers(self, index: i32, point: Vec) -> Bool:
        """Whether that gathered shape holds the point, by counting crossings of a ray."""
        shape = cython.address(self.near[index])
        is_inside: Bool = False
        if extent_contains(shape.extent, point):
            for first in range(shape.first, shape.first_line, 2):
                a, b = self.points.items[first], self.points.items[first + 1]
                if (a.y > point.y) != (b.y > point.y):
                    is_inside ^= (orient(a, b, point) > 0) == (b.y > a.y)
        return is_inside

    def kinds_at(self, points: FloatArray) -> IntArray:
        """An array of `kind_at` for each of the points, wherever they are."""
        vecs: VecArray = as_vecs(points)
        kinds: Ints = zeroed("i32", vecs.shape[0])
        for index in range(vecs.shape[0]):
            self.gather(Extent(vecs[index], vecs[index]))
            kinds[index] = self.kind_at(vecs[index])
        return np.asarray(kinds.base)
