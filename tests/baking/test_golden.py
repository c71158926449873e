"""A bake has the same bits on every platform. Its scenery is made without trigonometry."""

import hashlib

import pytest

from tests.scenery import bake, building

pytestmark = pytest.mark.golden


def digest(*arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def test_a_baked_building():
    mesh = bake(building(3, columns=3, rows=2, storeys=2))
    assert digest(mesh.surface, mesh.vertices) == "ce50baa4c01444ea"
