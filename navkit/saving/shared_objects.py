"""The declarations of the objects that a world's parts point to: paths, fields, orders and jobs.

For each class there is a `Made`, which holds the values that one is made from, and a `State` with
the attributes that change afterwards. A function that makes one also checks whatever must hold
between its values.
"""

import numpy as np
import shapely

from navkit.fields.cache import FieldRequest
from navkit.fields.factory import describe_field, field_cell_size, field_from
from navkit.fields.field import Field
from navkit.fields.goals import Goals
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.records import Z_UP
from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.map.links import Link
from navkit.map.prepare import ENDED_BY_AN_EDIT, PrepareRequest
from navkit.map.query.path import Path, describe_path, path_from
from navkit.map.query.path_request import PathRequest
from navkit.map.query.thing import Thing
from navkit.map.saving.archive import Value, indexes, require
from navkit.map.saving.kinds import (
    ABOVE_ZERO,
    ANY_NUMBER,
    COORDINATE,
    COUNT,
    FLAG,
    FLAT_POINT,
    ID,
    MAX_ID,
    POINT,
    SIZE,
    TEXT,
    Array,
    Converted,
    Defaulted,
    ListOf,
    Made,
    Maybe,
    Number,
    Points,
    Row,
    Shared,
    Whole,
)
from navkit.map.saving.parts import HEIGHTS, LINK_VALUES, REGION, THING, new_link
from navkit.map.saving.state import Kind, State, planned, unsaved
from navkit.saving.world_kinds import (
    AGENTS_FILTER,
    COSTS,
    FAR,
    I32,
    PRESENT_FILTER,
    SMALL_COUNT,
    VEC,
    Bookmark,
    Buffer,
    Costs,
    Loading,
    present_filter,
)
from navkit.scheduler.jobs import Job
from navkit.scheduler.rewinding import Rewindable
from navkit.steering.command.formation import Formation
from navkit.steering.command.formation_layout import FormationLayout, FormationName, check_formation
from navkit.steering.group_order import GatherOrder
from navkit.steering.plan.planner import Planner
from navkit.steering.records import MAX_AGENTS
from navkit.steering.thing_order import ThingOrder
from navkit.vehicles.request import VehicleRequest
from navkit.vehicles.track import Track, track_from

UNCHANGING = State()
WORK_DONE = Whole(0, 1 << 40)


def _link(loading: Loading, **values: Value) -> Link:
    """An agent may still be on a link that the map no longer has."""
    map = loading.world.map
    return map._backend.links.find(values["id"]) or new_link(map, **values)


LINK = Shared("links", link=(Link, Made(_link, **LINK_VALUES), UNCHANGING))


def _path(loading: Loading, **values: Value) -> Path:
    backend, count = loading.world.map._backend, len(values["points"])
    require(all(point < count - 1 for point, _ in values["links"]), "a path's link")
    require(values["track"] is None or values["track"].last == count - 1, "a path's arcs")
    if backend.up:
        places, bends = values["height_profile"]
        indexes(bends, 0, len(places), "a path's heights", count)
    return path_from(values | {"costs": present_filter(loading, values["costs"]).costs}, backend)


_PATH_VALUES = Made(
    _path,
    describe_path,
    status=COUNT,
    points=Points(0),
    height_profile=Maybe(Row(places=Points(Z_UP), bends=Array(np.int32, I32))),
    cells=Array(np.int32, I32),
    links=ListOf(Row(point=COUNT, link=LINK)),
    length=ANY_NUMBER,
    cost=ANY_NUMBER,
    bound=ANY_NUMBER,
    expanded=COUNT,
    radius=SIZE,
    costs=COSTS,
    is_current=FLAG,
    has_own_cells=FLAG,
    track=Maybe(Converted(Array(np.float64, FAR), Track.numbers, track_from)),
)
PATH = Shared("paths", path=(Path, _PATH_VALUES, UNCHANGING))


def _field(loading: Loading, **values: Value) -> Field:
    goals, start_costs, _ = values["recipe"]
    require(len(start_costs) == len(goals) and (len(goals) == 1 or not values["gate"]), "a field")
    return field_from(values["query_filter"], values)


