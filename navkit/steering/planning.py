"""Finds the paths and detours that agents wait for, as one resumable job."""

import cython

if not cython.compiled:
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import distance
    from navkit.native import Bool, f64, i32, i64
    from navkit.scheduler.budget import Budget
    from navkit.space.parts import plain_options
    from navkit.space.path import Path
    from navkit.space.path_search import PathSearch
    from navkit.space.records import COMPLETE
    from navkit.steering.following import Follower
    from navkit.steering.records import (
        BLOCKED,
        MOVING,
        NO_PATH,
        PLANNING,
        QUEUED,
        WANTS_DETOUR,
        WANTS_NOTHING,
        WANTS_PATH,
    )
    from navkit.steering.roster import Roster

# A goal that had to move further than this many radii to give the body room was not reached.
FURTHEST_GOAL_SHIFT = cython.declare(f64, 4)
AGENTS_A_ROUND = cython.declare(i64, 64)


@cython.final
@cython.cclass
class Planner:
    """Serves the queue in short rounds, so that no request waits behind a whole army."""

    roster: Roster
    follower: Follower
    search: PathSearch
    round_left: i64
    slot: i32  # whose search is under way, or -1
    rests: i64
    wish: i32
    goal: Vec
    waypoint: i32

    def __init__(self, follower: Follower) -> None:
        self.roster, self.follower = follower.roster, follower
        self.slot = -1

    @property
    def waiting(self) -> int:
        """How many agents wait for a path or a detour."""
        count = self.roster.wanting
        if self.slot >= 0 and self._is_still_wanted():
            count += 0 if self.roster.progress[self.slot].wants & ~QUEUED else 1
        return count

    def begin_round(self) -> None:
        self.round_left = min(len(self.roster.queue), AGENTS_A_ROUND)

    def run(self, budget: Budget) -> bool:
        if self.search is None:
            self.search = self.roster.ground.borrow_search()
        while self.slot >= 0 or self.round_left > 0:
            if budget.is_spent():
                return False
            if self.slot < 0:
                self._begin_next()
                budget.spend(1)
            elif not self._is_still_wanted():
                self.slot = -1
            elif self.search.advance(budget):
                self._deliver(self.search.path())
        return True

    def result(self) -> None:
        self.run(Budget())

    def close(self) -> None:
        if self.search is not None and self.slot < 0:
            self.roster.ground.give_back(self.search)
            self.search = cython.cast(PathSearch, None)

    @cython.cfunc
    def _begin_next(self) -> cython.void:
        slot: i32 = self.roster.queue.popleft()
        self.round_left -= 1
        progress = cython.address(self.roster.progress[slot])
        self.wish = progress.wants & ~QUEUED
        self.roster.want(slot, WANTS_NOTHING)
        progress.wants = WANTS_NOTHING
        if self.wish == WANTS_NOTHING:
            return
        self.slot, self.rests = slot, progress.rests
        self.goal, self.waypoint = progress.goal, progress.waypoint
        end = self.goal
        if self.wish == WANTS_DETOUR:
            end = cython.cast(Path, self.roster.paths[slot]).point(self.waypoint)
        radius = self.roster.ground.felt_radius(self.roster.walkers[slot].radius)
        self.search.begin_from(
            self.follower.spot(slot), end, plain_options(radius, 0, True, self.wish == WANTS_PATH)
        )

    @cython.cfunc
    def _is_still_wanted(self) -> Bool:
        """A path to a goal that has since moved is still delivered: it may move every frame."""
        walker = cython.address(self.roster.walkers[self.slot])
        if self.roster.progress[self.slot].rests != self.rests:
            return False
        if self.wish == WANTS_PATH:
            return walker.state == PLANNING
        is_walking: Bool = walker.state in (MOVING, BLOCKED)
        return is_walking and self.roster.progress[self.slot].waypoint == self.waypoint

    @cython.cfunc
    def _deliver(self, path: Path) -> cython.void:
        slot, self.slot = self.slot, -1
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        self.roster.is_still = False
        if path.point_count == 0:
            self.roster.rest(slot, NO_PATH)
        elif self.wish == WANTS_DETOUR:
            self.follower.start_detour(slot, path)
        else:
            shift = distance(path.point(path.point_count - 1), self.goal)
            progress.falls_short = (
                path.outcome != COMPLETE or shift > FURTHEST_GOAL_SHIFT * walker.radius
            )
            self.follower.start_path(slot, path)
            if progress.wants & ~QUEUED != WANTS_PATH:
                walker.state = MOVING
