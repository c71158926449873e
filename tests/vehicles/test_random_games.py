"""Cars in games of random orders and edits, which must replay to the bit."""

import pickle

import numpy as np
import pytest

from tests.games import new_game, play


def game_with_cars(seed, kind):
    world = new_game(seed, kind, count=24)
    cars = world.agents[::2]
    cars.configure(turning_radius=0.6, max_acceleration=8, reverses=np.arange(len(cars)) % 3 > 0)
    cars.move_to(world.map.random_points(len(cars), seed=seed))
    return world


@pytest.mark.parametrize("kind", ["mesh", "grid"])
@pytest.mark.parametrize("seed", range(2))
def test_a_game_goes_on_the_same_from_a_snapshot_or_a_checkpoint(seed, kind):
    expected, world = play(game_with_cars(seed, kind), seed, 0, 240), game_with_cars(seed, kind)
    for tick in range(0, 240, 20):
        checkpoint, restored = world.checkpoint(), pickle.loads(pickle.dumps(world))
        assert play(restored, seed, tick, tick + 20) == expected[tick : tick + 20]
        play(world, seed + 1, tick, tick + 5)
        world.rollback(checkpoint)
        assert play(world, seed, tick, tick + 20) == expected[tick : tick + 20]
