"""One path query from end to end, on any kind of map.

The map's router only finds the walk between two connected locations. Everything round that is done
here, in stages that can each pause when the budget is spent:

| Stage | What it does | Next |
|---|---|---|
| CLEARING_START | Moves the start to where the body fits | CLEARING_GOAL or SEEKING_THING |
| CLEARING_GOAL | Does the same for the goal | ROUTING or SEARCHING_LINKS |
| ROUTING | Runs the map's router | FINISHED |
| SEARCHING_LINKS | Runs the link search, which calls the router | FINISHED |
| SEEKING_THING | Runs the link search to one place after another round a thing | FINISHED |
| TRYING_GOALS | Does that for several points | FINISHED |

A query for one point, on a map without links, has only the first three. `Regions` is asked before
ROUTING whether the goal can be reached, so the router never searches in vain.

If the goal proves unreachable and a partial path is wanted, RANGING finds the regions that links
lead to, and APPROACHING finds their point nearest the goal, which becomes the new goal. If several
are as near, TRYING_GOALS takes the cheapest.
"""

from __future__ import annotations

from typing import Any

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.records import Position, PositionArray, Vec
from navkit.geometry.vectors import distance, lerp
from navkit.map.query.goal_search import GoalSearch, PointsSearch
from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.query.link_access import LinkAccess
from navkit.map.query.link_nodes import LinkedRoute, LinkNodes
from navkit.map.query.link_search import LinkSearch
from navkit.map.query.thing import Thing
from navkit.map.query.thing_search import ThingSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import (
    APPROACHING,
    CLEARING_GOAL,
    CLEARING_START,
    COMPLETE,
    FINISHED,
    GOAL_OUTSIDE,
    NOWHERE,
    PARTIAL,
    RANGING,
    ROUTING,
    SEARCHING_LINKS,
    SEEKING_THING,
    START_OUTSIDE,
    STATUS_ONLY,
    TRYING_GOALS,
    UNREACHABLE,
    Location,
    SearchOptions,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task


@kernel
class PathSearch(Task):
    """The state of one query, and the scratch space for it.

    A backend keeps a pool of these. Borrow one, call `begin` and then `advance` or `finish`, read
    the result with `found_path`, and call `release`.
    """

    wall_query: WallQuery
    regions: Regions
    nearest_by_walking: NearestSearch  # finds the nearest room for a body, going round walls
    nearest_in_line: NearestSearch  # finds the nearest room in a straight line
    router: Router
    link_search: LinkSearch
    points_search: PointsSearch  # None until a query has several goals
    thing_search: ThingSearch  # None until a goal is a thing
    route: LinkedRoute  # the result; it shares the router's points and cells
    pool: list[PathSearch]  # the idle searches of the backend that lent it; None while it is idle
    whole: WallQuery  # on a filtered backend, the whole map's wall query; otherwise None
    version: i64  # of the map when the search was last lent; -1 if that is not to be trusted
    last_version: i64  # the backend's `last_version` then
    spent: i64  # units of work since `begin`; spending as much again restores this state
    uses_link_search: Bool  # the result is not simply the router's last
    seeks_thing: Bool  # whether the goal is `thing_search.thing`
    stop_distance: f64  # from a thing, or along the walk to a point
    is_stopping_short: Bool  # the goal has been moved back along the walk to a point
    has_sides: Bool  # the goal may lie on a wall with ground on both sides, and is out of sight
    given_start: Location  # before it was moved clear of walls
    start_height: f64  # the heights of the two ends, as they were given
    goal_height: f64
    start: Location
    goal: Location  # as it was given; for a thing, its point nearest to the start
    end: Location  # where the route is to end
    options: SearchOptions
    stage: i32  # see the table above
    status: i32  # a `PathStatus`, which is final once the stage is FINISHED

    def __init__(
        self,
        wall_query: WallQuery,
        regions: Regions,
        nearest_by_walking: NearestSearch,
        nearest_in_line: NearestSearch,
        router: Router,
    ) -> None:
        self.wall_query, self.regions, self.router = wall_query, regions, router
        self.nearest_by_walking, self.nearest_in_line = nearest_by_walking, nearest_in_line
        access = LinkAccess(wall_query, nearest_by_walking, router)
        self.link_search = LinkSearch(access, regions, router)
        self.route, self.version = LinkedRoute(router.points, router.cells), -1

    @kernel(gil=True)
    def release(self) -> None:
        """Give the search back to the backend that lent it."""
        self.pool.append(self)
        self.pool = cython.cast(list, None)  # so that an idle search is in no reference cycle

    @kernel(gil=True)
    def set_filter(self, query_filter: Any) -> None:
        """Use this `QueryFilter` in the searches that follow. With None, all ground costs 1."""
        self.router.set_filter(query_filter)
        is_priced: Bool = query_filter is not None and self.link_search.access.table.count > 0
        self.link_search.access.set_costs(query_filter.costs if is_priced else None)

    @kernel
    def begin(self, start: Position, goal: Position, options: SearchOptions) -> None:
        """Locate both ends, and enter the first stage. `advance` does the rest."""
        self.start_height = start.height
        self.begin_from(self.wall_query.locate_at(start, goal.point), goal, options)

    @kernel
    def begin_from(self, start: Location, goal: Position, options: SearchOptions) -> None:
        """Like `begin`, from a start that is already located."""
        self.seeks_thing, self.stop_distance = False, 0
        self._begin(start, goal, options)

    @kernel(gil=True)
    def begin_to_thing(
        self, start: Location, thing: Thing, stop_distance: f64, options: SearchOptions
    ) -> None:
        """Begin toward the place soonest reached that is within `stop_distance` of touching."""
        if self.thing_search is None:
            self.thing_search = ThingSearch(
                self.link_search, self.wall_query, self.nearest_in_line, self.route
            )
        self.thing_search.aim(thing, options.radius, stop_distance, self.whole)
        self.seeks_thing, self.stop_distance = True, stop_distance
        height = (
            self.wall_query.footing(start).height if thing.heights is None else thing.heights[0]
        )
        self._begin(start, Position(thing.nearest(start.point), height), options)

    @kernel(gil=True)
    def begin_to_either(
        self, start: Position, goal: Position, thing: Thing, stop: f64, options: SearchOptions
    ) -> None:
        """Begin toward the thing or, if that is None, the point. `stop` is the stop distance."""
        if thing is None:
            self.begin(start, goal, options)
            self.stop_distance = stop
        else:
            self.start_height = start.height
            location = self.wall_query.locate_at(start, thing.nearest(start.point))
            self.begin_to_thing(location, thing, stop, options)

    @kernel
    def _begin(self, start: Location, goal: Position, options: SearchOptions) -> None:
        self.start = self.given_start = start
        self.goal, self.goal_height = self.wall_query.locate_at(goal, start.point), goal.height
        self.has_sides = self.wall_query.had_choice and start.cell != NOWHERE
        if self.has_sides:
            self._prefer_side_in_sight()
        self._reset(options)
        if start.cell == NOWHERE:
            self._fail_outside(Position(start.point, self.start_height), START_OUTSIDE)
        elif self.goal.cell == NOWHERE and not (options.partial or self.seeks_thing):
            self._fail_outside(goal, GOAL_OUTSIDE)
        else:
            self.stage = CLEARING_START
            self.nearest_by_walking.begin(start, options.radius)

    @kernel(gil=True)
    def begin_many(
        self, start: Position, goals: PositionArray, options: SearchOptions, limit: f64
    ) -> None:
        """Begin toward several goals: see `PointsSearch.begin`. Placing them takes no budget."""
        if self.points_search is None:
            self.points_search = PointsSearch(self.link_search)
        self.seeks_thing, self.stop_distance = False, 0
        self._reset(options)
        self.start = self.wall_query.locate_at(start, start.point)
        if self.start.cell == NOWHERE:
            self._fail_outside(start, START_OUTSIDE)
            return
        self.start = self._clear(self.start, options.radius)
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
            return
        self.points_search.forget_goals()
        for number in range(goals.shape[0]):
            goal = self.wall_query.locate_at(goals[number], start.point)
            self.points_search.add_goal(self._clear(goal, options.radius))
        self.uses_link_search, self.stage = True, TRYING_GOALS
        self.link_search.reset(self.start, options)
        self.points_search.begin(limit)

    @kernel
    def tighten(self, weight: f64) -> None:
        """Search again at a lower weight, reusing the last round if the router can."""
        self.options.weight = weight
        if not (self.uses_link_search or self.is_stopping_short) and self.router.tighten(weight):
            self.stage = ROUTING
        else:
            self._begin(self.given_start, self.goal_place(), self.options)

    @kernel
    def goal_place(self) -> Position:
        return Position(self.goal.point, self.goal_height)

    @kernel
    def _reset(self, options: SearchOptions) -> None:
        self.options, self.status, self.spent = options, COMPLETE, 0
        self.uses_link_search = self.seeks_thing or self.link_search.may_take_links(options)
        self.route.clear()
        self.router.expanded, self.router.is_stale, self.is_stopping_short = 0, False, False

    @kernel
    def advance(self, budget: Budget) -> Bool:
        self.spent += budget.unspent()
        while self.stage != FINISHED and self._advance_stage(budget):
            pass
        self.spent -= budget.unspent()
        return self.stage == FINISHED

    @kernel(inline=True)
    def _advance_stage(self, budget: Budget) -> Bool:
        """Work on the present stage. Returns true if it ended and the next has begun."""
        stage, radius = self.stage, self.options.radius
        if stage == CLEARING_START and self.nearest_by_walking.advance(budget):
            self.start = self.nearest_by_walking.found
            if self.uses_link_search or self._learn(self.goal, 0, budget):
                self._end_clearing_start()
        elif stage == CLEARING_GOAL and self.nearest_by_walking.advance(budget):
            if self._learn(self.nearest_by_walking.found, radius, budget):
                self._head_for(self.nearest_by_walking.found)
        elif stage == ROUTING and self.router.advance(budget):
            self._end_routing()
        elif stage == SEARCHING_LINKS and self.link_search.advance(budget):
            self._end_link_search()
        elif stage == SEEKING_THING and self.thing_search.advance(budget):
            self._end_goal_search(self.thing_search)
        elif stage == TRYING_GOALS and self.points_search.advance(budget):
            if self.points_search.wants_all:
                self.stage = FINISHED
            else:
                self._end_goal_search(self.points_search)
        elif stage == RANGING and self.link_search.reach.advance(budget):
            self._approach()
        elif stage == APPROACHING and self._advance_approach(budget):
            self._end_approach()
        return self.stage != stage

    @kernel(inline=True)
    def _learn(self, goal: Location, radius: f64, budget: Budget) -> Bool:
        """Whether `_can_reach` can now answer at once."""
        return NOWHERE in (self.start.cell, goal.cell) or self.regions.learn(
            self.start, goal, radius, budget
        )

    @kernel
    def _end_link_search(self) -> None:
        if self.link_search.legs.cost() == INFINITY and not self.router.is_stale:
            self._handle_unreachable()
            return
        if self.options.algorithm != STATUS_ONLY and not self.router.is_stale:
            self.link_search.legs.write_route(self.route)
            self._end_joined_route()
        self._end_routing()

    @kernel
    def _end_goal_search(self, search: GoalSearch) -> None:
        if search.cheapest.cost == INFINITY and not self.router.is_stale:
            self._handle_unreachable()
            return
        self.route.copy(search.cheapest)
        self._end_joined_route()
        self._end_routing()

    @kernel(inline=True)
    def _end_joined_route(self) -> None:
        self.router.cost = self.route.cost
        self.router.expanded = self.link_search.legs.leg_expansions

    @kernel
    def _end_routing(self) -> None:
        """Finish, unless an edit has spoilt the router's search or the path is to stop short."""
        is_final: Bool = self.seeks_thing or self.is_stopping_short
        self.stage = FINISHED
        if self.router.is_stale:
            start = Position(self.given_start.point, self.start_height)
            location = self.wall_query.locate_at(start, self.goal.point)
            self._begin(location, self.goal_place(), self.options)
        elif self.stop_distance > 0 and self.status == COMPLETE and not is_final:
            self.stage, self.is_stopping_short = CLEARING_GOAL, True
            self.nearest_by_walking.begin(self._stopping_place(), self.options.radius)

    @kernel
    def _stopping_place(self) -> Location:
        """Where the route has `stop_distance` left to go, but not before its last link."""
        last, left = self.route.points.count - 1, self.stop_distance
        place = Location(self.route.points.items[last], self.end.cell)
        for index in range(last - 1, self.route.last_landing() - 1, -1):
            bend = self.route.points.items[index]
            leg = distance(place.point, bend)
            if left < leg:
                return self.wall_query.slide(place, lerp(place.point, bend, left / leg), 0)
            place, left = self.wall_query.slide(place, bend, 0), left - leg
        return place

    @kernel(gil=True)
    def split_at_links(self) -> LinkNodes:
        """The parts of the result between its links, as one node each, the last first."""
        if not self.uses_link_search:
            self.route.make_one_walk(self.start)
        return self.route.walks

    @kernel
    def _prefer_side_in_sight(self) -> None:
        """A goal on a wall of no thickness is on both sides of it. Take one the start can see."""
        is_in_sight: Bool = self.wall_query.cast(self.start, self.goal.point, 0).fraction == 1
        if is_in_sight and self.wall_query.gathered_floor(self.goal_place()):
            self.goal.cell, self.has_sides = self.wall_query.gathered_cell(self.goal.point), False

    @kernel(takes_gil=True)
    def _try_sides(self) -> Bool:
        """Head for the cheapest side of such a goal. False if one side has been chosen instead."""
        cells, place = IntList(8), self.goal_place()
        self.wall_query.add_far_sides(place, cells)
        if cells.count == 0:
            return False
        cells.push(self.wall_query.locate_at(place, place.point).cell)
        if self.points_search is None:
            self.points_search = PointsSearch(self.link_search)
        self.points_search.forget_goals()
        for index in range(cells.count):
            side = self._clear(Location(place.point, cells.items[index]), self.options.radius)
            self.points_search.add_goal(side)
            if self._can_reach(side, self.options.radius):
                self.goal.cell = cells.items[index]
        if self.options.algorithm == STATUS_ONLY or self.stop_distance > 0:
            return False
        self.uses_link_search, self.stage = True, TRYING_GOALS
        self.link_search.reset(self.start, self.options)
        self.points_search.begin(-1)
        return True

    @kernel
    def _end_clearing_start(self) -> None:
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
            return
        if self.uses_link_search:
            self.link_search.reset(self.start, self.options)
        if self.seeks_thing:
            self.stage = SEEKING_THING
            self.thing_search.begin()
        elif self.has_sides and self._try_sides():
            pass
        elif self.goal.cell != NOWHERE and (self.uses_link_search or self._can_reach(self.goal, 0)):
            self.stage = CLEARING_GOAL
            self.nearest_by_walking.begin(self.goal, self.options.radius)
        else:
            self._handle_unreachable()

    @kernel
    def _can_reach(self, goal: Location, radius: f64) -> Bool:
        return goal.cell != NOWHERE and self.regions.connected(self.start, goal, radius)

    @kernel
    def _head_for(self, goal: Location) -> None:
        """Choose the next stage, now that the goal has been moved clear of walls."""
        self.end = goal
        self.route.clear()
        if self.uses_link_search:
            self.stage = SEARCHING_LINKS
            self.link_search.begin(goal, INFINITY)
        elif not self._can_reach(goal, self.options.radius):
            self._handle_unreachable()
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = FINISHED
        else:
            self.stage = ROUTING
            self.router.begin(self.start, goal, self.options)

    @kernel
    def _handle_unreachable(self) -> None:
        if not self.options.partial or self.status == PARTIAL:
            self._fail(UNREACHABLE)
        elif self.link_search.may_take_links(self.options):
            self.stage = RANGING
        else:
            self._approach()

    @kernel
    def _approach(self) -> None:
        """Begin to look for the point nearest the goal in the regions that the start leads to."""
        is_ranged: Bool = self.stage == RANGING
        self.status, self.stage = PARTIAL, APPROACHING
        self.nearest_in_line.homes.count = 0
        self.nearest_in_line.homes.push(self.start)
        for index in range(1, self.link_search.reach.count if is_ranged else 0):
            self.nearest_in_line.homes.push(self.link_search.reach.reached[index].place)
        self._begin_approach()

    @kernel
    def _begin_approach(self) -> None:
        self.nearest_in_line.height, self.nearest_in_line.keeps_floor = self.goal_height, False
        self.nearest_in_line.begin(Location(self.goal.point, NOWHERE), self.options.radius)
        self.nearest_in_line.margin = self.wall_query.tolerance

    @kernel
    def _advance_approach(self, budget: Budget) -> Bool:
        """If the deadline cuts a flood of the regions short, finish that and then look afresh."""
        home, place = self.nearest_in_line.undecided_home, self.nearest_in_line.undecided
        if place.cell != NOWHERE:
            if not self.regions.learn(home, place, self.options.radius, budget):
                return False
            self._begin_approach()
        self.nearest_in_line.clock.deadline = budget.deadline
        has_ended: Bool = self.nearest_in_line.advance(budget)
        if self.nearest_in_line.undecided.cell == NOWHERE:
            return has_ended
        budget.read_clock()
        return False

    @kernel
    def _end_approach(self) -> None:
        found = self.nearest_in_line.found
        if not (self.nearest_in_line.equals.count > 1 and self._try_equals()):
            self._head_for(
                self.start if found.cell == NOWHERE else self.wall_query.nudge_off_wall(found)
            )

    @kernel(takes_gil=True)
    def _try_equals(self) -> Bool:
        """Head for the cheapest of the equally near points. Returns false if they are all one."""
        if self.points_search is None:
            self.points_search = PointsSearch(self.link_search)
        search, equals = self.points_search, self.nearest_in_line.equals
        search.forget_goals()
        for index in range(equals.count):
            place, gap = self.wall_query.nudge_off_wall(equals.items[index]), INFINITY
            for other in range(search.goal_count):
                gap = min(gap, distance(search.goals[other].place.point, place.point))
            if gap > self.wall_query.tolerance:
                search.add_goal(place)
        if search.goal_count > 1:
            self.uses_link_search, self.stage = True, TRYING_GOALS
            self.link_search.reset(self.start, self.options)
            search.begin(-1)
        return search.goal_count > 1

    @kernel
    def _fail(self, status: i32) -> None:
        self.status, self.stage, self.router.expanded = status, FINISHED, 0
        self.route.clear()

    @kernel
    def _fail_outside(self, place: Position, status: i32) -> None:
        """Fail for an end that is off the ground. One in an excluded area is only UNREACHABLE."""
        if self.whole is not None and self.whole.locate_at(place, place.point).cell != NOWHERE:
            status = UNREACHABLE
        self._fail(status)

    @kernel(gil=True)
    def nearest(self, place: Position, radius: f64, keeps_floor: Bool) -> Location:
        """The nearest location in a straight line where a body fits."""
        location = self.wall_query.locate_at(place, place.point)
        if self.wall_query.fits(location, radius):
            return location
        self.nearest_in_line.height, self.nearest_in_line.keeps_floor = place.height, keeps_floor
        self.nearest_in_line.begin(Location(place.point, NOWHERE), radius)
        self.nearest_in_line.homes.count = 0
        self.nearest_in_line.finish()
        location = self.nearest_in_line.found
        return location if location.cell == NOWHERE else self.wall_query.nudge_off_wall(location)

    @kernel(gil=True)
    def stand(self, place: Position, toward: Vec, radius: f64) -> Location:
        """Where a body put down at `place` ends up. If it can, it stays on its side of walls."""
        location = self._clear(self.wall_query.locate_at(place, toward), radius)
        return self.nearest(place, radius, True) if location.cell == NOWHERE else location

    @kernel(gil=True)
    def _clear(self, location: Location, radius: f64) -> Location:
        if location.cell == NOWHERE:
            return location
        self.nearest_by_walking.begin(location, radius)
        self.nearest_by_walking.finish()
        return self.nearest_by_walking.found
