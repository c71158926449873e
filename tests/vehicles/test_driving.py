"""One car, and the orders that it takes."""

import math
import pickle

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, EventKind, rect
from tests.driving import CAR, DT, add_traffic, have_arrived, mixed_town, town, watch
from tests.surfaces import mesh_of, slab, spiral

STREETS = [
    rect(0, 0, 120, 12),
    rect(108, 0, 12, 60),
    rect(0, 48, 120, 12),
    rect(0, 48, 12, 60),
    rect(0, 96, 120, 12),
]


def on_field(position=(30, 60), **settings):
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 240, 120)))
    return world, world.add_agent(position, **CAR | settings)


def drive(world, seconds=60, **options):
    verdict = watch(world, seconds, **options)
    verdict.check()
    return verdict


def speed(agent):
    return math.hypot(*agent.velocity)


@pytest.mark.parametrize("kind", ["mesh", "grid"])
@pytest.mark.parametrize("dt", [1 / 60, 1 / 4])
def test_it_brakes_for_bends_and_keeps_clear_of_walls(kind, dt):
    ground = shapely.union_all(STREETS)
    map = navkit.NavMesh.from_polygons(ground)
    if kind == "grid":
        x, y = np.meshgrid(np.arange(3, 120, 6), np.arange(3, 108, 6))
        map = navkit.Grid(shapely.contains_xy(ground, x, y), cell_size=6)
    world = navkit.World(map)
    car = world.add_agent((5, 6), **CAR)
    car.move_to((115, 102))
    verdict = drive(world, dt=dt)
    assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx((115, 102)))
    assert (verdict.jolts, verdict.has_reversed) == (0, set())
    assert verdict.seconds < 48
    assert shapely.MultiPoint(np.concatenate(verdict.film)).distance(ground.boundary) > 1.999


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("acceleration", [6, math.inf])
def test_it_ends_at_the_heading_asked_for(reverses, acceleration):
    world, car = on_field(reverses=reverses, max_acceleration=acceleration)
    for goal, heading in ((60, 62), (-1, 0)), ((65, 62), (-1, 0)), ((65, 66), (0.6, 0.8)):
        car.move_to(goal, heading=heading)
        verdict = drive(world)
        assert (*car.position, *car.heading) == pytest.approx((*goal, *heading))
        assert car.state == AgentState.ARRIVED
        assert verdict.jolts == 0
        assert reverses or not verdict.has_reversed


def test_it_backs_up_for_a_short_way_and_turns_for_a_long_one():
    world, car = on_field((200, 60), reverses=True)
    car.move_to((192, 60))
    assert drive(world).has_reversed
    assert car.heading == pytest.approx((1, 0))
    car.move_to((20, 60))
    drive(world)
    assert car.heading[0] < -0.9


def test_it_keeps_to_its_turn_rate():
    world, car = on_field(max_turn_rate=0.3)
    headings = [car.heading]
    car.move_to((30, 90))
    drive(world, each_tick=lambda: headings.append(car.heading))
    assert np.linalg.norm(np.diff(headings, axis=0), axis=1).max() < 1.02 * 0.3 * DT
    assert have_arrived(world)


def test_a_car_that_cannot_reverse_does_not_park_facing_a_wall():
    world, car = on_field()
    for goal in (235, 60), (120, 116), (30, 60):
        car.move_to(goal)
        drive(world)
        assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx(goal))


def test_a_car_that_is_stuck_says_so():
    world, car = on_field((237, 60))
    car.move_to((30, 60))
    drive(world)
    assert car.state == AgentState.NO_PATH
    car.reverses = True
    car.move_to((31, 60))
    drive(world)
    assert car.state == AgentState.ARRIVED


@pytest.mark.parametrize("order", ["stop", "hold"])
def test_it_brakes_when_told_to_stop(order):
    world, car = on_field()
    car.move_to((220, 60))
    drive(world, 4)
    before = car.position[0]
    getattr(car, order)()
    assert drive(world).jolts == 0
    assert car.state == AgentState.IDLE
    assert 18 < car.position[0] - before < 22


def test_a_new_order_at_speed_makes_no_jolt():
    world, car = on_field(reverses=True)
    rng = np.random.default_rng(1)
    for goal in rng.uniform((20, 20), (220, 100), (12, 2)):
        car.move_to(goal)
        assert drive(world, rng.uniform(0.1, 4), work=int(rng.choice([5, 5000]))).jolts == 0
    drive(world)
    assert car.position == pytest.approx(goal)


def test_it_rolls_through_queued_goals():
    world, car = on_field()
    speeds, goals = [], [(90, 60), (150, 70), (210, 60)]
    for goal in goals:
        car.move_to(goal, queue=True, heading=(0, -1) if goal == goals[-1] else None)
    verdict = drive(world, each_tick=lambda: speeds.append(speed(car)))
    assert min(speeds[30:-60]) > 3
    assert (
        max(math.dist(min(verdict.film, key=lambda p: math.dist(p[0], g))[0], g) for g in goals)
        < 1.2
    )
    assert car.heading == pytest.approx((0, -1))


