"""Brings a world's agents up to date with the edits of its map, disturbing as few as it can.

The map reports each edit as a box, and whether it closes ground, opens ground or both. Then:

- An agent whose ground was closed is moved clear.
- An agent whose path crosses closed ground goes back to the planner (`course_checker`).
- An agent that opened ground might help goes to the path optimiser.
- Fields and group orders are carried over to the edited map.
"""

import cython

from navkit.fields.factory import updated_field
from navkit.fields.field import Field
from navkit.fields.records import NO_LINK
from navkit.geometry.extents import (
    as_extent,
    extent_around,
    extent_distance,
    extent_grown,
)
from navkit.geometry.records import Position
from navkit.geometry.vectors import distance, same
from navkit.map.backend import QueryFilter
from navkit.map.edit.changes import ANY_EFFECT, EVERYWHERE, MapChange
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import CLOSES, NOWHERE, OPENS, Location
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.command.formation import Formation
from navkit.steering.command.orders import Orders
from navkit.steering.follow.follower import PathFollower
from navkit.steering.group_order import GroupOrder, misses_goal
from navkit.steering.plan.box_list import BoxList
from navkit.steering.plan.course_checker import CourseChecker
from navkit.steering.plan.displacement import way_out
from navkit.steering.plan.path_optimizer import PathOptimizer, has_partial_path, may_be_optimized
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool, EditListener
from navkit.steering.records import (
    CONTROLLED,
    DISPLACED,
    FLIES,
    KEEPS_PLACE,
    ON_LINK,
    PLAN_NOTHING,
    REMOVED,
)
from navkit.steering.state_machine import queued_plan_of, replan, stop_and_replan

ROOM_TO_STAY = 0.999  # an agent that still has this share of its radius free is not moved
# Agents plan alone once more edits in a row than this have kept their field from reaching them.
MAX_SETBACKS = 7


