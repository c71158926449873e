"""A bake has the same bits on every platform. Its scenery is made without trigonometry."""

import hashlib

import numpy as np
import pytest

from navkit import NavMesh
from tests.scenery import bake, building, rolling_hills

pytestmark = pytest.mark.golden


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def test_a_baked_building():
    mesh = bake(building(3, columns=3, rows=2, storeys=2))
    assert digest(mesh.surface, mesh.vertices) == "d94bcc8d7edb5930"


def test_jumps_in_a_building():
    mesh = bake(building(3, columns=2, rows=1, storeys=1))
    links = mesh.add_jump_links(max_drop=4, max_gap=1, max_rise=1, radius=0.3)
    assert digest(np.array([(link.start, link.end) for link in links])) == "4ec7ea020d4439dd"


def test_paths_round_the_hills_of_a_heightmap():
    mesh = NavMesh.from_heightmap(rolling_hills(60, seed=1, steepness=0.7, wavelength=16))
    paths = mesh.find_paths(*mesh.random_points(20, seed=1).reshape(2, -1, 3), radius=0.3)
    assert digest(mesh.surface, *(path.array for path in paths)) == "03cc2c8d85cb4ec5"
