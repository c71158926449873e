"""Pattern databases (Culberson and Schaeffer, 1998), and ways to combine heuristics."""

import math
from collections.abc import Callable, Hashable

from navkit.errors import InputError
from navkit.geometry.arguments import as_count
from navkit.graphs.puzzles.solving import MAX_KEPT_MOVES
from navkit.graphs.puzzles.state_search import Puzzle, check_hashable, search_states
from navkit.graphs.records import CHEAPEST_FIRST, MARTELLI
from navkit.graphs.route import Heuristic, Successors, check_callable
from navkit.scheduler.jobs import finish
from navkit.search.stepping import Node


class PatternDatabase:
    """A heuristic for `solve`: a table of the exact costs of a simpler puzzle.

    An abstraction hides part of a state, and leaves a pattern that many states share. The cost from
    that pattern to the goal's never overestimates the real cost. The table is built at once, by
    searching backward from the goal's pattern. `len` gives the number of patterns.

    Args:
        abstraction: Gives the pattern of a state, as any hashable value.
        goal: The goal state.
        predecessors: Gives `(earlier_pattern, cost)` for each move that leads to a pattern. Where
            moves can be undone, this is the puzzle's successor function.
        limit: The most moves to look at while building.

    Raises:
        InputError: If the patterns have more than `limit` moves between them, or a callback returns
            something unusable.

    Examples:
        >>> def flips(stack):
        ...     return [(stack[:n][::-1] + stack[n:], 1) for n in range(2, len(stack) + 1)]
        >>> def small_only(stack):
        ...     return tuple(size if size <= 2 else 0 for size in stack)
        >>> estimate = navkit.PatternDatabase(small_only, (1, 2, 3, 4), flips)
        >>> len(estimate), estimate((4, 3, 2, 1))
        (12, 1.0)
    """

    def __init__(
        self,
        abstraction: Callable[[Node], Hashable],
        goal: Node,
        predecessors: Successors,
        *,
        limit: int = 20_000_000,
    ) -> None:
        check_callable(abstraction, "abstraction")
        check_callable(predecessors, "predecessors")
        limit = as_count(limit, "limit", 0, MAX_KEPT_MOVES)
        puzzle = Puzzle(abstraction(goal), object(), predecessors, None, limit)
        check_hashable(puzzle.start)
        search = search_states(puzzle, CHEAPEST_FIRST, 1, MARTELLI, False)
        finish(search)
        if puzzle.is_spent():
            raise InputError(
                f"the patterns have over {limit:,} moves between them: "
                "let the abstraction hide more, or raise limit"
            )
        self._abstraction, self._costs = abstraction, search.costs_by_state()

    def __call__(self, state: Node) -> float:
        """The estimate for a state: `inf` if its pattern cannot reach the goal's."""
        return self._costs.get(self._abstraction(state), math.inf)

    def __len__(self) -> int:
        return len(self._costs)


def max_of(*heuristics: Heuristic) -> Heuristic:
    """Combine heuristics by taking the greatest estimate. That is admissible if each one is.

    Args:
        *heuristics: One or more functions from a state to an estimate.

    Returns:
        A heuristic.

    Raises:
        InputError: If there is none, or one is not a function.

    Examples:
        >>> navkit.max_of(len, sum)((1, 4))
        5
    """
    return _combined(max, heuristics)


def sum_of(*heuristics: Heuristic) -> Heuristic:
    """Combine heuristics by adding their estimates.

    That is stronger than `max_of`, but admissible only if no move is paid for in two of them.

    Args:
        *heuristics: One or more functions from a state to an estimate.

    Returns:
        A heuristic.

    Raises:
        InputError: If there is none, or one is not a function.

    Examples:
        >>> navkit.sum_of(len, sum)((1, 4))
        7
    """
    return _combined(sum, heuristics)


def _combined(combine: Callable[[list[float]], float], parts: tuple[Heuristic, ...]) -> Heuristic:
    if not parts:
        raise InputError("give at least one heuristic to combine")
    for part in parts:
        check_callable(part, "each heuristic")
    return lambda state: combine([part(state) for part in parts])
