"""A graph's edges in arrays, and the estimates that its positions give."""

from typing import Any

import numpy as np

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
    """Arcs in order of tail, then head. Each has a twin that runs back, if only at cost inf."""

    node_count: Readable[i32]
    first_arcs: Ints
    heads: Ints
    twins: Ints
    costs: Floats

    def __init__(self, first_arcs: Any, heads: Any, twins: Any, costs: Any) -> None:
        self.first_arcs, self.heads, self.twins, self.costs = first_arcs, heads, twins, costs
        self.node_count = len(first_arcs) - 1

    def with_costs(self, costs: Any) -> Any:
        return CsrGraph(self.first_arcs.base, self.heads.base, self.twins.base, costs)

    def arrays(self) -> tuple[Any, Any, Any]:
        """Each arc's head, twin and cost."""
        return self.heads.base, self.twins.base, self.costs.base

    def arcs_of(self, node: i32) -> slice:
        return slice(self.first_arcs[node], self.first_arcs[node + 1])

    def find_arc(self, tail: i32, head: i32) -> int:
        """-1 if there is none."""
        low, high = self.first_arcs[tail], self.first_arcs[tail + 1]
        while low < high:
            middle: i32 = low + (high - low) // 2
            if self.heads[middle] == head:
                return middle
            low, high = (middle + 1, high) if self.heads[middle] < head else (low, middle)
        return -1


def build_csr_graph(count: i64, tails: Ints, heads: Ints, costs: Floats, is_directed: Bool) -> Any:
    """And which of its arcs are edges. Of edges that join the same nodes, the cheapest counts."""
    codes: LongInts = zeroed("i64", 2 * costs.shape[0])  # each edge forth, then back
    for edge in range(costs.shape[0]):
        codes[2 * edge] = tails[edge] * count + heads[edge]
        codes[2 * edge + 1] = heads[edge] * count + tails[edge]
    order: LongInts = codes.base.argsort().astype(np.int64, copy=False)
    arcs: Ints = zeroed("i32", codes.shape[0])
    network = _empty_network(count, codes, order, arcs)
    is_edge: Bytes = zeroed("u8", network.heads.shape[0])
    for way in range(codes.shape[0]):
        arc = arcs[way]
        network.twins[arc] = arcs[way ^ 1]
        if not (is_directed and way & 1):
            network.costs[arc], is_edge[arc] = min(network.costs[arc], costs[way >> 1]), True
    return network, is_edge.base.view(bool)


@kernel(gil=True)
def _empty_network(count: i64, codes: LongInts, order: LongInts, arcs: Ints) -> CsrGraph:
    """An arc for each different code, with no twin or cost yet. Notes each code's in `arcs`."""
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
    """Where the nodes are. No edge costs less than `rate` times its length."""

    coordinates: Floats  # three for each node
    is_hexagonal: Bool  # then they are cube coordinates, and lengths are counted in steps
    rate: Writable[f64]

    def __init__(self, coordinates: Any, is_hexagonal: Bool) -> None:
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

    def fit_rate(self, network: CsrGraph) -> None:
        rate: f64 = INFINITY
        for node in range(network.node_count):
            for arc in range(network.first_arcs[node], network.first_arcs[node + 1]):
                length = self.length(node, network.heads[arc])
                if length > 0:
                    rate = min(rate, network.costs[arc] / length)
        self.rate = rate if 0 < rate < INFINITY else 0.0

    def admit(self, node: i32, other: i32, cost: f64) -> bool:
        """Lower the rate if an edge's new cost calls for it. Returns whether it did."""
        if self.least_cost(node, other) <= cost or self.rate == 0:
            return False
        self.rate = cost / self.length(node, other) if cost > 0 else 0.0
        return True
