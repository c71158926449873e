"""One of everything that navkit hands out, and a sound value for each parameter, by its name."""

import functools
import inspect

import numpy as np

import navkit
from navkit import Graph, Grid, HexGrid, NavMesh, World
from navkit.formats.level import LevelOptions
from navkit.steering.settings import Settings
from tests.scenery import indexed
from tests.surfaces import HOUSE, mesh_of

MAPS = {
    "mesh": lambda: NavMesh.from_polygons(navkit.rect(0, 0, 20, 10), navkit.rect(9, 0, 2, 6)),
    "grid": lambda: Grid(np.indices((10, 20)).sum(axis=0) != 28),
    "hexes": lambda: HexGrid(np.indices((11, 20)).sum(axis=0) != 28),
    "surface": lambda: mesh_of(HOUSE),
}
COLLECTION_METHODS = ("count", "index", "get", "keys", "values", "items")  # Python's own
SEARCH_OPTIONS = ("algorithm", "heuristic", "weight")
SETTABLE = ("position", "max_speed", *Settings.__annotations__)  # a compiled property does not say
# What the calls that take `**options` pass on.
KEYWORDS = {
    "add_agent": Settings.__annotations__,
    "add_agents": Settings.__annotations__,
    "configure": Settings.__annotations__,
    "load": LevelOptions.__annotations__,
    "step_path": SEARCH_OPTIONS,
    "step_solve": SEARCH_OPTIONS,
    "request_route": (*SEARCH_OPTIONS, "anytime"),
    "request_solve": (*SEARCH_OPTIONS, "limit", "memory"),
    "from_text": ("cost", "cell_size"),
}


def successors(state):
    return [(next_state, 1) for next_state in (0, 1, 2) if next_state != state]


class Stage:
    def __init__(self, kind, folder):
        self.map = map = MAPS[kind]()
        here, there = (self.point(x, 2) for x in (2, 16))
        self.world = world = World(map)
        self.graph = Graph([(0, 1, 1), (1, 2, 1)], positions=[(0, 0), (1, 0), (2, 0)])
        obstacle = map.add_obstacle(navkit.rect(5, 5, 1, 1))
        parts = map.add_area(navkit.rect(1, 6, 2, 2), "mud"), map.add_link(here, there, cost=50)
        group = world.add_agents([here, there], radius=0.3, max_speed=2)
        group.move_to(self.point(5, 8))
        world.tick(work=10_000, dt=0.1)
        self.strangers = _strangers(world, MAPS[kind](), here)
        job = world.request_path(here, there)
        self.on_map = [map, world, group, group[0], obstacle, *parts, job, map.flow_field(there)]
        self.on_map += [map.find_path(here, there), map.step_path(here, there)]
        if kind == "grid":
            self.on_map.append(map.replanner(here, there))
        if kind in ("grid", "hexes"):
            self.on_map += [map.movement_range((2, 2), 3), navkit.TileTraffic(map)]
        self.elsewhere = [navkit, self.graph, self.graph.replanner(0, 2)]
        self.checkpoint = world.checkpoint()
        (folder / "level.wkt").write_text("POLYGON ((0 0, 4 0, 4 3, 0 3, 0 0))")
        world.save(folder / "world")
        HexGrid([[1]]).save(folder / "hexes")
        self.folder, self.job = folder, job
        self._sound = {
            **dict.fromkeys(("start", "point", "position"), here),
            **dict.fromkeys(("goal", "end"), there),
            **dict.fromkeys(
                ("starts", "ends", "goals", "points", "threats", "positions"), (here, there)
            ),
            **dict.fromkeys(("velocities", "preferred"), ((1, 0), (0, 1))),
            **dict.fromkeys(("x", "y", "w", "h", "distance", "max_speed", "n", "id", "cost"), 1),
            **dict.fromkeys(("shape", "walkable"), navkit.rect(3, 7, 1, 1)),
            **dict.fromkeys(("successors", "predecessors"), successors),
            **dict.fromkeys(("heuristic", "heuristics", "abstraction"), lambda state: 0),
            **dict.fromkeys(("center", "cell"), (1, 1)),
            **{
                "radius": 0.3,
                "dt": 0.1,
                "name": "mud",
                "text": "..\n..",
                "node": 1,
                "u": 0,
                "v": 1,
            },
            **{"vertices": [(0, 0), (1, 0), (0, 1)], "faces": [(0, 1, 2)], "cells": [(0, 0)]},
            **{
                "map": map,
                "board": Grid([[1]]),
                "grid": Grid([[1]]),
                "graph": self.graph,
                "edges": [(0, 1, 1)],
            },
            **{"offset": self.point(1, 0), "offsets": self.point(1, 0)},
            **{"target": group[1], "agents": list(group), "checkpoint": self.checkpoint},
            **{"replanner": self.elsewhere[-1], "data": world.snapshot(), "make": MAPS["grid"]},
            "file": folder / "saved",
            "value": 1,
        }

    def point(self, x, y):
        return (x, y, 0) if self.map.up else (x, y)

    def sound_arguments(self, call):
        """For those that it needs."""
        title, nodes = call.__qualname__, {"start": 0, "goal": 2, "goals": [2]}
        is_on_nodes = any(word in title for word in ("Graph", "solve", "request_route", "Pattern"))
        own = {
            "Grid": {"walkable": [[1, 1], [1, 0]]},
            "Board.movement_range": {"points": 3},
            "TileTraffic.step": {"cells": [(0, 0), (1, 0)]},
            "HexGrid": {"walkable": [[1, 1], [1, 0]]},
            "HexGrid.load": {"file": self.folder / "hexes"},
            "Grid.load": {"file": self.folder / "level.wkt", "cell_size": 1},
            "NavMesh.load": {"file": self.folder / "level.wkt"},
            "NavMesh.bake": {"scenery": indexed(HOUSE, "y"), "agent_height": 2, "max_step": 0.3},
            "NavMesh.from_heightmap": {"heights": [[0, 0], [0, 0.5]]},
            "SurfaceMesh.pick": {"origin": (1, 1, 9), "direction": (0, 0, -1)},
            "SurfaceMesh.add_jump_links": {"max_drop": 2, "radius": 0.3},
            "World.load": {"file": self.folder / "world"},
            "Map.find_obstacle": {"id": self.on_map[4].id},
            "Requests.find_job": {"id": self.job.id},
            "SurfaceMesh.heights_at": {"point": (1, 1)},
            "World.tick": {"work": 10, "dt": 0.1},
            "position": {"value": self.point(1, 1)},
            "heading": {"value": self.point(1, 1)},
            "orca_velocities": {"positions": [(0, 0), (1, 0)]},
        }.get(title, {})
        sound = self._sound | (nodes if is_on_nodes else {})
        needed = [p for p in inspect.signature(call).parameters.values() if p.default is p.empty]
        return {p.name: sound[p.name] for p in needed if p.name in sound} | own

    def fingerprint(self):
        orders = [(agent.waypoints, dict(agent.costs)) for agent in self.world.agents]
        edges = [self.graph.neighbors(node) for node in self.graph]
        return self.world.checksum(), self.map._editor.last_id, orders, edges


