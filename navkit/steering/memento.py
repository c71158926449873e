"""All that a crowd carries from one tick to the next, as a dictionary that nothing else changes.

Whatever else a step uses is scratch, or follows from this.
"""

from collections import deque
from typing import Any

import cython
import numpy as np

from navkit.fields.field import Field
from navkit.geometry.hashing import hash_number, hash_vec
from navkit.geometry.records import FLAT, Vec
from navkit.native import INFINITY, Bool, i32, kernel, u64
from navkit.steering.filters import FilterTable
from navkit.steering.plan.invalidation import PathInvalidator, group_orders_of
from navkit.steering.plan_memento import (
    capture_group_order,
    capture_optimizer,
    capture_planner,
    reinstate_group_order,
    reinstate_optimizer,
    reinstate_planner,
)
from navkit.steering.pool import AgentPool
from navkit.steering.records import REMOVED
from navkit.steering.state_machine import replan
from navkit.steering.step.crowd import Crowd

# The roster's arrays, and the type of each.
POOL_TABLES = {
    "walkers": "AgentRecord",
    "progress": "Progress",
    "errands": "MoveRequest",
    "traits": "AgentParams",
    "tiles": "i32",
}


@kernel(gil=True)
def tables_of(pool: AgentPool) -> list[Any]:
    return [
        pool.agents.base,
        pool.progress.base,
        pool.requests.base,
        pool.params.base,
        pool.sleep_tiles.base,
    ]


def capture_crowd(invalidator: PathInvalidator) -> dict[str, Any]:
    pool, orders, filters = invalidator.pool, invalidator.orders, invalidator.pool.filters
    tables = [table[: pool.slot_count].tobytes() for table in tables_of(pool)]
    return {
        "tables": dict(zip(POOL_TABLES, tables, strict=True)),
        "paths": pool.paths.copy(),
        "detours": pool.detours.copy(),
        "fields": pool.fields.copy(),
        "parties": pool.group_orders.copy(),
        "party_states": {
            group_order: capture_group_order(group_order) for group_order in group_orders_of(orders)
        },
        "marches": orders.formations.copy(),
        "later_orders": {slot: tuple(queue) for slot, queue in pool.queued_orders.items()},
        "links_in_use": pool.links_in_use.copy(),
        "quarries": orders.pursuits.targets.copy(),
        "free_slots": pool.free_slots.items.base[: pool.free_slots.count].tolist(),
        "queue": list(pool.queue),
        "wanting": pool.waiting_count,
        "events": pool.events.copy(),
        "changes": pool.changes.copy(),
        "last_serial": pool.last_serial,
        "largest_ever": pool.max_radius_ever,
        "steps": pool.steps,
        "dt": orders.courses.dt,
        "realms": [
            (key, number, filters.query_filters[number]) for key, number in filters.numbers.items()
        ],
        "is_behind": pool.is_behind(),
        "planner": capture_planner(invalidator.planner),
        "reviewer": capture_optimizer(invalidator.optimizer),
    }


def reinstate_crowd(invalidator: PathInvalidator, crowd: Crowd, state: dict[str, Any]) -> None:
    """The map must be as it was then."""
    pool, orders = invalidator.pool, invalidator.orders
    _reinstate_tables(pool, state["tables"], len(state["paths"]))
    pool.paths, pool.detours = state["paths"].copy(), state["detours"].copy()
    pool.group_orders, pool.links_in_use = state["parties"].copy(), state["links_in_use"].copy()
    pool.queued_orders = {slot: deque(queue) for slot, queue in state["later_orders"].items()}
    pool.free_slots.count = 0
    for slot in state["free_slots"]:
        pool.free_slots.push(slot)
    pool.queue, pool.waiting_count = deque(state["queue"]), state["wanting"]
    pool.events, pool.changes[:] = state["events"].copy(), state["changes"]
    pool.last_serial, pool.max_radius_ever = state["last_serial"], state["largest_ever"]
    pool.steps, pool.turnover = state["steps"], pool.turnover + 1
    orders.pursuits.targets, orders.courses.dt = state["quarries"].copy(), state["dt"]
    orders.formations[:] = state["marches"]
    _reinstate_filters(pool.filters, state["realms"], state["is_behind"])
    _reinstate_fields(pool, state["fields"])
    for group_order, party_state in state["party_states"].items():
        reinstate_group_order(group_order, party_state)
    reinstate_planner(invalidator.planner, state["planner"])
    reinstate_optimizer(invalidator.optimizer, state["reviewer"])
    crowd.make_room()
    crowd.active_set.count = 0
    crowd.active_set.tile_size = 0  # the sleepers' tiles may be those of another size


@kernel(gil=True)
def _reinstate_tables(pool: AgentPool, tables: dict[str, Any], count: i32) -> None:
    pool.make_room(count)
    for name, table in zip(POOL_TABLES, tables_of(pool), strict=True):
        raw, size = table.view(np.uint8), table.itemsize
        raw[: count * size] = np.frombuffer(tables[name], np.uint8)
        raw[count * size : pool.slot_count * size] = 0
    pool.slot_count = count


@kernel(gil=True)
def _reinstate_filters(filters: FilterTable, saved: list[Any], is_behind: Bool) -> None:
    filters.numbers = {key: number for key, number, _ in saved}
    filters.query_filters = {number: query_filter for _, number, query_filter in saved}
    filters.last_number = max(filters.last_number, max(filters.query_filters, default=0))
    filters.version = -1 if is_behind else filters.queries.backend.version


@kernel(gil=True)
def _reinstate_fields(pool: AgentPool, fields: list[Any]) -> None:
    pool.fields = fields.copy()
    for slot in range(pool.slot_count):
        if pool.fields[slot] is not None:
            pool.agents[slot].field_id = cython.cast(Field, pool.fields[slot]).number


def has_sound_links(pool: AgentPool) -> bool:
    """Whether the links that agents from a file are heading for are in their fields."""
    for slot in range(0 if pool.is_behind() else pool.slot_count):
        field: Field = pool.fields[slot]
        if field is not None and pool.progress[slot].link >= field.stops.count:
            return False
    return True


def set_down_afresh(pool: AgentPool, under_way: Any) -> None:
    """For agents of whom only their places, settings and orders are known."""
    for slot in range(pool.slot_count):
        if pool.agents[slot].state == REMOVED:
            pool.wake(slot)
            continue
        if not pool.params[slot].controlled:
            pool.put_near(slot, pool.place_of(slot))
        pool.update_flags(slot)
        if under_way[slot]:
            pool.progress[slot].speed_limit = INFINITY
            replan(pool, slot)


def digest_agents(pool: AgentPool) -> int:
    """Of what a game can see and set. Any other difference comes to show in these."""
    digest: u64 = 0
    for slot in range(pool.slot_count):
        agent, params = cython.address(pool.agents[slot]), cython.address(pool.params[slot])
        if agent.state == REMOVED:
            continue
        digest = hash_vec(hash_vec(digest, agent.position), agent.velocity)
        digest = hash_vec(hash_vec(digest, agent.heading), pool.requests[slot].goal)
        digest = hash_vec(digest, Vec(agent.radius, agent.max_speed))
        digest = hash_vec(digest, Vec(params.max_acceleration, params.max_turn_rate))
        digest = hash_vec(digest, Vec(agent.state, agent.flags))
        digest = hash_number(hash_vec(digest, Vec(params.layers, params.avoids)), params.priority)
        digest = hash_number(digest, agent.serial)
        if pool.backend.up != FLAT:
            digest = hash_vec(digest, Vec(params.footing.height, pool.requests[slot].goal_height))
    return digest
