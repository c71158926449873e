"""What is derived from a map follows its edits where they are, and answers as a fresh one does."""

import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import Grid, NavMesh
from tests.editing import edit_at_random, random_shape
from tests.scenes import random_scene
from tests.surfaces import HOUSE, mesh_of

SIDE = 96


def cells_of(seed):
    return np.kron(np.random.default_rng(seed).random((24, 24)) > 0.25, np.ones((4, 4), bool))


def lengths(map, seed, **options):
    starts, goals = np.random.default_rng(seed).uniform(0, SIDE, (2, 60, 2))
    return map.find_paths(starts, goals, **options).lengths


@pytest.mark.parametrize("is_prepared", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_grid_keeps_its_subgoals_through_edits(seed, is_prepared, tmp_path):
    rng, grid = np.random.default_rng(seed), Grid(cells_of(seed), diagonal=seed != 3)
    if is_prepared:
        grid.prepare()
    for turn in range(12):
        x, y = rng.integers(SIDE, size=2)
        if turn < 8:
            grid.add_obstacle(navkit.rect(x, y, *rng.integers(1, 5, 2)))
        else:
            grid.walkable[y, x : x + 6] = True
        assert lengths(grid, turn) == pytest.approx(lengths(grid, turn, algorithm="dijkstra"))
    grid.save(tmp_path / "grid")
    loaded = Grid.load(tmp_path / "grid")
    assert grid.is_prepared == loaded.is_prepared == is_prepared
    assert lengths(loaded, 0).tolist() == lengths(grid, 0).tolist()


@pytest.mark.parametrize("kind", [Grid, NavMesh])
def test_prepared_data_still_answers_where_edits_are_not_in_the_way(kind):
    grid = Grid(cells_of(0))
    map = grid if kind is Grid else NavMesh.from_grid(grid)
    map.prepare()
    starts, goals = map.random_points(200, seed=0).reshape(2, -1, 2) / 2 + SIDE / 2
    map.add_obstacle(navkit.rect(9, 9, 2, 2))
    map.add_ground(navkit.rect(0, 0, 8, 8))
    expansions = [path.expanded for path in map.find_paths(starts, goals) if path]
    assert map.is_prepared
    assert expansions.count(0) > len(expansions) / 2


@pytest.mark.parametrize("seed", range(6))
def test_short_cuts_over_added_ground_are_found(seed):
    rng, cells = np.random.default_rng(seed), cells_of(seed)
    mesh = NavMesh.from_grid(Grid(cells))
    if seed % 2:
        mesh.prepare()
    for _ in range(2):
        (x, y), (width, height) = rng.integers(10, 70, 2), rng.permutation([1, 20])
        mesh.add_ground(navkit.rect(x, y, width, height))
        cells[y : y + height, x : x + width] = True
        assert lengths(mesh, seed) == pytest.approx(lengths(NavMesh.from_grid(Grid(cells)), seed))


def priced_answers(mesh):
    starts, goals = mesh.random_points(60, seed=0).reshape(2, -1, 2)
    paths = [(path.points, path.cost) for path in mesh.find_paths(starts, goals)]
    return paths, mesh.flow_field(goals[0]).distances(starts).tolist()


@pytest.mark.parametrize("seed", range(8))
def test_areas_cut_face_by_face_give_the_bits_of_areas_cut_at_once(seed):
    def play(is_asked):
        rng, scene = np.random.default_rng(seed), random_scene(seed)
        mesh = NavMesh.from_polygons(scene.ground, scene.lines)
        mesh.add_area(random_shape(rng, "blobs"), "mud", cost=3)
        navkit.World(mesh).tick(work=1, dt=0)
        for turn in range(30):
            if turn % 5 == 4:
                mesh.add_area(random_shape(rng, "boxes"), "road", cost=rng.choice([0.5, 2]))
            elif turn == 22:
                mesh.areas[1].remove()
            else:
                edit_at_random(mesh, rng, "mixed", most=6)
            if is_asked:
                priced_answers(mesh)
        return mesh

    mesh = play(True)
    assert priced_answers(mesh) == priced_answers(play(False))
    for points, cost in priced_answers(mesh)[0]:
        assert not points or cost == pytest.approx(price_of(mesh, points), rel=0.02)


def price_of(mesh, points):
    """By sampling. The cheaper side of a border counts, unless it is a wall."""
    stops = shapely.get_coordinates(shapely.segmentize(shapely.LineString(points), 0.004))
    middles, steps = (stops[1:] + stops[:-1]) / 2, np.diff(stops, axis=0)
    rates = np.ones((2, len(middles)))
    for side, sign in enumerate((1e-4, -1e-4)):
        beside = middles + sign * steps[:, ::-1] * (1, -1)
        for area in mesh.areas:
            rates[side, shapely.intersects_xy(area.shape, *beside.T)] = area.cost
        rates[side, ~mesh._queries.contains_each(beside, 0)] = np.inf
    return (rates.min(axis=0) * np.hypot(*steps.T)).sum()


def test_the_mesh_without_forbidden_areas_is_mended(rebuilds):
    mesh, lava = NavMesh.from_grid(Grid(cells_of(1))), navkit.circle((50, 50), 20)
    twin = NavMesh.from_grid(Grid(cells_of(1)))
    mesh.add_area(lava, "lava", cost=math.inf)
    twin.add_obstacle(lava)
    ground, rebuilds[:] = mesh._queries.query_filter(None).backend, []
    for turn, point in enumerate(mesh.random_points(15, seed=2)):
        for map in (mesh, twin):
            map.add_obstacle(navkit.rect(*point, 3, 3))
        mesh.add_area(navkit.rect(turn, 0, 1, 1), "rug")
        assert lengths(mesh, turn) == pytest.approx(lengths(twin, turn))
    assert (mesh._queries.query_filter(None).backend, rebuilds) == (ground, [])


@pytest.mark.parametrize("seed", range(6))
def test_stacked_floors_are_mended_as_they_would_be_rebuilt(seed, rebuilds, monkeypatch):
    rng, mesh, twin = np.random.default_rng(seed), mesh_of(HOUSE), mesh_of(HOUSE)
    monkeypatch.setattr(twin._patcher, "_try_update", lambda bounds: None)
    for _ in range(12):
        shape, elevation = random_shape(rng, "tiles"), rng.choice([None, 0, 3])
        for map in (mesh, twin):
            map.add_obstacle(shape, elevation=elevation)
            if len(map.obstacles) > 5:
                map.obstacles[0].remove()
        starts, goals = twin.random_points(40, seed=seed).reshape(2, -1, 3)
        assert mesh.area == pytest.approx(twin.area)
        own, wanted = (map.find_paths(starts, goals).lengths for map in (mesh, twin))
        assert own == pytest.approx(wanted, rel=0.02)
    assert rebuilds.count(mesh._patcher) < rebuilds.count(twin._patcher) / 2
