"""What must hold between the parts of a loaded world, before any kernel runs on it.

Kernels check no index, so a file that has been tampered with could crash the game. The declarations
in `world_state.py` keep each value in its own range. The checks here are those that take several
values, such as that an agent's waypoint is on its path.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from navkit.fields.field import Field
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path, describe_path
from navkit.map.records import NOWHERE
from navkit.map.saving.archive import require
from navkit.map.saving.state import Captured, Found
from navkit.saving.cars import check_fleet, check_maneuver
from navkit.steering import records
from navkit.steering.command.formation import Formation
from navkit.steering.group_order import GroupOrder
from navkit.steering.plan.planner import Planner
from navkit.steering.thing_order import ThingOrder

PER_AGENT = "paths", "detours", "fields", "group_orders"


def check_world(world: Captured, found: Found) -> None:
    pool = world["pool"]
    require(all(len(pool[name]) == pool["used_slots"] for name in PER_AGENT), "a list of agents")
    _check_slots(pool)
    _check_orders(pool, world["orders"], found)
    for slot in np.flatnonzero(pool["agents"]["state"] != records.REMOVED).tolist():
        _check_course(pool, slot, slot in world["orders"]["courses"]["turning"])
    check_fleet(world["orders"]["fleet"], pool["used_slots"])
    for thing, (_, state) in found.items():
        if isinstance(thing, Field):
            _check_field(thing, state)
        elif isinstance(thing, ThingOrder):
            require(state["place_count"] <= len(state["places"]), "an order to a thing")
        elif isinstance(thing, GroupOrder):
            _check_group_order(thing, state)
    _check_planner(world["planner"], pool, world["orders"]["fleet"], found)
    _check_optimizer(world["optimizer"], pool)
    _check_cache(world["cache"])
    _check_scheduler(world["scheduler"], world["is_planning"], found)
    if not _is_behind(pool):
        _check_against_map(pool, found)


def _is_behind(pool: Captured) -> bool:
    """Whether the agents have yet to catch up with an edit. No search is saved then."""
    return bool(pool["filters"]["is_outdated"] or pool["changes"])


def _lists_just(slots: Iterable[int], is_listed: NDArray[np.generic]) -> bool:
    return sorted(slots) == list(np.flatnonzero(is_listed).tolist())


def _point_count(path: Path | None) -> int:
    """Agents count a path's points in plan, without those where only its slope changes."""
    return 0 if path is None else len(describe_path(path)["points"])


def _check_slots(pool: Captured) -> None:
    agents, plans = pool["agents"], pool["requests"]["queued_plan"]
    states, serials = agents["state"], agents["serial"]
    is_alive, wanted = states != records.REMOVED, plans & ~records.QUEUED
    require(_lists_just(pool["free_list"], ~is_alive), "a free slot")
    require(_lists_just(pool["links_in_use"], states == records.ON_LINK), "an agent on a link")
    require(_lists_just(pool["queue"], plans & records.QUEUED), "the queue")
    require(((plans == 0) | (plans & records.QUEUED != 0)).all(), "the queue")
    require(pool["waiting_count"] == np.count_nonzero(wanted), "the queue")
    require(((serials > 0) == is_alive).all(), "an agent's id")
    require(serials.max(initial=0) <= pool["last_serial"], "an agent's id")
    require(agents["radius"].max(initial=0) <= pool["max_radius_ever"], "a radius")
    sources = np.append(
        pool["progress"]["from_queue"]["source"], pool["requests"]["inherited"]["source"]
    )
    leaders = pool["requests"]["leader"]
    require(((sources >= records.NOBODY) & (sources < len(agents))).all(), "a right of way")
    require(((leaders >= 0) & (leaders < len(agents))).all(), "a right of way")
    is_boarded = agents["flags"] & records.BOARDED != 0
    tiles, is_absent = pool["sleep_tiles"], ~is_alive | ((states == records.ON_LINK) & ~is_boarded)
    require((tiles >= records.ABSENT).all(), "an agent's tile")
    require((tiles[is_absent] == records.ABSENT).all(), "an agent's tile")
    filters = pool["filters"]["query_filters"]
    require(np.isin(agents["filter_id"][is_alive], list(filters)).all(), "an agent's costs")
    require(len({one.terms for one in filters.values()}) == len(filters), "a table of costs")
    require(is_alive[[field is not None for field in pool["fields"]]].all(), "an agent's field")


