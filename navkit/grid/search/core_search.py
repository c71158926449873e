"""A look-up where only a core of the subgoals has labels: both ends first climb to it."""

from navkit.geometry.arrays import IntList, append_ints
from navkit.grid.cells import DIAGONAL_QUANTUM
from navkit.grid.search.node_pool import GridNodePool
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.hub_labels.contraction import ContractionHierarchy
from navkit.search.hub_labels.labels import LabelIntersection

WORK_PER_LABEL_SET: i64 = 8


@kernel
class UpwardSearch(BestFirst):
    """Dijkstra up a hierarchy, as far as its core."""

    hierarchy: ContractionHierarchy
    node_pool: GridNodePool
    passed: IntList
    core_nodes: IntList  # the nodes of the core that it came to

    def __init__(self, hierarchy: ContractionHierarchy) -> None:
        BestFirst.__init__(self)
        self.hierarchy, self.node_pool = hierarchy, GridNodePool(hierarchy.core_indices.shape[0])
        self.passed, self.core_nodes = IntList(), IntList()

    @kernel
    def begin(self) -> None:
        """Follow with `offer` for each node that the end sees."""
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
        """By a way that comes down to it. In the core, one that is as short will do."""
        if self.hierarchy.core_indices[node] >= 0:
            cost += DIAGONAL_QUANTUM
        for index in range(self.hierarchy.firsts[node], self.hierarchy.firsts[node + 1]):
            arc = self.hierarchy.arcs[index]
            if self.node_pool.cost(arc.target) + arc.length < cost:
                return True
        return False

    @kernel
    def list_descent(self, node: i32, nodes: IntList) -> None:
        """Append those below a node that it has reached."""
        node = (
            self.node_pool.nodes[node].parent if self.node_pool.has(node) else -1
        )  # a forged file
        while node >= 0:
            nodes.push(node)
            node = self.node_pool.nodes[node].parent


@kernel
class CoreQuery:
    """One query: `begin` both climbs and make them their offers, then `find`."""

    hierarchy: ContractionHierarchy
    outward: UpwardSearch
    inward: UpwardSearch
    meeting: LabelIntersection
    peak_nodes: IntList  # the way by arcs
    nodes: IntList  # the output
    allowance: Budget

    def __init__(self, hierarchy: ContractionHierarchy, meeting: LabelIntersection) -> None:
        self.hierarchy, self.meeting = hierarchy, meeting
        self.outward, self.inward = UpwardSearch(hierarchy), UpwardSearch(hierarchy)
        self.peak_nodes, self.nodes, self.allowance = IntList(), IntList(), Budget()

    @kernel
    def find(self) -> f64:
        """Returns the length of the way."""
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
        """Leaves the nodes of that part in the meeting."""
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
