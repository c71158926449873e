import math
import threading

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph

import navkit
from navkit import Graph, InputError, PathStatus
from navkit.scheduler.budget import Budget
from tests.graphs.samples import (
    cost_matrix,
    least_costs,
    martelli,
    random_edges,
    roads,
    walked_cost,
)

seeds = st.integers(0, 10**6)
DIAMOND = [("a", "b", 1), ("b", "d", 4), ("a", "c", 2), ("c", "d", 2)]


def heuristics_for(truths, seed):
    """None, a consistent one, and one that is only admissible."""
    shares = np.random.default_rng(seed).choice([0, 0.5, 1], len(truths))
    uneven = [t * s if s else 0 for t, s in zip(truths, shares, strict=True)]
    return None, (truths * 0.7).__getitem__, uneven.__getitem__


def check_route(route, matrix, start, goal, least, bound=1):
    if least == math.inf:
        assert (route.status, route.nodes, route.cost) == (PathStatus.UNREACHABLE, [], math.inf)
        return
    assert route.status == PathStatus.COMPLETE
    assert walked_cost(route, matrix, start, goal) == pytest.approx(route.cost, abs=1e-9)
    assert least - 1e-9 <= route.cost
    assert bound == math.inf or route.cost <= bound * least + 1e-9


@settings(max_examples=150)
@given(seeds, st.booleans(), st.booleans())
def test_costs_are_scipys(seed, directed, is_placed):
    edges, count = random_edges(seed)
    matrix = cost_matrix(edges, count, directed)
    positions = np.random.default_rng(seed).random((count, 2 + seed % 2))
    graph = Graph(edges, positions=positions if is_placed else None, directed=directed)
    truths = least_costs(matrix)[:, 0]
    for heuristic in heuristics_for(truths, seed):
        for start in range(0, count, 3):
            for options in (
                {},
                {"algorithm": "dijkstra"},
                {"remedy": "pathmax"},
                {"remedy": "none"},
                {"weight": 1.2},
                {"weight": 3},
                {"algorithm": "greedy"},
            ):
                route = graph.find_path(start, 0, heuristic=heuristic, **options)
                bound = math.inf if "greedy" in options.values() else options.get("weight", 1)
                check_route(route, matrix, start, 0, truths[start], bound)


@settings(max_examples=150)
@given(seeds, st.booleans(), st.sampled_from(["ida", "rbfs", "sma"]), st.sampled_from([1, 1.5]))
def test_low_memory_searches_match_scipy(seed, directed, algorithm, weight):
    edges, count = random_edges(seed, 9)
    matrix, graph = cost_matrix(edges, count, directed), Graph(edges, directed=directed)
    truths = least_costs(matrix)[:, 0]
    for heuristic in heuristics_for(truths, seed):
        for start in range(0, count, 2):
            route = graph.find_path(
                start, 0, algorithm=algorithm, heuristic=heuristic, weight=weight
            )
            check_route(route, matrix, start, 0, truths[start], weight)


@given(seeds, st.booleans())
def test_bfs_takes_the_fewest_edges(seed, directed):
    edges, count = random_edges(seed)
    matrix, graph = cost_matrix(edges, count, directed), Graph(edges, directed=directed)
    for goal, hops in enumerate(least_costs(np.where(matrix < math.inf, 1, matrix))[0]):
        route = graph.find_path(0, goal, algorithm="bfs")
        assert len(route.nodes) == (hops + 1 if hops < math.inf else 0)


@settings(max_examples=150)
@given(seeds)
def test_negative_costs_and_the_nearest_goal(seed):
    edges, count = random_edges(seed)
    random = np.random.default_rng(seed)
    heights = random.integers(-9, 9, count) * (1 if seed % 3 else 0)
    edges = [(u, v, cost + heights[u] - heights[v]) for u, v, cost in edges]
    matrix, graph = cost_matrix(edges, count, True), Graph(edges, directed=True)
    truths = least_costs(matrix)
    uneven = truths[:, 0] - random.integers(0, 9, count)
    goals = random.integers(count, size=3).tolist()
    for start in range(count):
        for heuristic in (None, uneven.__getitem__):
            route = graph.find_path(start, 0, heuristic=heuristic)
            check_route(route, matrix, start, 0, truths[start, 0])
        assert graph.find_nearest(start, goals).cost == pytest.approx(truths[start, goals].min())
    assert not graph.check_heuristic(0, uneven.__getitem__).inadmissible
    assert graph.find_nearest(0, []).status == PathStatus.UNREACHABLE


