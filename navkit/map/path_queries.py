"""A map's public questions about walks: paths, distances and what can be reached."""

import functools
import math

import numpy as np

from navkit.geometry.arguments import (
    AreaCosts,
    FloatArray,
    GridHeuristic,
    PathAlgorithm,
    Point,
    PointLike,
    PointsLike,
    as_count,
    as_points,
)
from navkit.geometry.scalars import as_number
from navkit.map.core import MapCore
from navkit.map.query.batch_threads import solve_all
from navkit.map.query.flee import flee_aims, safest_place
from navkit.map.query.path import Path, pay_for_guide
from navkit.map.query.path_request import PathRequest
from navkit.map.query.results import Nearest, Paths
from navkit.map.query.stepping import NodeLabeller, SteppedPathSearch
from navkit.map.records import MAX_GOALS
from navkit.map.things import GoalLike, read_goal
from navkit.scheduler.lock import synchronized
from navkit.search.stepping import Stepper
from navkit.vehicles.request import VehicleRequest, is_for_vehicle

MAX_WORKERS = 256


def _as_goals(points: PointsLike, name: str, up: int) -> FloatArray:
    goals = as_points(points, name, up=up)
    as_count(len(goals), f"the number of {name}", 0, MAX_GOALS)
    return goals


@synchronized
class PathQueries(MapCore):
    """The methods of `Map` that search for a way. They go on to `query.queries`."""

    _labeller = NodeLabeller()  # names the nodes of `step_path`

    def find_path(
        self,
        start: PointLike,
        goal: GoalLike,
        *,
        radius: float = 0,
        stop_distance: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
        turning_radius: float = 0,
        start_heading: PointLike | None = None,
        goal_heading: PointLike | None = None,
        reverses: bool = False,
    ) -> Path:
        """Find a path from `start` to `goal`. By default it is the shortest or cheapest.

        An end that is on the ground, but nearer to a wall than `radius`, is first moved clear of
        it. On a grid too, both ends are points: `find_route` takes cells.

        Args:
            start: Where the path begins.
            goal: A point where it should end. Or a thing to go up to: an `Obstacle`, an `Area` or a
                shapely geometry. The path then ends at the place soonest reached where the body
                touches that.
            radius: Of the body that walks it, in map units. The path keeps this far from walls, and
                takes no gap that is too narrow. 0 by default.
            stop_distance: For a thing, the gap that may be left to it, in map units. A solid thing
                is then in sight from the end. For a point, how much of the walk is left out. 0 by
                default.
            algorithm: `"auto"` by default, which with a radius may give up 3% on a long way across
                a mesh. A mesh also has `"exact"`, always the shortest, and `"astar"`, which is
                faster and a little longer. A grid has `"astar"`, `"jps"`, `"dijkstra"`, `"bfs"`,
                `"greedy"`, `"theta"` and `"hierarchical"`.
            weight: 1 by default. A greater weight answers sooner, with a path that costs at most
                that many times too much.
            costs: Overrides the costs of areas for this query, by name, such as `{"swamp": 5}`.
                `math.inf` forbids an area. A link's name multiplies that link's cost.
            partial: If true, a goal that cannot be reached gives the path to the nearest point that
                can. False by default.
            smooth: On a grid, whether to cut corners by lines of sight. False by default. A mesh's
                paths are always smooth.
            heuristic: On a grid, the estimate that A* and greedy search use. By default it is the
                tightest that the grid's moves allow. A mesh has only `"auto"`.
            turning_radius: Of a vehicle, in map units. The path is then made of lines and of arcs
                that are no tighter, and takes no links. At 0, the default, the body turns on the
                spot.
            start_heading: The direction that the vehicle faces at the start. By default, any.
            goal_heading: The direction that it must face at the goal. By default, any.
            reverses: Whether the vehicle may drive backward where that is shorter. False by
                default. `Path.reversing` tells where it does.

        Returns:
            The path. If there is no route it is empty and false, and its `status` says why.

        Raises:
            InputError: If an argument is wrong, `costs` names an unknown area, or the algorithm
                does not suit this map.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.find_path((1, 1), (9, 1)).points
            [(1.0, 1.0), (4.0, 5.0), (6.0, 5.0), (9.0, 1.0)]
            >>> mesh.find_path((2, 8), (8, 8), radius=2.6).status.name
            'UNREACHABLE'
            >>> mesh.find_path((1, 2), wall, radius=0.5).points
            [(1.0, 2.0), (3.5, 2.0)]
        """
        with self._lock:
            end = goal if type(goal) is tuple else read_goal(self, goal)
            if not is_for_vehicle(turning_radius, start_heading, goal_heading, reverses):
                return self._queries.find_path(
                    start,
                    end,
                    stop_distance,
                    radius,
                    algorithm,
                    weight,
                    costs,
                    partial,
                    smooth,
                    heuristic,
                )
            options = self._options(radius, algorithm, weight, costs, partial, smooth, heuristic)
            return VehicleRequest(
                start,
                end,
                stop_distance,
                options,
                turning_radius,
                start_heading,
                goal_heading,
                reverses,
            ).result()

    def step_path(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> Stepper[Path]:
        """Set up `find_path` to be run one expansion at a time, to watch how it searches.

        Args:
            start: Where the path begins.
            goal: Where it should end.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            weight: See `find_path`.
            costs: Overrides the costs of areas, by name.
            partial: See `find_path`.
            smooth: See `find_path`.
            heuristic: See `find_path`.

        Returns:
            A stepper, whose `result()` is the path. An edit of the map makes it start over.
        """
        with self._lock:
            options = self._options(radius, algorithm, weight, costs, partial, smooth, heuristic)
            request = PathRequest(start, goal, options)
            return Stepper(SteppedPathSearch(request, self._labeller), self._lock)

    def find_paths(
        self,
        starts: PointsLike,
        goals: PointsLike,
        *,
        workers: int = 1,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
    ) -> Paths:
        """Find many paths in one call, which is quicker than `find_path` for each.

        Other threads may query the map and tick its worlds meanwhile.

        Args:
            starts: The points where the paths begin.
            goals: One goal for each start.
            workers: How many threads search side by side, from 1 (the default) to 256.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            weight: See `find_path`.
            costs: Overrides the costs of areas, by name.
            partial: See `find_path`.
            smooth: See `find_path`.
            heuristic: See `find_path`.

        Returns:
            The paths, in the order asked.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))
            >>> mesh.find_paths([(1, 1), (1, 1)], [(4, 5), (20, 1)]).lengths.tolist()
            [5.0, inf]
        """
        firsts = as_points(starts, "starts", up=self._backend.up)
        lasts = as_points(goals, "goals", len(firsts), up=self._backend.up)
        workers = as_count(workers, "workers", 1, MAX_WORKERS)
        with self._lock:
            view = self._queries.new_view(radius) if self._backend.has_queued_edits else None
            if view is not None:
                view.add_guesses(firsts, lasts)
                view.show()
            while True:
                options = self._queries.options(
                    radius, algorithm, weight, costs, partial, smooth, heuristic
                )
                paths = self._lock.run_as_reader(
                    functools.partial(
                        solve_all, firsts, lasts, options, self._idle_batches, workers
                    )
                )
                if view is not None:
                    view.add_all_rivals(firsts, lasts, paths, options.query_filter)
                if view is None or not view.show():
                    break
            if not options.query_filter.is_uniform:
                for path in paths:
                    pay_for_guide(path, options.query_filter)
            return Paths(paths)

    def find_nearest(
        self,
        start: PointLike,
        goals: PointsLike,
        *,
        radius: float = 0,
        algorithm: PathAlgorithm = "auto",
        costs: AreaCosts | None = None,
    ) -> Nearest:
        """Find which of several goals is the cheapest to walk to, and the path there.

        Args:
            start: Where the path begins.
            goals: Up to 100,000 points.
            radius: Of the body, in map units. 0 by default.
            algorithm: See `find_path`.
            costs: Overrides the costs of areas, by name.

        Returns:
            The goal's index and the path. The index is None if no goal can be reached.

        Examples:
            >>> wall = navkit.rect(4, 0, 2, 5)
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10), wall)
            >>> mesh.find_nearest((3, 1), [(7, 1), (1, 6)]).goal_index
            1
        """
        points = _as_goals(goals, "goals", self._backend.up)
        return Nearest(*self._queries.find_nearest(start, points, radius, algorithm, costs))

    def walking_distances(
        self,
        start: PointLike,
        points: PointsLike,
        *,
        within: float | None = None,
        radius: float = 0,
        costs: AreaCosts | None = None,
    ) -> FloatArray:
        """Find what it costs to walk from `start` to each of several points.

        For very many points, `flow_field` is quicker.

        Args:
            start: Where the walks begin.
            points: Up to 100,000 points.
            within: Points that cost more than this are not searched for. Unlimited by default.
            radius: Of the body, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.

        Returns:
            An array with a cost for each point; `inf` where there is no route or it is over
            `within`.

        Examples:
            >>> mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10))
            >>> mesh.walking_distances((1, 1), [(1, 4), (19, 1)], within=10).tolist()
            [3.0, inf]
        """
        limit = math.inf if within is None else as_number(within, "within")
        goals = _as_goals(points, "points", self._backend.up)
        return np.asarray(self._queries.distances(start, goals, limit, radius, costs))

    def reachable(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        radius: float = 0,
        costs: AreaCosts | None = None,
    ) -> bool:
        """Return whether `find_path` would reach the goal. It needs no search, so it is quick.

        Args:
            start: Where the path would begin.
            goal: Where it would end.
            radius: Of the body, in map units. 0 by default.
            costs: Overrides the costs of areas, by name. Only those that are forbidden matter.
        """
        with self._lock:
            return self._queries.reachable(start, goal, radius, costs)

    def flee_point(
        self, start: PointLike, threats: PointsLike, distance: float, *, radius: float = 0
    ) -> Point | None:
        """Choose a place to run to that is far, on foot, from all the threats.

        It is the best of a few dozen places that the body can reach before a threat could, so it
        may be `start` itself.

        Args:
            start: Where the body is.
            threats: The points to get away from.
            distance: The furthest that the body may walk, in map units.
            radius: Of the body, in map units. 0 by default.

        Returns:
            The place, or None if `start` is off the ground.
        """
        up = self._backend.up
        dangers, reach = _as_goals(threats, "threats", up), as_number(distance, "distance")
        origin = as_points([start], "start", up=up)[0]
        aims = flee_aims(origin, reach, up)
        paths = self.find_paths(np.tile(origin, (len(aims), 1)), aims, radius=radius, partial=True)
        return safest_place(self._queries, paths, dangers, reach, radius)
