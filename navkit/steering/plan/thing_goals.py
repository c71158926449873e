"""The point that an agent plans for, when it has been sent to a thing."""

import cython

from navkit.geometry.records import Position
from navkit.map.query.path import Path
from navkit.map.records import COMPLETE
from navkit.native import Bool, i32, kernel
from navkit.steering.pool import AgentPool, thing_order_of
from navkit.steering.records import (
    FLIES,
    HAS_PLACE,
    HAS_STATION,
)
from navkit.steering.thing_order import ThingOrder


@kernel(gil=True)
def seeks_thing(pool: AgentPool, slot: i32) -> Bool:
    """Whether the agent has been sent to a thing, and has no place or station there yet."""
    has_spot: Bool = pool.agents[slot].flags & (HAS_PLACE | HAS_STATION) != 0
    return not has_spot and thing_order_of(pool, slot) is not None


@kernel(gil=True)
def aim_at_thing(pool: AgentPool, slot: i32) -> ThingOrder:
    """Make the thing's nearest side the agent's goal.

    That will do for a flier. For the others it returns the order, and a search then finds the side
    that is soonest reached.
    """
    order, start = thing_order_of(pool, slot), pool.place_of(slot)
    goal, flies = (
        order.nearest_goal(start, pool.agents[slot].radius),
        pool.agents[slot].flags & FLIES,
    )
    pool.set_goal(slot, Position(goal.point, start.height if flies else goal.height))
    return cython.cast(ThingOrder, None) if flies else order


@kernel(gil=True)
def end_of_drive(pool: AgentPool, slot: i32, order: ThingOrder, walk: Path) -> Position:
    """A car drives to where the walk to its thing ends, or else as near as it can."""
    if walk.outcome == COMPLETE:
        return walk.place(walk.point_count - 1)
    goal = pool.goal(slot)
    return Position(order.thing.nearest(goal.point), goal.height)
