"""Everything about a world's agents, in arrays of slots that are reused after a removal."""

from collections import deque
from typing import Any

import cython

from navkit.errors import InputError

if not cython.compiled:
    from navkit.geometry.arrays import IntList, as_vecs, doubled, zeroed
    from navkit.geometry.records import Vec, VecArray
    from navkit.geometry.scalars import LARGEST, as_number, as_vec
    from navkit.geometry.vectors import distance, same
    from navkit.native import Bool, Floats, Ints, check_signals, f64, i32, i64
    from navkit.space.ground import Ground
    from navkit.space.path import Path
    from navkit.space.path_search import PathSearch
    from navkit.space.records import NOWHERE
    from navkit.steering.records import (
        ARRIVED,
        BLOCKED,
        IDLE,
        MOST_AGENTS,
        MOVING,
        NO_PATH,
        ON_LINK,
        PLANNING,
        QUEUED,
        REMOVED,
        WANTS_NOTHING,
        WANTS_PATH,
        ProgressArray,
        Walker,
        WalkerArray,
    )


# Pushed further than this many radii from where it arrived, an agent obeys the same order again.
JOSTLE_ALONE = cython.declare(f64, 0.05)
JOSTLE_IN_CROWD = cython.declare(f64, 4)


@cython.final
@cython.cclass
class Roster:
    ground: Ground
    walkers: WalkerArray
    progress: ProgressArray
    paths: list[Any]
    detours: list[Any]
    slot_count: i32
    free_slots: IntList
    last_serial: i64
    queue: Any  # slots that want a path or a detour
    wanting: i32  # how many of them still do
    events: list[tuple[int, int, int]]  # slot, serial and the state entered
    is_still: Bool  # nothing moved in the last step, and nothing has changed since

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.walkers = zeroed("Walker", 16)
        self.progress = zeroed("Progress", 16)
        self.paths, self.detours, self.events = [], [], []
        self.free_slots = IntList()
        self.queue = deque()

    @property
    def removals(self) -> int:
        return self.last_serial - self.slot_count + self.free_slots.count

    @property
    def table(self) -> Any:
        """The walkers as a NumPy record array, good until the next is added."""
        return self.walkers.base[: self.slot_count]

    def add_one(self, position: Any, radius: Any, max_speed: Any) -> tuple[int, int]:
        """Returns the slot and the serial."""
        point, size = as_vec(position, "position"), as_number(radius, "radius", -LARGEST)
        if size <= 0:
            raise InputError(f"radius must be above zero, not {size}")
        walker = self._new_walker(point, size, as_number(max_speed, "max_speed"))
        self._check_room(1)
        return self._enlist(walker), self.last_serial

    def add(self, positions: Any, radii: Floats, max_speeds: Floats) -> Any:
        """Returns the slots. If any body fits nowhere, none is added."""
        points: VecArray = as_vecs(positions)
        self._check_room(points.shape[0])
        fresh: WalkerArray = zeroed("Walker", points.shape[0])
        for index in range(points.shape[0]):
            fresh[index] = self._new_walker(points[index], radii[index], max_speeds[index])
            check_signals()
        slots: Ints = zeroed("i32", points.shape[0])
        for index in range(points.shape[0]):
            slots[index] = self._enlist(fresh[index])
        return slots.base

    @cython.cfunc
    def _check_room(self, count: i64) -> cython.void:
        if self.slot_count - self.free_slots.count + count > MOST_AGENTS:
            raise InputError(f"a world holds at most {MOST_AGENTS:,} agents")

    @cython.cfunc
    def _new_walker(self, point: Vec, radius: f64, max_speed: f64) -> Walker:
        search: PathSearch = self.ground.borrow_search()
        spot = search.stand(point, point, self.ground.felt_radius(radius))
        self.ground.give_back(search)
        if spot.cell == NOWHERE:
            raise InputError(f"an agent of radius {radius:g} fits nowhere on this map")
        return Walker(
            spot.point, Vec(0, 0), radius, max_speed, 0, 0, spot.point, spot.cell, IDLE, 0, 0
        )

    @cython.cfunc
    def _enlist(self, walker: Walker) -> i32:
        slot = self._free_slot()
        self.last_serial += 1
        walker.serial = self.last_serial
        self.walkers[slot] = walker
        self.is_still = False
        return slot

    @cython.cfunc
    def _free_slot(self) -> i32:
        if self.free_slots.count > 0:
            return self.free_slots.pop()
        if self.slot_count == self.walkers.shape[0]:
            self.walkers = doubled(self.walkers.base)
            self.progress = doubled(self.progress.base)
        self.paths.append(None)
        self.detours.append(None)
        self.slot_count += 1
        return self.slot_count - 1

    @cython.ccall
    def is_alive(self, slot: i32, serial: i64) -> Bool:
        return 0 <= slot < self.slot_count and self.walkers[slot].serial == serial

    @cython.cfunc
    def _living(self, slot: i32, serial: i64) -> i32:
        if not self.is_alive(slot, serial):
            raise InputError("this agent has been removed from its world")
        return slot

    def position(self, slot: i32, serial: i64) -> tuple[float, float]:
        point = self.walkers[self._living(slot, serial)].position
        return point.x, point.y

    def velocity(self, slot: i32, serial: i64) -> tuple[float, float]:
        velocity = self.walkers[self._living(slot, serial)].velocity
        return velocity.x, velocity.y

    def state(self, slot: i32, serial: i64) -> int:
        return self.walkers[self._living(slot, serial)].state

    def radius(self, slot: i32, serial: i64) -> float:
        return self.walkers[self._living(slot, serial)].radius

    def max_speed(self, slot: i32, serial: i64) -> float:
        return self.walkers[self._living(slot, serial)].max_speed

    def set_max_speed(self, slot: i32, serial: i64, speed: Any) -> None:
        self.walkers[self._living(slot, serial)].max_speed = as_number(speed, "max_speed")
        self.is_still = False

    def path(self, slot: i32, serial: i64) -> Any:
        return self.paths[self._living(slot, serial)]

    def send(self, slot: i32, serial: i64, goal: Any) -> None:
        self._send(self._living(slot, serial), as_vec(goal, "goal"), 0)

    def send_all(self, slots: Ints, goals: Any, gathering: f64) -> None:
        points: VecArray = as_vecs(goals)
        for index in range(slots.shape[0]):
            self._send(slots[index], points[index], gathering)

    @cython.cfunc
    def _send(self, slot: i32, goal: Vec, gathering: f64) -> cython.void:
        state = self.walkers[slot].state
        if self._has_order(slot, goal):
            return  # games repeat an order for as long as a button is held
        self.progress[slot].goal, self.progress[slot].gathering = goal, gathering
        if state == ON_LINK:
            self.progress[slot].after_link = PLANNING
            return
        if state not in (PLANNING, MOVING, BLOCKED):
            self.paths[slot] = None
        self.walkers[slot].state = PLANNING
        self.want(slot, WANTS_PATH)

    @cython.cfunc
    def _has_order(self, slot: i32, goal: Vec) -> Bool:
        """Whether it is on its way to this goal, or still where that order brought it."""
        walker, progress = cython.address(self.walkers[slot]), cython.address(self.progress[slot])
        state = progress.after_link if walker.state == ON_LINK else walker.state
        if state == IDLE or not same(goal, progress.goal):
            return False
        jostle = (JOSTLE_IN_CROWD if progress.crowd_reach > 0 else JOSTLE_ALONE) * walker.radius
        is_resting: Bool = walker.state in (ARRIVED, NO_PATH)
        return not is_resting or distance(walker.position, progress.target) <= jostle

    def stop(self, slot: i32, serial: i64) -> None:
        if self.walkers[self._living(slot, serial)].state == ON_LINK:
            self.progress[slot].after_link = IDLE
        else:
            self.rest(slot, IDLE)
            self.paths[slot] = None

    def link(self, slot: i32, serial: i64) -> Any:
        if self.walkers[self._living(slot, serial)].state != ON_LINK:
            return None
        return cython.cast(Path, self.paths[slot]).link(self.progress[slot].links_crossed)

    def remove(self, slot: i32, serial: i64) -> None:
        self.rest(self._living(slot, serial), REMOVED)
        self.paths[slot] = None
        self.walkers[slot].serial = 0
        self.free_slots.push(slot)

    @cython.cfunc
    def rest(self, slot: i32, state: i32) -> cython.void:
        self.want(slot, WANTS_NOTHING)
        self.progress[slot].rests += 1
        self.detours[slot] = None
        self.walkers[slot].velocity = Vec(0, 0)
        self.enter(slot, state)

    @cython.cfunc
    def enter(self, slot: i32, state: i32) -> cython.void:
        self.walkers[slot].state = state
        if state in (ON_LINK, ARRIVED, BLOCKED, NO_PATH):
            self.events.append((slot, self.walkers[slot].serial, state))

    @cython.cfunc
    def want(self, slot: i32, wish: i32) -> cython.void:
        """Replace what the agent waits for. It keeps any place that it has in the queue."""
        before = self.progress[slot].wants
        self.wanting += (wish != WANTS_NOTHING) - (before & ~QUEUED != WANTS_NOTHING)
        self.progress[slot].wants = wish | (before & QUEUED)
        if wish != WANTS_NOTHING and not before & QUEUED:
            self.progress[slot].wants |= QUEUED
            self.queue.append(slot)

    def take_events(self) -> list[tuple[int, int, int]]:
        events, self.events = self.events, []
        return events
