"""One thread's share of a step. What it does for a body never depends on whose share that is."""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance_squared, norm, same, scale, sub, unit
from navkit.map.records import NOWHERE
from navkit.native import (
    INFINITY,
    Bool,
    f64,
    i32,
    i64,
    kernel,
    perf_counter,
    sqrt,
)
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import Contacts
from navkit.steering.avoid.deadlock_rules import (
    HASTE,
    RESTING_WEIGHT,
    insistence_of,
    walking_weight,
)
from navkit.steering.follow.follower import is_on_last_leg
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ASLEEP,
    AWAKE,
    CONTROLLED,
    HAS_MOTION_LIMITS,
    HORIZON_IN_RADII,
    IMMOVABLE,
    NO_COURSE,
    Elevation,
    Rank,
)
from navkit.steering.step.active_set import ActiveSet
from navkit.steering.step.local_steering import LARGEST_DOZER, LocalSteering
from navkit.steering.step.progress_monitor import ProgressMonitor

HEADING_LAG = 0.5  # in radii walked: it smooths out the jostling
LONGEST_COAST = 1.0  # in radii walked without avoidance, however short the time
COASTING_STOCKTAKE: i64 = 8  # a coasting body takes stock once in so many steps,
SHORT_STEP = 0.125  # if they are up to this many radii long
FEWEST_AVOIDED = 128


