"""What an agent does about being held up. ORCA alone never pushes or gives way, so it locks up.

Times are in the time that the agent takes to walk its own radius.
"""

import cython

from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates
from navkit.geometry.vectors import (
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    manhattan_norm,
    norm,
    scale,
    sub,
    unit,
)
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)
from navkit.steering.avoid.contacts import DEEPEST_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.pool import AgentPool
from navkit.steering.records import CONTROLLED, MAX_AGENTS, Body, Progress

FRUSTRATION_RATE = 0.9
# The tangent of a frustrated agent's turn to the right, which ends stand-offs and forms lanes.
VEER = 0.9
VEER_IN_TRAFFIC = 1.6
VEER_IN_CONVOY = 0.1  # more would wind a queue round its door
VEER_OFF_CORNER = 0.2
CORNER_REACH = 16.0  # in radii
TRAFFIC_MEMORY = 6.0
# A jam that lasts loosens: the lighter back off to the right for a while, and try again.
TIME_TO_RETREAT = 4.0
RETREAT_CYCLE = 73.5
RETREAT = 0.6
RETREAT_MEMORY = 12.0  # it backs off no longer than this from oncoming traffic
# In a deadlock those in front have no room for that, so one whole side withdraws.
TIME_TO_DEADLOCK = 120.0  # any sooner, and it breaks up lanes that would form
TIME_TO_FOLLOW_SUIT = 1.0
WITHDRAWAL = 0.5  # as a share of the time that it has got no further
LONGEST_WITHDRAWAL = 35.0
WITHDRAWAL_VEER = 0.1
WIDEST_QUEUED_GAP = 6.0  # in radii
# Past this frustration it forces its preferred velocity on others, more and more.
PATIENCE = 0.3
PATIENCE_IN_TRAFFIC = 0.6  # those who cross its way will soon have gone
PATIENCE_BY_WALL = 0.1  # there is less hope of a way round
TEMPER = 4.0
SQUEEZE = 0.06  # it stops forcing at this overlap, in radii
AHEAD = 0.2  # a cosine: forcing hardly nears a body that is further aside
SQUEEZE_ASIDE = 0.2  # so this share of their two radii is not counted
INERTIA = 0.3  # it takes this long to change a forced velocity, or it shakes
HASTE = 0.7  # how much less far ahead it looks at a standstill
RESTING_WEIGHT = 0.5
CREEP = 0.02  # the share of top speed below which a resting agent stays put
BRUSHING = 1.25  # of the two radii: passing closer than this wakes a sleeper
PILE_DEPTH = 0.85  # centres are nearer than this share of the two radii
SMALLEST_PILE = 3
SIDESTEP = 0.5  # as a share of the walker's speed


@kernel(inline=True)
def polite_heading(
    progress: Pointer[Progress], offset: Vec, radius: f64, is_hemmed_in: Bool
) -> Vec:
    """The way to set off, of any length, for a target at `offset`."""
    if progress.withdraw_time > 0:
        return along(scale(offset, -1), left_of(offset), -WITHDRAWAL_VEER)
    if is_hemmed_in and progress.stall_time > TIME_TO_RETREAT and is_retreating(progress):
        return along(scale(offset, -RETREAT), left_of(offset), -1)
    veer = VEER if progress.goal_group == 0 else VEER_IN_CONVOY
    veer = VEER_IN_TRAFFIC if progress.time_since_oncoming < TRAFFIC_MEMORY else veer
    if progress.bend < 0 and dot(offset, offset) < CORNER_REACH * CORNER_REACH * radius * radius:
        veer = -VEER_OFF_CORNER  # there is a corner on its right, and everyone is cutting it
    veer *= progress.slowdown
    if dot(offset, offset) < 4 * radius * radius:  # or it would circle the target
        veer *= norm(offset) / (2 * radius)
    return along(offset, left_of(offset), -veer)


