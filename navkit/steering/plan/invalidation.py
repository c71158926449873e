"""Brings a world's agents up to date with the edits of its map, disturbing as few as it can."""

from typing import Any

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
from navkit.geometry.positions import point_of
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import distance, nearest_on_segment, same
from navkit.map.backend import QueryFilter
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
    MOVING,
    ON_LINK,
    PLAN_DETOUR,
    PLAN_NOTHING,
    REMOVED,
)
from navkit.steering.state_machine import queued_plan_of, replan, start_order, stop_and_replan

# A body that an edit leaves this share of its radius is not worth moving.
ROOM_TO_STAY = 0.999
# Those whose field has been outrun by more edits than this in a row plan for themselves.
MAX_SETBACKS = 7


@kernel
class PathInvalidator(EditListener):
    pool: AgentPool
    orders: Orders
    follower: PathFollower
    planner: Planner
    optimizer: PathOptimizer
    changes: ChangeArray
    change_count: i32
    effects: i64  # of all the changes together
    successors: dict[Any, Field]  # of the fields
    setbacks: dict[Any, int]  # by successor: what it will have if anybody is waiting for it

    def __init__(
        self, orders: Orders, planner: Planner, optimizer: PathOptimizer, changes: list[Any]
    ) -> None:
        self.pool, self.orders, self.follower = orders.pool, orders, orders.courses.follower
        self.planner, self.optimizer = planner, optimizer
        self.changes = zeroed("Change", 4)
        self.pool.changes, self.pool.listener = changes, self

    @kernel(gil=True)
    def catch_up(self) -> None:
        pool = self.pool
        self._read_changes()
        before = dict(pool.filters.query_filters)
        renewed = pool.filters.renew()
        self.planner.interrupt()
        self.optimizer.interrupt()
        filter_id: i32 = -1
        new_filter_id: i32 = -1
        is_new_ground: Bool = False
        for slot in range(pool.slot_count):
            agent = cython.address(pool.agents[slot])
            if agent.state == REMOVED:
                continue
            if agent.filter_id != filter_id:
                filter_id, new_filter_id = agent.filter_id, renewed[agent.filter_id]
                # Whether one without forbidden areas was made anew must make no difference.
                is_new_ground = not (
                    before[filter_id].backend
                    is pool.filters.query_filter(new_filter_id).backend
                    is pool.backend
                )
            agent.filter_id = new_filter_id
            self._follow(slot, is_new_ground)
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
    def _follow(self, slot: i32, is_new_ground: Bool) -> None:
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & CONTROLLED:
            return
        self.follower.select_filter(slot)
        if agent.state != ON_LINK:
            self._keep_footing(slot, is_new_ground)
        self.pool.progress[slot].has_varying_costs = self.follower.router is not None
        if self.effects & CLOSES and agent.state in (MOVING, BLOCKED, ON_LINK):
            self._check_course(slot)
        if self.effects & OPENS and may_be_optimized(self.pool, slot) and self._may_gain(slot):
            self.optimizer.add(slot)

    @kernel(gil=True)
    def _keep_footing(self, slot: i32, is_new_ground: Bool) -> None:
        agent = cython.address(self.pool.agents[slot])
        reach = max(agent.wall_distance, agent.radius) + self.pool.backend.tolerance
        surroundings = extent_grown(extent_around(agent.cell_position, agent.position), reach)
        is_near: Bool = self._is_closed_in(surroundings)
        if not (is_near or is_new_ground) and self.follower.wall_query.still_holds(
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
        for index in range(self.change_count):
            if self.changes[index].effects & CLOSES and extents_overlap(
                self.changes[index].extent, extent
            ):
                return True
        return False

    @kernel
    def _built_round(self, point: Vec, radius: f64) -> Extent:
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
        backend = self.pool.filters.query_filter(agent.filter_id).backend
        search: PathSearch = backend.borrow_search()
        location = way_out(
            search,
            self.pool.place_of(slot),
            backend.effective_radius(agent.radius),
            self._built_round(origin, agent.radius),
        )
        search.release()
        self.pool.put(
            slot, Location(origin if location.cell == NOWHERE else location.point, location.cell)
        )
        if not same(origin, agent.position):
            self.pool.events.append((slot, agent.serial, DISPLACED))
        if self.pool.is_under_way(slot):
            stop_and_replan(self.pool, slot)

    @kernel(gil=True)
    def _check_course(self, slot: i32) -> None:
        agent = cython.address(self.pool.agents[slot])
        target = self.pool.progress[slot].target
        if self.pool.paths[slot] is not None and self._is_path_cut(slot):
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
        agent = cython.address(self.pool.agents[slot])
        path: Path = self.pool.paths[slot]
        detour: Path = self.pool.detours[slot]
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
        for index in range(self.change_count):
            change = self.changes[index]
            if change.effects & CLOSES and not is_open_within(
                path, wall_query, change.extent, first, start
            ):
                return True
        return False

    @kernel(gil=True)
    def _may_gain(self, slot: i32) -> Bool:
        """Unless straight lines by way of every opening are too long already."""
        agent, progress = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.progress[slot]),
        )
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
        """Each is repaired once an agent asks for it. They keep their heading meanwhile."""
        pool = self.pool
        self.successors, self.setbacks = {}, {}
        for slot in range(pool.slot_count):
            if pool.fields[slot] is None:
                continue
            field = self._successor(pool.fields[slot], slot)
            pool.fields[slot], pool.agents[slot].field_id = field, field.number
            pool.progress[slot].resample_distance, pool.progress[slot].link = 0, NO_LINK

    @kernel(gil=True)
    def _successor(self, old: Field, slot: i32) -> Field:
        """It counts a setback if this agent was waiting, and the field has got no further."""
        field: Field
        if old not in self.successors:
            query_filter = self.pool.filters.query_filter(self.pool.agents[slot].filter_id)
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
            group_order = self.pool.group_orders[slot]
            if (
                group_order.field is not None
                and group_order.query_filter.terms
                == self.pool.filters.query_filter(self.pool.agents[slot].filter_id).terms
            ):
                self._successor(group_order.field, slot)
        for group_order in group_orders_of(self.orders):
            self._renew_group_order(group_order)
        self.successors, self.setbacks = {}, {}

    @kernel(gil=True)
    def _renew_group_order(self, group_order: GroupOrder) -> None:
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
            group_order.route, group_order.field = cython.cast(Path, None), cython.cast(Field, None)
        elif group_order.field is not None:
            group_order.field = cython.cast(Field, self.successors.get(group_order.field))
        group_order.query_filter = query_filter

    @kernel(gil=True)
    def _renew_formation(
        self, formation: Formation, query_filter: QueryFilter, is_outdated: Bool
    ) -> None:
        """One whose route is cut forms up again."""
        if formation.route is None or formation.route.point_count == 0:
            return
        search: PathSearch = query_filter.backend.borrow_search()
        is_cut: Bool = self._is_cut(formation.route, search.wall_query, 0, formation.route.point(0))
        search.release()
        if query_filter.backend is not formation.query_filter.backend:
            formation.wall_query = query_filter.backend.new_wall_query()
        if not (is_cut or is_outdated):
            return
        if formation in self.orders.formations:
            self.orders.formations.remove(formation)
        goal = point_of(formation.goal, formation.up)
        fresh = self.orders.new_formation(goal, formation.radius, formation.slots, formation.layout)
        formation.route = cython.cast(Path, None)  # for those who have it among their later orders
        for member in range(formation.size):
            slot = formation.slots[member]
            if formation._is_present(member) or self.pool.group_orders[slot] is formation:
                start_order(self.pool, slot, formation.goal, (fresh, 0.0, 0.0))


@kernel(gil=True)
def group_orders_of(orders: Orders) -> list[Any]:
    """All that anybody belongs to or will, each once and in a repeatable order."""
    group_orders = dict.fromkeys(orders.pool.group_orders)
    for queue in orders.pool.queued_orders.values():
        for order in queue:
            group_orders[order[1][0]] = None
    group_orders.update(dict.fromkeys(orders.formations))
    group_orders.pop(None, None)
    return list(group_orders)
