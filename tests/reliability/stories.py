"""Stories: lists of steps, any of which may be repeated if it fails. Each returns its answer."""

import math

import numpy as np

import navkit
from navkit import AgentState, Graph, Grid, NavMesh, World, rect
from tests.reliability.long_calls import Scene
from tests.surfaces import HOUSE, mesh_of

SIDE = 40
DT = 0.1


class Stage:
    """A map with two far ends, and the places for things that lie between them."""

    def __init__(self, kind):
        scene, self.is_grid = Scene(SIDE), "grid" in kind
        self.where, self.start, self.goal = {}, (1.5, 1.5), (38.5, 38.5)
        self.wall, self.mud, self.lava = rect(8, 19, 24, 1), rect(3, 5, 30, 6), rect(22, 26, 9, 4)
        self.comb = [rect(x, 13, 1, 4) for x in range(2, 38, 2)]  # laid in several stages
        if kind == "floors":
            self.map, self.where = mesh_of(HOUSE), {"elevation": 0}
            self.start, self.goal = (18, 2, 0), (2, 2, 3)
            self.wall, self.mud, self.lava = rect(9, 2, 1, 7), rect(3, 1, 4, 8), rect(12, 3, 2, 4)
            self.comb = [rect(x, 0.5, 0.5, 0.5) for x in range(1, 15, 2)]
        elif kind == "mesh":
            self.map = NavMesh.from_polygons(scene.floor, scene.boxes)
        else:
            costs = np.kron(1 + np.eye(4), np.ones((10, 10))) if kind == "grid with costs" else None
            self.map = Grid(scene.cells, cost=costs)
        self.points = self.map.random_points(40, seed=1)
        self.radius = 0.7 if self.is_grid else 0.3  # on a grid, that is wider than a cell
        self.things = {}

    def once(self, name, make):
        if name not in self.things:
            self.things[name] = make()
        return self.things[name]

    def obstacle(self, name):
        return self.once(name, lambda: self.map.add_obstacle(getattr(self, name), **self.where))

    def area(self, name, cost):
        shape = getattr(self, name)
        return self.once(name, lambda: self.map.add_area(shape, name, cost=cost, **self.where))

    def probe(self):
        paths = self.map.find_paths(self.points[:20], self.points[20:])
        wide = self.map.find_path(self.start, self.goal, radius=self.radius)
        counts = len(self.map.obstacles), len(self.map.areas)
        return [*(path.cost for path in paths), wide.cost, self.map.area, *counts]


def queries_and_edits(stage):
    map, start, goal, points = stage.map, stage.start, stage.goal, stage.points

    def field():
        return stage.once("field", lambda: map.flow_field(goal)).distances(points)

    def replanner():
        return stage.is_grid and stage.once("replanner", lambda: map.replanner(start, goal)).cost

    def stepped():
        return stage.once("stepper", lambda: map.step_path(start, goal)).result().cost

    edits = [
        lambda: stage.obstacle("wall"),
        lambda: stage.area("mud", 3),
        lambda: stage.area("lava", math.inf),
        lambda: stage.obstacle("comb"),
        lambda: stage.things["wall"].remove(),
        lambda: stage.things["lava"].remove(),
    ]
    if not stage.where:
        edits += [
            lambda: stage.once("pit", lambda: map.remove_ground(rect(34, 20, 3, 3))),
            lambda: stage.once("bridge", lambda: map.add_ground(rect(5, 22, 12, 6))),
        ]
    if stage.is_grid:
        edits += [
            lambda: map.walkable.__setitem__(np.s_[30:32, 5:20], False),
            lambda: map.cost.__setitem__(np.s_[33:36, 20:], 2),
        ]
    yield stage.probe
    yield lambda: map.find_paths(points, points[::-1], workers=2).lengths
    yield lambda: map.walking_distances(start, points)
    yield stepped
    yield lambda: map.would_block(stage.comb, start, goal, **stage.where)
    for edit in edits:
        yield lambda edit=edit: edit() and None
        yield from (stage.probe, field, replanner)
    if stage.is_grid:
        yield lambda: bool(map.find_path(start, goal, algorithm="hierarchical"))
    yield map.prepare
    yield stage.probe


