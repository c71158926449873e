"""Queues at doors: diversions, and deadlocks between opposed streams."""

import numpy as np
import pytest

from navkit import AgentState, Grid, NavMesh, World
from tests import crowds
from tests.crowds import Run, all_arrived
from tests.steering.walking import has_arrived, watch

both_kinds = pytest.mark.parametrize(
    "kind", [lambda grid: grid, NavMesh.from_grid], ids=["grid", "mesh"]
)


def wall_with_doors(*rows, width=3):
    cells = np.ones((200, 100), bool)
    cells[:, 50] = False
    for row in rows:
        cells[100 + row : 100 + row + width, 50] = True
    return Grid(cells, origin=(-50, -100))


def through_far_door(run):
    trail = np.array(run.trail)
    return np.abs(trail[(trail[:, :, 0] > 0).argmax(axis=0), range(trail.shape[1]), 1]) > 10


@both_kinds
@pytest.mark.parametrize("shares_goal", [True, False])
def test_part_of_a_queue_takes_the_next_door(kind, shares_goal):
    starts, runs = crowds.block(300, 16, (-30, -12), seed=1), []
    for doors in (0,), (0, 26):
        runs.append(
            Run(
                kind(wall_with_doors(*doors)),
                starts,
                (30, 0) if shares_goal else np.add(starts, (48, 0)),
            )
        )
        assert runs[-1].until(lambda run: (run.trail[-1][:, 0] > 1).all(), 150)
    assert 50 < through_far_door(runs[1]).sum() < 160
    assert runs[1].time < 0.9 * runs[0].time
    assert runs[1].until(all_arrived, 200)
    runs[1].check()


@both_kinds
@pytest.mark.parametrize(("count", "row"), [(20, 26), (150, 90)])
def test_nobody_takes_a_door_that_is_slower_than_the_queue(kind, count, row):
    run = Run(kind(wall_with_doors(0, row)), crowds.block(count, 10, (-25, -6), seed=1), (30, 0))
    assert run.until(all_arrived, 100)
    assert not through_far_door(run).any()


@both_kinds
def test_far_door_is_taken_when_holders_plug_the_near_one(kind):
    world = World(kind(wall_with_doors(0, 60, width=2)))
    world.add_agents([(0.5, 0.5), (0.5, 1.5)], radius=0.5, max_speed=3).hold()
    squad = world.add_agents(crowds.block(6, 3, (-10, 0), seed=1), radius=0.5, max_speed=3)
    squad.move_to((10, 1))
    watch(world, 120, dt=0.1)
    assert has_arrived(squad)


@both_kinds
def test_diversion_survives_an_edit(kind):
    run = Run(kind(wall_with_doors(0, 26)), crowds.block(300, 16, (-30, -12), seed=1), (30, 0))
    run.until(lambda run: False, 15)
    run.mesh.add_obstacle([(-1, 20), (2, 20), (2, 35), (-1, 35)])
    assert run.until(all_arrived, 220)
    assert not through_far_door(run).any()


def test_two_armies_take_turns_at_a_door():
    half = crowds.block(100, 10, (-20, -6), seed=1)
    run = Run(NavMesh.from_grid(wall_with_doors(-1)), np.vstack([half, (1, 1) - half]), (30, 0))
    run.group[100:].move_to((-30, 0))
    assert run.until(all_arrived, 260)
    run.check()


def test_separate_orders_to_one_point_gather_like_a_group():
    run = crowds.one_point(seed=1)
    run.group.stop()
    for agent in run.group:
        agent.move_to((0, 0))
    assert run.until(all_arrived, 40)
    assert np.hypot(*run.trail[-1].T).max() < 10


def test_army_gets_through_a_street_with_stepped_walls(data):
    grid = Grid.load(data / "grids" / "Berlin_0_512.map")
    world = World(NavMesh.from_grid(grid))
    places = (225, 262) + 1.04 * np.mgrid[-40:40, -40:40].reshape(2, -1).T
    places = places[np.argsort(grid.flow_field((225, 262)).distances(places), kind="stable")]
    places = places[[grid.contains(place, radius=0.4) for place in places]][:700]
    army = world.add_agents(places, radius=0.4, max_speed=2.4)
    army.move_to((28, 279))
    watch(world, 240, dt=0.1)
    assert (army.states == AgentState.ARRIVED).all()
