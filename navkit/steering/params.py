"""Checks an agent's settings, and stores them in the pool.

Checking and storing are separate, so that a call with one bad value changes nothing. In between,
every value is held as a `Vec`: a heading uses both numbers, and all other settings use `x`.
"""

import reprlib

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.scalars import LARGEST, as_number
from navkit.native import INFINITY, Ints, f64, i32, i64, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import ALL_LAYERS, DRIVES, RecordArray
from navkit.steering.refit import set_flying
from navkit.steering.state_machine import stop_agent, stop_and_replan
from navkit.vehicles.request import as_heading

SETTINGS = (
    "max_acceleration",
    "max_turn_rate",
    "turning_radius",
    "reverses",
    "heading",
    "priority",
    "layers",
    "avoids",
    "controlled",
    "paused",
    "flies",
    "max_speed",
)
SWITCHES = "controlled", "paused", "flies", "reverses"
FLOATS = (float, np.floating)


@kernel(gil=True)
def checked_param(name: str, value: object, up: i32) -> Vec:
    """Check one value of the setting `name`. `up` is the map's vertical axis."""
    if name == "priority":
        return Vec(as_number(value, name, -LARGEST), 0)
    if name in ("max_speed", "turning_radius"):
        return Vec(as_number(value, name), 0)
    if name == "heading":
        return as_heading(value, name, up)
    if name in ("max_acceleration", "max_turn_rate"):
        return Vec(_as_limit(value, name), 0)
    return Vec(_as_bits(value, name, 1 if name in SWITCHES else ALL_LAYERS), 0)


def checked_params(name: str, values: list[object], up: i32) -> RecordArray:
    """Check several values of one setting, and return them as an array of `Vec`."""
    checked: VecArray = zeroed("Vec", len(values))
    for row, value in enumerate(values):
        checked[row] = checked_param(name, value, up)
    records: RecordArray = checked.base
    return records


@kernel(gil=True)
def as_radius(value: object) -> f64:
    return _as_positive(value, "radius")


@kernel(gil=True)
def _as_limit(value: object, name: str) -> f64:
    if isinstance(value, FLOATS) and value == INFINITY:
        return INFINITY
    return _as_positive(value, name)


@kernel(gil=True)
def _as_positive(value: object, name: str) -> f64:
    number = as_number(value, name, -LARGEST)
    if number <= 0:
        raise InputError(f"{name} must be above zero, not {number}")
    return number


@kernel(gil=True)
def _as_bits(value: object, name: str, highest: i64) -> f64:
    number = as_number(value, name, -LARGEST)
    if not (0 <= number <= highest and number == cython.cast(i64, number)):
        kind = "True or False" if highest == 1 else f"a whole number from 0 to {highest:#x}"
        raise InputError(f"{name} must be {kind}, not {reprlib.repr(value)}")
    return number


@kernel(gil=True)
def set_param(pool: AgentPool, slot: i32, name: str, value: Vec) -> None:
    """Store a value that `checked_param` returned."""
    pool.follow_map()
    agent = cython.address(pool.agents[slot])
    params = cython.address(pool.params[slot])
    before = agent.flags & DRIVES, params.turning_radius, params.reverses
    if name == "priority":
        params.priority = value.x
    elif name == "max_speed":
        agent.max_speed = params.max_speed = value.x
    elif name == "heading":
        agent.heading = value
    elif name == "max_acceleration":
        params.max_acceleration = value.x
    elif name == "max_turn_rate":
        params.max_turn_rate = value.x
    elif name == "turning_radius":
        params.turning_radius = value.x
    elif name == "reverses":
        params.reverses = value.x != 0
    elif name == "layers":
        params.layers = cython.cast(i32, value.x)
    elif name == "avoids":
        params.avoids = cython.cast(i32, value.x)
    elif name == "paused":
        params.paused = value.x != 0
    elif name == "flies":
        set_flying(pool, slot, value.x != 0)
    else:
        params.controlled = value.x != 0
        if params.controlled:
            stop_agent(pool, slot)
    pool.update_flags(slot)
    after = agent.flags & DRIVES, params.turning_radius, params.reverses
    if (before[0] or after[0]) and before != after and pool.is_under_way(slot):
        stop_and_replan(pool, slot)


def set_params(pool: AgentPool, slots: Ints, name: str, values: VecArray) -> None:
    """Store one value for all the slots, or one value for each."""
    for row in range(slots.shape[0]):
        set_param(pool, slots[row], name, values[min(row, values.shape[0] - 1)])
