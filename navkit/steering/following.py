"""Where each agent wants to go next: along its path, or by a detour back to it."""

import cython

if not cython.compiled:
    from navkit.geometry.records import Vec
    from navkit.geometry.sweeps import strip_round
    from navkit.geometry.vectors import add, cross, distance, dot, norm, same, scale, sub
    from navkit.native import INFINITY, Bool, f64, fabs, i32, i64
    from navkit.space.path import Path
    from navkit.space.records import NOWHERE, Spot
    from navkit.space.surveyor import Surveyor
    from navkit.steering.manners import grow_frustrated, polite_heading
    from navkit.steering.records import ARRIVED, BLOCKED, MOVING, NO_PATH, PLANNING, WANTS_DETOUR
    from navkit.steering.roster import Roster

# Lengths are in radii, and times in the time that the agent takes to walk its radius.
NEAR_WAYPOINT = cython.declare(f64, 0.3)
NEAR_GOAL = cython.declare(f64, 1e-3)
CROWDED_GOAL = cython.declare(f64, 4)  # near enough, once others have long kept it from the spot
DRIFT = cython.declare(f64, 0.5)  # pushed this far off its line it looks again; further in the open
SLIM = cython.declare(f64, 0.75)  # the body used for that check: the rest slides past
HEADWAY = cython.declare(f64, 0.2)
TIME_TO_RETHINK = cython.declare(f64, 6)
TIME_TO_BLOCKED = cython.declare(f64, 60)


