"""Motion limits, queued orders, following, layers, priorities, controlled bodies and costs."""

import math

import numpy as np
import pytest
import shapely

from navkit import AgentState, EventKind, InputError, NavMesh, World
from tests.shapes import R
from tests.steering.walking import BODY, has_arrived, lattice, open_world, watch

approx = pytest.approx


def test_acceleration_is_limited_and_it_brakes_for_its_goal():
    world = open_world()
    agent = world.add_agent((0, 0), radius=0.5, max_speed=4, max_acceleration=2)
    agent.move_to((20, 0))
    steps = watch(world, 8, lambda: (*agent.position, *agent.velocity))
    assert np.abs(np.diff(steps[:, 2])).max() <= 2 * 0.05 * 2.01
    assert np.diff(steps[:, 2]).max() <= 2 * 0.05 * 1.001
    assert (steps[:, 2].max(), steps[:, 0].max()) == approx((4, 20), abs=1e-3)
    assert np.flatnonzero(steps[:, 2])[-1] * 0.05 == approx(20 / 4 + 4 / 2, abs=0.15)
    assert np.abs(steps[:, 1]).max() < 1e-6


@pytest.mark.parametrize("goal", [(-10, 0), (0, 0.7), (0.3, -0.2), (6, 9)])
def test_turn_rate_is_limited_and_it_does_not_orbit(goal):
    world = open_world()
    agent = world.add_agent((0, 0), radius=0.5, max_speed=3, max_turn_rate=1, heading=(2, 0))
    agent.move_to(goal)
    steps = watch(world, 10, lambda: (complex(*agent.heading), complex(*agent.velocity)))
    assert np.abs(np.angle(steps[1:, 0] / steps[:-1, 0])).max() <= 0.05 * 1.0001
    assert np.abs((steps[:, 1] / steps[:, 0]).imag).max() < 1e-9
    assert (agent.state, agent.position) == (AgentState.ARRIVED, approx(goal, abs=0.01))


def test_limited_crowd_gets_through_a_door():
    world = open_world(R(0, 2, 1, 50), R(0, -50, 1, -2))
    group = world.add_agents(
        lattice(5, 8, (-12, -5)), radius=0.5, max_speed=3, max_acceleration=6, max_turn_rate=4
    )
    group.move_to((15, 0))
    watch(world, 45)
    assert has_arrived(group)
    assert not group.velocities.any()


def test_heading_follows_the_walk_and_stays():
    world = open_world()
    group = world.add_agents([(0, 0), (9, 0)], **BODY, heading=[(0, -3), (-1, 0)])
    group[0].move_to((0, 5))
    watch(world, 8)
    assert group.headings == approx(np.array([(0, 1), (-1, 0)]), abs=1e-3)


def test_stop_distance_is_measured_on_foot():
    world = open_world(shapely.LineString([(1, -5), (1, 5)]))
    agent = world.add_agent((0, 0), **BODY)
    agent.move_to((2, 0), stop_distance=3)
    watch(world, 14)
    assert agent.state == AgentState.ARRIVED
    assert world.map.find_path(agent.position, (2, 0)).length == approx(3, abs=0.1)


def test_queued_goals_are_visited_in_turn_with_one_arrival():
    world = open_world()
    agent = world.add_agent((0, 0), **BODY)
    for goal in (stops := [(5, 0), (5, 5), (0, 5)]):
        agent.move_to(goal, queue=True)
    assert agent.waypoints == stops
    events, trail = [], []
    for _ in range(305):
        events += world.tick(work=10**5, dt=0.05).events
        trail.append(agent.position)
    assert shapely.distance(shapely.LineString(trail), shapely.points(stops)).max() < 0.01
    assert (events, agent.waypoints) == ([(EventKind.ARRIVED, agent)], [])


def test_plain_order_empties_the_queue_and_groups_queue_too():
    world = open_world()
    group = world.add_agents(lattice(6, 6, (-30, 0)), radius=0.5, max_speed=3)
    group.move_to((0, 0))
    group.move_to((40, 40), queue=True)
    group.move_to((0, 0))
    group.move_to((0, -30), queue=True)
    middles = watch(world, 35, lambda: group.positions.mean(axis=0))
    assert has_arrived(group)
    assert np.hypot(*middles.T).min() < 5
    assert middles[-1] == approx((0, -30), abs=2)


def test_follower_keeps_its_distance_with_few_searches():
    world = open_world(R(-5, -5, 5, 5))
    leader = world.add_agent((-10, -7), **BODY)
    dog = world.add_agent((-10, 20), radius=0.5, max_speed=2)
    for goal in [(7, -7), (7, 7), (-7, 7)]:
        leader.move_to(goal, queue=True)
    dog.follow(leader, distance=3)
    paths = set()
    gaps = watch(world, 50, lambda: paths.add(dog.path) or math.dist(dog.position, leader.position))
    assert len(paths) < 15
    assert 2 < gaps[600:].min() < gaps[600:].max() < 3.6
    assert dog.state == AgentState.ARRIVED
    leader.move_to((-20, 7))
    watch(world, 5)
    assert dog.state == AgentState.MOVING
    leader.remove()
    watch(world, 0.1)
    assert dog.state == AgentState.IDLE


