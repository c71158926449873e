"""Contraction hierarchies (Geisberger, Sanders, Schultes and Delling, 2008), stopped early.

Nodes are taken out of the graph one at a time, and shortcuts replace the shortest paths that went
through them. The paper contracts every node. Here contraction stops at a core that is small enough
to be given hub labels.
"""

from navkit.geometry.arrays import IntList, Marks, shrunk, zeroed
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap
from navkit.search.hub_labels.graph import WeightedGraph
from navkit.search.records import Arc, ArcArray

MAX_CONTRACTED_ARCS = 32  # a node with more stays in the core
ARCS_PER_EDGE: i64 = 10  # contraction fails if it needs more room than this
SHORTCUT_WEIGHT = 4.0  # one shortcut for each removed arc counts as this many levels of depth
ARCS_PER_WORK: i64 = 32  # reading this many is one unit of a `Budget`


@kernel
class ContractionHierarchy:
    """The upward arcs of a contracted graph, and what each shortcut stands for.

    A contracted node has arcs to the nodes that were contracted after it, and to the core. A node
    of the core has arcs within the core. So a shortest path goes up from both ends, and crosses the
    core if the two halves do not meet below it.
    """

    firsts: Ints  # the arcs of node n are from `firsts[n]` up to `firsts[n + 1]`
    arcs: ArcArray
    members: IntList  # the nodes of the core
    core_indices: Ints  # by node: its index in `members`, or -1 if it was contracted
    first_inners: IntList  # by shortcut: where its nodes start in `inners`
    inners: IntList  # the nodes that each shortcut skips, from its end with the lower number

    def __init__(self, node_count: i64, max_arcs: i64) -> None:
        self.firsts, self.arcs = zeroed("i32", node_count + 1), zeroed("Arc", max_arcs)
        self.members, self.core_indices = IntList(), zeroed("i32", node_count)
        self.first_inners, self.inners = IntList(), IntList()
        self.first_inners.count = 2  # shortcut 0 passes nothing

    @kernel(gil=True)
    def trim(self) -> None:
        """Give back the memory that building did not use."""
        self.arcs = shrunk(self.arcs.base, self.firsts[self.core_indices.shape[0]] + 1)

    @kernel
    def unpack_arc(self, start: i32, end: i32, nodes: IntList) -> None:
        """Append the nodes that the arc between `start` and `end` skips, in that direction."""
        shortcut = self._shortcut(start, end)
        if shortcut < 0:
            shortcut = max(self._shortcut(end, start), 0)
        self.list_inners(shortcut, start < end, nodes)

    @kernel(inline=True)
    def list_inners(self, shortcut: i32, is_forward: Bool, nodes: IntList) -> None:
        """Append the nodes that a shortcut skips. Forward is from its end with the lower number."""
        first, stop = self.first_inners.items[shortcut], self.first_inners.items[shortcut + 1]
        for index in range(first, stop):
            nodes.push(self.inners.items[index if is_forward else first + stop - 1 - index])

    @kernel(inline=True)
    def _shortcut(self, node: i32, target: i32) -> i32:
        """The shortcut number of the node's arc to `target`, or -1 if it has no such arc."""
        for index in range(self.firsts[node], self.firsts[node + 1]):
            if self.arcs[index].target == target:
                return self.arcs[index].shortcut
        return -1


