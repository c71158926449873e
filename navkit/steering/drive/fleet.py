"""The cars of a world, and the tracks that they are on. A world without cars keeps nothing."""

import cython
import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, dot, same
from navkit.map.query.path import Path
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    Readable,
    Writable,
    f64,
    fabs,
    i32,
    kernel,
    reserve,
    sqrt,
)
from navkit.steering.drive.records import CLEARANCE, Car, CarArray
from navkit.steering.drive.speed import easy_radius
from navkit.steering.follow.facing import FACING
from navkit.steering.pool import AgentPool
from navkit.steering.records import BY_TRACK, DRIVES, HOLDING, IMMOVABLE, NOBODY
from navkit.vehicles.records import Pose, Vehicle
from navkit.vehicles.request import new_vehicle
from navkit.vehicles.track import Track

REVERSE_COST = 2.0  # a car would rather drive forward
CUSP_LENGTH = 0.5  # in turning radii
CORNER_BERTH = 0.25  # in radii
WIDEST_EASING = 8.0  # in turning radii
INSIDE = 0.99  # in sums of the two radii
STANDS_FOR_NOW = IMMOVABLE & ~(DRIVES | HOLDING)  # a car that holds has yet to brake


@kernel
class Fleet:
    """Its tables are indexed by slot, and reach as far as the last slot that a car has had."""

    pool: AgentPool
    cars: Readable[CarArray]
    paths: Writable[list[Path | None]]  # a car keeps its path until it has braked
    planning_slot: i32  # of the car whose next track is being planned, or NOBODY
    handover: f64  # along that car's track: where the next one begins

    def __init__(self, pool: AgentPool) -> None:
        self.pool, self.cars, self.paths = pool, zeroed("Car", 1), []
        self.planning_slot = NOBODY

    @kernel(gil=True)
    def enrol(self, slot: i32) -> None:
        """Give a new car its record. Call this before reading that."""
        if slot >= len(self.paths):
            reserve(self.cars, slot + 1)
            self.paths += [None] * (slot + 1 - len(self.paths))
        if self.cars[slot].serial != self.pool.agents[slot].serial:
            car = cython.address(self.cars[slot])
            car.serial, car.other, car.least_left = self.pool.agents[slot].serial, 0, INFINITY
            car.stuck, car.waited, car.respite, car.failures = 0, 0, 0, 0
            self.derail(slot)

    @kernel(inline=True)
    def car(self, slot: i32) -> Pointer[Car]:
        return cython.address(self.cars[slot])

    @kernel(gil=True)
    def is_car(self, slot: i32) -> Bool:
        """Whether the slot holds a car that has been enrolled."""
        agent = cython.address(self.pool.agents[slot])
        is_known: Bool = slot < len(self.paths) and self.cars[slot].serial == agent.serial != 0
        return is_known and agent.flags & DRIVES != 0

    @kernel(gil=True)
    def path(self, slot: i32) -> Path:
        return cython.cast(Path, self.paths[slot])

    @kernel(gil=True)
    def track(self, slot: i32) -> Track:
        """The track of a car that has a path."""
        return cython.cast(Track, self.path(slot).track)

    @kernel(gil=True)
    def put_on(self, slot: i32, path: Path, is_making_way: Bool) -> None:
        """Put the car at the start of a path, at the speed that it has."""
        car = self.car(slot)
        self.paths[slot], car.is_making_way = path, is_making_way
        length = 0.0 if path is None else self.track(slot).length
        car.stop_point, car.sight = min(car.stop_point - car.along, length), 0
        car.stop_line, car.edition = INFINITY, car.edition + 1
        car.along, car.leg = 0, 0

    @kernel(gil=True)
    def derail(self, slot: i32) -> None:
        """Take the car off its track, and let it stand as the agent does."""
        car, agent = self.car(slot), cython.address(self.pool.agents[slot])
        self.put_on(slot, cython.cast(Path, None), False)
        car.place, car.heading, car.blocker = agent.position, agent.heading, NOBODY
        car.speed = car.slip_left = car.pressing_left = 0

    @kernel(gil=True)
    def is_as_left(self, slot: i32) -> Bool:
        car, agent = self.car(slot), cython.address(self.pool.agents[slot])
        return same(car.place, agent.position) and dot(car.heading, agent.heading) > FACING

    @kernel(gil=True)
    def is_parked(self, slot: i32) -> Bool:
        """Whether this car will stay where it is, as far as anybody knows."""
        return self.paths[slot] is None or self.pool.agents[slot].flags & STANDS_FOR_NOW != 0

    @kernel(inline=True)
    def is_fixed(self, slot: i32) -> Bool:
        """Whether the agent, which need not be a car, will move for nobody."""
        return self.pool.agents[slot].flags & IMMOVABLE & ~DRIVES != 0

    @kernel(gil=True)
    def vehicle(self, slot: i32) -> Vehicle:
        """The car, as a search sees it."""
        params, radius = cython.address(self.pool.params[slot]), self.pool.agents[slot].radius
        vehicle = new_vehicle(self.pool.backend, radius, params.turning_radius, False)
        vehicle.reverse_rate = REVERSE_COST if params.reverses else INFINITY
        vehicle.cusp_cost = CUSP_LENGTH * vehicle.turning_radius
        vehicle.margin = CORNER_BERTH * radius
        vehicle.easy_radius = min(easy_radius(params), WIDEST_EASING * vehicle.turning_radius)
        return vehicle

    @kernel(gil=True)
    def end_of(self, slot: i32) -> f64:
        """How far along its track the car means to go."""
        car = self.car(slot)
        if self.is_parked(slot):
            return car.along
        if car.is_making_way and not self.pool.agents[slot].flags & HOLDING:
            return self.track(slot).length
        if self.pool.agents[slot].course != BY_TRACK or car.is_making_way:
            return car.stop_point
        track = self.track(slot)
        left_over = distance(track.legs[track.last].start.point, car.goal.point)
        short = max(self.pool.progress[slot].stop_distance - left_over, 0.0)
        return max(track.length - short, car.stop_point)

    @kernel(gil=True)
    def pose_at(self, slot: i32, along: f64) -> Pose:
        """A pose on the rest of the car's track, or its own if it has none."""
        if self.paths[slot] is None:
            return Pose(self.pool.agents[slot].position, self.pool.agents[slot].heading)
        track = self.track(slot)
        return track.pose_at(along, track.leg_at(along, self.cars[slot].leg))

    @kernel(gil=True)
    def place_at(self, slot: i32, along: f64) -> Position:
        if self.paths[slot] is None:
            return self.pool.place_of(slot)
        track = self.track(slot)
        leg = track.leg_at(along, self.cars[slot].leg)
        return self.path(slot).place_on_leg(leg, track.pose_at(along, leg).point)

    @kernel(gil=True)
    def gear_at(self, slot: i32, along: f64) -> f64:
        track = self.track(slot)
        leg = min(track.leg_at(along, self.cars[slot].leg), max(track.last - 1, 0))
        return -1.0 if track.legs[leg].motion.length < 0 else 1.0

    @kernel(gil=True)
    def direction_at(self, slot: i32, along: f64) -> Vec:
        """The way that a car with a track will be moving there."""
        heading, gear = self.pose_at(slot, along).heading, self.gear_at(slot, along)
        return Vec(heading.x * gear, heading.y * gear)

    @kernel(inline=True)
    def slips_through(self, slot: i32, other: i32) -> Bool:
        """Whether the car ignores the other agent for now. It slips into none that is fixed."""
        car = self.car(slot)
        own, its = cython.address(self.pool.agents[slot]), cython.address(self.pool.agents[other])
        is_inside: Bool = distance(own.position, its.position) < INSIDE * (own.radius + its.radius)
        rise = fabs(self.pool.params[slot].footing.height - self.pool.params[other].footing.height)
        if is_inside and its.flags & DRIVES and rise < own.radius + its.radius:
            return True  # two that overlap can part only by driving on
        return car.slip_left > 0 and self.pool.agents[other].flags & IMMOVABLE == car.slips_through

    @kernel(inline=True)
    def turn_size(self, slot: i32) -> f64:
        """The length by which its manoeuvres scale."""
        return max(self.pool.params[slot].turning_radius, 2 * self.pool.agents[slot].radius)

    @kernel(inline=True)
    def turn_time(self, slot: i32) -> f64:
        """The seconds by which its patience scales."""
        return self.turn_size(slot) / max(self.pool.params[slot].max_speed, 1e-300)

    @kernel(inline=True)
    def steering_room(self, slot: i32, other: i32) -> f64:
        """The gap that it leaves when it stops, so that it can still steer round the other."""
        radius = self.pool.agents[slot].radius
        apart = CLEARANCE * (radius + self.pool.agents[other].radius)
        room = sqrt(apart * (apart + 2 * self.pool.params[slot].turning_radius)) - apart
        return room / 2 if self.pool.params[slot].reverses else room + radius / 2

    # For rollback and saving; see `navkit.saving.world_state`.

    @property
    def used_slots(self) -> int:
        """Setting it makes room in the table, and blanks the records of any later slots."""
        return len(self.paths)

    @used_slots.setter
    def used_slots(self, count: int) -> None:
        reserve(self.cars, count)
        np.frombuffer(self.cars.base[count : len(self.paths)], np.uint8).fill(0)
        self.paths = [None] * count
