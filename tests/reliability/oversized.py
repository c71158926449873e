"""A call past each limit, by its row in the manual. Run with a row's words, this prints the error.

It runs in the present folder, and writes files there.
"""

import base64
import json
import resource
import sys
import zlib
from pathlib import Path

import numpy as np
import shapely

import navkit
from navkit import Graph, Grid, NavMesh, World
from navkit.debug import Drawing

MAX_BYTES, MAX_SECONDS = 2 << 30, 20
HERE, THERE = (1, 1), (8, 8)


def room():
    return NavMesh.from_polygons(navkit.rect(0, 0, 10, 10))


def copies(point, count):
    return np.broadcast_to(point, (count, 2))


def zigzag(count):
    return np.column_stack([np.arange(count), np.arange(count) % 2])


def repeat(count, call):
    for number in range(count):
        call(number)


def add_agents(count):
    return World(room()).add_agents(copies(HERE, count), radius=0.1, max_speed=1)


def obstacles(count):
    """Adding them all would take a minute."""
    map = room()
    map._editor.applier.laid.update(dict.fromkeys(range(1, count)))
    map.add_obstacle(navkit.rect(1, 1, 1, 1))


def areas(count):
    map, nothing = room(), shapely.Polygon()
    map._terrain.areas += [map.add_area(nothing, "mud")] * (count - 2)
    map.add_area(nothing, "mud")


def links(count):
    map = room()
    repeat(count, lambda _: map.add_link(HERE, THERE))


def tables_of_costs(count):
    world = World(room())
    world.map.add_area(navkit.rect(4, 4, 1, 1), "mud")
    repeat(count, lambda n: world.add_agent(HERE, radius=0.1, max_speed=1, costs={"mud": n + 2}))


def rough_grid(count):
    side = int(np.sqrt(count / 2)) + 2
    cost = 1 + np.indices((side, side)).sum(axis=0) % 2
    NavMesh.from_grid(Grid(np.ones_like(cost), cost=cost))


def nested(depth):
    return [nested(depth - 1)] if depth else navkit.rect(0, 0, 1, 1)


def matrix(node_count, edge_count=0):
    from scipy.sparse import coo_array

    entries = coo_array((node_count, node_count))
    entries.coords = (np.broadcast_to(0, edge_count),) * 2
    entries.data = np.broadcast_to(1.0, edge_count)
    return entries


def load(name, text, **options):
    Path(name).write_text(text, "utf-8")
    NavMesh.load(name, **options)


def long_file(mib):
    with Path("long.wkt").open("wb") as file:
        file.truncate(mib << 20)
    NavMesh.load("long.wkt")


def claimed_points(count):
    scene = {"nodes": [{"mesh": 0}], "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}]}
    accessor = {"count": count, "type": "VEC3", "componentType": 5126}
    load("level.gltf", json.dumps(scene | {"accessors": [accessor]}))


def load_tiled(layers, side, tiles=()):
    tileset = {"firstgid": 1, "tilewidth": 1, "tileheight": 1, "tiles": tiles}
    header = {"width": side, "height": side, "tilewidth": 1, "tileheight": 1, "tilesets": [tileset]}
    load("level.tmj", json.dumps(header | {"layers": layers}), solid="Walls")


def tile_layers(side, count, content=b"", tiles=()):
    layer = {"type": "tilelayer", "name": "Walls", "width": side, "height": side}
    layer |= {"encoding": "base64", "compression": "zlib"}
    layer["data"] = base64.b64encode(zlib.compress(content, 1)).decode()
    load_tiled([layer] * count, side, tiles)


def empty_layers(cell_count):
    side = 4096
    tile_layers(side, cell_count // side**2 + 1, bytes(4 * side**2))


def shaped_tiles(corner_count):
    side = 100
    outline = [{"x": x, "y": y} for x, y in zigzag(corner_count // side**2 + 1).tolist()]
    tile = {"id": 0, "objectgroup": {"objects": [{"x": 0, "y": 0, "polygon": outline}]}}
    tile_layers(side, 1, np.ones(side**2, "<u4").tobytes(), [tile])


def drawn_field(across):
    map = room()
    Drawing().field(map.flow_field(HERE), map.bounds, across=across)


# Each takes a number that is one too many.
CALLS = {
    "any coordinate": lambda n: room().find_path(HERE, (n, 0)),
    "Corners in a mesh": lambda n: NavMesh.from_polygons(shapely.Polygon(zigzag(n) + 0.0)),
    "Cells in a grid": lambda n: Grid(np.broadcast_to(True, (8192, n // 8192 + 1))),
    "along a grid's side": lambda n: Grid(np.ones((1, n))),
    "along a hex grid's side": lambda n: navkit.HexGrid(np.ones((1, n))),
    "`size` of a body": lambda n: Grid([[1]]).movement_range((0, 0), 1, size=n),
    "Changes of cost": rough_grid,
    "Obstacles and changes": obstacles,
    "Sides of one obstacle": lambda n: room().add_obstacle(shapely.linestrings(zigzag(n + 1))),
    "Sides of a `circle`": lambda n: navkit.circle(HERE, 1, sides=n),
    "Depth of lists": lambda n: NavMesh.from_polygons(nested(n)),
    "Areas": areas,
    "Links": links,
    "Goals of one query": lambda n: room().find_nearest(HERE, copies(THERE, n)),
    "Goals of one field": lambda n: room().flow_field(copies(THERE, n)),
    "`random_points`": lambda n: room().random_points(n),
    "of `find_paths`": lambda n: room().find_paths([HERE], [THERE], workers=n),
    "Agents in a world": add_agents,
    "Different `costs`": tables_of_costs,
    "in a formation": lambda n: add_agents(n).move_to(THERE, formation="box"),
    "`workers` of a world": lambda n: World(room(), workers=n),
    "`max_neighbors`": lambda n: navkit.orca_velocities(
        [HERE], [HERE], [HERE], radius=1, max_speed=1, dt=1, max_neighbors=n
    ),
    "Nodes in a graph": lambda n: Graph(matrix(n)),
    "Edges in a graph": lambda n: Graph(matrix(2, n)),
    "keeps its states": lambda n: navkit.solve(0, 1, lambda state: [(1, 1)], limit=n),
    "MiB in a level file": long_file,
    "Cells in a level": lambda n: tile_layers(int(np.sqrt(n)) + 1, 1),
    "all the chosen layers": empty_layers,
    "Corners of the chosen": shaped_tiles,
    "glTF": claimed_points,
    "WKT": lambda n: load("level.wkt", "GEOMETRYCOLLECTION (" * n + ")" * n),
    "Pixels": lambda n: Drawing(room()).to_svg(size=n),
    "Arrows": drawn_field,
}

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
    (call,) = (call for words, call in CALLS.items() if words in sys.argv[1])
    try:
        call(int(sys.argv[2]))
    except navkit.NavkitError as error:
        print(error)
