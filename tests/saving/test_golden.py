"""Scenes whose checksums must be the same on every platform and in every build.

A deliberate change to steering or searching changes them. Put in the new numbers then, and only
then. The scenes must use no sine or the like, which each platform rounds in its own way.
"""

import hashlib
import math

import numpy as np
import pytest

import navkit

pytestmark = pytest.mark.golden

GOLDEN = 13578896011835219671


class Record:
    """A running hash of the numbers that a scene gives."""

    def __init__(self):
        self._hash = hashlib.blake2b(digest_size=8)

    def add(self, *values):
        for value in values:
            self._hash.update(np.asarray(value, "<f8").tobytes())

    def add_path(self, path):
        self.add(path.array, path.length, path.cost)
        self._hash.update(path.status.name.encode())

    def add_paths(self, map, points, **options):
        for start, goal in zip(points[::2], points[1::2], strict=True):
            self.add_path(map.find_path(start, goal, **options))

    def add_field(self, field, points):
        self.add(field.distances(points), field.directions(points))

    def add_tick(self, world, work=200):
        report = world.tick(work=work, dt=0.05)
        self.add(report.pending, [event.agent.id for event in report.events])
        self.add(divmod(world.checksum(), 2**32))

    def checksum(self):
        return self._hash.hexdigest()


def block(x, y, columns, rows):
    return [(x + column, y + row) for row in range(rows) for column in range(columns)]


def noise(rows, columns):
    """Whole numbers from 0 to 255."""
    stream = hashlib.shake_128(b"navkit").digest(rows * columns)
    return np.frombuffer(stream, np.uint8).reshape(rows, columns)


def town():
    """60 by 40: round towers, slanting houses, and a wall with two gates."""
    houses = [
        [(x, y), (x + 3.1, y + 0.7), (x + 2.6, y + 3.3), (x - 0.4, y + 2.5)]
        for x in (13, 20.5, 37, 44.5)
        for y in (3, 11.3, 24.1, 32)
    ]
    towers = [navkit.circle((x, 19.3), 1.7, sides=sides) for x, sides in ((17, 7), (41, 24))]
    wall = [navkit.rect(29, 0, 2, 9), navkit.rect(29, 12, 2, 15), navkit.rect(29, 30, 2, 10)]
    return navkit.NavMesh.from_polygons(navkit.rect(0, 0, 60, 40), [*houses, *towers, *wall])


def ruins(**options):
    """60 by 40 cells, with rubble between two open sides."""
    walkable = noise(40, 60) > 36
    walkable[:, :12] = walkable[:, 50:] = True
    return navkit.Grid(walkable, **options)


def slab(x0, y0, x1, y1, low, high):
    a, b, c, d = (x0, y0, low), (x1, y0, high), (x1, y1, high), (x0, y1, low)
    return [(a, b, c), (a, c, d)]


def bridge():
    """Rolling ground, and a bridge over it whose ramps sink through it. z is up."""
    heights = noise(5, 7) / 640

    def corner(column, row):
        return column * 10, row * 10, heights[row, column]

    ground = [
        (
            corner(column, row),
            corner(column + across, row + 1 - across),
            corner(column + 1, row + 1),
        )
        for row in range(4)
        for column in range(6)
        for across in (0, 1)
    ]
    deck = slab(12, 16, 24, 23, -0.5, 4) + slab(24, 16, 36, 23, 4, 4) + slab(36, 16, 48, 23, 4, -1)
    vertices = np.reshape(ground + deck, (-1, 3))
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return navkit.NavMesh.from_triangles(vertices, faces, up="z", max_slope=35, headroom=2)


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


def record_queries(record, map):
    points = map.random_points(24, radius=0.3, seed=1)
    record.add(points, map.area)
    for radius in (0, 0.3, 0.8):
        record.add_paths(map, points, radius=radius, partial=True)
        record.add_field(map.flow_field(points[:2], radius=radius), points)
    record.add_paths(map, points, algorithm="astar", weight=1.5)
    record.add_field(map.flow_field(points[0]).inverted(), points)
    record.add(map.walking_distances(points[0], points))
    record.add(map.flee_point(points[0], points[1:4], 12))
    record.add_path(map.find_nearest(points[0], points[1:]).path)
    for start, end in zip(points[::2], points[1::2], strict=True):
        record.add(map.slide(start, end, radius=0.3), map.wall_distance(start))
        if hit := map.raycast(start, end):
            record.add(hit.point, hit.normal, hit.fraction)


def record_battle(record, map):
    """Fields, formations, queued orders and a follower, while the ground changes."""

    def at(x, y):
        return (x, y) if map.up is None else (x, y, 0.2)

    world = navkit.World(map)
    army = world.add_agents([at(*p) for p in block(2, 14, 8, 9)], radius=0.3, max_speed=6)
    giant = world.add_agent(at(55, 35), radius=0.8, max_speed=4, max_turn_rate=2, priority=1)
    hound = world.add_agent(at(55, 5), radius=0.3, max_speed=7, max_acceleration=9)
    army[:40].move_to(at(55, 20))
    army[40:49].move_to(at(55, 8), formation="wedge")
    army[49:58].move_to(at(54, 32), formation="box")
    army[58:62].move_to(at(52, 3), formation="line")
    army[62:66].move_to(at(53, 26), formation="keep")
    army[66:].move_to([at(9, 3 + row) for row in range(6)])
    army[66:].move_to(at(56, 14), queue=True)
    giant.move_to(at(5, 35))
    hound.follow(army[0], distance=2)
    door = map.add_obstacle(navkit.rect(29, 9, 2, 3))
    cart = map.add_obstacle(navkit.circle((34, 4), 1.2, sides=9))
    field = world.request_flow_field(at(3, 3))
    for tick in range(240):
        door.enabled = tick % 100 < 30
        if tick % 8 == 0:
            cart.position = at(34, 4 + tick / 8)
        if tick == 40:
            map.remove_ground(navkit.circle((25, 29), 1.5))
        if tick == 60 and map.up is None:
            map.add_ground(navkit.rect(26, 18, 8, 3))
        if tick == 120:
            record_rollback(record, world)
        record.add_tick(world, work=6000 if tick % 3 == 2 else 200)
    record.add_field(field.result(), army.positions)
    record.add_paths(map, army.positions[:24], radius=0.3)
    record.add_tick(navkit.World.restore(world.snapshot()))
    assert (army.positions[:, 0] > 30).sum() >= 12, "a dozen should have crossed the middle"


