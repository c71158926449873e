"""The compiled entry points of a map's queries. Each checks its arguments."""

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import as_position, as_positions, distance_3d, point_of
from navkit.geometry.records import Position, PositionArray, SweepHit, Vec
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.vectors import lerp, sub, unit
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathOptions
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import COMPLETE, NOWHERE, STATUS_ONLY, Location
from navkit.native import INFINITY, Bool, Floats, Ints, Readable, check_signals, f64, kernel

FIRST_WALL_REACH = 1e7  # in tolerances: about a thousandth of the map


@kernel(gil=True)
def _room_round(wall_query: WallQuery, location: Location) -> f64:
    reach = clearance = 0.0
    while clearance >= reach:
        reach = 2 * reach + FIRST_WALL_REACH * wall_query.tolerance
        clearance = wall_query.clearance(location, reach)
    return clearance


@kernel
class Queries:
    """A search that is lost to an exception is simply made anew when next needed."""

    backend: Readable[Backend]
    terrain: Readable[Any]
    default_filter: QueryFilter  # None until it is next needed
    idle_batches: Readable[list[Any]]

    def __init__(self, backend: Backend, terrain: Any) -> None:
        self.backend, self.terrain, self.idle_batches = backend, terrain, []

    def forget_default_filter(self) -> None:
        self.default_filter = cython.cast(QueryFilter, None)

    @kernel(public=True)
    def query_filter(self, costs: Any, radius: f64 = 0) -> QueryFilter:
        if radius > self.backend.widest_radius:
            return cython.cast(QueryFilter, self.terrain.widened(self.query_filter(costs)))
        if costs is not None:
            return cython.cast(QueryFilter, self.terrain.query_filter(costs))
        if self.default_filter is None:
            self.default_filter = self.terrain.query_filter(None)
        return self.default_filter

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
        options.query_filter, options.queries = self.query_filter(costs, values.radius), self
        options.algorithm, options.heuristic = algorithm, heuristic
        options.values = self.backend.choose_method(
            algorithm, heuristic, options.query_filter, values
        )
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
        search.backend.give_back(search)
        return path

    def reachable(self, start: Any, goal: Any, radius: Any, costs: Any) -> bool:
        options = plain_options(self._radius(radius), STATUS_ONLY, False, True)
        first, last = self._place(start, "start"), self._place(goal, "goal")
        search: PathSearch = self._backend_for(options.radius, costs).borrow_search()
        search.begin(first, last, options)
        search.finish()
        search.backend.give_back(search)
        return search.status == COMPLETE

    def find_nearest(self, start: Any, goals: Any, options: PathOptions) -> tuple[int | None, Path]:
        first = self._place(start, "start")
        search = options.borrow_search()
        search.begin_many(first, as_positions(goals, self.backend.up), options.values)
        search.finish()
        number = None
        if search.status == COMPLETE:
            number = search.link_search.stops.items[search.link_search.goal].number
        path = search.path()
        search.backend.give_back(search)
        return number, path

    def distances(self, start: Any, goals: Any, limit: f64, options: PathOptions) -> Any:
        first = self._place(start, "start")
        costs: Floats = zeroed("f64", len(goals)) + INFINITY
        search = options.borrow_search()
        search.begin_many(first, as_positions(goals, self.backend.up), options.values)
        search.limit = limit + self.backend.tolerance
        search.finish()
        stops = search.link_search.stops
        for number in range(costs.shape[0] if search.status == COMPLETE else 0):
            if stops.items[stops.link_count + number].cost <= search.limit:
                costs[number] = stops.items[stops.link_count + number].cost
        search.backend.give_back(search)
        return costs.base

    def wall_distance(self, point: Any) -> float:
        asked = self._place(point, "point")
        search: PathSearch = self.backend.borrow_search()
        location = search.wall_query.locate_at(asked, asked.point)
        clearance = 0.0 if location.cell == NOWHERE else _room_round(search.wall_query, location)
        self.backend.give_back(search)
        return clearance

    def link_ends(self, start: Any, end: Any) -> tuple[Any, Any, float]:
        """Both as points, and how far apart they are."""
        first, last = self._link_end(start, "start"), self._link_end(end, "end")
        return self._point(first), self._point(last), distance_3d(first, last)

    @kernel(gil=True)
    def _link_end(self, point: Any, name: str) -> Position:
        asked = self._place(point, name)
        wall_query: WallQuery = (
            self.backend.new_wall_query()
        )  # a search would learn all the links again
        location = wall_query.locate_at(asked, asked.point)
        place = wall_query.place_of(location)
        if location.cell == NOWHERE:
            where = ", ".join([f"{number:g}" for number in self._point(asked)])
            raise InputError(
                f"the link's {name} ({where}) is off the ground; `nearest` finds a point on it"
            )
        return place

    @kernel(gil=True)
    def _place(self, point: Any, name: str) -> Position:
        """Every blocking query reads a point first, and from then on sees all edits."""
        self.backend.preview_edits()
        return as_position(point, name, self.backend.up)

    @kernel(gil=True)
    def _point(self, place: Position) -> tuple[Any, ...]:
        return point_of(place, self.backend.up)

    def contains(self, point: Any, radius: Any) -> bool:
        return self._fits(self._place(point, "point"), self._radius(radius))

    def contains_each(self, points: Any, radius: Any) -> Any:
        places: PositionArray = as_positions(points, self.backend.up)
        felt = self._radius(radius)
        self.backend.preview_edits()
        fitting: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            fitting[index] = self._fits(places[index], felt)
            check_signals()
        return fitting.base != 0

    def nearest(self, point: Any, radius: Any) -> tuple[Any, ...] | None:
        asked, felt = self._place(point, "point"), self._radius(radius)
        search: PathSearch = self._room_for(felt).borrow_search()
        location = search.nearest(asked, felt, False)
        place = search.wall_query.place_of(location)
        search.backend.give_back(search)
        return None if location.cell == NOWHERE else self._point(place)

    def raycast(self, start: Any, end: Any, radius: Any) -> Any:
        """None, or the point, the normal and the fraction."""
        first, last, felt = (
            self._place(start, "start"),
            self._place(end, "end"),
            self._radius(radius),
        )
        search: PathSearch = self.backend.borrow_search()
        wall_query, place = search.wall_query, first
        origin = wall_query.locate_at(first, last.point)
        hit, rise = SweepHit(0, unit(sub(first.point, last.point))), 0.0
        if origin.cell != NOWHERE:
            hit = wall_query.cast(origin, last.point, felt)
            is_astray: Bool = hit.fraction == 1 and not wall_query.gathered_floor(last)
            location = Location(lerp(first.point, last.point, hit.fraction), NOWHERE)
            if felt == 0 and hit.fraction < 1:
                location.cell = wall_query.gathered_cell(location.point)
                location = (
                    location if location.cell == NOWHERE else wall_query.nudge_off_wall(location)
                )
            place = wall_query.place_toward(origin, location.point)
            if is_astray:  # it ends over or under `end`
                rise = 1.0 if place.height > last.height else -1.0
        self.backend.give_back(search)
        if hit.fraction == 1 and rise == 0:
            return None
        normal = Position(Vec(hit.normal.x + 0, hit.normal.y + 0), rise)
        return self._point(place), self._point(normal), hit.fraction

    def slide(self, start: Any, end: Any, radius: Any) -> tuple[Any, ...]:
        first, last, felt = (
            self._place(start, "start"),
            self._place(end, "end"),
            self._radius(radius),
        )
        search: PathSearch = self._room_for(felt).borrow_search()
        location = search.stand(first, last.point, felt)
        if location.cell != NOWHERE:
            location = search.wall_query.slide(location, last.point, felt)
            location = search.wall_query.nudge_off_wall(location) if felt == 0 else location
        place = first if location.cell == NOWHERE else search.wall_query.place_of(location)
        search.backend.give_back(search)
        return self._point(place)

    @kernel(gil=True)
    def _backend_for(self, radius: f64, costs: Any) -> Backend:
        """That of the tariff, which is not worked out if it is not there yet."""
        is_wide: Bool = radius > self.backend.widest_radius
        if costs is None and self.default_filter is not None and not is_wide:
            return self.default_filter.backend
        return cython.cast(Backend, self.terrain.backend_for(costs, is_wide))

    @kernel(gil=True)
    def _room_for(self, radius: f64) -> Backend:
        """With no area forbidden."""
        if radius > self.backend.widest_radius:
            return cython.cast(Backend, self.terrain.wide_backend())
        return self.backend

    @kernel(gil=True)
    def _radius(self, radius: Any) -> f64:
        return self.backend.effective_radius(as_number(radius, "radius"))

    @kernel(gil=True)
    def _fits(self, place: Position, radius: f64) -> Bool:
        search: PathSearch = self.backend.borrow_search()
        fits: Bool = search.wall_query.fits(search.wall_query.locate_at(place, place.point), radius)
        self.backend.give_back(search)
        return fits
