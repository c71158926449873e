"""Blocking calls that can take long, on a scene of any size. Each returns numbers to compare."""

from functools import cached_property

import numpy as np
import shapely

import navkit
from navkit import Graph, Grid, NavMesh, World


class Scene:
    """Boxes strewn over a square."""

    def __init__(self, side):
        self.side, rng = side, np.random.default_rng(side)
        corners = rng.integers(2, side - 6, (side * side // 100, 2))
        self.boxes = shapely.box(*corners.T, *(corners + rng.integers(1, 5, corners.shape)).T)
        self.floor, self.ends = navkit.rect(0, 0, side, side), ((1, 1), (side - 1, side - 1))
        self.points = rng.uniform(0, side, (side * side, 2))
        self.cells = np.ones((side, side), bool)
        for left, top, right, bottom in shapely.bounds(self.boxes).astype(int):
            self.cells[top:bottom, left:right] = False
        self.cost = rng.uniform(1, 2, self.cells.shape)

    @cached_property
    def mesh(self):
        return NavMesh.from_polygons(self.floor, self.boxes)

    @cached_property
    def grid(self):
        return Grid(self.cells)

    @cached_property
    def edges(self):
        nodes, costs = np.arange(self.side**2).reshape(self.side, -1), self.cost.ravel()
        pairs = [*zip(nodes[1:].flat, nodes[:-1].flat, strict=True)]
        pairs += zip(nodes[:, 1:].flat, nodes[:, :-1].flat, strict=True)
        return [(int(u), int(v), float(costs[u])) for u, v in pairs]

    @cached_property
    def graph(self):
        return Graph(self.edges)

    def probe(self, map):
        return map.find_paths(self.points[:20], self.points[20:40]).lengths


def on_a_map(scene, map):
    (start, goal), side, points = scene.ends, scene.side, scene.points
    stripes = [navkit.rect(x, 5, 1, side - 10) for x in range(5, side - 5, 9)]

    def with_part(part, ask):
        """An interrupted call may leave the part on the map."""
        try:
            return ask()
        finally:
            part.remove()

    def prepare():
        map.prepare()
        return scene.probe(map)

    def plan_for_agents():
        world = World(map)
        army = world.add_agents(points[:side], radius=0.3, max_speed=1)
        army.move_to(points[side : 2 * side])
        world.tick(work=10**12, dt=0)
        return army.states

    return {
        "find_paths": lambda: map.find_paths(points[: 4 * side], points[-4 * side :]).lengths,
        "find_paths on threads": lambda: (
            map.find_paths(points[: 4 * side], points[-4 * side :], workers=2).lengths
        ),
        "find_path with a radius": lambda: map.find_path(start, goal, radius=0.7).length,
        "find_path with costs": lambda: with_part(
            map.add_area(stripes, "mud", cost=3), lambda: map.find_path(start, goal).cost
        ),
        "walking_distances": lambda: map.walking_distances(start, points[: 4 * side]),
        "flow_field": lambda: map.flow_field(goal).directions(points),
        "random_points": lambda: map.random_points(len(points), radius=0.4, seed=1),
        "would_block": lambda: map.would_block(stripes, start, goal),
        "add_obstacle": lambda: with_part(map.add_obstacle(stripes), lambda: scene.probe(map)),
        "add_agents": lambda: World(map).add_agents(points, radius=0.3, max_speed=1).positions,
        "tick": plan_for_agents,
        "restore": lambda: World.restore(World(map).snapshot()).checksum(),
        "prepare": prepare,
    }


def elsewhere(scene):
    side, points = scene.side, scene.points

    def on_a_surface():
        flat = scene.mesh
        vertices = np.column_stack([flat.vertices, np.sin(flat.vertices / 20).sum(axis=1)])
        return NavMesh.from_triangles(vertices, flat.faces, up="z").area

    border = [(x, y) for y in (0, side - 1) for x in range(side)]

    def count_on(state):
        return [(state + 1, 1), (state + 2, 3)]

    return {
        "from_polygons": lambda: NavMesh.from_polygons(scene.floor, scene.boxes).area,
        "from_triangles": on_a_surface,
        "Grid": lambda: Grid(scene.cells, cost=scene.cost).find_path(*scene.ends).cost,
        "hierarchical": lambda: scene.grid.find_path(*scene.ends, algorithm="hierarchical").cost,
        "replanner": lambda: scene.grid.replanner(*scene.ends).cost,
        "movement_range": lambda: len(scene.grid.movement_range((1, 1), 9 * side, size=2)),
        "TileTraffic": lambda: navkit.TileTraffic(scene.grid).step(border, border[::-1]),
        "HexGrid": lambda: navkit.HexGrid(scene.cells).area,
        "Graph": lambda: Graph(scene.edges).find_path(0, side).cost,
        "Graph.prepare": lambda: scene.graph.prepare() or scene.graph.find_path(0, side).cost,
        "solve": lambda: navkit.solve(0, side * side, count_on).cost,
        "orca_velocities": lambda: navkit.orca_velocities(
            points, 0 * points, points[::-1] / side, radius=0.3, max_speed=1, dt=0.1
        ),
    }


def long_calls(scene, kind):
    """On a "mesh", on a "grid", or "elsewhere"."""
    return elsewhere(scene) if kind == "elsewhere" else on_a_map(scene, getattr(scene, kind))