_FIELD_VALUES = Made(
    _field,
    lambda field: describe_field(field) | {"query_filter": field.query_filter},
    query_filter=PRESENT_FILTER,
    radius=SIZE,
    by_steps=FLAG,
    recipe=Row(goals=Points(), start_costs=Array(np.float64, COORDINATE), max_shift=Number(0)),
    gate=Maybe(Row(start=FLAT_POINT, end=FLAT_POINT)),
    gate_height=COORDINATE,
)
_FIELD_PROGRESS = Row(
    horizon=Number(most=LARGEST_NUMBER**4),
    is_complete=FLAG,
    placed=Whole(-(1 << 30), 1 << 30),
    surplus=WORK_DONE,
    work_done=WORK_DONE,
    debt=WORK_DONE,
    stalls=WORK_DONE,
    setbacks=SMALL_COUNT,
)
_FIELD_STATE = State(
    bookmark=Bookmark(Row(progress=_FIELD_PROGRESS, filter_unless_stale=Maybe(PRESENT_FILTER)))
)
FIELD = Shared("fields", field=(Field, _FIELD_VALUES, _FIELD_STATE))


def _gather_order(
    loading: Loading, goal_point: tuple[float, ...], smallest: float, radius: float, size: int
) -> GatherOrder:
    return GatherOrder(goal_point, smallest, radius, size, loading.world.cache)


def _thing_order(
    loading: Loading, thing: Thing, stop_distance: float, radius: float, size: int
) -> ThingOrder:
    return ThingOrder(thing, stop_distance, radius, size, loading.world.map._backend.up)


def _layout(loading: Loading, recipe: tuple[FormationName, FloatArray, float]) -> FormationLayout:
    check_formation(recipe[0], len(recipe[1]))
    return FormationLayout(*recipe)


def _formation(
    loading: Loading,
    goal_point: tuple[float, ...],
    radius: float,
    slots: IntArray,
    layout: FormationLayout,
    flies: bool,
) -> Formation:
    indexes(slots, 0, loading.slot_count, "a formation", len(layout.recipe[1]))
    return loading.world.orders.new_formation(goal_point, radius, slots, layout, flies)


_VECS = Buffer(Converted(Array(np.float64, COORDINATE), lambda vecs: vecs.view("f8"), as_vecs))
_POSITIONS = Buffer(
    Converted(
        Array(np.float64, COORDINATE),
        lambda positions: positions.view("f8"),
        lambda numbers: numbers.view(zeroed("Position", 0).dtype),
    )
)
_SHARED_PLAN = {
    "query_filter": planned(Maybe(AGENTS_FILTER)),
    "route": planned(Maybe(PATH)),
    "field": planned(Maybe(FIELD)),
}
GROUP_ORDER = Shared(
    "group_orders",
    gather=(
        GatherOrder,
        Made(
            _gather_order, goal_point=POINT, smallest=SIZE, radius=SIZE, size=Whole(0, MAX_AGENTS)
        ),
        State(before=None, after=None, **_SHARED_PLAN),
    ),
    thing=(
        ThingOrder,
        Made(_thing_order, thing=THING, stop_distance=SIZE, radius=SIZE, size=Whole(0, MAX_AGENTS)),
        State(
            before=None, after=None, places=planned(_VECS), place_count=planned(Whole(-1, I32.most))
        ),
    ),
    formation=(
        Formation,
        Made(
            _formation,
            goal_point=POINT,
            radius=ABOVE_ZERO,
            slots=Buffer(Array(np.int32, I32)),
            layout=Made(_layout, recipe=Row(shape=TEXT, positions=Points(0), spacing=SIZE)),
            flies=FLAG,
        ),
        State(
            **_SHARED_PLAN,
            numbers=planned(Buffer(Array(np.int64, COUNT))),
            meetings=planned(Buffer(Array(np.int32, COUNT))),
            trades=planned(Buffer(Array(np.int32, COUNT))),
            places=planned(_VECS),
            ends=planned(_POSITIONS),
            facing=planned(VEC),
            offsets=planned(_VECS),
            travelled=planned(SIZE),
            waited=planned(SIZE),
            placed_at=planned(ANY_NUMBER),
            is_finished=planned(FLAG),
            latest_goal=Maybe(POINT),
            wall_query=unsaved(),
            before=None,
            after=Formation.resume,
        ),
    ),
)


def _path_request(loading: Loading, **asked: Value) -> PathRequest:
    options = {name: asked[name] for name in ("radius", "weight", "costs", "partial", "smooth")}
    checked = loading.world.map._queries.options(**options)
    goal = asked["goal"] if asked["thing"] is None else asked["thing"]
    request = PathRequest(asked["start"], goal, checked, asked["anytime"], asked["stop_distance"])
    request.name_method(asked["algorithm"], asked["heuristic"])
    return request


