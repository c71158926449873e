"""Lets an agent arrive near its goal, when others have left it no room on the goal itself.

Many agents may be sent to one point. Each arrives when it touches one that has arrived there, once
it is within the space that they all need, or can get no nearer. An agent with a goal of its own
stops short of it only if the body that stands there will not leave. Passengers who wait on a manual
link are joined in the same way.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, dot, sub
from navkit.native import Bool, Pointer, f64, fabs, i32, kernel
from navkit.steering.avoid.contacts import MAX_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.standing import JOINING_GAP
from navkit.steering.follow.claims import stands_against
from navkit.steering.follow.follower import PathFollower, is_on_last_leg
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    BOARDED,
    DRIVES,
    HAS_STATION,
    HAS_TARGET,
    IMMOVABLE,
    KEEPS_PLACE,
    MAX_DRIFT_IN_CROWD,
    NO_COURSE,
    NO_PATH,
    PLANNING,
    RETURNING,
    Body,
    has_moving_goal,
)

# Lengths are in radii, and times in units of `radius / max_speed`.
TIME_TO_JOIN = 3.0  # after pushing in vain for this long, an agent joins wherever it is
STALL_TO_JOIN = 12.0  # or after standing for this long
JAM_TO_JOIN = 36.0  # or after being jostled for this long, and getting no further
TRAFFIC_CLEARED = 15.0  # but not if oncoming traffic has held it up within this time
LOOSE_PACKING = 1.08  # the crowd's radius over that of a disc with its bodies' area
TIME_TO_SPRAWL = 60.0  # stuck this long, an agent may join twice as far out
CROWDED_GOAL = 4.0  # near enough, once others have long kept an agent from its goal
TIME_TO_SETTLE = 24.0  # that long, if they are bodies that cannot be moved
TAKEN_GAP = 0.25  # an agent stops this near to a body that has taken its goal


@kernel
class Arrivals:
    """Decides whether a walking agent joins the agents that already stand at its goal."""

    pool: AgentPool
    follower: PathFollower
    nearby: Neighbors

    def __init__(self, follower: PathFollower, nearby: Neighbors) -> None:
        self.pool, self.follower, self.nearby = follower.pool, follower, nearby

    @kernel(inline=True)
    def joins(self, slot: i32, index: i32, left: f64) -> Bool:
        """Whether the agent arrives here, with the length `left` still to walk."""
        body = cython.address(self.nearby.grid.bodies[index])
        is_jostled: Bool = left < body.radius and body.push_strength > 0
        may_join: Bool = body.meets_standing != 0 or is_jostled
        return may_join and self._finds_arrival(slot, index, left)

    @kernel
    def _finds_arrival(self, slot: i32, index: i32, left: f64) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if agent.state != PLANNING and progress.link >= 0:
            return is_on_last_leg(progress) and self._meets_passenger(slot, index)
        if agent.state == PLANNING or has_moving_goal(progress):
            return False
        left += progress.detour_beyond
        is_held_up = self._is_held_up(slot, left)
        if progress.rejoin_distance > 0 and not is_held_up:
            return False  # on a diversion, `left` is not the length of the way to its goal
        room = progress.gather_radius * (LOOSE_PACKING + progress.stuck_time / TIME_TO_SPRAWL)
        if progress.gather_radius > 0 and left > progress.stop_distance + room and not is_held_up:
            return False  # it pushes the crowd along, or goes round it
        is_inside: Bool = left < LOOSE_PACKING * progress.gather_radius
        self.nearby.find_within(index, (1 + JOINING_GAP) * agent.radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            if self._stops_at(slot, other, left, is_held_up or is_inside):
                self.pool.requests[slot].settled_radius = left
                return True
        return False

    @kernel
    def _meets_passenger(self, slot: i32, index: i32) -> Bool:
        """Whether the agent touches one who has boarded at the same entrance, and still stands."""
        radius, entrance = self.pool.agents[slot].radius, self.pool.progress[slot].target
        self.nearby.find_within(index, (1 + JOINING_GAP) * radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            apart = distance(self.pool.progress[other.slot].line_start, entrance)
            if other.flags & BOARDED and apart < radius + other.radius:
                return self._is_in_sight(slot, other.position)
        return False

    @kernel(inline=True)
    def _is_held_up(self, slot: i32, left: f64) -> Bool:
        """Whether the agent will get no nearer. One that walks back need only get as near again."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        as_before = self.pool.requests[slot].settled_radius + MAX_DRIFT_IN_CROWD * agent.radius
        if agent.flags & RETURNING and left < as_before:
            return True
        is_stopped: Bool = (
            progress.resisted_time > TIME_TO_JOIN
            or progress.stall_time > STALL_TO_JOIN
            or progress.jam_time * agent.max_speed > JAM_TO_JOIN * agent.radius
        )
        return is_stopped and progress.time_since_oncoming > TRAFFIC_CLEARED

    @kernel(inline=True)
    def _stops_at(self, slot: i32, other: Pointer[Body], left: f64, is_content: Bool) -> Bool:
        """Whether meeting this body ends the walk. Unless `is_content`, the body must be ahead."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if other.flags & DRIVES and self.pool.agents[other.slot].course != NO_COURSE:
            return False  # it is only driving by
        if other.is_walking:  # of several who want one point, none would get right onto it
            return left < agent.radius and self._has_same_goal(slot, other.slot)
        is_shut_out: Bool = other.flags & IMMOVABLE != 0 and progress.stall_time > TIME_TO_SETTLE
        if (is_shut_out and left < CROWDED_GOAL * agent.radius) or self._has_taken_goal(
            slot, other
        ):
            return True
        onward = sub(progress.target, agent.position)
        is_ahead: Bool = dot(sub(other.position, agent.position), onward) > 0
        return (is_ahead or is_content) and self._can_join(slot, other)

    @kernel(inline=True)
    def _has_taken_goal(self, slot: i32, other: Pointer[Body]) -> Bool:
        """Whether the agent touches a body that stands on its goal, and will not leave it."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        touching = agent.radius + other.radius
        will_stay: Bool = self.pool.agents[other.slot].state != PLANNING
        is_taken: Bool = will_stay and stands_against(self.pool, other.slot, slot)
        place = other.position
        if other.flags & KEEPS_PLACE and self.pool.requests[other.slot].settled_radius == 0:
            is_taken, place = True, self.pool.progress[other.slot].target
        return (
            is_on_last_leg(progress)
            and distance(progress.target, place) < (1 - MAX_OVERLAP) * touching
            and distance(agent.position, other.position) < touching + TAKEN_GAP * agent.radius
            and is_taken
        )

    @kernel(inline=True)
    def _has_same_goal(self, slot: i32, other: i32) -> Bool:
        own, its = (
            cython.address(self.pool.requests[slot]),
            cython.address(self.pool.requests[other]),
        )
        flags, its_flags = self.pool.agents[slot].flags, self.pool.agents[other].flags
        if flags & HAS_TARGET:  # those who have no station wait together
            is_waiting: Bool = its_flags & HAS_TARGET != 0 and not (flags | its_flags) & HAS_STATION
            return is_waiting and own.target_id == its.target_id
        return (
            distance(own.goal, its.goal) < self.pool.agents[slot].radius
            and fabs(own.goal_height - its.goal_height) <= self.pool.backend.floor_reach
        )

    @kernel(inline=True)
    def _can_join(self, slot: i32, other: Pointer[Body]) -> Bool:
        """Whether touching this standing body counts as arriving."""
        agent = cython.address(self.pool.agents[slot])
        state = NO_PATH if self.pool.requests[slot].is_partial else ARRIVED
        drift = distance(other.position, self.pool.progress[other.slot].target)
        return (
            self.pool.agents[other.slot].state == state
            and self._has_same_goal(slot, other.slot)
            and drift <= MAX_DRIFT_IN_CROWD * other.radius
            and distance(agent.position, other.position)
            < (1 + JOINING_GAP) * agent.radius + other.radius
            and self._is_in_sight(slot, other.position)
        )

    @kernel
    def _is_in_sight(self, slot: i32, point: Vec) -> Bool:
        location = self.follower.location(slot)
        return self.follower.wall_query.cast(location, point, 0).fraction == 1
