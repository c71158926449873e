"""Bellman-Ford from everywhere at once, for Johnson's reweighting of negative costs.

When a node is lowered, those that hang on it leave the tree (Tarjan's subtree disassembly). That
spares useless passes, and shows a negative cycle as soon as it closes.
"""

from typing import Any

from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.graphs.explicit.csr import CsrGraph
from navkit.graphs.records import NO_NODE, Descent, DescentArray
from navkit.native import Bool, Floats, fabs, i32, kernel
from navkit.scheduler.budget import Budget, Task

# A cycle such as 0.1 + 0.2 - 0.3 is not negative, whichever way its sum rounds.
CYCLE_NOISE = 1e-14


@kernel
class BellmanFord(Task):
    network: CsrGraph
    heights: Floats
    tree: DescentArray  # the last is the root, which has a free edge to every node
    this_pass: IntList
    next_pass: IntList
    position: i32
    cycle_first: i32
    cycle_last: i32

    def __init__(self, network: CsrGraph) -> None:
        self.network, self.cycle_first = network, NO_NODE
        root = network.node_count
        self.heights, self.tree = zeroed("f64", root), zeroed("Descent", root + 1)
        self.this_pass, self.next_pass = IntList(), IntList()
        self.tree[root] = Descent(root, 0, root, root, False)
        for node in range(root):
            self._hang(node, root)

    def solve(self) -> tuple[Any, list[int]]:
        """The cost of the cheapest way into each node; or a negative cycle, if there is one."""
        self.finish()
        if self.cycle_first == NO_NODE:
            return self.heights.base, []
        node, cycle = self.cycle_last, [self.cycle_first, self.cycle_last]
        while node != self.cycle_first:
            node = self.tree[node].parent
            cycle.append(node)
        cycle.reverse()
        return self.heights.base, cycle

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.cycle_first == NO_NODE and not budget.is_spent():
            if self.position == self.this_pass.count:
                if self.next_pass.count == 0:
                    return True
                self.this_pass.count = self.position = 0
                append_ints(self.this_pass, self.next_pass, 0, self.next_pass.count)
                self.next_pass.count = 0
            node = self.this_pass.items[self.position]
            self.position += 1
            self.tree[node].is_queued = False
            if self.tree[node].depth > 0:
                self._scan(node)
            budget.spend(1)
        return self.cycle_first != NO_NODE

    @kernel
    def _scan(self, node: i32) -> None:
        for arc in range(self.network.first_arcs[node], self.network.first_arcs[node + 1]):
            head, height = self.network.heads[arc], self.heights[node] + self.network.costs[arc]
            noise = CYCLE_NOISE * (fabs(self.heights[node]) + fabs(self.heights[head]))
            # One that has left the tree must come back, however small the gain.
            if height <= self.heights[head] and (
                self.tree[head].depth == 0 or height < self.heights[head] - noise
            ):
                if self._unhang(head, node):
                    self.cycle_first, self.cycle_last = head, node
                    return
                self.heights[head] = height
                self._hang(head, node)

    @kernel
    def _unhang(self, top: i32, sought: i32) -> Bool:
        """Take a branch out of the tree. Returns whether `sought` was on it."""
        depth = self.tree[top].depth
        if depth == 0:
            return False
        node = top
        while node == top or self.tree[node].depth > depth:
            if node == sought:
                return True
            self.tree[node].depth = 0
            node = self.tree[node].after
        self.tree[self.tree[top].before].after = node
        self.tree[node].before = self.tree[top].before
        return False

    @kernel
    def _hang(self, node: i32, parent: i32) -> None:
        if not self.tree[node].is_queued:
            self.next_pass.push(node)
        after = self.tree[parent].after
        self.tree[node] = Descent(parent, self.tree[parent].depth + 1, parent, after, True)
        self.tree[parent].after = self.tree[after].before = node
