"""Links, things, rays and targets have the same bits on every platform. See `test_golden.py`."""

import hashlib

import numpy as np
import pytest

import navkit
from tests.saving.test_golden import ruins, town

pytestmark = pytest.mark.golden

GOLDEN = {town: "4e0cdd8ba3d14c4d", ruins: "e4bee5e265b5840b"}


@pytest.mark.parametrize("make", GOLDEN)
def test_answers_have_their_golden_checksum(make):
    map, answers = make(), []
    starts, goals = map.random_points(200, radius=0.3, seed=1).reshape(2, -1, 2)
    for start in starts:
        map.add_link(start, map.nearest(start + np.array([4, 2]), radius=0.3), cost=4.25)
    keep = map.add_obstacle(navkit.circle((54, 30), 2.5, sides=5))
    for start, goal in zip(starts[:12], goals, strict=False):
        answers.append(map.find_path(start, goal, radius=0.3).array)
        answers.append(map.find_path(start, keep, radius=0.3, stop_distance=5).array)
    crowd = navkit.World(map).add_agents(goals, radius=0.3, max_speed=1)
    answers += [map.raycasts(starts, goals), crowd.nearest(starts, visible=True)]
    answers.append(map.random_points(20, near=(6, 20), within=9, radius=0.3, seed=2))
    numbers = np.concatenate([answer.ravel() for answer in answers]).astype("<f8")
    assert hashlib.blake2b(numbers.tobytes(), digest_size=8).hexdigest() == GOLDEN[make]
