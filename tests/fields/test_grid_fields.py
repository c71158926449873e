import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import navkit
from navkit import Grid, InputError, NavMesh, World
from tests.fields.walking import walk

approx = pytest.approx
seeds = st.integers(0, 10**6)
both_algorithms = pytest.mark.parametrize("algorithm", ["auto", "dijkstra"])


def rooms(seed, side=60):
    rng, cells = np.random.default_rng(seed), np.ones((side, side), bool)
    for row, column, height, width in rng.integers((0, 0, 1, 1), (side, side, 14, 14), (14, 4)):
        cells[row : row + height, column : column + width] = False
    return cells


def length_of(trail):
    return np.hypot(*np.diff(trail, axis=0).T).sum()


@pytest.mark.parametrize("goal", [(100.5, 100.5), (0.2, 77), (199, 199)])
def test_open_ground_leads_straight_to_the_goal(goal):
    grid = Grid(np.ones((200, 200)))
    points, field = grid.random_points(2000, seed=1), grid.flow_field(goal)
    lengths = np.hypot(*(goal - points).T)
    assert field.distances(points) == approx(lengths, rel=0.015)
    assert field.directions(points) == approx((goal - points) / lengths[:, None], abs=1e-6)
    assert (field.distance(goal), field.direction(goal)) == (0, (0, 0))


@given(seeds, st.sampled_from([0, 0.3, 0.5, 1.1]), st.sampled_from([1e-3, 1, 32]))
def test_walk_is_nearly_the_shortest(seed, radius, size):
    grid, radius = Grid(rooms(seed), cell_size=size, origin=(-7 * size, 900 * size)), radius * size
    start, goal = grid.random_points(2, radius=radius, seed=seed)
    path = NavMesh.from_grid(grid).find_path(start, goal, radius=radius)
    field = grid.flow_field(goal, radius=radius)
    assert bool(path) == math.isfinite(field.distance(start))
    if path:
        trail = walk(field, grid, start, size / 10, radius)
        assert trail[-1] == approx(goal, abs=size / 5)
        assert length_of(trail) < 1.06 * path.length + size / 2


