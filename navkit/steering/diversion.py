"""Another route for those in a queue, when it is quicker than waiting.

A field leads to the far side of the jammed gate without passing through it. Those who gain most
follow that until they are half way round, from where their own way no longer leads back.
Times are given as the length that could be walked in them.
"""

from collections.abc import Iterator
from typing import Any

import cython

if not cython.compiled:
    from navkit.fields.field import Field
    from navkit.fields.kinds import field_on, grain_of_fields
    from navkit.fields.reader import cost_at
    from navkit.fields.records import Gate
    from navkit.geometry.arrays import IntList
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import distance
    from navkit.native import INFINITY, Bool, f64, i32, i64
    from navkit.scheduler.budget import Budget
    from navkit.space.path import Path
    from navkit.space.records import NOWHERE, Spot
    from navkit.space.surveyor import Surveyor
    from navkit.steering.courses import Courses
    from navkit.steering.gates import GateFinder, middle_of, passes_through
    from navkit.steering.records import (
        BLOCKED,
        BY_FIELD,
        BY_PATH,
        BY_SIGHT,
        MOVING,
        NO_COURSE,
        WANTS_NOTHING,
        Progress,
    )
    from navkit.steering.roster import Roster

QUEUE_REACH = cython.declare(f64, 100)  # this and the next two are in radii
LONGEST_SCOUTING = cython.declare(f64, 400)
LEAST_TIME_SAVED = cython.declare(f64, 16)
# As measured at doors: a body holds a gate for this many of its radius squared, over the width.
GATE_TIME = cython.declare(f64, 5.4)
TURNING_GATE_TIME = cython.declare(f64, 7.5)  # for those who come to it along a wall
DIVERTED = cython.declare(i32, 2)  # the convoy of those who had none; the others are odd
STANDSTILL_WEIGHT = cython.declare(f64, 4)  # a queue that stands is taken to stand so much longer
CALM_SPELLS = cython.declare(i64, 4)
SLOTS_A_SLICE = cython.declare(i32, 32)
POINTS_TO_A_GATE = cython.declare(i32, 64)


