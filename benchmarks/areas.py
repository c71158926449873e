"""Seeded ground with mud or roads on it, for navkit and for Detour."""

import math
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pythoncdt
import shapely

import navkit
from benchmarks import detour
from benchmarks.common import connected_pairs

MUD = {"mud": 4, "wood": 2}
CHEAP_WOOD = {"mud": 4, "wood": 0.5}
ROADS = {"road": 0.5}
PATCHES = 20  # together a fifth of the ground
ROAD_WIDTH, ROAD_SPACING = 4, 80
RADIUS, PAIRS = 0.4, 100


def patches(mesh, seed):
    """As (shape, name)."""
    centers = mesh.random_points(PATCHES, seed=seed)
    shapes = [navkit.circle(center, math.sqrt(mesh.area / 250), sides=8) for center in centers]
    return [(shape, list(MUD)[number % 2]) for number, shape in enumerate(shapes)]


def roads(side, seed, is_slanting):
    """Roads across a square: along both its axes, or in any direction."""
    rng, count = np.random.default_rng(seed), 2 * round(side / ROAD_SPACING)
    turns = rng.uniform(0, np.pi, count) if is_slanting else np.arange(count) % 2 * np.pi / 2
    reaches = 2 * side * np.stack([np.cos(turns), np.sin(turns)], axis=1).round(12)
    middles = rng.uniform(0, side, (count, 2))
    lines = shapely.linestrings(np.stack([middles - reaches, middles + reaches], axis=1))
    strips = shapely.buffer(lines, ROAD_WIDTH / 2) & shapely.box(0, 0, side, side)
    return [(strip, "road") for strip in strips]


class Ground:
    """A map, the areas on it, and what they cost."""

    def __init__(self, new_mesh, areas, costs, seed):
        self.new_mesh, self.areas, self.costs = new_mesh, areas, costs
        self.pairs = connected_pairs(new_mesh(), PAIRS, RADIUS, seed)

    def mesh(self, is_priced=True):
        """Unless `is_priced`, the areas cost 1, and so a query must bring the costs."""
        mesh = self.new_mesh()
        for shape, name in self.areas:
            mesh.add_area(shape, name, cost=self.costs[name] if is_priced else 1)
        return mesh

    @cached_property
    def detour(self):
        """Convex faces that end at the areas' borders, as Recast's do."""
        vertices, triangles = self._triangles()
        middles, numbers = vertices[triangles].mean(axis=1), np.zeros(len(triangles), int)
        for shape, name in self.areas:
            numbers[shapely.contains_xy(shape, *middles.T)] = 1 + list(self.costs).index(name)
        faces, areas = [], []
        for number in np.unique(numbers):
            part = SimpleNamespace(vertices=vertices, faces=triangles[numbers == number])
            merged = detour.merged_faces(part)[1]
            faces += merged
            areas += [number] * len(merged)
        return detour.Detour(vertices, faces, np.array(areas))

    def _triangles(self):
        mesh = self.new_mesh()
        ground = shapely.coverage_union_all(shapely.polygons(mesh.vertices[mesh.faces]))
        ground = shapely.make_valid(ground).simplify(1e-6)
        shapely.prepare(ground)
        shown = [
            shapely.union_all([shape for shape, name in self.areas if name == wanted])
            for wanted in self.costs
        ]
        lines = shapely.union_all(shapely.boundary([ground, *shown]), grid_size=2**-10)
        points, owners = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
        vertices, numbers = np.unique(points, axis=0, return_inverse=True)
        edges = np.stack([numbers[:-1], numbers[1:]], axis=1)[owners[:-1] == owners[1:]]
        order, crossings = pythoncdt.VertexInsertionOrder, pythoncdt.IntersectingConstraintEdges
        cdt = pythoncdt.Triangulation(order.AUTO, crossings.NOT_ALLOWED, 0.0)
        cdt.insert_vertices(vertices)
        cdt.insert_edges(edges.astype(np.uintc))
        cdt.erase_super_triangle()
        triangles = cdt.triangles_array()["vertices"].astype(int)
        return vertices, triangles[shapely.contains_xy(ground, *vertices[triangles].mean(axis=1).T)]
