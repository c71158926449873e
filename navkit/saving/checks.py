"""What must hold of a crowd from a file before a kernel follows its indexes."""

from typing import Any

import numpy as np

from navkit.geometry.arguments import as_floats, as_points
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.map.query.path import describe_path
from navkit.map.records import CLOSES, NOWHERE, OPENS
from navkit.map.saving.archive import Document, columns_of, indexes, require, whole
from navkit.map.saving.parts import LAST_ID
from navkit.steering import records
from navkit.steering.command.formation_layout import check_formation
from navkit.steering.states import EventKind

FURTHEST = 1e9 * LARGEST_NUMBER  # a controlled body's velocity can be this much
MAX_WORK, MAX_PLACED = 1 << 40, 1 << 30  # on a field
MAY_BE_INFINITE = ("swing_position.x",)  # of the columns of points


def check_crowd(crowd: Document, tables: Document) -> None:
    count, agents = len(crowd["paths"]), tables["walkers"]
    require(count <= records.MAX_AGENTS, "the number of agents")
    _check_numbers(tables)
    _check_slots(crowd, tables)
    is_alive = agents["state"] != records.REMOVED
    indexes(agents["filter_id"][is_alive], 1, len(crowd["realms"]) + 1, "an agent's costs")
    require(len({key for key, _, _ in crowd["realms"]}) == len(crowd["realms"]), "a table of costs")
    require(
        agents["radius"].max(initial=0) <= as_number(crowd["largest_ever"], "a radius"), "a radius"
    )
    as_number(crowd["dt"], "dt")
    for bounds, effects in crowd["changes"]:
        whole(effects, 0, CLOSES | OPENS, "a change")
        require(len(bounds) == 4 and np.isfinite(bounds).all(), "a change")
    for slot in np.flatnonzero(is_alive).tolist():
        _check_course(crowd, slot, agents[slot], tables["progress"][slot], tables["errands"][slot])
    for formation in crowd["marches"]:
        require(
            formation in crowd["lineups"] and "offsets" in crowd["party_states"][formation],
            "a march",
        )
    _check_parties(crowd, is_alive)
    _check_planner(crowd, tables)
    _check_reviewer(crowd)
    if not crowd["is_behind"]:
        _check_against_map(crowd, agents)


def _check_numbers(tables: Document) -> None:
    for table in tables.values():
        for name, column in columns_of(table).items():
            if column.dtype.kind == "f":
                is_bounded = name.endswith((".x", ".y")) and name not in MAY_BE_INFINITE
                require(
                    (np.abs(column) <= (FURTHEST if is_bounded else np.inf)).all(),
                    f"an agent's {name}",
                )
    agents = tables["walkers"]
    require((as_floats(agents["radius"], "a radius") > 0).all(), "a radius")
    require((as_floats(agents["max_speed"], "max_speed") >= 0).all(), "a speed")
    require((tables["traits"]["max_acceleration"] > 0).all(), "an acceleration")
    require((tables["traits"]["max_turn_rate"] > 0).all(), "a turn rate")
    indexes(agents["state"], 0, records.REMOVED + 1, "a state")
    indexes(agents["course"], 0, records.BY_SIGHT + 1, "a course")
    indexes(tables["errands"]["queued_plan"], 0, 2 * records.QUEUED, "a wish")
    indexes(
        tables["errands"]["queued_plan"] & ~records.QUEUED, 0, records.PLAN_DIVERSION + 1, "a wish"
    )
    indexes(tables["tiles"], records.ABSENT, LAST_ID, "a tile")


def _is_just(slots: Any, is_listed: Any) -> bool:
    listed: list[int] = np.flatnonzero(is_listed).tolist()
    return all(type(slot) is int for slot in slots) and sorted(slots) == listed


