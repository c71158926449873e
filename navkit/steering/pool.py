"""The agent pool: all data about a world's agents, in parallel arrays.

An agent keeps one index into these arrays, its slot, for life. Slots are reused after a removal, so
a handle also holds the agent's serial number, which never is.
"""

from collections import deque
from typing import Final

import cython
import numpy as np

from navkit.errors import InputError
from navkit.fields.field import Field
from navkit.geometry.arguments import AreaCosts, IntArray, Point
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import FLAT, Extent, Position, Vec
from navkit.geometry.vectors import scale, unit
from navkit.map.backend import Backend, QueryFilter
from navkit.map.edit.changes import MapChange
from navkit.map.links import Link
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import Queries
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, Readable, Writable, f64, i32, i64, kernel, reserve
from navkit.steering.filters import MAX_FILTERS, NO_FILTER, FilterKey, FilterTable
from navkit.steering.group_order import GroupOrder, OrderTerms
from navkit.steering.records import (
    ABSENT,
    AIR_CELL,
    ALL_LAYERS,
    AWAITS_LINK,
    AWAKE,
    BLOCKED,
    BOARDED,
    CONTROLLED,
    DRIVES,
    FLIES,
    HAS_MOTION_LIMITS,
    IDLE,
    IN_AIR,
    MOVING,
    NO_COURSE,
    NO_PATH,
    ON_LINK,
    ORDER_FLAGS,
    PAUSED,
    PLANNING,
    RANKED,
    REMOVED,
    STRANDED,
    YIELDING,
    ZERO_SPEED,
    AgentParamsArray,
    AgentRecordArray,
    MoveRequestArray,
    ProgressArray,
    RecordArray,
)
from navkit.steering.thing_order import ThingOrder

DEFAULT_FILTER_KEY: Final[FilterKey] = ()  # that of most agents


@kernel
class EditListener:
    """The interface that the pool calls when its agents have edits of the map to follow."""

    @kernel(gil=True)
    def catch_up(self) -> None:
        raise NotImplementedError


