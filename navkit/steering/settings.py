"""What a game can set on an agent besides its size and speed, and the checks on that."""

import itertools
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import numpy as np

from navkit.errors import InputError
from navkit.steering.params import SETTINGS, checked_params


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


def _one_each(name: str, given: Any, count: int) -> list[Any]:
    """A list of `count` values, or of one for all."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    values = list(itertools.islice(given, max(count, 3) + 1))
    if name == "heading" and values and not isinstance(values[0], Iterable):
        return [values]
    if len(values) != count:
        raise InputError(f"{name} must be one value or {count}, not {reprlib.repr(given)}")
    return values


def checked_settings(settings: Mapping[str, Any], count: int, up: int) -> dict[str, Any]:
    """The values for `count` agents, by the name of the setting."""
    for name in settings:
        if name not in SETTINGS:
            raise InputError(f"an agent has no setting {name!r}; it has {', '.join(SETTINGS)}")
    return {
        name: checked_params(name, _one_each(name, given, count), up)
        for name, given in settings.items()
    }
