"""3D meshes: ramps, ledges, bridges and stacked floors."""

import itertools
import math
import pickle

import numpy as np
import pytest
import shapely
import trimesh

import navkit
from navkit import InputError, NavMesh, PathStatus, circle, rect
from tests.surfaces import BRIDGE, HOUSE, RAMP, gaps_to, mesh_of, samples_of, slab, spiral

DOWNSTAIRS, UPSTAIRS = (10, 2, 0), (10, 2, 3)


def plan_length(path):
    return np.linalg.norm(np.diff(path.array[:, :2], axis=0), axis=1).sum()


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_ramp_in_the_games_axes(up):
    order = [0, 2, 1] if up == "y" else [0, 1, 2]
    expected = np.array([(1, 2, 0), (4, 2, 0), (8, 2, 3), (11, 2, 3)])[:, order]
    mesh = mesh_of(RAMP, up)
    path = mesh.find_path(expected[0], expected[-1])
    assert path.array == pytest.approx(expected)
    assert (path.length, path.cost, mesh.area) == pytest.approx((11, 10, 52))
    assert path.point_at(5.5) == pytest.approx(np.array((6, 2, 1.5))[order])
    assert mesh.nearest(np.array((6, 9, 1.5))[order]) == pytest.approx(np.array((6, 4, 1.5))[order])
    assert not mesh_of(RAMP, up, max_slope=36).reachable(expected[0], expected[-1])
    assert mesh.find_path((-1, -1, -1), expected[0]).array.shape == (0, 3)


def test_a_point_is_on_the_floor_at_its_height():
    mesh = mesh_of(HOUSE)
    assert (mesh.headroom, mesh.heights_at((10, 2))) == (3, [0, 3])
    assert not mesh.contains((10, 2, -2))
    route = [DOWNSTAIRS, (4, 10, 0), (16, 10, 3), UPSTAIRS]
    for _ in range(2):
        assert mesh.find_path(DOWNSTAIRS, UPSTAIRS).array == pytest.approx(np.array(route))
        assert mesh.find_path(DOWNSTAIRS, (15, 2, 0)).length == 5
        mesh.prepare()
    assert mesh.raycast(DOWNSTAIRS, (15, 2, 0)) is None
    assert mesh.raycast(DOWNSTAIRS, (15, 2, 3)) == ((15, 2, 0), (0, 0, -1), 1)
    assert mesh.raycast((10, 12, 1.5), (10, 8, 1.5)).point == pytest.approx((10, 10, 1.5))
    assert mesh.slide((2, 12, 0), (12, 20, 0), radius=1) == pytest.approx((12, 13, 2))


def test_a_path_along_a_ledge_keeps_to_its_side():
    path = mesh_of(HOUSE).find_path((12, 10, 0), (12, 10, 2))
    assert path.array == pytest.approx(np.array([(12, 10, 0), (4, 10, 0), (12, 10, 2)]))


def test_a_body_on_a_ramp_is_not_turned_by_the_corners_beneath_it():
    ground = slab(0, 0, 20, 10) + slab(0, 10, 4, 14) + slab(9, 10, 20, 14)
    mesh = mesh_of(ground + slab(4, 10, 16, 14, 0, 3) + slab(16, 0, 20, 14, 3))
    for ends in (((10, 2, 0), (18, 2, 3)), ((18, 2, 3), (10, 2, 0))):
        path = mesh.find_path(*ends, radius=0.5)
        assert path.array[[0, -1]] == pytest.approx(np.array(ends))
        assert all(mesh.contains(point, radius=0.49) for point in samples_of(path.points))
        assert path.cost < mesh.find_path(*ends).cost + 3


@pytest.mark.parametrize("offset", [0, 1e3])
def test_over_and_under_a_bridge_that_is_turned_and_rounded(offset):
    turn = np.array([(0.8, 0.6, 0), (-0.6, 0.8, 0), (0, 0, 1)])
    mesh = mesh_of((np.array(BRIDGE) @ turn + offset).astype(np.float32))

    def length(start, goal):
        return mesh.find_path(start @ turn + offset, goal @ turn + offset).length

    assert length((15, 1, 0), (15, 19, 0)) == pytest.approx(18, abs=0.01)
    assert length((1, 10, 0), (15, 10, 3)) == pytest.approx(8 + math.sqrt(45), abs=0.01)
    assert length((15, 10, 0), (15, 10, 3)) > 22


@pytest.mark.parametrize("radius", [0, 0.5])
def test_a_spiral_is_climbed_turn_by_turn(radius):
    triangles = spiral()
    mesh = mesh_of(triangles)
    start, goal = np.mean(triangles[2], axis=0), np.mean(triangles[-4], axis=0)
    for algorithm in ("exact", "astar"):
        path = mesh.find_path(start, goal, radius=radius, algorithm=algorithm)
        points = samples_of(path.points)
        assert path.points[-1] == pytest.approx(goal)
        assert gaps_to(triangles, points).max() < 1e-4
        assert np.hypot(*points[:, :2].T).min() > 0.96 * (0.4 + radius)
        assert plan_length(path) < 2.75 * 2 * np.pi * (0.4 + radius) + 6


