"""The one best-first loop, shared by A*, Dijkstra, JPS, Polyanya and the rest.

A search is a subclass. It supplies `expand`, which pushes a node's successors with whatever keys it
likes, and lowers `best` when it finds a path. The loop can pause after any expansion, so the same
code serves a blocking call and one that is sliced over frames.
"""

from navkit.geometry.arrays import IntList
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap


@kernel
class BestFirst(Task):
    """Expands nodes in order of key until none can beat `best`, the cheapest path so far."""

    frontier: Heap  # the open list
    level: f64  # the key last popped from the frontier
    ties: IntList  # open nodes whose key is at most `level`: a stack, which spares heap work
    best: f64  # the cost of the cheapest path found; INFINITY until there is one
    slack: f64  # 1 or more: `push` drops a node whose key is this many times `best`, or higher
    expanded: i64  # how many nodes have been expanded since `restart`
    has_filled_cache: Bool  # set by an expansion that took more time than its work says

    def __init__(self) -> None:
        self.frontier = Heap()
        self.ties = IntList()
        self.slack = 1

    @kernel
    def restart(self) -> None:
        """Empty the open list, ready for a new query."""
        self.frontier.count = self.ties.count = 0
        self.level = -INFINITY
        self.best = INFINITY
        self.expanded = 0

    @kernel(inline=True)
    def push(self, key: f64, node: i32) -> None:
        """Open a node, unless its key shows that it cannot lead to a better path."""
        if key <= self.level:
            self.ties.push(node)
        elif key < self.best * self.slack:
            self.frontier.push(key, node)

    @kernel(inline=True)
    def least_key(self) -> f64:
        """The least key in the open list. No path that is still to be found is cheaper."""
        return self.level if self.ties.count > 0 else self.frontier.least_key()

    @kernel(gil=True)
    def waiting(self) -> list[tuple[int, float]]:
        """Each entry of the open list, as its node and its key, for a `Stepper` to show."""
        pairs = [(self.ties.items[index], self.level) for index in range(self.ties.count)]
        for index in range(self.frontier.count):
            pairs.append((self.frontier.entries[index].node, self.frontier.entries[index].key))
        return pairs

    @kernel
    def expand(self, node: i32) -> i32:
        """Push the node's successors or lower `best`. Returns the units of work that this took."""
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
            if self.has_filled_cache:
                self.has_filled_cache = False
                budget.read_clock()
        return True
