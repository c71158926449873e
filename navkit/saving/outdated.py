"""Reading a snapshot whose tables are another release's."""

from typing import Any

import numpy as np

from navkit._kernels import ROSTER_TABLES, zeroed
from navkit.space.archive import TABLES_VERSION, Document, columns_of
from navkit.space.records import NOWHERE
from navkit.steering import records

# The fields of the agents' records whose names and meanings every release keeps.
LASTING_FIELDS = {
    "walkers": (
        "position",
        "velocity",
        "heading",
        "radius",
        "max_speed",
        "state",
        "realm",
        "serial",
        "quirks",
    ),
    "progress": ("target", "gathering", "stop_distance", "convoy"),
    "errands": ("goal", "goal_height", "aimed_at", "number", "crowd_reach"),
    "traits": (
        "max_acceleration",
        "max_turn_rate",
        "priority",
        "moved_from",
        "layers",
        "avoids",
        "controlled",
        "group",
        "footing",
    ),
}
UNSTARTED = {"path": (False, 0, 1.0, -1, -1), "field": (-1, 0), "prepare": None}


def has_present_tables(document: Document) -> bool:
    tables = document["crowd"]["tables"]
    return document["tables_version"] == TABLES_VERSION and all(
        tables.get(name, {}).keys() == columns_of(zeroed(kind, 0)).keys()
        for name, kind in ROSTER_TABLES.items()
    )


def keep_what_was_given(document: Document, up: int) -> Any:
    """Strips the document of all planning. Returns which agents have to plan again."""
    crowd, agenda = document["crowd"], document["agenda"]
    under_way = _halt(crowd, document["parties"], up)
    crowd["tables"] = {
        name: {
            column: values
            for column, values in crowd["tables"].get(name, {}).items()
            if column.split(".")[0] in LASTING_FIELDS.get(name, ())
        }
        for name in ROSTER_TABLES
    }
    nobody = np.full(len(under_way), NOWHERE, np.int32)
    crowd["tables"]["walkers"]["cell"] = nobody
    crowd |= dict.fromkeys(("paths", "detours", "fields", "parties"), nobody)
    crowd |= {
        "marches": nobody[:0],
        "links_in_use": [],
        "queue": [],
        "changes": [],
        "is_behind": False,
    }
    crowd["later_orders"] = [
        (slot, goal, -1, *rest) for slot, goal, _, *rest in crowd["later_orders"]
    ]
    crowd["planner"] = {"round_left": 0, "restarts": 0, "slot": -1}
    crowd["reviewer"] = {"queue": [], "restarts": 0, "slot": -1}
    document |= {
        "cache": [],
        "tended": [],
        "parties": [],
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


def _halt(crowd: Document, parties: list[Document], up: int) -> Any:
    """Those on links land, and members of a formation each head for its goal."""
    walkers, progress, errands = (
        crowd["tables"][name] for name in ("walkers", "progress", "errands")
    )
    states = walkers["state"]
    is_on_link = states == records.ON_LINK
    under_way = np.isin(states, (records.PLANNING, records.MOVING, records.BLOCKED))
    under_way |= is_on_link & (errands["after_link"] != records.IDLE)
    states[under_way | is_on_link] = records.IDLE
    walkers["quirks"] = walkers["quirks"] & records.HOLDS | records.STRANDED  # until it is put down
    progress["stop_distance"] = np.maximum(progress["stop_distance"], 0)
    for axis in "xy":
        walkers[f"position.{axis}"][is_on_link] = progress[f"target.{axis}"][is_on_link]
    if "footing.height" in crowd["tables"]["traits"]:
        crowd["tables"]["traits"]["footing.height"][is_on_link] = errands["target_height"][
            is_on_link
        ]
    for party in parties:
        if "slots" in party:
            is_member = party["state"]["numbers"] == errands["number"][party["slots"]]
            members = party["slots"][is_member]
            goal = list(party["goal"])
            if up:
                errands["goal_height"][members] = goal.pop(up)
            errands["goal.x"][members], errands["goal.y"][members] = goal
            progress["gathering"][members] = party["radius"] * np.sqrt(party["size"])
    return under_way
