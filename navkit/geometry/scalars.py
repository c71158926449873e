"""Checks on the single numbers, points and flags that a game passes in.

They are compiled because nearly every public call makes them. Each takes the argument's `name`, and
raises an `InputError` that uses it.
"""

import reprlib
from typing import Any

import numpy as np

from navkit.errors import InputError
from navkit.geometry.records import Vec
from navkit.native import Bool, Floats, f64, fabs, kernel

FLAGS = (int, np.bool_)
LARGEST_NUMBER = 1e12  # no coordinate, size or cost may be further from zero
LARGEST = LARGEST_NUMBER  # the same, as a C number


@kernel(gil=True)
def as_vec(value: Any, name: str) -> Vec:
    """A pair of finite numbers."""
    x: f64
    y: f64
    try:
        x, y = value
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a point (x, y), not {reprlib.repr(value)}") from None
    if not (fabs(x) <= LARGEST and fabs(y) <= LARGEST):
        raise InputError(f"{name} must be finite and within ±{LARGEST:g}, not ({x}, {y})")
    return Vec(x, y)


@kernel(public=True)
def as_number(value: Any, name: str, least: f64 = 0.0) -> f64:
    """A finite number that is at least `least`."""
    try:
        number: f64 = value
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a number, not {reprlib.repr(value)}") from None
    if not least <= number <= LARGEST:
        raise InputError(f"{name} must be from {least:g} to {LARGEST:g}, not {number}")
    return number


@kernel(public=True)
def as_flag(value: Any, name: str) -> Bool:
    """True or False. Text and None are refused, so that a misplaced argument is noticed."""
    if not isinstance(value, FLAGS):
        raise InputError(f"{name} must be True or False, not {reprlib.repr(value)}")
    return bool(value)


@kernel(public=True)
def as_choice(value: Any, name: str, numbers: dict[str, int]) -> int:
    """The number that `numbers` gives for the option named by `value`."""
    number = numbers.get(value) if isinstance(value, str) else None
    if number is None:
        names = ", ".join(map(repr, numbers))
        raise InputError(f"{name} must be one of {names}, not {reprlib.repr(value)}")
    return number


def are_in_range(numbers: Floats) -> bool:
    """Whether all the numbers are finite and within `LARGEST_NUMBER` of zero."""
    is_in_range: Bool = True
    for index in range(numbers.shape[0]):
        is_in_range &= fabs(numbers[index]) <= LARGEST
    return is_in_range
