"""Writes VERSION.tar.xz: files that the installed release saves, and `facts.json` about them.

Run it once for each release, as `python -m tests.saving.releases.write`. Never write an archive
again.
"""

import io
import json
import math
import pickle
import re
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import shapely

import navkit
from navkit import AgentState, NavMesh, World, rect
from navkit.debug import Drawing
from tests.saving.releases import facts

KINDS = "mesh", "grid", "surface"
WALL = rect(19, 0, 2, 9), rect(19, 14, 2, 10)


def slab(x0, y0, x1, y1, low=0, high=0):
    a, b, c, d = (x0, low, y0), (x1, high, y0), (x1, high, y1), (x0, low, y1)
    return [a, b, c, a, c, d]


def bare_map(kind):
    """A field of 40 by 24 with a gap in a wall. The surface has a ramp to a floor above it."""
    if kind == "mesh":
        return NavMesh.from_polygons(rect(0, 0, 40, 24), WALL)
    if kind == "grid":
        walkable, cost = np.ones((24, 40), bool), np.ones((24, 40))
        walkable[:9, 19:21] = walkable[14:, 19:21] = False
        cost[22:, 24:27] = 2
        return navkit.Grid(walkable, cost=cost)
    ground = slab(0, 0, 19, 24) + slab(19, 9, 21, 14) + slab(21, 0, 40, 24)
    ramp = slab(0, 24, 4, 28) + slab(4, 24, 12, 28, 0, 4) + slab(12, 24, 16, 28, 4, 4)
    corners = ground + ramp + slab(8, 16, 16, 24, 4, 4)
    return NavMesh.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3), up="y")


def at(map, x, y, height=0):
    return (x, height, y) if map.up else (x, y)


def furnished_map(kind):
    map = bare_map(kind)
    map.add_obstacle(rect(19, 13, 2, 1))
    map.add_obstacle(navkit.circle((25, 2), 1, sides=6), enabled=False)
    map.add_obstacle(shapely.LineString([(36, 1), (38, 1), (38, 2)]))
    map.add_obstacle(rect(13, 17, 1, 1), **({"elevation": 4} if map.up else {}))
    map.add_area([rect(12, 1, 4, 3), rect(16, 1, 1, 1)], "mud ü", cost=3)
    map.add_area(rect(23, 16, 2, 4), "fire", cost=math.inf)
    map.add_link(at(map, 17.5, 1.5), at(map, 22.5, 1.5), cost=6, name="ferry")
    map.add_link(at(map, 17.5, 22.5), at(map, 22.5, 22.5), cost=1, two_way=False, manual=True)
    map.remove_ground(rect(0, 0, 1, 1))
    if not map.up:
        map.add_ground(rect(19, 8, 2, 1))
    return map


def trips_on(map):
    ends = (2.5, 2.5), (37.5, 21.5), (14.5, 2.5), (24.5, 17.5), (10.5, 22.5), (25.5, 23.5)
    points = [at(map, *end) for end in ends] + [at(map, 10, 20, 4)] * bool(map.up)
    return list(zip(points, points[1:] + points[:1], strict=True))


def new_game(kind, is_prepared):
    """Everybody has just been given an order of some kind."""
    map = furnished_map(kind)
    if is_prepared:
        map.prepare()
    world = World(map, max_requests_per_tick=3)

    def add(*places, radius=0.3, max_speed=3, **settings):
        points = [at(map, *place) for place in places]
        return world.add_agents(points, radius=radius, max_speed=max_speed, **settings)

    wedge = add(*[(8 + x, 10 + y) for x in range(3) for y in range(3)])
    wedge.move_to(at(map, 33, 11.5), formation="wedge", spacing=1.5)
    line = add(*[(2, 5 + y) for y in range(4)])
    line.move_to(at(map, 6, 6.5))
    line.move_to(at(map, 15, 6.5), queue=True, formation="line", spacing=1.2)
    crowd = add(*[(30 + x / 2, 3 + y / 2) for x in range(8) for y in range(4)], radius=0.2)
    crowd.move_to(at(map, 24, 6))
    hero, fallen = add((1, 14), (1, 16), max_speed=4, max_acceleration=8, max_turn_rate=6)
    for goal in (6, 14), (6, 19), (2, 22):
        hero.move_to(at(map, *goal), queue=True)
    add((1, 12), priority=-1)[0].follow(hero, distance=1.5)
    add((16.5, 1.5), costs={"mud ü": 1})[0].move_to(at(map, 27, 1.5))
    add((16.5, 22.5), costs={"fire": 1})[0].move_to(at(map, 24, 18))
    add((30, 20), radius=0.8, layers=2, avoids=3)[0].move_to(at(map, 38, 20), stop_distance=2)
    add((17, 16))[0].hold()
    add((38, 15), controlled=True)
    add((1, 23))[0].move_to(at(map, 10, 20, 4))
    fallen.remove()
    rubble = map.add_obstacle(rect(1, 1, 1, 1))
    rubble.remove()
    return {
        "world": world,
        "map": map,
        "hero": hero,
        "fallen": fallen,
        "wedge": wedge,
        "line": line,
        "crowd": crowd,
        "some": crowd[::-8],
        "all": world.agents,
        "door": map.obstacles[0],
        "rubble": rubble,
        "mud": map.areas[0],
        "ferry": map.links[0],
        "event": navkit.Event(navkit.EventKind.ARRIVED, hero),
    }


