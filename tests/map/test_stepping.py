import math

import pytest

import navkit
from navkit import PathStatus


def pillars():
    walls = [navkit.rect(x, y + x % 3, 4, 4) for x in range(5, 50, 10) for y in range(5, 50, 10)]
    return navkit.NavMesh.from_polygons(navkit.rect(0, 0, 60, 60), walls)


@pytest.mark.parametrize("options", [{}, {"algorithm": "astar"}, {"radius": 1.5}, {"weight": 2}])
@pytest.mark.parametrize("extra", [None, "mud", "link"])
def test_a_stepped_mesh_search_has_the_same_answer(options, extra):
    mesh = pillars()
    if extra == "mud":
        mesh.add_area(navkit.rect(20, 10, 15, 40), "mud", cost=3)
    elif extra == "link":
        mesh.add_link((12, 33), (42, 23), cost=1)
    search, seen = mesh.step_path((1, 1), (58, 55), **options), set()
    waiting = search.open
    for count, node in enumerate(search, 1):
        assert node in waiting
        assert search.expanded == count
        seen.add(node)
        waiting = search.open
        assert search.closed.keys() == seen - waiting.keys()
        path = mesh.find_path((1, 1), (58, 55), **options)  # must not disturb it
    assert len(seen) >= (3 if extra == "link" else 6)
    assert (search.result().points, search.result().expanded) == (path.points, path.expanded)


def test_a_corners_costs_are_true_distances():
    mesh = pillars()
    search = mesh.step_path((1, 1), (58, 55))
    length = search.result().length
    corners = {node: visit for node, visit in search.closed.items() if isinstance(node[0], float)}
    assert corners.keys() >= set(search.result().points[1:-1])
    for corner, (g, h, f, parent) in corners.items():
        assert g == pytest.approx(mesh.find_path((1, 1), corner).length)
        assert g == pytest.approx(mesh.find_path((1, 1), parent).length + math.dist(parent, corner))
        assert h <= mesh.find_path(corner, (58, 55)).length + 1e-6
        assert f == pytest.approx(g + h)
        assert f <= length + 1e-6


def test_queries_that_need_no_search():
    mesh = pillars()
    for goal, status in ((1, 1), PathStatus.COMPLETE), ((-5, 0), PathStatus.GOAL_OUTSIDE):
        search = mesh.step_path((1, 1), goal)
        assert (search.step(), search.done, search.open, search.closed) == (False, True, {}, {})
        assert search.result().status == status
    with pytest.raises(navkit.InputError, match="algorithm"):
        mesh.step_path((1, 1), (2, 2), algorithm="jps")
