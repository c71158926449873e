"""What a map should be after its edits, kept apart from it, and the map built afresh from that.

A blueprint never changes: an edit gives a new one.
"""

from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import affinity

from navkit import Grid, NavMesh
from tests.editing import random_shape
from tests.grids import RULES
from tests.scenes import SIZE, random_scene
from tests.surfaces import BRIDGE, HOUSE, mesh_of

CELLS = shapely.box(*np.indices((SIZE, SIZE))[::-1], *np.indices((SIZE, SIZE))[::-1] + 1)


class MeshBlueprint(NamedTuple):
    ground: shapely.Geometry
    lines: tuple

    @classmethod
    def random(cls, seed):
        scene = random_scene(seed)
        return cls(scene.ground, tuple(scene.lines))

    def built(self, obstacles=()):
        return NavMesh.from_polygons(self.ground, [*self.lines, *(o.shape for o in obstacles)])

    def random_obstacle(self, map, rng):
        return map.add_obstacle(random_shape(rng, "mixed"), enabled=bool(rng.random() < 0.9))

    def dig(self, map, rng):
        shape = random_shape(rng, "boxes")
        if rng.random() < 0.5:
            map.remove_ground(shape)
            return self._replace(ground=self.ground.difference(shape))
        map.add_ground(shape)
        lines = (line.difference(shape) for line in self.lines)
        return MeshBlueprint(self.ground.union(shape), tuple(filter(None, lines)))


class GridBlueprint(NamedTuple):
    walkable: Any
    cost: Any
    rule: dict

    @classmethod
    def random(cls, seed):
        rng = np.random.default_rng(seed)
        walkable = rng.random((SIZE, SIZE)) > rng.choice([0, 0.08, 0.2])
        cost = rng.integers(1, 4 if seed % 4 == 3 else 2, walkable.shape).astype(float)
        return cls(walkable, cost, [{}, {}, *RULES.values()][seed % 7])

    def built(self, obstacles=()):
        walkable = self.walkable.copy()
        for obstacle in obstacles:
            walkable &= ~_are_entered(obstacle.shape)
        return Grid(walkable, cost=self.cost, **self.rule)

    def random_obstacle(self, map, rng):
        shape = random_shape(rng, "mixed")
        if shape.area == 0:  # off the borders of cells, which have a rule of their own
            shape = affinity.translate(shape, 0.37, 0.21)
        return map.add_obstacle(shape, enabled=bool(rng.random() < 0.9))

    def dig(self, map, rng):
        walkable, cost = self.walkable.copy(), self.cost.copy()
        (y, x), (height, width) = rng.integers(SIZE, size=2), rng.choice([1, 1, 2, 5], 2)
        cells, box = np.s_[y : y + height, x : x + width], shapely.box(x, y, x + width, y + height)
        choice, opens = rng.random(), bool(rng.random() < 0.5)
        if choice < 0.15:
            map.cost[cells] = cost[cells] = rng.choice([0.5, 1, 3, np.inf])
        elif choice < 0.3:
            (map.add_ground if opens else map.remove_ground)(box)
            walkable[cells] = opens
        else:
            map.walkable[cells] = walkable[cells] = opens
        return self._replace(walkable=walkable, cost=cost)


def _are_entered(shape):
    return shapely.intersects(CELLS, shape) & ~shapely.touches(CELLS, shape)


class SurfaceBlueprint(NamedTuple):
    triangles: list

    @classmethod
    def random(cls, seed):
        return cls((HOUSE, BRIDGE)[seed % 2])

    def built(self, obstacles=()):
        mesh = mesh_of(self.triangles)
        for obstacle in obstacles:
            mesh.add_obstacle(obstacle.shape, elevation=obstacle.position[2])
        return mesh

    def random_obstacle(self, map, rng):
        return map.add_obstacle(random_shape(rng, "mixed"), elevation=rng.choice([0, 3]))

    def dig(self, map, rng):
        return self


BLUEPRINTS = {"mesh": MeshBlueprint, "grid": GridBlueprint, "surface": SurfaceBlueprint}


def built_afresh(blueprint, map):
    """With the map's obstacles in its ground, and its areas and open links."""
    fresh = blueprint.built([obstacle for obstacle in map.obstacles if obstacle.enabled])
    for area in map.areas:
        fresh.add_area(area.shape, area.name, cost=area.cost)
    for link in map.links:
        if fresh.contains(link.start) and fresh.contains(link.end):
            fresh.add_link(link.start, link.end, cost=link.cost, two_way=link.two_way)
    return fresh
