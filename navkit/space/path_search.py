"""One path query from end to end: locating, moving the ends clear, statuses, and the route."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList, VecList
from navkit.geometry.places import as_place
from navkit.geometry.records import FLAT, Place, PlaceArray, Vec
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.space.drape import drape_of
from navkit.space.ground import Ground, Tariff
from navkit.space.itinerary import Itinerary
from navkit.space.parts import Regions, Router, SpotSearch
from navkit.space.path import Path, new_path, polyline_length
from navkit.space.records import (
    ANSWERED,
    APPROACHING,
    BOUNDING,
    CLEARING_GOAL,
    CLEARING_START,
    COMPLETE,
    FITTING_LINKS,
    GOAL_OUTSIDE,
    NO_ROUTE,
    NOWHERE,
    PARTIAL,
    RANGING,
    ROUTING,
    START_OUTSIDE,
    TOURING,
    UNREACHABLE,
    Answer,
    Options,
    Spot,
)
from navkit.space.stops import Stops
from navkit.space.surveyor import Surveyor


@kernel
class PathSearch(Task):
    surveyor: Surveyor
    regions: Regions
    on_foot: SpotSearch  # the nearest room for a body, going round walls
    in_line: SpotSearch  # the nearest in a straight line
    router: Router
    itinerary: Itinerary
    ground: Ground
    whole: Surveyor  # of the map with its forbidden areas; None if that is this one
    version: i64  # of the ground, when it learnt the links
    costs: Any  # that it was charged with
    spent: i64  # since it began. As much work on the same inputs brings another to the same point
    crossings: IntList
    walks: Stops
    is_touring: Bool  # there are links, or several goals
    limit: f64  # see `Itinerary.begin`
    given_start: Spot
    start_height: f64  # this and the next are as they were given
    goal_height: f64
    start: Spot
    goal: Spot
    options: Options
    stage: i32
    status: i32

    def __init__(
        self,
        surveyor: Surveyor,
        regions: Regions,
        on_foot: SpotSearch,
        in_line: SpotSearch,
        router: Router,
    ) -> None:
        self.surveyor, self.regions, self.router = surveyor, regions, router
        self.on_foot, self.in_line = on_foot, in_line
        self.itinerary = Itinerary(regions, router, on_foot)
        self.crossings, self.walks, self.version = IntList(), Stops(), -1

    @kernel(gil=True)
    def charge(self, tariff: Any) -> None:
        self.costs = None if tariff is None else cython.cast(Tariff, tariff).costs
        self.router.charge(tariff)

    @kernel(gil=True)
    def learn_links(self, links: list[Any], version: i64) -> None:
        """One that has an end built over is left out."""
        self.version = version
        self.itinerary.stops.count = self.itinerary.stops.link_count = 0
        for number, link in enumerate(links):
            start = as_place(link.start, "start", self.ground.up)
            end = as_place(link.end, "end", self.ground.up)
            first = self.surveyor.locate_at(start, start.point)
            last = self.surveyor.locate_at(end, end.point)
            if NOWHERE not in (first.cell, last.cell):
                self.itinerary.stops.add_link(first, last, link.cost, number)
                if link.two_way:
                    self.itinerary.stops.add_link(last, first, link.cost, number)

    @kernel
    def begin(self, start: Place, goal: Place, options: Options) -> None:
        self.start_height = start.height
        self.begin_from(self.surveyor.locate_at(start, goal.point), goal, options)

    @kernel
    def begin_from(self, start: Spot, goal: Place, options: Options) -> None:
        self.start = self.given_start = start
        self.goal, self.goal_height = self.surveyor.locate_at(goal, start.point), goal.height
        if self.surveyor.had_choice and start.cell != NOWHERE:
            self._prefer_side_in_sight()
        self._reset(options)
        if start.cell == NOWHERE:
            self._fail_outside(Place(start.point, self.start_height), START_OUTSIDE)
        elif self.goal.cell == NOWHERE and not options.partial:
            self._fail_outside(goal, GOAL_OUTSIDE)
        else:
            self.stage = CLEARING_START
            self.on_foot.begin(start, options.radius)

    @kernel(gil=True)
    def begin_many(self, start: Place, goals: PlaceArray, options: Options) -> None:
        """Toward the nearest of the goals. The ends are placed here, outside any budget."""
        self._reset(options)
        self.is_touring = True
        self.start = self.surveyor.locate_at(start, start.point)
        if self.start.cell == NOWHERE:
            self._fail_outside(start, START_OUTSIDE)
            return
        self.start = self._clear(self.start, options.radius)
        self.itinerary.stops.count = self.itinerary.stops.link_count
        for number in range(goals.shape[0]):
            goal = self._clear(self.surveyor.locate_at(goals[number], start.point), options.radius)
            self.itinerary.stops.add_goal(goal, number)
        self.stage = FITTING_LINKS

    @kernel
    def tighten(self, weight: f64) -> None:
        """Search again at a lower weight, from what the last round left if that can be done."""
        self.options.weight = weight
        if not self.is_touring and self.router.tighten(weight):
            self.stage = ROUTING
        else:
            self.begin_from(self.given_start, self.goal_place(), self.options)

    @kernel
    def goal_place(self) -> Place:
        return Place(self.goal.point, self.goal_height)

    @kernel
    def _reset(self, options: Options) -> None:
        self.options = options
        self.status, self.limit, self.spent = COMPLETE, -1, 0
        self.is_touring = options.takes_links != 0 and self.itinerary.stops.link_count > 0
        self.router.points.count = self.router.cells.count = self.router.expanded = 0
        self.crossings.count = self.itinerary.fitted = 0
        self.router.is_stale = False

    @kernel
    def advance(self, budget: Budget) -> Bool:
        self.spent += budget.unspent()
        while self.stage != ANSWERED and self._advance_stage(budget):
            pass
        self.spent -= budget.unspent()
        return self.stage == ANSWERED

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
            self._head_for(self.start if found.cell == NOWHERE else self.surveyor.settle(found))
        elif stage == FITTING_LINKS and self.itinerary.fit_links(self.options.radius, budget):
            self.stage = BOUNDING
            self.itinerary.bounds.begin(self.start, self.options.radius, True)
        elif stage == BOUNDING and self.itinerary.bounds.advance(budget):
            self._bounded()
        elif stage == RANGING and self.itinerary.bounds.advance(budget):
            self._approach()
        elif stage == TOURING and self.itinerary.advance(budget):
            self.router.is_stale |= self.limit < 0 and self.itinerary.best == INFINITY
            if self.limit < 0 and not self.router.is_stale:
                self.router.cost = self.itinerary.write_route(self.crossings)
            self._end_walk()
        return self.stage != stage

    @kernel(inline=True)
    def _end_walk(self) -> None:
        self.stage = ANSWERED
        if self.router.is_stale:
            self.begin(
                Place(self.given_start.point, self.start_height), self.goal_place(), self.options
            )

    @kernel
    def answer(self) -> Answer:
        point_count, cell_count = self.router.points.count, self.router.cells.count
        length = polyline_length(self.router.points) if point_count > 0 else INFINITY
        return Answer(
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
        if self.ground.up != FLAT and path.point_count == 0:
            path.drape = drape_of([], [])
        elif self.ground.up != FLAT:
            path.drape = self.surveyor.drape(
                self._walks(), self.router.points, self.router.cells, self.options.radius
            )
        return path

    @kernel(gil=True)
    def _walks(self) -> Stops:
        """The parts of the answer between its links, the last first."""
        walks = self.walks
        walks.count = 0
        point_count, cell_count = self.router.points.count, self.router.cells.count
        index = self.itinerary.goal
        while point_count > 0:
            walks.add_goal(self.start, 0)
            walk = cython.address(walks.items[walks.count - 1])
            walk.stop_point, walk.stop_cell = point_count, cell_count
            if self.is_touring:
                leg = self.itinerary.stops.items[index]
                walk.entrance, index = self.itinerary._departure(leg.origin), leg.origin
                walk.first_point = point_count - (leg.stop_point - leg.first_point)
                walk.first_cell = cell_count - (leg.stop_cell - leg.first_cell)
            point_count, cell_count = walk.first_point, walk.first_cell
        return walks

    @kernel(gil=True)
    def path_of(self, answer: Answer, points: VecList, cells: IntList, crossings: IntList) -> Path:
        path = new_path(answer, points, cells, crossings, self.ground)
        path.radius, path.costs = self.options.radius, self.costs
        return path

    @kernel
    def _prefer_side_in_sight(self) -> None:
        """A goal on a wall of no thickness is on both sides of it."""
        if self.surveyor.cast(
            self.start, self.goal.point, 0
        ).fraction == 1 and self.surveyor.gathered_floor(self.goal_place()):
            self.goal.cell = self.surveyor.gathered_cell(self.goal.point)

    @kernel
    def _start_cleared(self) -> None:
        self.start = self.on_foot.found
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
        elif self.goal.cell != NOWHERE and (self.is_touring or self._is_walkable(self.goal, 0)):
            self.stage = CLEARING_GOAL
            self.on_foot.begin(self.goal, self.options.radius)
        else:
            self._head_for(Spot(self.goal.point, NOWHERE))

    @kernel
    def _is_walkable(self, goal: Spot, radius: f64) -> Bool:
        return goal.cell != NOWHERE and self.regions.connected(self.start.cell, goal.cell, radius)

    @kernel
    def _head_for(self, goal: Spot) -> None:
        if self.is_touring:
            self.itinerary.stops.count = self.itinerary.stops.link_count
            self.itinerary.stops.add_goal(goal, 0)
            self.stage = FITTING_LINKS
        elif not self._is_walkable(goal, self.options.radius):
            self._fall_short()
        elif self.options.algorithm == NO_ROUTE:
            self.stage = ANSWERED
        else:
            self.stage = ROUTING
            self.router.begin(self.start, goal, self.options)

    @kernel
    def _bounded(self) -> None:
        if self.itinerary.bounds.best == INFINITY:
            self._fall_short()
        elif self.options.algorithm == NO_ROUTE:
            self.stage = ANSWERED
        else:
            self.stage = TOURING
            self.itinerary.begin(self.start, self.options, self.limit)

    @kernel
    def _fall_short(self) -> None:
        if not self.options.partial or self.status == PARTIAL:
            self._fail(UNREACHABLE)
        elif self.is_touring:
            self.stage = RANGING
            self.itinerary.bounds.begin(self.start, self.options.radius, False)
        else:
            self._approach()

    @kernel
    def _approach(self) -> None:
        """Look for the point nearest the goal in the regions that the start leads to."""
        self.status, self.stage = PARTIAL, APPROACHING
        self.in_line.height, self.in_line.keeps_floor = self.goal_height, False
        self.in_line.begin(Spot(self.goal.point, NOWHERE), self.options.radius)
        self.in_line.homes.count = 0
        self._add_home(self.start.cell)
        for index in range(self.itinerary.stops.link_count if self.is_touring else 0):
            if self.itinerary.stops.items[index].bound < INFINITY:
                self._add_home(self.itinerary.stops.items[index].landing.cell)

    @kernel
    def _add_home(self, cell: i32) -> None:
        for index in range(self.in_line.homes.count):
            if self.regions.connected(self.in_line.homes.items[index], cell, self.options.radius):
                return
        self.in_line.homes.push(cell)

    @kernel
    def _fail(self, status: i32) -> None:
        self.status = status
        self.stage = ANSWERED

    @kernel
    def _fail_outside(self, place: Place, status: i32) -> None:
        """A forbidden area cannot be reached, but it is on the ground."""
        if self.whole is not None and self.whole.locate_at(place, place.point).cell != NOWHERE:
            status = UNREACHABLE
        self._fail(status)

    @kernel(gil=True)
    def nearest(self, place: Place, radius: f64, keeps_floor: Bool) -> Spot:
        """The nearest place in a straight line where a body fits."""
        spot = self.surveyor.locate_at(place, place.point)
        if self.surveyor.fits(spot, radius):
            return spot
        self.in_line.height, self.in_line.keeps_floor = place.height, keeps_floor
        self.in_line.begin(Spot(place.point, NOWHERE), radius)
        self.in_line.homes.count = 0
        self.in_line.finish()
        spot = self.in_line.found
        return spot if spot.cell == NOWHERE else self.surveyor.settle(spot)

    @kernel(gil=True)
    def stand(self, place: Place, toward: Vec, radius: f64) -> Spot:
        """Where a body put down at `place` ends up: it is not pushed through a wall."""
        spot = self._clear(self.surveyor.locate_at(place, toward), radius)
        return self.nearest(place, radius, True) if spot.cell == NOWHERE else spot

    @kernel(gil=True)
    def _clear(self, spot: Spot, radius: f64) -> Spot:
        if spot.cell == NOWHERE:
            return spot
        self.on_foot.begin(spot, radius)
        self.on_foot.finish()
        return self.on_foot.found
