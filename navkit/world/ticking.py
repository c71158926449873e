"""One tick of a world, and how it shares out its budget.

A tick does three things in order:

1. It applies queued edits, and the agents check their paths against them (`pacing`).
2. It steers and moves the agents (`steering.step`).
3. It spends what is left on searches: the game's requests and the agents' own plans
   (`scheduler.jobs`), then shorter paths for agents that could have one, then the repair of flow
   fields.

A budget of time is for the whole frame, so what the game's calls have taken comes out of it first.
"""

import math
import time
from typing import NamedTuple

from navkit.errors import InputError, NavkitError
from navkit.geometry.arguments import (
    as_count,
)
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.geometry.scratch import expect_frames, give_back
from navkit.saving.world_parts import WorldParts
from navkit.scheduler.budget import Budget
from navkit.steering.agents import Event
from navkit.steering.states import EventKind
from navkit.steering.step.obstacle_guard import ObstacleGuard
from navkit.world.pacing import EditPacer

MAX_MEASURED_DT = 0.1  # a pause or a breakpoint should not fling everyone forward
ENDLESS = 1 << 62  # units of work, for a tick that only the clock limits
MIN_DT = 1e-9  # in seconds; a shorter tick moves nobody
# The end of a budget is left for the last step of a search to overrun into. Its share is between
# the first two. It grows by the third if a search does overrun, and else shrinks by the fourth.
MIN_WIND_DOWN, MAX_WIND_DOWN = 0.025, 0.1
WIND_DOWN_GROWTH, WIND_DOWN_DECAY = 0.025, 0.001
LONGEST_WIND_DOWN = 500e-6  # in seconds, whatever the budget
GIVING_BACK_SECONDS = 100e-6  # for returning the memory of dropped arrays to the system
# However long the game's calls have taken, edits and steering have this share of the budget.
MIN_SHARE_AFTER_CALLS = 0.5
# Steering leaves this share to waiting searches. Once this many ticks in a row have left them
# less, the budget is too small for the crowd, and they get their share on top.
MIN_PLANNING_SHARE, MAX_CRAMPED_TICKS = 0.1, 3
# The path optimiser takes what other searches leave, but goes first in one tick of this many.
TICKS_PER_EARLY_OPTIMIZING = 4


class TickReport(NamedTuple):
    """What one `World.tick` did."""

    elapsed_ms: float
    """How long the tick took, in milliseconds."""
    pending: int
    """How much work is unfinished.

    It counts requests, queued edits, flow fields that wait for repair, and agents that wait for a
    path or a better one.
    """
    avoided: float
    """The share of moving agents whose avoidance was solved in this tick, from 0 to 1.

    It is below 1 when the budget is too small for the crowd. The others kept their velocities.
    """
    events: list[Event]
    """What happened to agents in this tick, such as arriving."""


def _allowance(budget_ms: float | None, work: int | None, dt: float | None) -> tuple[int, float]:
    """The units of work and the seconds that a tick may take."""
    if (budget_ms is None) == (work is None):
        raise InputError("tick needs one budget: either budget_ms or work")
    if work is None:
        if isinstance(budget_ms, float) and budget_ms == math.inf:
            return ENDLESS, math.inf
        return ENDLESS, as_number(budget_ms, "budget_ms", -LARGEST_NUMBER) / 1000
    if dt is None:
        raise InputError("tick(work=) needs dt too: a clock would make it unrepeatable")
    return max(as_count(work, "work", -ENDLESS), 1), math.inf


