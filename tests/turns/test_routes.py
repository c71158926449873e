"""`find_route` and `movement_range` against SciPy's Dijkstra."""

import copy
import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import navkit
from navkit import Grid, InputError, PathStatus
from tests.turns.boards import KINDS, SQUARES, cells_of, least_costs, make_board, steps_of

seeds = st.integers(0, 2**32)
COSTS = [[1], [1, 2, 3], [0.1, 0.2, 0.3, math.inf], [0, 1, 1], [1e-6, 1, 1e6], None]


def random_costs(rng, shape):
    choices = COSTS[rng.integers(len(COSTS))]
    return rng.uniform(0.5, 9, shape) if choices is None else rng.choice(choices, shape) * 1.0


class Trial:
    """A random board and query, with the answers that SciPy gives."""

    def __init__(self, kind, seed, longest=22):
        rng = self.rng = np.random.default_rng(seed)
        shape = self.shape = tuple(rng.integers(3, longest, 2).tolist())
        size = int(rng.choice([1, 1, 2, 3])) if kind in SQUARES else 1
        share = rng.choice([0, 0.1, 0.3]) / size**2
        walkable, costs = rng.random(shape) >= share, random_costs(rng, shape)
        self.start = x, y = [int(rng.integers(side - size + 1)) for side in shape[::-1]]
        self.start, body = (x, y), np.s_[y : y + size, x : x + size]
        walkable[body], costs[body] = True, np.minimum(costs[body], 5)
        self.board = make_board(kind, walkable, cost=costs, cell_size=16)
        blocked = rng.random(shape) < share / 2
        blocked[y, x] = rng.random() < 0.5
        self.options = {"size": size, "blocked": [blocked.copy(), cells_of(blocked)][seed % 2]}
        if rng.random() < 0.4:
            costs = self.options["costs"] = random_costs(rng, shape)
            costs[body] = 1
        blocked[body] = False
        costs = np.where(walkable & ~blocked, costs, np.inf)
        padded = np.pad(costs, (0, size - 1), constant_values=np.inf)
        self.costs = sliding_window_view(padded, (size, size)).max(axis=(2, 3))
        self.steps = steps_of(kind, self.costs)
        for _ in range(rng.choice([0, 0, 3])):
            self._add_link(walkable & np.isfinite(self.board.cost))
        self.least = least_costs(self.steps, shape, self.start)

    def _add_link(self, is_ground):
        ground = cells_of(is_ground)
        ends = [ground[index] for index in self.rng.integers(len(ground), size=2)]
        cost, two_way = self.rng.choice([0, 1, 4]), bool(self.rng.integers(2))
        self.board.add_link(*map(self.board.center_of, ends), cost=16 * cost, two_way=two_way)
        for a, b in [ends, ends[::-1]][: 1 + two_way]:
            if np.isfinite(self.costs[b[::-1]]) and a != b:
                self.steps[a, b] = min(cost, self.steps.get((a, b), math.inf))

    def goals(self, count):
        return [tuple(self.rng.integers(self.shape[::-1]).tolist()) for _ in range(count)]

    def check(self, route):
        cost = self.least[route.nodes[-1][::-1]]
        assert route.nodes[0] == self.start
        assert route.cost == pytest.approx(cost, rel=1e-9)
        walked = sum(self.steps[pair] for pair in itertools.pairwise(route.nodes))
        assert walked == pytest.approx(cost, rel=1e-9)


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_a_route_is_the_cheapest(kind, seed):
    trial = Trial(kind, seed)
    for goal in trial.goals(8):
        route = trial.board.find_route(trial.start, goal, **trial.options)
        if np.isfinite(trial.least[goal[::-1]]):
            assert (route.status, route.nodes[-1]) == (PathStatus.COMPLETE, goal)
            trial.check(route)
        else:
            is_wall = np.isinf(trial.costs[goal[::-1]])
            assert route.status.name == ("GOAL_OUTSIDE" if is_wall else "UNREACHABLE")
            assert (route.nodes, route.cost, bool(route)) == ([], math.inf, False)