def _check_slots(crowd: Document, tables: Document) -> None:
    states, serials = tables["walkers"]["state"], tables["walkers"]["serial"]
    last = len(states) - 1
    require(_is_just(crowd["free_slots"], states == records.REMOVED), "a free slot")
    require(_is_just(crowd["links_in_use"], states == records.ON_LINK), "an agent on a link")
    require(
        _is_just(crowd["queue"], tables["errands"]["queued_plan"] & records.QUEUED), "the queue"
    )
    wishes = tables["errands"]["queued_plan"]
    require(((wishes == 0) | (wishes & records.QUEUED != 0)).all(), "the queue")
    require(((serials > 0) == (states != records.REMOVED)).all(), "an agent's id")
    whole(crowd["last_serial"], serials.max(initial=0), LAST_ID, "an agent's id")
    is_away = np.isin(states, (records.ON_LINK, records.REMOVED))
    is_halted = (tables["walkers"]["cell"] == NOWHERE).all()  # see `set_down_afresh`
    require(is_halted or (tables["tiles"][is_away] == records.ABSENT).all(), "an agent's tile")
    for slot in (*crowd["later_orders"], *crowd["quarries"], *crowd["reviewer"]["queue"]):
        whole(slot, 0, last, "an order")
    for slot, (number, quarry, serial, gap) in crowd["quarries"].items():
        whole(quarry, 0, last, "an order to follow")
        whole(number, 0, LAST_ID, "an order to follow")
        require(whole(serial, 1, LAST_ID, "an id") and as_number(gap, "distance") >= 0, "an order")
        require(number != tables["errands"]["number"][slot] or serials[slot] > 0, "an order")
    for slot, serial, kind in crowd["events"]:
        whole(slot, 0, last, "an event")
        whole(serial, 1, LAST_ID, "an event")
        EventKind(kind)


def _check_parties(crowd: Document, is_alive: Any) -> None:
    require(is_alive[[field is not None for field in crowd["fields"]]].all(), "an agent's field")
    places = list(enumerate(crowd["parties"]))
    for slot, orders in crowd["later_orders"].items():
        places += [(slot, group_order) for _, (group_order, *_) in orders]
    for slot, group_order in places:
        require(group_order is None or is_alive[slot], "a party")
        require(
            group_order not in crowd["lineups"] or slot in crowd["lineups"][group_order],
            "a formation",
        )


def _plan(path: Any) -> Document:
    """Agents count a path's points in plan, without those where only its slope changes."""
    return describe_path(path)


def _check_course(crowd: Document, slot: int, agent: Any, progress: Any, request: Any) -> None:
    path, detour, course = crowd["paths"][slot], crowd["detours"][slot], agent["course"]
    points, waypoint = 0 if path is None else len(_plan(path)["points"]), request["waypoint"]
    require((crowd["fields"][slot] is not None) == (course == records.BY_FIELD), "an agent's field")
    if agent["state"] == records.ON_LINK:
        require(
            request["state_after_link"] in (records.IDLE, records.PLANNING, records.MOVING),
            "a link",
        )
        require(
            request["state_after_link"] != records.MOVING or 0 <= waypoint < points - 1, "a link"
        )
    elif course == records.BY_PATH:
        require(
            0 <= waypoint < points and 0 <= request["links_crossed"] <= len(_plan(path)["links"]),
            "a waypoint",
        )
        ahead = [*_plan(path)["links"], (-1, None)][request["links_crossed"]][0]
        require(progress["link"] == ahead and (ahead < 0 or waypoint <= ahead), "a link")
        require(
            waypoint < points - 1
            or progress["detour_waypoint"] > 0
            or not any(progress["next_leg"].item()),
            "a waypoint",
        )
        corners = 1 if detour is None else len(_plan(detour)["points"])
        require(0 <= progress["detour_waypoint"] < corners, "a detour")
    elif course == records.BY_SIGHT:
        require(
            progress["link"] < 0 and not any(progress["next_leg"].item()) and path is None,
            "a course",
        )
    else:
        require(path is None or agent["state"] not in (records.MOVING, records.BLOCKED), "a course")
    _check_wish(request["queued_plan"] & ~records.QUEUED, course)


