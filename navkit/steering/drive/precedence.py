"""Decides which of two cars waits where their lanes meet, and sets its stop line.

A car is *in* another's lane if it can no longer stop short of it. One that is not in waits for one
that is. If neither is, the higher priority goes first, and then the one that is nearer. If both
are, each stops short of the stretch that the other needs for braking. Following is a case of the
first rule, since the leader is in the follower's lane.

A car that has to wait does so short of any lane that it would stand across, which keeps junctions
and narrow streets clear.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown, extents_overlap
from navkit.geometry.vectors import distance, dot, norm
from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.drive.fleet import Fleet
from navkit.steering.drive.lanes import CarLanes
from navkit.steering.drive.records import CLEARANCE, Lane, Meeting
from navkit.steering.pool import AgentPool
from navkit.steering.records import NOBODY

ALONGSIDE = 0.7  # the cosine between two lanes of which one follows the other
TURNING_OFF = 0.5  # in turning radii: the room that a car which cannot reverse keeps besides
KEPT_POINTS = 8  # beyond a meeting: another car's wider berth may still set an earlier stop line
ONCOMING = -0.6  # the cosine between two lanes that meet head-on


@kernel
class Precedence:
    """`review` leaves its findings in the attributes below."""

    fleet: Fleet
    pool: AgentPool
    lanes: CarLanes
    grid: BodyGrid  # of the step
    blocker: i32  # the slot of the car that sets the stop line, or NOBODY
    stop_line: f64
    is_oncoming: Bool  # the blocker comes the other way, and this car is the one to leave its track
    is_in_the_way: Bool  # the blocker's body or its braking stretch is on this car's lane
    follows: Bool  # the blocker drives on ahead, so that the stop line will not stay
    crossings: IntList  # pairs of a lane that the car may enter first, and its own point there

    def __init__(self, lanes: CarLanes) -> None:
        self.fleet, self.pool, self.lanes = lanes.fleet, lanes.pool, lanes
        self.crossings = IntList()

    @kernel(gil=True)
    def review(self, index: i32) -> None:
        lane = self.lanes.items[index]  # a copy, which is cut short as the stop line comes nearer
        own = cython.address(lane)
        self.blocker, self.stop_line = NOBODY, INFINITY
        self.crossings.count = 0
        for number in range(self.lanes.find_near(index)):
            its = self.lanes.lane(self.lanes.near(number))
            apart = self._apart(own, its)
            if extents_overlap(extent_grown(own.box, apart), its.box) and self._minds(own, its):
                self._weigh(own, self.lanes.lane(index), self.lanes.near(number), apart)
        must_wait: Bool = self.blocker != NOBODY and not self.follows
        if must_wait and self.fleet.cars[own.slot].pressing_left <= 0:
            while self._keep_off_crossings(index):
                pass

    @kernel(gil=True)
    def halt_for(self, slot: i32, blocker: i32) -> None:
        """After `review`: have the car brake at once, and look for a way round the other."""
        self.is_oncoming = self.is_oncoming and blocker == self.blocker
        self.blocker, self.stop_line = blocker, self.fleet.cars[slot].stop_point
        self.is_in_the_way = True

    @kernel(gil=True)
    def _keep_off_crossings(self, index: i32) -> Bool:
        """Draw the stop line back if the car would wait on another's lane. Returns whether so."""
        lanes, waiting = self.lanes, self.lanes.items[index]
        own = lanes.lane(index)
        while (
            waiting.first + 1 < waiting.stop and lanes.points[waiting.first].along < self.stop_line
        ):
            waiting.first += 1
        waiting.stop = waiting.first + 1
        for place in range(0, self.crossings.count, 2):
            its, entry = lanes.lane(self.crossings.items[place]), self.crossings.items[place + 1]
            apart, stop_line = self._apart(own, its), lanes.line_before(own, entry)
            if stop_line >= self.stop_line:
                continue
            meeting = lanes.meeting(cython.address(waiting), waiting.first, its, its.stop, apart)
            if meeting.own != NOBODY:
                self.stop_line = stop_line - self.fleet.steering_room(own.slot, its.slot)
                return True
        return False

    @kernel(inline=True)
    def _apart(self, own: Pointer[Lane], its: Pointer[Lane]) -> f64:
        return CLEARANCE * (self.grid.bodies[own.body].radius + self.grid.bodies[its.body].radius)

    @kernel(gil=True)
    def _minds(self, own: Pointer[Lane], its: Pointer[Lane]) -> Bool:
        if self.fleet.slips_through(own.slot, its.slot):
            return False
        return self.pool.params[own.slot].avoids & self.pool.params[its.slot].layers != 0

    @kernel(gil=True)
    def _weigh(self, own: Pointer[Lane], whole: Pointer[Lane], other: i32, apart: f64) -> None:
        """Set the stop line for one other lane. `own` is the part of `whole` that still matters."""
        lanes, its = self.lanes, self.lanes.lane(other)
        here, there = lanes.points[own.first], lanes.points[its.first]
        if fabs(here.height - there.height) <= lanes.floor_reach:  # two that touch may still part
            apart = min(apart, 0.999 * distance(here.point, there.point))
        meeting = lanes.meeting(own, own.first, its, its.stop, apart)
        if meeting.own == NOBODY:
            return
        clash = lanes.meeting(whole, max(meeting.own, own.first + 1), its, its.claimed, apart)
        its_first = lanes.meeting(its, its.first, whole, whole.stop, apart).own
        is_in: Bool = meeting.own < own.claimed
        is_other_in: Bool = its_first < its.claimed
        waits: Bool = not is_in and (
            is_other_in or self._goes_after(own, meeting.own, its, its_first)
        )
        waits = waits and self.fleet.cars[own.slot].pressing_left <= 0
        if not (waits or is_in) and self._cosine(whole, its, meeting) < ALONGSIDE:
            self.crossings.push(other)
            self.crossings.push(meeting.own)
        reason = meeting if waits else clash
        if reason.own == NOBODY:
            return
        cosine = self._cosine(whole, its, reason)
        are_opposed: Bool = cosine < ONCOMING
        stop_line = lanes.line_before(own, reason.own) - self._room(own, its, cosine)
        if are_opposed and is_in and is_other_in and not self.fleet.cars[own.slot].is_making_way:
            stop_line = min(stop_line, self.fleet.cars[own.slot].stop_point)  # to keep its room
        if stop_line < self.stop_line:
            self.blocker, self.stop_line = its.slot, stop_line
            self.follows = (
                cosine > ALONGSIDE
                and self.fleet.cars[its.slot].stop_line > self.lanes.points[its.stop - 1].along
            )
            own.stop = min(reason.own + KEPT_POINTS, own.stop)
            self.is_in_the_way = clash.own != NOBODY
            is_its_turn: Bool = is_in and not (is_other_in and self._gives_way(own.slot, its.slot))
            self.is_oncoming = are_opposed and not is_its_turn

    @kernel(inline=True)
    def _room(self, own: Pointer[Lane], its: Pointer[Lane], cosine: f64) -> f64:
        """How far short of a meeting the car waits."""
        params = cython.address(self.pool.params[own.slot])
        room = self.fleet.steering_room(own.slot, its.slot)
        is_across: Bool = cosine <= ALONGSIDE and its.stop > its.first + 1
        if is_across and not params.reverses:
            room += TURNING_OFF * params.turning_radius
        return room

    @kernel(gil=True)
    def _goes_after(
        self, own: Pointer[Lane], first: i32, its: Pointer[Lane], its_first: i32
    ) -> Bool:
        """For two cars that can both still wait, short of those points."""
        car, other = self.fleet.car(own.slot), self.fleet.car(its.slot)
        if not self._minds(its, own):
            return True
        if other.blocker != own.slot and other.stop_line < self.lanes.points[its_first].along:
            return False  # it waits for somebody else
        if (car.blocker == its.slot) != (other.blocker == own.slot):
            return car.blocker == its.slot  # as was decided before
        priority, rival = self.pool.params[own.slot].priority, self.pool.params[its.slot].priority
        if priority != rival:
            return priority < rival
        run = self.lanes.points[first].along - car.along
        its_run = self.lanes.points[its_first].along - other.along
        return run > its_run or (run == its_run and own.slot > its.slot)

    @kernel(gil=True)
    def _gives_way(self, slot: i32, other: i32) -> Bool:
        """For two cars that are in each other's lanes: whether it is for the first to leave."""
        car, its = self.fleet.car(slot), self.fleet.car(other)
        own, rival = cython.address(self.pool.params[slot]), cython.address(self.pool.params[other])
        if car.is_making_way != its.is_making_way:
            return its.is_making_way != 0
        if car.failures // 2 != its.failures // 2:  # each tries both manoeuvres in its turn
            return car.failures < its.failures
        if own.priority != rival.priority:
            return own.priority < rival.priority
        return slot > other if own.reverses == rival.reverses else own.reverses != 0

    @kernel(inline=True)
    def _cosine(self, own: Pointer[Lane], its: Pointer[Lane], meeting: Meeting) -> f64:
        """Of the angle between the lanes where they meet; 0 if the other car stands."""
        way, its_way = self.lanes.step_at(own, meeting.own), self.lanes.step_at(its, meeting.its)
        lengths = norm(way) * norm(its_way)
        return dot(way, its_way) / lengths if lengths > 0 else 0.0
