import math

import numpy as np
import pytest
import shapely

from navkit import Grid, InputError, PathStatus, World
from tests.grids import (
    RULES,
    at,
    cheapest,
    ground_of,
    random_cells,
    random_centers,
    slanting_roads,
    step_costs,
    walked_cost,
)

EXACT = ["auto", "astar", "jps", "dijkstra"]
ALL = [*EXACT, "bfs", "greedy", "theta", "hierarchical"]
SCENARIOS = [
    "arena",
    "den520d",
    "brc202d",
    "orz900d",
    "Berlin_0_512",
    "BigGameHunters",
    "Aurora",
    "16room_000",
    "maze512-8-0",
    "random512-20-0",
]


def queries(seed, rule, cost_range=None, largest=40, count=12):
    """A grid, its steps, and each query with its least cost."""
    walkable = random_cells(seed, largest)
    cost = cost_range and np.random.default_rng(seed).uniform(*cost_range, walkable.shape)
    start, *goals = random_centers(walkable, count + 1, seed)
    least = cheapest(walkable, start, cost, **rule)
    asked = [(start, goal, at(least, goal)) for goal in goals]
    return Grid(walkable, cost=cost, **rule), step_costs(walkable, cost, **rule), asked


def assert_cheapest(grid, steps, asked, **options):
    for start, goal, least in asked:
        path = grid.find_path(start, goal, **options)
        assert path.cost == pytest.approx(least, rel=1e-9), (start, goal, options)
        if path:
            assert (path.points[0], path.points[-1]) == (start, goal)
            assert walked_cost(steps, grid.columns, path) == pytest.approx(least, rel=1e-9)
        else:
            assert (path.status, path.expanded) == (PathStatus.UNREACHABLE, 0)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_exact_methods_agree_with_scipy(rule):
    for seed in range(25):
        grid, steps, asked = queries(seed, rule, largest=90 if seed % 2 else 30, count=5)
        for algorithm in EXACT:
            assert_cheapest(grid, steps, asked, algorithm=algorithm)
        assert_cheapest(grid, steps, asked, heuristic="landmarks")
        grid.prepare()
        assert grid.is_prepared
        assert_cheapest(grid, steps, asked)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_weighted_grids_agree_with_scipy(rule):
    for seed in range(10):
        grid, steps, asked = queries(seed, rule, (0.1, 5), count=5)
        for options in {}, {"algorithm": "dijkstra"}, {"heuristic": "chebyshev"}:
            assert_cheapest(grid, steps, asked, **options)
        grid.prepare()
        assert_cheapest(grid, steps, asked)


@pytest.mark.parametrize("density", [0.1, 0.25])
def test_landmarks_mislead_nobody_in_any_region(density):
    walkable = np.random.default_rng(7).random((60, 130)) > density
    walkable[:, 55] = False
    grid = Grid(walkable)
    ends = grid.random_points(4000, seed=1)
    plain = grid.find_paths(ends[:2000], ends[2000:], algorithm="jps").lengths
    for _ in range(2):
        np.testing.assert_allclose(grid.find_paths(ends[:2000], ends[2000:]).lengths, plain)
        grid.prepare()


