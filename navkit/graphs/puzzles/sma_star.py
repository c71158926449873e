"""Simplified memory-bounded A*, or SMA* (Russell, 1992).

It is A* that forgets its worst leaves when memory is full, and makes them again if it must. The
paper makes one child at a time. This makes all of a node's children at once, and so holds one
node's successors beyond its memory for a moment.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator

from navkit.graphs.puzzles.depth_first import TreeNode, TreeSearch
from navkit.graphs.puzzles.state_search import Puzzle
from navkit.search.stepping import Node, VisitRow

Rank = tuple[float, int, int]  # the best has the least f, then is the deepest, then the newest


class SmaNode(TreeNode):
    """A node of SMA*'s tree. Once expanded, its f is the least among its forgotten children."""

    __slots__ = ("child_count", "depth", "forgotten", "move", "serial")

    parent: "SmaNode | None"
    serial: int  # identifies its live entries in the heaps

    def __init__(
        self, state: Node, g: float, h: float, f: float, parent: "SmaNode | None", move: int
    ) -> None:
        self.state, self.g, self.h, self.f, self.parent = state, g, h, f, parent
        self.move = move  # which of its parent's moves leads to it
        self.depth: int = 1 if parent is None else parent.depth + 1
        self.child_count = 0
        self.forgotten: dict[int, float] | None = None  # f by move; None until it is expanded


class SmaStar(TreeSearch):
    """SMA*, holding at most `memory` nodes between steps."""

    def __init__(self, puzzle: Puzzle, weight: float, memory: int) -> None:
        super().__init__(puzzle, weight)
        self.memory = memory
        self.nodes: dict[int, SmaNode] = {}  # by a serial, which changes whenever its rank does
        self.best_first: list[Rank] = []  # this heap and the next may hold serials that are gone
        self.worst_leaves: list[Rank] = []
        # For each state, how many nodes hold it at each g and depth.
        self.arrivals: dict[Node, dict[tuple[float, int], int]] = defaultdict(
            lambda: defaultdict(int)
        )
        self.serial = 0
        h = puzzle.estimate(puzzle.start)
        self._add(SmaNode(puzzle.start, 0.0, h, weight * h, None, 0))

    def step(self) -> None:
        node = self._first(self.best_first)
        if node.f == math.inf:
            self.is_done = True
        elif node.forgotten is not None or not self.check_goal(node):
            self._dequeue(node)
            self._expand(node)
            self._enqueue(node)
            while len(self.nodes) > self.memory:
                self._forget(self._first(self.worst_leaves))

    def _expand(self, node: SmaNode) -> None:
        """Make all the node's children the first time, and later the best forgotten ones."""
        forgotten = node.forgotten
        for move, (state, cost) in enumerate(self.moves(node)):
            if forgotten is not None and forgotten.get(move) != node.f:
                continue
            g = node.g + cost
            if self._is_dominated(state, g, node.depth + 1):
                continue
            h = max(self.puzzle.estimate(state), node.h - cost)
            f = max(node.f, g + self.weight * h)
            if node.depth + 1 < self.memory or self.puzzle.is_goal(state):
                self._add(SmaNode(state, g, h, f, node, move))
                node.child_count += 1
            else:
                self.least_cut = min(self.least_cut, f)
        node.forgotten = {move: f for move, f in (forgotten or {}).items() if f != node.f}
        node.f = min(node.forgotten.values(), default=math.inf)

    def _is_dominated(self, state: Node, g: float, depth: int) -> bool:
        """Whether another node holds this state, and is no worse in g or depth and better in one.

        Equal paths are all kept, or each might be dropped in favour of the other.
        """
        return any(
            other_g <= g and other_depth <= depth and (other_g, other_depth) != (g, depth)
            for other_g, other_depth in self.arrivals.get(state, ())
        )

    def _add(self, node: SmaNode) -> None:
        self.arrivals[node.state][node.g, node.depth] += 1
        self._enqueue(node)

    def _forget(self, leaf: SmaNode) -> None:
        """Drop a leaf, and back its f up to its parent."""
        self._dequeue(leaf)
        counts = self.arrivals[leaf.state]
        if others := counts.pop((leaf.g, leaf.depth)) - 1:
            counts[leaf.g, leaf.depth] = others
        elif not counts:
            del self.arrivals[leaf.state]
        parent = leaf.parent
        if parent is not None and parent.forgotten is not None:
            self._dequeue(parent)
            parent.child_count -= 1
            parent.forgotten[leaf.move] = leaf.f
            parent.f = min(parent.f, leaf.f)
            self._enqueue(parent)

    def _enqueue(self, node: SmaNode) -> None:
        node.serial = self.serial = self.serial + 1
        self.nodes[node.serial] = node
        self._push(self.best_first, (node.f, -node.depth, -node.serial))
        if node.child_count == 0:
            self._push(self.worst_leaves, (-node.f, node.depth, node.serial))

    def _dequeue(self, node: SmaNode) -> None:
        del self.nodes[node.serial]

    def _push(self, heap: list[Rank], rank: Rank) -> None:
        """Push onto a heap, first clearing out its stale entries if they are most of it."""
        if len(heap) > 2 * len(self.nodes):
            heap[:] = [old for old in heap if abs(old[-1]) in self.nodes]
            heapq.heapify(heap)
        heapq.heappush(heap, rank)

    def _first(self, heap: list[Rank]) -> SmaNode:
        """The node of a heap's first live entry."""
        while abs(heap[0][-1]) not in self.nodes:
            heapq.heappop(heap)
        return self.nodes[abs(heap[0][-1])]

    def visits(self) -> Iterator[VisitRow]:
        return (node.visit(node.f < math.inf) for node in self.nodes.values())