def make_requests(world):
    """Some are left half done, because a more urgent one comes."""
    map = world.map
    start, goal = at(map, 2.5, 2.5), at(map, 37.5, 21.5)
    world.request_path(goal, start, costs={"fire": 1}, partial=True, smooth=True)
    world.request_flow_field(rect(30, 16, 2, 2), radius=0.3, costs={"mud ü": 5})
    if map.is_prepared:
        world.request_flow_field(goal, priority=1)
    else:
        world.request_prepare(priority=1)
    world.tick(work=20, dt=facts.DT)
    world.request_path(start, goal, radius=0.4, anytime=True, priority=2)
    world.tick(work=3, dt=facts.DT)


def make_edits(map):
    """So many that a tick leaves some waiting."""
    map.obstacles[0].enabled = False
    map.add_obstacle(navkit.circle((6, 2), 1.5, sides=100))
    for index in range(7):
        map.add_obstacle(rect(28 + 1.5 * index, 23, 0.5, 0.5))
    map.add_area(rect(1, 1, 3, 2), "ice", cost=0.5)
    map.obstacles[1].position = at(map, 27, 16)


def games(kind):
    game = new_game(kind, is_prepared=False)
    make_requests(caught(game["world"], 2, rb'"search\w*":[\[{]'))
    yield "planning", game
    game = new_game(kind, is_prepared=True)
    world = game["world"]
    while np.count_nonzero(world.agents.states == AgentState.ON_LINK) < 2:
        world.tick(work=2000, dt=facts.DT)
    for _ in range(10):
        world.tick(work=2000, dt=facts.DT)
    make_requests(world)
    yield "walking", game
    make_edits(world.map)
    world.tick(work=1, dt=facts.DT)
    world.map.obstacles[-1].remove()
    yield "editing", game
    world.map.add_link(at(world.map, 1.5, 7.5), at(world.map, 1.5, 9.5))
    yield "edited", game  # a link cannot wait, so the edits are made; the agents have yet to notice


