"""After a step: has an agent arrived, got on or been held up? What follows is left as chores."""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.vectors import add, clamp, distance, distance_squared, dot, norm, sub
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.steering.arrival import Arrivals
from navkit.steering.bypass import STANDING_REACH, stands_against
from navkit.steering.diversion import may_be_diverted
from navkit.steering.following import Follower, is_on_last_leg
from navkit.steering.manners import grow_frustrated
from navkit.steering.neighbors import Neighbors
from navkit.steering.records import (
    ARRIVE,
    BLOCKED,
    BY_FIELD,
    ENTER_LINK,
    LIMITED,
    MOVING,
    PASS_WAYPOINT,
    PLANNING,
    REJOIN,
    REPORT_BLOCKED,
    SEEK_BYPASS,
    SEEK_DETOUR,
    SEEK_DIVERSION,
)
from navkit.steering.roster import Roster

# Lengths are in radii, and times in the time that the agent takes to walk its radius.
CROWDED_GOAL = 4.0  # near enough, once others have long kept it from the spot
HEADWAY = 0.2
TIME_TO_RETHINK = 6.0
TIME_TO_BLOCKED = 60.0


@kernel(inline=True)
def has_just_passed(time: f64, elapsed: f64) -> Bool:
    """Whether another `TIME_TO_RETHINK` has gone by."""
    if time < TIME_TO_RETHINK:
        return False
    return cython.cast(i64, time / TIME_TO_RETHINK) * TIME_TO_RETHINK > time - elapsed


