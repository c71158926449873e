"""Everything about a world's agents, in arrays of slots that are reused after a removal."""

from collections import deque
from typing import Any, Final

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.places import as_place
from navkit.geometry.records import FLAT, Place, Vec
from navkit.geometry.vectors import scale, unit
from navkit.native import INFINITY, Bool, Ints, Readable, f64, i32, i64, kernel, reserve
from navkit.space.ground import Ground
from navkit.space.path_search import PathSearch
from navkit.space.queries import Queries
from navkit.space.records import NOWHERE, Spot
from navkit.steering.realms import Realms
from navkit.steering.records import (
    ALL_LAYERS,
    ARRIVED,
    AWAKE,
    AWAY,
    BLOCKED,
    CONTROLLED,
    HOLDS,
    IDLE,
    LIMITED,
    MOVING,
    NO_COURSE,
    NO_PATH,
    ON_LINK,
    PLANNING,
    QUEUED,
    RANKED,
    REMOVED,
    ROOTED,
    STRANDED,
    WANTS_NOTHING,
    WANTS_PATH,
    ErrandArray,
    ProgressArray,
    TraitsArray,
    WalkerArray,
)

USUAL_TERMS: Final[tuple[Any, ...]] = ((), 0.0)  # the `Tariff.terms` of most agents