def _check_orders(pool: Captured, orders: Captured, found: Found) -> None:
    is_alive = pool["agents"]["state"] != records.REMOVED
    given = list(enumerate(pool["group_orders"]))
    for slot, queue in pool["queued_orders"].items():
        require(queue, "a queue of orders")
        given += [(slot, group_order) for _, (group_order, *_), _ in queue]
    for slot, group_order in given:
        require(group_order is None or is_alive[slot], "a group's order")
        if isinstance(group_order, Formation):
            require(slot in group_order.slots.base, "a formation")
    for formation in orders["formations"]:
        require(isinstance(formation, Formation) and found[formation][1]["route"], "a formation")
    for slot, (order, *_) in orders["pursuits"]["targets"].items():
        require(order != pool["requests"]["number"][slot] or is_alive[slot], "an order to follow")


def _check_group_order(order: GroupOrder, state: Captured) -> None:
    has_plan = state["route"] is not None or state["field"] is not None
    require(state["query_filter"] is not None or order.flies or not has_plan, "a group's order")
    require(not (order.flies and (state["query_filter"] or state["field"])), "a group's order")
    if isinstance(order, Formation):
        lengths = {
            len(state[name]) for name in ("numbers", "meetings", "trades", "places", "offsets")
        }
        require(lengths == {order.size} and len(state["ends"]) in (0, order.size), "a formation")
        if state["route"] is not None:
            require(state["meetings"].max() <= _point_count(state["route"]), "a formation")


def _check_course(pool: Captured, slot: int, is_turning: bool) -> None:
    agent, progress, request = (pool[name][slot] for name in ("agents", "progress", "requests"))
    path, course, waypoint = pool["paths"][slot], agent["course"], request["waypoint"]
    has_next_leg = any(progress["next_leg"].item())
    require(not (agent["flags"] & records.FLIES and course == records.BY_FIELD), "a flier's course")
    require((pool["fields"][slot] is not None) == (course == records.BY_FIELD), "an agent's field")
    if agent["state"] == records.ON_LINK:
        afterwards = request["state_after_link"]
        require(afterwards in (records.IDLE, records.PLANNING, records.MOVING), "a link")
        require(afterwards != records.MOVING or 0 <= waypoint < _point_count(path) - 1, "a link")
    elif course == records.BY_PATH:
        last, detour = _point_count(path) - 1, pool["detours"][slot]
        require(0 <= waypoint <= last, "a waypoint")
        link_points = [point for point, _ in describe_path(path)["links"]]
        require(0 <= request["links_crossed"] <= len(link_points), "a link")
        ahead = [*link_points, -1][request["links_crossed"]]
        require(progress["link"] == ahead and (ahead < 0 or waypoint <= ahead), "a link")
        require(waypoint < last or progress["detour_waypoint"] or not has_next_leg, "a waypoint")
        corners = 1 if detour is None else _point_count(detour)
        require(0 <= progress["detour_waypoint"] < corners, "a detour")
    elif course == records.BY_TRACK:
        require(agent["flags"] & records.DRIVES and 0 <= waypoint < _point_count(path), "a course")
        require(progress["link"] < 0 and not describe_path(path)["links"], "a course")
    elif course == records.BY_SIGHT:
        require(progress["link"] < 0 and not has_next_leg and path is None, "a course")
    else:
        is_moving = agent["state"] in (records.MOVING, records.BLOCKED)
        require(
            path is None or not is_moving or (is_turning and 0 <= waypoint < _point_count(path)),
            "a course",
        )
    _check_plan_kind(request["queued_plan"] & ~records.QUEUED, course)


