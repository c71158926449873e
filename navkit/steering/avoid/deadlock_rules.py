"""What an agent does when it is held up. ORCA never pushes or backs off, so crowds lock up.

The longer an agent is held up, the more it does:

1. It veers to the right, which ends stand-offs and forms lanes.
2. It pushes: it overrides ORCA with its preferred velocity.
3. The lighter of two opposed agents retreats for a while, and tries again.
4. In a deadlock those in front have no room to retreat, so one whole side withdraws.

Standing agents step aside for walking ones, and spread out if they were put down in a pile.

Times are in units of `radius / max_speed`. "The neighbours" of a body are those that the
`Neighbors` argument last found.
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
from navkit.steering.avoid.contacts import MAX_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.pool import AgentPool
from navkit.steering.records import CONTROLLED, MAX_AGENTS, Body, Progress

SLOWDOWN_RATE = 0.9  # how fast `Progress.slowdown` follows the agent's pace

# Veering. Each of the four is the tangent of the turn at a standstill.
VEER = 0.9
VEER_IN_TRAFFIC = 1.6  # against oncoming agents
VEER_IN_GROUP = 0.1  # more would wind a queue round its door
VEER_OFF_CORNER = 0.2  # to the left, when the path turns right round a corner
CORNER_REACH = 16.0  # in radii: how near that corner must be
TRAFFIC_MEMORY = 6.0  # how long an agent is "in traffic" after it met an oncoming one

# Retreating.
TIME_TO_RETREAT = 4.0
RETREAT_CYCLE = 73.5  # after this long, the spells of retreat start short again
RETREAT = 0.6  # the backward part of a retreat, against 1 to the right
RETREAT_MEMORY = 12.0  # it retreats no longer than this from oncoming traffic

# Withdrawing.
TIME_TO_DEADLOCK = 120.0  # any sooner, and it breaks up lanes that would form
TIME_TO_JOIN_WITHDRAWAL = 1.0  # held up this long, it withdraws with its neighbours
WITHDRAW_SHARE = 0.5  # a withdrawal lasts this share of `Progress.stuck_time`
MAX_WITHDRAW_TIME = 35.0
WITHDRAWAL_VEER = 0.1  # a tangent
MAX_QUEUE_GAP = 6.0  # in radii: targets nearer together are the same gap

# Pushing. It starts when `Progress.slowdown` passes one of the three thresholds.
PUSH_THRESHOLD = 0.3
PUSH_THRESHOLD_IN_TRAFFIC = 0.6  # agents that cross its way will soon be gone
PUSH_THRESHOLD_BY_WALL = 0.1  # there is less hope of a way round
PUSH_GAIN = 4.0  # push strength for each unit of slowdown past the threshold
MAX_PUSH_OVERLAP = 0.06  # in radii: it stops pushing at this overlap
AHEAD_COSINE = 0.2  # pushing hardly nears a body that is further to the side than this
SIDE_OVERLAP = 0.2  # so this share of their two radii is not counted
PUSH_SMOOTHING = 0.3  # the time that a pushing agent takes to turn, or it shakes
HORIZON_CUT = 0.7  # the share by which ORCA's horizon shrinks at a standstill

# Standing agents.
RESTING_WEIGHT = 0.5  # against 1 to 2 for a walking agent
MIN_RESTING_SPEED = 0.02  # below this share of its top speed, it stays put
WAKE_DISTANCE = 1.25  # in sums of the two radii: passing closer wakes a sleeper
PILE_DEPTH = 0.85  # in sums of the two radii: nearer centres overlap deeply
MIN_PILE_SIZE = 3  # this many deep overlaps make a pile
SIDESTEP = 0.5  # its speed out of a walking agent's way, as a share of that one's


@kernel(inline=True)
def preferred_heading(
    progress: Pointer[Progress], offset: Vec, radius: f64, is_hemmed_in: Bool
) -> Vec:
    """The direction, of any length, in which to walk for a target at `offset`."""
    if progress.withdraw_time > 0:
        return along(scale(offset, -1), left_of(offset), -WITHDRAWAL_VEER)
    if is_hemmed_in and progress.stall_time > TIME_TO_RETREAT and is_retreating(progress):
        return along(scale(offset, -RETREAT), left_of(offset), -1)
    veer = VEER if progress.goal_group == 0 else VEER_IN_GROUP
    veer = VEER_IN_TRAFFIC if progress.time_since_oncoming < TRAFFIC_MEMORY else veer
    if progress.bend < 0 and dot(offset, offset) < CORNER_REACH * CORNER_REACH * radius * radius:
        veer = -VEER_OFF_CORNER  # there is a corner on its right, and everyone is cutting it
    veer *= progress.slowdown
    if dot(offset, offset) < 4 * radius * radius:  # or it would circle the target
        veer *= norm(offset) / (2 * radius)
    return along(offset, left_of(offset), -veer)


@kernel
def is_retreating(progress: Pointer[Progress]) -> Bool:
    """Whether a held-up agent is in a spell of retreat. Tries and retreats take turns.

    Each spell is longer than the last, until `RETREAT_CYCLE` starts them short again.
    """
    spell = cython.cast(i64, 2 * sqrt(progress.stall_time % RETREAT_CYCLE / TIME_TO_RETREAT))
    if progress.time_since_oncoming < RETREAT_MEMORY:
        return progress.is_outweighed != 0 and spell > 0 and spell % 2 == 0
    # With nobody coming the other way, it is in a queue or a dead end, and retreats only once.
    return progress.goal_group == 0 and spell == 4 and progress.stall_time < RETREAT_CYCLE


@kernel(inline=True)
def update_slowdown(progress: Pointer[Progress], pace: f64, elapsed: f64) -> None:
    """Advance the timers. `pace` is the share of top speed at which the agent neared its target."""
    shortfall = clamp(1 - pace, 0, 1)
    progress.slowdown += (shortfall - progress.slowdown) * min(elapsed * SLOWDOWN_RATE, 1.0)
    progress.time_since_oncoming += elapsed
    if progress.withdraw_time > 0:
        progress.withdraw_time -= elapsed
        progress.min_target_distance = INFINITY  # it then has to be held up anew to withdraw again


@kernel(inline=True)
def push_strength_of(progress: Pointer[Progress], is_by_wall: Bool) -> f64:
    """The agent's `Body.push_strength` for this step."""
    is_in_traffic: Bool = progress.time_since_oncoming < TRAFFIC_MEMORY and progress.goal_group == 0
    threshold = PUSH_THRESHOLD_IN_TRAFFIC if is_in_traffic else PUSH_THRESHOLD
    threshold = PUSH_THRESHOLD_BY_WALL if is_by_wall else threshold
    return min((progress.slowdown - threshold) * PUSH_GAIN, 1.0)


