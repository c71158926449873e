"""Applies an agent's limits on acceleration and turning to the velocities that it is given."""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
    cross,
    dot,
    left_of,
    norm,
    same,
    scale,
    sub,
    unit,
)
from navkit.native import INFINITY, Pointer, f64, fabs, kernel, sqrt
from navkit.steering.records import AgentParams, AgentRecord

WAITING_SPEED = 0.3  # held below this share of its speed, an agent faces the way that it would go
MAX_HEADING_RATE = 6 * 3.14159  # in radians a second, unless the agent has a `max_turn_rate`
HALF_TURN = 3.14  # in radians, a little under pi


@kernel
def max_safe_speed(
    params: Pointer[AgentParams], heading: Vec, offset: Vec, left: f64, dt: f64
) -> f64:
    """The highest speed at which an agent can stop within `left` and turn onto its target.

    `offset` leads from the agent to the target. A faster agent would circle the target for ever.
    """
    speed = INFINITY
    if params.max_acceleration < INFINITY:
        half_step = params.max_acceleration * dt / 2
        speed = sqrt(2 * params.max_acceleration * left + half_step * half_step) - half_step
    aside = fabs(cross(heading, offset))
    if aside > 0:
        turning_circle = dot(offset, offset) / (2 * aside)
        speed = min(speed, params.max_turn_rate * turning_circle)
    return speed


@kernel
def turned_toward(heading: Vec, wanted: Vec, angle: f64) -> Vec:
    """Turn the unit vector `heading` toward `wanted` by at most `angle` radians.

    The tangent is a Padé approximant, because library trigonometry differs between platforms.
    """
    if angle >= HALF_TURN:
        return wanted
    half = angle / 2
    tangent = half * (15 - half * half) / (15 - 6 * half * half)
    cosine = (1 - tangent * tangent) / (1 + tangent * tangent)
    if dot(heading, wanted) >= cosine:
        return wanted
    sine = 2 * tangent / (1 + tangent * tangent)
    side = sine if cross(heading, wanted) > 0 else -sine
    return unit(along(scale(heading, cosine), left_of(heading), side))


@kernel
def within_limits(
    agent: Pointer[AgentRecord], params: Pointer[AgentParams], wanted: Vec, preferred: Vec, dt: f64
) -> Vec:
    """The nearest velocity to `wanted` that the agent can reach in this step.

    An agent with a limited turn rate walks only forward, and this function turns its heading.
    """
    velocity = wanted
    aim = wanted if norm(wanted) > WAITING_SPEED * norm(preferred) else preferred
    if params.max_turn_rate < INFINITY and not same(aim, Vec(0, 0)):
        agent.heading = turned_toward(agent.heading, unit(aim), params.max_turn_rate * dt)
        alignment = max(dot(agent.heading, unit(wanted)), 0.0)
        velocity = scale(agent.heading, norm(wanted) * alignment * alignment)
    change = sub(velocity, agent.velocity)
    if norm(change) > params.max_acceleration * dt:
        change = _affordable(change, unit(velocity), agent.velocity, params.max_acceleration * dt)
        velocity = add(agent.velocity, change)
    params.withheld_velocity = sub(wanted, velocity)
    return velocity


@kernel(inline=True)
def _affordable(change: Vec, direction: Vec, velocity: Vec, most: f64) -> Vec:
    """Cut a change of velocity down to `most`.

    Speeding up along `direction` comes last, or the agent would drift wide after each bend.
    """
    speeding_up = max(dot(change, direction) + min(dot(velocity, direction), 0.0), 0.0)
    steering = along(change, direction, -speeding_up)
    if norm(steering) >= most:
        return clamp_length(steering, most)
    aside = cross(direction, steering)
    ahead = sqrt(max(most * most - aside * aside, 0.0))
    return along(scale(direction, ahead), left_of(direction), aside)
