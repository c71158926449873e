"""Agents on grids, which must behave as they do on meshes."""

import numpy as np
import pytest

from navkit import AgentState, Grid, NavMesh, World
from tests import crowds
from tests.crowds import Run, all_arrived
from tests.shapes import R
from tests.steering.walking import has_arrived, lattice, watch


def hall():
    cells = np.ones((40, 60), bool)
    cells[:26, 28:31] = False
    return Grid(cells)


@pytest.mark.parametrize("count", [1, 40])
def test_agents_walk_straight_lines(count):
    """Those of the larger group that are not under test stand far off."""
    starts = np.vstack([(3.2, 4.7), lattice(13, 3, (2, 180))[: count - 1]])
    run = Run(Grid(np.ones((200, 200))), starts, (90.3, 41.6), 0.4, 3)
    assert run.until(lambda run: run.group[0].state == AgentState.ARRIVED, 32)
    offsets = np.array(run.trail)[:, 0] @ (1, 1j) - complex(3.2, 4.7)
    assert np.abs(np.angle(offsets[2:] / complex(87.1, 36.9))).max() < 1e-3


@pytest.mark.parametrize("radius", [0.3, 0.5, 0.8])
def test_army_rounds_a_wall_as_on_the_mesh(radius):
    times = []
    for ground in hall(), NavMesh.from_grid(hall()):
        run = Run(ground, lattice(8, 8, (3, 3), 3 * radius), (50, 8), radius, 3)
        assert run.until(all_arrived, 60)
        run.check()
        times.append(run.time)
    assert times[0] == pytest.approx(times[1], rel=0.15)


def test_none_crosses_a_diagonal_wall():
    run = Run(Grid(~np.eye(30, dtype=bool)), np.tile((5, 25), (50, 1)), (25, 5))
    run.until(lambda run: False, 40)
    assert (np.diff(run.trail, axis=2) > 0).all()
    assert (run.group.states == AgentState.NO_PATH).all()


def test_army_follows_edits_of_cells():
    grid = hall()
    world = World(grid)
    army = world.add_agents(lattice(8, 8, (3, 3)), radius=0.4, max_speed=3)
    army.move_to((50, 8))
    watch(world, 2)
    grid.walkable[26:, 28:31] = False
    watch(world, 20)
    assert (army.positions[:, 0] < 28).all()
    grid.walkable[2:6, 28:31] = True
    watch(world, 40)
    assert has_arrived(army)


def test_army_keeps_off_costly_cells_and_takes_a_link():
    cost = np.ones((40, 60))
    cost[:25, 15:20] = 50
    grid = Grid(np.tile(np.arange(60) != 30, (40, 1)), cost=cost)
    grid.add_link((27, 30), (34, 30), cost=0)
    world = World(grid)
    army = world.add_agents(lattice(6, 6, (3, 3)), radius=0.4, max_speed=3)
    army.move_to((50, 8))
    trail = watch(world, 50, lambda: army.positions)
    assert has_arrived(army)
    assert trail[np.abs(trail[..., 0] - 17.5) < 1][:, 1].min() > 23


def test_formation_moves():
    world = World(hall())
    squad = world.add_agents(crowds.block(9, 3, (5, 5), seed=1), radius=0.4, max_speed=3)
    squad.move_to((50, 10), formation="box")
    watch(world, 50)
    assert has_arrived(squad)
    assert squad.positions.mean(axis=0) == pytest.approx((50, 10), abs=0.5)


@pytest.mark.parametrize("unused", [254, 255, 256])
def test_mixed_sizes_can_be_added_when_the_table_of_costs_is_nearly_full(unused):
    grid = Grid(np.ones((12, 12), bool))
    grid.add_area(R(0, 0, 2, 2), "mud", cost=2)
    world = World(grid)
    for cost in range(unused):
        world.add_agent((6, 6), radius=0.3, max_speed=1, costs={"mud": 3 + cost}).remove()
    pair = world.add_agents([(4, 4), (8, 8)], radius=[0.3, 1.2], max_speed=1, costs={"mud": 1.5})
    assert [agent.costs for agent in pair] == [{"mud": 1.5}] * 2
