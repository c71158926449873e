"""Files that earlier releases wrote. They are never written again, and must always load."""

from pathlib import Path

import pytest

from navkit import AgentState, Grid, NavMesh, World

VERSION_1 = Path(__file__).parent / "version1"


@pytest.mark.parametrize(("kind", "name"), [(NavMesh, "mesh"), (Grid, "grid")])
def test_a_map_of_version_1(kind, name):
    map = kind.load(VERSION_1 / f"{name}.navkit")
    assert (map.area, map.is_prepared) == (51, True)
    assert [(o.id, o.position, o.enabled) for o in map.obstacles] == [
        (1, (5, 5), True),
        (2, (8, 0.5), False),
    ]
    assert [(area.name, area.cost, area.shape.area) for area in map.areas] == [("mud", 2, 6)]
    assert [(link.name, link.cost, link.end) for link in map.links] == [("lift", 20, (9.5, 2.5))]
    map.find_obstacle(1).position = (5, 3)
    assert map.find_path((3.5, 3.5), (6.5, 3.5)).length > 3


def test_a_world_of_version_1():
    world = World.load(VERSION_1 / "world.navkit")
    squad, scout, (job,) = world.find_group(1), world.find_agent(3), world.jobs
    assert (len(squad), squad[0].priority, scout.costs) == (2, 3, {"mud": 1})
    assert scout.waypoints == [(9, 5), (2, 5)]
    for _ in range(400):
        world.tick(work=100, dt=0.05)
    assert job.result().points == [(1, 3), (9, 3)]
    assert set(world.agents.states) == {AgentState.ARRIVED}
    assert scout.position == pytest.approx((2, 5), abs=0.01)
    assert abs(squad.positions - (8, 2)).max() < 1


def test_a_surface_of_version_1():
    mesh = NavMesh.load(VERSION_1 / "surface.navkit")
    assert (mesh.up, mesh.headroom, mesh.obstacles[0].position) == ("z", 3, (10, 2, 3))
    assert (mesh.contains((10, 2, 0)), mesh.contains((10, 2, 3))) == (True, False)
    assert mesh.find_path((2, 2, 0), (2, 2, 3)).cost == 3
    assert [mesh.find_path((15, 1, z), (15, 9, z)).cost for z in (0, 3)] == pytest.approx(
        [2 + 2 * 13**0.5, 8]
    )


def test_a_world_in_mid_edit_with_tables_of_version_2():
    world = World.load(VERSION_1 / "tables2.navkit")
    squad, (job,) = world.find_group(1), world.jobs
    assert [obstacle.id for obstacle in world.map.obstacles] == list(range(3, 13))
    for _ in range(400):
        world.tick(work=100, dt=0.05)
    assert world.map.area == 190
    assert job.result().points == [(1, 9), (19, 9)]
    assert set(squad.states) == {AgentState.ARRIVED}
    assert abs(squad.positions - (18, 8)).max() < 1


def test_a_world_in_mid_flood_with_tables_of_version_3():
    world = World.load(VERSION_1 / "tables3.navkit")
    assert [(area.name, area.shape.area) for area in world.map.areas] == [("flood", 480)]
    for _ in range(600):
        world.tick(work=100, dt=0.05)
    assert not world.map.reachable((1.5, 1.5), (30.5, 10.5))
    assert set(world.agents.states) == {AgentState.ARRIVED}
    assert abs(world.agents.positions - (30.5, 1.5)).max() < 1
