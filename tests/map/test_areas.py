"""Areas, their costs, and areas that are forbidden."""

import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import PathStatus
from tests.scenes import random_scene
from tests.terrain import Lattice, cost_along, random_areas

BOX = shapely.box(0, 0, 10, 10)


def box_with(*areas, obstacles=()):
    mesh = navkit.NavMesh.from_polygons(BOX, obstacles)
    for corners, name, cost in areas:
        mesh.add_area(shapely.box(*corners), name, cost=cost)
    return mesh


def painted_scene(seed, kind=None, **options):
    scene, areas = random_scene(seed, kind), random_areas(seed, 2 + seed % 6, **options)
    for number, (shape, cost) in enumerate(areas):
        scene.mesh.add_area(shape, str(number), cost=cost)
    return scene, areas


@pytest.mark.parametrize("flipped", [False, True])
def test_a_path_refracts_at_a_border(flipped):
    """One way up or the other, the straight line runs along an edge that splits the border."""
    low, high = (10, 0) if flipped else (0, 10)
    path = box_with(((5, -1, 11, 11), "mud", 2)).find_path((0, low), (10, high))
    assert path.cost == pytest.approx(20.188216, rel=1e-6)
    assert path.points[1] == pytest.approx((5, abs(low - 7.69)), abs=0.01)
    assert len(path.points) == 3


def test_a_path_square_to_the_borders_stays_straight():
    path = box_with(((3, 0, 6, 10), "mud", 3)).find_path((0, 4.3), (10, 4.3))
    assert (path.points, path.cost) == ([(0, 4.3), (10, 4.3)], pytest.approx(16, abs=1e-9))


def test_a_path_goes_round_dear_ground():
    mesh = box_with(((4, 3, 6, 7), "mud", 10))
    assert mesh.find_path((0, 5), (10, 5)).cost == pytest.approx(10.944272)
    assert mesh.find_path((0, 5), (10, 5), costs={"mud": 1}).points == [(0, 5), (10, 5)]
    assert mesh.find_path((0, 5), (10, 5), costs={"mud": 0.5}).cost == pytest.approx(9)
    assert mesh.find_path((0, 5), (10, 5), costs={"mud": 0}).cost == pytest.approx(8)


def test_a_path_leaves_mud_to_run_along_its_border():
    path = box_with(((5, 0, 10, 10), "mud", 5)).find_path((6, 1), (6, 9))
    assert path.cost == pytest.approx(8 + 2 * math.sqrt(24), rel=1e-4)


def test_the_last_area_counts():
    mesh = box_with(((4, 0, 6, 10), "river", math.inf), ((3, 8, 7, 9), "bridge", 1))
    assert mesh.find_path((1, 4), (9, 4)).points == [(1, 4), (4, 8), (6, 8), (9, 4)]
    assert not mesh.reachable((1, 4), (9, 4), radius=0.6)
    assert not mesh.reachable((1, 4), (9, 4), costs={"bridge": math.inf})
    assert mesh.find_path((1, 4), (9, 4), costs={"river": 1}).length == 8


def test_forbidden_ground_is_unreachable():
    mesh = box_with(((4, 0, 6, 10), "river", math.inf))
    for start, goal in [((1, 5), (9, 5)), ((1, 5), (5, 5)), ((5, 5), (1, 5))]:
        path = mesh.find_path(start, goal)
        assert (path.status, path.expanded) == (PathStatus.UNREACHABLE, 0)
    assert mesh.find_path((1, 5), (11, 5)).status == PathStatus.GOAL_OUTSIDE
    assert mesh.find_path((1, 5), (9, 5), partial=True).points == [(1, 5), (4, 5)]
    mesh.add_link((3, 1), (7, 1), cost=1)
    mesh.add_link((3, 5), (5, 5), cost=0)
    assert mesh.find_path((3, 5), (7, 5)).cost == pytest.approx(9)


def test_everything_forbidden():
    mesh = box_with(((-1, -1, 11, 11), "lava", math.inf))
    assert mesh.find_path((1, 1), (2, 2), partial=True).status == PathStatus.UNREACHABLE
    assert mesh.find_nearest((1, 1), [(2, 2)]).goal_index is None


def test_links_and_nearest_goals_count_costs():
    mesh = box_with(((2, 0, 5, 10), "mud", 4), ((5, 0, 10, 10), "road", 0.1))
    assert mesh.find_nearest((5, 5), [(3, 5), (10, 5)]).goal_index == 1
    assert mesh.walking_distances((5, 5), [(3, 5), (10, 5)]) == pytest.approx([8, 0.5])
    mesh.add_link((9, 5), (1, 5), cost=2)
    assert mesh.find_path((5, 5), (0, 5)).cost == pytest.approx(3.4)


def test_costs_are_near_a_fine_lattice():
    ratios = []
    for seed in range(0, 40, 5):
        scene, areas = painted_scene(seed, "tiles" if seed % 4 == 3 else "boxes")
        start, goals, least = Lattice(scene.ground, areas).sample(0, 25)
        paths = scene.mesh.find_paths([start] * 25, goals)
        ratios += [path.cost / cost for path, cost in zip(paths, least, strict=True) if cost < 1e9]
    assert len(ratios) > 150
    assert 0.99 < np.mean(ratios) < 1.005
    assert max(ratios) < 1.05


