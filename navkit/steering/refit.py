"""Changes where an agent may go: its costs, its radius, and whether it flies.

The agent keeps its orders. It is put where it now fits, and plans again.
"""

import cython

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.vectors import same
from navkit.native import Bool, Floats, Ints, f64, i32, kernel
from navkit.steering.command.formation import Formation
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BY_FIELD,
    CONTROLLED,
    FLIES,
    IDLE,
    KEEPS_PLACE,
    NO_PATH,
    ON_LINK,
    PLANNING,
)
from navkit.steering.state_machine import (
    forget_progress,
    leave_link,
    replan,
    retry_order,
    start_order,
    stop_and_replan,
)


def set_costs(pool: AgentPool, slots: Ints, costs: AreaCosts | None) -> None:
    """Give the agents the query filter for these area costs."""
    filter_id = pool.filter_id_for(costs)
    for index in range(slots.shape[0]):
        agent = cython.address(pool.agents[slots[index]])
        if agent.filter_id != filter_id:
            agent.filter_id = filter_id
            _start_afresh(pool, slots[index])


def check_room(pool: AgentPool, slots: Ints, radii: Floats) -> None:
    """Raise `InputError` if any agent would fit nowhere with its new radius."""
    pool.follow_map()
    for index in range(slots.shape[0]):
        slot = slots[index]
        if radii[index] > pool.agents[slot].radius and not pool.agents[slot].flags & FLIES:
            place = pool.place_of(slot)
            pool.stand(place, place.point, radii[index], pool.agents[slot].filter_id)


def set_radii(pool: AgentPool, slots: Ints, radii: Floats) -> None:
    """Call `check_room` first."""
    for index in range(slots.shape[0]):
        if radii[index] != pool.agents[slots[index]].radius:
            _set_radius(pool, slots[index], radii[index])


@kernel(gil=True)
def _set_radius(pool: AgentPool, slot: i32, radius: f64) -> None:
    """A radius may change in every frame, so the agent walks on while it plans if it can."""
    agent = cython.address(pool.agents[slot])
    has_shrunk: Bool = radius < agent.radius
    agent.radius = radius
    pool.max_radius_ever = max(pool.max_radius_ever, radius)
    pool.update_flags(slot)
    _leave_formation(pool, slot)
    if agent.course != BY_FIELD and pool.is_under_way(slot):
        _put_down(pool, slot)
        replan(pool, slot)
    else:
        _start_afresh(pool, slot)
    if has_shrunk and agent.state == NO_PATH:
        retry_order(pool, slot)


@kernel(gil=True)
def set_flying(pool: AgentPool, slot: i32, flies: Bool) -> None:
    """Take off, or land on the nearest ground where the agent fits."""
    agent = cython.address(pool.agents[slot])
    if pool.params[slot].flies == flies:
        return
    pool.params[slot].flies = flies
    agent.flags = agent.flags & ~FLIES | (FLIES if flies else 0)
    if agent.state == ON_LINK:
        pool.requests[slot].state_after_link = PLANNING if pool.is_under_way(slot) else IDLE
        leave_link(pool, slot, pool.place_of(slot))
    _leave_formation(pool, slot)
    _start_afresh(pool, slot)
    if flies and agent.state == NO_PATH:
        retry_order(pool, slot)


@kernel(gil=True)
def _leave_formation(pool: AgentPool, slot: i32) -> None:
    """If its formation no longer suits the agent, it walks to that one's goal by itself."""
    if isinstance(pool.group_orders[slot], Formation):
        formation = cython.cast(Formation, pool.group_orders[slot])
        if not formation.suits(cython.address(pool.agents[slot])):
            start_order(pool, slot, formation.wanted_goal(), (None, 0.0, 0.0))


@kernel(gil=True)
def _put_down(pool: AgentPool, slot: i32) -> None:
    agent = cython.address(pool.agents[slot])
    before = agent.position
    if not (agent.state == ON_LINK or agent.flags & CONTROLLED):
        pool.put_near(slot, pool.place_of(slot))
    if not same(before, agent.position):
        agent.flags &= ~KEEPS_PLACE  # it may no longer fit there


@kernel(gil=True)
def _start_afresh(pool: AgentPool, slot: i32) -> None:
    """Drop the agent's course, which may lead where it can no longer go."""
    _put_down(pool, slot)
    forget_progress(pool, slot)
    if pool.is_under_way(slot):
        stop_and_replan(pool, slot)
