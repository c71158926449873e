"""A graph's edges in compressed sparse rows (CSR), and the heuristic that its positions give."""

from __future__ import annotations

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Floats,
    Ints,
    LongInts,
    Readable,
    Writable,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)


@kernel
class CsrGraph:
    """A graph's arcs, sorted by tail and then by head. An arc is one direction of an edge.

    Every arc has a twin that runs back, so a search can also go backward. The twin of a one-way
    edge costs INFINITY.
    """

    node_count: Readable[i32]
    first_arcs: Ints  # the arcs from node n are from `first_arcs[n]` up to `first_arcs[n + 1]`
    heads: Ints  # by arc: the node that it leads to
    twins: Ints  # by arc: the arc that runs back
    costs: Floats  # by arc

    def __init__(self, first_arcs: Ints, heads: Ints, twins: Ints, costs: Floats) -> None:
        self.first_arcs, self.heads, self.twins, self.costs = first_arcs, heads, twins, costs
        self.node_count = first_arcs.shape[0] - 1

    def with_costs(self, costs: FloatArray) -> CsrGraph:
        """A graph with other costs, which shares this one's arcs."""
        return CsrGraph(self.first_arcs.base, self.heads.base, self.twins.base, costs)

    def arrays(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Each arc's head, twin and cost."""
        return self.heads.base, self.twins.base, self.costs.base

    def arcs_of(self, node: i32) -> slice:
        return slice(self.first_arcs[node], self.first_arcs[node + 1])

    def find_arc(self, tail: i32, head: i32) -> int:
        """The arc from `tail` to `head`, or -1 if there is none."""
        low, high = self.first_arcs[tail], self.first_arcs[tail + 1]
        while low < high:
            middle: i32 = low + (high - low) // 2
            if self.heads[middle] == head:
                return middle
            low, high = (middle + 1, high) if self.heads[middle] < head else (low, middle)
        return -1


def build_csr_graph(
    count: i64, tails: Ints, heads: Ints, costs: Floats, is_directed: Bool
) -> tuple[CsrGraph, BoolArray]:
    """The graph of `count` nodes with these edges, and a mask of the arcs that are real edges.

    Of several edges between the same nodes, the cheapest counts.
    """
    codes: LongInts = zeroed("i64", 2 * costs.shape[0])  # each edge forth, then back
    for edge in range(costs.shape[0]):
        codes[2 * edge] = tails[edge] * count + heads[edge]
        codes[2 * edge + 1] = heads[edge] * count + tails[edge]
    order: LongInts = codes.base.argsort().astype(np.int64, copy=False)
    arcs: Ints = zeroed("i32", codes.shape[0])
    csr = _arcs_without_costs(count, codes, order, arcs)
    is_edge: Bytes = zeroed("u8", csr.heads.shape[0])
    for half in range(codes.shape[0]):
        arc = arcs[half]
        csr.twins[arc] = arcs[half ^ 1]
        if not (is_directed and half & 1):
            csr.costs[arc], is_edge[arc] = min(csr.costs[arc], costs[half >> 1]), True
    return csr, is_edge.base.view(bool)


@kernel(gil=True)
def _arcs_without_costs(count: i64, codes: LongInts, order: LongInts, arcs: Ints) -> CsrGraph:
    """A graph with one arc for each distinct code. `arcs` is filled with the arc of each code."""
    first_arcs: Ints = zeroed("i32", count + 1)
    heads = IntList(codes.shape[0] + 1)
    for index in range(codes.shape[0]):
        code = codes[order[index]]
        if index == 0 or code != codes[order[index - 1]]:
            heads.push(code % count)
            first_arcs[code // count + 1] += 1
        arcs[order[index]] = heads.count - 1
    for node in range(count):
        first_arcs[node + 1] += first_arcs[node]
    twins, costs = zeroed("i32", heads.count), zeroed("f64", heads.count) + INFINITY
    return CsrGraph(first_arcs.base, heads.array().copy(), twins, costs)


@kernel
class NodePositions:
    """Where the nodes are, as a heuristic: no edge costs less than `rate` times its length."""

    coordinates: Floats  # three for each node; empty if the game gave none
    is_hexagonal: Bool  # they are cube coordinates, and a length is a number of hex steps
    rate: Writable[f64]  # the least cost of a unit of length; 0 if positions give no estimate

    def __init__(self, coordinates: FloatArray, is_hexagonal: Bool) -> None:
        self.coordinates, self.is_hexagonal = coordinates.reshape(-1), is_hexagonal

    @kernel(inline=True)
    def length(self, node: i64, other: i64) -> f64:
        x = self.coordinates[3 * node] - self.coordinates[3 * other]
        y = self.coordinates[3 * node + 1] - self.coordinates[3 * other + 1]
        z = self.coordinates[3 * node + 2] - self.coordinates[3 * other + 2]
        return max(fabs(x), fabs(y), fabs(z)) if self.is_hexagonal else sqrt(x * x + y * y + z * z)

    @kernel(inline=True)
    def least_cost(self, node: i64, other: i64) -> f64:
        return self.rate * self.length(node, other) if self.rate > 0 else 0.0

    def fit_rate(self, csr: CsrGraph) -> None:
        """Set the rate as high as every edge allows."""
        rate: f64 = INFINITY
        for node in range(csr.node_count):
            for arc in range(csr.first_arcs[node], csr.first_arcs[node + 1]):
                length = self.length(node, csr.heads[arc])
                if length > 0:
                    rate = min(rate, csr.costs[arc] / length)
        self.rate = rate if 0 < rate < INFINITY else 0.0

    def lower_rate_for(self, node: i32, other: i32, cost: f64) -> bool:
        """Lower the rate if an edge's new cost calls for it. Returns whether it did."""
        if self.least_cost(node, other) <= cost or self.rate == 0:
            return False
        self.rate = cost / self.length(node, other) if cost > 0 else 0.0
        return True
