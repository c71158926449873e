"""Which floor a point is on, paths round hills, and edits beside ramps."""

import pickle

import numpy as np
import pytest
import shapely
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

import navkit
from navkit import NavMesh, circle, rect
from navkit.fields.factory import describe_field, field_from
from navkit.fields.reader import FieldReader
from navkit.navmesh.edit.patcher import MeshPatcher
from tests.scenery import along, bake, building, rolling_hills, sheet, spiral_stairs
from tests.surfaces import BRIDGE, HOUSE, mesh_of, slab, spiral, walk


@pytest.mark.parametrize(("height", "floor"), [(-1, 0), (1.6, 0), (2.6, 0), (2.8, 3), (50, 3)])
def test_a_point_belongs_to_the_floor_under_it(height, floor):
    mesh = mesh_of(HOUSE)
    assert mesh.nearest((10, 2, height)) == (10, 2, floor)
    assert mesh.find_path((10, 2, height), (12, 2, floor)).length == 2


def test_a_point_in_an_upstairs_wall_is_not_downstairs():
    mesh = mesh_of(slab(0, 0, 20, 10) + slab(0, 0, 9, 10, 3) + slab(9.3, 0, 12, 10, 3))
    assert not mesh.contains((9.1, 5, 3))
    assert mesh.nearest((9.1, 5, 3)) == pytest.approx((9, 5, 3))
    assert mesh.nearest((9.1, 5, 1.7)) == (9.1, 5, 0)
    assert mesh.nearest((15, 5, 3)) == (15, 5, 0)


def test_a_ray_at_eye_height_meets_this_floors_walls():
    mesh = mesh_of(HOUSE)
    mesh.add_obstacle(rect(10, 0, 0.2, 10), elevation=0)
    assert mesh.raycast((5, 5, 1.7), (15, 5, 1.7)).point == pytest.approx((10, 5, 0))
    assert mesh.raycast((5, 5, 4.7), (15, 5, 4.7)) is None


def test_an_agent_dropped_from_the_air_sets_off_and_a_follower_stays_downstairs():
    world = navkit.World(mesh_of(HOUSE))
    player = world.add_agent((5, 5, 0), radius=0.3, max_speed=6, controlled=True)
    guard = world.add_agent((15, 5, 40), radius=0.3, max_speed=6)
    assert guard.position == (15, 5, 3)
    guard.follow(player, distance=1)
    walk(world, 9, lambda: setattr(player, "position", (5, 5, 1.6)))
    assert guard.position == pytest.approx((5, 5, 0), abs=1.7)


def shortest_on_the_ground(heights, start, goals):
    """By Dijkstra between the samples, with moves in 48 directions."""
    size, (rows, columns) = len(heights), np.indices(heights.shape).reshape(2, -1)
    edges = []
    for down, right in np.ndindex(5, 9):
        if np.gcd(down, right - 4) == 1 and (down > 0 or right > 4):
            is_in = (rows + down < size) & (columns + right >= 4) & (columns + right - 4 < size)
            first = np.array([rows[is_in], columns[is_in]])
            step = np.array([[down], [right - 4]])
            levels = [
                ndimage.map_coordinates(heights, first + step * n / 6, order=1) for n in range(7)
            ]
            lengths = np.hypot(np.diff(levels, axis=0), np.hypot(down, right - 4) / 6).sum(axis=0)
            edges.append([lengths, *(row * size + column for row, column in (first, first + step))])
    lengths, first, last = np.hstack(edges)
    graph = sparse.csr_array((lengths, (first.astype("i4"), last.astype("i4"))), (size * size,) * 2)
    return dijkstra(graph, False, start[1] * size + start[0])[goals[:, 1] * size + goals[:, 0]]


@pytest.mark.parametrize(("seed", "wavelength"), [(1, 32), (2, 16), (3, 8)])
def test_paths_over_hills_are_within_5_percent_of_the_shortest(seed, wavelength):
    heights = rolling_hills(90, seed, steepness=0.6, wavelength=wavelength)
    mesh = NavMesh.from_heightmap(heights, max_slope=80, up="z")
    start, *goals = np.random.default_rng(seed).integers(2, 88, (25, 2))
    lengths = [mesh.find_path((*start, 0), (*goal, 0)).length for goal in goals]
    assert (lengths / shortest_on_the_ground(heights, start, np.array(goals))).max() < 1.05


