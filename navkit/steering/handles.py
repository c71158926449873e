"""The compiled part of `Agent`, and the table that gives each agent one handle for life.

What a game reads or sets on every agent in every frame is here, where a call costs least. The rest
of `Agent` is in `agents`.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeAlias

import cython
import numpy as np

from navkit.fields.field import Field
from navkit.geometry.arguments import AreaCosts, Number, Point, PointLike
from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.vectors import dot, unit
from navkit.map.core import MapCore
from navkit.map.links import Link
from navkit.map.query.path import Path
from navkit.map.things import GoalLike, is_thing, read_thing
from navkit.native import Bool, Ints, Readable, i32, i64, kernel
from navkit.scheduler.lock import MapLock
from navkit.steering.command.orders import Orders
from navkit.steering.group_order import OrderTerms
from navkit.steering.params import as_radius, checked_param, set_param
from navkit.steering.pool import AgentPool
from navkit.steering.refit import check_room, set_radii
from navkit.steering.state_machine import remove_agent, stop_agent
from navkit.steering.states import AgentState
from navkit.vehicles.request import as_any_heading

if TYPE_CHECKING:
    from navkit.steering.agents import Agent

# Like `Number`, these keep Cython from converting an argument before it has been checked.
Flag: TypeAlias = bool
Bits: TypeAlias = int

AGENT_STATES = tuple(AgentState)
PLAIN_TERMS: Final[OrderTerms] = (None, 0.0, 0.0)  # those of most orders
ZERO: Final[Number] = 0  # a Python object, so that the default can be recognised by identity


@kernel
class AgentHandle:
    """The compiled base class of `Agent`: a slot of the pool, and the serial of its agent."""

    pool: AgentPool
    orders: Orders
    _slot: Readable[i32]
    _serial: Readable[i64]
    _handles: Readable[HandleTable]
    _lock: Readable[MapLock]  # reading one value needs no lock

    def __cinit__(self, handles: HandleTable) -> None:
        self._handles, self.pool, self.orders = handles, handles.pool, handles.orders
        self._lock = self.pool.backend.lock

    @kernel(public=True)
    def _living_slot(self) -> i32:
        return self.pool.checked_slot(self._slot, self._serial)

    def move_to(
        self,
        goal: GoalLike,
        *,
        stop_distance: Number = 0,
        queue: Flag = False,
        heading: PointLike | None = None,
    ) -> None:
        """Order the agent to walk to a point or up to a thing, or as near as it can.

        The path is found during the next ticks, and the agent is `PLANNING` until then. Repeating
        an order changes nothing, unless the agent has been pushed away from where it arrived. A
        `controlled` agent ignores orders.

        Args:
            goal: `(x, y)`, or `(x, y, z)` on a 3D mesh. Or a thing: an `Obstacle`, an `Area` or a
                shapely geometry, which the agent goes to touch where it soonest can.
            stop_distance: The agent arrives with this much of the walk left, in map units. At a
                thing, it is the gap that is left between the two.
            queue: Start this order after the earlier ones, and not at once. Only the last queued
                order ends in `ARRIVED`.
            heading: The direction that it is to face when it arrives. By default, any. A car
                drives so as to end that way, and any other agent turns at its goal.

        Raises:
            InputError: An argument is not valid, or the agent has been removed.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> guard = world.add_agent((2, 5), radius=0.5, max_speed=3)
            >>> guard.move_to((18, 5))
            >>> guard.move_to((2, 8), queue=True)
            >>> guard.waypoints
            [(18.0, 5.0), (2.0, 8.0)]
        """
        terms = PLAIN_TERMS
        if stop_distance is not ZERO:
            terms = (None, 0.0, as_number(stop_distance, "stop_distance"))
        is_queued: Bool = queue is not False and as_flag(queue, "queue")
        facing = as_any_heading(heading, "heading", self.pool.backend.up)
        if type(goal) is not tuple and is_thing(goal):
            with self._lock:
                slots, thing = (
                    np.array([self._living_slot()], np.int32),
                    read_thing(self._handles.map, goal),
                )
                self.orders.send_to_thing(slots, thing, terms[2], is_queued, (facing.x, facing.y))
            return
        point = as_position(goal, "goal", self.pool.backend.up)
        self._lock.acquire()  # a `with` would take as long as the order
        try:
            self.orders.send(self._living_slot(), point, terms, is_queued, facing)
        finally:
            self._lock.release()

    def push(self, offset: PointLike) -> None:
        """Knock the agent back at once. It slides along walls, and keeps its orders.

        Other bodies do not stop it, and make room afterwards. For a smooth knock-back, push a
        little in each frame. An agent that is paused or on a link does not move.

        Args:
            offset: How far to move it, in map units. On a 3D mesh the height is ignored.

        Raises:
            InputError: The offset is not a vector, or the agent has been removed.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> orc = world.add_agent((17, 5), radius=0.5, max_speed=3)
            >>> orc.push((6, 1))
            >>> orc
            <Agent 1 at (19.5, 6), IDLE>
        """
        move = as_position(offset, "offset", self.pool.backend.up).point
        with self._lock:
            self.orders.relocations.push(self._living_slot(), move)

    def stop(self) -> None:
        """Cancel all orders and stand still. The agent still steps aside for others."""
        with self._lock:
            stop_agent(self.pool, self._living_slot())

    def hold(self) -> None:
        """Stop, and let no other agent push this one until its next order."""
        with self._lock:
            self.orders.hold(self._living_slot())

    def remove(self) -> None:
        """Take the agent out of its world. Using it afterwards raises `InputError`."""
        self._lock.acquire()
        try:
            remove_agent(self.pool, self._living_slot())
        finally:
            self._lock.release()

    @property
    def id(self) -> int:
        """A number that no other agent of this world has. `World.find_agent` takes it.

        It stays the same in a restored world.
        """
        return self._serial

    @property
    def is_removed(self) -> bool:
        """Whether the agent has been removed from its world."""
        return not self.pool.is_alive(self._slot, self._serial)

    @property
    def position(self) -> Point:
        """The agent's centre: `(x, y)`, or `(x, y, z)` on a 3D mesh.

        Set it when the game has moved the body a little, such as by physics or the player's input.
        The agent keeps to its path. After a jump, as through a wall or to another floor, it plans
        again. `teleport` also moves it clear of walls.
        """
        return point_of(self.pool.place_of(self._living_slot()), self.pool.backend.up)

    @position.setter
    def position(self, position: PointLike) -> None:
        place = as_position(position, "position", self.pool.backend.up)
        with self._lock:
            self.orders.relocations.place(self._living_slot(), place)

    @property
    def velocity(self) -> Point:
        """The agent's velocity in the latest tick, in map units a second."""
        velocity = self.pool.agents[self._living_slot()].velocity
        climb = dot(velocity, self.pool.params[self._slot].footing.gradient)
        return point_of(Position(velocity, climb), self.pool.backend.up)

    @property
    def heading(self) -> Point:
        """The direction that the agent faces, as a unit vector. It can be set.

        It follows the walk smoothly, and stays as it is while the agent stands.
        """
        heading = unit(self.pool.agents[self._living_slot()].heading)
        return point_of(Position(heading, 0), self.pool.backend.up)

    @heading.setter
    def heading(self, direction: PointLike) -> None:
        self._set("heading", direction)

    @property
    def state(self) -> AgentState:
        """What the agent is doing."""
        return AGENT_STATES[self.pool.agents[self._living_slot()].state]

    @property
    def radius(self) -> float:
        """The radius of the agent's disc, in map units. It can be set.

        The agent then moves clear of walls and plans again. If it would fit nowhere on the map,
        that raises `InputError`.
        """
        return self.pool.agents[self._living_slot()].radius

    @radius.setter
    def radius(self, radius: Number) -> None:
        radii = np.array([as_radius(radius)])
        with self._lock:
            slots = np.array([self._living_slot()], np.int32)
            check_room(self.pool, slots, radii)
            set_radii(self.pool, slots, radii)

    @property
    def link(self) -> Link | None:
        """The link that the agent is on, or None unless its state is `ON_LINK`."""
        return self.pool.links_in_use.get(self._living_slot())

    @property
    def max_speed(self) -> float:
        """The top speed, in map units a second. It can be set; at 0 the agent cannot be pushed."""
        return self.pool.params[self._living_slot()].max_speed

    @max_speed.setter
    def max_speed(self, speed: Number) -> None:
        self._set("max_speed", speed)

    @property
    def max_acceleration(self) -> float:
        """In map units a second squared, and infinite by default. It can be set.

        With a limit, the agent also brakes for its goal. Walls and contacts still stop it at once.
        """
        return self.pool.params[self._living_slot()].max_acceleration

    @max_acceleration.setter
    def max_acceleration(self, limit: Number) -> None:
        self._set("max_acceleration", limit)

    @property
    def max_turn_rate(self) -> float:
        """In radians a second, and infinite by default. It can be set.

        With a limit, the agent walks only the way that it faces, unless it is pushed.
        """
        return self.pool.params[self._living_slot()].max_turn_rate

    @max_turn_rate.setter
    def max_turn_rate(self, limit: Number) -> None:
        self._set("max_turn_rate", limit)

    @property
    def turning_radius(self) -> float:
        """That of the tightest circle which its centre can drive, in map units. It can be set.

        It is 0 by default, and the agent then turns on the spot. Above 0 the agent is a car: it
        moves only the way that it faces, nobody can push it, and it takes no links. It has no
        effect while the agent flies.
        """
        return self.pool.params[self._living_slot()].turning_radius

    @turning_radius.setter
    def turning_radius(self, radius: Number) -> None:
        self._set("turning_radius", radius)

    @property
    def reverses(self) -> bool:
        """Whether a car may drive backward, at half speed. False by default. It can be set."""
        return self.pool.params[self._living_slot()].reverses != 0

    @reverses.setter
    def reverses(self, reverses: Flag) -> None:
        self._set("reverses", reverses)

    @property
    def priority(self) -> float:
        """Any number, 0 by default. It can be set.

        Of two agents, the one with the lower priority makes way, and walks round the other if that
        one is standing.
        """
        return self.pool.params[self._living_slot()].priority

    @priority.setter
    def priority(self, priority: Number) -> None:
        self._set("priority", priority)

    @property
    def layers(self) -> int:
        """The layers that the agent is on, as up to 31 bits. It is 1 by default, and can be set."""
        return self.pool.params[self._living_slot()].layers

    @layers.setter
    def layers(self, bits: Bits) -> None:
        self._set("layers", bits)

    @property
    def avoids(self) -> int:
        """The layers that the agent keeps clear of, as bits. It is all by default, and can be set.

        The agent avoids another if `agent.avoids & other.layers` is not zero.
        """
        return self.pool.params[self._living_slot()].avoids

    @avoids.setter
    def avoids(self, bits: Bits) -> None:
        self._set("avoids", bits)

    @property
    def controlled(self) -> bool:
        """Whether the game alone moves the agent. It is False by default, and can be set.

        Set a controlled agent's `position` before each tick. navkit never moves it, and ignores its
        orders. Other agents avoid it, and can `follow` it.
        """
        return self.pool.params[self._living_slot()].controlled != 0

    @controlled.setter
    def controlled(self, is_controlled: Flag) -> None:
        self._set("controlled", is_controlled)

    @property
    def paused(self) -> bool:
        """Whether the agent is stopped for now, as when it is stunned. It can be set.

        A paused agent stands, and nothing can push it. It keeps its state and its orders, takes new
        ones, and goes on when this is False again.
        """
        return self.pool.params[self._living_slot()].paused != 0

    @paused.setter
    def paused(self, is_paused: Flag) -> None:
        self._set("paused", is_paused)

    @property
    def flies(self) -> bool:
        """Whether the agent ignores walls, areas and links, and meets only other fliers.

        It is False by default. Set it to take off, or to land on the nearest ground.
        """
        return self.pool.params[self._living_slot()].flies != 0

    @flies.setter
    def flies(self, flies: Flag) -> None:
        self._set("flies", flies)

    @kernel(gil=True)
    def _set(self, name: str, value: object) -> None:
        checked = checked_param(name, value, self.pool.backend.up)
        with self._lock:
            set_param(self.pool, self._living_slot(), name, checked)

    def _course(self) -> tuple[Path | None, Field | None]:
        """The agent's path and its field. At most one of them is not None."""
        return self.pool.paths[self._living_slot()], self.pool.fields[self._slot]

    def _costs(self) -> AreaCosts:
        return self.pool.filters.costs_of(self.pool.agents[self._living_slot()].filter_id)