@kernel(inline=True)
def walking_weight(slot: i64) -> f64:
    """A weight from 1 to 2 that differs from slot to slot, so that a shoving match has a winner."""
    return 1 + (slot * 40503 & 0xFFFF) * (1.0 / 0x10000)


@kernel
def note_oncoming(nearby: Neighbors, index: i32, progress: Pointer[Progress]) -> None:
    """Note in `progress` whether any neighbour from another group is coming the other way."""
    body = nearby.grid.bodies[index]
    head_on = -0.5 * body.max_speed * body.max_speed
    goal_group: i32 = body.goal_group if body.goal_group != 0 else -1
    heaviest = 0.0
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        is_other_group: Bool = (other.is_walking != 0) & (other.goal_group != goal_group)
        is_oncoming: Bool = is_other_group & (dot(body.preferred, other.preferred) < head_on)
        heaviest = max(heaviest, other.weight * is_oncoming)
    if heaviest > 0:
        progress.time_since_oncoming, progress.is_outweighed = 0, heaviest > body.weight


@kernel
def time_to_withdraw(nearby: Neighbors, index: i32, pool: AgentPool) -> f64:
    """How long the body should withdraw from a deadlock, or 0.

    One side of a deadlock gives way, and its neighbours join in until the same moment.
    """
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
                time = clamp(WITHDRAW_SHARE * progress.stuck_time, 0, MAX_WITHDRAW_TIME)
    return time


