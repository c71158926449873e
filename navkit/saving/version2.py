"""Gives a world of format version 2 the values that version 3 has added."""

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.map.saving.archive import Document

LAST_TABLES_VERSION = 3  # of any file in that format
# The agents' settings, with their defaults.
ADDED_PARAMS = {"paused": 0, "flies": 0, "turning_radius": 0.0, "reverses": 0}


def upgraded(old: Document) -> Document:
    """A document of a later version is returned as it is."""
    if old["tables_version"] > LAST_TABLES_VERSION:
        return old
    pool = old["pool"]
    speeds = pool["agents"]["max_speed"]
    added = {name: np.full(len(speeds), default) for name, default in ADDED_PARAMS.items()}
    params = added | {"max_speed": speeds} | pool["params"]
    headings = dict.fromkeys(("goal_heading.x", "goal_heading.y"), np.zeros(len(speeds)))
    requests = headings | _with_link_times(pool["requests"], speeds)
    queues = [(slot, [(*one, (0, 0)) for one in queue]) for slot, queue in pool["queued_orders"]]
    return old | {
        "pool": pool | {"params": params, "requests": requests, "queued_orders": queues},
        "group_orders": [{"flies": False} | order for order in old.get("group_orders", [])],
    }


def _with_link_times(requests: Document, speeds: FloatArray) -> Document:
    """What was left of a crossing was a length, which the agent covered at its own speed."""
    if "link_time_left" in requests:
        return requests
    with np.errstate(all="ignore"):
        times = requests["link_cost_left"] / speeds
    return requests | {"link_time_left": np.where(np.isfinite(times), times, 0.0)}
