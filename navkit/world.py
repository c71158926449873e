"""`World`, which puts a map, its agents and its requests together and advances them by ticks.

A tick does three things in order:

1. It applies queued edits, and the agents check their paths against them (`pacing`).
2. It steers and moves the agents (`steering.step`).
3. It spends what is left of the budget on searches: the game's requests and the agents' own plans
   (`scheduler.jobs`), then shorter paths for agents that could have one, then the repair of flow
   fields.
"""

import functools
import math
import os
import reprlib
import time
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeVar, Unpack

import numpy as np

from navkit.errors import InputError, NavkitError
from navkit.fields.cache import FieldCache, FieldRequest
from navkit.fields.flow_field import FlowField
from navkit.formats.files import blaming, read_bytes
from navkit.geometry.arguments import (
    AreaCosts,
    FieldAlgorithm,
    GridHeuristic,
    IntArray,
    PathAlgorithm,
    PointLike,
    PointsLike,
    as_count,
    as_path,
    as_points,
    as_sizes,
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
from navkit.map.saving.archive import Document, pack, trusting_nothing, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, read_map
from navkit.map.things import GoalLike, read_goal
from navkit.pacing import EditPacer
from navkit.saving.checkpoints import Checkpoint
from navkit.saving.checksum import checksum_of
from navkit.saving.world_file import describe_world, fill_world
from navkit.saving.world_parts import WorldParts
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import Job, Scheduler, Work, check_callback
from navkit.scheduler.lock import synchronized
from navkit.scheduler.rewinding import Rewindable
from navkit.search.replanner import Replanner, ReplanRequest
from navkit.steering.agents import Agent, Event, Handles
from navkit.steering.command.orders import Orders
from navkit.steering.groups import AllAgents, Group, group_of
from navkit.steering.plan.field_use import count_field_users
from navkit.steering.plan.invalidation import PathInvalidator
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool
from navkit.steering.settings import Settings, checked_settings, fliers_among
from navkit.steering.spawner import Spawner
from navkit.steering.states import EventKind
from navkit.steering.step.crowd import Crowd
from navkit.steering.step.obstacle_guard import ObstacleGuard
from navkit.vehicles.request import VehicleRequest, is_for_vehicle

Result = TypeVar("Result")

MAX_MEASURED_DT = 0.1  # a pause or a breakpoint should not fling everyone forward
ENDLESS = 1 << 62  # units of work, for a tick that only the clock limits
MIN_DT = 1e-9  # in seconds; a shorter tick moves nobody
# The end of a budget is left for the last slice to overrun into, and for the report: this share of
# it, but at most this many seconds.
WIND_DOWN_SHARE, MAX_WIND_DOWN = 0.03, 50e-6
# Steering leaves this share of the budget to waiting searches. If it overruns, they get their share
# on top, unless a costly edit was the cause.
MIN_PLANNING_SHARE = 0.1
MAX_WORKERS = 64
# The path optimiser takes what other searches leave, but goes first in one tick of this many.
TICKS_PER_EARLY_OPTIMIZING = 4


class TickReport(NamedTuple):
    """What one `World.tick` did."""

    elapsed_ms: float
    """How long the tick took, in milliseconds."""
    pending: int
    """How much work is unfinished.

    It counts requests, queued edits, flow fields that wait for repair, and agents that wait for a
    path or a better one.
    """
    avoided: float
    """The share of moving agents whose avoidance was solved in this tick, from 0 to 1.

    It is below 1 when the budget is too small for the crowd. The others kept their velocities.
    """
    events: list[Event]
    """What happened to agents in this tick, such as arriving."""


def _allowance(budget_ms: float | None, work: int | None, dt: float | None) -> tuple[int, float]:
    """The units of work and the seconds that a tick may take."""
    if (budget_ms is None) == (work is None):
        raise InputError("tick needs one budget: either budget_ms or work")
    if work is None:
        if isinstance(budget_ms, float) and budget_ms == math.inf:
            return ENDLESS, math.inf
        return ENDLESS, as_number(budget_ms, "budget_ms", -LARGEST_NUMBER) / 1000
    if dt is None:
        raise InputError("tick(work=) needs dt too: a clock would make it unrepeatable")
    return max(as_count(work, "work", -ENDLESS), 1), math.inf


@synchronized
class World:
    """The agents and requests on one map. Call `tick` once a frame to advance them.

    A world has no loop or thread of its own, and nothing moves between ticks. Several worlds may
    share a map.

    Args:
        map: A `NavMesh`, a `Grid` or a `HexGrid`.
        max_requests_per_tick: The most requests that may finish, and so call back, in one tick.
            Unlimited by default. It does not hold back the agents' own plans.
        workers: How many threads share the steering of a large crowd, from 1 (the default) to 64.
            One is used for each 1,000 agents that are awake, and the result is the same as with
            one.
        moves_agents: True by default. If false, ticks only set velocities, and the game sets the
            positions, as with a physics engine.

    Raises:
        InputError: If an argument is wrong.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
        >>> scout = world.add_agent((2, 5), radius=0.5, max_speed=4)
        >>> scout.move_to((18, 5))
        >>> while scout.state != navkit.AgentState.ARRIVED:
        ...     report = world.tick(budget_ms=2, dt=1 / 60)
        >>> [round(number, 3) for number in scout.position]
        [18.0, 5.0]
    """

    def __init__(
        self,
        map: Map,
        *,
        max_requests_per_tick: int | None = None,
        workers: int = 1,
        moves_agents: bool = True,
    ) -> None:
        if not isinstance(map, Map):
            raise InputError(f"map must be a NavMesh or a Grid, not {type(map).__name__}")
        self._map, self._lock = map, map._lock
        self._max_requests = (
            math.inf
            if max_requests_per_tick is None
            else as_count(max_requests_per_tick, "max_requests_per_tick", 1)
        )
        with self._lock:
            self._listener = map._editor.new_listener()
        self._scheduler = Scheduler(map._editor)
        self._pool = AgentPool(map._queries)
        orders = Orders(self._pool)
        workers = as_count(workers, "workers", 1, MAX_WORKERS)
        self._crowd = Crowd(orders, workers, as_flag(moves_agents, "moves_agents"))
        self._fields = FieldCache(map)
        self._handles = Handles(orders, self._crowd, self._fields)
        self._spawner = Spawner(self._handles, self._crowd)
        self._planner = Planner(orders)
        self._fields.count_users = functools.partial(count_field_users, self._planner)
        self._optimizer = PathOptimizer(orders)
        searchers = self._planner, self._optimizer, self._scheduler
        self._pacer = EditPacer(map._editor, self._pool, *searchers)
        self._invalidator = PathInvalidator(
            orders, self._planner, self._optimizer, self._listener.changes
        )
        self._parts = WorldParts(
            map,
            self._pool,
            orders,
            self._planner,
            self._optimizer,
            self._crowd,
            self._fields,
            self._scheduler,
            self._handles,
            self._end_round,
        )
        self._handles.world = self
        self._settings = {
            "max_requests_per_tick": None if max_requests_per_tick is None else self._max_requests,
            "workers": workers,
            "moves_agents": bool(moves_agents),
        }
        self._everyone: Group | None = None  # the cached value of `agents`
        self._last_tick: float | None = None  # when it began, on `time.perf_counter`
        self._is_ticking = False

    @property
    def map(self) -> Map:
        """The map that the agents walk on."""
        return self._map

    @property
    def agents(self) -> Group:
        """A group of all the agents that are in the world now, in the order added."""
        if self._everyone is None:
            self._everyone = AllAgents(self._handles)
        return self._everyone

    def add_agent(
        self,
        position: PointLike,
        *,
        radius: float,
        max_speed: float,
        costs: AreaCosts | None = None,
        **settings: Unpack[Settings],
    ) -> Agent:
        """Add an agent. One that would overlap a wall is put at the nearest place where it fits.

        Args:
            position: Where its centre is.
            radius: Of its body, in map units. Above zero.
            max_speed: In map units a second. At 0 it cannot be pushed.
            costs: Its own costs for areas, by name, such as `{"water": math.inf}`. By default it
                uses the map's.
            **settings: Any of `max_acceleration`, `max_turn_rate`, `turning_radius`, `reverses`,
                `heading`, `priority`, `layers`, `avoids`, `controlled`, `paused` and `flies`. See
                those attributes of `Agent`.

        Returns:
            The new agent, which is idle.

        Raises:
            InputError: If an argument is wrong, or the body fits nowhere on the map.
        """
        checked = checked_settings(settings, 1, self._map._backend.up) if settings else None
        flies = checked is not None and fliers_among(checked, 1)[0]
        with self._lock:
            agent: Agent = self._spawner.add_one(position, radius, max_speed, costs, flies)
            self._everyone = None
            if checked:
                try:
                    self._handles.configure([agent._slot], checked)
                except MemoryError:
                    agent.remove()
                    raise
        return agent

    def add_agents(
        self,
        positions: PointsLike,
        *,
        radius: float | Iterable[float],
        max_speed: float | Iterable[float],
        costs: AreaCosts | None = None,
        **settings: Unpack[Settings],
    ) -> Group:
        """Add many agents at once, which is much quicker than `add_agent` for each.

        Args:
            positions: One point for each agent.
            radius: In map units: one number for all, or one for each agent.
            max_speed: In map units a second: one number for all, or one for each agent.
            costs: The costs of areas for all of them, by name. By default they use the map's.
            **settings: As for `add_agent`. Each is one value for all, or one for each agent.

        Returns:
            The new agents, as a group with an `id`.

        Raises:
            InputError: If an argument is wrong, or a body fits nowhere. Then none is added.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> squad = world.add_agents([(2, 2), (2, 4), (2, 6)], radius=0.5, max_speed=3)
            >>> squad.move_to((17, 3))
            >>> len(squad)
            3
        """
        points = as_points(positions, "positions", up=self._map._backend.up)
        radii = as_sizes(radius, "radius", len(points))
        speeds = as_sizes(max_speed, "max_speed", len(points), zero_allowed=True)
        checked = checked_settings(settings, len(points), self._map._backend.up)
        slots = self._spawner.add(points, radii, speeds, costs, fliers_among(checked, len(points)))
        self._everyone = None
        try:
            self._handles.configure(slots, checked)
            id = int(self._pool.table["serial"][slots[0]]) if len(slots) else None
            self._pool.params_table["group"][slots] = id or 0
            return Group(self._handles, slots, id)
        except MemoryError:
            self._handles.orders.remove_all(slots)
            raise

    def group(self, agents: Iterable[Agent]) -> Group:
        """Make a group of some of this world's agents, to give them an order together.

        Args:
            agents: The members, in order. Repeats are dropped.

        Raises:
            InputError: If one of them is not an agent of this world.
        """
        return group_of(self._handles, agents)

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
        request = FieldRequest(self._fields, goals, radius, costs, algorithm)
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
        self._queue_planner()  # orders given before this request go before it
        job = self._scheduler.submit(work, priority, on_done, is_external=is_external)
        job._edits_before = self._map._editor.edit_queue.count
        return job

    def tick(
        self, budget_ms: float | None = None, dt: float | None = None, *, work: int | None = None
    ) -> TickReport:
        """Advance the world by one frame: apply edits, move the agents, and work on searches.

        Searches pause when the budget is spent, and go on in the next tick. Moving the agents takes
        some time however small the budget is. Give either `budget_ms` or `work`.

        Args:
            budget_ms: How long the tick may take, in milliseconds. `math.inf` finishes all work.
            dt: The game time that passes, in seconds. By default it is the real time since the last
                tick, up to 0.1 s. With 0, nobody moves.
            work: A budget counted in node expansions. Such a tick reads no clock, so a game repeats
                to the bit, as lockstep multiplayer needs. It requires `dt`.

        Returns:
            A report, with the events of this tick.

        Raises:
            InputError: If an argument is wrong, or both budgets or neither are given.
            NavkitError: If it is called from a callback, during a tick.
        """
        began = time.perf_counter()
        units, seconds = _allowance(budget_ms, work, dt)
        if dt is None:
            dt = 0 if self._last_tick is None else min(began - self._last_tick, MAX_MEASURED_DT)
        dt = as_number(dt, "dt")
        if self._is_ticking:
            raise NavkitError("tick was called during a tick, from a callback")
        self._map._editor.repair()  # a rollback may be unfinished
        self._last_tick, self._is_ticking = began, True
        try:
            with self._map._editor.working():
                self._scheduler.set_external_apart(work is not None)
                if work is None:
                    self._pacer.by_clock(began, seconds)
                else:
                    units = self._pacer.by_work(units)
                avoided = self._steer(dt, began, seconds) if dt >= MIN_DT else 1.0
                self._parts.events += [
                    Event(EventKind(kind), self._handles.agent(slot, serial))
                    for slot, serial, kind in self._pool.take_events()
                ]
                self._plan(units, began - self._call_time(False), seconds)
                pending_repairs = len(self._fields.pending_repairs())
        except MemoryError:
            self._invalidator.start_over()
            raise
        finally:
            self._is_ticking = False
        # Events outlive a callback's exception, and come with the next report.
        reported, self._parts.events = self._parts.events, []
        pending = len(self._scheduler) - self._parts.is_planning
        pending += self._planner.waiting + self._optimizer.waiting
        pending += pending_repairs
        pending += len(self._map._editor.edit_queue) if self._map._backend.has_queued_edits else 0
        self._call_time(seconds < math.inf)
        return TickReport((time.perf_counter() - began) * 1000, pending, avoided, reported)

    def _call_time(self, is_timed: bool) -> float:
        """The seconds that the game's calls have taken since the last tick by the clock."""
        return self._lock.take_seconds(is_timed)

    def _steer(self, dt: float, began: float, seconds: float) -> float:
        """Move the agents, and return the share whose avoidance was solved."""
        is_planning = bool(self._scheduler or self._planner.waiting or self._optimizer.waiting)
        share = 1 - WIND_DOWN_SHARE - MIN_PLANNING_SHARE * is_planning
        editor = self._map._editor
        guard = (
            ObstacleGuard(self._pool, editor.edit_queue.awaited)
            if editor.backend.has_queued_edits
            else None
        )
        avoided = self._crowd.step(dt, began + share * seconds)
        if guard is not None:
            guard.enforce()
        return avoided

    def _queue_planner(self) -> None:
        """Queue a round of the agents' own plans as a job, so they take turns with requests."""
        if not self._parts.is_planning and self._planner.waiting:
            self._parts.is_planning = True
            self._planner.begin_round()
            self._scheduler.submit(self._planner, on_done=self._end_round, is_capped=False)

    def _end_round(self, job: Job[None]) -> None:
        self._parts.is_planning = False
        self._queue_planner()
        job.result()

    def _plan(self, units: int, began: float, seconds: float) -> None:
        """Spend what is left of the tick on searches, less what the game's own calls have taken."""
        self._queue_planner()
        if not (self._scheduler or self._optimizer.waiting or self._fields.pending_repairs()):
            return
        deadline = began + seconds - min(WIND_DOWN_SHARE * seconds, MAX_WIND_DOWN)
        if not self._pacer.has_overrun:
            deadline = max(deadline, time.perf_counter() + MIN_PLANNING_SHARE * seconds)
        budget = Budget(units, deadline)
        budget.edits_can_wait = self._pacer.edits_can_wait
        self._parts.reviews += self._optimizer.waiting > 0
        if self._parts.reviews % TICKS_PER_EARLY_OPTIMIZING == 0:
            self._optimizer.run(budget)
        if self._scheduler:
            self._scheduler.run(budget, self._max_requests)
        self._optimizer.run(budget)
        self._fields.repair(budget)

    # Saving, and going back in time.

    def checkpoint(self) -> Checkpoint:
        """Remember this moment, so that `rollback` can return to it.

        It copies the agents' records and shares all else, the map included. So it is cheap enough
        to call in every frame, and its cost does not grow with the map.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10)))
            >>> scout = world.add_agent((1, 1), radius=0.5, max_speed=2)
            >>> before = world.checkpoint()
            >>> scout.teleport((8, 8))
            >>> world.rollback(before)
            >>> scout.position
            (1.0, 1.0)
        """
        return Checkpoint(self._parts)

    def rollback(self, checkpoint: Checkpoint) -> None:
        """Put the agents, the requests and the map back as they were at a checkpoint.

        Agents, groups and obstacles that the game holds work as they did then. Those added since
        count as removed, and unfinished requests that were made since are cancelled.

        Args:
            checkpoint: One of this world's. It can be used any number of times, in any order.

        Raises:
            InputError: The checkpoint is another world's.
            NavkitError: A callback has called this during a tick.
        """
        if not isinstance(checkpoint, Checkpoint) or checkpoint._world is not self._parts:
            raise InputError(
                f"checkpoint must come from this world, not {reprlib.repr(checkpoint)}"
            )
        if self._is_ticking:
            raise NavkitError("rollback was called during a tick; call it once the tick is over")
        self._everyone = None
        checkpoint._roll_back()

    def snapshot(self) -> bytes:
        """The whole game as bytes for `restore`: the map, the agents and the unfinished requests.

        Callbacks are left out. So are requests on a `Graph`, a puzzle or a replanner, which the
        restored world's `find_job` gives as cancelled.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 10, 10)))
            >>> scout = world.add_agent((1, 1), radius=0.5, max_speed=2)
            >>> navkit.World.restore(world.snapshot()).find_agent(scout.id).position
            (1.0, 1.0)
        """
        return pack(describe_world(self._parts, self._settings) | {"map": describe_map(self._map)})

    @classmethod
    def restore(cls, data: bytes) -> Self:
        """Make a new world, with a map of its own, from the bytes of a `snapshot`.

        Given the same calls and `tick(work=)`, it goes on exactly as the original does.

        Raises:
            FormatError: The bytes are cut off, altered, or from a newer release.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputError(f"data must be the bytes of a snapshot, not {reprlib.repr(data)}")
        with blaming("the snapshot"):
            return cls._from_bytes(bytes(data))

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a `snapshot` to a file. If that fails, any old file is left as it was.

        Args:
            file: The path to write to. Its folder must exist.

        Raises:
            NavkitError: The file cannot be written.
        """
        write_atomically(as_path(file), self.snapshot())

    @classmethod
    def load(cls, file: str | os.PathLike[str]) -> Self:
        """Make a new world, with a map of its own, from a file that `save` has written.

        Raises:
            FormatError: The file is cut off, altered, or from a newer release.
            NavkitError: The file cannot be read.
        """
        path = as_path(file)
        with blaming(path):
            return cls._from_bytes(read_bytes(path))

    def checksum(self) -> int:
        """A 64-bit number that sums up the game. Peers compare theirs to detect a desync.

        It covers the map; each agent's motion, goal, state and settings; and which requests on the
        map are unfinished.
        """
        return checksum_of(self._map, self._pool, self._scheduler)

    def find_agent(self, id: int) -> Agent:
        """The agent with this `Agent.id`, which is the same in a restored world.

        Raises:
            InputError: There is no such agent, or it has been removed.
        """
        slots = self._slots_where(self._pool.table["serial"], id, "agent")
        agent: Agent = self._handles.agent(int(slots[0]), int(id))
        return agent

    def find_group(self, id: int) -> Group:
        """The agents that are left of the group from `add_agents` that has this `Group.id`.

        Raises:
            InputError: There is no such group, or all its agents have been removed.
        """
        slots = self._slots_where(self._pool.params_table["group"], id, "group")
        return Group(self._handles, slots[np.argsort(self._pool.table["serial"][slots])], int(id))

    @property
    def jobs(self) -> list[Job[Any]]:
        """The unfinished requests, oldest first."""
        return self._scheduler.requests()

    def find_job(self, id: int) -> Job[Any]:
        """The unfinished request with this `Job.id`, which is the same in a restored world.

        A request that the snapshot could not hold is found too, as a cancelled job.

        Raises:
            InputError: There is no such request, or it has finished.
        """
        if isinstance(id, Integral):
            if id in self._parts.lost_jobs:
                return self._scheduler.cancelled_job(id)
            for job in self.jobs:
                if job.id == id:
                    return job
        raise InputError(f"this world has no unfinished job with the id {reprlib.repr(id)}")

    def _slots_where(self, ids: IntArray, id: int, kind: str) -> IntArray:
        slots = np.flatnonzero((ids == as_count(id, "id", 1)) & (self._pool.table["serial"] != 0))
        if len(slots) == 0:
            raise InputError(f"this world has no {kind} with the id {id}")
        return slots

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        document, world = unpack(data, "world"), object.__new__(cls)
        with trusting_nothing():
            world._set_up_from(document, read_map(Map, document["map"]))  # type: ignore[type-abstract]
        return world

    def _set_up_from(self, document: Document, map: Map) -> None:
        type(self).__init__(self, map, **document["settings"])
        fill_world(self._parts, document)

    def __getstate__(self) -> tuple[Map, bytes]:
        """The map is pickled by itself, so that the game's other references to it still hold."""
        with self._lock:
            return self._map, pack(describe_world(self._parts, self._settings))

    def __setstate__(self, state: tuple[Map, bytes]) -> None:
        with trusting_nothing():
            self._set_up_from(unpack(state[1], "world"), state[0])

    # Pickles hold the names of these two methods, so they must never change.

    def _unpickle_agent(self, slot: int, id: int) -> Agent:
        agent: Agent = self._handles.agent(slot, id)
        return agent

    def _unpickle_group(self, slots: list[int], id: int | None) -> Group:
        return Group(self._handles, np.array(slots, np.int32), id)
