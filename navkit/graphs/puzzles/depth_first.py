"""IDA* and RBFS, which remember only the way they are on and the moves that branch off it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from navkit.errors import NavkitError
from navkit.graphs.puzzles.state_search import Puzzle, spend_slowly
from navkit.scheduler.budget import Budget


class Branch:
    """A state, as reached by one way."""

    __slots__ = ("children", "f", "g", "h", "parent", "state")

    def __init__(self, state: Any, g: float, h: float, f: float, parent: "Branch | None") -> None:
        self.state, self.g, self.h, self.f, self.parent = state, g, h, f, parent
        self.children: list[Branch] = []

    def visit(self, is_open: bool) -> tuple[Any, bool, float, float, float, Any]:
        return self.state, is_open, self.g, self.h, self.f, self.parent and self.parent.state


class TreeSearch(ABC):
    """What the low-memory searches share. They keep no closed set, so they never reopen."""

    def __init__(self, puzzle: Puzzle, weight: float) -> None:
        self.puzzle, self.weight = puzzle, weight
        self.expanded = 0
        self.is_done = self.is_running = False
        self.found: Branch | None = None
        self.last: Branch | None = None
        self.least_cut = math.inf  # the least f among the ways too long to hold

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
            if not spend_slowly(budget):
                break
        self.is_running = False
        return self.is_done

    def moves(self, branch: Branch) -> list[tuple[Any, float]]:
        self.expanded += 1
        self.last = branch
        return self.puzzle.moves(branch.state)

    def ends_at(self, branch: Branch) -> bool:
        if self.puzzle.is_goal(branch.state):
            self.found, self.is_done = branch, True
        return self.is_done

    def counts(self) -> tuple[int, int, bool]:
        return self.expanded, 0, self.puzzle.is_spent() or self.least_cut < math.inf

    def current(self) -> Any:
        return self.last and self.last.state

    def way(self) -> tuple[list[Any], float]:
        states, branch = [], self.found
        while branch is not None:
            states.append(branch.state)
            branch = branch.parent
        return states[::-1], math.inf if self.found is None else self.found.g

    def least_possible(self) -> float:
        return self.least_cut / self.weight

    def release(self) -> None:  # noqa: B027
        """It borrows nothing."""


class DepthFirst(TreeSearch):
    def __init__(self, puzzle: Puzzle, weight: float, is_reversible: bool) -> None:
        super().__init__(puzzle, weight)
        self.is_reversible = is_reversible
        h = puzzle.estimate(puzzle.start)
        self.root = Branch(puzzle.start, 0.0, h, weight * h, None)
        self.stack: list[Branch] = []
        self.on_stack: set[Any] = set()

    def enter(self, branch: Branch) -> None:
        """Expand it, leaving out the moves that would close a loop."""
        self.stack.append(branch)
        self.on_stack.add(branch.state)
        estimate, on_stack, weight = self.puzzle.estimate, self.on_stack, self.weight
        moves = [(to, cost, estimate(to)) for to, cost in self.moves(branch) if to not in on_stack]
        if self.is_reversible:  # BPMX
            for _, cost, h in moves:
                branch.h = max(branch.h, h - cost)
        for state, cost, h in moves:
            g, h = branch.g + cost, max(h, branch.h - cost)
            branch.children.append(Branch(state, g, h, g + weight * h, branch))

    def leave(self) -> None:
        branch = self.stack.pop()
        branch.children = []
        self.on_stack.discard(branch.state)

    def visits(self) -> Iterator[tuple[Any, bool, float, float, float, Any]]:
        if not self.stack:
            yield self.root.visit(not self.is_done)
        for branch in self.stack:
            yield branch.visit(False)
            yield from (c.visit(True) for c in branch.children if c.state not in self.on_stack)


class IterativeDeepening(DepthFirst):
    """IDA*: depth-first up to a ceiling on f, which rises to the least f that was over it."""

    ceiling = 0.0
    least_over = math.inf

    def step(self) -> None:
        if self.stack:
            branch = self._next_branch()
        elif self.expanded and self.least_over == math.inf:
            branch, self.is_done = None, True
        else:
            branch = self.root
            self.ceiling = (self.least_over if self.expanded else branch.f) * (1 + 1e-13)
            self.least_over = math.inf
        if branch is not None and not self.ends_at(branch):
            self.enter(branch)
            branch.children.reverse()

    def _next_branch(self) -> Branch | None:
        while self.stack:
            children = self.stack[-1].children
            while children:
                child = children.pop()
                if child.f <= self.ceiling and child.f < math.inf:
                    return child
                self.least_over = min(self.least_over, child.f)
            self.leave()
        return None


class RecursiveBestFirst(DepthFirst):
    """RBFS: follows the best child until a way left behind is better, and notes how it ended."""

    def __init__(self, puzzle: Puzzle, weight: float, is_reversible: bool) -> None:
        super().__init__(puzzle, weight, is_reversible)
        self.ceilings: list[float] = []  # for each of the stack, the least f off its way

    def step(self) -> None:
        branch, ceiling = self._next_branch() if self.stack else (self.root, math.inf)
        if branch is None:
            self.is_done = True
        elif not self.ends_at(branch):
            self.ceilings.append(ceiling)
            self.enter(branch)
            for child in branch.children:
                child.f = max(child.f, branch.f)

    def _next_branch(self) -> tuple[Branch | None, float]:
        while self.stack:
            children, ceiling = self.stack[-1].children, self.ceilings[-1]
            children.sort(key=attrgetter("f"))
            least = children[0].f if children else math.inf
            if least <= ceiling and least < math.inf:
                return children[0], min(ceiling, children[1].f) if len(children) > 1 else ceiling
            self.stack[-1].f = least
            self.ceilings.pop()
            self.leave()
        return None, math.inf
