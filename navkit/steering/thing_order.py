"""An order to go up to a thing: an obstacle, an area or a shape. Each member plans alone."""

import zlib

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import point_of
from navkit.geometry.records import Position, Vec, VecArray
from navkit.geometry.vectors import along, distance_squared, lerp, sub
from navkit.map.query.thing import Thing
from navkit.native import Bool, Pointer, Readable, Writable, f64, i32, i64, kernel, reserve, sqrt
from navkit.steering.group_order import GroupOrder
from navkit.steering.records import NOBODY, AgentRecord

RANGE_MARGIN = 0.002  # in radii: it aims this far inside its range, since it arrives this roughly
LEAST_SPACING = 2.2  # in radii: between the places on open ground
SPACING_STEP = 0.85  # the spacing shrinks by this, until the thing has a place for each member
MAX_POINTS_PER_PLACE = 64  # of a lattice over its box; a thinner thing has fewer places
NOT_LAID_OUT = -1


@kernel
class ThingOrder(GroupOrder):
    """Its members keep it after they have arrived, since others may yet take their stations."""

    thing: Readable[Thing]
    stop_distance: Readable[f64]
    target_id: i64  # the same for all orders to one thing; see `MoveRequest.target_id`
    places: Writable[VecArray]  # where members may stand on it; the first `place_count` are free
    place_count: Writable[i32]  # NOT_LAID_OUT until one is needed

    def __init__(self, thing: Thing, stop_distance: f64, radius: f64, size: i32, up: i32) -> None:
        corner = point_of(Position(thing.extent.low, 0), up)
        GroupOrder.__init__(self, corner, radius, size, up)
        self.thing, self.stop_distance, self.places = thing, stop_distance, zeroed("Vec", 0)
        self.target_id = NOBODY - 1 - (zlib.crc32(thing.contour.numbers.base) >> 2)
        has_places: Bool = size > 1 and stop_distance == 0 and not thing.is_solid
        self.place_count = NOT_LAID_OUT if has_places else 0

    @kernel(gil=True)
    def suits(self, agent: Pointer[AgentRecord]) -> Bool:
        return False  # there is no plan to share

    @kernel(gil=True)
    def repeats(self, other: "ThingOrder") -> Bool:
        return self.stop_distance == other.stop_distance and self.thing == other.thing

    @kernel(inline=True)
    def reach_of(self, radius: f64) -> f64:
        """How far from the thing the centre of such a body stops."""
        reach = radius + self.stop_distance - RANGE_MARGIN * radius
        return max(reach, radius) if self.thing.is_solid else reach

    @kernel(gil=True)
    def height_for(self, start: Position) -> f64:
        """A height that names the thing's floor, if that is not the one of `start`."""
        heights = self.thing.heights
        return (
            start.height
            if heights is None or self.thing.covers_height(start.height)
            else heights[1]
        )

    @kernel(gil=True)
    def nearest_goal(self, start: Position, radius: f64) -> Position:
        """Where a body comes within range, if no walls are in its way."""
        reach, goal = self.reach_of(radius), Position(start.point, self.height_for(start))
        if self.thing.gap(start.point) > reach:
            goal.point = self.thing.onto_ring(start.point, reach)
        return goal

    @kernel(gil=True)
    def take_place(self, start: Vec) -> Vec:
        """Give away a free place, if `has_free_place`.

        One that comes from outside takes the furthest, and so stands in no later member's way.
        """
        sign = -1.0 if self.thing.contains(start) else 1.0
        best: i32 = 0
        for index in range(self.place_count):
            gain = distance_squared(self.places[index], start) - distance_squared(
                self.places[best], start
            )
            best = index if sign * gain > 0 else best
        place = self.places[best]
        self.place_count -= 1
        self.places[best] = self.places[self.place_count]
        return place

    @kernel(gil=True)
    def has_free_place(self) -> Bool:
        if self.place_count == NOT_LAID_OUT:
            self._lay_out()
        return self.place_count > 0

    @kernel(gil=True)
    def _lay_out(self) -> None:
        """Find the widest square lattice that has a point on the thing for each member."""
        box, least = sub(self.thing.extent.high, self.thing.extent.low), LEAST_SPACING * self.radius
        least = max(least, sqrt(box.x * box.y / (MAX_POINTS_PER_PLACE * self.size)))
        least = max(least, (box.x + box.y) / (MAX_POINTS_PER_PLACE * self.size))
        spacing = max(sqrt(box.x * box.y / self.size), least)
        while self._fill(box, spacing) < self.size and spacing > least:
            spacing = max(SPACING_STEP * spacing, least)

    @kernel(gil=True)
    def _fill(self, box: Vec, spacing: f64) -> i32:
        columns, rows = (
            cython.cast(i32, box.x / spacing + 0.5),
            cython.cast(i32, box.y / spacing + 0.5),
        )
        middle = lerp(self.thing.extent.low, self.thing.extent.high, 0.5)
        self.place_count = 0
        for row in range(rows):
            for column in range(columns):
                point = along(
                    middle, Vec(column + 0.5 - 0.5 * columns, row + 0.5 - 0.5 * rows), spacing
                )
                if self.thing.contains(point):
                    reserve(self.places, self.place_count + 1)
                    self.places[self.place_count] = point
                    self.place_count += 1
        return self.place_count
