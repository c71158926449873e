"""Arithmetic on the lines, planes, boxes, ranges and edges of a bake."""

from typing import Any

import numpy as np

from navkit.baking.records import Box, Line, Plane, Range
from navkit.geometry.arguments import FloatArray
from navkit.geometry.records import Vec, Vec3
from navkit.geometry.vectors import cross, dot, sub, unit
from navkit.native import DTYPES, INFINITY, f64, kernel


def as_vec3s(points: FloatArray) -> Any:
    """An array whose last axis has three numbers as `Vec3` records, sharing its memory."""
    return np.require(points, np.float64, ["C", "W", "A"]).reshape(-1).view(DTYPES["Vec3"])


def unfilled(kind: str, count: int) -> Any:
    """An array of records whose unwritten end takes no memory."""
    return np.empty(count, DTYPES[kind])


@kernel(inline=True)
def no_box() -> Box:
    return Box(Vec3(INFINITY, INFINITY, INFINITY), Vec3(-INFINITY, -INFINITY, -INFINITY))


@kernel(inline=True)
def box_with(box: Box, point: Vec3) -> Box:
    low = Vec3(min(box.low.x, point.x), min(box.low.y, point.y), min(box.low.z, point.z))
    high = Vec3(max(box.high.x, point.x), max(box.high.y, point.y), max(box.high.z, point.z))
    return Box(low, high)


@kernel(inline=True)
def flat(point: Vec3) -> Vec:
    return Vec(point.x, point.y)


@kernel(inline=True)
def lifted(point: Vec, height: f64) -> Vec3:
    return Vec3(point.x, point.y, height)


@kernel(inline=True)
def line_through(start: Vec, end: Vec) -> Line:
    return Line(start, unit(sub(end, start)))


@kernel(inline=True)
def left_by(line: Line, point: Vec) -> f64:
    """How far the point is to the left of the line."""
    return cross(line.direction, sub(point, line.origin))


@kernel(inline=True)
def ahead_by(line: Line, point: Vec) -> f64:
    """How far the point is along the line."""
    return dot(line.direction, sub(point, line.origin))


@kernel(inline=True)
def plane_through(a: Vec3, b: Vec3, c: Vec3) -> Plane:
    first, second = sub(flat(b), flat(a)), sub(flat(c), flat(a))
    area, rise, other_rise = cross(first, second), b.z - a.z, c.z - a.z
    x, y = rise * second.y - other_rise * first.y, other_rise * first.x - rise * second.x
    return Plane(flat(a), a.z, Vec(x / area, y / area))


@kernel(inline=True)
def height_at(plane: Plane, point: Vec) -> f64:
    return plane.height + dot(plane.gradient, sub(point, plane.origin))


@kernel(inline=True)
def plane_above(upper: Plane, lower: Plane, origin: Vec) -> Plane:
    """How far one plane is above another, as a plane."""
    height = height_at(upper, origin) - height_at(lower, origin)
    return Plane(origin, height, sub(upper.gradient, lower.gradient))


@kernel(inline=True)
def no_range() -> Range:
    return Range(INFINITY, -INFINITY)


@kernel(inline=True)
def range_with(numbers: Range, number: f64) -> Range:
    return Range(min(numbers.low, number), max(numbers.high, number))


@kernel(inline=True)
def range_of_four(a: f64, b: f64, c: f64, d: f64) -> Range:
    return Range(min(min(a, b), min(c, d)), max(max(a, b), max(c, d)))


@kernel(inline=True)
def common_range(a: Range, b: Range) -> Range:
    return Range(max(a.low, b.low), min(a.high, b.high))


@kernel(inline=True)
def negated(numbers: Range) -> Range:
    return Range(-numbers.high, -numbers.low)


@kernel(inline=True)
def mix(start: f64, end: f64, share: f64) -> f64:
    return start + (end - start) * share


@kernel(inline=True)
def shares_between(start: f64, end: f64, low: f64, high: f64) -> Range:
    """The shares of the way from `start` to `end` at which the number is from `low` to `high`."""
    if max(start, end) < low or min(start, end) > high:
        return no_range()
    if min(start, end) >= low and max(start, end) <= high:
        return Range(0, 1)
    first, second = (low - start) / (end - start), (high - start) / (end - start)
    return Range(max(min(first, second), 0.0), min(max(first, second), 1.0))
