"""A path in plan, laid over the surface."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.places import as_places, distance_in_space, place_between
    from navkit.geometry.records import Z_UP, PlaceArray, Vec
    from navkit.geometry.vectors import distance
    from navkit.native import Ints, f64, i32


@cython.final
@cython.cclass
class Drape:
    places: PlaceArray  # the path's own points, and those where its slope changes
    bends: Ints  # where each of its own points is among them

    def __init__(self, places: Any, bends: Any) -> None:
        self.places, self.bends = places, np.array(bends, np.int32)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def length(self) -> f64:
        length = 0.0
        for index in range(1, self.places.shape[0]):
            length += distance_in_space(self.places[index - 1], self.places[index])
        return length

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def height_on_leg(self, leg: i32, point: Vec) -> f64:
        """At a point between that bend and the next."""
        place = self.places[self.bends[leg]]
        left = distance(place.point, point)
        for index in range(self.bends[leg], self.bends[min(leg + 1, self.bends.shape[0] - 1)]):
            place = self.places[index + 1]
            run = distance(self.places[index].point, place.point)
            if left < run:
                return place_between(self.places[index], place, left / run).height
            left -= run
        return place.height


@cython.cfunc
def drape_of(rows: list[Any], bends: Any) -> Drape:
    """Each row is a point of the plan, and then its height."""
    return Drape(as_places(np.array(rows, np.float64).reshape(-1, 3), Z_UP), bends)