@kernel
class PathInvalidator(EditListener):
    """Checks every agent against the map's latest edits, when `AgentPool.follow_map` asks."""

    pool: AgentPool
    orders: Orders
    follower: PathFollower
    planner: Planner
    optimizer: PathOptimizer
    course_checker: CourseChecker
    closed: BoxList  # where the edits that are being followed have closed ground
    opened: BoxList  # and where they have opened it
    successors: dict[Field, Field]  # for each old field, the one on the edited map
    setbacks: dict[Field, int]  # by successor: its count of setbacks if any agent is waiting for it

    def __init__(
        self,
        orders: Orders,
        planner: Planner,
        optimizer: PathOptimizer,
        course_checker: CourseChecker,
        changes: list[MapChange],
    ) -> None:
        self.pool, self.orders, self.follower = orders.pool, orders, orders.courses.follower
        self.planner, self.optimizer, self.course_checker = planner, optimizer, course_checker
        self.closed, self.opened = BoxList(), BoxList()
        self.pool.changes, self.pool.listener = changes, self

    @kernel(gil=True)
    def catch_up(self) -> None:
        """Follow all the edits since the last call."""
        try:
            self._follow_changes()
        except BaseException:
            self.start_over()
            raise

    @kernel(public=True)
    def start_over(self) -> None:
        """Trust nothing that was being worked on when memory ran out.

        Every agent that is under way plans again, and is checked as if the whole map had changed.
        """
        self.planner.abandon()
        self.optimizer.abandon()
        for slot in range(self.pool.slot_count):
            if self.pool.is_under_way(slot):
                stop_and_replan(self.pool, slot)
        self.pool.changes[:] = [(EVERYWHERE, ANY_EFFECT)]

    @kernel(gil=True)
    def _follow_changes(self) -> None:
        self._read_changes()
        self._renew_filters()
        self.planner.interrupt()
        self.optimizer.interrupt()
        search: PathSearch = self.pool.backend.borrow_search()
        for slot in range(self.pool.slot_count):
            agent = cython.address(self.pool.agents[slot])
            if agent.state != REMOVED and not agent.flags & (CONTROLLED | FLIES):
                self._check_agent(slot, search.wall_query)
        search.release()
        self.course_checker.add(self.closed)
        self.course_checker.run()
        self._renew_fields()
        self._renew_group_orders()

    @kernel(gil=True)
    def _read_changes(self) -> None:
        self.closed.count = self.opened.count = 0
        for bounds, effects in self.pool.changes:
            if effects & CLOSES:
                self.closed.push(as_extent(bounds))
            if effects & OPENS:
                self.opened.push(as_extent(bounds))
        self.pool.changes.clear()

    @kernel(gil=True)
    def _renew_filters(self) -> None:
        """All agents get their new ids before any is checked, which may run out of memory."""
        renewed = self.pool.filters.renew()
        filter_id: i32 = -1
        new_filter_id: i32 = -1
        for slot in range(self.pool.slot_count):
            agent = cython.address(self.pool.agents[slot])
            if agent.state != REMOVED:
                if agent.filter_id != filter_id:
                    filter_id, new_filter_id = agent.filter_id, renewed[agent.filter_id]
                agent.filter_id = new_filter_id

    @kernel(gil=True)
    def _check_agent(self, slot: i32, whole_map: WallQuery) -> None:
        if self.pool.agents[slot].state != ON_LINK:
            self._check_ground(slot, whole_map)
        query_filter = self.pool.filter_of(slot)
        self.pool.progress[slot].has_varying_costs = query_filter.area_cache is not None
        if self.opened.count > 0 and may_be_optimized(self.pool, slot) and self._may_gain(slot):
            self.optimizer.add(slot)

    @kernel(gil=True)
    def _check_ground(self, slot: i32, whole_map: WallQuery) -> None:
        """Find the agent's cell again if need be, and move the agent if it no longer fits there.

        All filters share the whole map's cells, and it is the quickest to ask.
        """
        agent = cython.address(self.pool.agents[slot])
        reach = max(agent.wall_distance, agent.radius) + self.pool.backend.tolerance
        surroundings = extent_grown(extent_around(agent.cell_position, agent.position), reach)
        is_near: Bool = self.closed.overlaps(surroundings)
        if not is_near and whole_map.still_holds(Location(agent.cell_position, agent.cell)):
            return
        self.follower.select_filter(slot)
        location = self.follower.wall_query.locate_at(self.pool.place_of(slot), agent.cell_position)
        radius = self.pool.backend.effective_radius(ROOM_TO_STAY * agent.radius) if is_near else 0.0
        if agent.cell != NOWHERE and self.follower.wall_query.fits(location, radius):
            agent.cell_position, agent.cell = location.point, location.cell
            agent.wall_distance = 0.0 if is_near else agent.wall_distance
        else:
            self._move_clear(slot)

    @kernel(gil=True)
    def _move_clear(self, slot: i32) -> None:
        agent = cython.address(self.pool.agents[slot])
        origin = agent.position
        backend = self.pool.filter_of(slot).backend
        search: PathSearch = backend.borrow_search()
        location = way_out(
            search,
            self.pool.place_of(slot),
            backend.effective_radius(agent.radius),
            self.closed.box_round_touched(origin, agent.radius),
        )
        search.release()
        self.pool.put(
            slot, Location(origin if location.cell == NOWHERE else location.point, location.cell)
        )
        if not same(origin, agent.position):
            agent.flags &= ~KEEPS_PLACE
            self.pool.events.append((slot, agent.serial, DISPLACED))
        if self.pool.is_under_way(slot):
            stop_and_replan(self.pool, slot)

    @kernel(gil=True)
    def _may_gain(self, slot: i32) -> Bool:
        """False if even straight lines by way of each opening are no shorter than the path."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if (
            has_partial_path(self.pool, slot)
            or progress.has_varying_costs
            or self.pool.backend.links
        ):
            return True
        left = distance(agent.position, progress.target) + progress.length_beyond
        goal = self.pool.requests[slot].goal
        straight = distance(agent.position, goal)
        for index in range(self.opened.count):
            opening = extent_grown(self.opened.items[index], agent.radius)
            by_way = extent_distance(opening, agent.position) + extent_distance(opening, goal)
            if max(by_way, straight) + agent.radius / 2 < left:
                return True
        return False

    @kernel(gil=True)
    def _renew_fields(self) -> None:
        """Give agents the successors of their fields.

        A field is repaired when an agent next asks for it. Agents keep their heading meanwhile.
        """
        pool = self.pool
        self.successors, self.setbacks = {}, {}
        for slot in range(pool.slot_count):
            if pool.fields[slot] is None:
                continue
            field = self._successor(pool.field_of(slot), slot)
            pool.fields[slot], pool.agents[slot].field_id = field, field.id
            pool.progress[slot].resample_distance, pool.progress[slot].link = 0, NO_LINK

    @kernel(gil=True)
    def _successor(self, old: Field, slot: i32) -> Field:
        """The field that replaces `old`.

        It counts a setback if this agent was waiting for the field, and that has got no further.
        """
        field: Field
        if old not in self.successors:
            query_filter = self.pool.filter_of(slot)
            stalls, setbacks = old.stalls, old.setbacks
            field = self.successors[old] = updated_field(old, query_filter)
            self.setbacks[field], field.setbacks = (setbacks + 1) * (field.stalls > stalls), 0
        field = self.successors[old]
        if (
            queued_plan_of(self.pool, slot) != PLAN_NOTHING
            and self.pool.group_orders[slot] is not None
        ):
            field.setbacks = self.setbacks[field]
            if field.setbacks > MAX_SETBACKS:
                self.pool.group_orders[slot] = None
                replan(self.pool, slot)
        return field

    @kernel(gil=True)
    def _renew_group_orders(self) -> None:
        group_order: GroupOrder
        for slot in range(self.pool.slot_count):
            if self.pool.group_orders[slot] is None:
                continue
            group_order = cython.cast(GroupOrder, self.pool.group_orders[slot])
            if (
                group_order.field is not None
                and group_order.query_filter.costs == self.pool.filter_of(slot).costs
            ):
                self._successor(group_order.field, slot)
        for group_order in group_orders_of(self.orders):
            self._renew_group_order(group_order)
        self.successors, self.setbacks = {}, {}

    @kernel(gil=True)
    def _renew_group_order(self, group_order: GroupOrder) -> None:
        """Give the order its new filter and field, and drop a route that may now be bettered."""
        if group_order.query_filter is None:
            return
        query_filter = self.pool.filters.current_version_of(group_order.query_filter)
        is_outdated: Bool = group_order.route is not None and (
            group_order.route.point_count == 0
            or (
                self.opened.count > 0
                and misses_goal(group_order.route, group_order.goal.point, group_order.radius)
            )
        )
        if isinstance(group_order, Formation):
            self._renew_formation(group_order, query_filter, is_outdated)
        elif is_outdated:
            group_order.drop_route()
        elif group_order.field is not None:
            group_order.field = self.successors.get(group_order.field)
        group_order.query_filter = query_filter

    @kernel(gil=True)
    def _renew_formation(
        self, formation: Formation, query_filter: QueryFilter, is_outdated: Bool
    ) -> None:
        """If its route is cut or outdated, replace the formation with one that plans afresh."""
        if formation.way is None:
            return
        route = formation.route
        search: PathSearch = query_filter.backend.borrow_search()
        is_cut: Bool = self.closed.cuts(route, search.wall_query, 0, route.point(0))
        for member in range(formation.ends.shape[0]):
            is_cut |= self._is_built_over(formation.ends[member], formation.radius, search)
        search.release()
        if query_filter.backend is not formation.query_filter.backend:
            formation.wall_query = query_filter.backend.new_wall_query()
        if (is_cut or is_outdated) and not formation.is_finished:
            formation.start_over()

    @kernel(gil=True)
    def _is_built_over(self, place: Position, radius: f64, search: PathSearch) -> Bool:
        if not self.closed.overlaps(extent_grown(extent_around(place.point, place.point), radius)):
            return False
        location = search.wall_query.locate_at(place, place.point)
        room = self.pool.backend.effective_radius(ROOM_TO_STAY * radius)
        return not search.wall_query.fits(location, room)


@kernel(gil=True)
def group_orders_of(orders: Orders) -> list[GroupOrder]:
    """Every group order that is under way or queued, each once and in a repeatable order."""
    group_orders = dict.fromkeys(orders.pool.group_orders)
    for queue in orders.pool.queued_orders.values():
        for _, terms, _ in queue:
            group_orders[terms[0]] = None
    group_orders.update(dict.fromkeys(orders.formations))
    return [order for order in group_orders if order is not None]
