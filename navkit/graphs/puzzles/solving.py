"""Search among states that are made on demand."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from navkit.errors import InputError
from navkit.geometry.arguments import as_count
from navkit.geometry.scalars import as_flag
from navkit.graphs.puzzles.depth_first import IterativeDeepening, RecursiveBestFirst
from navkit.graphs.puzzles.sma_star import MemoryBounded
from navkit.graphs.puzzles.state_search import Puzzle, check_hashable, search_states
from navkit.graphs.route import (
    ORDERS,
    Heuristic,
    Method,
    Route,
    RouteRequest,
    Search,
    as_method,
    check_callable,
)
from navkit.search.stepping import Stepper

Successors = Callable[[Any], Iterable[tuple[Hashable, float]]]

DEFAULT_LIMIT = 5_000_000
DEFAULT_MEMORY = 100_000
MAX_KEPT_MOVES = 1_000_000_000  # a search that keeps its states numbers them in 31 bits


def puzzle_search(puzzle: Puzzle, method: Method, memory: int, reversible: bool) -> Search:
    if method.algorithm == "ida":
        return IterativeDeepening(puzzle, method.weight, reversible)
    if method.algorithm == "rbfs":
        return RecursiveBestFirst(puzzle, method.weight, reversible)
    if method.algorithm == "sma":
        return MemoryBounded(puzzle, method.weight, memory)
    return search_states(puzzle, ORDERS[method.algorithm], method.weight, method.remedy, reversible)


def solve_request(
    start: Hashable,
    goal: Hashable | Callable[[Any], object],
    successors: Successors,
    *,
    heuristic: Heuristic | None = None,
    algorithm: str = "astar",
    weight: float = 1,
    limit: int = DEFAULT_LIMIT,
    memory: int = DEFAULT_MEMORY,
    reversible: bool = False,
    remedy: str = "martelli",
) -> RouteRequest:
    method = as_method(algorithm, heuristic, weight, remedy)
    check_callable(successors, "successors")
    if algorithm == "greedy" and heuristic is None:
        raise InputError("algorithm='greedy' needs a heuristic")
    if limit is not DEFAULT_LIMIT:  # on a small puzzle, even the checks show
        limit = as_count(limit, "limit", 0, MAX_KEPT_MOVES if algorithm in ORDERS else 1 << 62)
    if memory is not DEFAULT_MEMORY:
        memory = as_count(memory, "memory", 2)
    reversible = as_flag(reversible, "reversible")
    check_hashable(start)
    if not callable(goal):
        check_hashable(goal)

    def begin() -> Search:
        puzzle = Puzzle(start, goal, successors, method.heuristic, limit)
        return puzzle_search(puzzle, method, memory, reversible)

    return RouteRequest(begin, method)


def solve(
    start: Hashable,
    goal: Hashable | Callable[[Any], object],
    successors: Successors,
    *,
    heuristic: Heuristic | None = None,
    algorithm: str = "astar",
    weight: float = 1,
    limit: int = DEFAULT_LIMIT,
    memory: int = DEFAULT_MEMORY,
    reversible: bool = False,
    remedy: str = "martelli",
) -> Route:
    """The cheapest way from `start` to `goal`, which is a state or a test of one.

    `successors(state)` yields `(next_state, cost)`, and `heuristic(state)` estimates what is left.
    After looking at `limit` moves it ends as `GAVE_UP`. `memory` is how many nodes "sma" keeps.
    `reversible` promises that each move can be undone at the same cost, which sharpens estimates.
    """
    return solve_request(
        start,
        goal,
        successors,
        heuristic=heuristic,
        algorithm=algorithm,
        weight=weight,
        limit=limit,
        memory=memory,
        reversible=reversible,
        remedy=remedy,
    ).answer()


def step_solve(
    start: Hashable,
    goal: Hashable | Callable[[Any], object],
    successors: Successors,
    **options: Any,
) -> Stepper[Route]:
    """`solve`, with the same options, one expansion at a time."""
    return Stepper(solve_request(start, goal, successors, **options))
