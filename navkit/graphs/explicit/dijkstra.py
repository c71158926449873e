"""The least cost from one node of a graph to all, and the landmarks that are placed by that."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.explicit.search import GraphSearch, GraphView
from navkit.graphs.records import CHEAPEST_FIRST, MARTELLI, UNMET_NODE
from navkit.native import INFINITY, Floats, f64, i32, i64, kernel
from navkit.search.landmarks import LandmarkPicker, Landmarks
from navkit.search.records import LANDMARK_COUNT

LANDMARK_SEEDS: i64 = 8  # floods that look for the largest connected part


@kernel
class CsrDijkstra:
    """No cost may be negative."""

    search: GraphSearch

    def __init__(self, network: CsrGraph) -> None:
        self.search = GraphSearch(network.node_count, [])
        chart = GraphView(network, None, NodePositions(np.empty(0), False), [], True)
        self.search.aim(chart, [], None, False)

    @kernel(gil=True)
    def spread(self, source: i32) -> None:
        self.search.begin(source, CHEAPEST_FIRST, 1, MARTELLI)
        self.search.finish()

    @kernel(inline=True)
    def cost(self, node: i64) -> f64:
        record = self.search.records[node]
        return INFINITY if record.stage == UNMET_NODE else record.cost

    @kernel(gil=True)
    def costs(self) -> Any:
        costs: Floats = zeroed("f64", self.search.records.shape[0])
        for node in range(costs.shape[0]):
            costs[node] = self.cost(node)
        return costs.base

    @kernel(gil=True)
    def largest_part(self) -> Any:
        """The costs from one of its nodes."""
        count: i64 = self.search.records.shape[0]
        largest, most = None, 0
        for seed in range(LANDMARK_SEEDS):
            self.spread(seed * (count - 1) // (LANDMARK_SEEDS - 1))
            if self.search.met.count > most:
                largest, most = self.costs(), self.search.met.count
            if 2 * most >= count:
                break
        return largest


def distances_from(network: CsrGraph, source: i32) -> Any:
    flood = CsrDijkstra(network)
    flood.spread(source)
    return flood.costs()


def place_graph_landmarks(network: CsrGraph) -> Any:
    """Each as far as can be from those before. Edges count both ways, which keeps bounds sound."""
    costs = network.costs.base
    if not len(costs):
        return None
    flood = CsrDijkstra(network.with_costs(np.minimum(costs, costs[network.twins.base])))
    count: i64 = network.node_count
    picker = LandmarkPicker(count, 1)
    from_seed: Floats = flood.largest_part()
    for node in range(count):
        if from_seed[node] < INFINITY:
            picker.note(node, 0, from_seed[node])
    rows: Floats = zeroed("f64", LANDMARK_COUNT * count)
    longest = 0.0
    for landmark in range(LANDMARK_COUNT):
        flood.spread(picker.furthest[0])
        picker.next_round()
        for node in range(count):
            cost = flood.cost(node)
            if cost < INFINITY:
                picker.note(node, 0, cost)
                rows[landmark * count + node], longest = cost, max(longest, cost)
    return _landmarks_from(rows, count, longest) if longest > 1e-200 else None


@kernel(gil=True)
def _landmarks_from(rows: Floats, node_count: i64, longest: f64) -> Landmarks:
    landmarks = Landmarks(node_count, longest)
    for landmark in range(LANDMARK_COUNT):
        for node in range(node_count):
            landmarks.record(node, landmark, rows[landmark * node_count + node])
    return landmarks