@kernel
class Stocktaking:
    roster: Roster
    follower: Follower
    nearby: Neighbors
    arrivals: Arrivals
    chores: IntList  # pairs of a slot and a kind
    near_goal: f64  # how exactly a lone agent arrives

    def __init__(self, follower: Follower, nearby: Neighbors, near_goal: f64) -> None:
        self.roster, self.follower, self.nearby = follower.roster, follower, nearby
        self.arrivals = Arrivals(follower, nearby)
        self.chores, self.near_goal = IntList(), near_goal

    @kernel(inline=True)
    def take(self, slot: i32, index: i32, dt: f64) -> None:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        remaining = distance(progress.target, walker.position)
        left = remaining + progress.beyond
        if left < progress.rejoins_at:
            self._leave(slot, REJOIN)
            self._look_ahead(slot, index, dt)
        elif self._is_at_end(slot, remaining):
            is_link: Bool = progress.link >= 0 and walker.state != PLANNING
            self._leave(slot, ENTER_LINK if is_link else ARRIVE)
        elif self.arrivals.joins(slot, index, left):
            self._leave(slot, ARRIVE)
        else:
            self._note_pace(slot, index, remaining, dt)
            self._look_ahead(slot, index, dt)

    @kernel(inline=True)
    def _leave(self, slot: i32, chore: i32) -> None:
        self.chores.push(slot)
        self.chores.push(chore)

    @kernel(inline=True)
    def _is_at_end(self, slot: i32, remaining: f64) -> Bool:
        radius = self.roster.walkers[slot].radius
        progress = cython.address(self.roster.progress[slot])
        left = remaining + progress.beyond
        if progress.link >= 0:
            near = clamp(progress.stalled / TIME_TO_RETHINK, 1, CROWDED_GOAL)
            return remaining <= near * radius and is_on_last_leg(progress)
        near = 1.0 if progress.gathering > radius else self.near_goal
        if progress.stalled >= TIME_TO_RETHINK:
            near = min(progress.stalled / TIME_TO_RETHINK, CROWDED_GOAL)
        if progress.goes_on:  # nobody rests there for the others to join
            near = max(near, progress.gathering / radius)
        if left > progress.stop_distance + near * radius:
            return False
        if progress.stop_distance < 0 or progress.detour_waypoint > 0 or progress.rejoins_at > 0:
            return False
        is_exact: Bool = near == self.near_goal and progress.stop_distance == 0
        self.roster.errands[slot].crowd_reach = 0.0 if is_exact else left
        return True

    @kernel(inline=True)
    def _note_pace(self, slot: i32, index: i32, remaining: f64, dt: f64) -> None:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        speed, velocity = min(walker.max_speed, progress.speed_limit), walker.velocity
        if walker.quirks & LIMITED:  # its own limits do not hold it up
            speed = norm(self.nearby.grid.bodies[index].preferred)
            velocity = add(velocity, self.roster.traits[slot].withheld)
        elapsed = dt * speed / walker.radius
        pace = 1.0
        if remaining > speed * dt > 0:
            pace = dot(velocity, sub(progress.target, walker.position)) / (remaining * speed)
        grow_frustrated(progress, pace, elapsed)
        if remaining < progress.closest - HEADWAY * walker.radius:
            progress.closest, progress.stalled = remaining, 0
        elif not (walker.quirks & LIMITED and pace > 0.9):
            self._stall(slot, min(elapsed, 1.0))
        self._note_headway(slot, remaining + progress.beyond, min(elapsed, 1.0))
        if self.nearby.grid.is_ranked and has_just_passed(progress.waited, min(elapsed, 1.0)):
            self._look_for_standing(slot, index)

    @kernel(inline=True)
    def _note_headway(self, slot: i32, left: f64, elapsed: f64) -> None:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        progress.waited += elapsed
        if progress.detour_waypoint == 0 and left < progress.least_left - walker.radius:
            if progress.least_left < INFINITY and not 0 <= progress.waited < TIME_TO_RETHINK:
                self.roster.errands[slot].bypass_after = 0
            progress.least_left, progress.waited = left, 0
            walker.state = MOVING if walker.state == BLOCKED else walker.state
        elif progress.waited > TIME_TO_BLOCKED and walker.state == MOVING:
            self._leave(slot, REJOIN if progress.rejoins_at > 0 else REPORT_BLOCKED)

    @kernel(inline=True)
    def _stall(self, slot: i32, elapsed: f64) -> None:
        progress = cython.address(self.roster.progress[slot])
        progress.stalled += elapsed
        if has_just_passed(progress.stalled, elapsed):
            self._rethink(slot)

    @kernel
    def _look_for_standing(self, slot: i32, index: i32) -> None:
        is_due: Bool = self.roster.progress[slot].waited >= self.roster.errands[slot].bypass_after
        if is_due and self._meets_standing(index):
            self._leave(slot, SEEK_BYPASS)

    @kernel
    def _rethink(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        if self._may_ask_for_diversion(slot):
            self._leave(slot, SEEK_DIVERSION)
        elif walker.room < 2 * walker.radius and self.roster.progress[slot].detour_waypoint == 0:
            self._leave(slot, SEEK_DETOUR)  # it may be wedged where only a slimmer body passes

    @kernel
    def _may_ask_for_diversion(self, slot: i32) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        errand = cython.address(self.roster.errands[slot])
        errand.calm_spells = max(errand.calm_spells - 1, 0)
        # A gate is a line in plan, which would shut every floor.
        if errand.calm_spells > 0 or walker.state == PLANNING or self.roster.ground.is_stacked:
            return False
        return may_be_diverted(walker.course, cython.address(self.roster.progress[slot]))

    @kernel
    def _meets_standing(self, index: i32) -> Bool:
        body = cython.address(self.nearby.grid.bodies[index])
        self.nearby.find_within(index, STANDING_REACH * body.radius + self.nearby.grid.largest)
        for near in range(self.nearby.count):
            other = cython.address(self.nearby.grid.bodies[self.nearby.found[near]])
            if not other.is_walking and stands_against(self.roster, other.slot, body.slot):
                return True
        return False

    @kernel(inline=True)
    def _look_ahead(self, slot: i32, index: i32, dt: f64) -> None:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        if walker.course == BY_FIELD:
            if self.nearby.grid.bodies[index].quiet_steps >= 0:
                return  # it is coasting, and would not turn
            strayed = distance_squared(walker.position, progress.sighted_from)
            if strayed >= progress.leash * progress.leash and not self.follower.consult_field(slot):
                self._leave(slot, SEEK_DETOUR)
        elif self.follower.is_past_waypoint(slot, dt):
            self._leave(slot, PASS_WAYPOINT)
        elif self.follower.has_lost_sight(slot):
            self._leave(slot, SEEK_DETOUR)
