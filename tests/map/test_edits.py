"""Obstacles, ground, areas and links that come and go, against fresh builds and shapely."""

import gc
import math
import threading
import weakref

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import navkit
from navkit import InputError, NavMesh, PathStatus
from tests.editing import built_afresh, edit_at_random, placing_of, random_shape
from tests.scenes import KINDS, SIZE, random_scene, shortest_lengths, trace

R = shapely.box
BOX = R(0, 0, 10, 10)
seeds = st.integers(0, 10_000)


def assert_alike(mesh, fresh, scale=1):
    assert mesh.area == pytest.approx(fresh.area, abs=1e-6 * scale**2)
    for radius in scale * np.array([0, 0.3, 0.5, 0.8]):
        if fresh.nearest((0, 0), radius=radius) is not None:
            ends = fresh.random_points(24, radius=radius, seed=1).reshape(2, -1, 2)
            found, wanted = (m.find_paths(*ends, radius=radius).lengths for m in (mesh, fresh))
            assert found == pytest.approx(wanted, rel=0.1 if radius else 1e-6)


@given(seeds, st.booleans(), st.booleans())
def test_an_edited_mesh_answers_as_a_fresh_one(seed, placed, prepared):
    scene, rng = random_scene(seed, placed=placed), np.random.default_rng(seed)
    if prepared:
        scene.mesh.prepare()
    for _ in range(2):
        for _ in range(25):
            edit_at_random(scene.mesh, rng, KINDS[seed % 5], place=placing_of(scene))
        assert_alike(scene.mesh, built_afresh(scene, scene.mesh), scene.scale)


def test_thousands_of_edits_leave_no_clutter():
    scene, rng = random_scene(4), np.random.default_rng(4)
    for _ in range(4000):
        edit_at_random(scene.mesh, rng, "mixed")
    fresh = built_afresh(scene, scene.mesh)
    assert_alike(scene.mesh, fresh)
    assert len(scene.mesh.faces) <= 1.2 * len(fresh.faces)


def test_searches_stay_short_on_a_much_edited_mesh():
    rng = np.random.default_rng(1)
    cells = np.kron(rng.random((16, 16)) > 0.25, np.ones((6, 6))) * (rng.random((96, 96)) > 0.01)
    mesh = NavMesh.from_grid(navkit.Grid(cells))
    ends = mesh.random_points(200, seed=1).reshape(2, -1, 2)
    before = sum(path.expanded for path in mesh.find_paths(*ends))
    for x, y in mesh.random_points(1000, seed=2):
        mesh.add_obstacle(R(x, y, x + 1, y + 1)).remove()
    assert sum(path.expanded for path in mesh.find_paths(*ends)) < 1.5 * before


@settings(max_examples=15)
@given(seeds)
def test_ground_is_added_and_dug_out_as_shapely_does_it(seed):
    kind = ("boxes", "blobs")[seed % 2]
    scene, rng = random_scene(seed, "blobs"), np.random.default_rng(seed)
    mesh, ground = scene.mesh, scene.ground
    mesh.prepare()
    rock = mesh.add_obstacle(shapely.Point(9.3, 9.1).buffer(1.7, quad_segs=2))
    for _ in range(12):
        shape, adds = random_shape(rng, kind), rng.random() < 0.6
        (mesh.add_ground if adds else mesh.remove_ground)(shape)
        ground = ground.union(shape) if adds else ground.difference(shape)
    ground = ground.difference(rock.shape)
    assert_alike(mesh, NavMesh.from_polygons(ground))
    if kind == "blobs":  # the oracle slips through points where boxes touch
        starts, goals = mesh.random_points(12, seed=2).reshape(2, -1, 2)
        wanted = shortest_lengths(ground, starts, goals)
        assert mesh.find_paths(starts, goals).lengths == pytest.approx(wanted)


def test_added_ground_breaches_a_thin_wall_and_widens_the_map():
    mesh = NavMesh.from_polygons(BOX, shapely.LineString([(5, 0), (5, 10)]))
    mesh.add_ground(R(4, 4, 6, 6))
    mesh.add_ground(R(10, 4, 30, 6))
    assert mesh.find_path((1, 5), (29, 5), radius=1).length == 28
    assert mesh.raycast((4, 2), (6, 2)).point == pytest.approx((5, 2))
    assert (mesh.area, mesh.bounds) == (140, (0, 0, 30, 10))


@pytest.mark.parametrize("adds_ground", [False, True])
def test_a_shape_too_intricate_to_mend_round_is_built_in(adds_ground):
    fence = shapely.LineString([(1, 0), (1, 8)])
    mesh, disc = NavMesh.from_polygons(BOX, fence), navkit.circle((5, 5), 3, sides=2000)
    if adds_ground:
        mesh.add_ground(R(0.5, 3, 1.5, 4))
        fence = fence.difference(R(0.5, 3, 1.5, 4))
    obstacle = mesh.add_obstacle(disc)
    assert_alike(mesh, NavMesh.from_polygons(BOX, [fence, disc]))
    obstacle.remove()
    assert_alike(mesh, NavMesh.from_polygons(BOX, fence))


