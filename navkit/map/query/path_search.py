"""One path query from end to end, on any kind of map.

The map's router only finds the walk between two connected locations. Everything round that is done
here, in stages that can each pause when the budget is spent:

| Stage | What it does | Next |
|---|---|---|
| CLEARING_START | Moves the start to where the body fits | CLEARING_GOAL |
| CLEARING_GOAL | Does the same for the goal | ROUTING or FITTING_LINKS |
| ROUTING | Runs the map's router | FINISHED |
| FITTING_LINKS | Moves the ends of links to where the body fits | BOUNDING |
| BOUNDING | Works out the heuristic of the link search | SEARCHING_LINKS |
| SEARCHING_LINKS | Runs the link search, which calls the router | FINISHED |

A query for one goal, on a map without links, has only the first three. `Regions` is asked before
ROUTING whether the goal can be reached, so the router never searches in vain.

If the goal proves unreachable and a partial path is wanted, RANGING finds the regions that links
lead to, and APPROACHING finds their point nearest the goal, which becomes the new goal.
"""

from __future__ import annotations

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.positions import as_position
from navkit.geometry.records import Position, PositionArray, Vec
from navkit.map.links import Link
from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.query.link_search import LinkNodes, LinkSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import (
    APPROACHING,
    BOUNDING,
    CLEARING_GOAL,
    CLEARING_START,
    COMPLETE,
    FINISHED,
    FITTING_LINKS,
    GOAL_OUTSIDE,
    NOWHERE,
    PARTIAL,
    RANGING,
    ROUTING,
    SEARCHING_LINKS,
    START_OUTSIDE,
    STATUS_ONLY,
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
    pool: list[PathSearch]  # the idle searches of the backend that lent it; None while it is idle
    whole: WallQuery  # on a derived backend, the whole map's wall query; otherwise None
    version: i64  # of the map when the links were last read; -1 if they must be read again
    spent: i64  # units of work since `begin`; spending as much again restores this state
    crossings: IntList  # for each link taken: the index of its first point, then its number
    walks: LinkNodes  # scratch space for `split_at_links`
    uses_link_search: Bool  # there are links, or several goals
    limit: f64  # see `LinkSearch.begin`
    given_start: Location  # before it was moved clear of walls
    start_height: f64  # the heights of the two ends, as they were given
    goal_height: f64
    start: Location
    goal: Location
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
        self.link_search = LinkSearch(regions, router, nearest_by_walking)
        self.crossings, self.walks, self.version = IntList(), LinkNodes(), -1

    @kernel(gil=True)
    def release(self) -> None:
        """Give the search back to the backend that lent it."""
        self.pool.append(self)
        self.pool = cython.cast(list, None)  # so that an idle search is in no reference cycle

    @kernel(gil=True)
    def learn_links(self, links: list[Link], version: i64, up: i32) -> None:
        """Locate the ends of the map's links. A link with an end built over is left out."""
        self.version = version
        self.link_search.nodes.count = self.link_search.nodes.link_count = 0
        for number, link in enumerate(links):
            start = as_position(link.start, "start", up)
            end = as_position(link.end, "end", up)
            first = self.wall_query.locate_at(start, start.point)
            last = self.wall_query.locate_at(end, end.point)
            if NOWHERE not in (first.cell, last.cell):
                self.link_search.nodes.add_link(first, last, link.cost, number)
                if link.two_way:
                    self.link_search.nodes.add_link(last, first, link.cost, number)

    @kernel
    def begin(self, start: Position, goal: Position, options: SearchOptions) -> None:
        """Locate both ends, and enter the first stage. `advance` does the rest."""
        self.start_height = start.height
        self.begin_from(self.wall_query.locate_at(start, goal.point), goal, options)

    @kernel
    def begin_from(self, start: Location, goal: Position, options: SearchOptions) -> None:
        """Like `begin`, from a start that is already located."""
        self.start = self.given_start = start
        self.goal, self.goal_height = self.wall_query.locate_at(goal, start.point), goal.height
        if self.wall_query.had_choice and start.cell != NOWHERE:
            self._prefer_side_in_sight()
        self._reset(options)
        if start.cell == NOWHERE:
            self._fail_outside(Position(start.point, self.start_height), START_OUTSIDE)
        elif self.goal.cell == NOWHERE and not options.partial:
            self._fail_outside(goal, GOAL_OUTSIDE)
        else:
            self.stage = CLEARING_START
            self.nearest_by_walking.begin(start, options.radius)

    @kernel(gil=True)
    def begin_many(self, start: Position, goals: PositionArray, options: SearchOptions) -> None:
        """Begin toward the cheapest of several goals. Placing the ends is outside any budget."""
        self._reset(options)
        self.uses_link_search = True
        self.start = self.wall_query.locate_at(start, start.point)
        if self.start.cell == NOWHERE:
            self._fail_outside(start, START_OUTSIDE)
            return
        self.start = self._clear(self.start, options.radius)
        self.link_search.nodes.count = self.link_search.nodes.link_count
        for number in range(goals.shape[0]):
            goal = self._clear(
                self.wall_query.locate_at(goals[number], start.point), options.radius
            )
            self.link_search.nodes.add_goal(goal, number)
        self.stage = FITTING_LINKS

    @kernel
    def tighten(self, weight: f64) -> None:
        """Search again at a lower weight, reusing the last round if the router can."""
        self.options.weight = weight
        if not self.uses_link_search and self.router.tighten(weight):
            self.stage = ROUTING
        else:
            self.begin_from(self.given_start, self.goal_place(), self.options)

    @kernel
    def goal_place(self) -> Position:
        return Position(self.goal.point, self.goal_height)

    @kernel
    def _reset(self, options: SearchOptions) -> None:
        self.options = options
        self.status, self.limit, self.spent = COMPLETE, -1, 0
        self.uses_link_search = options.takes_links != 0 and self.link_search.nodes.link_count > 0
        self.router.points.count = self.router.cells.count = self.router.expanded = 0
        self.crossings.count = self.link_search.fitted = 0
        self.router.is_stale = False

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
        stage = self.stage
        if stage == CLEARING_START and self.nearest_by_walking.advance(budget):
            self._end_clearing_start()
        elif stage == CLEARING_GOAL and self.nearest_by_walking.advance(budget):
            self._head_for(self.nearest_by_walking.found)
        elif stage == ROUTING and self.router.advance(budget):
            self._end_routing()
        elif stage == APPROACHING and self.nearest_in_line.advance(budget):
            found = self.nearest_in_line.found
            self._head_for(
                self.start if found.cell == NOWHERE else self.wall_query.nudge_off_wall(found)
            )
        elif stage == FITTING_LINKS and self.link_search.fit_links(self.options.radius, budget):
            self.stage = BOUNDING
            self.link_search.bounds.begin(self.start, self.options.radius, True)
        elif stage == BOUNDING and self.link_search.bounds.advance(budget):
            self._end_bounding()
        elif stage == RANGING and self.link_search.bounds.advance(budget):
            self._approach()
        elif stage == SEARCHING_LINKS and self.link_search.advance(budget):
            self.router.is_stale |= self.limit < 0 and self.link_search.best == INFINITY
            if self.limit < 0 and not self.router.is_stale:
                self.router.cost = self.link_search.write_route(self.crossings)
            self._end_routing()
        return self.stage != stage

    @kernel(inline=True)
    def _end_routing(self) -> None:
        """Finish, or start over if an edit has spoilt the router's search."""
        self.stage = FINISHED
        if self.router.is_stale:
            self.begin(
                Position(self.given_start.point, self.start_height), self.goal_place(), self.options
            )

    @kernel(gil=True)
    def split_at_links(self) -> LinkNodes:
        """The parts of the result between its links, as one node each, the last first."""
        walks = self.walks
        walks.count = 0
        point_count, cell_count = self.router.points.count, self.router.cells.count
        index = self.link_search.goal
        while point_count > 0:
            walks.add_goal(self.start, 0)
            walk = cython.address(walks.items[walks.count - 1])
            walk.stop_point, walk.stop_cell = point_count, cell_count
            if self.uses_link_search:
                leg = self.link_search.nodes.items[index]
                walk.entrance, index = self.link_search._departure(leg.origin), leg.origin
                walk.first_point = point_count - (leg.stop_point - leg.first_point)
                walk.first_cell = cell_count - (leg.stop_cell - leg.first_cell)
            point_count, cell_count = walk.first_point, walk.first_cell
        return walks

    @kernel
    def _prefer_side_in_sight(self) -> None:
        """A goal on a wall of no thickness is on both sides of it. Take one the start can see."""
        is_in_sight: Bool = self.wall_query.cast(self.start, self.goal.point, 0).fraction == 1
        if is_in_sight and self.wall_query.gathered_floor(self.goal_place()):
            self.goal.cell = self.wall_query.gathered_cell(self.goal.point)

    @kernel
    def _end_clearing_start(self) -> None:
        self.start = self.nearest_by_walking.found
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
        elif self.goal.cell != NOWHERE and (self.uses_link_search or self._can_reach(self.goal, 0)):
            self.stage = CLEARING_GOAL
            self.nearest_by_walking.begin(self.goal, self.options.radius)
        else:
            self._head_for(Location(self.goal.point, NOWHERE))

    @kernel
    def _can_reach(self, goal: Location, radius: f64) -> Bool:
        return goal.cell != NOWHERE and self.regions.connected(self.start.cell, goal.cell, radius)

    @kernel
    def _head_for(self, goal: Location) -> None:
        """Choose the next stage, now that the goal has been moved clear of walls."""
        if self.uses_link_search:
            self.link_search.nodes.count = self.link_search.nodes.link_count
            self.link_search.nodes.add_goal(goal, 0)
            self.stage = FITTING_LINKS
        elif not self._can_reach(goal, self.options.radius):
            self._handle_unreachable()
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = FINISHED
        else:
            self.stage = ROUTING
            self.router.begin(self.start, goal, self.options)

    @kernel
    def _end_bounding(self) -> None:
        if self.link_search.bounds.best == INFINITY:
            self._handle_unreachable()
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = FINISHED
        else:
            self.stage = SEARCHING_LINKS
            self.link_search.begin(self.start, self.options, self.limit)

    @kernel
    def _handle_unreachable(self) -> None:
        if not self.options.partial or self.status == PARTIAL:
            self._fail(UNREACHABLE)
        elif self.uses_link_search:
            self.stage = RANGING
            self.link_search.bounds.begin(self.start, self.options.radius, False)
        else:
            self._approach()

    @kernel
    def _approach(self) -> None:
        """Begin to look for the point nearest the goal in the regions that the start leads to."""
        self.status, self.stage = PARTIAL, APPROACHING
        self.nearest_in_line.height, self.nearest_in_line.keeps_floor = self.goal_height, False
        self.nearest_in_line.begin(Location(self.goal.point, NOWHERE), self.options.radius)
        self.nearest_in_line.homes.count = 0
        self._add_home(self.start.cell)
        for index in range(self.link_search.nodes.link_count if self.uses_link_search else 0):
            if self.link_search.nodes.items[index].bound < INFINITY:
                self._add_home(self.link_search.nodes.items[index].landing.cell)

    @kernel
    def _add_home(self, cell: i32) -> None:
        """Let the partial path end in this cell's region, unless that is already allowed."""
        for index in range(self.nearest_in_line.homes.count):
            if self.regions.connected(
                self.nearest_in_line.homes.items[index], cell, self.options.radius
            ):
                return
        self.nearest_in_line.homes.push(cell)

    @kernel
    def _fail(self, status: i32) -> None:
        self.status = status
        self.stage = FINISHED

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