def _check_wish(plan_kind: int, course: int) -> None:
    if plan_kind in (records.PLAN_DETOUR, records.PLAN_BYPASS):
        is_on_field = course == records.BY_FIELD and plan_kind == records.PLAN_DETOUR
        require(course == records.BY_PATH or is_on_field, "a wish")


def _check_planner(crowd: Document, tables: Document) -> None:
    planner = crowd["planner"]
    whole(planner["round_left"], 0, len(crowd["queue"]), "the agents' turns")
    slot = whole(planner["slot"], -1, len(crowd["paths"]) - 1, "a plan")
    if slot < 0:
        return
    plan_kind = whole(planner["wish"], records.PLAN_PATH, records.PLAN_DIVERSION, "a plan")
    stage = whole(planner["stage"], records.SEARCHING_PATH, records.PLANNING_DIVERSION, "a plan")
    require(
        (stage == records.PLANNING_DIVERSION) == (plan_kind == records.PLAN_DIVERSION), "a plan"
    )
    require(
        ("diversion" in planner)
        == (stage == records.PLANNING_DIVERSION and not crowd["is_behind"]),
        "a plan",
    )
    require(planner["tariff"] is not None, "a plan")
    if (
        tables["errands"][slot]["stop_count"] == planner["errand"][0]["stop_count"]
        and plan_kind != records.PLAN_PATH
    ):
        _check_wish(plan_kind, tables["walkers"][slot]["course"])
    if stage == records.AWAITING_FIELD:
        require(planner["field"] is not None, "a plan")
    if stage == records.SEARCHING_GROUP_ROUTE or (
        stage == records.AWAITING_FIELD and plan_kind == records.PLAN_PATH
    ):
        require(planner["party"] is not None and planner["party_state"]["tariff"], "a plan")
        require(stage == records.SEARCHING_GROUP_ROUTE or planner["party_state"]["route"], "a plan")
    if crowd["is_behind"]:
        require("search" not in planner and "bypass" not in planner, "a plan")
    elif stage == records.PLANNING_DIVERSION:
        _check_diversion(planner["diversion"], len(crowd["paths"]))
    elif stage == records.SEARCHING_BYPASS:
        bypass, path = planner["bypass"], crowd["paths"][slot]
        require(
            plan_kind == records.PLAN_BYPASS and as_number(bypass["radius"], "a radius") > 0,
            "a plan",
        )
        is_wanted = tables["errands"][slot]["stop_count"] == planner["errand"][0]["stop_count"]
        require(
            bypass["goal"] < 0
            or not is_wanted
            or 0 <= bypass["waypoint"] < len(_plan(path)["points"]),
            "a plan",
        )
    elif stage != records.AWAITING_FIELD:
        _check_search(planner)
        require(plan_kind == records.PLAN_PATH or stage == records.SEARCHING_PATH, "a plan")


def _check_diversion(state: Document, count: int) -> None:
    stage = whole(state["stage"], 0, records.SENDING_CANDIDATES, "a diversion")
    backend, path, (jam_field, field) = state["tariff"].backend, state["path"], state["fields"]
    last = len(state["offers"]) - 1 if stage == records.SENDING_CANDIDATES else LAST_ID
    whole(state["cursor"], 0, last, "a diversion")
    require(as_number(state["radius"], "a radius") > 0 and (jam_field or path), "a diversion")
    require((field is not None) == (stage >= records.BUILDING_DIVERSION_FIELD), "a diversion")
    require(len(state["scouts"]) == 1 + (stage >= records.FINDING_OTHER_BOTTLENECK), "a diversion")
    require(state["offers"] or stage < records.FINDING_OTHER_BOTTLENECK, "a diversion")
    for one in filter(None, state["fields"]):
        require(one.query_filter.backend is backend and not one.is_stale, "a diversion")
    for scout in state["scouts"]:
        require(backend.has_cells([scout["cell"]]), "a diversion")
    if jam_field is None:
        whole(state["scouts"][0]["waypoint"], 0, len(_plan(path)["points"]) - 1, "a diversion")
    require(all(len(offer) == 4 for offer in state["offers"]), "a diversion")
    for *costs, slot, number in (*state["queuing"], *state["offers"]):
        whole(slot, 0, count - 1, "a diversion")
        require(type(number) is int and np.isfinite(costs).all(), "a diversion")


