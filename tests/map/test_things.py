"""Paths to obstacles, areas and geometries."""

import math
import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import Grid, HexGrid, InputError, NavMesh, PathStatus, World, circle, rect
from tests.scenes import blob, random_scene
from tests.surfaces import HOUSE, mesh_of

approx = pytest.approx
MAPS = {
    "mesh": lambda: NavMesh.from_polygons(rect(0, 0, 60, 60)),
    "grid": lambda: Grid(np.ones((60, 60))),
    "hexagons": lambda: HexGrid(np.ones((20, 20)), cell_size=(3, 4)),
}


@pytest.fixture(params=MAPS)
def map(request):
    return MAPS[request.param]()


@pytest.mark.parametrize("radius", [0, 0.4, 1])
@pytest.mark.parametrize("stop_distance", [0, 6])
def test_the_nearest_side_of_a_building(map, radius, stop_distance):
    building = map.add_obstacle(rect(22, 24, 16, 12))
    for goal in (building, building.shape):
        path = map.find_path((30.5, 55.5), goal, radius=radius, stop_distance=stop_distance)
        assert path.status == PathStatus.COMPLETE
        assert path.points[-1] == approx((30.5, 36 + radius + stop_distance), abs=1e-4)
        assert path.cost == approx(19.5 - radius - stop_distance, abs=1e-4)


def test_an_area_is_reached_at_its_edge_even_if_forbidden(map):
    pond = map.add_area(rect(20, 20, 10, 10), "water", cost=math.inf)
    assert map.find_path((5.5, 25.5), pond, radius=0.3).points[-1] == approx((19.7, 25.5), abs=1e-4)
    inside = map.find_path((25, 25), pond, costs={"water": 1})
    assert (inside.status, inside.points, inside.cost) == (PathStatus.COMPLETE, [(25, 25)], 0)


def test_a_solid_thing_must_be_in_sight_and_an_open_one_need_not(map):
    map.add_obstacle(rect(20, 10, 1, 40))
    tower, start = map.add_obstacle(rect(24, 28, 4, 4)), (5.5, 30.5)
    moat = map.add_area(rect(22, 5, 1, 55), "moat", cost=math.inf)  # which hides nothing
    end = map.find_path(start, tower, radius=0.3, stop_distance=8).points[-1]
    assert 21.3 - 1e-4 <= end[0] < 22
    assert shapely.distance(tower.shape, shapely.Point(end)) <= 8.3 + 1e-4
    moat.remove()
    tower.enabled = False
    assert map.find_path(start, tower, radius=0.3, stop_distance=8).points[-1][0] < 20


def test_a_thing_out_of_reach(map):
    map.add_obstacle(rect(20, 20, 20, 20).difference(rect(23, 23, 14, 14)))
    keep, start = map.add_obstacle(rect(28, 28, 4, 4)), (5.5, 30.5)
    assert map.find_path(start, keep, stop_distance=20).status == PathStatus.UNREACHABLE
    near = map.find_path(start, keep, radius=0.5, partial=True)
    assert (near.status, near.points[-1]) == (PathStatus.PARTIAL, approx((19.5, 30.5)))
    assert map.find_path((21, 21), keep).status == PathStatus.START_OUTSIDE
    ladder = map.add_link((10.5, 30.5), (25.5, 30.5))
    path = map.find_path(start, keep, radius=0.5)
    assert (path.links, path.points[-1]) == ([(1, ladder)], approx((27.5, 30.5)))
    landed = map.find_path(start, rect(24, 24, 3, 12), radius=0.5)
    assert landed.points[-1] == approx((25.5, 30.5))


def test_on_a_grid_an_obstacle_is_the_cells_that_it_blocks():
    grid = MAPS["grid"]()
    rock = grid.add_obstacle(circle((30.5, 30.5), 2.7))
    for goal in (rock, rock.shape):
        assert grid.find_path((10.5, 30.5), goal, radius=0.25).points[-1] == approx((26.75, 30.5))


def test_the_only_way_in_is_a_slot_as_wide_as_the_body():
    walls = rect(5, 20, 50, 20).difference(rect(10, 25, 40, 10)).difference(rect(41, 35, 1.01, 5))
    mesh = NavMesh.from_polygons(rect(0, 0, 60, 60), walls)
    path = mesh.find_path((30, 5), mesh.add_obstacle(rect(10, 25, 40, 10)), radius=0.5)
    assert path.points[-1] == approx((41.5, 35.5), abs=0.02)


@pytest.mark.parametrize("stop_distance", [300, 1e9])
@pytest.mark.parametrize("radius", [0, 0.4])
def test_a_long_range_finds_a_thing_that_is_seen_only_from_its_room(stop_distance, radius):
    room = rect(40, 40, 10, 10).difference(rect(41, 41, 8, 8)).difference(rect(41, 49, 1, 1))
    mesh = NavMesh.from_polygons(rect(0, 0, 400, 400), [room, rect(42, 47, 1, 2)])
    chest = mesh.add_obstacle(rect(47, 47, 1, 1))
    path = mesh.find_path((200, 5), chest, radius=radius, stop_distance=stop_distance)
    assert path.points[-1] == approx((41.5, 47), abs=1)
    mesh.add_obstacle(rect(41, 49, 1, 1))
    assert not mesh.find_path((200, 5), chest, radius=radius, stop_distance=stop_distance)


