"""Agents on links. They are off the ground, and meet no wall and nobody."""

import cython

from navkit.errors import InputError
from navkit.fields.field import Field
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import add, dot, scale, sub
from navkit.native import INFINITY, f64, i32, i64, kernel
from navkit.space.path import Path
from navkit.steering.courses import Courses
from navkit.steering.records import BY_FIELD, IDLE, MOVING, ON_LINK, PLANNING
from navkit.steering.roster import Roster


@kernel
class Crossings:
    roster: Roster
    courses: Courses

    def __init__(self, courses: Courses) -> None:
        self.roster, self.courses = courses.roster, courses

    @kernel(gil=True)
    def begin(self, slot: i32) -> None:
        errand = cython.address(self.roster.errands[slot])
        progress = cython.address(self.roster.progress[slot])
        if self.roster.walkers[slot].course == BY_FIELD:
            stop = cython.cast(Field, self.roster.fields[slot]).stops.items[progress.link]
            link = self.roster.ground.links[stop.number]
            progress.target, errand.after_link = stop.landing.point, PLANNING
            self.courses.follower.attend(slot)
            errand.target_height = self.courses.follower.surveyor.footing(stop.landing).height
        else:
            path: Path = self.roster.paths[slot]
            link = path.link(errand.links_crossed)
            progress.target, errand.after_link = path.point(errand.waypoint + 1), MOVING
            errand.target_height = path.place(errand.waypoint + 1).height
        self.roster.rest(slot, ON_LINK)
        self.roster.walkers[slot].velocity = Vec(0, 0)
        self.roster.links_in_use[slot] = link
        errand.toll_left = INFINITY if link.manual else link.cost

    @kernel(gil=True)
    def advance_all(self, dt: f64) -> None:
        if self.roster.links_in_use:
            for slot in list(self.roster.links_in_use):
                self._advance(slot, dt)

    @kernel(gil=True)
    def _advance(self, slot: i32, dt: f64) -> None:
        """In a straight line, in the time that a walk as long as the link's cost would take."""
        walker = cython.address(self.roster.walkers[slot])
        errand = cython.address(self.roster.errands[slot])
        if errand.toll_left == INFINITY:
            return
        paid = walker.max_speed * dt
        if paid >= errand.toll_left:
            self._land(slot)
            return
        step = scale(
            sub(self.roster.progress[slot].target, walker.position), paid / errand.toll_left
        )
        walker.position, walker.velocity = add(walker.position, step), scale(step, 1 / dt)
        footing = cython.address(self.roster.traits[slot].footing)
        rise = (errand.target_height - footing.height) * (paid / errand.toll_left)
        footing.height += rise
        footing.gradient = scale(step, rise / dot(step, step) if dot(step, step) > 0 else 0.0)
        errand.toll_left -= paid

    def finish(self, slot: i32, serial: i64) -> None:
        if self.roster.walkers[self.roster.living(slot, serial)].state != ON_LINK:
            raise InputError("this agent is not on a link")
        self._land(slot)

    @kernel(gil=True)
    def _land(self, slot: i32) -> None:
        landing = Place(self.roster.progress[slot].target, self.roster.errands[slot].target_height)
        errand = cython.address(self.roster.errands[slot])
        self.leave(slot, landing)
        if errand.after_link == MOVING:
            errand.links_crossed += 1
            self.courses.set_off_from(slot, errand.waypoint + 1)

    @kernel(gil=True)
    def leave(self, slot: i32, place: Place) -> None:
        walker = cython.address(self.roster.walkers[slot])
        del self.roster.links_in_use[slot]
        walker.velocity, walker.state = Vec(0, 0), self.roster.errands[slot].after_link
        self.roster.put_near(slot, place)
        if walker.state == PLANNING:
            self.roster.replan(slot)
        elif walker.state == IDLE:
            self.roster.paths[slot] = None
