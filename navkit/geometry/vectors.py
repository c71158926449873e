"""Arithmetic on points and directions. "Left" and "anticlockwise" assume that y points up."""

from navkit.geometry.records import Vec
from navkit.native import Bool, f64, fabs, kernel, sqrt


@kernel(inline=True)
def add(a: Vec, b: Vec) -> Vec:
    return Vec(a.x + b.x, a.y + b.y)


@kernel(inline=True)
def sub(a: Vec, b: Vec) -> Vec:
    return Vec(a.x - b.x, a.y - b.y)


@kernel(inline=True)
def scale(a: Vec, factor: f64) -> Vec:
    return Vec(a.x * factor, a.y * factor)


@kernel(inline=True)
def along(origin: Vec, direction: Vec, amount: f64) -> Vec:
    """The point `origin + amount * direction`."""
    return Vec(origin.x + direction.x * amount, origin.y + direction.y * amount)


@kernel(inline=True)
def lerp(a: Vec, b: Vec, fraction: f64) -> Vec:
    return along(a, sub(b, a), fraction)


@kernel(inline=True)
def left_of(a: Vec) -> Vec:
    """The vector `a`, turned a quarter turn to the left."""
    return Vec(-a.y, a.x)


@kernel(inline=True)
def dot(a: Vec, b: Vec) -> f64:
    return a.x * b.x + a.y * b.y


@kernel(inline=True)
def cross(a: Vec, b: Vec) -> f64:
    """Positive when `b` points to the left of `a`."""
    return a.x * b.y - a.y * b.x


@kernel(inline=True)
def orient(a: Vec, b: Vec, point: Vec) -> f64:
    """Positive when `point` is left of the line from `a` to `b`."""
    return cross(sub(b, a), sub(point, a))


@kernel(inline=True)
def same(a: Vec, b: Vec) -> Bool:
    return a.x == b.x and a.y == b.y


@kernel(inline=True)
def norm(a: Vec) -> f64:
    return sqrt(dot(a, a))


@kernel(inline=True)
def manhattan_norm(a: Vec) -> f64:
    """From 1 to 1.42 times the true length: close enough to scale a tolerance, with no root."""
    return fabs(a.x) + fabs(a.y)


@kernel(inline=True)
def orient_beyond(a: Vec, b: Vec, point: Vec, margin: f64) -> f64:
    """Positive when `point` is more than about `margin` to the left of the line from `a` to `b`."""
    return orient(a, b, point) - margin * manhattan_norm(sub(b, a))


@kernel(inline=True)
def distance(a: Vec, b: Vec) -> f64:
    return norm(sub(a, b))


@kernel(inline=True)
def distance_squared(a: Vec, b: Vec) -> f64:
    return dot(sub(a, b), sub(a, b))


@kernel(inline=True)
def unit(a: Vec) -> Vec:
    """The direction of `a`, with length 1. The zero vector gives the x axis."""
    length = norm(a)
    return Vec(a.x / length, a.y / length) if length > 0 else Vec(1, 0)


@kernel(inline=True)
def clamp_length(a: Vec, longest: f64) -> Vec:
    """The vector `a`, shortened to `longest` if it is longer."""
    squared = dot(a, a)
    return scale(a, longest / sqrt(squared)) if squared > longest * longest else a


@kernel(inline=True)
def clamp(value: f64, low: f64, high: f64) -> f64:
    return min(max(value, low), high)


@kernel(inline=True)
def nearest_on_segment(a: Vec, b: Vec, point: Vec) -> Vec:
    span = sub(b, a)
    ahead = dot(sub(point, a), span)
    if ahead <= 0:
        return a
    squared = dot(span, span)
    return b if ahead >= squared else along(a, span, ahead / squared)


@kernel(inline=True)
def segment_distance_squared(a: Vec, b: Vec, point: Vec) -> f64:
    """The squared distance from `point` to the segment from `a` to `b`."""
    return distance_squared(nearest_on_segment(a, b, point), point)


@kernel(inline=True)
def tangent_heading(offset: Vec, clearance: f64) -> Vec:
    """The unit heading from the origin that is tangent to a circle round the point `offset`.

    The circle's radius is the size of `clearance`. A positive clearance passes with the circle on
    the left, and a negative one with it on the right. From inside the circle, the heading leads
    round its centre.
    """
    squared = dot(offset, offset)
    if squared <= clearance * clearance:
        return scale(left_of(unit(offset)), -1.0 if clearance > 0 else 1.0)
    run = sqrt(squared - clearance * clearance)
    return scale(along(scale(offset, run), left_of(offset), -clearance), 1 / squared)


@kernel(inline=True)
def is_reflex(before: Vec, corner: Vec, after: Vec, tolerance: f64) -> Bool:
    """Whether a corner sticks out into the ground, so that a shortest path may bend round it.

    The walls run from `before` through `corner` to `after`, with the ground on their left.
    """
    to_before = sub(before, corner)
    to_after = sub(after, corner)
    bulge = cross(to_before, to_after)
    if dot(to_before, to_after) > 0:
        # At the tip of a wall of no thickness the bulge is zero, give or take rounding.
        return bulge >= -tolerance * manhattan_norm(add(to_before, to_after)) / 4
    return bulge > tolerance * manhattan_norm(sub(after, before)) / 4


@kernel(inline=True)
def straddles(start: Vec, end: Vec, a: Vec, b: Vec, margin: f64) -> Bool:
    """Whether `a` and `b` are on opposite sides of the line, and over `margin` from it."""
    first, second = orient(start, end, a), orient(start, end, b)
    return min(max(first, second), -min(first, second)) > margin * manhattan_norm(sub(end, start))


@kernel(inline=True)
def segment_intersection(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    """Where the segment from `a` to `b` crosses the one from `c` to `d`, which it must do.

    If the second segment is parallel to an axis, the point lies on it exactly.
    """
    point = lerp(a, b, orient(c, d, a) / (orient(c, d, a) - orient(c, d, b)))
    return Vec(c.x if c.x == d.x else point.x, c.y if c.y == d.y else point.y)


@kernel
def segments_gap_squared(a: Vec, b: Vec, c: Vec, d: Vec) -> f64:
    """The squared distance between the segment from `a` to `b` and the one from `c` to `d`."""
    if straddles(a, b, c, d, 0) and straddles(c, d, a, b, 0):
        return 0
    from_first = min(segment_distance_squared(a, b, c), segment_distance_squared(a, b, d))
    return min(from_first, segment_distance_squared(c, d, a), segment_distance_squared(c, d, b))
