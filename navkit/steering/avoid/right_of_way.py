"""The right of way: one strict order over all bodies, which settles every conflict between two.

Walking bodies go before those that wait, and those before standing ones. Within each tier, higher
priority goes first, then the shorter walk that is left, and then the lower slot. Winning a conflict
shortens a body's walk and losing one lengthens it, so the two do not swap places halfway.

`step.turns` applies this order within a step, and `plan.giving_way` over longer distances.
"""

import cython

from navkit.geometry.vectors import dot, sub
from navkit.native import Bool, Pointer, f64, fabs, i32, kernel, sqrt
from navkit.steering.avoid.neighbors import CLOSE, Neighbors
from navkit.steering.records import (
    HAS_STATION,
    IMMOVABLE,
    INSISTS,
    NOBODY,
    STANDING_TIER,
    WALKING_TIER,
    YIELDING,
    Body,
    Claim,
    Inheritance,
)

LAST_LEVEL = 1e300  # beyond any priority
LEAD_WEIGHT = 1e-8  # so small that a lead only orders those who have one source
OPPOSED = -0.5  # the cosine between the headings of two bodies that come against each other
BEHIND = 0.3  # the least cosine between a body's heading and one that it queues behind


@kernel(inline=True)
def new_claim(tier: i32, priority: f64, walk_left: f64, source: i32) -> Claim:
    level = -priority if tier == WALKING_TIER else (tier - WALKING_TIER) * LAST_LEVEL
    return Claim(level, walk_left, priority, 0, tier, source)


@kernel(inline=True)
def passed_on(claim: Claim, lead: f64) -> Claim:
    """The claim, as a body inherits it that is this much further ahead."""
    claim.place, claim.lead = claim.place - LEAD_WEIGHT * lead, claim.lead + lead
    return claim


@kernel(inline=True)
def is_stronger(claim: Claim, other: Claim) -> Bool:
    return (claim.level < other.level) | (
        (claim.level == other.level) & (claim.place < other.place)
    )


@kernel(inline=True)
def goes_before(body: Pointer[Body], other: Pointer[Body]) -> Bool:
    is_tie: Bool = (body.claim.level == other.claim.level) & (body.claim.place == other.claim.place)
    return is_stronger(body.claim, other.claim) | (is_tie & (body.slot < other.slot))


@kernel(inline=True)
def is_opposed(body: Pointer[Body], other: Pointer[Body]) -> Bool:
    return dot(body.intent, other.intent) < OPPOSED * body.max_speed * other.max_speed


@kernel(inline=True)
def awaits(body: Pointer[Body], other: Pointer[Body]) -> Bool:
    """Whether `body` stands in a crowd at its goal, which `other` was sent to as well."""
    is_coming: Bool = body.goal_group == other.goal_group and not other.flags & YIELDING
    return not body.is_walking and body.goal_group != 0 and is_coming


@kernel(inline=True)
def is_firm_against(other: Pointer[Body], body: Pointer[Body]) -> Bool:
    """Whether `other` keeps its place when `body` comes, so that `body` has to go round."""
    has_place: Bool = not other.is_walking
    is_higher: Bool = other.claim.priority > body.claim.priority and not body.flags & INSISTS
    is_fixed: Bool = other.flags & IMMOVABLE != 0 or body.followed == other.slot
    # One that squeezes onto its station must not shove the whole row along.
    is_fixed |= has_place and body.flags & other.flags & HAS_STATION != 0
    return is_fixed or (has_place and is_higher and not awaits(other, body))


@kernel(inline=True)
def may_push(body: Pointer[Body], other: Pointer[Body]) -> Bool:
    is_pushy: Bool = body.claim.tier != STANDING_TIER
    return is_pushy and goes_before(body, other) and not is_firm_against(other, body)


@kernel(inline=True)
def inherit_from_queue(nearby: Neighbors, index: i32) -> Inheritance:
    """The strongest claim of the close neighbours that queue behind a walking body.

    So the front of a queue goes before all the rest, whatever their goals, and nobody shoves past.
    """
    body = cython.address(nearby.grid.bodies[index])
    best, source, total_lead = body.claim, NOBODY, 0.0
    best.level = LAST_LEVEL
    for close in range(nearby.close_count):
        other = cython.address(nearby.grid.bodies[nearby.close[close]])
        offset, reach = sub(body.position, other.position), CLOSE * (body.radius + other.radius)
        ahead, squared, speed_squared = (
            dot(offset, other.intent),
            dot(offset, offset),
            dot(other.intent, other.intent),
        )
        is_behind: Bool = (
            (ahead * fabs(ahead) > BEHIND * BEHIND * squared * speed_squared)
            & (dot(offset, body.intent) > 0)
            & (dot(body.intent, other.intent) > 0)
            & (squared < reach * reach)
        )
        if is_behind and not (body.flags | other.flags) & YIELDING:
            claim = passed_on(other.claim, ahead / sqrt(speed_squared))
            if is_stronger(claim, best):
                best, source, total_lead = claim, claim.source, claim.lead
    return Inheritance(source, total_lead)
