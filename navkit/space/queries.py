"""The compiled entry points of a map's queries. Each checks its arguments."""

from typing import Any

import cython

from navkit.errors import InputError

if not cython.compiled:
    from navkit.geometry.arrays import as_vecs, zeroed
    from navkit.geometry.records import Hit, Vec, VecArray
    from navkit.geometry.scalars import as_flag, as_number, as_vec
    from navkit.geometry.vectors import distance, lerp, sub, unit
    from navkit.native import INFINITY, Bool, Floats, Ints, check_signals, f64
    from navkit.space.ground import Ground, Tariff
    from navkit.space.parts import plain_options
    from navkit.space.path import Path
    from navkit.space.path_search import PathSearch
    from navkit.space.records import COMPLETE, NO_ROUTE, NOWHERE, Spot
    from navkit.space.requests import PathOptions


FIRST_WALL_REACH = cython.declare(f64, 1e7)  # in tolerances: about a thousandth of the map


@cython.final
@cython.cclass
class Queries:
    """A search that is lost to an exception is simply made anew when next needed."""

    ground: Ground
    terrain: Any
    usual_tariff: Tariff  # None until it is next needed

    def __init__(self, ground: Ground, terrain: Any) -> None:
        self.ground, self.terrain = ground, terrain

    def forget_tariff(self) -> None:
        self.usual_tariff = cython.cast(Tariff, None)

    @cython.ccall
    def tariff(self, costs: Any, radius: f64 = 0) -> Tariff:
        if radius > self.ground.widest_radius:
            return cython.cast(Tariff, self.terrain.widened(self.tariff(costs)))
        if costs is not None:
            return cython.cast(Tariff, self.terrain.tariff(costs))
        if self.usual_tariff is None:
            self.usual_tariff = self.terrain.tariff(None)
        return self.usual_tariff

    @cython.ccall
    def options(
        self,
        radius: Any = 0,
        algorithm: Any = "auto",
        weight: Any = 1,
        costs: Any = None,
        partial: Any = False,
        smooth: Any = False,
        heuristic: Any = "auto",
    ) -> PathOptions:
        values = plain_options(self._radius(radius), 0, False, True)
        values.weight = as_number(weight, "weight", 1)
        values.partial, values.smooth = as_flag(partial, "partial"), as_flag(smooth, "smooth")
        options: PathOptions = PathOptions.__new__(PathOptions)
        options.tariff, options.queries = self.tariff(costs, values.radius), self
        options.algorithm, options.heuristic = algorithm, heuristic
        options.values = self.ground.choose_method(algorithm, heuristic, options.tariff, values)
        return options

    def find_path(
        self,
        start: Any,
        goal: Any,
        radius: Any,
        algorithm: Any,
        weight: Any,
        costs: Any,
        partial: Any,
        smooth: Any,
        heuristic: Any,
    ) -> Path:
        first, last = as_vec(start, "start"), as_vec(goal, "goal")
        options = self.options(radius, algorithm, weight, costs, partial, smooth, heuristic)
        search = options.borrow_search()
        search.begin(first, last, options.values)
        search.finish()
        path = search.path()
        search.ground.give_back(search)
        return path

    def reachable(self, start: Any, goal: Any, radius: Any, costs: Any) -> bool:
        options = plain_options(self._radius(radius), NO_ROUTE, False, True)
        first, last = as_vec(start, "start"), as_vec(goal, "goal")
        search: PathSearch = self.tariff(costs, options.radius).ground.borrow_search()
        search.begin(first, last, options)
        search.finish()
        search.ground.give_back(search)
        return search.status == COMPLETE

    def find_nearest(self, start: Any, goals: Any, options: PathOptions) -> tuple[int | None, Path]:
        first = as_vec(start, "start")
        search = options.borrow_search()
        search.begin_many(first, as_vecs(goals), options.values)
        search.finish()
        number = None
        if search.status == COMPLETE:
            number = search.itinerary.stops.items[search.itinerary.goal].number
        path = search.path()
        search.ground.give_back(search)
        return number, path

    def distances(self, start: Any, goals: Any, limit: f64, options: PathOptions) -> Any:
        first = as_vec(start, "start")
        costs: Floats = zeroed("f64", len(goals)) + INFINITY
        search = options.borrow_search()
        search.begin_many(first, as_vecs(goals), options.values)
        search.limit = limit + self.ground.tolerance
        search.finish()
        stops = search.itinerary.stops
        for number in range(costs.shape[0] if search.status == COMPLETE else 0):
            if stops.items[stops.link_count + number].cost <= search.limit:
                costs[number] = stops.items[stops.link_count + number].cost
        search.ground.give_back(search)
        return costs.base

    def wall_distance(self, point: Any) -> float:
        asked = as_vec(point, "point")
        search: PathSearch = self.ground.borrow_search()
        spot = search.surveyor.locate(asked, asked)
        reach = clearance = 0.0
        while spot.cell != NOWHERE and clearance >= reach:
            reach = 2 * reach + FIRST_WALL_REACH * self.ground.tolerance
            clearance = search.surveyor.clearance(spot, reach)
        self.ground.give_back(search)
        return clearance

    def link_ends(self, start: Any, end: Any) -> tuple[Any, Any, float]:
        """Both as points, and how far apart they are."""
        first, last = self._link_end(start, "start").point, self._link_end(end, "end").point
        return (first.x, first.y), (last.x, last.y), distance(first, last)

    @cython.cfunc
    def _link_end(self, point: Any, name: str) -> Spot:
        asked = as_vec(point, name)
        search: PathSearch = self.ground.borrow_search()
        spot = search.surveyor.locate(asked, asked)
        self.ground.give_back(search)
        if spot.cell == NOWHERE:
            raise InputError(
                f"the link's {name} ({asked.x:g}, {asked.y:g}) is off the ground; "
                "`nearest` finds a point on it"
            )
        return spot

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
        search: PathSearch = self._ground_for(felt).borrow_search()
        spot = search.nearest(asked, felt)
        search.ground.give_back(search)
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
        search: PathSearch = self._ground_for(felt).borrow_search()
        spot = search.stand(first, last, felt)
        if spot.cell != NOWHERE:
            spot = search.surveyor.slide(spot, last, felt)
            spot = search.surveyor.settle(spot) if felt == 0 else spot
        search.ground.give_back(search)
        return spot.point.x, spot.point.y

    @cython.cfunc
    def _ground_for(self, radius: f64) -> Ground:
        if radius > self.ground.widest_radius:
            return cython.cast(Ground, self.terrain.wide_ground(self.ground))
        return self.ground

    @cython.cfunc
    def _radius(self, radius: Any) -> f64:
        return self.ground.felt_radius(as_number(radius, "radius"))

    @cython.cfunc
    def _fits(self, point: Vec, radius: f64) -> Bool:
        search: PathSearch = self.ground.borrow_search()
        fits: Bool = search.surveyor.fits(search.surveyor.locate(point, point), radius)
        self.ground.give_back(search)
        return fits
