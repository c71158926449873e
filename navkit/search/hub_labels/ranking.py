"""Chooses hubs greedily: next is the node on the most sampled ways that no hub covers yet."""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import Ints, LongInts, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.records import SAMPLE_GROUPS, SampleNode, SampleNodeArray


@kernel
class SampleForest:
    """Trees of shortest ways, in groups. A node's best group is ignored: it may hold its tree."""

    twigs: SampleNodeArray
    count: i32
    alive: i64
    latest: Ints  # by node: its last twig, or -1
    served: LongInts  # by node and group
    nodes: IntList  # that have a twig
    doomed: IntList

    def __init__(self, node_count: i64, most_twigs: i64) -> None:
        self.twigs = zeroed("SampleNode", most_twigs)
        self.latest = zeroed("i32", node_count) - 1
        self.served = zeroed("i64", node_count * SAMPLE_GROUPS)
        self.nodes, self.doomed = IntList(node_count + 1), IntList()

    @kernel
    def forget(self, node: i32) -> None:
        self.latest[node] = -1
        for group in range(SAMPLE_GROUPS):
            self.served[node * SAMPLE_GROUPS + group] = 0

    @kernel
    def grow(self, node: i32, parent_node: i32, group: i32) -> None:
        """Parents come first. Once the tree is whole, `weigh` its twigs from the last."""
        parent = -1 if parent_node < 0 else self.latest[parent_node]
        sibling = -1 if parent < 0 else self.twigs[parent].child
        if parent >= 0:
            self.twigs[parent].child = self.count
        if self.latest[node] < 0:
            self.nodes.push(node)
        self.twigs[self.count] = SampleNode(node, group, 1, parent, -1, sibling, self.latest[node])
        self.latest[node] = self.count
        self.count += 1
        self.alive += 1

    @kernel
    def weigh(self, index: i32) -> None:
        twig = self.twigs[index]
        self.served[twig.node * SAMPLE_GROUPS + twig.group] += twig.size
        if twig.parent >= 0:
            self.twigs[twig.parent].size += twig.size

    @kernel
    def score(self, node: i32) -> f64:
        total: i64 = 0
        most: i64 = 0
        for index in range(node * SAMPLE_GROUPS, (node + 1) * SAMPLE_GROUPS):
            total, most = total + self.served[index], max(most, self.served[index])
        return total - most + most / (most + 1.0)

    @kernel(inline=True)
    def _lighten(self, index: i32, size: i32) -> None:
        twig = cython.address(self.twigs[index])
        twig.size -= size
        self.served[twig.node * SAMPLE_GROUPS + twig.group] -= size

    @kernel
    def cover(self, node: i32) -> None:
        """Take the node's branches off their trees. Follow with `clear_doomed`."""
        index = self.latest[node]
        while index >= 0:
            size, above = self.twigs[index].size, self.twigs[index].parent
            while size > 0 and above >= 0:
                self._lighten(above, size)
                above = self.twigs[above].parent
            self.doomed.push(index)
            index = self.twigs[index].namesake

    @kernel
    def clear_doomed(self, budget: Budget) -> None:
        while self.doomed.count > 0 and not budget.is_spent():
            index = self.doomed.pop()
            if self.twigs[index].size > 0:
                self._lighten(index, self.twigs[index].size)
                self.alive -= 1
                child = self.twigs[index].child
                while child >= 0:
                    self.doomed.push(child)
                    child = self.twigs[child].sibling
            budget.spend(index % 4 == 0)
