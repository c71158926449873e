"""A graph in arrays, and Dijkstra over it."""

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.native import Bool, Floats, Ints, ShortFloats, f64, i32, i64, kernel
from navkit.search.best_first import BestFirst
from navkit.search.records import WeightedEdge, WeightedEdgeArray

MAX_EDGE_TURN = 4.0


@kernel
class WeightedGraph:
    """Distances must be the same both ways. Add each node's edges, then `end_node`.

    A way goes on only by an edge whose `departure` is from 0 to `MAX_EDGE_TURN` above the `arrival`
    of the edge before. That is how a mesh keeps its ways taut.
    """

    stops: IntList  # of each node's edges
    edges: WeightedEdgeArray
    edge_count: i64

    def __init__(self, most_edges: i64) -> None:
        self.stops, self.edges = IntList(), zeroed("WeightedEdge", most_edges)
        self.stops.push(0)

    @kernel(inline=True)
    def is_full(self) -> Bool:
        most: i64 = self.edges.shape[0]
        return self.edge_count == most

    @kernel(inline=True)
    def add_edge(self, target: i32, length: f64, departure: f64, arrival: f64) -> None:
        if not self.is_full():
            self.edges[self.edge_count] = WeightedEdge(length, target, departure, arrival, 0)
            self.edge_count += 1

    @kernel(inline=True)
    def end_node(self) -> None:
        self.stops.push(self.edge_count)


@kernel
class GraphDijkstra(BestFirst):
    """From any number of roots. A subclass may stop it at some nodes."""

    graph: WeightedGraph
    reached: Marks
    costs: Floats
    parents: Ints
    arrivals: ShortFloats
    settled: IntList

    def __init__(self, graph: WeightedGraph, node_count: i32) -> None:
        BestFirst.__init__(self)
        self.graph, self.arrivals = graph, zeroed("f32", node_count)
        self.reached, self.settled = Marks(node_count), IntList(node_count + 1)
        self.costs, self.parents = zeroed("f64", node_count), zeroed("i32", node_count)

    @kernel
    def reset(self) -> None:
        self.restart()
        self.reached.clear()
        self.settled.count = 0

    @kernel(inline=True)
    def reach(self, node: i32, parent: i32, cost: f64) -> None:
        self.reached.mark(node)
        self.costs[node], self.parents[node] = cost, parent
        self.push(cost, node)

    @kernel
    def goes_on_from(self, node: i32) -> Bool:
        return True

    @kernel
    def expand(self, node: i32) -> i32:
        cost = self.costs[node]
        if cost < self.level or not self.goes_on_from(node):
            return 1
        self.settled.push(node)
        first, stop = self.graph.stops.items[node], self.graph.stops.items[node + 1]
        for edge in range(first, stop):
            road = self.graph.edges[edge]
            if (
                self.parents[node] >= 0
                and not 0 <= road.departure - self.arrivals[node] <= MAX_EDGE_TURN
            ):
                continue
            if not self.reached.has(road.target) or cost + road.length < self.costs[road.target]:
                self.reach(road.target, node, cost + road.length)
                self.arrivals[road.target] = road.arrival
        return 2 + (stop - first) // 8
