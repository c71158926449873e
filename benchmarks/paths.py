"""Path queries beside Detour: one thread, called from Python, with `.points` read."""

import tracemalloc

import numpy as np

import navkit
from benchmarks import detour
from benchmarks.common import (
    best_of,
    connected_pairs,
    data_file,
    geometric_mean,
    print_table,
    seconds,
)

QUERIES = 200
RADIUS = 0.4
MAPS = [
    "meshes/scene_mp_2p_01.mesh",
    "meshes/aurora-merged.mesh",
    "grids/den520d.map",
    "grids/Berlin_0_512.map",
    "grids/brc202d.map",
    "grids/BigGameHunters.map",
    "grids/16room_000.map",
    "grids/maze512-8-0.map",
]


def ask(mesh, pairs, **options):
    for start, goal in pairs:
        _ = mesh.find_path(start, goal, **options).points


def prepared_copy(path):
    """The mesh, the seconds that preparing took, and the bytes that it keeps for each face."""
    mesh = navkit.NavMesh.load(path)
    tracemalloc.start()
    taken = seconds(mesh.prepare)
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return mesh, taken, size / len(mesh.faces)


def measure(path):
    mesh = navkit.NavMesh.load(path)
    pairs = connected_pairs(mesh, QUERIES, RADIUS)
    first = seconds(lambda: ask(mesh, pairs[:1]))
    peer = detour.Detour(*detour.faces_of(path, mesh))
    packed = peer.pack(pairs)
    starts, goals = np.array(pairs).transpose(1, 0, 2)
    many = np.tile(starts, (10, 1)), np.tile(goals, (10, 1))
    *times, one_worker, two_workers = best_of(
        7,
        lambda: peer.lengths(packed),
        lambda: ask(mesh, pairs, algorithm="astar"),
        lambda: ask(mesh, pairs),
        lambda: ask(mesh, pairs, radius=RADIUS),
        lambda: mesh.find_paths(*many),
        lambda: mesh.find_paths(*many, workers=2),
    )
    shortest = mesh.find_paths(starts, goals).lengths
    prepared, preparing, size = prepared_copy(path)
    beside, looking_up = best_of(7, lambda: peer.lengths(packed), lambda: ask(prepared, pairs))
    return {
        "prepared": (looking_up / len(pairs) * 1e6, beside / looking_up),
        "preparing": (preparing, preparing / beside * len(pairs), size),
        "times": np.array(times) / len(pairs) * 1e6,
        "first": first * 1e6,
        "batch": one_worker / len(many[0]) * 1e6,
        "scaling": one_worker / two_workers,
        "detour": peer.lengths(packed) / shortest,
        "astar": mesh.find_paths(starts, goals, algorithm="astar").lengths / shortest,
    }


def run():
    results = {path.stem: measure(path) for path in map(data_file, MAPS)}
    speed, rest, ratios = [], [], []
    for name, result in results.items():
        peer, astar, exact, wide = result["times"]
        ratios.append((peer / astar, peer / exact, peer / wide))
        excess = [
            f"{result[key].mean() - 1:.2%} / {result[key].max() - 1:.0%}"
            for key in ("detour", "astar")
        ]
        speed.append(
            [
                name,
                f"{peer:.0f}",
                f"{astar:.1f} ({peer / astar:.1f}x)",
                f"{exact:.1f} ({peer / exact:.1f}x)",
                f"{wide:.1f} ({peer / wide:.1f}x)",
                *excess,
            ]
        )
        rest.append(
            [
                name,
                f"{result['first']:.0f}",
                f"{result['batch']:.1f}",
                f"{result['scaling']:.2f}x",
            ]
        )
    means = [f"{geometric_mean(column):.1f}x" for column in zip(*ratios, strict=True)]
    print_table(
        "Paths: µs a query, and how much longer than the shortest (mean / worst)",
        [
            "Map",
            "Detour",
            "astar",
            "exact",
            f"Radius {RADIUS}",
            "Detour too long",
            "astar too long",
        ],
        [*speed, ["geometric mean", "", *means, "", ""]],
    )
    print_table(
        "Exact paths: µs a query",
        ["Map", "First query", "find_paths", "Two workers"],
        rest,
    )
    mean = geometric_mean([result["prepared"][1] for result in results.values()])
    prepared = [
        [
            name,
            "{:.1f} ({:.1f}x)".format(*result["prepared"]),
            "{:.2f} ({:,.0f})".format(*result["preparing"]),
            f"{result['preparing'][2] / 1000:.1f}",
        ]
        for name, result in results.items()
    ]
    print_table(
        "Exact paths after prepare()",
        ["Map", "µs a query (against Detour)", "s to prepare (Detour queries)", "KB a triangle"],
        [*prepared, ["geometric mean", f"{mean:.1f}x", "", ""]],
    )
