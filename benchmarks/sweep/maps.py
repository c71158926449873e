"""Making maps, changing them, and keeping them."""

import tempfile
from pathlib import Path

import shapely

import navkit
from benchmarks import detour
from benchmarks.grids import w9
from benchmarks.sweep.town import RADIUS, Case, each


def building(town):
    recast = "Recast", lambda: detour.build_with_recast(town.cells)
    hills = town.hills()

    def first_query():
        return town.new_mesh().find_path(*town.pairs[0], radius=RADIUS)

    yield Case("from_polygons", 1, town.new_mesh, *recast)
    yield Case("The same, and a first query", 1, first_query, *recast)
    yield Case("from_grid", 1, lambda: navkit.NavMesh.from_grid(town.grid), *recast)
    yield Case("from_triangles", 1, each(navkit.NavMesh.from_triangles, [hills], up="z"), *recast)
    yield Case("Grid", 1, lambda: navkit.Grid(town.cells), "w9", lambda: w9(town.cells, []))


def editing(town):
    start, goal = town.pairs[0]
    box = shapely.box(*start, start[0] + 2, start[1] + 2)
    near = [(start[0] - 1, start[1] - 1)] * 2
    for kind, map in ("Mesh", town.new_mesh()), ("Grid", navkit.Grid(town.cells)):
        rebuild = "Recast, anew", lambda: detour.build_with_recast(town.cells)
        for name, arguments, options in [
            ("add_obstacle", (box,), {}),
            ("add_area", (box, "mud"), {"cost": 3}),
            ("add_link", (map.nearest(start), map.nearest(goal)), {}),
        ]:

            def edit(map=map, name=name, arguments=arguments, options=options):
                handle = getattr(map, name)(*arguments, **options)
                map.find_path(*near)
                handle.remove()
                map.find_path(*near)

            yield Case(f"{kind}: {name} and remove, a query after each", 1, edit, *rebuild)
        blocking = each(map.would_block, [(box, near[0], goal)])
        yield Case(f"{kind}: would_block", 1, blocking, *rebuild)


def keeping(town, folder):
    world = town.walking()
    ticking = "A tick", lambda: world.tick(1000, dt=1 / 60)
    for kind, map, build in [
        ("Mesh", town.mesh, town.new_mesh),
        ("Grid", town.grid, lambda: navkit.Grid(town.cells)),
    ]:
        file = folder / f"{kind}.navkit"
        map.save(file)
        yield Case(f"{kind}: save", 1, each(map.save, [(file,)]), "Building it", build)
        yield Case(f"{kind}: load", 1, each(type(map).load, [(file,)]), "Building it", build)
    snapshot = world.snapshot()
    yield Case("snapshot", 1, world.snapshot, "Making the world", town.walking)
    restoring = each(navkit.World.restore, [(snapshot,)])
    yield Case("restore", 1, restoring, "Making the world", town.walking)
    yield Case("checkpoint and rollback", 1, lambda: world.rollback(world.checkpoint()), *ticking)
    yield Case("checksum", 1, world.checksum, *ticking)


def cases(town):
    yield from building(town)
    yield from editing(town)
    with tempfile.TemporaryDirectory() as folder:
        yield from keeping(town, Path(folder))
