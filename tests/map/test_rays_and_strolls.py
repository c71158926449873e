"""`raycasts`, and `random_points` near a place."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import Grid, HexGrid, InputError, NavMesh, World, rect
from tests.scenes import SIZE, random_scene
from tests.surfaces import HOUSE, mesh_of

approx = pytest.approx


def random_map(seed):
    """With points that are often on its corners and borders."""
    rng = np.random.default_rng(seed)
    walkable = rng.random((SIZE, SIZE)) > 0.15
    makers = [lambda: Grid(walkable), lambda: HexGrid(walkable), lambda: random_scene(seed).mesh]
    points = rng.uniform(-1, SIZE + 1, (2, 200, 2))
    points[:, :80] = (2 * points[:, :80]).round() / 2
    points[1] = points[0] + (points[1] - points[0]) * rng.choice([0, 0.25, 1], (200, 1))
    return makers[min(seed % 5, 2)](), points[0], points[1]


@given(st.integers(0, 10**6), st.sampled_from([0, 0, 0.3]))
def test_raycasts_give_the_fractions_of_raycast(seed, radius):
    map, starts, ends = random_map(seed)
    hits = [map.raycast(*pair, radius=radius) for pair in zip(starts, ends, strict=True)]
    fractions = map.raycasts(starts, ends, radius=radius)
    assert fractions == approx([hit.fraction if hit else 1 for hit in hits], abs=1e-7)
    assert (fractions == 1).tolist() == [hit is None for hit in hits]


def test_a_ray_is_free_where_shapely_says_so():
    scene = random_scene(2)
    starts, ends = scene.mesh.random_points(2000, seed=1).reshape(2, -1, 2)
    is_free = shapely.covers(scene.ground, shapely.linestrings(np.stack([starts, ends], axis=1)))
    assert ((scene.mesh.raycasts(starts, ends) == 1) == is_free).all()


def test_a_ray_to_another_floor_is_not_free():
    house = mesh_of(HOUSE)
    starts, ends = house.random_points(600, seed=1).reshape(2, -1, 3)
    is_free = [house.raycast(*pair) is None for pair in zip(starts, ends, strict=True)]
    assert (house.raycasts(starts, ends) == 1).tolist() == is_free
    assert 0.999 < house.raycasts([(2, 2, 0)], [(8, 3, 3)])[0] < 1


def test_rays_see_an_edit_that_waits():
    mesh = NavMesh.from_polygons(rect(0, 0, 10, 10))
    world = World(mesh)
    world.tick(work=10, dt=0)
    mesh.add_obstacle(rect(5, 0, 1, 9))
    assert mesh.raycasts([(1, 2)], [(9, 2)]).tolist() == [0.5]
    assert mesh.raycasts([], []).shape == (0,)
    with pytest.raises(InputError, match="ends must have 1 points"):
        mesh.raycasts([(1, 2)], [])


ROWS = ["..........#........."] * 16 + ["." * 20] * 4
WALLED = {
    "mesh": lambda: NavMesh.from_grid(Grid(ROWS)),
    "grid": lambda: Grid(ROWS),
    "hexagons": lambda: HexGrid(ROWS, cell_size=(1, 4 / 3)),
}


@pytest.mark.parametrize("kind", WALLED)
def test_strolls_are_spread_evenly_over_what_a_walk_reaches(kind):
    map, near = WALLED[kind](), (8.5, 12.5)
    points = map.random_points(1500, near=near, within=7, radius=0.3, seed=1)
    assert map.walking_distances(near, points, radius=0.3).max() <= 7
    anywhere = map.random_points(6000, radius=0.3, seed=2)
    is_reached = map.walking_distances(near, anywhere, radius=0.3, within=7) <= 7
    expected = anywhere[is_reached & (np.linalg.norm(anywhere - near, axis=1) <= 7)]
    assert points.mean(axis=0) == approx(expected.mean(axis=0), abs=0.35)
    assert points.std(axis=0) == approx(expected.std(axis=0), abs=0.25)
    assert (points == map.random_points(1500, near=near, within=7, radius=0.3, seed=1)).all()


def test_strolls_from_a_closet_a_wall_and_a_forbidden_area():
    mesh = NavMesh.from_polygons([rect(0, 0, 1, 1), rect(2, 0, 1000, 1000)])
    points = mesh.random_points(200, near=(0.5, 0.5), within=1e6, seed=1)
    assert (points.max() <= 1, points.std() > 0.25) == (True, True)
    tight = mesh.random_points(3, near=(0.2, 0.5), within=5, radius=0.5)
    assert tight == approx(np.full((3, 2), 0.5))
    assert mesh.random_points(9, near=(1.9, 5), within=1)[:, 0].min() >= 2
    mesh.add_area(rect(10, 0, 1, 1000), "lava", cost=math.inf)
    stroll = {"near": (9, 50), "within": 5, "seed": 1}
    assert mesh.random_points(99, **stroll)[:, 0].max() <= 10
    assert mesh.random_points(99, costs={"lava": 1}, **stroll)[:, 0].max() > 11
    with pytest.raises(InputError, match="near and within"):
        mesh.random_points(1, near=(5, 5))


def test_strolls_keep_to_the_floors_that_the_walk_reaches():
    house = mesh_of(HOUSE)
    assert set(house.random_points(99, near=(10, 3, 3), within=5, seed=1)[:, 2]) == {3}
    points = house.random_points(2000, near=(10, 3, 3), within=99, seed=1)
    assert (points[:, 2] == 3).mean() == approx((200 + 16) / 480, abs=0.04)
