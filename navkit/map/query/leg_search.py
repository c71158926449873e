"""Finds the cheapest route to a goal over a short list of links.

The search is A* on a small graph whose nodes are the links and the goal, and whose edges are the
walks between them, called legs. Edges are evaluated lazily, as in Lazy Weighted A* (Cohen, Phillips
and Likhachev, 2014): a leg is queued at a lower bound on its cost, and the map's router searches it
only when it reaches the front of the queue.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs
from navkit.map.query.interfaces import Regions, Router
from navkit.map.query.link_nodes import LinkedRoute, LinkNodes
from navkit.map.records import Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import WORK_PER_CLOCK_READ, Budget
from navkit.search.best_first import BestFirst

WORK_PER_LEG_SLICE: i64 = 48
FROM_START = -1  # as the origin of a leg
GOAL_NODE = 0
IS_MEASURED = -2  # as a node's origin, while the bounds are measured


@kernel
class LegSearch(BestFirst):
    """Call `reset`, add the links to `nodes`, and call `begin`. That may be repeated in rounds.

    An entry in the queue is a pair of nodes, and expanding it searches that leg. A link paired with
    itself stands for having crossed that link, and expanding it queues the legs from its landing.
    """

    regions: Regions
    router: Router
    allowance: Budget  # the router's budget
    nodes: LinkNodes  # the goal, and then the links
    pairs: IntList  # an origin and a target for each entry, which the queue holds the index of
    start: Location
    options: SearchOptions
    limit: f64  # only a route that costs less counts
    is_chain: Bool  # whether all the links are to be taken, the last in the list first
    has_walked: Bool  # whether an earlier round has tried the walk with no link
    is_leg_under_way: Bool  # the router is paused in the middle of a leg
    leg_points: VecList  # the legs found so far, which the nodes have ranges in
    leg_cells: IntList
    leg_expansions: i64  # the router's expansions, summed over the legs

    def __init__(self, regions: Regions, router: Router) -> None:
        BestFirst.__init__(self)
        self.regions, self.router, self.allowance = regions, router, Budget()
        self.nodes, self.pairs = LinkNodes(), IntList(8)
        self.leg_points, self.leg_cells = VecList(8), IntList(8)

    @kernel
    def reset(self, start: Location, goal: Location, options: SearchOptions, limit: f64) -> None:
        self.restart()
        self.start, self.options, self.limit, self.has_walked = start, options, limit, False
        self.nodes.count = self.leg_points.count = self.leg_cells.count = 0
        self.nodes.add_link(goal, goal, 0, 0)

    @kernel(inline=True)
    def cost(self) -> f64:
        """Of the cheapest route found under the limit; infinite if there is none."""
        return self.nodes.items[GOAL_NODE].cost

    @kernel
    def begin(self, is_chain: Bool) -> i32:
        """Start a round, which keeps the route of the last unless it finds a cheaper one."""
        self.restart()
        self.best, self.is_chain = min(self.limit, self.cost()), is_chain
        self.pairs.count, self.is_leg_under_way = 0, False
        if is_chain:
            return self._offer_legs(FROM_START)
        self._measure_bounds()
        return self.nodes.count * self.nodes.count // 8 + self._offer_legs(FROM_START)

    @kernel
    def _measure_bounds(self) -> None:
        """Dijkstra's algorithm back from the goal, with each leg taken at its lower bound."""
        for index in range(1, self.nodes.count):
            self.nodes.items[index].bound = INFINITY
        nearest: i32 = GOAL_NODE
        while nearest != FROM_START:
            nearest = self._lower_bounds(nearest)

    @kernel
    def _lower_bounds(self, measured: i32) -> i32:
        """Offer each link the way on by this node. Returns the next node, or FROM_START."""
        onward = self.nodes.items[measured]
        if measured != GOAL_NODE:
            self.nodes.items[measured].origin = IS_MEASURED
        nearest, least = FROM_START, self.best
        for index in range(1, self.nodes.count):
            link = cython.address(self.nodes.items[index])
            if link.origin == IS_MEASURED:
                continue
            rest = link.link_cost + onward.bound
            line = self.router.least_rate * self.regions.least_line(link.landing, onward.entrance)
            if rest + line < min(link.bound, self.best):
                link.bound = min(link.bound, rest + self.least_cost(link.landing, onward.entrance))
            if link.bound < least:
                nearest, least = index, link.bound
        return nearest

    @kernel(inline=True)
    def least_cost(self, location: Location, other: Location) -> f64:
        """A lower bound on the cost of the walk. To ask if there is one may take a long flood."""
        return self.router.least_rate * self.regions.walk_bound(location, other)

    @kernel(inline=True)
    def departure(self, origin: i32) -> Location:
        return self.start if origin == FROM_START else self.nodes.items[origin].landing

    @kernel(inline=True)
    def cost_so_far(self, origin: i32) -> f64:
        return 0.0 if origin == FROM_START else self.nodes.items[origin].cost

    @kernel(inline=True)
    def _least_arrival(self, origin: i32, target: i32) -> f64:
        walk = self.least_cost(self.departure(origin), self.nodes.items[target].entrance)
        return self.cost_so_far(origin) + walk

    @kernel
    def _offer_legs(self, origin: i32) -> i32:
        """Queue each leg from `origin` that might help, and return the work that it took."""
        first, stop = 0, self.nodes.count
        if self.is_chain:
            first = (self.nodes.count if origin == FROM_START else origin) - 1
            stop = first + 1
        for index in range(first, stop):
            if index == origin or (self.has_walked and origin == FROM_START and index == GOAL_NODE):
                continue
            target = cython.address(self.nodes.items[index])
            cost = self._least_arrival(origin, index)
            if cost + target.link_cost < target.cost and cost + target.bound < self.best:
                self.frontier.push(cost + target.bound, self._entry(origin, index))
        return (stop - first) // 2

    @kernel
    def _entry(self, origin: i32, target: i32) -> i32:
        self.pairs.push(origin)
        self.pairs.push(target)
        return self.pairs.count - 2

    @kernel
    def advance(self, budget: Budget) -> Bool:
        self.allowance.deadline = budget.deadline
        return BestFirst.advance(self, budget)

    @kernel
    def expand(self, node: i32) -> i32:
        origin, index = self.pairs.items[node], self.pairs.items[node + 1]
        if origin == index:
            return 1 + self._offer_legs(origin)
        target = cython.address(self.nodes.items[index])
        if not self.is_leg_under_way:
            if self._least_arrival(origin, index) + target.link_cost >= target.cost:
                return 1
            start = self.departure(origin)
            self.allowance.work_left = WORK_PER_LEG_SLICE
            if not self.regions.learn(start, target.entrance, self.options.radius, self.allowance):
                self.push(self.level, node)
                return WORK_PER_CLOCK_READ
            if not self.regions.connected(start, target.entrance, self.options.radius):
                return 1
            self.router.begin(start, target.entrance, self.options)
        self.allowance.work_left = WORK_PER_LEG_SLICE
        self.is_leg_under_way = not self.router.advance(self.allowance)
        if self.is_leg_under_way:
            self.push(self.level, node)  # the last tie pushed is the next node taken
        else:
            self._end_leg(origin, index)
        return 1 + WORK_PER_LEG_SLICE - self.allowance.work_left

    @kernel
    def _end_leg(self, origin: i32, index: i32) -> None:
        """Keep the leg that the router has found, if it is the cheapest way to its node."""
        self.leg_expansions += self.router.expanded
        target = cython.address(self.nodes.items[index])
        cost = self.cost_so_far(origin) + self.router.cost + target.link_cost
        if cost >= min(target.cost, self.best):
            return
        target.cost, target.origin = cost, origin
        target.first_point, target.first_cell = self.leg_points.count, self.leg_cells.count
        append_vecs(self.leg_points, self.router.points, 0, self.router.points.count)
        append_ints(self.leg_cells, self.router.cells, 0, self.router.cells.count)
        target.stop_point, target.stop_cell = self.leg_points.count, self.leg_cells.count
        if index == GOAL_NODE:
            self.best = cost
        else:
            self.push(cost + max(target.bound - target.link_cost, 0.0), self._entry(index, index))

    @kernel
    def write_route(self, route: LinkedRoute) -> None:
        """Join the legs to the goal, which must have been reached."""
        route.clear()
        route.cost = self.cost()
        index: i32 = GOAL_NODE
        while index != FROM_START:
            route.walks.push(self.nodes.items[index])
            index = self.nodes.items[index].origin
        for index in range(route.walks.count - 1, -1, -1):
            walk = cython.address(route.walks.items[index])
            first_point, first_cell = route.points.count, route.cells.count
            append_vecs(route.points, self.leg_points, walk.first_point, walk.stop_point)
            append_ints(route.cells, self.leg_cells, walk.first_cell, walk.stop_cell)
            walk.entrance = self.departure(walk.origin)
            walk.first_point, walk.stop_point = first_point, route.points.count
            walk.first_cell, walk.stop_cell = first_cell, route.cells.count
            if index > 0:
                route.crossings.push(route.points.count - 1)
                route.crossings.push(walk.number)
