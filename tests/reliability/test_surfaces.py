"""Fields, paths and bodies on random piles of floors and ramps, against each other."""

import math
import pickle

import numpy as np
import pytest
import shapely

import navkit
from navkit import NavMesh
from tests.reliability.effort import seeds
from tests.surfaces import gaps_to, mesh_of, samples_of, slab, spiral


def pile(rng):
    """Slabs on a lattice, which join, overhang and sink through each other."""
    triangles = slab(0, 0, 12, 12)
    for _ in range(rng.integers(2, 9)):
        (x, y), (width, depth) = rng.integers(0, 6, 2) * 2, rng.integers(1, 4, 2) * 2
        low, high = rng.choice([(0, 2), (2, 0), (2, 2), (2, 4), (4, 2), (4, 4)])
        piece = np.array(slab(x, y, x + width, y + depth, low, high), float)
        triangles += list(piece[..., [1, 0, 2]] if rng.random() < 0.5 else piece)
    return triangles


def hills(rng):
    """The steepest faces are left out, and leave holes and pinches."""
    points = np.stack([*np.indices((9, 9)), rng.normal(0, 0.5, (9, 9))], axis=-1)
    points[..., :2] += rng.uniform(-0.3, 0.3, (9, 9, 2)) * rng.integers(2)
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)


def shards(rng):
    corners = rng.uniform(0, 1, (rng.integers(3, 14), 3, 3)) * (6, 6, 1)
    return [*slab(0, 0, 6, 6, 0.3), *corners]


def tower(rng):
    ramp = spiral(rng.integers(1, 4), rng.integers(5, 14), rng.uniform(0.05, 2))
    return [*ramp, *slab(-5, -5, 5, 5, rng.choice([0, 1]))]


KINDS = (pile, hills, shards, tower)


def random_surface(seed):
    triangles = KINDS[seed % len(KINDS)](np.random.default_rng(seed))
    return triangles, mesh_of(triangles, max_slope=60, max_step=0)


@seeds(2 * len(KINDS))
def test_a_surface_whose_seams_are_closed_loads_again(seed):
    triangles, plain = random_surface(seed)
    for options in ({}, {"max_step": 0.3}):
        mesh = pickle.loads(pickle.dumps(mesh_of(triangles, **options)))
        starts, goals = mesh.random_points(20, seed=seed).reshape(2, -1, 3)
        assert all(path.is_valid for path in mesh.find_paths(starts, goals) if path)
        assert all(mesh.heights_at(point[:2]) for point in plain.random_points(20, seed=seed))


@seeds(2 * len(KINDS))
def test_a_field_knows_what_a_path_costs(seed, record_property):
    _, mesh = random_surface(seed)
    points = mesh.random_points(150, seed=seed)
    for goal in points[:6]:
        paths = mesh.find_paths(points, np.tile(goal, (len(points), 1)), algorithm="exact")
        costs = [path.cost for path in paths]
        distances = mesh.flow_field(goal).distances(points)
        assert distances == pytest.approx(costs, rel=0.03, abs=1e-6)
        assert (distances >= np.multiply(costs, 1 - 1e-6)).all()
        record_property("queries", len(points))


@seeds(2 * len(KINDS), hard=(87, 127, 151, 626))
def test_paths_and_slides_keep_to_the_surface_and_off_its_edges(seed):
    (triangles, mesh), radius = random_surface(seed), 0.2
    starts, goals = mesh.random_points(60, radius=radius, seed=seed).reshape(2, -1, 3)
    for path in filter(None, mesh.find_paths(starts, goals, radius=radius)):
        samples = samples_of(path.points)
        assert gaps_to(triangles, samples).max() < 1e-2
        assert min(map(mesh.wall_distance, samples)) > 0.98 * radius
    for start, goal in zip(starts, goals, strict=True):
        assert mesh.contains(mesh.slide(start, goal, radius=radius), radius=0.99 * radius)


@seeds(2 * len(KINDS), hard=(151,))
def test_a_sweep_stops_where_the_body_first_touches_its_own_floors_wall(seed):
    (_, mesh), rng = random_surface(seed), np.random.default_rng(seed)
    for radius in (0.2, 0.6):
        ends = mesh.random_points(80, radius=radius, seed=seed).reshape(-1, 2, 3)
        for start, goal in ends:
            goal = start + (goal - start) * rng.choice([0.2, 1, 3])
            hit = mesh.raycast(start, goal, radius=radius)
            stop = goal if hit is None else hit.point
            if hit is not None and hit.fraction < 1:
                assert mesh.wall_distance(stop) == pytest.approx(radius, abs=1e-6)
            else:  # a point gets just as far, and to the same floor
                assert (mesh.raycast(start, goal) is None) == (hit is None)
            for share in np.linspace(0.1, 1, 6):
                passed = mesh.slide(start, start + (stop - start) * share)
                assert mesh.wall_distance(passed) > radius - 1e-6


@seeds(len(KINDS), hard=(1215, 1310))
def test_the_nearest_wall_is_the_nearest_that_a_point_can_walk_to(seed):
    _, mesh = random_surface(seed)
    walls = mesh.walls
    lines = shapely.linestrings(walls[..., :2])
    for point in mesh.random_points(30, seed=seed):
        shares = shapely.line_locate_point(lines, shapely.Point(point[:2]), normalized=True)
        feet = walls[:, 0] + (walls[:, 1] - walls[:, 0]) * shares.clip(1e-5, 1 - 1e-5)[:, None]
        hits = filter(None, (mesh.raycast(point, 2 * foot - point) for foot in feet))
        met = [hit.point for hit in hits if hit.fraction < 1]
        # A ray only grazes a wall that points at it.
        met += [end for end in walls[:, 0] if math.dist(mesh.slide(point, end), end) < 1e-6]
        least = min(math.dist(point[:2], place[:2]) for place in met)
        assert mesh.wall_distance(point) == pytest.approx(least, abs=1e-3)


@seeds(2 * len(KINDS), hard=(3194,))
def test_an_edited_surface_loads_again(seed, tmp_path):
    (_, mesh), rng = random_surface(seed), np.random.default_rng(seed)
    for x, y, z in mesh.random_points(4, seed=seed):
        mesh.save(tmp_path / "map")
        assert NavMesh.load(tmp_path / "map").area == pytest.approx(mesh.area)
        x, y = np.round((x, y), rng.choice([0, 9]))
        mesh.add_obstacle(navkit.rect(x, y, 1, 1), elevation=rng.choice([z, None]))
