"""Random grids, and SciPy's and shapely's word on them."""

import math
from itertools import pairwise

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from navkit import Grid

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


def wide_scene(seed, count, side=30, fineness=None):
    """Rocks and blocks, patches that cost 0.1 to 100, a radius, and points where that fits."""
    rng = np.random.default_rng(seed)
    radius = rng.uniform(0.51, rng.choice([1, 1.5, 3]))
    walkable = rng.random((side, side)) > rng.uniform(0, 0.12) / radius**2 / 2
    cost = np.ones((side, side))
    for number in range(side * side // 60):
        (y, x), (height, width) = rng.integers(side, size=2), rng.integers(1, 12, 2)
        cost[y : y + height, x : x + width] = 10 ** rng.uniform(-1, 2)
        walkable[x : x + width // 2, y : y + height // 2] &= number % 2 == 0
    walkable[side // 2 - 4 : side // 2 + 4, :8] = True
    points = rng.uniform(0, side, (200 * count, 2))
    points = points if fineness is None else np.round(points * fineness) / fineness
    room = ground_of(walkable).buffer(-1.001 * radius, quad_segs=64)
    points = points[shapely.contains_xy(room, *points.T)][:count]
    return walkable, cost, radius, list(map(tuple, points.tolist()))


def rates_at(cost, x, y):
    """On a border, that of the cheaper side."""
    return np.minimum(*(cost[(y + e).astype(int), (x + e).astype(int)] for e in (-1e-7, 1e-7)))


def line_cost(cost, points):
    dense = shapely.get_coordinates(shapely.segmentize(shapely.LineString(points), 0.001))
    return rates_at(cost, *(dense[1:] + dense[:-1]).T / 2) @ np.hypot(*np.diff(dense, axis=0).T)


def lattice_costs(walkable, cost, radius, points, fineness):
    """The least costs from the first point to each, by 32 moves among the places where a body fits.

    There are `fineness` of those along a cell.
    """
    pixels = np.pad(np.kron(walkable, np.ones((6 * fineness, 6 * fineness), bool)), 1)
    is_ground = pixels[1:, 1:] & pixels[1:, :-1] & pixels[:-1, 1:] & pixels[:-1, :-1]
    has_room = distance_transform_edt(is_ground) >= 6 * fineness * radius
    fits, padded, parts = has_room[::6, ::6], np.pad(has_room, 18), []
    y, x = np.nonzero(fits)
    for dx, dy in np.argwhere(np.ones((7, 7))) - 3:
        if math.gcd(dx, dy) == 1:
            sixths = np.arange(1, 7)[:, None]
            is_move = padded[6 * y + 18 + sixths * dy, 6 * x + 18 + sixths * dx].all(axis=0)
            ys, xs, along = y[is_move], x[is_move], (sixths - 0.5) / 6
            rows, columns = (ys + along * dy) / fineness, (xs + along * dx) / fineness
            costs = rates_at(cost, columns, rows).mean(axis=0) * math.hypot(dx, dy) / fineness
            parts.append((costs, ys * fits.shape[1] + xs, (ys + dy) * fits.shape[1] + xs + dx))
    costs, tails, heads = map(np.concatenate, zip(*parts, strict=True))
    numbers = np.round(np.multiply(points, fineness) @ (1, fits.shape[1])).astype(int)
    moves = coo_array((costs, (tails, heads)), (fits.size, fits.size)).tocsr()
    return dijkstra(moves, indices=numbers[0])[numbers]


def slanting_roads(seed, side=192):
    """Straight roads over dear ground. For every third seed, blocks of wall interrupt them."""
    rng = np.random.default_rng(seed)
    cost, width = np.full((side, side), rng.choice([3.0, 5, 20, 100])), rng.choice([1, 1, 2, 3])
    ys, xs = np.mgrid[:side, :side]
    for _ in range(rng.integers(3, 16)):
        angle, (x, y) = rng.uniform(0, math.pi), rng.uniform(0, side, 2)
        cos, sin = math.cos(angle), math.sin(angle)
        cost[abs((xs - x) * sin - (ys - y) * cos) < width * max(abs(cos), abs(sin)) / 2] = 1
    blocks = rng.random((side // 6, side // 6)) > (0 if seed % 3 else 0.15)
    return Grid(np.kron(blocks, np.ones((6, 6), bool)), cost=cost)
