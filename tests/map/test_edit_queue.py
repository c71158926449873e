"""Edits that wait for a tick: merged, laid in pieces, previewed, saved and kept clear of."""

import copy
import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import Grid, NavMesh, World

SIDE = 96
LONG_WALLS = {
    "line": shapely.LineString([(-3, 1.3), (SIDE + 3, SIDE - 2.1)]),
    "band": shapely.Polygon([(-3, 1), (SIDE + 3, SIDE - 4), (SIDE + 3, SIDE - 1), (-3, 4)]),
    "ring": navkit.circle((70.2, 20.3), 28, sides=200) - navkit.circle((70.2, 20.3), 26),
}
START, GOAL = (70.5, 20.5), (20.5, 80.5)


def town(kind):
    cells = np.ones((SIDE, SIDE), bool)
    corners = np.random.default_rng(0).integers(0, SIDE // 4, (2, 150)) * 4
    cells[tuple(corners + 2)] = False
    return Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))


def in_play(kind):
    world = World(town(kind))
    world.tick(work=1, dt=0)
    return world


def ticks_to_settle(world, dt=0):
    return next(count for count in range(1, 2000) if not world.tick(work=1, dt=dt).pending)


def crates(count):
    corners = np.random.default_rng(1).uniform(0, SIDE, (count, 2))
    return [navkit.rect(x, y, 1.5, 1.5) for x, y in corners]


both_kinds = pytest.mark.parametrize("kind", ["mesh", "grid"])


@both_kinds
def test_many_edits_are_spread_over_ticks(kind):
    world, eager = in_play(kind), town(kind)
    for map in (world.map, eager):
        for crate in crates(40):
            map.add_obstacle(crate)
    assert [world.tick(work=1, dt=0).pending for _ in range(10)] == list(range(36, -1, -4))
    assert world.map.area == pytest.approx(eager.area)


@both_kinds
def test_edits_of_one_shape_merge(kind):
    world = in_play(kind)
    cart, area = world.map.add_obstacle(navkit.rect(0, 0, 1, 1)), town(kind).area
    for x in range(50):
        cart.position = (x + 0.5, 0.5)
        world.map.add_obstacle(navkit.rect(x, 4, 1, 1)).remove()
    assert world.tick(work=50 * 256, dt=0).pending == 0
    assert world.map.area == pytest.approx(area - 1)
    assert not world.map.contains((49.5, 0.5))


@both_kinds
@pytest.mark.parametrize("name", LONG_WALLS)
def test_a_large_shape_is_laid_moved_and_lifted_in_pieces(kind, name):
    world, twin = in_play(kind), town(kind)
    open_area, wall = twin.area, world.map.add_obstacle(LONG_WALLS[name])
    twin_wall = twin.add_obstacle(LONG_WALLS[name])
    for _ in range(2):
        assert ticks_to_settle(world) > 1
        assert world.map.area == pytest.approx(twin.area)
        assert not world.map.reachable(START, GOAL)
        wall.position = twin_wall.position = np.add(wall.position, (0.7, -0.2))
    if kind == "mesh":
        fresh = NavMesh.from_polygons(
            shapely.union_all(shapely.polygons(town(kind).vertices[town(kind).faces])), wall.shape
        )
        assert world.map.area == pytest.approx(fresh.area)
    wall.remove()
    ticks_to_settle(world)
    assert world.map.area == pytest.approx(open_area)
    assert world.map.find_path(START, GOAL).length == pytest.approx(
        town(kind).find_path(START, GOAL).length
    )


def test_a_large_piece_of_ground_is_added_in_pieces():
    world = in_play("mesh")
    world.map.add_ground(navkit.rect(-5, 0, SIDE + 5, SIDE))
    assert ticks_to_settle(world) > 1
    assert world.map.area == pytest.approx(SIDE * (SIDE + 5))
    assert len(world.map.find_path((-4, 1), (95, 95)).points) == 2


@both_kinds
def test_a_request_waits_for_the_edits_made_before_it(kind):
    world = in_play(kind)
    world.map.add_obstacle(LONG_WALLS["band"])
    job = world.request_path(START, GOAL)
    ticks_to_settle(world)
    assert job.result().status == navkit.PathStatus.UNREACHABLE


@both_kinds
def test_more_edits_than_ticks_can_take_starve_no_request(kind):
    world = in_play(kind)
    carts = [world.map.add_obstacle(crate) for crate in crates(12)]
    job = world.request_path((0.5, 0.5), (0.5, 1.5))
    for tick in range(60):
        for cart in carts:
            cart.position = np.add(cart.position, (-1) ** tick * 0.01)
        assert world.tick(work=100, dt=0).pending <= len(carts) + 1
    assert job.done


@both_kinds
def test_nobody_crosses_a_wall_that_still_waits(kind):
    world = in_play(kind)
    runner = world.add_agent((40.5, 0.6), radius=0.3, max_speed=20)
    runner.move_to((50.5, 0.6))
    world.tick(work=1000, dt=0)
    for crate in crates(80):
        world.map.add_obstacle(
            shapely.intersection(crate, navkit.rect(0, 9, SIDE, SIDE)) or navkit.rect(0, 9, 1, 1)
        )
    world.map.add_obstacle(shapely.LineString([(43, -1), (43, SIDE + 1)]))
    for _ in range(40):
        world.tick(work=1, dt=0.05)
        assert runner.position[0] < 43


