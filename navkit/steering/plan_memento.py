"""The planning half of a crowd's memento. A search is kept as its inputs and the work spent."""

from typing import Any

import cython
import numpy as np

from navkit.fields.records import Gate
from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.positions import point_of
from navkit.geometry.records import Position
from navkit.geometry.scalars import LARGEST, as_number, as_vec
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import Bool, kernel
from navkit.scheduler.budget import Budget
from navkit.steering.command.formation import Formation
from navkit.steering.follow.courses import Courses
from navkit.steering.group_order import GroupOrder
from navkit.steering.plan.bottleneck import BottleneckFinder
from navkit.steering.plan.bypass import LATTICE_SIDE, WORK_PER_LATTICE_POINT, BypassSearch
from navkit.steering.plan.diversion import Diversion
from navkit.steering.plan.path_optimizer import PathOptimizer
from navkit.steering.plan.planner import Planner
from navkit.steering.records import (
    AWAITING_FIELD,
    PLANNING_DIVERSION,
    SEARCHING_BYPASS,
    MoveRequestArray,
)


@kernel(gil=True)
def capture_group_order(group_order: GroupOrder) -> dict[str, Any]:
    state = {
        "tariff": group_order.query_filter,
        "route": group_order.route,
        "field": group_order.field,
    }
    if isinstance(group_order, Formation):
        formation = cython.cast(Formation, group_order)
        state["numbers"] = formation.numbers.base.copy()
        state["places"] = formation.places.base.view("f8").copy()
        if formation.route is not None and formation.route.point_count > 0:
            state["offsets"] = formation.offsets.base.view("f8")
            state["travelled"], state["surveyed_at"] = formation.travelled, formation.placed_at
    return state


def describe_group_order(group_order: GroupOrder) -> dict[str, Any]:
    """What it was made with."""
    saved = {
        "goal": point_of(group_order.goal, group_order.up),
        "radius": group_order.radius,
        "size": group_order.size,
    }
    if isinstance(group_order, Formation):
        saved["slots"] = cython.cast(Formation, group_order).slots.base
        saved["layout"] = cython.cast(Formation, group_order).layout
    return saved


@kernel(gil=True)
def reinstate_group_order(group_order: GroupOrder, state: dict[str, Any]) -> None:
    is_same_route: Bool = (
        group_order.route is state["route"] and group_order.query_filter is state["tariff"]
    )
    group_order.query_filter, group_order.route = state["tariff"], state["route"]
    group_order.field = state["field"]
    if not isinstance(group_order, Formation):
        return
    formation = cython.cast(Formation, group_order)
    formation.numbers, formation.places = state["numbers"].copy(), as_vecs(state["places"].copy())
    if group_order.query_filter is not None and not is_same_route:
        formation.wall_query = group_order.query_filter.backend.new_wall_query()
    if "offsets" in state:
        if not is_same_route:
            formation.measure_route()
        formation.offsets = as_vecs(state["offsets"])
        formation.travelled, formation.placed_at = state["travelled"], state["surveyed_at"]


@kernel(gil=True)
def capture_search(search: PathSearch) -> dict[str, Any]:
    start, goal = search.given_start, search.goal.point
    return {
        "start": (start.point.x, start.point.y),
        "cell": start.cell,
        "goal": (goal.x, goal.y),
        "goal_height": search.goal_height,
        "radius": search.options.radius,
        "spent": search.spent,
    }


@kernel(gil=True)
def goal_of(search: dict[str, Any]) -> Position:
    height = as_number(search["goal_height"], "a goal's height", -LARGEST)
    return Position(as_vec(search["goal"], "a goal"), height)


@kernel(gil=True)
def start_of(search: dict[str, Any]) -> Location:
    return Location(as_vec(search["start"], "a search's start"), search["cell"])


@kernel(gil=True)
def capture_planner(planner: Planner) -> dict[str, Any]:
    state: dict[str, Any] = {
        "round_left": planner.round_left,
        "restarts": planner.restarts,
        "slot": planner.slot,
    }
    if planner.slot < 0:
        return state
    request: MoveRequestArray = zeroed("MoveRequest", 1)
    request[0] = planner.request
    state |= {"wish": planner.plan_kind, "stage": planner.stage, "errand": request.base}
    state |= {"party": planner.group_order, "field": planner.field, "tariff": planner.query_filter}
    if planner.group_order is not None:
        state["party_state"] = capture_group_order(planner.group_order)
    if planner.pool.is_behind():
        return state  # it will start over
    if planner.stage == PLANNING_DIVERSION:
        state["diversion"] = capture_diversion(planner.diversion)
    elif planner.stage == SEARCHING_BYPASS:
        state["bypass"] = capture_bypass(planner.bypass)
    elif planner.stage != AWAITING_FIELD:
        state["search"] = capture_search(planner.search)
    return state


@kernel(gil=True)
def reinstate_planner(planner: Planner, state: dict[str, Any]) -> None:
    planner.release_search()
    planner._end()
    planner.round_left, planner.restarts, planner.slot = (
        state["round_left"],
        state["restarts"],
        state["slot"],
    )
    if planner.slot < 0:
        return
    request: MoveRequestArray = state["errand"]
    planner.plan_kind, planner.stage, planner.request = state["wish"], state["stage"], request[0]
    planner.group_order, planner.query_filter = state["party"], state["tariff"]
    planner.field = state["field"]
    if planner.group_order is not None:
        reinstate_group_order(planner.group_order, state["party_state"])
    if "diversion" in state:
        planner.diversion = diversion_from(state["diversion"], planner.courses)
    elif "bypass" in state:
        planner.bypass = BypassSearch(planner.pool) if planner.bypass is None else planner.bypass
        planner.courses.follower.select_filter(planner.slot)
        reinstate_bypass(planner.bypass, state["bypass"], planner.courses.follower.wall_query)
    elif "search" in state:
        search = state["search"]
        planner.begin_search(start_of(search), goal_of(search), search["radius"])
        planner.search.advance(Budget(search["spent"]))


