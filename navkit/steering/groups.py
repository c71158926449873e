"""The public `Group`, through which a game sees and orders many agents at once."""

import math
from collections.abc import Iterable, Iterator, Sequence
from operator import methodcaller
from typing import Unpack, overload

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import (
    AreaCosts,
    BoolArray,
    FloatArray,
    IntArray,
    Point,
    PointLike,
    PointsLike,
    as_floats,
    as_points,
    as_sizes,
)
from navkit.geometry.axes import plan_of, with_heights
from navkit.geometry.scalars import as_flag, as_number
from navkit.geometry.shapes.reading import Shape
from navkit.map.areas import as_cost
from navkit.map.things import GoalLike, is_thing, read_thing
from navkit.scheduler.lock import synchronized
from navkit.steering.agents import Agent, Handles
from navkit.steering.command.formation_layout import FormationLayout, FormationName, check_formation
from navkit.steering.command.orders import heading_in_plan
from navkit.steering.group_order import GatherOrder, OrderTerms
from navkit.steering.records import RecordArray
from navkit.steering.refit import check_room, set_costs, set_radii
from navkit.steering.settings import Settings, checked_settings
from navkit.steering.targeting import nearest_rows, slots_within

MAX_EXACT_SIZES = 4  # with up to this many different radii, each radius gets a field of its own
SIZE_CLASS_RATIO = 1.25  # with more, radii within this ratio share the field of the largest
SPACING_IN_RADII = 3  # a formation's default spacing


def _size_classes(radii: FloatArray) -> Iterator[tuple[float, float, BoolArray]]:
    """Yield the least and greatest radius of those who share a field, and a mask of them."""
    sizes = np.array(sorted(set(radii.tolist())))  # `np.unique` would import `numpy.ma` in play
    ratio = 1 if len(sizes) <= MAX_EXACT_SIZES else SIZE_CLASS_RATIO
    while len(sizes):
        largest = float(sizes[-1])
        smallest = float(sizes[sizes >= largest / ratio][0])
        yield smallest, largest, (radii <= largest) & (radii >= smallest)
        sizes = sizes[sizes < smallest]


