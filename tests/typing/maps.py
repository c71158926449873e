"""Queries, edits and requests."""

from typing import assert_type

import numpy as np

import navkit


def points(map: navkit.Map, path: navkit.Path, obstacle: navkit.Obstacle) -> None:
    flat: tuple[float, float] = map.slide((0, 0), [1.5, 2])
    raised: tuple[float, float, float] = path.points[0]
    flat = obstacle.position
    obstacle.position = flat
    x, _ = map.add_link(raised, np.zeros(3)).start
    assert_type(x, float)
    _words: tuple[str, str] = path.points[0]  # type: ignore[assignment]
    _certain: tuple[float, float] = map.nearest(flat)  # type: ignore[assignment]
    map.find_path("home", flat)  # type: ignore[arg-type]
    obstacle.position = "home"  # type: ignore[assignment]
    path.point_at("far")  # type: ignore[arg-type]


def options(map: navkit.Map) -> None:
    start, goal = (0, 0), (1, 1)
    assert_type(map.find_path(start, goal, algorithm="jps", heuristic="octile"), navkit.Path)
    assert_type(map.find_paths([start], [goal], costs={"swamp": 2})[0], navkit.Path)
    assert_type(map.step_path(start, goal, weight=2).result(), navkit.Path)
    map.find_path(start, goal, algorithm="a*")  # type: ignore[arg-type]
    map.find_path(start, goal, heuristic="taxi")  # type: ignore[arg-type]
    map.find_path(start, goal, costs={"swamp": "dear"})  # type: ignore[dict-item]
    map.step_path(start, goal, raduis=2)  # type: ignore[call-arg]
    map.flow_field(goal, algorithm="jps")  # type: ignore[arg-type]


def requests(world: navkit.World, graph: navkit.Graph) -> None:
    job = world.request_path((0, 0), (1, 1), on_done=lambda job: job.result().length)
    assert_type(job.best_so_far, navkit.Path | None)
    assert_type(world.request_flow_field((0, 0)).result(), navkit.FlowField)
    assert_type(world.request_route(graph, "a", "b", anytime=True).result(), navkit.Route)
    assert_type(navkit.request_map(navkit.Grid, ["..."]).result(), navkit.Grid)
    world.request_path((0, 0), (1, 1), algorithm="a*")  # type: ignore[arg-type]
    world.request_route(graph, "a", "b", algorithm="a*")  # type: ignore[arg-type]
    world.request_route(graph, "a", "b", radius=1)  # type: ignore[call-arg]
