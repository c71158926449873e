"""Joins tiles wherever they face each other across a line, and are within a step in height."""

import cython
import numpy as np

from navkit.baking.primitives import (
    ahead_by,
    common_range,
    height_at,
    left_by,
    mix,
    negated,
    shares_between,
    unfilled,
)
from navkit.baking.records import NOTHING, Joint, JointArray, Limits, Line, Range
from navkit.baking.tiles import Tiles
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, dot
from navkit.native import Bool, Floats, Ints, check_signals, f64, i32, kernel, reserve

MIN_TREAD = 0.4  # of the widest crack: two steps that are nearer together than this count as one
MIN_PARALLEL_COSINE = 0.9
MAX_TILES_ACROSS_A_TREAD = 6


@kernel
class Joints:
    """Finds the joints when it is made. Each border lists its own, in order along it."""

    tiles: Tiles
    limits: Limits
    items: JointArray  # one that has been cut again has no length
    count: i32
    order: Ints  # the open borders, line by line
    starts: Floats  # for each of those, where it starts along the forward line

    def __init__(self, tiles: Tiles) -> None:
        self.tiles, self.limits = tiles, tiles.limits
        self.items = unfilled("Joint", tiles.border_count + tiles.count)
        stops: Ints = self._group_by_line()
        first: i32 = 0
        for line in range(stops.shape[0]):
            check_signals()
            self._sort(first, stops[line])
            self._join_along(first, stops[line])
            first = stops[line]
        joint: i32
        for joint in range(self.count):
            down = self.items[joint]
            if down.rise < -self.limits.snap:
                self._cut_ladders(down, self.tile_of(joint), -down.rise, 0)

    @kernel(gil=True)
    def _group_by_line(self) -> Ints:
        """Fill `order` and `starts` by a counting sort. Returns where each line's borders stop."""
        tiles = self.tiles
        counts: Ints = zeroed("i32", tiles.regions.line_count + 1)
        for border in range(tiles.border_count):
            if tiles.is_open(border):
                counts[tiles.borders[border].line // 2 + 1] += 1
        places: Ints = np.cumsum(counts.base, dtype=np.int32)
        total = places[places.shape[0] - 1]
        self.order, self.starts = zeroed("i32", total), zeroed("f64", total)
        for border in range(tiles.border_count):
            line = tiles.borders[border].line
            if tiles.is_open(border):
                self.order[places[line // 2]] = border
                self.starts[places[line // 2]] = self._forward(border).low
                places[line // 2] += 1
        return places

    @kernel(inline=True)
    def _forward(self, border: i32) -> Range:
        """The border's range along the forward one of its line's two directions."""
        whole = self.tiles.borders[border].whole
        return negated(whole) if self.tiles.borders[border].line & 1 else whole

    @kernel
    def _sort(self, first: i32, stop: i32) -> None:
        """Shell's sort, since most lines have only a few borders."""
        stride: i32 = 1
        while 9 * stride < stop - first:
            stride = 3 * stride + 1
        while stride > 0:
            for index in range(first + stride, stop):
                border, start, place = self.order[index], self.starts[index], index
                while place - stride >= first and self.starts[place - stride] > start:
                    self.order[place] = self.order[place - stride]
                    self.starts[place] = self.starts[place - stride]
                    place -= stride
                self.order[place], self.starts[place] = border, start
            stride //= 3

    @kernel
    def _join_along(self, first: i32, stop: i32) -> None:
        for index in range(first, stop):
            border = self.order[index]
            end = self._forward(border).high
            for later in range(index + 1, stop):
                if self.starts[later] >= end:
                    break
                if self.tiles.borders[self.order[later]].line != self.tiles.borders[border].line:
                    self._join(border, self.order[later])

    @kernel
    def _join(self, border: i32, other: i32) -> None:
        near = cython.address(self.tiles.borders[border])
        far = cython.address(self.tiles.borders[other])
        shared = common_range(near.whole, negated(far.whole))
        first, last = self._rise(border, other, shared.low), self._rise(border, other, shared.high)
        shares = shares_between(first, last, -self.limits.step, self.limits.step)
        if shares.low >= shares.high:
            return
        low, high = shared.low, shared.high
        shared = Range(mix(low, high, shares.low), mix(high, low, 1 - shares.high))
        cores = common_range(self.tiles.core_of(border), negated(self.tiles.core_of(other)))
        core = common_range(shared, cores)
        if core.high - core.low <= self.limits.rounding:
            return
        if self._is_free(border, shared) and self._is_free(other, negated(shared)):
            rise = mix(first, last, (shares.low + shares.high) / 2)
            self._insert(Joint(shared, rise, border, NOTHING))
            self._insert(Joint(negated(shared), -rise, other, NOTHING))

    @kernel(inline=True)
    def _line(self, border: i32) -> Line:
        return self.tiles.regions.line(self.tiles.borders[border].line)

    @kernel(inline=True)
    def point_on(self, border: i32, run: f64) -> Vec:
        line = self._line(border)
        return along(line.origin, line.direction, run)

    @kernel(inline=True)
    def tile_of(self, joint: i32) -> i32:
        return self.tiles.borders[self.items[joint].border].tile

    @kernel(inline=True)
    def length_of(self, joint: i32) -> f64:
        return self.items[joint].whole.high - self.items[joint].whole.low

    @kernel(inline=True)
    def _rise(self, border: i32, other: i32, run: f64) -> f64:
        point = self.point_on(border, run)
        return self._height(other, point) - self._height(border, point)

    @kernel(inline=True)
    def _height(self, border: i32, point: Vec) -> f64:
        return height_at(self.tiles.planes[self.tiles.borders[border].tile], point)

    @kernel(inline=True)
    def _is_free(self, border: i32, stretch: Range) -> Bool:
        """With a step of over half a body's height, a border can face two floors."""
        joint = self.tiles.borders[border].first_joint
        while joint != NOTHING:
            shared = common_range(self.items[joint].whole, stretch)
            if shared.high - shared.low > self.limits.rounding:
                return False
            joint = self.items[joint].following
        return True

    @kernel
    def _insert(self, joint: Joint) -> None:
        before: i32 = NOTHING
        joint.following = self.tiles.borders[joint.border].first_joint
        while (
            joint.following != NOTHING and self.items[joint.following].whole.low < joint.whole.low
        ):
            before, joint.following = joint.following, self.items[joint.following].following
        reserve(self.items, self.count + 1)
        self.items[self.count] = joint
        if before == NOTHING:
            self.tiles.borders[joint.border].first_joint = self.count
        else:
            self.items[before].following = self.count
        self.count += 1

    @kernel
    def _cut_ladders(self, down: Joint, tile: i32, climbed: f64, depth: i32) -> None:
        """Cut the way up from a ledge too narrow for a foot, or mouldings would make stairs.

        A body has come up the step `down`, and has `climbed` that much by the time it is on `tile`.
        """
        borders = self.tiles.items[tile].borders
        for border in range(borders.first, borders.stop):
            joint = self.tiles.borders[border].first_joint
            while joint != NOTHING:
                onward = self.items[joint]
                if self._is_close_behind(down, onward):
                    if onward.rise > self.limits.snap and climbed + onward.rise > self.limits.step:
                        self.items[joint].whole.high = self.items[joint].whole.low
                        self.items[joint ^ 1].whole.low = self.items[joint ^ 1].whole.high
                    elif depth < MAX_TILES_ACROSS_A_TREAD:
                        beyond = self.tile_of(joint ^ 1)
                        self._cut_ladders(down, beyond, climbed + onward.rise, depth + 1)
                joint = onward.following

    @kernel(inline=True)
    def _is_close_behind(self, down: Joint, onward: Joint) -> Bool:
        """Whether `onward` leads away from the step `down`, and is all within a tread of it."""
        edge = self._line(down.border)
        if dot(edge.direction, self._line(onward.border).direction) > -MIN_PARALLEL_COSINE:
            return False
        start = self.point_on(onward.border, onward.whole.low)
        end = self.point_on(onward.border, onward.whole.high)
        beside = common_range(Range(ahead_by(edge, end), ahead_by(edge, start)), down.whole)
        depth = max(left_by(edge, start), left_by(edge, end))
        return beside.low < beside.high and depth < MIN_TREAD * self.limits.gap
