"""One agent's orders and states, and the checks on what a game passes in."""

import numpy as np
import pytest

from navkit import AgentState, EventKind, InputError, NavMesh, World
from tests.shapes import FENCE, GATE, R, box_less

approx = pytest.approx
BODY = {"radius": 0.5, "max_speed": 2}


def walk(world, seconds, dt=1 / 60):
    return [
        event for _ in range(round(seconds / dt)) for event in world.tick(work=10**5, dt=dt).events
    ]


@pytest.fixture
def world():
    return World(box_less(FENCE))


def test_life_of_an_order(world):
    agent = world.add_agent((4, 1), **BODY)
    assert (agent.state, agent.path, agent.velocity) == (AgentState.IDLE, None, (0, 0))
    agent.move_to((6, 1))
    assert (agent.state, world.tick(work=1, dt=0).pending) == (AgentState.PLANNING, 1)
    assert world.tick(work=10**5, dt=0).pending == 0
    assert (agent.state, agent.position) == (AgentState.MOVING, (4, 1))
    assert walk(world, agent.path.length / 2 * 1.05) == [(EventKind.ARRIVED, agent)]
    assert (agent.state, agent.position, agent.velocity) == (
        AgentState.ARRIVED,
        approx((6, 1), abs=1e-3),
        (0, 0),
    )


@pytest.mark.parametrize(("goal", "end"), [((8, 5), (3.2, 5)), ((-3, 2), (0.943398, 2))])
def test_unreachable_goal_is_approached(goal, end):
    world = World(box_less(*GATE))
    agent = world.add_agent((2, 8), radius=np.hypot(0.8, 0.5), max_speed=2)
    agent.move_to(goal)
    assert walk(world, 6) == [(EventKind.NO_PATH, agent)]
    assert agent.position == approx(end, abs=1e-2)


def test_gap_of_exactly_its_diameter():
    world = World(box_less(*GATE))
    agent = world.add_agent((1, 1), **BODY)
    agent.move_to((9, 9))
    assert walk(world, 8) == [(EventKind.ARRIVED, agent)]


def test_stop_holds_even_while_planning(world):
    agent = world.add_agent((4, 1), **BODY)
    for ticks in (0, 1, 200):
        agent.move_to((6, 1))
        for _ in range(ticks):
            world.tick(work=1, dt=0.01)
        agent.stop()
        position = agent.position
        assert walk(world, 1) == []
        assert (agent.state, agent.position, agent.path) == (AgentState.IDLE, position, None)


def test_new_order_every_frame_still_moves_it(world):
    agent = world.add_agent((4, 1), **BODY)
    for frame in range(700):
        agent.move_to((8, 1 + frame / 1000))
        world.tick(work=10, dt=1 / 60)
    assert agent.position == approx((8, 1.7), abs=0.05)


def test_speed_can_change(world):
    agent = world.add_agent((1, 1), radius=0.5, max_speed=0)
    agent.move_to((1, 9))
    walk(world, 1)
    assert agent.position == (1, 1)
    agent.max_speed = 3
    walk(world, 1)
    assert agent.position == approx((1, 4))


def test_spawn_in_a_wall_is_moved_clear():
    world = World(NavMesh.from_polygons(R(-5, -5, 5, 5), R(0, -1, 2, 0)))
    assert world.add_agent((2, 0.25), **BODY).position == approx((2, 0.5))
    assert world.add_agent((9, 0), **BODY).position == approx((4.5, 0))


def test_rows_close_up_and_slots_are_not_confused(world):
    group = world.add_agents([(1, 1), (1, 3), (1, 5)], radius=[0.2, 0.3, 0.4], max_speed=1)
    first, gone, _ = group
    gone.move_to((9, 9))
    gone.remove()
    newcomer = world.add_agent((3, 3), **BODY)
    assert walk(world, 1) == []
    assert group.positions.tolist() == [[1, 1], [1, 5]]
    assert group.radii.tolist() == [0.2, 0.4]
    assert list(world.agents) == [first, group[-1], newcomer]
    assert world.agents.states.tolist() == [AgentState.IDLE] * 3
    for use in (gone.stop, gone.remove, lambda: gone.position, lambda: gone.move_to((1, 1))):
        with pytest.raises(InputError, match="removed"):
            use()
    group.remove()
    assert (len(group), group.velocities.shape, list(world.agents)) == (0, (0, 2), [newcomer])


