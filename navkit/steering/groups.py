"""Many agents, seen and ordered at once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import methodcaller
from typing import Any, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray

from navkit.errors import InputError
from navkit.geometry.arguments import (
    BoolArray,
    FloatArray,
    IntArray,
    PointLike,
    PointsLike,
    as_floats,
    as_points,
)
from navkit.geometry.axes import plan_of, with_heights
from navkit.geometry.scalars import as_flag, as_number
from navkit.scheduler.lock import synchronized
from navkit.steering.agents import Agent, Handles
from navkit.steering.command.formation_layout import FormationLayout, check_formation
from navkit.steering.group_order import GatherOrder
from navkit.steering.settings import Settings, checked_settings

# Up to this many sizes get a field each. More are put in classes, each led by its largest.
MAX_EXACT_SIZES = 4
SIZE_CLASS_RATIO = 1.25
SPACING_IN_RADII = 3


def _size_classes(radii: FloatArray) -> Iterator[tuple[float, BoolArray]]:
    sizes = np.unique(radii)
    ratio = 1 if len(sizes) <= MAX_EXACT_SIZES else SIZE_CLASS_RATIO
    while len(sizes):
        largest = float(sizes[-1])
        yield largest, (radii <= largest) & (radii >= largest / ratio)
        sizes = sizes[sizes < largest / ratio]


@synchronized
class Group(Sequence[Agent]):
    """Agents in the order added. Arrays are copies, and their rows close up after a removal.

    Indexing with a slice, a mask or a list of rows gives another group.
    """

    __slots__ = ("_agents", "_given", "_handles", "_id", "_living", "_lock", "_pool", "_turnover")
    _agents: list[Agent] | None

    def __init__(self, handles: Handles, slots: IntArray, id: int | None = None) -> None:
        self._handles, self._pool, self._id = handles, handles.pool, id
        self._lock = handles.lock
        self._living: IntArray = np.ascontiguousarray(slots, np.int32)
        # A rollback may bring any of them back.
        self._given: tuple[IntArray, IntArray] = self._living, self._pool.all_serials[slots]
        self._agents, self._turnover = None, self._pool.turnover

    @property
    def id(self) -> int | None:
        """For `World.find_group`. None unless the group came from `add_agents`."""
        return self._id

    def __reduce__(self) -> tuple[Any, ...]:
        find = methodcaller("_unpickle_group", self._slots.tolist(), self._id)
        return find, (self._handles.world,)

    @property
    def _slots(self) -> IntArray:
        if self._turnover != self._pool.turnover:
            self._living, self._agents = self._find_living(), None
            self._turnover = self._pool.turnover
        return self._living

    def _find_living(self) -> IntArray:
        slots, serials = self._given
        return np.asarray(slots[self._pool.all_serials[slots] == serials])

    def _members(self) -> list[Agent]:
        if self._agents is None or self._turnover != self._pool.turnover:
            self._agents = self._handles.agents(self._slots)
        return self._agents

    def move_to(
        self,
        goal: PointLike | PointsLike,
        *,
        stop_distance: float = 0,
        queue: bool = False,
        formation: str | None = None,
        spacing: float | None = None,
    ) -> None:
        """Send everyone to one point, or each to its row of an (n, 2) array.

        For one point, they share a field if that is cheaper than a path each. A `formation`
        ("line", "box", "wedge" or "keep") marches there with its members `spacing` apart.
        """
        goals, within = as_floats(goal, "goal"), as_number(stop_distance, "stop_distance")
        queue, is_shared = as_flag(queue, "queue"), goals.ndim < 2 and goals.size > 0
        if is_shared and goals.shape != (3 if self._handles.up else 2,):
            point = "(x, y, z)" if self._handles.up else "(x, y)"
            raise InputError(f"goal must be a point {point} or one for each agent, not {goals}")
        if formation is not None:
            if not is_shared or within > 0:
                raise InputError("a formation takes one goal for all, and no stop_distance")
            self._march(goals, formation, spacing, queue)
        elif spacing is not None:
            raise InputError("spacing is for a formation: name one")
        elif is_shared:
            self._gather(goals, within, queue)
        else:
            goals = as_points(goals, "goal", len(self), up=self._handles.up)
            self._handles.orders.send_all(self._slots, goals, (None, 0.0, within), queue)

    def _gather(self, goal: FloatArray, within: float, queue: bool) -> None:
        radii = self.radii
        gather_radius = float(np.sqrt((radii * radii).sum()))
        filters = self._pool.table["filter_id"][self._slots]
        for filter_id in np.unique(filters):
            alike = self._slots[filters == filter_id]
            for radius, is_member in _size_classes(radii[filters == filter_id]):
                group_order = GatherOrder(goal, radius, int(is_member.sum()), self._handles.fields)
                self._send(alike[is_member], goal, (group_order, gather_radius, within), queue)

    def _march(self, goal: FloatArray, formation: str, spacing: float | None, queue: bool) -> None:
        check_formation(formation, len(self))
        radius = float(self.radii.max(initial=0))
        gap = (
            SPACING_IN_RADII * radius
            if spacing is None
            else as_number(spacing, "spacing", 2 * radius)
        )
        if len(self):
            layout = FormationLayout(formation, self._vectors("position"), gap)
            group_order = self._handles.orders.new_formation(goal, radius, self._slots, layout)
            self._send(self._slots, goal, (group_order, 0.0, 0.0), queue)

    def _send(self, slots: IntArray, goal: FloatArray, terms: object, queue: bool) -> None:
        """The nearest go first: a field reaches them first."""
        offsets = self._pool.table["position"].view(np.complex128)[slots] - complex(
            *plan_of(goal, self._handles.up)
        )
        order = np.argsort(offsets.real**2 + offsets.imag**2, kind="stable")
        self._handles.orders.send_all(slots[order], np.tile(goal, (len(slots), 1)), terms, queue)

    def follow(self, target: Agent, *, distance: float = 0) -> None:
        """See `Agent.follow`. The target may be one of the group."""
        self._handles.follow(self._slots, target, distance)

    def stop(self) -> None:
        self._handles.orders.stop_all(self._slots, False)

    def hold(self) -> None:
        self._handles.orders.stop_all(self._slots, True)

    def remove(self) -> None:
        self._handles.orders.remove_all(self._slots)

    def configure(
        self,
        *,
        max_speed: float | Iterable[float] | None = None,
        costs: Mapping[str, float] | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        """Change any of the settings that `add_agents` takes, but for the radius."""
        changes = settings if max_speed is None else {**settings, "max_speed": max_speed}
        checked = checked_settings(changes, len(self), self._handles.up)
        if costs is not None:
            self._handles.orders.set_costs(self._slots, costs)
        self._handles.configure(self._slots, checked)

    @property
    def positions(self) -> FloatArray:
        """Setting them is setting each `Agent.position`."""
        if not self._handles.up:
            return self._vectors("position")
        return with_heights(self._vectors("position"), self._footings["height"], self._handles.up)

    @positions.setter
    def positions(self, positions: PointsLike) -> None:
        self._handles.orders.place_all(
            self._slots, as_points(positions, "positions", len(self), up=self._handles.up)
        )

    @property
    def velocities(self) -> FloatArray:
        velocities = self._vectors("velocity")
        if not self._handles.up:
            return velocities
        gradients = self._footings["gradient"]
        climbs = velocities[:, 0] * gradients["x"] + velocities[:, 1] * gradients["y"]
        return with_heights(velocities, climbs, self._handles.up)

    @property
    def _footings(self) -> NDArray[Any]:
        return np.asarray(self._pool.params_table["footing"][self._slots])

    @property
    def headings(self) -> FloatArray:
        headings = self._vectors("heading")
        headings[~headings.any(axis=1)] = (1, 0)
        return with_heights(
            headings / np.linalg.norm(headings, axis=1, keepdims=True), 0, self._handles.up
        )

    @property
    def radii(self) -> FloatArray:
        return np.asarray(self._pool.table["radius"][self._slots])

    @property
    def states(self) -> IntArray:
        """Each agent's `AgentState`, as a number."""
        return np.asarray(self._pool.table["state"][self._slots])

    def _vectors(self, field: str) -> FloatArray:
        column = self._pool.table[field].view(np.complex128)
        return np.asarray(column[self._slots]).view(np.float64).reshape(-1, 2)

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._members())

    @overload
    def __getitem__(self, index: int) -> Agent: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | NDArray[Any]) -> "Group": ...
    def __getitem__(self, index: Any) -> "Agent | Group":
        if type(index) is int and self._agents and self._turnover == self._pool.turnover:
            return self._agents[index]
        slots = self._slots[list(index) if isinstance(index, tuple) else index]
        if slots.ndim == 0:
            return cast(Agent, self._handles.agent_in(int(slots)))
        firsts = np.unique(slots, return_index=True)[1]
        return Group(self._handles, slots.ravel()[np.sort(firsts)])

    def __repr__(self) -> str:
        return f"<Group of {len(self)} agents>"


class AllAgents(Group):
    """All who have been added so far. They are listed only when that is needed."""

    __slots__ = ("_count", "_counted_at", "_last_serial")

    def __init__(self, handles: Handles) -> None:
        self._handles, self._pool, self._id = handles, handles.pool, None
        self._lock = handles.lock
        self._last_serial, self._count = self._pool.last_serial, self._pool.count
        self._agents, self._turnover, self._counted_at = None, -1, self._pool.turnover

    def _find_living(self) -> IntArray:
        serials = self._pool.all_serials.copy()
        slots = np.flatnonzero((serials > 0) & (serials <= self._last_serial))
        return slots[np.argsort(serials[slots], kind="stable")].astype(np.int32)

    def __len__(self) -> int:
        return self._count if self._counted_at == self._pool.turnover else len(self._slots)


def group_of(handles: Handles, agents: Iterable[Agent]) -> Group:
    if not np.iterable(agents):
        raise InputError(f"agents must be a list of agents, not {agents!r}")
    slots = dict.fromkeys(handles.slot_of(agent, "each of agents") for agent in agents)
    return Group(handles, np.array(list(slots), np.int32))
