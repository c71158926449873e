"""A seeded town of turned buildings, in every form that navkit and its peers take."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

import navkit
from benchmarks import detour, families
from benchmarks.common import connected_pairs

SIZES = {"Tiny": (10, 10), "Usual": (500, 1000), "Ten times": (5000, 10_000)}  # buildings, agents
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
        self.agents, self.side = agents, families.side_for(buildings)
        rng = np.random.default_rng(buildings)
        self.floor, self.buildings = families.town(buildings, rng)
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
        return families.lifted(self.mesh.vertices), self.mesh.faces

    def walking(self, map=None):
        """A world whose agents are on their way, each to the place of its neighbour in x."""
        world = navkit.World(map or self.mesh)
        places = self.places[np.lexsort((self.places[:, 0], self.places[:, 1] // 50))]
        world.add_agents(places, radius=RADIUS, max_speed=SPEED).move_to(np.roll(places, 1, 0))
        drain(world)
        return world
