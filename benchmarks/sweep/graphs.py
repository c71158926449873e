"""The edges of a town's mesh, as a road network."""

import networkx
import numpy as np
import rustworkx

import navkit
from benchmarks.sweep.town import Case, drain, each

QUERIES = 10


def cases(town):
    faces, points = town.mesh.faces, town.mesh.vertices
    ends = np.unique(np.sort(np.stack([faces, np.roll(faces, 1, 1)], -1).reshape(-1, 2)), axis=0)
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    edges = list(zip(*ends.T.tolist(), lengths.tolist(), strict=True))

    def with_networkx():
        network = networkx.Graph()
        network.add_weighted_edges_from(edges)
        return network

    graph, network, rusty = navkit.Graph(edges), with_networkx(), rustworkx.PyGraph()
    rusty.extend_from_weighted_edge_list(edges)
    nodes = sorted(max(networkx.connected_components(network), key=len))
    pairs = np.random.default_rng(1).choice(nodes, (QUERIES, 2)).tolist()
    by_rustworkx = each(
        rustworkx.dijkstra_shortest_paths, [(rusty, *pair) for pair in pairs], weight_fn=float
    )
    world = navkit.World(town.mesh)
    steps = {node: [(to, edge["weight"]) for to, edge in network[node].items()] for node in network}

    def request():
        for pair in pairs:
            world.request_route(graph, *pair)
        drain(world)

    yield Case("Graph", 1, lambda: navkit.Graph(edges), "networkx", with_networkx)
    yield Case("find_path", QUERIES, each(graph.find_path, pairs), "rustworkx", by_rustworkx)
    yield Case("request_route and tick", QUERIES, request, "rustworkx", by_rustworkx)
    yield Case(
        "solve",
        QUERIES,
        each(navkit.solve, [(*pair, steps.get) for pair in pairs]),
        "networkx",
        each(networkx.dijkstra_path, [(network, *pair) for pair in pairs]),
    )
