"""Closes the cracks between floors, by adding quadrilaterals that bridge them.

A rim is an edge of a gentle triangle that no other shares. Wherever two rims face each other across
a crack, a quadrilateral is laid between them at the height of the lower. Where cracks cross, the
ends of those bridges face each other, and are bridged in turn.
"""

import numpy as np

from navkit.baking.primitives import (
    ahead_by,
    as_vec3s,
    common_range,
    flat,
    left_by,
    lifted,
    line_through,
    mix,
    shares_between,
)
from navkit.baking.records import BridgeEnd, Limits, Line, Range
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec3, Vec3Array
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.soup.stitching import edge_corners
from navkit.geometry.spatial.pairs import (
    BOXES_PER_BATCH,
    BoxIndex,
    first_equal_rows,
    opposite_edges,
)
from navkit.geometry.vectors import along, distance, dot, left_of, sub
from navkit.native import Bool, Bytes, Floats, Ints, check_signals, f64, i32, kernel, reserve

MAX_BANDS = 64
MAX_BRIDGES = 1_000_000
TOO_MUCH_DETAIL = "the scenery has too much detail; bake a simpler copy of it"
HAIRLINE = 0.2  # of the widest crack: the bridge over a finer one overlaps its ends and sides
MIN_FACING_COSINE = 0.85  # rims at a wider angle than this make a corner, not a crack
# In snaps.
FINEST_CRACK = 0.015625  # a finer one is rounding
MIN_OVERLAP = 4.0  # of the bridge over a hairline, or the partition could pass it over

# Two rims are passed over once each has been bridged this many times over. Among pebbles, every
# rim faces dozens of others.
MAX_LAYERS = 3.0


def bridge_cracks(floors: IndexedTriangles, limits: Limits) -> FloatArray:
    """The (n, 4, 3) quadrilaterals that close the cracks between welded, anticlockwise floors."""
    bridges = BridgeFinder(rims_of(floors), limits, FINEST_CRACK * limits.snap, False).find()
    crossings = BridgeFinder(bridges.reshape(-1, 2, 3), limits, limits.snap, True).find()
    return np.concatenate([bridges, crossings])


def has_cracks(floors: IndexedTriangles, limits: Limits) -> bool:
    """Whether there is a crack that is over a snap wide. The tip of a notch does not count."""
    ends = BridgeFinder(rims_of(floors), limits, limits.snap, False).find().reshape(-1, 2, 2, 3)
    spans = ends[:, :, 1, :2] - ends[:, :, 0, :2]
    widest = (spans * spans).sum(axis=2).max(axis=1)
    return bool((widest < 0.99 * limits.gap * limits.gap).any())


def rims_of(floors: IndexedTriangles) -> FloatArray:
    """The (n, 2, 3) ends of the rims. One that repeated triangles share is given once."""
    starts = floors.faces.reshape(-1)
    ends = starts.take(edge_corners(np.flatnonzero(opposite_edges(starts) < 0)))
    is_first = first_equal_rows(ends) == np.arange(len(ends))
    return np.asarray(floors.points.take(ends.compress(is_first, axis=0), axis=0))


