"""Carries out a game's orders to its agents. Arguments that come in arrays are already checked."""

import cython

from navkit.geometry.arguments import FloatArray, Number, Point, PointLike
from navkit.geometry.positions import as_positions, point_of
from navkit.geometry.records import Position, PositionArray, Vec
from navkit.geometry.scalars import as_number
from navkit.geometry.vectors import same
from navkit.map.query.thing import Thing
from navkit.native import Bool, Ints, Readable, f64, i32, i64, kernel
from navkit.steering.command.formation import Formation
from navkit.steering.command.formation_layout import FormationLayout
from navkit.steering.command.pursuit import Pursuits
from navkit.steering.command.relocation import Relocations
from navkit.steering.command.repeats import RepeatedOrders
from navkit.steering.command.stations import Stations
from navkit.steering.command.visits import Visits
from navkit.steering.drive.fleet import Fleet
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.link_traversal import LinkTraversal
from navkit.steering.group_order import OrderTerms
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BLOCKED,
    CONTROLLED,
    DRIVES,
    HOLDING,
    MOVING,
    PLANNING,
    TARGET_LOST,
)
from navkit.steering.state_machine import (
    remove_agent,
    start_order,
    stop_agent,
)
from navkit.steering.thing_order import ThingOrder
from navkit.vehicles.request import as_any_heading


def heading_in_plan(heading: PointLike | None, up: i32) -> Point:
    """Check the `heading` of an order. None gives (0, 0), which stands for any."""
    facing = as_any_heading(heading, "heading", up)
    return facing.x, facing.y