@kernel
class HandleTable:
    """Gives each agent one handle object for life, so that a game can use it as a key."""

    pool: Readable[AgentPool]
    orders: Readable[Orders]
    map: MapCore
    handle_class: Callable[..., Agent]
    # The handle of each slot's latest agent, once it has been asked for.
    by_slot: list[Agent | None]
    # By slot and serial: the handles of removed agents, which a rollback may bring back.
    retired: dict[tuple[int, int], weakref.ref[Agent]]
    max_retired: i64  # dead references are swept out when `retired` grows past this

    def __init__(self, orders: Orders, map: MapCore, handle_class: Callable[..., Agent]) -> None:
        self.map = map
        self.pool, self.orders, self.handle_class = orders.pool, orders, handle_class
        self.by_slot, self.retired = [], {}

    @kernel(public=True)
    def agent(self, slot: i32, serial: i64) -> Agent:
        """The handle of an agent, which may have been removed."""
        known = self.by_slot[slot] if 0 <= slot < len(self.by_slot) else None
        if known is not None and cython.cast(AgentHandle, known)._serial == serial:
            return known
        reference = self.retired.get((slot, serial)) if self.retired else None
        agent = (reference and reference()) or self._new_handle(slot, serial)
        if self.pool.is_alive(slot, serial):
            while len(self.by_slot) <= slot:
                self.by_slot.append(None)
            self.by_slot[slot] = agent
            if known is not None:
                reference, known = weakref.ref(known), None
                self._retire(reference)
        return agent

    @kernel(gil=True)
    def _new_handle(self, slot: i32, serial: i64) -> Agent:
        agent = self.handle_class(self)
        handle: AgentHandle = agent
        handle._slot, handle._serial = slot, serial
        return agent

    @kernel(public=True)
    def agent_in(self, slot: i32) -> Agent:
        """The handle of the agent that is in this slot now."""
        return self.agent(slot, self.pool.agents[slot].serial)

    def agents(self, slots: Ints) -> list[Agent]:
        return [self.agent_in(slots[row]) for row in range(slots.shape[0])]

    @kernel(gil=True)
    def _retire(self, reference: weakref.ref[Agent]) -> None:
        agent: AgentHandle | None = reference()
        if agent is None:  # the game did not hold it
            return
        if len(self.retired) > self.max_retired:
            self.retired = {key: held for key, held in self.retired.items() if held()}
            self.max_retired = 2 * len(self.retired) + 64
        self.retired[agent._slot, agent._serial] = reference
