"""Finds the cheapest way to any of several goals, over any off-mesh links.

The search is A* on a small graph whose nodes are the links and the goals, and whose edges are the
walks between them, called legs. Edges are evaluated lazily, as in Lazy Weighted A* (Cohen, Phillips
and Likhachev, 2014): a leg is queued at a lower bound on its cost, and the map's router searches it
only when it reaches the front of the queue.

Detour instead puts links into the mesh's own graph, where a cheap teleporter makes the heuristic
overestimate. Here a link may cost anything, and the map's own searches know nothing of links.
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
    """A node for each direction of each link, followed by the goals of the present query."""

    items: LinkNodeArray
    link_count: i32  # how many of the first nodes are links
    count: i32  # of all the nodes

    def __init__(self) -> None:
        self.items = zeroed("LinkNode", 4)

    @kernel
    def push(self, target: LinkNode) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = target
        self.count += 1

    @kernel
    def add_link(self, entrance: Location, landing: Location, link_cost: f64, link: i32) -> None:
        """Add one direction of a link. This drops any goals."""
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
    """Dijkstra's algorithm over the nodes, with each leg taken at its lower bound.

    It needs no path search. Run backward from the goals, it gives `LinkSearch` its heuristic: each
    node's `bound` is the least cost from its entrance to a goal, and `best` is the least from the
    start. Run forward, it shows where the start leads: a link's `bound` is finite if it can be
    reached.
    """

    nodes: LinkNodes
    regions: Regions
    router: Router
    start: Location
    radius: f64
    is_backward: Bool

    def __init__(self, nodes: LinkNodes, regions: Regions, router: Router) -> None:
        BestFirst.__init__(self)
        self.nodes, self.regions, self.router = nodes, regions, router

    @kernel
    def begin(self, start: Location, radius: f64, is_backward: Bool) -> None:
        self.restart()
        self.start, self.radius, self.is_backward = start, radius, is_backward
        for index in range(self.nodes.count):
            is_goal: Bool = index >= self.nodes.link_count
            self.nodes.items[index].bound = 0 if is_goal else INFINITY
            if is_goal and is_backward:
                self.push(0, index)
        if not is_backward:
            self._relax(start, 0)

    @kernel
    def expand(self, node: i32) -> i32:
        target = self.nodes.items[node]
        if target.bound < self.level:
            return 1
        if self.is_backward:
            self.best = min(self.best, self.least_cost(self.start, target.entrance) + target.bound)
        self._relax(target.entrance if self.is_backward else target.landing, target.bound)
        return 1 + self.nodes.link_count // 2

    @kernel
    def _relax(self, place: Location, cost: f64) -> None:
        """Lower the bound of each link that can be walked to, or backward from, `place`."""
        for index in range(self.nodes.link_count):
            target = cython.address(self.nodes.items[index])
            other = target.landing if self.is_backward else target.entrance
            straight = self.router.least_rate * self.regions.least_line(place, other)
            if cost + target.link_cost + straight >= target.bound:
                continue
            bound = cost + target.link_cost + self.least_cost(place, other)
            if bound < target.bound:
                target.bound = bound
                self.push(bound, index)

    @kernel(inline=True)
    def least_cost(self, location: Location, other: Location) -> f64:
        """A lower bound on the cost of the walk; infinite if there is none."""
        walk = self.regions.least_walk(location, other, self.radius)
        return walk * self.router.least_rate if walk < INFINITY else walk


WORK_PER_LEG_SLICE: i64 = 48
# A link's end moves clear of walls by at most this many radii. Past that, the body does not fit.
MAX_LINK_SHIFT = 2.0


@kernel
class LinkSearch(BestFirst):
    """The A* search over the legs.

    An entry in its queue is a pair of nodes, packed into one number by `_entry`. Expanding a pair
    searches that leg. A link paired with itself stands for having crossed that link, and expanding
    it queues the legs from its landing.
    """

    nodes: LinkNodes
    bounds: LinkBounds
    router: Router
    nearest_by_walking: NearestSearch  # moves the ends of links clear of walls
    allowance: Budget  # the budget of the inner searches
    start: Location
    options: SearchOptions
    wants_all: Bool  # find the cost of every goal under `best`, and not only the cheapest
    fitted: i32  # how many links `fit_links` has been through
    is_leg_under_way: Bool  # the router is paused in the middle of a leg
    leg_points: VecList  # the legs found so far, which the nodes have ranges in
    leg_cells: IntList
    leg_expansions: i64  # the router's expansions, summed over the legs
    goal: i32  # the node of the cheapest goal reached
    chain: IntList  # scratch space for `write_route`

    def __init__(self, regions: Regions, router: Router, nearest_by_walking: NearestSearch) -> None:
        BestFirst.__init__(self)
        self.nodes = LinkNodes()
        self.bounds = LinkBounds(self.nodes, regions, router)
        self.router, self.nearest_by_walking = router, nearest_by_walking
        self.allowance = Budget()
        self.leg_points, self.leg_cells, self.chain = VecList(), IntList(), IntList()

    @kernel
    def fit_links(self, radius: f64, budget: Budget) -> Bool:
        """Move the links' ends clear of walls; false if out of budget. Set `fitted` to 0 first."""
        while self.fitted < self.nodes.link_count:
            if budget.is_spent():
                return False
            target = cython.address(self.nodes.items[self.fitted])
            if target.radius != radius:
                target.radius = radius
                target.entrance = self._fit(target.given_entrance, radius)
                target.landing = self._fit(target.given_landing, radius)
                if NOWHERE in (target.entrance.cell, target.landing.cell):
                    target.entrance.cell = target.landing.cell = NOWHERE
            self.fitted += 1
            budget.spend(
                1
            )  # even if it was fitted already, so that earlier queries change no count
        return True

    @kernel
    def _fit(self, location: Location, radius: f64) -> Location:
        if location.cell == NOWHERE:
            return location
        self.nearest_by_walking.begin(location, radius)
        self.nearest_by_walking.best = MAX_LINK_SHIFT * radius
        self.allowance.work_left = 1 << 62
        self.nearest_by_walking.advance(self.allowance)
        return self.nearest_by_walking.found

    @kernel
    def begin(self, start: Location, options: SearchOptions, limit: f64) -> None:
        """Start, after a backward run of `bounds`.

        A negative `limit` asks for the cheapest goal. Any other asks for the cost of every goal
        that is cheaper than the limit.
        """
        self.restart()
        self.wants_all = limit >= 0
        if self.wants_all:
            self.best = limit
        self.start, self.options = start, options
        self.leg_points.count = self.leg_cells.count = self.leg_expansions = 0
        self.is_leg_under_way = False
        for index in range(self.nodes.count):
            target = cython.address(self.nodes.items[index])
            target.cost = INFINITY
            target.bound = min(
                target.bound, self.bounds.best
            )  # Dijkstra stopped before it settled the rest
        self._offer_legs(self.nodes.link_count)

    @kernel(inline=True)
    def _entry(self, origin: i32, target: i32) -> i32:
        """Pack a pair of nodes. As an origin, `link_count` stands for the start."""
        return origin * self.nodes.count + target

    @kernel(inline=True)
    def _departure(self, origin: i32) -> Location:
        return self.start if origin == self.nodes.link_count else self.nodes.items[origin].landing

    @kernel(inline=True)
    def _cost_so_far(self, origin: i32) -> f64:
        return 0.0 if origin == self.nodes.link_count else self.nodes.items[origin].cost

    @kernel(inline=True)
    def _least_cost(self, origin: i32, target: i32) -> f64:
        walk = self.bounds.least_cost(self._departure(origin), self.nodes.items[target].entrance)
        return self._cost_so_far(origin) + walk

    @kernel
    def _offer_legs(self, origin: i32) -> i32:
        """Queue each leg from `origin` that might help, and return the work that it took."""
        for index in range(self.nodes.count):
            cost = self._least_cost(origin, index)
            if cost + self.nodes.items[index].link_cost < self.nodes.items[index].cost:
                key = cost + self.nodes.items[index].bound
                if key < self.best:  # sorted even when tied, so that goals are tried nearest first
                    self.frontier.push(key, self._entry(origin, index))
        return self.nodes.count // 2

    @kernel
    def expand(self, node: i32) -> i32:
        origin, index = node // self.nodes.count, node % self.nodes.count
        if origin == index < self.nodes.link_count:
            return 1 + self._offer_legs(origin)
        target = cython.address(self.nodes.items[index])
        if not self.is_leg_under_way:
            if self._least_cost(origin, index) + target.link_cost >= target.cost:
                return 1
            self.router.begin(self._departure(origin), target.entrance, self.options)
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
        cost = self._cost_so_far(origin) + self.router.cost + target.link_cost
        if cost >= target.cost:
            return
        target.cost, target.origin = cost, origin
        target.first_point, target.first_cell = self.leg_points.count, self.leg_cells.count
        append_vecs(self.leg_points, self.router.points, 0, self.router.points.count)
        append_ints(self.leg_cells, self.router.cells, 0, self.router.cells.count)
        target.stop_point, target.stop_cell = self.leg_points.count, self.leg_cells.count
        if index < self.nodes.link_count:
            self.push(cost + max(target.bound - target.link_cost, 0.0), self._entry(index, index))
        elif cost < self.best and not self.wants_all:
            self.best, self.goal = cost, index

    @kernel
    def write_route(self, crossings: IntList) -> f64:
        """Join the legs to the goal in the router's lists, and return their cost.

        For each link taken, `crossings` gets the index of the point where the link begins, and then
        the link's number.
        """
        self.chain.push(self.goal)
        while (
            self.nodes.items[self.chain.items[self.chain.count - 1]].origin != self.nodes.link_count
        ):
            self.chain.push(self.nodes.items[self.chain.items[self.chain.count - 1]].origin)
        self.router.points.count = self.router.cells.count = 0
        self.router.expanded = self.leg_expansions
        while self.chain.count > 0:
            target = self.nodes.items[self.chain.pop()]
            append_vecs(self.router.points, self.leg_points, target.first_point, target.stop_point)
            append_ints(self.router.cells, self.leg_cells, target.first_cell, target.stop_cell)
            if self.chain.count > 0:
                crossings.push(self.router.points.count - 1)
                crossings.push(target.number)
        return self.best