def _vehicle_request(loading: Loading, **asked: Value) -> VehicleRequest:
    options = {name: asked[name] for name in ("radius", "weight", "costs", "partial")}
    checked = loading.world.map._queries.options(**options)
    goal = asked["goal"] if asked["thing"] is None else asked["thing"]
    ends = asked["start"], goal, asked["stop_distance"]
    request = VehicleRequest(*ends, checked, *asked["vehicle"])
    request.name_method(asked["algorithm"], asked["heuristic"])
    return request


def _goals(loading: Loading, **values: Value) -> Goals:
    shapely.prepare(values["area"])
    return Goals(**values)


def _field_request(loading: Loading, goals: Goals, radius: float, costs: Costs) -> FieldRequest:
    query_filter = loading.world.map._queries.query_filter(costs)
    require(not goals.by_steps or field_cell_size(query_filter) > 0, "a field")
    return FieldRequest(loading.world.cache, goals, radius, costs, "auto")


_WEIGHT = Number(1, LARGEST_NUMBER)
_PATH_REQUEST = (
    PathRequest,
    Made(
        _path_request,
        PathRequest.describe,
        start=POINT,
        goal=POINT,
        thing=Defaulted(Maybe(THING), None),
        stop_distance=Defaulted(SIZE, 0.0),
        anytime=FLAG,
        radius=SIZE,
        weight=_WEIGHT,
        costs=COSTS,
        partial=FLAG,
        smooth=FLAG,
        algorithm=TEXT,
        heuristic=TEXT,
    ),
    State(
        bookmark=planned(
            Bookmark(
                Row(
                    is_current=FLAG,
                    restarts=COUNT,
                    weight=_WEIGHT,
                    best_so_far=Maybe(PATH),
                    spent=Whole(-1, MAX_ID),
                )
            )
        )
    ),
)
_VEHICLE_REQUEST = (
    VehicleRequest,
    Made(
        _vehicle_request,
        VehicleRequest.describe,
        start=POINT,
        goal=POINT,
        thing=Maybe(THING),
        stop_distance=SIZE,
        vehicle=Row(
            turning_radius=ABOVE_ZERO,
            start_heading=Maybe(POINT),
            goal_heading=Maybe(POINT),
            reverses=FLAG,
        ),
        radius=SIZE,
        weight=_WEIGHT,
        costs=COSTS,
        partial=FLAG,
        algorithm=TEXT,
        heuristic=TEXT,
    ),
    State(bookmark=planned(Bookmark(Row(restarts=COUNT, spent=Whole(-1, MAX_ID))))),
)
_FIELD_REQUEST = (
    FieldRequest,
    Made(
        _field_request,
        _goals=Made(_goals, points=Points(), area=Maybe(REGION), by_steps=FLAG, heights=HEIGHTS),
        _radius=SIZE,
        _costs=COSTS,
    ),
    State(_field=planned(Maybe(FIELD)), _first_stalls=planned(COUNT)),
)
_PREPARE_REQUEST = (
    PrepareRequest,
    Made(lambda loading: PrepareRequest(loading.world.map)),
    State(bookmark=planned(Bookmark(Maybe(Whole(ENDED_BY_AN_EDIT, MAX_ID))))),
)
WORK = Shared(
    "work",
    path=_PATH_REQUEST,
    vehicle=_VEHICLE_REQUEST,
    field=_FIELD_REQUEST,
    prepare=_PREPARE_REQUEST,
    agents=(Planner, Made(lambda loading: loading.world.planner), UNCHANGING),
    # Work on the game's own graphs and puzzles is rolled back, but never written.
    external=(
        Rewindable,
        Made(lambda loading: require(False, "a job")),
        State(bookmark=Bookmark(Kind())),
    ),
)


def _job(loading: Loading, number: int, round: int, is_capped: bool) -> Job[object]:
    """Only the planner's job is uncapped, and only its callback is navkit's own."""
    world = loading.world
    job: Job[Value] = Job(
        world.scheduler, None, 0, None if is_capped else world.end_round, is_capped
    )
    job._number, job._round = number, round
    return job


JOB = Shared(
    "jobs",
    job=(
        Job,
        Made(_job, _number=ID, _round=COUNT, _is_capped=FLAG),
        State(
            _work=WORK,
            _priority=Number(-LARGEST_NUMBER),
            _edits_before=planned(COUNT),
            _on_done=unsaved(),
            _error=unsaved(),
        ),
    ),
)