@kernel
class Orders:
    """The entry point for every order. It also advances the orders whose goals move."""

    pool: AgentPool
    courses: Readable[Courses]
    fleet: Readable[Fleet]
    link_traversal: LinkTraversal
    stations: Readable[Stations]
    pursuits: Readable[Pursuits]
    visits: Visits
    repeats: Readable[RepeatedOrders]
    relocations: Readable[Relocations]
    formations: Readable[list[Formation]]  # those that have set off, and still have members

    def __init__(self, pool: AgentPool) -> None:
        self.pool, self.courses, self.fleet = pool, Courses(pool), Fleet(pool)
        self.link_traversal = LinkTraversal(self.courses)
        self.stations = Stations(self.courses, self.fleet)
        self.pursuits, self.visits = Pursuits(self.stations), Visits(self.stations)
        self.repeats, self.relocations = RepeatedOrders(self.pursuits), Relocations(self.pursuits)
        self.formations = []

    @kernel(gil=True)
    def advance(self, dt: f64) -> None:
        """Before a step: carry agents along their links, and update the goals that move."""
        self.courses.dt = dt
        self.link_traversal.advance_all(dt)
        if self.courses.turning:
            self.courses.turn_all()
        self.stations.begin_step()
        if self.pursuits.targets:
            for slot in self.pursuits.advance():
                stop_agent(self.pool, slot)
                self.pool.events.append((slot, self.pool.agents[slot].serial, TARGET_LOST))
        self.visits.advance()
        self.stations.review(self.pursuits, self.visits)
        for index in range(len(self.formations) - 1, -1, -1):
            cython.cast(Formation, self.formations[index]).advance(dt)  # it may leave the list

    def new_formation(
        self, goal: PointLike, radius: f64, slots: Ints, layout: FormationLayout, flies: Bool
    ) -> Formation:
        return Formation(goal, radius, slots, layout, self.pursuits, self.formations, flies)

    def send_all(
        self, slots: Ints, goals: FloatArray, terms: OrderTerms, is_queued: Bool, facing: Point
    ) -> None:
        """Send each agent to its own row of `goals`."""
        points: PositionArray = as_positions(goals, self.pool.backend.up)
        for index in range(slots.shape[0]):
            self.send(slots[index], points[index], terms, is_queued, Vec(facing[0], facing[1]))

    def send_to_thing(
        self, slots: Ints, thing: Thing, stop_distance: f64, is_queued: Bool, facing: Point
    ) -> None:
        largest = self.pool.table["radius"][slots.base].max(initial=0)
        order: ThingOrder = ThingOrder(
            thing, stop_distance, largest, slots.shape[0], self.pool.backend.up
        )
        for index in range(slots.shape[0]):
            slot = slots[index]
            goal = order.nearest_goal(self.pool.place_of(slot), self.pool.agents[slot].radius)
            self.send(slot, goal, (order, 0.0, 0.0), is_queued, Vec(facing[0], facing[1]))

    def is_to_face(self, slot: i32, facing: Point) -> bool:
        """Whether the agent's order ends with this heading, which `heading_in_plan` gave."""
        return same(self.pool.requests[slot].goal_heading, Vec(facing[0], facing[1]))

    @kernel(gil=True)
    def send(
        self, slot: i32, goal: Position, terms: OrderTerms, is_queued: Bool, facing: Vec
    ) -> None:
        """Order one agent to a goal, at once or after its earlier orders."""
        if self.pool.agents[slot].flags & CONTROLLED:
            return  # not an error, since a game may select it with the rest
        if is_queued and self.pool.is_under_way(slot) and not self.pursuits.is_following(slot):
            self.pool.queued_orders.setdefault(slot, []).append(
                (point_of(goal, self.pool.backend.up), terms, (facing.x, facing.y))
            )
            self.pool.progress[slot].has_next_order = True
        elif not (self._may_face(slot, facing) and self.repeats.absorb(slot, goal, terms)):
            self.pool.forget_orders(slot)
            self.pool.requests[slot].goal_heading = facing
            start_order(self.pool, slot, goal, terms)
            self.pool.requests[slot].ordered_at = self.pool.steps

    @kernel(gil=True)
    def _may_face(self, slot: i32, facing: Vec) -> Bool:
        """Give the agent's present order this heading, if that takes no new plan."""
        request, agent = (
            cython.address(self.pool.requests[slot]),
            cython.address(self.pool.agents[slot]),
        )
        if not agent.flags & DRIVES and agent.state in (PLANNING, MOVING, BLOCKED):
            request.goal_heading = facing
        return same(request.goal_heading, facing)

    def follow(self, slots: Ints, target_slot: i32, gap: Number) -> None:
        """Make the agents follow the one in `target_slot`. Repeating the order changes nothing."""
        self.pool.follow_map()
        asked, serial = as_number(gap, "distance"), self.pool.agents[target_slot].serial
        for index in range(slots.shape[0]):
            slot, request = slots[index], cython.address(self.pool.requests[slots[index]])
            if slot == target_slot or self.pool.agents[slot].flags & CONTROLLED:
                continue
            if self.pursuits.targets.get(slot) != (request.number, target_slot, serial, asked):
                self.pool.forget_orders(slot)
                request.goal_heading = Vec(0, 0)
                start_order(self.pool, slot, self.pool.place_of(target_slot), (None, 0.0, asked))
                self.pursuits.targets[slot] = request.number, target_slot, serial, asked
                self.pursuits.approach_again(slot)

    def waypoints(self, slot: i32, serial: i64) -> list[Point]:
        """The agent's present goal and then its queued ones."""
        if not self.pool.is_under_way(self.pool.checked_slot(slot, serial)):
            return []
        goal = self.pool.goal(slot)
        if isinstance(self.pool.group_orders[slot], Formation):
            goal = cython.cast(Formation, self.pool.group_orders[slot]).wanted_goal()
        return [
            point_of(goal, self.pool.backend.up),
            *[order[0] for order in self.pool.queued_orders.get(slot, ())],
        ]

    @kernel(gil=True)
    def hold(self, slot: i32) -> None:
        stop_agent(self.pool, slot)
        self.pool.agents[slot].flags |= HOLDING

    def stop_all(self, slots: Ints, holds: Bool) -> None:
        for index in range(slots.shape[0]):
            if holds:
                self.hold(slots[index])
            else:
                stop_agent(self.pool, slots[index])

    def remove_all(self, slots: Ints) -> None:
        for index in range(slots.shape[0]):
            remove_agent(self.pool, slots[index])

    def finish_link(self, slot: i32, serial: i64) -> None:
        self.pool.follow_map()
        self.link_traversal.finish(slot, serial)