def test_it_stops_short_and_can_be_ordered_in_every_frame():
    world, car = on_field()
    drive(world, 25, each_tick=lambda: car.move_to((200, 60), stop_distance=20), until_rest=False)
    assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx((180, 60), abs=0.01))
    goals = iter(np.linspace((100, 20), (60, 100), 200).tolist() + [(60, 100)] * 2000)
    drive(world, 40, each_tick=lambda: car.move_to(next(goals)), until_rest=False)
    assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx((60, 100)))


@pytest.mark.parametrize("leader", [CAR | {"max_speed": 8}, {"radius": 1, "max_speed": 5}])
def test_it_follows(leader):
    world, car = on_field((10, 60), reverses=True)
    target, gaps = world.add_agent((40, 60), **leader), []
    target.move_to((150, 30))
    target.move_to((210, 90), queue=True)
    car.follow(target, distance=10)
    drive(world, 80, each_tick=lambda: gaps.append(math.dist(car.position, target.position)))
    assert have_arrived(world)
    assert max(gaps) < 45
    assert 6 < gaps[-1] < 13
    target.remove()
    assert world.tick(work=100, dt=DT).events == [(EventKind.TARGET_LOST, car)]


@pytest.mark.parametrize("how", ["teleport", "push", "position", "heading", "radius", "paused"])
def test_it_gets_there_whatever_the_game_does_to_it(how):
    world, car = on_field()
    car.move_to((220, 60))
    drive(world, 3)
    if how in ("teleport", "push"):
        getattr(car, how)((20, 25))
    else:
        values = {"position": (70, 61), "heading": (0, 1), "radius": 3, "paused": True}
        setattr(car, how, values[how])
    place = car.position
    drive(world, 1)
    assert (car.position == place) == (how == "paused")
    car.paused = False
    drive(world)
    assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx((220, 60)))


def test_an_agent_can_become_a_car_and_a_walker_again_on_its_way():
    world, agent = on_field(turning_radius=0)
    agent.move_to((220, 100))
    for radius in 8, 0, 12:
        for _ in range(60):
            world.tick(work=1000, dt=DT)
        agent.turning_radius = radius
        world = pickle.loads(pickle.dumps(world))
        agent = world.agents[0]
    drive(world)
    assert agent.position == pytest.approx((220, 100))


def test_it_reacts_to_edits():
    world, car = on_field()
    car.move_to((220, 60))
    drive(world, 3)
    wall = world.map.add_obstacle(rect(110, 15, 5, 105))
    assert drive(world, 1).jolts == 0
    assert min(y for _, y in car.path.points) < 15
    wall.remove()
    drive(world, 1)
    assert min(y for _, y in car.path.points) > 40
    x, y = car.position
    sudden = rect(x + 6, y - 10, 3, 20)
    car.reverses = True
    world.map.add_obstacle(sudden)
    verdict = drive(world)
    assert shapely.MultiPoint(np.concatenate(verdict.film)).distance(sudden) > 1.75
    assert have_arrived(world)


def test_it_drives_on_once_a_gate_opens():
    world, car = on_field()
    gate = world.map.add_obstacle(rect(110, 0, 5, 120))
    car.move_to((220, 60))
    drive(world)
    assert car.state == AgentState.NO_PATH
    assert car.position[0] > 100
    gate.remove()
    drive(world, 1, until_rest=False)
    drive(world)
    assert have_arrived(world)


def test_it_keeps_out_of_what_its_costs_forbid_and_takes_no_link():
    world, car = on_field()
    lake = rect(100, 30, 40, 90)
    world.map.add_area(lake, "lake")
    world.map.add_link((35, 60), (215, 60), cost=1)
    car.costs = {"lake": math.inf}
    car.move_to((220, 60))
    verdict = drive(world)
    assert shapely.MultiPoint(np.concatenate(verdict.film)).distance(lake) > 1.99
    assert have_arrived(world)


def test_it_drives_up_a_spiral_over_another():
    world = navkit.World(mesh_of(spiral(turns=2, steps=16, inner=1, outer=6)))
    bottom, *_, top = sorted(
        world.map.random_points(200, radius=1, seed=1).tolist(), key=lambda p: p[2]
    )
    settings = {"radius": 0.4, "max_speed": 4, "turning_radius": 1.5, "reverses": True}
    cars = world.add_agents([bottom, top], **settings)
    cars.move_to([top, bottom])
    drive(world)
    assert cars.positions == pytest.approx(np.array([top, bottom]))


def test_cars_on_a_bridge_and_under_it_ignore_each_other():
    road = slab(-20, -60, 20, 60), slab(-60, -5, 60, 5, 8)
    world = navkit.World(mesh_of(np.concatenate(road)))
    cars = world.add_agents([(0, -50, 0), (-50, 0, 8)], heading=[(0, 1, 0), (1, 0, 0)], **CAR)
    cars.move_to([(0, 20, 0), (20, 0, 8)])
    assert drive(world).seconds < 7.5
    assert have_arrived(world)