def test_points_lines_and_a_stop_short_of_a_point():
    mesh = NavMesh.from_polygons(rect(0, 0, 10, 10), rect(4, 0, 2, 5))
    assert mesh.find_path((1, 8), shapely.Point(9, 8), radius=1).points[-1] == approx((8, 8))
    assert mesh.find_path((1, 8), shapely.LineString([(7, 0), (7, 10)])).length == approx(6)
    for stop, length in [(2, 10), (6, 6), (50, 0)]:
        path = mesh.find_path((1, 1), (9, 1), stop_distance=stop)
        assert (path.status, path.length) == (PathStatus.COMPLETE, approx(length))


def test_a_thing_is_reached_on_its_own_floor():
    house, start = mesh_of(HOUSE), (10, 2, 0)
    chest = house.add_obstacle(rect(9, 4, 2, 2), elevation=3)
    path = house.find_path(start, chest, radius=0.3)
    assert (path.points[-1][2], path.length > 25) == (approx(3), True)
    assert shapely.distance(chest.shape, shapely.Point(path.points[-1][:2])) == approx(0.3)
    assert house.find_path(start, chest, stop_distance=3).points[-1][2] == approx(3)
    pillar = house.add_obstacle(rect(14, 1, 1, 2))
    for height in (0, 3):
        assert house.find_path((10, 2, height), pillar).points[-1] == approx((14, 2, height))


def places_in_range(scene, shape, radius, stop_distance, is_solid):
    """A fine sample of the goals, by shapely."""
    rims = [shape.buffer((radius + stop_distance) * share + 1e-6) for share in (1, 0.75, 0.5, 0.25)]
    points = shapely.get_coordinates(shapely.segmentize(shapely.boundary(rims), 0.1))
    free = scene.eroded(max(radius * 0.998, 1e-7)).difference(shape.buffer(radius * 0.998))
    points = points[shapely.contains_xy(free, *points.T)]
    return points[is_seen(scene, shape, points, 1e-3)] if is_solid else points


def is_seen(scene, shape, points, margin):
    sights = shapely.shortest_line(shapely.points(points), shape)
    return ~shapely.intersects(scene.walls.buffer(margin), sights)


@given(st.integers(0, 10**6))
def test_no_place_in_range_is_reached_much_sooner(seed):
    scene, rng = random_scene(seed), np.random.default_rng(seed)
    shape, mesh = blob(rng), scene.mesh
    radius, stop_distance = rng.choice([0, 0.3]), rng.choice([0, 0, 1, 4])
    is_solid = rng.random() < 0.7
    goal = mesh.add_obstacle(shape) if is_solid else mesh.add_area(shape, "zone")
    places = places_in_range(scene, shape, radius, stop_distance, is_solid)
    for start in mesh.random_points(3, radius=radius, seed=seed):
        path = mesh.find_path(start, goal, radius=radius, stop_distance=stop_distance)
        starts = np.tile(start, (len(places), 1))
        least = mesh.find_paths(starts, places, radius=radius).lengths.min(initial=np.inf)
        assert path.length <= 1.01 * least + 0.02
        if path:
            end = shapely.Point(path.points[-1])
            assert shapely.distance(shape, end) <= radius + stop_distance + 1e-4
            assert mesh.contains(path.points[-1], radius=radius)
            sight = shapely.shortest_line(end, shape)
            assert not (
                is_solid and sight.length > 1e-4 and sight.crosses(scene.ground.buffer(1e-4))
            )


def test_a_request_is_sliced_saved_and_rolled_back(map):
    map.add_obstacle(rect(20, 10, 1, 40))
    tower, world = map.add_obstacle(rect(24, 28, 4, 4)), World(map)
    goals = tower, shapely.MultiPoint([(50, 50), (40, 3)]), (40, 30)
    options = {"radius": 0.3, "stop_distance": 8}
    jobs = [world.request_path((5, 30), goal, **options) for goal in goals]
    world.tick(work=30, dt=0)
    assert not jobs[0].done
    checkpoint = world.checkpoint()
    twins = [World.restore(world.snapshot()), pickle.loads(pickle.dumps(world))]

    def finish(world):
        own, ticks = [world.find_job(job.id) for job in jobs], 0
        while not all(job.done for job in own):
            world.tick(work=30, dt=0)
            ticks += 1
        return ticks, [job.result().points for job in own]

    first = finish(world)
    assert first[1] == [map.find_path((5, 30), goal, **options).points for goal in goals]
    world.rollback(checkpoint)
    assert [finish(each) for each in (world, *twins)] == [first] * 3


def test_wrong_things_are_refused():
    mesh, other = MAPS["mesh"](), MAPS["mesh"]()
    gone = mesh.add_obstacle(rect(5, 5, 1, 1))
    gone.remove()
    wrong = {
        "removed": gone,
        "another map": other.add_area(rect(5, 5, 1, 1), "mud"),
        "empty": shapely.Polygon(),
        "finite": shapely.Point(1, math.inf),
    }
    for cause, goal in wrong.items():
        with pytest.raises(InputError, match=cause):
            mesh.find_path((1, 1), goal)
    with pytest.raises(InputError, match="stop_distance"):
        mesh.find_path((1, 1), rect(5, 5, 1, 1), stop_distance=-1)
