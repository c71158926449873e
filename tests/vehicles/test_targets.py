"""Cars that are sent at a thing or an agent, and cars on maps with links."""

import math

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, rect
from tests.driving import CAR, have_arrived, watch

FORT = rect(150, 90, 20, 20)
SCREEN = rect(125, 70, 4, 60)  # it hides the fort's near side


def battlefield(count, reverses):
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 260, 200), [SCREEN]))
    starts = [(15 + 16 * (i // 4), 76 + 16 * (i % 4)) for i in range(count)]
    return world, world.add_agents(starts, reverses=reverses, **CAR)


def gaps(cars, shape):
    return shapely.distance(shapely.points(cars.positions), shape)


def in_sight(cars, shape):
    lines = shapely.shortest_line(shapely.points(cars.positions), shape)
    return ~shapely.crosses(lines, SCREEN)


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("target", ["building", "agent"])
def test_tanks_stop_in_range_with_their_target_in_sight(target, reverses):
    world, tanks = battlefield(8, reverses)
    if target == "building":
        shape, reach = FORT, 40 + CAR["radius"]
        tanks.move_to(world.map.add_obstacle(FORT), stop_distance=40)
    else:
        shape, reach = FORT.centroid, 45
        tanks.follow(world.add_agent((160, 100), radius=1, max_speed=1), distance=reach)
    watch(world, 90, dt=1 / 20, until_rest=False).check()
    assert (tanks.states == AgentState.ARRIVED).all()
    assert 0.5 * reach < gaps(tanks, shape).min() <= gaps(tanks, shape).max() < reach + 0.05
    assert in_sight(tanks, shape).all()


def test_a_tank_that_finds_no_room_waits_and_moves_up():
    world = navkit.World(navkit.NavMesh.from_polygons([rect(0, 0, 80, 60), rect(80, 26, 34, 8)]))
    gate = world.map.add_obstacle(rect(110, 26, 4, 8))
    first, second = tanks = world.add_agents([(50, 30), (20, 30)], reverses=True, **CAR)
    tanks.move_to(gate, stop_distance=1)
    watch(world, 30, dt=1 / 10, until_rest=False).check()
    assert have_arrived(world)
    assert first.position[0] == pytest.approx(107, abs=0.05)
    assert second.position[0] < 103
    first.remove()
    twin = navkit.World.restore(world.snapshot())
    for one in world, twin:
        watch(one, 10, dt=1 / 10, until_rest=False)
    assert second.position[0] == pytest.approx(107, abs=0.05)
    assert twin.checksum() == world.checksum()


@pytest.mark.parametrize("body", [CAR, {"radius": 2, "max_speed": 15}])
def test_ranged_units_spread_along_a_moat_that_they_can_see_across(body):
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 200, 200)))
    world.map.add_area(rect(130, 0, 15, 200), "moat")
    starts = [(20 + 25 * i, 100) for i in range(4)]
    units = world.add_agents(starts, costs={"moat": math.inf}, **body)
    units.move_to(world.map.add_obstacle(FORT), stop_distance=40)
    for _ in range(600):
        world.tick(work=20_000, dt=1 / 20)
    assert have_arrived(world)
    assert gaps(units, FORT).max() < 42.05


def test_a_tank_says_so_if_it_cannot_get_a_thing_in_sight():
    ground = rect(0, 0, 260, 200) - (FORT.buffer(8, join_style="mitre") - FORT.buffer(6))
    world = navkit.World(navkit.NavMesh.from_polygons(ground))
    tank = world.add_agent((20, 100), reverses=True, **CAR)
    tank.move_to(world.map.add_obstacle(FORT), stop_distance=40)
    watch(world, 40, dt=1 / 10)
    assert tank.state == AgentState.NO_PATH


def two_banks():
    mesh = navkit.NavMesh.from_polygons([rect(0, 0, 100, 60), rect(110, 0, 100, 60)])
    mesh.add_link((97, 30), (113, 30), duration=1)
    return navkit.World(mesh)


@pytest.mark.parametrize("order", ["point", "formation", "thing"])
def test_a_car_stays_behind_where_walkers_take_a_link(order):
    world = two_banks()
    car = world.add_agent((20, 40), reverses=True, **CAR)
    walkers = world.add_agents([(30, 20 + 3 * i) for i in range(5)], radius=0.7, max_speed=8)
    if order == "thing":
        world.agents.move_to(world.map.add_obstacle(rect(170, 25, 10, 10)))
    else:
        world.agents.move_to((170, 30), formation="box" if order == "formation" else None)
    states = set()
    watch(world, 90, lambda: states.add(car.state), dt=1 / 10)
    assert AgentState.ON_LINK not in states
    assert car.state == AgentState.NO_PATH
    assert 90 < car.position[0] < 98.01
    assert (walkers.states == AgentState.ARRIVED).all()
    assert walkers.positions[:, 0].min() > 150


@pytest.mark.parametrize("x", [97, 113])
def test_a_car_on_either_end_of_a_link_keeps_no_walker_from_it(x):
    world = two_banks()
    world.add_agent((x, 30), heading=(0, 1), **CAR)
    walkers = world.add_agents([(80, 27 + 2 * i) for i in range(4)], radius=0.7, max_speed=8)
    walkers.move_to((170, 30))
    watch(world, 60, dt=1 / 10)
    assert (walkers.states == AgentState.ARRIVED).all()
    assert np.linalg.norm(walkers.positions - (170, 30), axis=1).max() < 5