@both_kinds
@pytest.mark.parametrize("radius", [0.3, 0.7])
def test_queries_snapshots_and_rollbacks_in_mid_edit_change_nothing(kind, radius):
    def begin():
        world = in_play(kind)
        world.map.add_area(navkit.rect(30, 30, 9, 40), "lava", cost=math.inf)
        world.map.add_area(navkit.circle((50, 40), 9), "mud", cost=3)
        squad = world.add_agents([(70 + n * 2, 21) for n in range(5)], radius=radius, max_speed=9)
        squad.move_to(GOAL)
        return world

    def play(world, tick):
        if tick == 2:
            world.map.add_obstacle(LONG_WALLS["line"])
        elif tick in (4, 9):
            wall = world.map.obstacles[0]
            wall.position = np.add(wall.position, (9, 0))
        world.tick(work=1, dt=0.1)

    quiet, busy = begin(), begin()
    for tick in range(24):
        if tick % 3 == 0:
            assert busy.map.reachable(START, GOAL, radius=radius) or tick > 2
        if tick % 5 == 0:
            checkpoint = busy.checkpoint()
            play(busy, tick), play(busy, -1)
            busy.rollback(checkpoint)
        if tick % 7 == 6:
            busy = World.restore(busy.snapshot())
        play(quiet, tick), play(busy, tick)
        assert quiet.checksum() == busy.checksum()
    assert quiet.map.find_path(START, GOAL).points == busy.map.find_path(START, GOAL).points


def test_a_request_waits_for_a_second_burst_of_edits():
    world = in_play("mesh")
    for burst in crates(100), [*crates(90), LONG_WALLS["band"]]:
        world.tick(work=1, dt=0)
        for shape in burst:
            world.map.add_obstacle(shape)
    job = world.request_path(START, GOAL)
    ticks_to_settle(world)
    assert not job.result()


def test_a_callback_sees_its_own_edit_which_otherwise_waits():
    world, answers = in_play("mesh"), []

    def build(job):
        world.map.add_obstacle(LONG_WALLS["band"])

    def build_and_ask(job):
        world.map.add_obstacle(LONG_WALLS["line"])
        answers.append(bool(world.request_path(START, GOAL).result()))

    world.request_path(START, START, on_done=build)
    assert world.tick(work=100, dt=0).pending == 1
    world.map.obstacles[0].remove()
    world.request_path(START, START, on_done=build_and_ask)
    ticks_to_settle(world)
    assert answers == [False]


@both_kinds
def test_forbidden_ground_does_not_outlive_a_trial_or_a_rollback(kind):
    world = World(town(kind))
    map, options = world.map, {"radius": 0.7}
    map.add_area(navkit.rect(0, 0, 2, 2), "lava", cost=math.inf)
    assert map.would_block(LONG_WALLS["band"], START, GOAL, **options)
    assert map.reachable(START, GOAL, **options)
    door = map.add_obstacle(LONG_WALLS["band"])
    checkpoint, door.enabled = world.checkpoint(), False
    assert map.reachable(START, GOAL, **options)
    world.rollback(checkpoint)
    assert not map.reachable(START, GOAL, **options)


def test_a_copy_without_its_world_makes_edits_at_once():
    world = in_play("mesh")
    world.map.add_obstacle(navkit.rect(0, 0, 1, 1))
    twin = copy.deepcopy(world.map)
    twin.add_obstacle(navkit.rect(1, 0, 1, 1))
    assert not twin._backend.has_queued_edits
    assert twin.area == pytest.approx(town("mesh").area - 2)


def test_a_heap_of_obstacles_leaves_the_ground_of_their_union():
    mesh = NavMesh.from_polygons(navkit.rect(0, 0, 20, 20))
    discs = [
        navkit.circle(center, 3) for center in np.random.default_rng(0).uniform(8, 11, (60, 2))
    ]
    obstacles = [mesh.add_obstacle(disc) for disc in discs]
    for obstacle in obstacles[:30]:
        obstacle.remove()
    assert mesh.area == pytest.approx(400 - shapely.union_all(discs[30:]).area)


@both_kinds
@pytest.mark.parametrize("edits_areas", [False, True])
def test_edits_wait_for_a_request_that_they_keep_restarting(kind, edits_areas, monkeypatch):
    monkeypatch.setattr("navkit.world.pacing.MAX_TICKS_HELD", 10_000)
    world = in_play(kind)
    world.map.add_area(navkit.rect(30, 30, 20, 20), "mud", cost=3)
    job, queue_lengths = world.request_path(START, GOAL), []
    for crate in crates(1000):
        world.tick(budget_ms=0, dt=0)
        queue_lengths.append(len(world.map._editor.edit_queue))
        if job.done:
            break
        world.map.add_area(crate, "fire", cost=2) if edits_areas else world.map.add_obstacle(crate)
    assert job.done
    assert job.result()
    assert queue_lengths[-3:] == list(range(queue_lengths[-3], queue_lengths[-3] + 3))


@both_kinds
def test_a_restored_world_skips_the_edits_that_cancel_out(kind):
    world = in_play(kind)
    door = world.map.add_obstacle(navkit.rect(4.2, 4.2, 1, 3))
    ticks_to_settle(world)
    door.enabled = False
    door.enabled = True
    restored = World.restore(world.snapshot())
    assert restored.snapshot() == world.snapshot()
    for one in (world, restored):
        ticks_to_settle(one)
    assert restored.snapshot() == world.snapshot()
