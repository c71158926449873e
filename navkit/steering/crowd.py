"""One step of all the agents: follow, avoid, keep out of walls, resolve contacts, take stock."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.records import FLAT
from navkit.geometry.vectors import add, limited, sub
from navkit.native import Bool, f64, i32, i64, kernel, perf_counter
from navkit.steering.activity import Activity
from navkit.steering.body_grid import BodyGrid
from navkit.steering.contacts import DEEPEST_OVERLAP, IGNORED_OVERLAP, Contacts
from navkit.steering.crew import Crew
from navkit.steering.orders import Orders
from navkit.steering.pilot import SHOVE
from navkit.steering.records import (
    ARRIVE,
    AWAKE,
    BLOCKED,
    ENTER_LINK,
    MOVING,
    NO_COURSE,
    PASS_WAYPOINT,
    QUEUED,
    RANKED,
    REJOIN,
    REPORT_BLOCKED,
    SEEK_DETOUR,
    SEEK_DIVERSION,
    UNYIELDING,
    WANTS_BYPASS,
    WANTS_DETOUR,
    WANTS_DIVERSION,
    WANTS_NOTHING,
)
from navkit.steering.roster import Roster
from navkit.steering.shift import Shift, revised

CELL_SIZE = 5.0  # in radii
PUSH_ROUNDS = 14
SMALLEST_SHIFT = 1000  # fewer bodies are not worth waking a thread for


@kernel
class Crowd:
    roster: Roster
    orders: Orders
    activity: Activity
    grid: BodyGrid
    contacts: Contacts
    shifts: list[Any]
    on_duty: list[Any]  # those that this step needs
    workers: i32
    crew: Crew
    moves_agents: Bool
    finishing_time: f64  # for one body: all that follows the steering

    def __init__(self, orders: Orders, workers: i32, moves_agents: Bool) -> None:
        self.roster, self.orders = orders.roster, orders
        self.workers, self.moves_agents = workers, moves_agents
        self.crew = Crew(workers - 1)
        self._allocate(16)

    @kernel(public=True)
    def make_room(self) -> None:
        """Call after adding agents, so that a step never has to allocate."""
        capacity = self.activity.slots.shape[0]
        if self.roster.slot_count > capacity:
            self._allocate(max(self.roster.slot_count, 3 * capacity // 2))

    @kernel(gil=True)
    def _allocate(self, capacity: i32) -> None:
        self.activity, self.grid = Activity(self.roster, capacity), BodyGrid(capacity)
        self.contacts = Contacts(self.grid)
        self.shifts = [
            Shift(self.activity, self.contacts, self.moves_agents)
            for _ in range(self._shifts_for(capacity))
        ]

    @kernel(gil=True)
    def _shifts_for(self, count: i32) -> i32:
        return max(min(self.workers, count // SMALLEST_SHIFT), 1)

    def step(self, dt: f64, deadline: f64) -> float:
        """Returns the share of walking agents whose avoidance was solved before the deadline."""
        self.make_room()
        self.roster.follow_map()
        self.orders.advance(dt)
        try:
            self.crew.call_in(self._shifts_for(self.activity.count) - 1)  # going by the last step
            return self._step(dt, deadline)
        finally:
            self.crew.dismiss()

    @kernel(gil=True)
    def _step(self, dt: f64, deadline: f64) -> f64:
        self.activity.muster()
        if self.activity.count == 0:
            return 1
        self.roster.steps += 1
        self._sort()
        self._share_out(dt, deadline - self.finishing_time * self.activity.count)
        self.crew.run(Shift.describe, self.on_duty)
        self.crew.run(Shift.steer, self.on_duty)
        began = perf_counter()
        self._resolve_contacts(dt)
        self.crew.run(Shift.move, self.on_duty)
        walking = coasted = 0
        shift: Shift
        for shift in self.on_duty:
            self._do_chores(shift.stocktaking.chores)
            walking, coasted = walking + shift.walking, coasted + shift.coasted
        took = (perf_counter() - began) / self.activity.count
        self.finishing_time = revised(self.finishing_time, took)
        return 1 - coasted / cython.cast(f64, max(walking, 1))

    def constraints(self, slot: i32, serial: i64) -> list[tuple[float, float, float]]:
        quirks = self.roster.walkers[self.roster.living(slot, serial)].quirks
        if not (quirks & UNYIELDING or self.roster.is_behind()):
            for index in range(self.activity.count if self.roster.tiles[slot] == AWAKE else 0):
                if self.grid.bodies[index].slot == slot:
                    return cython.cast(Shift, self.shifts[0]).pilot.planes_of(index)
        return []

    @kernel(gil=True)
    def _sort(self) -> None:
        activity = self.activity
        cell_size = CELL_SIZE * activity.total_radius / activity.count
        self.grid.sort(activity.positions, activity.count, cell_size, 2 * activity.smallest)
        self.grid.largest = activity.largest
        self.grid.has_floors = self.roster.ground.up != FLAT
        self.grid.floor_reach = self.roster.ground.floor_reach
        self.grid.is_ranked = activity.quirks & (RANKED | UNYIELDING) != 0
        self.grid.has_layers = activity.quirks & RANKED != 0

    @kernel(gil=True)
    def _share_out(self, dt: f64, deadline: f64) -> None:
        count: i64 = self.activity.count
        parts: i64 = self._shifts_for(count)
        self.on_duty = self.shifts[:parts]
        for part in range(parts):
            shift: Shift = self.on_duty[part]
            shift.first, shift.stop = count * part // parts, count * (part + 1) // parts
            shift.dt, shift.deadline = dt, deadline

    @kernel(gil=True)
    def _resolve_contacts(self, dt: f64) -> None:
        self.contacts.pairs.count = 0
        shift: Shift
        for shift in self.on_duty:
            self.contacts.take_pairs(shift.pilot.pairs)
        self.contacts.pick_close_pairs()
        ignored = IGNORED_OVERLAP
        for _ in range(PUSH_ROUNDS):
            if not self.contacts.push_apart(ignored):
                break
            self.contacts.push_apart(ignored)
            ignored = DEEPEST_OVERLAP / 3  # the rest can wait for the next step
            while self.contacts.pushed.count > 0:
                index = self.contacts.take_pushed()
                body = cython.address(self.grid.bodies[index])
                step = sub(self.contacts.ends[index], body.position)
                step = limited(step, SHOVE * body.max_speed * dt)
                self.contacts.ends[index] = add(body.position, step)
                shift.pilot.keep_out_of_walls(index)
        while self.contacts.hold_back():
            pass

    @kernel(gil=True)
    def _do_chores(self, chores: IntList) -> None:
        for index in range(0, chores.count, 2):
            slot, chore = chores.items[index], chores.items[index + 1]
            if (
                chore in (PASS_WAYPOINT, ENTER_LINK)
                and self.roster.walkers[slot].course == NO_COURSE
            ):
                continue  # an earlier chore has ended its walk
            if chore == PASS_WAYPOINT:
                self.orders.courses.pass_waypoints(slot)
            elif chore == ENTER_LINK:
                self.orders.crossings.begin(slot)
            elif chore == ARRIVE:
                self.orders.courses.arrive(slot)
            elif chore == REJOIN:
                self.orders.courses.rejoin(slot)
            elif chore == SEEK_DIVERSION:
                if self.roster.errands[slot].wants & ~QUEUED == WANTS_NOTHING:
                    self.roster.want(slot, WANTS_DIVERSION)
            elif chore == REPORT_BLOCKED:
                if self.roster.walkers[slot].state == MOVING:
                    self.roster.enter(slot, BLOCKED)
            else:
                self.orders.courses.seek(
                    slot, WANTS_DETOUR if chore == SEEK_DETOUR else WANTS_BYPASS
                )
        chores.count = 0
