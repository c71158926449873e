"""Plans a car's next track, as one stage of the planner.

The new track begins at the *handover*, which is where the car can stop on its present one. It
drives no further than that until the plan is ready, so the plan may take any number of ticks.
"""

from typing import Any

import cython
import numpy as np

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, dot, unit
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path import Path
from navkit.map.records import COMPLETE, NOWHERE, TO_THE_POINTS, WORK_PER_QUERY
from navkit.native import DTYPES, INFINITY, Bool, Writable, f64, fabs, i32, i64, kernel, sqrt
from navkit.scheduler.budget import Budget
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.obstructions import Obstructions, stays_put
from navkit.steering.drive.records import MAKE_WAY
from navkit.steering.follow.courses import Courses
from navkit.steering.group_order import MAX_GOAL_SHIFT
from navkit.steering.pool import AgentPool
from navkit.steering.records import BY_TRACK, DRIVES, NO_PATH, NOBODY, PLAN_PATH, is_walking
from navkit.steering.state_machine import come_to_rest, finish_planning, replan
from navkit.vehicles.motions import is_free
from navkit.vehicles.records import DiscArray, DriveQuery, Vehicle
from navkit.vehicles.request import new_vehicle
from navkit.vehicles.road import DiscList
from navkit.vehicles.search import VehicleSearch, borrow_vehicle_search

# A car would rather have a fair path soon than the best one late.
DRIVE_SLACK = 1.2
DRIVE_PATIENCE = 200  # in nodes, as are the next two
MAX_DRIVE_NODES = 40_000
MAX_MANEUVER_NODES = 500  # times one more than the manoeuvres that have failed, up to
MAX_EFFORT = 8

REJOIN_RUN = 2.5  # in `Fleet.turn_size`s: it joins its track again this far beyond the last disc
FIRST_DETOUR = 3.0  # in the same: how far out of its way it goes, until it has long been stuck
PARKING = 1.5  # cars round one goal fill a disc this many times as wide as their bodies need
SHUT_OUT = 5  # it parks beside a goal that is free, once this many manoeuvres have failed
THERE = 0.02  # in radii and radians: a car this near to its goal has no need to drive


