"""Walls and floors whose flaws are about as large as the bake's own tolerance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scenery import bake, box, pane, sheet, turned

FLOOR = sheet(0, 0, 0, 20, 20)


def wavering_fence(seed):
    """A floor, parted along y = 10 by panes that are all but in line, with posts to cut it up."""
    generator = np.random.default_rng(seed)
    along = np.r_[-1, np.sort(generator.uniform(0, 20, 60)), 21]
    joints = np.c_[along, generator.normal(10, generator.choice([2e-4, 1e-3, 3e-3]), 62)]
    panes = np.vstack([pane(*joints[n : n + 2], 0, 3) for n in range(61)])
    panes[..., 1] += panes[..., 2] * (0, 0, 1e-3, 3e-3)[seed // 1000 % 4]  # a lean
    corners = generator.uniform((0, 8), (20, 12), (10, 2))
    posts = [turned(box(*corner, 0, 0.2, 0.2, 3), generator.random(), corner) for corner in corners]
    return np.vstack([FLOOR, panes, *posts])


def noisy_floor(seed, noise):
    """A bumpy grid of 13 by 13, whose triangles each have corners of their own."""
    generator = np.random.default_rng(seed)
    points = np.c_[np.indices((14, 14)).reshape(2, -1).T, generator.uniform(0, 0.15, 196)]
    a = (np.arange(13)[:, None] * 14 + np.arange(13)).ravel()
    triangles = points[np.r_[np.c_[a, a + 14, a + 1], np.c_[a + 1, a + 14, a + 15]]]
    return triangles + generator.normal(0, noise, triangles.shape)


def leaks(seed):
    slope = 0.3 * (seed % 3)
    mesh = bake(turned(wavering_fence(seed), slope))
    return mesh.reachable(*turned([(10, 2, 0), (10, 18, 0)], slope))


def has_holes(seed, noise):
    """Every other floor is over a yard, with a ramp between them."""
    below = [sheet(-9, -2, -3, 24, 17), sheet(-6, -1.5, -3, 6, 1.4, rise=3)] * (seed % 2)
    slope = 0.3 * (seed % 3)
    mesh = bake(turned(np.vstack([noisy_floor(seed, noise), *below]), slope))
    return mesh.wall_distance(turned((6.5, 6.5, 0.2), slope)) < 6


@pytest.mark.parametrize("seed", [95, 147, 199, 331, 420, 438, 726, 831, 834, 1104, 1943])
def test_walls_that_meet_at_shallow_angles_do_not_leak(seed):
    assert not leaks(seed)


@given(seed=st.integers(0, 10**6))
def test_no_wavering_fence_leaks(seed):
    assert not leaks(seed)


@pytest.mark.parametrize(
    ("seed", "noise"), [(18, 3e-4), (41, 3e-4), (12, 6e-4), (47, 6e-4), (9, 1e-3), (4, 3e-3)]
)
def test_a_floor_of_loose_triangles_has_no_holes(seed, noise):
    assert not has_holes(seed, noise)


@given(seed=st.integers(0, 10**6))
def test_a_doorway_in_a_wavering_fence_keeps_its_width(seed):
    generator = np.random.default_rng(seed)
    joints = np.c_[np.arange(-1, 22), generator.normal(10, 1e-3, 23)]
    mesh = bake(FLOOR, *(pane(*joints[n : n + 2], 0, 3) for n in range(22) if n != seed % 20 + 1))
    assert mesh.reachable((10, 2, 0), (10, 18, 0), radius=0.495)


def test_a_hairline_between_two_ledges_in_line_is_no_bridge():
    ledges = sheet(0, 0, 0, 4, 4), sheet(8, 0.002, 0, 4, 4), sheet(8, -4.5, 0, 4, 4.5)
    assert not bake(*ledges).reachable((1, 1, 0), (9, 1, 0))


@given(seed=st.integers(0, 10**6))
def test_slats_that_are_far_finer_than_a_crack_make_a_floor(seed):
    generator = np.random.default_rng(seed)
    starts = np.cumsum(generator.uniform(0.02, 0.06, 100))
    slats = generator.permutation([sheet(x, 0, 0, 0.01, 4) for x in starts])
    slope = generator.random()
    assert bake(turned(np.vstack(slats), slope)).wall_distance(turned((2, 2, 0), slope)) > 1.5