@settings(max_examples=200)
@given(seeds)
def test_negative_cycles_are_listed(seed):
    edges, count = random_edges(2 * seed + 1)
    edges = [(u, v, cost - 1) for u, v, cost in edges]
    matrix = cost_matrix(edges, count, True)
    try:
        truths = least_costs(matrix)
    except csgraph.NegativeCycleError:
        with pytest.raises(navkit.NegativeCycleError, match="->") as caught:
            Graph(edges, directed=True)
        cycle = caught.value.cycle
        assert cycle[0] == cycle[-1]
        assert matrix[cycle[:-1], cycle[1:]].sum() < 0
    else:
        assert Graph(edges, directed=True).find_path(0, 1).cost == truths[0, 1]


def test_cycles_that_only_round_below_zero_and_long_negative_chains():
    ring = [(0, 1, 0.3), (1, 2, -0.1), (2, 0, -0.2)]
    assert Graph(ring, directed=True).find_path(1, 0).cost == pytest.approx(-0.3)
    chain = Graph([(node + 1, node, -1) for node in range(100_000)], directed=True)
    assert chain.find_path(100_000, 0).cost == -100_000
    with pytest.raises(InputError, match="directed=True"):
        Graph([("a", "b", -1)])


def test_martellis_graphs():
    edges, estimates = martelli(14)
    graph = Graph(edges, directed=True)
    plain, pathmax, default = (
        graph.find_path(14, 0, heuristic=estimates.__getitem__, **options)
        for options in ({"remedy": "none"}, {"remedy": "pathmax"}, {})
    )
    assert plain.cost == pathmax.cost == default.cost == graph.find_path(14, 0).cost
    assert (plain.expanded, plain.reopened) == (2**13, 2**13 - 14)
    assert default.expanded <= 2 * 14 < pathmax.expanded < plain.expanded
    edges, estimates = martelli(36)
    for weight in (1, 1.01, 2):
        route = Graph(edges, directed=True).find_path(
            36, 0, heuristic=estimates.__getitem__, weight=weight
        )
        assert route.expanded <= 36**2


def test_bpmx_passes_a_high_estimate_to_the_siblings():
    edges = [("s", "high", 1), ("s", "goal", 10)] + [("s", leaf, 1) for leaf in range(50)]
    heuristic = lambda node: 11 if node == "high" else 0  # noqa: E731
    assert Graph(edges).find_path("s", "goal", heuristic=heuristic).expanded == 1
    assert Graph(edges).find_path("s", "goal", heuristic=heuristic, remedy="none").expanded == 51


def test_the_checker_names_the_faults():
    graph = Graph(DIAMOND)
    assert graph.check_heuristic("d", {"a": 4, "b": 4, "c": 2, "d": 0}.get) == ([], [])
    assert graph.check_heuristic("d", {"a": 4, "b": 0, "c": 2, "d": 0}.get) == (
        [],
        [("a", "b", 4, 1)],
    )
    report = graph.check_heuristic("d", {"a": 5, "b": 4, "c": math.inf, "d": 0}.get)
    assert report.inadmissible == [("c", math.inf, 2), ("a", 5, 4)]


@given(seeds, st.booleans())
def test_anytime_routes_improve_to_the_cheapest(seed, directed):
    edges, count = random_edges(seed, 150)
    matrix, graph = cost_matrix(edges, count, directed), Graph(edges, directed=directed)
    truths = least_costs(matrix)[:, 0]
    for heuristic in heuristics_for(truths, seed):
        routes = list(graph.anytime_paths(1, 0, heuristic=heuristic, weight=8))
        for route in routes:
            check_route(route, matrix, 1, 0, truths[1], route.bound)
        assert routes[-1].cost == pytest.approx(truths[1])
        assert routes[-1].bound == (1 if routes[-1] else math.inf)


