"""Shrinks a graph to a core with the same distances, by taking out one node at a time.

Shortcuts replace the shortest ways that went through it (contraction hierarchies: Geisberger,
Sanders, Schultes and Delling, 2008).
"""

from navkit.geometry.arrays import IntList, Marks, shrunk, zeroed
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap
from navkit.search.hub_labels.graph import WeightedGraph
from navkit.search.records import Arc, ArcArray

MAX_CONTRACTED_ARCS = 32  # a node with more stays in the core
ROOM_PER_EDGE: i64 = 10  # past this, contracting fails
SHORTCUT_WEIGHT = 4.0  # of one for each arc, against one level of depth
ARCS_PER_WORK: i64 = 32


@kernel
class ContractionHierarchy:
    """A node has arcs to those taken out after it, and to the core, which also has its own.

    So a shortest way climbs by arcs from each end, and crosses the core if the two do not meet.
    """

    firsts: Ints  # by node
    arcs: ArcArray
    members: IntList  # the nodes of the core
    core_indices: Ints  # by node: its index among those, or -1
    first_inners: IntList  # by shortcut
    inners: IntList  # the nodes that it passes, from its end with the lower number

    def __init__(self, node_count: i64, most_arcs: i64) -> None:
        self.firsts, self.arcs = zeroed("i32", node_count + 1), zeroed("Arc", most_arcs)
        self.members, self.core_indices = IntList(), zeroed("i32", node_count)
        self.first_inners, self.inners = IntList(), IntList()
        self.first_inners.count = 2  # shortcut 0 passes nothing

    @kernel(gil=True)
    def trim(self) -> None:
        self.arcs = shrunk(self.arcs.base, self.firsts[self.core_indices.shape[0]] + 1)

    @kernel
    def unpack_arc(self, start: i32, end: i32, nodes: IntList) -> None:
        """Append the nodes between two that an arc joins."""
        shortcut = self._shortcut(start, end)
        if shortcut < 0:
            shortcut = max(self._shortcut(end, start), 0)
        self.list_inners(shortcut, start < end, nodes)

    @kernel(inline=True)
    def list_inners(self, shortcut: i32, is_forward: Bool, nodes: IntList) -> None:
        first, stop = self.first_inners.items[shortcut], self.first_inners.items[shortcut + 1]
        for index in range(first, stop):
            nodes.push(self.inners.items[index if is_forward else first + stop - 1 - index])

    @kernel(inline=True)
    def _shortcut(self, node: i32, target: i32) -> i32:
        for index in range(self.firsts[node], self.firsts[node + 1]):
            if self.arcs[index].target == target:
                return self.arcs[index].shortcut
        return -1


