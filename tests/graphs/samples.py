"""Graphs to test and to time, and SciPy's answers for them."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import Delaunay


def random_edges(seed, count=None):
    """Parallel edges, loops, free edges and separate parts all turn up."""
    random = np.random.default_rng(seed)
    count = count or int(random.integers(2, 40))
    ends = random.integers(count, size=(int(count * random.uniform(0.8, 4)), 2))
    costs = random.integers(0, 6, len(ends)) if seed % 2 else random.uniform(0, 9, len(ends))
    edges = [(*pair, cost) for pair, cost in zip(ends.tolist(), costs.tolist(), strict=True)]
    return edges + [(node, node, 1) for node in range(count)], count


def cost_matrix(edges, count, directed):
    matrix = np.full((count, count), math.inf)
    for u, v, cost in edges:
        matrix[u, v] = min(matrix[u, v], cost)
    return matrix if directed else np.minimum(matrix, matrix.T)


def least_costs(matrix, **options):
    sparse = csgraph.csgraph_from_dense(matrix, null_value=math.inf)
    return csgraph.shortest_path(sparse, method="BF" if matrix.min() < 0 else "D", **options)


def walked_cost(route, matrix, start, goal):
    assert (route.nodes[0], route.nodes[-1]) == (start, goal)
    return sum(matrix[u, v] for u, v in pairwise(route.nodes))


def roads(count, seed=1):
    """Junctions of about three streets, some of them fast: points, pairs of them, and costs."""
    random = np.random.default_rng(seed)
    points = random.uniform(0, math.sqrt(count), (count, 2))
    faces = Delaunay(points).simplices
    sides = np.concatenate([faces[:, :2], faces[:, 1:], faces[:, ::2]])
    ends = np.unique(np.sort(sides, axis=1), axis=0)
    ends = ends[random.random(len(ends)) < 0.55]
    lengths = np.linalg.norm(points[ends[:, 0]] - points[ends[:, 1]], axis=1)
    return points, ends, lengths * random.choice([1, 1.5, 2.5], len(ends), p=[0.15, 0.35, 0.5])


def martelli(size):
    """Edges and estimates, from node `size` to node 0, that make plain A* take 2^(size-1) steps."""
    edges = [(1, 0, 2 ** (size - 1) + size - 2)]
    for i in range(2, size + 1):
        edges += [(i, j, 2 ** (i - 2) + i - 2 ** (j - 1) - j) for j in range(1, i)]
    estimates = [0, 0] + [2 ** (i - 1) + 2 * i - 3 for i in range(2, size + 1)]
    return edges, estimates
