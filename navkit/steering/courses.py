"""Setting an agent on a path, a detour, a field or a straight line, and ending its walk."""

import cython

from navkit.fields.field import Field
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import cross, distance, same, sub
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.space.path import Path
from navkit.steering.following import Follower
from navkit.steering.records import (
    ARRIVED,
    BY_FIELD,
    BY_PATH,
    BY_SIGHT,
    MOVING,
    NO_PATH,
    PLANNING,
    QUEUED,
    WANTS_BYPASS,
    WANTS_DETOUR,
    WANTS_NOTHING,
)
from navkit.steering.roster import Roster


@kernel
class Courses:
    roster: Roster
    follower: Follower
    dt: f64  # of the latest step

    def __init__(self, roster: Roster) -> None:
        self.roster, self.follower = roster, Follower(roster)

    @kernel(gil=True)
    def _begin(self, slot: i32, course: i32) -> None:
        progress = cython.address(self.roster.progress[slot])
        if progress.rejoins_at > 0:
            self.roster.gather(slot, progress.gathering)
        self.roster.drop_course(slot)
        self.roster.walkers[slot].course = course
        self.roster.wake(slot)
        self.roster.errands[slot].bypass_after = 0
        progress.detour_waypoint, progress.link = 0, -1
        self.follower.attend(slot)
        progress.weighs_costs = self.follower.router is not None
        progress.stalled = progress.waited = progress.beyond = progress.bend = (
            progress.rejoins_at
        ) = 0
        progress.withdrawing = 0
        progress.closest = progress.least_left = progress.since_oncoming = INFINITY

    @kernel(gil=True)
    def start_field(self, slot: i32, field: Field) -> None:
        """The field must have spread to the agent."""
        self._begin(slot, BY_FIELD)
        self.roster.paths[slot], self.roster.fields[slot] = None, field
        self.roster.walkers[slot].field_number = field.number
        self.roster.errands[slot].swung_at = Vec(INFINITY, 0)
        self.follower.consult_field(slot)

    @kernel(gil=True)
    def start_line(self, slot: i32, target: Place) -> None:
        """Straight to a point in sight, which takes no planning."""
        progress = cython.address(self.roster.progress[slot])
        self._begin(slot, BY_SIGHT)
        self.roster.want(slot, WANTS_NOTHING)
        self.roster.errands[slot].rests += 1
        self.roster.errands[slot].falls_short = False
        self.roster.paths[slot], self.roster.walkers[slot].state = None, MOVING
        progress.target, progress.onward = target.point, Vec(0, 0)
        self.roster.errands[slot].target_height = target.height
        progress.sighted_from = self.roster.walkers[slot].position

    @kernel(gil=True)
    def start_path(self, slot: i32, path: Path) -> None:
        self.roster.paths[slot] = path
        self.roster.errands[slot].links_crossed = 0
        self.set_off_from(slot, 0)

    @kernel(gil=True)
    def set_off_from(self, slot: i32, waypoint: i32) -> None:
        path: Path = self.roster.paths[slot]
        errand = cython.address(self.roster.errands[slot])
        progress = cython.address(self.roster.progress[slot])
        self._begin(slot, BY_PATH)
        progress.link = path.link_point(errand.links_crossed)
        is_end: Bool = waypoint in (progress.link, path.point_count - 1)
        errand.waypoint, progress.beyond = 0, path.total_length
        self.skip_to(slot, waypoint if is_end else waypoint + 1)
        self._aim(slot, path, errand.waypoint, path.point(waypoint))
        self.pass_waypoints(slot)

    @kernel(gil=True)
    def skip_to(self, slot: i32, waypoint: i32) -> None:
        path: Path = self.roster.paths[slot]
        for passed in range(self.roster.errands[slot].waypoint, waypoint):
            self.roster.progress[slot].beyond -= distance(
                path.point(passed), path.point(passed + 1)
            )
        self.roster.errands[slot].waypoint = waypoint

    @kernel(gil=True)
    def start_detour(self, slot: i32, detour: Path) -> None:
        """It ends at the present waypoint."""
        self.roster.detours[slot] = detour
        self.roster.progress[slot].detour_waypoint = 0
        self._next_on_detour(slot)
        self.pass_waypoints(slot)

    @kernel(gil=True)
    def pass_waypoints(self, slot: i32) -> None:
        while self.follower.is_past_waypoint(slot, self.dt):
            if self.roster.progress[slot].detour_waypoint > 0:
                self._next_on_detour(slot)
            else:
                waypoint = self.roster.errands[slot].waypoint + 1
                self.skip_to(slot, waypoint)
                self._aim(
                    slot, self.roster.paths[slot], waypoint, self.roster.progress[slot].target
                )

    @kernel(gil=True)
    def _next_on_detour(self, slot: i32) -> None:
        progress = cython.address(self.roster.progress[slot])
        detour: Path = self.roster.detours[slot]
        behind = detour.point(progress.detour_waypoint)
        progress.detour_waypoint += 1
        if progress.detour_waypoint < detour.point_count - 1:
            self._aim(slot, detour, progress.detour_waypoint, behind)
        else:
            self.roster.detours[slot] = None
            progress.detour_waypoint = 0
            self._aim(slot, self.roster.paths[slot], self.roster.errands[slot].waypoint, behind)

    @kernel(gil=True)
    def _aim(self, slot: i32, path: Path, waypoint: i32, behind: Vec) -> None:
        progress = cython.address(self.roster.progress[slot])
        self.roster.errands[slot].target_height = path.place(waypoint).height
        if not same(progress.target, path.point(waypoint)):
            progress.target = path.point(waypoint)
            progress.closest = distance(self.roster.walkers[slot].position, progress.target)
        progress.onward = sub(path.point(min(waypoint + 1, path.point_count - 1)), progress.target)
        if progress.detour_waypoint == 0 and waypoint == progress.link:
            progress.onward = Vec(0, 0)
        progress.bend = cross(sub(progress.target, behind), progress.onward)
        progress.sighted_from = behind

    @kernel(gil=True)
    def seek(self, slot: i32, wish: i32) -> None:
        """Ask for a detour or a bypass. Only an agent with a path can be given a bypass."""
        walker = cython.address(self.roster.walkers[slot])
        if walker.state == PLANNING or self.roster.errands[slot].wants & ~QUEUED == WANTS_BYPASS:
            return
        if walker.course == BY_PATH or (walker.course == BY_FIELD and wish == WANTS_DETOUR):
            self.roster.want(slot, wish)
        else:
            self.roster.parties[slot] = None
            self.roster.replan(slot)

    @kernel(gil=True)
    def rejoin(self, slot: i32) -> None:
        """It keeps to the diversion until its own way is ready, but not to the very end."""
        progress = cython.address(self.roster.progress[slot])
        left = distance(self.roster.walkers[slot].position, progress.target) + progress.beyond
        if self.roster.walkers[slot].state != PLANNING:
            self.roster.replan(slot)
        elif left < progress.rejoins_at / 2:
            self.roster.drop_course(slot)

    @kernel(gil=True)
    def arrive(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        if walker.state == PLANNING:  # the end of an old order
            self.roster.drop_course(slot)
            self.roster.paths[slot] = None
        elif not self.roster.take_up_next(slot):
            if self.roster.errands[slot].crowd_reach == 0:
                walker.velocity = Vec(0, 0)  # it has braked, whatever its limits
            self.roster.progress[slot].target = walker.position
            self.roster.parties[slot] = None
            self.roster.rest(slot, NO_PATH if self.roster.errands[slot].falls_short else ARRIVED)
