"""Measures of a walking agent: how fast it may go, and how far it still has to."""

import cython

from navkit.geometry.records import FLAT, GroundPlane, Vec
from navkit.geometry.vectors import distance, dot, sub, unit
from navkit.native import Bool, f64, i64, kernel, sqrt
from navkit.steering.pool import AgentPool
from navkit.steering.records import AWAITS_LINK, YIELDING, has_moving_goal


@kernel(inline=True)
def level_share(footing: GroundPlane, direction: Vec) -> f64:
    """The share of a walk along the slope, in this direction, that shows from above."""
    climb = dot(footing.gradient, unit(direction))
    return 1 / sqrt(1 + climb * climb)


@kernel(inline=True)
def allowed_speed(pool: AgentPool, slot: i64) -> f64:
    """The speed at which the agent may head for its target, seen from above."""
    agent, progress = cython.address(pool.agents[slot]), cython.address(pool.progress[slot])
    if agent.flags & AWAITS_LINK:
        return 0
    speed = (
        agent.max_speed if agent.flags & YIELDING else min(agent.max_speed, progress.speed_limit)
    )
    if pool.backend.up == FLAT:
        return speed
    return speed * level_share(pool.params[slot].footing, sub(progress.target, agent.position))


@kernel(inline=True)
def walk_left(pool: AgentPool, slot: i64) -> f64:
    """The length of the rest of a walking agent's course."""
    progress = cython.address(pool.progress[slot])
    beyond = progress.detour_beyond + progress.length_beyond
    return distance(pool.agents[slot].position, progress.target) + beyond


@kernel(inline=True)
def journey_left(pool: AgentPool, slot: i64) -> f64:
    """Like `walk_left`, but in a formation it counts the rest of the march too."""
    return walk_left(pool, slot) + pool.progress[slot].march_beyond


@kernel(inline=True)
def waits_at_goal(pool: AgentPool, slot: i64, left: f64) -> Bool:
    """Whether the agent, with this journey left, only waits for the rest of its formation."""
    return left < pool.agents[slot].radius and has_moving_goal(cython.address(pool.progress[slot]))
