"""Everything about a world's agents, in arrays of slots that are reused after a removal."""

from collections import deque
from typing import Any, Final

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.positions import as_position
from navkit.geometry.records import FLAT, Position, Vec
from navkit.geometry.vectors import scale, unit
from navkit.map.backend import Backend
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import Queries
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, Readable, f64, i32, i64, kernel, reserve
from navkit.steering.filters import FilterTable
from navkit.steering.records import (
    ABSENT,
    ALL_LAYERS,
    ARRIVED,
    AWAKE,
    BLOCKED,
    CONTROLLED,
    HAS_MOTION_LIMITS,
    HOLDING,
    IDLE,
    MOVING,
    NO_COURSE,
    NO_PATH,
    ON_LINK,
    PLAN_NOTHING,
    PLAN_PATH,
    PLANNING,
    QUEUED,
    RANKED,
    REMOVED,
    STRANDED,
    ZERO_SPEED,
    AgentParamsArray,
    AgentRecordArray,
    MoveRequestArray,
    ProgressArray,
)

DEFAULT_FILTER_KEY: Final[tuple[Any, ...]] = ((), 0.0)  # the `QueryFilter.terms` of most agents


@kernel
class AgentPool:
    backend: Backend
    filters: FilterTable
    agents: AgentRecordArray
    progress: ProgressArray
    requests: MoveRequestArray
    params: AgentParamsArray
    sleep_tiles: Ints  # where each sleeps, or AWAKE or AWAY
    paths: list[Any]
    detours: list[Any]
    fields: list[Any]
    group_orders: list[Any]
    queued_orders: dict[int, Any]  # a queue for each slot that has any
    links_in_use: dict[int, Any]  # by the slot that is on it
    slot_count: i32
    free_slots: IntList
    last_serial: Readable[i64]
    turnover: Readable[i64]  # grows whenever anybody comes or goes
    max_radius_ever: f64
    steps: i64
    queue: Any  # slots that want a path or a detour
    waiting_count: i32  # how many of them still do
    events: list[tuple[int, int, int]]  # slot, serial and the state entered
    changes: list[Any]  # of the map, which `catch_up` has yet to follow; see `PathInvalidator`
    catch_up: Any

    def __init__(self, queries: Queries) -> None:
        self.backend, self.filters = queries.backend, FilterTable(queries)
        self.agents, self.progress = zeroed("AgentRecord", 16), zeroed("Progress", 16)
        self.requests, self.params = zeroed("MoveRequest", 16), zeroed("AgentParams", 16)
        self.sleep_tiles = zeroed("i32", 16)
        self.paths, self.detours, self.fields, self.group_orders = [], [], [], []
        self.queued_orders, self.links_in_use, self.events = {}, {}, []
        self.free_slots = IntList()
        self.queue = deque()

    @property
    def table(self) -> Any:
        """The walkers as a NumPy record array, good until the next is added."""
        return self.agents.base[: self.slot_count]

    @property
    def count(self) -> int:
        return self.slot_count - self.free_slots.count

    @property
    def all_serials(self) -> Any:
        """Of every slot that there has ever been; 0 where it is free."""
        return self.agents.base["serial"]

    @property
    def params_table(self) -> Any:
        """Likewise. Follow a change with `update_flags`."""
        return self.params.base[: self.slot_count]

    @kernel(gil=True)
    def filter_id_for(self, costs: Any, radius: f64) -> i32:
        self.follow_map()
        if costs is None and radius <= self.backend.widest_radius:
            number = self.filters.numbers.get(DEFAULT_FILTER_KEY)
            if number is not None:
                return number
        return self.filters.number_of(costs, radius, self._filter_ids_in_use)

    @kernel(gil=True)
    def filter_ids_for(self, costs: Any, radii: Any) -> Any:
        """A grid has one ground for bodies that fit in a cell, and another for the rest."""
        narrow, widest = (
            self.filter_id_for(costs, 0),
            self.filter_id_for(costs, radii.max(initial=0)),
        )
        return np.where(radii > self.backend.widest_radius, widest, narrow).astype(np.int32)

    def _filter_ids_in_use(self) -> Any:
        return self.table["filter_id"][self.table["serial"] != 0].tolist()

    @kernel(public=True)
    def follow_map(self) -> None:
        """Call before using any agent's cell."""
        self.backend.sync_edits()
        if self.is_behind():
            self.catch_up()

    @kernel(gil=True)
    def is_behind(self) -> Bool:
        return self.filters.version != self.backend.version or len(self.changes) > 0

    def set_costs(self, slots: Ints, costs: Any) -> None:
        filters: Ints = self.filter_ids_for(costs, self.table["radius"][slots.base])
        for index in range(slots.shape[0]):
            if self.agents[slots[index]].filter_id != filters[index]:
                self._change_filter(slots[index], filters[index])

    @kernel(gil=True)
    def _change_filter(self, slot: i32, filter_id: i32) -> None:
        agent = cython.address(self.agents[slot])
        agent.filter_id = filter_id
        if not (agent.state == ON_LINK or agent.flags & CONTROLLED):
            self.put_near(slot, self.place_of(slot))
        if self.is_under_way(slot):
            if agent.state != ON_LINK:
                self.rest(slot, IDLE)
            self.replan(slot)

    @kernel(gil=True)
    def is_under_way(self, slot: i32) -> Bool:
        if self.agents[slot].state == ON_LINK:
            return self.requests[slot].state_after_link != IDLE
        return self.agents[slot].state in (PLANNING, MOVING, BLOCKED)

    @kernel(gil=True)
    def _find_clear_location(
        self, place: Position, toward: Vec, radius: f64, filter_id: i32
    ) -> Location:
        backend = self.filters.query_filter(filter_id).backend
        search: PathSearch = backend.borrow_search()
        location = search.stand(place, toward, backend.effective_radius(radius))
        backend.give_back(search)
        return location

    @kernel(gil=True)
    def put_near(self, slot: i32, place: Position) -> None:
        """If its costs leave it no room anywhere, it stays at the point and cannot move."""
        agent = cython.address(self.agents[slot])
        location = self._find_clear_location(place, agent.position, agent.radius, agent.filter_id)
        self.params[slot].footing.height = place.height
        self.put(
            slot,
            Location(place.point if location.cell == NOWHERE else location.point, location.cell),
        )

    @kernel(gil=True)
    def stand(self, place: Position, toward: Vec, radius: f64, filter_id: i32) -> Location:
        location = self._find_clear_location(place, toward, radius, filter_id)
        if location.cell == NOWHERE:
            raise InputError(f"an agent of radius {radius:g} fits nowhere on this map")
        return location

    @kernel(gil=True)
    def make_room(self, count: i64) -> None:
        reserve(self.agents, count)
        reserve(self.progress, count)
        reserve(self.requests, count)
        reserve(self.params, count)
        reserve(self.sleep_tiles, count)

    @kernel(gil=True)
    def put(self, slot: i32, location: Location) -> None:
        agent = cython.address(self.agents[slot])
        agent.position = agent.cell_position = location.point
        if self.backend.up != FLAT and location.cell != NOWHERE:
            backend = self.filters.query_filter(agent.filter_id).backend
            search: PathSearch = backend.borrow_search()
            self.params[slot].footing = search.wall_query.footing(location)
            backend.give_back(search)
        agent.cell, agent.wall_distance, agent.contact_free_steps = location.cell, 0, 0
        agent.flags = agent.flags & ~STRANDED | (STRANDED if location.cell == NOWHERE else 0)
        self.wake(slot)

    @kernel(gil=True)
    def place_of(self, slot: i32) -> Position:
        return Position(self.agents[slot].position, self.params[slot].footing.height)

    @kernel(gil=True)
    def goal(self, slot: i32) -> Position:
        return Position(self.requests[slot].goal, self.requests[slot].goal_height)

    @kernel(gil=True)
    def final_goal(self, slot: i32) -> Position:
        request = cython.address(self.requests[slot])
        if request.blocked_formation_size:
            return Position(request.planned_goal, request.planned_goal_height)
        return self.goal(slot)

    @kernel(gil=True)
    def set_goal(self, slot: i32, goal: Position) -> None:
        self.requests[slot].goal, self.requests[slot].goal_height = goal.point, goal.height

    @kernel(gil=True)
    def wake(self, slot: i32) -> None:
        self.sleep_tiles[slot] = ABSENT if self.agents[slot].state in (ON_LINK, REMOVED) else AWAKE

    @kernel(gil=True)
    def update_flags(self, slot: i32) -> None:
        agent, params = cython.address(self.agents[slot]), cython.address(self.params[slot])
        if agent.flags & CONTROLLED and not params.controlled:
            self.put_near(slot, self.place_of(slot))
        elif not agent.flags & CONTROLLED:
            params.previous_position = agent.position
        agent.flags &= HOLDING | STRANDED
        agent.flags |= CONTROLLED if params.controlled else 0
        agent.flags |= ZERO_SPEED if agent.max_speed == 0 else 0
        if params.priority != 0 or params.layers != 1 or params.avoids != ALL_LAYERS:
            agent.flags |= RANKED
        if min(params.max_acceleration, params.max_turn_rate) < INFINITY:
            agent.flags |= HAS_MOTION_LIMITS
        agent.heading = scale(
            unit(agent.heading), 1.0 if agent.flags & HAS_MOTION_LIMITS else agent.radius / 2
        )
        self.wake(slot)

    @kernel(public=True)
    def is_alive(self, slot: i32, serial: i64) -> Bool:
        return 0 <= slot < self.slot_count and self.agents[slot].serial == serial

    @kernel(public=True)
    def checked_slot(self, slot: i32, serial: i64) -> i32:
        if not self.is_alive(slot, serial):
            raise InputError("this agent has been removed from its world")
        return slot

    def remove_all(self, slots: Ints) -> None:
        for index in range(slots.shape[0]):
            self.remove(slots[index])

    @kernel(gil=True)
    def remove(self, slot: i32) -> None:
        self.forget_orders(slot)
        self.rest(slot, REMOVED)
        if self.links_in_use:
            self.links_in_use.pop(slot, None)
        self.paths[slot] = None
        self.agents[slot].serial, self.turnover = 0, self.turnover + 1
        self.free_slots.push(slot)

    @kernel(gil=True)
    def forget_orders(self, slot: i32) -> None:
        self.requests[slot].number += 1
        self.group_orders[slot] = None
        self.agents[slot].flags &= ~HOLDING
        if self.queued_orders:
            self.queued_orders.pop(slot, None)

    @kernel(gil=True)
    def drop_course(self, slot: i32) -> None:
        self.agents[slot].course = NO_COURSE
        self.detours[slot] = self.fields[slot] = None

    @kernel(gil=True)
    def rest(self, slot: i32, state: i32) -> None:
        self.queue_plan(slot, PLAN_NOTHING)
        self.requests[slot].stop_count += 1
        self.drop_course(slot)
        if not self.agents[slot].flags & HAS_MOTION_LIMITS:
            self.agents[slot].velocity = Vec(0, 0)
        self.enter(slot, state)
        self.wake(slot)

    @kernel(gil=True)
    def enter(self, slot: i32, state: i32) -> None:
        self.agents[slot].state = state
        if state in (ON_LINK, ARRIVED, BLOCKED, NO_PATH):
            self.events.append((slot, self.agents[slot].serial, state))

    @kernel(gil=True)
    def replan(self, slot: i32) -> None:
        """Ask for a new way to the goal. It keeps to any old one meanwhile."""
        if self.agents[slot].state == ON_LINK:
            self.requests[slot].state_after_link = PLANNING
            return
        if self.agents[slot].course == NO_COURSE:
            self.paths[slot] = None
        self.agents[slot].state = PLANNING
        self.queue_plan(slot, PLAN_PATH)

    @kernel(gil=True)
    def queue_plan(self, slot: i32, plan_kind: i32) -> None:
        """Replace what the agent waits for. It keeps any place that it has in the queue."""
        before = self.requests[slot].queued_plan
        self.waiting_count += (plan_kind != PLAN_NOTHING) - (before & ~QUEUED != PLAN_NOTHING)
        self.requests[slot].queued_plan = plan_kind | (before & QUEUED)
        if plan_kind != PLAN_NOTHING and not before & QUEUED:
            self.requests[slot].queued_plan |= QUEUED
            self.queue.append(slot)

    @kernel(gil=True)
    def start_order(self, slot: i32, goal: Position, terms: Any) -> None:
        """Start on an order. The terms are its party, gathering and stopping distance."""
        request, progress = cython.address(self.requests[slot]), cython.address(self.progress[slot])
        self.group_orders[slot], gather_radius, progress.stop_distance = terms
        progress.speed_limit = INFINITY
        progress.has_next_order = len(self.queued_orders) > 0 and slot in self.queued_orders
        request.goal = request.planned_goal = goal.point
        request.goal_height = request.planned_goal_height = goal.height
        request.number, request.blocked_formation_size = request.number + 1, 0
        request.diversion_cooldown = 2  # a hold-up may pass by itself
        self.gather(slot, gather_radius)
        self.replan(slot)

    @kernel(gil=True)
    def gather(self, slot: i32, gather_radius: f64) -> None:
        goal, progress = self.requests[slot].goal, cython.address(self.progress[slot])
        progress.gather_radius = gather_radius
        progress.goal_group = hash((goal.x, goal.y)) & 0x7FFFFFFF | 1 if gather_radius > 0 else 0

    @kernel(gil=True)
    def start_next_order(self, slot: i32) -> Bool:
        if slot not in self.queued_orders:
            return False
        goal, terms = self.queued_orders[slot].popleft()
        if not self.queued_orders[slot]:
            del self.queued_orders[slot]
        self.drop_course(slot)
        self.requests[slot].stop_count += 1
        goal_group = self.progress[slot].goal_group
        self.start_order(slot, as_position(goal, "goal", self.backend.up), terms)
        if goal_group != 0 and self.progress[slot].goal_group != 0:
            self.progress[slot].goal_group = goal_group  # those still behind it are no strangers
        return True

    def take_events(self) -> list[tuple[int, int, int]]:
        events, self.events = self.events, []
        return events
