"""Starts an agent on a course, advances it from waypoint to waypoint, and ends its walk.

A course is a path, a flow field or a straight line. These methods handle Python objects and change
shared state, so a step defers them until its threads have finished.
"""

import cython

from navkit.fields.field import Field
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import cross, distance, same, sub
from navkit.map.query.path import Path
from navkit.native import INFINITY, Bool, Writable, f64, i32, kernel
from navkit.steering.follow.facing import has_to_turn, turn_on_the_spot
from navkit.steering.follow.follower import PathFollower
from navkit.steering.group_order import GatherOrder
from navkit.steering.pool import AgentPool, thing_order_of
from navkit.steering.records import (
    ARRIVED,
    BLOCKED,
    BY_FIELD,
    BY_PATH,
    BY_SIGHT,
    FORCES_WAY,
    GOAL_MOVED,
    KEEPS_PLACE,
    MOVING,
    NO_COURSE,
    NO_PATH,
    PLAN_BYPASS,
    PLAN_DETOUR,
    PLANNING,
    RETURNING,
)
from navkit.steering.state_machine import (
    come_to_rest,
    queue_plan,
    queued_plan_of,
    replan,
    start_moving_to_goal,
    start_next_order,
)


@kernel
class Courses:
    """Sets the target in an agent's `Progress` from its path, detour, field or line."""

    pool: AgentPool
    follower: PathFollower  # for all work outside a step's threads
    dt: Writable[f64]  # the length of the latest step, in seconds
    turning: Writable[dict[int, int]]  # by slot: the order at whose goal the agent turns

    def __init__(self, pool: AgentPool) -> None:
        self.pool, self.follower = pool, PathFollower(pool)
        self.turning = {}

    @kernel(gil=True)
    def begin(self, slot: i32, course: i32) -> None:
        """Drop the old course, and reset all measures of progress."""
        progress = cython.address(self.pool.progress[slot])
        if progress.rejoin_distance > 0:
            self.pool.set_gather_radius(slot, progress.gather_radius)
        self.pool.drop_course(slot)
        self.pool.agents[slot].course = course
        self.pool.agents[slot].flags &= ~KEEPS_PLACE
        self.pool.wake(slot)
        self.pool.requests[slot].bypass_after = 0
        progress.detour_waypoint, progress.link, progress.has_corners = 0, -1, False
        self.follower.select_filter(slot)
        progress.has_varying_costs = self.follower.has_varying_costs
        progress.stall_time = progress.stuck_time = progress.length_beyond = progress.bend = (
            progress.rejoin_distance
        ) = 0
        progress.detour_beyond = 0
        progress.min_target_distance = progress.min_remaining = progress.time_since_oncoming = (
            INFINITY
        )

    @kernel(gil=True)
    def start_field(self, slot: i32, field: Field) -> None:
        """Follow a flow field, which must already reach the agent."""
        self.begin(slot, BY_FIELD)
        self.pool.paths[slot], self.pool.fields[slot] = None, field
        self.pool.agents[slot].field_id = field.id
        self.pool.requests[slot].swing_position = Vec(INFINITY, 0)
        self.follower.sample_field(slot)

    @kernel(gil=True)
    def start_line(self, slot: i32, target: Position) -> None:
        """Walk straight to a point in sight, which takes no planning."""
        progress = cython.address(self.pool.progress[slot])
        self.begin(slot, BY_SIGHT)
        start_moving_to_goal(self.pool, slot)
        self.pool.paths[slot] = None
        progress.target, progress.next_leg = target.point, Vec(0, 0)
        self.pool.requests[slot].target_height = target.height
        progress.line_start = self.pool.agents[slot].position

    @kernel(gil=True)
    def start_path(self, slot: i32, path: Path) -> None:
        self.pool.paths[slot] = path
        self.pool.requests[slot].links_crossed = 0
        self.resume_path_at(slot, 0)

    @kernel(gil=True)
    def resume_path_at(self, slot: i32, waypoint: i32) -> None:
        """Follow the agent's path from this waypoint, where the agent now stands."""
        path = self.pool.path_of(slot)
        request = cython.address(self.pool.requests[slot])
        progress = cython.address(self.pool.progress[slot])
        self.begin(slot, BY_PATH)
        progress.link = path.link_point(request.links_crossed)
        progress.has_corners = path.point_count > 2
        is_end: Bool = waypoint in (progress.link, path.point_count - 1)
        request.waypoint, progress.length_beyond = 0, path.total_length
        self.skip_to(slot, waypoint if is_end else waypoint + 1)
        self._aim(slot, path, request.waypoint, path.point(waypoint))
        self.pass_waypoints(slot)

    @kernel(gil=True)
    def skip_to(self, slot: i32, waypoint: i32) -> None:
        """Advance the index of the waypoint, and shorten the length left to match."""
        path = self.pool.path_of(slot)
        for passed in range(self.pool.requests[slot].waypoint, waypoint):
            self.pool.progress[slot].length_beyond -= distance(
                path.point(passed), path.point(passed + 1)
            )
        self.pool.requests[slot].waypoint = waypoint

    @kernel(gil=True)
    def start_detour(self, slot: i32, detour: Path) -> None:
        """Follow a detour, which must end at the agent's present waypoint."""
        self.pool.detours[slot] = detour
        progress = cython.address(self.pool.progress[slot])
        progress.detour_waypoint = progress.detour_beyond = 0
        for index in range(1, detour.point_count):
            progress.detour_beyond += distance(detour.point(index - 1), detour.point(index))
        self._next_on_detour(slot)
        self.pass_waypoints(slot)

    @kernel(gil=True)
    def pass_waypoints(self, slot: i32) -> None:
        """Move the target on past every waypoint that the agent has reached."""
        while self.follower.is_past_waypoint(slot, self.dt):
            if self.pool.progress[slot].detour_waypoint > 0:
                self._next_on_detour(slot)
            else:
                waypoint = self.pool.requests[slot].waypoint + 1
                self.skip_to(slot, waypoint)
                self._aim(slot, self.pool.path_of(slot), waypoint, self.pool.progress[slot].target)

    @kernel(gil=True)
    def _next_on_detour(self, slot: i32) -> None:
        progress = cython.address(self.pool.progress[slot])
        detour = cython.cast(Path, self.pool.detours[slot])
        behind = detour.point(progress.detour_waypoint)
        progress.detour_waypoint += 1
        if progress.detour_waypoint < detour.point_count - 1:
            leg = distance(behind, detour.point(progress.detour_waypoint))
            progress.detour_beyond = max(progress.detour_beyond - leg, 0.0)
            self._aim(slot, detour, progress.detour_waypoint, behind)
        else:
            self.pool.detours[slot] = None
            progress.detour_waypoint = progress.detour_beyond = 0
            self._aim(slot, self.pool.path_of(slot), self.pool.requests[slot].waypoint, behind)

    @kernel(gil=True)
    def _aim(self, slot: i32, path: Path, waypoint: i32, behind: Vec) -> None:
        """Make a waypoint the target. `behind` is where the leg to it starts."""
        progress = cython.address(self.pool.progress[slot])
        self.pool.requests[slot].target_height = path.place(waypoint).height
        if not same(progress.target, path.point(waypoint)):
            progress.target = path.point(waypoint)
            progress.min_target_distance = distance(
                self.pool.agents[slot].position, progress.target
            )
        progress.next_leg = sub(
            path.point(min(waypoint + 1, path.point_count - 1)), progress.target
        )
        if progress.detour_waypoint == 0 and waypoint == progress.link:
            progress.next_leg = Vec(0, 0)
        progress.bend = cross(sub(progress.target, behind), progress.next_leg)
        progress.line_start, progress.braking_room = behind, 0

    @kernel(gil=True)
    def seek(self, slot: i32, plan_kind: i32) -> None:
        """Ask for a detour or a bypass, or for a whole new path if the course cannot have one."""
        agent = cython.address(self.pool.agents[slot])
        if agent.state == PLANNING or queued_plan_of(self.pool, slot) == PLAN_BYPASS:
            return
        if agent.course == BY_PATH or (agent.course == BY_FIELD and plan_kind == PLAN_DETOUR):
            queue_plan(self.pool, slot, plan_kind)
        else:
            if isinstance(self.pool.group_orders[slot], GatherOrder):
                self.pool.group_orders[slot] = None
            replan(self.pool, slot)

    @kernel(gil=True)
    def rejoin(self, slot: i32) -> None:
        """End a diversion. The agent keeps to it until its own path is ready, or it runs out."""
        progress = cython.address(self.pool.progress[slot])
        left = distance(self.pool.agents[slot].position, progress.target) + progress.length_beyond
        if self.pool.agents[slot].state != PLANNING:
            replan(self.pool, slot)
        elif left < progress.rejoin_distance / 2:
            self.pool.drop_course(slot)

    @kernel(gil=True)
    def arrive(self, slot: i32) -> None:
        """The agent is at the end of its course: start its next order, or let it rest."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & GOAL_MOVED and agent.course != BY_SIGHT:
            self.pool.group_orders[slot] = None  # its field leads to where the goal was
            replan(self.pool, slot)
        if agent.state == PLANNING:  # the end of an old order
            self.pool.drop_course(slot)
            self.pool.paths[slot] = None
        elif has_to_turn(self.pool, slot):
            self.pool.drop_course(slot)
            self.turning[slot] = self.pool.requests[slot].number
        elif not start_next_order(self.pool, slot):
            if self.pool.requests[slot].settled_radius == 0:
                agent.velocity = Vec(0, 0)  # it has braked, whatever its limits
            self.rest_here(slot)
            self.pool.group_orders[slot] = thing_order_of(self.pool, slot)
            come_to_rest(
                self.pool, slot, NO_PATH if self.pool.requests[slot].is_partial else ARRIVED
            )
            agent.flags &= ~(RETURNING | FORCES_WAY)
            is_at_goal: Bool = (
                agent.state == ARRIVED and self.pool.progress[slot].stop_distance == 0
            )
            agent.flags |= KEEPS_PLACE if is_at_goal else 0

    @kernel(gil=True)
    def turn_all(self) -> None:
        """Turn the agents that stand at their goals, and let them arrive once they face right."""
        slot: i32
        for slot, number in list(self.turning.items()):
            agent = cython.address(self.pool.agents[slot])
            is_turning: Bool = agent.state in (MOVING, BLOCKED) and agent.course == NO_COURSE
            if not is_turning or self.pool.requests[slot].number != number:
                del self.turning[slot]
            elif has_to_turn(self.pool, slot):
                turn_on_the_spot(self.pool, slot, self.dt)
            else:
                del self.turning[slot]
                self.arrive(slot)

    @kernel(gil=True)
    def rest_here(self, slot: i32) -> None:
        """Make the agent's position the place that it walks back to, if it is pushed aside."""
        self.pool.progress[slot].target = self.pool.agents[slot].position
        self.pool.requests[slot].target_height = self.pool.params[slot].footing.height