def _check_plan_kind(plan_kind: int, course: int) -> None:
    require(plan_kind <= records.PLAN_MANEUVER, "a plan")
    if plan_kind in (records.PLAN_DETOUR, records.PLAN_BYPASS):
        is_on_field = course == records.BY_FIELD and plan_kind == records.PLAN_DETOUR
        require(course == records.BY_PATH or is_on_field, "a plan")


def _check_field(field: Field, state: Captured) -> None:
    (horizon, is_complete, _, surplus, _, debt, *_), query_filter = state["bookmark"]
    require(query_filter is None or query_filter is field.query_filter, "a field")
    require(horizon >= 0 or (horizon == -np.inf and surplus == debt == 0), "a field")
    require(debt == 0 or not (is_complete or surplus), "a field")


def _check_field_is_on(field: Field | None, query_filter: QueryFilter, found: Found) -> None:
    """An agent reads a field by its own cell, so the two must be on one mesh, as it is now."""
    if field is not None:
        current = found[field][1]["bookmark"][1]
        require(current is not None and current.backend is query_filter.backend, "a field")


def _check_planner(planner: Captured, pool: Captured, fleet: Captured, found: Found) -> None:
    slot, plan = planner["slot"], planner["plan"]
    require(planner["round_left"] <= len(pool["queue"]), "the agents' turns")
    require((plan is not None) == (slot >= 0), "a plan")
    if plan is None:
        return
    kind, stage = plan["plan_kind"], plan["stage"]
    require(isinstance(plan["thing_order"], ThingOrder | None), "a plan")
    require(not isinstance(plan["group_order"], ThingOrder), "a plan")
    is_wanted = pool["requests"][slot]["stop_count"] == plan["request"]["stop_count"]
    require((stage == records.PLANNING_DIVERSION) == (kind == records.PLAN_DIVERSION), "a plan")
    require(stage != records.SEARCHING_BYPASS or kind == records.PLAN_BYPASS, "a plan")
    require(stage != records.SEARCHING_GROUP_ROUTE or kind == records.PLAN_PATH, "a plan")
    require(stage != records.AWAITING_FIELD or plan["field"] is not None, "a plan")
    if is_wanted:
        _check_plan_kind(kind, pool["agents"][slot]["course"])
    require(kind != records.PLAN_MANEUVER or stage == records.PLANNING_DRIVE, "a plan")
    if kind == records.PLAN_PATH and stage not in (records.SEARCHING_PATH, records.PLANNING_DRIVE):
        require(plan["group_order"] is not None, "a plan")
        shared = found[plan["group_order"]][1]
        require(shared["query_filter"] is not None, "a plan")
        require(stage == records.SEARCHING_GROUP_ROUTE or shared["route"], "a plan")
        require(stage != records.AWAITING_FIELD or shared["field"] is not None, "a plan")
    running = None if _is_behind(pool) else stage
    search, bypass, diversion = plan["search_progress"], plan["bypass"], plan["diversion"]
    is_searching = running in (records.SEARCHING_PATH, records.SEARCHING_GROUP_ROUTE)
    require((search is not None) == is_searching, "a search")
    require((bypass is not None) == (running == records.SEARCHING_BYPASS), "a bypass")
    require((diversion is not None) == (running == records.PLANNING_DIVERSION), "a diversion")
    require((plan["maneuvers"] is not None) == (running == records.PLANNING_DRIVE), "a car's plan")
    if plan["maneuvers"] is not None:
        check_maneuver(plan["maneuvers"], fleet, pool, slot)
    if search is not None:
        _check_search(plan)
    if bypass is not None and bypass["goal"] >= 0 and is_wanted:
        require(0 <= bypass["waypoint"] < _point_count(pool["paths"][slot]), "a bypass")
    if diversion is not None:
        _check_diversion(diversion, found)


