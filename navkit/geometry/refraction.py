"""Snell's law: where the cheapest path crosses the border between two areas of different cost."""

from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_coordinates
from navkit.geometry.vectors import along, clamp, norm
from navkit.native import INFINITY, f64, fabs, kernel

MAX_NEWTON_STEPS = 12


@kernel
def refraction_point(
    border: Strip, near: Vec, near_rate: f64, far: Vec, far_rate: f64, precision: f64
) -> Vec:
    """The point of `border` through which the path from `near` to `far` is cheapest.

    Each rate is the cost of one unit of length on that side. The point is found to within
    `precision` by Newton's method, which falls back on bisection when a step leaves the bracket.
    """
    a, b = strip_coordinates(border, near), strip_coordinates(border, far)
    low: f64 = clamp(min(a.x, b.x), 0, border.length)
    high: f64 = clamp(max(a.x, b.x), 0, border.length)
    depth = fabs(a.y) + fabs(b.y)
    offset: f64 = clamp(a.x + (b.x - a.x) * (fabs(a.y) / depth if depth > 0 else 0.5), low, high)
    for _ in range(MAX_NEWTON_STEPS if near_rate != far_rate else 0):
        if high - low <= precision:
            break
        to_near = 1 / (norm(Vec(offset - a.x, a.y)) + precision / 1024)
        to_far = 1 / (norm(Vec(offset - b.x, b.y)) + precision / 1024)
        slope = near_rate * (offset - a.x) * to_near + far_rate * (offset - b.x) * to_far
        curve = near_rate * a.y * a.y * to_near * to_near * to_near
        curve += far_rate * b.y * b.y * to_far * to_far * to_far
        low, high = (low, offset) if slope > 0 else (offset, high)
        step = slope / curve if curve > 0 else INFINITY
        if fabs(step) <= precision:
            return along(border.origin, border.axis, clamp(offset - step, low, high))
        offset = offset - step if low < offset - step < high else (low + high) / 2
    return along(border.origin, border.axis, offset)
