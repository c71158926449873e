"""Changes a walking body's preferred velocity where ORCA alone would take it the slow way.

ORCA looks at one moment, and not at which side of a neighbour the body must end up on. "The
neighbours" of a body are those that the `Neighbors` argument last found.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    along,
    cross,
    distance,
    dot,
    left_of,
    norm,
    orient,
    scale,
    segment_distance_squared,
    sub,
    tangent_heading,
    unit,
)
from navkit.native import Bool, Pointer, fabs, i32, kernel
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import awaits, goes_before, is_firm_against, is_opposed
from navkit.steering.records import NOBODY, WALKING_TIER, Body

FLOW_VEER = 1.2  # the tangent of the turn along the rim of a crowd
FLOW_BALANCE = 8.0  # in radii: this much of a crowd to one side outweighs any drift toward it
ASTRAY = 0.15  # the sine of the angle by which a body is kept from its way
ABREAST = 0.6  # the least product of two velocities, in top speeds, that keep pace


@kernel
def has_oncoming(nearby: Neighbors, index: i32) -> Bool:
    """Whether any neighbour that `nearby` last found comes the other way, from another group."""
    body = cython.address(nearby.grid.bodies[index])
    goal_group: i32 = body.goal_group if body.goal_group != 0 else -1
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        is_ahead: Bool = dot(sub(other.position, body.position), body.preferred) > 0
        if (
            is_opposed(body, other)
            and is_ahead
            and other.claim.tier == WALKING_TIER
            and other.goal_group != goal_group
        ):
            return True
    return False


@kernel
def steer_round_standing(nearby: Neighbors, index: i32, target: Vec, has_room: Bool) -> None:
    """If just one standing body stands between this one and its target, head along the tangent.

    Without `has_room` to do so, it pushes any body that will move.
    """
    body = cython.address(nearby.grid.bodies[index])
    standing: i32 = NOBODY
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if not other.is_walking and not awaits(other, body):
            if standing != NOBODY:
                return
            standing = nearby.found[near]
    if standing == NOBODY:
        return
    if not (has_room or is_firm_against(cython.address(nearby.grid.bodies[standing]), body)):
        return
    center = nearby.grid.points[standing]
    touching = body.radius + nearby.grid.bodies[standing].radius
    is_between: Bool = segment_distance_squared(body.position, target, center) < touching * touching
    offset = sub(center, body.position)
    if is_between and distance(target, center) > touching and dot(offset, body.preferred) > 0:
        side = 1.0 if orient(body.position, target, center) >= 0 else -1.0
        body.preferred = scale(tangent_heading(offset, side * touching), norm(body.preferred))


@kernel
def flow_round_crowd(nearby: Neighbors, index: i32, goal: Vec) -> None:
    """Turn a body that meets the crowd at its goal toward the side where fewer of them stand."""
    body = cython.address(nearby.grid.bodies[index])
    inward, imbalance = unit(sub(goal, body.position)), 0.0
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if awaits(other, body):
            imbalance += cross(inward, sub(other.position, body.position))
    if imbalance != 0:
        drift = cross(inward, body.velocity) / body.max_speed - imbalance / (
            FLOW_BALANCE * body.radius
        )
        aside = along(inward, left_of(inward), FLOW_VEER if drift > 0 else -FLOW_VEER)
        body.preferred = scale(unit(aside), norm(body.preferred))


@kernel(inline=True)
def is_astray(body: Pointer[Body]) -> Bool:
    """Whether the body is at full pace, but not along its way."""
    fastest = body.max_speed * body.max_speed
    is_aside: Bool = fabs(cross(body.velocity, body.preferred)) > ASTRAY * fastest
    return is_aside & (dot(body.velocity, body.preferred) > ABREAST * fastest)


@kernel(inline=True)
def drop_behind(nearby: Neighbors, index: i32) -> None:
    """Slow a body that is astray, if its way crosses that of a stronger one close beside it.

    ORCA would walk the two side by side, each past its own turning.
    """
    body = cython.address(nearby.grid.bodies[index])
    side, fastest = cross(body.velocity, body.preferred), body.max_speed * body.max_speed
    is_crossed: Bool = False
    for close in range(nearby.close_count):
        other = cython.address(nearby.grid.bodies[nearby.close[close]])
        is_crossed |= (
            (side * cross(body.velocity, sub(other.position, body.position)) > 0)
            & (dot(body.velocity, other.velocity) > ABREAST * fastest)
            & goes_before(other, body)
        )
    body.preferred = scale(body.preferred, 0.5 if is_crossed else 1.0)
