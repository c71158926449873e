"""Tells a deadlock from a long wait: in a deadlock, nobody in the whole jam gets any further.

Each held-up body keeps the time since it, or any of its neighbours, last got further. So news of
progress spreads back through a queue, however long that is. "The neighbours" of a body are those
that the `Neighbors` argument last found.
"""

import cython

from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import goes_before
from navkit.steering.records import IMMOVABLE

TIME_TO_SLIP = 150.0  # in units of `radius / max_speed`, for the slowest body at hand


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
def is_deadlocked(nearby: Neighbors, index: i32, jam_time: f64) -> Bool:
    """Whether the body should slip through. Any but the first of its neighbours waits longer."""
    body = cython.address(nearby.grid.bodies[index])
    patience = TIME_TO_SLIP * body.radius / body.max_speed
    if jam_time < patience:
        return False
    is_first: Bool = True
    for near in range(nearby.count):
        other = cython.address(nearby.grid.bodies[nearby.found[near]])
        patience = max(patience, TIME_TO_SLIP * other.radius / other.max_speed)
        is_first &= goes_before(body, other)
    return jam_time >= (patience if is_first else 1.5 * patience)
