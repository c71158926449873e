"""Spreads the agents that have one target round it. Each gets a place of its own, its station.

An agent first heads for the target itself. Once it is near and sees the target, it takes the
nearest free place on the ring round it. If there is none, it waits outside the ring's lane. Now and
then those who wait look again, and a place that has come free goes to whoever is nearest to it.

Two neighbours that are not yet on their stations trade them whenever that lowers the sum of their
walks' squares, so their ways do not cross. One that waits takes a station that it is in the way of.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance, distance_squared
from navkit.native import INFINITY, Bool, Writable, f64, i32, i64, kernel
from navkit.steering.command.ring_search import RingSearch, Target, is_in_reach
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.journey import walk_left
from navkit.steering.follow.side_paths import straight_path
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    AWAITS_STATION,
    DRIVES,
    HAS_STATION,
    IMMOVABLE,
    KEEPS_PLACE,
    MAX_DRIFT_ALONE,
    MOVING,
    NO_PATH,
    ON_LINK,
    RETURNING,
    YIELDING,
    is_walking,
)
from navkit.steering.state_machine import start_moving_to_goal

# Lengths are in radii, beyond the ring.
CLAIM_RANGE = 6.0  # an agent that approaches takes a station from this far
WAITING_RANGE = 4.4  # one that finds none stops here
MAX_CALL_RANGE = 24.0  # one that waits further out first has to come nearer
PARTNER_RANGE = 4.0  # between the centres of two that trade
REVIEW_INTERVAL: i64 = 16  # in steps
TRADE_INTERVAL: i64 = 4
MIN_GAIN = 2.0  # of a trade, in squared radii
SEARCHES_PER_STEP = 32  # further searches wait for a later step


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
    search: RingSearch
    clock: Writable[i64]  # counts steps, also those in which everybody sleeps
    searches: i32  # in this step
    # By `MoveRequest.target_id`: the slots of those who wait, if their review is due in this step.
    waiting: dict[int, list[int]]
    traders: dict[int, list[int]]  # likewise, of those who may trade

    def __init__(self, courses: Courses) -> None:
        self.pool, self.courses, self.search = courses.pool, courses, RingSearch(courses.follower)
        self.waiting, self.traders = {}, {}

    @kernel(gil=True)
    def begin_step(self) -> None:
        self.clock += 1
        self.searches, self.search.taken.is_current = 0, False
        self.waiting.clear()
        self.traders.clear()

    @kernel(gil=True)
    def attend(self, slot: i32, target: Target) -> Bool:
        """Give the agent a station if it is time to. Returns whether it has one."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        is_due: Bool = (self.clock + request.target_id) % REVIEW_INTERVAL == 0
        if agent.flags & HAS_STATION:
            if self._keeps_station(slot, target, is_due):
                if is_walking(agent):
                    self._note_trader(slot)
                return True
            self.release(slot)
        is_free: Bool = not agent.flags & (IMMOVABLE | YIELDING) and agent.state != ON_LINK
        if is_free and not agent.flags & AWAITS_STATION:
            self._approach(slot, target)
        elif is_free and is_due:
            self.waiting.setdefault(request.target_id, []).append(slot)
            if target.gap(agent.position) < target.reach + 2 * agent.radius:
                self._note_trader(slot)
                self._keep_off_stations(slot, target)
        if agent.flags & HAS_STATION:
            return True
        gap = self._waiting_gap(slot, target)
        self.pool.progress[slot].stop_distance = max(gap - target.path_end, 0.0)
        return False

    @kernel(gil=True)
    def _note_trader(self, slot: i32) -> None:
        target_id = self.pool.requests[slot].target_id
        if (self.clock + target_id) % TRADE_INTERVAL == 0 and not self.pool.agents[
            slot
        ].flags & YIELDING:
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
        return target.reach if agent.flags & DRIVES else target.touching  # a car takes no station

    @kernel(gil=True)
    def _keeps_station(self, slot: i32, target: Target, is_due: Bool) -> Bool:
        """One that has lost its way there takes a station anew, which gives it a new way."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        if agent.state == ARRIVED:
            if request.settled_radius > 0 or not agent.flags & KEEPS_PLACE:
                return False
            if is_due:
                location = self.courses.follower.location(slot)
                if not target.is_seen_from(location, self.courses.follower.wall_query):
                    return False
        return agent.state in (MOVING, ARRIVED) and is_in_reach(target, request.goal, agent.radius)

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
        if self.searches >= SEARCHES_PER_STEP:
            return
        if self._begin(slot, target, CLAIM_RANGE):
            if self._find():
                self._send_mover()
        elif agent.state not in (ARRIVED, NO_PATH):
            return
        agent.flags |= 0 if agent.flags & HAS_STATION else AWAITS_STATION

    @kernel(gil=True)
    def _begin(self, slot: i32, target: Target, claim_range: f64) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        is_near: Bool = target.gap(agent.position) < target.reach + claim_range * agent.radius
        return is_near and self.search.begin(slot, target)

    @kernel(gil=True)
    def _find(self) -> Bool:
        self.searches += 1
        return self.search.find()

    @kernel(gil=True)
    def _send_mover(self) -> None:
        """Make the place that has just been found the goal of the search's mover."""
        slot, path = self.search.mover, self.search.way()
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        place = path.place(path.point_count - 1)
        agent.flags = agent.flags & ~(AWAITS_STATION | RETURNING) | HAS_STATION
        self.pool.set_goal(slot, place)
        self.pool.set_gather_radius(slot, 0)
        self.pool.progress[slot].stop_distance = 0
        self.search.taken.update(slot)
        if (
            agent.state == ARRIVED
            and distance(agent.position, place.point) < MAX_DRIFT_ALONE * agent.radius
        ):
            agent.flags, request.settled_radius = agent.flags | KEEPS_PLACE, 0
            self.courses.rest_here(slot)
        else:
            start_moving_to_goal(self.pool, slot)
            self.courses.start_path(slot, path)

    @kernel(gil=True)
    def review(self, agents: Targets) -> None:
        for slots in self.traders.values():
            self._trade_among(slots, agents)
        for slots in self.waiting.values():
            self._call_up(slots, agents)

    @kernel(gil=True)
    def _trade_among(self, slots: list[int], targets: Targets) -> None:
        slot: i32
        owner: i32
        for slot in slots:
            for owner in slots:
                if self._gains_by_trade(slot, owner) and self.searches < SEARCHES_PER_STEP:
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
        """Each searches again, while the other's place is kept for it."""
        if not is_in_reach(
            targets.of(slot), self.pool.requests[owner].goal, self.pool.agents[slot].radius
        ):
            return
        if self.pool.agents[slot].flags & HAS_STATION:
            self.pool.set_goal(owner, self.pool.goal(slot))
            self.search.taken.update(owner)
        else:
            self.release(owner)
        self._claim_anew(slot, targets)
        self._claim_anew(owner, targets)

    @kernel(gil=True)
    def _claim_anew(self, slot: i32, targets: Targets) -> None:
        self.release(slot)
        if self._begin(slot, targets.of(slot), MAX_CALL_RANGE) and self._find():
            self._send_mover()
        if not self.pool.agents[slot].flags & HAS_STATION:
            targets.approach_again(slot)

    @kernel(gil=True)
    def _call_up(self, slots: list[int], targets: Targets) -> None:
        """Give free places to some who wait for one target, until a search finds none.

        The first in the queue searches. So does one other in turn, who may see more of the ring.
        """
        turn: i32 = slots[self.clock // REVIEW_INTERVAL % len(slots)]
        while slots and self._offer(self._first_of(slots), slots, targets):
            pass
        if turn in slots and self._begin(turn, targets.of(turn), MAX_CALL_RANGE):
            self._offer(turn, slots, targets)

    @kernel(gil=True)
    def _offer(self, scout: i32, slots: list[int], targets: Targets) -> Bool:
        """Have one look for a place, and send whoever is nearest. Returns whether one left."""
        if self.searches >= SEARCHES_PER_STEP:
            return False
        if not self._begin(scout, targets.of(scout), MAX_CALL_RANGE):
            if self.pool.agents[scout].state == ARRIVED:
                targets.approach_again(scout)
            return False
        if not self._find():
            return False
        nearest = self._nearest_of(slots, self.search.place().point)
        if nearest != scout and self.search.mover == scout:
            is_found: Bool = (
                self._begin(nearest, targets.of(nearest), MAX_CALL_RANGE) and self._find()
            )
            if not (
                is_found or (self._begin(scout, targets.of(scout), MAX_CALL_RANGE) and self._find())
            ):
                return False
        self._send_mover()
        if self.search.mover != self.search.slot:
            return False
        slots.remove(self.search.mover)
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