@kernel
class Maneuvers:
    """Call `begin`, and then `advance` until it returns true. Call `close` in any case."""

    fleet: Fleet
    pool: AgentPool
    courses: Courses
    obstructions: Obstructions
    search: VehicleSearch  # None unless a plan is under way
    slot: i32
    is_drive: Writable[Bool]  # to the car's goal, as opposed to a manoeuvre
    edition: Writable[i64]  # of the car's track when the plan began
    rejoin: Writable[f64]  # along that track: where the new stretch ends; infinite if at a new end
    vehicle: Writable[Vehicle]
    query: Writable[DriveQuery]

    def __init__(self, fleet: Fleet, courses: Courses) -> None:
        self.fleet, self.pool, self.courses = fleet, fleet.pool, courses
        self.obstructions = Obstructions(fleet)

    @kernel(gil=True)
    def begin(self, slot: i32, plan_kind: i32) -> Bool:
        """Returns false if there is nothing to plan."""
        if not self.pool.agents[slot].flags & DRIVES:
            return False
        self.fleet.enrol(slot)
        if not self.fleet.is_as_left(slot):
            self.fleet.derail(slot)
        self.slot, self.is_drive, self.rejoin = slot, plan_kind == PLAN_PATH, INFINITY
        car = self.fleet.car(slot)
        self.edition, self.vehicle = car.edition, self.fleet.vehicle(slot)
        self._start_at(self._clear_until(car.stop_point))
        self.obstructions.begin(slot, self.query.start)
        if self.is_drive:
            self._aim_at_goal()
        elif not self._aim_maneuver():
            return False
        self._begin_search()
        return True

    @kernel(gil=True)
    def close(self) -> None:
        self.fleet.planning_slot = NOBODY
        if self.search is not None:
            search, self.search = self.search, cython.cast(VehicleSearch, None)
            search.release()

    @kernel(gil=True)
    def advance(self, budget: Budget) -> Bool:
        if not self.search.advance(budget):
            return False
        budget.spend(WORK_PER_QUERY + self.pool.slot_count // 32)  # for the discs and the path
        car, is_found = self.fleet.car(self.slot), self.search.route.cost < INFINITY
        if (
            car.edition != self.edition
            or car.along > self.fleet.handover + 1e-3 * self.vehicle.radius
        ):
            if self.is_drive:  # the game has moved it, or it could not brake in time
                replan(self.pool, self.slot)
        elif is_found and self.is_drive:
            self._set_off(self._new_path())
        elif self.is_drive:
            self.pool.forget_orders(self.slot)
            come_to_rest(self.pool, self.slot, NO_PATH)
        elif is_found and self._is_worth_it():
            self._take_maneuver()
        return True

    @kernel(gil=True)
    def _has_track(self, slot: i32) -> Bool:
        return self.fleet.is_car(slot) and not self.fleet.is_parked(slot)

    @kernel(gil=True)
    def _clear_until(self, wanted: f64) -> f64:
        """How far along its track the car still fits, up to `wanted`. An edit may have cut it."""
        follower, along = self.courses.follower, self.fleet.cars[self.slot].along
        location, radius = follower.location(self.slot), self.vehicle.radius
        step = max(radius / 2, (wanted - along) / 1000)
        while along < wanted:
            point = self.fleet.pose_at(self.slot, min(along + step, wanted)).point
            if follower.wall_query.cast(location, point, radius / 2).fraction < 1:
                break
            location.point, location.cell = point, follower.wall_query.gathered_cell(point)
            if location.cell == NOWHERE or not follower.wall_query.fits(location, 0.9999 * radius):
                break
            along = min(along + step, wanted)
        return along

    @kernel(gil=True)
    def _start_at(self, handover: f64) -> None:
        fleet, slot, car = self.fleet, self.slot, self.fleet.car(self.slot)
        start, heading = fleet.place_at(slot, handover), fleet.pose_at(slot, handover).heading
        effort = min(car.failures, MAX_EFFORT)
        fleet.handover = handover
        self.query = DriveQuery(
            start=start,
            start_heading=heading,
            goal=start,
            goal_heading=Vec(0, 0),
            gear=fleet.gear_at(slot, car.along) if car.speed > 0 else 0.0,
            near=0,
            slack=DRIVE_SLACK,
            patience=DRIVE_PATIENCE if self.is_drive else 0,
            max_expanded=MAX_DRIVE_NODES if self.is_drive else MAX_MANEUVER_NODES * max(effort, 1),
            partial=self.is_drive,
            drives_on=not self.pool.params[slot].reverses,
            seeks_refuge=False,
        )

    @kernel(gil=True)
    def _aim_at_goal(self) -> None:
        goal, heading = self.pool.goal(self.slot), self.pool.requests[self.slot].goal_heading
        is_there: Bool = (
            distance(goal.point, self.query.start.point) < THERE * self.vehicle.radius
            and fabs(goal.height - self.query.start.height) <= self.obstructions.floor_reach
            and (
                is_free(heading)
                or dot(unit(heading), self.query.start_heading) > 1 - THERE * THERE / 2
            )
        )
        if is_there:
            self.query.drives_on = False
        else:
            self.query.goal, self.query.goal_heading = goal, heading

    @kernel(gil=True)
    def _aim_maneuver(self) -> Bool:
        """Returns false if the manoeuvre is no longer of use."""
        car, makes_way = self.fleet.car(self.slot), self.fleet.cars[self.slot].maneuver == MAKE_WAY
        self.obstructions.add_standing(car.other, not makes_way or car.failures < 4)
        is_driving: Bool = self.pool.agents[self.slot].course == BY_TRACK and self._has_track(
            self.slot
        )
        is_for_walker = is_walking(cython.address(self.pool.agents[car.other]))
        near = self._parking_radius() if is_driving else 0.0
        if near > distance(self.query.start.point, car.goal.point) and self._sees(car.goal):
            self.query.drives_on = False  # it parks where it is
        elif makes_way and (self._has_track(car.other) or is_for_walker):
            if is_for_walker:
                self.obstructions.add_walk_to_leave(car.other)
            else:
                self.query.goal = self.obstructions.add_lane_to_leave(car.other)
            self.obstructions.add_room_of_others(car.failures < 6)
            self.query.seeks_refuge = True
        else:
            return is_driving and not makes_way and self._aim_round(near)
        return True

    @kernel(gil=True)
    def _sees(self, place: Position) -> Bool:
        follower = self.courses.follower
        is_free_line: Bool = (
            follower.wall_query.cast(follower.location(self.slot), place.point, 0).fraction == 1
        )
        return is_free_line and follower.wall_query.gathered_floor(place)

    @kernel(gil=True)
    def _aim_round(self, near: f64) -> Bool:
        """Choose where the way round ends. Returns false if nothing is in the way any more."""
        fleet, slot, car = self.fleet, self.slot, self.fleet.car(self.slot)
        obstructions, length = self.obstructions, fleet.track(slot).length
        direction = fleet.direction_at(slot, fleet.handover)
        obstructions.add_oncoming(car.other, direction, car.failures <= 1, car.goal.point)
        run, step = REJOIN_RUN * fleet.turn_size(slot), self.vehicle.radius / 2
        last_covered, along = -INFINITY, fleet.handover
        while along < min(length, max(car.sight, last_covered + run)):
            along = min(along + max(step, (along - fleet.handover) / 500), length)
            if obstructions.covers(fleet.place_at(slot, along), obstructions.bodies.count):
                last_covered = along
            elif along > last_covered + run > -INFINITY:
                break
        if last_covered == -INFINITY:
            return False
        if along < length and (near == 0 or length - along > 4 * run):
            self.rejoin, self.query.goal = along, fleet.place_at(slot, along)
            self.query.goal_heading = fleet.pose_at(slot, along).heading
            return True
        self.query.goal, self.query.near = (
            car.goal,
            max(near, self.pool.progress[slot].stop_distance),
        )
        if near > 0:
            obstructions.add_room_of_others(False)
        else:
            self.query.goal_heading = self.pool.requests[slot].goal_heading
        return True

    @kernel(gil=True)
    def _parking_radius(self) -> f64:
        """How near is near enough, if others have taken the goal or shut it in; or else 0."""
        car, radius = self.fleet.car(self.slot), self.vehicle.radius
        bodies, count = self.obstructions.bodies, self.obstructions.staying_count
        if car.failures < SHUT_OUT and not self.obstructions.covers(car.goal, count):
            return 0
        ring = max(self.pool.progress[self.slot].stop_distance, 0.0)  # they stand outside this
        near, squares = ring + 2 * radius, 0.0
        for _ in range(8):  # the crowd is whoever stands within the room that it needs
            squares = 0.0
            for index in range(count):
                disc = bodies.items[index]
                if distance(disc.center, car.goal.point) < near + disc.radius:
                    squares += disc.radius * disc.radius / 4
            near = sqrt(ring * ring + PARKING * PARKING * squares) + 2 * radius
        growth = 1 + (min(car.failures, MAX_EFFORT) - 1) / 4.0
        return ring + (near - ring) * growth if squares > 0 else 0.0

    @kernel(gil=True)
    def _begin_search(self) -> None:
        query_filter: QueryFilter = self.pool.filter_of(self.slot)
        options = plain_options(self.vehicle.radius, 0, False, False)
        options.smooth = TO_THE_POINTS
        options = query_filter.backend.choose_method("auto", "auto", query_filter, options)
        search = borrow_vehicle_search()
        search.begin(query_filter, options, self.vehicle, self.query)
        _copy_discs(self.obstructions.bodies, search.road.bodies)
        _copy_discs(self.obstructions.lane, search.road.lane)
        self.search, self.fleet.planning_slot = search, self.slot

    @kernel(gil=True)
    def _new_path(self) -> Path:
        """The old track up to the handover, the new stretch, and any rest of the old track."""
        fleet, slot, search = self.fleet, self.slot, self.search
        builder, start, status = search.builder, search.start, search.status
        builder.begin(self.vehicle.radius)
        if fleet.handover > fleet.cars[slot].along:
            start = self.courses.follower.location(slot)
            builder.add_stretch(fleet.track(slot), fleet.cars[slot].along, fleet.handover)
        search.add_to_builder()
        if self.rejoin < INFINITY:
            builder.add_stretch(fleet.track(slot), self.rejoin, fleet.track(slot).length)
            status = fleet.path(slot).outcome
        return builder.path(search.road, search.query_filter, start, status)

    @kernel(gil=True)
    def _put_on(self, path: Path) -> None:
        self.fleet.put_on(self.slot, path, self.query.seeks_refuge != 0)
        self.pool.progress[self.slot].length_beyond = self.fleet.track(self.slot).length
        self.pool.wake(self.slot)
        if self.pool.agents[self.slot].course == BY_TRACK:
            self.pool.paths[self.slot], self.pool.requests[self.slot].waypoint = path, 0

    @kernel(gil=True)
    def _set_off(self, path: Path) -> None:
        slot, car = self.slot, self.fleet.car(self.slot)
        goal = path.place(path.point_count - 1)
        if (
            distance(goal.point, car.goal.point) > self.vehicle.radius
            or self.pool.requests[slot].least_left == INFINITY
        ):
            car.least_left, car.stuck, car.failures, car.respite = INFINITY, 0, 0, 0
            self.pool.requests[slot].least_left = path.total_length
        self.courses.begin(slot, BY_TRACK)
        self._put_on(path)
        car.goal, self.pool.progress[slot].target = goal, car.place
        self.pool.progress[slot].next_leg = Vec(0, 0)
        finish_planning(self.pool, slot, self._falls_short(path))

    @kernel(gil=True)
    def _falls_short(self, path: Path) -> Bool:
        """Whether driving the path ends in NO_PATH."""
        shift = distance(path.point(path.point_count - 1), self.query.goal.point)
        if self.pool.requests[self.slot].blocked_formation_size != 0:
            return True
        if path.outcome == COMPLETE:
            return shift > MAX_GOAL_SHIFT * self.vehicle.radius
        is_walled_off: Bool = (
            distance(self.search.goal.point, self.query.goal.point) > self.vehicle.radius
        )
        near = max(self.vehicle.radius, self.pool.progress[self.slot].stop_distance)
        return is_walled_off or shift > near or not is_free(self.query.goal_heading)

    @kernel(gil=True)
    def _is_worth_it(self) -> Bool:
        """At first a car would rather wait than drive a loop through the traffic."""
        car = self.fleet.car(self.slot)
        is_idle: Bool = not self.pool.is_under_way(self.slot)
        if (
            is_idle
            or self.pool.params[self.slot].reverses
            or stays_put(self.fleet, car.other, self.slot)
        ):
            return True
        direct = 0.0 if self.query.seeks_refuge else self.search.plain_cost
        detour = (FIRST_DETOUR + max(car.failures - 2, 0)) * self.fleet.turn_size(self.slot)
        return self.search.route.cost <= direct + detour * self.search.road.least_rate

    @kernel(gil=True)
    def _take_maneuver(self) -> None:
        car = self.fleet.car(self.slot)
        if self.query.seeks_refuge:
            if self.search.route.motions.count > 0:
                self._put_on(self._new_path())
        elif self.pool.agents[self.slot].course == BY_TRACK:
            left = self.fleet.track(self.slot).length - car.along
            self._put_on(self._new_path())
            car.least_left += max(self.fleet.track(self.slot).length - left, 0.0) / 2
            car.failures += car.failures & 1  # what it tries next is another way round

    # For rollback and saving; see `navkit.saving.world_state`.

    @property
    def progress(self) -> tuple[Any, ...]:
        """The slot, the handover, both lists of discs, and the work that the search has had.

        Setting it runs the search again that far.
        """
        discs = _numbers_of(self.obstructions.bodies), _numbers_of(self.obstructions.lane)
        return self.slot, self.fleet.handover, *discs, self.search.spent

    @progress.setter
    def progress(self, progress: tuple[Any, ...]) -> None:
        self.slot, self.fleet.handover, bodies, lane, spent = progress
        _fill_discs(self.obstructions.bodies, bodies)
        _fill_discs(self.obstructions.lane, lane)
        fit = new_vehicle(
            self.pool.backend, self.vehicle.radius, self.vehicle.turning_radius, False
        )
        self.vehicle.radius, self.vehicle.turning_radius = fit.radius, fit.turning_radius
        self._begin_search()
        self.search.advance(Budget(spent))


@kernel(gil=True)
def _copy_discs(source: DiscList, target: DiscList) -> None:
    for index in range(source.count):
        target.push(source.items[index])


@kernel(gil=True)
def _numbers_of(discs: DiscList) -> Any:
    return discs.items.base[: discs.count].copy().view(np.float64)


@kernel(gil=True)
def _fill_discs(discs: DiscList, numbers: Any) -> None:
    items: DiscArray = np.array(numbers).view(DTYPES["Disc"])
    discs.count = 0
    for index in range(items.shape[0]):
        discs.push(items[index])