@pytest.mark.parametrize("seed", range(3))
def test_each_of_two_floors_is_like_a_flat_map_with_its_own_shapes(seed):
    random = np.random.default_rng(seed)
    mesh = mesh_of(slab(0, 0, 20, 20) + slab(0, 0, 20, 20, 4))
    flats = {height: NavMesh.from_polygons(rect(0, 0, 20, 20)) for height in (0, 4)}
    for number in range(12):
        corners = random.integers(0, 21, (2, 2)) if seed else random.uniform(0, 20, (2, 2))
        shape = [
            rect(*corners[0], 3, 2),
            circle(corners[0], 2),
            shapely.LineString(corners / 2 + 5),
        ][number % 3]
        elevation = (0, 4, 0, None)[number % 4]
        for map in [mesh, *(flat for height, flat in flats.items() if elevation in (height, None))]:
            options = {"elevation": elevation} if map is mesh else {}
            if number in (3, 4, 6):
                map.add_area(shape, "mud", cost=math.inf if number == 3 else 3, **options)
            else:
                map.add_obstacle(shape, **options)
    assert mesh.area == pytest.approx(flats[0].area + flats[4].area)
    for height, flat in flats.items():
        for start, goal in flat.random_points(40, seed=seed).reshape(-1, 2, 2):
            for options in ({}, {"radius": 0.5}, {"costs": {"mud": 1}}):
                path = mesh.find_path((*start, height), (*goal, height), **options)
                expected = flat.find_path(start, goal, **options)
                assert path.status == expected.status
                assert path.cost == pytest.approx(
                    expected.cost, rel=0.05 if "costs" not in options else 1e-9
                )
                assert (path.array[:, 2] == height).all()


def test_an_obstacle_moves_between_floors_and_is_saved(tmp_path):
    mesh = mesh_of(HOUSE)
    area, below = mesh.area, mesh.find_path((5, 2, 0), (15, 2, 0))
    crate = mesh.add_obstacle([(9, 1, 3), (11, 1, 3), (11, 3, 3), (9, 3, 3)])
    assert (crate.position, below.is_valid) == (UPSTAIRS, True)
    assert mesh.find_path(DOWNSTAIRS, UPSTAIRS).status == PathStatus.GOAL_OUTSIDE
    crate.position = DOWNSTAIRS
    assert not below.is_valid
    mesh.save(tmp_path / "house")
    for copy in (NavMesh.load(tmp_path / "house"), pickle.loads(pickle.dumps(mesh))):
        assert (copy.contains(DOWNSTAIRS), copy.contains(UPSTAIRS)) == (False, True)
        copy.obstacles[0].position = (10, 12, 1.5)
        assert copy.area == pytest.approx(area - 4 * math.hypot(1, 0.25))
    assert mesh.would_block(rect(9, 9, 1, 6), (5, 2, 0), UPSTAIRS, elevation=1.4)
    assert mesh.reachable((5, 2, 0), UPSTAIRS)


def test_an_area_covers_a_ramp_only_near_its_own_height():
    mesh = mesh_of(HOUSE)
    mesh.add_area(rect(0, 0, 20, 14), "flood", cost=2, elevation=0)
    assert mesh.find_path((1, 12, 0), (19, 12, 3)).cost == pytest.approx(27, abs=0.02)
    assert mesh.find_path((1, 2, 3), (19, 2, 3)).cost == pytest.approx(18)


def test_one_floor_is_edited_in_place():
    mesh = mesh_of(RAMP)
    mesh.add_obstacle(rect(5, 0, 2, 3))
    mesh.add_area(rect(9, 1, 1, 3), "pit", cost=math.inf)
    path = mesh.find_path((1, 1, 0), (11, 3, 3), radius=0.2)
    assert gaps_to(RAMP, samples_of(path.points)).max() < 1e-6
    assert (path.array[:, 1].max(), path.array[:, 1].min()) == pytest.approx((3.2, 0.8), abs=0.01)


