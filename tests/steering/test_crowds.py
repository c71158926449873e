"""Avoidance, arrival and walls in small crowds, over several step lengths."""

import numpy as np
import pytest
import shapely
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from navkit import AgentState, EventKind, NavMesh, World
from tests import crowds
from tests.crowds import Run, all_arrived
from tests.scenes import random_scene
from tests.shapes import L, R

both_rates = pytest.mark.parametrize("dt", [0.1, 1 / 60])


def spread(mesh, count, radius, seed):
    points = mesh.random_points(count, radius=radius, seed=seed)
    return np.delete(
        points, [later for _, later in cKDTree(points).query_pairs(2 * radius)], axis=0
    )


def is_at_rest(run):
    return np.isin(run.group.states, [AgentState.ARRIVED, AgentState.NO_PATH]).all()


@both_rates
def test_swap_ends_the_same_way_each_run(dt):
    runs = [crowds.ring(2, 5, speed=1, dt=dt) for _ in range(2)]
    assert all(run.until(all_arrived, 15) for run in runs)
    assert np.array_equal(runs[0].trail, runs[1].trail)
    runs[0].check()


@both_rates
@pytest.mark.parametrize(
    ("count", "radius", "limit"), [(4, 10, 20), (8, 10, 20), (20, 10, 20), (100, 100 / np.pi, 63)]
)
def test_rings_cross(count, radius, limit, dt):
    run = crowds.ring(count, radius, dt=dt)
    assert run.until(all_arrived, limit)
    run.check()


def test_door_drains():
    run = crowds.door(seed=1)
    assert run.until(lambda run: (run.trail[-1][:, 0] > 0).all(), 70)
    run.check()


def test_counterflow_passes():
    run = crowds.counterflow(seed=1)
    assert run.until(lambda run: (run.trail[-1][:, 0] * np.repeat([1, -1], 100) > 35).all(), 95)
    run.check()


@both_rates
@pytest.mark.parametrize("seed", range(2))
def test_narrow_passage(seed, dt):
    """Both sides get past each other. Sorting them into their packed ends takes far longer."""
    run, sides = crowds.narrow_passage(seed, dt=dt), np.repeat([1, -1], 10)
    assert run.until(lambda run: ((run.trail[-1][:, 0] - 10) * sides > 0).all(), 90)
    run.check()
    assert run.until(all_arrived, 600)
    assert run.trail[-1] == pytest.approx(run.goals, abs=0.05)


def test_crowd_sent_to_one_point_comes_to_rest():
    run = crowds.one_point(seed=1)
    assert run.until(all_arrived, 40)
    run.until(lambda run: False, run.time + 10)
    assert np.array_equal(run.trail[-1], run.trail[-20])
    assert len(run.events) == 200
    assert np.hypot(*run.trail[-1].T).max() < 10
    run.check()


@pytest.mark.parametrize("dt", [1 / 30, 0.5, 100])
def test_overshoot(dt):
    mesh = NavMesh.from_polygons(np.array(L) * 100)
    run = Run(mesh, [(900, 200)], (200, 900), speed=550, dt=dt)
    assert run.until(all_arrived, 2 + 10 * dt)
    run.check()


@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from([1 / 60, 0.1, 0.7, 30]),
    st.sampled_from([0.1, 0.3, 0.5]),
)
@example(0, False, 1 / 60, 0.5)
def test_bodies_never_enter_walls(seed, placed, dt, radius):
    scene = random_scene(seed, placed=placed)
    radius *= scene.scale
    starts = spread(scene.mesh, 40, radius, seed)
    run = Run(scene.mesh, starts, starts[::-1], radius, 3 * scene.scale, dt)
    run.until(is_at_rest, 60 * dt)
    run.check_walls()


@given(
    st.integers(0, 10**6), st.sampled_from([1 / 60, 0.1, 0.5]), st.sampled_from([0.05, 0.3, 0.5])
)
@example(20578, 0.5, 0.05)
def test_lone_agent_walks_its_path_in_good_time(seed, dt, radius):
    mesh = random_scene(seed).mesh
    start, goal = mesh.random_points(2, radius=radius, seed=seed)
    path = mesh.find_path(start, goal, radius=radius, partial=True)
    run = Run(mesh, [start], goal, radius, 2, dt)
    assert run.until(is_at_rest, 1.1 * path.length / 2 + (len(path.points) + 2) * dt + 0.5)
    assert run.trail[-1][0] == pytest.approx(path.points[-1], abs=0.01)


def test_agent_pushed_behind_a_wall_repairs_its_way():
    world = World(NavMesh.from_polygons(R(0, 0, 40, 20), shapely.LineString([(9, 0), (9, 9)])))
    agent = world.add_agent((7, 10), radius=0.5, max_speed=1)
    agent.move_to((38, 10))
    world.tick(work=10**5, dt=0)
    path = agent.path
    # Put down on top of it, a giant shoves it down the near side of the wall.
    giant = world.add_agent((8, 13.5), radius=4.5, max_speed=0)
    for _ in range(10):
        world.tick(work=10**5, dt=0.1)
    giant.remove()
    assert world.map.raycast(agent.position, (38, 10), radius=0.3) is not None
    for _ in range(340):
        world.tick(work=10**5, dt=0.1)
    assert (agent.state, agent.path) == (AgentState.ARRIVED, path)