def jam():
    """A crowd at a narrow gap, which looks for another route."""
    walls = [rect(19, 0, 2, 9), rect(19, 10.5, 2, 5), rect(19, 19, 2, 1)]
    world = World(NavMesh.from_polygons(rect(0, 0, 40, 20), walls))
    places = [(9 + index % 10, 4 + index // 10) for index in range(100)]
    world.add_agents(places, radius=0.4, max_speed=3).move_to((33, 9))
    return world


def guard():
    """An agent that looks for a way round a row of others who hold their ground."""
    world = World(NavMesh.from_polygons(rect(0, 0, 40, 20)))
    world.add_agents([(10, 7 + y) for y in range(7)], radius=0.5, max_speed=3).hold()
    world.add_agent((5, 10), radius=0.5, max_speed=3).move_to((15, 10))
    return world


def shortcut():
    """An agent that thinks again, because a door has opened."""
    walls = [rect(19, 0, 2, 2), rect(19, 4, 2, 14), *[rect(x, 2.5, 1, 1) for x in (8, 14, 26)]]
    world = World(NavMesh.from_polygons(rect(0, 0, 40, 20), walls))
    door = world.map.add_obstacle(rect(19, 2, 2, 2))
    world.add_agent((2, 3), radius=0.5, max_speed=3).move_to((38, 3))
    world.tick(work=2000, dt=facts.DT)
    door.enabled = False
    return world


def rockfall():
    """An obstacle so large that it is laid piece by piece."""
    pillars = [rect(x, y, 0.5, 0.5) for x in range(8, 34, 2) for y in range(2, 16, 2)]
    world = World(NavMesh.from_polygons(rect(0, 0, 40, 20), pillars))
    world.add_agent((2, 3), radius=0.3, max_speed=3).move_to((38, 3))
    world.tick(work=2000, dt=facts.DT)
    world.map.add_obstacle(rect(9, 0, 22, 17))
    return world


def caught(world, work, pattern):
    """The world in the first tick after which the JSON in its snapshot has this pattern."""
    for _ in range(2000):
        world.tick(work=work, dt=facts.DT)
        if re.search(pattern, world.snapshot()):
            return world
    raise AssertionError(f"no snapshot has {pattern}")


IN_MID_PLAN = {
    "jam": lambda: caught(jam(), 60, rb'"candidates":\[\['),
    "cordon": lambda: caught(guard(), 30, rb'"bypass":{'),
    "shortcut": lambda: caught(shortcut(), 1, rb'"order":\d'),
    "rockfall": lambda: caught(rockfall(), 1, rb'"staged_edit":\['),
}


def small_values():
    mesh, graph = bare_map("mesh"), navkit.Graph([(0, 1, 1), (1, 2, 2)])
    try:
        navkit.Graph([(0, 1, -1), (1, 0, -1), (1, 2, 1)], directed=True).find_path(0, 2)
    except navkit.NegativeCycleError as caught_error:
        error = caught_error
    return {
        "state": AgentState.BLOCKED,
        "status": navkit.PathStatus.PARTIAL,
        "kind": navkit.EventKind.DISPLACED,
        "hit": mesh.raycast((1, 1), (37, 1)),
        "visit": navkit.Visit(1, 2, 3, None),
        "report": navkit.TickReport(0.5, 2, 1.0, []),
        "verdict": graph.check_heuristic(2, lambda node: 5),
        "route": graph.find_path(0, 2),
        "coarse": bare_map("grid").coarse_route((1.5, 1.5), (38.5, 1.5)),
        "patterns": navkit.PatternDatabase(abs, 0, lambda n: [(n + 1, 2)] * (n < 5)),
        "error": error,
        "drawing": Drawing().map(mesh),
    }


def saved_map(map):
    with tempfile.TemporaryDirectory() as folder:
        map.save(Path(folder) / "map")
        return (Path(folder) / "map").read_bytes()


def about_world(data, group_ids, formation_ids=()):
    world = World.restore(data)
    probe = at(world.map, 5.5, 5.5)
    return {
        "group_ids": group_ids,
        "formation_ids": formation_ids,
        "probe": probe,
        "facts": facts.of_world(world, group_ids),
        "outcome": facts.outcome(World.restore(data), probe),
    }


def files():
    """Each with its name, and what is true of it."""
    for kind in KINDS:
        map = furnished_map(kind)
        for name in f"{kind}.map", f"{kind}-prepared.map":
            trips = trips_on(map)
            costs = facts.path_costs(map, trips)
            yield name, saved_map(map), {"facts": facts.of_map(map), "trips": trips, "costs": costs}
            map.prepare()
        for moment, game in games(kind):
            data, ids = game["world"].snapshot(), [game[n].id for n in ("wedge", "line", "crowd")]
            about = about_world(data, ids, ids[:2])
            yield f"{kind}-{moment}.snapshot", data, about
            if moment == "editing":
                data = pickle.dumps(game, {"mesh": 4, "grid": 5, "surface": 2}[kind])
                yield f"{kind}.pickle", data, about | {"handles": facts.of_handles(game)}
    for name, make in IN_MID_PLAN.items():
        world = make()
        yield f"{name}.snapshot", world.snapshot(), about_world(world.snapshot(), [])
    yield "values.pickles", pickle.dumps(small_values()), facts.of_values(small_values())


def main():
    contents, known = {}, {}
    for name, data, about in files():
        contents[name], known[name] = data, about
    contents["facts.json"] = json.dumps(known).encode()
    with tarfile.open(Path(__file__).with_name(f"{navkit.__version__}.tar.xz"), "x:xz") as archive:
        for name, data in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    main()