def _check_reviewer(crowd: Document) -> None:
    optimizer = crowd["reviewer"]
    require(len(set(optimizer["queue"])) == len(optimizer["queue"]), "the queue")
    is_searching = whole(optimizer["slot"], -1, len(crowd["paths"]) - 1, "a plan") >= 0
    require(("search" in optimizer) == (is_searching and not crowd["is_behind"]), "a plan")
    if "search" in optimizer:
        _check_search(optimizer)


def _check_search(plan: Document) -> None:
    require(
        "bypass" not in plan and plan["tariff"].backend.has_cells([plan["search"]["cell"]]),
        "a search",
    )
    as_number(plan["search"]["radius"], "a radius")


def _check_against_map(crowd: Document, agents: Any) -> None:
    """Only those who are on the ground and move by themselves keep track of their cells."""
    is_tracked = ~np.isin(agents["state"], (records.ON_LINK, records.REMOVED))
    is_tracked &= agents["flags"] & records.CONTROLLED == 0
    is_placed = is_tracked & (agents["cell"] != NOWHERE)
    for _, number, query_filter in crowd["realms"]:
        cells = agents["cell"][is_placed & (agents["filter_id"] == number)]
        require(query_filter.backend.has_cells(cells.tolist()), "an agent's cell")
    is_stranded = agents["flags"] & records.STRANDED != 0
    require((is_placed | is_stranded | ~is_tracked).all(), "an agent's cell")
    require(not crowd["changes"], "a change")
    for field, filter_id in dict.fromkeys(
        zip(crowd["fields"], agents["filter_id"].tolist(), strict=True)
    ):
        if field is not None:
            is_its_own = field.query_filter.backend is crowd["realms"][filter_id - 1][2].backend
            require(is_its_own and not field.is_stale, "an agent's field")


def check_progress(saved: list[Any]) -> tuple[Any, ...]:
    """Of a field."""
    horizon, is_complete, placed, *counts, setbacks = saved
    surplus, work_done, debt, stalls = (whole(n, 0, MAX_WORK, "a field") for n in counts)
    require(0 <= horizon < np.inf or (horizon == -np.inf and surplus == debt == 0), "a field")
    require(debt == 0 or not (is_complete or surplus), "a field")
    whole(placed, -MAX_PLACED, MAX_PLACED, "a field")
    whole(setbacks, 0, MAX_PLACED, "a field")
    return float(horizon), bool(is_complete), placed, surplus, work_done, debt, stalls, setbacks


def check_march(recipe: Any, state: Document, size: int, radius: float) -> tuple[Any, Any, float]:
    """Returns the arguments of its `FormationLayout`."""
    formation, positions, spacing = recipe
    check_formation(formation, size)
    require(radius > 0 and state["numbers"].shape == (size,), "a formation")
    state["places"] = as_points(state["places"].reshape(-1, 2), "a formation", size)
    require(("offsets" in state) == bool(state["route"]), "a formation")
    if state["route"]:
        state["offsets"] = as_points(state["offsets"].reshape(-1, 2), "a formation", size)
        require(
            state["tariff"] is not None and as_number(state["travelled"], "a distance") >= 0,
            "a formation",
        )
    return formation, as_points(positions, "a formation", size), as_number(spacing, "spacing")
