"""What searches keep of each corner's sights never shows in an answer."""

import copy

import numpy as np
import pytest
import shapely

import navkit


def town(seed, side=120, count=70):
    rng = np.random.default_rng(seed)
    corners, sizes = rng.uniform(0, side, (count, 2)), rng.uniform(2, 9, (count, 2))
    if seed % 2:  # whole numbers put many corners in line
        corners, sizes = corners.round(), sizes.round()
    buildings = shapely.box(*corners.T, *(corners + sizes).T)
    return navkit.NavMesh.from_polygons(navkit.rect(0, 0, side, side), buildings)


def answers(mesh, ends, radius):
    paths = (mesh.find_path(start, goal, radius=radius) for start, goal in ends)
    return [(path.points, path.expanded) for path in paths]


@pytest.mark.parametrize("seed", range(6))
def test_a_used_mesh_answers_as_a_fresh_copy_does_while_it_is_edited(seed):
    mesh, rng, crates = town(seed), np.random.default_rng(seed), []
    for _ in range(25):
        if len(crates) > 5:
            crates.pop(rng.integers(len(crates))).remove()
        crates.append(mesh.add_obstacle(navkit.rect(*rng.integers(0, 115, 2), 3, 2)))
        ends = mesh.random_points(60, seed=int(rng.integers(1000))).reshape(-1, 2, 2)
        radius = rng.choice([0, 0.5])
        assert answers(mesh, ends, radius) == answers(copy.deepcopy(mesh), ends[::-1], radius)[::-1]


@pytest.mark.parametrize("side", [1, -1])
def test_a_body_passes_a_thin_wall_in_line_with_its_path_on_the_side_that_has_room(side):
    wall = shapely.LineString([(8, 0), (12, 0)])
    pinch = shapely.box(9, side * 0.3, 11, side * 5)
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, -5, 20, 10), [wall, pinch])
    path = mesh.find_path((1, 0), (19, 0), radius=0.5)
    assert shapely.LineString(path.points).distance(wall.union(pinch)) > 0.49
    assert path.length < 18.1
