"""The compiled entry points of a map's queries. Each checks its arguments."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import as_vecs, zeroed
    from navkit.geometry.records import Hit, Vec, VecArray
    from navkit.geometry.scalars import as_number, as_vec
    from navkit.geometry.vectors import lerp, sub, unit
    from navkit.native import Bool, Ints, check_signals, f64, i32
    from navkit.scheduler.budget import Budget
    from navkit.space.ground import Ground
    from navkit.space.path import Path
    from navkit.space.path_search import PathSearch
    from navkit.space.records import COMPLETE, NO_ROUTE, NOWHERE, Options


@cython.final
@cython.no_gc
@cython.cclass
class PathOptions:
    values: Options

    def __init__(
        self, ground: Ground, radius: Any, weight: Any, algorithm: i32, partial: Any
    ) -> None:
        felt = ground.felt_radius(as_number(radius, "radius"))
        self.values = Options(felt, as_number(weight, "weight", 1), algorithm, bool(partial))


@cython.final
@cython.no_gc
@cython.cclass
class PathRequest:
    """A query as resumable work. It holds scratch space only from its first slice to its last."""

    ground: Ground
    start: Vec
    goal: Vec
    options: Options
    search: PathSearch
    is_running: Bool
    path: Path

    def __init__(self, ground: Ground, start: Any, goal: Any, options: PathOptions) -> None:
        self.ground = ground
        self.start = as_vec(start, "start")
        self.goal = as_vec(goal, "goal")
        self.options = options.values

    def run(self, budget: Budget) -> bool:
        if self.path is None:
            self._start()
            if not self.search.advance(budget):
                return False
            budget.spend(1)
            self._collect()
        return True

    def result(self) -> Path:
        """Does what is left of the work."""
        if self.path is None:
            self._start()
            self.search.finish()
            self._collect()
        return self.path

    @cython.ccall
    def close(self) -> cython.void:
        if self.is_running:
            self.is_running = False
            self.ground.give_back(self.search)

    @cython.cfunc
    def _start(self) -> cython.void:
        if not self.is_running:
            self.search = self.ground.borrow_search()
            self.is_running = True
            self.search.begin(self.start, self.goal, self.options)

    @cython.cfunc
    def _collect(self) -> cython.void:
        self.path = self.search.path()
        self.close()


@cython.final
@cython.cclass
class Queries:
    """A search that is lost to an exception is simply made anew when next needed."""

    ground: Ground

    def __init__(self, ground: Ground) -> None:
        self.ground = ground

    def reachable(self, start: Any, goal: Any, radius: Any) -> bool:
        options = Options(self._radius(radius), 1, NO_ROUTE, False)
        first, last = as_vec(start, "start"), as_vec(goal, "goal")
        search: PathSearch = self.ground.borrow_search()
        search.begin(first, last, options)
        search.finish()
        self.ground.give_back(search)
        return search.status == COMPLETE

    def contains(self, point: Any, radius: Any) -> bool:
        return self._fits(as_vec(point, "point"), self._radius(radius))

    def contains_each(self, points: Any, radius: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        felt = self._radius(radius)
        fitting: Ints = zeroed("i32", vecs.shape[0])
        for index in range(vecs.shape[0]):
            fitting[index] = self._fits(vecs[index], felt)
            check_signals()
        return fitting.base != 0

    def nearest(self, point: Any, radius: Any) -> tuple[float, float] | None:
        asked, felt = as_vec(point, "point"), self._radius(radius)
        search: PathSearch = self.ground.borrow_search()
        spot = search.nearest(asked, felt)
        self.ground.give_back(search)
        return None if spot.cell == NOWHERE else (spot.point.x, spot.point.y)

    def raycast(self, start: Any, end: Any, radius: Any) -> Any:
        """None, or the point, the normal and the fraction."""
        first, last, felt = as_vec(start, "start"), as_vec(end, "end"), self._radius(radius)
        search: PathSearch = self.ground.borrow_search()
        spot = search.surveyor.locate(first, last)
        hit = Hit(0, unit(sub(first, last)))
        if spot.cell != NOWHERE:
            hit = search.surveyor.cast(spot, last, felt)
            spot.point = lerp(first, last, hit.fraction)
            if felt == 0 and hit.fraction < 1:
                spot.cell = search.surveyor.gathered_cell(spot.point)
                spot = spot if spot.cell == NOWHERE else search.surveyor.settle(spot)
        self.ground.give_back(search)
        if hit.fraction == 1:
            return None
        return (spot.point.x, spot.point.y), (hit.normal.x + 0, hit.normal.y + 0), hit.fraction

    def slide(self, start: Any, end: Any, radius: Any) -> tuple[float, float]:
        first, last, felt = as_vec(start, "start"), as_vec(end, "end"), self._radius(radius)
        search: PathSearch = self.ground.borrow_search()
        spot = search.stand(first, last, felt)
        if spot.cell != NOWHERE:
            spot = search.surveyor.slide(spot, last, felt)
            spot = search.surveyor.settle(spot) if felt == 0 else spot
        self.ground.give_back(search)
        return spot.point.x, spot.point.y

    @cython.cfunc
    def _radius(self, radius: Any) -> f64:
        return self.ground.felt_radius(as_number(radius, "radius"))

    @cython.cfunc
    def _fits(self, point: Vec, radius: f64) -> Bool:
        search: PathSearch = self.ground.borrow_search()
        fits: Bool = search.surveyor.fits(search.surveyor.locate(point, point), radius)
        self.ground.give_back(search)
        return fits
