"""The other bodies and their lanes, as the discs that a car's manoeuvre keeps out of."""

import cython

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import along, distance, dot, same, sub, unit
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel
from navkit.steering.drive.fleet import STANDS_FOR_NOW, Fleet
from navkit.steering.drive.lanes import MAX_LANE
from navkit.steering.drive.pedestrians import is_firm_against_car
from navkit.steering.drive.records import CLEARANCE
from navkit.steering.follow.journey import walk_left
from navkit.steering.pool import AgentPool
from navkit.steering.records import ABSENT, DRIVES, FLIES, IMMOVABLE
from navkit.vehicles.records import Disc
from navkit.vehicles.road import DiscList
from navkit.vehicles.trigonometry import whole_below

BERTH = 1.08  # how much wider than `CLEARANCE` a plan passes, so that it is not found too near
TIGHT_BERTH = 1.02  # it makes do with this, once so many manoeuvres have failed
FAILURES_TO_SQUEEZE = 6
LANE_BERTH = 1.15  # for a lane, whose discs leave notches between them
LANE_STEP = 1.5  # between those discs, in radii of the lane's car
SURROUNDINGS = 10.0  # in `Fleet.turn_size`s: bodies further from the start are left out
MAX_DISCS = 400


@kernel(gil=True)
def stays_put(fleet: Fleet, other: i32, slot: i32) -> Bool:
    """Whether the other agent stands, and will not leave this car's way by itself."""
    its = cython.address(fleet.pool.agents[other])
    if not fleet.is_car(other):
        return is_firm_against_car(fleet.pool, other, slot) and same(its.velocity, Vec(0, 0))
    if its.flags & STANDS_FOR_NOW:
        return True
    return not fleet.pool.is_under_way(other) and fleet.cars[other].along >= fleet.end_of(other)


