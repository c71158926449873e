"""Lets many agents arrive at one point, although only one of them fits on it.

An agent arrives when it touches one that has already arrived there, so arrival spreads outward
through the crowd. States change only after a step, so it spreads by one body each step.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, dot, norm, sub
from navkit.native import Bool, Pointer, f64, fabs, i32, kernel
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.follow.follower import PathFollower
from navkit.steering.pool import AgentPool
from navkit.steering.records import ARRIVED, IMMOVABLE, NO_PATH, PLANNING, Body

# Lengths are in radii, and times in units of `radius / max_speed`.
TIME_TO_JOIN = 2.0  # stalled this long, an agent may join from outside the crowd's disc
LOOSE_PACKING = 1.04  # the crowd's radius over that of a disc with its bodies' area
TIME_TO_SPRAWL = 60.0  # stuck this long, an agent may join twice as far out
# The wait for each radius by which agents with other goals keep it from its own.
TIME_TO_SETTLE = 6.0
MAX_SETTLING = 10.0  # the furthest from its goal that it settles for that reason
JOINING_GAP = 1.0  # a gap this small counts as touching
CROWD_GROWTH = 8.0  # how much further out than the body it touches an agent may join


@kernel
class Arrivals:
    """Decides whether a walking agent joins the agents that already stand at its goal."""

    pool: AgentPool
    follower: PathFollower
    nearby: Neighbors

    def __init__(self, follower: PathFollower, nearby: Neighbors) -> None:
        self.pool, self.follower, self.nearby = follower.pool, follower, nearby

    @kernel(inline=True)
    def joins(self, slot: i32, index: i32, left: f64) -> Bool:
        """Whether the agent arrives here, with the length `left` still to walk.

        It may if it is held up, or if it is within the space that its whole group needs.
        """
        progress = cython.address(self.pool.progress[slot])
        if progress.stall_time <= TIME_TO_JOIN and left >= LOOSE_PACKING * progress.gather_radius:
            return False
        return self._finds_arrival(slot, index, left)

    @kernel
    def _finds_arrival(self, slot: i32, index: i32, left: f64) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if agent.state == PLANNING or progress.link >= 0 or progress.stop_distance < 0:
            return False
        if progress.rejoin_distance > 0:
            return False
        if progress.gather_radius > 0 and left > progress.stop_distance + progress.gather_radius * (
            LOOSE_PACKING + progress.stuck_time / TIME_TO_SPRAWL
        ):
            return False
        self.nearby.find_within(index, (1 + JOINING_GAP) * agent.radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            if not other.is_walking and self._can_join(slot, other, left):
                reach = self.pool.requests[other.slot].settled_radius
                self.pool.requests[slot].settled_radius = max(left, reach)
                return True
        return False

    @kernel(inline=True)
    def _can_join(self, slot: i32, other: Pointer[Body], left: f64) -> Bool:
        """Whether touching this standing body counts as arriving."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        request = cython.address(self.pool.requests[slot])
        if self.pool.agents[other.slot].state != (NO_PATH if request.is_partial else ARRIVED):
            return False
        settled = cython.address(self.pool.requests[other.slot])
        offset = sub(other.position, agent.position)
        rim = settled.settled_radius + CROWD_GROWTH * agent.radius + other.radius
        settling = min(progress.stall_time / TIME_TO_SETTLE, MAX_SETTLING) * agent.radius
        is_same_goal: Bool = (
            distance(settled.goal, request.goal) < agent.radius
            and fabs(settled.goal_height - request.goal_height) <= self.pool.backend.floor_reach
        )
        is_shut_out: Bool = left < settling and not other.flags & IMMOVABLE
        return (
            (is_same_goal or is_shut_out)
            and norm(offset) < (1 + JOINING_GAP) * agent.radius + other.radius
            and (
                left < LOOSE_PACKING * progress.gather_radius
                or dot(offset, sub(progress.target, agent.position)) > 0
            )
            and left < max(rim, 2 * progress.gather_radius)
            and self._is_in_sight(slot, other.position)
        )

    @kernel
    def _is_in_sight(self, slot: i32, point: Vec) -> Bool:
        location = self.follower.location(slot)
        return self.follower.wall_query.cast(location, point, 0).fraction == 1
