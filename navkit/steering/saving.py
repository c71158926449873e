"""The loops over all agents that saving needs: two for a loaded world, and the checksum's."""

import cython

from navkit.fields.field import Field
from navkit.geometry.arguments import BoolArray
from navkit.geometry.hashing import hash_number, hash_vec
from navkit.geometry.records import FLAT, Vec
from navkit.native import INFINITY, u64
from navkit.steering.pool import AgentPool
from navkit.steering.records import REMOVED, STRANDED
from navkit.steering.state_machine import forget_progress, replan


def has_sound_links(pool: AgentPool) -> bool:
    """Whether the links that agents from a file are heading for are in their fields."""
    for slot in range(0 if pool.is_behind() else pool.slot_count):
        field: Field | None = pool.fields[slot]
        if field is not None and pool.progress[slot].link >= field.flood.link_nodes.count:
            return False
    return True


def set_down_afresh(pool: AgentPool, must_plan: BoolArray) -> None:
    """Find the cells of agents that were loaded without their plans, and ask for new paths."""
    for slot in range(pool.slot_count):
        if pool.agents[slot].state == REMOVED:
            continue
        if pool.agents[slot].flags & STRANDED:
            pool.put_near(slot, pool.place_of(slot))
        pool.update_flags(slot)
        if must_plan[slot]:
            pool.progress[slot].speed_limit = INFINITY
            forget_progress(pool, slot)
            replan(pool, slot)


def digest_agents(pool: AgentPool) -> int:
    """A hash of what a game can see and set. Any other difference soon shows in these."""
    digest: u64 = 0
    for slot in range(pool.slot_count):
        agent, params = cython.address(pool.agents[slot]), cython.address(pool.params[slot])
        if agent.state == REMOVED:
            continue
        digest = hash_vec(hash_vec(digest, agent.position), agent.velocity)
        digest = hash_vec(hash_vec(digest, agent.heading), pool.requests[slot].goal)
        digest = hash_vec(digest, Vec(agent.radius, params.max_speed))
        digest = hash_vec(digest, Vec(params.max_acceleration, params.max_turn_rate))
        digest = hash_vec(digest, Vec(agent.state, agent.flags))
        digest = hash_number(hash_vec(digest, Vec(params.layers, params.avoids)), params.priority)
        digest = hash_number(digest, agent.serial)
        if params.turning_radius > 0:
            digest = hash_vec(digest, Vec(params.turning_radius, params.reverses))
        if pool.backend.up != FLAT:
            digest = hash_vec(digest, Vec(params.footing.height, pool.requests[slot].goal_height))
    return digest