def _boxes_by_band(
    ends: FloatArray, limits: Limits
) -> tuple[FloatArray, FloatArray, IntArray, IntArray]:
    """Boxes round the rims, with the bands of height laid side by side so that storeys never meet.

    A rim has a box in each band that it comes within a step of. Returns the boxes' least and
    greatest corners, their rims, and 1 for each that is its rim's lowest.
    """
    lows, highs = np.minimum(ends[:, 0], ends[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    bottom, top = lows[:, 2].min(), highs[:, 2].max()
    band = max(limits.height, (top - bottom) / MAX_BANDS)
    firsts = ((lows[:, 2] - bottom) / band).astype(np.intp)
    counts = ((highs[:, 2] + limits.step - bottom) / band).astype(np.intp) + 1 - firsts
    owners = np.repeat(np.arange(len(ends), dtype=np.int32), counts)
    nth = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    lows = lows.take(owners, axis=0)[:, :2] - limits.gap / 2
    highs = highs.take(owners, axis=0)[:, :2] + limits.gap / 2
    shifts = (firsts[owners] + nth) * 2 * (highs[:, 0].max() - lows[:, 0].min())
    lows[:, 0] += shifts
    highs[:, 0] += shifts
    return lows, highs, owners, (nth == 0).astype(np.uint8)


@kernel
class BridgeFinder:
    """Finds the bridges between some rims, which have their floors on the left."""

    rims: Vec3Array  # the start and the end of each
    limits: Limits
    finest: f64  # a narrower crack is passed over
    # Whether the rims are the ends of bridges. Those are short, so one that has enough layers is
    # covered all along. Each new bridge is made larger than its crack, to leave no pinhole.
    at_crossings: Bool
    unbridged: Floats  # by rim: MAX_LAYERS times its length, less the lengths of its bridges
    bridges: Vec3Array  # the output: four corners each, anticlockwise, starting along an open end
    count: i32  # of those corners

    def __init__(self, rims: FloatArray, limits: Limits, finest: f64, at_crossings: Bool) -> None:
        self.rims, self.limits = as_vec3s(rims), limits
        self.finest, self.at_crossings = finest, at_crossings
        self.bridges, self.unbridged = zeroed("Vec3", 64), zeroed("f64", len(rims))
        for rim in range(self.unbridged.shape[0]):
            length = distance(flat(self.rims[2 * rim]), flat(self.rims[2 * rim + 1]))
            self.unbridged[rim] = MAX_LAYERS * length

    def find(self) -> FloatArray:
        """The bridges, as an (n, 4, 3) array."""
        if self.rims.shape[0] > 0:
            ends = self.rims.base.view(np.float64).reshape(-1, 2, 3)
            lows, highs, owners, is_lowest = _boxes_by_band(ends, self.limits)
            rims: Ints = owners
            begins_here: Bytes = is_lowest
            index = BoxIndex(lows, highs)
            first: i32
            for first in range(0, rims.shape[0], BOXES_PER_BATCH):
                check_signals()
                index.find_overlaps(index, first)
                for pair in range(0, index.found.count, 2):
                    box, other = index.found.items[pair], index.found.items[pair + 1]
                    if begins_here[box] or begins_here[other]:
                        self._try_pair(rims[box], rims[other])
                if self.count > 4 * MAX_BRIDGES:
                    raise InputError(TOO_MUCH_DETAIL)
        return np.asarray(self.bridges.base[: self.count].view(np.float64).reshape(-1, 4, 3))

    @kernel(inline=True)
    def _try_pair(self, rim: i32, other: i32) -> None:
        spare, other_spare = self.unbridged[rim], self.unbridged[other]
        if max(spare, other_spare) <= 0 or (self.at_crossings and min(spare, other_spare) <= 0):
            return
        a, b = self.rims[2 * rim], self.rims[2 * rim + 1]
        c, d = self.rims[2 * other], self.rims[2 * other + 1]
        apart = max(min(a.z, b.z) - max(c.z, d.z), min(c.z, d.z) - max(a.z, b.z))
        if apart <= self.limits.step and dot(sub(flat(b), flat(a)), sub(flat(d), flat(c))) < 0:
            length = self._bridge(a, b, d, c)
            self.unbridged[rim] -= length
            self.unbridged[other] -= length

    @kernel
    def _bridge(self, a: Vec3, b: Vec3, c: Vec3, d: Vec3) -> f64:
        """Bridge from the rim `a` to `b` to the one that runs beside it from `c` to `d`.

        Returns the length that is bridged.
        """
        limits, line = self.limits, line_through(flat(a), flat(b))
        gaps = Range(-left_by(line, flat(c)), -left_by(line, flat(d)))
        if max(gaps.low, gaps.high) <= self.finest:
            return 0
        runs = Range(ahead_by(line, flat(c)), ahead_by(line, flat(d)))
        if runs.high - runs.low < MIN_FACING_COSINE * distance(flat(c), flat(d)):
            return 0
        length = ahead_by(line, flat(b))
        rise = (b.z - a.z) / length
        steps = Range(c.z - a.z - rise * runs.low, d.z - a.z - rise * runs.high)
        shares = common_range(
            common_range(
                shares_between(gaps.low, gaps.high, 0, limits.gap),
                shares_between(runs.low, runs.high, 0, length),
            ),
            shares_between(steps.low, steps.high, -limits.step, limits.step),
        )
        if (shares.high - shares.low) * (runs.high - runs.low) <= limits.snap:
            return 0
        first, last = mix(runs.low, runs.high, shares.low), mix(runs.low, runs.high, shares.high)
        near, far = mix(gaps.low, gaps.high, shares.low), mix(gaps.low, gaps.high, shares.high)
        if max(near, far) <= self.finest:
            return 0
        start = BridgeEnd(
            first, near, a.z + rise * first + min(mix(steps.low, steps.high, shares.low), 0.0)
        )
        end = BridgeEnd(
            last, far, a.z + rise * last + min(mix(steps.low, steps.high, shares.high), 0.0)
        )
        self._lay(line, start, end)
        return last - first

    @kernel
    def _lay(self, rim: Line, start: BridgeEnd, end: BridgeEnd) -> None:
        extra, width = 0.0, max(start.width, end.width)
        if self.at_crossings:
            extra = min(end.run - start.run, self.limits.gap) / 2
        elif width < HAIRLINE * self.limits.gap:
            extra = max(width, MIN_OVERLAP * self.limits.snap)
        first = along(rim.origin, rim.direction, start.run - extra)
        last = along(rim.origin, rim.direction, end.run + extra)
        left = left_of(rim.direction)
        self._push(lifted(along(first, left, extra), start.height))
        self._push(lifted(along(first, left, -start.width - extra), start.height))
        self._push(lifted(along(last, left, -end.width - extra), end.height))
        self._push(lifted(along(last, left, extra), end.height))

    @kernel(inline=True)
    def _push(self, corner: Vec3) -> None:
        reserve(self.bridges, self.count + 1)
        self.bridges[self.count] = corner
        self.count += 1
