"""The shapes that have been put on a map, and what they make of the ground at a point."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import VecList, as_vecs, doubled, zeroed
    from navkit.geometry.extents import as_extent, extent_holds, extent_with, extents_meet
    from navkit.geometry.records import Extent, Vec, VecArray
    from navkit.geometry.vectors import add, orient
    from navkit.native import INFINITY, Bool, Ints, i32, i64
    from navkit.space.records import OBSTRUCTED, PAVED, UNSTAMPED, Imprint, ImprintArray


@cython.final
@cython.cclass
class Imprints:
    all: ImprintArray
    segments: list[Any]  # of each, as `Vec` records, before its shift
    places: dict[int, int]  # in those two, by key
    paved_count: i32
    paved_extent: Extent  # round all that is paved, if `is_paving_measured`
    is_paving_measured: Bool
    near: ImprintArray  # from the latest `gather`, in order of key
    near_count: i32
    points: VecList  # of their segments

    def __init__(self) -> None:
        self.all, self.near = zeroed("Imprint", 16), zeroed("Imprint", 16)
        self.segments, self.places, self.points = [], {}, VecList()

    def put(self, key: i64, kind: i32, footprint: Any, shift: Any, bounds: Any) -> None:
        self.discard(key)
        place: i32 = len(self.segments)
        if place == self.all.shape[0]:
            self.all = doubled(self.all.base)
        self.all[place] = Imprint(
            as_extent(bounds),
            Vec(shift[0], shift[1]),
            key,
            kind,
            0,
            footprint.first_line,
            len(footprint.ends),
        )
        self.segments.append(footprint.ends)
        self.places[key] = place
        if kind == PAVED:
            self.is_paving_measured &= self.paved_count > 0
            self.paved_count += 1
            self._pave(self.all[place].extent)

    @property
    def paved_bounds(self) -> Any:
        """None if no ground has been added."""
        if self.paved_count == 0:
            return None
        if not self.is_paving_measured:
            self.paved_extent = Extent(Vec(INFINITY, INFINITY), Vec(-INFINITY, -INFINITY))
            for place in range(len(self.segments)):
                if self.all[place].kind == PAVED:
                    self._pave(self.all[place].extent)
            self.is_paving_measured = True
        low, high = self.paved_extent.low, self.paved_extent.high
        return low.x, low.y, high.x, high.y

    @cython.cfunc
    def _pave(self, extent: Extent) -> cython.void:
        self.paved_extent = extent_with(extent_with(self.paved_extent, extent.low), extent.high)

    @cython.ccall
    def discard(self, key: i64) -> cython.void:
        place: i32 = self.places.pop(key, -1)
        if place < 0:
            return
        if self.all[place].kind == PAVED:
            self.paved_count, self.is_paving_measured = self.paved_count - 1, False
        last_segments = self.segments.pop()
        if place < len(self.segments):
            self.all[place], self.segments[place] = self.all[len(self.segments)], last_segments
            self.places[self.all[place].key] = place

    @cython.cfunc
    def gather(self, extent: Extent) -> cython.void:
        self.near_count = self.points.count = 0
        keys = []
        for place in range(len(self.segments)):
            if extents_meet(self.all[place].extent, extent):
                keys.append(self.all[place].key)
        for key in sorted(keys):
            self._bring_near(self.places[key])

    @cython.cfunc
    def _bring_near(self, place: i32) -> cython.void:
        imprint = self.all[place]
        ends: VecArray = self.segments[place]
        imprint.first = self.points.count
        imprint.first_line += imprint.first
        imprint.stop += imprint.first
        for index in range(ends.shape[0]):
            self.points.push(add(ends[index], imprint.shift))
        if self.near_count == self.near.shape[0]:
            self.near = doubled(self.near.base)
        self.near[self.near_count] = imprint
        self.near_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def kind_at(self, point: Vec) -> i32:
        """For a point in the extent last gathered."""
        kind: i32 = UNSTAMPED
        for index in range(self.near_count):
            if self.covers(index, point):
                kind = self.near[index].kind
                if kind == OBSTRUCTED:
                    break
        return kind

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def covers(self, index: i32, point: Vec) -> Bool:
        imprint = cython.address(self.near[index])
        is_inside: Bool = False
        if extent_holds(imprint.extent, point):
            for first in range(imprint.first, imprint.first_line, 2):
                a, b = self.points.items[first], self.points.items[first + 1]
                if (a.y > point.y) != (b.y > point.y):
                    is_inside ^= (orient(a, b, point) > 0) == (b.y > a.y)
        return is_inside

    def kinds_at(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        kinds: Ints = zeroed("i32", vecs.shape[0])
        self.gather(Extent(Vec(-INFINITY, -INFINITY), Vec(INFINITY, INFINITY)))
        for index in range(vecs.shape[0]):
            kinds[index] = self.kind_at(vecs[index])
        return kinds.base