@pytest.mark.parametrize("kind", KINDS)
@given(seeds, st.sampled_from([0, 0.6, 3, 7, 20, math.inf]))
def test_a_range_has_every_cell_within_its_points(kind, seed, points):
    trial = Trial(kind, seed)
    reach = trial.board.movement_range(trial.start, points, **trial.options)
    expected = cells_of(np.isfinite(trial.least) & (trial.least <= points * (1 + 1e-12)))
    assert dict(reach) == pytest.approx({cell: trial.least[cell[::-1]] for cell in expected})
    assert max(reach.values()) <= points
    for goal in trial.goals(6):
        route = reach.route_to(goal)
        assert bool(route) == (goal in reach) == (goal in expected)
        if route:
            trial.check(route)
            if not trial.board.links:
                assert (
                    route.nodes == trial.board.find_route(trial.start, goal, **trial.options).nodes
                )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_partial_route_ends_at_the_cheapest_of_the_nearest_cells(kind, seed):
    trial = Trial(kind, seed, longest=70)
    open_board, size = make_board(kind, np.ones(trial.shape)), trial.options["size"]
    for goal in [*trial.goals(3), *cells_of(np.isinf(trial.least))[::97][:8]]:
        route = trial.board.find_route(trial.start, goal, partial=True, **trial.options)
        trial.check(route)
        if np.isfinite(trial.least[goal[::-1]]):
            assert (route.status, route.nodes[-1]) == (PathStatus.COMPLETE, goal)
            continue
        gaps = np.full(trial.shape, np.inf)
        for (x, y), gap in open_board.movement_range(goal, math.inf).items():
            gaps[y, x] = round(gap, 6)
        gaps = sliding_window_view(np.pad(gaps, (0, size - 1), "edge"), (size, size)).min((2, 3))
        gaps[np.isinf(trial.least)] = np.inf
        assert (route.status, gaps[route.nodes[-1][::-1]]) == (PathStatus.PARTIAL, gaps.min())
        assert route.cost == pytest.approx(trial.least[gaps == gaps.min()].min())


@pytest.mark.parametrize("kind", KINDS)
@given(seeds)
def test_on_open_ground_a_route_keeps_to_the_straight_line(kind, seed):
    board = make_board(kind, np.ones((40, 40)))
    start, goal = map(tuple, np.random.default_rng(seed).integers(1, 39, (2, 2)).tolist())
    route = board.find_route(start, goal)
    points = np.array([board.center_of(cell) for cell in route.nodes])
    (dx, dy), offsets = points[-1] - points[0], points - points[0]
    assert np.abs(offsets @ (dy, -dx)).max() <= 0.7072 * math.hypot(dx, dy)
    assert board.movement_range(start, 80).route_to(goal).nodes == route.nodes


