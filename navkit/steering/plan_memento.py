"""The planning half of a crowd's memento. A search is kept as its inputs and the work spent."""

from typing import Any

import cython
import numpy as np

from navkit.fields.records import Gate
from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.places import point_of
from navkit.geometry.records import Place
from navkit.geometry.scalars import LARGEST, as_number, as_vec
from navkit.native import Bool, kernel
from navkit.scheduler.budget import Budget
from navkit.space.path_search import PathSearch
from navkit.space.records import Spot
from navkit.space.surveyor import Surveyor
from navkit.steering.bypass import LATTICE_SIDE, WORK_PER_LATTICE_POINT, Bypass
from navkit.steering.courses import Courses
from navkit.steering.diversion import Diversion
from navkit.steering.gates import GateFinder
from navkit.steering.march import March
from navkit.steering.party import Party
from navkit.steering.planning import Planner
from navkit.steering.records import BYPASSING, DIVERTING, SPREADING, ErrandArray
from navkit.steering.review import Reviewer


@kernel(gil=True)
def capture_party(party: Party) -> dict[str, Any]:
    state = {"tariff": party.tariff, "route": party.route, "field": party.field}
    if isinstance(party, March):
        march = cython.cast(March, party)
        state["numbers"] = march.numbers.base.copy()
        state["places"] = march.places.base.view("f8").copy()
        if march.route is not None and march.route.point_count > 0:
            state["offsets"] = march.offsets.base.view("f8")
            state["travelled"], state["surveyed_at"] = march.travelled, march.surveyed_at
    return state


def describe_party(party: Party) -> dict[str, Any]:
    """What it was made with."""
    saved = {"goal": point_of(party.goal, party.up), "radius": party.radius, "size": party.size}
    if isinstance(party, March):
        saved["slots"] = cython.cast(March, party).slots.base
        saved["layout"] = cython.cast(March, party).lay_out
    return saved


@kernel(gil=True)
def reinstate_party(party: Party, state: dict[str, Any]) -> None:
    is_same_route: Bool = party.route is state["route"] and party.tariff is state["tariff"]
    party.tariff, party.route = state["tariff"], state["route"]
    party.field = state["field"]
    if not isinstance(party, March):
        return
    march = cython.cast(March, party)
    march.numbers, march.places = state["numbers"].copy(), as_vecs(state["places"].copy())
    if party.tariff is not None and not is_same_route:
        march.surveyor = party.tariff.ground.new_surveyor()
    if "offsets" in state:
        if not is_same_route:
            march.measure_route()
        march.offsets = as_vecs(state["offsets"])
        march.travelled, march.surveyed_at = state["travelled"], state["surveyed_at"]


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
def goal_of(search: dict[str, Any]) -> Place:
    height = as_number(search["goal_height"], "a goal's height", -LARGEST)
    return Place(as_vec(search["goal"], "a goal"), height)


@kernel(gil=True)
def start_of(search: dict[str, Any]) -> Spot:
    return Spot(as_vec(search["start"], "a search's start"), search["cell"])


@kernel(gil=True)
def capture_planner(planner: Planner) -> dict[str, Any]:
    state: dict[str, Any] = {
        "round_left": planner.round_left,
        "restarts": planner.restarts,
        "slot": planner.slot,
    }
    if planner.slot < 0:
        return state
    errand: ErrandArray = zeroed("Errand", 1)
    errand[0] = planner.errand
    state |= {"wish": planner.wish, "stage": planner.stage, "errand": errand.base}
    state |= {"party": planner.party, "field": planner.field, "tariff": planner.tariff}
    if planner.party is not None:
        state["party_state"] = capture_party(planner.party)
    if planner.roster.is_behind():
        return state  # it will start over
    if planner.stage == DIVERTING:
        state["diversion"] = capture_diversion(planner.diversion)
    elif planner.stage == BYPASSING:
        state["bypass"] = capture_bypass(planner.bypass)
    elif planner.stage != SPREADING:
        state["search"] = capture_search(planner.search)
    return state


@kernel(gil=True)
def reinstate_planner(planner: Planner, state: dict[str, Any]) -> None:
    planner._give_back()
    planner._end()
    planner.round_left, planner.restarts, planner.slot = (
        state["round_left"],
        state["restarts"],
        state["slot"],
    )
    if planner.slot < 0:
        return
    errand: ErrandArray = state["errand"]
    planner.wish, planner.stage, planner.errand = state["wish"], state["stage"], errand[0]
    planner.party, planner.tariff = state["party"], state["tariff"]
    planner.field = state["field"]
    if planner.party is not None:
        reinstate_party(planner.party, state["party_state"])
    if "diversion" in state:
        planner.diversion = diversion_from(state["diversion"], planner.courses)
    elif "bypass" in state:
        planner.bypass = Bypass(planner.roster) if planner.bypass is None else planner.bypass
        planner.courses.follower.attend(planner.slot)
        reinstate_bypass(planner.bypass, state["bypass"], planner.courses.follower.surveyor)
    elif "search" in state:
        search = state["search"]
        planner._search(start_of(search), goal_of(search), search["radius"])
        planner.search.advance(Budget(search["spent"]))


