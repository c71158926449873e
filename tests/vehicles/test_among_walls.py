"""Among walls, a vehicle's path is found whenever a fine hybrid A* finds one, and is as short."""

import math
import pickle

import numpy as np
import pytest
import shapely

import navkit
from navkit import PathStatus, rect
from tests.scenes import random_scene
from tests.vehicles.oracles import HybridAStar, check_drivable, trips_of

CAR = {"radius": 2, "turning_radius": 8}
ZIGZAG = [rect(0, 0, 120, 12), rect(108, 0, 12, 60), rect(0, 48, 120, 12), rect(0, 48, 12, 60)]


def clearance(path, ground):
    return shapely.LineString(path.points).distance(ground.boundary)


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("kind", ["boxes", "blobs", "cells"])
def test_it_finds_what_a_fine_hybrid_a_star_finds(kind, reverses):
    rng = np.random.default_rng(7)
    if kind == "cells":
        walkable = rng.random((20, 20)) > 0.08
        map = navkit.Grid(walkable)
        ground = shapely.union_all([rect(x, y, 1, 1) for y, x in np.argwhere(walkable)])
    else:
        scene = random_scene(21, kind)
        map, ground = scene.mesh, scene.ground
    oracle = HybridAStar(ground, 0.4, 1.6, sectors=48)
    for start, goal, first, last, length in trips_of(oracle, ground, reverses, rng, 20):
        options = {"start_heading": first, "goal_heading": last, "reverses": reverses}
        path = map.find_path(start, goal, radius=0.4, turning_radius=1.6, **options)
        assert path.status == PathStatus.COMPLETE
        assert path.length <= 1.1 * length
        assert np.allclose([path.points[0], path.points[-1]], [start, goal])
        assert clearance(path, ground) > 0.985 * 0.4
        check_drivable(path, 1.6, **options)


@pytest.mark.parametrize(("seed", "count"), [(11, 6), (50, 1)])
def test_it_finds_bends_that_leave_almost_no_room(seed, count):
    scene = random_scene(seed, "tiles")
    ground = max(shapely.get_parts(scene.ground), key=shapely.area)
    oracle, rng = HybridAStar(ground, 0.3, 1.2, sectors=48), np.random.default_rng(seed)
    trips = list(trips_of(oracle, ground, False, rng, 50))
    for start, goal, first, last, length in trips[:count]:
        options = {"start_heading": first, "goal_heading": last}
        path = scene.mesh.find_path(start, goal, radius=0.3, turning_radius=1.2, **options)
        assert path.length <= 1.1 * length


@pytest.mark.parametrize("kind", ["fences", "mixed"])
def test_a_point_keeps_to_its_side_of_thin_walls(kind):
    scene = random_scene(3, kind, placed=True)
    size, found = scene.scale, 0
    for start, goal in scene.mesh.random_points(30, seed=1).reshape(-1, 2, 2):
        path = scene.mesh.find_path(start, goal, turning_radius=size, reverses=True)
        assert bool(path) <= scene.mesh.reachable(start, goal)
        if path:
            found += 1
            assert not shapely.LineString(path.points).intersects(scene.walls)
            check_drivable(path, size, reverses=True)
    assert found > 5


def test_in_a_dead_end_only_a_reverse_gear_helps():
    mesh = navkit.NavMesh.from_polygons([rect(0, 0, 60, 60), rect(60, 27, 40, 6)])
    trip = {"start": (90, 30), "goal": (20, 10), "start_heading": (1, 0), **CAR}
    assert mesh.find_path(**trip).status == PathStatus.UNREACHABLE
    path = mesh.find_path(**trip, reverses=True)
    assert path.reversing[0]
    assert path.points[-1] == (20, 10)


def test_it_goes_round_a_bend_that_is_too_sharp():
    alley = [rect(0, 0, 62.5, 5), rect(57.5, 0, 5, 60)]
    avenue = [rect(-40, -10, 40, 120), rect(-40, 60, 120, 50)]
    mesh = navkit.NavMesh.from_polygons(alley + avenue)
    trip = {"start": (-20, 2.5), "goal": (60, 80)}
    assert max(x for x, _ in mesh.find_path((20, 2.5), (60, 70), radius=2).points) > 58
    path = mesh.find_path(**trip, **CAR, start_heading=(1, 0))
    assert path.status == PathStatus.COMPLETE
    assert not any(x > 0 and y < 55 for x, y in path.points)


def test_a_partial_path_ends_as_near_as_it_can():
    mesh = navkit.NavMesh.from_polygons([rect(0, 0, 60, 60), rect(60, 27, 40, 6)])
    facing_out = mesh.find_path((20, 30), (90, 30), **CAR, goal_heading=(-1, 0), partial=True)
    assert (facing_out.status, facing_out.points[-1]) == (PathStatus.PARTIAL, (90, 30))
    walled_off = mesh.find_path((20, 30), (30, -20), **CAR, start_heading=(1, 0), partial=True)
    assert walled_off.status == PathStatus.PARTIAL
    assert math.dist(walled_off.points[-1], (30, 2)) < 1
    assert mesh.find_path((20, 30), (30, -20), **CAR).status == PathStatus.GOAL_OUTSIDE


