"""Queries on a grid that is too large or too cluttered for every subgoal to have hub labels.

Its subgoals are contracted (contraction hierarchies: Geisberger, Sanders, Schultes and Delling,
2008) until only a core is left, and that core has the labels. A query searches upward from both
ends as far as the core, and crosses it by a look-up.
"""

from navkit.geometry.arrays import IntList, append_ints
from navkit.grid.cells import DIAGONAL_QUANTUM
from navkit.grid.search.node_pool import GridNodePool
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.hub_labels.contraction import ContractionHierarchy
from navkit.search.hub_labels.labels import LabelIntersection

WORK_PER_LABEL_SET: i64 = 8  # for reading the labels of one node


@kernel
class UpwardSearch(BestFirst):
    """Dijkstra along the upward arcs of a contraction hierarchy, which stops at the core."""

    hierarchy: ContractionHierarchy
    node_pool: GridNodePool
    passed: IntList  # the nodes below the core that it has expanded
    core_nodes: IntList  # the nodes of the core that it has reached

    def __init__(self, hierarchy: ContractionHierarchy) -> None:
        BestFirst.__init__(self)
        self.hierarchy, self.node_pool = hierarchy, GridNodePool(hierarchy.core_indices.shape[0])
        self.passed, self.core_nodes = IntList(), IntList()

    @kernel
    def begin(self) -> None:
        """Start afresh. Then call `offer` for each subgoal that the endpoint reaches directly."""
        self.restart()
        self.node_pool.clear()
        self.passed.count = self.core_nodes.count = 0

    @kernel(inline=True)
    def offer(self, node: i32, cost: f64, parent: i32) -> None:
        if cost < self.node_pool.cost(node):
            self.node_pool.open(node, cost, parent, 0)
            self.frontier.push(cost, node)

    @kernel
    def expand(self, node: i32) -> i32:
        cost = self.node_pool.nodes[node].cost
        if cost < self.level or self._is_stalled(node, cost):
            return 1
        if self.hierarchy.core_indices[node] >= 0:
            self.core_nodes.push(node)
            return 1
        self.passed.push(node)
        for index in range(self.hierarchy.firsts[node], self.hierarchy.firsts[node + 1]):
            arc = self.hierarchy.arcs[index]
            self.offer(arc.target, cost + arc.length, node)
        return 1

    @kernel(inline=True)
    def _is_stalled(self, node: i32, cost: f64) -> Bool:
        """Stall-on-demand: whether a path that comes down to the node is shorter.

        In the core, one that is just as short is enough.
        """
        if self.hierarchy.core_indices[node] >= 0:
            cost += DIAGONAL_QUANTUM
        for index in range(self.hierarchy.firsts[node], self.hierarchy.firsts[node + 1]):
            arc = self.hierarchy.arcs[index]
            if self.node_pool.cost(arc.target) + arc.length < cost:
                return True
        return False

    @kernel
    def list_descent(self, node: i32, nodes: IntList) -> None:
        """Append a reached node's ancestors, from its parent down to the endpoint."""
        node = (
            self.node_pool.nodes[node].parent if self.node_pool.has(node) else -1
        )  # a forged file
        while node >= 0:
            nodes.push(node)
            node = self.node_pool.nodes[node].parent


@kernel
class CoreQuery:
    """One query. Call `begin` and `offer` on both upward searches, and then `find`."""

    hierarchy: ContractionHierarchy
    outward: UpwardSearch  # from the start
    inward: UpwardSearch  # from the goal
    meeting: LabelIntersection
    peak_nodes: IntList  # the path before its shortcuts are unpacked
    nodes: IntList  # the result: every subgoal on the path
    allowance: Budget  # unlimited

    def __init__(self, hierarchy: ContractionHierarchy, meeting: LabelIntersection) -> None:
        self.hierarchy, self.meeting = hierarchy, meeting
        self.outward, self.inward = UpwardSearch(hierarchy), UpwardSearch(hierarchy)
        self.peak_nodes, self.nodes, self.allowance = IntList(), IntList(), Budget()

    @kernel
    def find(self) -> f64:
        """Fill `nodes`, and return the path's length. The two searches may meet below the core."""
        self.outward.advance(self.allowance)
        self.inward.advance(self.allowance)
        length = self._cross_core()
        for index in range(self.outward.passed.count):
            node = self.outward.passed.items[index]
            below_core = self.outward.node_pool.cost(node) + self.inward.node_pool.cost(node)
            if below_core < length:
                length, self.meeting.nodes.count = below_core, 0
                self.meeting.nodes.push(node)
        self.nodes.count = 0
        if self.meeting.nodes.count > 0:
            self._list_peak_nodes(self.meeting.nodes)
            self._unpack_shortcuts()
        return length

    @kernel(inline=True)
    def work(self) -> i64:
        core_nodes = self.outward.core_nodes.count + self.inward.core_nodes.count
        return self.outward.expanded + self.inward.expanded + WORK_PER_LABEL_SET * core_nodes

    @kernel
    def _cross_core(self) -> f64:
        """Find the best path through the core, and leave the core's part in `meeting.nodes`."""
        for index in range(self.outward.core_nodes.count):
            node = self.outward.core_nodes.items[index]
            self.meeting.add_source(
                self.hierarchy.core_indices[node], self.outward.node_pool.cost(node)
            )
        for index in range(self.inward.core_nodes.count):
            node = self.inward.core_nodes.items[index]
            self.meeting.add_target(
                self.hierarchy.core_indices[node], self.inward.node_pool.cost(node)
            )
        length = self.meeting.length()
        self.meeting.end()
        for index in range(self.meeting.nodes.count):
            self.meeting.nodes.items[index] = self.hierarchy.members.items[
                self.meeting.nodes.items[index]
            ]
        return length

    @kernel
    def _list_peak_nodes(self, top_nodes: IntList) -> None:
        """Join the way up from the start, the top nodes, and the way down to the goal."""
        self.outward.list_descent(top_nodes.items[0], self.nodes)
        self.peak_nodes.count = 0
        while self.nodes.count > 0:
            self.peak_nodes.push(self.nodes.pop())
        append_ints(self.peak_nodes, top_nodes, 0, top_nodes.count)
        self.inward.list_descent(top_nodes.items[top_nodes.count - 1], self.peak_nodes)

    @kernel
    def _unpack_shortcuts(self) -> None:
        self.nodes.push(self.peak_nodes.items[0])
        for index in range(1, self.peak_nodes.count):
            start, end = self.peak_nodes.items[index - 1], self.peak_nodes.items[index]
            self.hierarchy.unpack_arc(start, end, self.nodes)
            self.nodes.push(end)
