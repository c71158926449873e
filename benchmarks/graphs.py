"""Graphs against rustworkx, SciPy and networkx; puzzles against a plain A* in Python."""

import heapq
import itertools
import math
import random
import tracemalloc
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import navkit
from benchmarks.common import best_of, print_table, seconds
from examples.sliding_tiles import GOAL, HARDEST, database_of, manhattan_to, slides
from tests.graphs.samples import martelli, roads


def road_finders(points, ends, costs):
    """For each library and method, a function from two nodes to the list of nodes between."""
    import networkx
    import rustworkx

    count, places = len(points), points.tolist()
    edges = list(zip(*ends.T.tolist(), costs.tolist(), strict=True))
    both = np.concatenate([ends, ends[:, ::-1]]).T.astype(np.int32)
    matrix = sparse.csr_array((np.tile(costs, 2), tuple(both)), shape=(count, count))
    rust, pure = rustworkx.PyGraph(), networkx.Graph()
    rust.add_nodes_from(range(count))
    rust.add_edges_from(edges)
    pure.add_weighted_edges_from(edges)
    placed, bare = navkit.Graph(matrix, positions=points), navkit.Graph(matrix)

    def scipy_path(start, goal):
        parents = csgraph.dijkstra(matrix, indices=start, return_predecessors=True)[1]
        nodes = [goal]
        while nodes[-1] != start:
            nodes.append(parents[nodes[-1]])
        return nodes[::-1]

    def straight(node, goal):
        return math.dist(places[node], places[goal])

    return {
        "navkit": lambda s, g: placed.find_path(s, g).nodes,
        "navkit, no positions": lambda s, g: bare.find_path(s, g).nodes,
        "navkit Dijkstra": lambda s, g: placed.find_path(s, g, algorithm="dijkstra").nodes,
        "SciPy Dijkstra": scipy_path,
        "rustworkx Dijkstra": lambda s, g: rustworkx.dijkstra_shortest_paths(rust, s, g, float)[g],
        "rustworkx A*": lambda s, g: rustworkx.astar_shortest_path(
            rust, s, g.__eq__, float, partial(straight, g)
        ),
        "networkx A*": lambda s, g: networkx.astar_path(pure, s, g, straight),
        "networkx bidirectional": lambda s, g: networkx.bidirectional_dijkstra(pure, s, g)[1],
    }


def time_roads(count, queries):
    points, ends, costs = roads(count)
    finders = road_finders(points, ends, costs)
    parts = csgraph.connected_components(sparse.coo_array((costs, ends.T), (count, count)))[1]
    pairs = np.random.default_rng(2).integers(count, size=(2 * queries, 2)).tolist()
    pairs = [(s, g) for s, g in pairs if s != g and parts[s] == parts[g]][:queries]
    answers = {}

    def find_all(name):
        answers[name] = [list(finders[name](*pair)) for pair in pairs]

    times = best_of(2, *(partial(find_all, name) for name in finders)) / len(pairs)
    assert all(routes == answers["navkit"] for routes in answers.values())
    edges = list(zip(*ends.T.tolist(), costs.tolist(), strict=True))
    building = seconds(lambda: navkit.Graph(edges, positions=points))
    return {"Building navkit's graph, once": f"{1000 * building:.3g}"} | {
        name: f"{1000 * t:.3g} ({t / times[0]:.1f}x)"
        for name, t in zip(finders, times, strict=True)
    }


def run_roads():
    sizes = {100: 200, 3000: 60, 100_000: 12}
    columns = [time_roads(*size) for size in sizes.items()]
    print_table(
        "Point to point on roads: ms a query (times navkit's)",
        ["Nodes", *(f"{count:,}" for count in sizes)],
        [[name, *(column[name] for column in columns)] for name in columns[0]],
    )


def heapq_astar(start, goal, successors, heuristic):
    """As one would write it by hand, with ties going to the state nearest the goal."""
    costs, parents, frontier = {start: 0}, {start: None}, [(heuristic(start), 0, start)]
    while frontier:
        _, minus_cost, state = heapq.heappop(frontier)
        if state == goal:
            states = [state]
            while parents[states[-1]] is not None:
                states.append(parents[states[-1]])
            return states[::-1]
        if -minus_cost > costs[state]:
            continue
        for following, move in successors(state):
            cost = move - minus_cost
            if cost < costs.get(following, math.inf):
                costs[following], parents[following] = cost, state
                heapq.heappush(frontier, (cost + heuristic(following), -cost, following))
    return None


def scrambled(goal, moves, seed):
    chooser, before, board = random.Random(seed), None, goal
    for _ in range(moves):
        before, board = board, chooser.choice([b for b, _ in slides(board) if b != before])
    return board


def run_puzzles():
    manhattan, rows = manhattan_to(GOAL), []
    for name, boards in {
        "Both hardest": HARDEST,
        "50 random": [scrambled(GOAL, 200 + seed, seed) for seed in range(50)],
        "200 of 6 moves": [scrambled(GOAL, 6, seed) for seed in range(200)],
    }.items():
        ours, theirs = best_of(
            3,
            lambda b=boards: [navkit.solve(s, GOAL, slides, heuristic=manhattan) for s in b],
            lambda b=boards: [heapq_astar(s, GOAL, slides, manhattan) for s in b],
        ) * (1000 / len(boards))
        rows.append([name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.2f}x"])
    print_table("The 8-puzzle: ms a board", ["Boards", "solve", "heapq A*", "Ratio"], rows)

    added = navkit.sum_of(database_of({1, 2, 3, 4}, GOAL), database_of({5, 6, 7, 8}, GOAL))
    rows = []
    for algorithm, options in {"astar": {}, "ida": {}, "rbfs": {}, "sma": {"memory": 1000}}.items():
        solve = partial(navkit.solve, goal=GOAL, successors=slides, algorithm=algorithm, **options)
        plain, sharp = (
            sum(solve(board, heuristic=heuristic).expanded for board in HARDEST)
            for heuristic in (manhattan, added)
        )
        first = partial(solve, HARDEST[0], heuristic=manhattan)
        time = seconds(first)
        tracemalloc.start()
        first()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        counts = f"{plain:,}", f"{sharp:,}", f"{plain / sharp:.0f}x"
        rows.append([algorithm, f"{1000 * time:.0f}", f"{peak / 1000:,.0f}", *counts])
    header = ["Algorithm", "ms", "Peak kB", "Manhattan", "Databases", "Fewer"]
    print_table("The hardest boards: time and memory for one, expansions for both", header, rows)


def run_reopening():
    sizes, remedies, counts = (10, 16, 22), ("none", "pathmax", "martelli"), {}
    for size, remedy in itertools.product(sizes, remedies):
        edges, estimates = martelli(size)
        graph = navkit.Graph(edges, directed=True)
        route = graph.find_path(size, 0, heuristic=estimates.__getitem__, remedy=remedy)
        counts[size, remedy] = f"{route.expanded:,}"
    rows = [[size + 1, *(counts[size, remedy] for remedy in remedies)] for size in sizes]
    print_table("Martelli's graphs: expansions", ["Nodes", *remedies], rows)


def run():
    run_roads()
    run_puzzles()
    run_reopening()


if __name__ == "__main__":
    run()
