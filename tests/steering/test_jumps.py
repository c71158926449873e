"""Agents and their targets that the game teleports or places."""

import numpy as np
import pytest

from navkit import AgentState, NavMesh, World, rect
from tests.shapes import R
from tests.steering.walking import has_arrived, lattice, open_world, watch
from tests.surfaces import HOUSE, mesh_of, slab

JUMPS = {
    "teleport": lambda agent, to: agent.teleport(to),
    "place": lambda agent, to: setattr(agent, "position", to),
}
each_jump = pytest.mark.parametrize("jump", JUMPS.values(), ids=JUMPS)


def islands():
    return World(NavMesh.from_polygons([R(0, 0, 20, 20), R(21, 0, 41, 20)]))


@each_jump
@pytest.mark.parametrize("seconds", [1, 15], ids=["on the way", "at NO_PATH"])
@pytest.mark.parametrize(("count", "formation"), [(1, None), (40, None), (4, "box")])
def test_a_jump_to_the_goals_island_ends_no_path(jump, seconds, count, formation):
    world = islands()
    group = world.add_agents(lattice(5, 8, (33, 5))[:count], radius=0.3, max_speed=3)
    group.move_to((5, 10), formation=formation)
    watch(world, seconds)
    jump(group[0], (18, 3))
    watch(world, 15)
    assert group.states.tolist() == [AgentState.ARRIVED] + [AgentState.NO_PATH] * (count - 1)
    assert group[0].position == pytest.approx((5, 10), abs=1.2 if formation else 0.31)


@each_jump
def test_a_follower_at_no_path_sets_off_after_a_jump(jump):
    world = islands()
    dog, owner = world.add_agents([(30, 5), (5, 5)], radius=0.3, max_speed=3)
    dog.follow(owner, distance=1)
    watch(world, 6)
    assert dog.state == AgentState.NO_PATH
    jump(dog, (18, 15))
    watch(world, 8)
    assert np.linalg.norm(np.subtract(dog.position, owner.position)) < 1.1


@each_jump
def test_a_jump_to_another_floor_is_planned_for(jump):
    world = World(mesh_of(HOUSE))
    agent = world.add_agent((2, 5, 0), radius=0.3, max_speed=4)
    agent.move_to((12, 5, 0))
    watch(world, 0.5)
    jump(agent, (*agent.position[:2], 3))
    watch(world, 15)
    assert agent.state == AgentState.ARRIVED
    assert agent.position == pytest.approx((12, 5, 0), abs=0.01)


@each_jump
def test_a_jump_past_a_waypoint_does_not_lead_back_to_it(jump):
    world = open_world(R(-1, -50, 1, 0))
    agent = world.add_agent((-30, 2), radius=0.5, max_speed=3)
    agent.move_to((30, -20))
    watch(world, 1)
    jump(agent, (20, 20))
    assert watch(world, 15, lambda: agent.position)[:, 0].min() >= 20
    assert agent.state == AgentState.ARRIVED


@each_jump
def test_one_that_had_arrived_stays_where_it_lands(jump):
    world = open_world()
    agent = world.add_agent((0, 0), radius=0.5, max_speed=3)
    agent.move_to((3, 0))
    watch(world, 2)
    jump(agent, (20, 20))
    watch(world, 1)
    assert (agent.state, agent.position) == (AgentState.IDLE, (20, 20))


def test_small_moves_by_physics_keep_the_path():
    world = open_world(R(-1, -50, 1, 0), moves_agents=False)
    group = world.add_agents([(-10, -5)], radius=0.5, max_speed=3)
    group.move_to((10, -5))
    world.tick(work=1000, dt=0.05)
    for _ in range(200):
        group.positions += 0.05 * group.velocities
        assert group[0].state != AgentState.PLANNING
        world.tick(work=1000, dt=0.05)
    assert has_arrived(group)


@pytest.mark.parametrize("is_falling", [False, True])
def test_an_agent_that_is_dropped_from_the_air_lands_and_sets_off(is_falling):
    world = World(mesh_of(HOUSE))
    agent = world.add_agent((5, 5, 20), radius=0.3, max_speed=4)
    agent.move_to((15, 5, 0))
    for height in range(20, 2, -1) if is_falling else ():
        agent.position = (5, 5, height)
        world.tick(work=1000, dt=0.05)
    assert agent.position[2] == pytest.approx(3)
    watch(world, 15)
    assert agent.position == pytest.approx((15, 5, 0), abs=0.01)


def test_a_distant_follower_notices_that_its_target_has_changed_floor():
    stairs = slab(0, 10, 4, 14) + slab(4, 10, 16, 14, 0, 3) + slab(16, 10, 20, 14, 3)
    mesh = mesh_of(slab(0, 0, 80, 10) + slab(0, 0, 80, 10, 3) + stairs)
    mesh.add_obstacle(rect(70, 2, 0.2, 8), elevation=0)
    world = World(mesh)
    player = world.add_agent((75, 8, 3), radius=0.3, max_speed=6, controlled=True)
    guard = world.add_agent((20, 5, 0), radius=0.3, max_speed=6)
    guard.follow(player, distance=1)
    watch(world, 0.3)
    player.position = (75, 8, 0)
    trail = watch(world, 11, lambda: guard.position)
    assert trail[:, 2].max() == pytest.approx(0)
    assert trail[-1] == pytest.approx((75, 8, 0), abs=1.1)