@kernel
def is_retreating(progress: Pointer[Progress]) -> Bool:
    """Spells of trying and of retreating take turns, each longer, and then start short again."""
    spell = cython.cast(i64, 2 * sqrt(progress.stall_time % RETREAT_CYCLE / TIME_TO_RETREAT))
    if progress.time_since_oncoming < RETREAT_MEMORY:
        return progress.is_outweighed != 0 and spell > 0 and spell % 2 == 0
    return (
        progress.goal_group == 0 and spell == 4 and progress.stall_time < RETREAT_CYCLE
    )  # it is a queue, or a dead end


@kernel(inline=True)
def grow_frustrated(progress: Pointer[Progress], pace: f64, elapsed: f64) -> None:
    """`pace` is the share of top speed at which the agent just neared its target."""
    shortfall = clamp(1 - pace, 0, 1)
    progress.slowdown += (shortfall - progress.slowdown) * min(elapsed * FRUSTRATION_RATE, 1.0)
    progress.time_since_oncoming += elapsed
    if progress.withdraw_time > 0:
        progress.withdraw_time -= elapsed
        progress.min_target_distance = INFINITY  # it then has to be held up anew to withdraw again


@kernel(inline=True)
def insistence_of(progress: Pointer[Progress], is_by_wall: Bool) -> f64:
    is_in_traffic: Bool = progress.time_since_oncoming < TRAFFIC_MEMORY and progress.goal_group == 0
    patience = PATIENCE_IN_TRAFFIC if is_in_traffic else PATIENCE
    patience = PATIENCE_BY_WALL if is_by_wall else patience
    return min((progress.slowdown - patience) * TEMPER, 1.0)


@kernel(inline=True)
def walking_weight(slot: i64) -> f64:
    """From 1 to 2, so that a shoving match has a winner."""
    return 1 + (slot * 40503 & 0xFFFF) * (1.0 / 0x10000)


@kernel
def note_oncoming(nearby: Neighbors, index: i32, progress: Pointer[Progress]) -> None:
    """Among those found."""
    body = nearby.grid.bodies[index]
    head_on = -0.5 * body.max_speed * body.max_speed
    goal_group: i32 = body.goal_group if body.goal_group != 0 else -1
    heaviest = 0.0
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        is_stranger: Bool = (other.is_walking != 0) & (other.goal_group != goal_group)
        is_oncoming: Bool = is_stranger & (dot(body.preferred, other.preferred) < head_on)
        heaviest = max(heaviest, other.weight * is_oncoming)
    if heaviest > 0:
        progress.time_since_oncoming, progress.is_outweighed = 0, heaviest > body.weight


@kernel
def time_to_withdraw(nearby: Neighbors, index: i32, pool: AgentPool) -> f64:
    """One side of a deadlock gives way, and its neighbours follow suit until the same moment."""
    body = cython.address(nearby.grid.bodies[index])
    progress, time = cython.address(pool.progress[body.slot]), 0.0
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        is_opposed: Bool = (
            dot(body.preferred, other.preferred) < -0.5 * body.max_speed * other.max_speed
        )
        is_alike: Bool = body.goal_group == other.goal_group
        if other.withdraw_time > 0:
            if is_alike and (body.goal_group != 0 or is_opposed):
                return other.withdraw_time * (body.max_speed / body.radius)
        elif other.is_walking and is_opposed and progress.stall_time > TIME_TO_DEADLOCK:
            bearing = dot(sub(body.preferred, other.preferred), Vec(7, 3))  # any fixed line will do
            yields: Bool = (
                (body.goal_group == 0 and bearing < 0)
                if is_alike
                else body.goal_group < other.goal_group
            )
            if yields and not share_queue(
                progress, cython.address(pool.progress[other.slot]), body.radius
            ):
                time = clamp(WITHDRAWAL * progress.stuck_time, 0, LONGEST_WITHDRAWAL)
    return time