def test_sealed_in_agent_says_blocked_once():
    world = World(NavMesh.from_polygons(R(0, 0, 20, 1.2)))
    world.add_agent((10, 0.6), radius=0.5, max_speed=0)
    agent = world.add_agent((2, 0.6), radius=0.5, max_speed=1)
    agent.move_to((18, 0.6))
    events = [event for _ in range(900) for event in world.tick(work=10**5, dt=0.1).events]
    assert events == [(EventKind.BLOCKED, agent)]


def test_mixed_sizes():
    rng = np.random.default_rng(1)
    mesh = NavMesh.from_polygons(crowds.FIELD)
    starts = np.vstack([crowds.block(100, 10, (0, -7), 1), [(-20, 0)]])
    radii, speeds = np.append(rng.uniform(0.1, 0.5, 100), 6), rng.uniform(1, 3, 101)
    run = Run(mesh, starts, starts * (-1, 1) * np.append(np.ones(100), 2)[:, None], radii, speeds)
    assert run.until(all_arrived, 120)
    run.check()


@pytest.mark.parametrize(("count", "seconds"), [(2, 2), (300, 40)])
def test_agents_on_one_point_move_clear(count, seconds):
    run = Run(NavMesh.from_polygons(crowds.FIELD), np.zeros((count, 2)), (0, 0))
    run.group.stop()
    run.until(lambda run: False, seconds)
    assert cKDTree(run.trail[-1]).query(run.trail[-1], 2)[0][:, 1].min() > 0.95


def test_real_floor_plan(data):
    mesh = NavMesh.load(data / "polygons" / "floorplans" / "BUW.wkt")
    starts = spread(mesh, 200, 0.2, seed=1)
    run = Run(mesh, starts, starts[::-1], radius=0.2, speed=1.4, dt=0.05)
    assert run.until(is_at_rest, 120)
    run.check()


def test_arrival_does_not_spread_through_a_wall():
    mesh = NavMesh.from_polygons(R(0, 0, 40, 40), shapely.LineString([(20, 0), (20, 36)]))
    starts = [(21 + i % 7 * 1.1, 2 + i // 7 * 1.1) for i in range(20)] + [(19.4, 2)]
    run = Run(mesh, starts, (21, 5), speed=3)
    assert run.until(all_arrived, 60)
    assert (run.trail[-1][:, 0] > 20).all()


def test_arrival_does_not_spread_from_those_who_fell_short():
    mesh = NavMesh.from_polygons(R(0, 0, 40, 20), [R(19, 0, 21, 9.3), R(19, 10.7, 21, 20)])
    starts = np.vstack([[(17, 8), (17, 12)], crowds.block(18, 6, (2, 6), seed=1)])
    run = Run(mesh, starts, (35, 10), radius=np.array([1] * 2 + [0.4] * 18), speed=3)
    run.until(is_at_rest, 60)
    assert (run.trail[-1][run.group.states == AgentState.ARRIVED, 0] > 28).all()


def test_arrival_does_not_spread_from_one_who_was_pushed_far_away():
    world = World(NavMesh.from_polygons(R(0, 0, 60, 1.2)))
    first, pusher, last = world.add_agents(
        [(10, 0.6), (2, 0.6), (58, 0.6)], radius=0.5, max_speed=3
    )
    for agent, x in ((first, 11), (pusher, 50), (last, 11)):
        agent.move_to((x, 0.6))
        for _ in range(400):
            world.tick(work=10**5, dt=0.1)
        first.max_speed = 0 if agent is pusher else first.max_speed
    assert last.state == AgentState.BLOCKED


def test_wedged_behind_a_standing_body_it_goes_round():
    solids = [shapely.LineString([(17, 21), (22, 23)]), R(21, 22, 23, 27), R(17, 15, 19, 20)]
    world = World(NavMesh.from_polygons(R(0, 0, 30, 30), solids))
    world.add_agent((19.4389, 20.8985), radius=1, max_speed=0)
    agent = world.add_agent((20.6435, 20.0233), radius=0.5, max_speed=2)
    agent.move_to((19.49, 23.49))
    for _ in range(1500):
        world.tick(work=10**5, dt=1 / 30)
    assert agent.state == AgentState.ARRIVED


@pytest.mark.parametrize("speed", [20, 30, 45])
def test_long_steps_do_not_pass_through_another_body(speed):
    run = Run(
        NavMesh.from_polygons(R(0, 0, 40, 1.1)),
        [(2, 0.55), (38, 0.55)],
        [(38, 0.55), (2, 0.55)],
        speed=speed,
        dt=1 / 30,
    )
    run.until(is_at_rest, 18 / speed + 0.5)  # they meet, and have not yet given up and slipped
    assert all(left[0] < right[0] for left, right in run.trail)
    assert min(right[0] - left[0] for left, right in run.trail) < 1.1


def test_resting_agent_dead_ahead_steps_aside():
    run = Run(
        NavMesh.from_polygons(crowds.FIELD), [(0, 0), (-20, 0)], (20, 0), np.array([2, 0.5]), 3
    )
    run.group[0].stop()
    assert run.until(lambda run: run.group[1].state == AgentState.ARRIVED, 20)
    assert np.hypot(*run.trail[-1][0]) < 6