def record_rollback(record, world):
    checkpoint = world.checkpoint()
    world.map.add_obstacle(navkit.rect(6, 6, 3, 3))
    for _ in range(5):
        record.add_tick(world)
    world.rollback(checkpoint)


def prepared(map):
    map.prepare()
    assert map.is_prepared
    return map


def with_areas(map):
    map.add_area(navkit.circle((22, 18), 7), "mud", cost=3.3)
    map.add_area([(8, 27), (52, 25.5), (52, 28.5), (8, 30)], "road", cost=0.6)
    map.add_area(navkit.rect(40, 7, 6, 3), "fire", cost=math.inf)
    return map


def with_links(map):
    map.add_link((10.5, 18.5), (51.5, 19.5), cost=9)
    map.add_link((51.5, 36.5), (9.5, 33.5), two_way=False)
    map.add_link((9.5, 2.5), (52.5, 12.5), cost=0)
    return map


MAPS = {
    "mesh": town,
    "prepared mesh": lambda: prepared(town()),
    "mesh with areas": lambda: with_areas(town()),
    "mesh with links": lambda: with_links(town()),
    "grid": ruins,
    "prepared grid": lambda: prepared(ruins()),
    "grid with costs": lambda: ruins(cost=1 + noise(4, 6).repeat(10, 0).repeat(10, 1) / 100),
    "grid with areas": lambda: with_areas(ruins()),
    "grid with links": lambda: with_links(ruins()),
    "3D mesh": bridge,
    "prepared 3D mesh with areas": lambda: prepared(with_areas(bridge())),
}
# For each map: its queries, and its battle.
CHECKSUMS = {
    "mesh": ("d5bc2f7ce797892d", "51c27084e1c18cf9"),
    "prepared mesh": ("d5bc2f7ce797892d", "fbceb08443705fb9"),
    "mesh with areas": ("f265d2be9d7cf2bf", "7fff4a53b0ee9899"),
    "mesh with links": ("3a855740952b2dc4", "7af9ee3fd3f9967f"),
    "grid": ("6379c1c854718bfc", "3ce321974c1cbdd6"),
    "prepared grid": ("d4750905709ceb31", "c3ffb1a0dabbdd54"),
    "grid with costs": ("dbe94d22bce934c6", "70fbc028a33c2f1e"),
    "grid with areas": ("5b6f48021f303648", "2e0b7cd3251c7a46"),
    "grid with links": ("d4a8bdcb166ab713", "5563884202625b81"),
    "3D mesh": ("2ca04c568b8f7b1b", "ad7a2a7ccb5f0ccf"),
    "prepared 3D mesh with areas": ("5103ba3e62f059c6", "c00f8f877db0ec73"),
}


@pytest.mark.parametrize("name", MAPS)
def test_queries_have_their_golden_checksum(name):
    record = Record()
    record_queries(record, MAPS[name]())
    assert record.checksum() == CHECKSUMS[name][0]


@pytest.mark.parametrize("name", MAPS)
def test_a_battle_has_its_golden_checksum(name):
    record = Record()
    record_battle(record, MAPS[name]())
    assert record.checksum() == CHECKSUMS[name][1]


def test_the_grid_algorithms_have_their_golden_checksum():
    record = Record()
    for options in {}, {"diagonal": False}, {"cut_corners": True}, {"diagonal_cost": 1}:
        grid = ruins(**options)
        points = grid.random_points(12, seed=2)
        for algorithm in "auto", "jps", "dijkstra", "bfs", "greedy", "theta", "hierarchical":
            record.add_paths(grid, points, algorithm=algorithm)
        record.add_paths(grid, points, smooth=True)
        record.add(grid.flow_field(points[0], algorithm="dijkstra").cell_distances())
        replanner = grid.replanner((2, 20), (57, 20))
        record.add_path(replanner.path())
        grid.walkable[5:35, 30] = False
        record.add_path(replanner.path())
    record.add_paths(navkit.NavMesh.from_grid(ruins()), points, radius=0.3)
    assert record.checksum() == "da02238f189f0558"


def test_shapes_in_rows_have_their_golden_checksum():
    """Many have the same x or y, and a library that sorts them may break the ties in any way."""
    record, floor = Record(), navkit.rect(0, 0, 60, 40)
    tiles = [navkit.rect(x, y, 1, 1) for y, x in np.argwhere(noise(40, 60) < 60)]
    hedges = [navkit.circle((2 + x * 0.37, y), 0.9, sides=7) for x in range(90) for y in (9, 10.1)]
    for shapes in tiles, hedges:
        built = navkit.NavMesh.from_polygons(floor, shapes)
        edited = navkit.NavMesh.from_polygons(floor)
        edited.add_obstacle(shapes)
        for mesh in built, edited:
            record.add(mesh.vertices, mesh.faces)
    assert record.checksum() == "104e16a23fe8ae56"
