"""The handle through which a game sees and orders one agent."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from navkit._kernels import Crowd, Orders, Path, Roster
from navkit.errors import InputError
from navkit.fields.flow import FlowField
from navkit.fields.requests import FieldCache
from navkit.geometry.arguments import FloatArray, Point, PointLike
from navkit.space.links import Link
from navkit.steering.settings import checked_settings
from navkit.steering.states import AgentState, EventKind

STATES = tuple(AgentState)
Value = TypeVar("Value")


class Setting(Generic[Value]):
    """One of `Settings`, as an attribute that can be read and set at any time."""

    def __init__(self, kind: Callable[[Any], Value]) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, agent: "Agent", owner: type | None = None) -> Value:
        if agent is None:
            return self
        return self._kind(agent._roster.traits_table[self._name][agent._living_slot()])

    def __set__(self, agent: "Agent", value: Value) -> None:
        agent._configure(self._name, value)


class Agent:
    """A disc that walks. It comes from `World.add_agent`; once removed, using it raises."""

    max_acceleration = Setting(float)
    max_turn_rate = Setting(float)
    priority = Setting(float)
    layers = Setting(int)
    avoids = Setting(int)
    controlled = Setting(bool)

    def __init__(self, handles: "Handles", slot: int, serial: int) -> None:
        self._handles, self._roster, self._orders = handles, handles.roster, handles.orders
        self._slot, self._serial = slot, serial

    def move_to(self, goal: PointLike, *, stop_distance: float = 0, queue: bool = False) -> None:
        """Walk to `goal`, or as near as it can. The path is found in the next ticks.

        It arrives with `stop_distance` of the walk left. With `queue`, its earlier orders go first.
        """
        self._orders.send(self._slot, self._serial, goal, stop_distance, queue)

    def follow(self, target: "Agent", *, distance: float = 0) -> None:
        """Keep within `distance` of another agent's centre, or all but touch it if that is more."""
        if target is self:
            raise InputError("an agent cannot follow itself")
        self._handles.follow([self._living_slot()], target, distance)

    def stop(self) -> None:
        """Forget all orders and stand still. It still steps aside for others."""
        self._orders.stop(self._slot, self._serial, False)

    def hold(self) -> None:
        """Stop, and let nobody move it until its next order."""
        self._orders.stop(self._slot, self._serial, True)

    def teleport(self, position: PointLike) -> None:
        """Put it down at the nearest place where it fits. It plans afresh from there."""
        self._orders.teleport(self._slot, self._serial, position)

    def remove(self) -> None:
        self._roster.remove(self._slot, self._serial)

    def finish_link(self) -> None:
        """Put it down at the far end of the link that it is on."""
        self._orders.finish_link(self._slot, self._serial)

    @property
    def link(self) -> Link | None:
        """The link that it is on."""
        link: Link | None = self._roster.link(self._slot, self._serial)
        return link

    @property
    def id(self) -> int:
        """It stays the same in a restored world, whose `find_agent` finds it again."""
        return self._serial

    def __reduce__(self) -> tuple[Any, ...]:
        return _agent_in, (self._handles.world, self._slot, self._serial)

    @property
    def is_removed(self) -> bool:
        return not self._roster.is_alive(self._slot, self._serial)

    @property
    def position(self) -> Point:
        """Setting it says that the game has moved the body a little. It keeps to its course."""
        return self._roster.position(self._slot, self._serial)

    @position.setter
    def position(self, position: PointLike) -> None:
        self._orders.place(self._slot, self._serial, position)

    @property
    def velocity(self) -> Point:
        return self._roster.velocity(self._slot, self._serial)

    @property
    def heading(self) -> Point:
        """The direction that it faces, of unit length. It follows the walk, and can be set."""
        return self._roster.heading(self._slot, self._serial)

    @heading.setter
    def heading(self, direction: PointLike) -> None:
        self._configure("heading", direction)

    @property
    def state(self) -> AgentState:
        return STATES[self._roster.state(self._slot, self._serial)]

    @property
    def radius(self) -> float:
        return self._roster.radius(self._slot, self._serial)

    @property
    def max_speed(self) -> float:
        """In map units a second. It can be set at any time."""
        return self._roster.max_speed(self._slot, self._serial)

    @max_speed.setter
    def max_speed(self, speed: float) -> None:
        self._roster.set_max_speed(self._slot, self._serial, speed)

    @property
    def costs(self) -> Mapping[str, float]:
        """What areas cost this agent, by name, where that is not their own cost. It can be set."""
        return MappingProxyType(self._roster.costs(self._slot, self._serial))

    @costs.setter
    def costs(self, costs: Mapping[str, float] | None) -> None:
        self._roster.set_costs(np.array([self._living_slot()], np.int32), costs)

    @property
    def path(self) -> Path | None:
        """The whole path that it follows or has finished, from where it was planned.

        On a field, it is the way from where it stands, which takes a search to read.
        """
        if self._roster.field(self._slot, self._serial) is not None:
            return self._handles.fields.map.find_path(
                self.position, self.waypoints[0], radius=self.radius, costs=self.costs, partial=True
            )
        path: Path | None = self._roster.path(self._slot, self._serial)
        return path

    @property
    def field(self) -> FlowField | None:
        """The field that it follows, as far as that has spread."""
        field = self._roster.field(self._slot, self._serial)
        return None if field is None else FlowField(field)

    @property
    def waypoints(self) -> list[Point]:
        """The goal that it is heading for, and then those in its queue."""
        return self._orders.waypoints(self._slot, self._serial)

    @property
    def constraints(self) -> FloatArray:
        """ORCA's half-planes in the latest step, for drawing.

        A row `(x, y, offset)` allows the velocities `v` for which `dot((x, y), v) >= offset`.
        """
        return np.reshape(self._handles.crowd.constraints(self._slot, self._serial), (-1, 3))

    def _living_slot(self) -> int:
        return self._roster.living(self._slot, self._serial)

    def _configure(self, name: str, value: object) -> None:
        self._handles.configure(
            [self._living_slot()], checked_settings({name: value}, 1, self._handles.up)
        )

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Agent {self._serial}, removed>"
        where = ", ".join(f"{number:.6g}" for number in self.position)
        return f"<Agent {self._serial} at ({where}), {self.state.name}>"


