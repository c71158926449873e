"""Brings a world's agents up to date with the edits of its map, disturbing as few as it can.

The map reports each edit as a box, and whether it closes ground, opens ground or both. Then:

- An agent whose ground was closed is moved clear.
- An agent whose path crosses closed ground goes back to the planner.
- An agent that opened ground might help goes to the path optimiser.
- Fields and group orders are carried over to the edited map.
"""

import cython

from navkit.fields.factory import updated_field
from navkit.fields.field import Field
from navkit.fields.records import NO_LINK
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import (
    as_extent,
    extent_around,
    extent_distance,
    extent_grown,
    extent_including,
    extents_overlap,
)
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import distance, nearest_on_segment, same
from navkit.map.backend import QueryFilter
from navkit.map.edit.changes import ANY_EFFECT, EVERYWHERE, MapChange
from navkit.map.query.path import Path, is_open_within
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import CLOSES, NOWHERE, OPENS, Change, ChangeArray, Location
from navkit.native import Bool, f64, i32, i64, kernel, reserve
from navkit.steering.command.formation import Formation
from navkit.steering.command.orders import Orders
from navkit.steering.follow.follower import PathFollower
from navkit.steering.group_order import GroupOrder, misses_goal
from navkit.steering.plan.displacement import way_out
from navkit.steering.plan.path_optimizer import PathOptimizer, has_partial_path, may_be_optimized
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool, EditListener
from navkit.steering.records import (
    BLOCKED,
    BY_PATH,
    BY_SIGHT,
    CONTROLLED,
    DISPLACED,
    FLIES,
    KEEPS_PLACE,
    MOVING,
    ON_LINK,
    PLAN_DETOUR,
    PLAN_NOTHING,
    REMOVED,
)
from navkit.steering.state_machine import forget_progress, queued_plan_of, replan, stop_and_replan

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
    changes: ChangeArray  # the edits being followed
    change_count: i32
    effects: i64  # CLOSES and OPENS bits, of all those edits together
    successors: dict[Field, Field]  # for each old field, the one on the edited map
    setbacks: dict[Field, int]  # by successor: its count of setbacks if any agent is waiting for it

    def __init__(
        self, orders: Orders, planner: Planner, optimizer: PathOptimizer, changes: list[MapChange]
    ) -> None:
        self.pool, self.orders, self.follower = orders.pool, orders, orders.courses.follower
        self.planner, self.optimizer = planner, optimizer
        self.changes = zeroed("Change", 4)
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
        pool = self.pool
        self._read_changes()
        before = dict(pool.filters.query_filters)
        renewed = pool.filters.renew()
        before = {renewed[number]: old for number, old in before.items()}
        filter_id: i32 = -1
        new_filter_id: i32 = -1
        for slot in range(pool.slot_count):  # all ids first, since a check may run out of memory
            agent = cython.address(pool.agents[slot])
            if agent.state != REMOVED:
                if agent.filter_id != filter_id:
                    filter_id, new_filter_id = agent.filter_id, renewed[agent.filter_id]
                agent.filter_id = new_filter_id
        self.planner.interrupt()
        self.optimizer.interrupt()
        filter_id = -1
        is_new_map: Bool = False
        for slot in range(pool.slot_count):
            agent = cython.address(pool.agents[slot])
            if agent.state == REMOVED:
                continue
            if agent.filter_id != filter_id:
                filter_id = agent.filter_id
                # A filtered map always counts as new, whether or not its backend was kept.
                is_new_map = not (
                    before[filter_id].backend is pool.filter_of(slot).backend is pool.backend
                )
            self._check_agent(slot, is_new_map)
        self._renew_fields()
        self._renew_group_orders()

    @kernel(gil=True)
    def _read_changes(self) -> None:
        self.change_count, self.effects = len(self.pool.changes), 0
        reserve(self.changes, self.change_count)
        for index in range(self.change_count):
            bounds, effects = self.pool.changes[index]
            self.changes[index] = Change(as_extent(bounds), effects)
            self.effects |= self.changes[index].effects
        self.pool.changes.clear()

    @kernel(gil=True)
    def _check_agent(self, slot: i32, is_new_map: Bool) -> None:
        """Check one agent's ground and course. With `is_new_map`, its old cell means nothing."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & (CONTROLLED | FLIES):
            return
        self.follower.select_filter(slot)
        if agent.state != ON_LINK:
            self._check_ground(slot, is_new_map)
        self.pool.progress[slot].has_varying_costs = self.follower.router is not None
        if self.effects & CLOSES and agent.state in (MOVING, BLOCKED, ON_LINK):
            self._check_course(slot)
        if self.effects & OPENS and may_be_optimized(self.pool, slot) and self._may_gain(slot):
            self.optimizer.add(slot)

    @kernel(gil=True)
    def _check_ground(self, slot: i32, is_new_map: Bool) -> None:
        """Find the agent's cell again if need be, and move the agent if it no longer fits there."""
        agent = cython.address(self.pool.agents[slot])
        reach = max(agent.wall_distance, agent.radius) + self.pool.backend.tolerance
        surroundings = extent_grown(extent_around(agent.cell_position, agent.position), reach)
        is_near: Bool = self._is_closed_in(surroundings)
        if not (is_near or is_new_map) and self.follower.wall_query.still_holds(
            Location(agent.cell_position, agent.cell)
        ):
            return
        location = self.follower.wall_query.locate_at(self.pool.place_of(slot), agent.cell_position)
        radius = self.pool.backend.effective_radius(ROOM_TO_STAY * agent.radius) if is_near else 0.0
        if agent.cell != NOWHERE and self.follower.wall_query.fits(location, radius):
            agent.cell_position, agent.cell = location.point, location.cell
            agent.wall_distance = 0.0 if is_near else agent.wall_distance
        else:
            self._move_clear(slot)

    @kernel
    def _is_closed_in(self, extent: Extent) -> Bool:
        """Whether any edit has closed ground inside this box."""
        for index in range(self.change_count):
            if self.changes[index].effects & CLOSES and extents_overlap(
                self.changes[index].extent, extent
            ):
                return True
        return False

    @kernel
    def _closed_box_round(self, point: Vec, radius: f64) -> Extent:
        """The box round the closing edits that touch a disc."""
        built = Extent(point, point)
        for index in range(self.change_count):
            extent = self.changes[index].extent
            if self.changes[index].effects & CLOSES and extent_distance(extent, point) <= radius:
                built = extent_including(extent_including(built, extent.low), extent.high)
        return built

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
            self._closed_box_round(origin, agent.radius),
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
    def _check_course(self, slot: i32) -> None:
        """Ask for a new path if the old one is cut, or for a detour if the target is hidden."""
        agent = cython.address(self.pool.agents[slot])
        target = self.pool.progress[slot].target
        if self.pool.paths[slot] is not None and self._is_path_cut(slot):
            forget_progress(self.pool, slot)  # its way may now be longer
            replan(self.pool, slot)
        elif agent.course in (BY_PATH, BY_SIGHT) and not self._is_line_open(slot, target):
            self.orders.courses.seek(slot, PLAN_DETOUR)

    @kernel(gil=True)
    def _is_line_open(self, slot: i32, target: Vec) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        line = extent_grown(extent_around(agent.position, target), agent.radius)
        return not self._is_closed_in(line) or self.follower.sees_target(slot)

    @kernel(gil=True)
    def _is_path_cut(self, slot: i32) -> Bool:
        """Whether closed ground cuts the agent's detour, or the part of its path still ahead."""
        agent = cython.address(self.pool.agents[slot])
        path = self.pool.path_of(slot)
        detour: Path | None = self.pool.detours[slot]
        request, wall_query = cython.address(self.pool.requests[slot]), self.follower.wall_query
        if agent.state == ON_LINK:
            return request.state_after_link == MOVING and self._is_cut(
                path, wall_query, request.waypoint + 1, path.point(request.waypoint + 1)
            )
        if detour is not None and self._is_cut(detour, wall_query, 0, detour.point(0)):
            return True
        behind = max(request.waypoint - 1, 0)
        if request.links_crossed > 0 and path.link_point(request.links_crossed - 1) == behind:
            behind = request.waypoint  # that leg was a link
        start = nearest_on_segment(path.point(behind), path.point(request.waypoint), agent.position)
        return self._is_cut(path, wall_query, behind, start)

    @kernel(gil=True)
    def _is_cut(self, path: Path, wall_query: WallQuery, first: i32, start: Vec) -> Bool:
        """Whether closed ground cuts the path after `start`, a point on the leg from `first`."""
        for index in range(self.change_count):
            change = self.changes[index]
            if change.effects & CLOSES and not is_open_within(
                path, wall_query, change.extent, first, start
            ):
                return True
        return False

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
        for index in range(self.change_count):
            opening = extent_grown(self.changes[index].extent, agent.radius)
            by_way = extent_distance(opening, agent.position) + extent_distance(
                opening, self.pool.requests[slot].goal
            )
            least = max(by_way, distance(agent.position, self.pool.requests[slot].goal))
            if self.changes[index].effects & OPENS and least + agent.radius / 2 < left:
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
                and group_order.query_filter.terms == self.pool.filter_of(slot).terms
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
                self.effects & OPENS != 0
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
        search: PathSearch = query_filter.backend.borrow_search()
        is_cut: Bool = self._is_cut(formation.route, search.wall_query, 0, formation.route.point(0))
        for member in range(formation.ends.shape[0]):
            is_cut |= self._is_built_over(formation.ends[member], formation.radius, search)
        search.release()
        if query_filter.backend is not formation.query_filter.backend:
            formation.wall_query = query_filter.backend.new_wall_query()
        if (is_cut or is_outdated) and not formation.is_finished:
            formation.start_over()

    @kernel(gil=True)
    def _is_built_over(self, place: Position, radius: f64, search: PathSearch) -> Bool:
        if not self._is_closed_in(extent_grown(extent_around(place.point, place.point), radius)):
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