@kernel
class Roster:
    ground: Ground
    realms: Realms
    walkers: WalkerArray
    progress: ProgressArray
    errands: ErrandArray
    traits: TraitsArray
    tiles: Ints  # where each sleeps, or AWAKE or AWAY
    paths: list[Any]
    detours: list[Any]
    fields: list[Any]
    parties: list[Any]
    later_orders: dict[int, Any]  # a queue for each slot that has any
    links_in_use: dict[int, Any]  # by the slot that is on it
    slot_count: i32
    free_slots: IntList
    last_serial: Readable[i64]
    turnover: Readable[i64]  # grows whenever anybody comes or goes
    largest_ever: f64
    steps: i64
    queue: Any  # slots that want a path or a detour
    wanting: i32  # how many of them still do
    events: list[tuple[int, int, int]]  # slot, serial and the state entered
    changes: list[Any]  # of the map, which `catch_up` has yet to follow; see `Upkeep`
    catch_up: Any

    def __init__(self, queries: Queries) -> None:
        self.ground, self.realms = queries.ground, Realms(queries)
        self.walkers, self.progress = zeroed("Walker", 16), zeroed("Progress", 16)
        self.errands, self.traits = zeroed("Errand", 16), zeroed("Traits", 16)
        self.tiles = zeroed("i32", 16)
        self.paths, self.detours, self.fields, self.parties = [], [], [], []
        self.later_orders, self.links_in_use, self.events = {}, {}, []
        self.free_slots = IntList()
        self.queue = deque()

    @property
    def table(self) -> Any:
        """The walkers as a NumPy record array, good until the next is added."""
        return self.walkers.base[: self.slot_count]

    @property
    def count(self) -> int:
        return self.slot_count - self.free_slots.count

    @property
    def all_serials(self) -> Any:
        """Of every slot that there has ever been; 0 where it is free."""
        return self.walkers.base["serial"]

    @property
    def traits_table(self) -> Any:
        """Likewise. Follow a change with `note_quirks`."""
        return self.traits.base[: self.slot_count]

    @kernel(gil=True)
    def realm_for(self, costs: Any, radius: f64) -> i32:
        self.follow_map()
        if costs is None and radius <= self.ground.widest_radius:
            number = self.realms.numbers.get(USUAL_TERMS)
            if number is not None:
                return number
        return self.realms.number_of(costs, radius, self._realms_in_use)

    @kernel(gil=True)
    def realms_for(self, costs: Any, radii: Any) -> Any:
        """A grid has one ground for bodies that fit in a cell, and another for the rest."""
        narrow, widest = self.realm_for(costs, 0), self.realm_for(costs, radii.max(initial=0))
        return np.where(radii > self.ground.widest_radius, widest, narrow).astype(np.int32)

    def _realms_in_use(self) -> Any:
        return self.table["realm"][self.table["serial"] != 0].tolist()

    @kernel(public=True)
    def follow_map(self) -> None:
        """Call before using any agent's cell."""
        self.ground.settle()
        if self.is_behind():
            self.catch_up()

    @kernel(gil=True)
    def is_behind(self) -> Bool:
        return self.realms.version != self.ground.version or len(self.changes) > 0

    def set_costs(self, slots: Ints, costs: Any) -> None:
        realms: Ints = self.realms_for(costs, self.table["radius"][slots.base])
        for index in range(slots.shape[0]):
            if self.walkers[slots[index]].realm != realms[index]:
                self._move_to_realm(slots[index], realms[index])

    @kernel(gil=True)
    def _move_to_realm(self, slot: i32, realm: i32) -> None:
        walker = cython.address(self.walkers[slot])
        walker.realm = realm
        if not (walker.state == ON_LINK or walker.quirks & CONTROLLED):
            self.put_near(slot, self.whereabouts(slot))
        if self.is_under_way(slot):
            if walker.state != ON_LINK:
                self.rest(slot, IDLE)
            self.replan(slot)

    @kernel(gil=True)
    def is_under_way(self, slot: i32) -> Bool:
        if self.walkers[slot].state == ON_LINK:
            return self.errands[slot].after_link != IDLE
        return self.walkers[slot].state in (PLANNING, MOVING, BLOCKED)

    @kernel(gil=True)
    def _room_for(self, place: Place, toward: Vec, radius: f64, realm: i32) -> Spot:
        ground = self.realms.tariff(realm).ground
        search: PathSearch = ground.borrow_search()
        spot = search.stand(place, toward, ground.felt_radius(radius))
        ground.give_back(search)
        return spot

    @kernel(gil=True)
    def put_near(self, slot: i32, place: Place) -> None:
        """If its costs leave it no room anywhere, it stays at the point and cannot move."""
        walker = cython.address(self.walkers[slot])
        spot = self._room_for(place, walker.position, walker.radius, walker.realm)
        self.traits[slot].footing.height = place.height
        self.put(slot, Spot(place.point if spot.cell == NOWHERE else spot.point, spot.cell))

    @kernel(gil=True)
    def stand(self, place: Place, toward: Vec, radius: f64, realm: i32) -> Spot:
        spot = self._room_for(place, toward, radius, realm)
        if spot.cell == NOWHERE:
            raise InputError(f"an agent of radius {radius:g} fits nowhere on this map")
        return spot

    @kernel(gil=True)
    def make_room(self, count: i64) -> None:
        reserve(self.walkers, count)
        reserve(self.progress, count)
        reserve(self.errands, count)
        reserve(self.traits, count)
        reserve(self.tiles, count)

    @kernel(gil=True)
    def put(self, slot: i32, spot: Spot) -> None:
        walker = cython.address(self.walkers[slot])
        walker.position = walker.located = spot.point
        if self.ground.up != FLAT and spot.cell != NOWHERE:
            ground = self.realms.tariff(walker.realm).ground
            search: PathSearch = ground.borrow_search()
            self.traits[slot].footing = search.surveyor.footing(spot)
            ground.give_back(search)
        walker.cell, walker.room, walker.quiet_steps = spot.cell, 0, 0
        walker.quirks = walker.quirks & ~STRANDED | (STRANDED if spot.cell == NOWHERE else 0)
        self.wake(slot)

    @kernel(gil=True)
    def whereabouts(self, slot: i32) -> Place:
        return Place(self.walkers[slot].position, self.traits[slot].footing.height)

    @kernel(gil=True)
    def goal(self, slot: i32) -> Place:
        return Place(self.errands[slot].goal, self.errands[slot].goal_height)

    @kernel(gil=True)
    def true_goal(self, slot: i32) -> Place:
        errand = cython.address(self.errands[slot])
        if errand.stopped_short:
            return Place(errand.aimed_at, errand.aimed_height)
        return self.goal(slot)

    @kernel(gil=True)
    def set_goal(self, slot: i32, goal: Place) -> None:
        self.errands[slot].goal, self.errands[slot].goal_height = goal.point, goal.height

    @kernel(gil=True)
    def wake(self, slot: i32) -> None:
        self.tiles[slot] = AWAY if self.walkers[slot].state in (ON_LINK, REMOVED) else AWAKE

    @kernel(gil=True)
    def note_quirks(self, slot: i32) -> None:
        walker, traits = cython.address(self.walkers[slot]), cython.address(self.traits[slot])
        if walker.quirks & CONTROLLED and not traits.controlled:
            self.put_near(slot, self.whereabouts(slot))
        elif not walker.quirks & CONTROLLED:
            traits.moved_from = walker.position
        walker.quirks &= HOLDS | STRANDED
        walker.quirks |= CONTROLLED if traits.controlled else 0
        walker.quirks |= ROOTED if walker.max_speed == 0 else 0
        if traits.priority != 0 or traits.layers != 1 or traits.avoids != ALL_LAYERS:
            walker.quirks |= RANKED
        if min(traits.max_acceleration, traits.max_turn_rate) < INFINITY:
            walker.quirks |= LIMITED
        walker.heading = scale(
            unit(walker.heading), 1.0 if walker.quirks & LIMITED else walker.radius / 2
        )
        self.wake(slot)

    @kernel(public=True)
    def is_alive(self, slot: i32, serial: i64) -> Bool:
        return 0 <= slot < self.slot_count and self.walkers[slot].serial == serial

    @kernel(public=True)
    def living(self, slot: i32, serial: i64) -> i32:
        if not self.is_alive(slot, serial):
            raise InputError("this agent has been removed from its world")
        return slot

    def remove_all(self, slots: Ints) -> None:
        for index in range(slots.shape[0]):
            self.remove(slots[index])

    @kernel(gil=True)
    def remove(self, slot: i32) -> None:
        self.forget_orders(slot)
        self.rest(slot, REMOVED)
        if self.links_in_use:
            self.links_in_use.pop(slot, None)
        self.paths[slot] = None
        self.walkers[slot].serial, self.turnover = 0, self.turnover + 1
        self.free_slots.push(slot)

    @kernel(gil=True)
    def forget_orders(self, slot: i32) -> None:
        self.errands[slot].number += 1
        self.parties[slot] = None
        self.walkers[slot].quirks &= ~HOLDS
        if self.later_orders:
            self.later_orders.pop(slot, None)

    @kernel(gil=True)
    def drop_course(self, slot: i32) -> None:
        self.walkers[slot].course = NO_COURSE
        self.detours[slot] = self.fields[slot] = None

    @kernel(gil=True)
    def rest(self, slot: i32, state: i32) -> None:
        self.want(slot, WANTS_NOTHING)
        self.errands[slot].rests += 1
        self.drop_course(slot)
        if not self.walkers[slot].quirks & LIMITED:
            self.walkers[slot].velocity = Vec(0, 0)
        self.enter(slot, state)
        self.wake(slot)

    @kernel(gil=True)
    def enter(self, slot: i32, state: i32) -> None:
        self.walkers[slot].state = state
        if state in (ON_LINK, ARRIVED, BLOCKED, NO_PATH):
            self.events.append((slot, self.walkers[slot].serial, state))

    @kernel(gil=True)
    def replan(self, slot: i32) -> None:
        """Ask for a new way to the goal. It keeps to any old one meanwhile."""
        if self.walkers[slot].state == ON_LINK:
            self.errands[slot].after_link = PLANNING
            return
        if self.walkers[slot].course == NO_COURSE:
            self.paths[slot] = None
        self.walkers[slot].state = PLANNING
        self.want(slot, WANTS_PATH)

    @kernel(gil=True)
    def want(self, slot: i32, wish: i32) -> None:
        """Replace what the agent waits for. It keeps any place that it has in the queue."""
        before = self.errands[slot].wants
        self.wanting += (wish != WANTS_NOTHING) - (before & ~QUEUED != WANTS_NOTHING)
        self.errands[slot].wants = wish | (before & QUEUED)
        if wish != WANTS_NOTHING and not before & QUEUED:
            self.errands[slot].wants |= QUEUED
            self.queue.append(slot)

    @kernel(gil=True)
    def take_up(self, slot: i32, goal: Place, terms: Any) -> None:
        """Start on an order. The terms are its party, gathering and stopping distance."""
        errand, progress = cython.address(self.errands[slot]), cython.address(self.progress[slot])
        self.parties[slot], gathering, progress.stop_distance = terms
        progress.speed_limit = INFINITY
        progress.goes_on = len(self.later_orders) > 0 and slot in self.later_orders
        errand.goal = errand.aimed_at = goal.point
        errand.goal_height = errand.aimed_height = goal.height
        errand.number, errand.stopped_short = errand.number + 1, 0
        errand.calm_spells = 2  # a hold-up may pass by itself
        self.gather(slot, gathering)
        self.replan(slot)

    @kernel(gil=True)
    def gather(self, slot: i32, gathering: f64) -> None:
        goal, progress = self.errands[slot].goal, cython.address(self.progress[slot])
        progress.gathering = gathering
        progress.convoy = hash((goal.x, goal.y)) & 0x7FFFFFFF | 1 if gathering > 0 else 0

    @kernel(gil=True)
    def take_up_next(self, slot: i32) -> Bool:
        if slot not in self.later_orders:
            return False
        goal, terms = self.later_orders[slot].popleft()
        if not self.later_orders[slot]:
            del self.later_orders[slot]
        self.drop_course(slot)
        self.errands[slot].rests += 1
        convoy = self.progress[slot].convoy
        self.take_up(slot, as_place(goal, "goal", self.ground.up), terms)
        if convoy != 0 and self.progress[slot].convoy != 0:
            self.progress[slot].convoy = convoy  # those still behind it are no strangers
        return True

    def take_events(self) -> list[tuple[int, int, int]]:
        events, self.events = self.events, []
        return events
