"""Second thoughts: after an edit, looks for a better way for each agent that it might help.

The agent walks on meanwhile, and notices nothing unless one is found.
"""

from collections import deque
from typing import Any

import cython

from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import distance
from navkit.native import Bool, f64, i32, i64, kernel, sqrt
from navkit.scheduler.budget import MOST_RESTARTS, Budget
from navkit.space.ground import Tariff
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, Spot
from navkit.steering.courses import Courses
from navkit.steering.orders import Orders
from navkit.steering.party import misses_goal
from navkit.steering.planning import walking_options
from navkit.steering.records import BLOCKED, BY_PATH, MOVING, NO_PATH, WANTS_NOTHING
from navkit.steering.roster import Roster

# A new way is taken if it saves this share of what is left, and half a radius more.
LEAST_SAVING = 0.005


@kernel
def is_thwarted(roster: Roster, slot: i32) -> Bool:
    """Whether it stands at, or is heading for, a place short of its goal."""
    state = roster.walkers[slot].state
    return state == NO_PATH or (
        state in (MOVING, BLOCKED) and roster.errands[slot].falls_short != 0
    )


@kernel
def may_reconsider(roster: Roster, slot: i32) -> Bool:
    if roster.walkers[slot].cell == NOWHERE:
        return False
    return is_thwarted(roster, slot) or (
        roster.walkers[slot].state in (MOVING, BLOCKED)
        and roster.walkers[slot].course == BY_PATH
        and roster.progress[slot].stop_distance >= 0
    )


@kernel
class Reviewer:
    roster: Roster
    courses: Courses
    queue: Any
    queued: set[int]
    slot: i32  # whose search is under way, or -1
    order: i64  # the number of the order that it is for
    tariff: Tariff
    search: PathSearch
    restarts: i32

    def __init__(self, orders: Orders) -> None:
        self.roster, self.courses = orders.roster, orders.courses
        self.queue, self.queued, self.slot = deque(), set(), -1

    @property
    def waiting(self) -> int:
        return len(self.queued) + (self.slot >= 0)

    @property
    def is_starved(self) -> bool:
        return self.slot >= 0 and self.restarts >= MOST_RESTARTS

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
        self.roster.follow_map()
        while (self.slot >= 0 or self.queued) and not budget.is_spent():
            if self.slot < 0:
                self._begin_next()
                budget.spend(1)
            elif self.search.advance(
                Budget() if self.is_starved and not budget.is_patient else budget
            ):
                self._judge(self.search.path())
                self.restarts = 0
                self.close()

    @kernel(gil=True)
    def close(self) -> None:
        if self.search is not None:
            self.search.ground.give_back(self.search)
        self.slot, self.search = -1, cython.cast(PathSearch, None)

    @kernel(gil=True)
    def _begin_next(self) -> None:
        slot: i32 = self.queue.popleft()
        self.queued.remove(slot)
        if may_reconsider(self.roster, slot):
            walker, errand = self.roster.walkers[slot], cython.address(self.roster.errands[slot])
            self.slot, self.order = slot, errand.number
            self.tariff = self.roster.realms.tariff(walker.realm)
            self.begin(self.courses.follower.spot(slot), self.roster.true_goal(slot), walker.radius)
        else:
            self.restarts = 0

    @kernel(gil=True)
    def begin(self, start: Spot, goal: Place, radius: f64) -> None:
        tariff = self.tariff
        options = walking_options(tariff, tariff.ground.felt_radius(radius), True)
        options.partial = False  # so that a goal which is still cut off takes no search
        self.search = tariff.ground.borrow_search()
        self.search.charge(tariff)
        self.search.begin_from(start, goal, options)

    @kernel(gil=True)
    def _judge(self, path: Path) -> None:
        slot, radius = self.slot, self.roster.walkers[self.slot].radius
        if self.roster.errands[slot].number != self.order or not may_reconsider(self.roster, slot):
            return
        goal, company = self.roster.true_goal(slot), self.roster.errands[slot].stopped_short
        if path.point_count == 0 or misses_goal(path, goal.point, radius):
            return
        if company > 0:
            self.roster.take_up(slot, goal, (None, radius * sqrt(company), 0.0))
        elif is_thwarted(self.roster, slot) or (
            path.total_cost + radius / 2 < (1 - LEAST_SAVING) * self._cost_left(slot)
        ):
            self.roster.want(slot, WANTS_NOTHING)
            self.roster.errands[slot].rests += 1
            self.roster.errands[slot].falls_short = False
            self.roster.walkers[slot].state = MOVING
            self.courses.start_path(slot, path)

    @kernel(gil=True)
    def _cost_left(self, slot: i32) -> f64:
        """Of its path, at today's prices."""
        path: Path = self.roster.paths[slot]
        point, crossed = self.roster.walkers[slot].position, self.roster.errands[slot].links_crossed
        cost = 0.0
        for index in range(self.roster.errands[slot].waypoint, path.point_count):
            end = path.point(index)
            if index > 0 and index - 1 == path.link_point(crossed):
                cost, crossed = cost + path.link(crossed).cost, crossed + 1
            else:
                cost += self._line_cost(path.place_on_leg(max(index - 1, 0), point), end)
            point = end
        return cost

    @kernel(gil=True)
    def _line_cost(self, start: Place, end: Vec) -> f64:
        spot = self.search.surveyor.locate_at(start, end)
        return (
            distance(start.point, end)
            if spot.cell == NOWHERE
            else self.search.router.line_cost(spot, end)
        )