def test_lifts_and_fields():
    mesh = mesh_of(HOUSE + slab(0, 0, 20, 10, 6))
    first, second = (mesh.add_link((2, 2, height), (2, 2, height + 3.5)) for height in (0, 3))
    assert (first.end, first.cost) == ((2, 2, 3), 3)
    path = mesh.find_paths([(5, 2, 0)], [(5, 2, 6)])[0]
    assert (path.points[0], path.points[-1], path.length) == ((5, 2, 0), (5, 2, 6), 12)
    assert [(path.points[index], link) for index, link in path.links] == [
        ((2, 2, 0), first),
        ((2, 2, 3), second),
    ]
    field, points = mesh.flow_field(UPSTAIRS), mesh.random_points(40, seed=0)
    costs = [mesh.find_path(point, UPSTAIRS).cost for point in points]
    assert field.distances(points) == pytest.approx(costs, rel=0.01)
    assert field.direction(DOWNSTAIRS) == pytest.approx((-1, 0, 0))
    zone = mesh.flow_field(shapely.force_3d(rect(8, 0, 4, 4), 3))
    assert zone.distances([UPSTAIRS, DOWNSTAIRS]) == pytest.approx([0, 17], abs=0.05)
    assert np.isfinite(field.inverted().distances(points)).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda mesh: mesh.find_path((1, 1), UPSTAIRS), r"start must be a point \(x, y, z\)"),
        (lambda mesh: mesh.contains((1, 1, math.nan)), "height of point"),
        (lambda mesh: mesh.find_paths([(1, 1)], [(2, 2)]), r"\(n, 3\)"),
        (lambda mesh: mesh.add_ground(rect(0, 0, 30, 30)), "cannot grow"),
        (lambda mesh: mesh.add_link(UPSTAIRS, (10, 2, -9)), "off the ground"),
        (lambda mesh: mesh_of(HOUSE, up=None), "needs up"),
        (lambda mesh: mesh_of(HOUSE, up="x"), "up must be"),
        (lambda mesh: mesh_of(HOUSE, max_slope=90), "max_slope"),
        (lambda mesh: mesh_of(HOUSE, headroom=0), "headroom"),
        (lambda mesh: mesh_of(slab(0, 0, 1, 1, 0, 9), max_slope=60), "every face slopes"),
        (
            lambda mesh: NavMesh.from_polygons(rect(0, 0, 9, 9)).add_obstacle(
                rect(1, 1, 1, 1), elevation=0
            ),
            "flat",
        ),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call(mesh_of(HOUSE))


@pytest.mark.parametrize("name", ["three-pathfinding/level.nav.glb", "yuka/complex/navmesh.glb"])
def test_public_navmeshes_join_as_their_faces_do(data, name):
    source = trimesh.load_mesh(data / "levels3d" / name, skip_materials=True)
    source.merge_vertices(merge_norm=True, merge_tex=True)
    mesh = NavMesh.load(data / "levels3d" / name, max_slope=89)
    assert mesh.area == pytest.approx(source.area, rel=0.005)
    parts = trimesh.graph.connected_component_labels(source.face_adjacency, len(source.faces))
    for first, last in np.random.default_rng(0).integers(len(parts), size=(60, 2)):
        start, goal = source.triangles_center[[first, last]]
        path = mesh.find_path(start, goal)
        assert bool(path) == (parts[first] == parts[last])
        if path:
            assert path.array[[0, -1]] == pytest.approx(np.array([start, goal]), abs=1e-3)
            points = samples_of(path.points)[:, (0, 2, 1)]
            assert gaps_to(source.triangles[..., (0, 2, 1)], points).max() < 0.01


def test_a_bend_round_an_area_is_made_on_its_own_floor():
    mesh = mesh_of(HOUSE)
    mesh.add_area(navkit.rect(3, 3, 5, 4), "mud", cost=2)
    ends = (5.4, 4, 3), (2.5, 1, 0)
    point, body = (mesh.find_path(*ends, radius=radius).cost for radius in (0, 0.3))
    assert point <= body < 1.1 * point


def test_faces_in_any_order_are_stored_near_their_neighbours():
    """Otherwise each box of their tree spans the map, and finding a point reads every face."""
    tiles = [face for x, y in np.ndindex(32, 32) for face in slab(x, y, x + 1, y + 1)]
    middles = mesh_of(np.random.default_rng(0).permutation(tiles)).surface.mean(axis=1)
    assert np.linalg.norm(np.diff(middles, axis=0), axis=1).max() < 3


@pytest.mark.parametrize("raggedness", [0, 0.5])
@pytest.mark.parametrize("half_turns", [1, 2])
def test_a_cone_of_many_faces(half_turns, raggedness):
    count = 600
    angles = np.linspace(0, half_turns * np.pi, count + 1)
    reaches = np.resize(np.random.default_rng(0).uniform(1 - raggedness, 1, count), count + 1)
    rim = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]).round(12) * reaches[:, None]
    peak = (0, 0, 0.001)
    mesh = mesh_of([(start, end, peak) for start, end in itertools.pairwise(rim)], max_step=0)
    plan = shapely.polygons(mesh.vertices[mesh.faces][..., :2])
    assert shapely.area(plan).sum() == pytest.approx(shapely.Polygon(rim[:, :2]).area)
    assert shapely.union_all(plan).area == pytest.approx(shapely.area(plan).sum())
    path = mesh.find_path((-0.4, 0, 0), (0.4, 0, 0))
    assert (path.cost, path.array[:, 2].max()) == pytest.approx((0.8, 0.001))
