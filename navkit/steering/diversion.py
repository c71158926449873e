"""Another route for those in a queue, when it is quicker than waiting.

A field leads to the far side of the jammed gate without passing through it. Those who gain most
follow that until they are half way round, from where their own way no longer leads back.
Times are given as the length that could be walked in them.
"""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.fields.kinds import field_on, grain_of_fields
from navkit.fields.reader import cost_at
from navkit.fields.records import Gate
from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.space.ground import Tariff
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
    CONCLUDED,
    COUNTING_JAM,
    COUNTING_OTHER,
    FLOODING,
    MOVING,
    NO_COURSE,
    OFFERING,
    SCOUTING_JAM,
    SCOUTING_OTHER,
    SENDING,
    WANTS_NOTHING,
    Progress,
)
from navkit.steering.roster import Roster

QUEUE_REACH = 100.0  # this and the next two are in radii
LONGEST_SCOUTING = 400.0
LEAST_TIME_SAVED = 16.0
# As measured at doors: a body holds a gate for this many of its radius squared, over the width.
GATE_TIME = 5.4
TURNING_GATE_TIME = 7.5  # for those who come to it along a wall
DIVERTED = 2  # the convoy of those who had none; the others are odd
STANDSTILL_WEIGHT = 4.0  # a queue that stands is taken to stand so much longer
LEAST_REJOINING = 12.0  # in radii
CALM_SPELLS: i64 = 4
SLOTS_A_SLICE = 32
POINTS_TO_A_GATE = 64


