"""Hub labels of a graph: any two nodes share a hub that lies on a shortest way between them."""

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
from navkit.search.records import HUB_BITS, HUB_MASK, SURE_WAYS, WIDEST_GAP, HopArray

COST_STEPS = 2.0**40  # so that four costs and a hub fit in 63 bits
NO_WAY: i64 = 1 << 62


@kernel
class HubLabels:
    """A label is one number, its cost above its hub, so that sums and minima carry the hub."""

    firsts: Ints  # by node
    ways: LongInts
    hops: HopArray
    step: f64  # the cost of 1 in a packed label

    def __init__(self, node_count: i64, most_labels: i64) -> None:
        self.firsts = zeroed("i32", node_count + 1)
        self.ways, self.hops = zeroed("i64", most_labels), zeroed("Hop", most_labels)

    @kernel(gil=True)
    def trim(self) -> None:
        count = self.firsts[self.firsts.shape[0] - 1] + 1
        self.ways, self.hops = shrunk(self.ways.base, count), shrunk(self.hops.base, count)

    @kernel(inline=True)
    def pack(self, cost: f64, tag: i64) -> i64:
        return cython.cast(i64, cost / self.step) << HUB_BITS | tag

    @kernel(inline=True)
    def label_of(self, node: i32, hub: i64) -> i32:
        """-1 only if the labels are from a forged file."""
        for label in range(self.firsts[node], self.firsts[node + 1]):
            if self.ways[label] & HUB_MASK == hub:
                return label
        return -1

    @kernel(inline=True)
    def hop(self, label: i32, nodes: IntList) -> i32:
        """Append the label's node, and return the next label toward its hub, or -1."""
        if label < 0:
            return -1
        nodes.push(self.hops[label].node)
        return self.hops[label].onward


@kernel
class LabelIntersection:
    """One query: `add_source_range` for the start, `add_target_range` for the goal, `end`."""

    hubs: HubLabels
    ways: LongInts  # the hubs' own, or a selection of them
    costs: LongInts  # by hub: from the start, above the node left by
    ranges: IntList  # that hold the ways that were left by
    best: i64
    hub: i64
    last: i32
    nodes: IntList  # the output
    returning: IntList

    def __init__(self, hubs: HubLabels, ways: LongInts) -> None:
        self.hubs, self.ways, self.best = hubs, ways, NO_WAY
        self.costs = zeroed("i64", hubs.firsts.shape[0]) + NO_WAY
        self.ranges, self.nodes, self.returning = IntList(), IntList(), IntList()

    @kernel(inline=True)
    def add_source_range(self, node: i32, walk: f64, first: i32, stop: i32) -> None:
        if first >= stop:
            return
        offset = self.hubs.pack(walk, node)
        for way in range(SURE_WAYS):
            self._leave(min(first + way, stop - 1), offset)
        for way in range(first + SURE_WAYS, stop):
            self._leave(way, offset)
        last = self.ranges.count - 1
        if last > 0 and 0 <= first - self.ranges.items[last] < WIDEST_GAP:
            self.ranges.items[last] = stop
        else:
            self.ranges.push(first)
            self.ranges.push(stop)

    @kernel(inline=True)
    def _leave(self, way: i32, offset: i64) -> None:
        hub = self.ways[way] & HUB_MASK
        self.costs[hub] = min(self.costs[hub], self.ways[way] - hub + offset)

    @kernel(inline=True)
    def add_target_range(self, node: i32, walk: f64, first: i32, stop: i32) -> None:
        if first >= stop:
            return
        least = NO_WAY
        for way in range(SURE_WAYS):
            least = min(least, self._through(min(first + way, stop - 1)))
        for way in range(first + SURE_WAYS, stop):
            least = min(least, self._through(way))
        least += self.hubs.pack(walk, 0)
        if least < self.best:
            self.best, self.hub, self.last = least, least & HUB_MASK, node

    @kernel(inline=True)
    def _through(self, way: i32) -> i64:
        return (self.costs[self.ways[way] & HUB_MASK] & ~HUB_MASK) + self.ways[way]

    @kernel(inline=True)
    def add_source(self, node: i32, walk: f64) -> None:
        """With all of its labels."""
        self.add_source_range(node, walk, self.hubs.firsts[node], self.hubs.firsts[node + 1])

    @kernel(inline=True)
    def add_target(self, node: i32, walk: f64) -> None:
        self.add_target_range(node, walk, self.hubs.firsts[node], self.hubs.firsts[node + 1])

    @kernel(inline=True)
    def length(self) -> f64:
        """Of the shortest way so far, until the `end`."""
        return (self.best >> HUB_BITS) * self.hubs.step if self.best < NO_WAY else INFINITY

    @kernel
    def end(self) -> None:
        """List the nodes of the shortest way; none if no hub was shared."""
        self.nodes.count = self.returning.count = 0
        if self.best < NO_WAY:
            there = self.hubs.label_of(self.costs[self.hub] & HUB_MASK, self.hub)
            back = self.hubs.label_of(self.last, self.hub)
            while max(there, back) >= 0:  # each hop misses the cache, so two are made at once
                there, back = self.hubs.hop(there, self.nodes), self.hubs.hop(back, self.returning)
            for index in range(self.returning.count - 2, -1, -1):
                self.nodes.push(self.returning.items[index])
        self.best = NO_WAY
        while self.ranges.count > 0:
            stop = self.ranges.pop()
            for way in range(self.ranges.pop(), stop):
                self.costs[self.ways[way] & HUB_MASK] = NO_WAY
