"""Computes hub labels by pruned landmark labelling (Akiba, Iwata and Yoshida, 2013).

Nodes become hubs in order of importance. A search from each new hub labels the nodes that it
reaches, and stops wherever earlier hubs already give the distance. The paper fixes the order in
advance. Here it is sampled afresh in rounds, by searches that are pruned in the same way, and all
the work can pause.
"""

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel, sqrt
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap
from navkit.search.hub_labels.graph import GraphDijkstra, WeightedGraph
from navkit.search.hub_labels.labels import COST_STEPS, HubLabels
from navkit.search.hub_labels.ranking import SampleForest
from navkit.search.records import (
    ADDING_TREE,
    CHOOSING_HUBS,
    CHOOSING_ROOT,
    CLEARING_SAMPLE,
    HUB_MASK,
    LABELS_DONE,
    PACKING_LABELS,
    RANKING_NODES,
    SAMPLE_GROUPS,
    Hop,
    HubLabel,
    HubLabelArray,
)

LABELS_PER_NODE: i64 = 256  # labelling fails if it needs more than this on average
MAX_LABELS: i64 = 8_000_000  # labelling fails if it needs more than this in all
SAMPLES_PER_NODE: i64 = 8  # in each round's sample
ROUND_SHARE = 0.35  # a round ends when this much of its sample is uncovered
ROOT_STRIDE: i64 = 2654435761  # a prime, so that roots are scattered


@kernel
class PrunedDijkstra(GraphDijkstra):
    """A search from one root that stops at each node whose distance the labels already give.

    It also holds the labels so far. Each node's are one range of `labels`, which moves to a new
    range of twice the size when it is full.
    """

    labels: HubLabelArray
    used: i64  # how much of `labels` has been handed out as ranges
    total: i64  # how many labels there are
    firsts: Ints  # by node: where its range starts
    counts: Ints  # by node: how many labels it has
    root: i32
    # By hub: its distance from the root; INFINITY unless it is one of the root's.
    root_costs: Floats
    is_labelling: Bool  # the root is a new hub; otherwise the search only makes a sample tree
    longest: f64  # the greatest cost in any label

    def __init__(self, graph: WeightedGraph, node_count: i32, max_labels: i64) -> None:
        GraphDijkstra.__init__(self, graph, node_count)
        self.labels = zeroed("HubLabel", 4 * (max_labels + node_count))
        self.firsts, self.counts = zeroed("i32", node_count), zeroed("i32", node_count)
        self.root_costs = zeroed("f64", node_count) + INFINITY

    @kernel
    def begin(self, root: i32, is_labelling: Bool) -> None:
        self._set_root_costs(False)
        self.root, self.is_labelling = root, is_labelling
        self._set_root_costs(True)
        self.reset()
        self.reach(root, -1, 0)

    @kernel
    def _set_root_costs(self, is_present: Bool) -> None:
        for index in range(self.counts[self.root]):
            label = self.labels[self.firsts[self.root] + index]
            self.root_costs[label.hub] = label.cost if is_present else INFINITY

    @kernel
    def should_expand(self, node: i32) -> Bool:
        first, count, cost = self.firsts[node], self.counts[node], self.costs[node]
        covered = cost * (1 + 1e-14)
        for index in range(first + count - 1, first - 1, -1):
            if self.root_costs[self.labels[index].hub] + self.labels[index].cost <= covered:
                return False
        if not self.is_labelling:
            return True
        if count & (count - 1) == 0:
            for index in range(count):
                self.labels[self.used + index] = self.labels[first + index]
            self.firsts[node] = self.used
            self.used += max(2 * count, 1)
        self.labels[self.firsts[node] + count] = HubLabel(cost, self.root, self.parents[node])
        self.counts[node] += 1
        self.total += 1
        self.longest = max(self.longest, cost)
        return True