def _agent_in(world: Any, slot: int, serial: int) -> Agent:
    handles: Handles = world._handles
    return handles.agent(slot, serial)


class Event(NamedTuple):
    """Something that happened to an agent during a tick."""

    kind: EventKind
    agent: Agent


class Handles:
    """Gives each agent one `Agent` object for life, and holds what agents and groups share."""

    def __init__(self, roster: Roster, orders: Orders, crowd: Crowd, fields: FieldCache) -> None:
        self.roster, self.orders, self.crowd, self.fields = roster, orders, crowd, fields
        self.world: Any = None  # that a copy of a handle belongs to a copy of
        self._by_slot: dict[int, Agent] = {}
        self.up = fields.map._ground.up
        self._displaced: WeakValueDictionary[tuple[int, int], Agent] = WeakValueDictionary()

    def agent(self, slot: int, serial: int) -> Agent:
        agent = known = self._by_slot.get(slot)
        if agent is None or agent._serial != serial:
            agent = self._displaced.get((slot, serial)) or Agent(self, slot, serial)
            if not agent.is_removed:
                self._by_slot[slot] = agent
                if known is not None:  # a rollback may bring it back
                    self._displaced[slot, known._serial] = known
        return agent

    def slot_of(self, agent: Agent, name: str) -> int:
        if not isinstance(agent, Agent) or agent._handles is not self:
            raise InputError(f"{name} must be an agent of this world, not {agent!r}")
        return agent._living_slot()

    def follow(self, slots: ArrayLike, target: Agent, distance: float) -> None:
        self.orders.follow(np.asarray(slots, np.int32), self.slot_of(target, "target"), distance)

    def configure(self, slots: ArrayLike, checked: Mapping[str, Any]) -> None:
        if not checked:
            return
        slots = np.asarray(slots, np.int32)
        for name, values in checked.items():
            table = (
                self.roster.table if name in ("heading", "max_speed") else self.roster.traits_table
            )
            column = table[name].view(np.complex128) if name == "heading" else table[name]
            column[slots] = values
        self.orders.refresh(slots)
