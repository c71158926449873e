"""A query for a vehicle's path, as `Map.find_path` and `World.request_path` make it."""

from __future__ import annotations

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position, Vec
from navkit.geometry.scalars import LARGEST, as_flag, as_number
from navkit.geometry.vectors import distance
from navkit.map.backend import MIN_RADIUS, Backend
from navkit.map.query.path import Path
from navkit.map.query.queries import PathOptions
from navkit.map.query.thing import Thing
from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, kernel
from navkit.scheduler.budget import MAX_RESTARTS, Budget
from navkit.vehicles.motions import is_free
from navkit.vehicles.records import DriveQuery, Vehicle
from navkit.vehicles.search import VehicleSearch, borrow_vehicle_search

SIZE_IN_TOLERANCES = 1e10  # about how large a map is
MAX_TURNING_RADIUS = 100.0  # in sizes of the map; rounding would put wider arcs into walls
LEAST_TURNING_RADIUS = 0.02  # in body radii; a smaller one is raised to this
LEAST_BODY = 2e-3  # in turning radii: the room that a point needs, for the lines between its points
# Of two curves that are all but equally short, these choose the one with less reversing.
REVERSE_RATE = 1.005
CUSP_COST = 0.0005  # in turning radii, or in lengths of the drive if that is less
SLACK = 1.05
PATIENCE = 200_000
MAX_EXPANDED = 300_000


@kernel(gil=True)
def as_heading(value: object, name: str, up: i32) -> Vec:
    """A direction of any length but zero, divided by its longer component.

    Its squares can then neither overflow nor vanish, and reading it again changes no bit.
    """
    direction = as_position(value, name, up).point
    longest = max(fabs(direction.x), fabs(direction.y))
    if longest == 0:
        raise InputError(f"{name} must be a direction, not (0, 0)")
    return Vec(direction.x / longest, direction.y / longest)


@kernel(gil=True)
def as_any_heading(value: object, name: str, up: i32) -> Vec:
    """Like `as_heading`, but None gives zero, which stands for any."""
    return Vec(0, 0) if value is None else as_heading(value, name, up)


@kernel(gil=True)
def heading_or_none(heading: Vec, up: i32) -> Any:
    return None if is_free(heading) else point_of(Position(heading, 0), up)


@kernel(gil=True)
def as_turning_radius(value: object, backend: Backend) -> f64:
    radius = as_number(value, "turning_radius", -LARGEST)
    most = MAX_TURNING_RADIUS * SIZE_IN_TOLERANCES * backend.tolerance
    if not 0 <= radius <= most:
        raise InputError(
            f"turning_radius must be from 0, which turns on the spot, to {most:g} on this map, "
            f"not {radius:g}"
        )
    return radius


@kernel(gil=True)
def new_vehicle(backend: Backend, radius: f64, turning_radius: f64, reverses: Bool) -> Vehicle:
    """One that takes the shortest way."""
    least = 16 * MIN_RADIUS * backend.tolerance
    size = SIZE_IN_TOLERANCES * backend.tolerance
    turning_radius, scale = (
        min(turning_radius, MAX_TURNING_RADIUS * size),
        min(turning_radius, size),
    )
    radius = max(radius, least, LEAST_BODY * scale)
    turning_radius = max(turning_radius, LEAST_TURNING_RADIUS * radius, least)
    return Vehicle(radius, turning_radius, REVERSE_RATE if reverses else INFINITY, 0, 0, 0)


def is_for_vehicle(
    turning_radius: object, start_heading: object, goal_heading: object, reverses: object
) -> bool:
    """Whether a query with these arguments is a vehicle's. Raises if only some of them say so."""
    if as_number(turning_radius, "turning_radius", -LARGEST) != 0:
        return True
    if start_heading is not None or goal_heading is not None or as_flag(reverses, "reverses"):
        raise InputError(
            "start_heading, goal_heading and reverses are for a vehicle: give a turning_radius"
        )
    return False


