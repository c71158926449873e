"""The handle through which a game sees and orders one agent."""

from collections.abc import Mapping
from operator import methodcaller
from types import MappingProxyType
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from navkit.errors import InputError
from navkit.fields.cache import FieldCache
from navkit.fields.flow_field import FlowField
from navkit.geometry.arguments import FloatArray, Point, PointLike
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.scheduler.lock import synchronized
from navkit.steering.command.orders import Orders
from navkit.steering.handles import AgentHandle, HandleTable
from navkit.steering.params import set_params
from navkit.steering.states import EventKind
from navkit.steering.step.crowd import Crowd


@synchronized
class Agent(AgentHandle):
    """A disc that walks. It comes from `World.add_agent`; once removed, using it raises."""

    _handles: "Handles"

    def follow(self, target: "Agent", *, distance: float = 0) -> None:
        """Keep within `distance` of another agent's centre, or all but touch it if that is more."""
        if target is self:
            raise InputError("an agent cannot follow itself")
        self._handles.follow([self._living_slot()], target, distance)

    def teleport(self, position: PointLike) -> None:
        """Put it down at the nearest place where it fits. It plans afresh from there."""
        self._handles.orders.teleport(self._slot, self._serial, position)

    def finish_link(self) -> None:
        """Put it down at the far end of the link that it is on."""
        self._handles.orders.finish_link(self._slot, self._serial)

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("_unpickle_agent", self._slot, self._serial), (self._handles.world,)

    @property
    def path(self) -> Path | None:
        """The whole path that it follows or has finished, from where it was planned.

        On a field, it is the way from where it stands, which takes a search to read.
        """
        path, field = self._course()
        if field is None:
            return cast(Path | None, path)
        map: Map = self._handles.fields.map
        return map.find_path(
            self.position, self.waypoints[0], radius=self.radius, costs=self.costs, partial=True
        )

    @property
    def costs(self) -> Mapping[str, float]:
        """What areas cost this agent, by name, where that is not their own cost. It can be set."""
        return MappingProxyType(self._costs())

    @costs.setter
    def costs(self, costs: Mapping[str, float] | None) -> None:
        self._handles.orders.set_costs(np.array([self._living_slot()], np.int32), costs)

    @property
    def field(self) -> FlowField | None:
        """The field that it follows, as far as that has spread."""
        _, field = self._course()
        return None if field is None else FlowField(field)

    @property
    def waypoints(self) -> list[Point]:
        """The goal that it is heading for, and then those in its queue."""
        return self._handles.orders.waypoints(self._slot, self._serial)

    @property
    def constraints(self) -> FloatArray:
        """ORCA's half-planes in the latest step, for drawing.

        A row `(x, y, offset)` allows the velocities `v` for which `dot((x, y), v) >= offset`.
        """
        return np.reshape(self._handles.crowd.constraints(self._slot, self._serial), (-1, 3))

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Agent {self._serial}, removed>"
        where = ", ".join(f"{number:.6g}" for number in self.position)
        return f"<Agent {self._serial} at ({where}), {self.state.name}>"


class Event(NamedTuple):
    """Something that happened to an agent during a tick."""

    kind: EventKind
    agent: Agent


class Handles(HandleTable):
    """What a world's agents and groups share."""

    def __init__(self, orders: Orders, crowd: Crowd, fields: FieldCache) -> None:
        super().__init__(orders, Agent)
        self.crowd, self.fields, self.up = crowd, fields, fields.map._backend.up
        self.lock = fields.map._lock
        self.world: Any = None  # that a copy of a handle belongs to a copy of

    def slot_of(self, agent: Agent, name: str) -> int:
        if not isinstance(agent, Agent) or agent._handles is not self:
            raise InputError(f"{name} must be an agent of this world, not {agent!r}")
        return agent._living_slot()

    def follow(self, slots: ArrayLike, target: Agent, distance: float) -> None:
        self.orders.follow(np.asarray(slots, np.int32), self.slot_of(target, "target"), distance)

    def configure(self, slots: ArrayLike, checked: Mapping[str, Any]) -> None:
        for name, values in checked.items():
            set_params(self.pool, np.asarray(slots, np.int32), name, values)
