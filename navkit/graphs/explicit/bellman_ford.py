"""The Bellman-Ford algorithm, run from every node at once, for graphs with negative costs.

Its distances are the potentials of Johnson's reweighting, which makes every cost 0 or more. When a
node's distance falls, its descendants are taken out of the tree (Tarjan's subtree disassembly,
1981). That spares useless passes, and shows a negative cycle as soon as it closes.
"""

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.graphs.explicit.csr import CsrGraph
from navkit.graphs.records import NO_NODE, BellmanFordNode, BellmanFordNodeArray
from navkit.native import Bool, Floats, fabs, i32, kernel
from navkit.scheduler.budget import Budget, Task

# A cycle such as 0.1 + 0.2 - 0.3 is not negative, whichever way its sum rounds.
CYCLE_NOISE = 1e-14


@kernel
class BellmanFord(Task):
    """Finds the potentials of a graph, or a negative cycle. Call `solve`."""

    csr: CsrGraph
    potentials: Floats  # by node: the cost of the cheapest path into it from anywhere; 0 or less
    tree: BellmanFordNodeArray  # by node, and last a root that has an edge of no cost to every node
    this_pass: IntList  # the nodes to scan in this pass
    next_pass: IntList  # the nodes to scan in the next
    position: i32  # how many of `this_pass` have been scanned
    cycle_first: i32  # the head of the arc that closed a negative cycle, or NO_NODE
    cycle_last: i32  # the tail of that arc

    def __init__(self, csr: CsrGraph) -> None:
        self.csr, self.cycle_first = csr, NO_NODE
        root = csr.node_count
        self.potentials, self.tree = zeroed("f64", root), zeroed("BellmanFordNode", root + 1)
        self.this_pass, self.next_pass = IntList(), IntList()
        self.tree[root] = BellmanFordNode(root, 0, root, root, False)
        for node in range(root):
            self._attach(node, root)

    def solve(self) -> tuple[FloatArray, list[int]]:
        """The potentials, and the nodes of a negative cycle: an empty list if there is none."""
        self.finish()
        if self.cycle_first == NO_NODE:
            return self.potentials.base, []
        node, cycle = self.cycle_last, [self.cycle_first, self.cycle_last]
        while node != self.cycle_first:
            node = self.tree[node].parent
            cycle.append(node)
        cycle.reverse()
        return self.potentials.base, cycle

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
        for arc in range(self.csr.first_arcs[node], self.csr.first_arcs[node + 1]):
            head, potential = self.csr.heads[arc], self.potentials[node] + self.csr.costs[arc]
            noise = CYCLE_NOISE * (fabs(self.potentials[node]) + fabs(self.potentials[head]))
            # One that has left the tree must come back, however small the gain.
            if potential <= self.potentials[head] and (
                self.tree[head].depth == 0 or potential < self.potentials[head] - noise
            ):
                if self._detach_subtree(head, node):
                    self.cycle_first, self.cycle_last = head, node
                    return
                self.potentials[head] = potential
                self._attach(head, node)

    @kernel
    def _detach_subtree(self, top: i32, sought: i32) -> Bool:
        """Take `top` and its descendants out of the tree. Returns whether `sought` was one."""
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
    def _attach(self, node: i32, parent: i32) -> None:
        """Put a node into the tree under `parent`, and queue it to be scanned."""
        if not self.tree[node].is_queued:
            self.next_pass.push(node)
        after = self.tree[parent].after
        self.tree[node] = BellmanFordNode(parent, self.tree[parent].depth + 1, parent, after, True)
        self.tree[parent].after = self.tree[after].before = node
