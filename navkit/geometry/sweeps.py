"""Collision tests of a moving point or disc against one corner or one wall.

A `Strip` is the rectangle round such a move. Maps use it to gather the walls worth testing.
"""

from navkit.geometry.records import Strip, SweepHit, Vec, Wall
from navkit.geometry.vectors import (
    along,
    clamp,
    cross,
    dot,
    left_of,
    manhattan_norm,
    norm,
    segment_distance_squared,
    sub,
    unit,
)
from navkit.native import Bool, f64, fabs, kernel, sqrt


@kernel(inline=True)
def strip_around(start: Vec, end: Vec, margin: f64) -> Strip:
    """The strip that covers the segment from `start` to `end`."""
    span = sub(end, start)
    return Strip(start, unit(span), norm(span), margin)


@kernel(inline=True)
def strip_coordinates(strip: Strip, point: Vec) -> Vec:
    """How far `point` is along the strip from its origin, and how far to the left."""
    offset = sub(point, strip.origin)
    return Vec(dot(strip.axis, offset), cross(strip.axis, offset))


@kernel(inline=True)
def strip_touches(strip: Strip, a: Vec, b: Vec) -> Bool:
    """Whether a segment, given in the strip's coordinates, may overlap the strip.

    This is a separating-axis test. It can say yes to a segment that just misses a corner.
    """
    margin = strip.margin
    beside = max(min(a.y, b.y), -max(a.y, b.y))
    beyond = max(min(a.x, b.x) - strip.length, -max(a.x, b.x))
    span = sub(b, a)
    at_origin = cross(a, span)
    at_end = at_origin - strip.length * span.y
    off_line = max(min(at_origin, at_end), -max(at_origin, at_end))
    return max(max(beside, beyond) - margin, off_line - margin * manhattan_norm(span)) <= 0


@kernel
def sweep_disc_to_corner(start: Vec, end: Vec, radius: f64, corner: Vec, graze: f64) -> SweepHit:
    """Where a disc that moves from `start` to `end` first touches a corner.

    A disc that would overlap the corner by no more than `graze` passes freely.
    """
    if segment_distance_squared(start, end, corner) >= (radius - graze) * (radius - graze):
        return SweepHit(1, Vec(0, 0))
    strip = strip_around(start, end, radius)
    local = strip_coordinates(strip, corner)
    if local.x <= 0:
        return SweepHit(1, Vec(0, 0))
    travel = max(local.x - sqrt(max(radius * radius - local.y * local.y, 0.0)), 0.0)
    return SweepHit(travel / strip.length, unit(sub(along(start, strip.axis, travel), corner)))


@kernel
def sweep_disc_to_wall(start: Vec, end: Vec, radius: f64, wall: Wall, graze: f64) -> SweepHit:
    """Where a disc that moves from `start` to `end` first touches the flat side of a wall.

    Only the side that faces the ground is tested, and not the corners. The radius may be zero. A
    disc that would overlap the wall by no more than `graze` passes freely.
    """
    strip = strip_around(wall.start, wall.end, radius)
    before = strip_coordinates(strip, start)
    after = strip_coordinates(strip, end)
    if before.y < -graze or after.y >= min(radius - graze, before.y):
        return SweepHit(1, Vec(0, 0))
    fraction = max(before.y - radius, 0.0) / (before.y - after.y)
    contact = before.x + (after.x - before.x) * fraction
    nearest_end = clamp(contact, 0, strip.length)
    if fabs(contact - nearest_end) > graze:
        # The disc touches the wall's line beyond the wall's end. It may still graze past the
        # corner there, and hit the wall as it comes alongside.
        fraction = (nearest_end - before.x) / (after.x - before.x)
        is_later: Bool = (nearest_end - contact) * (after.x - before.x) > 0 and fraction < 1
        if not (is_later and before.y + (after.y - before.y) * fraction >= radius - 2 * graze):
            return SweepHit(1, Vec(0, 0))
    return SweepHit(fraction, left_of(strip.axis))
