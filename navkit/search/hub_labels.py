"""Hub labels of a graph: any two nodes share a hub that lies on a shortest way between them.

Nodes become hubs in order of importance. The search from each stops wherever earlier hubs already
give the distance (pruned landmark labelling: Akiba, Iwata and Yoshida, 2013).
"""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, Marks, zeroed
    from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64
    from navkit.scheduler.budget import Budget, Task
    from navkit.search.best_first import BestFirst
    from navkit.search.heap import Heap
    from navkit.search.records import MOST_LABELS, Label, LabelArray

SAMPLE_TREES = cython.declare(i32, 24)


@cython.final
@cython.cclass
class WeightedGraph:
    """Distances must be the same both ways. Add each node's edges, then `end_node`."""

    stops: IntList  # of each node's edges
    targets: IntList
    lengths: Floats

    def __init__(self, most_edges: i64) -> None:
        self.stops, self.targets = IntList(), IntList(most_edges + 1)
        self.lengths = zeroed("f64", most_edges)
        self.stops.push(0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_full(self) -> Bool:
        most: i64 = self.lengths.shape[0]
        return self.targets.count == most

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add_edge(self, target: i32, length: f64) -> cython.void:
        if not self.is_full():
            self.lengths[self.targets.count] = length
            self.targets.push(target)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def end_node(self) -> cython.void:
        self.stops.push(self.targets.count)


@cython.final
@cython.cclass
class HubLabels:
    """Node n's labels start at `n * MOST_LABELS`."""

    labels: LabelArray
    counts: Ints

    def __init__(self, node_count: i64) -> None:
        self.labels = zeroed("Label", node_count * MOST_LABELS)
        self.counts = zeroed("i32", node_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def walk_to_hub(self, node: i32, hub: i32, nodes: IntList) -> cython.void:
        """Append the nodes from this one to one of its hubs."""
        label = node * MOST_LABELS
        while self.labels[label].hub != hub:
            label += 1
        while label >= 0:
            nodes.push(label // MOST_LABELS)
            label = self.labels[label].onward


@cython.final
@cython.cclass
class HubSearch(BestFirst):
    """Dijkstra from one node: in full to sample the graph, or pruned to hand out labels."""

    graph: WeightedGraph
    result: HubLabels
    reached: Marks
    costs: Floats
    parents: Ints
    settled: IntList
    root: i32
    root_costs: Floats  # to each of the root's hubs
    is_labelling: Bool
    has_overflowed: Bool

    def __init__(self, graph: WeightedGraph, node_count: i32) -> None:
        BestFirst.__init__(self)
        self.graph, self.result = graph, HubLabels(node_count)
        self.reached, self.settled = Marks(node_count), IntList(node_count + 1)
        self.costs, self.parents = zeroed("f64", node_count), zeroed("i32", node_count)
        self.root_costs = zeroed("f64", node_count) + INFINITY

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, root: i32, is_labelling: Bool) -> cython.void:
        self._note_root(False)
        self.root, self.is_labelling = root, is_labelling
        self._note_root(True)
        self.restart()
        self.reached.clear()
        self.settled.count = 0
        self._reach(root, -1, 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _note_root(self, is_present: Bool) -> cython.void:
        for index in range(self.result.counts[self.root]):
            label = self.result.labels[self.root * MOST_LABELS + index]
            self.root_costs[label.hub] = label.cost if is_present else INFINITY

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _reach(self, node: i32, parent: i32, cost: f64) -> cython.void:
        self.reached.mark(node)
        self.costs[node], self.parents[node] = cost, parent
        self.push(cost, node)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def expand(self, node: i32) -> i32:
        cost = self.costs[node]
        if cost < 0:
            return 1
        self.costs[node] = -1
        self.settled.push(node)
        work = 1 + self.result.counts[node] // 32
        if self.is_labelling and not self._label(node, cost):
            return work
        first, stop = self.graph.stops.items[node], self.graph.stops.items[node + 1]
        for edge in range(first, stop):
            target, further = self.graph.targets.items[edge], cost + self.graph.lengths[edge]
            if not self.reached.has(target) or further < self.costs[target]:
                self._reach(target, node, further)
        return work + (stop - first) // 8

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _label(self, node: i32, cost: f64) -> Bool:
        first, count = node * MOST_LABELS, self.result.counts[node]
        covered = cost * (1 + 1e-14)
        for index in range(first, first + count):
            label = self.result.labels[index]
            if self.root_costs[label.hub] + label.cost <= covered:
                return False
        if count == MOST_LABELS:
            self.has_overflowed = True
            return False
        parent = self.parents[node]
        onward = -1 if parent < 0 else parent * MOST_LABELS + self.result.counts[parent] - 1
        self.result.labels[first + count] = Label(cost, self.root, onward)
        self.result.counts[node] += 1
        return True


@cython.final
@cython.cclass
class Labelling(Task):
    """A node is as important as the number of others that sample searches reach through it."""

    search: HubSearch
    node_count: i32
    importance: Floats
    served: Floats  # in the sample at hand
    trees: i32
    order: Heap
    ranked: i32
    hubs: i32

    def __init__(self, graph: WeightedGraph, node_count: i32) -> None:
        self.search = HubSearch(graph, node_count)
        self.node_count = node_count
        self.importance, self.served = zeroed("f64", node_count), zeroed("f64", node_count)
        self.order = Heap()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.search.advance(budget) and not budget.is_spent():
            budget.spend(1)
            if self.search.has_overflowed:
                return True
            if self.search.settled.count > 0 and not self.search.is_labelling:
                self._credit(self.search.settled.pop())
            elif self.trees < min(SAMPLE_TREES, self.node_count):
                self.search.begin(
                    cython.cast(i64, self.trees)
                    * self.node_count
                    // min(SAMPLE_TREES, self.node_count),
                    False,
                )
                self.trees += 1
            elif self.ranked < self.node_count:
                # The scatter keeps equals from being taken in a row along a wall.
                scatter = (self.ranked * 40503 & 0xFFFF) / 65536.0
                self.order.push(-self.importance[self.ranked] - scatter, self.ranked)
                self.ranked += 1
            elif self.order.count > 0:
                self.search.begin(self.order.pop(), True)
                self.hubs += 1
            else:
                return True
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _credit(self, node: i32) -> cython.void:
        """Children come before their parents."""
        self.importance[node] += self.served[node]
        if self.search.parents[node] >= 0:
            self.served[self.search.parents[node]] += self.served[node] + 1
        self.served[node] = 0
