"""The cheapest journey to any of several goals, over any links.

It is A* over the stops, with lazy edges: a leg between two stops is ranked by its lower bound, and
searched only when its turn comes. So a link may cost anything, and the map's own search and its
heuristic need know nothing of links.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.space.parts import Regions, Router, SpotSearch
from navkit.space.records import NOWHERE, Options, Spot
from navkit.space.stops import StopBounds, Stops

WORK_PER_LEG_SLICE: i64 = 48
# A link's end moves clear of walls by at most this many radii. Past that, the body does not fit.
FURTHEST_LINK_SHIFT = 2.0


@kernel
class Itinerary(BestFirst):
    """A node is a leg, numbered by its two stops; from a stop to itself, it is that stop's turn."""

    stops: Stops
    bounds: StopBounds
    router: Router
    on_foot: SpotSearch
    allowance: Budget
    start: Spot
    options: Options
    wants_all: Bool  # every goal that costs less than `best`, and not only the cheapest
    fitted: i32
    is_leg_under_way: Bool
    leg_points: VecList
    leg_cells: IntList
    leg_expansions: i64
    goal: i32  # the stop that was reached
    chain: IntList

    def __init__(self, regions: Regions, router: Router, on_foot: SpotSearch) -> None:
        BestFirst.__init__(self)
        self.stops = Stops()
        self.bounds = StopBounds(self.stops, regions, router)
        self.router, self.on_foot = router, on_foot
        self.allowance = Budget()
        self.leg_points, self.leg_cells, self.chain = VecList(), IntList(), IntList()

    @kernel
    def fit_links(self, radius: f64, budget: Budget) -> Bool:
        """Move the links' ends clear of walls. Set `fitted` to 0 first."""
        while self.fitted < self.stops.link_count:
            if budget.is_spent():
                return False
            stop = cython.address(self.stops.items[self.fitted])
            if stop.radius != radius:
                stop.radius = radius
                stop.entrance = self._fit(stop.given_entrance, radius)
                stop.landing = self._fit(stop.given_landing, radius)
                if NOWHERE in (stop.entrance.cell, stop.landing.cell):
                    stop.entrance.cell = stop.landing.cell = NOWHERE
            self.fitted += 1
            budget.spend(1)  # whether or not it was known, so that history changes no count
        return True

    @kernel
    def _fit(self, spot: Spot, radius: f64) -> Spot:
        if spot.cell == NOWHERE:
            return spot
        self.on_foot.begin(spot, radius)
        self.on_foot.best = FURTHEST_LINK_SHIFT * radius
        self.allowance.work_left = 1 << 62
        self.on_foot.advance(self.allowance)
        return self.on_foot.found

    @kernel
    def begin(self, start: Spot, options: Options, limit: f64) -> None:
        """Follows a backward run of `bounds`. With a `limit` of 0 or more, it costs every goal."""
        self.restart()
        self.wants_all = limit >= 0
        if self.wants_all:
            self.best = limit
        self.start, self.options = start, options
        self.leg_points.count = self.leg_cells.count = self.leg_expansions = 0
        self.is_leg_under_way = False
        for index in range(self.stops.count):
            stop = cython.address(self.stops.items[index])
            stop.cost = INFINITY
            stop.bound = min(stop.bound, self.bounds.best)  # the rest were not settled
        self._offer_legs(self.stops.link_count)

    @kernel(inline=True)
    def _node(self, origin: i32, stop: i32) -> i32:
        """As an origin, the number after the last link's stands for the start."""
        return origin * self.stops.count + stop

    @kernel(inline=True)
    def _departure(self, origin: i32) -> Spot:
        return self.start if origin == self.stops.link_count else self.stops.items[origin].landing

    @kernel(inline=True)
    def _cost_so_far(self, origin: i32) -> f64:
        return 0.0 if origin == self.stops.link_count else self.stops.items[origin].cost

    @kernel(inline=True)
    def _least_cost(self, origin: i32, stop: i32) -> f64:
        walk = self.bounds.least_cost(self._departure(origin), self.stops.items[stop].entrance)
        return self._cost_so_far(origin) + walk

    @kernel
    def _offer_legs(self, origin: i32) -> i32:
        for index in range(self.stops.count):
            cost = self._least_cost(origin, index)
            if cost + self.stops.items[index].toll < self.stops.items[index].cost:
                key = cost + self.stops.items[index].bound
                if key < self.best:  # sorted even when tied, so that goals are tried nearest first
                    self.frontier.push(key, self._node(origin, index))
        return self.stops.count // 2

    @kernel
    def expand(self, node: i32) -> i32:
        origin, index = node // self.stops.count, node % self.stops.count
        if origin == index < self.stops.link_count:
            return 1 + self._offer_legs(origin)
        stop = cython.address(self.stops.items[index])
        if not self.is_leg_under_way:
            if self._least_cost(origin, index) + stop.toll >= stop.cost:
                return 1
            self.router.begin(self._departure(origin), stop.entrance, self.options)
        self.allowance.work_left = WORK_PER_LEG_SLICE
        self.is_leg_under_way = not self.router.advance(self.allowance)
        if self.is_leg_under_way:
            self.push(self.level, node)  # the last tie pushed is the next node taken
        else:
            self._end_leg(origin, index)
        return 1 + WORK_PER_LEG_SLICE - self.allowance.work_left

    @kernel
    def _end_leg(self, origin: i32, index: i32) -> None:
        self.leg_expansions += self.router.expanded
        stop = cython.address(self.stops.items[index])
        cost = self._cost_so_far(origin) + self.router.cost + stop.toll
        if cost >= stop.cost:
            return
        stop.cost, stop.origin = cost, origin
        stop.first_point, stop.first_cell = self.leg_points.count, self.leg_cells.count
        append_vecs(self.leg_points, self.router.points, 0, self.router.points.count)
        append_ints(self.leg_cells, self.router.cells, 0, self.router.cells.count)
        stop.stop_point, stop.stop_cell = self.leg_points.count, self.leg_cells.count
        if index < self.stops.link_count:
            self.push(cost + max(stop.bound - stop.toll, 0.0), self._node(index, index))
        elif cost < self.best and not self.wants_all:
            self.best, self.goal = cost, index

    @kernel
    def write_route(self, crossings: IntList) -> f64:
        """Put the journey in the router's lists, and each crossing's point and link in pairs.

        Returns its cost.
        """
        self.chain.push(self.goal)
        while (
            self.stops.items[self.chain.items[self.chain.count - 1]].origin != self.stops.link_count
        ):
            self.chain.push(self.stops.items[self.chain.items[self.chain.count - 1]].origin)
        self.router.points.count = self.router.cells.count = 0
        self.router.expanded = self.leg_expansions
        while self.chain.count > 0:
            stop = self.stops.items[self.chain.pop()]
            append_vecs(self.router.points, self.leg_points, stop.first_point, stop.stop_point)
            append_ints(self.router.cells, self.leg_cells, stop.first_cell, stop.stop_cell)
            if self.chain.count > 0:
                crossings.push(self.router.points.count - 1)
                crossings.push(stop.number)
        return self.best
