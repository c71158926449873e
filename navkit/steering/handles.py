"""What a game reads or sets on every agent in every frame, and which object stands for each."""

import weakref
from typing import Any, Final

import cython

from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.vectors import dot, unit
from navkit.native import Bool, Ints, Readable, i32, i64, kernel
from navkit.scheduler.lock import MapLock
from navkit.steering.command.orders import Orders
from navkit.steering.params import checked_param, set_param
from navkit.steering.pool import AgentPool
from navkit.steering.state_machine import remove_agent, stop_agent
from navkit.steering.states import AgentState

AGENT_STATES = tuple(AgentState)
ALL_THE_WAY: Final[tuple[Any, ...]] = (None, 0.0, 0.0)  # the terms of most orders
ZERO: Final[Any] = 0


@kernel
class AgentHandle:
    """The compiled part of `Agent`."""

    pool: AgentPool
    orders: Orders
    _slot: Readable[i32]
    _serial: Readable[i64]
    _handles: Readable[Any]
    _lock: Readable[MapLock]  # a plain reading needs none

    def __cinit__(self, handles: Any) -> None:
        table: HandleTable = handles
        self._handles, self.pool, self.orders = table, table.pool, table.orders
        self._lock = self.pool.backend.lock

    @kernel(public=True)
    def _living_slot(self) -> i32:
        return self.pool.checked_slot(self._slot, self._serial)

    def move_to(self, goal: Any, *, stop_distance: Any = 0, queue: Any = False) -> None:
        """Walk to `goal`, or as near as it can. The path is found in the next ticks.

        It arrives with `stop_distance` of the walk left. With `queue`, its earlier orders go first.
        """
        terms = ALL_THE_WAY
        if stop_distance is not ZERO:
            terms = (None, 0.0, as_number(stop_distance, "stop_distance"))
        is_queued: Bool = queue is not False and as_flag(queue, "queue")
        point = as_position(goal, "goal", self.pool.backend.up)
        self._lock.acquire()  # a `with` would take as long as the order
        try:
            self.orders.send(self._living_slot(), point, terms, is_queued)
        finally:
            self._lock.release()

    def stop(self) -> None:
        """Forget all orders and stand still. It still steps aside for others."""
        with self._lock:
            stop_agent(self.pool, self._living_slot())

    def hold(self) -> None:
        """Stop, and let nobody move it until its next order."""
        with self._lock:
            self.orders.hold(self._living_slot())

    def remove(self) -> None:
        self._lock.acquire()
        try:
            remove_agent(self.pool, self._living_slot())
        finally:
            self._lock.release()

    @property
    def id(self) -> int:
        """It stays the same in a restored world, whose `find_agent` finds it again."""
        return self._serial

    @property
    def is_removed(self) -> bool:
        return not self.pool.is_alive(self._slot, self._serial)

    @property
    def position(self) -> tuple[float, ...]:
        """Setting it says that the game has moved the body a little. It keeps to its course."""
        return point_of(self.pool.place_of(self._living_slot()), self.pool.backend.up)

    @position.setter
    def position(self, position: Any) -> None:
        place = as_position(position, "position", self.pool.backend.up)
        with self._lock:
            self.orders.place(self._living_slot(), place)

    @property
    def velocity(self) -> tuple[float, ...]:
        velocity = self.pool.agents[self._living_slot()].velocity
        climb = dot(velocity, self.pool.params[self._slot].footing.gradient)
        return point_of(Position(velocity, climb), self.pool.backend.up)

    @property
    def heading(self) -> tuple[float, ...]:
        """The direction that it faces, of unit length. It follows the walk, and can be set."""
        heading = unit(self.pool.agents[self._living_slot()].heading)
        return point_of(Position(heading, 0), self.pool.backend.up)

    @heading.setter
    def heading(self, direction: Any) -> None:
        self._set("heading", direction)

    @property
    def state(self) -> AgentState:
        return AGENT_STATES[self.pool.agents[self._living_slot()].state]

    @property
    def radius(self) -> float:
        return self.pool.agents[self._living_slot()].radius

    @property
    def link(self) -> Any:
        """The link that it is on."""
        return self.pool.links_in_use.get(self._living_slot())

    @property
    def max_speed(self) -> float:
        """In map units a second. It can be set at any time, as can the settings below."""
        return self.pool.agents[self._living_slot()].max_speed

    @max_speed.setter
    def max_speed(self, speed: Any) -> None:
        self._set("max_speed", speed)

    @property
    def max_acceleration(self) -> float:
        return self.pool.params[self._living_slot()].max_acceleration

    @max_acceleration.setter
    def max_acceleration(self, limit: Any) -> None:
        self._set("max_acceleration", limit)

    @property
    def max_turn_rate(self) -> float:
        return self.pool.params[self._living_slot()].max_turn_rate

    @max_turn_rate.setter
    def max_turn_rate(self, limit: Any) -> None:
        self._set("max_turn_rate", limit)

    @property
    def priority(self) -> float:
        return self.pool.params[self._living_slot()].priority

    @priority.setter
    def priority(self, priority: Any) -> None:
        self._set("priority", priority)

    @property
    def layers(self) -> int:
        return self.pool.params[self._living_slot()].layers

    @layers.setter
    def layers(self, bits: Any) -> None:
        self._set("layers", bits)

    @property
    def avoids(self) -> int:
        return self.pool.params[self._living_slot()].avoids

    @avoids.setter
    def avoids(self, bits: Any) -> None:
        self._set("avoids", bits)

    @property
    def controlled(self) -> bool:
        return self.pool.params[self._living_slot()].controlled != 0

    @controlled.setter
    def controlled(self, is_controlled: Any) -> None:
        self._set("controlled", is_controlled)

    @kernel(gil=True)
    def _set(self, name: str, value: Any) -> None:
        checked = checked_param(name, value, self.pool.backend.up)
        with self._lock:
            set_param(self.pool, self._living_slot(), name, checked)

    def _course(self) -> tuple[Any, Any]:
        """Its path and its field."""
        return self.pool.paths[self._living_slot()], self.pool.fields[self._slot]

    def _costs(self) -> Any:
        return self.pool.filters.costs_of(self.pool.agents[self._living_slot()].filter_id)


