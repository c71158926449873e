"""Everything that a world carries from one tick to the next, declared attribute by attribute.

Checkpoints, rollback, snapshots and the range checks on loading all follow from these declarations.
Whatever else a tick uses is scratch space, or is worked out from them.

To save a new attribute, add a line here, or in `shared_objects.py` for a class that is there. A
compiled class must also mark the attribute `Writable`. A new field of the agents' records needs
nothing. If older files lack it, mark it `planned` and raise `TABLES_VERSION`, or give it a value in
a migration such as `version2.py`.
"""

import math
from collections import OrderedDict, deque

import numpy as np

from navkit.fields.cache import CacheEntry, FieldCache
from navkit.map.records import CLOSES, OPENS
from navkit.map.saving.kinds import (
    ABOVE_ZERO,
    ANY_NUMBER,
    COORDINATE,
    COUNT,
    FLAG,
    FLAT_POINT,
    ID,
    POINT,
    SIZE,
    Array,
    CommonList,
    Converted,
    DictOf,
    DictOfLists,
    ListOf,
    Made,
    Maybe,
    Number,
    Record,
    Row,
    Whole,
)
from navkit.map.saving.state import Part, State, While, planned, unsaved
from navkit.saving.cars import FLEET, MANEUVERS
from navkit.saving.shared_objects import FIELD, GROUP_ORDER, JOB, LINK, PATH
from navkit.saving.world_kinds import (
    AGENTS_FILTER,
    COST_PAIRS,
    FAR,
    I32,
    LOCATION,
    POSITION,
    SLOT,
    SLOT_OR_NOBODY,
    SMALL_COUNT,
    VEC,
    Loading,
    OneRecord,
    Table,
)
from navkit.saving.world_parts import WorldParts
from navkit.steering import records
from navkit.steering.agents import Event
from navkit.steering.filters import FilterTable
from navkit.steering.plan.bypass import LATTICE_SIDE
from navkit.steering.plan.diversion import Diversion
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.pool import AgentPool
from navkit.steering.states import EventKind

# The agents.

AGENT_TABLE = Table(
    "AgentRecord",
    "position velocity heading radius max_speed state flags filter_id serial",
    radius=ABOVE_ZERO,
    max_speed=SIZE,
    state=Whole(0, records.REMOVED),
    course=Whole(0, records.BY_TRACK),
    serial=COUNT,
    field_id=unsaved(),  # it means something only in this process
)
PROGRESS_TABLE = Table("Progress", "target gather_radius stop_distance has_next_order goal_group")
REQUEST_TABLE = Table(
    "MoveRequest",
    "goal goal_height planned_goal planned_goal_height target_height number settled_radius "
    "blocked_formation_size state_after_link link_time_left goal_heading",
    swing_position=ANY_NUMBER,
    link_time_left=Number(0),
    queued_plan=Whole(0, records.QUEUED | records.PLAN_MANEUVER),
)
PARAMS_TABLE = Table(
    "AgentParams",
    max_speed=SIZE,
    max_acceleration=Number(math.ulp(0)),
    max_turn_rate=Number(math.ulp(0)),
    turning_radius=SIZE,
)
QUEUED_ORDER = Row(
    goal=POINT,
    terms=Row(group_order=Maybe(GROUP_ORDER), gather_radius=SIZE, stop_distance=SIZE),
    heading=FLAT_POINT,
)
EVENT_KIND = Converted(COUNT, int, lambda number: int(EventKind(number)))
MAP_CHANGE = Row(
    bounds=Row(left=FAR, top=FAR, right=FAR, bottom=FAR), effects=Whole(0, CLOSES | OPENS)
)

FILTER_TABLE = State(
    query_filters=DictOf(Whole(1, I32.most), AGENTS_FILTER),
    is_outdated=planned(FLAG),
    after=FilterTable.resume,
)
POOL = State(
    used_slots=Whole(0, records.MAX_AGENTS),  # this comes first, and makes room in the tables
    agents=AGENT_TABLE,
    progress=PROGRESS_TABLE,
    requests=REQUEST_TABLE,
    params=PARAMS_TABLE,
    sleep_tiles=Table("i32"),
    paths=planned(ListOf(Maybe(PATH))),
    detours=planned(ListOf(Maybe(PATH))),
    fields=planned(ListOf(Maybe(FIELD))),
    group_orders=ListOf(Maybe(GROUP_ORDER)),
    queued_orders=DictOfLists(SLOT, QUEUED_ORDER),
    links_in_use=DictOf(SLOT, LINK),
    free_list=ListOf(SLOT),
    last_serial=COUNT,
    max_radius_ever=SIZE,
    steps=COUNT,
    queue=planned(ListOf(SLOT, deque)),
    waiting_count=planned(SMALL_COUNT),
    events=ListOf(Row(slot=SLOT, serial=ID, kind=EVENT_KIND)),
    changes=planned(CommonList(MAP_CHANGE)),
    filters=Part(FILTER_TABLE),
    after=AgentPool.resume,
)
PURSUIT = Row(order=COUNT, target=SLOT, serial=ID, distance=SIZE)
ORDERS = State(
    formations=planned(CommonList(GROUP_ORDER)),
    pursuits=Part(State(targets=DictOf(SLOT, PURSUIT))),
    courses=Part(State(dt=SIZE, turning=planned(DictOf(SLOT, COUNT)))),
    fleet=planned(Part(FLEET)),
    stations=planned(Part(State(clock=COUNT))),
)

