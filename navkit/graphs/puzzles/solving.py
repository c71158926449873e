"""The public `solve` and `step_solve`, which search among states that are made on demand."""

from collections.abc import Callable, Hashable
from typing import TypeAlias, Unpack

from navkit.errors import InputError
from navkit.geometry.arguments import as_count
from navkit.geometry.scalars import as_flag
from navkit.graphs.puzzles.depth_first import IdaStar, RecursiveBestFirst
from navkit.graphs.puzzles.sma_star import SmaStar
from navkit.graphs.puzzles.state_search import Puzzle, check_hashable, search_states
from navkit.graphs.route import (
    ORDERS,
    Algorithm,
    Heuristic,
    Remedy,
    Route,
    RouteOptions,
    RouteRequest,
    RouteSearch,
    SearchOptions,
    Successors,
    as_search_options,
    check_callable,
)
from navkit.search.stepping import Node, Stepper

Goal: TypeAlias = Hashable | Callable[[Node], object]
"""A state, or a function that says whether a state is a goal."""

DEFAULT_LIMIT = 5_000_000  # moves
DEFAULT_MEMORY = 100_000  # nodes
MAX_KEPT_MOVES = 1_000_000_000  # a search that keeps its states numbers them in 31 bits


class SolveOptions(RouteOptions, total=False):
    """The keywords of `solve`, for the calls that pass them on."""

    limit: int
    memory: int
    reversible: bool


def puzzle_search(
    puzzle: Puzzle, options: SearchOptions, memory: int, reversible: bool
) -> RouteSearch:
    """Start the search that the options ask for."""
    if options.algorithm == "ida":
        return IdaStar(puzzle, options.weight, reversible)
    if options.algorithm == "rbfs":
        return RecursiveBestFirst(puzzle, options.weight, reversible)
    if options.algorithm == "sma":
        return SmaStar(puzzle, options.weight, memory)
    return search_states(
        puzzle, ORDERS[options.algorithm], options.weight, options.remedy, reversible
    )


def solve_request(
    start: Hashable,
    goal: Goal,
    successors: Successors,
    *,
    heuristic: Heuristic | None = None,
    algorithm: Algorithm = "astar",
    weight: float = 1,
    limit: int = DEFAULT_LIMIT,
    memory: int = DEFAULT_MEMORY,
    reversible: bool = False,
    remedy: Remedy = "martelli",
) -> RouteRequest:
    """Check the arguments of `solve`, and return its search, not yet begun."""
    options = as_search_options(algorithm, heuristic, weight, remedy)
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

    def begin() -> RouteSearch:
        puzzle = Puzzle(start, goal, successors, options.heuristic, limit)
        return puzzle_search(puzzle, options, memory, reversible)

    return RouteRequest(begin, options)


def solve(
    start: Hashable,
    goal: Goal,
    successors: Successors,
    *,
    heuristic: Heuristic | None = None,
    algorithm: Algorithm = "astar",
    weight: float = 1,
    limit: int = DEFAULT_LIMIT,
    memory: int = DEFAULT_MEMORY,
    reversible: bool = False,
    remedy: Remedy = "martelli",
) -> Route:
    """Find the cheapest sequence of moves in a puzzle, whose states are made on demand.

    A state is any hashable value. An exception that a callback raises comes out unchanged.

    Args:
        start: The state to start from.
        goal: The state to reach, or a function that says whether a state is a goal.
        successors: A function that gives `(next_state, cost)` for each move from a state, always in
            the same order. A cost is from 0 to 10¹², or `math.inf` for a move that is not allowed.
        heuristic: A function that estimates the cost from a state to the goal; `math.inf` marks a
            dead end. The route is the cheapest if it never overestimates.
        algorithm: One of those of `Graph.find_path`. Three are for puzzles whose states would fill
            memory. "ida" (IDA*) and "rbfs" (recursive best-first search) keep only one path; the
            first suits costs that are small whole numbers. "sma" (SMA*) keeps `memory` nodes. All
            three explore a state again for each path to it, which is ruinous on an open board.
        weight: 1 or more. Above 1 the search is quicker, and the route costs at most this many
            times the cheapest.
        limit: How many moves the search may look at before it ends as `PathStatus.GAVE_UP`.
        memory: How many nodes "sma" keeps, 2 or more. It finds no route with more states than that.
        reversible: A promise that each move can be undone at the same cost, which lets the search
            sharpen its estimates (BPMX).
        remedy: What to do if `heuristic` is inconsistent, as for `Graph.find_path`.

    Returns:
        The route, whose nodes are states. It is false if there is none, or if the search gave up.

    Raises:
        InputError: If an option is unusable, a state is not hashable, or a callback returns
            something unusable.

    Examples:
        >>> def moves(number):
        ...     return [(number + 1, 1), (number * 2, 1)]
        >>> navkit.solve(1, 10, moves).nodes
        [1, 2, 4, 5, 10]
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
    goal: Goal,
    successors: Successors,
    **options: Unpack[SolveOptions],
) -> Stepper[Route]:
    """Begin the search of `solve`, paused, to run it one expansion at a time.

    Args:
        start: The state to start from.
        goal: The state to reach, or a function that says whether a state is a goal.
        successors: As for `solve`.
        **options: Those of `solve`.

    Returns:
        A stepper whose result is the `Route`.

    Raises:
        InputError: If an option is unusable, or a state is not hashable.

    Examples:
        >>> search = navkit.step_solve(1, 10, lambda number: [(number + 1, 1), (number * 3, 1)])
        >>> search.step(), sorted(search.open)
        (True, [2, 3])
    """
    return Stepper(solve_request(start, goal, successors, **options))
