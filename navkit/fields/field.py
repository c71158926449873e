"""A flood as its users see it: how far it can be read, and what getting there costs.

How long a repair takes depends on the flood's past, which a restored world does not have. So a tick
by work pays a set price for it, and nothing else about that past shows. A field is then all in its
goals and its `progress`.
"""

import itertools
from typing import Any

from navkit.fields.flood import Flood, settled_bound
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.positions import points_of
from navkit.geometry.records import Vec
from navkit.map.backend import MIN_RADIUS, QueryFilter
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, WORK_PER_QUERY, Location
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Readable,
    Writable,
    check_signals,
    f64,
    i32,
    i64,
    kernel,
)
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget

FIELD_NUMBERS = itertools.count(1)
WORK_PER_FIELD_SLICE: i64 = 128
SPREAD_MARGIN = 16.0  # in radii: how far an agent can be pushed back unnoticed
REPAIR_DISCOUNT: i64 = 4  # spreading costs this many times a repair's price
# A repair that has to start afresh half way still fits in its price at this much work to a unit.
REPAIR_PACE: i64 = 6


@kernel
class Field(Flood):
    """A kind of map supplies `sample`. Reading it changes nothing."""

    number: i32
    blur: f64  # its lines may miss a corner by this much, on the wrong side
    depth: f64  # costs this far below the level that is reached may still fall
    unit: i64  # the work of settling one thing
    known: Readable[f64]  # no cost below this will change
    version: Readable[i64]  # of the map. A stale field is not read
    terrain: Any
    allowance: Budget
    is_outdated: Bool  # the flood has yet to hear that the map has changed
    is_repaired: Bool  # it may have been, since it was last cleared
    # The flood's `seeded`, `reached` and `overshoot`, or what they will be once it is repaired.
    placed: i32
    horizon: f64
    surplus: i64
    work_done: i64  # on spreading
    debt: i64  # what is left to pay for the repair
    stalls: Readable[i64]  # edits that it made no headway between
    # For how many of those in a row agents have waited.
    setbacks: Writable[i32]

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        Flood.__init__(self, query_filter, radius)
        self.number, self.allowance = next(FIELD_NUMBERS) & 0x7FFFFFFF, Budget()
        self.blur, self.unit = MIN_RADIUS * query_filter.backend.tolerance, 1
        self.version, self.terrain = (
            query_filter.backend.own().version,
            query_filter.backend.own().terrain(),
        )

    def aim(self, goals: Any, start_costs: Floats, max_goal_shift: f64) -> None:
        Flood.aim(self, goals, start_costs, max_goal_shift)
        self._note_flood(False)

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        """Whether the map has come back to this field's version with other names for its parts."""
        return False

    @property
    def is_stale(self) -> bool:
        return self.version != self.query_filter.backend.own().version

    def present_filter(self) -> Any:
        return self.terrain.renewed(self.query_filter)

    @property
    def estimated_bytes(self) -> int:
        """About how much memory it takes when complete."""
        return 0

    @property
    def body_radius(self) -> float:
        return self.radius

    def blank(self) -> Any:
        """Another for the same ground and body, with no goals yet."""
        return type(self)(self.query_filter, self.radius)

    def flee_candidates(self) -> Any:
        """The points at which a flight may end."""
        return points_of(zeroed("Position", 0), self.query_filter.backend.up)

    def cell_costs(self) -> Any:
        """As `[row, column]`; None unless it lies on cells."""

    def centers(self, rows: Any, columns: Any) -> Any:
        """Of those cells."""

    @kernel
    def sample(self, location: Location, wall_query: WallQuery, scratch: IntList) -> FlowSample:
        """For a point, however near to walls. The cost may still fall if it is above `known`."""
        return no_sample(location.point)

    @kernel
    def cost(self, location: Location, wall_query: WallQuery, scratch: IntList) -> f64:
        """That of its `sample`."""
        return self.sample(location, wall_query, scratch).cost

    @property
    def progress(self) -> tuple[Any, ...]:
        """With its goals and its map, this is all that its future depends on."""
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

    def note_progress(self, progress: Any) -> None:
        """It is stale until it has been told to `follow` the map."""
        self.horizon, is_complete, self.placed, self.surplus = progress[:4]
        self.work_done, self.debt, self.stalls, self.setbacks = progress[4:]
        self.known, self.version = INFINITY if is_complete else -INFINITY, -1
        self.is_outdated = True

    def bookmark(self) -> tuple[tuple[Any, ...], QueryFilter | None]:
        """Its progress, and its query filter unless the map has been edited since."""
        return self.progress, None if self.is_stale else self.query_filter

    def return_to(self, bookmark: tuple[tuple[Any, ...], QueryFilter | None]) -> None:
        """The map must be as it was at the bookmark."""
        progress = bookmark[0]
        if bookmark[1] is None:
            self.note_progress(progress)
            return
        query_filter: QueryFilter = bookmark[1]
        is_outdated: Bool = (
            self.is_outdated or self.is_stale or query_filter is not self.query_filter
        )
        if progress == self.progress and not (is_outdated or self.is_renumbered()):
            return
        self.note_progress(progress)
        self.query_filter, self.version = query_filter, query_filter.backend.own().version
        self.is_outdated = is_outdated
        self._catch_up()
        if self.debt == 0:
            self._publish(self.known == INFINITY)

    def follow(self, query_filter: QueryFilter) -> None:
        """After an edit. It cannot be read until the repair has been paid for."""
        self.query_filter, self.version = query_filter, query_filter.backend.own().version
        self.horizon, self.surplus = settled_bound(self.horizon, self.surplus), 0
        if -INFINITY < self.horizon < self.repair_limit():
            self.stalls += self.debt > 0
            self.debt = 1 + self.work_done // REPAIR_DISCOUNT
            self.known, self.is_outdated = -INFINITY, True
        else:
            self.stalls, self.work_done, self.debt = self.stalls + 1, 0, 0
            self._start_afresh()
            self._note_flood(False)

    @kernel(public=True)
    def spread(self, budget: Budget) -> Bool:
        """Returns whether it is complete."""
        may_go_on = self._begin_slice(budget)
        while self.known < INFINITY and may_go_on:
            self.spread_one_slice(budget)
            may_go_on = not budget.is_spent()
        return self.known == INFINITY

    def complete(self) -> None:
        if self.debt > 0:
            self._catch_up()
            self._end_repair()
        while not self.spread(Budget(WORK_PER_SIGNAL_CHECK)):
            check_signals()

    @kernel(gil=True)
    def spread_to(self, location: Location, wall_query: WallQuery, budget: Budget) -> Bool:
        """Returns whether it has got well past the spot, or never will."""
        may_go_on = self._begin_slice(budget)
        while self.known < INFINITY:
            if (
                self.known_cost(location, wall_query, self.scratch) + SPREAD_MARGIN * self.radius
                < self.known
            ):
                break
            if not may_go_on:
                return False
            self.spread_one_slice(budget)
            may_go_on = not budget.is_spent()
        return True

    @kernel(gil=True)
    def covers(self, location: Location, wall_query: WallQuery) -> Bool:
        return self.known_cost(location, wall_query, self.scratch) < INFINITY

    @kernel
    def known_cost(self, location: Location, wall_query: WallQuery, scratch: IntList) -> f64:
        if location.cell == NOWHERE or self.known == -INFINITY:
            return INFINITY
        cost = self.cost(location, wall_query, scratch)
        return cost if cost < self.known else INFINITY

    @kernel(inline=True)
    def known_sample(
        self, location: Location, wall_query: WallQuery, scratch: IntList
    ) -> FlowSample:
        if location.cell == NOWHERE or self.known == -INFINITY:
            return no_sample(location.point)
        sample = self.sample(location, wall_query, scratch)
        return sample if sample.cost < self.known else no_sample(location.point)

    @kernel(gil=True)
    def spread_one_slice(self, budget: Budget) -> None:
        """In slices of its own, so that how far it gets does not depend on the budgets."""
        if not self.is_seeded():
            self.seed(budget)
            self.placed, self.work_done = self.seeded, self.work_done + WORK_PER_QUERY
            return
        count = WORK_PER_FIELD_SLICE // self.unit
        is_complete = self.flood(INFINITY, self._allow(count))
        if self.is_repaired and self.reached >= self.repair_limit():
            self._start_afresh()  # from here on, the order within a level matters
            self._catch_up()
            is_complete = self.flood(INFINITY, self._allow(count))
        work = (count - self.allowance.work_left) * self.unit
        self.work_done += work
        budget.spend(work)
        self._note_flood(is_complete)
        if is_complete:  # a repair ends between two levels, so a rollback finds it where it was
            self.horizon = self.level_at_or_above(settled_bound(self.horizon, self.surplus))
            self.surplus = 0

    @kernel(gil=True)
    def _begin_slice(self, budget: Budget) -> Bool:
        """Returns whether it may spread. It may after a repair, so that edits cannot starve it."""
        if self.is_renumbered() and self.debt == 0:
            self._catch_up()
        if self.debt == 0:
            return not budget.is_spent()
        while self.debt > 0 and not budget.is_spent():
            self._pay_for_repair(budget)
        return self.debt == 0

    @kernel(gil=True)
    def _pay_for_repair(self, budget: Budget) -> None:
        """Go on with the repair. Under a clock, that costs just the time that it takes."""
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
        if self.is_outdated or self.is_renumbered():
            self.is_outdated, self.is_repaired = False, True
            self.resume()
        return self.repair_to(self.horizon, budget)

    @kernel(gil=True)
    def _catch_up(self) -> None:
        """Bring the flood to where the field has got, whatever that takes."""
        if not -INFINITY < self.horizon < self.repair_limit():
            self._start_afresh()
        if self.horizon == -INFINITY:
            while self.seeded < self.placed and not self.is_seeded():
                self.seed(self.allowance)
            return
        while not self._continue_repair(self._allow(WORK_PER_SIGNAL_CHECK)):
            check_signals()
        if self.overshoot > self.surplus:
            self._start_afresh()
            self._catch_up()
        else:
            self.flood(INFINITY, self._allow(self.surplus - self.overshoot))

    @kernel(gil=True)
    def _start_afresh(self) -> None:
        self.is_outdated = self.is_repaired = False
        self.clear()

    @kernel(gil=True)
    def _note_flood(self, is_complete: Bool) -> None:
        self.placed, self.horizon, self.surplus = self.seeded, self.reached, self.overshoot
        self._publish(is_complete)

    @kernel(gil=True)
    def _publish(self, is_complete: Bool) -> None:
        self.known = INFINITY if is_complete else self.horizon - self.depth

    @kernel(gil=True)
    def _allow(self, work: i64) -> Budget:
        self.allowance.work_left = work
        return self.allowance


@kernel(inline=True)
def no_sample(point: Vec) -> FlowSample:
    return FlowSample(point, point, INFINITY, NO_LINK, False)
