"""Reading a snapshot whose tables are another release's."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.map.records import NOWHERE
from navkit.map.saving.archive import Document, columns_of, fill_columns
from navkit.steering import records
from navkit.steering.memento import POOL_TABLES

# The columns that files with older tables lack. Their maps were flat, and 0 is right for each.
LATER_COLUMNS = (
    "goal_height",
    "aimed_height",
    "target_height",
    "stopped_short",
    "footing.height",
    "footing.gradient.x",
    "footing.gradient.y",
)
UNSTARTED = {"path": (False, 0, 1.0, -1, -1), "field": (-1, 0), "prepare": None}


def keep_what_was_given(document: Document, up: int) -> Any:
    """Strips the document of all planning. Returns which agents have to plan again."""
    crowd, agenda = document["crowd"], document["agenda"]
    tables = {
        name: _read_table(zeroed(kind, len(crowd["paths"])), crowd["tables"][name], document)
        for name, kind in POOL_TABLES.items()
    }
    under_way = _halt(tables)
    for number, group_order in enumerate(document["parties"]):
        group_order["state"] = {"tariff": None, "route": -1, "field": -1}
        if "slots" in group_order:
            _form_up_again(group_order, crowd["parties"] == number, tables["errands"], up)
    crowd["tables"] = {name: columns_of(table) for name, table in _lasting(tables).items()}
    nobody = np.full(len(under_way), NOWHERE, np.int32)
    crowd |= dict.fromkeys(("paths", "detours", "fields"), nobody)
    crowd |= {
        "marches": nobody[:0],
        "links_in_use": [],
        "queue": [],
        "changes": [],
        "is_behind": False,
    }
    crowd["planner"] = {"round_left": 0, "restarts": 0, "slot": -1}
    crowd["reviewer"] = {"queue": [], "restarts": 0, "slot": -1}
    document |= {
        "cache": [],
        "tended": [],
        "fields": [],
        "paths": [],
        "links": [],
    }
    jobs = [
        job | {"bookmark": UNSTARTED[job["kind"]], "edits_before": 0}
        for job in agenda["jobs"]
        if job["kind"] != "agents"
    ]
    agenda |= {
        "jobs": jobs,
        "queue": [(-job["priority"], job["id"]) for job in jobs],
        "started": [],
    }
    return under_way


def _read_table(table: Any, columns: Document, document: Document) -> Any:
    if document["tables_version"] < 2:
        columns = dict.fromkeys(LATER_COLUMNS, np.zeros(len(table))) | columns
    return fill_columns(table, columns)


def _lasting(saved: Document) -> Document:
    """Blank tables, but for what the game gave and can see."""
    tables = {name: np.zeros_like(table) for name, table in saved.items()}
    tables["traits"] = saved["traits"]
    new, old = tables["walkers"], saved["walkers"]
    for name in "position", "velocity", "heading", "radius", "max_speed", "state", "serial":
        new[name] = old[name]
    new["filter_id"], new["flags"], new["cell"] = old["filter_id"], old["flags"], NOWHERE
    new, old = tables["progress"], saved["progress"]
    new["target"], new["stop_distance"] = old["target"], old["stop_distance"]
    new["gather_radius"], new["goal_group"] = old["gather_radius"], old["goal_group"]
    new["has_next_order"] = old["has_next_order"]
    new, old = tables["errands"], saved["errands"]
    new["goal"], new["goal_height"], new["number"] = old["goal"], old["goal_height"], old["number"]
    new["planned_goal"], new["planned_goal_height"] = (
        old["planned_goal"],
        old["planned_goal_height"],
    )
    new["settled_radius"], new["blocked_formation_size"] = (
        old["settled_radius"],
        old["blocked_formation_size"],
    )
    return tables


def _halt(tables: Document) -> Any:
    """Those on links land."""
    agents, progress, requests = (tables[name] for name in ("walkers", "progress", "errands"))
    states = agents["state"]
    is_on_link = states == records.ON_LINK
    under_way = np.isin(states, (records.PLANNING, records.MOVING, records.BLOCKED))
    under_way |= is_on_link & (requests["state_after_link"] != records.IDLE)
    states[under_way | is_on_link] = records.IDLE
    agents["flags"] = agents["flags"] & records.HOLDING | records.STRANDED  # until it is put down
    progress["stop_distance"] = np.maximum(progress["stop_distance"], 0)
    agents["position"][is_on_link] = progress["target"][is_on_link]
    tables["traits"]["footing"]["height"][is_on_link] = requests["target_height"][is_on_link]
    return under_way


def _form_up_again(group_order: Document, is_member: Any, requests: Any, up: int) -> None:
    """The members were heading for their moving places. Now they wait for a new route."""
    size, goal = len(group_order["slots"]), list(group_order["goal"])
    group_order["state"] |= {"numbers": np.zeros(size, np.int64), "places": np.zeros(2 * size)}
    requests["goal_height"][is_member] = goal.pop(up) if up else 0
    requests["goal"][is_member] = tuple(goal)
