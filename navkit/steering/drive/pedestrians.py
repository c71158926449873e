"""Walkers in a car's lane step out of it, and the car brakes for whoever has not yet done so.

Where walls leave no room to either side, they walk on ahead of the car.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
    cross,
    distance,
    dot,
    left_of,
    nearest_on_segment,
    scale,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.native import INFINITY, Bool, Pointer, f64, i32, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.right_of_way import new_claim
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.lanes import CarLanes
from navkit.steering.drive.records import Lane
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ASLEEP,
    BLOCKED,
    DRIVES,
    HAS_TARGET,
    IMMOVABLE,
    NOBODY,
    WALKING_TIER,
    Body,
)
from navkit.steering.step.local_steering import LocalSteering

# Widths are in sums of the two radii, from the middle of the lane.
IN_THE_WAY = 1.0
KERB = 1.2  # walkers keep this far off
WARNING = 1.5  # in `Fleet.turn_size`s: they do so this far beyond where the car can stop
DRIFT = 0.3  # a walker that is crossing counts as this much further across


@kernel(inline=True)
def is_firm_against_car(pool: AgentPool, other: i32, slot: i32) -> Bool:
    """Whether a walker stays in the car's way, so that the car has to go round."""
    own, its = cython.address(pool.params[slot]), cython.address(pool.params[other])
    is_fixed: Bool = pool.agents[other].flags & IMMOVABLE != 0
    is_target: Bool = (
        pool.agents[slot].flags & HAS_TARGET != 0 and pool.requests[slot].target_id == other
    )
    return is_fixed or is_target or its.priority > own.priority or its.avoids & own.layers == 0