@pytest.mark.parametrize("name", SCENARIOS)
def test_published_optima(data, name):
    grid = Grid.load(data / "grids" / f"{name}.map")
    table = np.loadtxt(data / "grids" / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    for algorithm, every in ("auto", 5), ("jps", 20), ("astar", 400), ("dijkstra", 1000):
        rows = table[::-every]
        paths = grid.find_paths(rows[:, :2], rows[:, 2:4], algorithm=algorithm)
        np.testing.assert_allclose(paths.lengths, rows[:, 4], rtol=1e-5)
    if name in ("arena", "den520d", "maze512-8-0"):
        grid.prepare()
        paths = grid.find_paths(table[:, :2], table[:, 2:4], workers=2)
        np.testing.assert_allclose(paths.lengths, table[:, 4], rtol=1e-5)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_inexact_methods_walk_allowed_steps_and_keep_their_promises(rule):
    excess = []
    for seed in range(10):
        grid, steps, asked = queries(seed, rule, (1, 4), largest=80, count=4)
        fewest = cheapest(np.array(grid.walkable), asked[0][0], unweighted=True, **rule)
        for start, goal, least in (query for query in asked if 0 < query[2] < math.inf):
            paths = {
                name: grid.find_path(start, goal, algorithm=name, weight=1 + (name == "astar"))
                for name in ("bfs", "greedy", "astar", "hierarchical")
            }
            for path in paths.values():
                assert path.points[-1] == goal
                assert walked_cost(steps, grid.columns, path) == pytest.approx(path.cost)
            assert len(paths["bfs"].cells) - 1 == at(fewest, goal)
            assert paths["astar"].cost <= 2 * least
            excess.append(paths["hierarchical"].cost / least)
    assert np.mean(excess) < 1.03


@pytest.mark.parametrize("options", [{"smooth": True}, {"algorithm": "theta"}])
@pytest.mark.parametrize("radius", [0, 0.3, 0.5])
def test_any_angle_paths_keep_clear_and_are_shorter(options, radius):
    shares = []
    for seed in range(15):
        grid, _, asked = queries(seed, {})
        ground = ground_of(np.array(grid.walkable))
        for start, goal, least in (query for query in asked if 0 < query[2] < math.inf):
            path = grid.find_path(start, goal, radius=radius, **options)
            line = shapely.LineString(path.points)
            assert ground.covers(line)
            assert line.distance(ground.boundary) > radius - 1e-6
            assert path.cost == pytest.approx(path.length)
            shares.append(path.length / least)
    assert max(shares) < 1.02
    assert np.mean(shares) < 0.98


def test_smoothing_does_not_cut_across_dear_cells():
    cost = np.ones((9, 9))
    cost[2:7, 3:6] = 20
    path = Grid(cost > 0, cost=cost).find_path((0.5, 4.5), (8.5, 4.5), smooth=True)
    assert path.cost == pytest.approx(path.length)
    assert path.cost <= 4 + 4 * math.sqrt(2) + 2


@pytest.mark.parametrize("algorithm", ALL)
def test_slices_change_nothing(algorithm):
    for seed in range(1, 5):
        grid, _, asked = queries(seed, {}, largest=70, count=3)
        world = World(grid)
        options = {"algorithm": algorithm, "smooth": seed % 2}
        jobs = [world.request_path(start, goal, **options) for start, goal, _ in asked]
        while world.tick(work=1, dt=0).pending:
            grid.find_path(asked[0][1], asked[1][1], **options)
        for job, (start, goal, _) in zip(jobs, asked, strict=True):
            assert job.result().points == grid.find_path(start, goal, **options).points


@pytest.mark.parametrize("algorithm", ["auto", "astar", "dijkstra", "bfs"])
@pytest.mark.parametrize("corner_cost", [1, 3])
def test_ties_go_to_the_shorter_walk(algorithm, corner_cost):
    grid = Grid(np.ones((60, 60)), diagonal_cost=1)
    grid.cost[0, 0] = corner_cost
    for goal, length in ((53.5, 27.5), 52), ((53.5, 37.5), 42 + 10 * math.sqrt(2)):
        assert grid.find_path((1.5, 27.5), goal, algorithm=algorithm).length == pytest.approx(
            length
        )


@pytest.mark.parametrize(("gap", "dear"), [(20, 5), (7, 5), (33, 100)])
def test_hierarchical_paths_find_the_roads(gap, dear):
    cost = np.full((128, 128), dear)
    cost[5::gap] = cost[:, 5::gap] = 1
    grid = Grid(cost > 0, cost=cost)
    ends = grid.random_points(300, seed=1), grid.random_points(300, seed=2)
    found, least = (
        [path.cost + 1 for path in grid.find_paths(*ends, algorithm=algorithm)]
        for algorithm in ("hierarchical", "auto")
    )
    assert (np.percentile(np.divide(found, least), [99, 100]) < (1.02, 1.1)).all()


def test_hierarchical_paths_find_slanting_roads():
    shares = []
    for grid in map(slanting_roads, [3, 9, 12, 13, 15, 26]):
        ends = grid.random_points(100, seed=1), grid.random_points(100, seed=2)
        found, least = (grid.find_paths(*ends, algorithm=name) for name in ("hierarchical", "auto"))
        shares += [one.cost / best.cost for one, best in zip(found, least, strict=True) if best]
    assert (np.percentile(shares, [99, 100]) < (1.02, 1.1)).all()


def test_ties_go_to_the_larger_g():
    path = Grid(np.ones((200, 200))).find_path((0, 0), (199, 120), algorithm="astar")
    assert path.expanded == 200


@pytest.mark.parametrize("algorithm", EXACT)
def test_corner_rules(algorithm):
    ring = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
    assert Grid(ring).find_path((0, 0), (2, 2), algorithm=algorithm).length == 4
    cutting = Grid(ring, cut_corners=True)
    assert cutting.find_path((0, 0), (2, 2), algorithm=algorithm).length == pytest.approx(3.414214)
    assert cutting.find_path((0.5, 0.5), (2.5, 2.5), radius=0.2).length == 4
    for cuts in (False, True):
        pinch = Grid([[1, 0], [0, 1]], cut_corners=cuts)
        assert pinch.find_path((0, 0), (1, 1), algorithm=algorithm).status == PathStatus.UNREACHABLE


def test_hard_cases():
    dear = Grid(np.ones((2, 5)), cost=[[1, 1, 9, 1, 1], [1] * 5])
    assert dear.find_path((0, 0), (4, 0)).cost == pytest.approx(4.828427)
    cheap = Grid(np.ones((2, 5)), cost=[[1] * 5, [0.1] * 5], diagonal=False)
    assert cheap.find_path((0, 0), (4, 0)).cost == pytest.approx(1.5)
    walkable = np.ones((60, 60), bool)
    walkable[:59, 30] = False
    assert Grid(walkable, diagonal=False).find_path((29, 0), (31, 0)).cost == 120


@pytest.mark.parametrize(
    ("grid", "query", "reason"),
    [
        ({}, {"heuristic": "manhattan"}, "overestimate"),
        ({"diagonal_cost": 1}, {"heuristic": "octile"}, "overestimate"),
        ({"diagonal_cost": 1}, {"heuristic": "euclidean"}, "overestimate"),
        ({}, {"algorithm": "bfs", "heuristic": "octile"}, "takes no heuristic"),
        ({"cost": [[1, 2]]}, {"algorithm": "jps"}, "cost the same"),
        ({"cost": [[1, 2]]}, {"algorithm": "theta"}, "cost the same"),
        ({"cut_corners": True}, {"algorithm": "jps", "radius": 0.1}, "cuts corners"),
        ({}, {"algorithm": "jps", "radius": 0.6}, "fits in a cell"),
        ({}, {"algorithm": "exact"}, "must be one of"),
    ],
)
def test_a_method_that_does_not_suit_is_refused(grid, query, reason):
    with pytest.raises(InputError, match=reason):
        Grid([[1, 1]], **grid).find_path((0, 0), (1, 0), **query)


def test_every_admissible_heuristic_gives_the_cheapest():
    grid, steps, asked = queries(3, RULES["four ways"])
    for heuristic in "manhattan", "octile", "chebyshev", "euclidean":
        assert_cheapest(grid, steps, asked, heuristic=heuristic)


def test_a_coarse_route_is_refined_leg_by_leg_on_the_grid_as_it_is():
    cost = np.random.default_rng(1).uniform(1, 3, (200, 200))
    grid = Grid(cost > 0, cost=cost)
    start, goal = (3.5, 5.5), (190.5, 170.5)
    route = grid.coarse_route(start, goal)
    legs = list(route)
    assert [leg.points[0] for leg in legs] + [goal] == route.waypoints
    assert sum(leg.cost for leg in legs) < 1.05 * grid.find_path(start, goal).cost
    x, y = grid.cell_at(route.waypoints[2])
    grid.walkable[y, x] = False
    assert [leg.points[-1] for leg in route] == route.waypoints[1:2] + route.waypoints[3:]
    assert not grid.coarse_route(start, (-5, 0))


def test_stepping_names_cells():
    grid = Grid(["....", ".##.", "...."], cell_size=10)
    for algorithm in "astar", "jps", "dijkstra":
        stepper = grid.step_path((5, 15), (35, 15), algorithm=algorithm)
        order = list(stepper)
        assert (order[0], order[-1]) == ((0, 1), (3, 1))
        first, last = stepper.closed[0, 1], stepper.closed[3, 1]
        assert (first.g, first.parent) == (0, None)
        assert first.h == pytest.approx(0 if algorithm == "dijkstra" else 30)
        assert (last.g, last.h) == pytest.approx((50, 0), abs=1e-6)
        assert stepper.result().length == 50