@kernel
class HandleTable:
    """Gives each agent one object for life."""

    pool: Readable[AgentPool]
    orders: Readable[Orders]
    kind: Any
    by_slot: list[Any]
    displaced: dict[Any, Any]  # weak references to removed agents, which a rollback may bring back
    most_displaced: i64

    def __init__(self, orders: Orders, kind: Any) -> None:
        self.pool, self.orders, self.kind = orders.pool, orders, kind
        self.by_slot, self.displaced = [], {}

    @kernel(public=True)
    def agent(self, slot: i32, serial: i64) -> Any:
        known: Any = self.by_slot[slot] if 0 <= slot < len(self.by_slot) else None
        if known is not None and cython.cast(AgentHandle, known)._serial == serial:
            return known
        reference = self.displaced.get((slot, serial)) if self.displaced else None
        agent = (reference and reference()) or self._new_handle(slot, serial)
        if self.pool.is_alive(slot, serial):
            while len(self.by_slot) <= slot:
                self.by_slot.append(None)
            self.by_slot[slot] = agent
            if known is not None:
                reference, known = weakref.ref(known), None
                self._displace(reference)
        return agent

    @kernel(gil=True)
    def _new_handle(self, slot: i32, serial: i64) -> AgentHandle:
        agent: AgentHandle = self.kind(self)
        agent._slot, agent._serial = slot, serial
        return agent

    @kernel(public=True)
    def agent_in(self, slot: i32) -> Any:
        return self.agent(slot, self.pool.agents[slot].serial)

    def agents(self, slots: Ints) -> list[Any]:
        return [self.agent_in(slots[row]) for row in range(slots.shape[0])]

    @kernel(gil=True)
    def _displace(self, reference: Any) -> None:
        agent: AgentHandle = reference()
        if agent is None:  # the game did not hold it
            return
        if len(self.displaced) > self.most_displaced:
            self.displaced = {key: held for key, held in self.displaced.items() if held()}
            self.most_displaced = 2 * len(self.displaced) + 64
        self.displaced[agent._slot, agent._serial] = reference
