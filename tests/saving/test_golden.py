"""One scene's checksum, which must be the same on every platform and in every build.

A deliberate change to steering or searching changes it. Put in the new number then, and only then.
"""

import navkit

GOLDEN = 15266111826295459380


def test_a_scene_has_its_golden_checksum():
    walls = [navkit.rect(14, 0, 2, 8), navkit.rect(14, 11, 2, 5)]
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 30, 20), walls)
    door, cart = (
        mesh.add_obstacle(navkit.rect(14, 8, 2, 3)),
        mesh.add_obstacle(navkit.circle((20, 2), 1, sides=7)),
    )
    world = navkit.World(mesh)
    places = [(2 + index % 8, 6 + index // 8) for index in range(48)]
    army = world.add_agents(places, radius=0.4, max_speed=3)
    army[:40].move_to((26, 9))
    army[40:].move_to([(27, 2 * row + 2) for row in range(8)])
    for tick in range(200):
        door.enabled, cart.position = tick % 80 < 20, (20, 2 + tick / 16)
        world.tick(work=200, dt=0.05)
    assert world.checksum() == GOLDEN