def _strangers(world, other_map, place):
    """Handles that are dead, or another world's."""
    other, gone = World(other_map), world.add_agent(place, radius=0.3, max_speed=1)
    gone.remove()
    group = other.add_agents([place], radius=0.3, max_speed=1)
    return [gone, [gone], group[0], group, other.checkpoint()]


def calls_of(subject):
    """Its public functions, and a function of `value` for each attribute that can be set."""
    if subject is navkit:
        members = [getattr(navkit, name) for name in navkit.__all__]
        yield from filter(inspect.isfunction, members)
        yield from (Grid, HexGrid, Graph, World, navkit.PatternDatabase, navkit.TileTraffic)
        return
    for name in dir(type(subject)):
        member = inspect.getattr_static(type(subject), name)
        if name.startswith("_") or name in COLLECTION_METHODS:
            continue
        if isinstance(member, classmethod) and getattr(subject, "up", None):
            continue  # the flat mesh has the same
        if getattr(member, "fset", None) or (
            inspect.isgetsetdescriptor(member) and name in SETTABLE
        ):
            yield _setter(subject, name)
        elif inspect.isroutine(member) and not inspect.isdatadescriptor(member):
            yield getattr(subject, name)


def _setter(subject, name):
    def set_to(value):
        setattr(subject, name, value)

    set_to.__qualname__ = set_to.__name__ = name
    return set_to


def parameters_of(call):
    for parameter in inspect.signature(call).parameters.values():
        if parameter.kind == parameter.VAR_KEYWORD:
            yield from KEYWORDS.get(call.__name__, ())
        elif parameter.name != "args":
            yield parameter.name


def bound(call, arguments):
    if "heuristics" in arguments:
        return functools.partial(call, arguments["heuristics"])
    return functools.partial(call, **arguments)
