import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import InputError
from tests.scenes import random_scene, shortest_lengths
from tests.shapes import FENCE, GATE, R, box_less

approx = pytest.approx
scenes = given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 0.5]) | st.floats(0.02, 1))


def points_around(scene, seed, count=25):
    low, high = np.reshape(scene.mesh.bounds, (2, 2))
    return low + np.random.default_rng(seed).uniform(-0.1, 1.1, (count, 2)) * (high - low)


def test_contains():
    mesh = box_less(R(4, 4, 6, 6))
    assert [mesh.contains(p) for p in [(0, 0), (4, 5), (5, 5), (-1e-6, 5)]] == [
        True,
        True,
        False,
        False,
    ]
    assert [mesh.contains((3, 5), radius=r) for r in (0.9, 1, 1.001)] == [True, True, False]


def test_nearest():
    mesh = box_less(*GATE)
    assert mesh.nearest((1, 1)) == (1, 1)
    assert mesh.nearest((4.5, 2)) == approx((4, 2))
    assert mesh.nearest((-1e9, -1e9), radius=1) == approx((1, 1))
    assert mesh.nearest((5, 5.2), radius=0.5) == approx((5, 5))
    assert mesh.nearest((1, 1), radius=5) is None


@scenes
def test_nearest_is_as_near_as_the_erosion(seed, placed, radius):
    scene = random_scene(seed, placed=placed)
    radius, slack = radius * scene.scale, 1e-5 * scene.scale
    strict = scene.eroded(1.002 * radius + slack / 10)
    for point in [] if strict.is_empty else points_around(scene, seed):
        found = shapely.Point(scene.mesh.nearest(point, radius=radius))
        assert scene.ground.distance(found) <= slack
        assert scene.walls.distance(found) >= radius - slack
        assert found.distance(shapely.Point(point)) <= strict.distance(shapely.Point(point)) + slack


@scenes
def test_queries_agree_with_each_other(seed, placed, radius):
    scene = random_scene(seed, placed=placed)
    mesh, radius = scene.mesh, radius * scene.scale
    targets = points_around(scene, seed)
    if mesh.nearest(targets[0], radius=radius) is None:
        return
    for start, target in zip(
        mesh.random_points(25, radius=radius, seed=seed), targets, strict=True
    ):
        slid = mesh.slide(start, target, radius=radius)
        assert mesh.reachable(start, slid, radius=radius)
        for point in (tuple(start), slid, mesh.nearest(target, radius=radius)):
            assert mesh.contains(point, radius=radius)
            assert mesh.find_path(point, target, radius=radius, partial=True).points[0] == point


@scenes
def test_raycast_stops_at_the_first_wall(seed, placed, radius):
    scene = random_scene(seed, placed=placed)
    mesh, radius, slack = scene.mesh, radius * scene.scale, 1e-5 * scene.scale
    targets = points_around(scene, seed)
    if mesh.nearest(targets[0], radius=radius) is None:
        return
    for start, target in zip(
        mesh.random_points(25, radius=radius, seed=seed), targets, strict=True
    ):
        hit = mesh.raycast(start, target, radius=radius)
        free = start + (target - start) * (1 if hit is None else hit.fraction * (1 - 1e-6))
        assert scene.walls.distance(shapely.LineString([start, free])) > max(radius - slack, 0)
        if hit:
            touched = shapely.Point(np.array(hit.point) - radius * np.array(hit.normal))
            assert scene.walls.distance(touched) <= slack


def test_raycast():
    mesh = box_less(R(4, 4, 6, 6), R(6, 6, 8, 8))
    assert mesh.raycast((0, 5), (10, 5)) == ((4, 5), (-1, 0), 0.4)
    assert mesh.raycast((1, 5), (11, 5), radius=1) == ((3, 5), (-1, 0), 0.2)
    assert mesh.raycast((0, 4), (10, 4)) is None
    assert mesh.raycast((1, 3), (9, 3), radius=1) is None
    assert mesh.raycast((5, 7), (7, 5)).point == approx((6, 6), abs=1e-6)
    assert mesh.raycast((5, 5), (1, 1)).fraction == 0


def test_sliding_does_not_catch_on_inner_edges():
    assert box_less().slide((1, 1), (9, 9)) == (9, 9)
    assert box_less().slide((5, 9), (7, 11)) == approx((7, 10))
    assert box_less().slide((5, 8), (20, 15), radius=1) == approx((9, 9))


def test_no_slipping_through_a_thin_wall():
    mesh, point = box_less(FENCE), (4, 1)
    for _ in range(10):
        point = mesh.slide(point, (point[0] + 1, point[1]))
        assert 5 - 1e-6 < point[0] < 5


def test_random_points_are_even_and_repeatable():
    mesh = box_less(R(0, 0, 8, 8))
    points = mesh.random_points(9000, seed=1)
    assert (points[:, 0] < 8).mean() == approx(16 / 36, abs=0.02)
    assert (points == mesh.random_points(9000, seed=1)).all()
    assert mesh.random_points(0).shape == (0, 2)


def test_random_points_where_a_body_only_just_fits():
    assert box_less().random_points(3, radius=5, seed=1) == approx(np.full((3, 2), 5))
    with pytest.raises(InputError, match="fits nowhere"):
        box_less().random_points(3, radius=5.1)


@given(st.integers(0, 10**6), st.booleans())
def test_wall_distance_is_shapelys(seed, placed):
    scene = random_scene(seed, placed=placed)
    points = points_around(scene, seed)
    expected = shapely.distance(shapely.points(points), scene.walls) * shapely.contains_xy(
        scene.ground, *points.T
    )
    assert list(map(scene.mesh.wall_distance, points)) == approx(expected, abs=1e-6 * scene.scale)


def test_point_along_a_path():
    mesh = box_less(R(4, 0, 6, 5))
    path = mesh.find_path((1, 1), (9, 1))
    assert [path.point_at(distance) for distance in (0, 2.5, 6, 99)] == [
        (1, 1),
        (2.5, 3),
        (5, 5),
        (9, 1),
    ]
    assert mesh.find_path((1, 1), (5, 1)).point_at(1) is None


@pytest.mark.parametrize("seed", range(5))
def test_walking_distances_against_a_visibility_graph(seed):
    scene = random_scene(seed)
    start, *points = scene.mesh.random_points(21, radius=1e-3, seed=seed)
    expected = shortest_lengths(scene.eroded(1e-6, 1), np.tile(start, (20, 1)), np.array(points))
    assert scene.mesh.walking_distances(start, points) == approx(expected, abs=1e-4)
    expected[expected > 9] = np.inf
    assert scene.mesh.walking_distances(start, points, within=9) == approx(expected, abs=1e-4)


def test_walking_distances_at_the_edges():
    mesh = box_less(FENCE)
    assert mesh.walking_distances((1, 1), [(1, 1), (4, 5), (20, 1)], within=5).tolist() == [
        0,
        5,
        np.inf,
    ]
    assert mesh.walking_distances((-1, 1), [(1, 1)]).tolist() == [np.inf]


def test_fleeing():
    mesh = box_less(FENCE)
    assert mesh.flee_point((2, 4), [(2, 1)], 3) == approx((2, 7), abs=0.5)
    # Behind the fence is nearer as the crow flies, but further on foot.
    assert mesh.flee_point((4, 8), [(4, 5)], 8)[0] > 5
    # Cornered, it does not run past the threat.
    assert mesh.flee_point((1, 1), [(2, 4)], 20)[1] < 4
    assert mesh.flee_point((-1, 1), [(2, 4)], 3) is None