@given(seeds)
def test_every_unit_gets_through_clutter_and_costs(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(rng.random((30, 30)) > 0.25, cost=rng.choice([0, 0.1, 1, 1, 5, 200], (30, 30)))
    start, goal = grid.random_points(2, seed=seed)
    field = grid.flow_field(goal)
    assert grid.reachable(start, goal) == math.isfinite(field.distance(start))
    for _ in range(5000 if grid.reachable(start, goal) else 0):
        start = grid.slide(start, start + 0.1 * np.array(field.direction(start)))
        if math.dist(start, goal) < 0.1:
            return
    assert not grid.reachable(start, goal)


def test_distances_agree_with_scikit_fmm(data):
    skfmm = pytest.importorskip("skfmm")
    grid = Grid.load(data / "grids" / "Berlin_0_512.map")
    level = np.ma.MaskedArray(np.ones((512, 512)), ~np.array(grid.walkable))
    x, y = grid.cell_at(grid.nearest((256.5, 256.5), radius=0.5))
    level[y, x] = 0
    reference = skfmm.distance(level, order=2).filled(0)
    distances = grid.flow_field(grid.center_of((x, y))).cell_distances()
    assert np.abs(distances[reference > 0] / reference[reference > 0] - 1).mean() < 0.02


@both_algorithms
@pytest.mark.parametrize("cut_corners", [False, True])
def test_nothing_leaks_through_a_diagonal_wall(algorithm, cut_corners):
    grid = Grid(~np.eye(30, dtype=bool), cut_corners=cut_corners)
    field = grid.flow_field((25, 5), algorithm=algorithm)
    assert np.array_equal(np.isfinite(field.cell_distances()), ~np.tri(30, dtype=bool))
    assert field.direction((5, 25)) == (0, 0)


@given(
    seeds,
    st.sampled_from([{}, {"diagonal": False}, {"cut_corners": True}, {"diagonal_cost": 1}]),
    st.sampled_from([0, 0.6]),
)
def test_dijkstra_gives_what_paths_cost(seed, moves, radius):
    rng = np.random.default_rng(seed)
    grid = Grid(
        rng.random((20, 25)) > 0.2, cost=rng.choice([0.2, 1, 30], (20, 25)), cell_size=2, **moves
    )
    points = [grid.center_of(grid.cell_at(point)) for point in grid.random_points(22, seed=seed)]
    field = grid.flow_field(points[:2], radius=radius, algorithm="dijkstra")
    for point in points:
        paths = [grid.find_path(point, goal, radius=radius) for goal in points[:2]]
        assert field.distance(point) == approx(min(path.cost for path in paths))
        if 0 < field.distance(point) < math.inf:
            onward = point + 2 * np.sign(np.round(field.direction(point), 6))
            step = grid.find_path(point, onward, radius=radius).cost
            assert step + field.distance(onward) == approx(field.distance(point))


def test_costs_bend_the_way():
    grid = Grid(np.ones((100, 100)), cell_size=0.1)
    grid.add_area(navkit.rect(5, 0, 5, 10), "mud", cost=2)
    field = grid.flow_field((10, 10))
    trail = walk(field, grid, (0, 0), 0.02)
    assert field.distance((0, 0)) == approx(20.188216, rel=0.01)
    assert np.interp(5, *trail.T) == approx(7.69, abs=0.15)
    assert grid.flow_field((10, 10), costs={"mud": 1}).distance((0, 0)) == approx(
        200**0.5, rel=0.01
    )
    assert grid.flow_field((10, 10), costs={"mud": math.inf}).distance((0, 0)) == math.inf


def test_wide_body_fits_a_door_of_two_tiles():
    grid = Grid.from_text(["...#...", ".......", ".......", "...#..."], cell_size=32)
    assert grid.flow_field((180, 64), radius=20).distance((40, 64)) == approx(140)
    assert grid.flow_field((180, 64), radius=33).distance((40, 64)) == math.inf


def test_many_goals_and_areas():
    grid = Grid(np.ones((80, 80)))
    points, goals = grid.random_points(300, seed=1), grid.random_points(9, seed=2)
    for asked, shape in (goals, shapely.multipoints(goals)), (navkit.circle((30, 30), 6),) * 2:
        assert grid.flow_field(asked).distances(points) == approx(
            shapely.distance(shape, shapely.points(points)), abs=0.7
        )
    area = navkit.rect(2, 0, 3, 80)
    steps = grid.flow_field(area, algorithm="dijkstra").cell_distances()
    assert steps[9, :7].tolist() == [2, 1, 0, 0, 0, 1, 2]
    assert grid.flow_field(area).cell_distances()[9, :7] == approx(
        [1.5, 0.5, 0, 0, 0, 0.5, 1.5], abs=0.2
    )


@both_algorithms
def test_links_lead_one_way(algorithm):
    grid = Grid.from_text(["....##...."] * 10)
    link = grid.add_link((3.5, 2.5), (7.5, 2.5), cost=1, two_way=False)
    field = grid.flow_field((7.5, 8.5), algorithm=algorithm)
    assert field.distance((3.5, 6.5)) == approx(11, rel=1e-4)
    assert field.direction((3.5, 6.5)) == (0, -1)
    assert (field.link((3.5, 2.6)), field.link((7.5, 2.5))) == (link, None)
    assert grid.flow_field((3, 6), algorithm=algorithm).distance((7, 8)) == math.inf


@both_algorithms
def test_inverted_field_leaves_a_dead_end_behind(algorithm):
    cells = np.zeros((5, 60), bool)
    cells[:2] = cells[:, 10:12] = True
    grid = Grid(cells)
    away = grid.flow_field((2, 1), algorithm=algorithm).inverted(daring=0.3)
    assert walk(away, grid, (10.5, 3.5), 0.1)[-1, 0] > 59


@both_algorithms
def test_request_is_sliced_shared_and_the_same_as_blocking(algorithm):
    grid = Grid(rooms(3))
    goal, *points = grid.random_points(200, seed=1)
    world = World(grid)
    job, ticks = world.request_flow_field(goal, algorithm=algorithm), 0
    while not job.done:
        ticks += world.tick(work=1, dt=0).pending
    assert ticks > 15
    whole = grid.flow_field(goal, algorithm=algorithm)
    assert np.array_equal(job.result().directions(points), whole.directions(points))
    world.request_flow_field(goal, algorithm=algorithm)
    assert world.tick(work=1, dt=0).pending == 0


def test_cached_field_is_not_used_after_an_edit():
    grid = Grid(np.ones((9, 9)))
    world = World(grid)
    assert world.request_flow_field((8, 4)).result().distance((1, 4)) == approx(7)
    grid.walkable[:, 4] = False
    assert world.request_flow_field((8, 4)).result().distance((1, 4)) == math.inf


@pytest.mark.parametrize("radius", [0, 3])
def test_no_ground(radius):
    field = Grid(np.zeros((4, 4))).flow_field((1, 1), radius=radius)
    assert field.distance((2, 2)) == field.inverted().distance((2, 2)) == math.inf


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda grid: grid.flow_field((1, 1), algorithm="jps"), "algorithm"),
        (lambda grid: grid.flow_field((1, 1), algorithm="dijkstra", radius=1), "wider"),
        (lambda grid: NavMesh.from_grid(grid).flow_field((1, 1), algorithm="dijkstra"), "grid"),
        (lambda grid: NavMesh.from_grid(grid).flow_field((1, 1)).cell_distances(), "grid"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call(Grid(np.ones((4, 4))))
