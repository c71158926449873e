"""Areas that come and go in play: they wait for a tick, and forbidden ones are mended in."""

import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, Grid, NavMesh, World
from tests.surfaces import mesh_of, slab

SIDE = 96
RIVER = navkit.rect(46, -1, 4, SIDE - 8)
WEST, EAST = (41.5, 3.5), (55.5, 3.5)


def town(kind, seed=0):
    cells = np.kron(np.random.default_rng(seed).random((24, 24)) > 0.15, np.ones((4, 4), bool))
    cells[:8] = cells[-8:] = cells[:, 40:56] = True
    return Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))


def in_play(map, radius=0.3):
    world = World(map)
    world.add_agent(WEST, radius=radius, max_speed=20)
    world.tick(work=1, dt=0)
    return world


def set_up_like(map, kind, seed):
    fresh = town(kind, seed)
    for area in map.areas:
        fresh.add_area(area.shape, area.name, cost=area.cost)
    for obstacle in map.obstacles:
        fresh.add_obstacle(obstacle.shape)
    return fresh


def edit_at_random(map, rng):
    parts, choice = [*map.areas, *map.obstacles], rng.random()
    shape = navkit.circle(rng.uniform((30, 0), (66, SIDE)), rng.uniform(1, 7), sides=5)
    if choice < 0.3 and parts:
        parts[rng.integers(len(parts))].remove()
    elif choice < 0.45:
        map.add_obstacle(shape)
    else:
        map.add_area(shape, "patch", cost=math.inf if choice < 0.8 else 1)


@pytest.mark.parametrize(("kind", "radius"), [("mesh", 0), ("grid", 0), ("grid", 0.8)])
@pytest.mark.parametrize("seed", range(4))
def test_forbidden_areas_are_mended_into_one_ground(kind, radius, seed, rebuilds):
    map, rng = town(kind, seed), np.random.default_rng(seed)
    if seed % 2:
        map.add_area(RIVER, "river", cost=math.inf)
    world = in_play(map, radius or 0.3)
    map.add_area(navkit.rect(20, 20, 3, 3), "patch", cost=math.inf)
    world.tick(work=1, dt=0)
    backend, starts, goals = (
        map._queries.query_filter(None).backend,
        *rng.uniform(0, SIDE, (2, 80, 2)),
    )
    for _ in range(30):
        edit_at_random(map, rng)
        world.tick(work=5000, dt=0)
        found = map.find_paths(starts, goals, radius=radius).lengths
        fresh = set_up_like(map, kind, seed).find_paths(starts, goals, radius=radius).lengths
        assert found == pytest.approx(fresh, rel=0.05 if radius else 1e-9)
        if any(area.cost == math.inf for area in map.areas):
            assert map._queries.query_filter(None).backend is backend
    assert all(patcher._backend is not backend for patcher in rebuilds)


both_kinds = pytest.mark.parametrize("kind", ["mesh", "grid"])


@both_kinds
@pytest.mark.parametrize("is_bridged", [False, True])
def test_a_way_over_what_the_level_forbade_is_found_and_saved(kind, is_bridged):
    map = town(kind)
    river = map.add_area(RIVER, "river", cost=math.inf)
    world = in_play(map)
    checkpoint, round_trip = world.checkpoint(), map.find_path(WEST, EAST).length
    assert round_trip > 160
    map.add_area(navkit.rect(44, 2, 8, 3), "bridge") if is_bridged else river.remove()
    for _ in range(2):  # while it waits, and once it is made
        for one in (world, World.restore(world.snapshot())):
            assert one.map.find_path(WEST, EAST).length == pytest.approx(14)
            assert len(one.map.areas) == 2 * is_bridged
        world.tick(work=1, dt=0)
    world.rollback(checkpoint)
    assert (map.find_path(WEST, EAST).length, map.areas) == (round_trip, [river])


@both_kinds
def test_areas_wait_for_a_tick_and_merge(kind):
    world = in_play(town(kind))
    fires = [world.map.add_area(navkit.rect(x, 0, 1, 8), "fire", cost=3) for x in range(42, 54)]
    world.map.add_area(RIVER, "flood", cost=math.inf).remove()
    assert world.map.areas == fires
    assert not any(fire.is_removed for fire in fires)
    assert [world.tick(work=1, dt=0).pending for _ in range(4)] == [9, 5, 1, 0]
    restored = World.restore(world.snapshot())
    assert restored.map.find_path(WEST, EAST, costs={"fire": 1, "flood": 2}).cost == 14


@both_kinds
def test_agents_with_other_costs_part_ways_when_an_area_comes(kind):
    map = town(kind)
    map.add_area(navkit.rect(10, 0, 2, 2), "pit", cost=math.inf)
    map.add_area(shapely.Polygon(), "river")
    world = in_play(map)
    walker = world.agents[0]
    swimmer = world.add_agent((41.5, 5.5), radius=0.3, max_speed=20, costs={"river": 1})
    map.add_area(navkit.rect(46, -1, 4, SIDE + 2), "river", cost=math.inf)
    world.agents.move_to([EAST, (55.5, 5.5)])
    for _ in range(100):
        world.tick(work=5000, dt=0.05)
    assert (walker.state, swimmer.state) == (AgentState.NO_PATH, AgentState.ARRIVED)


