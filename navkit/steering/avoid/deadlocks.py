"""Tells a deadlock from a long wait: in a deadlock, nobody in the whole jam gets any further.

Most deadlocks are bodies that have wedged each other. So the whole jam backs off a little, and
tries again. Only after several such rounds does one of them slip through the others.

Each held-up body keeps the time since it, or any of its neighbours, last got further. So news of
progress spreads back through a queue, however long that is. "The neighbours" of a body are those
that the `Neighbors` argument last found.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, left_of, norm, scale, unit
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import goes_before
from navkit.steering.avoid.standing import spread_point
from navkit.steering.records import IMMOVABLE, STALL_INTERVAL, Progress

# Times are in units of `radius / max_speed`, for the slowest body at hand.
TIME_TO_BACK_OFF = 40.0  # this is also the length of a round
BACKING_TIME = 4.0  # on average
TIME_TO_SLIP = 300.0
DESPERATE_TIME_TO_SLIP = 70.0
BACKING_PACE = 0.5
MAX_BACKING_VEER = 1.5  # the tangent of the angle by which it turns from straight back


@kernel
def jam_time_among(nearby: Neighbors, index: i32) -> f64:
    """The body's new `Progress.jam_time`. To wait at a body that holds is no deadlock."""
    jam_time: f64 = nearby.grid.bodies[index].jam_time
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.flags & IMMOVABLE:
            return 0
        if other.is_walking and other.claim.place < INFINITY:  # not if it only waits at its goal
            jam_time = min(jam_time, other.jam_time)
    return jam_time


@kernel(inline=True)
def jam_unit_among(nearby: Neighbors, index: i32) -> f64:
    """The seconds that the slowest of the body and its walking neighbours takes for its radius."""
    body = cython.address(nearby.grid.bodies[index])
    longest = body.radius / body.max_speed
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        if other.is_walking:
            longest = max(longest, other.radius / other.max_speed)
    return longest


@kernel(inline=True)
def is_backing_off(progress: Pointer[Progress], slot: i32) -> Bool:
    """Each agent does so at the start of a round, for a time that differs."""
    if not progress.jam_time > TIME_TO_BACK_OFF * progress.jam_unit > 0:
        return False
    if progress.slowdown < 0.5:  # it may be on a long way round
        return False
    into_round = progress.jam_time / progress.jam_unit % TIME_TO_BACK_OFF
    return into_round < BACKING_TIME * (1 + _draw(progress, slot).x / 2)


@kernel
def backward(progress: Pointer[Progress], slot: i32, preferred: Vec) -> Vec:
    """The velocity with which the agent backs off. Its direction differs from round to round."""
    aside = MAX_BACKING_VEER * _draw(progress, slot).y
    return scale(unit(along(preferred, left_of(preferred), aside)), -BACKING_PACE * norm(preferred))


@kernel(inline=True)
def _draw(progress: Pointer[Progress], slot: i32) -> Vec:
    rounds = cython.cast(i64, progress.jam_time / (TIME_TO_BACK_OFF * progress.jam_unit))
    return spread_point(slot + 7 * rounds)


@kernel(inline=True)
def is_desperate(progress: Pointer[Progress]) -> Bool:
    """Whether the agent has long got no further, even if it has walked to and fro."""
    return progress.fruitless_time > 2 * TIME_TO_SLIP


@kernel(inline=True)
def patience_of(progress: Pointer[Progress]) -> f64:
    """In seconds. A jam that lets one out now and then is a deadlock too, for those deep in it."""
    return (DESPERATE_TIME_TO_SLIP if is_desperate(progress) else TIME_TO_SLIP) * progress.jam_unit


@kernel(inline=True)
def is_deadlocked(nearby: Neighbors, index: i32, progress: Pointer[Progress]) -> Bool:
    """Whether the body should slip through. Any but the first of its neighbours waits longer."""
    body, patience = cython.address(nearby.grid.bodies[index]), patience_of(progress)
    if progress.jam_time < patience or progress.stall_time < STALL_INTERVAL / 2:
        return False
    is_first: Bool = True
    for near in range(nearby.count):
        is_first &= goes_before(body, cython.address(nearby.grid.bodies[nearby.found[near]]))
    return is_first or progress.jam_time >= 1.5 * patience