def test_guidance_spares_expansions():
    points, ends, costs = roads(5000)
    graph = Graph(zip(*ends.T.tolist(), costs, strict=True), positions=dict(enumerate(points)))

    def effort(**options):
        return sum(graph.find_path(node, node + 50, **options).expanded for node in range(30))

    with_landmarks = effort()
    graph.set_cost(*ends[0], costs[0] * 0.999)
    blind, guided, weighted = effort(algorithm="dijkstra"), effort(), effort(weight=3)
    first, *_, last = graph.anytime_paths(0, 50, weight=5)
    assert first.expanded < last.expanded
    assert first.cost > last.cost
    graph.prepare()
    assert blind > 1.5 * guided > 3 * max(weighted, with_landmarks, effort())


@settings(max_examples=150)
@given(seeds, st.booleans())
def test_edits_reach_searches_landmarks_and_replanners(seed, directed):
    edges, count = random_edges(seed)
    random = np.random.default_rng(seed)
    positions = random.random((count, 2))
    edges = [(u, v, cost + (seed % 3 > 0)) for u, v, cost in edges]
    matrix = cost_matrix(edges, count, directed)
    graph = Graph(edges, positions=positions, directed=directed)
    here, planner = 1, graph.replanner(1, 0)
    for _ in range(25):
        for index in random.integers(len(edges), size=random.integers(4)):
            u, v, _ = edges[index]
            cost = random.choice([math.inf, math.inf, 0, 0.1, math.sqrt(2), 3, 20])
            graph.set_cost(u, v, cost)
            matrix[u, v] = matrix[(u, v) if directed else (v, u)] = cost
            planner._run(Budget(int(random.integers(4))))
        least = least_costs(matrix, indices=here)[0]
        check_route(planner.path(), matrix, here, 0, least)
        check_route(graph.find_path(here, 0), matrix, here, 0, least)
        step = planner.next_step
        assert (step is None) == (least == math.inf)
        here = step or int(random.integers(count))
        planner.move_to(here)


def test_a_refused_edit_changes_nothing():
    graph = Graph([(0, 1, 2), (1, 0, 1)], directed=True)
    with pytest.raises(navkit.NegativeCycleError):
        graph.set_cost(0, 1, -2)
    assert graph.neighbors(0) == {1: 2}
    graph.set_cost(0, 1, -1)
    assert graph.find_path(0, 1).cost == -1
    for refused in (graph.prepare, lambda: graph.replanner(0, 1)):
        with pytest.raises(InputError, match="negative"):
            refused()
    graph.set_cost(0, 1, 5)
    assert graph.replanner(0, 1).cost == 5


def test_landmarks_outlast_a_door():
    graph = Graph(DIAMOND)
    for cost in (math.inf, 2):
        graph.set_cost("a", "c", cost)
        assert graph.is_prepared
    graph.set_cost("a", "c", 1)
    assert not graph.is_prepared


@pytest.mark.parametrize("directed", [False, True])
def test_every_source_gives_the_same_graph(directed):
    edges = [(0, 1, 2.0), (1, 2, 0.0), (3, 2, 4.0)]
    library = nx.MultiDiGraph() if directed else nx.Graph()
    library.add_weighted_edges_from(edges)
    matrix = sparse.coo_array(([2, 0, 4], ([0, 1, 3], [1, 2, 2])), shape=(4, 4))
    expected = Graph(edges, directed=directed)
    for graph in (
        Graph(library),
        Graph({0: {1: 2}, 1: {2: 0}, 3: {2: 4}}, directed=directed),
        Graph(matrix, directed=directed),
        Graph(sparse.csr_matrix(matrix), directed=directed),
        Graph(np.array(edges), directed=directed),
        Graph(iter(edges), directed=directed),
    ):
        assert {n: graph.neighbors(n) for n in graph} == {
            n: expected.neighbors(n) for n in expected
        }
    assert expected.neighbors(2) == ({} if directed else {1: 0, 3: 4})


def test_edges_without_costs_and_nodes_without_edges():
    graph = Graph({"a": ["b"], "b": ["c"], None: []})
    assert graph.find_path("a", "c").cost == 2
    assert graph.find_path(None, None).nodes == [None]
    assert not graph.find_path("a", None)
    assert len(Graph([], positions={"lone": (0, 0)})) == 1
    for graph in (Graph([]), Graph.from_hexes([]), Graph({1: []})):
        graph.prepare()
        assert "a" not in graph


