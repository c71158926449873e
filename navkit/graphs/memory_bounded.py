"""SMA*: A* that forgets its worst leaves when memory is full, and regrows them if it must."""

import math
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterator
from typing import Any

from navkit._kernels import Puzzle
from navkit.graphs.depth_first import Branch, TreeSearch

Rank = tuple[
    float, int, int, "Twig"
]  # the best is the greatest: least f, then deepest, then newest


class Twig(Branch):
    """Once expanded, its f is the least among the children that it has forgotten."""

    __slots__ = ("child_count", "depth", "forgotten", "move", "rank")

    parent: "Twig | None"
    rank: Rank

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
        self.twigs: list[Rank] = []  # this and the next are sorted
        self.leaves: list[Rank] = []
        self.arrivals: dict[Any, Counter[tuple[float, int]]] = {}  # g and depth, by state
        self.serial = 0
        h = puzzle.estimate(puzzle.start)
        self._add(Twig(puzzle.start, 0.0, h, weight * h, None, 0))

    def step(self) -> None:
        twig = self.twigs[-1][-1]
        if twig.f == math.inf:
            self.is_done = True
        elif twig.forgotten is not None or not self.ends_at(twig):
            self._unlist(twig)
            self._grow(twig)
            self._list(twig)
            while len(self.twigs) > self.memory:
                self._forget(self.leaves[0][-1])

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
        self.arrivals.setdefault(twig.state, Counter())[twig.g, twig.depth] += 1
        self._list(twig)

    def _forget(self, leaf: Twig) -> None:
        self._unlist(leaf)
        self.arrivals[leaf.state] -= Counter([(leaf.g, leaf.depth)])
        if not self.arrivals[leaf.state]:
            del self.arrivals[leaf.state]
        parent = leaf.parent
        if parent is not None and parent.forgotten is not None:
            self._unlist(parent)
            parent.child_count -= 1
            parent.forgotten[leaf.move] = leaf.f
            parent.f = min(parent.f, leaf.f)
            self._list(parent)

    def _list(self, twig: Twig) -> None:
        self.serial += 1
        twig.rank = (-twig.f, twig.depth, self.serial, twig)
        insort(self.twigs, twig.rank)
        if twig.child_count == 0:
            insort(self.leaves, twig.rank)

    def _unlist(self, twig: Twig) -> None:
        del self.twigs[bisect_left(self.twigs, twig.rank)]
        if twig.child_count == 0:
            del self.leaves[bisect_left(self.leaves, twig.rank)]
        del twig.rank  # it refers to the twig, which would wait for the garbage collector

    def visits(self) -> Iterator[tuple[Any, bool, float, float, float, Any]]:
        return (twig.visit(twig.f < math.inf) for *_, twig in self.twigs)
