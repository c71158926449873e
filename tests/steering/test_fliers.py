"""Agents that fly, in one world with those that walk."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from navkit import AgentState, Grid, NavMesh, World, rect
from tests.steering.walking import BODY, has_arrived, lattice, open_world, watch

BIRD = {"radius": 0.5, "max_speed": 5, "flies": True}


def islands(kind):
    cells = np.ones((20, 40), bool)
    cells[:, 15:25] = False
    map = Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))
    map.add_area(rect(5, 0, 3, 20), "lava", cost=math.inf)
    map.add_link((14, 1), (26, 1), cost=0)
    return World(map)


def slab():
    corners = [(0, 0, 0), (30, 0, 0), (30, 30, 0), (0, 30, 0)]
    return World(NavMesh.from_triangles(corners, [(0, 1, 2), (0, 2, 3)], up="z"))


@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_a_flier_goes_straight_over_everything(kind):
    world = islands(kind)
    bird = world.add_agent((-3, 10), **BIRD)
    bird.move_to((37, 10))
    bird.move_to((20, 10), queue=True)
    watch(world, 1)
    world.map.add_obstacle(rect(0, 5, 4, 10))
    trail = watch(world, 10.6, lambda: bird.position)
    assert (trail[:, 1] == 10).all()
    assert trail[:, 0].max() == pytest.approx(37, abs=0.01)
    assert (bird.state, bird.position) == (AgentState.ARRIVED, pytest.approx((20, 10), abs=0.01))


def test_fliers_avoid_each_other_and_nobody_else():
    world = open_world()
    walkers = world.add_agents(lattice(5, 5, (-3, -3)), **BODY)
    starts = np.vstack([lattice(3, 3, (-15, -1)), lattice(3, 3, (12, -1.2))])
    flock, places = world.add_agents(starts, **BIRD), walkers.positions
    flock.move_to(starts * (-1, 1))
    gaps = watch(world, 12, lambda: pdist(flock.positions).min())
    assert has_arrived(flock)
    assert 0.95 < gaps.min() < 1.2
    assert (walkers.positions == places).all()


@pytest.mark.parametrize("formation", [None, "line"])
def test_a_mixed_group_goes_by_land_and_by_air(formation):
    world = open_world(rect(-1, -20, 2, 40))
    flies = np.arange(40) % 2 == 1
    army = world.add_agents(lattice(5, 8, (-15, -5)), radius=0.5, max_speed=5, flies=flies)
    army.move_to((20, 0), formation=formation)
    watch(world, 2)
    twin = World.restore(world.snapshot())
    trail = watch(world, 30, lambda: army.positions)
    watch(twin, 30)
    assert has_arrived(army)
    assert abs(trail[:, flies, 1]).max() < 16 < 20 < abs(trail[:, ~flies, 1]).max(axis=0).min()
    assert twin.checksum() == world.checksum()


def test_a_flier_takes_off_and_lands():
    world = islands("mesh")
    dragon = world.add_agent((2, 10), radius=0.5, max_speed=5)
    dragon.move_to((17, 10))
    watch(world, 2)
    assert dragon.state == AgentState.NO_PATH
    dragon.flies = True
    watch(world, 4)
    assert dragon.position == pytest.approx((17, 10), abs=0.01)
    dragon.flies = False
    watch(world, 1)
    assert dragon.position == pytest.approx((14.5, 10))


@pytest.mark.parametrize("goal", [(25, 5, 20), (5, 5, 43), (40, 5, 3)])
def test_in_3d_it_flies_a_straight_line_at_its_speed(goal):
    world = slab()
    bird = world.add_agent((5, 5, 3), **BIRD)
    bird.move_to(goal)
    trail = watch(world, 9, lambda: bird.position)
    steps = np.linalg.norm(np.diff(trail, axis=0), axis=1)
    assert steps.max() == pytest.approx(0.25, rel=0.01)
    assert steps.sum() == pytest.approx(math.dist((5, 5, 3), goal), abs=0.01)
    assert (bird.state, bird.position) == (AgentState.ARRIVED, pytest.approx(goal, abs=0.01))


def test_fliers_and_walkers_follow_each_other_and_keep_their_heights():
    world = slab()
    hero, dog = world.add_agents([(3, 3, 0), (3, 25, 0)], radius=0.5, max_speed=4)
    hawk = world.add_agent((10, 20, 8), **BIRD)
    hero.move_to((25, 25, 0))
    hawk.follow(hero)
    dog.follow(hawk, distance=4)
    watch(world, 14)
    assert has_arrived(world.agents)
    assert (hawk.position[2], dog.position[2]) == (8, 0)
    assert math.dist(hawk.position[:2], hero.position[:2]) < 2
    assert math.dist(hawk.position[:2], dog.position[:2]) < 4.6
