"""IDA* (Korf, 1985) and recursive best-first search, or RBFS (Korf, 1993).

Both remember only the path that they are on, and the moves that branch off it. The papers' versions
are recursive. These keep their own stack, so that they can pause after any expansion. They also
skip moves that close a loop, and raise estimates by pathmax.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from operator import attrgetter

from navkit.errors import NavkitError
from navkit.graphs.puzzles.state_search import Puzzle, spend_and_read_clock
from navkit.scheduler.budget import Budget
from navkit.search.stepping import Node, VisitRow


class TreeNode:
    """A state as reached by one path, with that path's cost g, the estimate h and the key f."""

    __slots__ = ("children", "f", "g", "h", "parent", "state")

    def __init__(
        self, state: Node, g: float, h: float, f: float, parent: "TreeNode | None"
    ) -> None:
        self.state, self.g, self.h, self.f, self.parent = state, g, h, f, parent
        self.children: list[TreeNode] = []

    def visit(self, is_open: bool) -> VisitRow:
        return self.state, is_open, self.g, self.h, self.f, self.parent and self.parent.state


class TreeSearch(ABC):
    """The base of the low-memory searches, which implements `RouteSearch` from a `step`.

    They keep no closed set, so a state gets a new node for each path to it, and none is reopened.
    """

    def __init__(self, puzzle: Puzzle, weight: float) -> None:
        self.puzzle, self.weight = puzzle, weight
        self.expanded = 0
        self.is_done = self.is_running = False
        self.found: TreeNode | None = None
        self.last: TreeNode | None = None
        self.least_cut = math.inf  # the least f among the paths that were too long to hold

    @abstractmethod
    def step(self) -> None:
        """Make at most one expansion."""

    def run(self, budget: Budget) -> bool:
        if self.is_running:
            raise NavkitError("a search was advanced from inside one of its own callbacks")
        self.is_running = True
        while not self.is_done:
            self.step()
            self.is_done |= self.puzzle.is_spent()
            if not spend_and_read_clock(budget):
                break
        self.is_running = False
        return self.is_done

    def moves(self, node: TreeNode) -> list[tuple[Node, float]]:
        """Count an expansion, and return the node's moves."""
        self.expanded += 1
        self.last = node
        return self.puzzle.moves(node.state)

    def check_goal(self, node: TreeNode) -> bool:
        """End the search if the node is a goal. Returns whether the search has ended."""
        if self.puzzle.is_goal(node.state):
            self.found, self.is_done = node, True
        return self.is_done

    def counts(self) -> tuple[int, int, bool]:
        return self.expanded, 0, self.puzzle.is_spent() or self.least_cut < math.inf

    def current(self) -> Node:
        return self.last and self.last.state

    def best_route(self) -> tuple[list[Node], float]:
        states, node = [], self.found
        while node is not None:
            states.append(node.state)
            node = node.parent
        return states[::-1], math.inf if self.found is None else self.found.g

    def least_possible(self) -> float:
        return self.least_cut / self.weight

    def release(self) -> None:  # noqa: B027
        """Do nothing: these searches borrow no scratch space."""


class DepthFirst(TreeSearch):
    """What IDA* and RBFS share: a stack that holds the path from the root to the latest node."""

    def __init__(self, puzzle: Puzzle, weight: float, is_reversible: bool) -> None:
        super().__init__(puzzle, weight)
        self.is_reversible = is_reversible
        h = puzzle.estimate(puzzle.start)
        self.root = TreeNode(puzzle.start, 0.0, h, weight * h, None)
        self.stack: list[TreeNode] = []
        self.on_stack: set[Node] = set()

    def enter(self, node: TreeNode) -> None:
        """Push a node and make its children, leaving out the moves that would close a loop."""
        self.stack.append(node)
        self.on_stack.add(node.state)
        estimate, on_stack, weight = self.puzzle.estimate, self.on_stack, self.weight
        moves = [(to, cost, estimate(to)) for to, cost in self.moves(node) if to not in on_stack]
        if self.is_reversible:  # BPMX
            for _, cost, h in moves:
                node.h = max(node.h, h - cost)
        for state, cost, h in moves:
            g, h = node.g + cost, max(h, node.h - cost)
            node.children.append(TreeNode(state, g, h, g + weight * h, node))

    def leave(self) -> None:
        """Pop the latest node, and forget its children."""
        node = self.stack.pop()
        node.children = []
        self.on_stack.discard(node.state)

    def visits(self) -> Iterator[VisitRow]:
        if not self.stack:
            yield self.root.visit(not self.is_done)
        for node in self.stack:
            yield node.visit(False)
            yield from (c.visit(True) for c in node.children if c.state not in self.on_stack)


class IdaStar(DepthFirst):
    """IDA*: depth-first passes up to a threshold on f, which rises after each pass."""

    threshold = 0.0  # no node with a greater f is entered in this pass
    least_over = math.inf  # the least f that was over the threshold, which is the next threshold

    def step(self) -> None:
        if self.stack:
            node = self._next_node()
        elif self.expanded and self.least_over == math.inf:
            node, self.is_done = None, True
        else:
            node = self.root
            self.threshold = (self.least_over if self.expanded else node.f) * (1 + 1e-13)
            self.least_over = math.inf
        if node is not None and not self.check_goal(node):
            self.enter(node)
            node.children.reverse()

    def _next_node(self) -> TreeNode | None:
        """The next node within the threshold, backing up as need be. None ends the pass."""
        while self.stack:
            children = self.stack[-1].children
            while children:
                child = children.pop()
                if child.f <= self.threshold and child.f < math.inf:
                    return child
                self.least_over = min(self.least_over, child.f)
            self.leave()
        return None


class RecursiveBestFirst(DepthFirst):
    """RBFS: follows the best child until a path that was left behind has a lower f.

    It then backs up, and stores in each node that it leaves the least f that it found below.
    """

    def __init__(self, puzzle: Puzzle, weight: float, is_reversible: bool) -> None:
        super().__init__(puzzle, weight, is_reversible)
        self.thresholds: list[float] = []  # by depth: the least f of any alternative

    def step(self) -> None:
        node, threshold = self._next_node() if self.stack else (self.root, math.inf)
        if node is None:
            self.is_done = True
        elif not self.check_goal(node):
            self.thresholds.append(threshold)
            self.enter(node)
            for child in node.children:
                child.f = max(child.f, node.f)

    def _next_node(self) -> tuple[TreeNode | None, float]:
        """The next node to enter and its threshold, backing up as need be. None ends the search."""
        while self.stack:
            children, threshold = self.stack[-1].children, self.thresholds[-1]
            children.sort(key=attrgetter("f"))
            least = children[0].f if children else math.inf
            if least <= threshold and least < math.inf:
                return children[0], min(threshold, children[1].f) if len(
                    children
                ) > 1 else threshold
            self.stack[-1].f = least
            self.thresholds.pop()
            self.leave()
        return None, math.inf
