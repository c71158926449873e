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
    return Vec(origin.x + direction.x * amount, origin.y + direction.y * amount)


@kernel(inline=True)
def lerp(a: Vec, b: Vec, fraction: f64) -> Vec:
    return along(a, sub(b, a), fraction)


@kernel(inline=True)
def left_of(a: Vec) -> Vec:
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
    """Between one and 1.42 times the length: enough to scale a tolerance."""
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
    """The direction of `a`; the x axis if it has none."""
    length = norm(a)
    return Vec(a.x / length, a.y / length) if length > 0 else Vec(1, 0)


@kernel(inline=True)
def clamp_length(a: Vec, longest: f64) -> Vec:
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
    return distance_squared(nearest_on_segment(a, b, point), point)


@kernel(inline=True)
def tangent_heading(offset: Vec, clearance: f64) -> Vec:
    """The heading that passes the point at `offset` with `clearance` to its left.

    A negative clearance has the point on the right. From too near, it is the heading round it.
    """
    squared = dot(offset, offset)
    if squared <= clearance * clearance:
        return scale(left_of(unit(offset)), -1.0 if clearance > 0 else 1.0)
    run = sqrt(squared - clearance * clearance)
    return scale(along(scale(offset, run), left_of(offset), -clearance), 1 / squared)


@kernel(inline=True)
def is_reflex(before: Vec, corner: Vec, after: Vec, tolerance: f64) -> Bool:
    """Whether walls with the ground on their left make a corner that a path can turn round."""
    back = sub(before, corner)
    forth = sub(after, corner)
    bulge = cross(back, forth)
    if dot(back, forth) > 0:
        # Zero but for rounding at the tip of a wall of no thickness.
        return bulge >= -tolerance * manhattan_norm(add(back, forth)) / 4
    return bulge > tolerance * manhattan_norm(sub(after, before)) / 4


@kernel(inline=True)
def straddles(start: Vec, end: Vec, a: Vec, b: Vec, margin: f64) -> Bool:
    """Whether `a` and `b` are on opposite sides of the line, and over `margin` from it."""
    first, second = orient(start, end, a), orient(start, end, b)
    return min(max(first, second), -min(first, second)) > margin * manhattan_norm(sub(end, start))


@kernel(inline=True)
def segment_intersection(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    """Where the segment from `a` to `b` crosses the other. Upright lines stay exactly upright."""
    point = lerp(a, b, orient(c, d, a) / (orient(c, d, a) - orient(c, d, b)))
    return Vec(c.x if c.x == d.x else point.x, c.y if c.y == d.y else point.y)


@kernel
def segments_gap_squared(a: Vec, b: Vec, c: Vec, d: Vec) -> f64:
    if straddles(a, b, c, d, 0) and straddles(c, d, a, b, 0):
        return 0
    from_first = min(segment_distance_squared(a, b, c), segment_distance_squared(a, b, d))
    return min(from_first, segment_distance_squared(c, d, a), segment_distance_squared(c, d, b))
