"""Paths over areas and links, and the gameplay queries. Detour has the same costs."""

import math

import numpy as np
import shapely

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
from benchmarks.paths import MAPS, RADIUS, ask

COSTS = {"mud": 4, "wood": 2}
PATCHES = 20  # together a fifth of the ground


def with_patches(path):
    """The mesh, and Detour with each face in the area that holds its middle."""
    mesh = navkit.NavMesh.load(path)
    vertices, faces = detour.faces_of(path, mesh)
    middles = np.array([vertices[face].mean(axis=0) for face in faces])
    numbers = np.zeros(len(faces))
    for index, center in enumerate(mesh.random_points(PATCHES, seed=5)):
        patch = navkit.circle(center, math.sqrt(mesh.area / 250), sides=8)
        name = list(COSTS)[index % 2]
        mesh.add_area(patch, name, cost=COSTS[name])
        numbers[shapely.contains_xy(patch, *middles.T)] = 1 + index % 2
    return mesh, detour.Detour(vertices, faces, numbers)


def costs_row(path):
    mesh, peer = with_patches(path)
    pairs = connected_pairs(navkit.NavMesh.load(path), 100, RADIUS)
    packed = peer.pack(pairs)
    charting = seconds(lambda: ask(mesh, pairs[:1]))
    forbidding = seconds(lambda: ask(mesh, pairs[:1], costs={"mud": math.inf, "wood": 1}))
    guiding = seconds(lambda: navkit.World(mesh))
    times = best_of(
        3,
        lambda: peer.lengths(packed, [1, *COSTS.values()]),
        lambda: ask(mesh, pairs),
        lambda: ask(mesh, pairs, radius=RADIUS),
        lambda: ask(mesh, pairs, costs={"wood": 0.5}),
    )
    return [*(times / len(pairs) * 1e6), charting * 1e3, forbidding * 1e3, guiding * 1e3]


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
    results = {path.stem: costs_row(path) for path in map(data_file, MAPS[:6])}
    rows = [
        [name, f"{row[0]:.0f}", f"{row[1]:.0f} ({row[0] / row[1]:.2f}x)"]
        + [f"{value:.0f}" for value in row[2:]]
        for name, row in results.items()
    ]
    mean = geometric_mean([row[0] / row[1] for row in results.values()])
    print_table(
        "Paths with costs: µs a query, and ms for the first",
        [
            "Map",
            "Detour",
            "navkit",
            f"Radius {RADIUS}",
            "A cost of 0.5",
            "First",
            "First with a ban",
            "Making a World",
        ],
        [*rows, ["geometric mean", "", f"{mean:.2f}x", "", "", "", "", ""]],
    )
    print_table("Gameplay queries on Berlin_0_512: µs", ["Call", "navkit"], gameplay_rows())
