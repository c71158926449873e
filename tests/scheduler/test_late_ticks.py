"""Work that a tick puts off when its time is up. With no budget, every deadline has passed."""

import math

import numpy as np
import pytest
from scipy.spatial import KDTree

from navkit import AgentState, Grid, NavMesh, PathStatus, World, rect
from tests.frame_games import town_mesh


def column_before_a_new_wall():
    world = World(NavMesh.from_polygons(rect(0, 0, 100, 220)))
    rows = np.arange(200) + 1.0
    column = world.add_agents(np.column_stack([np.ones(200), rows]), radius=0.3, max_speed=1)
    column.move_to(np.column_stack([np.full(200, 99), rows]))
    world.tick(math.inf, 0)
    world.map.add_obstacle(rect(50, -1, 1, 210))
    world.map.contains((50, 100))  # it makes the edit
    assert world.tick(0, 0).pending >= len(column)
    assert not all(agent.path.is_valid for agent in column)
    return world


@pytest.mark.parametrize("interlude", ["none", "snapshot", "rollback"])
def test_paths_that_a_late_tick_leaves_unchecked_are_all_replaced(interlude):
    world = column_before_a_new_wall()
    assert 0 < (world.agents.states == AgentState.PLANNING).sum() < len(world.agents)
    if interlude == "snapshot":
        world = World.restore(world.snapshot())
    elif interlude == "rollback":
        checkpoint = world.checkpoint()
        world.tick(math.inf, 0)
        world.rollback(checkpoint)
    assert any(world.tick(0, 0).pending == 0 for _ in range(5000))
    assert all(agent.path.is_valid for agent in world.agents)


def test_a_partial_path_is_the_same_if_deadlines_cut_its_floods_short():
    world = World(town_mesh(np.random.default_rng(0), 400, 400))
    world.map.add_area(rect(-1, 295, 402, 10), "lava", cost=math.inf)
    ends, options = ((20, 20), (380, 303)), {"radius": 0.4, "partial": True}
    job = world.request_path(*ends, **options)
    assert any(world.tick(0, 0) and job.done for _ in range(20_000))
    assert job.result().status == PathStatus.PARTIAL
    assert job.result().points == world.map.find_path(*ends, **options).points


@pytest.mark.parametrize("budget", [{"budget_ms": 0}, {"work": 1000}])
def test_a_pile_that_has_orders_spreads_as_fast_as_its_members_can_walk(budget):
    world = World(NavMesh.from_polygons(rect(0, 0, 400, 400)))
    pile = world.add_agents(np.full((500, 2), 200.0), radius=0.4, max_speed=4)
    pile.move_to((300, 300))
    for _ in range(150):  # five seconds, which is twice the walk to the rim of such a crowd
        world.tick(dt=1 / 30, **budget)
    gaps = KDTree(pile.positions).query(pile.positions, 2)[0][:, 1]
    assert (gaps < 0.6).mean() < 0.1


def test_a_request_that_edits_outrun_gets_greedier_and_is_not_finished_in_one_go():
    grid = Grid(np.ones((400, 400), bool), cost=np.random.default_rng(0).uniform(1, 9, (400, 400)))
    world, cart = World(grid), grid.add_obstacle(rect(200, 20, 1, 1))
    job, best = world.request_path((1, 1), (399, 399)), grid.find_path((1, 1), (399, 399))
    while not job.done:
        cart.position = np.add(cart.position, (1, 0))
        checkpoint = world.checkpoint()
        world.tick(work=500, dt=0)
        world.rollback(checkpoint)
        world.tick(work=500, dt=0)
    path = job.result()
    assert path.expanded < best.expanded / 10
    assert best.cost <= path.cost <= path.bound * best.cost
