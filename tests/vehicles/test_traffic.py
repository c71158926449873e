"""Cars among other cars and walkers: all arrive, and no car touches another."""

import numpy as np
import pytest

import navkit
from navkit import AgentState, rect
from tests.driving import CAR, add_traffic, have_arrived, mixed_town, spread, watch

WALKER = {"radius": 0.7, "max_speed": 4}


def street(width):
    """It is 120 long, between two squares."""
    parts = [rect(0, 0, 50, 50), rect(50, 25 - width / 2, 120, width), rect(170, 0, 50, 50)]
    return navkit.World(navkit.NavMesh.from_polygons(parts))


def field():
    return navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 220, 220)))


def get_through(world, seconds):
    verdict = watch(world, seconds, dt=1 / 20)
    verdict.check()
    assert np.isin(world.agents.states, (AgentState.ARRIVED, AgentState.IDLE)).all()
    return verdict


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("width", [6, 10, 14])
@pytest.mark.parametrize("count", [1, 3])
def test_cars_meet_head_on_in_a_street(width, count, reverses):
    world, rows = street(width), 25 + 8 * (np.arange(count) - count // 2)
    for x, goal_x, facing in (20, 205, 1), (200, 15, -1):
        cars = world.add_agents(
            [(x, y) for y in rows], heading=(facing, 0), reverses=reverses, **CAR
        )
        cars.move_to([(goal_x, y) for y in rows])
    verdict = get_through(world, 90)
    assert reverses or not verdict.has_reversed


def test_one_backs_out_of_a_lane_and_takes_the_car_behind_it_along():
    world = street(6)
    world.add_agents([(95, 25), (80, 25)], reverses=True, **CAR).move_to([(205, 15), (205, 35)])
    world.add_agent((130, 25), heading=(-1, 0), priority=1, **CAR).move_to((15, 25))
    assert get_through(world, 120).has_reversed == {0, 1}


@pytest.mark.parametrize("reverses", [False, True])
def test_cars_cross_a_circle(reverses):
    world, angles = field(), np.arange(12) * np.pi / 6
    spokes = np.column_stack([np.cos(angles), np.sin(angles)])
    cars = world.add_agents(110 + 80 * spokes, heading=-spokes, reverses=reverses, **CAR)
    cars.move_to(110 - 80 * spokes)
    get_through(world, 70)
    assert cars.positions == pytest.approx(110 - 80 * spokes)


@pytest.mark.parametrize("reverses", [False, True])
def test_cars_park_round_one_goal_and_drive_off_again(reverses):
    world = field()
    starts, headings = (
        spread(world.map, 16, 9, seed=5),
        np.random.default_rng(5).normal(size=(16, 2)),
    )
    cars = world.add_agents(starts, heading=headings, reverses=reverses, **CAR)
    cars.move_to((110, 110))
    get_through(world, 50)
    assert np.linalg.norm(cars.positions - 110, axis=1).max() < 40
    cars.move_to(starts)
    verdict = watch(world, 200, dt=1 / 20)
    assert have_arrived(world)
    assert verdict.car_gap >= 1 or not reverses  # parked nose to nose, they may have to slip


@pytest.mark.parametrize("order", ["gather", "follow"])
def test_a_packed_squadron_crosses_a_gate_among_infantry(order):
    walls = [rect(140, 0, 20, 80), rect(140, 110, 20, 90)]
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 300, 200), walls))
    places = [(30 + 6.5 * (i // 6), 70 + 6.5 * (i % 6)) for i in range(24)]
    tanks = world.add_agents(places, reverses=True, **CAR | {"max_acceleration": 20})
    places = [(70 + 2 * (i // 8), 80 + 2 * (i % 8)) for i in range(48)]
    infantry = world.add_agents(places, radius=0.8, max_speed=8)
    infantry.move_to((240, 150))
    tanks.move_to((250, 50)) if order == "gather" else tanks.follow(infantry[0], distance=15)
    get_through(world, 150)
    assert np.linalg.norm(infantry.positions - (240, 150), axis=1).max() < 15
    assert tanks.positions[:, 0].min() > 180


def test_a_parked_car_makes_way_and_drives_back():
    world = street(6)
    parked = world.add_agent((140, 25), reverses=True, **CAR)
    parked.move_to((150, 25))
    get_through(world, 10)
    world.add_agent((20, 25), **CAR).move_to((205, 10))
    get_through(world, 60)
    assert parked.position == pytest.approx((150, 25))


@pytest.mark.parametrize("blocker", [CAR, WALKER])
def test_a_body_that_holds_is_driven_round_or_waited_for(blocker):
    for width, state in (16, AgentState.ARRIVED), (5, AgentState.BLOCKED):
        world = street(width)
        holder, car = world.add_agent((110, 25), **blocker), world.add_agent((20, 25), **CAR)
        holder.hold()
        car.move_to((200, 25))
        verdict = watch(world, 60, dt=1 / 10)
        verdict.check(walker_gap=1)
        assert (car.state, holder.position, verdict.jolts) == (state, (110, 25), 0)


@pytest.mark.parametrize("width", [5, 14])
@pytest.mark.parametrize("are_walking", [False, True])
def test_walkers_get_out_of_its_way(width, are_walking):
    world = street(width)
    world.add_agent((20, 25), **CAR).move_to((205, 25))
    walkers = world.add_agents([(100 + 2 * i, 24 + i % 3) for i in range(12)], **WALKER)
    if are_walking:
        walkers.move_to((10, 10))
    get_through(world, 120)


@pytest.mark.parametrize("reverses", [False, True])
def test_a_parked_car_lets_walkers_through_a_lane(reverses):
    world = street(4.5)
    world.add_agent((140, 25), reverses=reverses, **CAR)
    world.add_agents([(100 - 2 * i, 25) for i in range(3)], **WALKER).move_to((210, 25))
    get_through(world, 90)


def test_cars_that_overlap_nose_to_nose_drive_apart():
    world = street(6)
    cars = world.add_agents([(108.5, 25), (111.5, 25)], heading=[(1, 0), (-1, 0)], **CAR)
    cars.move_to([(200, 25), (20, 25)])
    watch(world, 30)
    assert have_arrived(world)


def test_nobody_pushes_a_parked_car():
    world = street(12)
    car = world.add_agent((110, 25), **CAR)
    starts = [(60 + 1.5 * (i // 6), 21 + 1.5 * (i % 6)) for i in range(60)]
    world.add_agents(starts, priority=5, **WALKER).move_to((200, 25))
    get_through(world, 70)
    assert (car.position, car.heading) == ((110, 25), (1, 0))


@pytest.mark.parametrize("seed", range(100, 104))
def test_cars_and_walkers_share_a_town(seed):
    get_through(mixed_town(seed), 150)


@pytest.mark.parametrize("reverses", [False, True])
def test_sixty_cars_cross_berlin(data, reverses):
    grid, seed = navkit.Grid.load(data / "grids" / "Berlin_0_512.map"), 100 + reverses
    world = navkit.World(grid if reverses else navkit.NavMesh.from_grid(grid))
    assert len(add_traffic(world, 60, seed, reverses)) == 60
    get_through(world, 200)


def test_a_car_that_cannot_reverse_does_not_park_on_another_ones_nose(data):
    """In this scene, two would end nose to nose if each only minded its own lane."""
    grid = navkit.Grid.load(data / "grids" / "Berlin_0_512.map")
    world = navkit.World(navkit.NavMesh.from_grid(grid))
    add_traffic(world, 60, 1021, reverses=False)
    get_through(world, 200)
