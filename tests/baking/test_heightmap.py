"""`from_heightmap`, judged by the samples themselves."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from navkit import InputError, NavMesh
from tests.scenery import rolling_hills


@given(rows=st.integers(2, 70), columns=st.integers(2, 70), seed=st.integers(0, 99))
def test_a_small_map_keeps_every_height(rows, columns, seed):
    heights = np.random.default_rng(seed).integers(0, 40, (rows, columns)) // 39 * 0.3
    mesh = NavMesh.from_heightmap(heights, cell_size=0.5)
    assert mesh.bounds == (0, 0, (columns - 1) / 2, (rows - 1) / 2)
    for row, column in np.random.default_rng(seed).integers((rows, columns), size=(50, 2)):
        assert mesh.heights_at((column / 2, row / 2)) == pytest.approx([heights[row, column]])


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_cliff_is_passed_only_at_its_ramp(up):
    heights = np.zeros((21, 31))
    heights[:, 15:] = 4
    heights[16:] = np.clip((np.arange(31) - 10) / 2, 0, 4)
    order = [0, 2, 1] if up == "y" else [0, 1, 2]
    ends = np.array([(2, 2, 0), (28, 2, 4)])[:, order]
    mesh = pickle.loads(pickle.dumps(NavMesh.from_heightmap(heights, up=up)))
    assert mesh.heights_at((14.5, 5)) == []
    assert 15 <= mesh.find_path(*ends, radius=0.4).array[:, order[1]].max() < 17
    assert NavMesh.from_heightmap(heights, up=up, max_slope=80).find_path(*ends).cost == 26


def test_a_large_map_is_simplified_a_little_and_keeps_its_walls():
    heights = rolling_hills(500, seed=1)
    mesh = NavMesh.from_heightmap(heights)
    assert len(mesh.surface) < 260_000
    spots = np.random.default_rng(0).integers(499, size=(400, 2))
    for row, column in spots:
        cell = heights[row : row + 2, column : column + 2]
        slopes = np.hypot(np.diff(cell, axis=0), np.diff(cell, axis=1))
        floors = mesh.heights_at((column + 0.5, row + 0.25))
        assert bool(floors) == (slopes.max() < 1) or slopes.min() < 1 < slopes.max()
        assert all(abs(height - cell[0, 0]) < 0.05 for height in mesh.heights_at((column, row)))


@pytest.mark.parametrize(
    ("heights", "options", "message"),
    [
        ([], {}, "2 rows"),
        ([[0, 0, 0]], {}, "2 rows"),
        ([[0, 0], [0, np.inf]], {}, "finite"),
        ([[0, 9], [0, 9]], {}, "cell_size"),
        (np.broadcast_to(0.0, (9000, 9000)), {}, "every second row"),
        (np.eye(2), {"cell_size": 0}, "cell_size"),
        (np.eye(2), {"up": None}, "up"),
    ],
)
def test_bad_input_is_refused_with_the_mend(heights, options, message):
    with pytest.raises(InputError, match=message):
        NavMesh.from_heightmap(heights, **options)
