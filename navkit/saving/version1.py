"""Rearranges a world of format version 1 (up to release 0.2.0) to fit today's declarations.

Its keys have their present names already: see `navkit.map.saving.renames`.
"""

import math

import numpy as np

from navkit.map.saving.archive import Document, Value, has_usable_tables
from navkit.steering.records import QUEUED

# Tables of version 1 lack these columns. Their maps were flat, so 0 is right for each.
LATER_COLUMNS = {
    "requests": ("goal_height", "planned_goal_height", "target_height", "blocked_formation_size"),
    "params": ("footing.height", "footing.gradient.x", "footing.gradient.y"),
}
# No table of that format has these. 0 is a sound start for each.
NEW_COLUMNS: dict[str, tuple[str, ...]] = {
    "progress": (
        "braking_room",
        "jam_time",
        "chosen_velocity.x",
        "chosen_velocity.y",
        "chosen_at",
        "from_queue.source",
        "from_queue.lead",
        "resisted_time",
        "pushed_time",
        "march_beyond",
        "detour_beyond",
    ),
    "requests": (
        "ordered_at",
        "inherited.source",
        "inherited.lead",
        "left_before_yielding",
        "left_place_at",
        "passed_at",
        "forced_walk",
        "leader_order",
        "leader",
        "setbacks",
        "least_left",
    ),
}


def upgraded(old: Document) -> Document:
    """A document of a later version is returned as it is."""
    if "crowd" not in old:
        return old
    crowd, agenda = old["crowd"], old["agenda"]
    submitted, round, overtakers = agenda["counts"]
    jobs = [_job(job, place) for place, job in enumerate(agenda["jobs"])]
    unfinished = [(job["number"], place) for place, job in enumerate(jobs)]
    lane = {"unfinished": unfinished, "overtakers": overtakers}
    new = old | {
        "pool": _pool(crowd, old["tables_version"]),
        "orders": {"pursuits": crowd, "courses": crowd},
        "scheduler": {"submitted": submitted, "round": round, "main": lane},
        "events": [
            dict(zip(("slot", "serial", "kind"), one, strict=True)) for one in old["events"]
        ],
        "lost_jobs": [],
        "group_orders": [_group_order(order) for order in old["group_orders"]],
        "links": [link | {"kind": "link"} for link in old["links"]],
        "jobs": jobs,
        "work": [_work(job) for job in agenda["jobs"]],
    }
    if has_usable_tables(old):
        _add_plans(new, old)
    return new


def _pointer(place: int) -> int | None:
    return None if place == -1 else place


def _pool(crowd: Document, tables_version: int) -> Document:
    tables: Document = crowd["tables"]
    count, queues = len(crowd["paths"]), dict[int, list[Value]]()
    tables["agents"]["filter_id"] += 1
    for table, columns in NEW_COLUMNS.items():
        tables[table] |= dict.fromkeys(columns, np.zeros(count))
    if tables_version == 1:
        for table, columns in LATER_COLUMNS.items():
            tables[table] = dict.fromkeys(columns, np.zeros(count)) | tables[table]
    for slot, goal, order, *distances in crowd["queued_orders"]:
        queues.setdefault(slot, []).append((goal, (_pointer(order), *distances)))
    filters = list(enumerate(crowd["filters"], 1))
    return (
        crowd
        | tables
        | {
            "used_slots": count,
            "group_orders": [_pointer(place) for place in crowd["group_orders"].tolist()],
            "queued_orders": list(queues.items()),
            "filters": {"query_filters": filters, "is_outdated": crowd["is_behind"]},
        }
    )


def _group_order(order: Document) -> Document:
    order = order | {"goal_point": order["goal"]}
    if "layout" not in order:
        return order | {"kind": "gather", "smallest": order["radius"]}
    order |= {"latest_goal": None, "is_finished": False, "facing": (0.0, 0.0), "waited": 0}
    order |= {name: np.zeros(order["size"], np.int32) for name in ("meetings", "trades")}
    order |= {"ends": np.zeros(0)}
    return order | {"kind": "formation", "layout": {"recipe": order["layout"]}}


def _job(job: Document, place: int) -> Document:
    is_capped = job["kind"] != "agents"
    return job | {"kind": "job", "number": job["id"], "is_capped": is_capped, "work": place}


def _work(job: Document) -> Document:
    asked: Document = job.get("asked", {})
    return job | asked | {"goals": {"heights": None} | asked}


# The rest converts what is `planned`. It can go once `TABLES_VERSION` is above 3.


