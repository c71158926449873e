"""Groups whose members differ in size, and so in the gaps that they fit."""

import numpy as np
import pytest

from navkit import NavMesh, World, rect
from tests.steering.walking import has_arrived, lattice, watch


def army_at_wall(gap, count, smallest_only=False):
    """The wall has this gap straight ahead, and a wide one far away."""
    walls = [rect(49, 0, 2, 10 - gap / 2), rect(49, 10 + gap / 2, 2, 85 - gap / 2)]
    world = World(NavMesh.from_polygons(rect(0, 0, 100, 100), walls))
    radii = np.linspace(0.46 if smallest_only else 0.41, 0.5, count)
    radii[-1] = 0.41
    army = world.add_agents(lattice(count // 8, 8, (2, 5), 1.2), radius=radii, max_speed=4)
    army.move_to((70, 10))
    return world, army


@pytest.mark.parametrize("work", [100, 10**5])
def test_only_those_that_fit_take_a_gap(work):
    world, army = army_at_wall(0.9, 40, smallest_only=True)
    while world.tick(work=work, dt=0.001).pending:
        pass
    trail = watch(world, 75, lambda: army.positions)
    assert has_arrived(army)
    assert (trail[..., 1].max(axis=0) < 30).tolist() == [False] * 39 + [True]


@pytest.mark.parametrize("gap", [0.5, 3], ids=["nobody fits", "all fit"])
def test_an_army_keeps_to_one_field_where_no_gap_matters(gap):
    world, army = army_at_wall(gap, 240)
    watch(world, 0.2)
    assert all(agent.field is not None for agent in army)
