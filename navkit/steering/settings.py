"""The optional keyword arguments that describe an agent, and the checks on them."""

import itertools
import reprlib
from collections.abc import Iterable, Mapping
from typing import TypedDict

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import IntArray
from navkit.steering.params import SETTINGS, checked_params
from navkit.steering.records import RecordArray


class Settings(TypedDict, total=False):
    """The optional settings of `World.add_agent`, `World.add_agents` and `Group.configure`.

    For a group, each setting is one value for all, or a sequence with one value for each agent.
    """

    max_acceleration: float | Iterable[float]
    """In map units a second squared. Unlimited by default."""
    max_turn_rate: float | Iterable[float]
    """In radians a second. Unlimited by default. With a limit, an agent walks only forward."""
    turning_radius: float | Iterable[float]
    """Of the tightest circle that it can drive, which makes it a car. 0 by default."""
    reverses: bool | Iterable[bool]
    """Whether a car may drive backward. False by default."""
    heading: Iterable[float] | Iterable[Iterable[float]]
    """The direction that the agent faces, `(1, 0)` by default."""
    priority: float | Iterable[float]
    """Of two agents, the one with the lower priority gives way. 0 by default."""
    layers: int | Iterable[int]
    """The layers that the agent is on, as bits. 1 by default."""
    avoids: int | Iterable[int]
    """The layers that the agent keeps clear of, as bits. All by default."""
    controlled: bool | Iterable[bool]
    """Whether the game alone moves the agent, by setting its position. False by default."""
    paused: bool | Iterable[bool]
    """Whether the agent stands for now, and keeps its orders. False by default."""
    flies: bool | Iterable[bool]
    """Whether the agent ignores the map, and meets only other fliers. False by default."""


def _one_each(name: str, given: object, count: int) -> list[object]:
    """Split a setting into `count` values, or return a list of the one value for all."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    values = list(itertools.islice(given, max(count, 3) + 1))
    if name == "heading" and values and not isinstance(values[0], Iterable):
        return [values]
    if len(values) != count:
        raise InputError(f"{name} must be one value or {count}, not {reprlib.repr(given)}")
    return values


def checked_settings(settings: Mapping[str, object], count: int, up: int) -> dict[str, RecordArray]:
    """Check settings for `count` agents, and return the values that `set_params` takes."""
    for name in settings:
        if name not in SETTINGS:
            raise InputError(f"an agent has no setting {name!r}; it has {', '.join(SETTINGS)}")
    return {
        name: checked_params(name, _one_each(name, given, count), up)
        for name, given in settings.items()
    }


def fliers_among(checked: Mapping[str, RecordArray], count: int) -> IntArray:
    """For each of `count` agents, 1 if the checked settings say that it flies, and else 0."""
    flies = np.zeros(count, np.int32)
    if "flies" in checked:
        flies[:] = checked["flies"]["x"]
    return flies