@pytest.mark.parametrize("layout", ["axial", "odd-r", "even-r", "odd-q", "even-q"])
def test_hex_neighbours_are_the_cells_that_touch(layout):
    def center(a, b):
        along, across = (b, a) if layout.endswith("q") else (a, b)
        shift = across if layout == "axial" else across % 2 * (1 if "odd" in layout else -1)
        return along + shift / 2, across * math.sqrt(0.75)

    cells = [(a, b) for a in range(-4, 5) for b in range(-4, 5)]
    board = Graph.from_hexes(cells, layout=layout)
    for cell in cells:
        touching = {c for c in cells if abs(math.dist(center(*c), center(*cell)) - 1) < 1e-9}
        assert set(board.neighbors(cell)) == touching
        route = board.find_path((0, 0), cell)
        assert route.expanded == route.cost == board.find_path((0, 0), cell, algorithm="bfs").cost


def test_a_hex_costs_what_it_costs_to_enter():
    board = Graph.from_hexes({(0, 0): 9, (1, 0): 5, (2, 0): 0.5, (1, -1): 1, (2, -1): 1})
    assert board.find_path((0, 0), (2, 0)).cost == 2.5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda g: g.find_path("a", "z"), "goal is 'z'"),
        (lambda g: g.find_path([], "a"), r"start is \[\]"),
        (lambda g: g.find_nearest("a", ["z"]), "'z'"),
        (lambda g: g.find_path("a", "d", algorithm="jps"), "algorithm"),
        (lambda g: g.find_path("a", "d", algorithm="bfs", weight=2), "weight"),
        (lambda g: g.find_path("a", "d", weight=0.5), "weight"),
        (lambda g: g.find_path("a", "d", heuristic={}), "heuristic must be a function"),
        (lambda g: g.find_path("a", "d", heuristic=lambda n: math.nan), "heuristic.'a'.*nan"),
        (lambda g: g.find_path("a", "d", heuristic={"a": 0}.get), "heuristic.'b'.*None"),
        (lambda g: g.set_cost("a", "d", 1), "no edge"),
        (lambda g: g.set_cost("a", "b", math.nan), "'a' to 'b'.*nan"),
        (lambda g: Graph([("a", "b", math.nan)]), "'a' to 'b'.*nan"),
        (lambda g: Graph([("a", "b", "3")]), "'3'"),
        (lambda g: Graph([([], "b", 1)]), "hashable"),
        (lambda g: Graph([(1, 2, 3, 4)]), "an edge must be"),
        (lambda g: Graph(7), "edges must be"),
        (lambda g: Graph({"a": [("b", 2)]}), "neighbour: cost"),
        (lambda g: Graph({(0, 0): [((0, 1), 2)]}), "neighbour: cost"),
        (lambda g: Graph(sparse.csr_array([[0, math.nan], [0, 0]])), "0 to 1.*nan"),
        (lambda g: Graph(sparse.csr_array((2, 3))), "square"),
        (lambda g: Graph(sparse.coo_array((10**9, 10**9))), "at most"),
        (lambda g: Graph(np.ones((4, 4))), "an edge must be"),
        (lambda g: Graph(DIAMOND, positions={"a": (0, 0)}), "no point for the node 'b'"),
        (lambda g: Graph([(0, 1)], positions=[(0, 0), (0, math.nan)]), "finite"),
        (lambda g: Graph.from_hexes([(0.5, 0)]), "whole"),
        (lambda g: Graph.from_hexes([(0, 0)], layout="flat"), "layout"),
    ],
)
def test_mistakes_are_named(call, cause):
    graph = Graph(DIAMOND)
    with pytest.raises(InputError, match=cause):
        call(graph)
    assert graph.find_path("a", "d").nodes == ["a", "c", "d"]


def test_searches_may_nest_and_share_a_graph_between_threads():
    graph = Graph([(node, node + 1, 1) for node in range(150)])
    costs = []

    def search():
        costs.append(graph.find_path(0, 150, heuristic=lambda n: graph.find_path(n, 150).cost).cost)

    threads = [threading.Thread(target=search) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert costs == [150] * 4
