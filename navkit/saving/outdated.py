"""Loading a world whose plans this release cannot use, because its `TABLES_VERSION` differs.

Nothing that is marked `planned` has been read: no path, field or search. All that the game gave is
there. So agents stay where they are, on links too, and ask again for a way to their goals.
Formations form up again, and requests start over.
"""

import numpy as np

from navkit.geometry.arguments import BoolArray
from navkit.map.records import NOWHERE
from navkit.map.saving.archive import Value, require
from navkit.map.saving.state import Captured, Found
from navkit.steering import records
from navkit.steering.command.formation import Formation


def halt(world: Captured, found: Found) -> BoolArray:
    """Make the state whole without its plans. Returns which agents must plan again."""
    pool, lane = world["pool"], world["scheduler"]["_main"]
    require(len(pool["group_orders"]) == pool["used_slots"], "a list of agents")
    pool |= {name: [None] * pool["used_slots"] for name in ("paths", "detours", "fields")}
    _head_for_formations_goals(pool)
    _merge_equal_filters(pool)
    for id, job in list(lane["unfinished"].items()):
        if job._is_capped:
            lane["queue"].append((-found[job][1]["_priority"], id))
        else:
            del lane["unfinished"][id]  # the planner gets a new job once agents wait for it
    lane["queue"].sort()
    return _halt_agents(pool)


def _halt_agents(pool: Captured) -> BoolArray:
    agents, progress, after_link = (
        pool["agents"],
        pool["progress"],
        pool["requests"]["state_after_link"],
    )
    states, is_on_link = agents["state"], agents["state"] == records.ON_LINK
    is_walking = np.isin(states, (records.PLANNING, records.MOVING, records.BLOCKED))
    walks_on = is_on_link & (after_link != records.IDLE)
    states[is_walking], after_link[walks_on] = records.IDLE, records.PLANNING
    # An agent counts as stranded until `set_down_afresh` has found its cell.
    agents["cell"] = NOWHERE
    agents["flags"] &= records.HOLDING | records.CONTROLLED | records.FLIES | records.BOARDED
    agents["flags"][~is_on_link & (agents["flags"] & records.CONTROLLED == 0)] |= records.STRANDED
    progress["stop_distance"] = np.maximum(progress["stop_distance"], 0)  # no goal moves as yet
    return np.asarray(is_walking | walks_on)


def _merge_equal_filters(pool: Captured) -> None:
    """On a grid, bodies wider than a cell used to have filters of their own."""
    filters, ids = pool["filters"]["query_filters"], pool["agents"]["filter_id"]
    firsts: dict[object, int] = {}
    for id, query_filter in list(filters.items()):
        if (first := firsts.setdefault(query_filter, id)) != id:
            ids[ids == id] = first
            del filters[id]


def _head_for_formations_goals(pool: Captured) -> None:
    """The members were heading for their moving places in it."""
    requests = pool["requests"]
    for slot, order in enumerate(pool["group_orders"]):
        if isinstance(order, Formation):
            goal: Value = order.goal  # Python sees a struct as a dictionary
            requests["goal"][slot] = goal["point"]["x"], goal["point"]["y"]
            requests["goal_height"][slot] = goal["height"]
