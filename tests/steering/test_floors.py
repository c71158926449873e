"""Agents on 3D meshes, where one floor may lie above another."""

import numpy as np
import pytest

from navkit import AgentState, World, rect
from navkit.map.saving.archive import unpack
from tests.surfaces import BRIDGE, HOUSE, gaps_to, mesh_of, slab, spiral, walk

SQUAD = np.array([(8 + x, 2 + y, 0) for x in range(6) for y in range(6)], float)


@pytest.mark.parametrize("gap", [0, 3])
def test_agents_dodge_each_other_only_on_one_floor(gap):
    world = World(mesh_of(HOUSE))
    pair = world.add_agents([(2, 5, 0), (18, 5, gap)], radius=0.5, max_speed=4)
    pair.move_to([(18, 5, 0), (2, 5, gap)])
    swerves = []
    walk(world, 7, lambda: swerves.append(abs(pair.positions[:, 1] - 5).max()))
    assert (max(swerves) > 0.3) == (gap == 0)
    assert pair.positions == pytest.approx(np.array([(18, 5, 0), (2, 5, gap)]), abs=0.01)


@pytest.mark.parametrize(
    ("triangles", "goal", "count", "formation"),
    [(HOUSE, (10, 4, 3), 36, None), (HOUSE, (10, 4, 3), 6, "box"), (BRIDGE, (15, 10, 3), 4, None)],
)
def test_a_crowd_climbs_to_the_floor_above(triangles, goal, count, formation):
    world = World(mesh_of(triangles))
    crowd = world.add_agents(SQUAD[:count], radius=0.3, max_speed=4)
    crowd.move_to(goal, formation=formation)
    trail = []
    walk(world, 25, lambda: trail.append(crowd.positions))
    assert gaps_to(triangles, np.vstack(trail[::5])).max() < 1e-6
    assert np.abs(np.diff(trail, axis=0)).max() < 0.22
    assert set(crowd.states) == {AgentState.ARRIVED}
    assert np.abs(crowd.positions - goal).max(axis=0)[2] < 1e-6


def test_agents_pass_each_other_on_a_spiral_with_y_up():
    triangles = spiral()
    world = World(mesh_of(triangles, "y"))
    ends = np.mean([triangles[2], triangles[-4]], axis=1)[:, (0, 2, 1)]
    pair = world.add_agents(ends, radius=0.4, max_speed=3)
    pair.move_to(ends[::-1])
    walk(world, 2)
    assert pair.velocities[0, 1] > 0 > pair[1].velocity[1]
    assert pair.velocities[0] == pytest.approx(pair[0].velocity)
    walk(world, 14)
    assert pair.positions == pytest.approx(ends[::-1], abs=0.01)


def test_a_follower_takes_the_lift_to_a_target_overhead():
    mesh = mesh_of(HOUSE)
    mesh.add_link((12, 2, 0), (12, 2, 3))
    world = World(mesh)
    follower, target = world.add_agents([(10, 2, 0), (10, 2, 3)], radius=0.3, max_speed=3)
    follower.follow(target)
    heights = []
    walk(world, 4, lambda: heights.append(follower.position[2]))
    assert np.diff(heights).max() == pytest.approx(0.15)
    assert np.linalg.norm(np.subtract(follower.position, target.position)) < 1.2
    follower.teleport((3, 3, 0.5))
    target.position = (10, 2, 0)
    assert (follower.position, target.position) == ((3, 3, 0), (10, 2, 0))


def test_an_obstacle_displaces_only_those_on_its_floor_and_keeps_them_there():
    world = World(mesh_of(HOUSE))
    pair = world.add_agents([(10, 5, 0), (10, 5, 3)], radius=0.5, max_speed=3)
    world.map.add_obstacle(rect(5, 0, 11, 10), elevation=0)
    walk(world, 0.1)
    assert pair.positions == pytest.approx(np.array([(4.5, 5, 0), (10, 5, 3)]))


