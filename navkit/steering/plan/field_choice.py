"""Whether a small member of a group should keep to the field of the group's largest."""

import cython

from navkit.fields.field import Field
from navkit.geometry.records import Position
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, f64, kernel
from navkit.scheduler.budget import MAX_RESTARTS
from navkit.steering.group_order import GatherOrder, GroupOrder, misses_goal


@kernel(gil=True)
def may_do_better(order: GroupOrder, radius: f64, goal: Position, wall_query: WallQuery) -> Bool:
    """Whether a member of that radius might reach a goal that the largest cannot."""
    if radius >= order.radius or not misses_goal(order.route, order.goal.point, order.radius):
        return False
    return wall_query.locate_at(goal, goal.point).cell != NOWHERE


@kernel(gil=True)
def field_to_await(order: GatherOrder, arrived: Field, location: Location, radius: f64) -> Field:
    """What a member needs next, now that a field has got to it.

    A gap that the largest cannot pass may shorten the way. The field of the group's smallest member
    tells that for all members, without a search each.

    Returns:
        The order's own field if the member is to follow that, the smallest member's if it is to
        wait for that, or None if it is to search a path of its own.
    """
    own = cython.cast(Field, order.field)
    if arrived is not own:
        is_roundabout: Bool = order.is_roundabout(location, arrived.known_cost(location))
        return cython.cast(Field, None) if is_roundabout else own
    if radius < order.radius and order.may_miss_gaps(location):
        finer = order.field_of_smallest()
        return finer if finer.stalls < MAX_RESTARTS else own  # edits may keep it from ever coming
    return own
