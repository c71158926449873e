"""The handles through which a game sees and orders its agents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np

from navkit._kernels import Crowd, Path, Roster
from navkit.errors import InputError
from navkit.geometry.arguments import (
    FloatArray,
    IntArray,
    Point,
    PointLike,
    PointsLike,
    as_floats,
    as_points,
)
from navkit.space.links import Link
from navkit.steering.records import REMOVED
from navkit.steering.states import AgentState, EventKind

STATES = tuple(AgentState)


class Agent:
    """A disc that walks. It comes from `World.add_agent`; once removed, using it raises."""

    def __init__(self, roster: Roster, crowd: Crowd, slot: int, serial: int) -> None:
        self._roster, self._crowd, self._slot, self._serial = roster, crowd, slot, serial

    def move_to(self, goal: PointLike) -> None:
        """Walk to `goal`, or as near as it can. The path is found in the next ticks."""
        self._roster.send(self._slot, self._serial, goal)

    def stop(self) -> None:
        """Forget the goal and stand still. It still steps aside for others."""
        self._roster.stop(self._slot, self._serial)

    def remove(self) -> None:
        self._roster.remove(self._slot, self._serial)

    def finish_link(self) -> None:
        """Put it down at the far end of the link that it is on."""
        self._crowd.finish_link(self._slot, self._serial)

    @property
    def link(self) -> Link | None:
        """The link that it is on."""
        link: Link | None = self._roster.link(self._slot, self._serial)
        return link

    @property
    def is_removed(self) -> bool:
        return not self._roster.is_alive(self._slot, self._serial)

    @property
    def position(self) -> Point:
        return self._roster.position(self._slot, self._serial)

    @property
    def velocity(self) -> Point:
        return self._roster.velocity(self._slot, self._serial)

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
    def path(self) -> Path | None:
        """The whole path that it follows or has finished, from where it was planned."""
        path: Path | None = self._roster.path(self._slot, self._serial)
        return path

    def __repr__(self) -> str:
        if self.is_removed:
            return f"<Agent {self._serial}, removed>"
        x, y = self.position
        return f"<Agent {self._serial} at ({x:.6g}, {y:.6g}), {self.state.name}>"


class Event(NamedTuple):
    """Something that happened to an agent during a tick."""

    kind: EventKind
    agent: Agent


class Handles:
    """Gives each agent one `Agent` object for life, made when first asked for."""

    def __init__(self, roster: Roster, crowd: Crowd) -> None:
        self.roster, self._crowd = roster, crowd
        self._by_slot: dict[int, Agent] = {}

    def agent(self, slot: int, serial: int) -> Agent:
        agent = self._by_slot.get(slot)
        if agent is None or agent._serial != serial:
            agent = Agent(self.roster, self._crowd, slot, serial)
            if not agent.is_removed:
                self._by_slot[slot] = agent
        return agent

    def everyone(self) -> "Group":
        table = self.roster.table
        slots = np.flatnonzero(table["state"] != REMOVED).astype(np.int32)
        return Group(self, slots[np.argsort(table["serial"][slots], kind="stable")])


class Group(Sequence[Agent]):
    """Agents in the order added. Arrays are copies, and their rows close up after a removal."""

    __slots__ = ("_all_slots", "_handles", "_removals", "_roster", "_serials")

    def __init__(self, handles: Handles, slots: IntArray) -> None:
        self._handles, self._roster = handles, handles.roster
        self._all_slots = np.ascontiguousarray(slots)
        self._serials: IntArray = self._roster.table["serial"][slots]
        self._removals = self._roster.removals

    @property
    def _slots(self) -> IntArray:
        if self._removals != self._roster.removals:
            is_alive = self._roster.table["serial"][self._all_slots] == self._serials
            self._all_slots, self._serials = self._all_slots[is_alive], self._serials[is_alive]
            self._removals = self._roster.removals
        return self._all_slots

    def move_to(self, goal: PointLike | PointsLike) -> None:
        """Send everyone to one point, or each to its row of an (n, 2) array."""
        slots = self._slots
        goals = as_floats(goal, "goal")
        gathering = 0.0
        if goals.ndim < 2 and goals.size:
            if goals.shape != (2,):
                raise InputError(f"goal must be a point (x, y) or one for each agent, not {goals}")
            goals = np.tile(goals, (len(slots), 1))
            gathering = float(np.linalg.norm(self.radii))
        self._roster.send_all(slots, as_points(goals, "goal", len(slots)), gathering)

    def stop(self) -> None:
        for slot, serial in self._members():
            self._roster.stop(slot, serial)

    def remove(self) -> None:
        for slot, serial in self._members():
            self._roster.remove(slot, serial)

    @property
    def positions(self) -> FloatArray:
        return self._vectors("position")

    @property
    def velocities(self) -> FloatArray:
        return self._vectors("velocity")

    @property
    def radii(self) -> FloatArray:
        return np.asarray(self._roster.table["radius"][self._slots])

    @property
    def states(self) -> IntArray:
        """Each agent's `AgentState`, as a number."""
        return np.asarray(self._roster.table["state"][self._slots])

    def _vectors(self, field: str) -> FloatArray:
        column = self._roster.table[field].view(np.complex128)
        return np.asarray(column[self._slots]).view(np.float64).reshape(-1, 2)

    def _members(self) -> Iterable[tuple[int, int]]:
        return zip(self._slots.tolist(), self._serials.tolist(), strict=True)

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[Agent]:
        return (self._handles.agent(slot, serial) for slot, serial in self._members())

    @overload
    def __getitem__(self, index: int) -> Agent: ...
    @overload
    def __getitem__(self, index: slice) -> "Group": ...
    def __getitem__(self, index: int | slice) -> "Agent | Group":
        if isinstance(index, slice):
            return Group(self._handles, self._slots[index])
        return self._handles.agent(int(self._slots[index]), int(self._serials[index]))

    def __repr__(self) -> str:
        return f"<Group of {len(self)} agents>"
