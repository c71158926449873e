"""The public `Agent`, through which a game sees and orders one agent, and its `Event`s."""

from collections.abc import Mapping
from operator import methodcaller
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navkit.errors import InputError
from navkit.fields.cache import FieldCache
from navkit.fields.flow_field import FlowField
from navkit.geometry.arguments import AreaCosts, FloatArray, Point, PointLike
from navkit.map.map import Map
from navkit.map.query.path import Path
from navkit.scheduler.lock import synchronized
from navkit.steering.command.orders import Orders
from navkit.steering.handles import AgentHandle, HandleTable
from navkit.steering.params import set_params
from navkit.steering.records import RecordArray
from navkit.steering.refit import set_costs
from navkit.steering.states import EventKind
from navkit.steering.step.crowd import Crowd


@synchronized
class Agent(AgentHandle):
    """A disc that walks to its goals, round walls and other agents. Get one from `World.add_agent`.

    Each agent is one object for life, so it can be a dictionary key. Once it has been removed,
    everything but `id` and `is_removed` raises `InputError`.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
        >>> agent = world.add_agent((2, 5), radius=0.5, max_speed=3)
        >>> agent.move_to((8, 5))
        >>> while agent.state != navkit.AgentState.ARRIVED:
        ...     report = world.tick(budget_ms=2, dt=1 / 60)
        >>> agent
        <Agent 1 at (8, 5), ARRIVED>
    """

    _handles: "Handles"

    def follow(self, target: "Agent", *, distance: float = 0) -> None:
        """Order the agent to stay near another agent, and to rest when that one does.

        The order lasts until the next one, or until the target is removed, which raises a
        `TARGET_LOST` event. Followers spread round a target that stands, each where it sees it.

        Args:
            target: Another agent of the same world.
            distance: How near to keep to the target's centre, in map units. The agent leaves a
                quarter of its radius between the two bodies.

        Raises:
            InputError: The target is this agent, is removed or belongs to another world, or the
                distance is negative.
        """
        if target is self:
            raise InputError("an agent cannot follow itself")
        self._handles.follow([self._living_slot()], target, distance)

    def teleport(self, position: PointLike) -> None:
        """Put the agent down at the nearest place to `position` where it fits.

        The agent keeps its orders and plans again from there, also if it was at `NO_PATH`. One that
        had `ARRIVED` becomes `IDLE`.

        Args:
            position: `(x, y)`, or `(x, y, z)` on a 3D mesh.

        Raises:
            InputError: The position is not a point, or the agent fits nowhere on the map.
        """
        self._handles.orders.relocations.teleport(self._slot, self._serial, position)

    def finish_link(self) -> None:
        """Put the agent down at the far end of the link that it is on.

        An agent waits on a `manual` link until the game calls this, such as after a jump's
        animation.

        Raises:
            InputError: The agent is not on a link.
        """
        self._handles.orders.finish_link(self._slot, self._serial)

    def __reduce__(self) -> tuple[object, ...]:
        return methodcaller("_unpickle_agent", self._slot, self._serial), (self._handles.world,)

    @property
    def path(self) -> Path | None:
        """The whole path that the agent follows or has finished, or None if it has none.

        The path starts where it was planned. For an agent on a flow field it starts where the agent
        stands, and reading it takes a search.
        """
        path, field = self._course()
        if field is None:
            return path
        map: Map = self._handles.fields.map
        return map.find_path(
            self.position, self.waypoints[0], radius=self.radius, costs=self.costs, partial=True
        )

    @property
    def costs(self) -> AreaCosts:
        """The costs of areas for this agent, by name, where they replace the areas' own.

        The mapping is read-only: assign a new one, or None, to change it. An area of infinite cost
        is a wall to the agent. An agent that is under way plans again.
        """
        return MappingProxyType(self._costs())

    @costs.setter
    def costs(self, costs: AreaCosts | None) -> None:
        set_costs(self._handles.pool, np.array([self._living_slot()], np.int32), costs)

    @property
    def field(self) -> FlowField | None:
        """The flow field that the agent follows, as far as it has spread, or None."""
        _, field = self._course()
        return None if field is None else FlowField(field)

    @property
    def waypoints(self) -> list[Point]:
        """The goal that the agent is heading for, and then its queued goals. Empty if it rests."""
        return self._handles.orders.waypoints(self._slot, self._serial)

    @property
    def constraints(self) -> FloatArray:
        """ORCA's half-planes for this agent in the latest tick, as an `(n, 3)` array to draw.

        A row `(x, y, offset)` allows the velocities `v` for which `dot((x, y), v) >= offset`.
        """
        return np.reshape(self._handles.crowd.constraints(self._slot, self._serial), (-1, 3))

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Agent {self._serial}, removed>"
        where = ", ".join(f"{number:.6g}" for number in self.position)
        return f"<Agent {self._serial} at ({where}), {self.state.name}>"


class Event(NamedTuple):
    """Something that happened to an agent during a tick. `TickReport.events` lists them.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
        >>> world.add_agent((2, 5), radius=0.5, max_speed=3).move_to((3, 5))
        >>> for frame in range(60):
        ...     for kind, agent in world.tick(work=1000, dt=1 / 60).events:
        ...         print(kind.name, agent.id)
        ARRIVED 1
    """

    kind: EventKind
    """What happened."""
    agent: Agent
    """The agent that it happened to."""


class Handles(HandleTable):
    """The handle table, with the parts of a world that its `Agent`s and `Group`s call."""

    def __init__(self, orders: Orders, crowd: Crowd, fields: FieldCache) -> None:
        super().__init__(orders, fields.map, Agent)
        self.crowd, self.fields, self.up = crowd, fields, fields.map._backend.up
        self.lock = fields.map._lock
        self.world: object = None  # pickling a handle pickles this with it

    def slot_of(self, agent: Agent, name: str) -> int:
        """The slot of an agent that a game has passed as the argument `name`."""
        if not isinstance(agent, Agent) or agent._handles is not self:
            raise InputError(f"{name} must be an agent of this world, not {agent!r}")
        return agent._living_slot()

    def follow(self, slots: ArrayLike, target: Agent, distance: float) -> None:
        self.orders.follow(np.asarray(slots, np.int32), self.slot_of(target, "target"), distance)

    def configure(self, slots: ArrayLike, checked: Mapping[str, RecordArray]) -> None:
        """Store settings that `checked_settings` returned."""
        for name, values in checked.items():
            set_params(self.pool, np.asarray(slots, np.int32), name, values)
