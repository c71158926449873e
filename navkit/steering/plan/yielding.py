"""The side trips of agents that make room: to a refuge and on again, or back to their place.

A yielding agent follows an ordinary path to its refuge, with the right of way of its leader. It
waits there until the leader has gone by, and then plans its way anew. `giving_way` decides who
yields.
"""

import cython

from navkit.geometry.records import Position, Vec
from navkit.map.query.path import Path
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.avoid.deadlocks import patience_of
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.follow.claims import force_way
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import NEAR_WAYPOINT
from navkit.steering.follow.journey import journey_left, waits_at_goal, walk_left
from navkit.steering.plan.route_ahead import ROUTE_LENGTH, RouteAhead
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BY_PATH,
    BY_SIGHT,
    GOES_FIRST,
    INSISTS,
    KEEPS_PLACE,
    NEIGHBOR_RANGE_IN_RADII,
    NO_WAIT,
    PLANNING,
    RETURNING,
    SLIPPING,
    UNTIL_IN_REFUGE,
    YIELDING,
    Inheritance,
    is_walking,
)
from navkit.steering.state_machine import start_moving, stop_and_replan

# Times are in units of `radius / max_speed`.
PATIENCE = 12.0  # it leaves its refuge once its leader has been held up for this long
YIELDING_LEAD = 1e5  # in radii: those who yield go before any queue of their leader
TIME_BETWEEN_SLIPS = 12.0  # in one jam
LONGEST_WAIT = 120.0  # in its refuge, whatever the leader does
LONGEST_STALL = 40.0  # on its way there


@kernel(inline=True)
def yields_to(pool: AgentPool, slot: i32, leader: i32) -> Bool:
    return pool.agents[slot].flags & YIELDING != 0 and pool.requests[slot].leader == leader


@kernel(inline=True)
def is_in_refuge(pool: AgentPool, slot: i32) -> Bool:
    """Whether a yielding agent has reached its refuge, where it goes after its leader's queue."""
    return pool.requests[slot].inherited.lead < 0


@kernel(inline=True)
def is_leader_under_way(pool: AgentPool, slot: i32) -> Bool:
    request = cython.address(pool.requests[slot])
    has_same_order: Bool = pool.requests[request.leader].number == request.leader_order
    return has_same_order and is_walking(cython.address(pool.agents[request.leader]))


@kernel(gil=True)
def has_goal(pool: AgentPool, slot: i32) -> Bool:
    """Whether the agent is on its way to a goal, or would walk back to one."""
    return pool.is_under_way(slot) or pool.agents[slot].flags & KEEPS_PLACE != 0


