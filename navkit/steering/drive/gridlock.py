"""Keeps a car that cannot reverse from driving to where it could never leave.

Two such cars that stand nose to nose are stuck for good. So before one goes further, it checks that
it could still get away from there, as in the banker's algorithm. A car can get away if it reverses,
or if its own lane or some other way on is clear. It is then taken off the road, which may clear a
way for the next. A car that would be left over waits where it still has room to turn off.

A car may park where it cannot get away, but first lets pass any other that it would shut in.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import distance_squared
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, Pointer, f64, i32, kernel
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.lanes import CarLanes
from navkit.steering.drive.obstructions import BERTH
from navkit.steering.drive.records import CLEARANCE, Lane, Standstill, StandstillArray
from navkit.steering.pool import AgentPool
from navkit.steering.records import NOBODY
from navkit.vehicles.road import Road

MAX_CARS = 16  # that are looked at together; any others are taken to get away


@kernel
class Gridlock:
    fleet: Fleet
    pool: AgentPool
    lanes: CarLanes
    road: Road
    cars: StandstillArray  # the one that asks comes first
    count: i32

    def __init__(self, lanes: CarLanes) -> None:
        self.fleet, self.pool, self.lanes = lanes.fleet, lanes.pool, lanes
        self.road, self.cars = Road(), zeroed("Standstill", MAX_CARS)

    @kernel(gil=True)
    def blocker_at(self, index: i32, along: f64) -> i32:
        """The slot of a car that forbids the lane's car to stop this far along, or NOBODY."""
        self._gather(index, along)
        if self.count == 1 or self._clear_road(0):
            return NOBODY
        blocker = self._first_on_lane(0)
        if blocker == NOBODY:
            blocker = self._shut_in_by_parking()
        return NOBODY if blocker == NOBODY else self._lane_of(blocker).slot

    @kernel(gil=True)
    def _gather(self, index: i32, along: f64) -> None:
        """List the car, and those near it that cannot simply back out."""
        slot = self.lanes.items[index].slot
        self.count = 0
        self._add(index, along)
        for number in range(self.lanes.find_near(index)):
            other = self.lanes.items[self.lanes.near(number)].slot
            backs_out: Bool = self.pool.params[other].reverses != 0 and not self.fleet.is_fixed(
                other
            )
            is_minded: Bool = self.pool.params[slot].avoids & self.pool.params[other].layers != 0
            if is_minded and not backs_out and not self.fleet.slips_through(slot, other):
                self._add(self.lanes.near(number), self.fleet.cars[other].stop_point)

    @kernel(gil=True)
    def _add(self, index: i32, along: f64) -> None:
        """In a full list, it takes the place of the one that is furthest from the first."""
        place = self.fleet.place_at(self.lanes.items[index].slot, along)
        row = self.count
        if row == MAX_CARS:
            row, most = NOBODY, distance_squared(place.point, self.cars[0].place.point)
            for other in range(1, MAX_CARS):
                squared = distance_squared(self.cars[other].place.point, self.cars[0].place.point)
                if squared > most:
                    row, most = other, squared
        if row != NOBODY:
            self.cars[row], self.count = (
                Standstill(place, along, index, False),
                max(self.count, row + 1),
            )

    @kernel(inline=True)
    def _lane_of(self, row: i32) -> Pointer[Lane]:
        return self.lanes.lane(self.cars[row].lane)

    @kernel(gil=True)
    def _clear_road(self, until: i32) -> Bool:
        """Take off all that can get away, or stop once this row has. Returns whether it has.

        Lanes are quicker to check than other ways, so those are tried only when no lane is clear.
        """
        while until == NOBODY or not self.cars[until].is_gone:
            if not (self._take_off_one(False) or self._take_off_one(True)):
                return False
        return True

    @kernel(gil=True)
    def _take_off_one(self, turns_off: Bool) -> Bool:
        for row in range(self.count):
            if self.cars[row].is_gone or self.fleet.is_fixed(self._lane_of(row).slot):
                continue
            if self._can_turn_off(row) if turns_off else self._can_drive_on(row):
                self.cars[row].is_gone = True
                return True
        return False

    @kernel(gil=True)
    def _can_drive_on(self, row: i32) -> Bool:
        """Whether the car's lane is clear, and its track goes on beyond that."""
        slot = self._lane_of(row).slot
        goes_on: Bool = self.fleet.cars[slot].sight < self.fleet.end_of(slot)
        return goes_on and self._first_on_lane(row) == NOBODY

    @kernel(gil=True)
    def _can_turn_off(self, row: i32) -> Bool:
        """Whether the car has a way on from where it is, or from the end of a clear lane."""
        if self._has_way_on(row, self.cars[row].along):
            return True
        end = self.fleet.end_of(self._lane_of(row).slot)
        is_open: Bool = end > self.cars[row].along and self._first_on_lane(row) == NOBODY
        return is_open and self._has_way_on(row, end)

    @kernel(gil=True)
    def _has_way_on(self, row: i32, along: f64) -> Bool:
        slot, follower = self._lane_of(row).slot, self.lanes.follower
        place = self.fleet.place_at(slot, along)
        follower.select_filter(slot)
        location = follower.wall_query.locate_at(place, place.point)
        if location.cell == NOWHERE:
            return False
        self.road.begin_unpriced(follower.wall_query, self.pool.backend, self.fleet.vehicle(slot))
        for other in range(self.count):
            if other != row and not self.cars[other].is_gone:
                its, room = self.cars[other].place, BERTH * self._apart(row, other)
                self.road.bodies.push_clear_of(place, its, room, self.lanes.floor_reach)
        return self.road.has_way_on(location, self.fleet.pose_at(slot, along).heading)

    @kernel(inline=True)
    def _apart(self, row: i32, other: i32) -> f64:
        radius = self.pool.agents[self._lane_of(row).slot].radius
        return CLEARANCE * (radius + self.pool.agents[self._lane_of(other).slot].radius)

    @kernel
    def _first_on_lane(self, row: i32) -> i32:
        """The row of the first car on the rest of this one's lane, or NOBODY."""
        lane, first, least = self._lane_of(row), NOBODY, INFINITY
        for other in range(self.count):
            if other != row and not self.cars[other].is_gone:
                along = self.lanes.passes_at(lane, self.cars[other].place, self._apart(row, other))
                if along < least:
                    first, least = other, along
        return first

    @kernel(gil=True)
    def _shut_in_by_parking(self) -> i32:
        """The row of a car that can get away only until the first has driven to its end."""
        slot = self._lane_of(0).slot
        self.cars[0].along = self.fleet.end_of(slot)
        self.cars[0].place = self.fleet.place_at(slot, self.cars[0].along)
        if self._clear_road(0):
            return NOBODY
        waiting: i32 = 0  # a bit for each row
        for row in range(1, self.count):
            if not self.cars[row].is_gone and self._has_far_to_go(row):
                waiting |= 1 << row
        if waiting == 0:
            return NOBODY
        self.cars[0].along = self.fleet.cars[slot].stop_point
        self.cars[0].place = self.fleet.place_at(slot, self.cars[0].along)
        self._clear_road(NOBODY)
        for row in range(1, self.count):
            if waiting >> row & 1 and self.cars[row].is_gone:
                return row
        return NOBODY

    @kernel(gil=True)
    def _has_far_to_go(self, row: i32) -> Bool:
        """False for a car that is parked, or has a clear lane to its goal."""
        slot = self._lane_of(row).slot
        is_held_up: Bool = (
            self.fleet.cars[slot].is_making_way != 0 or self._first_on_lane(row) != NOBODY
        )
        return is_held_up and self.pool.is_under_way(slot)
