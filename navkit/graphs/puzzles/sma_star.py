"""SMA*: A* that forgets its worst leaves when memory is full, and regrows them if it must."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from navkit.graphs.puzzles.depth_first import Branch, TreeSearch
from navkit.graphs.puzzles.state_search import Puzzle

Rank = tuple[float, int, int]  # the best has the least f, then is the deepest, then the newest


class Twig(Branch):
    """Once expanded, its f is the least among the children that it has forgotten."""

    __slots__ = ("child_count", "depth", "forgotten", "move", "serial")

    parent: "Twig | None"
    serial: int

    def __init__(
        self, state: Any, g: float, h: float, f: float, parent: "Twig | None", move: int
    ) -> None:
        self.state, self.g, self.h, self.f, self.parent = state, g, h, f, parent
        self.move = move  # which of its parent's moves leads to it
        self.depth: int = 1 if parent is None else parent.depth + 1
        self.child_count = 0
        self.forgotten: dict[int, float] | None = None  # f by move; None until it is expanded


class MemoryBounded(TreeSearch):
    def __init__(self, puzzle: Puzzle, weight: float, memory: int) -> None:
        super().__init__(puzzle, weight)
        self.memory = memory
        self.twigs: dict[int, Twig] = {}  # by a serial, which changes whenever its rank does
        self.best_first: list[Rank] = []  # this heap and the next may hold serials that are gone
        self.worst_leaves: list[Rank] = []
        # For each state, how many twigs hold it at each g and depth.
        self.arrivals: dict[Any, dict[tuple[float, int], int]] = defaultdict(
            lambda: defaultdict(int)
        )
        self.serial = 0
        h = puzzle.estimate(puzzle.start)
        self._add(Twig(puzzle.start, 0.0, h, weight * h, None, 0))

    def step(self) -> None:
        twig = self._first(self.best_first)
        if twig.f == math.inf:
            self.is_done = True
        elif twig.forgotten is not None or not self.ends_at(twig):
            self._unlist(twig)
            self._grow(twig)
            self._list(twig)
            while len(self.twigs) > self.memory:
                self._forget(self._first(self.worst_leaves))

    def _grow(self, twig: Twig) -> None:
        """Make all its children the first time, and later the best of those it has forgotten."""
        forgotten = twig.forgotten
        for move, (state, cost) in enumerate(self.moves(twig)):
            if forgotten is not None and forgotten.get(move) != twig.f:
                continue
            g = twig.g + cost
            if self._is_beaten(state, g, twig.depth + 1):
                continue
            h = max(self.puzzle.estimate(state), twig.h - cost)
            f = max(twig.f, g + self.weight * h)
            if twig.depth + 1 < self.memory or self.puzzle.is_goal(state):
                self._add(Twig(state, g, h, f, twig, move))
                twig.child_count += 1
            else:
                self.least_cut = min(self.least_cut, f)
        twig.forgotten = {move: f for move, f in (forgotten or {}).items() if f != twig.f}
        twig.f = min(twig.forgotten.values(), default=math.inf)

    def _is_beaten(self, state: Any, g: float, depth: int) -> bool:
        """Equal ways are all kept: each might otherwise be dropped in favour of the other."""
        return any(
            other_g <= g and other_depth <= depth and (other_g, other_depth) != (g, depth)
            for other_g, other_depth in self.arrivals.get(state, ())
        )

    def _add(self, twig: Twig) -> None:
        self.arrivals[twig.state][twig.g, twig.depth] += 1
        self._list(twig)

    def _forget(self, leaf: Twig) -> None:
        self._unlist(leaf)
        counts = self.arrivals[leaf.state]
        if others := counts.pop((leaf.g, leaf.depth)) - 1:
            counts[leaf.g, leaf.depth] = others
        elif not counts:
            del self.arrivals[leaf.state]
        parent = leaf.parent
        if parent is not None and parent.forgotten is not None:
            self._unlist(parent)
            parent.child_count -= 1
            parent.forgotten[leaf.move] = leaf.f
            parent.f = min(parent.f, leaf.f)
            self._list(parent)

    def _list(self, twig: Twig) -> None:
        twig.serial = self.serial = self.serial + 1
        self.twigs[twig.serial] = twig
        self._push(self.best_first, (twig.f, -twig.depth, -twig.serial))
        if twig.child_count == 0:
            self._push(self.worst_leaves, (-twig.f, twig.depth, twig.serial))

    def _unlist(self, twig: Twig) -> None:
        del self.twigs[twig.serial]

    def _push(self, heap: list[Rank], rank: Rank) -> None:
        if len(heap) > 2 * len(self.twigs):
            heap[:] = [old for old in heap if abs(old[-1]) in self.twigs]
            heapq.heapify(heap)
        heapq.heappush(heap, rank)

    def _first(self, heap: list[Rank]) -> Twig:
        while abs(heap[0][-1]) not in self.twigs:
            heapq.heappop(heap)
        return self.twigs[abs(heap[0][-1])]

    def visits(self) -> Iterator[tuple[Any, bool, float, float, float, Any]]:
        return (twig.visit(twig.f < math.inf) for twig in self.twigs.values())
