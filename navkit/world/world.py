"""`World`, which puts a map, its agents and its requests together and advances them by ticks."""

import math
import os
import reprlib
from collections.abc import Iterable
from typing import Self, Unpack

import numpy as np

from navkit.errors import InputError, NavkitError
from navkit.formats.files import blaming, read_bytes
from navkit.geometry.arguments import (
    AreaCosts,
    IntArray,
    PointLike,
    PointsLike,
    as_count,
    as_path,
    as_points,
    as_sizes,
)
from navkit.geometry.scalars import as_flag
from navkit.map.map import Map
from navkit.map.saving.archive import Document, pack, trusting_nothing, unpack, write_atomically
from navkit.map.saving.map_file import describe_map, read_map
from navkit.saving.checkpoints import Checkpoint
from navkit.saving.checksum import checksum_of
from navkit.saving.world_file import describe_world, fill_world
from navkit.saving.world_parts import WorldParts
from navkit.scheduler.lock import synchronized
from navkit.steering.agents import Agent
from navkit.steering.groups import AllAgents, Group, group_of
from navkit.steering.settings import Settings, checked_settings, fliers_among
from navkit.steering.spawner import Spawner
from navkit.world.requests import Requests
from navkit.world.ticking import Ticker, TickReport

MAX_WORKERS = 64


@synchronized
class World(Requests):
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
        if max_requests_per_tick is not None:
            max_requests_per_tick = as_count(max_requests_per_tick, "max_requests_per_tick", 1)
        workers = as_count(workers, "workers", 1, MAX_WORKERS)
        moves_agents = as_flag(moves_agents, "moves_agents")
        self._settings = {
            "max_requests_per_tick": max_requests_per_tick,
            "workers": workers,
            "moves_agents": moves_agents,
        }
        self._parts = parts = WorldParts(map, workers, moves_agents)
        self._pool, self._handles = parts.pool, parts.handles
        self._handles.world = self
        self._spawner = Spawner(parts.handles, parts.crowd)
        self._ticker = Ticker(parts, max_requests_per_tick or math.inf)
        self._everyone: Group | None = None  # the cached value of `agents`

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
        return self._ticker.tick(budget_ms, dt, work)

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
        if self._ticker.is_ticking:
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
        return checksum_of(self._map, self._pool, self._parts.scheduler)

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
