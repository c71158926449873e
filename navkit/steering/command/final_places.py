"""Finds the places where a formation's members end.

A place that walls cut off is replaced by the free spot that is the shortest walk from the middle.
"""

import cython
import numpy as np

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.records import PositionArray, Vec, VecArray
from navkit.geometry.vectors import along, cross, distance, distance_squared, dot, left_of, sub
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel

MIN_SEPARATION = 0.95  # of two radii: a crowd whose shape is kept may overlap a little
MAX_NODES_PER_PLACE = 64  # the flood for free spots gives up after this many
HALF_LATTICE: i64 = 1 << 24  # it tells this many squares apart, on each side of the middle


@kernel
class FinalPlaces:
    """Lays a shape on the ground round its middle, with room for a body on each place."""

    wall_query: WallQuery
    middle: Location
    ahead: Vec  # the unit direction in which the shape faces
    radius: f64  # of the largest member
    wanted: VecArray  # by member: where it would stand if there were no walls
    places: PositionArray  # by member
    cells: Ints  # by member: that of its place, or NOWHERE while it has none
    taken: VecList  # the points of the places, in the order that they were given
    homeless: i32  # how many have none

    def __init__(
        self, wall_query: WallQuery, middle: Location, ahead: Vec, radius: f64, wanted: VecArray
    ) -> None:
        self.wall_query, self.middle, self.ahead = wall_query, middle, ahead
        self.radius, self.wanted, self.homeless = radius, wanted, wanted.shape[0]
        self.places, self.taken = zeroed("Position", self.homeless), VecList()
        self.cells = np.full(self.homeless, NOWHERE, np.int32)

    @kernel(gil=True)
    def lay_out(self, radii: Floats, spacing: f64, may_overlap: Bool) -> PositionArray:
        """A place for each member. Spots outside the shape are `spacing` apart if there is room.

        `may_overlap` is for a shape that the members' own positions gave.
        """
        if self.middle.cell != NOWHERE:
            self._keep_shape(radii, may_overlap)
            self._fill_free_spots(spacing)
            self._fill_free_spots(2 * self.radius)
        for member in range(self.wanted.shape[0]):
            if self.cells[member] == NOWHERE:  # the ground is too small for them all
                self.places[member] = self.wall_query.place_of(self.middle)
        return self.places

    @kernel(gil=True)
    def _give(self, member: i32, location: Location) -> None:
        self.places[member], self.cells[member] = self.wall_query.place_of(location), location.cell
        self.taken.push(location.point)
        self.homeless -= 1

    @kernel(gil=True)
    def _keep_shape(self, radii: Floats, may_overlap: Bool) -> None:
        """Keep the places that are in sight of the middle, or of a point just behind or ahead."""
        reach = 0.0
        for member in range(self.wanted.shape[0]):
            reach = max(reach, distance(self.middle.point, self.wanted[member]))
        for side in (0, -1, 1):
            end = along(self.middle.point, self.ahead, side * reach)
            lookout = self.wall_query.slide(self.middle, end, self.radius)
            for member in range(self.wanted.shape[0]):
                if self.cells[member] != NOWHERE:
                    continue
                if not (may_overlap and self._overlaps(member, radii)):
                    self._keep_if_seen(member, lookout)

    @kernel(gil=True)
    def _keep_if_seen(self, member: i32, lookout: Location) -> None:
        point = self.wanted[member]
        if self.wall_query.cast(lookout, point, self.radius).fraction == 1:
            cell = self.wall_query.gathered_cell(point)
            if cell != NOWHERE:
                self._give(member, Location(point, cell))

    @kernel(gil=True)
    def _overlaps(self, member: i32, radii: Floats) -> Bool:
        for other in range(self.wanted.shape[0]):
            least = MIN_SEPARATION * (radii[member] + radii[other])
            squared = distance_squared(self.wanted[member], self.wanted[other])
            if self.cells[other] != NOWHERE and squared < least * least:
                return True
        return False

    @kernel(gil=True)
    def _fill_free_spots(self, spacing: f64) -> None:
        """Flood outward from the middle by short slides, until everybody has a place."""
        points, cells, stride = VecList(), IntList(), spacing / 2
        points.push(self.middle.point)
        cells.push(self.middle.cell)
        seen = {self._square_of(self.middle.point, stride)}
        for node in range(MAX_NODES_PER_PLACE * self.wanted.shape[0]):
            if self.homeless == 0 or node == cells.count:
                return
            here = Location(points.items[node], cells.items[node])
            if self._is_free(here.point, spacing):
                self._give(self._nearest_homeless(here.point), here)
            for way in range(9):
                end = along(here.point, self.ahead, (way // 3 - 1) * stride)
                end = along(end, left_of(self.ahead), (way % 3 - 1) * stride)
                if self._square_of(end, stride) in seen:
                    continue
                reached = self.wall_query.slide(here, end, self.radius)
                square = self._square_of(reached.point, stride)
                if square not in seen:
                    seen.add(square)
                    points.push(reached.point)
                    cells.push(reached.cell)

    @kernel(gil=True)
    def _square_of(self, point: Vec, stride: f64) -> i64:
        """A number for the square, half a stride wide, that holds the point."""
        offset = sub(point, self.middle.point)
        row = cython.cast(i64, 2 * dot(self.ahead, offset) / stride + HALF_LATTICE + 0.5)
        column = cython.cast(i64, 2 * cross(self.ahead, offset) / stride + HALF_LATTICE + 0.5)
        return 2 * HALF_LATTICE * row + column

    @kernel
    def _is_free(self, point: Vec, spacing: f64) -> Bool:
        room = spacing - self.wall_query.tolerance
        for index in range(self.taken.count - 1, -1, -1):  # the flood is nearest to the latest
            if distance_squared(self.taken.items[index], point) < room * room:
                return False
        return True

    @kernel
    def _nearest_homeless(self, point: Vec) -> i32:
        nearest: i32 = -1
        least = INFINITY
        for member in range(self.wanted.shape[0]):
            squared = distance_squared(self.wanted[member], point)
            if squared < least and self.cells[member] == NOWHERE:
                nearest, least = member, squared
        return nearest
