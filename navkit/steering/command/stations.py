"""Spreads the agents that have one target round it. Each gets a place of its own, its station.

An agent first heads for the target itself. Once it is near and sees the target, it takes the
nearest free place on the ring round it. If there is none, it waits outside the ring's lane. Now and
then those who wait look again, and a place that has come free goes to whoever is nearest to it.

Two neighbours that are not yet on their stations trade them whenever that lowers the sum of their
walks' squares, so their ways do not cross. One that waits takes a station that it is in the way of.

A car takes a station from where it could stop, and plans its own way there. It never trades.

In a crush, some places cannot be got to. So every try costs an agent patience, and a failure costs
all who wait as well. One that has none left waits where it is until a rival leaves, or more stand
on stations than ever before. That is why a crowd always comes to rest. Once it has, any places that
are still free get a few last calls, one at a time.
"""

import cython

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import along, distance, distance_squared, same
from navkit.map.query.path import Path
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Writable, f64, i32, i64, kernel
from navkit.steering.command.ring_search import RING_ERROR, RING_SLACK, RingSearch, Target
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.lanes import lane_length
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.journey import walk_left
from navkit.steering.follow.side_paths import straight_path
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    AWAITS_STATION,
    BLOCKED,
    DRIVES,
    HAS_STATION,
    KEEPS_PLACE,
    MAX_DRIFT_ALONE,
    MOVING,
    NO_PATH,
    ON_LINK,
    PLANNING,
    RETURNING,
    YIELDING,
    is_walking,
)
from navkit.steering.state_machine import forget_progress, replan, start_moving_to_goal

# Lengths are in radii, beyond the ring.
CLAIM_RANGE = 6.0  # an agent that approaches takes a station from this far
WAITING_RANGE = 4.4  # one that finds none stops here
MAX_CALL_RANGE = 24.0  # one that waits further out first has to come nearer
PARTNER_RANGE = 4.0  # between the centres of two that trade
REVIEW_INTERVAL: i64 = 16  # in steps
TRADE_INTERVAL: i64 = 4
NEAR_STATION = 0.5  # one that is held up this near to its station stays where it is
MIN_GAIN = 2.0  # of a trade, in squared radii
STATION_PATIENCE = 32  # each station that an agent sets off for costs 1,
COST_OF_FAILURE = 10  # and each that it fails to get to costs this
LAST_PATIENCE = 64  # what it may have spent and still get a last call,
COST_OF_LAST_CALL = 6  # each of which costs everybody this
REVIEWS_PER_RECOVERY: i64 = 8  # one that stands on its station regains 1 in this many
TIME_TO_GIVE_UP = 30.0  # in scaled time without getting nearer to its station
WORK_PER_STEP = 200_000  # of `Occupancy.work`; further searches wait for a later step
MAX_PAIRS = 8192  # of traders at one target, that are looked at in one step


@kernel(inline=True)
def _squared(length: f64) -> f64:
    return length * length


@kernel(inline=True)
def has_patience(pool: AgentPool, slot: i32) -> Bool:
    return pool.requests[slot].station_tries < STATION_PATIENCE


@kernel
class Targets:
    """The interface by which `Stations` asks about the orders of one kind."""

    @kernel(gil=True)
    def of(self, slot: i32) -> Target:
        """The agent's target. It is valid until the next call."""
        raise NotImplementedError

    @kernel(gil=True)
    def approach_again(self, slot: i32) -> None:
        """Send the agent toward its target itself."""
        raise NotImplementedError


