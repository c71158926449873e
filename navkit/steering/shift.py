"""One thread's share of a step. What it does for a body never depends on whose share that is."""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, distance_squared, norm, same, scale, sub, unit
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
from navkit.space.records import NOWHERE
from navkit.steering.activity import Activity
from navkit.steering.body_grid import BodyGrid
from navkit.steering.contacts import Contacts
from navkit.steering.following import is_on_last_leg
from navkit.steering.headway import Stocktaking
from navkit.steering.manners import HASTE, RESTING_WEIGHT, insistence_of, walking_weight
from navkit.steering.pilot import LARGEST_DOZER, Pilot
from navkit.steering.records import (
    AWAKE,
    CONTROLLED,
    DOZES,
    HORIZON_IN_RADII,
    LIMITED,
    NO_COURSE,
    UNYIELDING,
    Rank,
    Storey,
)
from navkit.steering.roster import Roster

HEADING_LAG = 0.5  # in radii walked: it smooths out the jostling
LONGEST_COAST = 1.0  # in radii walked without avoidance, however short the time
COASTING_STOCKTAKE: i64 = 8  # a coasting body takes stock once in so many steps,
SHORT_STEP = 0.125  # if they are up to this many radii long
FEWEST_AVOIDED = 128


@kernel
class Shift:
    roster: Roster
    activity: Activity
    grid: BodyGrid
    contacts: Contacts
    pilot: Pilot
    stocktaking: Stocktaking
    moves_agents: Bool
    first: i32  # its range: of the activity's list, and also of the sorted bodies
    stop: i32
    dt: f64
    deadline: f64  # for `steer`
    turn: f64  # how far through its range avoidance got to when time last ran out
    coasting_time: f64  # for one body
    walking: i32
    coasted: i32  # of those walking

    def __init__(self, activity: Activity, contacts: Contacts, moves_agents: Bool) -> None:
        self.roster, self.activity = activity.roster, activity
        self.grid, self.contacts = contacts.grid, contacts
        self.pilot, self.moves_agents = Pilot(activity, contacts), moves_agents
        near_goal = 1e-3 if moves_agents else 0.1  # another engine's steps are less exact
        self.stocktaking = Stocktaking(self.pilot.follower, self.pilot.nearby, near_goal)

    def describe(self) -> None:
        with cython.nogil:
            self.pilot.begin(self.dt)
            self.walking = self.coasted = 0
            for member in range(self.first, self.stop):
                self._describe(self.activity.slots[member], self.grid.places[member])

    def steer(self) -> None:
        with cython.nogil:
            self._steer()

    def move(self) -> None:
        with cython.nogil:
            for member in range(self.first, self.stop):
                self._move(self.activity.slots[member], self.grid.places[member])

    @kernel(inline=True)
    def _describe(self, slot: i32, index: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        body = cython.address(self.grid.bodies[index])
        lookahead = HORIZON_IN_RADII * walker.radius
        body.preferred, body.insistence, body.weight = Vec(0, 0), 0, RESTING_WEIGHT
        body.is_walking, body.is_needed, body.withdrawing = walker.course != NO_COURSE, False, 0
        body.position, body.velocity, body.quirks = walker.position, walker.velocity, walker.quirks
        if body.is_walking:
            self.walking += 1
            progress = cython.address(self.roster.progress[slot])
            body.preferred = self.pilot.follower.preferred_velocity(slot, self.dt)
            body.insistence = insistence_of(progress, walker.room < 2 * walker.radius)
            body.weight = walking_weight(slot)
            body.convoy = progress.convoy
            if progress.withdrawing > 0 and walker.max_speed > 0:
                body.withdrawing = progress.withdrawing * walker.radius / walker.max_speed
                body.weight = RESTING_WEIGHT
            lookahead *= 1 - HASTE * progress.frustration
            away = distance_squared(walker.position, progress.target)
            if (
                away < lookahead * lookahead
                and is_on_last_leg(progress)
                and progress.stop_distance >= 0
            ):
                lookahead = sqrt(away)  # what lies beyond the goal is no danger
        elif (
            self.roster.tiles[slot] != AWAKE
            and walker.radius <= LARGEST_DOZER * self.activity.smallest
        ):
            body.quirks |= DOZES
        body.horizon = (
            max(lookahead / walker.max_speed, self.dt) if walker.max_speed > 0 else self.dt
        )
        body.weight *= walker.radius * walker.radius
        body.radius, body.max_speed = walker.radius, walker.max_speed
        body.quiet_steps = walker.quiet_steps
        body.sight, body.room, body.slot = walker.sight, walker.room, slot
        if self.grid.has_floors:
            footing = self.roster.traits[slot].footing
            self.grid.storeys[index] = Storey(footing.height, norm(footing.gradient))
        if self.grid.is_ranked:
            self._rank(slot, index)

    @kernel
    def _rank(self, slot: i32, index: i32) -> None:
        traits = cython.address(self.roster.traits[slot])
        body = cython.address(self.grid.bodies[index])
        priority = INFINITY if body.quirks & UNYIELDING else traits.priority
        self.grid.ranks[index] = Rank(priority, traits.layers, traits.avoids)
        if body.quirks & CONTROLLED:
            body.velocity = scale(sub(body.position, traits.moved_from), 1 / self.dt)
            body.preferred, traits.moved_from = body.velocity, body.position

    @kernel
    def _steer(self) -> None:
        """Avoidance goes on from where it last stopped, for as long as the rest can still coast."""
        size = self.stop - self.first
        is_timed: Bool = self.deadline < INFINITY
        start = cython.cast(i32, self.turn * size) if is_timed else 0
        stride = self.activity.fastest * self.dt / self.activity.smallest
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
            done += self.pilot.steer_batch(self.first + place, stop) - self.first - place
        self.turn = 0
        if done < size:
            self.turn = (start + done) % size / cython.cast(f64, size)
            self._coast((start + done) % size, size - done)

    @kernel
    def _coast(self, place: i32, count: i32) -> None:
        began = perf_counter()
        index = self.first + place
        for _ in range(count):
            self.pilot.coast(index)
            self.coasted += self.grid.bodies[index].is_walking
            index = index + 1 if index + 1 < self.stop else self.first
        self.coasting_time = revised(self.coasting_time, (perf_counter() - began) / count)

    @kernel(inline=True)
    def _move(self, slot: i32, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        walker = cython.address(self.roster.walkers[slot])
        step = sub(self.contacts.ends[index], body.position)
        length = norm(step)
        walker.velocity = (
            body.velocity if body.quirks & CONTROLLED else scale(step, self.pilot.step_rate)
        )
        walker.sight, walker.room, walker.quiet_steps = body.sight, body.room, body.quiet_steps
        if length > 0 and self.moves_agents:
            walker.position, walker.room = self.contacts.ends[index], body.room - length
            if self.contacts.end_cells[index] != NOWHERE:
                walker.located, walker.cell = walker.position, self.contacts.end_cells[index]
            if self.grid.has_floors:
                spot = self.pilot.follower.spot(slot)
                self.roster.traits[slot].footing = self.pilot.follower.surveyor.footing(spot)
        if body.quirks & (LIMITED | CONTROLLED):
            self._face(slot)
        elif body.is_walking:
            fading = min(length / (HEADING_LAG * walker.radius), 1.0)
            walker.heading = along(step, walker.heading, 1 - fading)
        if body.is_walking:
            if body.quiet_steps < 0 or body.max_speed * self.dt > SHORT_STEP * body.radius:
                self.stocktaking.take(slot, index, self.dt)
            elif (self.roster.steps + slot // 64) % COASTING_STOCKTAKE == 0:
                self.stocktaking.take(slot, index, COASTING_STOCKTAKE * self.dt)
        elif body.is_needed or length > 0 or not same(body.velocity, Vec(0, 0)):
            self.roster.tiles[slot] = AWAKE
        elif self.roster.tiles[slot] == AWAKE:
            self.roster.tiles[slot] = self.activity.tile_at(walker.position)

    @kernel
    def _face(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        turns_itself: Bool = (
            self.roster.traits[slot].max_turn_rate < INFINITY and not walker.quirks & CONTROLLED
        )
        if not (turns_itself or same(walker.velocity, Vec(0, 0))):
            walker.heading = unit(walker.velocity)


@kernel(inline=True)
def revised(estimate: f64, took: f64) -> f64:
    """Follows a duration up at once and down slowly, but is not thrown by one interruption."""
    if estimate == 0:
        return took
    return min(took, 1.25 * estimate) if took > estimate else estimate + 0.1 * (took - estimate)
