"""What a search of a graph or puzzle is asked for, and what it answers."""

import math
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from navkit.errors import InputError
from navkit.geometry.scalars import as_choice, as_number
from navkit.graphs import records
from navkit.map.query.status import PathStatus
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import finish

Heuristic = Callable[[Any], float]

ORDERS = {
    "auto": records.CHEAPEST_FIRST,
    "astar": records.CHEAPEST_FIRST,
    "dijkstra": records.CHEAPEST_FIRST,
    "bfs": records.SHALLOWEST_FIRST,
    "greedy": records.NEAREST_FIRST,
}
ALGORITHMS = dict.fromkeys([*ORDERS, "ida", "rbfs", "sma"], 0)  # only the names are read
BLIND = ("dijkstra", "bfs")
COMPLETE = PathStatus.COMPLETE  # an enum is slow to read
REMEDIES = {"martelli": records.MARTELLI, "pathmax": records.PATHMAX, "none": records.REOPENING}


@dataclass(slots=True, repr=False)
class Route:
    """A way through a graph or puzzle, or the reason that there is none. True if it has nodes."""

    status: PathStatus
    nodes: list[Any]
    """From the start to the goal."""
    cost: float
    """`inf` if there is no route."""
    expanded: int
    reopened: int
    """How many times an expanded node was reached more cheaply, and queued again."""
    bound: float
    """It costs at most this many times the cheapest, if the heuristic never overestimates."""

    def __bool__(self) -> bool:
        return bool(self.nodes)

    def __repr__(self) -> str:
        return f"<Route {self.status.name}, {len(self.nodes)} nodes, cost {self.cost:.6g}>"


@dataclass(slots=True)
class Method:
    """The checked options that graphs and puzzles share."""

    algorithm: str
    heuristic: Heuristic | None
    weight: float
    remedy: int
    bound: float  # see `Route`


def check_callable(value: object, name: str) -> None:
    if not callable(value):
        raise InputError(f"{name} must be a function, not {reprlib.repr(value)}")


def as_method(algorithm: str, heuristic: Heuristic | None, weight: float, remedy: str) -> Method:
    as_choice(algorithm, "algorithm", ALGORITHMS)
    cure = as_choice(remedy, "remedy", REMEDIES)
    if heuristic is not None:
        check_callable(heuristic, "heuristic")
    weight = as_number(weight, "weight", 1)
    if weight != 1 and algorithm in (*BLIND, "greedy"):
        raise InputError(f"weight has no meaning for {algorithm!r}: use 'astar', or leave it at 1")
    bound = math.inf if algorithm in ("bfs", "greedy") else weight
    return Method(algorithm, None if algorithm in BLIND else heuristic, weight, cure, bound)


class Search(Protocol):
    def run(self, budget: Budget) -> bool: ...
    def counts(self) -> tuple[int, int, bool]: ...
    def current(self) -> Any: ...
    def way(self) -> tuple[list[Any], float]: ...
    def least_possible(self) -> float: ...
    def visits(self) -> Iterable[tuple[Any, bool, float, float, float, Any]]: ...
    def release(self) -> None: ...


def route_of(search: Search, bound: float | None) -> Route:
    """With no `bound`, it is worked out from what the search has left unexplored."""
    nodes, cost = search.way()
    expanded, reopened, has_given_up = search.counts()
    if not nodes:
        status = PathStatus.GAVE_UP if has_given_up else PathStatus.UNREACHABLE
        return Route(status, nodes, cost, expanded, reopened, math.inf)
    if bound is None:
        least = search.least_possible()
        bound = 1.0 if cost <= least * (1 + 1e-12) else cost / least if least > 0 else math.inf
    return Route(COMPLETE, nodes, cost, expanded, reopened, bound)


class RouteRequest:
    """A search as work for a scheduler or a stepper. It is begun when it is first needed."""

    def __init__(self, begin: Callable[[], Search], method: Method) -> None:
        self._begin, self._method = begin, method
        self._search: Search | None = None

    @property
    def search(self) -> Search:
        if self._search is None:
            self._search = self._begin()
        return self._search

    def run(self, budget: Budget) -> bool:
        try:
            return self.search.run(budget)
        except BaseException:
            self.close()  # it stopped in the middle of an expansion
            raise

    def result(self) -> Route:
        finish(self)
        return self._route_of(self.search)

    def _route_of(self, search: Search) -> Route:
        route = route_of(search, self._method.bound)
        if self._method.algorithm == "sma":  # cheaper routes may have been too long to hold
            route.bound = max(route.bound, route_of(search, None).bound)
        return route

    def close(self) -> None:
        search, self._search = self._search, None
        if search is not None:
            search.release()

    def answer(self) -> Route:
        """`result` and `close` for a blocking call, which nothing else can have begun."""
        search = self._begin()
        try:
            finish(search)
            return self._route_of(search)
        finally:
            search.release()

    @property
    def expanded(self) -> int:
        return self.search.counts()[0]

    def current(self) -> Any:
        return self.search.current()

    def visits(self) -> Iterable[tuple[Any, bool, float, float, float, Any]]:
        return self.search.visits()
