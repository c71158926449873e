"""What a car does when waiting will not get it through.

| It waits for | It |
|---|---|
| A body that stays where it is | Goes round. If it cannot, it asks a parked car to make way |
| A car that comes the other way | Goes round. If it cannot, it makes way itself |
| A ring of cars that wait for each other | The same, or presses on if only a lane is in its way |
| A queue or a walker | Waits, and after a while tries to go round |

A parked car also makes way for a walker that it keeps `BLOCKED`.

If none of that helps for long, it slips through the others, as a walker does in the last resort.
"""

import cython

from navkit.geometry.vectors import distance, dot, norm, sub
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.obstructions import stays_put
from navkit.steering.drive.records import GO_ROUND, MAKE_WAY
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    DRIVES,
    HAS_TARGET,
    NOBODY,
    PLAN_MANEUVER,
    PLAN_NOTHING,
    PLANNING,
    RETURNING,
    is_walking,
)
from navkit.steering.state_machine import (
    clear_blocked,
    queue_plan,
    queued_plan_of,
    replan,
    report_blocked,
)
from navkit.steering.step.progress_monitor import TIME_TO_BLOCKED

# Times are in `Fleet.turn_time`s, and lengths in `Fleet.turn_size`s.
RESPITE = 0.5  # after a manoeuvre, times the number that it has asked for in vain
MAX_RESPITE = 8.0
RING_PATIENCE = 0.5
QUEUE_PATIENCE = 6.0
LANE_PATIENCE = 24.0  # after this long, it no longer waits for a lane that nobody drives
REFUGE_PATIENCE = 6.0  # it leaves its refuge once the other has stood for this long
SLIP_PATIENCE = 80.0  # twice that, for a car that can reverse
SHUNTING = 3.0  # times as long, if it moves but gets no further
PRESSING = 1.0  # how far it presses on
REAL_PROGRESS = 1.0
LONGEST_RING = 32  # in cars


