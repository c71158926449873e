"""The compiled entry points of a map's queries. Each checks its arguments."""

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.places import as_place, as_places, distance_in_space, point_of
from navkit.geometry.records import Hit, Place, PlaceArray, Vec
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.vectors import lerp, sub, unit
from navkit.native import INFINITY, Bool, Floats, Ints, Readable, check_signals, f64, kernel
from navkit.space.ground import Ground, Tariff
from navkit.space.parts import plain_options
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import COMPLETE, NO_ROUTE, NOWHERE, Spot
from navkit.space.requests import PathOptions
from navkit.space.surveyor import Surveyor

FIRST_WALL_REACH = 1e7  # in tolerances: about a thousandth of the map


@kernel(gil=True)
def _room_round(surveyor: Surveyor, spot: Spot) -> f64:
    reach = clearance = 0.0
    while clearance >= reach:
        reach = 2 * reach + FIRST_WALL_REACH * surveyor.tolerance
        clearance = surveyor.clearance(spot, reach)
    return clearance


@kernel
class Queries:
    """A search that is lost to an exception is simply made anew when next needed."""

    ground: Readable[Ground]
    terrain: Readable[Any]
    usual_tariff: Tariff  # None until it is next needed
    idle_batches: Readable[list[Any]]

    def __init__(self, ground: Ground, terrain: Any) -> None:
        self.ground, self.terrain, self.idle_batches = ground, terrain, []

    def forget_tariff(self) -> None:
        self.usual_tariff = cython.cast(Tariff, None)

    @kernel(public=True)
    def tariff(self, costs: Any, radius: f64 = 0) -> Tariff:
        if radius > self.ground.widest_radius:
            return cython.cast(Tariff, self.terrain.widened(self.tariff(costs)))
        if costs is not None:
            return cython.cast(Tariff, self.terrain.tariff(costs))
        if self.usual_tariff is None:
            self.usual_tariff = self.terrain.tariff(None)
        return self.usual_tariff

    @kernel(public=True)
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
        first, last = self._place(start, "start"), self._place(goal, "goal")
        options = self.options(radius, algorithm, weight, costs, partial, smooth, heuristic)
        search = options.borrow_search()
        search.begin(first, last, options.values)
        search.finish()
        path = search.path()
        search.ground.give_back(search)
        return path

    def reachable(self, start: Any, goal: Any, radius: Any, costs: Any) -> bool:
        options = plain_options(self._radius(radius), NO_ROUTE, False, True)
        first, last = self._place(start, "start"), self._place(goal, "goal")
        search: PathSearch = self._ground_for(options.radius, costs).borrow_search()
        search.begin(first, last, options)
        search.finish()
        search.ground.give_back(search)
        return search.status == COMPLETE

    def find_nearest(self, start: Any, goals: Any, options: PathOptions) -> tuple[int | None, Path]:
        first = self._place(start, "start")
        search = options.borrow_search()
        search.begin_many(first, as_places(goals, self.ground.up), options.values)
        search.finish()
        number = None
        if search.status == COMPLETE:
            number = search.itinerary.stops.items[search.itinerary.goal].number
        path = search.path()
        search.ground.give_back(search)
        return number, path

    def distances(self, start: Any, goals: Any, limit: f64, options: PathOptions) -> Any:
        first = self._place(start, "start")
        costs: Floats = zeroed("f64", len(goals)) + INFINITY
        search = options.borrow_search()
        search.begin_many(first, as_places(goals, self.ground.up), options.values)
        search.limit = limit + self.ground.tolerance
        search.finish()
        stops = search.itinerary.stops
        for number in range(costs.shape[0] if search.status == COMPLETE else 0):
            if stops.items[stops.link_count + number].cost <= search.limit:
                costs[number] = stops.items[stops.link_count + number].cost
        search.ground.give_back(search)
        return costs.base

    def wall_distance(self, point: Any) -> float:
        asked = self._place(point, "point")
        search: PathSearch = self.ground.borrow_search()
        spot = search.surveyor.locate_at(asked, asked.point)
        clearance = 0.0 if spot.cell == NOWHERE else _room_round(search.surveyor, spot)
        self.ground.give_back(search)
        return clearance

    def link_ends(self, start: Any, end: Any) -> tuple[Any, Any, float]:
        """Both as points, and how far apart they are."""
        first, last = self._link_end(start, "start"), self._link_end(end, "end")
        return self._point(first), self._point(last), distance_in_space(first, last)

    @kernel(gil=True)
    def _link_end(self, point: Any, name: str) -> Place:
        asked = self._place(point, name)
        surveyor: Surveyor = self.ground.new_surveyor()  # a search would learn all the links again
        spot = surveyor.locate_at(asked, asked.point)
        place = surveyor.place_of(spot)
        if spot.cell == NOWHERE:
            where = ", ".join([f"{number:g}" for number in self._point(asked)])
            raise InputError(
                f"the link's {name} ({where}) is off the ground; `nearest` finds a point on it"
            )
        return place

    @kernel(gil=True)
    def _place(self, point: Any, name: str) -> Place:
        """Every blocking query reads a point first, and from then on sees all edits."""
        self.ground.preview()
        return as_place(point, name, self.ground.up)

    @kernel(gil=True)
    def _point(self, place: Place) -> tuple[Any, ...]:
        return point_of(place, self.ground.up)

    def contains(self, point: Any, radius: Any) -> bool:
        return self._fits(self._place(point, "point"), self._radius(radius))

    def contains_each(self, points: Any, radius: Any) -> Any:
        places: PlaceArray = as_places(points, self.ground.up)
        felt = self._radius(radius)
        self.ground.preview()
        fitting: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            fitting[index] = self._fits(places[index], felt)
            check_signals()
        return fitting.base != 0

    def nearest(self, point: Any, radius: Any) -> tuple[Any, ...] | None:
        asked, felt = self._place(point, "point"), self._radius(radius)
        search: PathSearch = self._room_for(felt).borrow_search()
        spot = search.nearest(asked, felt, False)
        place = search.surveyor.place_of(spot)
        search.ground.give_back(search)
        return None if spot.cell == NOWHERE else self._point(place)

    def raycast(self, start: Any, end: Any, radius: Any) -> Any:
        """None, or the point, the normal and the fraction."""
        first, last, felt = (
            self._place(start, "start"),
            self._place(end, "end"),
            self._radius(radius),
        )
        search: PathSearch = self.ground.borrow_search()
        surveyor, place = search.surveyor, first
        origin = surveyor.locate_at(first, last.point)
        hit, rise = Hit(0, unit(sub(first.point, last.point))), 0.0
        if origin.cell != NOWHERE:
            hit = surveyor.cast(origin, last.point, felt)
            is_astray: Bool = hit.fraction == 1 and not surveyor.gathered_floor(last)
            spot = Spot(lerp(first.point, last.point, hit.fraction), NOWHERE)
            if felt == 0 and hit.fraction < 1:
                spot.cell = surveyor.gathered_cell(spot.point)
                spot = spot if spot.cell == NOWHERE else surveyor.settle(spot)
            place = surveyor.place_toward(origin, spot.point)
            if is_astray:  # it ends over or under `end`
                rise = 1.0 if place.height > last.height else -1.0
        self.ground.give_back(search)
        if hit.fraction == 1 and rise == 0:
            return None
        normal = Place(Vec(hit.normal.x + 0, hit.normal.y + 0), rise)
        return self._point(place), self._point(normal), hit.fraction

    def slide(self, start: Any, end: Any, radius: Any) -> tuple[Any, ...]:
        first, last, felt = (
            self._place(start, "start"),
            self._place(end, "end"),
            self._radius(radius),
        )
        search: PathSearch = self._room_for(felt).borrow_search()
        spot = search.stand(first, last.point, felt)
        if spot.cell != NOWHERE:
            spot = search.surveyor.slide(spot, last.point, felt)
            spot = search.surveyor.settle(spot) if felt == 0 else spot
        place = first if spot.cell == NOWHERE else search.surveyor.place_of(spot)
        search.ground.give_back(search)
        return self._point(place)

    @kernel(gil=True)
    def _ground_for(self, radius: f64, costs: Any) -> Ground:
        """That of the tariff, which is not worked out if it is not there yet."""
        is_wide: Bool = radius > self.ground.widest_radius
        if costs is None and self.usual_tariff is not None and not is_wide:
            return self.usual_tariff.ground
        return cython.cast(Ground, self.terrain.ground_for(costs, is_wide))

    @kernel(gil=True)
    def _room_for(self, radius: f64) -> Ground:
        """With no area forbidden."""
        if radius > self.ground.widest_radius:
            return cython.cast(Ground, self.terrain.wide_ground())
        return self.ground

    @kernel(gil=True)
    def _radius(self, radius: Any) -> f64:
        return self.ground.felt_radius(as_number(radius, "radius"))

    @kernel(gil=True)
    def _fits(self, place: Place, radius: f64) -> Bool:
        search: PathSearch = self.ground.borrow_search()
        fits: Bool = search.surveyor.fits(search.surveyor.locate_at(place, place.point), radius)
        self.ground.give_back(search)
        return fits