@kernel
class HierarchyBuilder(Task):
    """Each node's arcs are a range of `arcs`, which moves when it is full."""

    graph: WeightedGraph
    result: ContractionHierarchy
    core: WeightedGraph  # by seat
    node_count: i32
    arcs: ArcArray
    used: i64
    firsts: Ints
    counts: Ints
    rooms: Ints
    depths: Ints  # the most arcs by which a way climbs to it
    climbs: Floats  # likewise the most length
    longest_upward_path: f64
    order: Heap
    excess: i32  # how many nodes have yet to go
    node: i32  # the one that is being weighed, or -1
    turn: i32  # which of its arcs is next
    needed: IntList  # pairs of its arcs that no other way matches
    near: Marks
    costs: Floats  # of those that are near
    copied: i32
    seated: i32
    packed: i32
    has_failed: Bool

    def __init__(self, graph: WeightedGraph, core_size: i32) -> None:
        self.node_count = count = graph.stops.count - 1
        self.graph, self.excess, self.node = graph, count - core_size, -1
        self.arcs = zeroed("Arc", ROOM_PER_EDGE * graph.edge_count + 1)
        self.result = ContractionHierarchy(count, self.arcs.shape[0] + 1)
        self.core = WeightedGraph(ROOM_PER_EDGE * graph.edge_count // 4 + 1)
        self.firsts, self.counts, self.rooms, self.depths = [zeroed("i32", count) for _ in range(4)]
        self.costs, self.climbs = zeroed("f64", count), zeroed("f64", count)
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
            elif self.node >= 0 and self.turn < self.counts[self.node] - 1:
                arcs_read = self._seek_other_ways(self.firsts[self.node] + self.turn)
            elif self.node >= 0:
                arcs_read = self._decide(self.node)
            elif self.excess > 0 and self.order.count > 0:
                self._take_next()
            elif self.seated < self.node_count:
                self._seat(self.seated)
            else:
                self._pack(self.packed)
            budget.spend(1 + arcs_read // ARCS_PER_WORK)
        return True

    @kernel
    def _copy(self, node: i32) -> None:
        first, stop = self.graph.stops.items[node], self.graph.stops.items[node + 1]
        self._move(node, 2 * (stop - first))
        for edge in range(first, stop):
            self._add(node, Arc(self.graph.edges[edge].length, self.graph.edges[edge].target, 0))
        self.order.push(0, node)
        self.copied += 1

    @kernel
    def _take_next(self) -> None:
        node = self.order.pop()
        if self.counts[node] <= MAX_CONTRACTED_ARCS:
            self.node, self.turn, self.needed.count = node, 0, 0

    @kernel
    def _seek_other_ways(self, way_in: i32) -> i64:
        """Of up to three arcs, from that neighbour to the later ones. Returns the arcs read."""
        self.near.clear()
        origin = self.arcs[way_in].target
        read = self._spread(origin, 0)
        for index in range(self.firsts[origin], self.firsts[origin] + self.counts[origin]):
            arc = self.arcs[index]
            if arc.target != self.node and self.counts[arc.target] <= 2 * MAX_CONTRACTED_ARCS:
                read += self._spread(arc.target, arc.length)
        for way_out in range(way_in + 1, self.firsts[self.node] + self.counts[self.node]):
            target = self.arcs[way_out].target
            if not self._is_within(target, self.arcs[way_in].length + self.arcs[way_out].length):
                self.needed.push(way_in)
                self.needed.push(way_out)
            read += self.counts[target]
        self.turn += 1
        return read

    @kernel(inline=True)
    def _spread(self, node: i32, cost: f64) -> i64:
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
        for index in range(self.firsts[node], self.firsts[node] + self.counts[node]):
            arc = self.arcs[index]
            if arc.target != self.node and self._cost(arc.target) + arc.length <= length:
                return True
        return self._cost(node) <= length

    @kernel
    def _decide(self, node: i32) -> i64:
        """Those that need few shortcuts go first, and evenly over the graph."""
        self.node = -1
        shortcuts: f64 = self.needed.count // 2
        key = self.depths[node] + SHORTCUT_WEIGHT * shortcuts / max(self.counts[node], 1)
        if key > self.order.least_key():
            self.order.push(key, node)
            return 0
        for index in range(self.firsts[node], self.firsts[node] + self.counts[node]):
            arc = self.arcs[index]
            self._drop(arc.target, node)
            self.depths[arc.target] = max(self.depths[arc.target], self.depths[node] + 1)
            self.climbs[arc.target] = max(self.climbs[arc.target], self.climbs[node] + arc.length)
            self.longest_upward_path = max(self.longest_upward_path, self.climbs[arc.target])
        for index in range(0, self.needed.count, 2):
            way_in, way_out = self.needed.items[index], self.needed.items[index + 1]
            self._bridge(node, self.arcs[way_in], self.arcs[way_out])
        self.result.core_indices[node], self.excess = -1, self.excess - 1
        return ARCS_PER_WORK * self.needed.count

    @kernel
    def _bridge(self, node: i32, low: Arc, high: Arc) -> None:
        if low.target > high.target:
            low, high = high, low
        self.result.list_inners(low.shortcut, low.target < node, self.result.inners)
        self.result.inners.push(node)
        self.result.list_inners(high.shortcut, node < high.target, self.result.inners)
        shortcut = self.result.first_inners.count - 1
        self.result.first_inners.push(self.result.inners.count)
        self._drop(low.target, high.target)
        self._drop(high.target, low.target)
        self._add(low.target, Arc(low.length + high.length, high.target, shortcut))
        self._add(high.target, Arc(low.length + high.length, low.target, shortcut))
        self.has_failed |= self.result.inners.count > self.arcs.shape[0]

    @kernel
    def _drop(self, node: i32, target: i32) -> None:
        last = self.firsts[node] + self.counts[node] - 1
        for index in range(self.firsts[node], last + 1):
            if self.arcs[index].target == target:
                self.arcs[index] = self.arcs[last]
                self.counts[node] -= 1
                return

    @kernel
    def _add(self, node: i32, arc: Arc) -> None:
        if self.counts[node] == self.rooms[node]:
            self._move(node, 2 * self.counts[node] + 1)
        if not self.has_failed:
            self.arcs[self.firsts[node] + self.counts[node]] = arc
            self.counts[node] += 1

    @kernel
    def _move(self, node: i32, room: i32) -> None:
        self.has_failed |= self.used + room > self.arcs.shape[0]
        if not self.has_failed:
            for index in range(self.counts[node]):
                self.arcs[self.used + index] = self.arcs[self.firsts[node] + index]
            self.firsts[node], self.rooms[node] = self.used, room
            self.used += room

    @kernel
    def _seat(self, node: i32) -> None:
        if self.result.core_indices[node] >= 0:
            self.result.core_indices[node] = self.result.members.count
            self.result.members.push(node)
        self.seated += 1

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
