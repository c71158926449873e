"""The one best-first loop. A subclass is an expansion rule, and chooses the keys."""

import cython

if not cython.compiled:
    from navkit.native import INFINITY, Bool, f64, i32, i64
    from navkit.scheduler.budget import Budget, Task
    from navkit.search.heap import Heap


@cython.cclass
class BestFirst(Task):
    """Expands nodes in order of key until none can beat `best`, the cheapest answer so far."""

    frontier: Heap
    best: f64
    expanded: i64

    def __init__(self) -> None:
        self.frontier = Heap()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def restart(self) -> cython.void:
        self.frontier.count = 0
        self.best = INFINITY
        self.expanded = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def expand(self, node: i64, key: f64) -> i32:
        """Push the node's successors or lower `best`, and return the work that took."""
        return 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.frontier.least_key() < self.best:
            if budget.is_spent():
                return False
            entry = self.frontier.pop()
            self.expanded += 1
            budget.spend(self.expand(entry.node, entry.key))
        return True
