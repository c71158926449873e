"""Each car's lane: points along the stretch of its track that it is about to drive.

A lane reaches far enough for the car to brake and then steer round something. Where two cars could
not pass each other, it goes on to the far end, so that they meet before either has driven in.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_distance, extent_including
from navkit.geometry.records import Extent, Position, Vec, VecArray
from navkit.geometry.vectors import along, clamp, distance, distance_squared, left_of, lerp
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, Ints, Pointer, f64, fabs, i32, kernel, reserve
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.records import (
    CLEARANCE,
    Lane,
    LaneArray,
    LanePoint,
    LanePointArray,
    Meeting,
)
from navkit.steering.drive.speed import braking_distance
from navkit.steering.follow.follower import PathFollower
from navkit.steering.pool import AgentPool
from navkit.steering.records import NOBODY
from navkit.vehicles.trigonometry import whole_below

LOOKAHEAD = 3.5  # in `Fleet.turn_size`s, beyond the braking distance
MAX_LANE = 200  # in radii, which is how far apart its points are
SCOUTING_STEP = 1.5  # in radii: how often it checks whether two could pass
PASSING_WIDTH = 7.0  # in radii: they surely can where the ground is this wide,
WIDE_CHECKS = 4  # and a narrow stretch ends after this many such places in a row


@kernel(inline=True)
def lane_length(fleet: Fleet, slot: i32) -> f64:
    """How far the car's lane reaches in the open, at its top speed."""
    params = cython.address(fleet.pool.params[slot])
    length = braking_distance(params, params.max_speed) + LOOKAHEAD * fleet.turn_size(slot)
    return min(length, MAX_LANE * fleet.pool.agents[slot].radius)


@kernel(inline=True)
def _skipped(spacings: f64) -> i32:
    """How many points to go on by, if none within that many spacings matters."""
    return 1 + cython.cast(i32, clamp(spacings, 0, MAX_LANE))


