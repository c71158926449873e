"""Groups that move in formation."""

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import pdist

from navkit import AgentState
from tests.shapes import R
from tests.steering.walking import has_arrived, lattice, open_world, watch


def squad(world, count=16):
    jitter = np.random.default_rng(1).uniform(-0.3, 0.3, (16, 2))
    starts = (lattice(4, 4, (-40, -3), 2) + jitter)[:count]
    return world.add_agents(starts, radius=0.5, max_speed=np.linspace(2, 4, count))


def rows_of(group):
    """How many stand in each row, from the front, when they face along x."""
    return np.unique(
        np.round((group.positions[:, 0].max() - group.positions[:, 0]) / 1.5), return_counts=True
    )[1].tolist()


@pytest.mark.parametrize("has_gap", [False, True])
@pytest.mark.parametrize(
    ("formation", "rows"), [("line", [16]), ("box", [4] * 4), ("wedge", [1, 3, 5, 7])]
)
def test_moves_at_the_slowest_pace_and_forms_again(formation, rows, has_gap):
    world = open_world(*([R(-16, 1.5, -14, 50), R(-16, -50, -14, -1.5)] if has_gap else []))
    group = squad(world)
    group.move_to((40, 0), formation=formation)
    while group.positions[:, 0].mean() < 25:
        watch(world, 0.5)
    assert rows_of(group) == rows
    assert np.hypot(*group.velocities.T) == pytest.approx(2, rel=0.25)
    watch(world, 14)
    assert has_arrived(group)
    assert rows_of(group) == rows
    assert group.positions.mean(axis=0) == pytest.approx((40, 0), abs=0.1)


def test_keep_holds_the_offsets_round_a_corner():
    world = open_world(R(-25, -50, -20, 20))
    group = squad(world)
    offsets = group.positions - group.positions.mean(axis=0)
    group.move_to((10, -20), formation="keep")
    watch(world, 75)
    assert has_arrived(group)
    assert group.positions == pytest.approx(offsets + np.array([10, -20]), abs=0.3)


@pytest.mark.parametrize("formation", ["line", "box", "wedge"])
def test_ways_to_the_places_do_not_cross(formation):
    world = open_world()
    group = squad(world, 13)
    before = group.positions - group.positions.mean(axis=0)
    group.move_to((0, 30), formation=formation, spacing=2)
    watch(world, 45)
    after = group.positions - (0, 30)
    assert pdist(after).min() == pytest.approx(2, abs=0.05)
    assert shapely.multilinestrings(np.stack([before, after], axis=1)).is_simple


def test_members_may_leave_and_the_goal_may_be_cut_off():
    world = open_world(R(0, -50, 2, 50))
    group = squad(world)
    group.move_to((20, 0), formation="box")
    watch(world, 3)
    group[0].remove()
    group[0].move_to((-40, 30))
    watch(world, 45)
    assert group.states.tolist() == [AgentState.ARRIVED] + [AgentState.NO_PATH] * 14
