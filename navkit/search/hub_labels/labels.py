"""Finished hub labels, and the query that finds a shortest path from them.

Any two nodes share a hub that lies on a shortest path between them (a 2-hop cover: Cohen, Halperin,
Kaplan and Zwick, 2002). So a query only has to find the shared hub with the least sum of distances.
Ours starts from several nodes and ends at several, because the ends of a path on a map lie between
nodes.
"""

import cython

from navkit.geometry.arrays import IntList, shrunk, zeroed
from navkit.native import (
    INFINITY,
    Ints,
    LongInts,
    f64,
    i32,
    i64,
    kernel,
)
from navkit.search.records import HUB_BITS, HUB_MASK, MAX_RANGE_GAP, UNROLLED_LABELS, HopArray

# The most that a packed cost may be, so that four costs and a hub fit in 63 bits.
COST_STEPS = 2.0**40
NO_PATH_COST: i64 = 1 << 62


@kernel
class HubLabels:
    """The labels of every node.

    A label is packed into one integer, with its cost in the high bits and its hub in the low ones.
    Adding and comparing labels then carries the hub along at no extra cost.
    """

    firsts: Ints  # the labels of node n are from `firsts[n]` up to `firsts[n + 1]`
    packed: LongInts  # the labels themselves
    hops: HopArray  # by label: how its path goes on toward the hub
    step: f64  # the length that one unit of packed cost stands for

    def __init__(self, node_count: i64, max_labels: i64) -> None:
        self.firsts = zeroed("i32", node_count + 1)
        self.packed, self.hops = zeroed("i64", max_labels), zeroed("Hop", max_labels)

    @kernel(gil=True)
    def trim(self) -> None:
        """Give back the memory that building did not use."""
        count = self.firsts[self.firsts.shape[0] - 1] + 1
        self.packed, self.hops = shrunk(self.packed.base, count), shrunk(self.hops.base, count)

    @kernel(inline=True)
    def pack(self, cost: f64, tag: i64) -> i64:
        """One integer with `cost` in its high bits and `tag`, a hub or a node, in its low ones."""
        return cython.cast(i64, cost / self.step) << HUB_BITS | tag

    @kernel(inline=True)
    def label_of(self, node: i32, hub: i64) -> i32:
        """The index of the node's label for that hub. It is -1 only with a damaged file."""
        for label in range(self.firsts[node], self.firsts[node + 1]):
            if self.packed[label] & HUB_MASK == hub:
                return label
        return -1

    @kernel(inline=True)
    def hop(self, label: i32, nodes: IntList) -> i32:
        """Append the label's node to `nodes`. Returns the next label toward its hub, or -1."""
        if label < 0:
            return -1
        nodes.push(self.hops[label].node)
        return self.hops[label].onward


@kernel
class LabelIntersection:
    """The scratch space of one query on hub labels.

    Call `add_source` for each node that the start can see, then `add_target` for each that the goal
    can see, and then `end`.
    """

    hubs: HubLabels
    packed: LongInts  # the labels of `hubs`, or a selection of them that a map has made
    costs: LongInts  # by hub: the least cost from the start, packed with the source that gave it
    ranges: IntList  # pairs of first and stop: the labels whose hubs `end` must reset in `costs`
    best: i64  # the packed cost of the best path so far
    hub: i64  # that the best path goes through
    last_node: i32  # the target that the best path ends at
    nodes: IntList  # the output: the nodes of the path, from source to target
    goal_half: IntList  # scratch: the nodes from the target back to the hub

    def __init__(self, hubs: HubLabels, packed: LongInts) -> None:
        self.hubs, self.packed, self.best = hubs, packed, NO_PATH_COST
        self.costs = zeroed("i64", hubs.firsts.shape[0]) + NO_PATH_COST
        self.ranges, self.nodes, self.goal_half = IntList(), IntList(), IntList()

    @kernel(inline=True)
    def add_source_range(self, node: i32, distance: f64, first: i32, stop: i32) -> None:
        """Add a node that is `distance` from the start, with the labels from `first` to `stop`."""
        if first >= stop:
            return
        offset = self.hubs.pack(distance, node)
        for label in range(UNROLLED_LABELS):
            self._add_source_label(min(first + label, stop - 1), offset)
        for label in range(first + UNROLLED_LABELS, stop):
            self._add_source_label(label, offset)
        last_node = self.ranges.count - 1
        if last_node > 0 and 0 <= first - self.ranges.items[last_node] < MAX_RANGE_GAP:
            self.ranges.items[last_node] = stop
        else:
            self.ranges.push(first)
            self.ranges.push(stop)

    @kernel(inline=True)
    def _add_source_label(self, label: i32, offset: i64) -> None:
        hub = self.packed[label] & HUB_MASK
        self.costs[hub] = min(self.costs[hub], self.packed[label] - hub + offset)

    @kernel(inline=True)
    def add_target_range(self, node: i32, distance: f64, first: i32, stop: i32) -> None:
        """Add a node that is `distance` from the goal, with the labels from `first` to `stop`."""
        if first >= stop:
            return
        least = NO_PATH_COST
        for label in range(UNROLLED_LABELS):
            least = min(least, self._cost_through(min(first + label, stop - 1)))
        for label in range(first + UNROLLED_LABELS, stop):
            least = min(least, self._cost_through(label))
        least += self.hubs.pack(distance, 0)
        if least < self.best:
            self.best, self.hub, self.last_node = least, least & HUB_MASK, node

    @kernel(inline=True)
    def _cost_through(self, label: i32) -> i64:
        return (self.costs[self.packed[label] & HUB_MASK] & ~HUB_MASK) + self.packed[label]

    @kernel(inline=True)
    def add_source(self, node: i32, distance: f64) -> None:
        """Add a node that is `distance` from the start, with all its labels."""
        self.add_source_range(node, distance, self.hubs.firsts[node], self.hubs.firsts[node + 1])

    @kernel(inline=True)
    def add_target(self, node: i32, distance: f64) -> None:
        """Add a node that is `distance` from the goal, with all its labels."""
        self.add_target_range(node, distance, self.hubs.firsts[node], self.hubs.firsts[node + 1])

    @kernel(inline=True)
    def length(self) -> f64:
        """The length of the best path so far, or INFINITY. Read it before `end`."""
        return (self.best >> HUB_BITS) * self.hubs.step if self.best < NO_PATH_COST else INFINITY

    @kernel
    def end(self) -> None:
        """List the best path in `nodes`, which is empty if there is none, and reset the query."""
        self.nodes.count = self.goal_half.count = 0
        if self.best < NO_PATH_COST:
            forward = self.hubs.label_of(self.costs[self.hub] & HUB_MASK, self.hub)
            backward = self.hubs.label_of(self.last_node, self.hub)
            while max(forward, backward) >= 0:  # each hop misses the cache, so two are made at once
                forward, backward = (
                    self.hubs.hop(forward, self.nodes),
                    self.hubs.hop(backward, self.goal_half),
                )
            for index in range(self.goal_half.count - 2, -1, -1):
                self.nodes.push(self.goal_half.items[index])
        self.best = NO_PATH_COST
        while self.ranges.count > 0:
            stop = self.ranges.pop()
            for label in range(self.ranges.pop(), stop):
                self.costs[self.packed[label] & HUB_MASK] = NO_PATH_COST
