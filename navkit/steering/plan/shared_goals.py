"""Updates what agents with one goal share, when the planner comes to one of them."""

import cython

from navkit.geometry.positions import distance_3d, same_position
from navkit.native import Bool, i32, kernel, sqrt
from navkit.steering.command.pursuit import STALE_PATH
from navkit.steering.group_order import GatherOrder
from navkit.steering.pool import AgentPool
from navkit.steering.records import PLANNING, has_moving_goal


@kernel(gil=True)
def renew_gather_order(pool: AgentPool, first: i32) -> None:
    """Replace an order whose goal has fallen behind, if its plan is of no use to `first`.

    A field is kept while it still serves, because one for each frame's goal would never get as far
    as the furthest member.
    """
    if not isinstance(pool.group_orders[first], GatherOrder):
        return
    old, goal = cython.cast(GatherOrder, pool.group_orders[first]), pool.goal(first)
    if same_position(old.goal, goal):
        return
    if old.route is not None and old.field is None:
        return  # each member searches a path to its own goal
    is_stale: Bool = distance_3d(old.goal, goal) > STALE_PATH * distance_3d(
        pool.place_of(first), goal
    )
    if old.route is None or is_stale or pool.fields[first] is old.field:
        new = old.moved_to(goal)
        for slot in range(pool.slot_count):
            if pool.group_orders[slot] is old and same_position(pool.goal(slot), goal):
                pool.group_orders[slot] = new


@kernel(gil=True)
def merge_lone_orders(pool: AgentPool, first: i32) -> None:
    """Let agents that were sent to one point one after another arrive as a group does.

    `first` has just left the queue. The others are those at the queue's front with the same goal.
    """
    if not is_sent_alone(pool, first):
        return
    goal, members = pool.goal(first), [first]
    squares = pool.agents[first].radius * pool.agents[first].radius
    for slot in pool.queue:
        if not (same_position(pool.goal(slot), goal) and is_sent_alone(pool, slot)):
            break
        members.append(slot)
        squares += pool.agents[slot].radius * pool.agents[slot].radius
    for slot in members if len(members) > 1 else ():
        pool.set_gather_radius(slot, sqrt(squares))


@kernel(gil=True)
def is_sent_alone(pool: AgentPool, slot: i32) -> Bool:
    progress = cython.address(pool.progress[slot])
    is_plain: Bool = progress.gather_radius == 0 and not has_moving_goal(progress)
    return is_plain and pool.agents[slot].state == PLANNING and pool.group_orders[slot] is None