@kernel
class Chunk:
    pool: AgentPool
    active_set: ActiveSet
    grid: BodyGrid
    contacts: Contacts
    local_steering: LocalSteering
    monitor: ProgressMonitor
    moves_agents: Bool
    first: i32  # its range: of the activity's list, and also of the sorted bodies
    stop: i32
    dt: f64
    deadline: f64  # for `steer`
    turn: f64  # how far through its range avoidance got to when time last ran out
    coasting_time: f64  # for one body
    walking: i32
    coasted: i32  # of those walking

    def __init__(self, active_set: ActiveSet, contacts: Contacts, moves_agents: Bool) -> None:
        self.pool, self.active_set = active_set.pool, active_set
        self.grid, self.contacts = contacts.grid, contacts
        self.local_steering, self.moves_agents = LocalSteering(active_set, contacts), moves_agents
        near_goal = 1e-3 if moves_agents else 0.1  # another engine's steps are less exact
        self.monitor = ProgressMonitor(
            self.local_steering.follower, self.local_steering.nearby, near_goal
        )

    def describe(self) -> None:
        with cython.nogil:
            self.local_steering.begin(self.dt)
            self.walking = self.coasted = 0
            for member in range(self.first, self.stop):
                self._describe(self.active_set.slots[member], self.grid.places[member])

    def steer(self) -> None:
        with cython.nogil:
            self._steer()

    def move(self) -> None:
        with cython.nogil:
            for member in range(self.first, self.stop):
                self._move(self.active_set.slots[member], self.grid.places[member])

    @kernel(inline=True)
    def _describe(self, slot: i32, index: i32) -> None:
        agent = cython.address(self.pool.agents[slot])
        body = cython.address(self.grid.bodies[index])
        lookahead = HORIZON_IN_RADII * agent.radius
        body.preferred, body.push_strength, body.weight = Vec(0, 0), 0, RESTING_WEIGHT
        body.is_walking, body.must_stay_awake, body.withdraw_time = (
            agent.course != NO_COURSE,
            False,
            0,
        )
        body.position, body.velocity, body.flags = agent.position, agent.velocity, agent.flags
        if body.is_walking:
            self.walking += 1
            progress = cython.address(self.pool.progress[slot])
            body.preferred = self.local_steering.follower.preferred_velocity(slot, self.dt)
            body.push_strength = insistence_of(progress, agent.wall_distance < 2 * agent.radius)
            body.weight = walking_weight(slot)
            body.goal_group = progress.goal_group
            if progress.withdraw_time > 0 and agent.max_speed > 0:
                body.withdraw_time = progress.withdraw_time * agent.radius / agent.max_speed
                body.weight = RESTING_WEIGHT
            lookahead *= 1 - HASTE * progress.slowdown
            away = distance_squared(agent.position, progress.target)
            if (
                away < lookahead * lookahead
                and is_on_last_leg(progress)
                and progress.stop_distance >= 0
            ):
                lookahead = sqrt(away)  # what lies beyond the goal is no danger
        elif (
            self.pool.sleep_tiles[slot] != AWAKE
            and agent.radius <= LARGEST_DOZER * self.active_set.smallest
        ):
            body.flags |= ASLEEP
        body.horizon = max(lookahead / agent.max_speed, self.dt) if agent.max_speed > 0 else self.dt
        body.weight *= agent.radius * agent.radius
        body.radius, body.max_speed = agent.radius, agent.max_speed
        body.contact_free_steps = agent.contact_free_steps
        body.neighbor_range, body.wall_distance, body.slot = (
            agent.neighbor_range,
            agent.wall_distance,
            slot,
        )
        if self.grid.has_floors:
            footing = self.pool.params[slot].footing
            self.grid.elevations[index] = Elevation(footing.height, norm(footing.gradient))
        if self.grid.is_ranked:
            self._rank(slot, index)

    @kernel
    def _rank(self, slot: i32, index: i32) -> None:
        params = cython.address(self.pool.params[slot])
        body = cython.address(self.grid.bodies[index])
        priority = INFINITY if body.flags & IMMOVABLE else params.priority
        self.grid.ranks[index] = Rank(priority, params.layers, params.avoids)
        if body.flags & CONTROLLED:
            body.velocity = scale(sub(body.position, params.previous_position), 1 / self.dt)
            body.preferred, params.previous_position = body.velocity, body.position

    @kernel
    def _steer(self) -> None:
        """Avoidance goes on from where it last stopped, for as long as the rest can still coast."""
        size = self.stop - self.first
        is_timed: Bool = self.deadline < INFINITY
        start = cython.cast(i32, self.turn * size) if is_timed else 0
        stride = self.active_set.fastest * self.dt / self.active_set.smallest
        least = max(stride / LONGEST_COAST * size, FEWEST_AVOIDED)
        done: i32 = 0
        while done < size:
            if (
                is_timed
                and done >= least
                and perf_counter() + (size - done) * self.coasting_time > self.deadline
            ):
                break
            place = (start + done) % size
            stop = self.first + (size if place >= start else start)
            done += self.local_steering.steer_batch(self.first + place, stop) - self.first - place
        self.turn = 0
        if done < size:
            self.turn = (start + done) % size / cython.cast(f64, size)
            self._coast((start + done) % size, size - done)

    @kernel
    def _coast(self, place: i32, count: i32) -> None:
        began = perf_counter()
        index = self.first + place
        for _ in range(count):
            self.local_steering.coast(index)
            self.coasted += self.grid.bodies[index].is_walking
            index = index + 1 if index + 1 < self.stop else self.first
        self.coasting_time = revised(self.coasting_time, (perf_counter() - began) / count)

    @kernel(inline=True)
    def _move(self, slot: i32, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        agent = cython.address(self.pool.agents[slot])
        step = sub(self.contacts.ends[index], body.position)
        length = norm(step)
        agent.velocity = (
            body.velocity if body.flags & CONTROLLED else scale(step, self.local_steering.step_rate)
        )
        agent.neighbor_range, agent.wall_distance, agent.contact_free_steps = (
            body.neighbor_range,
            body.wall_distance,
            body.contact_free_steps,
        )
        if length > 0 and self.moves_agents:
            agent.position, agent.wall_distance = (
                self.contacts.ends[index],
                body.wall_distance - length,
            )
            if self.contacts.end_cells[index] != NOWHERE:
                agent.cell_position, agent.cell = agent.position, self.contacts.end_cells[index]
            if self.grid.has_floors:
                location = self.local_steering.follower.location(slot)
                self.pool.params[slot].footing = self.local_steering.follower.wall_query.footing(
                    location
                )
        if body.flags & (HAS_MOTION_LIMITS | CONTROLLED):
            self._face(slot)
        elif body.is_walking:
            fading = min(length / (HEADING_LAG * agent.radius), 1.0)
            agent.heading = along(step, agent.heading, 1 - fading)
        if body.is_walking:
            if body.contact_free_steps < 0 or body.max_speed * self.dt > SHORT_STEP * body.radius:
                self.monitor.take(slot, index, self.dt)
            elif (self.pool.steps + slot // 64) % COASTING_STOCKTAKE == 0:
                self.monitor.take(slot, index, COASTING_STOCKTAKE * self.dt)
        elif body.must_stay_awake or length > 0 or not same(body.velocity, Vec(0, 0)):
            self.pool.sleep_tiles[slot] = AWAKE
        elif self.pool.sleep_tiles[slot] == AWAKE:
            self.pool.sleep_tiles[slot] = self.active_set.tile_at(agent.position)

    @kernel
    def _face(self, slot: i32) -> None:
        agent = cython.address(self.pool.agents[slot])
        turns_itself: Bool = (
            self.pool.params[slot].max_turn_rate < INFINITY and not agent.flags & CONTROLLED
        )
        if not (turns_itself or same(agent.velocity, Vec(0, 0))):
            agent.heading = unit(agent.velocity)


@kernel(inline=True)
def revised(estimate: f64, took: f64) -> f64:
    """Follows a duration up at once and down slowly, but is not thrown by one interruption."""
    if estimate == 0:
        return took
    return min(took, 1.25 * estimate) if took > estimate else estimate + 0.1 * (took - estimate)