def _check_search(plan: Captured) -> None:
    start = plan["search_progress"][0]
    require(plan["query_filter"].backend.has_cells([start["cell"]]), "a search")


def _check_diversion(diversion: Captured, found: Found) -> None:
    stage, jam, other = diversion["stage"], diversion["jam"], diversion["other"]
    query_filter, field = diversion["query_filter"], diversion["field"]
    require((field is not None) == (stage >= records.BUILDING_DIVERSION_FIELD), "a diversion")
    require((other is not None) == (stage >= records.FINDING_OTHER_BOTTLENECK), "a diversion")
    require(other is None or (diversion["candidates"] and other["field"] is field), "a diversion")
    if stage == records.SENDING_CANDIDATES:
        require(diversion["cursor"] < len(diversion["candidates"]), "a diversion")
    if jam["field"] is None:
        require(0 <= jam["waypoint"] < _point_count(jam["path"]), "a diversion")
    _check_field_is_on(field, query_filter, found)
    _check_field_is_on(jam["field"], query_filter, found)
    cells = [finder["location"]["cell"] for finder in (jam, other) if finder is not None]
    require(query_filter.backend.has_cells(cells), "a diversion")


def _check_optimizer(optimizer: Captured, pool: Captured) -> None:
    require(len(set(optimizer["queue"])) == len(optimizer["queue"]), "the queue")
    is_searching = optimizer["slot"] >= 0 and not _is_behind(pool)
    require((optimizer["plan"] is not None) == is_searching, "a plan")
    if is_searching:
        _check_search(optimizer["plan"])


def _check_cache(cache: Captured) -> None:
    require(set(cache["_tended"]) <= cache["_entries"].keys(), "a field")
    for (terms, goals, *_), (field, _) in cache["_entries"].items():
        require(terms == field.query_filter.terms and goals == field.recipe[0].tobytes(), "a field")


def _check_scheduler(scheduler: Captured, is_planning: bool, found: Found) -> None:
    lane = scheduler["_main"]
    jobs, started = lane["unfinished"], {job.id: job for job in lane["started"]}
    works = [found[job][1]["_work"] for job in jobs.values()]
    queued = {id for _, id in lane["queue"]}
    require(all(job.id == id for id, job in jobs.items()), "a job's id")
    require(max([0, *jobs, *queued]) <= scheduler["submitted"], "a job's id")
    require(len(started) == len(lane["started"]), "the queue of jobs")
    require(started.items() <= jobs.items(), "the queue of jobs")
    require(jobs.keys() <= queued | started.keys(), "the queue of jobs")
    require(len(set(works)) == len(works), "a job")
    for job, work in zip(jobs.values(), works, strict=True):
        require(job._is_capped != isinstance(work, Planner), "a job")
    uncapped = [job for job in jobs.values() if not job._is_capped]
    require(scheduler["_uncapped"] == uncapped and is_planning == bool(uncapped), "a job")


def _check_against_map(pool: Captured, found: Found) -> None:
    """Only agents that are on the ground and move by themselves keep track of their cells."""
    agents, filters = pool["agents"], pool["filters"]["query_filters"]
    is_tracked = ~np.isin(agents["state"], (records.ON_LINK, records.REMOVED))
    is_tracked &= agents["flags"] & (records.CONTROLLED | records.FLIES) == 0
    is_placed = is_tracked & (agents["cell"] != NOWHERE)
    for filter_id, query_filter in filters.items():
        cells = agents["cell"][is_placed & (agents["filter_id"] == filter_id)]
        require(query_filter.backend.has_cells(cells.tolist()), "an agent's cell")
    is_stranded = agents["flags"] & records.STRANDED != 0
    require((is_placed | is_stranded | ~is_tracked).all(), "an agent's cell")
    for field, filter_id in set(zip(pool["fields"], agents["filter_id"].tolist(), strict=True)):
        if field is not None:
            _check_field_is_on(field, filters[filter_id], found)
