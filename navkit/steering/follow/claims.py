"""Works out each walking agent's place in the order of right of way, at the start of a step.

A claim is inherited by naming its source, and not by copying it. So it is always as strong as the
source's own is now, and never outlives the source's walk.
"""

import cython

from navkit.geometry.vectors import distance
from navkit.native import INFINITY, Bool, i32, i64, kernel
from navkit.steering.avoid.right_of_way import is_stronger, new_claim, passed_on
from navkit.steering.follow.follower import is_on_last_leg
from navkit.steering.follow.journey import journey_left, waits_at_goal
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    GOES_FIRST,
    HAS_TARGET,
    IMMOVABLE,
    KEEPS_PLACE,
    NO_COURSE,
    NOBODY,
    PLANNING,
    RANKED,
    RETURNING,
    STANDING_TIER,
    WAITING_TIER,
    WALKING_TIER,
    YIELDING,
    Claim,
    Inheritance,
    is_walking,
)

FORCED_WALK = 5.0  # in radii: how far an agent must get on, before it stops forcing its way


@kernel(inline=True)
def claim_of(pool: AgentPool, slot: i32) -> Claim:
    """The claim that an agent has by itself."""
    agent, request = cython.address(pool.agents[slot]), cython.address(pool.requests[slot])
    priority = pool.params[slot].priority if agent.flags & RANKED else 0.0
    if agent.flags & RETURNING:  # the first to be pushed aside is the first to go back
        return new_claim(WAITING_TIER, priority, request.left_place_at * pool.max_radius_ever, slot)
    if agent.flags & YIELDING or (agent.course == NO_COURSE and agent.state == PLANNING):
        return new_claim(WALKING_TIER, priority, request.left_before_yielding, slot)
    if not is_walking(agent):
        return new_claim(STANDING_TIER, priority, 0, slot)
    left = journey_left(pool, slot)
    if waits_at_goal(pool, slot, left):
        return new_claim(WAITING_TIER, -INFINITY, INFINITY, slot)
    progress = cython.address(pool.progress[slot])
    if progress.link >= 0 and is_on_last_leg(
        progress
    ):  # a queue keeps its order, whatever lies beyond
        left = distance(agent.position, progress.target)
    return new_claim(WALKING_TIER, priority, left, slot)


@kernel
def inherited_claim(pool: AgentPool, inheritance: Inheritance) -> Claim:
    return passed_on(claim_of(pool, inheritance.source), inheritance.lead)


@kernel(inline=True)
def claim_while_walking(pool: AgentPool, slot: i32) -> Claim:
    """The claim of an agent that has a course. It is the strongest of those that it may use."""
    progress, flags = cython.address(pool.progress[slot]), pool.agents[slot].flags
    claim = claim_of(pool, slot)
    if flags & (YIELDING | GOES_FIRST):
        inherited = inherited_claim(pool, pool.requests[slot].inherited)
        if flags & YIELDING or is_stronger(inherited, claim):
            claim = inherited
    if progress.from_queue.source != NOBODY:
        inherited = inherited_claim(pool, progress.from_queue)
        if claim.tier == WALKING_TIER and is_stronger(inherited, claim):
            claim = inherited
    return claim


@kernel
def force_way(pool: AgentPool, slot: i64, means: i32) -> None:
    """Set one of the FORCES_WAY flags, until the agent has got past what holds it up."""
    pool.agents[slot].flags |= means
    pool.requests[slot].forced_walk = FORCED_WALK * pool.agents[slot].radius


@kernel(inline=True)
def stands_against(pool: AgentPool, other: i32, slot: i32) -> Bool:
    """Whether `other`, as long as it stands, stays in the way of the agent in `slot`."""
    own, its = cython.address(pool.params[slot]), cython.address(pool.params[other])
    if own.flies != its.flies:
        return False
    is_firm: Bool = pool.agents[other].flags & IMMOVABLE != 0 or its.priority > own.priority
    is_firm |= pool.agents[slot].flags & HAS_TARGET != 0 and pool.requests[slot].target_id == other
    goal_group = pool.progress[slot].goal_group
    if (
        pool.agents[other].flags & KEEPS_PLACE
        and 0 != goal_group == pool.progress[other].goal_group
    ):
        is_firm = pool.agents[other].flags & IMMOVABLE != 0
    return own.avoids & its.layers != 0 and (is_firm or its.avoids & own.layers == 0)
