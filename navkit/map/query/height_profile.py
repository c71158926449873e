"""The heights along a path on a 3D mesh.

Searches work in the plan (the map seen from above), so the points that they find are only the ends
and bends. The profile gives those their heights, and adds a point wherever the slope changes. It is
the counterpart of sampling Detour's detail mesh along a path.
"""

from collections.abc import Iterable
from typing import Any

import cython
import numpy as np

from navkit.geometry.positions import distance_3d, lerp_position
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.native import DTYPES, Address, f64, i32, i64, kernel, memcpy


@kernel(gc=False)
class HeightProfile:
    """The 3D points of a path. They are packed in bytes, so that kernels need no GIL."""

    packed_places: bytes  # a `Position` for each bend, and for each change of slope
    packed_bends: bytes  # for each point of the plan, its 32-bit index among those
    places_at: Address  # pointers into those two
    bends_at: Address
    count: i32  # of the positions

    def __init__(self, packed_places: bytes, packed_bends: bytes) -> None:
        self.packed_places, self.packed_bends = packed_places, packed_bends
        self.places_at, self.bends_at = packed_places, packed_bends
        self.count = len(packed_places) // cython.sizeof(Position)

    @kernel(gil=True)
    def places(self) -> Any:
        return np.frombuffer(self.packed_places, DTYPES["Position"])

    @kernel(inline=True)
    def place(self, index: i64) -> Position:
        place = Position(Vec(0, 0), 0)
        size: i64 = cython.sizeof(Position)
        memcpy(cython.address(place), cython.address(self.places_at[index * size]), size)
        return place

    @kernel(inline=True)
    def bend(self, index: i64) -> i32:
        """Where the plan's point of that index is among the positions."""
        bend: i32 = 0
        size: i64 = cython.sizeof(i32)
        memcpy(cython.address(bend), cython.address(self.bends_at[index * size]), size)
        return bend

    @kernel
    def length(self) -> f64:
        length = 0.0
        for index in range(1, self.count):
            length += distance_3d(self.place(index - 1), self.place(index))
        return length

    @kernel
    def height_on_leg(self, leg: i32, point: Vec) -> f64:
        """The height at a point between the plan's point `leg` and the next."""
        first = self.bend(leg)
        place = self.place(first)
        left = distance(place.point, point)
        for index in range(first, first if first == self.count - 1 else self.bend(leg + 1)):
            place, before = self.place(index + 1), place
            run = distance(before.point, place.point)
            if left < run:
                return lerp_position(before, place, left / run).height
            left -= run
        return place.height


@kernel(gil=True)
def height_profile_of(rows: list[Any], bends: Iterable[int]) -> HeightProfile:
    """Each row is a point of the plan and then its height. See `packed_bends` for `bends`."""
    return HeightProfile(np.array(rows, np.float64).tobytes(), np.array(bends, np.int32).tobytes())
