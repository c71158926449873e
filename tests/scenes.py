"""Seeded random levels, and oracles for them that share no code with navkit."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import csgraph
from shapely import affinity

import navkit

SIZE = 20
KINDS = ("boxes", "tiles", "blobs", "fences", "mixed")


@dataclass
class Scene:
    floor: shapely.Polygon
    solids: list
    lines: list
    scale: float = 1

    def __post_init__(self):
        self.mesh = navkit.NavMesh.from_polygons(self.floor, self.solids + self.lines)
        self.ground = self.floor.difference(shapely.union_all(self.solids))
        self.walls = shapely.union_all([self.ground.boundary, *self.lines])

    def eroded(self, radius, segments=16):
        """Where the centre of a body can be."""
        # One at a time: a buffer of the whole simplifies it first, and loses small features.
        grown = shapely.buffer(
            [self.floor.boundary, *self.solids, *self.lines], radius, quad_segs=segments
        )
        return self.floor.difference(shapely.union_all(grown))


def lattice_line(rng):
    start = rng.integers(0, SIZE + 1, 2)
    steps = rng.integers(-1, 2, (rng.integers(1, 4), 2)) * rng.integers(1, 7)
    points = np.vstack([start, start + np.cumsum(steps, axis=0)])
    return shapely.LineString(points if steps.any() else [start, start + 1])


def blob(rng):
    center, size = rng.uniform(0, SIZE, 2), rng.choice([0.1, 0.6, 2, 4])
    if rng.random() < 0.3:
        return shapely.Point(center).buffer(size / 2, quad_segs=int(rng.integers(1, 7)))
    return shapely.MultiPoint(
        center + rng.uniform(-size, size, (rng.integers(3, 7), 2))
    ).convex_hull


def random_scene(seed, kind=None, *, placed=False):
    """Lattice scenes are full of collinear corners and pinches. `placed` turns and scales."""
    rng = np.random.default_rng(seed)
    kind = kind or KINDS[seed % len(KINDS)]
    solids, lines = [], []
    if kind in ("boxes", "mixed"):
        for x, y in rng.integers(-1, SIZE, (rng.integers(2, 16), 2)):
            solids.append(shapely.box(x, y, x + rng.integers(1, 5), y + rng.integers(1, 5)))
    if kind == "tiles":
        cells = np.argwhere(rng.random((SIZE, SIZE)) < rng.uniform(0.03, 0.25))
        solids += [shapely.box(x, y, x + 1, y + 1) for x, y in cells]
    if kind in ("blobs", "mixed"):
        solids += [blob(rng) for _ in range(rng.integers(2, 30))]
    if kind in ("fences", "mixed"):
        lines += [lattice_line(rng) for _ in range(rng.integers(1, 12))]
        lines += [shapely.LineString(rng.uniform(0, SIZE, (2, 2))) for _ in range(rng.integers(3))]
    floor = shapely.box(0, 0, SIZE, SIZE)
    if not placed:
        return Scene(floor, solids, lines)
    angle, scale = rng.uniform(0, 2 * np.pi), 10.0 ** rng.integers(-3, 3)
    cos, sin, shift = (
        scale * np.cos(angle),
        scale * np.sin(angle),
        scale * rng.choice([0, 1e3, 1e5]),
    )

    def place(shape):
        return affinity.affine_transform(shape, [cos, -sin, sin, cos, shift, -shift])

    return Scene(place(floor), [*map(place, solids)], [*map(place, lines)], scale)


def shortest_lengths(free, starts, goals):
    """By Dijkstra over the visibility graph of a shapely area."""
    free = shapely.orient_polygons(free)
    nodes = [starts, goals]
    for ring in shapely.get_rings(shapely.get_parts(free)):
        points = shapely.get_coordinates(ring)[:-1]
        incoming, outgoing = (
            points - np.roll(points, 1, axis=0),
            np.roll(points, -1, axis=0) - points,
        )
        nodes.append(points[incoming[:, 0] * outgoing[:, 1] < incoming[:, 1] * outgoing[:, 0]])
    nodes = np.concatenate(nodes)
    first, second = np.triu_indices(len(nodes), 1)
    shapely.prepare(free)
    sights = shapely.linestrings(np.stack([nodes[first], nodes[second]], axis=1))
    clear = shapely.covers(free, sights)
    graph = np.full((len(nodes), len(nodes)), np.inf)
    graph[first[clear], second[clear]] = shapely.length(sights[clear])
    count = len(starts)
    graph = csgraph.csgraph_from_dense(graph, null_value=np.inf)
    lengths = csgraph.dijkstra(graph, directed=False, indices=np.arange(count))
    return lengths[np.arange(count), count + np.arange(count)]


def part_numbers(area, points):
    """Which connected part of a shapely area each point is in, or -1."""
    numbers = np.full(len(points), -1)
    tree = shapely.STRtree(shapely.get_parts(area))
    asked, parts = tree.query(shapely.points(points), predicate="intersects")
    numbers[asked] = parts
    return numbers


def trace(path):
    return (
        shapely.LineString(path.points) if len(path.points) > 1 else shapely.Point(path.points[0])
    )
