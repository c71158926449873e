"""Dijkstra's algorithm from one node of a graph to all, and the landmarks placed with it."""

import numpy as np

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import zeroed
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.explicit.search import GraphSearch, GraphView
from navkit.graphs.records import CHEAPEST_FIRST, MARTELLI, UNSEEN_NODE
from navkit.native import INFINITY, Floats, f64, i32, i64, kernel
from navkit.search.landmarks import LandmarkPicker, Landmarks
from navkit.search.records import LANDMARK_COUNT

# The most searches that are spent on looking for the largest connected part.
LANDMARK_SEEDS: i64 = 8


@kernel
class CsrDijkstra:
    """The least costs from one node to all, on a graph that has no negative cost."""

    search: GraphSearch

    def __init__(self, csr: CsrGraph) -> None:
        self.search = GraphSearch(csr.node_count, [])
        view = GraphView(csr, None, NodePositions(np.empty(0), False), [], True)
        self.search.set_goals(view, [], None, False)

    @kernel(gil=True)
    def run_from(self, source: i32) -> None:
        self.search.begin(source, CHEAPEST_FIRST, 1, MARTELLI)
        self.search.finish()

    @kernel(inline=True)
    def cost(self, node: i64) -> f64:
        """The node's cost from the latest source, or INFINITY."""
        record = self.search.records[node]
        return INFINITY if record.stage == UNSEEN_NODE else record.cost

    @kernel(gil=True)
    def costs(self) -> FloatArray:
        costs: Floats = zeroed("f64", self.search.records.shape[0])
        for node in range(costs.shape[0]):
            costs[node] = self.cost(node)
        return np.asarray(costs.base)

    @kernel(gil=True)
    def largest_part(self) -> FloatArray:
        """The costs from a node of the largest connected part that a few tries can find."""
        count: i64 = self.search.records.shape[0]
        largest, most = np.empty(0), 0
        for seed in range(LANDMARK_SEEDS):
            self.run_from(seed * (count - 1) // (LANDMARK_SEEDS - 1))
            if self.search.seen.count > most:
                largest, most = self.costs(), self.search.seen.count
            if 2 * most >= count:
                break
        return largest


def distances_from(csr: CsrGraph, source: i32) -> FloatArray:
    dijkstra = CsrDijkstra(csr)
    dijkstra.run_from(source)
    return dijkstra.costs()


def place_graph_landmarks(csr: CsrGraph) -> Landmarks | None:
    """Landmarks for the graph's largest part, or None if all its distances are zero.

    Each edge is taken to run both ways at its lower cost, so the bounds hold in a directed graph.
    """
    costs = csr.costs.base
    if not len(costs):
        return None
    dijkstra = CsrDijkstra(csr.with_costs(np.minimum(costs, costs[csr.twins.base])))
    count: i64 = csr.node_count
    picker = LandmarkPicker(count, 1)
    from_seed: Floats = dijkstra.largest_part()
    for node in range(count):
        if from_seed[node] < INFINITY:
            picker.note(node, 0, from_seed[node])
    rows: Floats = zeroed("f64", LANDMARK_COUNT * count)
    longest = 0.0
    for landmark in range(LANDMARK_COUNT):
        dijkstra.run_from(picker.furthest[0])
        picker.next_round()
        for node in range(count):
            cost = dijkstra.cost(node)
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