@kernel
class Yielding:
    """Starts and ends those trips."""

    pool: AgentPool
    courses: Courses
    nearby: Neighbors
    route: RouteAhead  # scratch

    def __init__(self, courses: Courses, nearby: Neighbors) -> None:
        self.pool, self.courses, self.nearby = courses.pool, courses, nearby
        self.route = RouteAhead()

    @kernel(gil=True)
    def begin(self, slot: i32, path: Path, inheritance: Inheritance) -> None:
        """Put the agent on the path to its refuge. Call `wait_for` next."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        if not agent.flags & YIELDING:
            request.left_before_yielding = journey_left(self.pool, slot)
        if has_goal(self.pool, slot):
            self._leave_place(slot)
            start_moving(self.pool, slot)
        request.stop_count += 1  # a plan under way would be for its old course
        self.courses.start_path(slot, path)
        agent.flags = agent.flags & ~GOES_FIRST | YIELDING
        request.inherited = inheritance

    @kernel(gil=True)
    def wait_for(self, slot: i32, leader: i32, passed_at: f64) -> None:
        request = cython.address(self.pool.requests[slot])
        request.leader, request.leader_order = leader, self.pool.requests[leader].number
        request.passed_at = passed_at
        self.pool.agents[slot].flags |= self.pool.agents[leader].flags & INSISTS

    @kernel(gil=True)
    def review(self, index: i32) -> None:
        """End a body's yielding if it has done its part, or if nobody gains by it."""
        slot = self.nearby.grid.bodies[index].slot
        agent = cython.address(self.pool.agents[slot])
        if not agent.flags & YIELDING or agent.state == PLANNING:
            return
        if walk_left(self.pool, slot) < NEAR_WAYPOINT * agent.radius:
            self.pool.requests[slot].inherited.lead = -YIELDING_LEAD * agent.radius
        if not self._is_over(slot) or self._finds_next_leader(index):
            return
        self._end(slot)

    @kernel(gil=True)
    def _end(self, slot: i32) -> None:
        if self.pool.is_under_way(slot):
            stop_and_replan(self.pool, slot)
        else:
            self.pool.drop_course(slot)
            self.pool.paths[slot], self.pool.agents[slot].velocity = None, Vec(0, 0)

    @kernel(gil=True)
    def _is_over(self, slot: i32) -> Bool:
        request, is_there = cython.address(self.pool.requests[slot]), is_in_refuge(self.pool, slot)
        leader, waited = request.leader, self.pool.progress[slot].stuck_time
        if waited > (LONGEST_WAIT if is_there else LONGEST_STALL):
            return True
        if is_there and (request.passed_at == NO_WAIT or not has_goal(self.pool, slot)):
            return True
        if not is_leader_under_way(self.pool, slot):
            is_planning: Bool = self.pool.agents[leader].state == PLANNING
            return not (is_planning and self.pool.requests[leader].number == request.leader_order)
        if self.pool.agents[leader].flags & YIELDING:
            return request.passed_at == UNTIL_IN_REFUGE and is_in_refuge(self.pool, leader)
        if request.passed_at == UNTIL_IN_REFUGE:
            return True
        left = journey_left(self.pool, leader)
        return (
            left < request.passed_at < NO_WAIT
            or waits_at_goal(self.pool, leader, left)
            or (is_there and min(waited, self.pool.progress[leader].stall_time) > PATIENCE)
        )

    @kernel(gil=True)
    def _finds_next_leader(self, index: i32) -> Bool:
        """Wait on for any agent nearby that has yet to pass over this one's own goal.

        So a dead end fills from its far end.
        """
        slot, radius = self.nearby.grid.bodies[index].slot, self.nearby.grid.bodies[index].radius
        if (
            not has_own_place(self.pool, slot)
            or self.pool.progress[slot].stuck_time > LONGEST_STALL
        ):
            return False
        self.nearby.find_within(index, ROUTE_LENGTH / 2 * radius)
        for near in range(self.nearby.count):
            other = self.nearby.grid.bodies[self.nearby.found[near]].slot
            agent = cython.address(self.pool.agents[other])
            is_coming: Bool = agent.course in (BY_PATH, BY_SIGHT) and not agent.flags & YIELDING
            if not is_coming or self.pool.progress[other].stall_time > PATIENCE:
                continue
            self.route.trace(self.courses.follower, other, ROUTE_LENGTH)
            nearest = self.route.nearest_to(self.pool.requests[slot].goal)
            passed_at = journey_left(self.pool, other) - nearest.along
            if (
                nearest.along > 0
                and nearest.gap < self.route.room_for(radius / 2)
                and passed_at > radius
            ):
                self.wait_for(slot, other, passed_at)
                return True
        return False

    @kernel(gil=True)
    def slip(self, index: i32) -> None:
        """The last resort: let the agent walk through the others, until it has got further."""
        slot = self.nearby.grid.bodies[index].slot
        self.nearby.find_within(index, NEIGHBOR_RANGE_IN_RADII * self.pool.agents[slot].radius)
        for near in range(self.nearby.count):  # the rest of its jam waits to see what this does
            other = cython.address(
                self.pool.progress[self.nearby.grid.bodies[self.nearby.found[near]].slot]
            )
            other.jam_time = min(
                other.jam_time, patience_of(other) - TIME_BETWEEN_SLIPS * other.jam_unit
            )
        if self.pool.agents[slot].flags & YIELDING:
            self._end(slot)
        if self.pool.is_under_way(slot):
            force_way(self.pool, slot, SLIPPING)
        self.pool.progress[slot].jam_time = 0

    @kernel(gil=True)
    def _leave_place(self, slot: i32) -> None:
        """If the agent had arrived, it now has its way back to walk."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & KEEPS_PLACE:
            agent.flags = agent.flags & ~KEEPS_PLACE | RETURNING
            self.pool.requests[slot].left_place_at = self.pool.steps
            self.pool.progress[slot].jam_time = 0

    @kernel(gil=True)
    def walk_back(self, slot: i32) -> None:
        """Send an agent that has been pushed aside back to where it had arrived."""
        if not self.pool.agents[slot].flags & KEEPS_PLACE:
            return
        self._leave_place(slot)
        if has_own_place(self.pool, slot) and self.courses.follower.sees_target(slot):
            home = Position(self.pool.progress[slot].target, self.pool.requests[slot].target_height)
            self.courses.start_line(slot, home)
        else:
            stop_and_replan(self.pool, slot)


@kernel(inline=True)
def has_own_place(pool: AgentPool, slot: i32) -> Bool:
    """Whether the agent has arrived right on its goal, and not in a crowd round it."""
    has_arrived: Bool = pool.agents[slot].flags & (KEEPS_PLACE | RETURNING) != 0
    return has_arrived and pool.requests[slot].settled_radius == 0