@synchronized
class Group(Sequence[Agent]):
    """A sequence of agents that can be ordered and read together.

    `World.add_agents`, `World.agents` and `World.group` give groups. Indexing with a whole number
    gives an `Agent`; indexing with a slice, a mask or a list of rows gives another group.

    Agents stay in the order in which they were added or selected. A removed agent drops out, and
    the rows after it move up. The arrays that a group returns are copies.

    Examples:
        >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
        >>> squad = world.add_agents([(2, 2), (2, 5), (6, 8)], radius=0.5, max_speed=3)
        >>> squad[squad.positions[:, 0] < 4].move_to((18, 5))
        >>> [agent.state.name for agent in squad]
        ['PLANNING', 'PLANNING', 'IDLE']
    """

    __slots__ = ("_agents", "_given", "_handles", "_id", "_living", "_lock", "_pool", "_turnover")
    _agents: list[Agent] | None

    def __init__(self, handles: Handles, slots: IntArray, id: int | None = None) -> None:
        self._handles, self._pool, self._id = handles, handles.pool, id
        self._lock = handles.lock
        self._living: IntArray = np.ascontiguousarray(slots, np.int32)
        # A rollback may bring any of them back.
        self._given: tuple[IntArray, IntArray] = self._living, self._pool.all_serials.take(slots)
        self._agents, self._turnover = None, self._pool.turnover

    @property
    def id(self) -> int | None:
        """The number that `World.find_group` takes. None unless `add_agents` made the group."""
        return self._id

    def __reduce__(self) -> tuple[object, ...]:
        find = methodcaller("_unpickle_group", self._slots.tolist(), self._id)
        return find, (self._handles.world,)

    @property
    def _slots(self) -> IntArray:
        """The slots of the members that have not been removed."""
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
        goal: GoalLike | PointsLike,
        *,
        stop_distance: float = 0,
        queue: bool = False,
        formation: FormationName | None = None,
        spacing: float | None = None,
        heading: PointLike | None = None,
    ) -> None:
        """Order all members to one point or thing, or each to a point of its own.

        Members that go to one point share a flow field if that is less work than a path each, and
        arrive as they touch those already there. They spread round a thing that is solid, and over
        one that is open ground.

        Args:
            goal: One point, or an array with one point for each member. Or a thing: an `Obstacle`,
                an `Area` or a shapely geometry.
            stop_distance: Each member arrives with this much of the walk left, in map units.
            queue: Start this order after each member's earlier ones, and not at once.
            formation: Move in this shape, at the slowest member's speed, until its middle is on the
                goal. "line" is one row abreast, "box" is nearly square, "wedge" has rows of 1, 3, 5
                and so on, and "keep" holds the present offsets without turning.
            spacing: The distance between neighbours' centres in a formation, in map units. It is at
                least twice the largest radius, and by default three times.
            heading: The direction that all are to face when they arrive. By default, any.

        Raises:
            InputError: An argument is not valid. A formation takes one goal, no `stop_distance` and
                at most 1,000 members.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> squad = world.add_agents([(2, 4), (2, 5), (2, 6)], radius=0.4, max_speed=3)
            >>> squad.move_to((15, 5), formation="line", spacing=2)
            >>> for frame in range(600):
            ...     report = world.tick(work=1000, dt=1 / 60)
            >>> squad.positions.round().tolist()
            [[15.0, 3.0], [15.0, 5.0], [15.0, 7.0]]
        """
        within, queue = as_number(stop_distance, "stop_distance"), as_flag(queue, "queue")
        facing = heading_in_plan(heading, self._handles.up)
        if is_thing(goal):
            if formation is not None or spacing is not None:
                raise InputError(
                    "a formation goes to a point: give one, such as the shape's centroid"
                )
            thing = read_thing(self._handles.fields.map, goal)
            self._handles.orders.send_to_thing(self._slots, thing, within, queue, facing)
            return
        goals = as_floats(goal, "goal")
        is_shared = goals.ndim < 2 and goals.size > 0
        if is_shared and goals.shape != (3 if self._handles.up else 2,):
            point = "(x, y, z)" if self._handles.up else "(x, y)"
            raise InputError(f"goal must be a point {point} or one for each agent, not {goals}")
        if formation is not None:
            if not is_shared or within > 0:
                raise InputError("a formation takes one goal for all, and no stop_distance")
            self._move_in_formation(goals, formation, spacing, queue, facing)
        elif spacing is not None:
            raise InputError("spacing is for a formation: name one")
        elif is_shared:
            self._gather(goals, within, queue, facing)
        else:
            goals = as_points(goals, "goal", len(self), up=self._handles.up)
            self._handles.orders.send_all(self._slots, goals, (None, 0.0, within), queue, facing)

    def _gather(self, goal: FloatArray, within: float, queue: bool, facing: Point) -> None:
        """Send all to one point, with one shared order for each query filter and class of size."""
        for layer, flies in self._layers():
            radii = self._pool.table["radius"][layer]
            gather_radius = float(np.sqrt((radii * radii).sum()))
            if flies:
                self._send(layer, goal, (None, gather_radius, within), queue, facing)
                continue
            filter_ids = self._pool.table["filter_id"][layer]
            for filter_id in sorted(set(filter_ids.tolist())):
                alike = layer[filter_ids == filter_id]
                for smallest, largest, is_member in _size_classes(radii[filter_ids == filter_id]):
                    slots = alike[is_member]
                    order = GatherOrder(goal, smallest, largest, len(slots), self._handles.fields)
                    if not queue:
                        order = self._handles.orders.repeats.shared_order(slots, order)
                    self._send(slots, goal, (order, gather_radius, within), queue, facing)

    def _layers(self) -> Iterator[tuple[IntArray, bool]]:
        """The slots of those on the ground and of those in the air, and whether they fly."""
        is_flier = self._pool.params_table["flies"][self._slots] != 0
        for flies in False, True:
            if len(slots := self._slots[is_flier == flies]):
                yield slots, flies

    def _move_in_formation(
        self,
        goal: FloatArray,
        formation: FormationName,
        spacing: float | None,
        queue: bool,
        facing: Point,
    ) -> None:
        check_formation(formation, len(self))
        if spacing is not None:
            spacing = as_number(spacing, "spacing", 2 * float(self.radii.max(initial=0)))
        orders = self._handles.orders
        for slots, flies in self._layers():
            radius = float(self._pool.table["radius"][slots].max())
            gap = SPACING_IN_RADII * radius if spacing is None else spacing
            is_new = queue or not orders.is_to_face(int(slots[0]), facing)
            if is_new or not orders.repeats.redirect(
                orders.formations, slots, goal, formation, gap
            ):
                layout = FormationLayout(formation, self._vectors("position", slots), gap)
                group_order = orders.new_formation(goal, radius, slots, layout, flies)
                self._send(slots, goal, (group_order, 0.0, 0.0), queue, facing)

    def _send(
        self, slots: IntArray, goal: FloatArray, terms: OrderTerms, queue: bool, facing: Point
    ) -> None:
        """Queue the members nearest to the goal first, because a field reaches them first."""
        offsets = self._pool.table["position"].view(np.complex128)[slots] - complex(
            *plan_of(goal, self._handles.up)
        )
        order = np.argsort(offsets.real**2 + offsets.imag**2, kind="stable")
        goals = np.tile(goal, (len(slots), 1))
        self._handles.orders.send_all(slots[order], goals, terms, queue, facing)

    def follow(self, target: Agent, *, distance: float = 0) -> None:
        """Order every member to stay near an agent, as `Agent.follow` does.

        Args:
            target: An agent of the same world. If it is a member, it keeps its own orders.
            distance: How near to keep to the target's centre, in map units.

        Raises:
            InputError: The target is not an agent of this world, or the distance is negative.
        """
        self._handles.follow(self._slots, target, distance)

    def push(self, offsets: PointLike | PointsLike) -> None:
        """Knock every member back, as `Agent.push` does.

        Args:
            offsets: One vector for all, or an array with one for each member.

        Raises:
            InputError: The offsets are not such vectors.
        """
        moves = as_floats(offsets, "offsets")
        moves = np.tile(moves, (len(self), 1)) if moves.ndim == 1 and moves.size else moves
        moves = as_points(moves, "offsets", len(self), up=self._handles.up)
        self._handles.orders.relocations.push_all(self._slots, moves)

    def stop(self) -> None:
        """Cancel every member's orders, as `Agent.stop` does."""
        self._handles.orders.stop_all(self._slots, False)

    def hold(self) -> None:
        """Stop every member and let nobody push it, as `Agent.hold` does."""
        self._handles.orders.stop_all(self._slots, True)

    def remove(self) -> None:
        """Take every member out of its world, which leaves the group empty."""
        self._handles.orders.remove_all(self._slots)

    def configure(
        self,
        *,
        radius: float | Iterable[float] | None = None,
        max_speed: float | Iterable[float] | None = None,
        costs: AreaCosts | None = None,
        **settings: Unpack[Settings],
    ) -> None:
        """Change the members' settings. Those that are not given stay as they are.

        Each setting but `costs` is one value for all, or a sequence with one for each member.

        Args:
            radius: In map units.
            max_speed: In map units a second.
            costs: The costs of areas by name, for all members. `{}` restores the areas' own.
            **settings: Any of `max_acceleration`, `max_turn_rate`, `turning_radius`, `reverses`,
                `heading`, `priority`, `layers`, `avoids`, `controlled`, `paused` and `flies`. See
                the attributes of `Agent`.

        Raises:
            InputError: A setting is unknown or not valid. Nothing is changed then.
        """
        changes = settings if max_speed is None else {**settings, "max_speed": max_speed}
        checked = checked_settings(changes, len(self), self._handles.up)
        radii = self.radii if radius is None else as_sizes(radius, "radius", len(self))
        check_room(self._pool, self._slots, radii)
        if costs is not None:
            set_costs(self._pool, self._slots, costs)
        self._handles.configure(self._slots, checked)
        set_radii(self._pool, self._slots, radii)

    def within(self, shape: Shape) -> "Group":
        """Return a group of the members whose centres are in a shape, or on its outline.

        Args:
            shape: Any shape, such as a `rect` or a `circle`. On stacked floors, one that has
                heights takes only the members on its own floor.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> squad = world.add_agents([(2, 2), (2, 5), (6, 8)], radius=0.5, max_speed=3)
            >>> squad.within(navkit.circle((4, 7), 3)).positions.tolist()
            [[2.0, 5.0], [6.0, 8.0]]
        """
        return Group(self._handles, slots_within(self._pool, self._slots, shape))

    def nearest(
        self, points: PointsLike, *, within: float = math.inf, visible: bool = False
    ) -> IntArray:
        """Find the member whose centre is nearest to each of some points, in a straight line.

        Args:
            points: Any number of points, such as another group's `positions`.
            within: Members that are further away do not count. In map units; unlimited by default.
            visible: If true, a member counts only if `Map.raycast` from the point to its centre
                meets no wall. False by default.

        Returns:
            An array with a row of this group for each point, or -1 where no member counts. Of
            members that are equally near, it has the first.

        Examples:
            >>> world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 20, 10)))
            >>> enemies = world.add_agents([(2, 2), (2, 5), (6, 8)], radius=0.5, max_speed=3)
            >>> enemies.nearest([(7, 7), (19, 1)], within=5).tolist()
            [2, -1]
        """
        places = as_points(points, "points", up=self._handles.up)
        reach, must_see = as_cost(within, "within"), as_flag(visible, "visible")
        return nearest_rows(self._pool, self._slots, places, reach, must_see)

    @property
    def positions(self) -> FloatArray:
        """The members' centres, as an `(n, 2)` array, or `(n, 3)` on a 3D mesh.

        Assigning an array sets each `Agent.position`.
        """
        if not self._handles.up:
            return self._vectors("position")
        return with_heights(self._vectors("position"), self._footings["height"], self._handles.up)

    @positions.setter
    def positions(self, positions: PointsLike) -> None:
        self._handles.orders.relocations.place_all(
            self._slots, as_points(positions, "positions", len(self), up=self._handles.up)
        )

    @property
    def velocities(self) -> FloatArray:
        """The members' velocities in map units a second, in the shape of `positions`."""
        velocities = self._vectors("velocity")
        if not self._handles.up:
            return velocities
        gradients = self._footings["gradient"]
        climbs = velocities[:, 0] * gradients["x"] + velocities[:, 1] * gradients["y"]
        return with_heights(velocities, climbs, self._handles.up)

    @property
    def _footings(self) -> RecordArray:
        return np.asarray(self._pool.params_table["footing"][self._slots])

    @property
    def headings(self) -> FloatArray:
        """The unit vectors along which the members face, in the shape of `positions`."""
        headings = self._vectors("heading")
        headings[~headings.any(axis=1)] = (1, 0)
        return with_heights(
            headings / np.linalg.norm(headings, axis=1, keepdims=True), 0, self._handles.up
        )

    @property
    def radii(self) -> FloatArray:
        """The members' radii, in map units."""
        return np.asarray(self._pool.table["radius"][self._slots])

    @property
    def states(self) -> IntArray:
        """The members' states, as whole numbers that compare equal to `AgentState`s."""
        return np.asarray(self._pool.table["state"][self._slots])

    def _vectors(self, field: str, slots: IntArray | None = None) -> FloatArray:
        """One `Vec` field of the members' records, or of some slots', as an `(n, 2)` array."""
        column = self._pool.table[field].view(np.complex128)
        return (
            np.asarray(column[self._slots if slots is None else slots])
            .view(np.float64)
            .reshape(-1, 2)
        )

    def __len__(self) -> int:
        return len(self._slots)

    def __iter__(self) -> Iterator[Agent]:
        return iter(self._members())

    @overload
    def __getitem__(self, index: int) -> Agent: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | IntArray | BoolArray) -> "Group": ...
    def __getitem__(
        self, index: int | slice | Sequence[int] | IntArray | BoolArray
    ) -> "Agent | Group":
        if type(index) is int and self._agents and self._turnover == self._pool.turnover:
            return self._agents[index]
        slots = self._slots[list(index) if isinstance(index, tuple) else index]
        if slots.ndim == 0:
            return self._handles.agent_in(int(slots))
        firsts = np.unique(slots, return_index=True)[1]
        return Group(self._handles, slots.ravel()[np.sort(firsts)])

    def __repr__(self) -> str:
        return f"<Group of {len(self)} agents>"


class AllAgents(Group):
    """The group behind `World.agents`: every agent added before the group was made.

    Listing them takes a sort, so that is put off until something other than `len` needs them.
    """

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
    """A group of the agents that a game has listed, in order and without repeats."""
    if not np.iterable(agents):
        raise InputError(f"agents must be a list of agents, not {agents!r}")
    slots = dict.fromkeys(handles.slot_of(agent, "each of agents") for agent in agents)
    return Group(handles, np.array(list(slots), np.int32))