@kernel
class VehicleRequest:
    """One such query, as resumable work. An edit of the map makes it start over."""

    options: PathOptions
    turning_radius: f64
    reverses: Bool
    query: DriveQuery
    thing: Thing  # None if the goal is a point
    stop_distance: f64
    search: VehicleSearch  # None unless it is running
    path: Path  # None until it is done
    version: i64  # of the map that `options` are for
    last_version: i64  # the backend's `last_version` when the search was borrowed
    restarts: i64  # how often edits have made it start over

    def __init__(
        self,
        start: object,
        goal: object,
        stop_distance: object,
        options: PathOptions,
        turning_radius: object,
        start_heading: object,
        goal_heading: object,
        reverses: object,
    ) -> None:
        backend = options.queries.backend
        self.options, self.version = options, backend.version
        self.turning_radius = as_turning_radius(turning_radius, backend)
        self.reverses = as_flag(reverses, "reverses")
        self.query.start = as_position(start, "start", backend.up)
        if isinstance(goal, Thing):
            self.thing = goal
        else:
            self.query.goal = as_position(goal, "goal", backend.up)
        self.stop_distance = as_number(stop_distance, "stop_distance")
        self.query.start_heading = as_any_heading(start_heading, "start_heading", backend.up)
        self.query.goal_heading = as_any_heading(goal_heading, "goal_heading", backend.up)
        self.query.slack, self.query.partial = SLACK * options.values.weight, options.values.partial
        self.query.patience, self.query.max_expanded = PATIENCE, MAX_EXPANDED

    @property
    def is_starved(self) -> bool:
        return self.restarts >= MAX_RESTARTS

    def run(self, budget: Budget) -> bool:
        """Work until finished (true) or out of budget (false), as a `PathRequest` does."""
        self._follow_map()
        if self.restarts >= MAX_RESTARTS and not budget.edits_can_wait:
            self.result()
        if self.path is None:
            search = self._take_search()
            if search.advance(budget):
                self._end(search)
            else:
                self.search = search
        return self.path is not None

    def result(self) -> Path:
        """Do what is left of the work, and return the path."""
        self._follow_map()
        if self.path is None:
            search = self._take_search()
            search.finish()
            self._end(search)
        return self.path

    @kernel(public=True)
    def close(self) -> None:
        """Give the search back. If the request runs again, it starts over."""
        if self.search is not None:
            self._take_search().release()

    @kernel(gil=True)
    def _follow_map(self) -> None:
        if self.path is None and self.version != self.options.queries.backend.version:
            self.restarts += self.search is not None
            self.close()
            self.options = self.options.renewed()
            self.version = self.options.queries.backend.version

    @kernel(gil=True)
    def _take_search(self) -> VehicleSearch:
        """The caller holds it alone, so one that runs out of memory is never used again."""
        search, self.search = self.search, cython.cast(VehicleSearch, None)
        if search is None:
            backend, values = self.options.queries.backend, self.options.values
            vehicle = new_vehicle(backend, values.radius, self.turning_radius, self.reverses)
            trip = distance(self.query.start.point, self.query.goal.point)
            vehicle.cusp_cost = CUSP_COST * min(vehicle.turning_radius, trip)
            search, self.last_version = borrow_vehicle_search(), backend.last_version
            search.begin(self.options.query_filter, values, vehicle, self.query)
            if self.thing is not None or self.stop_distance > 0:
                search.stop_short(self.thing, self.stop_distance)
        return search

    @kernel(gil=True)
    def _end(self, search: VehicleSearch) -> None:
        path = search.found()
        path.radius, path.suboptimality = self.options.values.radius, self.options.values.weight
        path.expansions, self.path = search.expanded, path
        search.release()

    # For rollback and saving.

    def bookmark(self) -> tuple[int, int]:
        """Its restarts, and the work that it has had on the map as it is now; -1 if none."""
        if self.version != self.options.queries.backend.version:
            return self.restarts + (self.search is not None), -1
        return self.restarts, -1 if self.search is None else self.search.spent

    def return_to(self, bookmark: tuple[int, int]) -> None:
        """Go back to a bookmark by redoing its work. The map must be as it was then."""
        is_undisturbed: Bool = self.last_version == self.options.queries.backend.last_version
        if is_undisturbed and self.search is not None and bookmark == self.bookmark():
            return
        self.close()
        self.version, self.path, self.restarts = -1, cython.cast(Path, None), bookmark[0]
        if bookmark[1] >= 0:
            self._follow_map()
            search = self._take_search()
            search.advance(Budget(bookmark[1]))
            self.search = search

    def describe(self) -> dict[str, Any]:
        up, values = self.options.queries.backend.up, self.options.values
        return {
            "start": point_of(self.query.start, up),
            "goal": point_of(self.query.goal, up),
            "thing": self.thing,
            "stop_distance": self.stop_distance,
            "vehicle": (
                self.turning_radius,
                heading_or_none(self.query.start_heading, up),
                heading_or_none(self.query.goal_heading, up),
                self.reverses,
            ),
            "radius": values.radius,
            "weight": values.weight,
            "costs": self.options.query_filter.costs,
            "partial": values.partial != 0,
            "algorithm": self.options.algorithm,
            "heuristic": self.options.heuristic,
        }

    def name_method(self, algorithm: object, heuristic: object) -> None:
        """Set these two for a restored request. They are checked when it next runs."""
        self.options.algorithm, self.options.heuristic, self.version = algorithm, heuristic, -1