@cython.final
@cython.cclass
class Diversion:
    """One agent's inquiry, on behalf of all who head for the same gate."""

    roster: Roster
    courses: Courses
    realm: i32
    radius: f64
    surveyor: Surveyor
    scratch: IntList
    field: Field  # the way round
    jam: GateFinder
    load: f64  # this and the next two are of the latest `_count`: the sum of the radii squared,
    standstill: f64  # the shortest time that any has made no headway,
    queuing: list[tuple[int, int]]  # and their slots and order numbers
    steps: Any

    def __init__(self, courses: Courses, slot: i32) -> None:
        self.roster, self.courses, self.scratch = courses.roster, courses, IntList()
        self.realm, self.radius = self.roster.walkers[slot].realm, self.roster.walkers[slot].radius
        spot = courses.follower.spot(slot)
        self.surveyor = courses.follower.surveyor
        self.jam = self._gate_search(spot)
        self.jam.field, self.jam.path = self.roster.fields[slot], self.roster.paths[slot]
        self.jam.waypoint = self.roster.errands[slot].waypoint
        self.steps = self._inquire()

    @cython.cfunc
    def run(self, budget: Budget) -> Bool:
        for work in self.steps:
            budget.spend(work)
            if budget.is_spent():
                return False
        return True

    @cython.cfunc
    def _gate_search(self, spot: Spot) -> GateFinder:
        grain = grain_of_fields(self.roster.realms.tariff(self.realm))
        search: GateFinder = GateFinder(self.surveyor, self.radius, grain)
        search.spot = spot
        return search

    def _inquire(self) -> Iterator[int]:
        """This and the other generators yield the work that they have done."""
        yield from self._scout(self.jam, QUEUE_REACH * self.radius)
        if self.jam.width == INFINITY:
            return
        yield from self._count(self.jam)
        queuing, load = self.queuing, self.load
        slot: i32
        for slot, _ in queuing:
            self.roster.errands[slot].calm_spells = CALM_SPELLS
        delay = max(GATE_TIME * load / self.jam.width, STANDSTILL_WEIGHT * self.standstill)
        if not queuing or delay < 2 * LEAST_TIME_SAVED * self.radius:
            return
        yield from self._spread(delay + self._direct(self.jam.past) + QUEUE_REACH * self.radius)
        offers: list[Any] = []
        for slot, number in queuing:
            self._make_offer(slot, number, offers)
            yield 2
        if offers:
            offers.sort()
            yield from self._share_out(offers, delay, load)

    def _scout(self, search: GateFinder, reach: f64) -> Iterator[int]:
        while search.walked < reach and (work := search.stride_on()):
            yield work

    def _count(self, search: GateFinder) -> Iterator[int]:
        self.load, self.standstill, self.queuing = 0, INFINITY, []
        for first in range(0, self.roster.slot_count, SLOTS_A_SLICE):
            yield self._count_some(search.gate, first)

    @cython.cfunc
    def _count_some(self, gate: Gate, first: i32) -> i64:
        work: i64 = 1
        for slot in range(first, min(first + SLOTS_A_SLICE, self.roster.slot_count)):
            walker = cython.address(self.roster.walkers[slot])
            is_near: Bool = distance(walker.position, middle_of(gate)) < QUEUE_REACH * self.radius
            if not is_near or walker.course == NO_COURSE:
                continue
            work += 2
            if self._heads_for(slot, gate):
                self.load += walker.radius * walker.radius
                waited = self.roster.progress[slot].waited * walker.radius
                self.standstill = min(self.standstill, waited)
                self.queuing.append((slot, self.roster.errands[slot].number))
        return work

    @cython.cfunc
    def _heads_for(self, slot: i32, gate: Gate) -> Bool:
        point, progress = self.roster.walkers[slot].position, self.roster.progress[slot]
        if self.roster.walkers[slot].course == BY_FIELD:
            self.courses.follower.attend(slot)
            middle, surveyor = middle_of(gate), self.courses.follower.surveyor
            rest = cost_at(self.roster.fields[slot], surveyor, self.scratch, middle)
            left = distance(point, progress.target) + progress.beyond
            width = distance(gate.start, gate.end)
            return rest < left and rest + distance(point, middle) < left + width
        if self.roster.walkers[slot].course == BY_SIGHT:
            return passes_through(gate, point, progress.target)
        path: Path = self.roster.paths[slot]
        first = self.roster.errands[slot].waypoint
        for waypoint in range(first, min(first + POINTS_TO_A_GATE, path.point_count)):
            if passes_through(gate, point, path.point(waypoint)):
                return True
            point = path.point(waypoint)
        return False

    def _spread(self, furthest: f64) -> Iterator[int]:
        self.field = field_on(self.roster.realms.tariff(self.realm), self.radius)
        self.field.aim_past(self.jam.past, self.jam.gate)
        allowance: Budget = Budget()
        while self.field.known < furthest:
            allowance.work_left = 0
            self.field.spread_a_little(allowance)
            yield -allowance.work_left

    @cython.cfunc
    def _direct(self, point: Vec) -> f64:
        """The way through the gate, if nobody else were there."""
        middle = middle_of(self.jam.gate)
        return distance(point, middle) + distance(middle, self.jam.past)

    @cython.cfunc
    def _is_free_to_go(self, slot: i32, number: i64) -> Bool:
        walker, progress = self.roster.walkers[slot], self.roster.progress[slot]
        is_alike: Bool = walker.realm == self.realm and walker.radius <= self.radius
        return (
            self.roster.errands[slot].number == number
            and walker.state in (MOVING, BLOCKED)
            and is_alike
            and may_be_diverted(walker.course, cython.address(progress))
        )

    @cython.cfunc
    def _make_offer(self, slot: i32, number: i64, offers: list[Any]) -> cython.void:
        point = self.roster.walkers[slot].position
        if self._is_free_to_go(slot, number):
            cost = cost_at(self.field, self.surveyor, self.scratch, point)
            if self._direct(point) < cost < INFINITY:
                offers.append((cost - self._direct(point), cost, slot, number))

    def _share_out(self, offers: list[Any], delay: f64, load: f64) -> Iterator[int]:
        """Send them, from the one who loses least, for as long as the next would gain by it."""
        slot: i32
        _, soonest, slot, _ = offers[0]
        point = self.roster.walkers[slot].position
        other = self._gate_search(self.surveyor.locate(point, point))
        if other.spot.cell == NOWHERE:
            return
        other.field, self.load = self.field, 0
        yield from self._scout(other, min(0.75 * soonest, LONGEST_SCOUTING * self.radius))
        if other.width < INFINITY:
            yield from self._count(other)
        rejoins_at = offers[len(offers) - 1][0] / 2 + self._direct(middle_of(self.jam.gate))
        passage, moved = self.jam.left_at - self.jam.entered_at, 0.0
        for extra, cost, slot, number in offers:
            waiting = max(cost - extra, delay * (1 - moved / load) + passage)
            going = max(cost, soonest + TURNING_GATE_TIME * (self.load + moved) / other.width)
            if going + LEAST_TIME_SAVED * self.radius < waiting and self._is_free_to_go(
                slot, number
            ):
                self._send(slot, rejoins_at)
                moved += self.roster.walkers[slot].radius * self.roster.walkers[slot].radius
            yield 4

    @cython.cfunc
    def _send(self, slot: i32, rejoins_at: f64) -> cython.void:
        if self.field.covers(self.courses.follower.spot(slot), self.surveyor):
            self.roster.want(slot, WANTS_NOTHING)
            self.courses.start_field(slot, self.field)
            progress = cython.address(self.roster.progress[slot])
            progress.rejoins_at = max(rejoins_at, 2 * self.jam.stride)
            progress.convoy = progress.convoy or DIVERTED
            self.roster.walkers[slot].state = MOVING


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def may_be_diverted(course: i32, progress: cython.pointer[Progress]) -> Bool:
    has_fixed_goal: Bool = course in (BY_PATH, BY_FIELD) and progress.stop_distance >= 0
    return has_fixed_goal and progress.rejoins_at == 0