def test_a_snapshot_and_a_rollback_go_on_alike():
    world = World(mesh_of(HOUSE))
    world.map.add_area(rect(0, 6, 20, 2), "mud", cost=2, elevation=3)
    crowd = world.add_agents(SQUAD, radius=0.3, max_speed=4)
    crowd[:32].move_to((10, 4, 3))
    crowd[32:35].move_to((3, 3, 3), formation="line")
    crowd[35].move_to((18, 2, 3))
    crowd[35].move_to((18, 2, 0), queue=True)
    crate = world.map.add_obstacle(rect(9, 11, 1, 1), elevation=1.4)
    walk(world, 3)
    world.request_path((1, 1, 0), (1, 1, 3))
    world.request_flow_field(rect(1, 1, 2, 2))
    checkpoint, copy = world.checkpoint(), World.restore(world.snapshot())

    def play(game):
        walk(game, 1)
        game.map.find_obstacle(crate.id).position = (12, 7, 3)
        walk(game, 2)
        return game.checksum(), game.agents.positions.tolist()

    expected = play(world)
    world.rollback(checkpoint)
    assert play(world) == play(copy) == expected


def two_storeys(doors_below, doors_above):
    """Each has a wall at x = 20, with doors 2 wide that start at the given values of y."""
    triangles = []
    for height, doors in (0, doors_below), (3, doors_above):
        triangles += slab(0, 0, 20, 30, height) + slab(21, 0, 44, 30, height)
        for y in doors:
            triangles += slab(20, y, 21, y + 2, height)
    return World(mesh_of(triangles))


def send_through_wall(world, count, height, shares_goal=True):
    starts = np.array([(17 - index // 12, 2 + index % 12, height) for index in range(count)], float)
    crowd = world.add_agents(starts, radius=0.4, max_speed=3)
    crowd.move_to((35, 8, height) if shares_goal else np.add(starts, (24, 0, 0)))
    return crowd


def far_door_users(world, crowd):
    """Walk until the crowd is through the wall, and count those who took the door at y = 22."""
    took_far_door = np.zeros(len(crowd), bool)
    for _ in range(900):
        walk(world, 0.1)
        x, y, _ = crowd.positions.T
        took_far_door |= (abs(x - 20.5) < 0.5) & (y > 20)
        if (x > 21).all():
            return took_far_door.sum()
    pytest.fail("the crowd did not get through")


@pytest.mark.parametrize("shares_goal", [True, False])
@pytest.mark.parametrize("height", [0, 3])
def test_part_of_a_queue_takes_the_next_door_on_its_floor(height, shares_goal):
    world = two_storeys((7, 22), (7,)) if height == 0 else two_storeys((7,), (7, 22))
    crowd = send_through_wall(world, 180, height, shares_goal)
    assert 15 < far_door_users(world, crowd) < 100
    assert crowd.positions[:, 2] == pytest.approx(height)


@pytest.mark.parametrize("shares_goal", [True, False])
def test_a_queue_on_another_floor_sends_nobody_round(shares_goal):
    world = two_storeys((7,), (7, 22))
    send_through_wall(world, 180, 0, shares_goal)
    assert far_door_users(world, send_through_wall(world, 36, 3, shares_goal)) == 0


def test_a_diversion_upstairs_goes_on_alike_after_a_snapshot():
    world, twin = two_storeys((7,), (7, 22)), two_storeys((7,), (7, 22))
    for one in world, twin:
        send_through_wall(one, 180, 3)
    stages = set()
    for _ in range(250):
        saved = twin.snapshot()
        if diversion := (unpack(saved, "world")["planner"]["plan"] or {}).get("diversion"):
            stages.add(diversion["stage"])
            twin = World.restore(saved)
        for one in world, twin:
            one.tick(work=60, dt=0.05)
        assert twin.checksum() == world.checksum()
    assert len(stages) >= 6
    assert far_door_users(twin, twin.agents) > 0
