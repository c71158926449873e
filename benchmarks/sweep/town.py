"""A seeded town of turned buildings, in every form that navkit and its peers take."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

import navkit
from benchmarks import detour
from benchmarks.common import connected_pairs

SIZES = {"Tiny": (10, 10), "Usual": (500, 1000), "Ten times": (5000, 10_000)}  # buildings, agents
PLOT = 14  # the side of the ground that there is for each building
RADIUS, WIDE_RADIUS, SPEED = 0.4, 0.9, 2
PAIRS = 50


class Case(NamedTuple):
    title: str
    count: int  # of the items that either function handles
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]


def each(function, items, **options):
    """A function that makes one call for each item, which is a tuple of arguments."""
    if options:
        return lambda: [function(*item, **options) for item in items]
    return lambda: [function(*item) for item in items]


def drain(world):
    while world.tick(2, dt=0).pending:
        pass


class Town:
    def __init__(self, buildings, agents):
        self.agents, self.side = agents, round(PLOT * math.sqrt(buildings))
        rng = np.random.default_rng(buildings)
        middles = rng.uniform(0, self.side, (buildings, 2)).view(complex)
        halves = rng.uniform(1.5, 5, (buildings, 2, 1))
        corners = halves[:, 0] * [-1, 1, 1, -1] + halves[:, 1] * [-1j, -1j, 1j, 1j]
        rings = middles + corners * np.exp(1j * rng.uniform(0, np.pi, (buildings, 1)))
        self.buildings = shapely.polygons(rings.view(float).reshape(-1, 4, 2))
        self.floor = shapely.box(0, 0, self.side, self.side)
        self.anywhere = rng.uniform(0, self.side, (1000, 2))

    def new_mesh(self):
        return navkit.NavMesh.from_polygons(self.floor, self.buildings)

    @cached_property
    def mesh(self):
        return self.new_mesh()

    @cached_property
    def ground(self):
        ground = self.floor.difference(shapely.union_all(self.buildings))
        shapely.prepare(ground)
        return ground

    @cached_property
    def cells(self):
        middles = np.arange(self.side) + 0.5
        return shapely.contains_xy(self.ground, *np.meshgrid(middles, middles))

    @cached_property
    def grid(self):
        return navkit.Grid(self.cells)

    @cached_property
    def faces(self):
        return detour.merged_faces(self.mesh)

    @cached_property
    def detour(self):
        return detour.Detour(*self.faces)

    @cached_property
    def pairs(self):
        return connected_pairs(self.mesh, PAIRS, WIDE_RADIUS)

    @cached_property
    def places(self):
        """One for each agent."""
        return self.mesh.random_points(self.agents, radius=RADIUS, seed=2)

    def by_detour(self, pairs):
        packed = self.detour.pack(pairs)
        return lambda: self.detour.lengths(packed)

    def hills(self):
        """The mesh's triangles, lifted onto rolling ground."""
        return self.lifted(self.mesh.vertices), self.mesh.faces

    def lifted(self, points):
        points = np.asarray(points)
        return np.concatenate([points, np.sin(points / 40).sum(axis=-1, keepdims=True)], axis=-1)

    def walking(self, map=None):
        """A world whose agents are on their way, each to the place of its neighbour in x."""
        world = navkit.World(map or self.mesh)
        places = self.places[np.lexsort((self.places[:, 0], self.places[:, 1] // 50))]
        world.add_agents(places, radius=RADIUS, max_speed=SPEED).move_to(np.roll(places, 1, 0))
        drain(world)
        return world