@kernel(gil=True)
def capture_bypass(bypass: BypassSearch) -> dict[str, Any]:
    return {
        "center": (bypass.center.x, bypass.center.y),
        "radius": bypass.radius,
        "height": bypass.height,
        "blocked": np.flatnonzero(bypass.blocked.stamps.base == bypass.blocked.stamp),
        "goal": bypass.goal,
        "waypoint": bypass.waypoint,
        "expanded": bypass.expanded,
    }


@kernel(gil=True)
def reinstate_bypass(bypass: BypassSearch, state: dict[str, Any], wall_query: WallQuery) -> None:
    bypass.clear(as_vec(state["center"], "a centre"), state["radius"], wall_query)
    bypass.blocked.stamps.base[state["blocked"]] = bypass.blocked.stamp
    if not -1 <= state["goal"] < LATTICE_SIDE * LATTICE_SIDE:
        raise ValueError("a way round standing bodies ends off its lattice")
    bypass.goal, bypass.waypoint = state["goal"], state["waypoint"]
    bypass.height = state["height"]
    bypass.push_start()
    bypass.advance(Budget(state["expanded"] * WORK_PER_LATTICE_POINT))


@kernel(gil=True)
def capture_optimizer(optimizer: PathOptimizer) -> dict[str, Any]:
    state: dict[str, Any] = {
        "queue": list(optimizer.queue),
        "restarts": optimizer.restarts,
        "slot": optimizer.slot,
    }
    if optimizer.slot >= 0 and not optimizer.pool.is_behind():
        state |= {
            "order": optimizer.order,
            "tariff": optimizer.query_filter,
            "search": capture_search(optimizer.search),
        }
    return state


@kernel(gil=True)
def reinstate_optimizer(optimizer: PathOptimizer, state: dict[str, Any]) -> None:
    optimizer.close()
    optimizer.queue.clear()
    optimizer.queue.extend(state["queue"])
    optimizer.queued, optimizer.restarts, optimizer.slot = (
        set(state["queue"]),
        state["restarts"],
        state["slot"],
    )
    if "search" in state:
        search = state["search"]
        optimizer.order, optimizer.query_filter = state["order"], state["tariff"]
        optimizer.begin_search(start_of(search), goal_of(search), search["radius"])
        optimizer.search.advance(Budget(search["spent"]))


@kernel(gil=True)
def capture_diversion(diversion: Diversion) -> dict[str, Any]:
    scouts = [capture_finder(diversion.jam)]
    if diversion.other is not None:
        scouts.append(capture_finder(diversion.other))
    return {
        "tariff": diversion.query_filter,
        "radius": diversion.radius,
        "stage": diversion.stage,
        "cursor": diversion.cursor,
        "sums": (
            diversion.load,
            diversion.standstill,
            diversion.jam_load,
            diversion.delay,
            diversion.moved,
        ),
        "queuing": diversion.queued_agents.copy(),
        "offers": diversion.candidates.copy(),
        "path": diversion.jam.path,
        "fields": [diversion.jam.field, diversion.field],
        "scouts": scouts,
    }


@kernel(gil=True)
def diversion_from(state: dict[str, Any], courses: Courses) -> Diversion:
    diversion: Diversion = Diversion.__new__(Diversion)
    diversion.pool, diversion.courses, diversion.scratch = courses.pool, courses, IntList()
    diversion.query_filter, diversion.radius = state["tariff"], state["radius"]
    diversion.filter_id = courses.pool.filters.numbers.get(diversion.query_filter.terms, -1)
    diversion.wall_query = diversion.query_filter.backend.new_wall_query()
    diversion.stage, diversion.cursor = state["stage"], state["cursor"]
    diversion.load, diversion.standstill, diversion.jam_load, diversion.delay, diversion.moved = (
        state["sums"]
    )
    diversion.queued_agents = [tuple(entry) for entry in state["queuing"]]
    diversion.candidates = [tuple(entry) for entry in state["offers"]]
    diversion.jam = finder_from(state["scouts"][0], diversion)
    diversion.jam.field, diversion.field = state["fields"]
    diversion.jam.path = state["path"]
    if len(state["scouts"]) > 1:
        diversion.other = finder_from(state["scouts"][1], diversion)
        diversion.other.field = diversion.field
    return diversion


@kernel(gil=True)
def capture_finder(scout: BottleneckFinder) -> dict[str, Any]:
    start, end = scout.gate.start, scout.gate.end
    return {
        "start": (scout.location.point.x, scout.location.point.y),
        "cell": scout.location.cell,
        "waypoint": scout.waypoint,
        "points": [(start.x, start.y), (end.x, end.y), (scout.past.x, scout.past.y)],
        "lengths": (scout.walked, scout.width, scout.passage_start, scout.passage_end),
        "passage": (scout.is_in_passage, scout.strides_past),
    }


@kernel(gil=True)
def finder_from(state: dict[str, Any], diversion: Diversion) -> BottleneckFinder:
    scout = diversion._new_finder(start_of(state))
    start, end, past = state["points"]
    scout.gate = Gate(as_vec(start, "a gate"), as_vec(end, "a gate"))
    scout.past, scout.waypoint = as_vec(past, "a point"), state["waypoint"]
    scout.walked, scout.width, scout.passage_start, scout.passage_end = state["lengths"]
    scout.is_in_passage, scout.strides_past = state["passage"]
    return scout