@kernel
class CarLanes:
    """The lanes of the cars in one step."""

    fleet: Fleet
    pool: AgentPool
    follower: PathFollower
    items: LaneArray
    count: i32
    points: LanePointArray
    point_count: i32
    floor_reach: f64  # infinite unless floors are stacked
    middles: VecArray  # this and the rest find the lanes near a lane
    grid: BodyGrid
    nearby: Neighbors
    lane_at: Ints  # by index in `grid`
    widest: f64  # the furthest that any lane's body reaches from its middle

    def __init__(self, fleet: Fleet, follower: PathFollower) -> None:
        self.fleet, self.pool, self.follower = fleet, fleet.pool, follower
        self.items, self.points = zeroed("Lane", 1), zeroed("LanePoint", 1)
        self.middles, self.lane_at = zeroed("Vec", 0), zeroed("i32", 0)

    @kernel
    def clear(self) -> None:
        self.count = self.point_count = 0
        self.floor_reach = (
            self.pool.backend.floor_reach if self.pool.backend.is_stacked else INFINITY
        )

    @kernel(inline=True)
    def lane(self, index: i32) -> Pointer[Lane]:
        return cython.address(self.items[index])

    @kernel(gil=True)
    def add(self, slot: i32, body: i32, dt: f64) -> None:
        agent, car = cython.address(self.pool.agents[slot]), self.fleet.car(slot)
        reserve(self.items, self.count + 1)
        reserve(self.points, self.point_count + MAX_LANE + 4)
        box, first = Extent(agent.position, agent.position), self.point_count
        self.items[self.count] = Lane(box, agent.radius, slot, body, first, first, first + 1)
        self.count += 1
        self._add_point(agent.position, car.along, self.pool.params[slot].footing.height)
        end = self.fleet.end_of(slot)
        if end > car.along:
            self._look_ahead(slot, end, dt)
            self._follow_track(slot, min(end, car.sight), dt)

    @kernel(inline=True)
    def _add_point(self, point: Vec, along_track: f64, height: f64) -> None:
        lane = self.lane(self.count - 1)
        self.points[self.point_count] = LanePoint(point, along_track, height)
        self.point_count += 1
        lane.stop, lane.box = self.point_count, extent_including(lane.box, point)

    @kernel(gil=True)
    def _follow_track(self, slot: i32, end: f64, dt: f64) -> None:
        """Add points at whole spacings from the track's start, so that they keep still."""
        lane, car, path = self.lane(self.count - 1), self.fleet.car(slot), self.fleet.path(slot)
        track, leg, height = self.fleet.track(slot), car.leg, 0.0
        lane.spacing = max(lane.spacing, (end - car.along) / MAX_LANE)
        number, reached = whole_below(car.along / lane.spacing), car.along
        claim = car.stop_point + car.speed * dt
        while reached < end and lane.stop - lane.first < MAX_LANE + 3:
            lane.claimed += reached < claim
            number += 1
            reached = min(number * lane.spacing, end)
            leg = min(track.leg_at(reached, leg), track.last - 1)
            before, after = cython.address(track.legs[leg]), cython.address(track.legs[leg + 1])
            share = (reached - before.before) / (after.before - before.before)
            point = lerp(before.start.point, after.start.point, share)
            if self.floor_reach < INFINITY:
                height = path.place_on_leg(leg, point).height
            self._add_point(point, reached, height)

    @kernel(gil=True)
    def _look_ahead(self, slot: i32, end: f64, dt: f64) -> None:
        """Move the car's `sight` on, and past any stretch where two could not pass."""
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        needed = max(car.along + lane_length(self.fleet, slot), car.stop_point)
        needed += 2 * agent.max_speed * dt
        if car.sight < min(needed, end):
            car.sight = needed + SCOUTING_STEP * agent.radius
            furthest = min(end, car.along + MAX_LANE * agent.radius)
            wide_left: i32 = 1
            while car.sight < furthest:
                wide_left = WIDE_CHECKS if self._is_narrow(slot, car.sight) else wide_left - 1
                if wide_left == 0:
                    break
                car.sight += SCOUTING_STEP * agent.radius

    @kernel(gil=True)
    def _is_narrow(self, slot: i32, along_track: f64) -> Bool:
        self.follower.select_filter(slot)
        wall_query, place = self.follower.wall_query, self.fleet.place_at(slot, along_track)
        location = wall_query.locate_at(place, place.point)
        if location.cell == NOWHERE:
            return False
        aside = left_of(self.fleet.pose_at(slot, along_track).heading)
        radius = self.pool.agents[slot].radius
        width, probe = (
            (PASSING_WIDTH - 1.5) * radius,
            self.pool.backend.effective_radius(0.75 * radius),
        )
        left = wall_query.cast(location, along(place.point, aside, width), probe).fraction
        return (
            left + wall_query.cast(location, along(place.point, aside, -width), probe).fraction < 1
        )

    @kernel(gil=True)
    def sort(self) -> None:
        """Call this once all lanes are added, before `find_near`."""
        if self.count > self.middles.shape[0]:
            grid = BodyGrid(2 * self.count)
            self.grid, self.nearby = grid, Neighbors(grid)
            self.lane_at = zeroed("i32", 2 * self.count)
            self.middles = zeroed("Vec", 2 * self.count)
        self.widest = 0
        for index in range(self.count):
            box = self.items[index].box
            self.middles[index] = lerp(box.low, box.high, 0.5)
            self.widest = max(self.widest, self._reach_of(index))
        self.grid.sort(self.middles, self.count, self.widest, self.widest / MAX_LANE)
        for index in range(self.count):
            self.lane_at[self.grid.places[index]] = index

    @kernel(inline=True)
    def _reach_of(self, index: i32) -> f64:
        lane = self.lane(index)
        return (
            distance(lane.box.low, lane.box.high) / 2
            + CLEARANCE * self.pool.agents[lane.slot].radius
        )

    @kernel
    def find_near(self, index: i32) -> i32:
        """Find the lanes that may meet this one. Returns how many, for `near` to give."""
        self.nearby.find_within(self.grid.places[index], self._reach_of(index) + self.widest)
        return self.nearby.count

    @kernel(inline=True)
    def near(self, number: i32) -> i32:
        return self.lane_at[self.nearby.found[number]]

    @kernel
    def meeting(
        self, own: Pointer[Lane], first: i32, its: Pointer[Lane], stop: i32, apart: f64
    ) -> Meeting:
        """Compare the first lane's points from `first` on with the other's before `stop`."""
        own_rate, its_rate = 1 / own.spacing, 1 / its.spacing
        while first < own.stop:
            mine = self.points[first]
            free = extent_distance(its.box, mine.point) - apart  # no point this near can meet it
            index = its.first if free < own.spacing else stop
            free = INFINITY if index < stop else free
            while index < stop:
                gap = distance(mine.point, self.points[index].point) - apart
                if gap < 0 and fabs(mine.height - self.points[index].height) <= self.floor_reach:
                    return Meeting(first, index)
                free = min(free, gap / 2)  # the other half is for the points skipped here
                index += _skipped(gap / 2 * its_rate)
            first += _skipped(free * own_rate)
        return Meeting(NOBODY, NOBODY)

    @kernel
    def passes_at(self, lane: Pointer[Lane], place: Position, apart: f64) -> f64:
        """How far along its track a car first comes too near to a place; infinite if never."""
        if extent_distance(lane.box, place.point) >= apart:
            return INFINITY
        apart = min(apart, 0.999 * distance(self.points[lane.first].point, place.point))
        for index in range(lane.first + 1, lane.stop):
            point = cython.address(self.points[index])
            is_near: Bool = distance_squared(point.point, place.point) < apart * apart
            if is_near and fabs(point.height - place.height) <= self.floor_reach:
                return point.along
        return INFINITY

    @kernel(inline=True)
    def line_before(self, lane: Pointer[Lane], index: i32) -> f64:
        """How far along its track the car can go, and keep short of that point."""
        return self.points[max(index - 1, lane.first)].along

    @kernel(inline=True)
    def step_at(self, lane: Pointer[Lane], index: i32) -> Vec:
        """The way that the lane runs at a point; zero if it has no other."""
        before = self.points[max(index - 1, lane.first)].point
        after = self.points[min(index + 1, lane.stop - 1)].point
        return Vec(after.x - before.x, after.y - before.y)
