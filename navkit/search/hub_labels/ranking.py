"""Decides the order in which nodes become hubs, which decides how small the labels are.

The next hub is the node that lies on the most shortest paths that no hub covers yet. Those paths
are estimated from a sample of shortest-path trees, as in "Robust distance queries on massive
networks" (Delling, Goldberg, Pajor and Werneck, 2014).
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import Ints, LongInts, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.records import SAMPLE_GROUPS, SampleNode, SampleNodeArray


@kernel
class SampleForest:
    """A sample of shortest-path trees, from which the parts that hubs cover are removed.

    A node near the root of a tree lies on many of its paths by luck. So the trees are dealt into
    groups, and a node's score leaves out its best group.
    """

    samples: SampleNodeArray  # the nodes of all the trees
    count: i32  # of samples in use
    uncovered: i64  # how many of those are still in their trees
    latest: Ints  # by graph node: its sample in the latest tree that has it, or -1
    path_counts: LongInts  # by graph node and group: the uncovered paths that go through it
    nodes: IntList  # the graph nodes that have a sample
    to_remove: IntList  # the tops of covered subtrees, which `remove_covered` has yet to remove

    def __init__(self, node_count: i64, capacity: i64) -> None:
        self.samples = zeroed("SampleNode", capacity)
        self.latest = zeroed("i32", node_count) - 1
        self.path_counts = zeroed("i64", node_count * SAMPLE_GROUPS)
        self.nodes, self.to_remove = IntList(node_count + 1), IntList()

    @kernel
    def forget(self, node: i32) -> None:
        """Clear what is known of a graph node, ready for the next round."""
        self.latest[node] = -1
        for group in range(SAMPLE_GROUPS):
            self.path_counts[node * SAMPLE_GROUPS + group] = 0

    @kernel
    def add_node(self, node: i32, parent_node: i32, group: i32) -> None:
        """Add a node to the latest tree, after its parent. The root's parent is -1."""
        parent = -1 if parent_node < 0 else self.latest[parent_node]
        sibling = -1 if parent < 0 else self.samples[parent].child
        if parent >= 0:
            self.samples[parent].child = self.count
        if self.latest[node] < 0:
            self.nodes.push(node)
        self.samples[self.count] = SampleNode(
            node, group, 1, parent, -1, sibling, self.latest[node]
        )
        self.latest[node] = self.count
        self.count += 1
        self.uncovered += 1

    @kernel
    def add_to_parent(self, index: i32) -> None:
        """Count a sample's paths. Call it for each of a finished tree, from last to first."""
        sample = self.samples[index]
        self.path_counts[sample.node * SAMPLE_GROUPS + sample.group] += sample.size
        if sample.parent >= 0:
            self.samples[sample.parent].size += sample.size

    @kernel
    def score(self, node: i32) -> f64:
        """The paths through the node outside its best group, which only breaks ties."""
        total: i64 = 0
        most: i64 = 0
        for index in range(node * SAMPLE_GROUPS, (node + 1) * SAMPLE_GROUPS):
            total, most = total + self.path_counts[index], max(most, self.path_counts[index])
        return total - most + most / (most + 1.0)

    @kernel(inline=True)
    def _shrink(self, index: i32, size: i32) -> None:
        sample = cython.address(self.samples[index])
        sample.size -= size
        self.path_counts[sample.node * SAMPLE_GROUPS + sample.group] -= size

    @kernel
    def cover(self, node: i32) -> None:
        """Take the subtrees of a new hub out of all the trees. Follow with `remove_covered`."""
        index = self.latest[node]
        while index >= 0:
            size, above = self.samples[index].size, self.samples[index].parent
            while size > 0 and above >= 0:
                self._shrink(above, size)
                above = self.samples[above].parent
            self.to_remove.push(index)
            index = self.samples[index].same_node

    @kernel
    def remove_covered(self, budget: Budget) -> None:
        """Remove the subtrees that `cover` has listed, for as long as the budget lasts."""
        while self.to_remove.count > 0 and not budget.is_spent():
            index = self.to_remove.pop()
            if self.samples[index].size > 0:
                self._shrink(index, self.samples[index].size)
                self.uncovered -= 1
                child = self.samples[index].child
                while child >= 0:
                    self.to_remove.push(child)
                    child = self.samples[child].sibling
            budget.spend(index % 4 == 0)