@kernel
class AgentPool:
    """Stores the agents, and puts them on the map. `state_machine` changes their states."""

    backend: Backend
    filters: Readable[FilterTable]
    agents: Readable[AgentRecordArray]  # this and the next eight are indexed by slot
    progress: Readable[ProgressArray]
    requests: Readable[MoveRequestArray]
    params: Readable[AgentParamsArray]
    sleep_tiles: Readable[Ints]  # the `ActiveSet` tile that it sleeps in, or AWAKE or ABSENT
    paths: Writable[list[Path | None]]  # the path that it follows or has finished
    detours: Writable[list[Path | None]]  # the detour or bypass that leads it back to its path
    fields: Writable[list[Field | None]]  # the flow field that it follows
    group_orders: Writable[list[GroupOrder | None]]  # the order that it shares with others
    # By slot, for the agents that have any: each goal, its terms, and its heading in plan.
    queued_orders: Writable[dict[int, list[tuple[Point, OrderTerms, Point]]]]
    links_in_use: Writable[dict[int, Link]]  # by the slot of the agent that is on the link
    slot_count: i32  # how many slots have been used, including those now free
    free_slots: IntList
    last_serial: Writable[i64]  # of the newest agent
    turnover: Readable[i64]  # grows whenever an agent is added or removed
    max_radius_ever: Writable[f64]  # of any agent that has been added
    steps: Writable[i64]  # how many steps have moved anybody; it staggers occasional work
    queue: Writable[deque[int]]  # the slots that wait for the planner, first come first served
    waiting_count: Writable[i32]  # how many slots in `queue` have not had their plan cancelled
    # Slot, serial and `EventKind`, since the last tick's report.
    events: Writable[list[tuple[int, int, int]]]
    changes: Readable[list[MapChange]]  # the edits of the map that the agents have yet to follow
    listener: EditListener
    may_have_visitors: Bool  # false only if no agent has a `ThingOrder`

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
    def table(self) -> RecordArray:
        """The agent records as a NumPy view, which is valid until the next agent is added."""
        table: RecordArray = self.agents.base[: self.slot_count]
        return table

    @property
    def count(self) -> int:
        """How many agents there are."""
        return self.slot_count - self.free_slots.count

    @property
    def all_serials(self) -> IntArray:
        """The serial in every slot, used or not, and 0 where a slot is free."""
        serials: IntArray = self.agents.base["serial"]
        return serials

    @property
    def params_table(self) -> RecordArray:
        """The settings as a NumPy view. Call `update_flags` after changing one."""
        table: RecordArray = self.params.base[: self.slot_count]
        return table

    @kernel(gil=True)
    def filter_id_for(self, costs: AreaCosts | None) -> i32:
        """The id of the query filter for a body with these area costs.

        A full table drops the filters that no agent has.
        """
        self.follow_map()
        if costs is None:
            default_id = self.filters.numbers.get(DEFAULT_FILTER_KEY)
            if default_id is not None:
                return default_id
        filter_id = self.filters.id_of(costs)
        if filter_id == NO_FILTER:
            in_use = self.table["filter_id"][self.table["serial"] != 0].tolist()
            self.filters.keep_only(set(in_use))
            filter_id = self.filters.id_of(costs)
        if filter_id == NO_FILTER:
            raise InputError(f"a world's agents can have at most {MAX_FILTERS} different costs")
        return filter_id

    @kernel(gil=True)
    def filter_of(self, slot: i32) -> QueryFilter:
        return self.filters.query_filter(self.agents[slot].filter_id)

    @kernel(inline=True)
    def ground_of(self, slot: i64) -> i32:
        """The id of the filter whose walls stop the agent, or IN_AIR."""
        return IN_AIR if self.agents[slot].flags & FLIES else self.agents[slot].filter_id

    @kernel(gil=True)
    def path_of(self, slot: i32) -> Path:
        """The agent's path, typed for callers that know that there is one."""
        return cython.cast(Path, self.paths[slot])

    @kernel(gil=True)
    def field_of(self, slot: i32) -> Field:
        """The agent's flow field, typed for callers that know that there is one."""
        return cython.cast(Field, self.fields[slot])

    @kernel(public=True)
    def follow_map(self) -> None:
        """Bring the agents up to date with the map's edits. Call it before using any `cell`."""
        self.backend.sync_edits()
        if self.is_behind():
            self.listener.catch_up()

    @kernel(gil=True)
    def is_behind(self) -> Bool:
        """Whether the map has been edited since the agents last followed it."""
        return self.filters.version != self.backend.version or len(self.changes) > 0

    @kernel(gil=True)
    def is_under_way(self, slot: i32) -> Bool:
        """Whether the agent has a goal that it is still trying to reach."""
        if self.agents[slot].state == ON_LINK:
            return self.requests[slot].state_after_link != IDLE
        return self.agents[slot].state in (PLANNING, MOVING, BLOCKED)

    @kernel(gil=True)
    def clear_location(self, place: Position, toward: Vec, radius: f64, filter_id: i32) -> Location:
        """The nearest location where a body fits. Its cell is NOWHERE if there is none."""
        if filter_id == IN_AIR:
            return Location(place.point, AIR_CELL)
        backend = self.filters.query_filter(filter_id).backend
        search: PathSearch = backend.borrow_search()
        location = search.stand(place, toward, backend.effective_radius(radius))
        search.release()
        return location

    @kernel(gil=True)
    def open_ground_at(self, place: Position, radius: f64) -> None:
        """If a body has no room there, apply any waiting edit that may give it some.

        Call it before `follow_map`. Other edits can wait, since they move agents when they come.
        """
        self.backend.sync_edits()
        if not self.backend.has_queued_edits:
            return
        search: PathSearch = self.backend.borrow_search()
        location = search.wall_query.locate_at(place, place.point)
        fits: Bool = search.wall_query.fits(location, self.backend.effective_radius(radius))
        search.release()
        if not fits:
            self.backend.apply_edits_within(extent_grown(Extent(place.point, place.point), radius))

    @kernel(gil=True)
    def put_near(self, slot: i32, place: Position) -> None:
        """Put the agent at the nearest place where it fits. If there is none, it is stranded."""
        agent = cython.address(self.agents[slot])
        location = self.clear_location(place, agent.position, agent.radius, self.ground_of(slot))
        self.params[slot].footing.height = place.height
        self.put(
            slot,
            Location(place.point if location.cell == NOWHERE else location.point, location.cell),
        )

    @kernel(gil=True)
    def stand(self, place: Position, toward: Vec, radius: f64, filter_id: i32) -> Location:
        """Like `clear_location`, but it raises `InputError` if there is none."""
        location = self.clear_location(place, toward, radius, filter_id)
        if location.cell == NOWHERE:
            raise InputError(f"an agent of radius {radius:g} fits nowhere on this map")
        return location

    @kernel(gil=True)
    def make_room(self, count: i64) -> None:
        """Grow the arrays to hold `count` slots."""
        reserve(self.agents, count)
        reserve(self.progress, count)
        reserve(self.requests, count)
        reserve(self.params, count)
        reserve(self.sleep_tiles, count)
        reserve(self.free_slots.items, count)  # so that removing an agent needs no memory

    @kernel(gil=True)
    def put(self, slot: i32, location: Location) -> None:
        """Move the agent to a location, and forget what it knew about its surroundings."""
        agent = cython.address(self.agents[slot])
        agent.position = agent.cell_position = location.point
        if self.backend.up != FLAT and location.cell != NOWHERE and not agent.flags & FLIES:
            backend = self.filter_of(slot).backend
            search: PathSearch = backend.borrow_search()
            self.params[slot].footing = search.wall_query.footing(location)
            search.release()
        agent.cell, agent.wall_distance, agent.contact_free_steps = location.cell, 0, 0
        if agent.flags & YIELDING and agent.state in (IDLE, NO_PATH):  # nobody will plan for it
            self.drop_course(slot)
            self.paths[slot] = None
        agent.flags &= ~STRANDED
        agent.flags |= STRANDED if location.cell == NOWHERE else 0
        self.wake(slot)

    @kernel(inline=True)
    def place_of(self, slot: i32) -> Position:
        """The agent's position and height."""
        return Position(self.agents[slot].position, self.params[slot].footing.height)

    @kernel(gil=True)
    def goal(self, slot: i32) -> Position:
        return Position(self.requests[slot].goal, self.requests[slot].goal_height)

    @kernel(gil=True)
    def final_goal(self, slot: i32) -> Position:
        """The goal that was ordered, even if the agent's formation stopped short of it."""
        request = cython.address(self.requests[slot])
        if request.blocked_formation_size:
            return Position(request.planned_goal, request.planned_goal_height)
        return self.goal(slot)

    @kernel(gil=True)
    def set_goal(self, slot: i32, goal: Position) -> None:
        self.requests[slot].goal, self.requests[slot].goal_height = goal.point, goal.height

    @kernel(gil=True)
    def wake(self, slot: i32) -> None:
        """Make the agent take part in the next step, unless it is removed or crosses a link."""
        agent = cython.address(self.agents[slot])
        is_crossing: Bool = agent.state == ON_LINK and not agent.flags & BOARDED
        self.sleep_tiles[slot] = ABSENT if is_crossing or agent.state == REMOVED else AWAKE

    @kernel(gil=True)
    def update_flags(self, slot: i32) -> None:
        """Derive the agent's flags from its settings."""
        agent, params = cython.address(self.agents[slot]), cython.address(self.params[slot])
        if agent.flags & CONTROLLED and not params.controlled:
            self.put_near(slot, self.place_of(slot))
        elif not agent.flags & CONTROLLED:
            params.previous_position = agent.position
        agent.flags &= ORDER_FLAGS | STRANDED | YIELDING | FLIES | AWAITS_LINK | BOARDED
        self.progress[slot].braking_room = 0
        agent.flags |= CONTROLLED if params.controlled else 0
        agent.flags |= PAUSED if params.paused else 0
        agent.flags |= ZERO_SPEED if agent.max_speed == 0 else 0
        if params.priority != 0 or params.layers != 1 or params.avoids != ALL_LAYERS:
            agent.flags |= RANKED
        if params.turning_radius > 0 and not agent.flags & (CONTROLLED | FLIES):
            agent.flags |= DRIVES | HAS_MOTION_LIMITS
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
        """Return the slot. Raises `InputError` if its agent has been removed."""
        if not self.is_alive(slot, serial):
            raise InputError("this agent has been removed from its world")
        return slot

    @kernel(gil=True)
    def forget_orders(self, slot: i32) -> None:
        """Drop the agent's queued orders, its group order and its hold."""
        self.requests[slot].number += 1
        self.group_orders[slot] = None
        self.agents[slot].flags &= ~ORDER_FLAGS
        if self.queued_orders:
            self.queued_orders.pop(slot, None)

    @kernel(gil=True)
    def drop_course(self, slot: i32) -> None:
        """Leave the agent with nothing to steer by. It keeps its path, for `Agent.path`."""
        self.agents[slot].course, self.progress[slot].braking_room = NO_COURSE, 0
        self.agents[slot].flags &= ~(YIELDING | AWAITS_LINK)
        self.detours[slot] = self.fields[slot] = None

    @kernel(gil=True)
    def set_gather_radius(self, slot: i32, gather_radius: f64) -> None:
        """Make the agent one of a crowd that shares its goal, or with 0 a lone agent."""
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
        self.turnover, self.may_have_visitors = self.turnover + 1, True
        for slot in range(self.slot_count):
            if self.fields[slot] is not None:
                self.agents[slot].field_id = self.field_of(slot).id


@kernel(gil=True)
def thing_order_of(pool: AgentPool, slot: i32) -> ThingOrder:
    """The agent's order if that is to a thing; else None."""
    order = pool.group_orders[slot]
    return order if isinstance(order, ThingOrder) else cython.cast(ThingOrder, None)