@kernel(gil=True)
def capture_bypass(bypass: Bypass) -> dict[str, Any]:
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
def reinstate_bypass(bypass: Bypass, state: dict[str, Any], surveyor: Surveyor) -> None:
    bypass.clear(as_vec(state["center"], "a centre"), state["radius"], surveyor)
    bypass.blocked.stamps.base[state["blocked"]] = bypass.blocked.stamp
    if not -1 <= state["goal"] < LATTICE_SIDE * LATTICE_SIDE:
        raise ValueError("a way round standing bodies ends off its lattice")
    bypass.goal, bypass.waypoint = state["goal"], state["waypoint"]
    bypass.height = state["height"]
    bypass.set_out()
    bypass.advance(Budget(state["expanded"] * WORK_PER_LATTICE_POINT))


@kernel(gil=True)
def capture_reviewer(reviewer: Reviewer) -> dict[str, Any]:
    state: dict[str, Any] = {
        "queue": list(reviewer.queue),
        "restarts": reviewer.restarts,
        "slot": reviewer.slot,
    }
    if reviewer.slot >= 0 and not reviewer.roster.is_behind():
        state |= {
            "order": reviewer.order,
            "tariff": reviewer.tariff,
            "search": capture_search(reviewer.search),
        }
    return state


@kernel(gil=True)
def reinstate_reviewer(reviewer: Reviewer, state: dict[str, Any]) -> None:
    reviewer.close()
    reviewer.queue.clear()
    reviewer.queue.extend(state["queue"])
    reviewer.queued, reviewer.restarts, reviewer.slot = (
        set(state["queue"]),
        state["restarts"],
        state["slot"],
    )
    if "search" in state:
        search = state["search"]
        reviewer.order, reviewer.tariff = state["order"], state["tariff"]
        reviewer.begin(start_of(search), goal_of(search), search["radius"])
        reviewer.search.advance(Budget(search["spent"]))


@kernel(gil=True)
def capture_diversion(diversion: Diversion) -> dict[str, Any]:
    scouts = [capture_scout(diversion.jam)]
    if diversion.other is not None:
        scouts.append(capture_scout(diversion.other))
    return {
        "tariff": diversion.tariff,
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
        "queuing": diversion.queuing.copy(),
        "offers": diversion.offers.copy(),
        "path": diversion.jam.path,
        "fields": [diversion.jam.field, diversion.field],
        "scouts": scouts,
    }


@kernel(gil=True)
def diversion_from(state: dict[str, Any], courses: Courses) -> Diversion:
    diversion: Diversion = Diversion.__new__(Diversion)
    diversion.roster, diversion.courses, diversion.scratch = courses.roster, courses, IntList()
    diversion.tariff, diversion.radius = state["tariff"], state["radius"]
    diversion.realm = courses.roster.realms.numbers.get(diversion.tariff.terms, -1)
    diversion.surveyor = diversion.tariff.ground.new_surveyor()
    diversion.stage, diversion.cursor = state["stage"], state["cursor"]
    diversion.load, diversion.standstill, diversion.jam_load, diversion.delay, diversion.moved = (
        state["sums"]
    )
    diversion.queuing = [tuple(entry) for entry in state["queuing"]]
    diversion.offers = [tuple(entry) for entry in state["offers"]]
    diversion.jam = scout_from(state["scouts"][0], diversion)
    diversion.jam.field, diversion.field = state["fields"]
    diversion.jam.path = state["path"]
    if len(state["scouts"]) > 1:
        diversion.other = scout_from(state["scouts"][1], diversion)
        diversion.other.field = diversion.field
    return diversion


@kernel(gil=True)
def capture_scout(scout: GateFinder) -> dict[str, Any]:
    start, end = scout.gate.start, scout.gate.end
    return {
        "start": (scout.spot.point.x, scout.spot.point.y),
        "cell": scout.spot.cell,
        "waypoint": scout.waypoint,
        "points": [(start.x, start.y), (end.x, end.y), (scout.past.x, scout.past.y)],
        "lengths": (scout.walked, scout.width, scout.entered_at, scout.left_at),
        "passage": (scout.is_in_passage, scout.strides_past),
    }


@kernel(gil=True)
def scout_from(state: dict[str, Any], diversion: Diversion) -> GateFinder:
    scout = diversion._gate_search(start_of(state))
    start, end, past = state["points"]
    scout.gate = Gate(as_vec(start, "a gate"), as_vec(end, "a gate"))
    scout.past, scout.waypoint = as_vec(past, "a point"), state["waypoint"]
    scout.walked, scout.width, scout.entered_at, scout.left_at = state["lengths"]
    scout.is_in_passage, scout.strides_past = state["passage"]
    return scout
