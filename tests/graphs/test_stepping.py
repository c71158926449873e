import math

import pytest

import navkit
from navkit import Graph, Visit
from tests.graphs.test_graph import DIAMOND
from tests.graphs.test_solve import ALGORITHMS, count_up

ESTIMATES = {"a": 3, "b": 2, "c": 2, "d": 0}


def test_the_sets_after_each_step():
    search = Graph(DIAMOND).step_path("a", "d", heuristic=ESTIMATES.get)
    assert (search.current, search.open, search.closed) == (None, {"a": Visit(0, 3, 3, None)}, {})
    assert search.step()
    assert search.open == {"b": Visit(1, 2, 3, "a"), "c": Visit(2, 2, 4, "a")}
    assert search.step()
    assert (search.current, search.open["d"], search.done) == ("b", Visit(5, 0, 5, "b"), False)
    assert list(search) == ["c"]
    assert (search.done, search.step(), list(search.closed)) == (True, False, ["a", "b", "c"])
    assert search.result().nodes == ["a", "c", "d"]
    assert search.open["d"] == Visit(4, 0, 4, "c")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_stepping_changes_no_answer(algorithm):
    options = {"algorithm": algorithm, "heuristic": lambda n: n != 11}
    graph = Graph([(n, m, cost) for n in range(1, 40) for m, cost in count_up(n)], directed=True)
    for search, route in (
        (navkit.step_solve(1, 11, count_up, **options), navkit.solve(1, 11, count_up, **options)),
        (graph.step_path(1, 11, **options), graph.find_path(1, 11, **options)),
    ):
        for count, node in enumerate(search, 1):
            assert search.expanded == count
            assert node in search.closed or algorithm == "sma" or search.done
            seen = search.open | search.closed
            assert all(visit.parent in seen for node, visit in seen.items() if node != 1)
        assert search.result() == route


def test_a_paused_search_keeps_the_graph_as_it_was():
    graph = Graph(DIAMOND)
    search = graph.step_path("a", "d")
    search.step()
    graph.set_cost("c", "d", math.inf)
    assert (graph.find_path("a", "d").cost, search.result().cost) == (5, 4)


def test_costs_are_shown_as_given_when_some_are_negative():
    search = Graph([(0, 1, -2), (1, 2, 5)], directed=True).step_path(0, 2)
    search.result()
    assert [visit.g for visit in (search.closed | search.open).values()] == [0, -2, 3]


@pytest.mark.parametrize("algorithm", ["astar", "ida"])
def test_a_callback_cannot_advance_its_own_search(algorithm):
    search = navkit.step_solve(0, 1, lambda state: search.result(), algorithm=algorithm)
    with pytest.raises(navkit.NavkitError, match="own callbacks"):
        search.step()
