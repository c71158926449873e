import gc
import itertools
import math
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import navkit
from examples import sliding_tiles
from examples.sliding_tiles import GOAL, HARDEST, database_of, manhattan_to, slides
from navkit import InputError, PathStatus, solve
from tests.graphs.samples import cost_matrix, least_costs, random_edges

OPTIMAL = ["astar", "dijkstra", "bfs", "ida", "rbfs", "sma"]
ALGORITHMS = [*OPTIMAL, "greedy"]
manhattan = manhattan_to(GOAL)


def count_up(number):
    return [(number + 1, 1), (number * 2, 1)]


@pytest.fixture(scope="module")
def databases():
    return database_of({1, 2, 3, 4}, GOAL), database_of({5, 6, 7, 8}, GOAL)


@pytest.mark.parametrize("algorithm", OPTIMAL)
@pytest.mark.parametrize("board", HARDEST)
def test_the_hardest_positions_take_31_moves(algorithm, board):
    route = solve(board, GOAL, slides, heuristic=manhattan, algorithm=algorithm)
    assert (route.status, route.cost, route.reopened) == (PathStatus.COMPLETE, 31, 0)
    assert (route.nodes[0], route.nodes[-1], len(route.nodes)) == (board, GOAL, 32)
    assert all(b in dict(slides(a)) for a, b in itertools.pairwise(route.nodes))


def test_an_unsolvable_board_exhausts_its_half_of_the_states():
    route = solve((2, 1, 3, 0), (1, 2, 3, 0), slides)
    assert (route.status, route.expanded, bool(route)) == (PathStatus.UNREACHABLE, 12, False)


@pytest.mark.parametrize("algorithm", ["astar", "ida"])
def test_pattern_databases_beat_manhattan_distance(databases, algorithm):
    assert [len(database) for database in databases] == [9 * 8 * 7 * 6 * 5] * 2
    for board in HARDEST:
        plain, added, greatest = (
            solve(board, GOAL, slides, heuristic=heuristic, algorithm=algorithm)
            for heuristic in (
                manhattan,
                navkit.sum_of(*databases),
                navkit.max_of(manhattan, *databases),
            )
        )
        assert plain.cost == added.cost == greatest.cost == 31
        assert 10 * added.expanded <= plain.expanded


def test_a_database_searches_backward():
    database = navkit.PatternDatabase(abs, -3, lambda n: [(n - 1, 2)] if n else [])
    assert [database(n) for n in (0, -1, 3, 4)] == [6, 4, 0, math.inf]
    assert pickle.loads(pickle.dumps(database))(1) == 4
    with pytest.raises(InputError, match="raise limit"):
        navkit.PatternDatabase(abs, 1, count_up, limit=100)


def test_the_example(capsys):
    sliding_tiles.main()
    assert capsys.readouterr().out.count("31 moves") == 4


@pytest.mark.parametrize("algorithm", ["astar", "ida", "rbfs", "sma"])
def test_an_inconsistent_heuristic_on_a_reversible_puzzle(databases, algorithm):
    added = navkit.sum_of(*databases)

    def patchy(board):
        return added(board) if hash(board) % 3 == 0 else manhattan(board)

    plain, sharpened = (
        solve(HARDEST[0], GOAL, slides, heuristic=patchy, algorithm=algorithm, reversible=flag)
        for flag in (False, True)
    )
    assert plain.cost == sharpened.cost == 31
    assert sharpened.expanded <= plain.expanded


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.integers(2, 14))
def test_sma_finds_the_cheapest_route_that_fits(seed, memory):
    edges, count = random_edges(seed, 12)
    matrix = cost_matrix(edges, count, True)
    truths = least_costs(matrix)[:, 0]
    fitting = [0 if node == 0 else math.inf for node in range(count)]
    for _ in range(memory - 1):
        fitting = [0, *(matrix + fitting).min(axis=1)[1:]]
    search = navkit.step_solve(
        1,
        0,
        lambda node: enumerate(matrix[node]),
        heuristic=lambda node: truths[node] / 2 if node % 2 else 0,
        algorithm="sma",
        memory=memory,
    )
    for _ in search:
        assert len(search._search.search.nodes) <= memory
    route = search.result()
    assert route.cost == pytest.approx(fitting[1])
    if route:
        assert route.bound == math.inf or route.cost <= route.bound * truths[1] + 1e-9
    elif truths[1] < math.inf:
        assert route.status == PathStatus.GAVE_UP


@pytest.mark.parametrize(("algorithm", "most"), [("ida", 40), ("rbfs", 40), ("sma", 110)])
def test_few_states_are_alive_at_once(algorithm, most):
    class State(int):
        alive = peak = 0

        def __init__(self, number):
            State.alive += 1
            State.peak = max(State.peak, State.alive)

        def __del__(self):
            State.alive -= 1

    def children(number):
        return [(State(2 * number), 1), (State(2 * number + 1), 1)]

    gc.disable()
    try:
        route = solve(1, 3000, children, algorithm=algorithm, memory=100)
    finally:
        gc.enable()
    assert (route.cost, route.expanded > 2000) == (11, True)
    assert State.peak <= most


@pytest.mark.parametrize("algorithm", ALGORITHMS)
class TestEveryAlgorithm:
    @pytest.fixture
    def search(self, algorithm):
        def search(start, goal, successors, heuristic=lambda state: 0, **options):
            return solve(
                start, goal, successors, heuristic=heuristic, algorithm=algorithm, **options
            )

        return search

    def test_a_goal_test(self, search):
        assert search(1, lambda n: n % 7 == 0, count_up).nodes[-1] % 7 == 0
        assert search(5, 5, count_up).nodes == [5]

    def test_no_route_through_free_loops(self, search):
        route = search(0, 9, lambda n: [((n + 1) % 4, 0), (9, math.inf)])
        assert route.status == PathStatus.UNREACHABLE

    def test_the_limit_is_not_mistaken_for_no_route(self, search):
        for successors in (count_up, lambda n: ((m, 1) for m in itertools.count())):
            route = search(1, -1, successors, limit=500)
            assert (route.status, route.nodes, route.cost) == (PathStatus.GAVE_UP, [], math.inf)
            assert route.expanded <= 501

    def test_routes_deeper_than_the_call_stack(self, search):
        assert search(0, 5000, lambda n: [(n + 1, 1)], lambda n: 5000 - n).cost == 5000

    @pytest.mark.parametrize(
        "error", [KeyError(1), TypeError(), StopIteration(), KeyboardInterrupt()]
    )
    @pytest.mark.parametrize("role", ["goal", "successors", "heuristic"])
    def test_a_callbacks_exception_comes_out(self, search, algorithm, role, error):
        callbacks = {"goal": lambda n: n == 9, "successors": count_up, "heuristic": lambda n: 0}

        def failing(state):
            if state == 2:
                raise error
            return callbacks[role](state)

        if role != "heuristic" or algorithm not in ("bfs", "dijkstra"):
            with pytest.raises(type(error)) as caught:
                search(1, **callbacks | {role: failing})
            assert caught.value is error
        assert search(1, **callbacks)

    @pytest.mark.parametrize(
        ("moves", "cause"),
        [
            ([("b", -1)], "'a' to 'b'.*-1"),
            ([("b", math.nan)], "'a' to 'b'.*nan"),
            ([(["b"], 1)], "hashable"),
            ([7], "pairs, not 7"),
            ([("b", "1")], "pairs"),
            (None, "pairs, not None"),
        ],
    )
    def test_bad_moves_are_named(self, search, moves, cause):
        with pytest.raises(InputError, match=cause):
            search("a", "z", lambda state: moves)