def test_the_way_round_a_hill_keeps_clear_of_obstacles_and_agents_take_it():
    heights = np.maximum(0, 15 - 0.95 * np.hypot(*np.mgrid[-25:26, -25:26]))
    mesh = NavMesh.from_heightmap(heights, max_slope=60, up="z")
    ends = (8, 25, 0), (42, 25, 0)
    mesh.add_obstacle(rect(24, 0, 2, 24))
    mesh.add_obstacle(circle((25, 33), 2))
    path = mesh.find_path(*ends, radius=0.5)
    assert path.length < 0.95 * (2 + 2 * np.hypot(15, 15.8))
    assert path.is_valid
    assert all(mesh.contains(point, radius=0.49) for point in along(path.points, 0.2))
    world, tops = navkit.World(mesh), []
    request = world.request_path(*ends, radius=0.5)
    while not request.done:
        world.tick(work=50, dt=0.05)
    assert request.result().points == path.points
    agent = world.add_agent(ends[0], radius=0.5, max_speed=5)
    agent.move_to(ends[1])
    walk(world, 12, lambda: tops.append(agent.position[2]))
    assert agent.position == pytest.approx(ends[1], abs=0.2)
    assert max(tops) < 12


STACKED = {
    "house": lambda: mesh_of(HOUSE),
    "bridge": lambda: mesh_of(BRIDGE),
    "spiral": lambda: mesh_of(spiral(inner=1.5, outer=5)),
    "building": lambda: bake(building(7, columns=2, rows=1, storeys=2)),
    "stairs": lambda: bake(
        sheet(5, 5, 0, 10, 10),
        spiral_stairs(
            10,
            10,
        ),
    ),
}


@pytest.mark.parametrize("name", STACKED)
def test_an_obstacle_anywhere_is_a_local_edit_that_matches_a_rebuild(name, monkeypatch):
    mesh, generator = STACKED[name](), np.random.default_rng(1)
    whole = mesh.area
    spots = np.vstack([mesh.random_points(20, seed=1), generator.choice(mesh.vertices, 20)])
    probes = mesh.random_points(400, seed=2)
    is_free, obstacles, reach = np.ones(len(probes), bool), [], mesh.headroom / 2
    with monkeypatch.context() as patch:
        patch.setattr(MeshPatcher, "rebuild", lambda self: pytest.fail("it was built again"))
        for number, (x, y, z) in enumerate(spots):
            shape = [rect(x - 0.5, y - 0.5, 1, 1), circle((x, y + 0.2), 0.6)][number % 2]
            if number % 5 == 0:
                shape = shapely.LineString([(x - 0.7, y - 0.3), (x + 0.6, y + 0.4)])
            elevation = z + generator.uniform(-reach, reach)
            obstacles.append(mesh.add_obstacle(shape, elevation=elevation))
            is_level = abs(probes[:, 2] - elevation) < 0.9985 * reach
            is_free &= ~(shapely.contains_xy(shape, *probes[:, :2].T) & is_level)
            assert len(mesh.faces) > 0
        assert [mesh.contains(probe) for probe in probes] == is_free.tolist()
        points, starts, _ = mesh._patcher._build().tables()
        plans = points[starts].reshape(-1, 3, 2), mesh.vertices[mesh.faces][..., :2]
        rebuilt, edited = (shapely.area(shapely.polygons(plan)).sum() for plan in plans)
        assert edited == pytest.approx(rebuilt)
        assert pickle.loads(pickle.dumps(mesh)).area == pytest.approx(mesh.area)
        for obstacle in obstacles:
            obstacle.remove()
            assert len(mesh.faces) > 0
    assert mesh.area == pytest.approx(whole)


@pytest.mark.parametrize(("gate_height", "is_open"), [(0, False), (3, True)])
def test_a_gate_across_one_floor_leaves_the_other_open(gate_height, is_open):
    mesh = mesh_of(slab(0, 0, 20, 10) + slab(0, 0, 20, 10, 3))
    mesh.add_obstacle(rect(9, 0, 1, 8))
    query_filter = mesh._queries.query_filter(None)
    recipe = np.array([(15.0, 5, 0)]), np.zeros(1), np.inf
    saved = {"radius": 0, "by_steps": False, "recipe": recipe, "gate": ((9, 8), (9, 10))}
    field = field_from(query_filter, saved | {"gate_height": gate_height})
    field.complete()
    assert describe_field(field)["gate_height"] == gate_height
    assert np.isfinite(FieldReader(field).distances(np.array([(2.0, 5, 0)]))[0]) == is_open
