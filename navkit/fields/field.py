"""A flood as a world uses it: spread in slices, readable as far as it has got, and repairable.

How long a repair takes depends on the flood's history, which a restored world does not have. Under
`tick(work=)` a repair is therefore charged a fixed price, its `debt`, and nothing else about that
history shows. A field's whole state is then its goals and its `progress`, and the flood can be
brought to that state at any time.
"""

import itertools
from typing import TypeAlias, cast

import numpy as np

from navkit.fields.flood import Flood, no_sample, settled_bound
from navkit.fields.records import FlowSample, Gate
from navkit.geometry.arguments import FloatArray
from navkit.geometry.positions import point_of, points_of
from navkit.geometry.records import Position
from navkit.map.backend import QueryFilter
from navkit.map.records import NOWHERE, WORK_PER_QUERY, Location
from navkit.map.terrain import Terrain
from navkit.native import (
    INFINITY,
    Bool,
    Readable,
    Writable,
    check_signals,
    f64,
    i32,
    i64,
    kernel,
)
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget

FIELD_IDS = itertools.count(1)
WORK_PER_FIELD_SLICE: i64 = 128  # it spreads by this much at a time, whatever the budget
SPREAD_MARGIN = 16.0  # in radii: it spreads this far past an agent, who may be pushed back
REPAIR_DISCOUNT: i64 = 4  # a repair's price is the work of spreading, divided by this
# The real work that is done for each unit paid. At this pace, even a repair that has to start
# afresh half way is done when its price is paid.
REPAIR_PACE: i64 = 6


FieldProgress: TypeAlias = tuple[float, bool, int, int, int, int, int, int]
"""See `Field.progress`."""