def test_a_gap_between_walls_added_later_is_exact():
    mesh = NavMesh.from_polygons(BOX)
    mesh.add_obstacle([R(4, 0, 6, 4.5), R(4, 5.5, 6, 10)])
    lengths = [mesh.find_path((2, 5), (8, 5), radius=r).length for r in (0.49, 0.5, 0.51)]
    assert lengths == [6, 6, math.inf]


def test_obstacles_that_touch_at_a_point_close_it():
    mesh = NavMesh.from_polygons(BOX, R(2, 2, 5, 5))
    before = mesh.find_path((3, 7), (7, 3))
    mesh.add_obstacle(R(5, 5, 8, 8))
    assert mesh.find_path((3, 7), (7, 3)).length == pytest.approx(10.472136)
    assert not before.is_valid


def test_more_radii_than_are_kept_track_of():
    mesh = NavMesh.from_polygons(BOX, R(4, 0, 6, 4))
    gate = mesh.add_obstacle(R(4, 5, 6, 15))
    radii = np.linspace(0.05, 1.95, 20)
    for gap in (1, 3, 2):
        gate.position = (5, 9 + gap)
        assert [mesh.reachable((2, 5), (8, 5), radius=r) for r in radii] == list(2 * radii <= gap)


def test_a_map_may_be_covered_and_uncovered():
    mesh = NavMesh.from_polygons(BOX)
    mesh.add_area(R(0, 0, 5, 5), "mud", cost=2)
    lid = mesh.add_obstacle(R(-1e9, -1e9, 1e9, 1e9))
    assert (mesh.area, len(mesh.faces), mesh.nearest((5, 5))) == (0, 0, None)
    assert mesh.find_path((1, 1), (2, 2)).status == PathStatus.START_OUTSIDE
    assert mesh.flow_field((1, 1)).distance((2, 2)) == math.inf
    lid.position = (5e9, 0)
    assert mesh.area == 100


def test_the_handle():
    mesh = NavMesh.from_polygons(BOX)
    door = mesh.add_obstacle([(1, 1), (3, 1), (1, 5)], enabled=False)
    assert (door.position, door.enabled, mesh.area) == ((2, 3), False, 100)
    door.position, door.enabled = (6.5, 5), True
    assert door.shape.bounds == (5.5, 3, 7.5, 7)
    assert not mesh.contains((6, 4))
    assert mesh.obstacles == [door] == [mesh.find_obstacle(door.id)]
    door.remove()
    door.remove()
    assert (door.is_removed, mesh.obstacles, mesh.area) == (True, [], 100)
    with pytest.raises(InputError, match="removed"):
        door.enabled = False


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda mesh, door: mesh.add_obstacle([]), "empty"),
        (lambda mesh, door: mesh.add_obstacle(shapely.Polygon()), "empty"),
        (lambda mesh, door: mesh.add_obstacle(R(0, 0, 1, math.inf)), "finite"),
        (lambda mesh, door: mesh.add_obstacle("wall"), "not a shape"),
        (lambda mesh, door: mesh.add_ground(shapely.LineString([(0, 0), (1, 1)])), "no area"),
        (lambda mesh, door: mesh.add_ground(R(0, 0, 1e6, 1)), "times as wide"),
        (lambda mesh, door: setattr(door, "position", (math.nan, 0)), "finite"),
        (lambda mesh, door: setattr(door, "enabled", "no"), "True or False"),
        (lambda mesh, door: mesh.find_obstacle(99), "no obstacle"),
        (lambda mesh, door: mesh.would_block(R(1, 1, 2, 2), (0, 0), "there"), "goal"),
    ],
)
def test_a_mistake_changes_nothing(edit, message):
    mesh = NavMesh.from_polygons(BOX)
    door = mesh.add_obstacle(R(4, 4, 6, 6))
    with pytest.raises(InputError, match=message):
        edit(mesh, door)
    assert (mesh.area, mesh.obstacles, door.position) == (96, [door], (5, 5))


@given(seeds, st.sampled_from([0, 0.3]))
def test_a_path_is_valid_until_something_is_in_its_way(seed, radius):
    scene, rng = random_scene(seed), np.random.default_rng(seed)
    paths = scene.mesh.find_paths(
        *scene.mesh.random_points(40, radius=radius, seed=1).reshape(2, -1, 2), radius=radius
    )
    rock = scene.mesh.add_obstacle(shapely.Point(rng.uniform(0, SIZE, 2)).buffer(2, quad_segs=2))
    for path in filter(None, paths):
        gap = trace(path).distance(rock.shape)
        if not 0.97 * radius < gap < radius:
            assert path.is_valid == (gap > radius)
    rock.enabled = False
    assert [path.is_valid for path in paths] == [bool(path) for path in paths]


def test_a_corridor_names_the_faces_of_today():
    mesh = NavMesh.from_polygons(BOX, R(4, 2, 6, 8))
    path = mesh.find_path((1, 5), (9, 6))
    mesh.add_obstacle(R(1, 1, 2, 2))
    corridor = shapely.union_all(shapely.polygons(mesh.vertices[mesh.faces[path.corridor]]))
    assert corridor.buffer(1e-9).covers(trace(path))


