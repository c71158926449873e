"""A quick part of the generated scenes. The benchmark `traffic` plays thousands."""

import pytest

from tests.crowd_scenes import MAPS, ORDERS, Game, Scene


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("kind", MAPS[:-1])
def test_everyone_arrives_in_time(kind, order):
    first = 10 * (MAPS.index(kind) * len(ORDERS) + ORDERS.index(order))
    for seed in range(first, first + 4):
        scene = Scene(seed, most=40, map=kind, order=order, is_timed=False)
        outcome = Game(scene).play()
        assert not outcome.faults, scene
        assert not outcome.is_late, scene


@pytest.mark.parametrize("seed", range(4))
def test_everyone_arrives_on_a_real_level_under_a_time_budget(seed, data):
    scene = Scene(seed, data, most=40, map="level", is_timed=True)
    assert not Game(scene).play().faults, scene
