"""Random areas, and oracles for costs that share no code with navkit."""

import itertools
import math

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph
from shapely import affinity

from tests.scenes import SIZE

COSTS = (0.3, 0.6, 1.5, 2, 3, 5, 10)


def random_areas(seed, count=4, costs=COSTS):
    """Patches, strips and discs, as (shape, cost)."""
    random = np.random.default_rng(seed)
    areas = []
    for _ in range(count):
        x, y = random.uniform(0, SIZE, 2)
        w, h = random.uniform(1, 5, 2)
        shape = [
            shapely.box(round(x - w), round(y - h), round(x + w), round(y + h)),
            affinity.rotate(shapely.box(x - 12, y, x + 12, y + h / 3), random.uniform(0, 180)),
            shapely.Point(x, y).buffer(w, quad_segs=3),
        ][random.integers(3)]
        areas.append((shape, float(random.choice(costs))))
    return areas


def rates_at(areas, points):
    rates = np.ones(points.shape[:-1])
    for shape, cost in areas:
        rates[shapely.contains_xy(shape, points[..., 0], points[..., 1])] = cost
    return rates


def cost_along(areas, points, samples=4000):
    """A line on a border pays the cheaper side."""
    total = 0.0
    for start, end in itertools.pairwise(points):
        span = end - start
        middles = start + (np.arange(samples)[:, None] + 0.5) / samples * span
        aside = 1e-7 * np.array([-span[1], span[0]]) / np.hypot(*span)
        rates = np.minimum(rates_at(areas, middles + aside), rates_at(areas, middles - aside))
        total += rates.mean() * np.hypot(*span)
    return total


class Lattice:
    """Dijkstra on a fine lattice with moves in 80 directions, which run 0.1% long on average."""

    def __init__(self, ground, areas, step=0.125, reach=5):
        corners = [
            shapely.get_coordinates(r)[1:] for r in shapely.get_rings(shapely.get_parts(ground))
        ]
        corners, uses = np.unique(np.concatenate(corners), axis=0, return_counts=True)
        ground = ground.difference(shapely.MultiPoint(corners[uses > 1]).buffer(step))  # pinches
        side = np.arange(step / 2, SIZE, step)
        fine = np.arange(step / 8, SIZE, step / 4)
        picture = np.stack(np.meshgrid(fine, fine, indexing="ij"), axis=-1)
        rates = rates_at(areas, picture)
        rates[~shapely.contains_xy(ground, picture[..., 0], picture[..., 1])] = math.inf
        rates = np.pad(rates, 4 * reach, constant_values=math.inf)
        n = len(side)
        numbers = np.pad(np.arange(n * n).reshape(n, n), reach)
        rows, columns, weights = [], [], []
        for dx in range(reach + 1):
            for dy in range(-reach, reach + 1):
                if math.gcd(dx, dy) != 1 or (dx, dy) < (0, 0):
                    continue
                count = 4 * max(dx, abs(dy))
                total = 0
                for share in (np.arange(count) + 0.5) / count:
                    x, y = (int(4 * reach + 2 + 4 * d * share) for d in (dx, dy))
                    total = total + rates[x : x + 4 * n : 4, y : y + 4 * n : 4]
                is_open = np.isfinite(total)
                rows.append(numbers[reach:-reach, reach:-reach][is_open])
                columns.append(numbers[reach + dx :, reach + dy :][:n, :n][is_open])
                weights.append(total[is_open] / count * step * math.hypot(dx, dy))
        ends = np.concatenate(rows), np.concatenate(columns)
        self.graph = sparse.csr_array((np.concatenate(weights), ends), shape=(n * n, n * n))
        self.points = np.stack(np.meshgrid(side, side, indexing="ij"), axis=-1).reshape(-1, 2)
        self.open = np.flatnonzero(shapely.contains_xy(ground.buffer(-step), *self.points.T))

    def sample(self, seed, count):
        """Points, and the cost from the first to each."""
        chosen = np.random.default_rng(seed).choice(self.open, count + 1, replace=False)
        costs = csgraph.dijkstra(self.graph, directed=False, indices=chosen[0])
        return self.points[chosen[0]], self.points[chosen[1:]], costs[chosen[1:]]
