"""Paths over mud and roads beside Detour, which has the same costs; and the gameplay queries."""

import functools

import numpy as np

import navkit
from benchmarks.areas import CHEAP_WOOD, MUD, RADIUS, ROADS, Ground, patches, roads
from benchmarks.common import best_of, connected_pairs, data_file, print_table, seconds
from benchmarks.paths import MAPS, ask
from benchmarks.sweep.town import Town

SEED = 20  # of the areas and the paths' ends
TOWNS = (500, 5000)
MAX_ROUNDS = 20  # of asking all the pairs, for landmarks to be paid for


def grounds():
    for path in map(data_file, MAPS[:6]):
        load = functools.partial(navkit.NavMesh.load, path)
        for title, costs in (("mud", MUD), ("some at 0.5", CHEAP_WOOD)):
            yield f"{path.stem}, {title}", Ground(load, patches(load(), SEED), costs, SEED + 1)
    for buildings in TOWNS:
        town = Town(buildings, 0)
        layouts = {
            "mud": (patches(town.mesh, SEED), MUD),
            "straight roads": (roads(town.side, SEED, False), ROADS),
            "slanting roads": (roads(town.side, SEED, True), ROADS),
        }
        for title, layout in layouts.items():
            yield f"Town of {buildings}, {title}", Ground(town.new_mesh, *layout, SEED + 1)


def paying(mesh, ground, world):
    """Ask with `costs` until the searches get shorter. Returns how many that took, or "never"."""
    probe = max(ground.pairs, key=lambda pair: np.hypot(*np.subtract(*pair)))
    first = mesh.find_path(*probe, costs=ground.costs).expanded
    for count, pair in enumerate(ground.pairs * MAX_ROUNDS):
        mesh.find_path(*pair, costs=ground.costs)
        world.tick(np.inf, dt=0)
        if count % 10 == 0 and mesh.find_path(*probe, costs=ground.costs).expanded != first:
            return count + count // 10
    return "never"


def costs_rows(ground):
    """The row for later queries, and the row for the first."""
    pairs, costs = ground.pairs, np.array([1, *ground.costs.values()])
    own, given = ground.mesh(), ground.mesh(is_priced=False)
    making = seconds(lambda: navkit.World(own))
    firsts = [
        np.median([seconds(functools.partial(ask, mesh, [pair], **options)) for pair in pairs[:3]])
        for mesh, options in [
            (own, {}),
            (own, {"radius": RADIUS}),
            (ground.mesh(is_priced=False), {"costs": ground.costs}),
        ]
    ]
    world = navkit.World(given)  # until it ticks by the clock, queries pay for nothing
    [unguided] = best_of(2, lambda: ask(given, pairs, costs=ground.costs))
    count, packed = paying(given, ground, world), ground.detour.pack(pairs)
    peer, scaled, *ours = best_of(
        3,
        lambda: ground.detour.lengths(packed, costs),
        lambda: ground.detour.lengths(packed, costs / costs.min()),
        lambda: ask(own, pairs),
        lambda: ask(own, pairs, radius=RADIUS),
        lambda: ask(given, pairs, costs=ground.costs),
    )
    each = 1e6 / len(pairs)
    later = [f"{peer * each:.0f}", f"{scaled * each:.0f}"]
    later += [f"{time * each:.0f} ({peer / time:.2f}x)" for time in [*ours, unguided]]
    return later, [*(f"{time * 1e3:.1f}" for time in [*firsts, making]), count]


def gameplay_rows():
    mesh = navkit.NavMesh.load(data_file("grids/Berlin_0_512.map"))
    pairs = connected_pairs(mesh, 50)
    places = mesh.random_points(1000, seed=2)
    calls = {
        "find_path": mesh.find_path,
        "find_nearest of 10": lambda start, _: mesh.find_nearest(start, places[:10]),
        "find_nearest of 1,000": lambda start, _: mesh.find_nearest(start, places),
        "walking_distances of 1,000, within 50": lambda start, _: mesh.walking_distances(
            start, places, within=50
        ),
        "flee_point from 3": lambda start, _: mesh.flee_point(start, places[:3], 30),
        "wall_distance": lambda start, _: mesh.wall_distance(start),
    }

    def row(name, call):
        [taken] = best_of(3, lambda: [call(*pair) for pair in pairs])
        return [name, f"{taken / len(pairs) * 1e6:.1f}"]

    rows = [row(*item) for item in calls.items()]
    for start, end in places[:100].reshape(-1, 2, 2):
        mesh.add_link(start, end, cost=100)
    return [*rows, row("find_path with 50 teleporters", mesh.find_path)]


def run():
    results = {name: costs_rows(ground) for name, ground in grounds()}
    print_table(
        "Paths with costs: µs a query",
        [
            "Ground",
            "Detour",
            "Detour, least cost 1",
            "navkit",
            f"Radius {RADIUS}",
            "By `costs=`",
            "Before its landmarks",
        ],
        [[name, *later] for name, (later, _) in results.items()],
    )
    print_table(
        "The first paths with costs: ms",
        [
            "Ground",
            "With a World",
            f"Radius {RADIUS}",
            "No World, by `costs=`",
            "Making a World",
            "Queries until `costs=` has landmarks",
        ],
        [[name, *first] for name, (_, first) in results.items()],
    )
    print_table("Gameplay queries on Berlin_0_512: µs", ["Call", "navkit"], gameplay_rows())
