"""After an edit opens something, looks for a better path for each agent that it might help.

The agent walks on meanwhile, and nothing changes for it unless a better path is found. This does
the job of Detour's `optimizePathTopology`, but runs only after edits, and searches the whole way.
"""

from collections import deque

from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.map.links import link_cost
from navkit.map.query.path import Path, found_path
from navkit.map.records import NOWHERE
from navkit.native import Bool, Writable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.scheduler.starvation import top_up
from navkit.steering.command.orders import Orders
from navkit.steering.group_order import misses_goal
from navkit.steering.plan.agent_searcher import AgentSearcher
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BLOCKED,
    BY_PATH,
    BY_TRACK,
    DRIVES,
    HAS_STATION,
    MOVING,
    NO_PATH,
    YIELDING,
)
from navkit.steering.state_machine import forget_progress, replan, retry_order, start_moving_to_goal
from navkit.vehicles.records import PI

# A new path is taken if it saves this share of what is left, and half a radius more.
MIN_SAVING = 0.005


@kernel
def has_partial_path(pool: AgentPool, slot: i32) -> Bool:
    """Whether the agent stands at, or is heading for, a place short of its goal."""
    state = pool.agents[slot].state
    return state == NO_PATH or (state in (MOVING, BLOCKED) and pool.requests[slot].is_partial != 0)


@kernel
def may_be_optimized(pool: AgentPool, slot: i32) -> Bool:
    """Whether the agent has a partial path, or follows a path to a goal that does not move."""
    if pool.agents[slot].cell == NOWHERE or pool.agents[slot].flags & (YIELDING | HAS_STATION):
        return False
    return has_partial_path(pool, slot) or (
        pool.agents[slot].state in (MOVING, BLOCKED)
        and pool.agents[slot].course in (BY_PATH, BY_TRACK)
        and pool.progress[slot].stop_distance >= 0
    )


@kernel
class PathOptimizer(AgentSearcher):
    """Searches again for the agents in its own queue, with the budget that the planner leaves."""

    queue: Writable[deque[int]]  # slots, first come first served
    queued: set[int]  # the same slots, for quick look-up
    order: Writable[i64]  # the `MoveRequest.number` that the search under way is for

    def __init__(self, orders: Orders) -> None:
        AgentSearcher.__init__(self, orders)
        self.queue, self.queued = deque(), set()

    @property
    def waiting(self) -> int:
        """How many agents are still to be looked at."""
        return len(self.queued) + (self.slot >= 0)

    @kernel(gil=True)
    def add(self, slot: i32) -> None:
        if slot not in self.queued:
            self.queued.add(slot)
            self.queue.append(slot)

    @kernel(gil=True)
    def interrupt(self) -> None:
        """The map has changed, so the search under way starts over, ahead of all others."""
        if self.slot >= 0:
            if self.slot in self.queued:
                self.queue.remove(self.slot)
            self.queued.add(self.slot)
            self.queue.appendleft(self.slot)
            self.restarts += 1
            self.close()

    def abandon(self) -> None:
        AgentSearcher.abandon(self)
        self.interrupt()

    def run(self, budget: Budget) -> None:
        self.pool.follow_map()
        top_up(budget, self.restarts)
        while (self.slot >= 0 or self.queued) and not budget.is_spent():
            if self.slot < 0:
                self._begin_next()
                budget.spend(1)
            elif self.search.advance(self._allowance(budget)):
                self._adopt_if_better(found_path(self.search, self.query_filter))
                self.restarts = 0
                self.close()

    @kernel(public=True)
    def close(self) -> None:
        self.release_search()
        self.slot = -1

    @kernel(gil=True)
    def _begin_next(self) -> None:
        slot: i32 = self.queue.popleft()
        self.queued.remove(slot)
        if may_be_optimized(self.pool, slot):
            self._serve(slot)
            self.order = self.pool.requests[slot].number
            start = self.courses.follower.location(slot)
            self.begin_search(start, self.pool.final_goal(slot), self.pool.agents[slot].radius)
        else:
            self.restarts = 0

    @kernel(gil=True)
    def _allows_partial(self) -> Bool:
        return False  # so that a goal which is still cut off takes no search

    @kernel(gil=True)
    def _adopt_if_better(self, path: Path) -> None:
        slot, radius = self.slot, self.pool.agents[self.slot].radius
        if self.pool.requests[slot].number != self.order or not may_be_optimized(self.pool, slot):
            return
        goal, formation_size = (
            self.pool.final_goal(slot),
            self.pool.requests[slot].blocked_formation_size,
        )
        if path.point_count == 0 or misses_goal(path, goal.point, radius):
            return
        if formation_size > 0:
            retry_order(self.pool, slot)
        elif self.pool.agents[slot].flags & DRIVES:
            turning = PI * self.pool.params[slot].turning_radius  # which this path leaves out
            if has_partial_path(self.pool, slot) or path.total_cost + turning < self._cost_left(
                slot
            ):
                replan(self.pool, slot)
        elif has_partial_path(self.pool, slot) or (
            path.total_cost + radius / 2 < (1 - MIN_SAVING) * self._cost_left(slot)
        ):
            start_moving_to_goal(self.pool, slot)
            forget_progress(self.pool, slot)
            self.courses.start_path(slot, path)

    @kernel(gil=True)
    def _cost_left(self, slot: i32) -> f64:
        """The cost of the rest of the agent's path, with the map's present costs."""
        path = self.pool.path_of(slot)
        point, crossed = self.pool.agents[slot].position, self.pool.requests[slot].links_crossed
        cost = 0.0
        for index in range(self.pool.requests[slot].waypoint, path.point_count):
            end = path.point(index)
            if index > 0 and index - 1 == path.link_point(crossed):
                cost += link_cost(path.link(crossed), self.query_filter.costs)
                crossed += 1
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

    def resume(self) -> None:
        """Call once its state has been restored."""
        self.queued = set(self.queue)