def test_teleport_keeps_the_order():
    world = open_world(R(-5, -5, 5, 5))
    agent = world.add_agent((-10, 0), radius=0.5, max_speed=3)
    agent.move_to((10, 0))
    watch(world, 1)
    agent.teleport((4.9, 0))
    assert agent.position == approx((5.5, 0))
    watch(world, 1.7)
    assert (agent.state, agent.position) == (AgentState.ARRIVED, approx((10, 0), abs=1e-3))


@pytest.mark.parametrize(
    ("layers", "avoids", "swerves"),
    [((1, 2), (1, 2), (False, False)), ((1, 2), (3, 2), (True, False))],
)
def test_layers(layers, avoids, swerves):
    world = open_world()
    pair = world.add_agents([(-5, 0), (5, 0)], **BODY, layers=layers, avoids=avoids)
    pair.move_to([(5, 0), (-5, 0)])
    trail = watch(world, 14, lambda: pair.positions)
    assert tuple(np.abs(trail[:, :, 1]).max(axis=0) > 1e-6) == swerves
    assert (np.hypot(*(trail[:, 0] - trail[:, 1]).T).min() > 0.95) == any(swerves)
    assert has_arrived(pair)


@pytest.mark.parametrize("winner", [0, 1])
def test_higher_priority_pushes_the_other_back_down_a_lane(winner):
    world = open_world(R(-8, 0.6, 8, 50), R(-8, -50, 8, -0.6))
    pair = world.add_agents([(-5, 0), (5, 0)], **BODY)
    pair[winner].priority = 1
    pair.move_to([(15, 0), (-15, 0)])
    watch(world, 25)
    assert [agent.state == AgentState.ARRIVED for agent in pair] == [winner == 0, winner == 1]


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("reach", [2, 9])
def test_way_round_units_that_hold(reach, count):
    world = open_world()
    cup = [(x, y) for x in (2, 3, 4) for y in (-reach, reach) if reach > 2]
    line = world.add_agents([(5, y) for y in range(-reach, reach + 1)] + cup, **BODY)
    line.hold()
    before = line.positions
    squad = world.add_agents(-lattice(8, 5, (0, 0))[:count], **BODY)
    squad.move_to((10 if count == 1 else 20, 0))
    watch(world, 25 if (reach, count) == (2, 1) else 100, dt=0.1)
    assert has_arrived(squad)
    assert np.array_equal(line.positions, before)


def test_sealed_in_by_holders_is_blocked_until_they_leave():
    world = open_world()
    angles = np.linspace(0, 2 * np.pi, 18, endpoint=False)
    ring = world.add_agents(3 * np.column_stack([np.cos(angles), np.sin(angles)]), **BODY)
    ring.hold()
    agent = world.add_agent((0, 0), **BODY)
    agent.move_to((10, 0))
    watch(world, 40, dt=0.1)
    assert agent.state == AgentState.BLOCKED
    ring.stop()
    watch(world, 25, dt=0.1)
    assert agent.state == AgentState.ARRIVED


@pytest.mark.parametrize("dt", [1 / 60, 0.1])
@pytest.mark.parametrize("is_walking", [True, False])
def test_player_is_untouched(dt, is_walking):
    world = open_world()
    player = world.add_agent((-5, 0), **BODY, controlled=True)
    agent = world.add_agent((3, 0), **BODY)
    if is_walking:
        agent.move_to((-5, 0))
    for step in range(1, round(15 / dt)):
        player.position = place = (min(-5 + step * dt, 5), 0)
        world.tick(work=10**5, dt=dt)
        assert player.position == place
        assert math.dist(place, agent.position) > 0.99
    assert agent.state == (AgentState.ARRIVED if is_walking else AgentState.IDLE)


def test_velocities_only():
    world = open_world(R(-2, -8, 2, 8), moves_agents=False)
    group = world.add_agents(lattice(3, 3, (-12, -2)), radius=0.5, max_speed=3)
    group.move_to(lattice(3, 3, (10, -2)))
    positions = group.positions
    for _ in range(500):
        world.tick(work=10**5, dt=0.05)
        assert np.array_equal(group.positions, positions)
        group.positions = positions = positions + 0.9 * 0.05 * group.velocities
    assert has_arrived(group)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("cost", [10, math.inf])