@kernel
class HierarchyBuilder(Task):
    """The resumable task that contracts a graph. Read `has_failed`, `result` and `core` after.

    While it works, each node's arcs are one range of `arcs`, which moves when it is full.
    """

    graph: WeightedGraph
    result: ContractionHierarchy
    core: WeightedGraph  # the graph that is left, with nodes numbered by `core_indices`
    node_count: i32
    arcs: ArcArray
    used: i64  # how much of `arcs` has been handed out as ranges
    firsts: Ints  # by node: where its range starts
    counts: Ints  # by node: how many arcs it has
    capacities: Ints  # by node: the size of its range
    depths: Ints  # by node: the most arcs in an upward path to it
    upward_lengths: Floats  # by node: the greatest length of an upward path to it
    longest_upward_path: f64
    order: Heap  # the nodes still to be contracted; a key is updated when it is popped
    excess: i32  # how many more nodes must be contracted
    node: i32  # the candidate whose shortcuts are being counted, or -1
    cursor: i32  # the candidate's next arc to search for witnesses from
    needed: IntList  # pairs of the candidate's arcs that have no witness, and so need a shortcut
    near: Marks  # the nodes that the witness search has reached
    costs: Floats  # by node: the witness search's cost to it
    copied: i32  # how many nodes have been copied from `graph`
    numbered: i32  # how many have been considered for a core index
    packed: i32  # how many have been written to `result`
    has_failed: Bool  # the shortcuts did not fit

    def __init__(self, graph: WeightedGraph, core_size: i32) -> None:
        self.node_count = count = graph.stops.count - 1
        self.graph, self.excess, self.node = graph, count - core_size, -1
        self.arcs = zeroed("Arc", ARCS_PER_EDGE * graph.edge_count + 1)
        self.result = ContractionHierarchy(count, self.arcs.shape[0] + 1)
        self.core = WeightedGraph(ARCS_PER_EDGE * graph.edge_count // 4 + 1)
        self.firsts, self.counts, self.capacities, self.depths = [
            zeroed("i32", count) for _ in range(4)
        ]
        self.costs, self.upward_lengths = zeroed("f64", count), zeroed("f64", count)
        self.order, self.needed, self.near = Heap(), IntList(), Marks(count)

    @kernel(gil=True)
    def progress(self) -> f64:
        return 1 - self.excess / (self.node_count + 1.0)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.packed < self.node_count and not self.has_failed:
            if budget.is_spent():
                return False
            arcs_read: i64 = 0
            if self.copied < self.node_count:
                self._copy(self.copied)
            elif self.node >= 0 and self.cursor < self.counts[self.node] - 1:
                arcs_read = self._search_witnesses(self.firsts[self.node] + self.cursor)
            elif self.node >= 0:
                arcs_read = self._contract_or_requeue(self.node)
            elif self.excess > 0 and self.order.count > 0:
                self._take_next()
            elif self.numbered < self.node_count:
                self._number_core_node(self.numbered)
            else:
                self._pack(self.packed)
            budget.spend(1 + arcs_read // ARCS_PER_WORK)
        return True

    @kernel
    def _copy(self, node: i32) -> None:
        first, stop = self.graph.stops.items[node], self.graph.stops.items[node + 1]
        self._move_range(node, 2 * (stop - first))
        for edge in range(first, stop):
            self._add_arc(
                node, Arc(self.graph.edges[edge].length, self.graph.edges[edge].target, 0)
            )
        self.order.push(0, node)
        self.copied += 1

    @kernel
    def _take_next(self) -> None:
        node = self.order.pop()
        if self.counts[node] <= MAX_CONTRACTED_ARCS:
            self.node, self.cursor, self.needed.count = node, 0, 0

    @kernel
    def _search_witnesses(self, arc_in: i32) -> i64:
        """Note the pairs that need a shortcut, between one neighbour and each later one.

        A witness is a path of up to three arcs that avoids the candidate and is no longer than the
        path through it. Returns how many arcs were read.
        """
        self.near.clear()
        origin = self.arcs[arc_in].target
        read = self._relax_arcs(origin, 0)
        for index in range(self.firsts[origin], self.firsts[origin] + self.counts[origin]):
            arc = self.arcs[index]
            if arc.target != self.node and self.counts[arc.target] <= 2 * MAX_CONTRACTED_ARCS:
                read += self._relax_arcs(arc.target, arc.length)
        for arc_out in range(arc_in + 1, self.firsts[self.node] + self.counts[self.node]):
            target = self.arcs[arc_out].target
            if not self._is_within(target, self.arcs[arc_in].length + self.arcs[arc_out].length):
                self.needed.push(arc_in)
                self.needed.push(arc_out)
            read += self.counts[target]
        self.cursor += 1
        return read

    @kernel(inline=True)
    def _relax_arcs(self, node: i32, cost: f64) -> i64:
        for index in range(self.firsts[node], self.firsts[node] + self.counts[node]):
            arc = self.arcs[index]
            self.costs[arc.target] = min(self._cost(arc.target), cost + arc.length)
            self.near.mark(arc.target)
        return self.counts[node]

    @kernel(inline=True)
    def _cost(self, node: i32) -> f64:
        return self.costs[node] if self.near.has(node) else INFINITY

    @kernel(inline=True)
    def _is_within(self, node: i32, length: f64) -> Bool:
        """Whether the witness search, with one more arc, reaches the node within `length`."""
        for index in range(self.firsts[node], self.firsts[node] + self.counts[node]):
            arc = self.arcs[index]
            if arc.target != self.node and self._cost(arc.target) + arc.length <= length:
                return True
        return self._cost(node) <= length

    @kernel
    def _contract_or_requeue(self, node: i32) -> i64:
        """Contract the candidate if its updated key is still the least, or else queue it again.

        The key favours nodes that need few shortcuts, and spreads contraction evenly over the
        graph. Returns the work done, in arcs.
        """
        self.node = -1
        shortcuts: f64 = self.needed.count // 2
        key = self.depths[node] + SHORTCUT_WEIGHT * shortcuts / max(self.counts[node], 1)
        if key > self.order.least_key():
            self.order.push(key, node)
            return 0
        for index in range(self.firsts[node], self.firsts[node] + self.counts[node]):
            arc = self.arcs[index]
            self._remove_arc(arc.target, node)
            self.depths[arc.target] = max(self.depths[arc.target], self.depths[node] + 1)
            self.upward_lengths[arc.target] = max(
                self.upward_lengths[arc.target], self.upward_lengths[node] + arc.length
            )
            self.longest_upward_path = max(
                self.longest_upward_path, self.upward_lengths[arc.target]
            )
        for index in range(0, self.needed.count, 2):
            arc_in, arc_out = self.needed.items[index], self.needed.items[index + 1]
            self._add_shortcut(node, self.arcs[arc_in], self.arcs[arc_out])
        self.result.core_indices[node], self.excess = -1, self.excess - 1
        return ARCS_PER_WORK * self.needed.count

    @kernel
    def _add_shortcut(self, node: i32, low: Arc, high: Arc) -> None:
        """Join the far ends of two of the node's arcs, replacing any arc that is between them."""
        if low.target > high.target:
            low, high = high, low
        self.result.list_inners(low.shortcut, low.target < node, self.result.inners)
        self.result.inners.push(node)
        self.result.list_inners(high.shortcut, node < high.target, self.result.inners)
        shortcut = self.result.first_inners.count - 1
        self.result.first_inners.push(self.result.inners.count)
        self._remove_arc(low.target, high.target)
        self._remove_arc(high.target, low.target)
        self._add_arc(low.target, Arc(low.length + high.length, high.target, shortcut))
        self._add_arc(high.target, Arc(low.length + high.length, low.target, shortcut))
        self.has_failed |= self.result.inners.count > self.arcs.shape[0]

    @kernel
    def _remove_arc(self, node: i32, target: i32) -> None:
        last = self.firsts[node] + self.counts[node] - 1
        for index in range(self.firsts[node], last + 1):
            if self.arcs[index].target == target:
                self.arcs[index] = self.arcs[last]
                self.counts[node] -= 1
                return

    @kernel
    def _add_arc(self, node: i32, arc: Arc) -> None:
        if self.counts[node] == self.capacities[node]:
            self._move_range(node, 2 * self.counts[node] + 1)
        if not self.has_failed:
            self.arcs[self.firsts[node] + self.counts[node]] = arc
            self.counts[node] += 1

    @kernel
    def _move_range(self, node: i32, capacity: i32) -> None:
        self.has_failed |= self.used + capacity > self.arcs.shape[0]
        if not self.has_failed:
            for index in range(self.counts[node]):
                self.arcs[self.used + index] = self.arcs[self.firsts[node] + index]
            self.firsts[node], self.capacities[node] = self.used, capacity
            self.used += capacity

    @kernel
    def _number_core_node(self, node: i32) -> None:
        if self.result.core_indices[node] >= 0:
            self.result.core_indices[node] = self.result.members.count
            self.result.members.push(node)
        self.numbered += 1

    @kernel
    def _pack(self, node: i32) -> None:
        first = self.result.firsts[node]
        is_in_core: Bool = self.result.core_indices[node] >= 0
        self.result.firsts[node + 1] = first + self.counts[node]
        for index in range(self.counts[node]):
            arc = self.arcs[self.firsts[node] + index]
            self.result.arcs[first + index] = arc
            if is_in_core:
                self.core.add_edge(self.result.core_indices[arc.target], arc.length, 0, 0)
        if is_in_core:
            self.core.end_node()
        self.has_failed = self.core.is_full()
        self.packed += 1