@kernel(inline=True)
def share_queue(one: Pointer[Progress], other: Pointer[Progress], radius: f64) -> Bool:
    """Whether two agents are entering one gap. They may face each other, but are not opposed."""
    is_one_gap: Bool = distance(one.target, other.target) < MAX_QUEUE_GAP * radius
    return is_one_gap and dot(one.next_leg, other.next_leg) > 0


@kernel(inline=True)
def max_push_among(nearby: Neighbors, index: i32, reach: f64) -> f64:
    """How far the body may push in this step. Only neighbours within `reach` can limit that."""
    body = cython.address(nearby.grid.bodies[index])
    nearest = INFINITY  # the square of a distance, less that of the two radii
    for near in range(nearby.count):
        if nearby.squares[near] >= reach * reach:
            continue
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        touching = body.radius + other.radius
        ahead = dot(sub(other.position, body.position), body.preferred)
        is_aside: Bool = ahead < AHEAD_COSINE * body.max_speed * touching
        touching *= 1 - SIDE_OVERLAP * is_aside
        nearest = min(nearest, nearby.squares[near] - touching * touching)
    gap = nearest / (4 * body.radius)  # close enough when it is small
    return max(gap + MAX_PUSH_OVERLAP * body.radius, 0.0)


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
                Strip(other.position, unit(other.preferred), 0, 0), body.position
            )
            if place.x > 0 and fabs(place.y) < body.radius + other.radius:
                nearest = nearby.squares[near]
                sidestep = scale(left_of(other.preferred), SIDESTEP if place.y >= 0 else -SIDESTEP)
    return sidestep


@kernel
def wake_bodies_in_the_way(nearby: Neighbors, index: i32) -> None:
    """Keep awake the standing neighbours that this body touches or is heading for."""
    body = cython.address(nearby.grid.bodies[index])
    heading = body.preferred if body.is_walking else body.velocity
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking or other.must_stay_awake:
            continue
        offset, touching = sub(other.position, body.position), body.radius + other.radius
        is_ahead: Bool = dot(offset, heading) > 0 and (
            fabs(cross(heading, offset)) < WAKE_DISTANCE * touching * norm(heading)
        )
        if is_ahead or nearby.squares[near] < touching * touching * (1 - MAX_OVERLAP / 2):
            other.must_stay_awake = True


@kernel
def count_deep_overlaps(nearby: Neighbors, index: i32) -> i32:
    """Count the neighbours that overlap deeply, which only bodies put down on each other do."""
    radius = nearby.grid.bodies[index].radius
    deep: i32 = 0
    for near in range(nearby.count):
        depth = PILE_DEPTH * (radius + nearby.grid.bodies[nearby.found[near]].radius)
        deep += nearby.squares[near] < depth * depth
    return deep


@kernel
def way_out_of_pile(body: Pointer[Body], step: i64) -> Vec:
    """The velocity with which a body leaves a pile. The body keeps it until it meets a wall.

    The bodies' velocities are spread evenly over a disc, so that the pile thins evenly.
    """
    if (
        manhattan_norm(body.velocity) > MIN_RESTING_SPEED * body.max_speed
        and body.wall_distance > 1.01 * body.radius
    ):
        return body.velocity
    draw: f64 = body.slot + (step & 0xFFFF) * 104729
    while True:  # the R2 low-discrepancy sequence, which leaves no gaps and no clumps
        place = Vec(
            2 * (draw * 0.7548776662466927 % 1) - 1, 2 * (draw * 0.5698402909980532 % 1) - 1
        )
        if dot(place, place) <= 1:
            return scale(place, body.max_speed)
        draw += MAX_AGENTS


@kernel
def is_near_traffic(nearby: Neighbors) -> Bool:
    """Whether any neighbour is walking, or is moved by the game."""
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking or other.flags & CONTROLLED:
            return True
    return False
