"""The graph from which hub labels are computed, and Dijkstra's algorithm on it."""

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.native import Bool, Floats, Ints, ShortFloats, f64, i32, i64, kernel
from navkit.search.best_first import BestFirst
from navkit.search.records import WeightedEdge, WeightedEdgeArray

MAX_EDGE_TURN = 4.0  # a full turn, in the pseudo-angles that a mesh gives as headings


@kernel
class WeightedGraph:
    """A graph in compressed sparse rows, whose distances must be the same both ways.

    To fill it, call `add_edge` for each edge of a node and then `end_node`, node by node.

    A path may go on only by an edge whose `departure` is from 0 to `MAX_EDGE_TURN` above the
    `arrival` of the edge before. A mesh uses that to allow only paths that are taut round each
    corner. Other maps leave both at 0.
    """

    stops: IntList  # the edges of node n are from `stops[n]` up to `stops[n + 1]`
    edges: WeightedEdgeArray  # of fixed capacity: the caller gives up once `is_full`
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
    """Dijkstra's algorithm from any number of roots. A subclass may prune it at some nodes."""

    graph: WeightedGraph
    reached: Marks  # the nodes for which the next three arrays are valid
    costs: Floats  # by node: from the nearest root
    parents: Ints  # by node; -1 for a root
    arrivals: ShortFloats  # by node: the `arrival` of the edge from its parent
    settled: IntList  # the expanded nodes, in order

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
        """Record a better path to the node, and queue it. A root has the parent -1."""
        self.reached.mark(node)
        self.costs[node], self.parents[node] = cost, parent
        self.push(cost, node)

    @kernel
    def should_expand(self, node: i32) -> Bool:
        """Called when a node's cost is final. Returning false prunes the search there."""
        return True

    @kernel
    def expand(self, node: i32) -> i32:
        cost = self.costs[node]
        if cost < self.level or not self.should_expand(node):
            return 1
        self.settled.push(node)
        first, stop = self.graph.stops.items[node], self.graph.stops.items[node + 1]
        for edge in range(first, stop):
            out = self.graph.edges[edge]
            if (
                self.parents[node] >= 0
                and not 0 <= out.departure - self.arrivals[node] <= MAX_EDGE_TURN
            ):
                continue
            if not self.reached.has(out.target) or cost + out.length < self.costs[out.target]:
                self.reach(out.target, node, cost + out.length)
                self.arrivals[out.target] = out.arrival
        return 2 + (stop - first) // 8
