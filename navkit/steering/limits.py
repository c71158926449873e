"""Limits on acceleration and turning."""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    cross,
    dot,
    left_of,
    limited,
    norm,
    same,
    scale,
    sub,
    unit,
)
from navkit.native import INFINITY, Pointer, f64, fabs, kernel, sqrt
from navkit.steering.records import Traits, Walker

HALF_TURN = 3.14


@kernel
def manageable_speed(traits: Pointer[Traits], heading: Vec, offset: Vec, left: f64, dt: f64) -> f64:
    """The most at which it can still stop within `left`, and turn onto a target at `offset`."""
    speed = INFINITY
    if traits.max_acceleration < INFINITY:
        half_step = traits.max_acceleration * dt / 2
        speed = sqrt(2 * traits.max_acceleration * left + half_step * half_step) - half_step
    aside = fabs(cross(heading, offset))
    if aside > 0:
        turning_circle = dot(offset, offset) / (2 * aside)
        speed = min(speed, traits.max_turn_rate * turning_circle)
    return speed


@kernel
def turned_toward(heading: Vec, wanted: Vec, angle: f64) -> Vec:
    """Both are of unit length. The tangent is a Padé approximant, the same on any platform."""
    if angle >= HALF_TURN:
        return wanted
    half = angle / 2
    tangent = half * (15 - half * half) / (15 - 6 * half * half)
    cosine = (1 - tangent * tangent) / (1 + tangent * tangent)
    if dot(heading, wanted) >= cosine:
        return wanted
    sine = 2 * tangent / (1 + tangent * tangent)
    side = sine if cross(heading, wanted) > 0 else -sine
    return unit(along(scale(heading, cosine), left_of(heading), side))


@kernel
def within_limits(walker: Pointer[Walker], traits: Pointer[Traits], wanted: Vec, dt: f64) -> Vec:
    """The velocity that it can manage. One that must turn goes only forward, and turns here."""
    velocity = wanted
    if traits.max_turn_rate < INFINITY and not same(wanted, Vec(0, 0)):
        walker.heading = turned_toward(walker.heading, unit(wanted), traits.max_turn_rate * dt)
        alignment = max(dot(walker.heading, unit(wanted)), 0.0)
        velocity = scale(walker.heading, norm(wanted) * alignment * alignment)
    change = sub(velocity, walker.velocity)
    if norm(change) > traits.max_acceleration * dt:
        velocity = add(walker.velocity, limited(change, traits.max_acceleration * dt))
    traits.withheld = sub(wanted, velocity)
    return velocity