def a_game(stage):
    """A failed tick changes the course of the game, so only its outcome is an answer."""
    map, start, goal, points = stage.map, stage.start, stage.goal, stage.points
    world = World(map)

    def squad(name, places, radius):
        return stage.once(name, lambda: world.add_agents(places, radius=radius, max_speed=8))

    def play(ticks):
        for _ in range(ticks):
            world.tick(work=1500, dt=DT)

    def ask(job):
        while not job.done:
            play(1)
        return job.result()

    def give_orders():
        stage.things["army"].move_to(goal)
        stage.things["guards"].move_to(start, formation="line")
        stage.things["scouts"].move_to(points[:3])

    def play_out():
        for _ in range(100):
            play(10)
            if not set(world.agents.states) & {AgentState.PLANNING, AgentState.MOVING}:
                break
        assert all(map.contains(position) for position in world.agents.positions)
        # A scout that stands at the goal may keep the last of the army from it.
        assert set(world.agents.states) <= {AgentState.ARRIVED, AgentState.BLOCKED}
        assert map.walking_distances(goal, stage.things["army"].positions).max() < 12
        return len(world.agents)

    def roll_back():
        checkpoint, checksum = stage.things["checkpoint"]
        world.rollback(checkpoint)
        assert world.checksum() == checksum

    edits = [
        lambda: squad("army", points[:34], 0.2),
        lambda: squad("guards", points[34:38], 0.2),
        lambda: squad("scouts", [start, goal, points[39]], stage.radius),
        lambda: stage.area("mud", 3),
        lambda: stage.area("lava", math.inf),
        give_orders,
        lambda: stage.once("checkpoint", lambda: (world.checkpoint(), world.checksum())),
        lambda: stage.obstacle("wall"),
        lambda: stage.obstacle("comb"),
        lambda: stage.things["lava"].remove(),
    ]
    for edit in edits:
        yield lambda edit=edit: edit() and None
        yield lambda: play(4)
    yield lambda: ask(world.request_path(start, goal)).cost
    yield lambda: ask(world.request_flow_field(start)).distances(points)
    yield lambda: stage.things["wall"].remove()
    yield stage.probe  # through a preview
    yield lambda: play(4)
    yield roll_back
    yield stage.probe
    yield lambda: len(World.restore(world.snapshot()).agents)
    yield play_out


def a_crowd(stage):
    """Large enough to be shared between two threads."""
    world = World(NavMesh.from_polygons(rect(0, 0, 200, 200)), workers=2)
    places = np.mgrid[10:56, 10:56].reshape(2, -1).T.astype(float)

    def send():
        stage.once("all", lambda: world.add_agents(places, radius=0.4, max_speed=2))
        world.agents.move_to(places + 1)

    def play():
        for _ in range(12):
            world.tick(work=10**9, dt=DT)

    yield from (send, play, play)
    yield lambda: np.abs(world.agents.positions - places - 1).max().item() < 0.5


def on_a_graph(stage):
    edges, last = Scene(SIDE).edges, SIDE * SIDE - 1

    def graph():
        return stage.once("graph", lambda: Graph(edges))

    def replanner():
        return stage.once("replanner", lambda: graph().replanner(0, last)).cost

    def raise_costs():
        for u, v, cost in edges[::3]:
            graph().set_cost(u, v, 3 * cost)

    def cost():
        return graph().find_path(0, last).cost

    yield from (cost, replanner, lambda: graph().prepare(), cost, raise_costs, cost, replanner)
    yield lambda: [route.cost for route in graph().anytime_paths(0, last)][-1]
    yield lambda: navkit.solve(0, last, lambda state: [(state + 1, 1), (state + 2, 3)]).cost
