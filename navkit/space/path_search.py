"""One path query from end to end: locating, moving the ends clear, statuses, and the route."""

import cython

if not cython.compiled:
    from navkit.geometry.records import Vec
    from navkit.native import INFINITY, Bool, f64, i32
    from navkit.scheduler.budget import Budget, Task
    from navkit.space.ground import Regions, Router, SpotSearch
    from navkit.space.path import Path, drop_needless_points, new_path, polyline_length
    from navkit.space.records import (
        ANSWERED,
        APPROACHING,
        CLEARING_GOAL,
        CLEARING_START,
        COMPLETE,
        GOAL_OUTSIDE,
        NO_ROUTE,
        NOWHERE,
        PARTIAL,
        ROUTING,
        START_OUTSIDE,
        UNREACHABLE,
        WORK_PER_QUERY,
        Answer,
        Options,
        Spot,
    )
    from navkit.space.surveyor import Surveyor


@cython.final
@cython.cclass
class PathSearch(Task):
    surveyor: Surveyor
    regions: Regions
    on_foot: SpotSearch  # the nearest room for a body, going round walls
    in_line: SpotSearch  # the nearest in a straight line that is connected to `origin.cell`
    router: Router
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, start: Vec, goal: Vec, options: Options) -> cython.void:
        self.begin_from(self.surveyor.locate(start, goal), goal, options)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin_from(self, start: Spot, goal: Vec, options: Options) -> cython.void:
        self.start = start
        self.goal = self.surveyor.locate(goal, start.point)
        if self.surveyor.had_choice and start.cell != NOWHERE:
            self._prefer_side_in_sight()
        self.options = options
        self.status = COMPLETE
        self.router.points.count = self.router.cells.count = self.router.expanded = 0
        if start.cell == NOWHERE:
            self._fail(START_OUTSIDE)
        elif self.goal.cell == NOWHERE and not options.partial:
            self._fail(GOAL_OUTSIDE)
        else:
            self.stage = CLEARING_START
            self.on_foot.begin(start, options.radius)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        if self.stage == CLEARING_START and self.on_foot.advance(budget):
            self._start_cleared()
        if self.stage == CLEARING_GOAL and self.on_foot.advance(budget):
            self._goal_cleared()
        if self.stage == APPROACHING and self.in_line.advance(budget):
            self.goal = self.start
            if self.in_line.found.cell != NOWHERE:
                self.goal = self.surveyor.settle(self.in_line.found)
            self._route()
        if self.stage == ROUTING and self.router.advance(budget):
            drop_needless_points(self.router.points, self.surveyor.tolerance)
            budget.spend(WORK_PER_QUERY + self.router.points.count // 4)
            self.stage = ANSWERED
        return self.stage == ANSWERED

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def answer(self) -> Answer:
        point_count, cell_count = self.router.points.count, self.router.cells.count
        length = polyline_length(self.router.points) if point_count > 0 else INFINITY
        return Answer(length, self.router.expanded, 0, point_count, 0, cell_count, self.status)

    @cython.cfunc
    def path(self) -> Path:
        return new_path(self.answer(), self.router.points, self.router.cells)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _prefer_side_in_sight(self) -> cython.void:
        """A goal on a wall of no thickness is on both sides of it."""
        if self.surveyor.cast(self.start, self.goal.point, 0).fraction == 1:
            self.goal.cell = self.surveyor.gathered_cell(self.goal.point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _start_cleared(self) -> cython.void:
        self.start = self.on_foot.found
        if self.start.cell == NOWHERE:
            self._fail(UNREACHABLE)
        elif self._goal_is_connected(0):
            self.stage = CLEARING_GOAL
            self.on_foot.begin(self.goal, self.options.radius)
        else:
            self._fall_short(self.goal.point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _goal_cleared(self) -> cython.void:
        asked = self.goal.point
        self.goal = self.on_foot.found
        if self._goal_is_connected(self.options.radius):
            self._route()
        else:
            self._fall_short(asked)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _goal_is_connected(self, radius: f64) -> Bool:
        if self.goal.cell == NOWHERE:
            return False
        return self.regions.connected(self.start.cell, self.goal.cell, radius)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fall_short(self, goal: Vec) -> cython.void:
        if self.options.partial:
            self.status = PARTIAL
            self.stage = APPROACHING
            self.in_line.begin(Spot(goal, self.start.cell), self.options.radius)
        else:
            self._fail(UNREACHABLE)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _route(self) -> cython.void:
        self.stage = ANSWERED if self.options.algorithm == NO_ROUTE else ROUTING
        if self.stage == ROUTING:
            self.router.begin(self.start, self.goal, self.options)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fail(self, status: i32) -> cython.void:
        self.status = status
        self.stage = ANSWERED

    @cython.cfunc
    def nearest(self, point: Vec, radius: f64) -> Spot:
        """The nearest place in a straight line where a body fits."""
        spot = self.surveyor.locate(point, point)
        if self.surveyor.fits(spot, radius):
            return spot
        self.in_line.begin(Spot(point, NOWHERE), radius)
        self.in_line.finish()
        spot = self.in_line.found
        return spot if spot.cell == NOWHERE else self.surveyor.settle(spot)

    @cython.cfunc
    def stand(self, point: Vec, toward: Vec, radius: f64) -> Spot:
        """Where a body put down at `point` ends up: it is not pushed through a wall."""
        spot = self.surveyor.locate(point, toward)
        if spot.cell != NOWHERE:
            self.on_foot.begin(spot, radius)
            self.on_foot.finish()
            spot = self.on_foot.found
        return self.nearest(point, radius) if spot.cell == NOWHERE else spot
