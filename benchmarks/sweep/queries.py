"""What a map is asked."""

import math

import numpy as np
import shapely
import skfmm
from scipy.ndimage import map_coordinates

import navkit
from benchmarks import detour
from benchmarks.families import lifted
from benchmarks.grids import cell_pairs, w9
from benchmarks.sweep.town import PAIRS, RADIUS, WIDE_RADIUS, Case, drain, each


def calling(map, pairs, **options):
    return lambda: [map.find_path(start, goal, **options).points for start, goal in pairs]


def batching(map, pairs):
    starts, goals = np.array(pairs, float).transpose(1, 0, 2)
    return lambda: [path.points for path in map.find_paths(starts, goals)]


def requesting(map, pairs):
    world = navkit.World(map)

    def ask():
        jobs = [world.request_path(start, goal) for start, goal in pairs]
        drain(world)
        return [job.result().points for job in jobs]

    return ask


def by_each_interface(kind, map, pairs, peer):
    yield Case(f"{kind}: find_path", len(pairs), calling(map, pairs), *peer)
    yield Case(f"{kind}: find_paths", len(pairs), batching(map, pairs), *peer)
    yield Case(f"{kind}: request_path and tick", len(pairs), requesting(map, pairs), *peer)


def with_mud(town):
    """A mesh with a fifth of its ground dear, and Detour with the same."""
    mesh, (vertices, faces) = town.new_mesh(), town.faces
    patches = [navkit.circle(at, town.side / 16, sides=8) for at in town.anywhere[:20]]
    mesh.add_area(patches, "mud", cost=3)
    middles = np.array([vertices[face].mean(axis=0) for face in faces])
    peer = detour.Detour(
        vertices, faces, shapely.contains_xy(shapely.union_all(patches), *middles.T)
    )
    packed = peer.pack(town.pairs)
    return mesh, lambda: peer.lengths(packed, [1, 3])


def mesh_routes(town):
    mesh, pairs, peer = town.mesh, town.pairs, ("Detour", town.by_detour(town.pairs))
    yield from by_each_interface("Mesh", mesh, pairs, peer)
    yield Case('Mesh: "astar"', PAIRS, calling(mesh, pairs, algorithm="astar"), *peer)
    yield Case("Mesh: with a radius", PAIRS, calling(mesh, pairs, radius=RADIUS), *peer)
    steps = [(start, mesh.slide(start, (start[0] + 9, start[1] + 7))) for start, _ in pairs]
    yield Case("Mesh: a short way", PAIRS, calling(mesh, steps), "Detour", town.by_detour(steps))
    muddy, with_costs = with_mud(town)
    yield Case("Mesh: with costs", PAIRS, calling(muddy, pairs), "Detour", with_costs)
    banned = calling(muddy, pairs, costs={"mud": math.inf})
    yield Case("Mesh: with a ban", PAIRS, banned, "Detour", with_costs)
    linked = town.new_mesh()
    for start, end in linked.random_points(20, seed=3).reshape(-1, 2, 2):
        linked.add_link(start, end)
    yield Case("Mesh: with ten links", PAIRS, calling(linked, pairs), *peer)
    hills = navkit.NavMesh.from_triangles(*town.hills(), up="z")
    yield Case("3D mesh: find_path", PAIRS, calling(hills, lifted(pairs).tolist()), *peer)