class Ticker:
    """Runs the ticks of one world. What it keeps is only about the clock, and is never saved."""

    def __init__(self, world: WorldParts, max_requests: float) -> None:
        self._world, self._max_requests = world, max_requests
        self._editor, self._lock = world.map._editor, world.map._lock
        self._pacer, self._guard = EditPacer(world), ObstacleGuard(world.pool)
        self.is_ticking = False
        self._last_tick: float | None = None  # when it began, on `time.perf_counter`
        self._cramped_ticks = 0  # how many in a row have left searches less than their share
        self._wind_down = MAX_WIND_DOWN  # the first searches find everything cold

    def tick(self, budget_ms: float | None, dt: float | None, work: int | None) -> TickReport:
        began = time.perf_counter()
        units, seconds = _allowance(budget_ms, work, dt)
        if dt is None:
            dt = 0 if self._last_tick is None else min(began - self._last_tick, MAX_MEASURED_DT)
        dt = as_number(dt, "dt")
        if self.is_ticking:
            raise NavkitError("tick was called during a tick, from a callback")
        world, editor = self._world, self._editor
        editor.repair()  # a rollback may be unfinished
        left = seconds - self._lock.take_seconds(False)
        span = max(left, MIN_SHARE_AFTER_CALLS * seconds)
        self._last_tick, self.is_ticking = began, True
        try:
            expect_frames()
            give_back(GIVING_BACK_SECONDS)
            with editor.working():
                world.scheduler.set_external_apart(work is not None)
                if work is None:
                    self._pacer.by_clock(began, span)
                else:
                    units = self._pacer.by_work(units)
                avoided = self._steer(dt, began, span) if dt >= MIN_DT else 1.0
                world.events += [
                    Event(EventKind(kind), world.handles.agent(slot, serial))
                    for slot, serial, kind in world.pool.take_events()
                ]
                self._plan(units, began + left, seconds)
                pending = self._count_pending()
        except MemoryError:
            world.invalidator.start_over()
            raise
        finally:
            self.is_ticking = False
        # Events outlive a callback's exception, and come with the next report.
        events, world.events = world.events, []
        self._lock.take_seconds(seconds < math.inf)
        return TickReport((time.perf_counter() - began) * 1000, pending, avoided, events)

    def _steer(self, dt: float, began: float, seconds: float) -> float:
        """Move the agents, and return the share whose avoidance was solved."""
        world = self._world
        is_planning = bool(world.scheduler or world.planner.waiting or world.optimizer.waiting)
        share = 1 - MIN_WIND_DOWN - MIN_PLANNING_SHARE * is_planning
        is_guarded = self._editor.backend.has_queued_edits
        if is_guarded:
            self._guard.note_places()
        avoided = world.crowd.step(dt, began + share * seconds)
        if is_guarded:
            self._guard.enforce(self._editor.edit_queue.awaited)
        return avoided

    def _plan(self, units: int, end: float, seconds: float) -> None:
        """Search until the `end` of a frame whose whole budget is `seconds`."""
        world = self._world
        world.queue_planner()
        if not (world.scheduler or world.optimizer.waiting or world.cache.pending_repairs()):
            return
        budget = Budget(units, end if end == math.inf else self._deadline(end, seconds))
        if seconds > 0 and self._cramped_ticks <= MAX_CRAMPED_TICKS and not budget.remains():
            return
        budget.edits_can_wait = self._pacer.edits_can_wait
        world.reviews += world.optimizer.waiting > 0
        if world.reviews % TICKS_PER_EARLY_OPTIMIZING == 0:
            world.optimizer.run(budget)
        if world.scheduler:
            world.scheduler.run(budget, self._max_requests)
        world.optimizer.run(budget)
        world.cache.repair(budget)
        change = WIND_DOWN_GROWTH if time.perf_counter() > end else -WIND_DOWN_DECAY
        self._wind_down = min(max(self._wind_down + change, MIN_WIND_DOWN), MAX_WIND_DOWN)

    def _deadline(self, end: float, seconds: float) -> float:
        """When searches must stop. One late frame is not made later still for their sake."""
        deadline = end - min(self._wind_down * seconds, LONGEST_WIND_DOWN)
        fair_deadline = time.perf_counter() + MIN_PLANNING_SHARE * seconds
        self._cramped_ticks = self._cramped_ticks + 1 if deadline < fair_deadline else 0
        return fair_deadline if self._cramped_ticks > MAX_CRAMPED_TICKS else deadline

    def _count_pending(self) -> int:
        world, editor = self._world, self._editor
        requests = len(world.scheduler) - world.is_planning
        agents = world.planner.waiting + world.optimizer.waiting + world.course_checker.waiting
        edits = len(editor.edit_queue) if editor.backend.has_queued_edits else 0
        return requests + agents + edits + len(world.cache.pending_repairs())
