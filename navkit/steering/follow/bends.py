"""Looks along a course for the bends that an agent with limited acceleration must brake for.

An agent that meets a bend of angle `a` at speed `v` has the speed `v * sin(a)` across its new
direction. If it is to swing wide by no more than `w`, it must be as slow there as if it had to stop
within `w / sin(a)**2`. So every bend is a distance to stop in, and only the shortest one matters.
Angles are measured from the present direction, so that a curve of many small bends adds up.
"""

import cython

from navkit.fields.field import Field
from navkit.fields.reader import sample_for_body
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, cross, distance, dot, same, sub, unit
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import INFINITY, f64, i32, kernel
from navkit.steering.pool import AgentPool

MAX_SWING_WIDE = 0.5  # in radii
MAX_FIELD_STRIDES = 12  # a field is read at no more points than this, at least a radius apart


@kernel(inline=True)
def _room_for_bend(before: Vec, after: Vec, radius: f64) -> f64:
    """The distance to stop in that stands for the bend between two unit directions."""
    sine = cross(before, after) if dot(before, after) > 0 else 1.0
    return MAX_SWING_WIDE * radius / (sine * sine) if sine * sine > 0 else INFINITY


@kernel(inline=True)
def _braking_distance(pool: AgentPool, slot: i32) -> f64:
    """From top speed. No bend that is further away can matter."""
    speed = pool.agents[slot].max_speed
    return speed * speed / (2 * pool.params[slot].max_acceleration)


@kernel(takes_gil=True)
def braking_room_on_path(pool: AgentPool, slot: i32) -> f64:
    """`Progress.braking_room`, from the rest of any detour and then the path up to a link."""
    agent, progress = cython.address(pool.agents[slot]), cython.address(pool.progress[slot])
    path, detour = pool.path_of(slot), cython.cast(Path, pool.detours[slot])
    last: i32 = progress.link if progress.link >= 0 else path.point_count - 1
    detour_legs: i32 = 0
    if progress.detour_waypoint > 0:
        detour_legs = detour.point_count - 1 - progress.detour_waypoint
    ahead, point = unit(sub(progress.target, agent.position)), progress.target
    room, walked, horizon = INFINITY, 0.0, _braking_distance(pool, slot)
    for leg in range(1, detour_legs + last - pool.requests[slot].waypoint + 1):
        if walked >= min(room, horizon):
            break
        if leg <= detour_legs:
            end = detour.point(progress.detour_waypoint + leg)
        else:
            end = path.point(pool.requests[slot].waypoint + leg - detour_legs)
        if not same(end, point):
            room = min(room, walked + _room_for_bend(ahead, unit(sub(end, point)), agent.radius))
        walked, point = walked + distance(point, end), end
    return min(room, walked + agent.radius) if walked < horizon else room


@kernel
def braking_room_on_field(
    pool: AgentPool, slot: i32, field: Field, wall_query: WallQuery, location: Location
) -> f64:
    """`Progress.braking_room`, from a trial walk down the field. It may be below zero."""
    radius = pool.backend.effective_radius(pool.agents[slot].radius)
    to_target = sub(pool.progress[slot].target, location.point)
    lead = distance(pool.progress[slot].target, location.point)
    horizon = _braking_distance(pool, slot) + lead / 2  # it may walk that far before it looks again
    stride = max(horizon / MAX_FIELD_STRIDES, pool.agents[slot].radius)
    ahead = direction = unit(to_target)
    room, walked, free = INFINITY, 0.0, lead
    for _ in range(2 * MAX_FIELD_STRIDES):
        if walked >= min(room, horizon):
            break
        step = min(stride, max(free, pool.agents[slot].radius))
        location = wall_query.slide(location, along(location.point, direction, step), radius)
        guide = sample_for_body(field, wall_query, location, radius, 0)
        free, walked = distance(guide.target, location.point), walked + step
        if guide.cost == INFINITY or (guide.is_end and free < pool.agents[slot].radius):
            break
        direction = unit(sub(guide.target, location.point))
        room = min(room, walked + _room_for_bend(ahead, direction, pool.agents[slot].radius))
        if guide.is_end:
            break
    return room - lead
