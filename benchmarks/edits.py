"""Editing a map: beside Detour's tile cache, as the map grows, and after thousands of edits."""

import ctypes
import functools
import subprocess
import tracemalloc

import numpy as np
import shapely

import navkit
from benchmarks.common import ROOT, best_of, connected_pairs, data_file, print_table
from benchmarks.detour import pointer
from navkit.formats.movingai import read_map

MAPS = ["grids/Berlin_0_512.map", "grids/den520d.map", "grids/BigGameHunters.map"]
TILE_SIDES = (32, 48)  # in cells; Recast's own sample uses 48
BOXES, BOX_SIDE, RADIUS = 200, 2, 0.4
MANY_EDITS, STANDING = 10_000, 200


@functools.cache
def tile_cache():
    built, source = ROOT / "build" / "tile_cache.so", ROOT / "benchmarks" / "tile_cache.cpp"
    built.parent.mkdir(exist_ok=True)
    flags = ["-O3", "-shared", "-fPIC", "-I/usr/include/recastnavigation"]
    libraries = ["-lDetourTileCache", "-lDetour", "-lRecast"]
    subprocess.run(["c++", *flags, source, "-o", built, *libraries], check=True)
    loaded = ctypes.CDLL(str(built))
    loaded.open_tiles.restype, loaded.add_and_remove.restype = ctypes.c_void_p, ctypes.c_bool
    return loaded


def detour_edits(cells, side, boxes):
    cells, corners = np.ascontiguousarray(cells, np.uint8), shapely.bounds(boxes).astype(np.float32)
    peer = ctypes.c_void_p(tile_cache().open_tiles(pointer(cells), *cells.shape[::-1], side))

    def edit():
        if not (peer and tile_cache().add_and_remove(peer, pointer(corners), len(corners))):
            raise RuntimeError("Detour's tile cache failed")

    return edit


def cells_of(name):
    return read_map(data_file(name).read_text())


def mesh_of(cells):
    return navkit.NavMesh.from_grid(navkit.Grid(cells))


def boxes_on(map, count, seed=1):
    x, y = map.random_points(count, seed=seed).T - BOX_SIDE / 2
    return shapely.box(x, y, x + BOX_SIDE, y + BOX_SIDE)


def own_edits(map, boxes):
    """Regions are kept up for a point and for one radius, as they are once both are asked for."""

    def edit():
        for box in boxes:
            map.add_obstacle(box).remove()

    map.add_obstacle(boxes[0]).remove()
    connected_pairs(map, 1), connected_pairs(map, 1, RADIUS)
    return edit


def toggles(map, boxes):
    doors = [map.add_obstacle(box, enabled=False) for box in boxes]

    def toggle():
        for door in doors:
            door.enabled = True
            door.enabled = False

    return toggle


def microseconds_each(*actions):
    return best_of(3, *actions) * 1e6 / (2 * BOXES)


def beside_detour(name):
    cells = cells_of(name)
    mesh = mesh_of(cells)
    boxes = boxes_on(mesh, BOXES)
    peers = [detour_edits(cells, side, boxes) for side in TILE_SIDES]
    *theirs, own, door = microseconds_each(*peers, own_edits(mesh, boxes), toggles(mesh, boxes))
    ours = (f"{time:.0f} ({min(theirs) / time:.1f}x)" for time in (own, door))
    return [data_file(name).stem, *(f"{time:.0f}" for time in theirs), *ours]


def growth(kind, make):
    """The larger map is the smaller one laid out four by four, with the same boxes."""
    cells = cells_of(MAPS[0])
    maps = make(cells), make(np.tile(cells, (4, 4)))
    boxes = boxes_on(maps[0], BOXES)
    small, large = microseconds_each(*(own_edits(map, boxes) for map in maps))
    return [kind, f"{small:.0f}", f"{large:.0f}", f"{large / small:.2f}x"]


def churn(map, boxes):
    """Each step is one edit: a box is added, or the oldest is removed."""
    standing = []
    for box in boxes:
        standing.append(map.add_obstacle(box))
        yield
        if len(standing) > STANDING:
            standing.pop(0).remove()
            yield


def after_many_edits(name):
    cells = cells_of(name)
    mesh = mesh_of(cells)
    edits, held = churn(mesh, boxes_on(mesh, MANY_EDITS)), []
    tracemalloc.start()
    for count in range(1, MANY_EDITS + 1):
        next(edits)
        if count % (MANY_EDITS // 2) == 0:
            held.append(tracemalloc.get_traced_memory()[0] / 1024)
    tracemalloc.stop()
    floor = mesh_of(cells)
    ground = shapely.coverage_union_all(shapely.polygons(floor.vertices[floor.faces]))
    fresh = navkit.NavMesh.from_polygons(ground, [obstacle.shape for obstacle in mesh.obstacles])
    starts, goals = np.array(connected_pairs(fresh, 1000)).transpose(1, 0, 2)
    searches = [functools.partial(one.find_paths, starts, goals) for one in (mesh, fresh)]
    edited, built = best_of(3, *searches)
    are_alike = np.allclose(searches[0]().lengths, searches[1]().lengths, rtol=1e-9)
    return [
        data_file(name).stem,
        are_alike and np.isclose(mesh.area, fresh.area, rtol=1e-9),
        f"{len(mesh.faces) / len(fresh.faces):.2f}x",
        f"{edited / built:.2f}x",
        " / ".join(f"{size:,.0f}" for size in held),
    ]


def run():
    kinds = {"mesh": mesh_of, "grid": navkit.Grid}
    print_table(
        f"Adding or removing a box {BOX_SIDE} cells wide: µs, and the lead over the faster tiling",
        ["Map", *(f"Detour, tiles of {side}" for side in TILE_SIDES), "navkit", "Toggling it"],
        [beside_detour(name) for name in MAPS],
    )
    print_table(
        "The same edits on Berlin_0_512, and on sixteen of it: µs",
        ["Kind", "One", "Sixteen", "Growth"],
        [growth(*kind) for kind in kinds.items()],
    )
    print_table(
        f"A mesh after {MANY_EDITS:,} edits, over a fresh build of the same ground",
        ["Map", "Same lengths and area", "Faces", "Query time", "KiB held, half way / at the end"],
        [after_many_edits(name) for name in MAPS],
    )
