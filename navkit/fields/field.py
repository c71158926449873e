"""A flood from the goals outward, which can pause, and answers wherever it has got to."""

import itertools
from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.fields.records import NO_LINK, Gate, Guide
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.geometry.places import as_place, as_places, point_of, points_of
    from navkit.geometry.records import Place, PlaceArray, Vec
    from navkit.native import INFINITY, Bool, Floats, check_signals, f64, i32, i64
    from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget
    from navkit.search.best_first import BestFirst
    from navkit.space.ground import LEAST_RADIUS, Tariff
    from navkit.space.itinerary import FURTHEST_LINK_SHIFT
    from navkit.space.path_search import PathSearch
    from navkit.space.records import NOWHERE, WORK_PER_QUERY, Spot
    from navkit.space.stops import Stops
    from navkit.space.surveyor import Surveyor

FIELD_NUMBERS = itertools.count(1)
WORK_PER_FIELD_SLICE = cython.declare(i64, 128)
SPREAD_MARGIN = cython.declare(f64, 16)  # in radii: how far an agent can be pushed back unnoticed


@cython.cclass
class Field(BestFirst):
    """A kind of map supplies `add_source`, `guide` and the flood. Reading it changes nothing."""

    number: i32
    tariff = cython.declare(Tariff, visibility="readonly")
    radius: f64
    goals: PlaceArray
    head_starts: Floats  # what each goal costs
    furthest_shift: f64  # a goal that has to move further to give a body room is left out
    seeds_far_sides: Bool  # a goal on a thin wall, or in a pinch, is reached from every side
    seeded: i32  # the links and goals that have been placed
    stops: Stops
    blur: f64  # its lines may miss a corner by this much, on the wrong side
    known: f64  # no cost below this will change
    gate: Gate  # no way leads through it, if `has_gate`
    has_gate = cython.declare(Bool, visibility="readonly")
    allowance: Budget
    scratch: IntList
    version = cython.declare(i64, visibility="public")  # of the map. A stale field is not read
    terrain: Any
    # As many slices bring another with the same goals to the same point.
    slices = cython.declare(i64, visibility="readonly")
    # How many before it were voided while somebody waited for them.
    setbacks = cython.declare(i32, visibility="public")

    def __init__(self, tariff: Tariff, radius: f64) -> None:
        BestFirst.__init__(self)
        self.restart()
        self.number, self.tariff = next(FIELD_NUMBERS) & 0x7FFFFFFF, tariff
        self.radius = tariff.ground.felt_radius(radius)
        self.stops, self.allowance, self.scratch = Stops(), Budget(), IntList()
        self.known, self.blur = -INFINITY, LEAST_RADIUS * tariff.ground.tolerance
        self.version, self.terrain = tariff.ground.own().version, tariff.ground.own().terrain()

    @property
    def is_stale(self) -> bool:
        return self.version != self.tariff.ground.own().version

    @property
    def is_renumbered(self) -> bool:
        """Whether the map has come back to this field's version with other names for its parts."""
        return False

    @property
    def recipe(self) -> tuple[Any, Any, float]:
        """What `aim` was given."""
        return (
            points_of(self.goals.base, self.tariff.ground.up),
            self.head_starts.base,
            self.furthest_shift,
        )

    def present_tariff(self) -> Any:
        return self.terrain.renewed(self.tariff)

    def aim(self, goals: Any, head_starts: Floats, furthest_shift: f64) -> None:
        """Call once. The links are those that the map has now."""
        self.goals, self.head_starts = as_places(goals, self.tariff.ground.up), head_starts
        self.furthest_shift = furthest_shift
        # An area's rim, and a flight's head starts, hold for one side only.
        self.seeds_far_sides = (
            self.radius == 0 and furthest_shift == INFINITY and not head_starts.base.any()
        )
        self.seeded = -len(self.tariff.ground.own().links)

    @cython.cfunc
    def aim_past(self, goal: Vec, gate: Gate) -> cython.void:
        """In place of `aim`: lead to the goal on foot, and not through the gate."""
        self.aim(
            np.array([point_of(Place(goal, 0), self.tariff.ground.up)]), zeroed("f64", 1), INFINITY
        )
        self.seeded, self.gate, self.has_gate = 0, gate, True

    @property
    def most_bytes(self) -> int:
        """About how much memory it takes when complete."""
        return 0

    @property
    def body_radius(self) -> float:
        return self.radius

    def blank(self) -> Any:
        """Another for the same ground and body, with no goals yet."""
        return type(self)(self.tariff, self.radius)

    def refuges(self) -> Any:
        """The points at which a flight may end."""
        return points_of(zeroed("Place", 0), self.tariff.ground.up)

    def cell_costs(self) -> Any:
        """As `[row, column]`; None unless it lies on cells."""

    def centers(self, rows: Any, columns: Any) -> Any:
        """Of those cells."""

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_source(self, spot: Spot, cost: f64, link: i32) -> cython.void:
        """A goal, or the entrance of a link that leads to one."""

    @cython.cfunc
    def watch(self, stop: i32) -> cython.void:
        """When the flood gets to that stop's landing, it must call `gains_by`."""

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def guide(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> Guide:
        """For a point, however near to walls. The cost may still fall if it is above `known`."""
        return no_guide(spot.point)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cost(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> f64:
        """That of its `guide`."""
        return self.guide(spot, surveyor, scratch).cost

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def gains_by(self, index: i32, cost: f64, last_stop: i32) -> Bool:
        """Whether a landing that costs this much makes its entrance cheaper. If so, notes that."""
        stop = cython.address(self.stops.items[index])
        if last_stop != NO_LINK and self.stops.items[last_stop].number == stop.number:
            return False  # straight back over the same link
        cost += stop.toll + LEAST_RADIUS * self.tariff.ground.tolerance
        if cost >= stop.cost:
            return False
        stop.cost = cost
        return True

    @cython.ccall
    def spread(self, budget: Budget) -> Bool:
        """Returns whether it is complete."""
        while self.known < INFINITY:
            if budget.is_spent():
                return False
            self.spread_a_little(budget)
        return True

    def spread_slices(self, slices: i64) -> None:
        while self.slices < slices and self.known < INFINITY:
            self.spread_a_little(Budget())
            check_signals()

    def complete(self) -> None:
        while not self.spread(Budget(WORK_PER_SIGNAL_CHECK)):
            check_signals()

    @cython.cfunc
    def spread_to(self, spot: Spot, surveyor: Surveyor, budget: Budget) -> Bool:
        """Returns whether it has got well past the spot, or never will."""
        while self.known < INFINITY:
            if self.cost(spot, surveyor, self.scratch) + SPREAD_MARGIN * self.radius < self.known:
                break
            if budget.is_spent():
                return False
            self.spread_a_little(budget)
        return True

    @cython.cfunc
    def covers(self, spot: Spot, surveyor: Surveyor) -> Bool:
        return self.cost(spot, surveyor, self.scratch) < self.known

    @cython.cfunc
    def spread_a_little(self, budget: Budget) -> cython.void:
        """In slices of its own, so that how far it gets does not depend on the budgets."""
        self.slices += 1
        if self.seeded < self.goals.shape[0]:
            self._seed()
            budget.spend(WORK_PER_QUERY)
            return
        self.allowance.work_left = WORK_PER_FIELD_SLICE
        self.known = INFINITY if self.advance(self.allowance) else self.front()
        budget.spend(WORK_PER_FIELD_SLICE - self.allowance.work_left)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def front(self) -> f64:
        return self.least_key()

    @cython.cfunc
    def _seed(self) -> cython.void:
        search: PathSearch = self.tariff.ground.borrow_search()
        if self.seeded < 0:
            self._add_link(search, ~self.seeded)
        else:
            self._add_goal(search, self.goals[self.seeded], self.head_starts[self.seeded])
        self.tariff.ground.give_back(search)
        self.seeded += 1

    @cython.cfunc
    def _add_goal(self, search: PathSearch, goal: Place, head_start: f64) -> cython.void:
        spot = self._fit(search, goal, self.furthest_shift)
        if spot.cell == NOWHERE:
            return
        self.add_source(spot, head_start, NO_LINK)
        if self.seeds_far_sides:
            self.scratch.count = 0
            search.surveyor.add_far_sides(goal, self.scratch)
            for index in range(self.scratch.count):
                self.add_source(Spot(goal.point, self.scratch.items[index]), head_start, NO_LINK)

    @cython.cfunc
    def _fit(self, search: PathSearch, place: Place, furthest_shift: f64) -> Spot:
        spot = search.surveyor.locate_at(place, place.point)
        if spot.cell == NOWHERE:
            return spot
        search.on_foot.begin(spot, self.radius)
        search.on_foot.best = furthest_shift
        search.on_foot.finish()
        return search.on_foot.found

    @cython.cfunc
    def _add_link(self, search: PathSearch, number: i32) -> cython.void:
        link, shift = self.tariff.ground.own().links[number], FURTHEST_LINK_SHIFT * self.radius
        start = self._fit(search, as_place(link.start, "start", search.ground.up), shift)
        end = self._fit(search, as_place(link.end, "end", search.ground.up), shift)
        for _ in range(0 if NOWHERE in (start.cell, end.cell) else 1 + link.two_way):
            self.stops.add_link(start, end, link.cost, number)
            self.stops.items[self.stops.count - 1].cost = INFINITY
            self.watch(self.stops.count - 1)
            start, end = end, start


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def no_guide(point: Vec) -> Guide:
    return Guide(point, point, INFINITY, NO_LINK, False)