@kernel
class Stations:
    """In each step call `begin_step`, `attend` for each agent whose target stands, and `review`."""

    pool: AgentPool
    courses: Courses
    fleet: Fleet
    search: RingSearch
    clock: Writable[i64]  # counts steps, also those in which everybody sleeps
    # By `MoveRequest.target_id`: the slots of those who wait, if their review is due in this step.
    waiting: dict[int, list[int]]
    rivals: dict[int, int]  # likewise, how many have that target
    seated: dict[int, int]  # and how many of those stand on stations
    traders: dict[int, list[int]]  # likewise, of those who may trade
    restless: set[int]  # the targets at which somebody has not arrived, if their review is due
    failed: set[int]  # the targets at which somebody has given up its station in this step

    def __init__(self, courses: Courses, fleet: Fleet) -> None:
        self.pool, self.courses, self.search = courses.pool, courses, RingSearch(courses.follower)
        self.waiting, self.rivals, self.seated, self.traders = {}, {}, {}, {}
        self.fleet, self.restless, self.failed = fleet, set(), set()

    @kernel(gil=True)
    def begin_step(self) -> None:
        self.clock += 1
        self.search.taken.work, self.search.taken.is_current = 0, False
        self.waiting.clear()
        self.rivals.clear()
        self.seated.clear()
        self.traders.clear()
        self.restless.clear()
        self.failed.clear()

    @kernel(gil=True)
    def attend(self, slot: i32, target: Target) -> Bool:
        """Give the agent a station if it is time to. Returns whether its goal is seen to."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        is_due: Bool = (self.clock + request.target_id) % REVIEW_INTERVAL == 0
        if is_due:
            self._count(slot, request.target_id)
        if self.fleet.is_car(slot) and self.fleet.cars[slot].is_making_way:
            return True
        if agent.flags & HAS_STATION:
            if self._keeps_station(slot, target, is_due):
                if is_walking(agent) and has_patience(self.pool, slot):
                    self._note_trader(slot)
                elif (
                    agent.state == ARRIVED
                    and self.clock % (REVIEWS_PER_RECOVERY * REVIEW_INTERVAL) == 0
                ):
                    request.station_tries = max(request.station_tries - 1, 0)
                return True
            self.release(slot)
        is_busy: Bool = agent.flags & YIELDING != 0 or agent.state == ON_LINK
        is_free: Bool = not (is_busy or self.fleet.is_fixed(slot))
        if is_free and not agent.flags & AWAITS_STATION:
            self._approach(slot, target)
        elif is_free and is_due:
            self.waiting.setdefault(request.target_id, []).append(slot)
            is_by_ring: Bool = target.gap(agent.position) < target.reach + 2 * agent.radius
            if is_by_ring and has_patience(self.pool, slot) and not agent.flags & DRIVES:
                self._note_trader(slot)
                self._keep_off_stations(slot, target)
        if agent.flags & HAS_STATION:
            return True
        gap = self._waiting_gap(slot, target)
        self.pool.progress[slot].stop_distance = max(gap - target.path_end, 0.0)
        return False

    @kernel(gil=True)
    def _count(self, slot: i32, target_id: i64) -> None:
        agent = cython.address(self.pool.agents[slot])
        is_seated: Bool = agent.flags & HAS_STATION != 0 and agent.state == ARRIVED
        self.rivals[target_id] = self.rivals.get(target_id, 0) + 1
        self.seated[target_id] = self.seated.get(target_id, 0) + is_seated
        if agent.state not in (ARRIVED, NO_PATH):
            self.restless.add(target_id)

    @kernel(gil=True)
    def _note_trader(self, slot: i32) -> None:
        target_id = self.pool.requests[slot].target_id
        is_due: Bool = (self.clock + target_id) % TRADE_INTERVAL == 0
        if is_due and not self.pool.agents[slot].flags & YIELDING:
            self.traders.setdefault(target_id, []).append(slot)

    @kernel(gil=True)
    def _keep_off_stations(self, slot: i32, target: Target) -> None:
        """One that rests between two stations would be pushed from side to side for ever."""
        agent, follower = cython.address(self.pool.agents[slot]), self.courses.follower
        if agent.state != ARRIVED or not self.search.is_on_taken_place(slot):
            return
        start = follower.location(slot)
        outside = along(
            agent.position, target.outward(agent.position), WAITING_RANGE * agent.radius
        )
        end = follower.wall_query.place_of(follower.slide(start, outside, agent.radius))
        if distance(end.point, agent.position) > agent.radius:
            self.pool.requests[slot].station_tries += 1
            start_moving_to_goal(self.pool, slot)
            self.courses.start_path(
                slot, straight_path(self.pool.place_of(slot), end, self.pool.backend)
            )
            self.pool.progress[slot].length_beyond = self.pool.progress[slot].stop_distance

    @kernel(inline=True)
    def _waiting_gap(self, slot: i32, target: Target) -> f64:
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & AWAITS_STATION:
            return target.reach + WAITING_RANGE * agent.radius
        return target.touching

    @kernel(gil=True)
    def _keeps_station(self, slot: i32, target: Target, is_due: Bool) -> Bool:
        """One that has lost its way there takes a station anew, which gives it a new way."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        if (
            is_due
            and is_walking(agent)
            and self.pool.progress[slot].fruitless_time > TIME_TO_GIVE_UP
        ):
            request.station_tries += COST_OF_FAILURE
            self.failed.add(request.target_id)
            return False
        is_car: Bool = agent.flags & DRIVES != 0
        is_stopped: Bool = agent.state in (ARRIVED, BLOCKED, NO_PATH)
        if is_car and is_stopped and not self._parks_in_reach(slot, target):
            request.station_tries += COST_OF_FAILURE
            return False
        if agent.state == ARRIVED:
            if not (is_car or self._stands_on_station(slot)):
                return False
            follower = self.courses.follower
            if is_due and not target.is_seen_from(follower.location(slot), follower):
                return False
        has_way: Bool = agent.state in (MOVING, ARRIVED) or (is_car and agent.state == PLANNING)
        return has_way and target.is_in_reach(request.goal, RING_SLACK * agent.radius)

    @kernel(gil=True)
    def _parks_in_reach(self, slot: i32, target: Target) -> Bool:
        """A car that has come to rest off its station makes do with that place, if it can."""
        agent = cython.address(self.pool.agents[slot])
        if agent.state != ARRIVED:
            return False
        if distance(agent.position, self.pool.requests[slot].goal) < MAX_DRIFT_ALONE * agent.radius:
            return True
        if not target.is_in_reach(agent.position, RING_ERROR * agent.radius):
            return False
        self._move_station_here(slot)
        return True

    @kernel(gil=True)
    def _stands_on_station(self, slot: i32) -> Bool:
        """A walker that others have stopped just short of its station makes do with that place."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        if 0 < request.settled_radius < NEAR_STATION * agent.radius:
            request.settled_radius = 0
            self._move_station_here(slot)
        return request.settled_radius == 0 and agent.flags & KEEPS_PLACE != 0

    @kernel(gil=True)
    def _move_station_here(self, slot: i32) -> None:
        self.pool.set_goal(slot, self.pool.place_of(slot))
        self.search.taken.update(slot)

    @kernel(gil=True)
    def release(self, slot: i32) -> None:
        """Take any station from the agent. The caller then gives it a goal."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & HAS_STATION:
            agent.flags &= ~(HAS_STATION | KEEPS_PLACE | RETURNING)
            self.search.taken.update(slot)
        agent.flags &= ~AWAITS_STATION

    @kernel(gil=True)
    def _approach(self, slot: i32, target: Target) -> None:
        agent = cython.address(self.pool.agents[slot])
        if not has_patience(self.pool, slot):
            agent.flags |= AWAITS_STATION
        if self._is_spent() or agent.flags & AWAITS_STATION:
            return
        if self._begin(slot, target, CLAIM_RANGE) and self.search.enters_in_sight():
            if self.search.find():
                self._send_mover()
        elif agent.state not in (ARRIVED, NO_PATH):
            return
        agent.flags |= 0 if agent.flags & HAS_STATION else AWAITS_STATION

    @kernel(gil=True)
    def _begin(self, slot: i32, target: Target, claim_range: f64) -> Bool:
        agent, start = cython.address(self.pool.agents[slot]), self._stopping_place(slot)
        beyond = claim_range * agent.radius + 2 * self.pool.params[slot].turning_radius
        is_near: Bool = target.gap(start.point) < target.reach + beyond
        return is_near and self.search.begin(slot, start, target)

    @kernel(gil=True)
    def _stopping_place(self, slot: i32) -> Location:
        follower = self.courses.follower
        location = follower.location(slot)
        if not self.fleet.is_car(slot) or self.fleet.cars[slot].speed == 0:
            return location
        place = self.fleet.place_at(slot, self.fleet.cars[slot].stop_point)
        return follower.wall_query.locate_at(place, place.point)

    @kernel(inline=True)
    def claim_range(self, slot: i32) -> f64:
        """How far beyond the ring an agent may be, at the most, when it takes a station."""
        agent = cython.address(self.pool.agents[slot])
        ahead = lane_length(self.fleet, slot) if agent.flags & DRIVES else 0.0
        return CLAIM_RANGE * agent.radius + ahead

    @kernel(inline=True)
    def _is_spent(self) -> Bool:
        return self.search.taken.work >= WORK_PER_STEP

    @kernel(gil=True)
    def _send_mover(self) -> None:
        """Make the place that has just been found the goal of the search's mover."""
        self.pool.requests[self.search.slot].station_tries += self.search.mover != self.search.slot
        if self.search.is_car:
            self._drive_to(self.search.mover, self.search.place())
        else:
            self._send(self.search.mover, self.search.way())

    @kernel(gil=True)
    def _assign(self, slot: i32, station: Position) -> None:
        agent = cython.address(self.pool.agents[slot])
        agent.flags = agent.flags & ~(AWAITS_STATION | RETURNING) | HAS_STATION
        self.pool.set_goal(slot, station)
        self.pool.set_gather_radius(slot, 0)
        self.pool.requests[slot].station_tries += 1
        forget_progress(self.pool, slot)
        self.pool.progress[slot].stop_distance = 0
        self.search.taken.update(slot)

    @kernel(gil=True)
    def _drive_to(self, slot: i32, station: Location) -> None:
        agent = cython.address(self.pool.agents[slot])
        self._assign(slot, self.courses.follower.wall_query.place_of(station))
        if agent.state != ARRIVED or not same(agent.position, station.point):
            replan(self.pool, slot)

    @kernel(gil=True)
    def _send(self, slot: i32, path: Path) -> None:
        """Make the path's end the agent's station."""
        agent, place = cython.address(self.pool.agents[slot]), path.place(path.point_count - 1)
        self._assign(slot, place)
        if (
            agent.state == ARRIVED
            and distance(agent.position, place.point) < MAX_DRIFT_ALONE * agent.radius
        ):
            agent.flags, self.pool.requests[slot].settled_radius = agent.flags | KEEPS_PLACE, 0
            self.courses.rest_here(slot)
        else:
            start_moving_to_goal(self.pool, slot)
            self.courses.start_path(slot, path)

    @kernel(gil=True)
    def review(self, agents: Targets, things: Targets) -> None:
        for target_id, slots in self.traders.items():
            self._trade_among(slots, agents if target_id >= 0 else things)
        for target_id, slots in self.waiting.items():
            targets = agents if target_id >= 0 else things
            patient = self._those_with_patience(slots, target_id)
            if target_id not in self.restless and self._make_last_call(slots, targets):
                continue
            if patient:
                self._call_up(patient, targets)

    @kernel(gil=True)
    def _make_last_call(self, slots: list[int], targets: Targets) -> Bool:
        """Those who have lost patience look for a place in turn. Returns whether one was found."""
        slot: i32
        called = []
        for slot in slots:
            if STATION_PATIENCE <= self.pool.requests[slot].station_tries < LAST_PATIENCE:
                called.append(slot)
        if not called or self._is_spent():
            return False
        slot = called[self.clock // REVIEW_INTERVAL % len(called)]
        if not (self._finds_place(slot, targets) and self._send_nearest(called, targets)):
            return False
        for slot in called:
            self.pool.requests[slot].station_tries += COST_OF_LAST_CALL
        return True

    @kernel(gil=True)
    def _those_with_patience(self, slots: list[int], target_id: i64) -> list[int]:
        rivals: i32 = self.rivals[target_id]
        seated: i32 = self.seated[target_id]
        patient = []
        slot: i32
        for slot in slots:
            request = cython.address(self.pool.requests[slot])
            if target_id in self.failed and has_patience(self.pool, slot):
                request.station_tries += COST_OF_FAILURE
            if rivals < request.rivals:
                request.station_tries = request.most_seated = 0
            elif seated > request.most_seated:
                request.station_tries = min(
                    request.station_tries, STATION_PATIENCE - COST_OF_FAILURE
                )
            request.rivals, request.most_seated = rivals, max(seated, request.most_seated)
            if has_patience(self.pool, slot) and not self.pool.agents[slot].flags & HAS_STATION:
                patient.append(slot)
        return patient

    @kernel(gil=True)
    def _trade_among(self, slots: list[int], targets: Targets) -> None:
        slot: i32
        owner: i32
        count: i64 = len(slots)
        turns: i64 = min(count, MAX_PAIRS // count + 1)
        for turn in range(turns):
            slot = slots[(self.clock // TRADE_INTERVAL * turns + turn) % count]
            for owner in slots:
                if self._gains_by_trade(slot, owner) and not self._is_spent():
                    self._trade(slot, owner, targets)

    @kernel(inline=True)
    def _gains_by_trade(self, slot: i32, owner: i32) -> Bool:
        """Whether the agent should have the owner's station, and the owner any that it has."""
        agent, other = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.agents[owner]),
        )
        here, there, reach = agent.position, other.position, PARTNER_RANGE * agent.radius
        if distance_squared(here, there) > reach * reach or not other.flags & HAS_STATION:
            return False
        own, its = self.pool.requests[slot].goal, self.pool.requests[owner].goal
        gain = distance_squared(there, its) - distance_squared(here, its)
        if agent.flags & HAS_STATION:
            gain += distance_squared(here, own) - distance_squared(there, own)
        is_alike: Bool = agent.radius == other.radius or not agent.flags & HAS_STATION
        return (
            is_alike
            and agent.radius <= other.radius
            and gain > MIN_GAIN * agent.radius * agent.radius
        )

    @kernel(gil=True)
    def _trade(self, slot: i32, owner: i32, targets: Targets) -> None:
        """An owner that gets no station in return looks for another in the next step."""
        own, its = self.pool.requests[slot].goal, self.pool.requests[owner].goal
        has_station: Bool = self.pool.agents[slot].flags & HAS_STATION != 0
        if not self._finds_way(slot, its, targets):
            return
        way, gain = self.search.way(), _squared(walk_left(self.pool, owner))
        gain -= _squared(way.total_length)  # straight lines mislead at a thin wall
        if has_station:
            if not self._finds_way(owner, own, targets):
                return
            its_way = self.search.way()
            gain += _squared(walk_left(self.pool, slot)) - _squared(its_way.total_length)
        if gain <= 0:
            return
        if has_station:
            self._send(owner, its_way)
        else:
            self.release(owner)
            targets.approach_again(owner)
        self._send(slot, way)

    @kernel(gil=True)
    def _finds_way(self, slot: i32, place: Vec, targets: Targets) -> Bool:
        target = targets.of(slot)
        is_suitable = target.is_in_reach(place, RING_SLACK * self.pool.agents[slot].radius)
        return (
            is_suitable
            and self._begin(slot, target, MAX_CALL_RANGE)
            and self.search.find_way_to(place)
        )

    @kernel(gil=True)
    def _call_up(self, slots: list[int], targets: Targets) -> None:
        """Give free places to some who wait for one target, until a search finds none.

        The first in the queue searches. So does one other in turn, who may see more of the ring.
        """
        turn: i32 = slots[self.clock // REVIEW_INTERVAL % len(slots)]
        while slots and self._offer(self._first_of(slots), slots, targets):
            pass
        if turn in slots and self._finds_place(turn, targets):
            self._offer(turn, slots, targets)

    @kernel(gil=True)
    def _offer(self, scout: i32, slots: list[int], targets: Targets) -> Bool:
        """Have one look for a place, and send whoever is nearest. Returns whether one left."""
        if self._is_spent():
            return False
        is_at_ring = self._begin(scout, targets.of(scout), MAX_CALL_RANGE)
        if is_at_ring and self.search.find():
            is_sent: Bool = self._send_nearest(slots, targets) and self.search.mover in slots
            if is_sent:
                slots.remove(self.search.mover)
            return is_sent
        is_shut_out: Bool = not (is_at_ring and self.search.enters_in_sight())
        if is_shut_out and self.pool.agents[scout].state == ARRIVED:
            self.pool.requests[scout].station_tries += COST_OF_FAILURE
            targets.approach_again(scout)
        return False

    @kernel(gil=True)
    def _finds_place(self, slot: i32, targets: Targets) -> Bool:
        return self._begin(slot, targets.of(slot), MAX_CALL_RANGE) and self.search.find()

    @kernel(gil=True)
    def _send_nearest(self, slots: list[int], targets: Targets) -> Bool:
        """A scout has found a place. Send the nearest, if it finds one too, or else the scout."""
        scout, nearest = self.search.slot, self._nearest_of(slots, self.search.place().point)
        is_for_other: Bool = nearest != scout and self.search.mover == scout
        if is_for_other and not (
            self._finds_place(nearest, targets) or self._finds_place(scout, targets)
        ):
            return False
        self._send_mover()
        return True

    @kernel(gil=True)
    def _first_of(self, slots: list[int]) -> i32:
        """The one with the shortest walk left."""
        first, least = slots[0], INFINITY
        slot: i32
        for slot in slots:
            agent = cython.address(self.pool.agents[slot])
            left = (
                walk_left(self.pool, slot)
                if is_walking(agent)
                else self.pool.requests[slot].settled_radius
            )
            if left < least and agent.state != NO_PATH:
                first, least = slot, left
        return first

    @kernel(gil=True)
    def _nearest_of(self, slots: list[int], point: Vec) -> i32:
        nearest, least = slots[0], INFINITY
        slot: i32
        for slot in slots:
            if (squared := distance_squared(self.pool.agents[slot].position, point)) < least:
                nearest, least = slot, squared
        return nearest
