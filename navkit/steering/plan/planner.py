"""Finds the paths, fields, detours, bypasses and diversions that agents wait for.

The planner is one resumable job in the world's scheduler. It takes agents from the pool's queue one
at a time, and can stop in the middle of a search when the tick's budget is spent.
"""

import cython

from navkit.fields.field import Field
from navkit.geometry.positions import same_position
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import same
from navkit.map.query.path import Path, found_path, pay_for_guide
from navkit.map.records import COMPLETE, NOWHERE, WORK_PER_QUERY, Location
from navkit.native import Bool, Writable, f64, i32, i64, kernel
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.scheduler.starvation import top_up
from navkit.steering.command.orders import Orders
from navkit.steering.drive.maneuvers import Maneuvers
from navkit.steering.follow.side_paths import straight_path
from navkit.steering.group_order import GatherOrder, GroupOrder, misses_goal
from navkit.steering.plan.agent_searcher import AgentSearcher
from navkit.steering.plan.bypass import BypassSearch, take_bypass
from navkit.steering.plan.diversion import DIVERSION_COOLDOWN, Diversion, may_be_diverted
from navkit.steering.plan.field_choice import field_to_await, may_do_better
from navkit.steering.plan.link_queues import waits_at_links
from navkit.steering.plan.shared_goals import merge_lone_orders, renew_gather_order
from navkit.steering.plan.thing_goals import aim_at_thing, end_of_drive, seeks_thing
from navkit.steering.pool import thing_order_of
from navkit.steering.records import (
    AWAITING_FIELD,
    BLOCKED,
    BY_FIELD,
    DRIVES,
    FLIES,
    GOAL_MOVED,
    HAS_PLACE,
    MOVING,
    NO_PATH,
    PLAN_BYPASS,
    PLAN_DETOUR,
    PLAN_DIVERSION,
    PLAN_MANEUVER,
    PLAN_NOTHING,
    PLAN_PATH,
    PLANNING,
    PLANNING_DIVERSION,
    PLANNING_DRIVE,
    QUEUED,
    SEARCHING_BYPASS,
    SEARCHING_GROUP_ROUTE,
    SEARCHING_PATH,
    MoveRequest,
)
from navkit.steering.state_machine import (
    await_path,
    come_to_rest,
    finish_planning,
    queue_plan,
    queued_plan_of,
    replan,
    take_queued_plan,
)
from navkit.steering.thing_order import ThingOrder
from navkit.vehicles.search import VehicleSearch

AGENTS_PER_ROUND: i64 = 64
SLOTS_PER_WORK: i64 = 32  # scanning this many slots for standing bodies is one unit of work