@kernel
class Jams:
    """Keeps each car's timers, and asks the planner for manoeuvres."""

    fleet: Fleet
    pool: AgentPool

    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.pool = fleet, fleet.pool

    @kernel(gil=True)
    def note_progress(self, slot: i32, moved: f64, dt: f64) -> None:
        """Run a car's timers, after a step in which it has moved this far."""
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        car.slip_left, car.pressing_left = car.slip_left - moved, car.pressing_left - moved
        car.waited = 0.0 if moved > 0 or car.blocker == NOBODY else car.waited + dt
        car.respite, car.stuck = car.respite - dt, car.stuck + dt
        left = self.pool.progress[slot].length_beyond
        gain = REAL_PROGRESS * self.fleet.turn_size(slot)
        if not car.is_making_way and left < car.least_left - gain:
            car.least_left, car.stuck, car.failures = left, 0, 0
        if car.waited * agent.max_speed > TIME_TO_BLOCKED * agent.radius:
            report_blocked(self.pool, slot)
        elif moved > 0:
            clear_blocked(agent)

    @kernel(gil=True)
    def deal_with(self, slot: i32, is_oncoming: Bool, is_in_the_way: Bool) -> None:
        """Do something about the car's `blocker`, if that is due."""
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        blocker, patience = car.blocker, self.fleet.turn_time(slot)
        is_followed: Bool = (
            agent.flags & HAS_TARGET != 0 and self.pool.requests[slot].target_id == blocker
        )
        stays = stays_put(self.fleet, blocker, slot)
        if not self._may_maneuver(slot) or (is_followed and not stays):
            return
        is_ring: Bool = car.waited > RING_PATIENCE * patience and self._is_in_ring(slot)
        if self._is_deadlocked(slot, stays or is_ring):
            self._slip(slot)
        elif car.is_making_way:
            self._get_to_refuge(slot)
        elif not is_in_the_way and (is_ring or car.waited > LANE_PATIENCE * patience):
            car.pressing_left = PRESSING * self.fleet.turn_size(slot)
        elif stays or is_oncoming or is_ring or car.waited > QUEUE_PATIENCE * patience:
            self._escalate(slot, is_oncoming or is_ring)

    @kernel(gil=True)
    def _is_deadlocked(self, slot: i32, is_end_of_queue: Bool) -> Bool:
        """Whether the car has stood for too long, or has shunted about for far longer."""
        car, patience = self.fleet.car(slot), SLIP_PATIENCE * self.fleet.turn_time(slot)
        if self.fleet.is_fixed(car.blocker) or (
            self.fleet.is_car(car.blocker) and not is_end_of_queue
        ):
            return False
        patience *= 2 if self.pool.params[slot].reverses else 1
        return car.waited > patience or (car.waited > 0 and car.stuck > SHUNTING * patience)

    @kernel(gil=True)
    def _slip(self, slot: i32) -> None:
        """Let the car drive right through its blocker, and through others of that one's kind."""
        car, agent = self.fleet.car(slot), cython.address(self.pool.agents[slot])
        blocker = cython.address(self.pool.agents[car.blocker])
        touching = agent.radius + blocker.radius
        car.slip_left = distance(agent.position, blocker.position) + 2 * touching
        car.slips_through = blocker.flags & DRIVES
        car.stuck = max(car.stuck, SHUNTING * SLIP_PATIENCE * self.fleet.turn_time(slot)) * 0.9

    @kernel(gil=True)
    def _escalate(self, slot: i32, may_make_way: Bool) -> None:
        car = self.fleet.car(slot)
        is_lower: Bool = self.pool.params[slot].priority < self.pool.params[car.blocker].priority
        may_ask: Bool = car.failures >= (7 if is_lower else 3) and not self._shares_goal(slot)
        if car.failures & 1 and may_ask and self._can_make_way(car.blocker):
            self._ask(car.blocker, MAKE_WAY, slot)
            self._note_try(slot)
        elif car.failures & 1 and may_make_way and self.fleet.is_car(car.blocker):
            self._ask(slot, MAKE_WAY, car.blocker)
        else:
            self._ask(slot, GO_ROUND, car.blocker)

    @kernel(gil=True)
    def _shares_goal(self, slot: i32) -> Bool:
        """Whether the blocker has arrived where this car is going, so that it parks beside that."""
        blocker = self.fleet.cars[slot].blocker
        apart = distance(self.pool.requests[slot].goal, self.pool.requests[blocker].goal)
        return (
            self.pool.agents[blocker].state == ARRIVED and apart < 2 * self.pool.agents[slot].radius
        )

    @kernel(gil=True)
    def _get_to_refuge(self, slot: i32) -> None:
        car = self.fleet.car(slot)
        if car.waited > QUEUE_PATIENCE * self.fleet.turn_time(slot):
            self._stop_making_way(slot)
        elif self._can_make_way(car.blocker):
            self._ask(car.blocker, MAKE_WAY, slot)

    @kernel(gil=True)
    def let_walker_pass(self, slot: i32, walker: i32) -> None:
        """For a car that stands with nowhere to go, or in a refuge."""
        car = self.fleet.car(slot)
        car.respite = 0  # no time passes for it
        is_idle: Bool = car.is_making_way != 0 or not self.pool.is_under_way(slot)
        if is_idle and not self.fleet.is_fixed(slot) and self._may_maneuver(slot):
            self._ask(slot, MAKE_WAY, walker)

    @kernel(gil=True)
    def _is_walking_up(self, walker: i32, slot: i32) -> Bool:
        """Whether a walker has yet to get well past the car."""
        its = cython.address(self.pool.agents[walker])
        toward = sub(self.pool.agents[slot].position, its.position)
        is_near: Bool = norm(toward) < 2 * self.fleet.turn_size(slot)
        is_coming: Bool = dot(toward, sub(self.pool.progress[walker].target, its.position)) > 0
        return is_walking(its) and (is_near or is_coming)

    @kernel(gil=True)
    def wait_in_refuge(self, slot: i32) -> None:
        """Let the car go on, once the other has passed or has stopped coming."""
        fleet, other = self.fleet, self.fleet.cars[slot].other
        if self._is_walking_up(other, slot):
            return
        if fleet.is_car(other) and not fleet.is_parked(other):
            its = fleet.car(other)
            toward = sub(self.pool.agents[slot].position, its.place)
            is_coming: Bool = dot(toward, fleet.direction_at(other, its.along)) > 0
            is_getting_on: Bool = max(
                its.waited, its.stuck / 4
            ) < REFUGE_PATIENCE * fleet.turn_time(other)
            if (
                is_coming
                and is_getting_on
                and its.along < fleet.end_of(other)
                and not its.is_making_way
            ):
                return
        self._stop_making_way(slot)

    @kernel(gil=True)
    def _stop_making_way(self, slot: i32) -> None:
        agent, failures = cython.address(self.pool.agents[slot]), self.fleet.cars[slot].failures
        self.fleet.derail(slot)
        self.fleet.cars[slot].failures = failures + (failures & 1)
        is_on_goal: Bool = (
            self.pool.requests[slot].settled_radius == self.pool.progress[slot].stop_distance == 0
        )
        if agent.state == ARRIVED and is_on_goal and not agent.flags & HAS_TARGET:
            agent.flags |= RETURNING
            replan(self.pool, slot)
        elif self.pool.is_under_way(slot):
            self.pool.drop_course(slot)
            replan(self.pool, slot)

    @kernel(gil=True)
    def _may_maneuver(self, slot: i32) -> Bool:
        is_busy: Bool = self.pool.agents[slot].state == PLANNING or self.fleet.planning_slot == slot
        is_queued: Bool = queued_plan_of(self.pool, slot) != PLAN_NOTHING
        return self.fleet.cars[slot].respite <= 0 and not (is_busy or is_queued)

    @kernel(gil=True)
    def _ask(self, slot: i32, maneuver: i32, other: i32) -> None:
        self.fleet.cars[slot].maneuver, self.fleet.cars[slot].other = maneuver, other
        self._note_try(slot)
        queue_plan(self.pool, slot, PLAN_MANEUVER)

    @kernel(inline=True)
    def _note_try(self, slot: i32) -> None:
        car = self.fleet.car(slot)
        car.failures = car.failures + 1 if car.failures < 1000 else 999
        car.respite = min(RESPITE * car.failures, MAX_RESPITE) * self.fleet.turn_time(slot)

    @kernel(gil=True)
    def _can_make_way(self, slot: i32) -> Bool:
        """Whether the agent is a car that has nowhere to go, and may be asked to move."""
        if not self.fleet.is_car(slot) or self.fleet.is_fixed(slot) or self.pool.is_under_way(slot):
            return False
        self.fleet.cars[slot].respite = 0  # no time passes for a car that is parked
        return self.fleet.is_parked(slot) and self._may_maneuver(slot)

    @kernel(gil=True)
    def _is_in_ring(self, slot: i32) -> Bool:
        """Whether the cars that wait for each other, from this one on, lead back to it."""
        other = slot
        for _ in range(LONGEST_RING):
            other = self.fleet.cars[other].blocker
            if other == NOBODY or not self.fleet.is_car(other) or self.fleet.cars[other].speed > 0:
                return False
            if other == slot:
                return True
        return False
