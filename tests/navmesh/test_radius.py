"""Bodies with a size, against shapely's erosion."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import example, given
from hypothesis import strategies as st

from navkit import NavMesh, circle, rect
from tests.scenes import Scene, part_numbers, random_scene, shortest_lengths, trace
from tests.shapes import FENCE, box_less


def check_against_erosion(scene, radius, seed, count=60):
    mesh = scene.mesh
    # Arcs are chords in an erosion, so the truth lies between these two.
    generous, strict = scene.eroded(radius * (1 - 1e-6)), scene.eroded(radius * 1.002)
    if mesh.nearest(mesh.bounds[:2], radius=radius) is None:
        assert strict.is_empty
        return
    touching = [
        mesh.nearest(point, radius=radius) for point in mesh.random_points(count, seed=seed)
    ]
    points = np.vstack([touching, mesh.random_points(count, radius=radius, seed=seed + 1)])
    starts, goals = np.random.default_rng(seed).permutation(points).reshape(2, -1, 2)
    must = (part_numbers(strict, starts) == part_numbers(strict, goals)) & (
        part_numbers(strict, starts) >= 0
    )
    may = part_numbers(generous, starts) == part_numbers(generous, goals)
    for algorithm in ("auto", "exact", "astar"):
        paths = mesh.find_paths(starts, goals, radius=radius, algorithm=algorithm)
        found = np.isfinite(paths.lengths)
        assert found[must].all()
        assert may[found].all()
        assert all(scene.walls.distance(trace(path)) >= 0.99 * radius for path in paths if path)
        assert all(path.expanded == 0 for path in paths if not path)
    assert [
        mesh.reachable(*ends, radius=radius) for ends in zip(starts, goals, strict=True)
    ] == list(found)


@given(st.integers(0, 10**6), st.booleans(), st.just(0.5) | st.floats(0.02, 2))
@example(6, False, 0.5)
@example(20161, True, 0.8867468)
def test_random_scenes(seed, placed, radius):
    scene = random_scene(seed, placed=placed)
    check_against_erosion(scene, radius * scene.scale, seed)


def scene_of(polygon):
    return Scene(
        shapely.Polygon(polygon.exterior), [shapely.Polygon(hole) for hole in polygon.interiors], []
    )


@pytest.mark.parametrize(
    "name", ["BUW", "SiB2023_entrance_jupedsim", "aknz_evac", "corner_with_shortcut"]
)
@pytest.mark.parametrize("radius", [0.2, 0.45, 0.9])
def test_floor_plans(data, name, radius):
    plan = shapely.from_wkt((data / "polygons" / "floorplans" / f"{name}.wkt").read_text())
    check_against_erosion(scene_of(shapely.get_parts(plan)[0]), radius, seed=1)


@pytest.mark.parametrize(
    "name", ["building", "dude", "hilbert", "hole-touching-outer", "touching-holes6"]
)
@pytest.mark.parametrize("share", [0.003, 0.03])
def test_published_polygons(data, name, share):
    shell, *holes = json.loads((data / "polygons" / "earcut" / f"{name}.json").read_text())
    polygon = shapely.Polygon(shell, holes)
    check_against_erosion(scene_of(polygon), share * polygon.area**0.5, seed=1)


@pytest.mark.parametrize("name", ["2p04_smoothed", "4p01_smoothed"])
def test_game_polygons(data, name):
    sections = (data / "polygons" / "ironharvest" / f"{name}.txt").read_text().split("[")[2:]
    shell, *holes = (np.array(section.split()[1:], float).reshape(-1, 2) for section in sections)
    check_against_erosion(scene_of(shapely.Polygon(shell, holes)), 0.6, seed=1)


def test_lengths_are_near_the_shortest():
    ratios = []
    for seed in range(10):
        scene = random_scene(seed, kind=("boxes", "blobs")[seed % 2])
        starts, goals = scene.mesh.random_points(40, radius=0.41, seed=seed).reshape(2, -1, 2)
        shortest = shortest_lengths(scene.eroded(0.4, 5), starts, goals)
        found = np.isfinite(shortest)
        ratios += list(
            scene.mesh.find_paths(starts[found], goals[found], radius=0.4).lengths / shortest[found]
        )
    assert np.mean(ratios) < 1.002
    assert 0.9999 < min(ratios) <= max(ratios) < 1.06


def test_auto_spares_most_of_the_search_on_open_ground():
    middles = np.random.default_rng(1).uniform(0, 600, (2000, 2))
    huts = [circle(middle, 4, sides=5) for middle in middles]
    mesh = NavMesh.from_polygons(rect(0, 0, 600, 600), huts)
    ends = mesh.random_points(200, radius=1, seed=1).reshape(2, -1, 2)
    auto, exact = (mesh.find_paths(*ends, radius=0.4, algorithm=name) for name in ("auto", "exact"))
    found = np.isfinite(exact.lengths)
    ratios = auto.lengths[found] / exact.lengths[found]
    assert ratios.mean() < 1.004
    assert ratios.max() < 1.03
    assert sum(path.expanded for path in auto) < sum(path.expanded for path in exact) / 2
    assert np.array_equal(
        mesh.find_paths(*ends).lengths, mesh.find_paths(*ends, algorithm="exact").lengths
    )


def test_half_turn_round_a_thin_wall():
    path = box_less(FENCE).find_path((4, 1), (6, 1), radius=1)
    assert path.length == pytest.approx(14 + np.pi, rel=0.002)


@pytest.mark.parametrize("side", [-1, 1])
def test_thin_wall_along_the_line_is_passed_on_its_wide_side(side):
    mesh = box_less(
        shapely.LineString([(5, 3), (5, 7)]), shapely.box(5 + 0.5 * side, 4, 5 + 5 * side, 6)
    )
    path = mesh.find_path((5, 1), (5, 9), radius=0.5)
    assert (side * (path.array[1:-1, 0] - 5) < -0.4).all()