@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_it_respects_costs(kind):
    is_mesh = kind == "mesh"
    map = navkit.NavMesh.from_polygons(rect(0, 0, 100, 60)) if is_mesh else None
    map = map or navkit.Grid(np.ones((15, 25), bool), cell_size=4)
    mud = rect(40, 12, 20, 36)
    map.add_area(mud, "mud", cost=5)
    trip = {"start": (10, 30), "goal": (90, 30), "start_heading": (1, 0), **CAR}
    dry, wet = map.find_path(**trip), map.find_path(**trip, costs={"mud": 1.1})
    assert shapely.LineString(dry.points).intersection(mud).length < 2
    assert dry.length <= dry.cost + 1e-9 < 1.1 * map.find_path((10, 30), (90, 30), radius=2).cost
    assert (wet.length, wet.cost) == pytest.approx((80, 82), rel=0.01)
    forbidden = map.find_path(**trip, costs={"mud": math.inf})
    assert shapely.LineString(forbidden.points).distance(mud) > 0.985 * 2


def test_a_path_notices_an_edit_and_lists_its_faces():
    mesh = navkit.NavMesh.from_polygons(ZIGZAG)
    path = mesh.find_path((5, 6), (6, 100), **CAR)
    assert len(path.corridor) > 3
    wall = mesh.add_obstacle(rect(50, 80, 5, 5))
    assert path.is_valid
    wall.position = path.point_at(40)
    assert not path.is_valid


def test_a_request_is_sliced_saved_and_gives_the_same_path():
    mesh = navkit.NavMesh.from_polygons(random_scene(21, "boxes").ground)
    (start, goal), world = mesh.random_points(2, radius=1.5, seed=4), navkit.World(mesh)
    trip = {"radius": 0.4, "turning_radius": 2, "start_heading": (3, 1), "goal_heading": (-1, 3)}
    expected = mesh.find_path(start, goal, **trip, reverses=True)
    job, ticks = world.request_path(start, goal, **trip, reverses=True), 0
    while not job.done:
        checkpoint = world.checkpoint()
        world.tick(work=20, dt=0)
        if ticks == 3:
            world.rollback(checkpoint)
            restored = pickle.loads(pickle.dumps(world))
        ticks += 1
    copy = restored.find_job(job.id)
    for _ in range(ticks - 4):
        assert not copy.done
        restored.tick(work=20, dt=0)
    assert copy.done
    assert job.result().points == copy.result().points == expected.points
    assert job.result().reversing == expected.reversing


def test_an_edit_makes_a_request_start_over():
    mesh = navkit.NavMesh.from_polygons(rect(0, 0, 100, 60), rect(30, 0, 5, 30))
    world = navkit.World(mesh)
    job = world.request_path((10, 10), (90, 10), **CAR, start_heading=(0, 1))
    world.tick(work=30, dt=0)
    assert not job.done
    mesh.add_obstacle(rect(60, 0, 5, 45))
    while not job.done:
        world.tick(work=300, dt=0)
    assert job.result().is_valid


@pytest.mark.parametrize(
    ("arguments", "mend"),
    [
        ({"turning_radius": -1}, "turning_radius must be from 0"),
        ({"turning_radius": 1e9}, "on this map"),
        ({"turning_radius": math.nan}, "turning_radius"),
        ({"turning_radius": 8, "start_heading": (0, 0)}, "must be a direction"),
        ({"turning_radius": 8, "goal_heading": 90}, "goal_heading"),
        ({"turning_radius": 8, "reverses": "yes"}, "True or False"),
        ({"start_heading": (1, 0)}, "give a turning_radius"),
        ({"reverses": True}, "give a turning_radius"),
    ],
)
def test_a_bad_argument_names_its_mend(arguments, mend):
    mesh = navkit.NavMesh.from_polygons(rect(0, 0, 100, 60))
    world = navkit.World(mesh)
    for ask in mesh.find_path, world.request_path:
        with pytest.raises(navkit.InputError, match=mend):
            ask((10, 10), (90, 10), **arguments)
    assert world.tick(work=1, dt=0).pending == 0


@pytest.mark.parametrize("turning_radius", [1e-300, 1e-6, 500, 9000])
@pytest.mark.parametrize("radius", [0, 2])
def test_extreme_radii_give_an_answer(turning_radius, radius):
    mesh = navkit.NavMesh.from_polygons(ZIGZAG)
    options = {"radius": radius, "turning_radius": turning_radius, "start_heading": (1, 0)}
    assert mesh.find_path((5, 6), (100, 6), **options).length == pytest.approx(95)
    assert bool(mesh.find_path((5, 6), (6, 100), **options)) == (turning_radius < 1)


def test_it_goes_up_to_a_thing():
    mesh = navkit.NavMesh.from_polygons(rect(0, 0, 100, 60))
    depot = mesh.add_obstacle(rect(60, 20, 10, 20))
    world, trip = navkit.World(mesh), {"start_heading": (0, 1), "stop_distance": 3, **CAR}
    job = world.request_path((10, 30), depot, **trip)
    path = mesh.find_path((10, 30), depot, **trip)
    assert path.points[-1] == pytest.approx((55, 30))
    check_drivable(path, 8, (0, 1))
    assert pickle.loads(pickle.dumps(world)).find_job(job.id).result().points == path.points


def test_a_plain_path_reverses_nowhere():
    mesh = navkit.NavMesh.from_polygons(ZIGZAG)
    path = mesh.find_path((5, 6), (6, 100))
    assert path.reversing == [False] * (len(path.points) - 1)
    assert mesh.find_path((5, 6), (-9, 9), **CAR).reversing == []