@kernel(inline=True)
def share_queue(one: Pointer[Progress], other: Pointer[Progress], radius: f64) -> Bool:
    """Those who come to a door from its two sides face each other, but go on the same way."""
    is_one_gap: Bool = distance(one.target, other.target) < WIDEST_QUEUED_GAP * radius
    return is_one_gap and dot(one.next_leg, other.next_leg) > 0


@kernel(inline=True)
def leeway_among(nearby: Neighbors, index: i32, reach: f64) -> f64:
    """How far the body may force its way. Only those found within `reach` can limit that."""
    body = cython.address(nearby.grid.bodies[index])
    nearest = INFINITY  # the square of a distance, less that of the two radii
    for near in range(nearby.count):
        if nearby.squares[near] >= reach * reach:
            continue
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        touching = body.radius + other.radius
        ahead = dot(sub(other.position, body.position), body.preferred)
        is_aside: Bool = ahead < AHEAD * body.max_speed * touching
        touching *= 1 - SQUEEZE_ASIDE * is_aside
        nearest = min(nearest, nearby.squares[near] - touching * touching)
    gap = nearest / (4 * body.radius)  # close enough when it is small
    return max(gap + SQUEEZE * body.radius, 0.0)


@kernel
def step_aside(nearby: Neighbors, index: i32) -> Vec:
    """What a resting body prefers. Left to ORCA, it would be driven straight ahead for ever."""
    body = cython.address(nearby.grid.bodies[index])
    nearest = INFINITY
    sidestep = Vec(0, 0)
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if (other.is_walking or other.flags & CONTROLLED) and nearby.squares[near] < nearest:
            place = strip_coordinates(
                Strip(other.position, unit(other.preferred), 0, 0), body.position
            )
            if place.x > 0 and fabs(place.y) < body.radius + other.radius:
                nearest = nearby.squares[near]
                sidestep = scale(left_of(other.preferred), SIDESTEP if place.y >= 0 else -SIDESTEP)
    return sidestep


@kernel
def rouse_those_in_the_way(nearby: Neighbors, index: i32) -> None:
    """Among those found, mark the resting bodies that this one touches or is heading for."""
    body = cython.address(nearby.grid.bodies[index])
    heading = body.preferred if body.is_walking else body.velocity
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking or other.must_stay_awake:
            continue
        offset, touching = sub(other.position, body.position), body.radius + other.radius
        is_ahead: Bool = dot(offset, heading) > 0 and (
            fabs(cross(heading, offset)) < BRUSHING * touching * norm(heading)
        )
        if is_ahead or nearby.squares[near] < touching * touching * (1 - DEEPEST_OVERLAP / 2):
            other.must_stay_awake = True


@kernel
def count_deep_overlaps(nearby: Neighbors, index: i32) -> i32:
    """Among those found. There are some only if bodies were put down on each other."""
    radius = nearby.grid.bodies[index].radius
    deep: i32 = 0
    for near in range(nearby.count):
        depth = PILE_DEPTH * (radius + nearby.grid.bodies[nearby.found[near]].radius)
        deep += nearby.squares[near] < depth * depth
    return deep


@kernel
def way_out_of_pile(body: Pointer[Body], step: i64) -> Vec:
    """It goes on until a wall. Velocities are spread evenly over a disc, so a pile thins evenly."""
    if (
        manhattan_norm(body.velocity) > CREEP * body.max_speed
        and body.wall_distance > 1.01 * body.radius
    ):
        return body.velocity
    draw: f64 = body.slot + (step & 0xFFFF) * 104729
    while True:  # the plastic number's powers, which leave no gaps and no clumps
        place = Vec(
            2 * (draw * 0.7548776662466927 % 1) - 1, 2 * (draw * 0.5698402909980532 % 1) - 1
        )
        if dot(place, place) <= 1:
            return scale(place, body.max_speed)
        draw += MAX_AGENTS


@kernel
def is_near_traffic(nearby: Neighbors) -> Bool:
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking or other.flags & CONTROLLED:
            return True
    return False
