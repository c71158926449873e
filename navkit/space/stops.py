"""The places that a journey can head for, and lower bounds on the way between them."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.search.best_first import BestFirst
from navkit.space.parts import Regions, Router
from navkit.space.records import Spot, Stop, StopArray


@kernel
class Stops:
    """Each way over a link, and after them the goals of the query in hand."""

    items: StopArray
    link_count: i32
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Stop", 4)

    @kernel
    def push(self, stop: Stop) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = stop
        self.count += 1

    @kernel
    def add_link(self, entrance: Spot, landing: Spot, toll: f64, link: i32) -> None:
        self.count = self.link_count
        self.push(Stop(entrance, landing, entrance, landing, 0, toll, 0, 0, 0, 0, 0, 0, 0, link))
        self.link_count += 1

    @kernel
    def add_goal(self, goal: Spot, number: i32) -> None:
        self.push(Stop(goal, goal, goal, goal, 0, 0, 0, 0, 0, 0, 0, 0, 0, number))


@kernel
class StopBounds(BestFirst):
    """Dijkstra over the stops, with every walk at its lower bound, so it needs no path search.

    Backward, it leaves in `bound` the least cost from a stop's entrance to a goal, and in `best`
    the least from the start. Forward, a stop's `bound` is finite if the start leads over it.
    """

    stops: Stops
    regions: Regions
    router: Router
    start: Spot
    radius: f64
    is_backward: Bool

    def __init__(self, stops: Stops, regions: Regions, router: Router) -> None:
        BestFirst.__init__(self)
        self.stops, self.regions, self.router = stops, regions, router

    @kernel
    def begin(self, start: Spot, radius: f64, is_backward: Bool) -> None:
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
    def _relax(self, place: Spot, cost: f64) -> None:
        for index in range(self.stops.link_count):
            stop = cython.address(self.stops.items[index])
            other = stop.landing if self.is_backward else stop.entrance
            straight = self.router.least_rate * self.regions.least_line(place, other)
            if cost + stop.toll + straight >= stop.bound:
                continue
            bound = cost + stop.toll + self.least_cost(place, other)
            if bound < stop.bound:
                stop.bound = bound
                self.push(bound, index)

    @kernel(inline=True)
    def least_cost(self, spot: Spot, other: Spot) -> f64:
        walk = self.regions.least_walk(spot, other, self.radius)
        return walk * self.router.least_rate if walk < INFINITY else walk
