"""The public `Graph`: a game's own network, such as waypoints, a hex board or a star map."""

import reprlib
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Self, Unpack

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray
from navkit.geometry.scalars import as_flag
from navkit.graphs.anytime import AnytimeRequest
from navkit.graphs.estimates import HeuristicReport, check_heuristic
from navkit.graphs.explicit import reading
from navkit.graphs.explicit.bellman_ford import BellmanFord
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.explicit.dijkstra import place_graph_landmarks
from navkit.graphs.explicit.edge_list import as_edge_cost
from navkit.graphs.explicit.search import (
    GraphDStarLite,
    GraphSearch,
    GraphView,
    negative_costs_error,
)
from navkit.graphs.puzzles.solving import DEFAULT_LIMIT, DEFAULT_MEMORY, puzzle_search
from navkit.graphs.puzzles.state_search import Puzzle
from navkit.graphs.replanner import GraphReplanner
from navkit.graphs.route import (
    ORDERS,
    UNINFORMED,
    Algorithm,
    Heuristic,
    Remedy,
    Route,
    RouteOptions,
    RouteRequest,
    RouteSearch,
    SearchOptions,
    as_search_options,
    check_callable,
)
from navkit.search.landmarks import Landmarks
from navkit.search.replanner import Replanner
from navkit.search.stepping import Node, Stepper

MAX_NODES_SHOWN = 30  # in the message about a negative cycle


class NegativeCycleError(InputError):
    """A graph has a loop whose costs add up to less than zero, so no route is the cheapest.

    `Graph` and `Graph.set_cost` raise it. In an undirected graph, any negative edge is such a loop.
    """

    cycle: list[Node]
    """The nodes of the loop in order, ending with the first again."""


def _cycle_error(cycle: list[Node], is_directed: bool) -> NegativeCycleError:
    shown = " -> ".join(map(reprlib.repr, cycle[:MAX_NODES_SHOWN]))
    error = NegativeCycleError(
        f"the graph has a negative cycle: {shown}"
        + (" -> ..." if len(cycle) > MAX_NODES_SHOWN else "")
        + ("" if is_directed else ". Its edges run both ways: see directed=True")
    )
    error.cycle = cycle
    return error