def test_the_mesh_without_forbidden_areas_follows_added_ground(rebuilds):
    map = NavMesh.from_polygons([navkit.rect(0, 0, 45, 9), navkit.rect(50, 0, 45, 9)])
    map.add_area(navkit.rect(40, 0, 15, 5), "lava", cost=math.inf)
    world = in_play(map)
    backend = map._queries.query_filter(None).backend
    map.add_ground(navkit.rect(44, 0, 7, 9))
    world.tick(work=5000, dt=0)
    assert map.find_path((40, 1), (55, 1)).points == [(40, 1), (40, 5), (55, 5), (55, 1)]
    assert (map._queries.query_filter(None).backend, rebuilds) == (backend, [])


@pytest.mark.parametrize("radius", [0, 0.8])
@pytest.mark.parametrize("cost", [3, math.inf])
def test_a_large_area_comes_and_goes_in_parts_on_a_grid(radius, cost, monkeypatch):
    monkeypatch.setattr("navkit.grid.areas.filters.CELLS_ACROSS_A_PART", 20)
    world, rng = in_play(town("grid"), radius or 0.3), np.random.default_rng(0)
    map, ends = world.map, rng.uniform(0, SIDE, (2, 60, 2))
    flood = map.add_area(
        navkit.circle((70, 60), 45) - navkit.circle((60, 50), 9), "flood", cost=cost
    )
    map.add_area(navkit.rect(20, 48, 35, 4), "causeway")
    for _ in range(2):
        world.tick(work=1, dt=0)
        checkpoint, restored = world.checkpoint(), World.restore(world.snapshot())
        ticks = next(count for count in range(1, 99) if not world.tick(work=1, dt=0).pending)
        saved = world.snapshot()
        world.rollback(checkpoint)
        assert ticks > 1
        for twin in (world, restored):
            for _ in range(ticks):
                twin.tick(work=1, dt=0)
            assert twin.snapshot() == saved
        found, fresh = (
            [path.cost for path in one.find_paths(*ends, radius=radius)]
            for one in (World.restore(saved).map, set_up_like(map, "grid", 0))
        )
        assert found == pytest.approx(fresh, rel=0.05 if radius or cost == 3 else 1e-9)
        assert (flood in map.areas) != flood.is_removed
        flood.remove()


@pytest.mark.parametrize("seed", range(4))
def test_forbidden_areas_are_mended_into_stacked_floors(seed):
    rng, triangles = np.random.default_rng(seed), slab(0, 0, 20, 20) + slab(0, 0, 20, 20, 4)
    map = mesh_of(triangles)
    if seed % 2:
        map.add_area(navkit.rect(9, 2, 2, 16), "river", cost=math.inf, elevation=4)
    world = World(map)
    world.add_agent((1, 1, 0), radius=0.2, max_speed=1)
    world.tick(work=1, dt=0)
    map.add_area(navkit.rect(18, 18, 1, 1), "patch", cost=math.inf)
    world.tick(work=1, dt=0)
    backend, starts = map._queries.query_filter(None).backend, map.random_points(40, seed=seed)
    goals = np.column_stack([rng.uniform(0, 20, (40, 2)), starts[:, 2]])
    for _ in range(15):
        shape, elevation = navkit.circle(rng.uniform(0, 20, 2), 3, sides=5), rng.choice([0, 4])
        if rng.random() < 0.3 and len(map.areas) > 2:
            map.areas[rng.integers(len(map.areas))].remove()
        else:
            map.add_area(
                shape, "patch", cost=rng.choice([1, math.inf, math.inf]), elevation=elevation
            )
        world.tick(work=5000, dt=0)
        fresh = mesh_of(triangles)
        for area in map.areas:
            fresh.add_area(
                area.shape, "patch", cost=area.cost, elevation=area.heights and area.heights[0]
            )
        expected = fresh.find_paths(starts, goals).lengths
        for one in (map, World.restore(world.snapshot()).map):
            assert one.find_paths(starts, goals).lengths == pytest.approx(expected)
    assert map._queries.query_filter(None).backend is backend


def test_queries_between_changes_of_areas_leave_no_trace_in_a_later_world():
    asked, quiet = town("mesh"), town("mesh")
    for x in range(42, 54):
        for map in (asked, quiet):
            map.add_area(navkit.rect(x, -1, 1, SIDE + 2), "mud", cost=2)
        assert asked.find_path(WEST, EAST).cost == pytest.approx(14 + x - 41)
    assert in_play(asked).snapshot() == in_play(quiet).snapshot()