def test_another_engine_can_move_it():
    world = navkit.World(navkit.NavMesh.from_polygons(STREETS), moves_agents=False)
    car = world.add_agent((5, 6), **CAR)
    car.move_to((6, 80))
    for _ in range(1200):
        world.tick(work=5000, dt=DT)
        car.position = np.add(car.position, 0.98 * DT * np.array(car.velocity))
    assert (car.state, car.position) == (AgentState.ARRIVED, pytest.approx((6, 80), abs=0.1))


@pytest.mark.parametrize("settings", [{}, {"max_turn_rate": 1}, {"flies": True}])
def test_a_walker_turns_to_its_heading_before_it_arrives(settings):
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 40, 40)))
    walker = world.add_agent((5, 5), radius=0.5, max_speed=5, **settings)
    walker.move_to((20, 5), heading=(0, 3))
    walker.move_to((20, 20), heading=(-1, -1), queue=True)
    headings = [walker.heading]
    while not world.tick(work=1000, dt=DT).events:
        headings.append(walker.heading)
        if len(headings) % 7 == 0:
            pickle.loads(pickle.dumps(world))
    assert walker.state == AgentState.ARRIVED
    assert walker.heading == pytest.approx((-math.sqrt(0.5), -math.sqrt(0.5)))
    assert np.linalg.norm(np.diff(headings, axis=0), axis=1).max() < 0.7


@pytest.mark.parametrize("formation", [None, "line", "box"])
@pytest.mark.parametrize("turning_radius", [0, 8, [0, 8, 0, 8, 0, 8]])
def test_a_group_takes_a_heading(formation, turning_radius):
    world = navkit.World(navkit.NavMesh.from_polygons(rect(0, 0, 240, 120)))
    starts = [(20, 25 + 14 * row) for row in range(6)]
    group = world.add_agents(starts, reverses=True, **CAR | {"turning_radius": turning_radius})
    if formation:
        group.move_to((170, 60), formation=formation, spacing=14, heading=(0, 1))
    else:
        group.move_to(np.add(starts, (150, 0)), heading=(0, 1))
    for _ in range(1500):
        world.tick(work=5000, dt=DT)
    assert have_arrived(world)
    assert group.headings == pytest.approx(np.tile((0, 1), (6, 1)))
    assert group.positions.mean(axis=0) == pytest.approx((170, 60), abs=1)


@pytest.mark.parametrize(
    ("settings", "mend"),
    [
        ({"turning_radius": -1}, "turning_radius must be from 0"),
        ({"turning_radius": math.inf}, "turning_radius must be from 0"),
        ({"reverses": "no"}, "reverses must be"),
        ({"reverses": 2}, "True or False"),
    ],
)
def test_a_bad_setting_changes_nothing(settings, mend):
    world, _ = on_field()
    before = world.checksum()
    with pytest.raises(navkit.InputError, match=mend):
        world.add_agent((90, 60), **CAR | settings)
    with pytest.raises(navkit.InputError, match=mend):
        world.agents.configure(max_speed=1, **settings)
    assert world.checksum() == before


@pytest.mark.parametrize("heading", [(0, 0), 1.5, (1, math.nan), "north"])
def test_a_bad_heading_changes_nothing(heading):
    world, car = on_field()
    for ordered in car, world.agents:
        with pytest.raises(navkit.InputError, match="heading"):
            ordered.move_to((90, 60), heading=heading)
    assert car.state == AgentState.IDLE


def play(world, first, stop):
    """With little work in a tick, so that a plan is nearly always under way."""
    checksums = []
    for frame in range(first, stop):
        if frame % 150 == 70:
            world.map.add_obstacle(
                navkit.circle(tuple(world.map.random_points(1, seed=frame)[0]), 2)
            )
        if frame == 200:
            world.agents[0].remove()
            world.agents[:3].move_to(world.agents[4].position, heading=(1, 2))
        world.tick(work=150, dt=0.1)
        checksums.append(world.checksum())
    return checksums


def test_traffic_replays_to_the_bit_from_any_moment():
    expected, world = play(mixed_town(3, walkers=9), 0, 400), mixed_town(3, walkers=9)
    for frame in range(0, 400, 10):
        checkpoint, restored = world.checkpoint(), pickle.loads(pickle.dumps(world))
        stop = min(frame + 25, 400)
        assert play(restored, frame, stop) == play(world, frame, stop) == expected[frame:stop]
        world.rollback(checkpoint)
        play(world, frame, frame + 10)


def test_a_car_in_a_freed_slot_starts_afresh():
    world = navkit.World(town(1))
    cars = add_traffic(world, 4, 1, reverses=1)
    drive(world, 3)
    place = cars[0].position
    cars[0].remove()
    car = world.add_agent(place, **CAR)
    drive(world, 1)
    assert (car.position, car.state) == (place, AgentState.IDLE)
