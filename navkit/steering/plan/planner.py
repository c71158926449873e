"""Finds the paths, fields and detours that agents wait for, as one resumable job."""

import cython

from navkit.fields.field import Field
from navkit.geometry.records import Position
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.records import NOWHERE, TO_THE_POINTS, WORK_PER_QUERY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.steering.command.orders import Orders
from navkit.steering.follow.courses import Courses
from navkit.steering.group_order import GroupOrder, merge_lone_orders, misses_goal
from navkit.steering.plan.bypass import BypassSearch
from navkit.steering.plan.diversion import DIVERSION_COOLDOWN, Diversion, may_be_diverted
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    AWAITING_FIELD,
    BLOCKED,
    BY_FIELD,
    MOVING,
    NO_PATH,
    PLAN_BYPASS,
    PLAN_DETOUR,
    PLAN_DIVERSION,
    PLAN_NOTHING,
    PLAN_PATH,
    PLANNING,
    PLANNING_DIVERSION,
    QUEUED,
    SEARCHING_BYPASS,
    SEARCHING_GROUP_ROUTE,
    SEARCHING_PATH,
    MoveRequest,
)
from navkit.steering.step.progress_monitor import STALL_INTERVAL

AGENTS_A_ROUND: i64 = 64
SLOTS_PER_WORK: i64 = 32  # looked over for standing bodies


@kernel(gil=True)
def walking_options(query_filter: QueryFilter, radius: f64, takes_links: Bool) -> SearchOptions:
    options = plain_options(radius, 0, True, takes_links)
    options.smooth = TO_THE_POINTS
    return query_filter.backend.choose_method("auto", "auto", query_filter, options)


