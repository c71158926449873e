"""Goals that move: another agent, or a place in a formation. A goal in sight takes no search."""

import cython

from navkit.geometry.places import distance_in_space
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import distance, dot, same, sub, unit
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.steering.courses import Courses
from navkit.steering.following import shift_target
from navkit.steering.records import BY_PATH, BY_SIGHT, CONTROLLED, NO_COURSE, ON_LINK, PLANNING
from navkit.steering.roster import Roster

# The way is chosen again when the goal has moved a radius, and this share of the distance to it.
STALE_LINE = 0.1
STALE_PATH = 0.25
CLOSING_DISTANCE = 2.0  # in radii: within this it eases to its quarry's speed


@kernel
class Pursuits:
    roster: Roster
    courses: Courses
    quarries: dict[int, tuple[int, int, int, float]]  # by slot: order, slot, serial and distance

    def __init__(self, courses: Courses) -> None:
        self.roster, self.courses = courses.roster, courses
        self.quarries = {}

    @kernel(gil=True)
    def is_following(self, slot: i32) -> Bool:
        return slot in self.quarries and self.quarries[slot][0] == self.roster.errands[slot].number

    @kernel(gil=True)
    def advance(self) -> list[int]:
        """Returns those whose quarry has been removed."""
        ended, bereft = [], []
        slot: i32
        for slot, (number, quarry, serial, gap) in self.quarries.items():
            if self.roster.errands[slot].number != number:
                ended.append(slot)
            elif self.roster.is_alive(quarry, serial):
                self._trail(slot, quarry, gap)
            else:
                bereft.append(slot)
        for slot in ended:
            del self.quarries[slot]
        return bereft

    @kernel(gil=True)
    def _trail(self, slot: i32, quarry_slot: i32, gap: f64) -> None:
        walker = cython.address(self.roster.walkers[slot])
        progress = cython.address(self.roster.progress[slot])
        quarry = cython.address(self.roster.walkers[quarry_slot])
        is_fleeing: Bool = quarry.course != NO_COURSE or (
            quarry.quirks & CONTROLLED != 0 and not same(quarry.velocity, Vec(0, 0))
        )
        place = self.roster.whereabouts(quarry_slot)
        excess = distance_in_space(self.roster.whereabouts(slot), place) - gap
        progress.stop_distance, progress.speed_limit = gap, INFINITY
        if is_fleeing:
            progress.stop_distance = -1
        if is_fleeing and walker.course == BY_SIGHT:
            closing = excess / (CLOSING_DISTANCE * walker.radius) * walker.max_speed
            receding = dot(quarry.velocity, unit(sub(quarry.position, walker.position)))
            progress.speed_limit = max(receding + closing, 0.0)
        if walker.course != NO_COURSE or excess > walker.radius:
            self.pursue(slot, place)

    @kernel(gil=True)
    def pursue(self, slot: i32, place: Place) -> None:
        walker = cython.address(self.roster.walkers[slot])
        errand = cython.address(self.roster.errands[slot])
        goal = place.point
        self.roster.set_goal(slot, place)
        if walker.course == BY_SIGHT and walker.state != PLANNING:
            progress = cython.address(self.roster.progress[slot])
            progress.least_left += distance(goal, progress.target)
            shift_target(progress, walker.position, goal)
            errand.target_height = place.height
        stale = STALE_LINE if walker.course == BY_SIGHT else STALE_PATH
        slack = max(walker.radius, stale * distance(walker.position, goal))
        if (
            walker.state != ON_LINK
            and distance_in_space(place, Place(errand.aimed_at, errand.aimed_height)) > slack
        ):
            self.aim(slot)

    @kernel(gil=True)
    def aim(self, slot: i32) -> None:
        walker = cython.address(self.roster.walkers[slot])
        errand = cython.address(self.roster.errands[slot])
        errand.aimed_at, errand.aimed_height = errand.goal, errand.goal_height
        is_held_up: Bool = walker.course == BY_PATH and errand.bypass_after > 0
        follower, goal = self.courses.follower, self.roster.goal(slot)
        if is_held_up or not (
            follower.can_go_straight(slot, goal.point) and follower.surveyor.gathered_floor(goal)
        ):
            self.roster.replan(slot)
        elif walker.course != BY_SIGHT or walker.state == PLANNING:
            self.courses.start_line(slot, goal)
