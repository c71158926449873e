"""Rearranges a world of format version 1 (up to release 0.2.0) into one of version 2.

Its keys have their present names already: see `navkit.map.saving.renames`.
"""

import numpy as np

from navkit.map.saving.archive import Document, Value

# Tables of version 1 lack these columns. Their maps were flat, so 0 is right for each.
LATER_COLUMNS = {
    "requests": ("goal_height", "planned_goal_height", "target_height", "blocked_formation_size"),
    "params": ("footing.height", "footing.gradient.x", "footing.gradient.y"),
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
    return old | {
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


def _pointer(place: int) -> int | None:
    return None if place == -1 else place


def _pool(crowd: Document, tables_version: int) -> Document:
    tables: Document = crowd["tables"]
    count, queues = len(crowd["paths"]), dict[int, list[Value]]()
    tables["agents"]["filter_id"] += 1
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
