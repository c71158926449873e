"""The cars' part of a step. It runs once the walkers have chosen their moves, and may change those.

Each car lays out its lane, finds where it has to stop for other cars and for walkers, and moves
along its track at the speed that this leaves it.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, distance_squared, same, segment_distance_squared
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel, perf_counter
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import MAX_OVERLAP, Moves
from navkit.steering.command.orders import Orders
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.gridlock import Gridlock
from navkit.steering.drive.jams import Jams
from navkit.steering.drive.lanes import CarLanes, lane_length
from navkit.steering.drive.pedestrians import Pedestrians
from navkit.steering.drive.precedence import Precedence
from navkit.steering.drive.records import Lane
from navkit.steering.drive.speed import Throttle
from navkit.steering.follow.journey import level_share
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BY_TRACK,
    DRIVES,
    GOAL_MOVED,
    HAS_TARGET,
    KEEPS_PLACE,
    NOBODY,
    ON_LINK,
    PLANNING,
    has_moving_goal,
)
from navkit.steering.state_machine import replan
from navkit.steering.step.local_steering import LocalSteering
from navkit.vehicles.motions import is_free
from navkit.vehicles.trigonometry import whole_below

# Lengths are in radii.
LOOKOUT_INTERVAL: i64 = 3  # in steps: how often a car looks at other cars' lanes,
SHORT_DRIVE = 0.25  # if it goes no further than this in one
HURRIED_INTERVAL: i64 = 12
STOP_POINT_PACE = 2.0  # in speeds: how fast the stop point of a car that speeds up runs ahead
LEAST_STEP = 2.5  # in times that laying out the lanes takes
COURTESY_INTERVAL: i64 = 32  # how often one that stands looks for walkers that it holds up
MAX_STRAY = 0.5  # how far another engine may leave a car off its track
WALL_ROOM = 0.9  # a track is given up if a wall has come nearer than this
AT_THE_LINE = 1e-4  # it is there once this near
LEAST_PACE = 0.1  # of its top speed: a formation slows it no further


@kernel
class Traffic:
    """`Crowd` calls `longest_lane` before it picks the agents of a step, and then `drive_all`."""

    pool: AgentPool
    orders: Orders
    fleet: Fleet
    lanes: CarLanes
    precedence: Precedence
    gridlock: Gridlock
    pedestrians: Pedestrians
    jams: Jams
    throttle: Throttle
    moves_agents: Bool  # false if a step sets only velocities
    steering: LocalSteering  # this and the next three belong to the step
    grid: BodyGrid
    moves: Moves
    dt: f64
    least_time: f64  # in seconds: about what a step takes, however hurried
    interval: i64  # in steps, between a car's looks at the others

    def __init__(self, orders: Orders, moves_agents: Bool) -> None:
        self.pool, self.orders, self.fleet = orders.pool, orders, orders.fleet
        self.lanes = CarLanes(self.fleet, orders.courses.follower)
        self.precedence, self.pedestrians = Precedence(self.lanes), Pedestrians(self.lanes)
        self.gridlock = Gridlock(self.lanes)
        self.jams, self.throttle, self.moves_agents = Jams(self.fleet), Throttle(), moves_agents

    @kernel(gil=True)
    def longest_lane(self) -> f64:
        """How far from a car the sleeping bodies have to take part in the next step."""
        longest = 0.0
        for slot in range(len(self.fleet.paths)):
            if self.fleet.is_car(slot):
                reach = lane_length(self.fleet, slot) + 4 * self.pool.max_radius_ever
                longest = max(longest, reach)
        return longest

    @kernel(gil=True)
    def drive_all(self, steering: LocalSteering, deadline: f64) -> None:
        """Set the cars' ends in `Moves`. Past the deadline, they look at each other less often."""
        self.steering = self.pedestrians.steering = steering
        self.grid = self.precedence.grid = self.pedestrians.grid = steering.grid
        self.moves, self.dt = steering.moves, steering.dt
        began = perf_counter()
        self.lanes.clear()
        for member in range(steering.active_set.count):
            slot = steering.active_set.slots[member]
            if self.pool.agents[slot].flags & DRIVES:
                self._check_track(slot)
                self.lanes.add(slot, self.grid.places[member], self.dt)
        if self.lanes.count > 0:
            self.lanes.sort()
        self.interval, self.least_time = LOOKOUT_INTERVAL, LEAST_STEP * (perf_counter() - began)
        for index in range(self.lanes.count):
            if index % 16 == 15 and deadline < INFINITY and perf_counter() > deadline:
                self.interval = HURRIED_INTERVAL
            lane = self.lanes.lane(index)
            if self.fleet.is_parked(lane.slot):
                self._stand(lane.slot)
            else:
                self.grid.bodies[lane.body].must_stay_awake = True
                self._drive(index)
            if (self.pool.steps + lane.slot) % COURTESY_INTERVAL == 0:
                self._look_for_blocked_walkers(lane)

    @kernel(gil=True)
    def _look_for_blocked_walkers(self, lane: Pointer[Lane]) -> None:
        if self.fleet.cars[lane.slot].speed == 0:
            walker = self.pedestrians.blocked_by(lane)
            if walker != NOBODY:
                self.jams.let_walker_pass(lane.slot, walker)

    @kernel(gil=True)
    def _check_track(self, slot: i32) -> None:
        """Derail a car that the game has moved or turned."""
        self.fleet.enrol(slot)
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        agent.flags &= ~KEEPS_PLACE  # nobody pushes it off
        if not self.moves_agents and distance(car.place, agent.position) < MAX_STRAY * agent.radius:
            car.place = agent.position
        is_lost: Bool = agent.course == BY_TRACK and self.fleet.paths[slot] is None
        if is_lost or not self.fleet.is_as_left(slot) or agent.state == ON_LINK:
            self._derail(slot)

    @kernel(gil=True)
    def _derail(self, slot: i32) -> None:
        self.fleet.derail(slot)
        if self.pool.agents[slot].course == BY_TRACK:
            self.pool.drop_course(slot)
            replan(self.pool, slot)

    @kernel(gil=True)
    def _stand(self, slot: i32) -> None:
        car = self.fleet.car(slot)
        car.speed, car.stop_point, car.blocker = 0, car.along, NOBODY
        self.pool.progress[slot].target = car.place

    @kernel(gil=True)
    def _drive(self, index: i32) -> None:
        lane = self.lanes.lane(index)
        slot, car = lane.slot, self.fleet.car(lane.slot)
        end = self.fleet.end_of(slot)
        if car.along >= end - AT_THE_LINE * self.pool.agents[slot].radius and car.speed == 0:
            self._stand(slot)
            self._end_drive(slot)
            return
        stop_line = min(end, self._look_out(index))
        if self.fleet.planning_slot == slot:
            stop_line = min(stop_line, self.fleet.handover)
        before = car.along
        self._move(lane, stop_line)
        if self.fleet.paths[slot] is not None:
            self._note_progress(slot, end, car.along - before)

    @kernel(gil=True)
    def _look_out(self, index: i32) -> f64:
        """Find whom the car waits for. Returns how far along its track it may go."""
        lane = self.lanes.lane(index)
        slot, car = lane.slot, self.fleet.car(lane.slot)
        agent = cython.address(self.pool.agents[slot])
        is_due: Bool = (
            (self.pool.steps + slot) % self.interval == 0
            or agent.max_speed * self.dt > SHORT_DRIVE * agent.radius
            or car.along == 0  # its track is new
        )
        if is_due:
            self.precedence.review(index)
            self._keep_way_out(index)
            car.blocker, car.stop_line = self.precedence.blocker, self.precedence.stop_line
        self.pedestrians.clear_lane(lane)
        is_walker: Bool = self.pedestrians.stop_line < car.stop_line
        if is_due and is_walker:
            car.blocker = self.pedestrians.blocker
        if is_due and car.blocker != NOBODY and (agent.course == BY_TRACK or car.is_making_way):
            is_oncoming: Bool = self.precedence.is_oncoming and not is_walker
            self.jams.deal_with(slot, is_oncoming, is_walker or self.precedence.is_in_the_way)
        return min(car.stop_line, self.pedestrians.stop_line)

    @kernel(gil=True)
    def _keep_way_out(self, index: i32) -> None:
        """Stop a car that cannot reverse, if by its next look it might be past its last way out."""
        slot = self.lanes.items[index].slot
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        if self.pool.params[slot].reverses or self.precedence.stop_line <= car.stop_point:
            return
        reach = max(agent.radius / 2, STOP_POINT_PACE * car.speed * self.dt * self.interval)
        along = min(car.stop_point + reach, self.precedence.stop_line, self.fleet.end_of(slot))
        blocker = self.gridlock.blocker_at(index, along)
        if blocker != NOBODY:
            self.precedence.halt_for(slot, blocker)

    @kernel(gil=True)
    def _move(self, lane: Pointer[Lane], stop_line: f64) -> None:
        slot, car = lane.slot, self.fleet.car(lane.slot)
        if self.fleet.paths[slot] is None:
            return
        agent, track = cython.address(self.pool.agents[slot]), self.fleet.track(slot)
        least = 0.0 if agent.flags & HAS_TARGET else LEAST_PACE * agent.max_speed
        top_speed = min(agent.max_speed, max(self.pool.progress[slot].speed_limit, least))
        top_speed *= level_share(self.pool.params[slot].footing, agent.heading)
        self.throttle.select(track, self.pool.params[slot], top_speed, self.dt)
        has_just_halted: Bool = car.speed == 0 and not same(agent.velocity, Vec(0, 0))
        if has_just_halted or stop_line < car.along + AT_THE_LINE * agent.radius:
            stop_line = car.along
        speed = self.throttle.next_speed(car, stop_line)
        wanted = car.along + speed * self.dt
        reached = self.throttle.next_halt(car, wanted + AT_THE_LINE * agent.radius * (speed > 0))
        is_halt: Bool = reached < wanted + AT_THE_LINE * agent.radius * (speed > 0)
        reached = reached if is_halt else wanted
        pose = track.pose_at(reached, track.leg_at(reached, car.leg))
        touched: i32 = (
            NOBODY if reached == car.along else self._first_touched(lane.body, pose.point)
        )
        if reached == car.along or touched != NOBODY:
            car.speed, car.stop_point = 0, car.along
            if touched != NOBODY and (agent.course == BY_TRACK or car.is_making_way):
                car.blocker = touched
                self.jams.deal_with(slot, False, True)
            return
        end = self._roll_to(slot, reached)
        if end.cell == NOWHERE:
            self._derail(slot)
            return
        self.moves.ends[lane.body], self.moves.end_cells[lane.body] = end.point, end.cell
        car.place, car.speed = end.point, 0.0 if is_halt else speed
        car.heading = agent.heading = pose.heading
        car.along, car.leg = reached, track.leg_at(reached, car.leg)
        car.stop_point = self.throttle.stop_point(car)

    @kernel(gil=True)
    def _first_touched(self, index: i32, end: Vec) -> i32:
        """The slot of a body in the way of the move that the lane did not show, or NOBODY."""
        body, nearby = cython.address(self.grid.bodies[index]), self.steering.nearby
        reach = distance(body.position, end) + self.steering.closing(body)
        nearby.find_within(index, body.radius + self.grid.largest + reach)
        for near in range(nearby.count):
            other = cython.address(self.grid.bodies[nearby.found[near]])
            if self.fleet.slips_through(body.slot, other.slot):
                continue
            touching, place = body.radius + other.radius, other.position
            if other.flags & DRIVES:
                place = self.moves.ends[nearby.found[near]]
            else:
                touching *= 1 - MAX_OVERLAP
            least = min(touching * touching, 0.99999 * distance_squared(body.position, place))
            if segment_distance_squared(body.position, end, place) < least:
                return other.slot
        return NOBODY

    @kernel(gil=True)
    def _roll_to(self, slot: i32, reached: f64) -> Location:
        """Where the car gets to. Its cell is NOWHERE if an edit has put a wall in the way."""
        follower, radius = self.steering.follower, self.pool.agents[slot].radius
        location, start = follower.location(slot), self.fleet.cars[slot].along
        room = self.pool.backend.effective_radius(WALL_ROOM * radius)
        parts = 1 + whole_below(min(4 * (reached - start) / radius, 1e4))
        for part in range(parts - 1, -1, -1):
            point = self.fleet.pose_at(slot, reached - (reached - start) * part / parts).point
            if follower.wall_query.cast(location, point, room).fraction < 1:
                return Location(point, NOWHERE)
            location = Location(point, follower.wall_query.gathered_cell(point))
            if location.cell == NOWHERE:
                break
        return location

    @kernel(gil=True)
    def _note_progress(self, slot: i32, end: f64, moved: f64) -> None:
        """Keep up what the rest of steering reads of an agent's course."""
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        progress, track = cython.address(self.pool.progress[slot]), self.fleet.track(slot)
        progress.target, progress.length_beyond = car.place, track.length - car.along
        self.jams.note_progress(slot, moved, self.dt)
        if agent.course != BY_TRACK:
            return
        self.pool.requests[slot].waypoint = min(car.leg + 1, track.last)
        if agent.state == PLANNING or car.is_making_way:
            return
        if agent.flags & GOAL_MOVED:
            self.orders.pursuits.aim_again(slot)
            return
        # The next order is planned from where the car would stop, so it need not stop.
        is_due: Bool = car.stop_point >= end - min(2 * moved, agent.radius / 2)
        may_roll_on: Bool = is_free(self.pool.requests[slot].goal_heading)
        if progress.has_next_order and is_due and may_roll_on and not has_moving_goal(progress):
            self.orders.courses.arrive(slot)

    @kernel(gil=True)
    def _end_drive(self, slot: i32) -> None:
        """The car stands at the end of its track."""
        agent, car = cython.address(self.pool.agents[slot]), self.fleet.car(slot)
        if car.is_making_way:
            self.jams.wait_in_refuge(slot)
        elif agent.course != BY_TRACK:
            if self.fleet.planning_slot != slot:
                self.fleet.derail(slot)
        elif not has_moving_goal(cython.address(self.pool.progress[slot])):
            is_on_goal: Bool = distance(car.place, car.goal.point) < MAX_STRAY * agent.radius
            self.pool.requests[slot].settled_radius = (
                0.0 if is_on_goal else distance(car.place, car.goal.point)
            )
            self.orders.courses.arrive(slot)
            agent.flags &= ~KEEPS_PLACE
