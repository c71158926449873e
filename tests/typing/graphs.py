"""What a type checker accepts and refuses on graphs, puzzles and drawings."""

from typing import assert_type

import numpy as np

import navkit
from navkit.debug import Drawing


def moves(number: int) -> list[tuple[int, float]]:
    return [(number + 1, 1)]


def every_documented_form_of_a_graph_is_accepted() -> None:
    navkit.Graph([("a", "b", 1.5)], positions={"a": (0, 0), "b": (1, 0)})
    navkit.Graph([(0, 1)], positions=np.zeros((2, 2)))
    navkit.Graph(np.array([[0, 1, 4]]))
    navkit.Graph({"a": {"b": 1}})
    navkit.Graph({"a": ["b"]}, directed=True)
    navkit.Graph.from_hexes([(0, 0), (1, 0)], layout="odd-r")
    navkit.Graph.from_hexes({(0, 0): 2})


def answers_have_their_types(graph: navkit.Graph) -> None:
    assert_type(graph.find_path("a", "b", algorithm="ida", remedy="none"), navkit.Route)
    assert_type(graph.step_path("a", "b", weight=2).result(), navkit.Route)
    assert_type(navkit.step_solve(1, 9, moves, limit=50).open[2], navkit.Visit)
    planner: navkit.Replanner[navkit.Route] = graph.replanner("a", "b")
    planner.move_to(planner.next_step)
    assert_type(planner.path(), navkit.Route)


def mistakes_are_refused(graph: navkit.Graph) -> None:
    navkit.Graph(7)  # type: ignore[arg-type]
    navkit.Graph.from_hexes([(0, 0)], layout="offset")  # type: ignore[arg-type]
    graph.find_path("a", "b", algorithm="a*")  # type: ignore[arg-type]
    graph.find_path("a", "b", remedy="bpmx")  # type: ignore[arg-type]
    graph.step_path("a", "b", algorithm="jps")  # type: ignore[arg-type]
    graph.step_path("a", "b", radius=2)  # type: ignore[call-arg]
    navkit.solve(1, 9, moves, algorithm="ida*")  # type: ignore[arg-type]
    navkit.step_solve(1, 9, moves, limit="none")  # type: ignore[arg-type]
    Drawing(graph)  # type: ignore[arg-type]
