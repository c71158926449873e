"""A flood from the goals outward, in order of cost, which can pause and can be repaired.

Costs are sorted into narrow levels. All that a flood has settled below a level follows from the map
and the goals alone, whether it got there afresh or by repairs.
"""

import math
from typing import Any

import cython
import numpy as np

from navkit.fields.records import NO_LINK, Gate
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.positions import as_position, as_positions, point_of, points_of
from navkit.geometry.records import Position, PositionArray, Vec
from navkit.map.backend import MIN_RADIUS, QueryFilter
from navkit.map.query.link_search import MAX_LINK_SHIFT, LinkNodes
from navkit.map.query.path_search import PathSearch
from navkit.map.records import NOWHERE, WORK_PER_QUERY, Location
from navkit.native import INFINITY, Bool, Floats, Readable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget


@kernel
class Flood:
    """A kind of map supplies the methods from `clear` to `flood`."""

    query_filter: Readable[QueryFilter]
    radius: f64
    goals: PositionArray
    start_costs: Floats  # what each goal costs
    max_goal_shift: f64  # a goal that has to move further to give a body room is left out
    seeds_all_sides: Bool  # a goal on a thin wall, or in a pinch, is reached from every side
    gate: Gate  # no way leads through it, if `has_gate`
    has_gate: Readable[Bool]
    links: list[Any]  # that it was seeded with
    stops: LinkNodes
    seeded: i32  # the goals that have been placed; negative while there are links to place
    reached: f64  # all below this level is settled
    overshoot: i64  # how much has been settled at that level
    scratch: IntList

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        self.query_filter, self.radius = query_filter, query_filter.backend.effective_radius(radius)
        self.stops, self.scratch = LinkNodes(), IntList()

    @property
    def recipe(self) -> tuple[Any, Any, float]:
        """What `aim` was given."""
        return (
            points_of(self.goals.base, self.query_filter.backend.up),
            self.start_costs.base,
            self.max_goal_shift,
        )

    def aim(self, goals: Any, start_costs: Floats, max_goal_shift: f64) -> None:
        """Call once."""
        self.goals, self.start_costs = (
            as_positions(goals, self.query_filter.backend.up),
            start_costs,
        )
        self.max_goal_shift = max_goal_shift
        # An area's rim, and a flight's head starts, hold for one side only.
        self.seeds_all_sides = (
            self.radius == 0 and max_goal_shift == INFINITY and not start_costs.base.any()
        )
        self.clear()

    @kernel(gil=True)
    def set_gated_goal(self, goal: Vec, gate: Gate) -> None:
        """In place of `aim`: lead to the goal on foot, and not through the gate."""
        self.gate, self.has_gate = gate, True
        self.aim(
            np.array([point_of(Position(goal, 0), self.query_filter.backend.up)]),
            zeroed("f64", 1),
            INFINITY,
        )

    @kernel(gil=True)
    def clear(self) -> None:
        """Start afresh, on the map as it is now."""
        self.links = [] if self.has_gate else self.query_filter.backend.own().links
        self.reached, self.overshoot = -INFINITY, 0
        self.unseed()

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        """On the map as it is now, a flood can be repaired up to this level."""
        return -INFINITY

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        """Take note of what has changed. False if the flood has to be cleared."""
        return False

    @kernel(gil=True)
    def repair(self, budget: Budget) -> Bool:
        """Between seeding again and flooding on. Returns whether it is done, or has given up."""
        return True

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        """A goal, or the entrance of a link that leads to one."""

    @kernel(gil=True)
    def watch(self, stop: i32) -> None:
        """When the flood gets to that stop's landing, it must call `relax_link`."""

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        """The lowest that is not below it."""
        return cost

    @kernel
    def flood(self, limit: f64, budget: Budget) -> Bool:
        """Settle the levels below the limit. Returns whether nothing is left there.

        With no limit, it spends one unit on each thing that it settles, and none otherwise.
        """
        return True

    @kernel(inline=True)
    def note_settled(self, level: f64) -> None:
        if level > self.reached:
            self.reached, self.overshoot = level, 0
        self.overshoot += level == self.reached

    @kernel
    def relax_link(self, index: i32, cost: f64, last_stop: i32) -> Bool:
        """Whether a landing that costs this much makes its entrance cheaper. If so, notes that."""
        stop = cython.address(self.stops.items[index])
        if last_stop != NO_LINK and self.stops.items[last_stop].number == stop.number:
            return False  # straight back over the same link
        cost += stop.link_cost + MIN_RADIUS * self.query_filter.backend.tolerance
        if cost >= stop.cost:
            return False
        stop.cost = cost
        return True

    @kernel(gil=True)
    def resume(self) -> None:
        """The map has changed. Get ready to be repaired, or else to start afresh."""
        self.reached = self.level_at_or_above(settled_bound(self.reached, self.overshoot))
        self.overshoot = 0
        is_alike: Bool = self.links == self.query_filter.backend.own().links
        if is_alike and -INFINITY < self.reached < self.repair_limit() and self.begin_repair():
            self.unseed()
        else:
            self.clear()

    @kernel(gil=True)
    def repair_to(self, level: f64, budget: Budget) -> Bool:
        """Returns whether it has settled just what lies below the level, which must be finite."""
        if self.reached > self.level_at_or_above(level):
            self.clear()  # a flood cannot be drawn back
        while not (self.is_seeded() and self.repair(budget) and self.is_seeded()):
            if budget.is_spent():
                return False
            if not self.is_seeded():
                self.seed(budget)
        if not self.flood(level, budget):
            return False
        if self.reached < level:
            self.reached, self.overshoot = self.level_at_or_above(level), 0
        return True

    @kernel(gil=True)
    def unseed(self) -> None:
        self.seeded, self.stops.count, self.stops.link_count = -len(self.links), 0, 0

    @kernel(gil=True)
    def is_seeded(self) -> Bool:
        count: i64 = self.goals.shape[0]
        return self.seeded == count

    @kernel(gil=True)
    def seed(self, budget: Budget) -> None:
        """Place one link or goal."""
        search: PathSearch = self.query_filter.backend.borrow_search()
        if self.seeded < 0:
            self._add_link(search, ~self.seeded)
        else:
            self._add_goal(search, self.goals[self.seeded], self.start_costs[self.seeded])
        search.release()
        self.seeded += 1
        budget.spend(WORK_PER_QUERY)

    @kernel(gil=True)
    def _add_goal(self, search: PathSearch, goal: Position, head_start: f64) -> None:
        location = self._fit(search, goal, self.max_goal_shift)
        if location.cell == NOWHERE:
            return
        self.add_source(location, head_start, NO_LINK)
        if self.seeds_all_sides:
            self.scratch.count = 0
            search.wall_query.add_far_sides(goal, self.scratch)
            for index in range(self.scratch.count):
                self.add_source(
                    Location(goal.point, self.scratch.items[index]), head_start, NO_LINK
                )

    @kernel(gil=True)
    def _fit(self, search: PathSearch, place: Position, max_goal_shift: f64) -> Location:
        location = search.wall_query.locate_at(place, place.point)
        if location.cell == NOWHERE:
            return location
        search.nearest_by_walking.begin(location, self.radius)
        search.nearest_by_walking.best = max_goal_shift
        search.nearest_by_walking.finish()
        return search.nearest_by_walking.found

    @kernel(gil=True)
    def _add_link(self, search: PathSearch, number: i32) -> None:
        link, shift = self.links[number], MAX_LINK_SHIFT * self.radius
        start = self._fit(
            search, as_position(link.start, "start", self.query_filter.backend.up), shift
        )
        end = self._fit(search, as_position(link.end, "end", self.query_filter.backend.up), shift)
        for _ in range(0 if NOWHERE in (start.cell, end.cell) else 1 + link.two_way):
            self.stops.add_link(start, end, link.cost, number)
            self.stops.items[self.stops.count - 1].cost = INFINITY
            self.watch(self.stops.count - 1)
            start, end = end, start


@kernel(gil=True)
def settled_bound(level: f64, overshoot: i64) -> f64:
    """A bound below which lies all that has been settled."""
    return level if overshoot == 0 else math.nextafter(level, INFINITY)
