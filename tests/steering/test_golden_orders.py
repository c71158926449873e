"""Things, packs, fliers, link queues and mud give the same bits on every platform."""

import pytest

from navkit import NavMesh, World, circle, rect
from tests.steering.walking import lattice, watch

pytestmark = pytest.mark.golden


def test_a_raid_has_its_golden_checksum():
    map = NavMesh.from_polygons([rect(0, 0, 30, 30), rect(33, 0, 30, 30)])
    map.add_link((29.5, 10), (33.5, 10), duration=0.5, capacity=1)
    map.add_link((29.5, 20), (33.5, 20), duration=0.5, capacity=2)
    map.add_area(rect(20, 0, 4, 30), "mud", speed=0.5)
    world = World(map)
    raiders = world.add_agents(lattice(6, 6, (5, 5)), radius=0.4, max_speed=4)
    bats = world.add_agents(lattice(3, 4, (5, 20)), radius=0.5, max_speed=5, flies=True)
    raiders[:24].move_to(map.add_obstacle(rect(45, 12, 4, 3)))
    raiders[24:].move_to(circle((52, 24), 4))
    bats.follow(raiders[0])
    watch(world, 10)
    raiders.push((-1, 0.5))
    watch(world, 20)
    assert f"{world.checksum():x}" == "a723cb12a9fbc90b"
