"""`Group.within` and `Group.nearest`."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from navkit import InputError, NavMesh, World, circle, rect
from tests.map.test_rays_and_strolls import random_map
from tests.surfaces import HOUSE, mesh_of


def crowd_at(points, map=None):
    world = World(map or NavMesh.from_polygons(rect(-1000, -1000, 2000, 2000)))
    return world.add_agents(points, radius=0.01, max_speed=1)


@given(st.integers(0, 10**6), st.sampled_from([math.inf, 30, 2]))
def test_the_nearest_are_scipys(seed, within):
    rng = np.random.default_rng(seed)
    centers, count = rng.uniform(-500, 500, (3, 2)), rng.choice([1, 10, 500])
    places, points = rng.normal(centers[rng.integers(3, size=(2, count))], rng.choice([1, 60]))
    crowd = crowd_at(places)
    distances, rows = cKDTree(crowd.positions).query(points, distance_upper_bound=within)
    assert (crowd.nearest(points, within=within) == np.where(np.isinf(distances), -1, rows)).all()


def test_ties_go_to_the_first_row_and_the_limit_counts():
    crowd = crowd_at([(x, y) for x in range(10) for y in range(10)] + [(20, 20)] * 40)
    assert crowd.nearest([(4.5, 4.5), (23, 24), (23, 25)], within=5).tolist() == [44, 100, -1]
    crowd[44].remove()
    assert crowd.nearest([(4.5, 4.5)]).tolist() == [44]  # the rows have moved up
    assert crowd[:0].nearest([(0, 0)]).tolist() == [-1]
    assert crowd.nearest([]).shape == (0,)


@given(st.integers(0, 10**6))
def test_the_nearest_in_sight(seed):
    map, points, _ = random_map(seed)
    crowd, points = crowd_at(map.random_points(60, radius=0.02, seed=seed), map), points[60:100]
    places = crowd.positions
    distances = np.linalg.norm(points[:, None] - places, axis=2)
    fractions = map.raycasts(np.repeat(points, 60, axis=0), np.tile(places, (40, 1)))
    distances[(fractions.reshape(40, 60) < 1) | (distances > 9)] = np.inf
    expected = np.where(np.isinf(distances.min(axis=1)), -1, distances.argmin(axis=1))
    assert (crowd.nearest(points, within=9, visible=True) == expected).all()


@given(st.integers(0, 10**6))
def test_those_within_are_shapelys(seed):
    rng = np.random.default_rng(seed)
    crowd = crowd_at(rng.integers(-20, 20, (300, 2)))
    ring = circle((0, 0), 15.5, sides=80).difference(circle(rng.uniform(-5, 5, 2), 6))
    for shape in (ring, rect(*rng.integers(-9, 9, 2), 7, 5), ring.union(rect(10, 10, 9, 9))):
        is_in = shapely.intersects_xy(shape, *crowd.positions.T)
        assert list(crowd.within(shape)) == list(crowd[is_in])
    assert len(crowd.within(rect(0.5, 0.5, 0, 0))) == 0


def test_a_wall_that_waits_for_a_tick_hides_a_target():
    world = World(NavMesh.from_polygons(rect(0, 0, 20, 20)))
    crowd = world.add_agents([(8, 2), (2, 12)], radius=0.5, max_speed=1)
    world.tick(work=10, dt=0)
    world.map.add_obstacle(rect(5, 0, 1, 9))
    assert crowd.nearest([(2, 2)], visible=True).tolist() == [1]


def test_floors_are_told_apart():
    crowd = crowd_at([(5, 5, 0), (6, 5, 3), (15, 5, 3)], mesh_of(HOUSE))
    assert crowd.nearest([(5, 5, 3), (6, 5, 0)]).tolist() == [1, 0]
    assert crowd.nearest([(15, 5, 0)], visible=True).tolist() == [0]
    assert len(crowd.within(rect(4, 4, 3, 3))) == 2
    assert list(crowd.within([(4, 4, 3), (7, 4, 3), (7, 7, 3), (4, 7, 3)])) == [crowd[1]]


def test_wrong_arguments_are_refused():
    crowd = crowd_at([(0, 0)])
    for wrong in [{"within": -1}, {"visible": "yes"}, {"points": (1, 2)}]:
        with pytest.raises(InputError, match=next(iter(wrong))):
            crowd.nearest(**{"points": [(1, 2)]} | wrong)
    with pytest.raises(InputError, match="shape"):
        crowd.within("here")
