"""With no wall near, a vehicle's path is the shortest that OMPL knows."""

import numpy as np
import pytest

import navkit
from tests.vehicles.oracles import check_drivable, directions

TURNING_RADIUS = 8


@pytest.fixture(scope="module")
def field():
    return navkit.NavMesh.from_polygons(navkit.rect(-500, -500, 1000, 1000))


@pytest.fixture(scope="module")
def shortest():
    base = pytest.importorskip("ompl.base", reason="OMPL has no wheel for Windows")
    spaces = base.DubinsStateSpace(TURNING_RADIUS), base.ReedsSheppStateSpace(TURNING_RADIUS)
    states = [(space.allocState(), space.allocState()) for space in spaces]

    def length(start, goal, reverses):
        for state, (x, y, angle) in zip(states[reverses], (start, goal), strict=True):
            state.setX(x), state.setY(y), state.setYaw(angle)
        return spaces[reverses].distance(*states[reverses])

    return length


def random_poses(seed, count):
    rng = np.random.default_rng(seed)
    spans = rng.choice([1, 5, 15, 30, 200], (count, 1, 1))
    points = rng.uniform(-1, 1, (count, 2, 2)) * spans
    return np.dstack([points, rng.uniform(-np.pi, np.pi, (count, 2))])


def drive(field, start, goal, reverses, headings=(True, True)):
    first, last = (
        directions(pose[2]) if is_given else None
        for pose, is_given in zip((start, goal), headings, strict=True)
    )
    options = {"start_heading": first, "goal_heading": last, "reverses": reverses}
    path = field.find_path(start[:2], goal[:2], radius=2, turning_radius=TURNING_RADIUS, **options)
    check_drivable(path, TURNING_RADIUS, **options)
    assert np.allclose([path.points[0], path.points[-1]], [start[:2], goal[:2]], atol=1e-9)
    return path


@pytest.mark.parametrize("reverses", [False, True])
def test_a_path_between_two_poses_is_the_shortest(field, shortest, reverses):
    for start, goal in random_poses(1, 1000):
        ratio = drive(field, start, goal, reverses).length / shortest(start, goal, reverses)
        assert 0.999 < ratio < 1.01


@pytest.mark.parametrize("reverses", [False, True])
def test_poses_on_a_lattice_have_no_needless_loop(field, shortest, reverses):
    """Here circles touch and coincide, and angles are whole turns but for rounding."""
    for x, y, quarters in np.ndindex(7, 7, 4):
        start, goal = (0, 0, np.pi / 2), (8 * x - 24, 8 * y - 24, quarters * np.pi / 2)
        length = drive(field, np.array(start), np.array(goal), reverses).length
        assert length <= 1.01 * shortest(start, goal, reverses) + 1e-9


@pytest.mark.parametrize("reverses", [False, True])
@pytest.mark.parametrize("free_end", [0, 1])
def test_an_end_with_no_heading_takes_the_best(field, shortest, reverses, free_end):
    for poses in random_poses(2, 60):
        length = drive(field, *poses, reverses, (free_end != 0, free_end != 1)).length
        for poses[free_end, 2] in np.linspace(-np.pi, np.pi, 90):
            assert length < 1.01 * shortest(*poses, reverses)


def test_with_no_heading_at_all_it_is_straight(field):
    assert field.find_path((0, 0), (3, 4), turning_radius=8).points == [(0, 0), (3, 4)]


def test_it_reverses_only_where_that_is_shorter(field):
    def reversing(goal, heading):
        options = {"start_heading": (1, 0), "goal_heading": heading, "reverses": True}
        return set(field.find_path((0, 0), goal, turning_radius=8, **options).reversing)

    assert reversing((-10, 0), (1, 0)) == {True}
    assert reversing((100, 40), (0, 1)) == {False}
    assert reversing((0, 16), (-1, 0)) == {False}  # backward is just as long