@pytest.mark.parametrize("seed", range(25))
def test_paths_are_sound_and_cost_what_they_say(seed):
    scene, areas = painted_scene(seed)
    radius = seed % 3 * 0.2
    starts, goals = scene.mesh.random_points(16, radius=radius, seed=seed).reshape(2, -1, 2)
    for start, goal in zip(starts, goals, strict=True):
        path = scene.mesh.find_path(start, goal, radius=radius)
        plain = {str(number): 1 for number in range(len(areas))}
        assert bool(path) == scene.mesh.reachable(start, goal, radius=radius, costs=plain)
        if path:
            line = shapely.LineString(path.points)
            assert scene.ground.buffer(1e-6).covers(line)
            assert scene.walls.distance(line) >= 0.99 * radius
            assert radius == 0 or path.cost == pytest.approx(
                cost_along(areas, path.array), rel=3e-3
            )


@pytest.mark.parametrize("seed", range(15))
def test_forbidden_areas_are_like_walls(seed):
    scene, areas = painted_scene(seed, costs=[math.inf])
    walled = navkit.NavMesh.from_polygons(
        scene.floor, scene.solids + scene.lines + [shape for shape, _ in areas]
    )
    radius = seed % 2 * 0.3
    starts, goals = walled.random_points(20, seed=seed).reshape(2, -1, 2)
    paths = scene.mesh.find_paths(starts, goals, radius=radius)
    assert paths.lengths == pytest.approx(walled.find_paths(starts, goals, radius=radius).lengths)
    faces = shapely.polygons(scene.mesh.vertices[scene.mesh.faces])
    for path in filter(None, paths):
        corridor = shapely.union_all(faces[path.corridor]).buffer(1e-6)
        assert corridor.covers(shapely.LineString(path.points))


def test_slices_give_the_same_points():
    scene, _ = painted_scene(4)
    world = navkit.World(scene.mesh)
    pairs = scene.mesh.random_points(8, seed=1).reshape(-1, 2, 2)
    jobs = [world.request_path(*pair, radius=0.2) for pair in pairs]
    while world.tick(work=1, dt=0).pending:
        pass
    blocking = [scene.mesh.find_path(*pair, radius=0.2).points for pair in pairs]
    assert [job.result().points for job in jobs] == blocking


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda mesh: mesh.add_area(BOX, "ice", cost=-1), "cost must be from 0"),
        (lambda mesh: mesh.add_area(BOX, "ice", cost=math.nan), "nan"),
        (lambda mesh: mesh.add_area(BOX, 3), "name must be a string"),
        (lambda mesh: mesh.add_area(BOX.boundary, "ice"), "no area"),
        (lambda mesh: mesh.find_path((1, 1), (2, 2), costs={"ice": 2}), "'ice'.*'mud'"),
        (lambda mesh: mesh.find_path((1, 1), (2, 2), costs={"mud": -2}), r"costs\['mud'\]"),
        (lambda mesh: mesh.find_path((1, 1), (2, 2), costs={"mud": [2]}), r"costs\['mud'\]"),
        (lambda mesh: mesh.find_path((1, 1), (2, 2), costs=[2]), "costs must map"),
    ],
)
def test_bad_input(call, cause):
    mesh = box_with(((4, 3, 6, 7), "mud", 10))
    with pytest.raises(navkit.InputError, match=cause):
        call(mesh)
    assert [area.name for area in mesh.areas] == ["mud"]


def test_a_body_keeps_to_a_border_until_the_corner_that_pushes_it_in():
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 40, 20), navkit.rect(4, 0, 1, 5))
    mesh.add_area(navkit.rect(0, 5, 30, 15), "mud", cost=5)
    point, body = (mesh.find_path((35, 9), (1, 1), radius=radius).cost for radius in (0, 0.2))
    assert point < body < 1.3 * point


@pytest.mark.parametrize("seed", range(5))
def test_a_path_does_not_bend_at_an_area_that_costs_what_the_ground_does(seed):
    mesh, rng = box_with(((9.5, 9.5, 11, 11), "mud", 2)), np.random.default_rng(seed)
    for center in rng.uniform(1, 8, (4, 2)):
        mesh.add_area(navkit.circle(center, 1.5), "rug")
    for start, goal in rng.uniform(0, 9, (40, 2, 2)):
        assert mesh.find_path(start, goal).cost == pytest.approx(math.dist(start, goal), rel=1e-9)


def test_a_corner_does_not_push_all_of_a_short_leg_into_dear_ground():
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 12, 9), [navkit.rect(6, 7, 3, 2)])
    mesh.add_area(navkit.rect(3, -1, 5, 8), "mud", cost=5)
    path = mesh.find_path((3.8, 7.03), (8.4, 6.1), radius=0.3)
    assert path.cost < 17  # 21 if the first two units run through the mud