def test_areas_and_links_can_be_removed():
    mesh = NavMesh.from_polygons(BOX, R(4, 0, 6, 9))
    walk = mesh.find_path((1, 1), (9, 1))
    first, second = mesh.add_link((1, 2), (9, 2), cost=3), mesh.add_link((2, 1), (8, 1), cost=1)
    jump = mesh.find_path((1, 1), (9, 1))
    first.remove()
    assert (jump.is_valid, jump.links[0][1], mesh.links) == (True, second, [second])
    lake = mesh.add_area(R(4, 9, 6, 10), "lake", cost=math.inf)
    second.remove()
    assert [jump.is_valid, walk.is_valid, mesh.reachable((1, 1), (9, 1))] == [False] * 3
    lake.remove()
    assert (walk.is_valid, lake.is_removed, mesh.areas) == (True, True, [])
    assert mesh.find_path((1, 1), (9, 1), costs={"lake": 2}).points == walk.points


def test_a_link_is_shut_while_an_end_is_built_over():
    mesh = NavMesh.from_polygons(BOX, R(4, 0, 6, 10))
    mesh.add_link((3, 5), (7, 5))
    crate = mesh.add_obstacle(R(6.5, 4, 8, 6))
    assert not mesh.reachable((1, 1), (9, 1))
    crate.position = (8, 8)
    assert mesh.reachable((1, 1), (9, 1))


def test_costs_hold_round_an_obstacle():
    edited, fresh = NavMesh.from_polygons(BOX), NavMesh.from_polygons(BOX, R(4, 6, 7, 9))
    for mesh in (edited, fresh):
        mesh.add_area(R(5, 0, 10, 10), "mud", cost=2)
        mesh.find_path((0, 0), (10, 10))
    edited.add_obstacle(R(4, 6, 7, 9))
    costs = [mesh.find_path((0, 0), (10, 10)).cost for mesh in (edited, fresh)]
    assert costs[0] == pytest.approx(costs[1], rel=0.01)


def test_prepared_paths_take_no_search_unless_an_obstacle_is_in_the_way():
    mesh = NavMesh.from_polygons(BOX, R(4, 2, 6, 8))
    mesh.prepare()
    crate = mesh.add_obstacle(R(1, 0.5, 2, 1))
    assert mesh.find_path((1, 6), (9, 6)).expanded == 0
    crate.position = (2.5, 7)
    assert mesh.find_path((1, 6), (9, 6)).expanded > 0


def test_fields_and_steppers_follow():
    mesh = NavMesh.from_polygons(BOX, R(2, 2, 3, 8))
    field, stepper = mesh.flow_field((9, 5)), mesh.step_path((1, 5), (9, 5))
    flight = field.inverted()
    stepper.step()
    mesh.add_obstacle(R(5, 1, 6, 10))
    length = mesh.find_path((1, 5), (9, 5)).length
    assert field.distance((1, 5)) == pytest.approx(length, rel=0.01)
    assert flight.distance((8, 8)) == mesh.flow_field((9, 5)).inverted().distance((8, 8))
    assert stepper.result().length == length


@given(seeds)
def test_would_block_tells_what_the_edit_would_do_and_leaves_no_trace(seed):
    scene, rng = random_scene(seed, "tiles"), np.random.default_rng(seed)
    mesh, (*starts, goal) = scene.mesh, scene.mesh.random_points(3, seed=seed)
    for _ in range(6):
        shape, faces, vertices = random_shape(rng, "boxes"), mesh.faces, mesh.vertices
        answer = mesh.would_block(shape, starts, goal, radius=0.4)
        assert np.array_equal(mesh.faces, faces)
        assert np.array_equal(mesh.vertices, vertices)
        mesh.add_obstacle(shape)
        fresh = built_afresh(scene, mesh)
        assert answer != all(fresh.reachable(start, goal, radius=0.4) for start in starts)


def test_an_edit_waits_for_another_threads_batch():
    mesh = random_scene(1).mesh
    ends = mesh.random_points(4000, seed=1).reshape(2, -1, 2)
    lengths = [mesh.find_paths(*ends).lengths]
    door = mesh.add_obstacle(R(3, 3, 17, 4))
    lengths.append(mesh.find_paths(*ends).lengths)
    thread = threading.Thread(target=lambda: lengths.append(mesh.find_paths(*ends).lengths))
    thread.start()
    while thread.is_alive():
        door.enabled = not door.enabled
    assert any(np.allclose(lengths[2], whole) for whole in lengths[:2])


def test_an_edited_map_is_freed_without_a_collection():
    gc.disable()
    try:
        mesh = NavMesh.from_polygons(BOX)
        mesh.add_obstacle(R(1, 1, 2, 2))
        mesh.add_link((3, 3), (4, 4))
        path, alive = mesh.find_path((0, 0), (9, 9)), weakref.ref(mesh)
        del mesh
        assert alive() is None
        assert path.is_valid
    finally:
        gc.enable()
