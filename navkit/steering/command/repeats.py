"""Recognises an order that repeats the one under way, or that only moves its goal a little.

Games give an order in every frame while a button is held, or to chase the player's position. If
each began afresh, no plan that takes longer than a frame would ever be finished.
"""

import cython
import numpy as np

from navkit.geometry.arguments import PointLike
from navkit.geometry.positions import as_position, distance_3d, point_of, same_position
from navkit.geometry.records import Position
from navkit.geometry.vectors import distance
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel
from navkit.steering.command.formation import Formation
from navkit.steering.command.pursuit import STALE_PATH, Pursuits
from navkit.steering.group_order import GatherOrder, OrderTerms
from navkit.steering.pool import AgentPool, thing_order_of
from navkit.steering.records import (
    ARRIVED,
    BLOCKED,
    GOAL_MOVED,
    MAX_DRIFT_ALONE,
    MAX_DRIFT_IN_CROWD,
    MOVING,
    NO_COURSE,
    NO_PATH,
    PLANNING,
)
from navkit.steering.state_machine import forget_progress, replan, start_order
from navkit.steering.thing_order import ThingOrder

SMALL_GOAL_MOVE = 4.0  # in radii: a goal that moves no further has moved little, however near it is


@kernel
class RepeatedOrders:
    """Keeps the work that was done for an order, when the next one is much the same."""

    pool: AgentPool
    pursuits: Pursuits

    def __init__(self, pursuits: Pursuits) -> None:
        self.pool, self.pursuits = pursuits.pool, pursuits

    @kernel(gil=True)
    def absorb(self, slot: i32, goal: Position, terms: OrderTerms) -> Bool:
        """Fit the order into the agent's present one. Returns false if they differ too much."""
        group_order, _, stop_distance = terms
        present = thing_order_of(self.pool, slot)
        if present is not None or isinstance(group_order, ThingOrder):
            is_repeat: Bool = (
                present is not None
                and isinstance(group_order, ThingOrder)
                and present.repeats(group_order)
            )
            if is_repeat:
                self._drop_queue(slot)
            return is_repeat
        if isinstance(group_order, Formation) or self.pursuits.is_following(slot):
            return False
        if stop_distance != self.pool.progress[slot].stop_distance:
            return False
        if same_position(goal, self.pool.goal(slot)):
            if not self._keeps_to_order(slot):
                return False
            self._drop_queue(slot)
        elif self._chases(slot) and self._is_small_move(slot, self.pool.goal(slot), goal):
            self.pool.follow_map()
            self._drop_queue(slot)
            self._move_goal(slot, goal, terms)
        else:
            return False
        return True

    @kernel(gil=True)
    def _keeps_to_order(self, slot: i32) -> Bool:
        """Whether the agent is under way, or still where its order brought it."""
        agent = cython.address(self.pool.agents[slot])
        if agent.state not in (ARRIVED, NO_PATH):
            return self.pool.is_under_way(slot)
        is_in_crowd: Bool = self.pool.requests[slot].settled_radius > 0
        max_drift = (MAX_DRIFT_IN_CROWD if is_in_crowd else MAX_DRIFT_ALONE) * agent.radius
        return distance(agent.position, self.pool.progress[slot].target) <= max_drift

    @kernel(gil=True)
    def _chases(self, slot: i32) -> Bool:
        """Whether new goals come so quickly that the agent cannot plan for each."""
        is_in_formation: Bool = isinstance(self.pool.group_orders[slot], Formation)
        if is_in_formation or self.pool.requests[slot].blocked_formation_size > 0:
            return False
        state = self.pool.agents[slot].state
        if state in (MOVING, BLOCKED, ARRIVED):
            return self.pursuits.is_goal_moving(slot)
        return state == PLANNING

    @kernel(gil=True)
    def _is_small_move(self, slot: i32, before: Position, after: Position) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        far = STALE_PATH * distance(agent.position, after.point)
        return distance_3d(before, after) <= max(SMALL_GOAL_MOVE * agent.radius, far)

    @kernel(gil=True)
    def _drop_queue(self, slot: i32) -> None:
        self.pool.queued_orders.pop(slot, None)
        self.pool.progress[slot].has_next_order = False

    @kernel(gil=True)
    def _move_goal(self, slot: i32, goal: Position, terms: OrderTerms) -> None:
        """The agent keeps its course, and any plan under way, until they have gone stale."""
        agent = cython.address(self.pool.agents[slot])
        self.pool.requests[slot].ordered_at = self.pool.steps
        if agent.state == ARRIVED:  # with the goal in sight, it need not wait for the planner
            start_order(self.pool, slot, goal, terms)
            self.pursuits.aim(slot)
            return
        self.pool.group_orders[slot], gather_radius, _ = terms
        self.pool.progress[slot].speed_limit = INFINITY
        forget_progress(self.pool, slot)
        self.pool.set_goal(slot, goal)
        self.pool.set_gather_radius(slot, gather_radius)
        agent.flags |= GOAL_MOVED
        if agent.course != NO_COURSE:
            self.pursuits.pursue(slot, goal)

    def shared_order(self, slots: Ints, new: GatherOrder) -> GatherOrder:
        """The order that some of these agents have, if `new` only moves its goal; else `new`."""
        for index in range(slots.shape[0]):
            slot = slots[index]
            if not isinstance(self.pool.group_orders[slot], GatherOrder):
                continue
            old = cython.cast(GatherOrder, self.pool.group_orders[slot])
            if (
                old.is_like(new)
                and self._chases(slot)
                and self._is_small_move(slot, self.pool.goal(slot), new.goal)
                and old.serves(self.pool.filter_of(slot))
            ):
                return old
        return new

    def redirect(
        self, formations: list[Formation], slots: Ints, goal: PointLike, shape: str, spacing: f64
    ) -> bool:
        """Fit the order into that of the agents' formation. Returns false if they need a new one.

        `formations` are those that have set off.
        """
        point = as_position(goal, "goal", self.pool.backend.up)
        for order in [self.pool.group_orders[slots[0]], *formations]:
            if isinstance(order, Formation) and _has_just(order, slots):
                old_shape, _, old_spacing = order.layout.recipe
                return (old_shape, old_spacing) == (shape, spacing) and self._redirect(order, point)
        return False

    @kernel(gil=True)
    def _redirect(self, formation: Formation, goal: Position) -> Bool:
        first, before = formation.slots[0], formation.wanted_goal()
        is_moved: Bool = not same_position(goal, before)
        chases: Bool = formation.route is None or self.pursuits.is_goal_moving(first)
        if is_moved and not (chases and self._is_small_move(first, before, goal)):
            return False
        for member in range(formation.size):
            slot = formation.slots[member]
            self._drop_queue(slot)
            if is_moved:
                self.pool.requests[slot].ordered_at = self.pool.steps
            elif not self._keeps_to_order(slot):
                replan(self.pool, slot)  # back to its place
        if is_moved:
            formation.latest_goal = point_of(goal, formation.up)
            if formation.is_finished:
                formation.start_over()
        return True


@kernel(gil=True)
def _has_just(formation: Formation, slots: Ints) -> Bool:
    """Whether these are the formation's members, and none has had another order since."""
    if formation.slots[0] != slots[0] or not np.array_equal(formation.slots.base, slots.base):
        return False
    for member in range(formation.size):  # noqa: SIM110
        if not formation.has_member(member):
            return False
    return True