@kernel
class Planner(AgentSearcher):
    """Serves the queue in short rounds, so that no other request waits behind a whole army."""

    bypass: Writable[BypassSearch]  # made when first needed, and then reused
    diversion: Writable[Diversion]  # None unless one is being planned
    maneuvers: Writable[Maneuvers]  # plans for cars
    round_left: Writable[i64]  # how many more agents this round serves
    # One of the PLAN_ values. This and the rest describe the plan under way.
    plan_kind: Writable[i32]
    stage: Writable[i32]  # SEARCHING_PATH to PLANNING_DRIVE
    request: Writable[MoveRequest]  # a copy of the agent's, from when the plan began
    group_order: Writable[GroupOrder]  # None if the agent plans alone
    field: Writable[Field]  # that the agent waits for, in the stage AWAITING_FIELD
    location: Location  # of the agent
    budget: Budget  # of the present call to `run`

    def __init__(self, orders: Orders) -> None:
        AgentSearcher.__init__(self, orders)
        self.maneuvers = Maneuvers(orders.fleet, orders.courses)

    @property
    def waiting(self) -> int:
        """How many agents wait for a plan."""
        count = self.pool.waiting_count
        if self.slot >= 0 and self._is_still_wanted():
            count += 0 if queued_plan_of(self.pool, self.slot) else 1
        return count

    @kernel(gil=True)
    def _starves(self) -> Bool:
        is_search: Bool = self.stage not in (AWAITING_FIELD, PLANNING_DIVERSION)
        return is_search and AgentSearcher._starves(self)

    def begin_round(self) -> None:
        self.round_left = min(len(self.pool.queue), AGENTS_PER_ROUND)

    def run(self, budget: Budget) -> bool:
        """Work until the round is over or the budget is spent. Returns whether it is over."""
        self.pool.follow_map()
        self.budget = budget
        top_up(budget, self.restarts)
        while self.slot >= 0 or self.round_left > 0:
            if budget.is_spent():
                return False
            if self.slot < 0:
                budget.spend(self._begin_next())
            elif self._is_still_wanted():
                self._advance(self._allowance(budget))
            else:
                self._end()
        return True

    def result(self) -> None:
        """Finish the round at once."""
        self.run(Budget())

    @kernel(gil=True)
    def interrupt(self) -> None:
        """The map has changed, so the plan under way starts over, ahead of all others."""
        self._put_back(self.restarts + (self.stage != AWAITING_FIELD))

    @kernel(gil=True)
    def _put_back(self, restarts: i32) -> None:
        """Drop the plan under way, and serve its agent again next."""
        slot = self.slot
        self.release_search()
        if slot < 0:
            return
        is_futile: Bool = self.plan_kind == PLAN_DIVERSION and restarts >= MAX_RESTARTS
        has_other_plan: Bool = queued_plan_of(self.pool, slot) != PLAN_NOTHING
        # An agent that waits for a path is served nothing else.
        is_superseded: Bool = has_other_plan and self.plan_kind != PLAN_PATH
        if self._is_still_wanted() and not (is_futile or is_superseded):
            queue_plan(self.pool, slot, self.plan_kind)
        self._end()
        if self.pool.requests[slot].queued_plan & QUEUED:
            self.pool.queue.remove(slot)
            self.pool.queue.appendleft(slot)
            self.restarts = restarts
            self.round_left = min(self.round_left + 1, len(self.pool.queue))

    def abandon(self) -> None:
        AgentSearcher.abandon(self)
        self.maneuvers.search = cython.cast(VehicleSearch, None)
        if self.group_order is not None and self.stage == SEARCHING_GROUP_ROUTE:
            self.group_order.drop_route()  # it may be half adopted
        self.bypass = cython.cast(BypassSearch, None)
        self._end()

    def close(self) -> None:
        """Give back the scratch space, unless a plan is under way."""
        if self.slot < 0:
            self.release_search()

    @kernel(gil=True)
    def _begin_next(self) -> i64:
        """Start on the next agent in the queue. Returns the work that this took."""
        slot: i32 = self.pool.queue.popleft()
        self.round_left -= 1
        self.plan_kind = take_queued_plan(self.pool, slot)
        if self.plan_kind == PLAN_NOTHING:
            return 1
        if self.plan_kind == PLAN_DIVERSION and not self._still_needs_diversion(slot):
            return 1
        if self.plan_kind == PLAN_PATH:
            merge_lone_orders(self.pool, slot)
            renew_gather_order(self.pool, slot)
            self._note_planned_goal(slot, self.pool.goal(slot))
        self._serve(slot)
        self.request = self.pool.requests[slot]
        self.location = self.courses.follower.location(slot)
        self.group_order = cython.cast(GroupOrder, self.pool.group_orders[slot])
        if self.group_order is not None and not self._shares_plan(slot):
            self.group_order = cython.cast(GroupOrder, None)
        return self._begin_plan(slot)

    @kernel(gil=True)
    def _shares_plan(self, slot: i32) -> Bool:
        order = self.group_order
        if self.pool.agents[slot].flags & DRIVES and isinstance(order, GatherOrder):
            return False
        is_suited = order.suits(cython.address(self.pool.agents[slot]))
        return is_suited and (order.flies or order.serves(self.query_filter))

    @kernel(gil=True)
    def _note_planned_goal(self, slot: i32, goal: Position) -> None:
        """Note where the agent's next course will lead, if the game has been moving its goal."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        is_behind: Bool = not same_position(goal, self.pool.goal(slot))
        if is_behind or agent.flags & GOAL_MOVED:
            request.planned_goal, request.planned_goal_height = goal.point, goal.height
            agent.flags = agent.flags & ~GOAL_MOVED | (GOAL_MOVED if is_behind else 0)

    @kernel(gil=True)
    def _begin_plan(self, slot: i32) -> i64:
        """Enter the first stage of the kind of plan that is wanted. Returns the work it took."""
        if self.location.cell == NOWHERE:
            self._give_up()
        elif self.plan_kind == PLAN_MANEUVER:
            self._find_drive()
        elif self.plan_kind == PLAN_DIVERSION:
            self._begin_diversion(slot)
            return WORK_PER_QUERY + self.pool.slot_count // SLOTS_PER_WORK * (
                self.link_waits is not None
            )
        elif self.plan_kind == PLAN_BYPASS:
            self.bypass = BypassSearch(self.pool) if self.bypass is None else self.bypass
            self.bypass.begin(slot, self.courses.follower.wall_query)
            self.stage = SEARCHING_BYPASS
            return 1 + self.pool.slot_count // SLOTS_PER_WORK
        elif self.plan_kind == PLAN_DETOUR and self.pool.agents[slot].course == BY_FIELD:
            self.field, self.stage = self.pool.field_of(slot), AWAITING_FIELD
        elif self.plan_kind == PLAN_DETOUR or self.group_order is None:
            self._go_alone()
        elif self.group_order.route is None:
            order = self.group_order
            origin = order.origin(slot, self.location)
            self._find_way(SEARCHING_GROUP_ROUTE, origin, order.goal, order.radius)
        else:
            self._join_group_order()
        return WORK_PER_QUERY

    @kernel(gil=True)
    def _begin_diversion(self, slot: i32) -> None:
        """One that queues for a link plans its whole way again, with the waits as costs."""
        self.pool.requests[slot].diversion_cooldown = DIVERSION_COOLDOWN
        self.link_waits = waits_at_links(self.pool, slot) or None
        if self.link_waits is None:
            self.diversion, self.stage = Diversion(self.courses, slot), PLANNING_DIVERSION
            return
        self.pool.group_orders[slot] = thing_order_of(self.pool, slot)
        self.plan_kind = PLAN_PATH
        await_path(self.pool, slot)
        self._go_alone()

    @kernel(gil=True)
    def _still_needs_diversion(self, slot: i32) -> Bool:
        """False if another agent's diversion has dealt with this one's queue meanwhile."""
        progress = cython.address(self.pool.progress[slot])
        is_due: Bool = self.pool.requests[slot].diversion_cooldown == 0
        return is_due and may_be_diverted(self.pool.agents[slot].course, progress)

    @kernel(gil=True)
    def _takes_links(self) -> Bool:
        """A detour is always walked, and a car takes no link."""
        return self.plan_kind == PLAN_PATH and not self.pool.agents[self.slot].flags & DRIVES

    @kernel(gil=True)
    def _go_alone(self) -> None:
        """Find a way to the agent's goal, or a detour to its next waypoint."""
        agent = cython.address(self.pool.agents[self.slot])
        if self.plan_kind == PLAN_PATH and seeks_thing(self.pool, self.slot):
            self.thing_order = aim_at_thing(self.pool, self.slot)
            self.request = self.pool.requests[self.slot]
        if agent.flags & DRIVES and self.thing_order is None:
            self._find_drive()
            return
        end = Position(self.request.goal, self.request.goal_height)
        if self.plan_kind == PLAN_DETOUR:
            end = self.pool.path_of(self.slot).place(self.request.waypoint)
        self._find_way(SEARCHING_PATH, self.location, end, agent.radius)

    @kernel(gil=True)
    def _find_drive(self) -> None:
        self.stage = PLANNING_DRIVE
        if not self.maneuvers.begin(self.slot, self.plan_kind):
            self._end()

    @kernel(gil=True)
    def _find_way(self, stage: i32, start: Location, goal: Position, radius: f64) -> None:
        """Begin a search, whose path goes to `_take_way`. A flier's way is a straight line."""
        self.stage = stage
        if self.pool.agents[self.slot].flags & FLIES:
            here = Position(start.point, self.pool.params[self.slot].footing.height)
            self._take_way(straight_path(here, goal, self.pool.backend))
        else:
            self.begin_search(start, goal, radius)

    @kernel(gil=True)
    def _take_way(self, path: Path) -> None:
        if self.stage == SEARCHING_GROUP_ROUTE:
            self.location = self.courses.follower.location(self.slot)
            self.group_order.adopt(path)
            self._join_group_order()
        elif self.thing_order is not None and self.pool.agents[self.slot].flags & DRIVES:
            self._note_reached(end_of_drive(self.pool, self.slot, self.thing_order, path))
            self.thing_order = cython.cast(ThingOrder, None)
            self._find_drive()
        else:
            self._deliver_path(path)

    @kernel(gil=True)
    def _join_group_order(self) -> None:
        """Lead the agent as its group order says, now that the order has its route."""
        if not self.group_order.get_ready(self.budget):
            self._put_back(0)
            return
        self.field = cython.cast(Field, self.group_order.field)
        radius, wall_query = self.pool.agents[self.slot].radius, self.courses.follower.wall_query
        has_new_order: Bool = self.pool.group_orders[self.slot] is not self.group_order
        goal = Position(self.request.goal, self.request.goal_height)
        if self.field is not None and not may_do_better(self.group_order, radius, goal, wall_query):
            self.stage = AWAITING_FIELD
        elif has_new_order or self.group_order.admit(self.slot):
            self._end()
        else:
            self._go_alone()

    @kernel(gil=True)
    def _is_still_wanted(self) -> Bool:
        """Whether the agent still has a use for the plan under way.

        A path to a goal that has since moved is still delivered, because it may move every frame.
        """
        request = cython.address(self.pool.requests[self.slot])
        state = self.pool.agents[self.slot].state
        if request.stop_count != self.request.stop_count:
            return False
        if self.plan_kind == PLAN_DIVERSION:
            return True
        if self.plan_kind == PLAN_PATH:
            return state == PLANNING
        if self.plan_kind == PLAN_MANEUVER:
            return state != PLANNING
        return state in (MOVING, BLOCKED) and request.waypoint == self.request.waypoint

    @kernel(gil=True)
    def _advance(self, budget: Budget) -> None:
        if self.stage == AWAITING_FIELD:
            self.location = self.courses.follower.location(self.slot)
            if self.field.spread_to(self.location, budget):
                self._weigh_field()
        elif self.stage == PLANNING_DIVERSION:
            if self.diversion.run(budget):
                self._end()
        elif self.stage == PLANNING_DRIVE:
            if self.maneuvers.advance(budget):
                self._end()
        elif self.stage == SEARCHING_BYPASS:
            if self.bypass.advance(budget):
                take_bypass(self.courses, self.slot, self.bypass)
                self._end()
        elif self.search.advance(budget):
            path = found_path(self.search, self.query_filter)
            pay_for_guide(path, self.query_filter)
            self._take_way(path)

    @kernel(gil=True)
    def _end(self) -> None:
        self.maneuvers.close()
        self.slot, self.restarts, self.diversion = -1, 0, cython.cast(Diversion, None)
        self.group_order, self.field = cython.cast(GroupOrder, None), cython.cast(Field, None)
        self.thing_order, self.link_waits = cython.cast(ThingOrder, None), None

    @kernel(gil=True)
    def _give_up(self) -> None:
        self.pool.forget_orders(self.slot)
        come_to_rest(self.pool, self.slot, NO_PATH)
        self._end()

    @kernel(gil=True)
    def _set_moving(self, path: Path, goal: Vec, radius: f64) -> None:
        """Leave PLANNING, now that the agent is on a course that ends where `path` does."""
        is_partial = misses_goal(path, goal, radius)
        finish_planning(
            self.pool, self.slot, is_partial or self.request.blocked_formation_size != 0
        )

    @kernel(gil=True)
    def _weigh_field(self) -> None:
        """The field has got to the agent. Deliver it, unless there may be a better way."""
        arrived = self.field
        if self.plan_kind == PLAN_PATH and isinstance(self.group_order, GatherOrder):
            order, radius = (
                cython.cast(GatherOrder, self.group_order),
                self.pool.agents[self.slot].radius,
            )
            self.field = field_to_await(order, arrived, self.location, radius)
            if self.field is None:
                self.field = arrived
                self._go_alone()
            elif self.field is order.field:
                self._deliver_field()
        else:
            self._deliver_field()

    @kernel(gil=True)
    def _deliver_field(self) -> None:
        """Put the agent on the field, or search a path if the field will never reach it."""
        if not self.field.covers(self.location):
            await_path(self.pool, self.slot)
            self.plan_kind = PLAN_PATH
            self._go_alone()
            return
        if self.plan_kind == PLAN_PATH:
            self.courses.start_field(self.slot, self.field)
            goal = self.group_order.goal
            self._note_planned_goal(self.slot, goal)
            self._set_moving(self.group_order.route, goal.point, self.group_order.radius)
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
            self._deliver_whole_path(path)
        self._end()

    @kernel(gil=True)
    def _deliver_whole_path(self, path: Path) -> None:
        agent, end = cython.address(self.pool.agents[self.slot]), path.place(path.point_count - 1)
        goal = self.request.goal
        if self.thing_order is not None and path.outcome == COMPLETE:
            goal = end.point
            self._note_reached(end)
        elif (
            agent.flags & HAS_PLACE
            and same(goal, self.pool.requests[self.slot].goal)
            and misses_goal(path, goal, agent.radius)
        ):
            agent.flags &= ~HAS_PLACE  # that part of the thing is cut off
            replan(self.pool, self.slot)
            return
        self.courses.start_path(self.slot, path)
        self._set_moving(path, goal, agent.radius)

    @kernel(gil=True)
    def _note_reached(self, place: Position) -> None:
        """Make this place by its thing the agent's goal, unless it has got another meanwhile."""
        is_current: Bool = self.pool.requests[self.slot].number == self.request.number
        if is_current and seeks_thing(self.pool, self.slot):
            self.pool.set_goal(self.slot, place)

    # For rollback and saving; see `navkit.saving.world_state`.

    def drop_plan(self) -> None:
        self.release_search()
        self._end()

    def is_at(self, stage: i32) -> bool:
        """Whether the plan is at this stage, and will not have to start over for an edit."""
        return self.stage == stage and not self.pool.is_behind()

    def is_searching(self) -> bool:
        return self.is_at(SEARCHING_PATH) or self.is_at(SEARCHING_GROUP_ROUTE)

    def blank_bypass(self) -> BypassSearch:
        bypass: BypassSearch = BypassSearch(self.pool) if self.bypass is None else self.bypass
        self.courses.follower.select_filter(self.slot)
        bypass.clear(Vec(0, 0), 1, self.courses.follower.wall_query)
        return bypass

    def blank_diversion(self) -> Diversion:
        diversion: Diversion = Diversion.__new__(Diversion)
        diversion.pool, diversion.courses = self.pool, self.courses
        return diversion
