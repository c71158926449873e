"""Makes hub labels.

Nodes become hubs in order of importance. The search from each stops wherever earlier hubs already
give the distance (pruned landmark labelling: Akiba, Iwata and Yoshida, 2013). Importance is sampled
afresh in rounds, by searches pruned in the same way.
"""

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel, sqrt
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap
from navkit.search.hub_labels.graph import GraphDijkstra, WeightedGraph
from navkit.search.hub_labels.labels import COST_STEPS, HubLabels
from navkit.search.hub_labels.ranking import SampleForest
from navkit.search.records import (
    CHOOSING,
    FELLING,
    GROWING,
    HUB_MASK,
    LABELLED,
    PACKING,
    RANKING,
    ROOTING,
    SAMPLE_GROUPS,
    Hop,
    HubLabel,
    HubLabelArray,
)

LABELS_PER_NODE: i64 = 256  # past this or the next, labelling fails
MAX_LABELS: i64 = 8_000_000
TWIGS_PER_NODE: i64 = 8  # in each round's sample
ROUND_SHARE = 0.35  # a round ends when this much of its sample is uncovered
ROOT_STRIDE: i64 = 2654435761  # a prime, so that roots are scattered


@kernel
class PrunedDijkstra(GraphDijkstra):
    """Each node's labels are a range of `labels`, which moves when it fills a power of two."""

    labels: HubLabelArray
    used: i64
    total: i64
    firsts: Ints
    counts: Ints
    root: i32
    root_costs: Floats  # to each of the root's hubs
    is_labelling: Bool
    longest: f64

    def __init__(self, graph: WeightedGraph, node_count: i32, most_labels: i64) -> None:
        GraphDijkstra.__init__(self, graph, node_count)
        self.labels = zeroed("HubLabel", 4 * (most_labels + node_count))
        self.firsts, self.counts = zeroed("i32", node_count), zeroed("i32", node_count)
        self.root_costs = zeroed("f64", node_count) + INFINITY

    @kernel
    def begin(self, root: i32, is_labelling: Bool) -> None:
        self._note_root(False)
        self.root, self.is_labelling = root, is_labelling
        self._note_root(True)
        self.reset()
        self.reach(root, -1, 0)

    @kernel
    def _note_root(self, is_present: Bool) -> None:
        for index in range(self.counts[self.root]):
            label = self.labels[self.firsts[self.root] + index]
            self.root_costs[label.hub] = label.cost if is_present else INFINITY

    @kernel
    def goes_on_from(self, node: i32) -> Bool:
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
    """`longest_walk` bounds the way from a query's end to a node."""

    flood: PrunedDijkstra
    forest: SampleForest
    result: HubLabels
    node_count: i32
    most_labels: i64
    longest_walk: f64
    ranks: Ints  # in which the nodes became hubs, from 1
    hub_count: i32
    order: Heap
    stage: i32
    turn: i32  # how far the stage has got
    trees: i64
    round_trees: i32
    has_failed: Bool

    def __init__(
        self, graph: WeightedGraph, node_count: i32, longest_walk: f64, labels_each: i64
    ) -> None:
        self.node_count, self.longest_walk = node_count, longest_walk
        self.most_labels = min(labels_each * node_count, MAX_LABELS)
        self.flood = PrunedDijkstra(graph, node_count, self.most_labels)
        self.forest = SampleForest(node_count, (TWIGS_PER_NODE + 1) * node_count)
        self.result = HubLabels(node_count, self.most_labels + 1)
        self.ranks, self.order = zeroed("i32", node_count), Heap()
        self.stage, self.has_failed = ROOTING, node_count > HUB_MASK

    @kernel(gil=True)
    def progress(self) -> f64:
        """Early hubs reach far more nodes than late ones."""
        return sqrt(sqrt(self.hub_count / (self.node_count + 1.0)))

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != LABELLED and not self.has_failed:
            self.forest.clear_doomed(budget)
            if not self.flood.advance(budget) or budget.is_spent():
                return False
            budget.spend(1)
            if self.stage == ROOTING:
                self._root_tree()
            elif self.stage == GROWING:
                self._grow_tree()
            elif self.stage == RANKING:
                self._rank_node()
            elif self.stage == CHOOSING:
                self._choose_hub()
            elif self.stage == FELLING:
                self._fell()
            else:
                budget.spend(self._pack_node())
        return True

    @kernel
    def _root_tree(self) -> None:
        self.turn = 0
        if self.hub_count == self.node_count:
            self.result.step = (self.flood.longest + self.longest_walk) / COST_STEPS
            self.stage = PACKING
        elif (
            self.forest.count >= TWIGS_PER_NODE * self.node_count
            or self.round_trees == self.node_count
        ):
            self.stage = RANKING
        else:
            root = self.trees * ROOT_STRIDE % self.node_count
            self.trees += 1
            self.round_trees += 1
            if self.ranks[root] == 0:
                self.flood.begin(root, False)
                self.stage = GROWING

    @kernel
    def _grow_tree(self) -> None:
        size = self.flood.settled.count
        stop = min(self.turn + 8, 2 * size)
        for turn in range(self.turn, stop):
            if turn < size:
                node = self.flood.settled.items[turn]
                self.forest.grow(node, self.flood.parents[node], self.trees % SAMPLE_GROUPS)
            else:
                self.forest.weigh(self.forest.count - 1 - (turn - size))
        self.turn = stop
        if stop == 2 * size:
            self.stage = ROOTING

    @kernel
    def _rank_node(self) -> None:
        if self.turn == self.forest.nodes.count:
            self.stage = CHOOSING
            return
        node = self.forest.nodes.items[self.turn]
        self.order.push(-self.forest.score(node), node)
        self.turn += 1

    @kernel
    def _choose_hub(self) -> None:
        self.has_failed = self.flood.total > self.most_labels
        is_whole: Bool = self.round_trees == self.node_count  # the sample is every way there is
        if self.order.count == 0 or not (
            is_whole or self.forest.alive > ROUND_SHARE * self.forest.count
        ):
            self.stage = FELLING
            return
        key = self.order.least_key()
        node = self.order.pop()
        if -self.forest.score(node) > key:
            self.order.push(-self.forest.score(node), node)
        elif self.ranks[node] == 0 and not self.has_failed:
            self.hub_count += 1
            self.ranks[node] = self.hub_count
            self.forest.cover(node)
            self.flood.begin(node, True)

    @kernel
    def _fell(self) -> None:
        if self.forest.nodes.count > 0:
            self.forest.forget(self.forest.nodes.pop())
            return
        if self.round_trees == self.node_count and self.forest.count == 0:
            self.hub_count = self.node_count  # the rest stand on a hub, no distance from it
        self.forest.count = self.forest.alive = self.order.count = self.round_trees = 0
        self.stage = ROOTING

    @kernel
    def _pack_node(self) -> i32:
        """First every node's place, and then its labels."""
        node = self.turn % max(self.node_count, 1)
        self.turn += 1
        if self.turn > 2 * self.node_count:
            self.stage = LABELLED
        elif self.turn <= self.node_count:
            self.result.firsts[node + 1] = self.result.firsts[node] + self.flood.counts[node]
        else:
            for index in range(self.flood.counts[node]):
                label = self.flood.labels[self.flood.firsts[node] + index]
                place = self.result.firsts[node] + index
                self.result.ways[place] = self.result.pack(label.cost, label.hub)
                self.result.hops[place] = Hop(node, self._place_of(label.onward, label.hub))
            return self.flood.counts[node] // 2
        return 0

    @kernel(inline=True)
    def _place_of(self, node: i32, hub: i32) -> i32:
        """A node's labels are in order of their hubs' ranks."""
        if node < 0:
            return -1
        low: i32 = 0
        high: i32 = self.flood.counts[node] - 1
        while low < high:
            middle = (low + high) // 2
            if (
                self.ranks[self.flood.labels[self.flood.firsts[node] + middle].hub]
                < self.ranks[hub]
            ):
                low = middle + 1
            else:
                high = middle
        return self.result.firsts[node] + low
