"""Large groups: shared fields, crossing streams, threads, short budgets and sleep."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from navkit import AgentState, NavMesh, World
from tests import crowds
from tests.crowds import Run, all_arrived
from tests.shapes import R
from tests.steering.walking import BODY, has_arrived, lattice, open_world, watch


def overlap(positions):
    return 1 - cKDTree(positions).query(positions, 2)[0][:, 1].min()


def pillars():
    return [R(x, y, x + 2, y + 2) for x in range(-10, 40, 6) for y in range(-40, 40, 6)]


def test_an_army_shares_one_field_and_a_pair_takes_paths():
    world = open_world(*pillars())
    army = world.add_agents(lattice(6, 8, (-40, 0)), **BODY)
    pair = world.add_agents([(-40, -20), (-40, -25)], **BODY)
    army.move_to((45, 0))
    pair.move_to((45, -30))
    assert world.tick(work=10**6, dt=0).pending == 0
    assert all(agent.path and agent.field is not None for agent in army)
    assert all(agent.path and agent.field is None for agent in pair)


def test_short_order_leaves_the_far_map_alone_and_the_nearest_set_off_first():
    world = open_world(*pillars())
    army = world.add_agents(lattice(40, 1, (-20, 3), 1.2)[::-1], **BODY)
    army.move_to((-25, 3))
    while army[-1].state == AgentState.PLANNING:
        world.tick(work=20, dt=0)
    assert army[0].state == AgentState.PLANNING
    assert army[-1].field.distance((-20, 3)) == pytest.approx(5)
    assert army[-1].field.distance((30, 39)) == np.inf


def test_small_members_take_the_gap_that_the_large_cannot():
    mesh = NavMesh.from_polygons(R(-40, -30, 40, 30), [R(0, 0.9, 1, 20), R(0, -30, 1, -0.9)])
    radii = np.repeat([0.4, 1.2], [40, 35])
    starts = np.vstack([lattice(5, 8, (-10, -5)), lattice(5, 7, (-30, -9), 3)])
    run = Run(mesh, starts, (20, 0), radii, np.linspace(3, 4, 75))
    assert run.until(all_arrived, 90)
    run.check()
    highest = np.array(run.trail)[:, :, 1].max(axis=0)
    assert ((highest > 20) == (radii > 1)).all()


def test_army_with_no_way_there_walks_as_near_as_it_can():
    world = open_world(R(0, -50, 2, 50))
    army = world.add_agents(lattice(6, 8, (-30, 0)), radius=0.5, max_speed=3)
    beyond = world.add_agent((30, 0), radius=0.5, max_speed=3)
    world.agents.move_to((10, 0))
    watch(world, 25)
    assert (army.states == AgentState.NO_PATH).all()
    assert (army.positions[:, 0] > -9).all()
    assert beyond.state == AgentState.ARRIVED


def test_army_takes_a_link():
    world = open_world(R(0, -50, 2, 50))
    world.map.add_link((-3, 0), (5, 0), cost=0)
    army = world.add_agents(lattice(6, 8, (-30, 0)), radius=0.5, max_speed=3)
    army.move_to((30, 0))
    watch(world, 45)
    assert has_arrived(army)


def test_crossroads():
    corners = [R(x, y, x + 46, y + 46) for x in (-50, 4) for y in (-50, 4)]
    arm = crowds.block(40, 5, (-30, -3), seed=1) @ (1, 1j)
    starts = np.concatenate([arm * 1j**turn for turn in range(4)]).view(float).reshape(-1, 2)
    run = Run(NavMesh.from_polygons(R(-50, -50, 50, 50), corners), starts, starts)
    for turn, goal in enumerate([(40, 0), (0, 40), (-40, 0), (0, -40)]):
        run.group[40 * turn : 40 * turn + 40].move_to(goal)
    assert run.until(all_arrived, 100)
    run.check()


def test_two_way_door():
    mesh = NavMesh.from_polygons(crowds.FIELD, [R(-0.25, 2, 0.25, 100), R(-0.25, -100, 0.25, -2)])
    half = crowds.block(40, 8, (-15, -5), seed=1)
    run = Run(mesh, np.vstack([half, -half]), (30, 0))
    run.group[40:].move_to((-30, 0))
    assert run.until(all_arrived, 120)
    run.check()


def moving_army(**options):
    world = World(NavMesh.from_polygons(R(-200, -200, 200, 200), pillars()), **options)
    world.add_agents(lattice(10, 20, (41, -10)), **BODY, priority=np.arange(200) % 2)
    world.add_agents(lattice(30, 50, (-56, -40)), radius=0.5, max_speed=3).move_to((90, 0))
    starts = lattice(30, 50, (57, -40))
    world.add_agents(starts, radius=0.4, max_speed=3).move_to(-starts)
    return world


def test_workers_change_nothing():
    ends = []
    for workers in (1, 3):
        world = moving_army(workers=workers)
        ends.append(watch(world, 6, lambda world=world: world.agents.positions, dt=0.1))
    assert np.array_equal(*ends)


def test_short_budget_rotates_avoidance_and_still_plans():
    world = World(NavMesh.from_polygons(R(-200, -200, 200, 200), pillars()))
    army = world.add_agents(lattice(20, 50, (-41, -40)), radius=0.5, max_speed=1.5)
    army.move_to((90, 0))
    assert world.tick(work=10**6, dt=0.01).avoided == 1
    job = world.request_path((-100, 0), (100, 3))
    for _ in range(300):
        assert 0 < world.tick(0, dt=1 / 60).avoided < 0.5
        assert overlap(army.positions) < 0.05
    assert job.done
    assert all(world.map.contains(point, radius=0.495) for point in army.positions)
    assert army.positions[:, 0].mean() > -26.75 + 5


def test_sleepers_wake_for_a_walking_agent_and_sleep_again():
    run = Run(
        NavMesh.from_polygons(crowds.FIELD),
        np.vstack([(-20, 0.3), lattice(20, 20, (0, -10), 1.05)]),
        (40, 0),
    )
    run.group[1:].stop()
    assert run.until(lambda run: run.group[0].state == AgentState.ARRIVED, 90)
    run.until(lambda run: False, run.time + 10)
    assert np.array_equal(run.trail[-1], run.trail[-10])
    run.check()


@pytest.mark.parametrize(("point", "seconds"), [((0, 0), 25), ((49, 49), 90)])
def test_pile_spreads(point, seconds):
    world = open_world()
    pile = world.add_agents(np.tile(point, (600, 1)), radius=0.5, max_speed=3)
    watch(world, seconds, dt=0.1)
    assert overlap(pile.positions) < 0.05
