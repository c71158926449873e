"""Tests whether the space that a jumping body sweeps is free of scenery."""

import numpy as np

from navkit.baking.primitives import as_vec3s, flat
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.clipping import ClippedTriangle
from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.records import Vec, Vec3, Vec3Array
from navkit.geometry.spatial.pairs import BoxIndex
from navkit.geometry.vectors import orient, segments_gap_squared
from navkit.native import Bool, Bytes, check_signals, f64, i32, kernel


@kernel
class Clearance:
    """An index of one or more triangles."""

    corners: Vec3Array
    index: BoxIndex
    clipped: ClippedTriangle

    def __init__(self, corners: FloatArray) -> None:
        self.corners, self.clipped = as_vec3s(corners), ClippedTriangle()
        self.index = BoxIndex(corners[..., :2].min(axis=1), corners[..., :2].max(axis=1))

    def are_clear(self, lows: FloatArray, highs: FloatArray, radius: f64) -> BoolArray:
        """Whether an upright cylinder can go from the plan of each low point to that of its high.

        The cylinder reaches from the height of the one to the height of the other.
        """
        starts: Vec3Array = as_vec3s(lows)
        ends: Vec3Array = as_vec3s(highs)
        is_clear: Bytes = zeroed("u8", len(lows))
        for row in range(is_clear.shape[0]):
            check_signals()
            is_clear[row] = self._is_clear(starts[row], ends[row], radius)
        return np.asarray(is_clear.base.view(bool))

    @kernel
    def _is_clear(self, low: Vec3, high: Vec3, radius: f64) -> Bool:
        around = extent_grown(extent_around(flat(low), flat(high)), radius)
        self.index.near.count = 0
        self.index.tree.collect_within(self.index.tree.root, around, self.index.near)
        for place in range(self.index.near.count):
            first = 3 * self.index.order[self.index.near.items[place]]
            self.clipped.begin(
                self.corners[first], self.corners[first + 1], self.corners[first + 2]
            )
            clip_to_height(self.clipped, low.z, 1)
            clip_to_height(self.clipped, high.z, -1)
            if self._is_near(flat(low), flat(high), radius):
                return False
        return True

    @kernel
    def _is_near(self, start: Vec, end: Vec, radius: f64) -> Bool:
        """Whether the plan of `clipped` is within the radius of a segment, or lies round it."""
        count = self.clipped.count
        turns: i32 = 0
        for index in range(count):
            a, b = (
                flat(self.clipped.corners[index]),
                flat(self.clipped.corners[(index + 1) % count]),
            )
            if segments_gap_squared(a, b, start, end) < radius * radius:
                return True
            turns |= (orient(a, b, start) > 0) | 2 * (orient(a, b, start) < 0)
        return turns in (1, 2)


@kernel(inline=True)
def clip_to_height(polygon: ClippedTriangle, height: f64, sign: f64) -> None:
    """Keep the part above that height if `sign` is 1, or below it if that is -1."""
    for index in range(polygon.count):
        polygon.sides[index] = sign * (polygon.corners[index].z - height)
    polygon.clip()