class Graph:
    """A network of your own: nodes with any hashable names, joined by edges that have costs.

    `len`, `in` and iteration give the nodes. Several threads may search one graph, as long as
    nobody edits it meanwhile.

    A cost is within ±10¹², or is `math.inf` for an edge that is closed for now. Of several edges
    between the same nodes, the cheapest counts. A directed graph may have negative costs, but it
    then refuses a `weight`, anytime search, replanners and the low-memory searches.

    Args:
        edges: `(u, v, cost)` triples, or `(u, v)` pairs that cost 1; a mapping `{u: {v: cost}}` or
            `{u: [v, ...]}`; a square SciPy sparse matrix, whose nodes are its row numbers; or a
            networkx graph, whose costs are its `weight` attribute or 1. There may be up to 20
            million nodes and 100 million edges.
        positions: A point of two or three numbers for each node, as a mapping, or as an array if
            the nodes are numbers. Searches then also steer by straight distance. That is scaled to
            fit the costs, so any units will do.
        directed: Whether an edge runs only from `u` to `v`. A networkx `DiGraph` is always
            directed.

    Raises:
        InputError: If an edge, a cost or a position is unusable.
        NegativeCycleError: If the costs round some loop add up to less than zero.

    Examples:
        >>> lanes = [("Sol", "Vega", 4), ("Vega", "Deneb", 3), ("Sol", "Deneb", 9)]
        >>> route = navkit.Graph(lanes).find_path("Sol", "Deneb")
        >>> route.nodes, route.cost
        (['Sol', 'Vega', 'Deneb'], 7.0)
    """

    def __init__(
        self,
        edges: reading.Edges,
        *,
        positions: reading.Positions | None = None,
        directed: bool = False,
    ) -> None:
        directed = as_flag(directed, "directed")
        table = reading.read_edges(edges, positions if isinstance(positions, Mapping) else ())
        points = None if positions is None else reading.read_positions(positions, [*table.numbers])
        is_digraph = reading.is_networkx(edges) and edges.is_directed()
        self._assemble(table, points, bool(directed or is_digraph), False)

    @classmethod
    def from_hexes(cls, cells: reading.HexCells, *, layout: reading.HexLayout = "axial") -> Self:
        """Make the graph of a hex board, in which each cell is joined to its neighbours.

        Args:
            cells: Pairs of whole numbers, or a mapping from those to the cost of entering each
                cell, which is otherwise 1. The pairs become the nodes.
            layout: "axial" for `(q, r)` pairs. For `(column, row)` pairs, "odd-r", "even-r",
                "odd-q" or "even-q" says which rows (r) or columns (q) are pushed half a cell toward
                higher numbers.

        Returns:
            A directed graph.

        Raises:
            InputError: If a cell or a cost is unusable, or the layout is unknown.

        Examples:
            >>> costs = {(0, 0): 1, (1, 0): 5, (2, 0): 1, (1, -1): 1, (2, -1): 1}
            >>> navkit.Graph.from_hexes(costs).find_path((0, 0), (2, 0)).nodes
            [(0, 0), (1, -1), (2, -1), (2, 0)]
        """
        graph = cls.__new__(cls)
        graph._assemble(*reading.read_hexes(cells, layout), True, True)
        return graph

    def _assemble(
        self, table: reading.EdgeTable, points: FloatArray | None, directed: bool, hexagonal: bool
    ) -> None:
        if points is not None and len(points):
            table, points = reading.sorted_by_position(table, points)
        self._nodes, self._directed = reading.NodeNames(table.numbers), directed
        self._csr, self._is_edge = reading.build_csr(table, directed)
        self._positions = NodePositions(np.empty(0) if points is None else points, hexagonal)
        if points is not None:
            self._positions.fit_rate(self._csr)
        self._view = self._new_view(self._csr)
        self._prepared_costs: FloatArray | None = None  # by arc, when the landmarks were placed
        self._landmarks: Landmarks | None = None
        self._idle: list[GraphSearch] = []  # finished searches, whose arrays can be used again
        self._replanners: weakref.WeakSet[GraphReplanner] = weakref.WeakSet()
        if self._view.potentials is None:
            self.prepare()

    def __len__(self) -> int:
        return len(self._nodes.names)

    def __iter__(self) -> Iterator[Node]:
        return iter(self._nodes.numbers)

    def __contains__(self, node: object) -> bool:
        return node in self._nodes.numbers

    def __repr__(self) -> str:
        return f"<Graph, {len(self):,} nodes, {'directed' if self._directed else 'undirected'}>"

    def neighbors(self, node: Hashable) -> dict[Node, float]:
        """List the edges that leave a node.

        Args:
            node: A node of the graph.

        Returns:
            A new mapping from each neighbour to the cost of the edge to it: `inf` if that is
            closed.

        Raises:
            InputError: If the node is not in the graph.
        """
        arcs = self._csr.arcs_of(self._nodes.number(node, "node"))
        heads, _, costs = self._csr.arrays()
        rows = zip(heads[arcs].tolist(), costs[arcs].tolist(), self._is_edge[arcs], strict=True)
        return {self._nodes.names[head]: cost for head, cost, is_edge in rows if is_edge}

    def find_path(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        algorithm: Algorithm = "auto",
        heuristic: Heuristic | None = None,
        weight: float = 1,
        remedy: Remedy = "martelli",
    ) -> Route:
        """Find the cheapest route between two nodes.

        Args:
            start: The node to start from.
            goal: The node to reach.
            algorithm: "auto" and "astar" are A*. "dijkstra" uses no heuristic. "bfs" finds the
                fewest edges, whatever they cost, and "greedy" finds some route quickly. "ida",
                "rbfs" and "sma" save memory but take longer: see `navkit.solve`.
            heuristic: A function that estimates the cost from a node to the goal, used in place of
                the graph's own positions and landmarks. The route is the cheapest if it never
                overestimates.
            weight: 1 or more. Above 1 the search is quicker, and the route costs at most this many
                times the cheapest. It is not for "dijkstra", "bfs" or "greedy".
            remedy: What to do if `heuristic` is inconsistent. "none" only reopens nodes, which can
                take exponential time. "pathmax" also raises estimates from their neighbours'.
                "martelli" adds Martelli's algorithm B, which bounds the reopening.

        Returns:
            The route, which is false if there is none.

        Raises:
            InputError: If a node is not in the graph, or an option is unusable.

        Examples:
            >>> graph = navkit.Graph([("a", "b", 1), ("b", "c", 1), ("a", "c", 5)])
            >>> graph.find_path("a", "c").nodes
            ['a', 'b', 'c']
            >>> graph.find_path("a", "c", algorithm="bfs").nodes
            ['a', 'c']
        """
        return self._request(start, goal, algorithm, heuristic, weight, remedy).answer()

    def step_path(
        self, start: Hashable, goal: Hashable, **options: Unpack[RouteOptions]
    ) -> Stepper[Route]:
        """Begin the search of `find_path`, paused, to run it one expansion at a time.

        Args:
            start: The node to start from.
            goal: The node to reach.
            **options: Those of `find_path`.

        Returns:
            A stepper whose result is the `Route`.

        Raises:
            InputError: If a node is not in the graph, or an option is unusable.
        """
        return Stepper(self._request(start, goal, **options))

    def find_nearest(self, start: Hashable, goals: Iterable[Hashable]) -> Route:
        """Find the route to whichever of several goals is cheapest to reach.

        Args:
            start: The node to start from.
            goals: The nodes that will do.

        Returns:
            The route, whose last node is the chosen goal. It is false if no goal can be reached.

        Raises:
            InputError: If a node is not in the graph.

        Examples:
            >>> graph = navkit.Graph([("camp", "well", 4), ("camp", "river", 2)])
            >>> graph.find_nearest("camp", ["well", "river"]).nodes
            ['camp', 'river']
        """
        if not np.iterable(goals):
            raise InputError(f"goals must be a collection of nodes, not {reprlib.repr(goals)}")
        first, lasts = (
            self._nodes.number(start, "start"),
            [self._nodes.number(g, "a goal") for g in goals],
        )
        options = as_search_options("dijkstra", None, 1, "martelli")
        return RouteRequest(lambda: self._begin(first, lasts, options), options).answer()

    def anytime_paths(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        heuristic: Heuristic | None = None,
        weight: float = 3,
    ) -> Iterator[Route]:
        """Find a route quickly, and then better ones from the same search.

        Stop when one is good enough. Each route's `bound` says how far from the cheapest it may be.

        Args:
            start: The node to start from.
            goal: The node to reach.
            heuristic: As for `find_path`.
            weight: The bound on the first route, 1 or more.

        Returns:
            An iterator of routes. The last has a `bound` of 1, or is false if there is no route.

        Raises:
            InputError: If a node is not in the graph, an option is unusable, or a cost is negative.
        """
        return self._anytime(start, goal, heuristic=heuristic, weight=weight).improvements()

    def replanner(self, start: Hashable, goal: Hashable) -> Replanner[Route]:
        """Make a search that is repaired, not repeated, after each `set_cost` (D* Lite).

        Args:
            start: The node where the unit is now.
            goal: The node to reach. For another goal, make another replanner.

        Returns:
            The replanner. It does no work until something is read from it.

        Raises:
            InputError: If a node is not in the graph, or a cost is negative.
        """
        first, last = self._nodes.number(start, "start"), self._nodes.number(goal, "goal")
        self._refuse_negative_costs("a replanner")
        search = GraphDStarLite(self._csr, self._positions, first, last)
        replanner = GraphReplanner(self._nodes, search)
        self._replanners.add(replanner)
        return replanner

    def set_cost(self, u: Hashable, v: Hashable, cost: float) -> None:
        """Change the cost of an edge that exists: both ways, unless the graph is directed.

        A paused search goes on with the costs that it began with. Lowering a cost below what it was
        when the graph was prepared drops the landmarks: see `prepare`.

        Args:
            u: The node that the edge leaves.
            v: The node that it leads to.
            cost: Within ±10¹², or `math.inf` to close the edge.

        Raises:
            InputError: If there is no such edge, or the cost is unusable.
            NegativeCycleError: If the cost would make a negative loop. The graph is then unchanged.
        """
        tail, head, cost = (
            self._nodes.number(u, "u"),
            self._nodes.number(v, "v"),
            as_edge_cost(cost, u, v),
        )
        arc = self._csr.find_arc(tail, head)
        if arc < 0 or not self._is_edge[arc]:
            raise InputError(f"there is no edge from {reprlib.repr(u)} to {reprlib.repr(v)}")
        csr, view = self._csr, self._view
        _, twins, costs = csr.arrays()
        # A paused search keeps the costs that it began with, so then the edit goes to a copy.
        is_in_place = not view.readers and view.potentials is None and cost >= 0
        if not is_in_place:
            costs = costs.copy()
            csr = csr.with_costs(costs)
        costs[arc] = costs[arc if self._directed else twins[arc]] = cost
        if not is_in_place:
            self._csr, self._view = csr, self._new_view(csr)
        if self._prepared_costs is not None and cost < self._prepared_costs[arc]:
            self._prepared_costs = self._landmarks = None
        self._view.landmarks = self._landmarks
        has_new_rate = self._positions.lower_rate_for(tail, head, cost)
        for replanner in self._replanners:
            replanner._note_edit(csr, tail, head, has_new_rate, self._view.potentials is not None)

    def prepare(self) -> None:
        """Place the eight landmarks that guide searches, for the present costs.

        A new graph is prepared already. Its landmarks outlast rising costs, and a door that closes
        and opens again. Call this when `is_prepared` has turned false.

        Raises:
            InputError: If a cost is negative.
        """
        self._refuse_negative_costs("prepare")
        costs = self._csr.arrays()[2].copy()
        self._landmarks = place_graph_landmarks(self._csr)
        self._view.landmarks = self._landmarks
        self._prepared_costs = costs

    @property
    def is_prepared(self) -> bool:
        """Whether the graph has its landmarks. Without them, searches are right but slower."""
        return self._prepared_costs is not None

    def check_heuristic(self, goal: Hashable, heuristic: Heuristic) -> HeuristicReport:
        """Find where a heuristic overestimates, and where it is inconsistent.

        Args:
            goal: The node that the heuristic estimates the cost to.
            heuristic: A function from a node to that estimate.

        Returns:
            The faults of each kind, worst first.

        Raises:
            InputError: If the goal is not in the graph, or an estimate is not a number.

        Examples:
            >>> graph = navkit.Graph([("a", "b", 1), ("b", "goal", 4)])
            >>> graph.check_heuristic("goal", {"a": 6, "b": 2, "goal": 0}.get).inadmissible
            [('a', 6.0, 5.0)]
        """
        check_callable(heuristic, "heuristic")
        last = self._nodes.number(goal, "goal")
        return check_heuristic(self._csr, self._view, self._nodes.names, last, heuristic)

    def _refuse_negative_costs(self, what: str) -> None:
        if self._view.potentials is not None:
            raise negative_costs_error(what)

    def _new_view(self, csr: CsrGraph) -> GraphView:
        """What searches will read for these costs. Negative ones are reweighted (Johnson, 1977)."""
        heads, twins, costs = csr.arrays()
        potentials = None
        if costs.min(initial=0) < 0:
            potentials, cycle = BellmanFord(csr).solve()
            if cycle:
                raise _cycle_error([self._nodes.names[node] for node in cycle], self._directed)
            reweighted = costs + potentials[heads[twins]] - potentials[heads]
            csr = csr.with_costs(np.maximum(reweighted, 0))
        return GraphView(csr, potentials, self._positions, self._nodes.names, self._directed)

    def _options(
        self, algorithm: str, heuristic: Heuristic | None, weight: float, remedy: str
    ) -> SearchOptions:
        options = as_search_options(algorithm, heuristic, weight, remedy)
        if options.weight > 1:
            self._refuse_negative_costs("a weight")
        if algorithm not in ORDERS:
            self._refuse_negative_costs(repr(algorithm))
        return options

    def _request(
        self,
        start: Hashable,
        goal: Hashable,
        algorithm: Algorithm = "auto",
        heuristic: Heuristic | None = None,
        weight: float = 1,
        remedy: Remedy = "martelli",
    ) -> RouteRequest:
        options = self._options(algorithm, heuristic, weight, remedy)
        first, last = self._nodes.number(start, "start"), self._nodes.number(goal, "goal")
        if algorithm in ORDERS:
            return RouteRequest(lambda: self._begin(first, [last], options), options)
        return RouteRequest(lambda: self._begin_as_puzzle(first, last, options), options)

    def _anytime(
        self,
        start: Hashable,
        goal: Hashable,
        *,
        heuristic: Heuristic | None = None,
        weight: float = 3,
    ) -> AnytimeRequest:
        self._refuse_negative_costs("anytime search")
        options = as_search_options("astar", heuristic, weight, "martelli")
        first, last = self._nodes.number(start, "start"), self._nodes.number(goal, "goal")
        return AnytimeRequest(lambda: self._begin(first, [last], options), options)

    def _begin(self, start: int, goals: list[int], options: SearchOptions) -> GraphSearch:
        try:
            search = self._idle.pop()
        except IndexError:
            search = GraphSearch(len(self), self._idle)
        search.set_goals(self._view, goals, options.heuristic, options.algorithm not in UNINFORMED)
        search.start_from(start, ORDERS[options.algorithm], options.weight, options.remedy)
        return search

    def _begin_as_puzzle(self, start: int, goal: int, options: SearchOptions) -> RouteSearch:
        """Start one of the low-memory searches, which see the graph only through callbacks."""

        def estimate(node: Hashable) -> float:
            return self._view.estimate(self._nodes.numbers[node], goal)

        puzzle = Puzzle(
            self._nodes.names[start],
            lambda node: self._nodes.numbers[node] == goal,
            lambda node: self.neighbors(node).items(),
            estimate if options.heuristic is None else options.heuristic,
            DEFAULT_LIMIT,
        )
        return puzzle_search(puzzle, options, DEFAULT_MEMORY, not self._directed)


def route_request(
    graph: Graph,
    start: Hashable,
    goal: Hashable,
    anytime: bool = False,
    **options: Unpack[RouteOptions],
) -> RouteRequest:
    """The work behind `World.request_route`."""
    if not isinstance(graph, Graph):
        raise InputError(f"graph must be a Graph, not {type(graph).__name__}")
    if as_flag(anytime, "anytime"):
        # An option that anytime search does not take is a TypeError, as any unknown keyword is.
        return graph._anytime(start, goal, **options)  # type: ignore[misc]
    return graph._request(start, goal, **options)
