"""Agents on links. They are off the ground, and meet no wall and nobody."""

import cython

from navkit.errors import InputError

if not cython.compiled:
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import add, scale, sub
    from navkit.native import INFINITY, f64, i32, i64
    from navkit.space.path import Path
    from navkit.steering.following import Follower
    from navkit.steering.records import MOVING, ON_LINK, PLANNING, WANTS_PATH
    from navkit.steering.roster import Roster


@cython.final
@cython.cclass
class Crossings:
    roster: Roster
    follower: Follower

    def __init__(self, follower: Follower) -> None:
        self.roster, self.follower = follower.roster, follower

    @cython.cfunc
    def begin(self, slot: i32) -> cython.void:
        progress = cython.address(self.roster.progress[slot])
        path: Path = self.roster.paths[slot]
        link = path.link(progress.links_crossed)
        self.roster.rest(slot, ON_LINK)
        progress.target = path.point(progress.waypoint + 1)
        progress.toll_left = INFINITY if link.manual else link.cost
        progress.after_link = MOVING

    @cython.cfunc
    def advance(self, slot: i32, dt: f64) -> cython.void:
        """In a straight line, in the time that a walk as long as the link's cost would take."""
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        if progress.toll_left == INFINITY:
            return
        self.roster.is_still = False
        paid = walker.max_speed * dt
        if paid >= progress.toll_left:
            self.land(slot)
            return
        step = scale(sub(progress.target, walker.position), paid / progress.toll_left)
        walker.position, walker.velocity = add(walker.position, step), scale(step, 1 / dt)
        progress.toll_left -= paid

    def finish(self, slot: i32, serial: i64) -> None:
        if self.roster.state(slot, serial) != ON_LINK:
            raise InputError("this agent is not on a link")
        self.land(slot)

    @cython.cfunc
    def land(self, slot: i32) -> cython.void:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        walker.position = walker.located = progress.target
        walker.cell = self.follower.surveyor.locate(progress.target, progress.target).cell
        walker.velocity, walker.room, walker.state = Vec(0, 0), 0, progress.after_link
        self.roster.is_still = False
        if walker.state == MOVING:
            progress.links_crossed += 1
            self.follower.set_off_from(slot, progress.waypoint + 1)
            return
        self.roster.paths[slot] = None
        if walker.state == PLANNING:
            self.roster.want(slot, WANTS_PATH)
