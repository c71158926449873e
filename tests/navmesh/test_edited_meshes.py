"""The tables that speed up queries stay true, and stay useful, as a mesh is edited."""

import numpy as np
import pytest
import shapely
from scipy import ndimage

import navkit


def caves(seed):
    """Their staircases and pockets are mostly dead ends."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(96, 96)), 3)
    return navkit.NavMesh.from_grid(navkit.Grid(noise > np.quantile(noise, 0.35)))


def crates_on(mesh, count, seed):
    return [navkit.rect(x, y, 1.5, 1.5) for x, y in mesh.random_points(count, seed=seed)]


def ground_of(mesh):
    return shapely.coverage_union_all(shapely.polygons(mesh.vertices[mesh.faces]))


@pytest.mark.parametrize("seed", range(3))
def test_searches_skip_dead_ends_again_once_obstacles_have_come_and_gone(seed):
    mesh = caves(seed)
    ends = mesh.random_points(300, seed=1).reshape(-1, 2, 2)
    before = [mesh.find_path(*pair) for pair in ends]
    for crate in crates_on(mesh, 200, seed):
        mesh.add_obstacle(crate).remove()
    after = [mesh.find_path(*pair) for pair in ends]
    assert [path.length for path in after] == pytest.approx([path.length for path in before])
    assert sum(path.expanded for path in after) < 1.2 * sum(path.expanded for path in before)


@pytest.mark.parametrize("seed", range(3))
def test_tunnels_between_dead_ends_give_the_paths_of_a_fresh_build(seed):
    mesh = caves(seed)
    for index, crate in enumerate(crates_on(mesh, 90, seed)):
        if index % 3:
            mesh.add_obstacle(crate)
        else:
            mesh.add_ground(crate.buffer(2.3, join_style="mitre"))
    fresh = navkit.NavMesh.from_polygons(ground_of(mesh))
    starts, goals = mesh.random_points(600, seed=1).reshape(2, -1, 2)
    lengths = mesh.find_paths(starts, goals).lengths
    assert lengths == pytest.approx(fresh.find_paths(starts, goals).lengths)


def test_points_are_located_rightly_from_hints_that_edits_have_outdated():
    mesh, points = caves(0), np.random.default_rng(0).uniform(-5, 101, (2000, 2))
    obstacles = [mesh.add_obstacle(crate) for crate in crates_on(mesh, 100, 0)]
    for _ in range(2):
        inside = shapely.contains_xy(ground_of(mesh), *points.T)
        assert [mesh.contains(point) for point in points] == inside.tolist()
        for obstacle in obstacles:
            obstacle.remove()
