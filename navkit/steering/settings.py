"""What a game can set on an agent besides its size and speed, and the checks on that."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, as_floats, as_points, as_sizes
from navkit.geometry.axes import plan_of
from navkit.steering.records import ALL_LAYERS


class Settings(TypedDict, total=False):
    """For a group, each is one value, or one for each agent."""

    max_acceleration: float | Iterable[float]
    """In map units a second squared. Unlimited by default."""
    max_turn_rate: float | Iterable[float]
    """In radians a second. Unlimited by default. With a limit, it walks only the way it faces."""
    heading: Iterable[float] | Iterable[Iterable[float]]
    """The direction that it faces, `(1, 0)` by default."""
    priority: float | Iterable[float]
    """The lower of two gives way. 0 by default."""
    layers: int | Iterable[int]
    """The layers that it is on, as bits. 1 by default."""
    avoids: int | Iterable[int]
    """The layers that it keeps clear of, as bits. All by default."""
    controlled: bool | Iterable[bool]
    """Whether the game alone moves it, by setting its position."""


def _one_each(values: Any, name: str, count: int) -> FloatArray:
    array = as_floats(values, name)
    if array.shape not in ((), (count,)):
        raise InputError(f"{name} must be one value or {count}, not of shape {array.shape}")
    return np.full(count, array)


def _limits(values: Any, name: str, count: int) -> FloatArray:
    """Positive numbers, of which any may be infinite."""
    is_many = (
        isinstance(values, Iterable)
        and getattr(values, "ndim", 1) > 0
        and not isinstance(values, str)
    )
    given = list(values) if is_many else [values]
    is_free = [isinstance(value, float | np.floating) and value == math.inf for value in given]
    finite = [1 if free else value for free, value in zip(is_free, given, strict=True)]
    sizes = as_sizes(finite if is_many else finite[0], name, count)
    return np.where(is_free, math.inf, sizes)


def _whole_numbers(most: int) -> Callable[[Any, str, int], FloatArray]:
    def check(values: Any, name: str, count: int) -> FloatArray:
        array = _one_each(values, name, count)
        if ((array < 0) | (array > most) | (array != np.floor(array))).any():
            kind = "True or False" if most == 1 else f"a whole number from 0 to {most:#x}"
            raise InputError(f"{name} must be {kind}, not {reprlib.repr(values)}")
        return array

    return check


def _directions(values: Any, name: str, count: int) -> Any:
    array = as_floats(values, name)
    array = as_points(np.tile(array, (count, 1)) if array.ndim == 1 else array, name, count)
    longest = np.abs(array).max(axis=1, keepdims=True)
    if not longest.all():
        raise InputError(f"{name} must be a direction, not (0, 0)")
    return (array / longest).view(np.complex128).ravel()


CHECKS: dict[str, Callable[[Any, str, int], Any]] = {
    "max_acceleration": _limits,
    "max_turn_rate": _limits,
    "heading": _directions,
    "priority": _one_each,
    "layers": _whole_numbers(ALL_LAYERS),
    "avoids": _whole_numbers(ALL_LAYERS),
    "controlled": _whole_numbers(1),
    "max_speed": lambda values, name, count: as_sizes(values, name, count, zero_allowed=True),
}


def checked_settings(settings: Mapping[str, Any], count: int, up: int) -> dict[str, Any]:
    """A value for each of `count` agents, by the name of the setting."""
    for name in settings:
        if name not in CHECKS:
            raise InputError(f"an agent has no setting {name!r}; it has {', '.join(CHECKS)}")
    if up and "heading" in settings:
        heading = as_floats(settings["heading"], "heading")
        rows = as_points(np.atleast_2d(heading), "heading", up=up)
        settings = {**settings, "heading": plan_of(rows.reshape(heading.shape), up)}
    return {name: CHECKS[name](values, name, count) for name, values in settings.items()}
