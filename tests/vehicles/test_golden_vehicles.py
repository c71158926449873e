"""Vehicles' paths and traffic have the same bits on every platform. See `test_golden.py`."""

import hashlib

import numpy as np
import pytest

import navkit
from navkit import rect

pytestmark = pytest.mark.golden

GOLDEN = "337cd8013252c45e"


def test_paths_and_traffic():
    digest = hashlib.blake2b(digest_size=8)
    blocks = [rect(14 + 34 * x + y, 12 + 31 * y + x, 20, 18) for x in range(3) for y in range(3)]
    mesh = navkit.NavMesh.from_polygons(rect(0, 0, 120, 110), blocks)
    points = mesh.random_points(40, radius=3, seed=1)
    for number, (start, goal) in enumerate(points.reshape(-1, 2, 2)):
        headings = {"start_heading": (number - 9, 4), "goal_heading": (3, 7 - number)}
        options = {"radius": 2, "turning_radius": 7, "reverses": number % 2 == 0, **headings}
        digest.update(mesh.find_path(start, goal, **options).array.astype("<f8").tobytes())
    world = navkit.World(mesh)
    starts = [(7, 10 + 18 * row) for row in range(6)] + [(114, 10 + 18 * row) for row in range(6)]
    settings = {"radius": 2, "max_speed": 12, "max_acceleration": 6, "turning_radius": 7}
    cars = world.add_agents(starts, reverses=True, heading=(0, 1), **settings)
    cars.move_to(starts[::-1], heading=(0, -1))
    world.add_agents(points[:10], radius=0.6, max_speed=4).move_to(points[10:20], heading=(1, 1))
    for _ in range(500):
        world.tick(work=2000, dt=1 / 16)
        digest.update(np.array([cars.positions, cars.velocities], "<f8").tobytes())
    digest.update(str(world.checksum()).encode())
    assert digest.hexdigest() == GOLDEN
