"""What holds on both kinds of map, judged by shapely on the same ground."""

import math

import numpy as np
import pytest
import shapely

from navkit import AgentState, Grid, NavMesh, PathStatus, World, rect
from tests.grids import ground_of, random_cells

RADII = [0, 0.3, 0.5, 0.8]
ROOMS = [".....#.....", ".....#.....", "...........", ".....#.....", ".....#....."]


@pytest.fixture(params=["grid", "mesh"])
def build(request):
    def build(walkable, **options):
        grid = Grid(walkable, **options)
        return grid if request.param == "grid" else NavMesh.from_grid(grid)

    return build


def scenes(build, count=6):
    for seed in range(count):
        walkable = random_cells(seed, 20)
        points = np.random.default_rng(seed).uniform(-1, np.add(walkable.shape[::-1], 1), (30, 2))
        yield build(walkable), ground_of(walkable), [tuple(point) for point in points.tolist()]


def room_for(ground, radius):
    return ground.buffer(2e-4 - radius, 64) if radius else ground


@pytest.mark.parametrize("radius", RADII)
def test_contains_and_nearest(build, radius):
    for map, ground, points in scenes(build):
        assert map.area == pytest.approx(ground.area)
        room = room_for(ground, radius)
        for point in points:
            place = shapely.Point(point)
            assert map.contains(point, radius=radius) == room.covers(place)
            nearest = map.nearest(point, radius=radius)
            assert (nearest is None) == room.is_empty
            if nearest:
                assert map.contains(nearest, radius=radius)
                assert math.dist(nearest, point) == pytest.approx(room.distance(place), abs=2e-3)
            if ground.covers(place):
                assert map.wall_distance(point) == pytest.approx(ground.boundary.distance(place))


@pytest.mark.parametrize("radius", RADII)
def test_rays_and_slides_stop_at_walls(build, radius):
    for map, ground, ends in scenes(build):
        if map.nearest((0, 0), radius=radius) is None:
            continue
        for start, end in zip(map.random_points(30, radius=radius, seed=1), ends, strict=True):
            hit = map.raycast(start, end, radius=radius)
            line = shapely.LineString([start, end if hit is None else hit.point])
            assert room_for(ground, radius).buffer(1e-4).covers(line)
            if hit is not None:
                assert ground.boundary.distance(shapely.Point(hit.point)) < radius + 1e-6
            slid = map.slide(start, end, radius=radius)
            assert map.contains(slid, radius=radius)
            assert map.reachable(start, slid, radius=radius)


@pytest.mark.parametrize("radius", RADII)
def test_paths_exist_exactly_where_a_body_fits(build, radius):
    for map, ground, _ in scenes(build):
        if map.nearest((0, 0), radius=radius) is None:
            continue
        parts = shapely.get_parts(room_for(ground, max(radius, 1e-3)))
        points = map.random_points(24, radius=radius, seed=2)
        homes = [np.argmin(shapely.distance(parts, shapely.Point(point))) for point in points]
        paths = map.find_paths(points[:12], points[12:], radius=radius, partial=True)
        for number, path in enumerate(paths):
            is_joined = homes[number] == homes[number + 12]
            assert path.status == (PathStatus.COMPLETE if is_joined else PathStatus.PARTIAL)
            assert map.reachable(points[number], points[number + 12], radius=radius) == is_joined
            line = shapely.LineString(path.points * 2 if path.length == 0 else path.points)
            assert room_for(ground, 0.99 * radius).buffer(1e-6).covers(line)


def test_a_gap_of_twice_the_radius_is_open(build):
    door = build([*ROOMS[:2], ROOMS[2], *ROOMS[2:]], cell_size=32)
    for radius, fits in (20, True), (32, True), (32.1, False):
        assert bool(door.find_path((48, 48), (300, 48), radius=radius)) == fits
    assert build(ROOMS).reachable((1, 1), (9, 1), radius=0.5)
    assert not build(ROOMS).reachable((1, 1), (9, 1), radius=0.51)


