"""Walkers that were told which way to face at their goal turn there, before they arrive."""

import cython

from navkit.geometry.vectors import dot, norm, scale, unit
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.steering.follow.motion_limits import MAX_HEADING_RATE, turned_toward
from navkit.steering.pool import AgentPool
from navkit.steering.records import DRIVES, PAUSED
from navkit.vehicles.motions import is_free

FACING = 1 - 1e-12  # the cosine of an angle that is only rounding


@kernel(inline=True)
def has_to_turn(pool: AgentPool, slot: i32) -> Bool:
    """A car never does, because its path ends with the heading."""
    agent, wanted = cython.address(pool.agents[slot]), pool.requests[slot].goal_heading
    if is_free(wanted) or agent.flags & DRIVES:
        return False
    return dot(unit(agent.heading), unit(wanted)) < FACING


@kernel
def turn_on_the_spot(pool: AgentPool, slot: i32, dt: f64) -> None:
    agent, rate = cython.address(pool.agents[slot]), pool.params[slot].max_turn_rate
    if not agent.flags & PAUSED:
        angle = dt * (rate if rate < INFINITY else MAX_HEADING_RATE)
        heading = turned_toward(unit(agent.heading), unit(pool.requests[slot].goal_heading), angle)
        agent.heading = scale(heading, norm(agent.heading))
