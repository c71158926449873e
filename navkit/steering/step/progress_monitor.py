"""Checks each walking agent after its move: has it arrived, passed a waypoint or got stuck?

This runs on several threads without the GIL, so it changes only the agent's own records. Anything
more is deferred as an action, which `Crowd` applies afterwards.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import add, clamp, distance, distance_squared, dot, norm, sub
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.steering.avoid.deadlocks import is_desperate
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import awaits
from navkit.steering.avoid.standing import count_overlaps
from navkit.steering.follow.claims import FORCED_WALK, force_way, stands_against
from navkit.steering.follow.flight import rise_left
from navkit.steering.follow.follower import PathFollower, is_on_last_leg
from navkit.steering.follow.journey import allowed_speed
from navkit.steering.plan.bypass import STANDING_REACH
from navkit.steering.plan.diversion import may_be_diverted
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    AIM_AGAIN,
    ARRIVE,
    AWAITS_LINK,
    BY_FIELD,
    ENTER_LINK,
    FLIES,
    FORCES_WAY,
    GIVE_WAY,
    GOAL_MOVED,
    HAS_MOTION_LIMITS,
    INSISTS,
    KEEP_NEW_PLACE,
    KEEPS_PLACE,
    MAX_DRIFT_ALONE,
    MAX_DRIFT_IN_CROWD,
    MOVING,
    NOBODY,
    PASS_WAYPOINT,
    PLANNING,
    REJOIN,
    REPORT_BLOCKED,
    RETURN,
    REVIEW_YIELDING,
    SEEK_BYPASS,
    SEEK_DETOUR,
    SEEK_DIVERSION,
    SLIP,
    SLIPPING,
    STALL_INTERVAL,
    YIELDING,
    has_moving_goal,
)
from navkit.steering.state_machine import clear_blocked
from navkit.steering.step.arrival import CROWDED_GOAL, Arrivals

# Lengths are in radii, and times in units of `radius / max_speed`.
MIN_PROGRESS = 0.2  # getting this much nearer to the target ends a stall
SLOWDOWN_RATE = 0.9  # how fast `Progress.slowdown` follows the agent's pace
TIME_TO_GIVE_WAY = 1.0  # pushed for this long near a wall, an agent looks for a refuge
FORGETTING = 0.5  # how fast `Progress.pushed_time` falls between pushes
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
    deferred: IntList  # pairs of the index of a body and an action, PASS_WAYPOINT to SLIP
    pace: f64  # the share of its speed at which it neared its target
    index: i32  # of the body being checked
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
        self.index = index
        agent.flags &= ~AWAITS_LINK  # it is set again while the link is full
        if self._must_give_way(slot, dt):
            self._defer(GIVE_WAY)
        if self.nearby.grid.bodies[index].is_deadlocked:
            self._defer(SLIP)
        if agent.flags & YIELDING:
            self._check_yielding(slot, remaining, dt)
        elif left < progress.rejoin_distance:
            self._defer(REJOIN)
            self._look_ahead(slot, index, dt)
        elif self._is_at_end(slot, remaining) or self.arrivals.joins(slot, index, left):
            is_link: Bool = progress.link >= 0 and agent.state != PLANNING
            self._defer(ENTER_LINK if is_link else ARRIVE)
        else:
            self._note_pace(slot, index, remaining, dt)
            self._look_ahead(slot, index, dt)

    @kernel
    def check_standing(self, slot: i32, index: i32, dt: f64) -> None:
        """Check an agent that has no course, and has been moved or is in somebody's way."""
        agent = cython.address(self.pool.agents[slot])
        self.index = index
        body = cython.address(self.nearby.grid.bodies[index])
        if body.pusher != NOBODY and awaits(
            body, cython.address(self.nearby.grid.bodies[body.first_pusher])
        ):
            self._defer(KEEP_NEW_PLACE)  # the whole crowd has shifted
        elif self._must_give_way(slot, dt):
            self._defer(GIVE_WAY)
        elif agent.flags & KEEPS_PLACE:
            is_exact: Bool = self.pool.requests[slot].settled_radius == 0
            drift = max(MAX_DRIFT_ALONE, 2 * self.near_goal) if is_exact else MAX_DRIFT_IN_CROWD
            if distance(agent.position, self.pool.progress[slot].target) > drift * agent.radius:
                self._defer(RETURN)

    @kernel(inline=True)
    def _must_give_way(self, slot: i32, dt: f64) -> Bool:
        """Whether the agent has been pushed for a while, where walls may keep it in the way."""
        body = cython.address(self.nearby.grid.bodies[self.index])
        progress = cython.address(self.pool.progress[slot])
        if body.pusher == NOBODY:
            if progress.pushed_time > 0:
                progress.pushed_time = max(
                    progress.pushed_time - FORGETTING * dt * body.max_speed / body.radius, 0.0
                )
            return False
        pusher = cython.address(self.nearby.grid.bodies[body.pusher])
        progress.pushed_time += dt * max(body.max_speed, pusher.max_speed) / body.radius
        patience = TIME_TO_GIVE_WAY / 4 if pusher.flags & YIELDING else TIME_TO_GIVE_WAY
        return progress.pushed_time > patience and pusher.is_walking != 0

    @kernel
    def _check_yielding(self, slot: i32, remaining: f64, dt: f64) -> None:
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        elapsed = self._note_slowdown(slot, self.index, remaining, dt)
        progress.stuck_time += elapsed
        if remaining < progress.min_target_distance - MIN_PROGRESS * agent.radius:
            progress.min_target_distance, progress.stuck_time = remaining, 0
        if self.follower.is_past_waypoint(slot, dt):
            self._defer(PASS_WAYPOINT)
        self._defer(REVIEW_YIELDING)

    @kernel(inline=True)
    def _defer(self, action: i32) -> None:
        self.deferred.push(self.index)
        self.deferred.push(action)

    @kernel(inline=True)
    def _is_at_end(self, slot: i32, remaining: f64) -> Bool:
        """Whether the agent has reached its goal or a link. Its target is `remaining` away."""
        radius = self.pool.agents[slot].radius
        progress = cython.address(self.pool.progress[slot])
        left = remaining + progress.length_beyond
        if self.pool.agents[slot].flags & FLIES:
            left = norm(Vec(left, rise_left(self.pool, slot)))
        if progress.link >= 0:
            near = clamp(progress.stall_time / STALL_INTERVAL, 1 + progress.slowdown, CROWDED_GOAL)
            return remaining <= near * radius and is_on_last_leg(progress)
        near = 1.0 if progress.gather_radius > radius else self.near_goal
        if progress.stall_time >= STALL_INTERVAL and (
            near == 1 or progress.has_next_order or progress.stop_distance > 0
        ):
            near = min(progress.stall_time / STALL_INTERVAL, CROWDED_GOAL)
        if progress.has_next_order:  # nobody rests there for the others to join
            near = max(near, progress.gather_radius / radius)
        if left > progress.stop_distance + near * radius:
            return False
        if (
            has_moving_goal(progress)
            or progress.detour_waypoint > 0
            or progress.rejoin_distance > 0
        ):
            return False
        is_exact: Bool = near == self.near_goal and progress.stop_distance == 0
        self.pool.requests[slot].settled_radius = 0.0 if is_exact else left
        return True

    @kernel(inline=True)
    def _note_slowdown(self, slot: i32, index: i32, remaining: f64, dt: f64) -> f64:
        """Note how fast the agent is nearing its target. Returns the step in scaled time."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        speed, velocity = allowed_speed(self.pool, slot), agent.velocity
        if agent.flags & HAS_MOTION_LIMITS:  # its own limits do not hold it up
            speed = norm(self.nearby.grid.bodies[index].preferred)
            velocity = add(velocity, self.pool.params[slot].withheld_velocity)
        elapsed = dt * speed / agent.radius
        pace = 1.0
        nearing = dot(velocity, sub(progress.target, agent.position))
        if remaining > speed * dt > 0:
            pace = nearing / (remaining * speed)
        elif speed > 0 and remaining > norm(velocity) * dt:  # it is kept from a target within reach
            pace = nearing * dt / (remaining * remaining)
        shortfall = clamp(1 - pace, 0, 1)
        progress.slowdown += (shortfall - progress.slowdown) * min(elapsed * SLOWDOWN_RATE, 1.0)
        progress.time_since_oncoming += elapsed
        progress.fruitless_time += elapsed
        is_resisted = self.nearby.grid.bodies[index].is_resisted
        if is_resisted or progress.resisted_time > 0:
            gain = elapsed if is_resisted else -FORGETTING * elapsed
            progress.resisted_time = clamp(progress.resisted_time + gain, 0, STALL_INTERVAL)
        body = cython.address(self.nearby.grid.bodies[index])
        is_at_goal: Bool = body.claim.place == INFINITY
        is_held_up: Bool = (body.push_strength > 0 or is_desperate(progress)) and not is_at_goal
        progress.jam_time = max(progress.jam_time + (dt if is_held_up else -FORGETTING * dt), 0.0)
        self.pace = pace
        return min(elapsed, 1.0)

    @kernel(inline=True)
    def _note_pace(self, slot: i32, index: i32, remaining: f64, dt: f64) -> None:
        """Update the agent's timers, and ask for help if they run out."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        elapsed = self._note_slowdown(slot, index, remaining, dt)
        if remaining < progress.min_target_distance - MIN_PROGRESS * agent.radius:
            progress.min_target_distance, progress.stall_time = remaining, 0
        elif not (agent.flags & HAS_MOTION_LIMITS and self.pace > 0.9):
            self._stall(slot, elapsed)
        self._note_progress(slot, remaining + progress.length_beyond, elapsed)
        if progress.stuck_time > TIME_TO_BLOCKED and progress.resisted_time >= STALL_INTERVAL:
            force_way(self.pool, slot, INSISTS)  # what resists may be further down the chain
        if agent.flags & FORCES_WAY:
            self._check_force(slot, self.pace * elapsed)
        if self.nearby.grid.is_ranked and has_just_passed(progress.stuck_time, elapsed):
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
                self._defer(AIM_AGAIN)
            progress.min_remaining, progress.stuck_time = left, 0
            clear_blocked(agent)
            request = cython.address(self.pool.requests[slot])
            if left + progress.march_beyond < request.least_left - agent.radius / 2:
                request.least_left, request.setbacks = left + progress.march_beyond, 0
                request.bypasses, progress.jam_time, progress.fruitless_time = 0, 0, 0
        elif progress.stuck_time > TIME_TO_BLOCKED and agent.state == MOVING:
            self._defer(REJOIN if progress.rejoin_distance > 0 else REPORT_BLOCKED)
        elif agent.flags & GOAL_MOVED and has_just_passed(progress.stuck_time, elapsed):
            self._defer(AIM_AGAIN)

    @kernel
    def _check_force(self, slot: i32, radii_gained: f64) -> None:
        """An agent stops forcing its way once it has got on."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        left = request.forced_walk - radii_gained * agent.radius
        request.forced_walk = min(left, 2 * FORCED_WALK * agent.radius)
        if left <= 0 and not (agent.flags & SLIPPING and self._is_inside_another()):
            agent.flags &= ~FORCES_WAY

    @kernel
    def _is_inside_another(self) -> Bool:
        self.nearby.find_all_within(
            self.index, self.nearby.grid.bodies[self.index].radius + self.nearby.grid.largest
        )
        return count_overlaps(self.nearby, self.index, 0) > 0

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
            self._defer(SEEK_BYPASS)

    @kernel
    def _seek_other_way(self, slot: i32) -> None:
        """Ask for a diversion or a detour for a stalled agent, if either might help."""
        agent = cython.address(self.pool.agents[slot])
        if self._may_ask_for_diversion(slot):
            self._defer(SEEK_DIVERSION)
        elif (
            agent.wall_distance < 2 * agent.radius and self.pool.progress[slot].detour_waypoint == 0
        ):
            self._defer(SEEK_DETOUR)  # it may be wedged where only a slimmer body passes

    @kernel
    def _may_ask_for_diversion(self, slot: i32) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        request.diversion_cooldown = max(request.diversion_cooldown - 1, 0)
        if request.diversion_cooldown > 0 or agent.state == PLANNING or agent.flags & FLIES:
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
                self._defer(SEEK_DETOUR)
        elif self.follower.is_past_waypoint(slot, dt):
            self._defer(PASS_WAYPOINT)
        elif self.follower.has_lost_sight(slot):
            self._defer(SEEK_DETOUR)
