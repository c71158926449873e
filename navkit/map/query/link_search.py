"""The places that a journey can head for, and lower bounds on the way between them.

The cheapest journey to any of several goals, over any links.

It is A* over the stops, with lazy edges: a leg between two stops is ranked by its lower bound, and
searched only when its turn comes. So a link may cost anything, and the map's own search and its
heuristic need know nothing of links.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs, zeroed
from navkit.map.query.interfaces import NearestSearch, Regions, Router
from navkit.map.records import NOWHERE, LinkNode, LinkNodeArray, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, reserve
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst


@kernel
class LinkNodes:
    """Each way over a link, and after them the goals of the query in hand."""

    items: LinkNodeArray
    link_count: i32
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("LinkNode", 4)

    @kernel
    def push(self, stop: LinkNode) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = stop
        self.count += 1

    @kernel
    def add_link(self, entrance: Location, landing: Location, link_cost: f64, link: i32) -> None:
        self.count = self.link_count
        self.push(
            LinkNode(entrance, landing, entrance, landing, 0, link_cost, 0, 0, 0, 0, 0, 0, 0, link)
        )
        self.link_count += 1

    @kernel
    def add_goal(self, goal: Location, number: i32) -> None:
        self.push(LinkNode(goal, goal, goal, goal, 0, 0, 0, 0, 0, 0, 0, 0, 0, number))


@kernel
class LinkBounds(BestFirst):
    """Dijkstra over the stops, with every walk at its lower bound, so it needs no path search.

    Backward, it leaves in `bound` the least cost from a stop's entrance to a goal, and in `best`
    the least from the start. Forward, a stop's `bound` is finite if the start leads over it.
    """

    stops: LinkNodes
    regions: Regions
    router: Router
    start: Location
    radius: f64
    is_backward: Bool

    def __init__(self, stops: LinkNodes, regions: Regions, router: Router) -> None:
        BestFirst.__init__(self)
        self.stops, self.regions, self.router = stops, regions, router

    @kernel
    def begin(self, start: Location, radius: f64, is_backward: Bool) -> None:
        self.restart()
        self.start, self.radius, self.is_backward = start, radius, is_backward
        for index in range(self.stops.count):
            is_goal: Bool = index >= self.stops.link_count
            self.stops.items[index].bound = 0 if is_goal else INFINITY
            if is_goal and is_backward:
                self.push(0, index)
        if not is_backward:
            self._relax(start, 0)

    @kernel
    def expand(self, node: i32) -> i32:
        stop = self.stops.items[node]
        if stop.bound < self.level:
            return 1
        if self.is_backward:
            self.best = min(self.best, self.least_cost(self.start, stop.entrance) + stop.bound)
        self._relax(stop.entrance if self.is_backward else stop.landing, stop.bound)
        return 1 + self.stops.link_count // 2

    @kernel
    def _relax(self, place: Location, cost: f64) -> None:
        for index in range(self.stops.link_count):
            stop = cython.address(self.stops.items[index])
            other = stop.landing if self.is_backward else stop.entrance
            straight = self.router.least_rate * self.regions.least_line(place, other)
            if cost + stop.link_cost + straight >= stop.bound:
                continue
            bound = cost + stop.link_cost + self.least_cost(place, other)
            if bound < stop.bound:
                stop.bound = bound
                self.push(bound, index)

    @kernel(inline=True)
    def least_cost(self, location: Location, other: Location) -> f64:
        walk = self.regions.least_walk(location, other, self.radius)
        return walk * self.router.least_rate if walk < INFINITY else walk


WORK_PER_LEG_SLICE: i64 = 48
# A link's end moves clear of walls by at most this many radii. Past that, the body does not fit.
FURTHEST_LINK_SHIFT = 2.0


@kernel
class LinkSearch(BestFirst):
    """A node is a leg, numbered by its two stops; from a stop to itself, it is that stop's turn."""

    stops: LinkNodes
    bounds: LinkBounds
    router: Router
    on_foot: NearestSearch
    allowance: Budget
    start: Location
    options: SearchOptions
    wants_all: Bool  # every goal that costs less than `best`, and not only the cheapest
    fitted: i32
    is_leg_under_way: Bool
    leg_points: VecList
    leg_cells: IntList
    leg_expansions: i64
    goal: i32  # the stop that was reached
    chain: IntList

    def __init__(self, regions: Regions, router: Router, on_foot: NearestSearch) -> None:
        BestFirst.__init__(self)
        self.stops = LinkNodes()
        self.bounds = LinkBounds(self.stops, regions, router)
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
    def _fit(self, location: Location, radius: f64) -> Location:
        if location.cell == NOWHERE:
            return location
        self.on_foot.begin(location, radius)
        self.on_foot.best = FURTHEST_LINK_SHIFT * radius
        self.allowance.work_left = 1 << 62
        self.on_foot.advance(self.allowance)
        return self.on_foot.found

    @kernel
    def begin(self, start: Location, options: SearchOptions, limit: f64) -> None:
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
    def _departure(self, origin: i32) -> Location:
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
            if cost + self.stops.items[index].link_cost < self.stops.items[index].cost:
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
            if self._least_cost(origin, index) + stop.link_cost >= stop.cost:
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
        cost = self._cost_so_far(origin) + self.router.cost + stop.link_cost
        if cost >= stop.cost:
            return
        stop.cost, stop.origin = cost, origin
        stop.first_point, stop.first_cell = self.leg_points.count, self.leg_cells.count
        append_vecs(self.leg_points, self.router.points, 0, self.router.points.count)
        append_ints(self.leg_cells, self.router.cells, 0, self.router.cells.count)
        stop.stop_point, stop.stop_cell = self.leg_points.count, self.leg_cells.count
        if index < self.stops.link_count:
            self.push(cost + max(stop.bound - stop.link_cost, 0.0), self._node(index, index))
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
