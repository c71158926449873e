"""Not everyone fits on one point, so arrival spreads through those who were sent to it."""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, dot, norm, sub
from navkit.native import Bool, Pointer, f64, fabs, i32, kernel
from navkit.steering.following import Follower
from navkit.steering.neighbors import Neighbors
from navkit.steering.records import ARRIVED, NO_PATH, PLANNING, UNYIELDING, Body
from navkit.steering.roster import Roster

TIME_TO_JOIN = 2.0  # in the time that the agent takes to walk its radius
LOOSE_PACKING = 1.04  # the crowd's radius over that of its bodies' area
TIME_TO_SPRAWL = 60.0  # waiting this long lets it join twice as far out
TIME_TO_SETTLE = 6.0  # for each radius that strangers keep it from its goal
FURTHEST_SETTLING = 10.0  # this and the rest are in radii
JOINING_GAP = 1.0
CROWD_GROWTH = 8.0  # how much further out than those it touches one may join


@kernel
class Arrivals:
    """Others' states change only after the step, so arrival spreads by one body at a time."""

    roster: Roster
    follower: Follower
    nearby: Neighbors

    def __init__(self, follower: Follower, nearby: Neighbors) -> None:
        self.roster, self.follower, self.nearby = follower.roster, follower, nearby

    @kernel(inline=True)
    def joins(self, slot: i32, index: i32, left: f64) -> Bool:
        """An agent may join if it is held up, or within the space that its whole group needs."""
        progress = cython.address(self.roster.progress[slot])
        if progress.stalled <= TIME_TO_JOIN and left >= LOOSE_PACKING * progress.gathering:
            return False
        return self._finds_arrival(slot, index, left)

    @kernel
    def _finds_arrival(self, slot: i32, index: i32, left: f64) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        if walker.state == PLANNING or progress.link >= 0 or progress.stop_distance < 0:
            return False
        if progress.rejoins_at > 0:
            return False
        if progress.gathering > 0 and left > progress.stop_distance + progress.gathering * (
            LOOSE_PACKING + progress.waited / TIME_TO_SPRAWL
        ):
            return False
        self.nearby.find_within(index, (1 + JOINING_GAP) * walker.radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            if not other.is_walking and self._can_join(slot, other, left):
                reach = self.roster.errands[other.slot].crowd_reach
                self.roster.errands[slot].crowd_reach = max(left, reach)
                return True
        return False

    @kernel(inline=True)
    def _can_join(self, slot: i32, other: Pointer[Body], left: f64) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        errand = cython.address(self.roster.errands[slot])
        if self.roster.walkers[other.slot].state != (NO_PATH if errand.falls_short else ARRIVED):
            return False
        settled = cython.address(self.roster.errands[other.slot])
        offset = sub(other.position, walker.position)
        rim = settled.crowd_reach + CROWD_GROWTH * walker.radius + other.radius
        settling = min(progress.stalled / TIME_TO_SETTLE, FURTHEST_SETTLING) * walker.radius
        is_same_goal: Bool = (
            distance(settled.goal, errand.goal) < walker.radius
            and fabs(settled.goal_height - errand.goal_height) <= self.roster.ground.floor_reach
        )
        is_shut_out: Bool = left < settling and not other.quirks & UNYIELDING
        return (
            (is_same_goal or is_shut_out)
            and norm(offset) < (1 + JOINING_GAP) * walker.radius + other.radius
            and (
                left < LOOSE_PACKING * progress.gathering
                or dot(offset, sub(progress.target, walker.position)) > 0
            )
            and left < max(rim, 2 * progress.gathering)
            and self._is_in_sight(slot, other.position)
        )

    @kernel
    def _is_in_sight(self, slot: i32, point: Vec) -> Bool:
        spot = self.follower.spot(slot)
        return self.follower.surveyor.cast(spot, point, 0).fraction == 1
