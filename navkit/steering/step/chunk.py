"""One thread's share of the parallel phases of a step.

What a chunk does for a body never depends on which chunk the body is in, so any number of threads
gives the same result. When a tick runs short of time, some bodies coast: they keep their velocity
and skip ORCA. The next step starts with the bodies that coasted.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    along,
    cross,
    distance_squared,
    dot,
    norm,
    same,
    scale,
    sub,
    unit,
)
from navkit.map.records import NOWHERE
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    perf_counter,
    sqrt,
)
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import Moves
from navkit.steering.avoid.deadlocks import backward, is_backing_off
from navkit.steering.avoid.right_of_way import new_claim
from navkit.steering.follow.claims import claim_while_walking
from navkit.steering.follow.flight import climb
from navkit.steering.follow.follower import is_on_last_leg
from navkit.steering.follow.motion_limits import MAX_HEADING_RATE, turned_toward
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ASLEEP,
    AWAKE,
    CONTROLLED,
    DRIVES,
    FIXED_TIER,
    FLIES,
    HAS_MOTION_LIMITS,
    HAS_TARGET,
    HORIZON_IN_RADII,
    IMMOVABLE,
    KEEPS_PLACE,
    NEIGHBOR_RANGE_IN_RADII,
    NOBODY,
    REPEATS,
    RETURNING,
    STALL_INTERVAL,
    STANDING_TIER,
    YIELDING,
    Elevation,
    Progress,
    Rank,
    has_moving_goal,
    is_walking,
)
from navkit.steering.step.active_set import ActiveSet
from navkit.steering.step.local_steering import MAX_SLEEPER_RATIO, LocalSteering
from navkit.steering.step.progress_monitor import ProgressMonitor

HEADING_LAG = 0.5  # in radii walked: the heading lags this much, which hides jostling
# A body starts to push when its `Progress.slowdown` passes one of these.
PUSH_THRESHOLD = 0.3
PUSH_THRESHOLD_BY_WALL = 0.1  # there is less hope of a way round
QUEUE_ROOM = 0.6  # in radii: the gap in a queue that has stood for a while
PUSH_GAIN = 4.0  # push strength for each unit of slowdown past the threshold
HORIZON_CUT = 0.9  # the share by which ORCA's horizon shrinks at a standstill
MAX_COAST = 1.0  # in radii: the furthest that a body coasts, however short the time
COASTING_CHECK_INTERVAL: i64 = 8  # a coasting body's progress is checked once in this many steps,
SHORT_STEP = 0.125  # if the steps are short: no longer than this many radii
MIN_AVOIDED = 128  # this many bodies of a chunk are always solved


@kernel
class Chunk:
    """A range of the active agents, and the scratch space that one thread needs for them."""

    pool: AgentPool
    active_set: ActiveSet
    grid: BodyGrid
    moves: Moves
    local_steering: LocalSteering
    monitor: ProgressMonitor
    moves_agents: Bool  # false if a step sets only velocities
    first: i32  # the range, in both the active set and the sorted bodies
    stop: i32
    dt: f64  # in seconds
    deadline: f64  # for `steer`, on `perf_counter`
    resume_at: f64  # the share of the range that avoidance had reached when time last ran out
    coasting_time: f64  # the seconds that one body takes to coast; an estimate
    walking: i32  # how many of its agents have a course
    coasted: i32  # how many of those coasted

    def __init__(self, active_set: ActiveSet, moves: Moves, moves_agents: Bool) -> None:
        self.pool, self.active_set = active_set.pool, active_set
        self.grid, self.moves = moves.grid, moves
        self.local_steering, self.moves_agents = LocalSteering(active_set, moves), moves_agents
        near_goal = 1e-3 if moves_agents else 0.1  # another engine's steps are less exact
        self.monitor = ProgressMonitor(
            self.local_steering.follower, self.local_steering.nearby, near_goal
        )

    def describe(self) -> None:
        """Fill in each agent's `Body`, with its preferred velocity."""
        with cython.nogil:
            self.local_steering.begin(self.dt)
            self.walking = self.coasted = 0
            for member in range(self.first, self.stop):
                self._describe(self.active_set.slots[member], self.grid.places[member])

    def steer(self) -> None:
        """Choose where each body will end the step."""
        with cython.nogil:
            self._steer()

    def move(self) -> None:
        """Write the results back to the agents, and check their progress."""
        with cython.nogil:
            for member in range(self.first, self.stop):
                self._move(self.active_set.slots[member], self.grid.places[member])

    @kernel(inline=True)
    def _describe(self, slot: i32, index: i32) -> None:
        agent = cython.address(self.pool.agents[slot])
        body = cython.address(self.grid.bodies[index])
        lookahead = HORIZON_IN_RADII * agent.radius
        if self.grid.has_floors and agent.flags & FLIES:
            climb(self.pool, slot, self.dt, self.moves_agents)
        body.preferred, body.push_strength, body.pusher = Vec(0, 0), 0, NOBODY
        body.is_walking = is_walking(agent)
        body.must_stay_awake = body.meets_standing = body.is_resisted = body.is_overlapped = False
        body.is_deadlocked = body.is_piled = False
        body.followed = self.pool.requests[slot].target_id if agent.flags & HAS_TARGET else NOBODY
        body.claim = new_claim(STANDING_TIER, 0, 0, slot)
        body.goal_group = self.pool.progress[slot].goal_group if agent.flags & KEEPS_PLACE else 0
        body.position, body.velocity, body.flags = agent.position, agent.velocity, agent.flags
        if body.is_walking:
            self.walking += 1
            self._describe_walk(slot, index)
            lookahead = _shortened(
                lookahead, cython.address(self.pool.progress[slot]), agent.position
            )
        elif (
            self.pool.sleep_tiles[slot] != AWAKE
            and agent.radius <= MAX_SLEEPER_RATIO * self.active_set.smallest
        ):
            body.flags |= ASLEEP
        body.horizon = max(lookahead / agent.max_speed, self.dt) if agent.max_speed > 0 else self.dt
        body.radius, body.max_speed, body.slot = agent.radius, agent.max_speed, slot
        body.contact_free_steps = agent.contact_free_steps
        body.neighbor_range, body.wall_distance = agent.neighbor_range, agent.wall_distance
        if self.grid.has_floors:
            footing = self.pool.params[slot].footing
            steepness = 0.0 if agent.flags & FLIES else norm(footing.gradient)
            self.grid.elevations[index] = Elevation(footing.height, steepness)
        if self.grid.is_ranked:
            self._rank(slot, index)
        body.intent = body.preferred

    @kernel(inline=True)
    def _describe_walk(self, slot: i32, index: i32) -> None:
        """Fill in where a walking body wants to go, and how hard it tries."""
        body = cython.address(self.grid.bodies[index])
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        body.preferred = self.local_steering.follower.preferred_velocity(slot, self.dt)
        is_by_wall: Bool = agent.wall_distance < 2 * agent.radius
        threshold = PUSH_THRESHOLD_BY_WALL if is_by_wall else PUSH_THRESHOLD
        body.push_strength = min((progress.slowdown - threshold) * PUSH_GAIN, 1.0)
        # Those who make room must not back away, and dodging has not helped one that is stuck.
        if agent.flags & (RETURNING | YIELDING) or progress.stuck_time > 2 * STALL_INTERVAL:
            body.push_strength = 1
        if is_backing_off(progress, slot):
            body.preferred, body.push_strength = backward(progress, slot, body.preferred), 1
        body.goal_group, body.jam_time = progress.goal_group, progress.jam_time
        waited = min(progress.stall_time * (1 / STALL_INTERVAL), 1.0)
        body.queue_gap = QUEUE_ROOM * agent.radius * waited
        body.claim = claim_while_walking(self.pool, slot)
        if self._may_repeat(slot):
            body.flags |= REPEATS
            self.moves.ends[index] = along(agent.position, progress.chosen_velocity, self.dt)
        else:
            progress.from_queue.source = NOBODY  # steering finds it anew

    @kernel(inline=True)
    def _may_repeat(self, slot: i32) -> Bool:
        """In a crowd, and with short steps, a velocity that ORCA has chosen is good for two."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        return (
            (self.pool.steps + slot // 64) & 1 != 0
            and progress.chosen_at == self.pool.steps - 1
            and agent.max_speed * self.dt <= SHORT_STEP * agent.radius
            and agent.neighbor_range < NEIGHBOR_RANGE_IN_RADII * agent.radius
            and distance_squared(agent.position, progress.target) > agent.radius * agent.radius
            and not agent.flags & HAS_MOTION_LIMITS
        )

    @kernel
    def _rank(self, slot: i32, index: i32) -> None:
        """Fill in the body's `Rank`. A controlled body's velocity follows from how it was moved."""
        params = cython.address(self.pool.params[slot])
        body = cython.address(self.grid.bodies[index])
        priority = INFINITY if body.flags & IMMOVABLE else params.priority
        self.grid.ranks[index] = Rank(priority, params.layers, params.avoids)
        if body.flags & IMMOVABLE:
            body.claim = new_claim(FIXED_TIER, priority, 0, slot)
        elif not body.is_walking:
            body.claim.priority = priority
        if body.flags & CONTROLLED:
            body.velocity = scale(sub(body.position, params.previous_position), 1 / self.dt)
            body.preferred, params.previous_position = body.velocity, body.position

    @kernel
    def _steer(self) -> None:
        """Solve avoidance from where it last stopped, while time is left for the rest to coast."""
        size = self.stop - self.first
        is_timed: Bool = self.deadline < INFINITY
        start = cython.cast(i32, self.resume_at * size) if is_timed else 0
        stride = self.active_set.fastest * self.dt / self.active_set.smallest
        min_solved = max(stride / MAX_COAST * size, MIN_AVOIDED)
        done: i32 = 0
        while done < size:
            if (
                is_timed
                and done >= min_solved
                and perf_counter() + (size - done) * self.coasting_time > self.deadline
            ):
                break
            place = (start + done) % size
            stop = self.first + (size if place >= start else start)
            done += self.local_steering.steer_batch(self.first + place, stop) - self.first - place
        self.resume_at = 0
        if done < size:
            self.resume_at = (start + done) % size / cython.cast(f64, size)
            self._coast((start + done) % size, size - done)

    @kernel
    def _coast(self, place: i32, count: i32) -> None:
        began = perf_counter()
        index = self.first + place
        for _ in range(count):
            self.local_steering.coast(index)
            self.coasted += self.grid.bodies[index].is_walking
            index = index + 1 if index + 1 < self.stop else self.first
        self.coasting_time = updated_estimate(self.coasting_time, (perf_counter() - began) / count)

    @kernel(inline=True)
    def _move(self, slot: i32, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        agent = cython.address(self.pool.agents[slot])
        step = sub(self.moves.ends[index], body.position)
        length = norm(step)
        agent.velocity = (
            body.velocity if body.flags & CONTROLLED else scale(step, self.local_steering.step_rate)
        )
        agent.neighbor_range = body.neighbor_range
        agent.wall_distance = body.wall_distance
        agent.contact_free_steps = body.contact_free_steps
        if length > 0 and self.moves_agents:
            agent.position = self.moves.ends[index]
            agent.wall_distance = body.wall_distance - length
            if self.moves.end_cells[index] != NOWHERE:
                agent.cell_position, agent.cell = agent.position, self.moves.end_cells[index]
            if self.grid.has_floors and not agent.flags & FLIES:
                location = self.local_steering.follower.location(slot)
                footing = self.local_steering.follower.wall_query.footing(location)
                self.pool.params[slot].footing = footing
        if body.flags & (HAS_MOTION_LIMITS | CONTROLLED):
            self._face(slot)
        elif body.is_walking:
            fading = min(length / (HEADING_LAG * agent.radius), 1.0)
            wanted = along(step, agent.heading, 1 - fading)
            agent.heading = _swung_toward(agent.heading, wanted, MAX_HEADING_RATE * self.dt)
        if body.is_walking:
            self._check_progress(slot, index)
        elif body.must_stay_awake or length > 0 or not same(body.velocity, Vec(0, 0)):
            self.pool.sleep_tiles[slot] = AWAKE
            self.monitor.check_standing(slot, index, self.dt)
        elif self.pool.sleep_tiles[slot] == AWAKE:
            self.monitor.check_standing(slot, index, self.dt)  # the game may have moved it
            self.pool.sleep_tiles[slot] = self.active_set.tile_at(agent.position)

    @kernel(inline=True)
    def _check_progress(self, slot: i32, index: i32) -> None:
        """Check a walking agent after every step, or less often if it coasts in short steps."""
        body = cython.address(self.grid.bodies[index])
        if body.contact_free_steps < 0 or body.max_speed * self.dt > SHORT_STEP * body.radius:
            self.monitor.check(slot, index, self.dt)
        elif (self.pool.steps + slot // 64) % COASTING_CHECK_INTERVAL == 0:
            self.monitor.check(slot, index, COASTING_CHECK_INTERVAL * self.dt)

    @kernel
    def _face(self, slot: i32) -> None:
        """Turn the heading toward the velocity, unless `within_limits` turns this agent."""
        agent = cython.address(self.pool.agents[slot])
        turns_itself: Bool = (
            self.pool.params[slot].max_turn_rate < INFINITY and not agent.flags & CONTROLLED
        )
        if not (turns_itself or agent.flags & DRIVES or same(agent.velocity, Vec(0, 0))):
            angle = MAX_HEADING_RATE * self.dt
            agent.heading = turned_toward(unit(agent.heading), unit(agent.velocity), angle)


@kernel(inline=True)
def _swung_toward(heading: Vec, wanted: Vec, angle: f64) -> Vec:
    """Turn the heading toward `wanted` by at most `angle` radians. Both may be of any length."""
    if fabs(cross(heading, wanted)) < angle * dot(heading, wanted):  # nearly always, and no root
        return wanted
    return scale(turned_toward(unit(heading), unit(wanted), angle), norm(heading))


@kernel(inline=True)
def updated_estimate(estimate: f64, took: f64) -> f64:
    """Update an estimated duration: up quickly, down slowly, and not far for one interruption."""
    if estimate == 0:
        return took
    return min(took, 1.25 * estimate) if took > estimate else estimate + 0.1 * (took - estimate)


@kernel(inline=True)
def _shortened(lookahead: f64, progress: Pointer[Progress], position: Vec) -> f64:
    """A walking agent looks less far ahead when it is held up, and never past its goal."""
    lookahead *= 1 - HORIZON_CUT * progress.slowdown
    away = distance_squared(position, progress.target)
    if away < lookahead * lookahead and is_on_last_leg(progress) and not has_moving_goal(progress):
        return sqrt(away)
    return lookahead
