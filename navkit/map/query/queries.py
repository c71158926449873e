"""The compiled entry points of a map's blocking queries.

`Map` holds the lock and the documentation. The methods here check the arguments, choose the query
filter, borrow a search from its backend and convert the result. They are compiled because a short
query would otherwise spend most of its time on that.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, BoolArray, FloatArray, Point, PointLike
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import empty_extent, extent_around, extent_grown
from navkit.geometry.positions import as_position, as_positions, distance_3d, point_of
from navkit.geometry.records import FLAT, Extent, Position, PositionArray, SweepHit, Vec
from navkit.geometry.scalars import LARGEST, as_flag, as_number, as_vec
from navkit.geometry.shapes.prisms import Heights
from navkit.geometry.vectors import distance, lerp, sub, unit
from navkit.map.areas import Area
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.edit_view import EditView
from navkit.map.query.interfaces import plain_options
from navkit.map.query.path import Path, found_path, pay_for_guide
from navkit.map.query.point_order import box_round_rows
from navkit.map.query.thing import Thing
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import (
    COMPLETE,
    GOAL_OUTSIDE,
    NOWHERE,
    START_OUTSIDE,
    STATUS_ONLY,
    Location,
    SearchOptions,
)
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
    Readable,
    check_signals,
    f64,
    kernel,
)
from navkit.scheduler.budget import Budget

if TYPE_CHECKING:
    from navkit.map.terrain import Terrain

# While edits wait, `reachable` spends this much work on a path, so as to need only those along it.
WITNESS_WORK = 2000
WITNESS_WEIGHT = 2.0
FIRST_WALL_REACH = 1e7  # in tolerances: about a thousandth of the map


@kernel(gil=True)
def _wall_distance(wall_query: WallQuery, location: Location) -> f64:
    """The distance to the nearest wall, found by looking ever further until one is met."""
    reach = clearance = 0.0
    while clearance >= reach:
        reach = 2 * reach + FIRST_WALL_REACH * wall_query.tolerance
        clearance = wall_query.clearance(location, reach)
    return clearance


@kernel
class Queries:
    """The queries of one map. Its callers hold the map's lock.

    If an exception interrupts a query, its search is not released, and the backend makes a new one
    when it next needs it.
    """

    backend: Readable[Backend]
    terrain: Readable[Terrain]
    default_filter: QueryFilter  # for queries without `costs`; None until it is next needed

    def __init__(self, backend: Backend, terrain: Any) -> None:
        self.backend, self.terrain = backend, terrain

    def forget_default_filter(self) -> None:
        """Call this after any edit, which may have outdated the filter."""
        self.default_filter = cython.cast(QueryFilter, None)

    @kernel(public=True)
    def query_filter(self, costs: AreaCosts | None) -> QueryFilter:
        """The filter for those overrides of costs."""
        if costs is not None:
            return self.terrain.query_filter(costs)
        if self.default_filter is None:
            self.default_filter = self.terrain.query_filter(None)
        return self.default_filter

    @kernel(public=True)
    def options(
        self,
        radius: object = 0,
        algorithm: object = "auto",
        weight: object = 1,
        costs: AreaCosts | None = None,
        partial: object = False,
        smooth: object = False,
        heuristic: object = "auto",
    ) -> PathOptions:
        """Check the options of `Map.find_path`, and turn them into numbers and a filter."""
        values = plain_options(self._radius(radius), 0, False, True)
        values.weight = as_number(weight, "weight", 1)
        values.partial, values.smooth = as_flag(partial, "partial"), as_flag(smooth, "smooth")
        options: PathOptions = PathOptions.__new__(PathOptions)
        options.query_filter, options.queries = self.query_filter(costs), self
        options.algorithm, options.heuristic = algorithm, heuristic
        options.values = self.backend.choose_method(
            algorithm, heuristic, options.query_filter, values
        )
        return options

    def find_path(
        self,
        start: object,
        goal: object,
        stop_distance: object,
        radius: object,
        algorithm: object,
        weight: object,
        costs: AreaCosts | None,
        partial: object,
        smooth: object,
        heuristic: object,
    ) -> Path:
        thing = cython.cast(Thing, goal if isinstance(goal, Thing) else None)
        first, stop = self._read_point(start, "start"), as_number(stop_distance, "stop_distance")
        last = self._read_point(goal, "goal") if thing is None else first
        view = self._view_between(first.point, last.point, radius)
        while True:
            options = self.options(radius, algorithm, weight, costs, partial, smooth, heuristic)
            search = options.query_filter.borrow_search()
            search.begin_to_either(first, last, thing, stop, options.values)
            search.finish()
            path = found_path(search, options.query_filter)
            search.release()
            if view is None:
                break
            if thing is None and stop == 0:
                view.add_rivals(first.point, last.point, path, options.query_filter)
            else:
                self._add_range_of(view, first.point, path, stop, options)
            if not view.show():
                break
        pay_for_guide(path, options.query_filter)
        return path

    @kernel(gil=True)
    def _view_between(self, start: Vec, goal: Vec, radius: object) -> EditView:
        """Show the waiting edits round the ends of a path query. None if no edit waits."""
        if not self.backend.has_queued_edits:
            return cython.cast(EditView, None)
        view: EditView = EditView(self.backend, self._radius(radius))
        view.add_guess(start, goal)
        view.show()
        return view

    @kernel(gil=True)
    def _add_range_of(
        self, view: EditView, start: Vec, path: Path, stop_distance: f64, options: PathOptions
    ) -> None:
        """Widen the view for a path whose rivals could end anywhere."""
        if path.outcome == COMPLETE:
            beyond = 2 * (distance(start, path.point(0)) + stop_distance)
            view.add_range(start, path.total_cost, beyond, options.query_filter)
        else:
            view.add_rivals(start, start, path, options.query_filter)

    @kernel(inline=True, gil=True)
    def _see_round(self, point: Vec, reach: f64) -> Bool:
        """Show the waiting edits of the ground within reach. Returns whether there are new ones."""
        return self.backend.preview_edits_within(
            extent_grown(Extent(point, point), min(reach, LARGEST))
        )

    def reachable(
        self, start: object, goal: object, radius: object, costs: AreaCosts | None
    ) -> bool:
        options = plain_options(self._radius(radius), STATUS_ONLY, False, True)
        first, last = self._read_point(start, "start"), self._read_point(goal, "goal")
        if self.backend.has_unseen_edits and not self._is_settled_nearby(
            first, last, radius, costs
        ):
            self.backend.preview_edits()
        search = self._backend_for(costs).borrow_search()
        if costs is not None:
            search.link_search.access.set_costs(self.terrain.checked(costs))
        search.begin(first, last, options)
        search.finish()
        search.release()
        return search.status == COMPLETE

    @kernel(gil=True)
    def _is_settled_nearby(
        self, start: Position, goal: Position, radius: object, costs: AreaCosts | None
    ) -> Bool:
        """Show only the edits along one short path. Returns false if that leaves a doubt."""
        view: EditView = EditView(self.backend, self._radius(radius))
        view.add_guess(start.point, start.point)
        view.add_guess(goal.point, goal.point)
        view.show()
        while True:
            options = self.options(radius, "auto", WITNESS_WEIGHT, costs, False, False, "auto")
            search = options.query_filter.borrow_search()
            search.begin(start, goal, options.values)
            has_ended: Bool = search.advance(Budget(WITNESS_WORK))
            if not has_ended or search.status != COMPLETE:
                search.release()
                return has_ended and search.status in (START_OUTSIDE, GOAL_OUTSIDE)
            view.add_route(start.point, goal.point, found_path(search, options.query_filter))
            search.release()
            if not view.show():
                return True

    def find_nearest(
        self,
        start: object,
        goals: FloatArray,
        radius: object,
        algorithm: object = "auto",
        costs: AreaCosts | None = None,
    ) -> tuple[int | None, Path]:
        first = self._read_point(start, "start")
        view = self._view_between(first.point, first.point, radius)
        while True:
            options = self.options(radius, algorithm, 1, costs, False, False, "auto")
            search = options.query_filter.borrow_search()
            search.begin_many(first, as_positions(goals, self.backend.up), options.values, -1)
            search.finish()
            number = search.points_search.chosen if search.status == COMPLETE else None
            path = found_path(search, options.query_filter)
            search.release()
            if view is not None:
                self._add_range_of(view, first.point, path, 0, options)
            if view is None or not view.show():
                return number, path

    def distances(
        self, start: object, goals: FloatArray, limit: f64, radius: object, costs: AreaCosts | None
    ) -> FloatArray:
        """The cost to each goal, as an array; infinite where that is over the limit."""
        first, limit = self._read_point(start, "start"), limit + self.backend.tolerance
        view = self._view_between(first.point, first.point, radius)
        while True:
            options = self.options(radius, "auto", 1, costs, False, False, "auto")
            found: Floats = zeroed("f64", len(goals)) + INFINITY
            search = options.query_filter.borrow_search()
            search.begin_many(first, as_positions(goals, self.backend.up), options.values, limit)
            search.finish()
            for number in range(found.shape[0] if search.status == COMPLETE else 0):
                found[number] = search.points_search.goals[number].cost
            search.release()
            if view is not None:
                furthest: f64 = min(found.base.max(initial=0), limit)
                shift = distance(first.point, search.start.point)
                view.add_range(first.point, furthest, 2 * shift, options.query_filter)
            if view is None or not view.show():
                return np.asarray(found.base)

    def wall_distance(self, point: object) -> float:
        asked, reach = self._read_point(point, "point"), 0.0
        self._see_round(asked.point, reach)
        while True:
            search = self.backend.borrow_search()
            location = search.wall_query.locate_at(asked, asked.point)
            gap = 0.0 if location.cell == NOWHERE else _wall_distance(search.wall_query, location)
            search.release()
            if gap <= reach or not self._see_round(asked.point, gap):
                return gap
            reach = gap

    def areas_at(self, point: object) -> list[Area]:
        place = as_position(point, "point", self.backend.up)
        if self.backend.up != FLAT:  # the point names a floor, and need not lie on it
            search = self.backend.borrow_search()
            floor = search.wall_query.floor_height(place)
            search.release()
            place.height = floor if floor < INFINITY else place.height
        return self.backend.area_index.areas_at(place)

    def has_ground_at(self, point: PointLike, heights: Heights) -> bool:
        """At a point of the plan: on the floor of those heights or, with None, on any."""
        place = Position(as_vec(point, "goal"), 0.0 if heights is None else heights[0])
        self._see_round(place.point, 0)
        search = self.backend.borrow_search()
        if heights is None:
            location = search.wall_query.locate(place.point, place.point)
        else:
            location = search.wall_query.locate_at(place, place.point)
        search.release()
        return location.cell != NOWHERE

    def link_ends(self, start: object, end: object) -> tuple[Point, Point, float]:
        """Check that a new link's ends are on the ground. Returns both, and their distance."""
        first, last = self._link_end(start, "start"), self._link_end(end, "end")
        return self._point(first), self._point(last), distance_3d(first, last)

    @kernel(gil=True)
    def _link_end(self, point: object, name: str) -> Position:
        asked = self._read_point(point, name)
        self._see_round(asked.point, 0)
        search = self.backend.borrow_search()
        location = search.wall_query.locate_at(asked, asked.point)
        place = search.wall_query.place_of(location)
        search.release()
        if location.cell == NOWHERE:
            where = ", ".join([f"{number:g}" for number in self._point(asked)])
            raise InputError(
                f"the link's {name} ({where}) is off the ground; `nearest` finds a point on it"
            )
        return place

    @kernel(gil=True)
    def _read_point(self, point: object, name: str) -> Position:
        return as_position(point, name, self.backend.up)

    @kernel(gil=True)
    def _point(self, place: Position) -> Point:
        return point_of(place, self.backend.up)

    def contains(self, point: object, radius: object) -> bool:
        place, body_radius = self._read_point(point, "point"), self._radius(radius)
        self._see_round(place.point, body_radius)
        return self._fits(place, body_radius)

    def contains_each(self, points: FloatArray, radius: object) -> BoolArray:
        """An array that says for each point whether a body can stand there."""
        places: PositionArray = as_positions(points, self.backend.up)
        body_radius = self._radius(radius)
        if self.backend.has_unseen_edits and len(points) > 0:
            box = box_round_rows(empty_extent(), points.ravel(), len(points), self.backend.up)
            self.backend.preview_edits_within(extent_grown(box, body_radius))
        fitting: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            fitting[index] = self._fits(places[index], body_radius)
            check_signals()
        return np.asarray(fitting.base != 0)

    def nearest(self, point: object, radius: object) -> Point | None:
        asked, body_radius = self._read_point(point, "point"), self._radius(radius)
        reach = body_radius
        self._see_round(asked.point, reach)
        while True:
            search = self.backend.borrow_search()
            location = search.nearest(asked, body_radius, False)
            place = search.wall_query.place_of(location)
            search.release()
            needed = (
                INFINITY if location.cell == NOWHERE else distance_3d(asked, place) + body_radius
            )
            if needed <= reach or not self._see_round(asked.point, needed):
                return None if location.cell == NOWHERE else self._point(place)
            reach = needed

    def raycast(
        self, start: object, end: object, radius: object
    ) -> tuple[Point, Point, float] | None:
        """Returns None if the way is free, or else the fields of a `Hit`."""
        first, last = self._read_point(start, "start"), self._read_point(end, "end")
        body_radius = self._radius(radius)
        line = extent_around(first.point, last.point)
        self.backend.preview_edits_within(extent_grown(line, body_radius))
        search = self.backend.borrow_search()
        wall_query, place = search.wall_query, first
        origin = wall_query.locate_at(first, last.point)
        hit, rise = SweepHit(0, unit(sub(first.point, last.point))), 0.0
        if origin.cell != NOWHERE:
            hit = wall_query.cast(origin, last.point, body_radius)
            ends_on_other_floor: Bool = hit.fraction == 1 and not wall_query.gathered_floor(last)
            location = Location(lerp(first.point, last.point, hit.fraction), NOWHERE)
            if body_radius == 0 and hit.fraction < 1:
                location.cell = wall_query.gathered_cell(location.point)
                if location.cell != NOWHERE:
                    location = wall_query.nudge_off_wall(location)
            place = wall_query.place_toward(origin, location.point)
            if ends_on_other_floor:  # the normal then points up or down
                rise = 1.0 if place.height > last.height else -1.0
        search.release()
        if hit.fraction == 1 and rise == 0:
            return None
        normal = Position(Vec(hit.normal.x + 0, hit.normal.y + 0), rise)  # + 0 clears a -0.0
        return self._point(place), self._point(normal), hit.fraction

    def raycasts(self, starts: FloatArray, ends: FloatArray, radius: object) -> FloatArray:
        body_radius = self._radius(radius)
        if self.backend.has_queued_edits and len(starts) > 0:
            box = box_round_rows(empty_extent(), starts.ravel(), len(starts), self.backend.up)
            box = box_round_rows(box, ends.ravel(), len(ends), self.backend.up)
            self.backend.preview_edits_within(extent_grown(box, body_radius))
        search = self.backend.borrow_search()
        caster = self.backend.new_ray_caster(search.wall_query)
        fractions = caster.free_fractions(starts, ends, body_radius)
        search.release()
        return fractions

    def slide(self, start: object, end: object, radius: object) -> Point:
        first, last = self._read_point(start, "start"), self._read_point(end, "end")
        body_radius = self._radius(radius)
        self._see_round(first.point, distance(first.point, last.point) + 2 * body_radius)
        if self.backend.has_queued_edits and not self._fits(first, body_radius):
            self._see_slide_from(first, last.point, body_radius)
        search = self.backend.borrow_search()
        location = search.stand(first, last.point, body_radius)
        if location.cell != NOWHERE:
            location = search.wall_query.slide(location, last.point, body_radius)
            location = search.wall_query.nudge_off_wall(location) if body_radius == 0 else location
        place = first if location.cell == NOWHERE else search.wall_query.place_of(location)
        search.release()
        return self._point(place)

    @kernel(gil=True)
    def _see_slide_from(self, start: Position, end: Vec, radius: f64) -> None:
        """Show the edits that touch a slide whose body must first be moved to where it fits."""
        reach = distance(start.point, end) + 2 * radius
        while True:
            search = self.backend.borrow_search()
            location = search.stand(start, end, radius)
            search.release()
            needed = distance(start.point, end) + 2 * (
                radius + distance(start.point, location.point)
            )
            needed = INFINITY if location.cell == NOWHERE else needed
            if needed <= reach or not self._see_round(start.point, needed):
                return
            reach = needed

    @kernel(gil=True)
    def _backend_for(self, costs: AreaCosts | None) -> Backend:
        """The backend of the filter for those costs, without building the rest of the filter."""
        if costs is None and self.default_filter is not None:
            return self.default_filter.backend
        return self.terrain.backend_for(costs)

    def new_view(self, radius: object) -> EditView:
        return EditView(self.backend, self._radius(radius))

    @kernel(gil=True)
    def _radius(self, radius: object) -> f64:
        return self.backend.effective_radius(as_number(radius, "radius"))

    @kernel(gil=True)
    def _fits(self, place: Position, radius: f64) -> Bool:
        search = self.backend.borrow_search()
        fits: Bool = search.wall_query.fits(search.wall_query.locate_at(place, place.point), radius)
        search.release()
        return fits


@kernel(gc=False)
class PathOptions:
    """The checked options of a path query, with the filter that its costs give."""

    query_filter: Readable[QueryFilter]
    values: SearchOptions
    algorithm: object  # the names that the game gave, which `renewed` looks up again
    heuristic: object
    queries: Queries

    @kernel(gil=True)
    def renewed(self) -> PathOptions:
        """The same options for the map as it is now."""
        return self.queries.options(
            self.values.radius,
            self.algorithm,
            self.values.weight,
            self.query_filter.costs,
            self.values.partial,
            self.values.smooth,
            self.heuristic,
        )
