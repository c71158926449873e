"""A game's own network: waypoints, hex boards, star maps."""

import reprlib
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray
from navkit.geometry.scalars import as_flag
from navkit.graphs.anytime import AnytimeRequest
from navkit.graphs.estimates import HeuristicReport, check_heuristic
from navkit.graphs.explicit import reading as sources
from navkit.graphs.explicit.bellman_ford import BellmanFord
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.explicit.dijkstra import place_graph_landmarks
from navkit.graphs.explicit.edge_list import as_edge_cost
from navkit.graphs.explicit.search import GraphSearch, GraphView
from navkit.graphs.puzzles.solving import DEFAULT_LIMIT, DEFAULT_MEMORY, puzzle_search
from navkit.graphs.puzzles.state_search import Puzzle
from navkit.graphs.replanner import GraphReplanner
from navkit.graphs.route import (
    BLIND,
    ORDERS,
    Heuristic,
    Method,
    Route,
    RouteRequest,
    Search,
    as_method,
    check_callable,
)
from navkit.search.stepping import Stepper

MAX_NODES_SHOWN = 30


class NegativeCycleError(InputError):
    """A graph has a loop whose costs add up to less than nothing."""

    cycle: list[Any]
    """Its nodes in order, ending with the first again."""


class Graph:
    """Nodes with any hashable names, joined by edges that have costs.

    `edges` is `(u, v, cost)` triples, `{u: {v: cost}}`, a SciPy sparse matrix or a networkx graph.
    `positions` gives each node a point, from which a heuristic is made that fits any costs.
    """

    def __init__(self, edges: Any, *, positions: Any = None, directed: bool = False) -> None:
        directed = as_flag(directed, "directed")
        table = sources.read_edges(edges, positions if isinstance(positions, Mapping) else ())
        points = None if positions is None else sources.read_positions(positions, [*table.numbers])
        is_digraph = hasattr(edges, "adj") and edges.is_directed()
        self._assemble(table, points, bool(directed or is_digraph), False)

    @classmethod
    def from_hexes(cls, cells: Any, *, layout: str = "axial") -> Self:
        """A hex board. `cells` are pairs of whole numbers, or map those to the cost of entering.

        `layout` is "axial", or for (column, row) pairs "odd-r", "even-r", "odd-q" or "even-q".
        """
        graph = cls.__new__(cls)
        graph._assemble(*sources.read_hexes(cells, layout), True, True)
        return graph

    def _assemble(
        self, table: sources.EdgeTable, points: FloatArray | None, directed: bool, hexagonal: bool
    ) -> None:
        if points is not None and len(points):
            table, points = sources.sorted_by_place(table, points)
        self._numbers, self._directed = table.numbers, directed
        self._names = sorted(table.numbers, key=table.numbers.__getitem__)
        self._network, self._is_edge = sources.build_network(table, directed)
        self._places = NodePositions(np.empty(0) if points is None else points, hexagonal)
        if points is not None:
            self._places.fit_rate(self._network)
        self._chart = self._new_chart(self._network)
        self._prepared_costs: FloatArray | None = None
        self._landmarks: object = None
        self._idle: list[GraphSearch] = []
        self._replanners: weakref.WeakSet[GraphReplanner] = weakref.WeakSet()
        if self._chart.reweighting() is None:
            self.prepare()

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._numbers)

    def __contains__(self, node: object) -> bool:
        return node in self._numbers

    def __repr__(self) -> str:
        return f"<Graph, {len(self):,} nodes, {'directed' if self._directed else 'undirected'}>"

    def neighbors(self, node: Hashable) -> dict[Any, float]:
        """The cost of each edge that leaves `node`, by where it leads."""
        arcs = self._network.arcs_of(self._number(node, "node"))
        heads, _, costs = self._network.arrays()
        rows = zip(heads[arcs].tolist(), costs[arcs].tolist(), self._is_edge[arcs], strict=True)
        return {self._names[head]: cost for head, cost, is_edge in rows if is_edge}

    def find_path(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        algorithm: str = "auto",
        heuristic: Heuristic | None = None,
        weight: float = 1,
        remedy: str = "martelli",
    ) -> Route:
        """The cheapest route, or with a `weight` one that costs at most that many times as much.

        `heuristic(node)` estimates what is left, in place of positions and landmarks.
        """
        return self._request(start, goal, algorithm, heuristic, weight, remedy).answer()

    def step_path(self, start: Hashable, goal: Hashable, **options: Any) -> Stepper[Route]:
        """`find_path`, with the same options, one expansion at a time."""
        return Stepper(self._request(start, goal, **options))

    def find_nearest(self, start: Hashable, goals: Iterable[Hashable]) -> Route:
        """The route to whichever of the `goals` is cheapest to get to."""
        if not np.iterable(goals):
            raise InputError(f"goals must be a collection of nodes, not {reprlib.repr(goals)}")
        first, lasts = self._number(start, "start"), [self._number(g, "a goal") for g in goals]
        method = as_method("dijkstra", None, 1, "martelli")
        return RouteRequest(lambda: self._begin(first, lasts, method), method).answer()

    def anytime_paths(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        heuristic: Heuristic | None = None,
        weight: float = 3,
    ) -> Iterator[Route]:
        """A quick route, then better ones from the same search, down to one whose `bound` is 1."""
        return self._anytime(start, goal, heuristic=heuristic, weight=weight).improvements()

    def replanner(self, start: Hashable, goal: Hashable) -> GraphReplanner:
        """A search to `goal` that is repaired, not repeated, after `set_cost` (D* Lite)."""
        replanner = GraphReplanner(self, self._number(start, "start"), self._number(goal, "goal"))
        self._replanners.add(replanner)
        return replanner

    def set_cost(self, u: Hashable, v: Hashable, cost: float) -> None:
        """Change an edge, both ways unless the graph is directed. `math.inf` closes it."""
        tail, head, cost = self._number(u, "u"), self._number(v, "v"), as_edge_cost(cost, u, v)
        arc = self._network.find_arc(tail, head)
        if arc < 0 or not self._is_edge[arc]:
            raise InputError(f"there is no edge from {reprlib.repr(u)} to {reprlib.repr(v)}")
        network, chart = self._network, self._chart
        _, twins, costs = network.arrays()
        is_in_place = not chart.readers and chart.reweighting() is None and cost >= 0
        if not is_in_place:
            costs = costs.copy()
            network = network.with_costs(costs)
        costs[arc] = costs[arc if self._directed else twins[arc]] = cost
        if not is_in_place:
            self._network, self._chart = network, self._new_chart(network)
        if self._prepared_costs is not None and cost < self._prepared_costs[arc]:
            self._prepared_costs = self._landmarks = None
        self._chart.set_landmarks(self._landmarks)
        has_new_rate = self._places.admit(tail, head, cost)
        for replanner in self._replanners:
            replanner._search.note_edit(network, tail, head, has_new_rate)

    def prepare(self) -> None:
        """Place the landmarks again. They serve until a cost falls below what it is now."""
        self._refuse_negative_costs("prepare")
        self._landmarks = place_graph_landmarks(self._network)
        self._chart.set_landmarks(self._landmarks)
        self._prepared_costs = self._network.arrays()[2].copy()

    @property
    def is_prepared(self) -> bool:
        return self._prepared_costs is not None

    def check_heuristic(self, goal: Hashable, heuristic: Heuristic) -> HeuristicReport:
        """Where `heuristic` overestimates the cost to `goal`, and where it is inconsistent."""
        check_callable(heuristic, "heuristic")
        last = self._number(goal, "goal")
        return check_heuristic(self._network, self._chart, self._names, last, heuristic)

    def _number(self, node: Hashable, name: str) -> int:
        try:
            return self._numbers[node]
        except (KeyError, TypeError):
            raise InputError(f"{name} is {reprlib.repr(node)}, which is not in the graph") from None

    def _refuse_negative_costs(self, what: str) -> None:
        if self._chart.reweighting() is not None:
            raise InputError(f"{what} needs costs of 0 or more, and this graph has negative ones")

    def _new_chart(self, network: CsrGraph) -> GraphView:
        heads, twins, costs = network.arrays()
        heights = None
        if costs.min(initial=0) < 0:
            heights, cycle = BellmanFord(network).solve()
            if cycle:
                nodes = [self._names[node] for node in cycle]
                shown = " -> ".join(map(reprlib.repr, nodes[:MAX_NODES_SHOWN]))
                error = NegativeCycleError(
                    f"the graph has a negative cycle: {shown}"
                    + (" -> ..." if len(nodes) > MAX_NODES_SHOWN else "")
                    + ("" if self._directed else ". Its edges run both ways: see directed=True")
                )
                error.cycle = nodes
                raise error
            reweighted = costs + heights[heads[twins]] - heights[heads]
            network = network.with_costs(np.maximum(reweighted, 0))
        return GraphView(network, heights, self._places, self._names, self._directed)

    def _method(
        self, algorithm: str, heuristic: Heuristic | None, weight: float, remedy: str
    ) -> Method:
        method = as_method(algorithm, heuristic, weight, remedy)
        if method.weight > 1:
            self._refuse_negative_costs("a weight")
        if algorithm not in ORDERS:
            self._refuse_negative_costs(repr(algorithm))
        return method

    def _request(
        self,
        start: Hashable,
        goal: Hashable,
        algorithm: str = "auto",
        heuristic: Heuristic | None = None,
        weight: float = 1,
        remedy: str = "martelli",
    ) -> RouteRequest:
        method = self._method(algorithm, heuristic, weight, remedy)
        first, last = self._number(start, "start"), self._number(goal, "goal")
        if algorithm in ORDERS:
            return RouteRequest(lambda: self._begin(first, [last], method), method)
        return RouteRequest(lambda: self._begin_as_puzzle(first, last, method), method)

    def _anytime(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        heuristic: Heuristic | None = None,
        weight: float = 3,
    ) -> AnytimeRequest:
        self._refuse_negative_costs("anytime search")
        method = as_method("astar", heuristic, weight, "martelli")
        first, last = self._number(start, "start"), self._number(goal, "goal")
        return AnytimeRequest(lambda: self._begin(first, [last], method), method)

    def _begin(self, start: int, goals: list[int], method: Method) -> GraphSearch:
        try:
            search = self._idle.pop()
        except IndexError:
            search = GraphSearch(len(self), self._idle)
        search.aim(self._chart, goals, method.heuristic, method.algorithm not in BLIND)
        search.set_out(start, ORDERS[method.algorithm], method.weight, method.remedy)
        return search

    def _begin_as_puzzle(self, start: int, goal: int, method: Method) -> Search:
        def estimate(node: Hashable) -> float:
            return self._chart.estimate(self._numbers[node], goal)

        puzzle = Puzzle(
            self._names[start],
            lambda node: self._numbers[node] == goal,
            lambda node: self.neighbors(node).items(),
            estimate if method.heuristic is None else method.heuristic,
            DEFAULT_LIMIT,
        )
        return puzzle_search(puzzle, method, DEFAULT_MEMORY, not self._directed)


def route_request(
    graph: Graph, start: Hashable, goal: Hashable, anytime: bool = False, **options: Any
) -> RouteRequest:
    if not isinstance(graph, Graph):
        raise InputError(f"graph must be a Graph, not {type(graph).__name__}")
    if as_flag(anytime, "anytime"):
        return graph._anytime(start, goal, **options)
    return graph._request(start, goal, **options)