def test_agents_go_round_what_is_costly_to_them(cost, count):
    mesh = NavMesh.from_polygons(R(-30, -30, 30, 30))
    mud = mesh.add_area(R(-2, -6, 2, 6), "mud").shape.buffer(-0.5)
    world = World(mesh)
    fussy = world.add_agents(
        lattice(8, 5, (-25, -3))[:count], radius=0.5, max_speed=3, costs={"mud": cost}
    )
    plain = world.add_agent((-5, 0), radius=0.5, max_speed=3)
    world.agents.move_to((20, 0))
    trail = watch(world, 30, lambda: world.agents.positions)
    waded = shapely.length(shapely.intersection(shapely.linestrings(trail.transpose(1, 0, 2)), mud))
    assert has_arrived(world.agents)
    assert waded[-1] == approx(3)
    assert waded[:-1].mean() <= (0.5 if cost == 10 else 0)
    assert (dict(fussy[0].costs), dict(plain.costs)) == ({"mud": cost}, {})


def test_area_added_later_is_avoided():
    world = open_world()
    agent, bystander = world.add_agents([(-10, 0), (0, 5.5)], radius=0.5, max_speed=3)
    agent.move_to((10, 0))
    watch(world, 1)
    lake = world.map.add_area(R(-2, -6, 2, 6), "lake", cost=math.inf).shape
    assert not shapely.LineString(watch(world, 10, lambda: agent.position)).intersects(lake)
    assert agent.state == AgentState.ARRIVED
    assert lake.distance(shapely.Point(bystander.position)) > 0.499
    world.map.add_area(R(-60, -60, 60, 60), "flood", cost=math.inf)
    agent.move_to((0, 20))
    watch(world, 1)
    assert agent.state == AgentState.NO_PATH
    agent.costs = {"flood": 1}
    agent.move_to((10, 3))
    watch(world, 2)
    assert agent.state == AgentState.ARRIVED


def test_any_selection_is_a_group():
    world = open_world()
    everyone = world.add_agents(lattice(4, 1, (0, 0)), **BODY)
    assert list(world.group([everyone[2], everyone[0], everyone[2]])) == [everyone[2], everyone[0]]
    assert (
        list(everyone[everyone.positions[:, 0] > 2])
        == list(everyone[[2, 3, 3]])
        == list(everyone[2:])
    )
    everyone[1:3].configure(priority=[1, 2], max_speed=5, max_turn_rate=[1, math.inf])
    assert [(a.priority, a.max_speed, a.max_turn_rate) for a in everyone[:3]] == [
        (0, 1, math.inf),
        (1, 5, 1),
        (2, 5, math.inf),
    ]


def test_constraints_allow_the_velocity_chosen():
    world = open_world(R(-9, 0.8, 9, 2))
    pair = world.add_agents([(-2, 0), (2, 0.1)], **BODY)
    pair.move_to([(5, 0), (-5, 0)])
    assert pair[0].constraints.shape == (0, 3)
    watch(world, 0.3)
    planes = pair[0].constraints
    assert len(planes) == 2
    assert (planes[:, :2] @ pair[0].velocity >= planes[:, 2] - 1e-5).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda w: w.add_agent((1, 1), **BODY, max_acceleration=0), "max_acceleration"),
        (lambda w: w.add_agent((1, 1), **BODY, speed=2), "no setting 'speed'"),
        (lambda w: w.add_agent((1, 1), **BODY, costs={"mud": 2}), "mud"),
        (lambda w: w.add_agents([(1, 1)], **BODY, layers=1.5), "layers"),
        (lambda w: w.agents.configure(priority=1, heading=(0, 0)), "heading"),
        (lambda w: w.agents.configure(max_turn_rate=[1, 2, 3]), "max_turn_rate"),
        (lambda w: w.agents.move_to((np.nan, 1), formation="box"), "finite"),
        (lambda w: w.agents.move_to((9, 1), formation="phalanx"), "'wedge'"),
        (lambda w: w.agents.move_to((9, 1), formation="box", spacing=0.5), "spacing"),
        (lambda w: w.agents.move_to((9, 1), stop_distance=-1), "stop_distance"),
        (lambda w: w.agents[0].follow(w.agents[0]), "itself"),
        (lambda w: w.agents.follow(open_world().add_agent((0, 0), **BODY)), "this world"),
        (lambda w: w.group([3]), "this world"),
        (lambda w: w.agents[0].teleport((1, math.inf)), "position"),
        (lambda w: setattr(w.agents, "positions", [(1, 1)]), "2 points"),
        (lambda w: World(w.map, workers=0), "workers"),
    ],
)
def test_bad_input_changes_nothing(call, cause):
    world = open_world()
    world.add_agents([(0, 0), (3, 3)], **BODY)
    with pytest.raises(InputError, match=cause):
        call(world)
    watch(world, 0.2)
    assert [(a.position, a.state, a.priority) for a in world.agents] == [
        ((0, 0), 0, 0),
        ((3, 3), 0, 0),
    ]
