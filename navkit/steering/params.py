"""Checks and sets what a game can set on an agent. Any value is held as a pair of numbers."""

import reprlib
from typing import Any

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import as_position
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.scalars import LARGEST, as_number
from navkit.native import INFINITY, Ints, f64, fabs, i32, i64, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import ALL_LAYERS
from navkit.steering.state_machine import stop_agent

SETTINGS = (
    "max_acceleration",
    "max_turn_rate",
    "heading",
    "priority",
    "layers",
    "avoids",
    "controlled",
    "max_speed",
)
FLOATS = (float, np.floating)


@kernel(gil=True)
def checked_param(name: str, value: Any, up: i32) -> Vec:
    if name == "priority":
        return Vec(as_number(value, name, -LARGEST), 0)
    if name == "max_speed":
        return Vec(as_number(value, name), 0)
    if name == "heading":
        return _as_direction(value, up)
    if name in ("max_acceleration", "max_turn_rate"):
        return Vec(_as_limit(value, name), 0)
    return Vec(_as_bits(value, name, 1 if name == "controlled" else ALL_LAYERS), 0)


def checked_params(name: str, values: list[Any], up: i32) -> Any:
    checked: VecArray = zeroed("Vec", len(values))
    for row, value in enumerate(values):
        checked[row] = checked_param(name, value, up)
    return checked.base


@kernel(gil=True)
def _as_direction(value: Any, up: i32) -> Vec:
    direction = as_position(value, "heading", up).point
    longest = max(fabs(direction.x), fabs(direction.y))
    if longest == 0:
        raise InputError("heading must be a direction, not (0, 0)")
    return Vec(direction.x / longest, direction.y / longest)


@kernel(gil=True)
def _as_limit(value: Any, name: str) -> f64:
    if isinstance(value, FLOATS) and value == INFINITY:
        return INFINITY
    limit = as_number(value, name, -LARGEST)
    if limit <= 0:
        raise InputError(f"{name} must be above zero, not {limit}")
    return limit


@kernel(gil=True)
def _as_bits(value: Any, name: str, most: i64) -> f64:
    number = as_number(value, name, -LARGEST)
    if not (0 <= number <= most and number == cython.cast(i64, number)):
        kind = "True or False" if most == 1 else f"a whole number from 0 to {most:#x}"
        raise InputError(f"{name} must be {kind}, not {reprlib.repr(value)}")
    return number


@kernel(gil=True)
def set_param(pool: AgentPool, slot: i32, name: str, value: Vec) -> None:
    pool.follow_map()
    agent = cython.address(pool.agents[slot])
    params = cython.address(pool.params[slot])
    if name == "priority":
        params.priority = value.x
    elif name == "max_speed":
        agent.max_speed = value.x
    elif name == "heading":
        agent.heading = value
    elif name == "max_acceleration":
        params.max_acceleration = value.x
    elif name == "max_turn_rate":
        params.max_turn_rate = value.x
    elif name == "layers":
        params.layers = cython.cast(i32, value.x)
    elif name == "avoids":
        params.avoids = cython.cast(i32, value.x)
    else:
        params.controlled = value.x != 0
        if params.controlled:
            stop_agent(pool, slot)
    pool.update_flags(slot)


def set_params(pool: AgentPool, slots: Ints, name: str, values: VecArray) -> None:
    """There is one value for all, or one for each."""
    for row in range(slots.shape[0]):
        set_param(pool, slots[row], name, values[min(row, values.shape[0] - 1)])
