"""Sines and cosines that have the same bits on every machine.

Each platform's maths library rounds them in its own way, which would put two players of one
game out of step. These use only the four operations, whose results IEEE 754 fixes.
"""

import math

LAST_SERIES_POWER = 18  # further terms are below the rounding, up to an eighth of a turn


def direction(quarter_turns: float) -> tuple[float, float]:
    """The cosine and the sine of an angle, by Taylor's series. Right angles are exact."""
    nearest = round(quarter_turns)
    angle = (quarter_turns - nearest) * (math.pi / 2)
    cosine = sine = 1.0
    for power in range(LAST_SERIES_POWER, 0, -2):
        cosine = 1 - cosine * angle * angle / (power * (power - 1))
        sine = 1 - sine * angle * angle / (power * (power + 1))
    sine *= angle
    return ((cosine, sine), (-sine, cosine), (-cosine, -sine), (sine, -cosine))[nearest % 4]