# The plans that are under way. A search is kept as its inputs and the work spent, and is run again.

SEARCH = Row(start=LOCATION, goal=POSITION, radius=SIZE, spent=COUNT)
BYPASS = State(
    center=VEC,
    radius=ABOVE_ZERO,
    height=ANY_NUMBER,
    goal=Whole(-1, LATTICE_SIDE**2 - 1),
    waypoint=I32,
    blocked_nodes=Array(np.int64, Whole(0, LATTICE_SIDE**2 - 1)),
    nodes_expanded=SMALL_COUNT,  # this comes last, and runs the search again
)
BOTTLENECK_FINDER = State(
    field=Maybe(FIELD),
    path=Maybe(PATH),
    waypoint=I32,
    location=LOCATION,
    walked=ANY_NUMBER,
    gate=Record(start=VEC, end=VEC),
    gate_height=COORDINATE,
    width=ANY_NUMBER,
    passage_start=ANY_NUMBER,
    passage_end=ANY_NUMBER,
    is_in_passage=FLAG,
    past=POSITION,
    strides_past=I32,
)
DIVERSION = State(
    query_filter=AGENTS_FILTER,
    radius=ABOVE_ZERO,
    field=Maybe(FIELD),
    stage=Whole(0, records.SENDING_CANDIDATES),
    cursor=SMALL_COUNT,
    load=ANY_NUMBER,
    standstill=ANY_NUMBER,
    queued_agents=ListOf(Row(slot=SLOT, order=COUNT)),
    jam_load=ANY_NUMBER,
    delay=ANY_NUMBER,
    candidates=ListOf(Row(added_cost=FAR, cost=FAR, slot=SLOT, order=COUNT)),
    moved=ANY_NUMBER,
    jam=Part(BOTTLENECK_FINDER, renew=Diversion.blank_finder),
    other=Part(BOTTLENECK_FINDER, lambda diversion: diversion.other, Diversion.blank_finder),
)
PLANNER = State(
    before=Planner.drop_plan,
    round_left=COUNT,
    restarts=SMALL_COUNT,
    slot=SLOT_OR_NOBODY,
    plan=While(
        lambda planner: planner.slot >= 0,
        plan_kind=Whole(records.PLAN_PATH, records.PLAN_MANEUVER),
        stage=Whole(records.SEARCHING_PATH, records.PLANNING_DRIVE),
        request=OneRecord(REQUEST_TABLE),
        group_order=Maybe(GROUP_ORDER),
        field=Maybe(FIELD),
        query_filter=AGENTS_FILTER,
        thing_order=Maybe(GROUP_ORDER),
        link_waits=Maybe(Converted(ListOf(Row(id=ID, wait=Number(0))), list, list)),
        search_progress=Maybe(SEARCH),
        maneuvers=Part(MANEUVERS, lambda one: one.is_at(records.PLANNING_DRIVE)),
        bypass=Part(BYPASS, lambda one: one.is_at(records.SEARCHING_BYPASS), Planner.blank_bypass),
        diversion=Part(
            DIVERSION, lambda one: one.is_at(records.PLANNING_DIVERSION), Planner.blank_diversion
        ),
    ),
)
OPTIMIZER = State(
    before=PathOptimizer.close,
    queue=ListOf(SLOT, deque),
    restarts=SMALL_COUNT,
    slot=SLOT_OR_NOBODY,
    plan=While(
        PathOptimizer.is_searching,
        order=COUNT,
        query_filter=AGENTS_FILTER,
        search_progress=SEARCH,
    ),
    after=PathOptimizer.resume,
)

# The cache of fields, and the requests.

CACHE_KEY = Row(
    terms=COST_PAIRS,
    goals=Converted(Array(np.float64, COORDINATE), np.frombuffer, np.ndarray.tobytes),
    is_for_points=FLAG,
    by_steps=FLAG,
    radius=SIZE,
)
FIELD_CACHE = State(
    _entries=DictOf(CACHE_KEY, Row(CacheEntry, field=FIELD, size=COUNT), OrderedDict),
    _tended=ListOf(CACHE_KEY),
    after=FieldCache.resume,
)
LANE = State(
    unfinished=DictOf(ID, JOB, OrderedDict),
    queue=planned(ListOf(Row(rank=Number(most=COORDINATE.most), id=ID))),
    started=planned(ListOf(JOB)),
    overtakers=COUNT,
)
SCHEDULER = State(
    submitted=COUNT,
    round=COUNT,
    _main=Part(LANE),
    _uncapped=planned(ListOf(JOB)),
    _external=unsaved(Part(LANE)),
    _is_external_apart=unsaved(),
)


def _event(loading: Loading, slot: int, serial: int, kind: int) -> Event:
    return Event(EventKind(kind), loading.world.handles.agent(slot, serial))


EVENT = Made(
    _event,
    lambda event: {"slot": event.agent._slot, "serial": event.agent._serial, "kind": event.kind},
    slot=COUNT,
    serial=ID,
    kind=EVENT_KIND,
)
WORLD = State(
    pool=Part(POOL),
    orders=Part(ORDERS),
    planner=planned(Part(PLANNER)),
    optimizer=planned(Part(OPTIMIZER)),
    cache=planned(Part(FIELD_CACHE)),
    scheduler=Part(SCHEDULER),
    is_planning=planned(FLAG),
    reviews=COUNT,
    events=ListOf(EVENT),
    lost_jobs=ListOf(ID),
    after=WorldParts.resume,
)