def _add_plans(new: Document, old: Document) -> None:
    crowd, agenda, pool = old["crowd"], old["agenda"], new["pool"]
    for name in "paths", "detours", "fields":
        pool[name] = [_pointer(place) for place in crowd[name].tolist()]
    pool["waiting_count"] = int(np.count_nonzero(pool["requests"]["queued_plan"] & ~QUEUED))
    new["orders"]["formations"] = crowd["formations"].tolist()
    new["paths"] = [path | {"kind": "path"} for path in old["paths"]]
    new["fields"] = [_field(field) for field in old["fields"]]
    for order in new["group_orders"]:
        order |= {"offsets": np.zeros(2 * order["size"]), "travelled": 0, "placed_at": 0}
        order |= _with_pointers(order["state"], "route", "field")
    new["planner"] = crowd["planner"] | {"plan": _plan(crowd["planner"])}
    search = _search(crowd["optimizer"])
    plan = search and crowd["optimizer"] | {"search_progress": search}
    new["optimizer"] = crowd["optimizer"] | {"plan": plan}
    keys = [_cache_key(old["fields"][place], rest) for place, _, rest in old["cache"]]
    entries = [(key, entry[:2]) for key, entry in zip(keys, old["cache"], strict=True)]
    new["cache"] = {"entries": entries, "tended": [keys[place] for place in old["tended"]]}
    lane = new["scheduler"]["main"]
    places = dict(lane["unfinished"])
    lane |= {"queue": agenda["queue"], "started": [places[id] for id in agenda["started"]]}
    uncapped = [place for place, job in enumerate(new["jobs"]) if not job["is_capped"]]
    new["scheduler"]["uncapped"], new["is_planning"] = uncapped, bool(uncapped)
    for work in new["work"]:
        if work["kind"] == "path":
            work["bookmark"][3] = _pointer(work["bookmark"][3])
        elif work["kind"] == "field":
            work["field"], work["first_stalls"] = _pointer(work["bookmark"][0]), work["bookmark"][1]


def _with_pointers(saved: Document, *names: str) -> Document:
    return saved | {name: _pointer(saved[name]) for name in names}


def _field(field: Document) -> Document:
    bookmark = field["progress"], None if field["is_stale"] else field["query_filter"]
    return field | {"kind": "field", "bookmark": bookmark, "gate_height": 0.0}


def _cache_key(field: Document, rest: list[Value]) -> tuple[Value, ...]:
    terms = field["query_filter"]["costs"], math.inf if field["query_filter"]["is_wide"] else 0
    return terms, field["recipe"][0].ravel(), *rest


def _plan(planner: Document) -> Document | None:
    if planner["slot"] < 0:
        return None
    bypass, diversion = planner.get("bypass"), planner.get("diversion")
    if bypass:
        bypass |= {"blocked_nodes": bypass["blocked"], "nodes_expanded": bypass["expanded"]}
    return _with_pointers(planner, "group_order", "field") | {
        "request": planner["request"] | dict.fromkeys(NEW_COLUMNS["requests"], np.zeros(1)),
        "search_progress": _search(planner),
        "bypass": bypass,
        "diversion": diversion and _diversion(diversion),
    }


def _search(plan: Document) -> tuple[Value, ...] | None:
    if (search := plan.get("search")) is None:
        return None
    start = {"point": search["start"], "cell": search["cell"]}
    goal = {"point": search["goal"], "height": search["goal_height"]}
    return start, goal, search["radius"], search["spent"]


def _diversion(old: Document) -> Document:
    jam_field, field = map(_pointer, old["fields"].tolist())
    jam, *others = old["scouts"]
    sums = zip(("load", "standstill", "jam_load", "delay", "moved"), old["sums"], strict=True)
    return (
        old
        | dict(sums)
        | {
            "field": field,
            "jam": _finder(jam, jam_field, _pointer(old["path"])),
            "other": _finder(others[0], field, None) if others else None,
        }
    )


def _finder(old: Document, field: int | None, path: int | None) -> Document:
    names = "walked", "width", "passage_start", "passage_end", "is_in_passage", "strides_past"
    start, end, past = old["points"]
    return dict(zip(names, old["lengths"] + old["passage"], strict=True)) | {
        "field": field,
        "path": path,
        "waypoint": old["waypoint"],
        "location": {"point": old["start"], "cell": old["cell"]},
        "gate": {"start": start, "end": end},
        "gate_height": 0.0,  # no agent was diverted on stacked floors
        "past": {"point": past, "height": 0.0},
    }
