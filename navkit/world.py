"""A map, its agents and its waiting requests, advanced by one call a frame."""

import math
import os
import reprlib
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self, TypeVar, Unpack

import numpy as np

from navkit.errors import InputError, NavkitError
from navkit.fields.cache import FieldCache, FieldRequest
from navkit.fields.flow_field import FlowField
from navkit.formats.files import blaming, read_bytes
from navkit.geometry.arguments import (
    IntArray,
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
from navkit.graphs.puzzles.solving import Successors, solve_request
from navkit.graphs.route import Route
from navkit.map.map import Map
from navkit.map.prepare import PrepareRequest
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathRequest
from navkit.map.saving.archive import Document, pack, trusting_nothing, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, read_map
from navkit.pacing import EditPacer
from navkit.saving.checksum import checksum_of
from navkit.saving.memento import Checkpoint, WorldParts
from navkit.saving.world_file import describe_world, fill_world, roll_back, take_checkpoint
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import Job, Scheduler, Work, check_callback
from navkit.scheduler.rewinding import Rewindable
from navkit.scheduler.sharing import synchronized
from navkit.search.replanner import Replanner, ReplanRequest
from navkit.steering.agents import Agent, Event, Handles
from navkit.steering.command.orders import Orders
from navkit.steering.groups import AllAgents, Group, group_of
from navkit.steering.plan.invalidation import PathInvalidator
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool
from navkit.steering.settings import Settings, checked_settings
from navkit.steering.spawner import Spawner
from navkit.steering.states import EventKind
from navkit.steering.step.crowd import Crowd
from navkit.steering.step.obstacle_guard import ObstacleGuard

Result = TypeVar("Result")

LONGEST_MEASURED_DT = 0.1  # a pause or a breakpoint should not fling everyone forward
ENDLESS = 1 << 62
SHORTEST_DT = 1e-9
# The end of a budget is left for the last slice to overrun into, and for the report.
WIND_DOWN_SHARE, LONGEST_WIND_DOWN = 0.03, 50e-6
# Steering leaves this much of the budget to waiting plans. If it overruns, they get it on top,
# unless a dear edit is the cause.
MIN_PLANNING_SHARE = 0.1
MAX_WORKERS = 64
# Second thoughts take what other planning leaves, but go first in one tick of this many.
TICKS_PER_EARLY_REVIEW = 4


class TickReport(NamedTuple):
    elapsed_ms: float
    pending: int
    """Unfinished work: requests, edits, fields, and agents that wait for a path or a better one."""
    avoided: float
    """The share of moving agents whose avoidance was solved afresh."""
    events: list[Event]


def _allowance(budget_ms: float | None, work: int | None, dt: float | None) -> tuple[int, float]:
    """The units of work and the seconds that a tick may take."""
    if (budget_ms is None) == (work is None):
        raise InputError("tick takes either budget_ms or work, and not both")
    if work is None:
        if isinstance(budget_ms, float) and budget_ms == math.inf:
            return ENDLESS, math.inf
        return ENDLESS, as_number(budget_ms, "budget_ms", -LARGEST_NUMBER) / 1000
    if dt is None:
        raise InputError("tick(work=) needs dt too: a clock would make it unrepeatable")
    return max(as_count(work, "work", -ENDLESS), 1), math.inf


@synchronized
class World:
    """Owns no loop: call `tick` once a frame.

    `max_requests_per_tick` caps how many requests finish, and so call back, in one tick.
    `workers` threads share the steering of large crowds, with the same result as one. Without
    `moves_agents`, ticks only set velocities, and the game sets the positions.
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
        self._most_requests = (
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
        self._optimizer = PathOptimizer(orders)
        searchers = self._planner, self._optimizer, self._scheduler
        self._pacer = EditPacer(map._editor, self._pool, *searchers)
        invalidator = PathInvalidator(
            orders, self._planner, self._optimizer, self._listener.changes
        )
        self._parts = WorldParts(
            map,
            invalidator,
            self._crowd,
            self._fields,
            self._scheduler,
            self._planner,
            self._handles,
            self._end_round,
        )
        self._handles.world = self
        self._settings = {
            "max_requests_per_tick": None if max_requests_per_tick is None else self._most_requests,
            "workers": workers,
            "moves_agents": bool(moves_agents),
        }
        self._everyone: Group | None = None
        self._last_tick: float | None = None
        self._is_ticking = False

    @property
    def map(self) -> Map:
        return self._map

    @property
    def agents(self) -> Group:
        """Everyone who is in the world now, in the order added."""
        if self._everyone is None:
            self._everyone = AllAgents(self._handles)
        return self._everyone

    def add_agent(
        self,
        position: PointLike,
        *,
        radius: float,
        max_speed: float,
        costs: Mapping[str, float] | None = None,
        **settings: Unpack[Settings],
    ) -> Agent:
        """A body that would overlap a wall is put at the nearest place where it fits."""
        checked = checked_settings(settings, 1, self._map._backend.up) if settings else None
        with self._lock:
            agent: Agent = self._spawner.add_one(position, radius, max_speed, costs)
            if checked:
                self._handles.configure([agent._slot], checked)
            self._everyone = None
        return agent

    def add_agents(
        self,
        positions: PointsLike,
        *,
        radius: float | Iterable[float],
        max_speed: float | Iterable[float],
        costs: Mapping[str, float] | None = None,
        **settings: Unpack[Settings],
    ) -> Group:
        """`radius`, `max_speed` and each setting are one value, or one for each agent."""
        points = as_points(positions, "positions", up=self._map._backend.up)
        radii = as_sizes(radius, "radius", len(points))
        speeds = as_sizes(max_speed, "max_speed", len(points), zero_allowed=True)
        checked = checked_settings(settings, len(points), self._map._backend.up)
        slots = self._spawner.add(points, radii, speeds, costs)
        self._handles.configure(slots, checked)
        self._everyone = None
        id = int(self._pool.table["serial"][slots[0]]) if len(slots) else None
        self._pool.params_table["group"][slots] = id or 0
        return Group(self._handles, slots, id)

    def group(self, agents: Iterable[Agent]) -> Group:
        """Any selection of this world's agents, in the order given and without repeats."""
        return group_of(self._handles, agents)

    def request_path(
        self,
        start: PointLike,
        goal: PointLike,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Path]], object] | None = None,
        radius: float = 0,
        algorithm: str = "auto",
        weight: float = 1,
        costs: Mapping[str, float] | None = None,
        partial: bool = False,
        smooth: bool = False,
        heuristic: str = "auto",
        anytime: bool = False,
    ) -> Job[Path]:
        """`find_path`, spread over ticks. Higher `priority` goes first; `on_done` gets the job.

        An `anytime` request has a path in `best_so_far` early, and improves it until it is done.
        """
        self._map._editor.end_preview()
        options = self._map._queries.options(
            radius, algorithm, weight, costs, partial, smooth, heuristic
        )
        job = self._submit(PathRequest(start, goal, options, anytime), priority, on_done)
        options.query_filter.keep()
        return job

    def request_flow_field(
        self,
        goals: PointLike | PointsLike | Shape,
        *,
        priority: float = 0,
        on_done: Callable[[Job[FlowField]], object] | None = None,
        radius: float = 0,
        costs: Mapping[str, float] | None = None,
        algorithm: str = "auto",
    ) -> Job[FlowField]:
        """`flow_field`, spread over ticks. It shares its work with orders and requests alike."""
        request = FieldRequest(self._fields, goals, radius, costs, algorithm)
        return self._submit(request, priority, on_done)

    def request_prepare(
        self, *, priority: float = -1, on_done: Callable[[Job[None]], object] | None = None
    ) -> Job[None]:
        """The map's `prepare`, spread over ticks. By default it yields to other requests."""
        return self._submit(PrepareRequest(self._map), priority, on_done)

    def request_route(
        self,
        graph: Graph,
        start: Hashable,
        goal: Hashable,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Route]], object] | None = None,
        **options: Any,
    ) -> Job[Route]:
        """`graph.find_path`, or with `anytime=True` its `anytime_paths`, spread over ticks."""
        work = Rewindable(lambda: route_request(graph, start, goal, **options))
        return self._submit(work, priority, on_done, is_external=True)

    def request_solve(
        self,
        start: Hashable,
        goal: Hashable | Callable[[Any], object],
        successors: Successors,
        *,
        priority: float = 0,
        on_done: Callable[[Job[Route]], object] | None = None,
        **options: Any,
    ) -> Job[Route]:
        """`navkit.solve`, with the same options, spread over ticks."""
        work = Rewindable(lambda: solve_request(start, goal, successors, **options))
        return self._submit(work, priority, on_done, is_external=True)

    def request_replan(
        self,
        replanner: Replanner[Result],
        *,
        priority: float = 0,
        on_done: Callable[[Job[Result]], object] | None = None,
    ) -> Job[Result]:
        """The replanner's `path`, with its repair spread over ticks."""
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
        """Move the agents by `dt` seconds, then plan for what is left of `budget_ms`.

        Without `dt`, it is the time since the last tick, up to 0.1 s. `work` in place of
        `budget_ms` counts planning in node expansions, so that a run repeats to the bit.
        """
        began = time.perf_counter()
        units, seconds = _allowance(budget_ms, work, dt)
        if dt is None:
            dt = 0 if self._last_tick is None else min(began - self._last_tick, LONGEST_MEASURED_DT)
        dt = as_number(dt, "dt")
        if self._is_ticking:
            raise NavkitError("tick was called during a tick, from a callback")
        self._last_tick, self._is_ticking = began, True
        try:
            with self._map._editor.working():
                self._scheduler.set_external_apart(work is not None)
                if work is None:
                    self._pacer.by_clock(began, seconds)
                else:
                    units = self._pacer.by_work(units)
                avoided = self._steer(dt, began, seconds) if dt >= SHORTEST_DT else 1.0
                self._parts.events += [
                    Event(EventKind(kind), self._handles.agent(slot, serial))
                    for slot, serial, kind in self._pool.take_events()
                ]
                self._plan(units, began, seconds)
                pending_repairs = len(self._fields.pending_repairs())
        finally:
            self._is_ticking = False
        # Events outlive a callback's exception, and come with the next report.
        reported, self._parts.events = self._parts.events, []
        pending = len(self._scheduler) - self._parts.is_planning
        pending += self._planner.waiting + self._optimizer.waiting
        pending += pending_repairs
        pending += len(self._map._editor.edit_queue) if self._map._backend.has_queued_edits else 0
        return TickReport((time.perf_counter() - began) * 1000, pending, avoided, reported)

    def _steer(self, dt: float, began: float, seconds: float) -> float:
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
        """Agents' own plans take their turn among the requests, a round at a time."""
        if not self._parts.is_planning and self._planner.waiting:
            self._parts.is_planning = True
            self._planner.begin_round()
            self._scheduler.submit(self._planner, on_done=self._end_round, is_capped=False)

    def _end_round(self, job: Job[None]) -> None:
        self._parts.is_planning = False
        self._queue_planner()
        job.result()

    def _plan(self, units: int, began: float, seconds: float) -> None:
        self._queue_planner()
        if not (self._scheduler or self._optimizer.waiting or self._fields.pending_repairs()):
            return
        deadline = began + seconds - min(WIND_DOWN_SHARE * seconds, LONGEST_WIND_DOWN)
        if not self._pacer.has_overrun:
            deadline = max(deadline, time.perf_counter() + MIN_PLANNING_SHARE * seconds)
        budget = Budget(units, deadline)
        budget.edits_can_wait = self._pacer.edits_can_wait
        self._parts.reviews += self._optimizer.waiting > 0
        if self._parts.reviews % TICKS_PER_EARLY_REVIEW == 0:
            self._optimizer.run(budget)
        if self._scheduler:
            self._scheduler.run(
                budget, self._most_requests, self._map._editor.edit_queue.answerable
            )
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
        return take_checkpoint(self._parts)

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
        roll_back(self._parts, checkpoint)
        self._everyone = None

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
        for job in (*self.jobs, *self._parts.lost_jobs.values()):
            if isinstance(id, Integral) and job.id == id:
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