@kernel
class Obstructions:
    """Call `begin`, and then add what the manoeuvre is to mind."""

    fleet: Fleet
    pool: AgentPool
    bodies: DiscList  # this and the next are as in `Road`
    lane: DiscList
    staying_count: i32  # the first of `bodies` will not leave by themselves
    slot: i32
    start: Position
    floor_reach: f64

    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.pool = fleet, fleet.pool
        self.bodies, self.lane = DiscList(), DiscList()

    @kernel
    def begin(self, slot: i32, start: Position) -> None:
        self.slot, self.start = slot, start
        self.bodies.count = self.lane.count = self.staying_count = 0
        self.floor_reach = (
            self.pool.backend.floor_reach if self.pool.backend.is_stacked else INFINITY
        )

    @kernel(gil=True)
    def add_standing(self, blocker: i32, minds_cars: Bool) -> None:
        """Add the blocker, and all round that stand. Without `minds_cars`, only the fixed ones."""
        berth = BERTH if self.fleet.cars[self.slot].failures < FAILURES_TO_SQUEEZE else TIGHT_BERTH
        for other in range(self.pool.slot_count):
            its = cython.address(self.pool.agents[other])
            if not self._is_about(other):
                continue
            is_firm = is_firm_against_car(self.pool, other, self.slot)
            if its.flags & DRIVES and not minds_cars:
                is_firm = its.flags & IMMOVABLE != DRIVES
            is_minded: Bool = other == blocker or (is_firm and same(its.velocity, Vec(0, 0)))
            if not is_minded or self.bodies.count == MAX_DISCS:
                continue
            self._add_body(self.pool.place_of(other), berth * self._apart(other))
            if stays_put(self.fleet, other, self.slot):
                first, last = self.staying_count, self.bodies.count - 1
                items = self.bodies.items
                items[first], items[last] = items[last], items[first]
                self.staying_count += 1

    @kernel(gil=True)
    def add_oncoming(self, blocker: i32, direction: Vec, minds_all: Bool, goal: Vec) -> None:
        """Add the blocker's lane, and those of all that come against this direction if asked.

        Near the start a lane is left out, because the car has first to get off it.
        """
        fleet = self.fleet
        for other in range(len(fleet.paths)):
            if not (fleet.is_car(other) and self._is_about(other)) or fleet.is_parked(other):
                continue
            its = fleet.car(other)
            is_against: Bool = dot(fleet.direction_at(other, its.along), direction) < 0
            if not (is_against and (other == blocker or minds_all)):
                continue
            radius, step = (
                LANE_BERTH * self._apart(other),
                LANE_STEP * self.pool.agents[other].radius,
            )
            left_out = (
                radius
                + 1.5 * fleet.steering_room(self.slot, other)
                + fleet.turn_size(self.slot) / 2
            )
            end = min(its.sight, fleet.end_of(other))
            for number in range(1 + whole_below(min((end - its.along) / step, MAX_LANE))):
                place = fleet.place_at(other, its.along + number * step)
                if (
                    distance(place.point, self.start.point) > left_out
                    and distance(place.point, goal) > left_out
                ):
                    self._add_body(place, radius)

    @kernel(gil=True)
    def add_lane_to_leave(self, other: i32) -> Position:
        """Note the track of the car that is to pass, well beyond the start. Returns that end."""
        fleet, step = self.fleet, LANE_STEP * self.pool.agents[other].radius
        its, radius = fleet.car(other), LANE_BERTH * self._apart(other)
        length = min(fleet.end_of(other) - its.along, MAX_LANE * self.pool.agents[other].radius)
        place = self.pool.place_of(other)
        for number in range(2 + whole_below(length / step)):
            place = fleet.place_at(other, its.along + min(number * step, length))
            self._add_to_lane(place, radius)
        return place

    @kernel(gil=True)
    def add_walk_to_leave(self, walker: i32) -> None:
        """Note the line from a walker through its target. If that is wrong, it will ask again."""
        place, radius = self.pool.place_of(walker), LANE_BERTH * self._apart(walker)
        ahead = unit(sub(self.pool.progress[walker].target, place.point))
        length = min(walk_left(self.pool, walker), SURROUNDINGS * self.fleet.turn_size(self.slot))
        for _ in range(2 + whole_below(min(2 * length / radius, MAX_LANE))):
            self._add_to_lane(place, radius)
            place.point = along(place.point, ahead, radius / 2)

    @kernel(gil=True)
    def add_room_of_others(self, minds_lanes: Bool) -> None:
        """Note where the car must not stop: in front of others, and if asked on their lanes."""
        fleet = self.fleet
        for other in range(len(fleet.paths)):
            if not (fleet.is_car(other) and self._is_about(other)):
                continue
            its, apart = fleet.car(other), LANE_BERTH * self._apart(other)
            step, end = LANE_STEP * self.pool.agents[other].radius, fleet.end_of(other)
            rest = end if its.is_making_way else its.stop_point
            if not self.pool.params[other].reverses:
                place, room = fleet.place_at(other, rest), fleet.steering_room(other, self.slot)
                place.point = along(place.point, fleet.pose_at(other, rest).heading, room)
                self._add_to_lane(place, apart + room / 3)
            length = min(its.sight, end) - its.along if minds_lanes or its.is_making_way else -1.0
            for number in range(1 + whole_below(min(length / step, MAX_LANE))):
                self._add_to_lane(fleet.place_at(other, its.along + number * step), apart)

    @kernel(inline=True)
    def _add_to_lane(self, place: Position, radius: f64) -> None:
        if self.lane.count < MAX_DISCS:
            self.lane.push(Disc(place.point, radius, place.height))

    @kernel
    def covers(self, place: Position, count: i32) -> Bool:
        """Whether any of the first `count` bodies does."""
        for index in range(count):
            disc = self.bodies.items[index]
            is_level: Bool = fabs(disc.height - place.height) <= self.floor_reach
            if is_level and distance(disc.center, place.point) < disc.radius:
                return True
        return False

    @kernel(inline=True)
    def _apart(self, other: i32) -> f64:
        return CLEARANCE * (self.pool.agents[self.slot].radius + self.pool.agents[other].radius)

    @kernel(inline=True)
    def _is_about(self, other: i32) -> Bool:
        its = cython.address(self.pool.agents[other])
        reach = SURROUNDINGS * self.fleet.turn_size(self.slot) + its.radius
        return (
            distance(its.position, self.start.point)
            < reach + self.fleet.cars[self.slot].sight - self.fleet.cars[self.slot].along
            and other != self.slot
            and self.pool.sleep_tiles[other] != ABSENT
            and not its.flags & FLIES
            and self.pool.params[self.slot].avoids & self.pool.params[other].layers != 0
        )

    @kernel
    def _add_body(self, place: Position, radius: f64) -> None:
        if self.bodies.count < MAX_DISCS:
            self.bodies.push_clear_of(self.start, place, radius, self.floor_reach)
