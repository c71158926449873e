"""The one best-first loop. A subclass is an expansion rule, and chooses the keys."""

from typing import Any

from navkit.geometry.arrays import IntList
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap


@kernel
class BestFirst(Task):
    """Expands nodes in order of key until none can beat `best`, the cheapest answer so far."""

    frontier: Heap
    level: f64  # the key last taken from the frontier
    ties: IntList  # nodes no worse than that, which need no sorting
    best: f64
    slack: f64  # nodes are kept up to this many times `best`
    expanded: i64

    def __init__(self) -> None:
        self.frontier = Heap()
        self.ties = IntList()
        self.slack = 1

    @kernel
    def restart(self) -> None:
        self.frontier.count = self.ties.count = 0
        self.level = -INFINITY
        self.best = INFINITY
        self.expanded = 0

    @kernel(inline=True)
    def push(self, key: f64, node: i32) -> None:
        if key <= self.level:
            self.ties.push(node)
        elif key < self.best * self.slack:
            self.frontier.push(key, node)

    @kernel(inline=True)
    def least_key(self) -> f64:
        """No answer that is still to be found is cheaper than this."""
        return self.level if self.ties.count > 0 else self.frontier.least_key()

    @kernel(gil=True)
    def waiting(self) -> list[Any]:
        """Each entry of the frontier, as its node and its key."""
        pairs = [(self.ties.items[index], self.level) for index in range(self.ties.count)]
        for index in range(self.frontier.count):
            pairs.append((self.frontier.entries[index].node, self.frontier.entries[index].key))
        return pairs

    @kernel
    def expand(self, node: i32) -> i32:
        """Push the node's successors or lower `best`, and return the work that took."""
        return 1

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.least_key() < self.best:
            if budget.is_spent():
                return False
            if self.ties.count > 0:
                node = self.ties.pop()
            else:
                self.level = self.frontier.least_key()
                node = self.frontier.pop()
            self.expanded += 1
            budget.spend(self.expand(node))
        return True
