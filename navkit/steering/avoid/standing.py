"""What standing bodies do: wake for those who come, step aside, and spread out from a pile.

"The neighbours" of a body are those that the `Neighbors` argument last found.
"""

import cython

from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates
from navkit.geometry.vectors import (
    cross,
    dot,
    left_of,
    norm,
    scale,
    sub,
    unit,
)
from navkit.native import (
    INFINITY,
    Bool,
    f64,
    fabs,
    i32,
    kernel,
    sqrt,
)
from navkit.steering.avoid.contacts import MAX_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca_neighbors import parting_direction
from navkit.steering.records import CONTROLLED, KEEPS_PLACE

MIN_RESTING_SPEED = 0.02  # below this share of its top speed, it stays put
WAKE_DISTANCE = 1.25  # in sums of the two radii: passing closer wakes a sleeper
JOINING_GAP = 1.0  # in radii: a walking body this near to a standing one has met it
MIN_PILE_SIZE = 3  # this many deep overlaps make a pile
SIDESTEP = 0.5  # its speed out of a walking agent's way, as a share of that one's


@kernel
def step_aside(nearby: Neighbors, index: i32) -> Vec:
    """The velocity that takes a standing body out of the nearest walking neighbour's way.

    Left to ORCA, the body would be driven straight ahead for ever.
    """
    body = cython.address(nearby.grid.bodies[index])
    nearest = INFINITY
    sidestep = Vec(0, 0)
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if (other.is_walking or other.flags & CONTROLLED) and nearby.squares[near] < nearest:
            place = strip_coordinates(
                Strip(other.position, unit(other.intent), 0, 0), body.position
            )
            if place.x > 0 and fabs(place.y) < body.radius + other.radius:
                nearest = nearby.squares[near]
                sidestep = scale(left_of(other.intent), SIDESTEP if place.y >= 0 else -SIDESTEP)
    return sidestep


@kernel
def wake_bodies_in_the_way(nearby: Neighbors, index: i32) -> None:
    """Keep awake the standing neighbours that this body touches or is heading for."""
    body = cython.address(nearby.grid.bodies[index])
    heading = body.preferred if body.is_walking else body.velocity
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking:
            continue
        offset, touching = sub(other.position, body.position), body.radius + other.radius
        meeting = touching + JOINING_GAP * body.radius
        body.meets_standing |= nearby.squares[near] < meeting * meeting
        is_ahead: Bool = dot(offset, heading) > 0 and (
            fabs(cross(heading, offset)) < WAKE_DISTANCE * touching * norm(heading)
        )
        if is_ahead or nearby.squares[near] < touching * touching * (1 - 2.2 * MAX_OVERLAP):
            other.must_stay_awake = True


@kernel
def count_overlaps(nearby: Neighbors, index: i32, least_overlap: f64) -> i32:
    """Count the neighbours that overlap the body by more than this share of the two radii."""
    radius = nearby.grid.bodies[index].radius
    deep: i32 = 0
    for near in range(nearby.count):
        depth = (1 - least_overlap) * (radius + nearby.grid.bodies[nearby.found[near]].radius)
        deep += nearby.squares[near] < depth * depth
    return deep


@kernel
def way_out_of_overlaps(nearby: Neighbors, index: i32) -> Vec:
    """The body's half of the move that would part it from the neighbour that it is deepest in."""
    body = cython.address(nearby.grid.bodies[index])
    deepest, way_out = 0.0, Vec(0, 0)
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        depth = body.radius + other.radius - sqrt(nearby.squares[near])
        if depth > deepest:
            away = sub(body.position, other.position)
            deepest = depth
            way_out = (
                unit(away) if nearby.squares[near] > 0 else parting_direction(other.slot, body.slot)
            )
    return scale(way_out, deepest / 2)


@kernel(inline=True)
def spread_point(number: f64) -> Vec:
    """A point of the R2 sequence, which fills the square from -1 to 1 with no gaps or clumps."""
    return Vec(2 * (number * 0.7548776662466927 % 1) - 1, 2 * (number * 0.5698402909980532 % 1) - 1)


@kernel
def must_dodge(nearby: Neighbors, index: i32) -> Bool:
    """Whether a standing body makes room for a neighbour before that one has to push it.

    One that has a place to keep does so only for higher priority, and for the game's own bodies.
    Nobody makes room for those who follow it.
    """
    body = cython.address(nearby.grid.bodies[index])
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.followed == body.slot:
            continue
        is_lower: Bool = body.claim.priority < other.claim.priority
        is_equal: Bool = body.claim.priority == other.claim.priority
        if other.flags & CONTROLLED or (
            other.is_walking and (is_lower or (is_equal and not body.flags & KEEPS_PLACE))
        ):
            return True
    return False