@kernel
class Diversion:
    """One agent's inquiry, on behalf of all who head for the same gate."""

    roster: Roster
    courses: Courses
    realm: i32
    tariff: Tariff
    radius: f64
    surveyor: Surveyor
    scratch: IntList
    field: Field  # the way round
    jam: GateFinder
    other: GateFinder  # on that way
    stage: i32  # all its state is in these fields, so that a world can be saved at any point
    cursor: i32  # how far through the slots, the queue or the offers that stage is
    load: f64  # this and the next two are of the latest count: the sum of the radii squared,
    standstill: f64  # the shortest time that any has made no headway,
    queuing: list[tuple[int, int]]  # and their slots and order numbers
    jam_load: f64
    delay: f64  # at the jam
    offers: list[Any]  # what the way round adds and costs, a slot, and its order's number
    moved: f64  # the load of those who have been sent

    def __init__(self, courses: Courses, slot: i32) -> None:
        self.roster, self.courses, self.scratch = courses.roster, courses, IntList()
        self.realm, self.radius = self.roster.walkers[slot].realm, self.roster.walkers[slot].radius
        self.tariff = self.roster.realms.tariff(self.realm)
        spot = courses.follower.spot(slot)
        self.surveyor = courses.follower.surveyor
        self.jam = self._gate_search(spot)
        self.jam.field, self.jam.path = self.roster.fields[slot], self.roster.paths[slot]
        self.jam.waypoint = self.roster.errands[slot].waypoint
        self.queuing, self.offers = [], []

    @kernel(gil=True)
    def run(self, budget: Budget) -> Bool:
        while self.stage != CONCLUDED:
            if budget.is_spent():
                return False
            budget.spend(self._step())
        return True

    @kernel(gil=True)
    def _gate_search(self, spot: Spot) -> GateFinder:
        grain = grain_of_fields(self.tariff)
        search: GateFinder = GateFinder(self.surveyor, self.radius, grain)
        search.spot = spot
        return search

    @kernel(gil=True)
    def _step(self) -> i64:
        """This and the steps of each stage return the work that they have done."""
        if self.stage == SCOUTING_JAM:
            return self._scout(self.jam, QUEUE_REACH * self.radius, CONCLUDED)
        if self.stage == SCOUTING_OTHER:
            reach = min(0.75 * self.offers[0][1], LONGEST_SCOUTING * self.radius)
            return self._scout(self.other, reach, SENDING)
        if self.stage in (COUNTING_JAM, COUNTING_OTHER):
            return self._count()
        if self.stage == FLOODING:
            return self._spread()
        return self._offer_next() if self.stage == OFFERING else self._send_next()

    @kernel(gil=True)
    def _enter(self, stage: i32) -> None:
        self.stage, self.cursor = stage, 0

    @kernel(gil=True)
    def _scout(self, search: GateFinder, reach: f64, stage_without_gate: i32) -> i64:
        work: i64 = search.stride_on() if search.walked < reach else 0
        if work == 0:
            self.load, self.standstill, self.queuing = 0, INFINITY, []
            self._enter(stage_without_gate if search.width == INFINITY else self.stage + 1)
        return work

    @kernel(gil=True)
    def _count(self) -> i64:
        if self.cursor < self.roster.slot_count:
            self.cursor += SLOTS_A_SLICE
            gate = self.jam.gate if self.stage == COUNTING_JAM else self.other.gate
            return self._count_some(gate, self.cursor - SLOTS_A_SLICE)
        if self.stage == COUNTING_JAM:
            self._weigh_jam()
        else:
            self._enter(SENDING)
        return 0

    @kernel(gil=True)
    def _weigh_jam(self) -> None:
        slot: i32
        for slot, _ in self.queuing:
            self.roster.errands[slot].calm_spells = CALM_SPELLS
        self.jam_load = self.load
        self.delay = max(
            GATE_TIME * self.load / self.jam.width, STANDSTILL_WEIGHT * self.standstill
        )
        if not self.queuing or self.delay < 2 * LEAST_TIME_SAVED * self.radius:
            self._enter(CONCLUDED)
            return
        self.field = field_on(self.tariff, self.radius)
        self.field.aim_past(self.jam.past, self.jam.gate)
        self._enter(FLOODING)

    @kernel(gil=True)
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

    @kernel(gil=True)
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

    @kernel(gil=True)
    def _spread(self) -> i64:
        allowance: Budget = Budget(0)
        if self.field.known < self.delay + self._direct(self.jam.past) + QUEUE_REACH * self.radius:
            self.field.spread_a_little(allowance)
        else:
            self._enter(OFFERING)
        return -allowance.work_left

    @kernel(gil=True)
    def _direct(self, point: Vec) -> f64:
        """The way through the gate, if nobody else were there."""
        middle = middle_of(self.jam.gate)
        return distance(point, middle) + distance(middle, self.jam.past)

    @kernel(gil=True)
    def _is_free_to_go(self, slot: i32, number: i64) -> Bool:
        walker, progress = self.roster.walkers[slot], self.roster.progress[slot]
        is_alike: Bool = walker.realm == self.realm and walker.radius <= self.radius
        return (
            self.roster.errands[slot].number == number
            and walker.state in (MOVING, BLOCKED)
            and is_alike
            and may_be_diverted(walker.course, cython.address(progress))
        )

    @kernel(gil=True)
    def _make_offer(self, slot: i32, number: i64, offers: list[Any]) -> None:
        point = self.roster.walkers[slot].position
        if self._is_free_to_go(slot, number):
            cost = cost_at(self.field, self.surveyor, self.scratch, point)
            if self._direct(point) < cost < INFINITY:
                offers.append((cost - self._direct(point), cost, slot, number))

    @kernel(gil=True)
    def _offer_next(self) -> i64:
        if self.cursor < len(self.queuing):
            slot, number = self.queuing[self.cursor]
            self._make_offer(slot, number, self.offers)
            self.cursor += 1
            return 2
        self._enter(CONCLUDED)
        if self.offers:
            self.offers.sort()
            point = self.roster.walkers[cython.cast(i32, self.offers[0][2])].position
            self.other = self._gate_search(self.surveyor.locate(point, point))
            self.other.field = self.field
            self._enter(CONCLUDED if self.other.spot.cell == NOWHERE else SCOUTING_OTHER)
        return 0

    @kernel(gil=True)
    def _send_next(self) -> i64:
        """Send them, from the one who loses least, for as long as the next would gain by it."""
        slot: i32
        extra, cost, slot, number = self.offers[self.cursor]
        passage, soonest = self.jam.left_at - self.jam.entered_at, self.offers[0][1]
        waiting = max(cost - extra, self.delay * (1 - self.moved / self.jam_load) + passage)
        going = max(cost, soonest + TURNING_GATE_TIME * (self.load + self.moved) / self.other.width)
        if going + LEAST_TIME_SAVED * self.radius < waiting and self._is_free_to_go(slot, number):
            most_extra = self.offers[len(self.offers) - 1][0]
            self._send(slot, most_extra / 2 + self._direct(middle_of(self.jam.gate)))
            self.moved += self.roster.walkers[slot].radius * self.roster.walkers[slot].radius
        self.cursor += 1
        if self.cursor == len(self.offers):
            self._enter(CONCLUDED)
        return 4

    @kernel(gil=True)
    def _send(self, slot: i32, rejoins_at: f64) -> None:
        if rejoins_at < LEAST_REJOINING * self.radius:
            return  # so small a way round is the work of avoidance, and its end could be missed
        if self.field.covers(self.courses.follower.spot(slot), self.surveyor):
            self.roster.want(slot, WANTS_NOTHING)
            self.courses.start_field(slot, self.field)
            progress = cython.address(self.roster.progress[slot])
            progress.rejoins_at = rejoins_at
            progress.convoy = progress.convoy or DIVERTED
            self.roster.walkers[slot].state = MOVING


@kernel(inline=True)
def may_be_diverted(course: i32, progress: Pointer[Progress]) -> Bool:
    has_fixed_goal: Bool = course in (BY_PATH, BY_FIELD) and progress.stop_distance >= 0
    return has_fixed_goal and progress.rejoins_at == 0
