"""Random grids, and SciPy's and shapely's word on them."""

import math
from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

RULES = {
    "eight ways": {},
    "four ways": {"diagonal": False},
    "diagonals cost one": {"diagonal_cost": 1},
    "corners cut": {"cut_corners": True},
    "corners cut at one": {"cut_corners": True, "diagonal_cost": 1},
}


def random_cells(seed, largest=40):
    """Noise, blocks, or both."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(3, largest, 2)
    walkable = rng.random((rows, columns)) >= rng.choice([0, 0.05, 0.2, 0.35])
    for _ in range(rng.integers(0, 8)):
        y, x, (height, width) = rng.integers(rows), rng.integers(columns), rng.integers(1, 9, 2)
        walkable[y : y + height, x : x + width] = False
    walkable[rng.integers(rows), rng.integers(columns)] = True
    return walkable


def random_centers(walkable, count, seed):
    rows, columns = np.nonzero(walkable)
    picks = np.random.default_rng(seed).integers(len(rows), size=count)
    return [
        (x + 0.5, y + 0.5)
        for x, y in zip(columns[picks].tolist(), rows[picks].tolist(), strict=True)
    ]


def step_costs(walkable, cost=None, diagonal=True, diagonal_cost=2**0.5, cut_corners=False):
    """The matrix of single steps, between cells numbered row by row."""
    is_open, width = np.pad(walkable, 1), walkable.shape[1]
    cost = np.ones(walkable.shape) if cost is None else cost
    y, x = np.nonzero(walkable)
    parts = []
    for dx, dy in np.argwhere(np.ones((3, 3))) - 1:
        is_step = is_open[y + 1 + dy, x + 1 + dx] & bool(dx or dy)
        if dx and dy:
            one, other = is_open[y + 1, x + 1 + dx], is_open[y + 1 + dy, x + 1]
            is_step &= (one | other if cut_corners else one & other) & diagonal
        ys, xs = y[is_step], x[is_step]
        costs = cost[ys + dy, xs + dx] * (diagonal_cost if dx and dy else 1)
        parts.append((costs, ys * width + xs, (ys + dy) * width + xs + dx))
    costs, tails, heads = map(np.concatenate, zip(*parts, strict=True))
    return coo_array((costs, (tails, heads)), (walkable.size, walkable.size)).tocsr()


def cheapest(walkable, start, cost=None, unweighted=False, **rule):
    """The least cost from a point to every cell."""
    number = int(start[1]) * walkable.shape[1] + int(start[0])
    steps = step_costs(walkable, cost, **rule)
    return dijkstra(steps, indices=number, unweighted=unweighted).reshape(walkable.shape)


def at(values, point):
    return values[int(point[1]), int(point[0])]


def walked_cost(steps, width, path):
    """Of its cells, step by step; infinite if a step is not allowed."""
    numbers = [y * width + x for x, y in path.cells]
    return sum(steps[tail, head] or math.inf for tail, head in pairwise(numbers))


def ground_of(walkable):
    rows, columns = np.nonzero(walkable)
    return shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
