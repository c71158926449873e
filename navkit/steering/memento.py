"""All that a crowd carries from one tick to the next, as a dictionary that nothing else changes.

Whatever else a step uses is scratch, or follows from this.
"""

from collections import deque
from typing import Any

import cython
import numpy as np

from navkit.fields.field import Field
from navkit.geometry.bits import stirred_in, with_pair
from navkit.geometry.records import FLAT, Vec
from navkit.native import INFINITY, Bool, i32, kernel, u64
from navkit.steering.crowd import Crowd
from navkit.steering.plan_memento import (
    capture_party,
    capture_planner,
    capture_reviewer,
    reinstate_party,
    reinstate_planner,
    reinstate_reviewer,
)
from navkit.steering.realms import Realms
from navkit.steering.records import REMOVED
from navkit.steering.roster import Roster
from navkit.steering.upkeep import Upkeep, parties_of

# The roster's arrays, and the type of each.
ROSTER_TABLES = {
    "walkers": "Walker",
    "progress": "Progress",
    "errands": "Errand",
    "traits": "Traits",
    "tiles": "i32",
}


@kernel(gil=True)
def tables_of(roster: Roster) -> list[Any]:
    return [
        roster.walkers.base,
        roster.progress.base,
        roster.errands.base,
        roster.traits.base,
        roster.tiles.base,
    ]


def capture_crowd(upkeep: Upkeep) -> dict[str, Any]:
    roster, orders, realms = upkeep.roster, upkeep.orders, upkeep.roster.realms
    tables = [table[: roster.slot_count].tobytes() for table in tables_of(roster)]
    return {
        "tables": dict(zip(ROSTER_TABLES, tables, strict=True)),
        "paths": roster.paths.copy(),
        "detours": roster.detours.copy(),
        "fields": roster.fields.copy(),
        "parties": roster.parties.copy(),
        "party_states": {party: capture_party(party) for party in parties_of(orders)},
        "marches": orders.marches.copy(),
        "later_orders": {slot: tuple(queue) for slot, queue in roster.later_orders.items()},
        "links_in_use": roster.links_in_use.copy(),
        "quarries": orders.pursuits.quarries.copy(),
        "free_slots": roster.free_slots.items.base[: roster.free_slots.count].tolist(),
        "queue": list(roster.queue),
        "wanting": roster.wanting,
        "events": roster.events.copy(),
        "changes": roster.changes.copy(),
        "last_serial": roster.last_serial,
        "largest_ever": roster.largest_ever,
        "steps": roster.steps,
        "dt": orders.courses.dt,
        "realms": [(key, number, realms.tariffs[number]) for key, number in realms.numbers.items()],
        "is_behind": roster.is_behind(),
        "planner": capture_planner(upkeep.planner),
        "reviewer": capture_reviewer(upkeep.reviewer),
    }


def reinstate_crowd(upkeep: Upkeep, crowd: Crowd, state: dict[str, Any]) -> None:
    """The map must be as it was then."""
    roster, orders = upkeep.roster, upkeep.orders
    _reinstate_tables(roster, state["tables"], len(state["paths"]))
    roster.paths, roster.detours = state["paths"].copy(), state["detours"].copy()
    roster.parties, roster.links_in_use = state["parties"].copy(), state["links_in_use"].copy()
    roster.later_orders = {slot: deque(queue) for slot, queue in state["later_orders"].items()}
    roster.free_slots.count = 0
    for slot in state["free_slots"]:
        roster.free_slots.push(slot)
    roster.queue, roster.wanting = deque(state["queue"]), state["wanting"]
    roster.events, roster.changes[:] = state["events"].copy(), state["changes"]
    roster.last_serial, roster.largest_ever = state["last_serial"], state["largest_ever"]
    roster.steps, roster.turnover = state["steps"], roster.turnover + 1
    orders.pursuits.quarries, orders.courses.dt = state["quarries"].copy(), state["dt"]
    orders.marches[:] = state["marches"]
    _reinstate_realms(roster.realms, state["realms"], state["is_behind"])
    _reinstate_fields(roster, state["fields"])
    for party, party_state in state["party_states"].items():
        reinstate_party(party, party_state)
    reinstate_planner(upkeep.planner, state["planner"])
    reinstate_reviewer(upkeep.reviewer, state["reviewer"])
    crowd.make_room()
    crowd.activity.count = 0
    crowd.activity.tile_size = 0  # the sleepers' tiles may be those of another size


@kernel(gil=True)
def _reinstate_tables(roster: Roster, tables: dict[str, Any], count: i32) -> None:
    roster.make_room(count)
    for name, table in zip(ROSTER_TABLES, tables_of(roster), strict=True):
        raw, size = table.view(np.uint8), table.itemsize
        raw[: count * size] = np.frombuffer(tables[name], np.uint8)
        raw[count * size : roster.slot_count * size] = 0
    roster.slot_count = count


@kernel(gil=True)
def _reinstate_realms(realms: Realms, saved: list[Any], is_behind: Bool) -> None:
    realms.numbers = {key: number for key, number, _ in saved}
    realms.tariffs = {number: tariff for _, number, tariff in saved}
    realms.last_number = max(realms.last_number, max(realms.tariffs, default=0))
    realms.version = -1 if is_behind else realms.queries.ground.version


@kernel(gil=True)
def _reinstate_fields(roster: Roster, fields: list[Any]) -> None:
    roster.fields = fields.copy()
    for slot in range(roster.slot_count):
        if roster.fields[slot] is not None:
            roster.walkers[slot].field_number = cython.cast(Field, roster.fields[slot]).number


def has_sound_links(roster: Roster) -> bool:
    """Whether the links that agents from a file are heading for are in their fields."""
    for slot in range(0 if roster.is_behind() else roster.slot_count):
        field: Field = roster.fields[slot]
        if field is not None and roster.progress[slot].link >= field.stops.count:
            return False
    return True


def set_down_afresh(roster: Roster, under_way: Any) -> None:
    """For agents of whom only their places, settings and orders are known."""
    for slot in range(roster.slot_count):
        if roster.walkers[slot].state == REMOVED:
            roster.wake(slot)
            continue
        if not roster.traits[slot].controlled:
            roster.put_near(slot, roster.whereabouts(slot))
        roster.note_quirks(slot)
        if under_way[slot]:
            roster.progress[slot].speed_limit = INFINITY
            roster.replan(slot)


def digest_agents(roster: Roster) -> int:
    """Of what a game can see and set. Any other difference comes to show in these."""
    digest: u64 = 0
    for slot in range(roster.slot_count):
        walker, traits = cython.address(roster.walkers[slot]), cython.address(roster.traits[slot])
        if walker.state == REMOVED:
            continue
        digest = with_pair(with_pair(digest, walker.position), walker.velocity)
        digest = with_pair(with_pair(digest, walker.heading), roster.errands[slot].goal)
        digest = with_pair(digest, Vec(walker.radius, walker.max_speed))
        digest = with_pair(digest, Vec(traits.max_acceleration, traits.max_turn_rate))
        digest = with_pair(digest, Vec(walker.state, walker.quirks))
        digest = stirred_in(with_pair(digest, Vec(traits.layers, traits.avoids)), traits.priority)
        digest = stirred_in(digest, walker.serial)
        if roster.ground.up != FLAT:
            digest = with_pair(digest, Vec(traits.footing.height, roster.errands[slot].goal_height))
    return digest