@cython.final
@cython.cclass
class Follower:
    roster: Roster
    surveyor: Surveyor

    def __init__(self, roster: Roster, surveyor: Surveyor) -> None:
        self.roster, self.surveyor = roster, surveyor

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def spot(self, slot: i64) -> Spot:
        """An agent in the open moves without keeping track of its cell. This catches up."""
        walker = cython.address(self.roster.walkers[slot])
        if not same(walker.located, walker.position):
            self.surveyor.gather(
                walker.cell, strip_round(walker.located, walker.position, self.surveyor.tolerance)
            )
            cell = self.surveyor.gathered_cell(walker.position)
            if cell == NOWHERE:  # only rounding leads here
                walker.position = walker.located
            else:
                walker.located, walker.cell = walker.position, cell
        return Spot(walker.position, walker.cell)

    @cython.cfunc
    def start_path(self, slot: i32, path: Path) -> cython.void:
        self.roster.paths[slot] = path
        self.roster.detours[slot] = None
        self.roster.progress[slot].links_crossed = 0
        self.set_off_from(slot, 0)

    @cython.cfunc
    def set_off_from(self, slot: i32, waypoint: i32) -> cython.void:
        path: Path = self.roster.paths[slot]
        progress = cython.address(self.roster.progress[slot])
        progress.detour_waypoint = 0
        progress.link_waypoint = path.link_point(progress.links_crossed)
        is_end: Bool = waypoint in (progress.link_waypoint, path.point_count - 1)
        progress.waypoint = waypoint if is_end else waypoint + 1
        progress.stalled = progress.waited = 0
        progress.beyond = path.total_length
        for passed in range(progress.waypoint):
            progress.beyond -= distance(path.point(passed), path.point(passed + 1))
        progress.closest = progress.least_left = progress.since_oncoming = INFINITY
        self._aim(slot, path, progress.waypoint, path.point(waypoint))

    @cython.cfunc
    def start_detour(self, slot: i32, detour: Path) -> cython.void:
        self.roster.detours[slot] = detour
        self.roster.progress[slot].detour_waypoint = 0
        self._next_on_detour(slot)

    @cython.cfunc
    def _next_on_detour(self, slot: i32) -> cython.void:
        progress = cython.address(self.roster.progress[slot])
        detour: Path = self.roster.detours[slot]
        behind = detour.point(progress.detour_waypoint)
        progress.detour_waypoint += 1
        if progress.detour_waypoint < detour.point_count - 1:
            self._aim(slot, detour, progress.detour_waypoint, behind)
        else:
            self.roster.detours[slot] = None
            progress.detour_waypoint = 0
            self._aim(slot, self.roster.paths[slot], progress.waypoint, behind)

    @cython.cfunc
    def _next_waypoint(self, slot: i32) -> cython.void:
        progress = cython.address(self.roster.progress[slot])
        if progress.detour_waypoint > 0:
            self._next_on_detour(slot)
        else:
            progress.waypoint += 1
            progress.beyond -= norm(progress.onward)
            self._aim(slot, self.roster.paths[slot], progress.waypoint, progress.target)

    @cython.cfunc
    def _aim(self, slot: i32, path: Path, waypoint: i32, behind: Vec) -> cython.void:
        progress = cython.address(self.roster.progress[slot])
        if not same(progress.target, path.point(waypoint)):
            progress.target = path.point(waypoint)
            progress.closest = distance(self.roster.walkers[slot].position, progress.target)
        progress.onward = sub(path.point(min(waypoint + 1, path.point_count - 1)), progress.target)
        if progress.detour_waypoint == 0 and waypoint == progress.link_waypoint:
            progress.onward = Vec(0, 0)
        progress.bend = cross(sub(progress.target, behind), progress.onward)
        progress.sighted_from = behind

    @cython.cfunc
    @cython.inline
    def preferred_velocity(self, slot: i32, dt: f64) -> Vec:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        while not self.is_on_last_leg(slot) and self._is_past_target(slot, dt):
            self._next_waypoint(slot)
        if self._has_drifted(slot):
            self._check_sight(slot)
        offset = sub(progress.target, walker.position)
        stride = walker.max_speed * dt
        if dot(offset, offset) <= stride * stride:
            return scale(offset, 1 / dt)
        heading = polite_heading(progress, offset, walker.radius)
        return scale(heading, walker.max_speed / norm(heading))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_on_last_leg(self, slot: i64) -> Bool:
        return same(self.roster.progress[slot].onward, Vec(0, 0))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_past_target(self, slot: i32, dt: f64) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        offset = sub(walker.position, progress.target)
        if norm(offset) <= NEAR_WAYPOINT * walker.radius:
            return True
        if progress.bend * cross(progress.onward, offset) < 0:
            return True  # outside the bend, from where the next waypoint cuts no corner
        if (
            dot(offset, progress.onward) > 0
            and dot(offset, sub(progress.target, progress.sighted_from)) > 0
        ):
            return True
        if norm(offset) < walker.max_speed * dt:
            return self._sees(slot, add(progress.target, progress.onward))
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _has_drifted(self, slot: i32) -> Bool:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        line = sub(progress.target, progress.sighted_from)
        offset = sub(walker.position, progress.sighted_from)
        # Aside or back, times the line's length.
        drift = max(fabs(cross(line, offset)), -dot(line, offset))
        allowed = DRIFT * max(walker.radius, walker.room)
        return drift * drift >= allowed * allowed * dot(line, line)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _sees(self, slot: i32, point: Vec) -> Bool:
        radius = self.roster.ground.felt_radius(SLIM * self.roster.walkers[slot].radius)
        return self.surveyor.cast(self.spot(slot), point, radius).fraction == 1

    @cython.cfunc
    def _check_sight(self, slot: i32) -> cython.void:
        self.roster.progress[slot].sighted_from = self.roster.walkers[slot].position
        if not self._sees(slot, self.roster.progress[slot].target):
            self._ask_for_detour(slot)

    @cython.cfunc
    def _ask_for_detour(self, slot: i32) -> cython.void:
        if self.roster.walkers[slot].state != PLANNING:
            self.roster.want(slot, WANTS_DETOUR)

    @cython.cfunc
    @cython.inline
    def take_stock(self, slot: i32, dt: f64) -> Bool:
        """After a step: has the agent arrived, got on or been held up? True if it is at a link."""
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        offset = sub(progress.target, walker.position)
        remaining = norm(offset)
        is_shared: Bool = progress.gathering > walker.radius or progress.link_waypoint >= 0
        near = 1.0 if is_shared else NEAR_GOAL
        if progress.stalled >= TIME_TO_RETHINK:
            near = min(progress.stalled / TIME_TO_RETHINK, CROWDED_GOAL)
        if remaining <= near * walker.radius and self.is_on_last_leg(slot):
            if progress.link_waypoint >= 0 and walker.state != PLANNING:
                return True
            self.arrive(slot, remaining if near > NEAR_GOAL else 0.0)
            return False
        elapsed = dt * walker.max_speed / walker.radius
        pace = 1.0
        if remaining > walker.max_speed * dt > 0:
            pace = dot(walker.velocity, offset) / (remaining * walker.max_speed)
        grow_frustrated(progress, pace, elapsed)
        if remaining < progress.closest - HEADWAY * walker.radius:
            progress.closest, progress.stalled = remaining, 0
        else:
            self._stall(slot, elapsed)
        self._note_headway(slot, remaining, elapsed)
        return False

    @cython.cfunc
    @cython.inline
    def _note_headway(self, slot: i32, remaining: f64, elapsed: f64) -> cython.void:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        progress.waited += min(elapsed, 1.0)
        if (
            progress.detour_waypoint == 0
            and remaining + progress.beyond < progress.least_left - walker.radius
        ):
            progress.least_left, progress.waited = remaining + progress.beyond, 0
            walker.state = MOVING if walker.state == BLOCKED else walker.state
        elif progress.waited > TIME_TO_BLOCKED and walker.state == MOVING:
            self.roster.enter(slot, BLOCKED)

    @cython.cfunc
    @cython.inline
    def _stall(self, slot: i32, elapsed: f64) -> cython.void:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        rethinks = cython.cast(i64, progress.stalled / TIME_TO_RETHINK)
        progress.stalled += min(elapsed, 1.0)
        if progress.stalled < (rethinks + 1) * TIME_TO_RETHINK:
            return
        # It may be wedged in a gap that only the slimmer body of `_sees` passes.
        if walker.room < 2 * walker.radius:
            self._ask_for_detour(slot)

    @cython.cfunc
    def arrive(self, slot: i32, crowd_reach: f64) -> cython.void:
        if self.roster.walkers[slot].state == PLANNING:
            self.roster.paths[slot] = None  # the end of an old order
        else:
            self.roster.progress[slot].crowd_reach = crowd_reach
            self.roster.progress[slot].target = self.roster.walkers[slot].position
            self.roster.rest(slot, NO_PATH if self.roster.progress[slot].falls_short else ARRIVED)
