"""`group.nearest` and `group.within` beside SciPy's k-d tree, and `raycasts` beside `raycast`."""

import numpy as np
from scipy.spatial import cKDTree

import navkit
from benchmarks.common import best_of, print_table
from benchmarks.links import MAPS

COUNTS = (100, 1000, 10_000, 50_000)
RAYS = 5000


def armies(count, layout):
    """A group, and as many points. Each agent has 100 square units, in the mean."""
    rng, side = np.random.default_rng(count), 10 * count**0.5
    places, points = rng.uniform(0, side, (2, count, 2))
    points[:, 0] += 1.5 * side * (layout == "apart")
    world = navkit.World(navkit.NavMesh.from_polygons(navkit.rect(-1, -1, 3 * side, 3 * side)))
    return world.add_agents(places, radius=0.5, max_speed=1), points, side


def ratio(count, ours, with_tree, places):
    """SciPy is given the positions as an array, and the quicker of its two ways to build."""
    repeats = range(max(1, 2000 // count))
    builds = {}, {"balanced_tree": False, "compact_nodes": False}
    peers = [lambda how=how: [with_tree(cKDTree(places, **how)) for _ in repeats] for how in builds]
    own, *theirs = best_of(3, lambda: [ours() for _ in repeats], *peers)
    return f"{1e6 * own / len(repeats):,.0f} ({min(theirs) / own:.1f}x)"


def nearest_ratio(count, layout, within):
    group, points, _ = armies(count, layout)
    return ratio(
        count,
        lambda: group.nearest(points, within=within),
        lambda tree: tree.query(points, distance_upper_bound=within),
        group.positions,
    )


def within_ratio(count):
    group, _, side = armies(count, "mixed")
    center, radius = (side / 2, side / 2), side / 4
    shape = navkit.circle(center, radius)
    return ratio(
        count,
        lambda: group.within(shape),
        lambda tree: tree.query_ball_point(center, radius),
        group.positions,
    )


def ray_row(name):
    map, row = MAPS[name](), [name]
    starts, rng = map.random_points(RAYS, radius=0.4, seed=3), np.random.default_rng(3)
    for length, radius in ((10, 0), (100, 0), (10, 0.4)):
        turns = rng.uniform(0, 2 * np.pi, RAYS)
        ends = starts + length * np.column_stack([np.cos(turns), np.sin(turns)])
        row.append(ray_ratio(map, starts, ends, radius))
    return row


def ray_ratio(map, starts, ends, radius):
    pairs = list(zip(starts.tolist(), ends.tolist(), strict=True))
    batch, loop = best_of(
        5,
        lambda: map.raycasts(starts, ends, radius=radius),
        lambda: [map.raycast(start, end, radius=radius) for start, end in pairs],
    )
    return f"{1e9 * batch / RAYS:.0f} ({loop / batch:.1f}x)"


def sight_row(name):
    map = MAPS[name]()
    places, points = (map.random_points(1000, radius=0.4, seed=seed) for seed in (1, 2))
    group = navkit.World(map).add_agents(places, radius=0.4, max_speed=1)
    times = best_of(
        3,
        lambda: group.nearest(points, within=60, visible=True),
        lambda: [map.random_points(1, near=at, within=30, radius=0.4) for at in points[:100]],
    )
    return [name, f"{1e6 * times[0]:.0f}", f"{1e6 * times[1] / 100:.0f}"]


def run():
    cases = [("mixed", np.inf), ("mixed", 30), ("apart", np.inf)]
    print_table(
        "Targeting: µs, and times as fast as cKDTree with its building",
        ["Agents", "nearest", "nearest, within=30", "nearest, armies apart", "within"],
        [
            [f"{count:,}", *(nearest_ratio(count, *case) for case in cases), within_ratio(count)]
            for count in COUNTS
        ],
    )
    print_table(
        "raycasts: ns a ray, and times as fast as a loop of raycast",
        ["Map", "10 units long", "100 long", "10 long, radius 0.4"],
        [ray_row(name) for name in MAPS],
    )
    print_table(
        "Among walls: µs",
        ["Map", "Nearest in sight, 1,000 of 1,000", "One random point within 30"],
        [sight_row(name) for name in MAPS],
    )