def grid_routes(town):
    grid, pairs = town.grid, cell_pairs(town.grid, PAIRS // 5)
    peer = "w9", w9(town.cells, pairs)
    yield from by_each_interface("Grid", grid, pairs, peer)
    yield Case("Grid: smoothed", len(pairs), calling(grid, pairs, smooth=True), *peer)
    yield Case('Grid: "theta"', len(pairs), calling(grid, pairs, algorithm="theta"), *peer)
    yield Case("Grid: a wide body", len(pairs), calling(grid, pairs, radius=WIDE_RADIUS), *peer)


def fields(town):
    goal = town.pairs[0][0]
    level = np.ma.MaskedArray(np.ones(town.cells.shape), ~town.cells)
    level[int(goal[1]), int(goal[0])] = 0
    peer = "scikit-fmm", lambda: skfmm.distance(level, order=1)
    table, points = skfmm.distance(level, order=1).filled(0), town.anywhere
    singly = [(table, [[y], [x]]) for x, y in points.tolist()]
    rows = [(point,) for point in points.tolist()]
    for kind, map in ("Mesh", town.mesh), ("Grid", town.grid):
        world, field = navkit.World(map), map.flow_field(goal)
        goals = iter(map.random_points(200, seed=4).tolist())

        def request(world=world, goals=goals):
            world.request_flow_field(next(goals))
            drain(world)

        yield Case(f"{kind}: flow_field", 1, lambda map=map: map.flow_field(goal), *peer)
        yield Case(f"{kind}: request_flow_field and tick", 1, request, *peer)
        yield Case(
            f"{kind}: field.direction",
            len(rows),
            each(field.direction, rows),
            "SciPy",
            each(map_coordinates, singly, order=1),
        )
        yield Case(
            f"{kind}: field.directions",
            len(points),
            each(field.directions, [(points,)]),
            "SciPy",
            each(map_coordinates, [(table, points.T[::-1])] * 2, order=1),
        )


def routes(town):
    yield from mesh_routes(town)
    yield from grid_routes(town)
    yield from fields(town)


def by_shapely(town):
    """The nearest thing to each of navkit's probes."""
    ground, walls = town.ground, shapely.linestrings(town.mesh.walls)
    tree = shapely.STRtree(walls)

    def nearest(point):
        point = shapely.Point(point)
        return ground.covers(point) or shapely.shortest_line(point, walls[tree.nearest(point)])

    def sample(count):
        points = np.random.default_rng(1).uniform(0, town.side, (count * 4 // 3, 2))
        return points[shapely.contains_xy(ground, *points.T)]

    return {
        "contains": lambda point: shapely.contains_xy(ground, *point),
        "nearest": nearest,
        "wall_distance": lambda point: tree.query_nearest(shapely.Point(point), None, True),
        "raycast": lambda *ends: ground.covers(shapely.LineString(ends)),
        "sample": sample,
    }


def probes(town):
    peer, pairs = by_shapely(town), town.pairs
    points = [(point,) for point in town.anywhere[:200].tolist()]
    steps = [(start, (start[0] + 3, start[1] + 2)) for start, _ in pairs]
    start, goals = pairs[0][0], [goal for _, goal in pairs]
    to_each = "Detour, to each", town.by_detour([(start, goal) for goal in goals])
    for kind, map in ("Mesh", town.mesh), ("Grid", town.grid):
        for name, like, items, options in [
            ("contains", "contains", points, {}),
            ("nearest", "nearest", points, {"radius": RADIUS}),
            ("wall_distance", "wall_distance", points, {}),
            ("raycast", "raycast", pairs, {}),
            ("slide", "raycast", steps, {"radius": RADIUS}),
        ]:
            ours = each(getattr(map, name), items, **options)
            yield Case(f"{kind}: {name}", len(items), ours, "shapely", each(peer[like], items))
        sampling = each(map.random_points, [(1000,)]), "shapely", each(peer["sample"], [(1000,)])
        yield Case(f"{kind}: random_points", 1000, *sampling)
        reaching = each(map.reachable, pairs, radius=RADIUS)
        yield Case(f"{kind}: reachable", PAIRS, reaching, "Detour", town.by_detour(pairs))
        for name in "find_nearest", "walking_distances":
            asking = each(getattr(map, name), [(start, goals)])
            yield Case(f"{kind}: {name} of {PAIRS}", 1, asking, *to_each)
        fleeing = each(map.flee_point, [(start, [steps[0][1]], 20)])
        yield Case(f"{kind}: flee_point", 1, fleeing, *to_each)
