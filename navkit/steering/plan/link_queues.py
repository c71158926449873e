"""Estimates the waits at links of limited capacity, so that a long queue sends some another way.

A wait is given as the length that the agent could walk in that time, and is added to the link's
cost for one search. Those who choose another link count in its queue from then on.
"""

from navkit.geometry.vectors import distance
from navkit.map.links import Link
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.follow.link_traversal import crossing_time, link_ahead
from navkit.steering.pool import AgentPool
from navkit.steering.records import BY_FIELD, BY_PATH

MIN_WAIT = 32.0  # in radii: an agent with a shorter wait stays where it is
HEADWAY = 2.5  # in radii: however quick a link is, each has to walk up to it


@kernel(gil=True)
def waits_at_links(pool: AgentPool, slot: i32) -> list[tuple[int, float]]:
    """The ids of the links that have queues, and the agent's wait at each.

    The list is empty unless the agent has a long wait at its own next link.
    """
    if not _heads_for_link(pool, slot) or link_ahead(pool, slot).capacity is None:
        return []
    own, own_way = link_ahead(pool, slot), _way_to_link(pool, slot)
    waits: dict[int, float] = {}
    for other in range(pool.slot_count):
        if other == slot or not _heads_for_link(pool, other):
            continue
        link = link_ahead(pool, other)
        if link.capacity is not None and (link.id != own.id or _way_to_link(pool, other) < own_way):
            waits[link.id] = waits.get(link.id, 0.0) + _turn_length(pool, slot, other, link)
    is_long: Bool = waits.get(own.id, 0.0) > MIN_WAIT * pool.agents[slot].radius
    return sorted(waits.items()) if is_long else []


@kernel(inline=True)
def _heads_for_link(pool: AgentPool, slot: i32) -> Bool:
    return pool.agents[slot].course in (BY_PATH, BY_FIELD) and pool.progress[slot].link >= 0


@kernel(gil=True)
def _way_to_link(pool: AgentPool, slot: i32) -> f64:
    """As the crow flies, which is near enough in a queue."""
    entrance = pool.progress[slot].target
    if pool.agents[slot].course == BY_PATH:
        entrance = pool.path_of(slot).point(pool.progress[slot].link)
    return distance(pool.agents[slot].position, entrance)


@kernel(gil=True)
def _turn_length(pool: AgentPool, slot: i32, other: i32, link: Link) -> f64:
    """How far the agent could walk while the other one has its turn at the link."""
    seconds = crossing_time(link, pool.params[other].max_speed) / (link.capacity or 1)
    return max(seconds * pool.params[slot].max_speed, HEADWAY * pool.agents[other].radius)