@pytest.mark.parametrize("radius", [0, 0.4, 0.8])
@pytest.mark.parametrize("way", [(1, 0), (0, 1), (-1, 0), (0, -1)])
def test_of_equally_near_points_a_partial_path_takes_the_soonest_reached(build, way, radius):
    walkable = np.ones((21, 21), bool)
    walkable[9:12, 9:12] = False
    start = np.add((10.5, 10.5), np.multiply(way, 8))
    path = build(walkable).find_path(start, (10.5, 10.5), radius=radius, partial=True)
    assert path.status == PathStatus.PARTIAL
    assert 5.6 < path.length <= 6.5 + 1e-6


def test_statuses(build):
    map = build(["..#.."])
    assert map.find_path((2.5, 0.5), (0.5, 0.5)).status == PathStatus.START_OUTSIDE
    assert map.find_path((0.5, 0.5), (2.5, 0.5)).status == PathStatus.GOAL_OUTSIDE
    assert map.find_path((0.5, 0.5), (4.5, 0.5)).status == PathStatus.UNREACHABLE
    assert map.find_path((0.5, 0.5), (0.5, 0.5)).length == 0


def test_nothing_slides_through_a_pinch(build):
    map, point = build([".#", "#."]), (0.5, 0.5)
    for _ in range(5):
        point = map.slide(point, (1.5, 1.5))
    assert map.reachable(point, (0.5, 0.5))


@pytest.mark.parametrize("radius", [0, 0.7])
def test_areas_links_and_goals(build, radius):
    map, ends = build(np.ones((7, 11))), ((1.5, 3.5), (9.5, 3.5))
    map.add_area(rect(5, 0, 1, 7), "river", cost=4)
    assert map.find_path(*ends, radius=radius).cost == pytest.approx(11)
    dry = {"costs": {"river": math.inf}, "radius": radius}
    assert map.find_path(*ends, **dry).status == PathStatus.UNREACHABLE
    link = map.add_link((3.5, 3.5), (7.5, 3.5), cost=0.5)
    path = map.find_path(*ends, **dry)
    assert (path.cost, path.links) == (4.5, [(1, link)])
    goals = [(1.5, 5.5), (7.5, 3.5), (2.5, 3.5)]
    assert map.find_nearest(ends[0], goals, **dry).goal_index == 2
    assert map.walking_distances(ends[0], goals, within=2.2, **dry).tolist() == [2, math.inf, 1]


def test_agents_of_any_size_walk_straight_to_the_very_point(build):
    walkable = np.ones((30, 40), bool)
    walkable[:20, 20] = False
    map = build(walkable)
    for radius in 0.3, 1.2:
        world = World(map)
        agent = world.add_agent((3.2, 4.7), radius=radius, max_speed=5)
        agent.move_to((36.3, 3.9))
        walked, here = 0, agent.position
        for _ in range(600):
            world.tick(work=10_000, dt=1 / 30)
            walked, here = walked + math.dist(here, agent.position), agent.position
            assert map.contains(here, radius=0.99 * radius)
        assert agent.state == AgentState.ARRIVED
        assert here == pytest.approx((36.3, 3.9), abs=0.05)
        shortest = NavMesh.from_grid(Grid(walkable)).find_path((3.2, 4.7), here, radius=radius)
        assert walked < 1.04 * shortest.length


def test_an_anytime_request_improves_to_the_shortest(build):
    walkable = np.random.default_rng(4).random((80, 80)) > 0.2
    walkable[:2, :2] = walkable[-2:, -2:] = True
    map, ends = build(walkable), ((0.5, 0.5), (79.5, 79.5))
    options = {"algorithm": "astar"} if isinstance(map, Grid) else {}
    world, least, seen = World(map), map.find_path(*ends).cost, []
    job = world.request_path(*ends, anytime=True, **options)
    while not job.done:
        world.tick(work=20, dt=0)
        if job.best_so_far is not None:
            seen.append((job.best_so_far.bound, job.best_so_far.cost))
    assert seen == sorted(seen, reverse=True)
    assert all(cost <= bound * least + 1e-9 for bound, cost in seen)
    assert seen[0][0] > 1
    assert seen[0][1] > least
    assert seen[-1] == pytest.approx((1, least))
