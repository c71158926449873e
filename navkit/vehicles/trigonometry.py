"""Between angles and directions, with the same bits on every machine.

Like `geometry.angles`, these sum Taylor's series and call no maths library. They are for kernels.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import cross, dot, left_of, scale
from navkit.native import f64, fabs, i64, kernel, sqrt
from navkit.vehicles.records import FULL_TURN, PI, QUARTER_TURN

TAN_SIXTEENTH_TURN = 0.41421356237309503
ANGLE_ROUNDING = 1e-11  # an angle this near to a whole turn is none


@kernel(inline=True)
def whole_below(number: f64) -> i64:
    whole = cython.cast(i64, number)
    return whole - (whole > number)


@kernel
def direction_at(angle: f64) -> Vec:
    """The cosine and the sine."""
    quarters = whole_below(angle * (1 / QUARTER_TURN) + 0.5)
    rest = angle - quarters * QUARTER_TURN
    squared, cosine, sine = rest * rest, 1.0, 1.0
    for power in range(16, 0, -2):
        cosine = 1 - cosine * squared * (1.0 / (power * (power - 1)))
        sine = 1 - sine * squared * (1.0 / (power * (power + 1)))
    direction = Vec(cosine, sine * rest)
    direction = left_of(direction) if quarters & 1 else direction
    return scale(direction, -1) if quarters & 2 else direction


@kernel
def angle_of(x: f64, y: f64) -> f64:
    """The angle of a direction of any length, from -pi to pi. It is 0 for no direction."""
    low, high = min(fabs(x), fabs(y)), max(fabs(x), fabs(y))
    if high == 0:
        return 0
    # The series converges quickly on what is left beyond the nearest sixteenth of a turn.
    base, slope = 0.0, 0.0
    if low > 0.668 * high:
        base, slope = PI / 4, 1.0
    elif low > 0.199 * high:
        base, slope = PI / 8, TAN_SIXTEENTH_TURN
    tangent = (low - slope * high) / (high + slope * low)
    squared, series = tangent * tangent, 0.0
    for power in range(21, 0, -2):
        series = 1.0 / power - series * squared
    angle = base + tangent * series
    angle = QUARTER_TURN - angle if fabs(y) > fabs(x) else angle
    angle = PI - angle if x < 0 else angle
    return -angle if y < 0 else angle


@kernel(inline=True)
def sine_from(cosine: f64) -> f64:
    """The sine of the angle, from 0 to pi, that has this cosine."""
    return sqrt(max(1 - cosine * cosine, 0.0))


@kernel(inline=True)
def within_full_turn(angle: f64) -> f64:
    """The same direction, as an angle from 0 up to 2 pi."""
    angle -= FULL_TURN * whole_below((angle + ANGLE_ROUNDING) * (1 / FULL_TURN))
    return angle if angle > ANGLE_ROUNDING else 0.0


@kernel(inline=True)
def rotated(vector: Vec, by: Vec) -> Vec:
    """The vector, turned by the angle of the unit direction `by`."""
    return Vec(vector.x * by.x - vector.y * by.y, vector.x * by.y + vector.y * by.x)


@kernel(inline=True)
def seen_along(heading: Vec, vector: Vec) -> Vec:
    """How far the vector points ahead, and how far to the left."""
    return Vec(dot(heading, vector), cross(heading, vector))
