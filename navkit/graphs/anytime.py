"""Anytime Repairing A* (Likhachev, Gordon and Thrun, 2003): a quick route, then better ones.

One weighted search runs in rounds, each reusing the work of those before. Each round's weight is
the square root of the bound that has been proved so far.
"""

import math
from collections.abc import Iterator
from typing import cast

from navkit.graphs.astar import NodeAStar
from navkit.graphs.route import Route, RouteRequest, route_of
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import WORK_PER_SLICE, finish

MIN_WEIGHT = 1.02  # once the bound is this low, the next round is plain A*


class AnytimeRequest(RouteRequest):
    """An anytime search, as work for the scheduler or as an iterator of routes."""

    best_so_far: Route | None = None  # None until the first round has ended
    _is_done = False
    _weight = math.inf  # of the present round, from the second round on

    def run(self, budget: Budget) -> bool:
        while not self._is_done and super().run(budget):
            self._end_round()
        return self._is_done

    def result(self) -> Route:
        finish(self)
        return cast(Route, self.best_so_far)

    def close(self) -> None:
        self._weight = math.inf
        super().close()

    def improvements(self) -> Iterator[Route]:
        """Yield each route that is cheaper than the last, and the final one in any case."""
        cost = math.inf
        try:
            while not self._is_done:
                if super().run(Budget(WORK_PER_SLICE)):
                    route = self._end_round()
                    if route.cost < cost or self._is_done:
                        cost = route.cost
                        yield route
        finally:
            self.close()

    def _end_round(self) -> Route:
        """Take the round's route, and start another round unless that route is the cheapest."""
        route = route_of(self.search, None)
        if route:
            route.bound = min(route.bound, self._weight, self._options.weight)
        self._is_done = not route or route.bound == 1
        if self._is_done or self.best_so_far is None or route.cost <= self.best_so_far.cost:
            self.best_so_far = route
        if not self._is_done:
            self._weight = math.sqrt(route.bound) if route.bound > MIN_WEIGHT else 1.0
            cast(NodeAStar, self.search).begin_round(self._weight)
        return route
