"""Not everyone fits on one point, so arrival spreads through those who were sent to it."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList
    from navkit.geometry.vectors import distance, dot, norm, sub
    from navkit.native import Bool, f64, i32, i64
    from navkit.steering.following import Follower
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.records import ARRIVED, NO_PATH, PLANNING
    from navkit.steering.roster import Roster

TIME_TO_JOIN = cython.declare(f64, 2)  # in the time that the agent takes to walk its radius
JOINING_GAP = cython.declare(f64, 1)  # this and the next are in radii
CROWD_GROWTH = cython.declare(f64, 8)  # how much further out than those it touches one may join


@cython.final
@cython.cclass
class Arrivals:
    roster: Roster
    follower: Follower
    joiners: IntList

    def __init__(self, follower: Follower) -> None:
        self.roster, self.follower = follower.roster, follower
        self.joiners = IntList()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def consider(self, slot: i32, grid: NeighborGrid, largest_radius: f64) -> cython.void:
        """An agent may join if it is held up, or within the space that its whole group needs."""
        progress = cython.address(self.roster.progress[slot])
        if progress.link_waypoint >= 0:
            return
        if progress.stalled > TIME_TO_JOIN or progress.least_left < 2 * progress.gathering:
            self._look_for_arrivals(slot, grid, largest_radius)

    @cython.cfunc
    def admit(self) -> cython.void:
        """After everyone is considered, so that arrival spreads by one body a step."""
        while self.joiners.count > 0:
            slot = self.joiners.pop()
            self.follower.arrive(slot, self.roster.progress[slot].crowd_reach)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_for_arrivals(self, slot: i32, grid: NeighborGrid, largest_radius: f64) -> cython.void:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        left = distance(walker.position, progress.target) + progress.beyond
        if walker.state == PLANNING or (
            progress.stalled <= TIME_TO_JOIN and left >= progress.gathering
        ):
            return
        grid.find_within(walker.place, (1 + JOINING_GAP) * walker.radius + largest_radius)
        for near in range(grid.found_count):
            other = grid.bodies[grid.found[near]].slot
            if self._can_join(slot, other, left):
                progress.crowd_reach = max(left, self.roster.progress[other].crowd_reach)
                self.joiners.push(slot)
                return

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _can_join(self, slot: i32, other_slot: i64, left: f64) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        other = cython.address(self.roster.walkers[other_slot])
        progress = cython.address(self.roster.progress[slot])
        if other.state != (NO_PATH if progress.falls_short else ARRIVED):
            return False
        settled = cython.address(self.roster.progress[other_slot])
        offset = sub(other.position, walker.position)
        return (
            distance(settled.goal, progress.goal) < walker.radius
            and norm(offset) < (1 + JOINING_GAP) * walker.radius + other.radius
            and (
                left < progress.gathering or dot(offset, sub(progress.target, walker.position)) > 0
            )
            and left
            < max(
                settled.crowd_reach + CROWD_GROWTH * walker.radius + other.radius,
                2 * progress.gathering,
            )
            and self.follower.surveyor.cast(self.follower.spot(slot), other.position, 0).fraction
            == 1
        )
