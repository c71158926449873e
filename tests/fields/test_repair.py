"""A field that is repaired after edits has the bits of a fresh one, however that is sliced."""

import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, Grid, NavMesh, World
from navkit.map.saving.archive import unpack
from tests.surfaces import mesh_of, spiral

SIDE = 96
KINDS = "grid", "dear grid", "linked grid", "mesh", "dear mesh", "linked mesh"
MAPS = pytest.mark.parametrize("kind", KINDS)


def town(kind, seed):
    rng = np.random.default_rng(seed)
    cells = np.kron(rng.random((SIDE // 4, SIDE // 4)) > 0.2, np.ones((4, 4), bool))
    cost = rng.choice([0.5, 1, 4], cells.shape) if kind == "dear grid" else None
    map = Grid(cells, cost=cost) if "grid" in kind else NavMesh.from_grid(Grid(cells))
    for center in map.random_points(3 * ("dear" in kind), seed=seed):
        map.add_area(navkit.circle(center, 9, sides=6), "mud", cost=rng.choice([0.5, 3]))
    for start, end in map.random_points(8 * ("linked" in kind), seed=seed).reshape(-1, 2, 2):
        map.add_link(start, end, cost=rng.choice([0, 5, 30]) if seed % 2 else 12)
    return map


def edit_links(map, rng):
    link, choice = map.links[rng.integers(len(map.links))], rng.random()
    if choice < 0.3:
        link.cost = rng.choice([0, 3, 40])
    elif choice < 0.6:
        link.enabled = not link.enabled
    elif choice < 0.7:
        link.remove()
    else:
        ends = map.random_points(2, seed=int(rng.integers(1000)))
        map.add_link(*ends, cost=rng.choice([1, 20]), two_way=bool(rng.integers(2)))


def edit(map, rng):
    (x, y), choice = rng.integers(SIDE, size=2), rng.random()
    if map.links and rng.random() < 0.25:
        edit_links(map, rng)
    elif choice < 0.35:
        map.add_obstacle(navkit.rect(x + rng.choice([0, 0.3]), y, *rng.integers(1, 7, 2)))
    elif choice < 0.45:
        map.add_obstacle(shapely.LineString([(x, y), rng.normal((x, y), 12)]))
    elif choice < 0.7 and map.obstacles:
        map.obstacles[rng.integers(len(map.obstacles))].remove()
    elif choice < 0.75 and map.areas:
        map.add_area(navkit.rect(x, y, 6, 5), "mud", cost=2)
    elif choice < 0.8 and len(map.areas) > 3:
        map.areas[-1].remove()
    elif choice < 0.9 and isinstance(map, Grid) and map.areas:
        map.cost[y : y + 3, x : x + 3] = rng.choice([0.5, 9])
    elif choice < 0.95:
        map.remove_ground(navkit.rect(x, y, 1, 5))
    else:
        map.add_ground(navkit.rect(min(x, SIDE - 5), min(y, SIDE - 5), 5, 2))


def assert_same(field, fresh, points):
    np.testing.assert_array_equal(field.distances(points), fresh.distances(points))
    np.testing.assert_array_equal(field.directions(points), fresh.directions(points))


def ticks_to_finish(world, work):
    return next(ticks for ticks in range(1, 10**5) if world.tick(work=work, dt=0).pending == 0)


@MAPS
@pytest.mark.parametrize("seed", range(6))
def test_a_repaired_field_equals_a_fresh_one(kind, seed):
    rng, map = np.random.default_rng(seed), town(kind, seed)
    goals, points = map.random_points(1 + seed // 2, seed=seed + 9), map.random_points(2000, seed=1)
    by_steps = "grid" in kind and seed % 3 == 1
    options = {"radius": 0.4 * (seed % 2), "algorithm": "dijkstra" if by_steps else "auto"}
    field = map.flow_field(goals, **options)
    for _ in range(30):
        for _ in range(rng.integers(1, 4)):
            edit(map, rng)
        assert_same(field, map.flow_field(goals, **options), points)


@MAPS
@pytest.mark.parametrize("seed", range(4))
def test_a_request_that_edits_keep_interrupting_equals_a_fresh_field(kind, seed):
    rng, map = np.random.default_rng(seed), town(kind, seed)
    goal, *points = map.random_points(1000, seed=seed + 9)
    world = World(map)
    for _ in range(12):
        job = world.request_flow_field(goal)
        while not job.done:
            if rng.random() < 0.3:
                edit(map, rng)
            if seed % 2:
                world.tick(work=int(rng.choice([1, 300, 2000])), dt=0)
            else:
                world.tick(0, dt=0)
        assert_same(job.result(), map.flow_field(goal), points)
        edit(map, rng)


@pytest.mark.parametrize("kind", ["grid", "linked grid", "mesh", "dear mesh", "linked mesh"])
def test_ticks_repair_a_requested_field_for_a_share_of_its_work(kind):
    map = town(kind, 0)
    world, (goal, *points) = World(map), map.random_points(500, seed=3)
    job = world.request_flow_field(goal)
    spreading = ticks_to_finish(world, 128)
    before = job.result().distances(points)
    map.add_obstacle(navkit.rect(40, 40, 12, 3))
    assert 2 < ticks_to_finish(world, 128) < spreading / 3
    world.request_flow_field(goal)
    assert world.tick(work=1, dt=0).pending == 0
    assert_same(job.result(), map.flow_field(goal), points)
    assert not np.array_equal(job.result().distances(points), before)


@pytest.mark.parametrize("kind", ["grid", "dear grid", "mesh", "dear mesh", "linked mesh"])
def test_under_a_clock_a_repair_takes_just_the_slices_that_it_needs(kind):
    """A budget of nothing reads the clock after each slice, so it takes one in a tick."""

    def slices_to_finish():
        return next(ticks for ticks in range(1, 10**5) if world.tick(0, dt=0).pending == 0)

    map = town(kind, 0)
    world, (goal, *points) = World(map), map.random_points(500, seed=3)
    distances = map.flow_field(goal).distances(points)
    world.request_flow_field(goal)
    spreading, repairs = slices_to_finish(), []
    for index in np.argsort(-np.nan_to_num(distances, posinf=0))[:200:20]:
        map.add_obstacle(navkit.rect(*points[index], 1, 1))
        repairs.append(slices_to_finish())
    assert np.median(repairs) < spreading / 6


@pytest.mark.parametrize("budget", [{"budget_ms": 0}, {"work": 100}])
@pytest.mark.parametrize("kind", ["linked grid", "linked mesh"])
def test_a_request_that_edits_outrun_is_never_built_in_one_tick(kind, budget):
    map = town(kind, 0)
    world, (goal, *points) = World(map), map.random_points(500, seed=3)
    job = world.request_flow_field(goal)
    for tick in range(100):
        map.links[0].cost = 12 + tick
        pending = world.tick(dt=0, **budget).pending
        if job.done:
            break
    assert job.done
    assert pending == 1  # what is left of the field
    assert_same(job.result(), map.flow_field(goal), points)


def test_under_a_clock_a_read_finishes_the_repair_for_the_ticks():
    map = town("linked grid", 0)
    world, (goal, point) = World(map), map.random_points(2, seed=3)
    field = world.request_flow_field(goal).result()
    map.add_obstacle(navkit.rect(40, 40, 12, 3))
    assert world.tick(0, dt=0).pending == 1
    assert field.distance(point) == map.flow_field(goal).distance(point)
    assert world.tick(0, dt=0).pending == 0


def siege(kind, seed):
    map = town(kind, seed)
    world, places = World(map), map.random_points(400, radius=0.3, seed=seed)
    nearest = places[np.argsort(np.hypot(*(places - places[0]).T))]
    world.add_agents(nearest[60:100], radius=0.3, max_speed=4).move_to(nearest[0])
    world.request_flow_field(places[1])
    return world


def play(world, seed, first, stop, between=lambda: None):
    """Edits come before, during and after repairs. It also notes what the field can tell."""
    seen, points = [], np.random.default_rng(0).uniform(0, SIDE, (300, 2))
    for tick in range(first, stop):
        rng = np.random.default_rng([seed, tick])
        pending = world.tick(work=int(rng.choice([60, 400, 1500])), dt=0.05).pending
        has_field = world.agents[0].field is not None and not world.map._backend.has_queued_edits
        readings = has_field and world.agents[0].field.directions(points).tobytes()
        seen.append((world.checksum(), pending, readings))
        while rng.random() < 0.2:
            edit(world.map, rng)
            between()
    return seen


@MAPS
@pytest.mark.parametrize("seed", range(2))
def test_a_world_is_restored_in_mid_repair(kind, seed):
    wanted, world, debts = play(siege(kind, seed), seed, 0, 120), siege(kind, seed), 0
    for tick in range(0, 120, 3):
        saved = world.snapshot()
        debts += any(field["bookmark"][0][5] for field in unpack(saved, "world").get("fields", ()))
        world = World.restore(saved)
        assert world.snapshot() == saved
        assert play(world, seed, tick, tick + 3) == wanted[tick : tick + 3]
    assert debts >= 3


@MAPS
@pytest.mark.parametrize("seed", range(2))
def test_a_world_is_rolled_back_into_a_repair(kind, seed):
    wanted, world, checkpoints = play(siege(kind, seed), seed, 0, 120), siege(kind, seed), {}
    for tick in range(0, 120, 4):
        checkpoints[tick] = world.checkpoint()
        play(world, seed + 100, tick, tick + 1 + tick % 7)
        world.rollback(checkpoints[tick])
        assert play(world, seed, tick, tick + 4) == wanted[tick : tick + 4]
    for tick in (40, 100, 0, 64):
        world.rollback(checkpoints[tick])
        assert play(world, seed, tick, tick + 15) == wanted[tick : tick + 15]


@MAPS
@pytest.mark.parametrize("seed", range(2))
def test_queries_do_not_change_how_long_a_repair_takes(kind, seed):
    def ask():
        world.map.would_block(navkit.rect(40, 40, 9, 9), (5, 5), (90, 90))
        world.map.find_path((5, 5), (90, 90), partial=True)
        if field := world.agents[0].field:
            field.distance((50, 50))

    world = siege(kind, seed)
    assert play(world, seed, 0, 120, ask) == play(siege(kind, seed), seed, 0, 120)


@pytest.mark.parametrize("kind", ["grid", "mesh"])
def test_an_army_gets_its_field_though_edits_come_before_it_could_be_spread(kind):
    map = town(kind, 0)
    world, (goal, *places) = World(map), map.random_points(60, radius=0.3, seed=3)
    world.request_flow_field(goal, radius=0.3)
    spreading = ticks_to_finish(world, 256)
    world, crate = World(map), map.add_obstacle(navkit.rect(90, 90, 1, 1))
    army = world.add_agents([p for p in places if map.reachable(p, goal)], radius=0.3, max_speed=1)
    army.move_to(goal)
    for tick in range(8 * spreading):
        crate.enabled = tick % spreading < spreading / 2
        world.tick(work=256, dt=0.001)
    assert all(agent.field is not None for agent in army)
    assert set(army.states) == {AgentState.MOVING}


def test_costs_so_far_apart_that_rounding_swallows_a_step():
    cost = np.full((SIDE, SIDE), 1e-4)
    cost[:, 60] = 1e12
    grid = Grid(np.ones((SIDE, SIDE)), cost=cost)
    field = grid.flow_field((1, 1))
    for y in range(10, 60, 10):
        grid.add_obstacle(navkit.rect(50, y, 20, 2))
        fresh = grid.flow_field((1, 1))
        np.testing.assert_array_equal(field.cell_distances(), fresh.cell_distances())


@pytest.mark.parametrize("kind", ["grid", "mesh"])
def test_a_goal_is_buried_and_dug_out_and_all_ground_goes_and_comes_back(kind):
    map = town(kind, 0)
    world, (goal, *points) = World(map), map.random_points(200, seed=3)
    field, first = world.request_flow_field(goal).result(), map.flow_field(goal).distances(points)
    for size in (3, 1000):
        lid = map.add_obstacle(navkit.circle(goal, size))
        ticks_to_finish(world, 5000)
        assert set(field.distances(points)) == {math.inf}
        lid.remove()
        ticks_to_finish(world, 5000)
        assert field.distances(points) == pytest.approx(first, rel=0.03)


@pytest.mark.parametrize("kind", ["grid", "mesh"])
def test_a_requested_field_outlasts_a_rollback(kind):
    map = town(kind, 0)
    world, (goal, *points) = World(map), map.random_points(200, seed=3)
    job = world.request_flow_field(goal)
    world.tick(work=500, dt=0)
    early = world.checkpoint()
    field, late = job.result(), world.checkpoint()
    map.add_obstacle(navkit.rect(40, 40, 12, 3))
    ticks_to_finish(world, 500)
    for checkpoint in late, early:
        assert_same(field, map.flow_field(goal), points)
        world.rollback(checkpoint)
    assert_same(field, map.flow_field(goal), points)


@pytest.mark.parametrize("seed", range(4))
def test_a_field_on_floors_that_overlap(seed):
    rng, mesh = np.random.default_rng(seed), mesh_of(spiral())
    goal, *points = mesh.random_points(400, seed=seed)
    field = mesh.flow_field(goal)
    for x, y, _ in mesh.random_points(15, seed=seed + 9):
        mesh.add_obstacle(navkit.rect(x, y, 0.4, 0.3))
        if rng.random() < 0.4:
            mesh.obstacles[0].remove()
        assert_same(field, mesh.flow_field(goal), points)
