"""Everything about a world's agents, in arrays of slots that are reused after a removal."""

from collections import deque
from collections.abc import Mapping
from typing import Any, Final

import cython
import numpy as np

from navkit.errors import InputError
from navkit.fields.field import Field
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import FLAT, Position, Vec
from navkit.geometry.vectors import scale, unit
from navkit.map.backend import Backend
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import Queries
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, Readable, Writable, f64, i32, i64, kernel, reserve
from navkit.steering.filters import MAX_FILTERS, NO_FILTER, FilterTable
from navkit.steering.records import (
    ABSENT,
    ALL_LAYERS,
    AWAKE,
    BLOCKED,
    CONTROLLED,
    HAS_MOTION_LIMITS,
    HOLDING,
    IDLE,
    MOVING,
    NO_COURSE,
    ON_LINK,
    PLANNING,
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
class EditListener:
    """What the pool calls when its agents are behind the map. `PathInvalidator` is the one."""

    @kernel(gil=True)
    def catch_up(self) -> None:
        raise NotImplementedError


@kernel
class AgentPool:
    backend: Backend
    filters: Readable[FilterTable]
    agents: Readable[AgentRecordArray]
    progress: Readable[ProgressArray]
    requests: Readable[MoveRequestArray]
    params: Readable[AgentParamsArray]
    sleep_tiles: Readable[Ints]  # where each sleeps, or AWAKE or AWAY
    paths: Writable[list[Any]]
    detours: Writable[list[Any]]
    fields: Writable[list[Any]]
    group_orders: Writable[list[Any]]
    queued_orders: Writable[dict[int, Any]]  # a queue for each slot that has any
    links_in_use: Writable[dict[int, Any]]  # by the slot that is on it
    slot_count: i32
    free_slots: IntList
    last_serial: Writable[i64]
    turnover: Readable[i64]  # grows whenever anybody comes or goes
    max_radius_ever: Writable[f64]
    steps: Writable[i64]
    queue: Writable[Any]  # slots that want a path or a detour
    waiting_count: Writable[i32]  # how many of them still do
    events: Writable[list[tuple[int, int, int]]]  # slot, serial and the state entered
    changes: Readable[
        list[Any]
    ]  # of the map, which `catch_up` has yet to follow; see `PathInvalidator`
    listener: EditListener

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
    def filter_id_for(self, costs: Mapping[str, float] | None, radius: f64, reserved: i32) -> i32:
        """The id of the query filter for a body with these area costs.

        A full table drops the filters that no agent has, except the one that is `reserved`.
        """
        self.follow_map()
        if costs is None and radius <= self.backend.widest_radius:
            default_id = self.filters.numbers.get(DEFAULT_FILTER_KEY)
            if default_id is not None:
                return default_id
        filter_id = self.filters.id_of(costs, radius)
        if filter_id == NO_FILTER:
            in_use = self.table["filter_id"][self.table["serial"] != 0].tolist()
            self.filters.keep_only({*in_use, reserved})
            filter_id = self.filters.id_of(costs, radius)
        if filter_id == NO_FILTER:
            raise InputError(f"a world's agents can have at most {MAX_FILTERS} different costs")
        return filter_id

    @kernel(gil=True)
    def filter_ids_for(self, costs: Any, radii: Any) -> Any:
        """A grid has one ground for bodies that fit in a cell, and another for the rest."""
        narrow = self.filter_id_for(costs, 0, NO_FILTER)
        widest = self.filter_id_for(costs, radii.max(initial=0), narrow)
        return np.where(radii > self.backend.widest_radius, widest, narrow).astype(np.int32)

    @kernel(public=True)
    def follow_map(self) -> None:
        """Call before using any agent's cell."""
        self.backend.sync_edits()
        if self.is_behind():
            self.listener.catch_up()

    @kernel(gil=True)
    def is_behind(self) -> Bool:
        return self.filters.version != self.backend.version or len(self.changes) > 0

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
        search.release()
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
            search.release()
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
    def set_gather_radius(self, slot: i32, gather_radius: f64) -> None:
        goal, progress = self.requests[slot].goal, cython.address(self.progress[slot])
        progress.gather_radius = gather_radius
        progress.goal_group = hash((goal.x, goal.y)) & 0x7FFFFFFF | 1 if gather_radius > 0 else 0

    def take_events(self) -> list[tuple[int, int, int]]:
        events, self.events = self.events, []
        return events

    # For rollback and saving; see `navkit.saving.world_state`.

    @property
    def used_slots(self) -> int:
        """Setting it makes room in the tables, and blanks the records of any later slots."""
        return self.slot_count

    @used_slots.setter
    def used_slots(self, count: int) -> None:
        self.make_room(count)
        if count < self.slot_count:
            tables = [self.agents.base, self.progress.base, self.requests.base, self.params.base]
            for table in [*tables, self.sleep_tiles.base]:
                table[count : self.slot_count].view(np.uint8).fill(0)
        self.slot_count = count

    @property
    def free_list(self) -> list[int]:
        return [self.free_slots.items[index] for index in range(self.free_slots.count)]

    @free_list.setter
    def free_list(self, slots: list[int]) -> None:
        self.free_slots.count = 0
        for slot in slots:
            self.free_slots.push(slot)

    def resume(self) -> None:
        """Call once its state has been restored."""
        self.turnover += 1
        for slot in range(self.slot_count):
            if self.fields[slot] is not None:
                self.agents[slot].field_id = cython.cast(Field, self.fields[slot]).number
