"""Checks each walking agent after its move: has it arrived, passed a waypoint or got stuck?

This runs on several threads without the GIL, so it changes only the agent's own records. Anything
more is deferred as an action, which `Crowd` applies afterwards.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.vectors import add, clamp, distance, distance_squared, dot, norm, sub
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.steering.avoid.deadlock_rules import update_slowdown
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.follow.follower import PathFollower, is_on_last_leg
from navkit.steering.plan.bypass import STANDING_REACH, stands_against
from navkit.steering.plan.diversion import may_be_diverted
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    AIM_AGAIN,
    ARRIVE,
    BY_FIELD,
    ENTER_LINK,
    GOAL_MOVED,
    HAS_MOTION_LIMITS,
    MOVING,
    PASS_WAYPOINT,
    PLANNING,
    REJOIN,
    REPORT_BLOCKED,
    SEEK_BYPASS,
    SEEK_DETOUR,
    SEEK_DIVERSION,
    STALL_INTERVAL,
)
from navkit.steering.state_machine import clear_blocked
from navkit.steering.step.arrival import Arrivals

# Lengths are in radii, and times in units of `radius / max_speed`.
CROWDED_GOAL = 4.0  # near enough, once others have long kept an agent from its goal
MIN_PROGRESS = 0.2  # getting this much nearer to the target ends a stall
TIME_TO_BLOCKED = 60.0  # an agent that is stuck this long reports BLOCKED


@kernel(inline=True)
def has_just_passed(time: f64, elapsed: f64) -> Bool:
    """Whether a timer that has just grown by `elapsed` has passed another `STALL_INTERVAL`."""
    if time < STALL_INTERVAL:
        return False
    return cython.cast(i64, time / STALL_INTERVAL) * STALL_INTERVAL > time - elapsed


@kernel
class ProgressMonitor:
    """Detects arrivals and stuck agents. Each chunk has one of its own."""

    pool: AgentPool
    follower: PathFollower
    nearby: Neighbors
    arrivals: Arrivals
    deferred: IntList  # pairs of a slot and an action, PASS_WAYPOINT to AIM_AGAIN
    near_goal: f64  # in radii: how near to its goal a lone agent must get

    def __init__(self, follower: PathFollower, nearby: Neighbors, near_goal: f64) -> None:
        self.pool, self.follower, self.nearby = follower.pool, follower, nearby
        self.arrivals = Arrivals(follower, nearby)
        self.deferred, self.near_goal = IntList(), near_goal

    @kernel(inline=True)
    def check(self, slot: i32, index: i32, dt: f64) -> None:
        """Check an agent, whose body is at `index`, `dt` seconds after its last check."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        remaining = distance(progress.target, agent.position)
        left = remaining + progress.length_beyond
        if left < progress.rejoin_distance:
            self._defer(slot, REJOIN)
            self._look_ahead(slot, index, dt)
        elif self._is_at_end(slot, remaining):
            is_link: Bool = progress.link >= 0 and agent.state != PLANNING
            self._defer(slot, ENTER_LINK if is_link else ARRIVE)
        elif self.arrivals.joins(slot, index, left):
            self._defer(slot, ARRIVE)
        else:
            self._note_pace(slot, index, remaining, dt)
            self._look_ahead(slot, index, dt)

    @kernel(inline=True)
    def _defer(self, slot: i32, action: i32) -> None:
        self.deferred.push(slot)
        self.deferred.push(action)

    @kernel(inline=True)
    def _is_at_end(self, slot: i32, remaining: f64) -> Bool:
        """Whether the agent has reached its goal or a link. Its target is `remaining` away."""
        radius = self.pool.agents[slot].radius
        progress = cython.address(self.pool.progress[slot])
        left = remaining + progress.length_beyond
        if progress.link >= 0:
            near = clamp(progress.stall_time / STALL_INTERVAL, 1, CROWDED_GOAL)
            return remaining <= near * radius and is_on_last_leg(progress)
        near = 1.0 if progress.gather_radius > radius else self.near_goal
        if progress.stall_time >= STALL_INTERVAL:
            near = min(progress.stall_time / STALL_INTERVAL, CROWDED_GOAL)
        if progress.has_next_order:  # nobody rests there for the others to join
            near = max(near, progress.gather_radius / radius)
        if left > progress.stop_distance + near * radius:
            return False
        if (
            progress.stop_distance < 0
            or progress.detour_waypoint > 0
            or progress.rejoin_distance > 0
        ):
            return False
        is_exact: Bool = near == self.near_goal and progress.stop_distance == 0
        self.pool.requests[slot].settled_radius = 0.0 if is_exact else left
        return True

    @kernel(inline=True)
    def _note_pace(self, slot: i32, index: i32, remaining: f64, dt: f64) -> None:
        """Update the agent's slowdown and timers from how fast it is nearing its target."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        speed, velocity = min(agent.max_speed, progress.speed_limit), agent.velocity
        if agent.flags & HAS_MOTION_LIMITS:  # its own limits do not hold it up
            speed = norm(self.nearby.grid.bodies[index].preferred)
            velocity = add(velocity, self.pool.params[slot].withheld_velocity)
        elapsed = dt * speed / agent.radius
        pace = 1.0
        if remaining > speed * dt > 0:
            pace = dot(velocity, sub(progress.target, agent.position)) / (remaining * speed)
        update_slowdown(progress, pace, elapsed)
        if remaining < progress.min_target_distance - MIN_PROGRESS * agent.radius:
            progress.min_target_distance, progress.stall_time = remaining, 0
        elif not (agent.flags & HAS_MOTION_LIMITS and pace > 0.9):
            self._stall(slot, min(elapsed, 1.0))
        self._note_progress(slot, remaining + progress.length_beyond, min(elapsed, 1.0))
        if self.nearby.grid.is_ranked and has_just_passed(progress.stuck_time, min(elapsed, 1.0)):
            self._look_for_standing(slot, index)

    @kernel(inline=True)
    def _note_progress(self, slot: i32, left: f64, elapsed: f64) -> None:
        """Update `stuck_time` from the length that is `left`, and enter or leave BLOCKED."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        progress.stuck_time += elapsed
        if progress.detour_waypoint == 0 and left < progress.min_remaining - agent.radius:
            if progress.min_remaining < INFINITY and not 0 <= progress.stuck_time < STALL_INTERVAL:
                self.pool.requests[slot].bypass_after = 0
            if agent.flags & GOAL_MOVED and progress.min_remaining < INFINITY:
                self._defer(slot, AIM_AGAIN)
            progress.min_remaining, progress.stuck_time = left, 0
            clear_blocked(agent)
        elif progress.stuck_time > TIME_TO_BLOCKED and agent.state == MOVING:
            self._defer(slot, REJOIN if progress.rejoin_distance > 0 else REPORT_BLOCKED)
        elif agent.flags & GOAL_MOVED and has_just_passed(progress.stuck_time, elapsed):
            self._defer(slot, AIM_AGAIN)

    @kernel(inline=True)
    def _stall(self, slot: i32, elapsed: f64) -> None:
        progress = cython.address(self.pool.progress[slot])
        progress.stall_time += elapsed
        if has_just_passed(progress.stall_time, elapsed):
            self._seek_other_way(slot)

    @kernel
    def _look_for_standing(self, slot: i32, index: i32) -> None:
        """Ask for a bypass, if one is due and a body that will not make room stands near."""
        is_due: Bool = self.pool.progress[slot].stuck_time >= self.pool.requests[slot].bypass_after
        if is_due and self._meets_standing(index):
            self._defer(slot, SEEK_BYPASS)

    @kernel
    def _seek_other_way(self, slot: i32) -> None:
        """Ask for a diversion or a detour for a stalled agent, if either might help."""
        agent = cython.address(self.pool.agents[slot])
        if self._may_ask_for_diversion(slot):
            self._defer(slot, SEEK_DIVERSION)
        elif (
            agent.wall_distance < 2 * agent.radius and self.pool.progress[slot].detour_waypoint == 0
        ):
            self._defer(slot, SEEK_DETOUR)  # it may be wedged where only a slimmer body passes

    @kernel
    def _may_ask_for_diversion(self, slot: i32) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        request.diversion_cooldown = max(request.diversion_cooldown - 1, 0)
        if request.diversion_cooldown > 0 or agent.state == PLANNING:
            return False
        return may_be_diverted(agent.course, cython.address(self.pool.progress[slot]))

    @kernel
    def _meets_standing(self, index: i32) -> Bool:
        body = cython.address(self.nearby.grid.bodies[index])
        self.nearby.find_within(index, STANDING_REACH * body.radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            if not other.is_walking and stands_against(self.pool, other.slot, body.slot):
                return True
        return False

    @kernel(inline=True)
    def _look_ahead(self, slot: i32, index: i32, dt: f64) -> None:
        """Keep the target up to date: sample the field, pass a waypoint or ask for a detour."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if agent.course == BY_FIELD:
            if self.nearby.grid.bodies[index].contact_free_steps >= 0:
                return  # it is coasting, and would not turn
            strayed = distance_squared(agent.position, progress.line_start)
            if (
                strayed >= progress.resample_distance * progress.resample_distance
                and not self.follower.sample_field(slot)
            ):
                self._defer(slot, SEEK_DETOUR)
        elif self.follower.is_past_waypoint(slot, dt):
            self._defer(slot, PASS_WAYPOINT)
        elif self.follower.has_lost_sight(slot):
            self._defer(slot, SEEK_DETOUR)
