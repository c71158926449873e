"""One path query from end to end: locating, moving the ends clear, statuses, and the route."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList, VecList
from navkit.geometry.positions import as_position
from navkit.geometry.records import FLAT, Position, PositionArray, Vec
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.height_profile import height_profile_of
from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.query.link_search import LinkNodes, LinkSearch
from navkit.map.query.path import Path, new_path, polyline_length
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
    PathRecord,
    SearchOptions,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task


@kernel
class PathSearch(Task):
    wall_query: WallQuery
    regions: Regions
    on_foot: NearestSearch  # the nearest room for a body, going round walls
    in_line: NearestSearch  # the nearest in a straight line
    router: Router
    link_search: LinkSearch
    backend: Backend
    whole: WallQuery  # of the map with its forbidden areas; None if that is this one
    version: i64  # of the ground, when it learnt the links
    costs: Any  # that it was charged with
    spent: i64  # since it began. As much work on the same inputs brings another to the same point
    crossings: IntList
    walks: LinkNodes
    uses_link_search: Bool  # there are links, or several goals
    limit: f64  # see `LinkSearch.begin`
    given_start: Location
    start_height: f64  # this and the next are as they were given
    goal_height: f64
    start: Location
    goal: Location
    options: SearchOptions
    stage: i32
    status: i32

    def __init__(
        self,
        wall_query: WallQuery,
        regions: Regions,
        on_foot: NearestSearch,
        in_line: NearestSearch,
        router: Router,
    ) -> None:
        self.wall_query, self.regions, self.router = wall_query, regions, router
        self.on_foot, self.in_line = on_foot, in_line
        self.link_search = LinkSearch(regions, router, on_foot)
        self.crossings, self.walks, self.version = IntList(), LinkNodes(), -1

    @kernel(gil=True)
    def set_filter(self, query_filter: Any) -> None:
        self.costs = None if query_filter is None else cython.cast(QueryFilter, query_filter).costs
        self.router.set_filter(query_filter)

    @kernel(gil=True)
    def learn_links(self, links: list[Any], version: i64) -> None:
        """One that has an end built over is left out."""
        self.version = version
        self.link_search.stops.count = self.link_search.stops.link_count = 0
        for number, link in enumerate(links):
            start = as_position(link.start, "start", self.backend.up)
            end = as_position(link.end, "end", self.backend.up)
            first = self.wall_query.locate_at(start, start.point)
            last = self.wall_query.locate_at(end, end.point)
            if NOWHERE not in (first.cell, last.cell):
                self.link_search.stops.add_link(first, last, link.cost, number)
                if link.two_way:
                    self.link_search.stops.add_link(last, first, link.cost, number)

    @kernel
    def begin(self, start: Position, goal: Position, options: SearchOptions) -> None:
        self.start_height = start.height
        self.begin_from(self.wall_query.locate_at(start, goal.point), goal, options)

    @kernel
    def begin_from(self, start: Location, goal: Position, options: SearchOptions) -> None:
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
            self.on_foot.begin(start, options.radius)

    @kernel(gil=True)
    def begin_many(self, start: Position, goals: PositionArray, options: SearchOptions) -> None:
        """Toward the nearest of the goals. The ends are placed here, outside any budget."""
        self._reset(options)
        self.uses_link_search = True
        self.start = self.wall_query.locate_at(start, start.point)
        if self.start.cell == NOWHERE:
            self._fail_outside(start, START_OUTSIDE)
            return
        self.start = self._clear(self.start, options.radius)
        self.link_search.stops.count = self.link_search.stops.link_count
        for number in range(goals.shape[0]):
            goal = self._clear(
                self.wall_query.locate_at(goals[number], start.point), options.radius
            )
            self.link_search.stops.add_goal(goal, number)
        self.stage = FITTING_LINKS

    @kernel
    def tighten(self, weight: f64) -> None:
        """Search again at a lower weight, from what the last round left if that can be done."""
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
        self.uses_link_search = options.takes_links != 0 and self.link_search.stops.link_count > 0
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
        """Returns whether the stage ended, in which case the next has begun."""
        stage = self.stage
        if stage == CLEARING_START and self.on_foot.advance(budget):
            self._start_cleared()
        elif stage == CLEARING_GOAL and self.on_foot.advance(budget):
            self._head_for(self.on_foot.found)
        elif stage == ROUTING and self.router.advance(budget):
            self._end_walk()
        elif stage == APPROACHING and self.in_line.advance(budget):
            found = self.in_line.found
            self._head_for(
                self.start if found.cell == NOWHERE else self.wall_query.nudge_off_wall(found)
            )
        elif stage == FITTING_LINKS and self.link_search.fit_links(self.options.radius, budget):
            self.stage = BOUNDING
            self.link_search.bounds.begin(self.start, self.options.radius, True)
        elif stage == BOUNDING and self.link_search.bounds.advance(budget):
            self._bounded()
        elif stage == RANGING and self.link_search.bounds.advance(budget):
            self._approach()
        elif stage == SEARCHING_LINKS and self.link_search.advance(budget):
            self.router.is_stale |= self.limit < 0 and self.link_search.best == INFINITY
            if self.limit < 0 and not self.router.is_stale:
                self.router.cost = self.link_search.write_route(self.crossings)
            self._end_walk()
        return self.stage != stage

    @kernel(inline=True)
    def _end_walk(self) -> None:
        self.stage = FINISHED
        if self.router.is_stale:
            self.begin(
                Position(self.given_start.point, self.start_height), self.goal_place(), self.options
            )

    @kernel
    def answer(self) -> PathRecord:
        point_count, cell_count = self.router.points.count, self.router.cells.count
        length = polyline_length(self.router.points) if point_count > 0 else INFINITY
        return PathRecord(
            length,
            self.router.cost if point_count > 0 else INFINITY,
            self.options.weight,
            self.router.expanded,
            0,
            point_count,
            0,
            cell_count,
            0,
            self.crossings.count,
            self.status,
        )

    @kernel(gil=True)
    def path(self) -> Path:
        path = self.path_of(self.answer(), self.router.points, self.router.cells, self.crossings)
        if self.backend.up != FLAT and path.point_count == 0:
            path.height_profile = height_profile_of([], [])
        elif self.backend.up != FLAT:
            path.height_profile = self.wall_query.height_profile(
                self._walks(), self.router.points, self.router.cells, self.options.radius
            )
        return path

    @kernel(gil=True)
    def _walks(self) -> LinkNodes:
        """The parts of the answer between its links, the last first."""
        walks = self.walks
        walks.count = 0
        point_count, cell_count = self.router.points.count, self.router.cells.count
        index = self.link_search.goal
        while point_count > 0:
            walks.add_goal(self.start, 0)
            walk = cython.address(walks.items[walks.count - 1])
            walk.stop_point, walk.stop_cell = point_count, cell_count
            if self.uses_link_search:
                leg = self.link_search.stops.items[index]
                walk.entrance, index = self.link_search._departure(leg.origin), leg.origin
                walk.first_point = point_count - (leg.stop_point - leg.first_point)
                walk.first_cell = cell_count - (leg.stop_cell - leg.first_cell)
            point_count, cell_count = walk.first_point, walk.first_cell
        return walks

    @kernel(gil=True)
    def path_of(
        self, answer: PathRecord, points: VecList, cells: IntList, crossings: IntList
    ) -> Path:
        path = new_path(answer, points, cells, crossings, self.backend)
        path.radius, path.costs = self.options.radius, self.costs
        return path

    @kernel
    def _prefer_side_in_sight(self) -> None:
        """A goal on a wall of no thickness is on both sides of it."""
        if self.wall_query.cast(
            self.start, self.goal.point, 0
        ).fraction == 1 and self.wall_query.gathered_floor(self.goal_place()):
            self.goal.cell = self.wall_query.gathered_cell(self.goal.point)

    @kernel
    def _start_cleared(self) -> None:
        self.start = self.on_foot.found
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
        elif self.goal.cell != NOWHERE and (
            self.uses_link_search or self._is_walkable(self.goal, 0)
        ):
            self.stage = CLEARING_GOAL
            self.on_foot.begin(self.goal, self.options.radius)
        else:
            self._head_for(Location(self.goal.point, NOWHERE))

    @kernel
    def _is_walkable(self, goal: Location, radius: f64) -> Bool:
        return goal.cell != NOWHERE and self.regions.connected(self.start.cell, goal.cell, radius)

    @kernel
    def _head_for(self, goal: Location) -> None:
        if self.uses_link_search:
            self.link_search.stops.count = self.link_search.stops.link_count
            self.link_search.stops.add_goal(goal, 0)
            self.stage = FITTING_LINKS
        elif not self._is_walkable(goal, self.options.radius):
            self._fall_short()
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = FINISHED
        else:
            self.stage = ROUTING
            self.router.begin(self.start, goal, self.options)

    @kernel
    def _bounded(self) -> None:
        if self.link_search.bounds.best == INFINITY:
            self._fall_short()
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = FINISHED
        else:
            self.stage = SEARCHING_LINKS
            self.link_search.begin(self.start, self.options, self.limit)

    @kernel
    def _fall_short(self) -> None:
        if not self.options.partial or self.status == PARTIAL:
            self._fail(UNREACHABLE)
        elif self.uses_link_search:
            self.stage = RANGING
            self.link_search.bounds.begin(self.start, self.options.radius, False)
        else:
            self._approach()

    @kernel
    def _approach(self) -> None:
        """Look for the point nearest the goal in the regions that the start leads to."""
        self.status, self.stage = PARTIAL, APPROACHING
        self.in_line.height, self.in_line.keeps_floor = self.goal_height, False
        self.in_line.begin(Location(self.goal.point, NOWHERE), self.options.radius)
        self.in_line.homes.count = 0
        self._add_home(self.start.cell)
        for index in range(self.link_search.stops.link_count if self.uses_link_search else 0):
            if self.link_search.stops.items[index].bound < INFINITY:
                self._add_home(self.link_search.stops.items[index].landing.cell)

    @kernel
    def _add_home(self, cell: i32) -> None:
        for index in range(self.in_line.homes.count):
            if self.regions.connected(self.in_line.homes.items[index], cell, self.options.radius):
                return
        self.in_line.homes.push(cell)

    @kernel
    def _fail(self, status: i32) -> None:
        self.status = status
        self.stage = FINISHED

    @kernel
    def _fail_outside(self, place: Position, status: i32) -> None:
        """A forbidden area cannot be reached, but it is on the ground."""
        if self.whole is not None and self.whole.locate_at(place, place.point).cell != NOWHERE:
            status = UNREACHABLE
        self._fail(status)

    @kernel(gil=True)
    def nearest(self, place: Position, radius: f64, keeps_floor: Bool) -> Location:
        """The nearest place in a straight line where a body fits."""
        location = self.wall_query.locate_at(place, place.point)
        if self.wall_query.fits(location, radius):
            return location
        self.in_line.height, self.in_line.keeps_floor = place.height, keeps_floor
        self.in_line.begin(Location(place.point, NOWHERE), radius)
        self.in_line.homes.count = 0
        self.in_line.finish()
        location = self.in_line.found
        return location if location.cell == NOWHERE else self.wall_query.nudge_off_wall(location)

    @kernel(gil=True)
    def stand(self, place: Position, toward: Vec, radius: f64) -> Location:
        """Where a body put down at `place` ends up: it is not pushed through a wall."""
        location = self._clear(self.wall_query.locate_at(place, toward), radius)
        return self.nearest(place, radius, True) if location.cell == NOWHERE else location

    @kernel(gil=True)
    def _clear(self, location: Location, radius: f64) -> Location:
        if location.cell == NOWHERE:
            return location
        self.on_foot.begin(location, radius)
        self.on_foot.finish()
        return self.on_foot.found
