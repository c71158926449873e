"""What links add to a path, and what a path to a thing costs."""

import time

import numpy as np

import navkit
from benchmarks.common import best_of, connected_pairs, data_file, print_table
from tests.frame_games import town_mesh

BERLIN = "grids/Berlin_0_512.map"
MAPS = {
    "Town of 500 buildings": lambda: town_mesh(np.random.default_rng(7), 460, 500),
    "Town of 5,000": lambda: town_mesh(np.random.default_rng(7), 1420, 5000),
    "Berlin, as a mesh": lambda: navkit.NavMesh.load(data_file(BERLIN)),
    "Berlin, as a grid": lambda: navkit.Grid.load(data_file(BERLIN)),
}
LINK_LENGTH = 7
PAIRS = 40


def add_links(map, count):
    """Hops in any direction, at the default cost. Returns the microseconds that each took."""
    rng, starts = np.random.default_rng(count), map.random_points(count, radius=0.4, seed=count)
    turns = rng.uniform(0, 2 * np.pi, count)
    aims = starts + LINK_LENGTH * np.column_stack([np.cos(turns), np.sin(turns)])
    ends = [map.nearest(aim, radius=0.4) for aim in aims.tolist()]
    began = time.thread_time()
    for start, end in zip(starts.tolist(), ends, strict=True):
        map.add_link(start, end)
    return 1e6 * (time.thread_time() - began) / count


def asking(query, pairs, **options):
    return lambda: [query(*pair, **options) for pair in pairs]


def link_row(name, count):
    plain, linked = MAPS[name](), MAPS[name]()
    pairs, row = connected_pairs(plain, PAIRS, 0.4), [name, f"{count:,}"]
    row.append(f"{add_links(linked, count):.0f}")
    for radius in (0.4, 0):
        maps = plain, linked
        without, among = best_of(3, *(asking(m.find_path, pairs, radius=radius) for m in maps))
        row.append(f"{1e6 * among / PAIRS:.0f} ({among / without:.1f}x)")
    (reaching,) = best_of(3, asking(linked.reachable, pairs, radius=0.4))
    return [*row, f"{1e6 * reaching / PAIRS:.1f}"]


def island_row(count):
    """A square of islands, each joined to two neighbours, and one that no link leads to."""
    side = round((count / 2) ** 0.5)
    corners = [(4 * x, 4 * y) for x in range(side) for y in range(side)]
    mesh = navkit.NavMesh.from_polygons([navkit.rect(*at, 3, 3) for at in [*corners, (-4, 0)]])
    for x, y in corners:
        if x < 4 * side - 4:
            mesh.add_link((x + 2.5, y + 1.5), (x + 4.5, y + 1.5))
        if y < 4 * side - 4:
            mesh.add_link((x + 1.5, y + 2.5), (x + 1.5, y + 4.5))
    times = best_of(
        3,
        lambda: mesh.find_path((1, 1), (21, 21), radius=0.4),
        lambda: mesh.reachable((1, 1), (21, 21), radius=0.4),
        lambda: mesh.find_path((1, 1), (-3, 1), radius=0.4),
    )
    return [f"{len(mesh.links):,}", *(f"{1e3 * each:.2f}" for each in times)]


def thing_row(name):
    map, row = MAPS[name](), [name]
    pairs = connected_pairs(map, PAIRS, 0.4)
    trips = [(start, map.add_obstacle(navkit.rect(*np.floor(end), 6, 4))) for start, end in pairs]
    for stop_distance in (0, 15):
        options = {"radius": 0.4, "stop_distance": stop_distance}
        paths = [map.find_path(*trip, **options) for trip in trips]
        found = [trip for trip, path in zip(trips, paths, strict=True) if path]
        ends = [(path.points[0], path.points[-1]) for path in paths if path]
        to_things, to_ends = best_of(
            3, asking(map.find_path, found, **options), asking(map.find_path, ends, radius=0.4)
        )
        row.append(f"{1e6 * to_things / len(found):.0f} ({to_things / to_ends:.0f}x)")
    return row


def run():
    rows = [(name, 2000) for name in MAPS] + [("Town of 5,000", 100_000)]
    print_table(
        "Among links: µs, and times a path on the same map without links",
        ["Map", "Links", "add_link", "Path, radius 0.4", "Path, radius 0", "reachable"],
        [link_row(*row) for row in rows],
    )
    print_table(
        "Islands that only links join: ms",
        ["Links", "Path over 10 links", "reachable", "Path to an island with no link"],
        [island_row(count) for count in (2000, 20_000)],
    )
    print_table(
        "To an obstacle: µs, and times a path to the point where that one ends",
        ["Map", "Touching it", "With stop_distance=15"],
        [thing_row(name) for name in MAPS],
    )
