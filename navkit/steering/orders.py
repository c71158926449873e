"""What a game tells its agents to do. Arguments in arrays have been checked."""

from collections import deque
from typing import Any

import cython

from navkit.geometry.places import as_place, as_places, point_of, same_place
from navkit.geometry.records import FLAT, Footing, Place, PlaceArray, Vec
from navkit.geometry.scalars import as_number
from navkit.geometry.vectors import distance
from navkit.native import Bool, Ints, f64, i32, i64, kernel
from navkit.space.records import NOWHERE
from navkit.steering.courses import Courses
from navkit.steering.crossing import Crossings
from navkit.steering.march import March
from navkit.steering.party import Party
from navkit.steering.pursuit import Pursuits
from navkit.steering.records import ARRIVED, CONTROLLED, HOLDS, IDLE, NO_PATH, ON_LINK
from navkit.steering.roster import Roster

# Pushed further than this many radii from where it arrived, an agent obeys the same order again.
JOSTLE_ALONE = 0.05
JOSTLE_IN_CROWD = 4.0
FOLLOWING_GAP = 0.5  # in radii


@kernel
class Orders:
    roster: Roster
    courses: Courses
    crossings: Crossings
    pursuits: Pursuits
    marches: list[Any]

    def __init__(self, roster: Roster) -> None:
        self.roster, self.courses = roster, Courses(roster)
        self.crossings, self.pursuits = Crossings(self.courses), Pursuits(self.courses)
        self.marches = []

    @kernel(gil=True)
    def advance(self, dt: f64) -> None:
        """Before a step: carry on those on links, and move the goals that move."""
        self.courses.dt = dt
        self.crossings.advance_all(dt)
        if self.pursuits.quarries:
            for slot in self.pursuits.advance():
                self.stop(slot)
        for index in range(len(self.marches) - 1, -1, -1):
            if not cython.cast(March, self.marches[index]).advance(dt):
                del self.marches[index]

    def new_march(self, goal: Any, radius: f64, slots: Ints, lay_out: Any) -> Any:
        return March(goal, radius, slots, lay_out, self.pursuits, self.marches)

    def send_all(self, slots: Ints, goals: Any, terms: Any, is_queued: Bool) -> None:
        """The terms are those of `Roster.take_up`."""
        points: PlaceArray = as_places(goals, self.roster.ground.up)
        for index in range(slots.shape[0]):
            self.send(slots[index], points[index], terms, is_queued)

    @kernel(gil=True)
    def send(self, slot: i32, goal: Place, terms: Any, is_queued: Bool) -> None:
        if self.roster.walkers[slot].quirks & CONTROLLED:
            return  # it may be selected with the rest
        if is_queued and self.roster.is_under_way(slot) and not self.pursuits.is_following(slot):
            self.roster.later_orders.setdefault(slot, deque()).append(
                (point_of(goal, self.roster.ground.up), terms)
            )
            self.roster.progress[slot].goes_on = True
        elif self._has_order(slot, goal, terms):  # games repeat one while a button is held
            self.roster.later_orders.pop(slot, None)
            self.roster.progress[slot].goes_on = False
        else:
            self.roster.forget_orders(slot)
            self.roster.take_up(slot, goal, terms)

    @kernel(gil=True)
    def _has_order(self, slot: i32, goal: Place, terms: Any) -> Bool:
        """Whether it is on its way to this goal, or still where that order brought it."""
        walker = cython.address(self.roster.walkers[slot])
        errand = cython.address(self.roster.errands[slot])
        progress = cython.address(self.roster.progress[slot])
        if isinstance(terms[0], March) or self.pursuits.is_following(slot):
            return False
        if not same_place(goal, self.roster.goal(slot)) or terms[2] != progress.stop_distance:
            return False
        if walker.state not in (ARRIVED, NO_PATH):
            return self.roster.is_under_way(slot)
        jostle = (JOSTLE_IN_CROWD if errand.crowd_reach > 0 else JOSTLE_ALONE) * walker.radius
        return distance(walker.position, progress.target) <= jostle

    def follow(self, slots: Ints, quarry: i32, gap: Any) -> None:
        self.roster.follow_map()
        asked, target = as_number(gap, "distance"), self.roster.walkers[quarry]
        for index in range(slots.shape[0]):
            slot = slots[index]
            walker = cython.address(self.roster.walkers[slot])
            kept = max(asked, (1 + FOLLOWING_GAP) * walker.radius + target.radius)
            pursuit = (self.roster.errands[slot].number, quarry, target.serial, kept)
            if slot == quarry or walker.quirks & CONTROLLED:
                continue
            if self.pursuits.quarries.get(slot) != pursuit:
                self.roster.forget_orders(slot)
                self.roster.take_up(slot, self.roster.whereabouts(quarry), (None, 0.0, kept))
                self.pursuits.quarries[slot] = (self.roster.errands[slot].number, *pursuit[1:])
                if walker.state != ON_LINK:
                    self.pursuits.aim(slot)

    def waypoints(self, slot: i32, serial: i64) -> list[Any]:
        if not self.roster.is_under_way(self.roster.living(slot, serial)):
            return []
        party: Party = self.roster.parties[slot]
        goal = self.roster.goal(slot) if party is None else party.goal
        return [
            point_of(goal, self.roster.ground.up),
            *[order[0] for order in self.roster.later_orders.get(slot, ())],
        ]

    @kernel(gil=True)
    def stop(self, slot: i32) -> None:
        self.roster.forget_orders(slot)
        if self.roster.walkers[slot].state == ON_LINK:
            self.roster.errands[slot].after_link = IDLE
        else:
            self.roster.rest(slot, IDLE)
            self.roster.paths[slot] = None

    @kernel(gil=True)
    def hold(self, slot: i32) -> None:
        self.stop(slot)
        self.roster.walkers[slot].quirks |= HOLDS

    def stop_all(self, slots: Ints, holds: Bool) -> None:
        for index in range(slots.shape[0]):
            if holds:
                self.hold(slots[index])
            else:
                self.stop(slots[index])

    def finish_link(self, slot: i32, serial: i64) -> None:
        self.roster.follow_map()
        self.crossings.finish(slot, serial)

    def teleport(self, slot: i32, serial: i64, position: Any) -> None:
        self.roster.follow_map()
        walker = cython.address(self.roster.walkers[self.roster.living(slot, serial)])
        point = as_place(position, "position", self.roster.ground.up)
        spot = self.roster.stand(point, point.point, walker.radius, walker.realm)
        is_under_way = self.roster.is_under_way(slot)
        if walker.state == ON_LINK:
            self.roster.errands[slot].after_link = IDLE
            self.crossings.leave(slot, Place(spot.point, point.height))
        self.roster.put(slot, spot)
        self.roster.traits[slot].moved_from, walker.velocity = spot.point, Vec(0, 0)
        if is_under_way:
            self.roster.rest(slot, IDLE)
            self.roster.replan(slot)

    def place_all(self, slots: Ints, positions: Any) -> None:
        points: PlaceArray = as_places(positions, self.roster.ground.up)
        for index in range(slots.shape[0]):
            self.place(slots[index], points[index])

    @kernel(gil=True)
    def place(self, slot: i32, place: Place) -> None:
        """The game has moved it. It keeps its course, and finds its way back if need be."""
        self.roster.follow_map()
        walker = cython.address(self.roster.walkers[slot])
        point, before = place.point, self.roster.whereabouts(slot)
        moved = distance(point, walker.position)
        if same_place(place, before):
            return
        is_free: Bool = moved < walker.room and self.roster.ground.up == FLAT
        if is_free or walker.quirks & CONTROLLED or walker.state == ON_LINK:
            self.roster.traits[slot].footing = Footing(place.height, Vec(0, 0))
            walker.position, walker.room = point, walker.room - moved
            self.roster.wake(slot)
            return
        self.courses.follower.attend(slot)
        spot = self.courses.follower.surveyor.locate_at(place, walker.position)
        if spot.cell == NOWHERE:
            self.roster.put_near(slot, place)
        else:
            self.roster.put(slot, spot)