@kernel
class Pedestrians:
    """`clear_lane` leaves its findings in the attributes below."""

    fleet: Fleet
    pool: AgentPool
    lanes: CarLanes
    steering: LocalSteering  # of the step
    grid: BodyGrid
    blocker: i32  # the slot of the nearest walker in the way, or NOBODY
    stop_line: f64

    def __init__(self, lanes: CarLanes) -> None:
        self.fleet, self.pool, self.lanes = lanes.fleet, lanes.pool, lanes

    @kernel(gil=True)
    def clear_lane(self, lane: Pointer[Lane]) -> None:
        car, body = self.fleet.car(lane.slot), cython.address(self.grid.bodies[lane.body])
        self.blocker, self.stop_line = NOBODY, INFINITY
        if self.grid.count - self.grid.flier_count == self.lanes.count:
            return
        size = self.fleet.turn_size(lane.slot)
        seen = min(self.lanes.points[lane.stop - 1].along, car.stop_point + 2 * WARNING * size)
        warned = min(car.stop_point + WARNING * size, car.stop_line + body.radius)
        nearby = self.steering.nearby
        nearby.find_within(lane.body, seen - car.along + KERB * (body.radius + self.grid.largest))
        for near in range(nearby.count):
            other = cython.address(self.grid.bodies[nearby.found[near]])
            if other.flags & DRIVES:
                continue
            touching = body.radius + other.radius
            point = self._first_near(lane, other.position, KERB * touching, seen)
            if point == NOBODY:
                continue
            is_firm = is_firm_against_car(self.pool, other.slot, lane.slot)
            if not self.fleet.slips_through(lane.slot, other.slot):
                self._stop_for(lane, other, touching, seen)
            is_warned: Bool = self.lanes.points[point].along <= warned + touching
            if is_warned and not is_firm:
                self._send_aside(lane, nearby.found[near], point)

    @kernel
    def blocked_by(self, lane: Pointer[Lane]) -> i32:
        """The slot of a walker that is BLOCKED and up against the car, or NOBODY."""
        radius = self.grid.bodies[lane.body].radius
        self.steering.nearby.find_within(lane.body, KERB * (radius + self.grid.largest))
        for near in range(self.steering.nearby.count):
            other = cython.address(self.grid.bodies[self.steering.nearby.found[near]])
            reach = KERB * (radius + other.radius)
            is_blocked: Bool = (
                self.pool.agents[other.slot].state == BLOCKED and other.is_walking > 0
            )
            if is_blocked and self.steering.nearby.squares[near] < reach * reach:
                return other.slot
        return NOBODY

    @kernel
    def _first_near(self, lane: Pointer[Lane], place: Vec, reach: f64, seen: f64) -> i32:
        """The lane's first point on the way to which the car comes nearer, and within reach."""
        reach = min(reach, 0.999 * distance(place, self.lanes.points[lane.first].point))
        for index in range(lane.first + 1, lane.stop):
            before = cython.address(self.lanes.points[index - 1])
            if before.along > seen:
                break
            gap = segment_distance_squared(before.point, self.lanes.points[index].point, place)
            if gap < reach * reach:
                return index
        return NOBODY

    @kernel
    def _stop_for(
        self, lane: Pointer[Lane], other: Pointer[Body], touching: f64, seen: f64
    ) -> None:
        point = self._first_near(lane, other.position, IN_THE_WAY * touching, seen)
        if point == NOBODY:
            return
        stop_line = self.lanes.line_before(lane, point)
        stop_line -= self.fleet.steering_room(lane.slot, other.slot) / (
            1 if other.flags & IMMOVABLE else 2
        )
        if stop_line < self.stop_line:
            self.blocker, self.stop_line = other.slot, stop_line

    @kernel(gil=True)
    def _send_aside(self, lane: Pointer[Lane], index: i32, point: i32) -> None:
        """Change a walker's move in this step so that it leaves the lane, or keeps off it."""
        body, points = cython.address(self.grid.bodies[index]), self.lanes.points
        body.must_stay_awake = True
        if body.flags & ASLEEP:
            return
        while (
            point + 1 < lane.stop
            and dot(
                sub(body.position, points[point].point),
                sub(points[point].point, points[point - 1].point),
            )
            > 0
        ):
            point += 1
        ahead = unit(sub(points[point].point, points[point - 1].point))
        middle = nearest_on_segment(points[point - 1].point, points[point].point, body.position)
        touching = body.radius + self.grid.bodies[lane.body].radius
        across = cross(ahead, sub(body.position, middle))
        drift = DRIFT * touching * cross(ahead, body.intent) / body.max_speed
        if distance(body.position, self.pool.progress[body.slot].target) < 2 * touching:
            drift = 0  # it wants to stand in the lane, and would be sent from side to side
        side = 1.0 if across + drift >= 0 else -1.0
        if not self._has_room(body, scale(left_of(ahead), side), touching - side * across):
            side = -side
        way, needed = scale(left_of(ahead), side), KERB * touching - side * across
        if not self._has_room(body, way, touching - side * across):
            way, needed = ahead, INFINITY
        longest = body.max_speed * self.steering.dt
        move, needed = sub(self.steering.moves.ends[index], body.position), min(needed, longest)
        if dot(move, way) < needed:
            rest = clamp_length(along(move, way, -dot(move, way)), longest - max(needed, 0.0))
            self.steering.moves.ends[index] = add(body.position, along(rest, way, needed))
            self.steering.keep_out_of_walls(index)
            # It goes before other walkers, and pushes those that are further from the car.
            place = 1e-3 * distance(body.position, points[lane.first].point)
            body.claim = new_claim(WALKING_TIER, body.claim.priority, place, body.slot)

    @kernel(gil=True)
    def _has_room(self, body: Pointer[Body], way: Vec, length: f64) -> Bool:
        if length <= 0 or length + body.radius < body.wall_distance:
            return True
        follower = self.steering.follower
        start, radius = (
            follower.location(body.slot),
            self.pool.backend.effective_radius(body.radius),
        )
        return (
            follower.wall_query.cast(start, along(start.point, way, length), radius).fraction == 1
        )
