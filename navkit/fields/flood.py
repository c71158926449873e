"""The base class of floods: searches from the goals outward, which can pause and be repaired.

A flood settles cells or labels in order of cost, with costs grouped into narrow levels. What it has
settled below a level depends only on the map and the goals, whether it got there afresh or by
repairs. That is why a snapshot needs to hold only how far a field has got.

Its sources are the goals, and the entrance of each link whose far end it has reached.
"""

import math

import cython
import numpy as np

from navkit.fields.records import NO_LINK, FlowSample, Gate
from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList
from navkit.geometry.positions import as_position, as_positions
from navkit.geometry.records import FLAT, Position, PositionArray, Vec
from navkit.map.backend import MIN_RADIUS, QueryFilter
from navkit.map.links import Link, link_cost
from navkit.map.query.link_nodes import LinkNodes
from navkit.map.query.path_search import PathSearch
from navkit.map.records import MAX_LINK_SHIFT, NOWHERE, WORK_PER_QUERY, Location
from navkit.native import INFINITY, Bool, Floats, Readable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget


@kernel
class Flood:
    """Places the goals and links, and drives repairs. A subclass spreads over one kind of map.

    This class itself reaches nothing, and serves a map that has no ground left.
    """

    query_filter: Readable[QueryFilter]
    radius: Readable[f64]  # the body's, in map units
    goals: PositionArray
    start_costs: Floats  # by goal: the cost with which ways from it start; 0 except when fleeing
    max_goal_shift: f64  # a goal that must move further than this to give the body room is left out
    seeds_all_sides: Bool  # a goal on a thin wall, or in a pinch, is reached from every side
    gate: Gate  # no way leads through it, if `has_gate`
    gate_height: f64  # of the ground at the gate's middle, which matters only on stacked floors
    has_gate: Readable[Bool]  # a flood with a gate takes no links, and is never repaired
    links: list[Link]  # the map's enabled ones, when the flood was last cleared
    link_nodes: LinkNodes  # each direction in which one of them can be crossed
    seeded: i32  # how many goals have been placed; negative while there are links to place
    reached: f64  # the present level. Everything cheaper is settled
    overshoot: i64  # how many cells or labels have been settled at that level
    corner_error: f64  # in map units: its lines may pass this far on the wrong side of a corner
    front_depth: f64  # costs up to this far below `reached` may still fall
    work_per_item: i64  # the work of settling one cell or label
    scratch: IntList

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        self.query_filter, self.radius = query_filter, query_filter.backend.effective_radius(radius)
        self.link_nodes, self.scratch = LinkNodes(), IntList()
        self.corner_error, self.work_per_item = MIN_RADIUS * query_filter.backend.tolerance, 1

    def set_goals(self, goals: FloatArray, start_costs: Floats, max_goal_shift: f64) -> None:
        """Set the goals and clear the flood. Call it once."""
        self.goals = as_positions(goals, self.query_filter.backend.up)
        self.start_costs = start_costs
        self.max_goal_shift = max_goal_shift
        # An area's rim, and the start costs of fleeing, hold for one side of a wall only.
        self.seeds_all_sides = (
            self.radius == 0 and max_goal_shift == INFINITY and not start_costs.base.any()
        )
        self.clear()

    @kernel(gil=True)
    def clear(self) -> None:
        """Forget everything that is settled, and start again on the map as it is now."""
        self.links = [] if self.has_gate else self.query_filter.backend.links.enabled_links()
        self.reached, self.overshoot = -INFINITY, 0
        self.unseed()

    def expect_completion(self) -> None:
        """Call after `set_goals` if it will spread in one go, so it can take its memory at once."""

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        """The level up to which the flood can be repaired, on the map as it is now."""
        return -INFINITY

    @kernel(gil=True)
    def can_follow_links(self) -> Bool:
        """Whether a repair can allow for what has happened to the links since the last."""
        return self.links is self.query_filter.backend.links.enabled_links()

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        """Note what has changed on the map. Returns false if the flood must be cleared."""
        return False

    @kernel(gil=True)
    def repair(self, fresh_work: i64, budget: Budget) -> Bool:
        """Go on with a repair, after the goals have been placed again. Returns whether it has
        ended.

        `fresh_work` is what spreading this far once took. A repair that is no bargain beside that
        may end by clearing the flood.
        """
        return True

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        """Start ways at a goal, or at the entrance of the link node `link`."""

    @kernel(gil=True)
    def watch_landing(self, link_node: i32) -> None:
        """Arrange to cross this link node when the flood gets to its landing."""

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        """The lowest level that is not below the cost."""
        return cost

    @kernel
    def settle(self, limit: f64, budget: Budget) -> Bool:
        """Settle the levels below the limit. Returns whether nothing is left there.

        With an infinite limit, it must spend exactly one unit of work on each item that it settles.
        """
        return True

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        """The way on for a point with no radius. Only costs below `known` are final."""
        return no_sample(location.point)

    @kernel
    def cost(self, location: Location, known: f64) -> f64:
        """The cost that `sample` would give."""
        return self.sample(location, known).cost

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        """Whether the map's faces have other numbers than when the flood last looked."""
        return False

    @property
    def estimated_bytes(self) -> int:
        """About how much memory the flood takes when it is complete."""
        return 0

    def flee_candidates(self, known: f64) -> FloatArray:
        """Return the points at which fleeing from the goals may end."""
        return np.empty((0, 2 if self.query_filter.backend.up == FLAT else 3))

    @kernel(inline=True)
    def note_settled(self, level: f64) -> None:
        """Count one more item, at this level."""
        if level > self.reached:
            self.reached, self.overshoot = level, 0
        self.overshoot += level == self.reached

    @kernel
    def relax_link(self, index: i32, cost: f64, last_link_node: i32) -> Bool:
        """Lower a link node's cost, given the cost from its landing. Returns whether it fell."""
        link_node = cython.address(self.link_nodes.items[index])
        if (
            last_link_node != NO_LINK
            and self.link_nodes.items[last_link_node].number == link_node.number
        ):
            return False  # straight back over the same link
        cost += link_node.link_cost + MIN_RADIUS * self.query_filter.backend.tolerance
        if cost >= link_node.cost:
            return False
        link_node.cost = cost
        return True

    @kernel(gil=True)
    def link_of(self, link_node: i32) -> Link:
        return self.links[self.link_nodes.items[link_node].number]

    @kernel(gil=True)
    def resume(self) -> None:
        """After the map has changed, get ready to be repaired, or else clear the flood."""
        self.reached = self.level_at_or_above(settled_bound(self.reached, self.overshoot))
        self.overshoot = 0
        if (
            self.can_follow_links()
            and -INFINITY < self.reached < self.repair_limit()
            and self.begin_repair()
        ):
            self.unseed()
        else:
            self.clear()

    @kernel(gil=True)
    def repair_to(self, level: f64, fresh_work: i64, budget: Budget) -> Bool:
        """Settle exactly what lies below a finite level. Returns whether that is done."""
        if self.reached > self.level_at_or_above(level):
            self.clear()  # what is settled cannot be unsettled
        while not (self.is_seeded() and self.repair(fresh_work, budget) and self.is_seeded()):
            if budget.is_spent():
                return False
            if not self.is_seeded():
                self.seed(budget)
        if not self.settle(level, budget):
            return False
        if self.reached < level:
            self.reached, self.overshoot = self.level_at_or_above(level), 0
        return True

    @kernel(gil=True)
    def unseed(self) -> None:
        """Have the links and goals placed again."""
        self.seeded, self.link_nodes.count = -len(self.links), 0

    @kernel(gil=True)
    def is_seeded(self) -> Bool:
        count: i64 = self.goals.shape[0]
        return self.seeded == count

    @kernel(gil=True)
    def seed(self, budget: Budget) -> None:
        """Place the next link or goal."""
        search: PathSearch = self.query_filter.backend.borrow_search()
        if self.seeded < 0:
            self._add_link(search, ~self.seeded)
        else:
            self._add_goal(search, self.goals[self.seeded], self.start_costs[self.seeded])
        search.release()
        self.seeded += 1
        budget.spend(WORK_PER_QUERY)

    @kernel(gil=True)
    def _add_goal(self, search: PathSearch, goal: Position, start_cost: f64) -> None:
        location = self._fit(search, goal, self.max_goal_shift)
        if location.cell == NOWHERE:
            return
        self.add_source(location, start_cost, NO_LINK)
        if self.seeds_all_sides:
            self.scratch.count = 0
            search.wall_query.add_far_sides(goal, self.scratch)
            for index in range(self.scratch.count):
                self.add_source(
                    Location(goal.point, self.scratch.items[index]), start_cost, NO_LINK
                )

    @kernel(gil=True)
    def _fit(self, search: PathSearch, position: Position, max_goal_shift: f64) -> Location:
        """Locate a point, and walk it to where the body fits. The cell may be NOWHERE."""
        location = search.wall_query.locate_at(position, position.point)
        if location.cell == NOWHERE:
            return location
        search.nearest_by_walking.begin(location, self.radius)
        search.nearest_by_walking.best = max_goal_shift
        search.nearest_by_walking.finish()
        return search.nearest_by_walking.found

    @kernel(gil=True)
    def _add_link(self, search: PathSearch, number: i32) -> None:
        link, shift = self.links[number], MAX_LINK_SHIFT * self.radius
        cost: f64 = link_cost(link, self.query_filter.costs)
        if cost == INFINITY:
            return
        start = self._fit(
            search, as_position(link.start, "start", self.query_filter.backend.up), shift
        )
        end = self._fit(search, as_position(link.end, "end", self.query_filter.backend.up), shift)
        for _ in range(0 if NOWHERE in (start.cell, end.cell) else 1 + link.two_way):
            self.link_nodes.add_link(start, end, cost, number)
            self.watch_landing(self.link_nodes.count - 1)
            start, end = end, start


@kernel(gil=True)
def settled_bound(level: f64, overshoot: i64) -> f64:
    """The lowest cost that is above everything settled."""
    return level if overshoot == 0 else math.nextafter(level, INFINITY)


@kernel(inline=True)
def no_sample(point: Vec) -> FlowSample:
    return FlowSample(point, point, INFINITY, NO_LINK, False)
