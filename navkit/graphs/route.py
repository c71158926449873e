"""What a search of a graph or a puzzle is asked for, what it answers, and how it is run."""

import math
import reprlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias, TypedDict, get_args

from navkit.errors import InputError
from navkit.geometry.scalars import as_choice, as_number
from navkit.graphs import records
from navkit.map.query.status import PathStatus
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import finish
from navkit.search.stepping import Node, VisitRow

Heuristic: TypeAlias = Callable[[Node], float]
Successors: TypeAlias = Callable[[Node], Iterable[tuple[Hashable, float]]]
Algorithm: TypeAlias = Literal["auto", "astar", "dijkstra", "bfs", "greedy", "ida", "rbfs", "sma"]
Remedy: TypeAlias = Literal["martelli", "pathmax", "none"]

# The algorithms that `NodeAStar` runs. The others are the low-memory searches of `puzzles/`.
ORDERS = {
    "auto": records.CHEAPEST_FIRST,
    "astar": records.CHEAPEST_FIRST,
    "dijkstra": records.CHEAPEST_FIRST,
    "bfs": records.SHALLOWEST_FIRST,
    "greedy": records.NEAREST_FIRST,
}
ALGORITHMS = dict.fromkeys(get_args(Algorithm), 0)  # only the names are read
UNINFORMED = ("dijkstra", "bfs")  # these ignore any heuristic
COMPLETE = PathStatus.COMPLETE  # an enum is slow to read
REMEDIES = {"martelli": records.MARTELLI, "pathmax": records.PATHMAX, "none": records.REOPENING}


@dataclass(slots=True, repr=False)
class Route:
    """A route through a graph or a puzzle, or the reason that there is none.

    It is true if it has nodes, so test it with `if route:`.

    Examples:
        >>> route = navkit.Graph([("a", "b", 4), ("b", "c", 3)]).find_path("a", "c")
        >>> route.status.name, route.nodes, route.cost
        ('COMPLETE', ['a', 'b', 'c'], 7.0)
    """

    status: PathStatus
    """`COMPLETE`; `UNREACHABLE` if there is no route; `GAVE_UP` if a limit ended the search."""
    nodes: list[Node]
    """The nodes or states from the start to the goal, both included. Empty if there is no route."""
    cost: float
    """The sum of the costs of its edges; `inf` if there is no route."""
    expanded: int
    """How many nodes the search expanded: a measure of its effort."""
    reopened: int
    """How many times an expanded node was reached more cheaply, and queued again."""
    bound: float
    """`cost` is at most this many times the cheapest, if the heuristic never overestimates."""

    def __bool__(self) -> bool:
        return bool(self.nodes)

    def __repr__(self) -> str:
        return f"<Route {self.status.name}, {len(self.nodes)} nodes, cost {self.cost:.6g}>"


class RouteOptions(TypedDict, total=False):
    """The keywords of `Graph.find_path`, for the calls that pass them on."""

    algorithm: Algorithm
    heuristic: Heuristic | None
    weight: float
    remedy: Remedy


@dataclass(slots=True)
class SearchOptions:
    """The options that graphs and puzzles share, once they have been checked."""

    algorithm: str
    heuristic: Heuristic | None  # None also where the algorithm ignores it
    weight: float  # 1 or more
    remedy: int  # REOPENING, PATHMAX or MARTELLI
    bound: float  # what these options guarantee: see `Route.bound`


def check_callable(value: object, name: str) -> None:
    if not callable(value):
        raise InputError(f"{name} must be a function, not {reprlib.repr(value)}")


def as_search_options(
    algorithm: str, heuristic: Heuristic | None, weight: float, remedy: str
) -> SearchOptions:
    as_choice(algorithm, "algorithm", ALGORITHMS)
    remedy_number = as_choice(remedy, "remedy", REMEDIES)
    if heuristic is not None:
        check_callable(heuristic, "heuristic")
    weight = as_number(weight, "weight", 1)
    if weight != 1 and algorithm in (*UNINFORMED, "greedy"):
        raise InputError(f"weight has no meaning for {algorithm!r}: use 'astar', or leave it at 1")
    bound = math.inf if algorithm in ("bfs", "greedy") else weight
    return SearchOptions(
        algorithm, None if algorithm in UNINFORMED else heuristic, weight, remedy_number, bound
    )


class RouteSearch(Protocol):
    """What a `RouteRequest` needs from a search: a `NodeAStar` or a `TreeSearch`."""

    def run(self, budget: Budget) -> bool:
        """Search until the budget is spent. Returns whether the search has ended."""

    def counts(self) -> tuple[int, int, bool]:
        """Nodes expanded, nodes reopened, and whether a limit cut the search short."""

    def current(self) -> Node:
        """The node expanded last."""

    def best_route(self) -> tuple[list[Node], float]:
        """The nodes of the best route found, and its cost."""

    def least_possible(self) -> float:
        """A lower bound on the cost of the routes that the search has not ruled out."""

    def visits(self) -> Iterable[VisitRow]:
        """A row for each node that the search remembers."""

    def release(self) -> None:
        """Give back any scratch space. The search must not be used afterwards."""


def route_of(search: RouteSearch, bound: float | None) -> Route:
    """A search's answer. If `bound` is None, it is worked out from what is left unexplored."""
    nodes, cost = search.best_route()
    expanded, reopened, has_given_up = search.counts()
    if not nodes:
        status = PathStatus.GAVE_UP if has_given_up else PathStatus.UNREACHABLE
        return Route(status, nodes, cost, expanded, reopened, math.inf)
    if bound is None:
        least = search.least_possible()
        bound = 1.0 if cost <= least * (1 + 1e-12) else cost / least if least > 0 else math.inf
    return Route(COMPLETE, nodes, cost, expanded, reopened, bound)


class RouteRequest:
    """A search as work for the scheduler or a `Stepper`.

    The search is made by `begin` when it is first needed, so a request that waits in a queue holds
    no scratch space.
    """

    def __init__(self, begin: Callable[[], RouteSearch], options: SearchOptions) -> None:
        self._begin, self._options = begin, options
        self._search: RouteSearch | None = None

    @property
    def search(self) -> RouteSearch:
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

    def _route_of(self, search: RouteSearch) -> Route:
        route = route_of(search, self._options.bound)
        if self._options.algorithm == "sma":  # cheaper routes may have been too long to hold
            route.bound = max(route.bound, route_of(search, None).bound)
        return route

    def close(self) -> None:
        """Drop the search. If the request is run again, it starts over."""
        search, self._search = self._search, None
        if search is not None:
            search.release()

    def answer(self) -> Route:
        """Run the search in one go. It is a quicker `result` and `close`, for a new request."""
        search = self._begin()
        try:
            finish(search)
            return self._route_of(search)
        finally:
            search.release()

    @property
    def expanded(self) -> int:
        return self.search.counts()[0]

    def current(self) -> Node:
        return self.search.current()

    def visits(self) -> Iterable[VisitRow]:
        return self.search.visits()
