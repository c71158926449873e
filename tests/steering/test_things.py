"""Agents that are sent to obstacles, areas and shapes."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from navkit import AgentState, EventKind, Grid, InputError, NavMesh, World, circle, rect
from tests.crowd_scenes import Scene
from tests.steering.walking import has_arrived, lattice, watch

WORKER = {"radius": 0.4, "max_speed": 4}
HALL = rect(24, 16, 8, 6)
KINDS = pytest.mark.parametrize("kind", ["mesh", "grid", "surface"])


def meadow(kind="mesh"):
    if kind == "grid":
        return World(Grid(np.ones((40, 50), bool)))
    if kind == "mesh":
        return World(NavMesh.from_polygons(rect(0, 0, 50, 40)))
    corners = [(0, 0, 0), (50, 0, 2), (50, 40, 2), (0, 40, 0)]
    return World(NavMesh.from_triangles(corners, [(0, 1, 2), (0, 2, 3)], up="z"))


def add(world, points, **settings):
    points = np.array(points, float)
    if world.map.up:
        points = np.column_stack([points, points[:, 0] / 25])
    return world.add_agents(points, **WORKER | settings)


def gaps(group, shape):
    return shapely.distance(shapely.points(group.positions[:, :2]), shape) - group.radii


def arrivals(world, seconds):
    reports = [world.tick(work=10**5, dt=0.05) for _ in range(20 * seconds)]
    return [kind for report in reports for kind, _ in report.events]


@KINDS
@pytest.mark.parametrize("stop_distance", [0, 3])
def test_a_worker_goes_to_the_nearest_side(kind, stop_distance):
    world = meadow(kind)
    hall, workers = world.map.add_obstacle(HALL), add(world, [(27, 35)])
    workers[0].move_to(hall, stop_distance=stop_distance)
    assert arrivals(world, 4) == [EventKind.ARRIVED]
    assert workers[0].position[:2] == pytest.approx((27, 22.4 + stop_distance), abs=0.01)
    assert gaps(workers, HALL)[0] <= stop_distance + 1e-3


def test_the_side_is_the_one_soonest_reached():
    world = meadow()
    world.map.add_obstacle(rect(10, 23, 24, 1))
    workers = add(world, [(26, 25)])
    workers.move_to(world.map.add_obstacle(HALL))
    watch(world, 6)
    assert has_arrived(workers)
    assert workers[0].position[0] > 32
    assert gaps(workers, HALL) == pytest.approx(0, abs=0.01)


@KINDS
@pytest.mark.parametrize("one_by_one", [False, True])
def test_thirty_spread_round_a_building(kind, one_by_one):
    world = meadow(kind)
    hall, workers = world.map.add_obstacle(HALL), add(world, lattice(5, 6, (3, 15)))
    for who in workers if one_by_one else [workers]:
        who.move_to(hall)
    assert watch(world, 20, lambda: pdist(workers.positions).min()).min() > 0.95 * 0.8
    assert has_arrived(workers)
    assert gaps(workers, HALL) == pytest.approx(0, abs=0.02)


def test_those_for_whom_there_is_no_room_wait_and_step_in():
    world, well = meadow(), circle((25, 20), 1.5)
    workers = add(world, lattice(5, 6, (3, 15)))
    workers.move_to(world.map.add_obstacle(well))
    watch(world, 15)
    drawing = workers[gaps(workers, well) < 0.02]
    assert has_arrived(workers)
    assert len(drawing) >= 0.8 * np.pi / np.arcsin(0.4 / 1.9)
    drawing[:3].move_to((45, 5))
    watch(world, 12)
    assert (gaps(workers, well) < 0.02).sum() == len(drawing)


@KINDS
@pytest.mark.parametrize("count", [2, 12, 40])
def test_a_group_spreads_over_open_ground(kind, count):
    world, field = meadow(kind), shapely.Polygon([(22, 10), (38, 12), (30, 18), (36, 30), (22, 28)])
    world.map.add_obstacle(rect(24, 13, 2, 2))
    farmers = add(world, lattice(8, 5, (2, 15))[:count])
    farmers.move_to(world.map.add_area(field, "wheat", cost=1))
    watch(world, 20)
    assert has_arrived(farmers)
    assert gaps(farmers, field).max() < 0.01
    assert shapely.contains_xy(field, *farmers.positions[:, :2].T).mean() >= 0.9
    assert np.median(pdist(farmers.positions)) > 4


def test_a_part_that_is_cut_off_gets_nobody():
    world, field = meadow(), rect(20, 10, 20, 20)
    world.map.add_obstacle(rect(30, 0, 1, 40))
    farmers = add(world, lattice(4, 5, (2, 15)))
    farmers.move_to(field)
    assert arrivals(world, 15) == [EventKind.ARRIVED] * 20
    assert gaps(farmers, field).max() < 0.01


def test_a_thing_out_of_reach_ends_in_no_path_until_a_door_opens():
    world = meadow()
    door, workers = world.map.add_obstacle(rect(15, 0, 1, 40)), add(world, [(3, 20)])
    workers.move_to(world.map.add_obstacle(HALL))
    assert arrivals(world, 5) == [EventKind.NO_PATH]
    door.enabled = False
    assert arrivals(world, 5) == [EventKind.ARRIVED]
    assert gaps(workers, HALL) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("settings", [{}, {"flies": True}, {"turning_radius": 1, "reverses": True}])
def test_queued_trips_touch_each_thing_and_survive_saving(settings):
    world, mine = meadow(), rect(5, 30, 3, 3)
    workers = add(world, [(20, 5), (30, 5)], **settings)
    workers.move_to(world.map.add_obstacle(mine))
    workers.move_to(world.map.add_obstacle(HALL), queue=True)
    world.tick(work=5, dt=0.05)
    twin, checkpoint = World.restore(world.snapshot()), world.checkpoint()
    assert watch(world, 25, lambda: gaps(workers, mine)).min(axis=0).max() < 1.7
    assert has_arrived(workers)
    assert gaps(workers, HALL).min() == pytest.approx(0, abs=0.1)
    watch(twin, 25)
    world.rollback(checkpoint)
    watch(world, 25)
    assert twin.checksum() == world.checksum()


def test_the_order_may_be_repeated_in_every_frame():
    world = meadow()
    hall, workers = world.map.add_obstacle(HALL), add(world, lattice(2, 3, (3, 15)))
    states = watch(world, 10, lambda: workers.move_to(hall) or workers.states)
    assert (states[-20:] == AgentState.ARRIVED).all()
    workers.move_to(workers.positions - 1)
    watch(world, 2)
    assert gaps(workers, HALL).min() > 0.3


def test_a_bad_thing_changes_nothing():
    world = meadow()
    ruin, workers = world.map.add_obstacle(HALL), add(world, [(3, 3)])
    ruin.remove()
    before = world.checksum()
    with pytest.raises(InputError, match="removed"):
        workers[0].move_to(ruin)
    with pytest.raises(InputError, match="another map"):
        workers.move_to(meadow().map.add_obstacle(HALL))
    with pytest.raises(InputError, match="goes to a point"):
        workers.move_to(HALL, formation="box")
    assert world.checksum() == before


def siege(seed):
    """A crowd on a generated map, sent at an agent or a building. Returns it, and the step."""
    scene = Scene(seed, most=60, order="one goal", backend=("grid", "mesh")[seed % 2])
    world, rng = World(scene.make_map()), scene.rng
    crowd, distance = world.add_agents(scene.starts, **scene.bodies), rng.choice([0, 0, 3])
    if seed % 4 < 2:
        crowd.follow(world.add_agent(scene.goal, radius=0.45, max_speed=2), distance=distance)
    else:
        walls = np.argwhere(~np.pad(scene.cells, 1))[:, ::-1] - 1
        x, y = walls[np.linalg.norm(walls + 0.5 - scene.goal, axis=1).argmin()]
        crowd.move_to(rect(x, y, 1, 1), stop_distance=distance)
    return world, crowd, scene


@pytest.mark.parametrize("seed", [*range(24), 80, 173, 181, 191])  # those have places out of reach
def test_a_generated_siege_comes_to_rest(seed):
    world, crowd, scene = siege(seed)
    quiet, steps = 0, (2 if seed < 24 else 1) * scene.time_limit(world.map) / scene.dt
    while quiet < 40 and steps > 0:
        world.tick(work=20_000, dt=scene.dt)
        quiet, steps = (quiet + 1) * has_arrived(crowd), steps - 1
    assert quiet == 40