@kernel
class Planner:
    """Serves the queue in short rounds, so that no request waits behind a whole army."""

    pool: AgentPool
    courses: Courses
    search: PathSearch
    bypass: BypassSearch  # made when first needed
    diversion: Diversion
    round_left: i64
    slot: i32  # whose plan is under way, or -1
    plan_kind: i32
    stage: i32
    request: MoveRequest  # as it was when that began
    group_order: GroupOrder
    field: Field
    location: Location
    query_filter: QueryFilter
    restarts: i32  # of the plan that is under way or next

    def __init__(self, orders: Orders) -> None:
        self.pool, self.courses = orders.pool, orders.courses
        self.slot = -1

    @property
    def waiting(self) -> int:
        """How many agents wait for a path or a detour."""
        count = self.pool.waiting_count
        if self.slot >= 0 and self._is_still_wanted():
            count += 0 if self.pool.requests[self.slot].queued_plan & ~QUEUED else 1
        return count

    @property
    def is_starved(self) -> bool:
        return self._starves()

    @kernel(gil=True)
    def _starves(self) -> Bool:
        is_search: Bool = self.slot >= 0 and self.stage not in (AWAITING_FIELD, PLANNING_DIVERSION)
        return is_search and self.restarts >= MAX_RESTARTS

    def begin_round(self) -> None:
        self.round_left = min(len(self.pool.queue), AGENTS_A_ROUND)

    def run(self, budget: Budget) -> bool:
        self.pool.follow_map()
        while self.slot >= 0 or self.round_left > 0:
            if budget.is_spent():
                return False
            if self.slot < 0:
                budget.spend(self._begin_next())
            elif self._is_still_wanted():
                self._advance(Budget() if self._starves() and not budget.edits_can_wait else budget)
            else:
                self._end()
        return True

    def result(self) -> None:
        self.run(Budget())

    @kernel(gil=True)
    def interrupt(self) -> None:
        """The map has changed. The plan under way starts over, ahead of all others."""
        slot, restarts = self.slot, self.restarts + (self.stage != AWAITING_FIELD)
        self._give_back()
        if slot < 0:
            return
        is_futile: Bool = self.plan_kind == PLAN_DIVERSION and restarts >= MAX_RESTARTS
        has_other_wish: Bool = self.pool.requests[slot].queued_plan & ~QUEUED != PLAN_NOTHING
        # No other wish is served for one that waits for a path.
        is_outdone: Bool = has_other_wish and self.plan_kind != PLAN_PATH
        if self._is_still_wanted() and not (is_futile or is_outdone):
            self.pool.queue_plan(slot, self.plan_kind)
        self._end()
        if self.pool.requests[slot].queued_plan & QUEUED:
            self.pool.queue.remove(slot)
            self.pool.queue.appendleft(slot)
            self.restarts = restarts
            self.round_left = min(self.round_left + 1, len(self.pool.queue))

    def close(self) -> None:
        if self.slot < 0:
            self._give_back()

    @kernel(gil=True)
    def _give_back(self) -> None:
        if self.search is not None:
            self.search.backend.give_back(self.search)
            self.search = cython.cast(PathSearch, None)

    @kernel(gil=True)
    def _begin_next(self) -> i64:
        """Returns the work that it took."""
        slot: i32 = self.pool.queue.popleft()
        self.round_left -= 1
        self.plan_kind = self.pool.requests[slot].queued_plan & ~QUEUED
        self.pool.queue_plan(slot, PLAN_NOTHING)
        self.pool.requests[slot].queued_plan = PLAN_NOTHING
        if self.plan_kind == PLAN_NOTHING:
            return 1
        if self.plan_kind == PLAN_DIVERSION and not self._is_worth_asking(slot):
            return 1
        if self.plan_kind == PLAN_PATH:
            merge_lone_orders(self.pool, slot)
        self.slot, self.request = slot, self.pool.requests[slot]
        self.location, self.group_order = (
            self.courses.follower.location(slot),
            self.pool.group_orders[slot],
        )
        self.query_filter = self.pool.filters.query_filter(self.pool.agents[slot].filter_id)
        if self.group_order is not None and not self.group_order.serves(self.query_filter):
            self.group_order = cython.cast(GroupOrder, None)
        if self.location.cell == NOWHERE:
            self._give_up()
        elif self.plan_kind == PLAN_DIVERSION:
            self.pool.requests[slot].diversion_cooldown = DIVERSION_COOLDOWN
            self.diversion, self.stage = Diversion(self.courses, slot), PLANNING_DIVERSION
            return WORK_PER_QUERY
        elif self.plan_kind == PLAN_BYPASS:
            self.bypass = BypassSearch(self.pool) if self.bypass is None else self.bypass
            self.bypass.begin(slot, self.courses.follower.wall_query)
            self.stage = SEARCHING_BYPASS
            return 1 + self.pool.slot_count // SLOTS_PER_WORK
        elif self.plan_kind == PLAN_DETOUR and self.pool.agents[slot].course == BY_FIELD:
            self.field, self.stage = self.pool.fields[slot], AWAITING_FIELD
        elif self.plan_kind == PLAN_DETOUR or self.group_order is None:
            self._go_alone()
        elif self.group_order.route is None:
            self._search(
                self.group_order.origin(slot, self.location),
                self.group_order.goal,
                self.group_order.radius,
            )
            self.stage = SEARCHING_GROUP_ROUTE
        else:
            self._join_group_order()
        return 1

    @kernel(gil=True)
    def _is_worth_asking(self, slot: i32) -> Bool:
        """Not if another has asked for it meanwhile."""
        progress = cython.address(self.pool.progress[slot])
        is_due: Bool = self.pool.requests[slot].diversion_cooldown == 0
        return is_due and may_be_diverted(self.pool.agents[slot].course, progress)

    @kernel(gil=True)
    def _search(self, start: Location, end: Position, radius: f64) -> None:
        felt = self.pool.backend.effective_radius(radius)
        if self.search is None or self.search.backend is not self.query_filter.backend:
            self._give_back()
            self.search = self.query_filter.backend.borrow_search()
        self.search.set_filter(self.query_filter)
        self.search.begin_from(
            start, end, walking_options(self.query_filter, felt, self.plan_kind == PLAN_PATH)
        )

    @kernel(gil=True)
    def _go_alone(self) -> None:
        end = Position(self.request.goal, self.request.goal_height)
        if self.plan_kind == PLAN_DETOUR:
            end = cython.cast(Path, self.pool.paths[self.slot]).place(self.request.waypoint)
        self._search(self.location, end, self.pool.agents[self.slot].radius)
        self.stage = SEARCHING_PATH

    @kernel(gil=True)
    def _join_group_order(self) -> None:
        self.field = self.group_order.field
        if self.field is not None and not self._may_do_better():
            self.stage = AWAITING_FIELD
        elif self.pool.requests[self.slot].number != self.request.number or self.group_order.admit(
            self.slot
        ):
            self._end()
        else:
            self._go_alone()

    @kernel(gil=True)
    def _may_do_better(self) -> Bool:
        """Whether it might reach a goal that the party's larger scout could not."""
        if not misses_goal(self.group_order.route, self.request.goal, self.group_order.radius):
            return False
        goal = self.courses.follower.wall_query.locate_at(
            Position(self.request.goal, self.request.goal_height), self.request.goal
        )
        return goal.cell != NOWHERE and self.pool.agents[self.slot].radius < self.group_order.radius

    @kernel(gil=True)
    def _is_still_wanted(self) -> Bool:
        """A path to a goal that has since moved is still delivered: it may move every frame."""
        request = cython.address(self.pool.requests[self.slot])
        state = self.pool.agents[self.slot].state
        if request.stop_count != self.request.stop_count:
            return False
        if self.plan_kind == PLAN_DIVERSION:
            return True
        if self.plan_kind == PLAN_PATH:
            return state == PLANNING
        return state in (MOVING, BLOCKED) and request.waypoint == self.request.waypoint

    @kernel(gil=True)
    def _advance(self, budget: Budget) -> None:
        if self.stage == AWAITING_FIELD:
            self.location = self.courses.follower.location(self.slot)
            if self.field.spread_to(self.location, self.courses.follower.wall_query, budget):
                self._deliver_field()
        elif self.stage == PLANNING_DIVERSION:
            if self.diversion.run(budget):
                self._end()
        elif self.stage == SEARCHING_BYPASS:
            if self.bypass.advance(budget):
                self._deliver_bypass()
        elif self.search.advance(budget):
            if self.stage == SEARCHING_GROUP_ROUTE:
                self.location = self.courses.follower.location(self.slot)
                self.group_order.adopt(self.search.path())
                self._join_group_order()
            else:
                self._deliver_path(self.search.path())

    @kernel(gil=True)
    def _end(self) -> None:
        self.slot, self.restarts, self.diversion = -1, 0, cython.cast(Diversion, None)
        self.group_order, self.field = cython.cast(GroupOrder, None), cython.cast(Field, None)

    @kernel(gil=True)
    def _give_up(self) -> None:
        self.pool.forget_orders(self.slot)
        self.pool.rest(self.slot, NO_PATH)
        self._end()

    @kernel(gil=True)
    def _set_moving(self, is_partial: Bool) -> None:
        self.pool.requests[self.slot].is_partial = (
            is_partial or self.request.blocked_formation_size != 0
        )
        if self.pool.requests[self.slot].queued_plan & ~QUEUED != PLAN_PATH:
            self.pool.agents[self.slot].state = MOVING

    @kernel(gil=True)
    def _deliver_field(self) -> None:
        if not self.field.covers(self.location, self.courses.follower.wall_query):
            self.pool.agents[self.slot].state, self.plan_kind = PLANNING, PLAN_PATH
            self._go_alone()
            return
        if self.plan_kind == PLAN_PATH:
            self.courses.start_field(self.slot, self.field)
            self._set_moving(
                misses_goal(self.group_order.route, self.request.goal, self.group_order.radius)
            )
        else:
            self.courses.follower.sample_field(self.slot)
        self._end()

    @kernel(gil=True)
    def _deliver_path(self, path: Path) -> None:
        if path.point_count == 0:
            self._give_up()
        elif self.plan_kind == PLAN_DETOUR:
            self.courses.start_detour(self.slot, path)
        else:
            self.courses.start_path(self.slot, path)
            self._set_moving(
                misses_goal(path, self.request.goal, self.pool.agents[self.slot].radius)
            )
        self._end()

    @kernel(gil=True)
    def _deliver_bypass(self) -> None:
        """Each try doubles the wait before the next, and only the first excuses its long walk."""
        request = cython.address(self.pool.requests[self.slot])
        progress = cython.address(self.pool.progress[self.slot])
        is_first: Bool = request.bypass_after == 0
        request.bypass_after = 2 * max(progress.stuck_time, 0.0) + STALL_INTERVAL
        if self.bypass.best < INFINITY:
            if is_first:
                progress.stuck_time = -self.bypass.best / self.bypass.radius
            end = cython.cast(Path, self.pool.paths[self.slot]).place(self.bypass.waypoint)
            self.courses.skip_to(self.slot, self.bypass.waypoint)
            self.courses.start_detour(self.slot, self.bypass.detour_to(end))
        self._end()
