"""Pattern databases: the exact costs of a simpler puzzle, as estimates for the real one."""

import math
from collections.abc import Callable, Hashable
from typing import Any

from navkit.errors import InputError
from navkit.geometry.arguments import as_count
from navkit.graphs.puzzles.solving import MAX_KEPT_MOVES, Successors
from navkit.graphs.puzzles.state_search import Puzzle, check_hashable, search_states
from navkit.graphs.records import CHEAPEST_FIRST, MARTELLI
from navkit.graphs.route import Heuristic, check_callable
from navkit.scheduler.jobs import finish


class PatternDatabase:
    """A heuristic that looks up `abstraction(state)`, a pattern that many states share.

    It is built by searching backward from the pattern of `goal`. `predecessors(pattern)` yields
    `(earlier_pattern, cost)`; where moves can be undone, that is the successor function.
    """

    def __init__(
        self,
        abstraction: Callable[[Any], Hashable],
        goal: Any,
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

    def __call__(self, state: Any) -> float:
        """`inf` for a state whose pattern cannot reach the goal's."""
        return self._costs.get(self._abstraction(state), math.inf)

    def __len__(self) -> int:
        return len(self._costs)


def max_of(*heuristics: Heuristic) -> Heuristic:
    """The greatest of several estimates. It is admissible if each of them is."""
    return _combined(max, heuristics)


def sum_of(*heuristics: Heuristic) -> Heuristic:
    """Their sum. It is admissible if, between them, they count no move's cost more than once."""
    return _combined(sum, heuristics)


def _combined(combine: Callable[[list[float]], float], parts: tuple[Heuristic, ...]) -> Heuristic:
    if not parts:
        raise InputError("give at least one heuristic to combine")
    for part in parts:
        check_callable(part, "each heuristic")
    return lambda state: combine([part(state) for part in parts])