def test_two_agents_take_a_goal_each(world):
    group = world.add_agents([(1, 1), (3, 1)], **BODY)
    group.move_to([(1, 9), (8, 2)])
    walk(world, 12)
    assert group.positions == approx(np.array([(1, 9), (8, 2)]), abs=1e-3)


def test_dt_defaults_to_the_time_since_the_last_tick_capped(world, monkeypatch):
    agent = world.add_agent((1, 1), **BODY)
    agent.move_to((1, 9))
    world.tick(work=10**5, dt=0)
    monkeypatch.setattr(world._ticker, "_last_tick", world._ticker._last_tick - 60)
    world.tick(1)
    assert agent.position == approx((1, 1.2))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda world: world.add_agent((np.nan, 1), **BODY), "position"),
        (
            lambda world: world.add_agent((1, 1), radius=-1, max_speed=1),
            "radius must be above zero",
        ),
        (lambda world: world.add_agent((1, 1), radius=1, max_speed=-1), "max_speed"),
        (
            lambda world: world.add_agents([(1, 1), (2, 2)], radius=[0.1, 7], max_speed=1),
            "fits nowhere",
        ),
        (lambda world: world.add_agents([(1, 1)], radius=[1, 1], max_speed=1), "one number or 1"),
        (lambda world: world.agents.move_to([(5, 9), (np.nan, 1)]), r"goal\[1\] must be finite"),
        (lambda world: world.agents.move_to([(5, 9)] * 3), "must have 2 points"),
        (lambda world: world.agents[0].move_to(None), "goal must be a point"),
    ],
)
def test_bad_input_changes_nothing(world, call, cause):
    world.add_agents([(1, 1), (3, 3)], **BODY)
    with pytest.raises(InputError, match=cause):
        call(world)
    walk(world, 0.1)
    assert world.agents.positions.tolist() == [[1, 1], [3, 3]]
    assert world.agents.states.tolist() == [AgentState.IDLE] * 2


def test_pending_counts_each_waiting_agent(world):
    world.add_agents([(1, y) for y in range(1, 10, 2)], **BODY).move_to((9, 1))
    assert world.tick(work=1, dt=0).pending == 5


def test_repeating_an_order_changes_nothing():
    world = World(NavMesh.from_polygons(R(0, 0, 40, 40)))
    group = world.add_agents([(x, y) for x in range(2, 14, 2) for y in range(2, 12, 2)], **BODY)
    events = []
    for _ in range(300):
        group.move_to((30, 30))
        events += walk(world, 0.1, dt=0.1)
    assert len(group) <= len(events) < 2 * len(group)
    assert not group.velocities.any()


def test_stop_forgets_a_search_under_way(world):
    agent = world.add_agent((4, 1), **BODY)
    agent.move_to((6, 1))
    for _ in range(3):
        world.tick(work=1, dt=0)
    agent.stop()
    agent.move_to((1, 9))
    while agent.path is None:
        world.tick(work=1, dt=0)
    assert agent.path.points[-1] == (1, 9)


def test_plans_go_in_turn_and_past_the_cap():
    world = World(box_less(FENCE), max_requests_per_tick=1)
    early, late = world.add_agents([(4, 1), (2, 1)], **BODY)
    early.move_to((6, 1))
    jobs = [world.request_path((4, 1), (6, 1)) for _ in range(20)]
    while early.path is None:
        world.tick(work=1, dt=0)
    assert not any(job.done for job in jobs)
    late.move_to((8, 1))
    world.tick(work=10**6, dt=0)
    assert (late.state, sum(job.done for job in jobs)) == (AgentState.MOVING, 1)
