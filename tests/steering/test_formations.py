"""Groups that move in formation."""

import numpy as np
import pytest
import shapely
from scipy import ndimage
from scipy.spatial.distance import pdist

from navkit import AgentState, EventKind, Grid, NavMesh, World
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


def rooms(_):
    cells = np.ones((17, 81), bool)
    cells[:, 16::16] = False
    cells[(3, 12, 8, 3), (16, 32, 48, 64)] = True
    return cells, lattice(4, 6, (3.5, 5.5), 1), (72, 8)


def rocks(seed):
    """The members start all over the map."""
    rng = np.random.default_rng(seed)
    cells = rng.random((48, 48)) > 0.3
    labels, _ = ndimage.label(cells)
    free = np.argwhere(labels == np.bincount(labels[cells]).argmax())[:, ::-1] + 0.5
    goal, *starts = free[rng.choice(len(free), 17, replace=False)]
    return cells, starts, goal


def march(map, starts, goal, formation):
    """The group once it has arrived, and the ticks that this took."""
    world = World(map)
    group = world.add_agents(starts, radius=0.3, max_speed=4)
    group.move_to(goal, formation=formation)
    arrivals = []
    for tick in range(3000):
        events = world.tick(work=20_000, dt=1 / 30).events
        arrivals += [event.agent.id for event in events if event.kind == EventKind.ARRIVED]
        if events and has_arrived(group):
            assert sorted(arrivals) == [agent.id for agent in group]
            return group, tick
    pytest.fail(f"not all have arrived: {group.states}")


@pytest.mark.parametrize("on_mesh", [False, True])
@pytest.mark.parametrize("formation", ["box", "wedge"])
@pytest.mark.parametrize(("scene", "seed"), [(rooms, 0), (rocks, 5), (rocks, 20), (rocks, 24)])
def test_takes_little_longer_than_a_plain_group(scene, seed, formation, on_mesh):
    cells, starts, goal = scene(seed)
    map = NavMesh.from_grid(Grid(cells)) if on_mesh else Grid(cells)
    assert march(map, starts, goal, formation)[1] <= 1.5 * march(map, starts, goal, None)[1]


@pytest.mark.parametrize("formation", ["line", "box", "wedge", "keep"])
@pytest.mark.parametrize("goal", [(30.5, 10.5), (38.5, 1.5), (19.5, 19.5)])
def test_walls_that_cut_the_shape_leave_each_a_place_of_its_own(formation, goal):
    """The goals are in a corridor of one lane, round the bend at its dead end, and in a corner."""
    cells = np.zeros((20, 40), bool)
    cells[:, :20] = cells[10, :39] = cells[1:10, 38] = True
    group, _ = march(Grid(cells), lattice(4, 4, (3, 8), 1), goal, formation)
    floor = shapely.union_all([R(x, y, x + 1, y + 1) for y, x in np.argwhere(cells)])
    assert pdist(group.positions).min() >= 0.6
    assert shapely.distance(floor.boundary, shapely.points(group.positions)).min() > 0.299
    assert np.linalg.norm(group.positions - goal, axis=1).max() < 16 * 0.9  # a single file


def test_forms_again_after_a_door_for_one_though_nobody_is_faster():
    world = open_world(R(-36, 0.75, -35, 50), R(-36, -50, -35, -0.75))
    group = world.add_agents(lattice(4, 4, (-46, -2)), radius=0.5, max_speed=3)
    group.move_to((45, 0), formation="box")
    while group.positions[:, 0].mean() < 30:
        watch(world, 0.5)
    assert rows_of(group) == [4] * 4


def test_members_that_start_far_ahead_do_not_turn_back():
    world = open_world()
    group = world.add_agents([(-45, 0), (-45, 2), (20, 0), (20, 2)], radius=0.5, max_speed=3)
    group.move_to((40, 0), formation="box")
    trail = watch(world, 35, lambda: group.positions[2:, 0])
    assert trail.min() >= 20
    assert has_arrived(group)
    assert rows_of(group) == [2, 2]


def test_an_obstacle_on_the_final_places_moves_them():
    world = open_world()
    group = squad(world)
    group[0].teleport((30, 30))  # it heads straight for its final place
    group.move_to((10, 0), formation="box")
    watch(world, 5)
    world.map.add_obstacle(R(8, 1, 14, 5))
    watch(world, 35)
    assert has_arrived(group)
    assert pdist(group.positions).min() > 1.4


def test_crosses_a_link_and_forms_again():
    world = open_world(R(-20, -50, -15, 50))
    world.map.add_link((-21, 0), (-14, 0))
    group = squad(world, 9)
    group.move_to((20, 0), formation="box")
    watch(world, 50)
    assert has_arrived(group)
    assert rows_of(group) == [3] * 3
