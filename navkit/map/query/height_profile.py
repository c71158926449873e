"""A path in plan, laid over the surface."""

from typing import Any

import cython
import numpy as np

from navkit.geometry.positions import distance_3d, lerp_position
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.native import DTYPES, Address, f64, i32, i64, kernel, memcpy


@kernel(gc=False)
class HeightProfile:
    packed_places: bytes  # the path's own points, and those where its slope changes
    packed_bends: bytes  # where each of its own points is among them
    places_at: Address
    bends_at: Address
    count: i32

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
        """At a point between that bend and the next."""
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
def height_profile_of(rows: list[Any], bends: Any) -> HeightProfile:
    """Each row is a point of the plan, and then its height."""
    return HeightProfile(np.array(rows, np.float64).tobytes(), np.array(bends, np.int32).tobytes())
