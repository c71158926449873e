"""Second thoughts: after an edit, looks for a better way for each agent that it might help.

The agent walks on meanwhile, and notices nothing unless one is found.
"""

from collections import deque
from typing import Any

import cython

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, f64, i32, i64, kernel, sqrt
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.steering.command.orders import Orders
from navkit.steering.follow.courses import Courses
from navkit.steering.group_order import misses_goal
from navkit.steering.plan.planner import walking_options
from navkit.steering.pool import AgentPool
from navkit.steering.records import BLOCKED, BY_PATH, MOVING, NO_PATH, PLAN_NOTHING

# A new way is taken if it saves this share of what is left, and half a radius more.
MIN_SAVING = 0.005


@kernel
def has_partial_path(pool: AgentPool, slot: i32) -> Bool:
    """Whether it stands at, or is heading for, a place short of its goal."""
    state = pool.agents[slot].state
    return state == NO_PATH or (state in (MOVING, BLOCKED) and pool.requests[slot].is_partial != 0)


@kernel
def may_be_optimized(pool: AgentPool, slot: i32) -> Bool:
    if pool.agents[slot].cell == NOWHERE:
        return False
    return has_partial_path(pool, slot) or (
        pool.agents[slot].state in (MOVING, BLOCKED)
        and pool.agents[slot].course == BY_PATH
        and pool.progress[slot].stop_distance >= 0
    )


@kernel
class PathOptimizer:
    pool: AgentPool
    courses: Courses
    queue: Any
    queued: set[int]
    slot: i32  # whose search is under way, or -1
    order: i64  # the number of the order that it is for
    query_filter: QueryFilter
    search: PathSearch
    restarts: i32

    def __init__(self, orders: Orders) -> None:
        self.pool, self.courses = orders.pool, orders.courses
        self.queue, self.queued, self.slot = deque(), set(), -1

    @property
    def waiting(self) -> int:
        return len(self.queued) + (self.slot >= 0)

    @property
    def is_starved(self) -> bool:
        return self.slot >= 0 and self.restarts >= MAX_RESTARTS

    @kernel(gil=True)
    def add(self, slot: i32) -> None:
        if slot not in self.queued:
            self.queued.add(slot)
            self.queue.append(slot)

    @kernel(gil=True)
    def interrupt(self) -> None:
        """The map has changed under the search."""
        if self.slot >= 0:
            if self.slot in self.queued:
                self.queue.remove(self.slot)
            self.queued.add(self.slot)
            self.queue.appendleft(self.slot)
            self.restarts += 1
            self.close()

    def run(self, budget: Budget) -> None:
        self.pool.follow_map()
        while (self.slot >= 0 or self.queued) and not budget.is_spent():
            if self.slot < 0:
                self._begin_next()
                budget.spend(1)
            elif self.search.advance(
                Budget() if self.is_starved and not budget.edits_can_wait else budget
            ):
                self._adopt_if_better(self.search.path())
                self.restarts = 0
                self.close()

    @kernel(gil=True)
    def close(self) -> None:
        if self.search is not None:
            self.search.backend.give_back(self.search)
        self.slot, self.search = -1, cython.cast(PathSearch, None)

    @kernel(gil=True)
    def _begin_next(self) -> None:
        slot: i32 = self.queue.popleft()
        self.queued.remove(slot)
        if may_be_optimized(self.pool, slot):
            agent, request = self.pool.agents[slot], cython.address(self.pool.requests[slot])
            self.slot, self.order = slot, request.number
            self.query_filter = self.pool.filters.query_filter(agent.filter_id)
            self.begin(
                self.courses.follower.location(slot), self.pool.final_goal(slot), agent.radius
            )
        else:
            self.restarts = 0

    @kernel(gil=True)
    def begin(self, start: Location, goal: Position, radius: f64) -> None:
        query_filter = self.query_filter
        options = walking_options(query_filter, query_filter.backend.effective_radius(radius), True)
        options.partial = False  # so that a goal which is still cut off takes no search
        self.search = query_filter.backend.borrow_search()
        self.search.set_filter(query_filter)
        self.search.begin_from(start, goal, options)

    @kernel(gil=True)
    def _adopt_if_better(self, path: Path) -> None:
        slot, radius = self.slot, self.pool.agents[self.slot].radius
        if self.pool.requests[slot].number != self.order or not may_be_optimized(self.pool, slot):
            return
        goal, company = self.pool.final_goal(slot), self.pool.requests[slot].blocked_formation_size
        if path.point_count == 0 or misses_goal(path, goal.point, radius):
            return
        if company > 0:
            self.pool.start_order(slot, goal, (None, radius * sqrt(company), 0.0))
        elif has_partial_path(self.pool, slot) or (
            path.total_cost + radius / 2 < (1 - MIN_SAVING) * self._cost_left(slot)
        ):
            self.pool.queue_plan(slot, PLAN_NOTHING)
            self.pool.requests[slot].stop_count += 1
            self.pool.requests[slot].is_partial = False
            self.pool.agents[slot].state = MOVING
            self.courses.start_path(slot, path)

    @kernel(gil=True)
    def _cost_left(self, slot: i32) -> f64:
        """Of its path, at today's prices."""
        path: Path = self.pool.paths[slot]
        point, crossed = self.pool.agents[slot].position, self.pool.requests[slot].links_crossed
        cost = 0.0
        for index in range(self.pool.requests[slot].waypoint, path.point_count):
            end = path.point(index)
            if index > 0 and index - 1 == path.link_point(crossed):
                cost, crossed = cost + path.link(crossed).cost, crossed + 1
            else:
                cost += self._line_cost(path.place_on_leg(max(index - 1, 0), point), end)
            point = end
        return cost

    @kernel(gil=True)
    def _line_cost(self, start: Position, end: Vec) -> f64:
        location = self.search.wall_query.locate_at(start, end)
        return (
            distance(start.point, end)
            if location.cell == NOWHERE
            else self.search.router.line_cost(location, end)
        )