@given(seeds)
def test_of_equally_cheap_routes_it_takes_the_shortest(seed):
    rng = np.random.default_rng(seed)
    walkable = rng.random((20, 20)) > 0.15
    walkable[3, 3] = True
    lengths = steps_of("eight ways", np.where(walkable, 1, np.inf))
    least = least_costs({step: 1000 + length for step, length in lengths.items()}, (20, 20), (3, 3))
    board = Grid(walkable, diagonal_cost=1)
    for goal in cells_of(np.isfinite(least))[::17]:
        steps = itertools.pairwise(board.find_route((3, 3), goal).nodes)
        assert sum(1000 + lengths[step] for step in steps) == pytest.approx(least[goal[::-1]], 1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_work_follows_the_cells_reached(kind):
    board, (x, y) = make_board(kind, np.ones((600, 600))), (300, 300)
    ring = {(x + a, y + b) for a in range(-2, 3) for b in range(-2, 3)} - {(x, y)}
    for blocked, partial in (ring, False), (ring, True), ([(x, y)], True):
        route = board.find_route((290, 295), (x, y), blocked=blocked, partial=partial)
        assert bool(route) == partial
        assert route.expanded <= 1024


def test_a_unit_stops_on_its_own_side_of_an_enemy():
    board = Grid(np.ones((9, 12)), diagonal=False)
    options = {"blocked": [(6, 4)], "partial": True}
    assert board.find_route((2, 4), (6, 4), **options).nodes[-1] == (5, 4)
    assert board.find_route((5, 4), (6, 4), **options).nodes == [(5, 4)]
    assert board.find_route((0, 4), (6, 4), size=2, **options).nodes[-1] == (4, 4)


@pytest.mark.parametrize("kind", KINDS)
def test_areas_obstacles_and_edits_count_at_once_and_roll_back(kind):
    board = make_board(kind, np.ones((1, 9)), cell_size=10)
    world = navkit.World(board)
    world.tick(work=100, dt=0.1)
    before, early = world.checkpoint(), board.movement_range((0, 0), 8)

    def cost(**options):
        return board.find_route((0, 0), (8, 0), **options).cost

    board.add_area(navkit.circle(board.center_of((2, 0)), 3), "mud", cost=4)
    assert (cost(), cost(costs={"mud": 0.5}), cost(costs={"mud": math.inf})) == (11, 7.5, math.inf)
    board.cost[0, 2] = 2
    assert (cost(), cost(costs=np.full((1, 9), 2))) == (15, 16)
    door = board.add_obstacle(navkit.circle(board.center_of((5, 0)), 3))
    assert sorted(board.movement_range((0, 0), 99)) == [(x, 0) for x in range(5)]
    door.enabled = False
    assert cost() == 15
    board.walkable[0, 0] = False
    assert board.find_route((0, 0), (8, 0)).status == PathStatus.START_OUTSIDE
    assert len(board.movement_range((0, 0), 5)) == 0
    assert early.route_to((8, 0)).nodes == [(x, 0) for x in range(9)]
    world.rollback(before)
    assert cost() == 8


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "u4", "i8", "f2", "f4", "f8", ">i4"])
def test_arrays_of_any_type_and_layout_are_read(dtype):
    rng, board = np.random.default_rng(1), Grid(np.ones((7, 9)))
    costs = rng.integers(1, 5, (9, 14)).astype(dtype)[::-1, ::2].T
    mask = np.asfortranarray(rng.random((7, 9)) < 0.2)
    costs.flags.writeable = False
    expected = board.movement_range(
        (4, 3), 6, costs=costs.astype(float).tolist(), blocked=cells_of(mask)
    )
    cells = np.array(cells_of(mask))
    for blocked in mask, mask.tolist(), mask.astype(int), cells, cells * 1.0, iter(cells):
        assert board.movement_range((4, 3), 6, costs=costs, blocked=blocked) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": (9, 1)}, r"start is \(9, 1\), which is off the board"),
        ({"goal": (0, -1)}, r"goal is \(0, -1\), which is off the board"),
        ({"start": (1.5, 1)}, r"start is \(1.5, 1\), but a cell is two whole numbers"),
        ({"goal": (math.nan, 1)}, r"goal is \(nan, 1\)"),
        ({"goal": "ab"}, "goal must be a cell"),
        ({"blocked": [(1, 1), (2, 7)]}, r"blocked\[1\] is \(2, 7\)"),
        ({"blocked": np.array([(1, 0.5)])}, r"blocked\[0\] is \(1, 0.5\)"),
        ({"blocked": (1, 2)}, r"blocked\[0\] must be a cell"),
        ({"blocked": np.zeros((4, 3), bool)}, r"shape \(3, 4\) by \[row, column\]"),
        ({"costs": np.ones((4, 3))}, r"shape \(3, 4\) by \[row, column\]"),
        ({"costs": [[1] * 4, [1] * 4, [1, 1, 1, -2]]}, r"costs\[2, 3\] must be from 0"),
        ({"costs": {"mud": 2}}, "names the area 'mud'"),
        ({"size": 0}, "size must be at least 1"),
        ({"size": 1.5}, "size must be a whole number"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Grid(np.ones((3, 4))).find_route(**{"start": (0, 0), "goal": (1, 0)} | options)


def test_a_bad_cost_on_a_large_board_is_named_when_it_is_met():
    costs = np.ones((100, 100))
    costs[52, 50] = math.nan
    with pytest.raises(InputError, match=r"costs\[52, 50\]"):
        Grid(np.ones((100, 100))).movement_range((50, 50), 3, costs=costs)


def test_a_range_is_a_mapping_that_can_be_copied():
    reach = Grid(np.ones((4, 4))).movement_range((0, 0), 2)
    assert (reach[np.array([1, 0])], reach.get((3, 3)), next(iter(reach))) == (1, None, (0, 0))
    assert not any(cell in reach for cell in [(-1, 0), (0.5, 0), "ab", None, (1, 0, 0)])
    with pytest.raises(KeyError):
        reach[3, 3]
    with pytest.raises(TypeError):
        reach[1, 1] = 0
    for twin in copy.deepcopy(reach), pickle.loads(pickle.dumps(reach)):
        assert twin == reach
        assert twin.route_to((2, 0)).nodes == reach.route_to((2, 0)).nodes


def test_a_query_may_be_made_while_another_reads_its_arguments():
    board = Grid(np.ones((1, 6)))
    blocked = (cell for cell in [(3, 0)] if board.find_route((5, 0), cell, blocked=[(1, 0)]))
    assert len(board.movement_range((0, 0), 9, blocked=blocked)) == 3
