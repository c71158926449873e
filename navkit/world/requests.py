"""A world's public requests: searches that its ticks work on, within their budgets."""

import reprlib
from collections.abc import Callable, Hashable
from numbers import Integral
from typing import Any, TypeVar, Unpack

from navkit.errors import InputError
from navkit.fields.cache import FieldRequest
from navkit.fields.flow_field import FlowField
from navkit.geometry.arguments import (
    AreaCosts,
    FieldAlgorithm,
    GridHeuristic,
    PathAlgorithm,
    PointLike,
    PointsLike,
)
from navkit.geometry.scalars import LARGEST_NUMBER, as_flag, as_number
from navkit.geometry.shapes.reading import Shape
from navkit.graphs.graph import Graph, route_request
from navkit.graphs.puzzles.solving import Goal, SolveOptions, solve_request
from navkit.graphs.route import Route, RouteOptions, Successors
from navkit.map.map import Map
from navkit.map.prepare import PrepareRequest
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathRequest
from navkit.map.things import GoalLike, read_goal
from navkit.saving.world_parts import WorldParts
from navkit.scheduler.jobs import Job, Work, check_callback
from navkit.scheduler.lock import MapLock, synchronized
from navkit.scheduler.rewinding import Rewindable
from navkit.search.replanner import Replanner, ReplanRequest
from navkit.vehicles.request import VehicleRequest, is_for_vehicle

Result = TypeVar("Result")