@kernel
class PrunedLabelling(Task):
    """The resumable task that labels a graph. Afterwards, read `has_failed` and `result`."""

    dijkstra: PrunedDijkstra
    forest: SampleForest
    result: HubLabels
    node_count: i32
    max_labels: i64
    max_end_distance: f64  # the most that an end of a query can be from its node
    ranks: Ints  # by node: its place in the order of hubs, from 1; 0 until it is a hub
    hub_count: i32
    order: Heap  # the candidates for the next hub. Scores only fall, so keys are updated on popping
    stage: i32  # from CHOOSING_ROOT to LABELS_DONE
    cursor: i32  # how far the stage has got
    tree_count: i64  # roots tried in all
    round_tree_count: i32  # roots tried in this round
    has_failed: Bool  # the graph has too many nodes, or needs too many labels

    def __init__(
        self, graph: WeightedGraph, node_count: i32, max_end_distance: f64, labels_each: i64
    ) -> None:
        self.node_count, self.max_end_distance = node_count, max_end_distance
        self.max_labels = min(labels_each * node_count, MAX_LABELS)
        self.dijkstra = PrunedDijkstra(graph, node_count, self.max_labels)
        self.forest = SampleForest(node_count, (SAMPLES_PER_NODE + 1) * node_count)
        self.result = HubLabels(node_count, self.max_labels + 1)
        self.ranks, self.order = zeroed("i32", node_count), Heap()
        self.stage, self.has_failed = CHOOSING_ROOT, node_count > HUB_MASK

    @kernel(gil=True)
    def progress(self) -> f64:
        """From 0 to 1. The roots allow for early hubs reaching far more nodes than late ones."""
        return sqrt(sqrt(self.hub_count / (self.node_count + 1.0)))

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != LABELS_DONE and not self.has_failed:
            self.forest.remove_covered(budget)
            if not self.dijkstra.advance(budget) or budget.is_spent():
                return False
            budget.spend(1)
            if self.stage == CHOOSING_ROOT:
                self._choose_root()
            elif self.stage == ADDING_TREE:
                self._add_tree()
            elif self.stage == RANKING_NODES:
                self._rank_node()
            elif self.stage == CHOOSING_HUBS:
                self._choose_hub()
            elif self.stage == CLEARING_SAMPLE:
                self._clear_sample()
            else:
                budget.spend(self._pack_node())
        return True

    @kernel
    def _choose_root(self) -> None:
        """Start the search for another sample tree, or go on to the next stage."""
        self.cursor = 0
        if self.hub_count == self.node_count:
            self.result.step = (self.dijkstra.longest + self.max_end_distance) / COST_STEPS
            self.stage = PACKING_LABELS
        elif (
            self.forest.count >= SAMPLES_PER_NODE * self.node_count
            or self.round_tree_count == self.node_count
        ):
            self.stage = RANKING_NODES
        else:
            root = self.tree_count * ROOT_STRIDE % self.node_count
            self.tree_count += 1
            self.round_tree_count += 1
            if self.ranks[root] == 0:
                self.dijkstra.begin(root, False)
                self.stage = ADDING_TREE

    @kernel
    def _add_tree(self) -> None:
        """Copy a few nodes of the finished search to the forest; later, count their paths."""
        size = self.dijkstra.settled.count
        stop = min(self.cursor + 8, 2 * size)
        for cursor in range(self.cursor, stop):
            if cursor < size:
                node = self.dijkstra.settled.items[cursor]
                self.forest.add_node(
                    node, self.dijkstra.parents[node], self.tree_count % SAMPLE_GROUPS
                )
            else:
                self.forest.add_to_parent(self.forest.count - 1 - (cursor - size))
        self.cursor = stop
        if stop == 2 * size:
            self.stage = CHOOSING_ROOT

    @kernel
    def _rank_node(self) -> None:
        if self.cursor == self.forest.nodes.count:
            self.stage = CHOOSING_HUBS
            return
        node = self.forest.nodes.items[self.cursor]
        self.order.push(-self.forest.score(node), node)
        self.cursor += 1

    @kernel
    def _choose_hub(self) -> None:
        """Start the search from the best candidate, or end the round."""
        self.has_failed = self.dijkstra.total > self.max_labels
        is_exhaustive: Bool = self.round_tree_count == self.node_count  # every node is a root
        if self.order.count == 0 or not (
            is_exhaustive or self.forest.uncovered > ROUND_SHARE * self.forest.count
        ):
            self.stage = CLEARING_SAMPLE
            return
        key = self.order.least_key()
        node = self.order.pop()
        if -self.forest.score(node) > key:
            self.order.push(-self.forest.score(node), node)
        elif self.ranks[node] == 0 and not self.has_failed:
            self.hub_count += 1
            self.ranks[node] = self.hub_count
            self.forest.cover(node)
            self.dijkstra.begin(node, True)

    @kernel
    def _clear_sample(self) -> None:
        if self.forest.nodes.count > 0:
            self.forest.forget(self.forest.nodes.pop())
            return
        if self.round_tree_count == self.node_count and self.forest.count == 0:
            self.hub_count = self.node_count  # the other nodes are at no distance from a hub
        self.forest.count = self.forest.uncovered = self.order.count = self.round_tree_count = 0
        self.stage = CHOOSING_ROOT

    @kernel
    def _pack_node(self) -> i32:
        """Pack one node. A first pass sets where labels go, and a second writes them."""
        node = self.cursor % max(self.node_count, 1)
        self.cursor += 1
        if self.cursor > 2 * self.node_count:
            self.stage = LABELS_DONE
        elif self.cursor <= self.node_count:
            self.result.firsts[node + 1] = self.result.firsts[node] + self.dijkstra.counts[node]
        else:
            for index in range(self.dijkstra.counts[node]):
                label = self.dijkstra.labels[self.dijkstra.firsts[node] + index]
                slot = self.result.firsts[node] + index
                self.result.packed[slot] = self.result.pack(label.cost, label.hub)
                self.result.hops[slot] = Hop(node, self._packed_index(label.onward, label.hub))
            return self.dijkstra.counts[node] // 2
        return 0

    @kernel(inline=True)
    def _packed_index(self, node: i32, hub: i32) -> i32:
        """Where the node's label for a hub goes in the result. Labels are in order of rank."""
        if node < 0:
            return -1
        low: i32 = 0
        high: i32 = self.dijkstra.counts[node] - 1
        while low < high:
            middle = (low + high) // 2
            if (
                self.ranks[self.dijkstra.labels[self.dijkstra.firsts[node] + middle].hub]
                < self.ranks[hub]
            ):
                low = middle + 1
            else:
                high = middle
        return self.result.firsts[node] + low