@kernel
class Field:
    """A flood, and the record of its progress. Reading a field changes nothing."""

    flood: Readable[Flood]
    id: i32  # tells fields apart within this process
    # Costs below this are final. It is inf when complete, and -inf during a repair.
    known: Readable[f64]
    # The map's, when the field last followed it. A stale field must not be read.
    version: Readable[i64]
    terrain: Terrain  # the map's, which renews the query filter after an edit
    allowance: Budget  # a budget for the flood's own use
    is_outdated: Bool  # the flood has not yet been told that the map has changed
    is_repaired: Bool  # the flood may have been repaired since it was last cleared
    placed: i32  # the flood's `seeded`, or what that will be after the repair
    horizon: f64  # likewise its `reached`
    surplus: i64  # likewise its `overshoot`
    work_done: i64  # on spreading, since it last started afresh
    debt: i64  # the work still to be paid for the repair; 0 if none is under way
    stalls: Readable[i64]  # how many edits have restarted it, or have come during a repair
    setbacks: Writable[i32]  # for how many of those in a row agents have been kept waiting

    def __init__(self, flood: Flood) -> None:
        self.flood, self.allowance = flood, Budget()
        self.id = next(FIELD_IDS) & 0x7FFFFFFF
        backend = flood.query_filter.backend.own()
        self.version, self.terrain = backend.version, cast(Terrain, backend.terrain())

    def set_goals(self, goals: FloatArray, start_costs: FloatArray, max_goal_shift: f64) -> None:
        """Call it once, before anything else. See `Flood` for the arguments."""
        self.flood.set_goals(goals, start_costs, max_goal_shift)
        self._note_flood(False)

    @kernel(gil=True)
    def set_gated_place(self, goal: Position, gate: Gate, gate_height: f64) -> None:
        """In place of `set_goals`: lead to one goal on foot, and never through the gate.

        On stacked floors, the gate is on the one that has that height at its middle.
        """
        self.flood.gate, self.flood.gate_height, self.flood.has_gate = gate, gate_height, True
        point = point_of(goal, self.flood.query_filter.backend.up)
        self.set_goals(np.array([point]), np.zeros(1), INFINITY)

    @property
    def query_filter(self) -> QueryFilter:
        return self.flood.query_filter

    @property
    def recipe(self) -> tuple[FloatArray, FloatArray, float]:
        """The arguments of `set_goals`."""
        flood = self.flood
        goals = points_of(flood.goals.base, flood.query_filter.backend.up)
        return goals, flood.start_costs.base, flood.max_goal_shift

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        """Whether the map is at this field's version again, but with its faces renumbered."""
        return not self.is_outdated and self.flood.is_renumbered()

    @property
    def is_stale(self) -> bool:
        """Whether the map has been edited since the field last followed it."""
        return self.version != self.flood.query_filter.backend.own().version

    def present_filter(self) -> QueryFilter:
        """Return the query filter with the field's costs, for the map as it is now."""
        return self.terrain.renewed(self.flood.query_filter)

    @property
    def progress(self) -> FieldProgress:
        """Everything that the field's future depends on, besides its goals and its map."""
        return (
            self.horizon,
            self.known == INFINITY,
            self.placed,
            self.surplus,
            self.work_done,
            self.debt,
            self.stalls,
            self.setbacks,
        )

    def note_progress(self, progress: FieldProgress) -> None:
        """Take over a saved `progress`. The field is then stale until `follow` is called."""
        self.horizon, is_complete, self.placed, self.surplus = progress[:4]
        self.work_done, self.debt, self.stalls, self.setbacks = progress[4:]
        self.known, self.version = INFINITY if is_complete else -INFINITY, -1
        self.is_outdated = True

    def bookmark(self) -> tuple[FieldProgress, QueryFilter | None]:
        """Its progress, and its query filter unless the map has been edited since."""
        return self.progress, None if self.is_stale else self.query_filter

    def return_to(self, bookmark: tuple[FieldProgress, QueryFilter | None]) -> None:
        """The map must be as it was at the bookmark."""
        progress = bookmark[0]
        if bookmark[1] is None:
            self.note_progress(progress)
            return
        query_filter: QueryFilter = bookmark[1]
        is_outdated: Bool = (
            self.is_outdated or self.is_stale or query_filter is not self.flood.query_filter
        )
        if progress == self.progress and not (is_outdated or self.is_renumbered()):
            return
        self.note_progress(progress)
        self.flood.query_filter, self.version = query_filter, query_filter.backend.own().version
        self.is_outdated = is_outdated
        self._catch_up()
        if self.debt == 0:
            self._publish(self.known == INFINITY)

    def follow(self, query_filter: QueryFilter) -> None:
        """Start a repair after an edit, or start afresh. Until it is paid for, nothing is known."""
        self.flood.query_filter, self.version = query_filter, query_filter.backend.own().version
        self.horizon, self.surplus = settled_bound(self.horizon, self.surplus), 0
        if self.keeps_progress:
            self.stalls += self.debt > 0
            self.debt = 1 + self.work_done // REPAIR_DISCOUNT
            self.known, self.is_outdated = -INFINITY, True
        else:
            self.stalls, self.work_done, self.debt = self.stalls + 1, 0, 0
            self._start_afresh()
            self._note_flood(False)

    @kernel(public=True)
    def spread(self, budget: Budget) -> Bool:
        """Spread as far as the budget allows. Returns whether the field is complete."""
        may_go_on = self._begin_slice(budget)
        while self.known < INFINITY and may_go_on:
            self.spread_one_slice(budget)
            may_go_on = not budget.is_spent()
        return self.known == INFINITY

    @property
    def keeps_progress(self) -> bool:
        """Whether an edit leaves it where it has got to, once it is repaired."""
        return -INFINITY < self.horizon < self.flood.repair_limit()

    def complete(self) -> None:
        """Finish any repair and spread to the end, however long that takes."""
        if self.debt > 0:
            self._catch_up()
            self._end_repair()
        while not self.spread(Budget(WORK_PER_SIGNAL_CHECK)):
            check_signals()

    @kernel(gil=True)
    def spread_to(self, location: Location, budget: Budget) -> Bool:
        """Spread toward a location. Returns whether it is well past that, or complete."""
        may_go_on = self._begin_slice(budget)
        while self.known < INFINITY:
            if self.known_cost(location) + SPREAD_MARGIN * self.flood.radius < self.known:
                break
            if not may_go_on:
                return False
            self.spread_one_slice(budget)
            may_go_on = not budget.is_spent()
        return True

    @kernel(gil=True)
    def covers(self, location: Location) -> Bool:
        """Whether a way from the location is known."""
        return self.known_cost(location) < INFINITY

    @kernel
    def known_cost(self, location: Location) -> f64:
        """The cost from a location if it is final, and else infinity."""
        if location.cell == NOWHERE or self.known == -INFINITY:
            return INFINITY
        cost = self.flood.cost(location, self.known)
        return cost if cost < self.known else INFINITY

    @kernel(inline=True)
    def known_sample(self, location: Location) -> FlowSample:
        """The way on from a location if it is final, and else a sample of infinite cost."""
        if location.cell == NOWHERE or self.known == -INFINITY:
            return no_sample(location.point)
        sample = self.flood.sample(location, self.known)
        return sample if sample.cost < self.known else no_sample(location.point)

    @kernel(gil=True)
    def spread_one_slice(self, budget: Budget) -> None:
        """Spread by a fixed amount, so that where it can stop does not depend on the budgets."""
        try:
            if not self.flood.is_seeded():
                self.flood.seed(budget)
                self.placed, self.work_done = self.flood.seeded, self.work_done + WORK_PER_QUERY
                return
            count = WORK_PER_FIELD_SLICE // self.flood.work_per_item
            is_complete = self.flood.settle(INFINITY, self._allow(count))
            if self.is_repaired and self.flood.reached >= self.flood.repair_limit():
                self._start_afresh()  # from here on, the order within a level matters
                self._catch_up()
                is_complete = self.flood.settle(INFINITY, self._allow(count))
        except MemoryError:
            self._lose_progress()
            raise
        work = (count - self.allowance.work_left) * self.flood.work_per_item
        self.work_done += work
        budget.spend(work)
        self._note_flood(is_complete)
        if is_complete:  # a repair ends between two levels, so a rollback finds it where it was
            self.horizon = self.flood.level_at_or_above(settled_bound(self.horizon, self.surplus))
            self.surplus = 0

    @kernel(gil=True)
    def _begin_slice(self, budget: Budget) -> Bool:
        """Pay toward any repair, and return whether the field may spread.

        It may spread once after a repair even if the budget is spent, or edits could starve it.
        """
        if self.is_renumbered() and self.debt == 0:
            self._catch_up()
        if self.debt == 0:
            return not budget.is_spent()
        while self.debt > 0 and not budget.is_spent():
            self._pay_for_repair(budget)
        return self.debt == 0

    @kernel(gil=True)
    def _pay_for_repair(self, budget: Budget) -> None:
        """Go on with the repair. Under a clock, it is charged only the time that it takes."""
        if budget.deadline < INFINITY:
            is_paid = self._continue_repair(self._allow(WORK_PER_FIELD_SLICE))
            budget.spend(WORK_PER_FIELD_SLICE)
        else:
            payment = min(self.debt, max(budget.work_left, WORK_PER_FIELD_SLICE))
            self._continue_repair(self._allow(REPAIR_PACE * payment))
            self.debt -= payment
            budget.spend(payment)
            is_paid = self.debt == 0
        if is_paid:
            self._catch_up()
            self._end_repair()

    @kernel(gil=True)
    def _end_repair(self) -> None:
        self.debt = 0
        self._note_flood(False)

    @kernel(gil=True)
    def _continue_repair(self, budget: Budget) -> Bool:
        try:
            if self.is_outdated or self.is_renumbered():
                self.is_outdated, self.is_repaired = False, True
                self.flood.resume()
            return self.flood.repair_to(self.horizon, self.work_done, budget)
        except MemoryError:
            self._lose_progress()
            raise

    @kernel(gil=True)
    def _catch_up(self) -> None:
        """Bring the flood to exactly the field's progress, however long that takes."""
        if not -INFINITY < self.horizon < self.flood.repair_limit():
            self._start_afresh()
        try:
            if self.horizon == -INFINITY:
                while self.flood.seeded < self.placed and not self.flood.is_seeded():
                    self.flood.seed(self.allowance)
                return
            while not self._continue_repair(self._allow(WORK_PER_SIGNAL_CHECK)):
                check_signals()
            if self.flood.overshoot > self.surplus:
                self._start_afresh()
                self._catch_up()
            else:
                self.flood.settle(INFINITY, self._allow(self.surplus - self.flood.overshoot))
        except MemoryError:
            self._lose_progress()
            raise

    @kernel(gil=True)
    def _start_afresh(self) -> None:
        self.is_outdated = self.is_repaired = False
        try:
            self.flood.clear()
        except MemoryError:
            self._lose_progress()
            raise

    @kernel(gil=True)
    def _lose_progress(self) -> None:
        """The flood has run out of memory half way. Owe a repair, which will start it afresh."""
        self.known = self.horizon = self.flood.reached = -INFINITY
        self.surplus = self.work_done = self.flood.overshoot = 0
        self.flood.unseed()
        self.placed, self.debt, self.is_outdated = self.flood.seeded, 1, True

    @kernel(gil=True)
    def _note_flood(self, is_complete: Bool) -> None:
        """Copy the flood's progress."""
        self.placed = self.flood.seeded
        self.horizon = self.flood.reached
        self.surplus = self.flood.overshoot
        self._publish(is_complete)

    @kernel(gil=True)
    def _publish(self, is_complete: Bool) -> None:
        """Let the field be read as far as its costs are final."""
        self.known = INFINITY if is_complete else self.horizon - self.flood.front_depth

    @kernel(gil=True)
    def _allow(self, work: i64) -> Budget:
        self.allowance.work_left = work
        return self.allowance