@synchronized
class Requests:
    """The methods of `World` that make and find jobs. They go on to `scheduler.jobs`."""

    _map: Map
    _lock: MapLock
    _parts: WorldParts

    def request_path(
        self,
        start: PointLike,
        goal: GoalLike,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Path]], object] | None = None,
        radius: float = 0,
        stop_distance: float = 0,
        algorithm: PathAlgorithm = "auto",
        weight: float = 1,
        costs: AreaCosts | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: GridHeuristic = "auto",
        anytime: bool = False,
        turning_radius: float = 0,
        start_heading: PointLike | None = None,
        goal_heading: PointLike | None = None,
        reverses: bool = False,
    ) -> Job[Path]:
        """Ask for a path, to be found by the coming ticks within their budgets.

        It takes the options of `Map.find_path`, and gives the same path. An edit of the map makes
        the search start over.

        Args:
            start: Where the path begins.
            goal: A point, or a thing to go up to, where it stands now. See `Map.find_path`.
            priority: Requests with a higher number go first. 0 by default, like the agents' own
                plans.
            on_done: A function that is called with the job when it finishes, inside `tick` or
                `Job.result`. It may make requests and give orders, but not call `tick`.
            radius: Of the body, in map units. 0 by default.
            stop_distance: See `Map.find_path`.
            algorithm: See `Map.find_path`.
            weight: See `Map.find_path`.
            costs: Overrides the costs of areas, by name.
            partial: Whether an unreachable goal gives the path to the nearest point. False by
                default.
            smooth: See `Map.find_path`.
            heuristic: See `Map.find_path`.
            anytime: If true, the job has a rough path in `best_so_far` early, and improves it until
                it is done. False by default.
            turning_radius: Of a vehicle, in map units. 0 by default. See `Map.find_path`.
            start_heading: See `Map.find_path`.
            goal_heading: See `Map.find_path`.
            reverses: See `Map.find_path`.

        Returns:
            A job whose result is a `Path`.

        Raises:
            InputError: If an argument is wrong.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10)))
            >>> job = world.request_path((1, 1), (4, 5), on_done=lambda job: print(job.result()))
            >>> report = world.tick(work=1000, dt=0)
            <Path COMPLETE, 2 points, length 5>
        """
        end = read_goal(self._map, goal)
        self._map._editor.end_preview()
        options = self._map._queries.options(
            radius, algorithm, weight, costs, partial, smooth, heuristic
        )
        vehicle = turning_radius, start_heading, goal_heading, reverses
        if not is_for_vehicle(*vehicle):
            request = PathRequest(start, end, options, anytime, stop_distance)
            job = self._submit(request, priority, on_done)
        elif as_flag(anytime, "anytime"):
            raise InputError("a vehicle's path has no rough version: leave out anytime")
        else:
            drive = VehicleRequest(start, end, stop_distance, options, *vehicle)
            job = self._submit(drive, priority, on_done)
        return job

    def request_flow_field(
        self,
        goals: PointLike | PointsLike | Shape,
        *,
        priority: float = 0,
        on_done: Callable[[Job[FlowField]], object] | None = None,
        radius: float = 0,
        costs: AreaCosts | None = None,
        algorithm: FieldAlgorithm = "auto",
    ) -> Job[FlowField]:
        """Ask for a flow field, to be built by the coming ticks within their budgets.

        Requests and orders for the same goals share one field.

        Args:
            goals: A point, several points, or a shape.
            priority: Requests with a higher number go first. 0 by default.
            on_done: A function that is called with the job when it finishes.
            radius: Of the bodies that will follow the field, in map units. 0 by default.
            costs: Overrides the costs of areas, by name.
            algorithm: See `Map.flow_field`.

        Returns:
            A job whose result is a `FlowField`.

        Raises:
            InputError: If an argument is wrong.
        """
        request = FieldRequest(self._parts.cache, goals, radius, costs, algorithm)
        return self._submit(request, priority, on_done)

    def request_prepare(
        self, *, priority: float = -1, on_done: Callable[[Job[None]], object] | None = None
    ) -> Job[None]:
        """Do the work of `Map.prepare` in the coming ticks, within their budgets.

        The map answers as before until then. On a grid, an edit ends the job early, and leaves the
        grid unprepared.

        Args:
            priority: -1 by default, so that other requests go first.
            on_done: A function that is called with the job when it finishes.

        Returns:
            A job whose result is None.
        """
        return self._submit(PrepareRequest(self._map), priority, on_done)

    def request_route(
        self,
        graph: Graph,
        start: Hashable,
        goal: Hashable,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Route]], object] | None = None,
        anytime: bool = False,
        **options: Unpack[RouteOptions],
    ) -> Job[Route]:
        """Ask for a route on one of the game's own graphs, to be found by the coming ticks.

        Args:
            graph: The graph to search.
            start: The node where the route begins.
            goal: The node where it should end.
            priority: Requests with a higher number go first. 0 by default.
            on_done: A function that is called with the job when it finishes.
            anytime: If true, the job has a rough route in `best_so_far` early, and improves it as
                `Graph.anytime_paths` does. False by default.
            **options: Those of `Graph.find_path`, or with `anytime` those of `anytime_paths`.

        Returns:
            A job whose result is a `Route`.

        Raises:
            InputError: If an argument is wrong.
        """
        work = Rewindable(lambda: route_request(graph, start, goal, anytime, **options))
        return self._submit(work, priority, on_done, is_external=True)

    def request_solve(
        self,
        start: Hashable,
        goal: Goal,
        successors: Successors,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Route]], object] | None = None,
        **options: Unpack[SolveOptions],
    ) -> Job[Route]:
        """Ask for the solution of a puzzle, to be found by the coming ticks.

        Args:
            start: The first state.
            goal: The state to reach, or a function that says whether a state will do.
            successors: A function that gives the moves from a state. See `solve`.
            priority: Requests with a higher number go first. 0 by default.
            on_done: A function that is called with the job when it finishes.
            **options: Those of `solve`.

        Returns:
            A job whose result is a `Route`.

        Raises:
            InputError: If an argument is wrong.
        """
        work = Rewindable(lambda: solve_request(start, goal, successors, **options))
        return self._submit(work, priority, on_done, is_external=True)

    def request_replan(
        self,
        replanner: Replanner[Result],
        *,
        priority: float = 0,
        on_done: Callable[[Job[Result]], object] | None = None,
    ) -> Job[Result]:
        """Ask for a replanner's path, with its repair spread over the coming ticks.

        Args:
            replanner: From `Grid.replanner` or `Graph.replanner`.
            priority: Requests with a higher number go first. 0 by default.
            on_done: A function that is called with the job when it finishes.

        Returns:
            A job whose result is what `replanner.path()` gives.

        Raises:
            InputError: If an argument is wrong.
        """
        return self._submit(ReplanRequest(replanner), priority, on_done, is_external=True)

    def _submit(
        self,
        work: Work[Result],
        priority: float,
        on_done: Callable[[Job[Result]], object] | None,
        is_external: bool = False,
    ) -> Job[Result]:
        check_callback(on_done)
        priority = as_number(priority, "priority", -LARGEST_NUMBER)
        self._parts.queue_planner()  # orders given before this request go before it
        job = self._parts.scheduler.submit(work, priority, on_done, is_external=is_external)
        job._edits_before = self._map._editor.edit_queue.count
        return job

    @property
    def jobs(self) -> list[Job[Any]]:
        """The unfinished requests, oldest first."""
        return self._parts.scheduler.requests()

    def find_job(self, id: int) -> Job[Any]:
        """The unfinished request with this `Job.id`, which is the same in a restored world.

        A request that the snapshot could not hold is found too, as a cancelled job.

        Raises:
            InputError: There is no such request, or it has finished.
        """
        if isinstance(id, Integral):
            if id in self._parts.lost_jobs:
                return self._parts.scheduler.cancelled_job(id)
            for job in self.jobs:
                if job.id == id:
                    return job
        raise InputError(f"this world has no unfinished job with the id {reprlib.repr(id)}")
