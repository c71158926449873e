"""Faces are cut along areas only where queries go, and no answer depends on what was cut before."""

import copy
import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csgraph

import navkit
from navkit import NavMesh, World, rect
from tests.scenes import part_numbers, random_scene, trace
from tests.terrain import Lattice, random_areas

WIDE_COSTS = (0.1, 0.3, 0.6, 1.5, 3, 10, 30, 100)


def paint(mesh, areas):
    return [mesh.add_area(shape, str(number), cost=c) for number, (shape, c) in enumerate(areas)]


def exact_cost(areas, line):
    """A line on a border pays the cheaper side, so each area is shrunk or grown by a hair."""
    total = 0
    for shape, cost in reversed(areas):
        shape = shape.buffer(1e-7 if cost < 1 else -1e-7)
        total, line = total + cost * line.intersection(shape).length, line.difference(shape)
    return total + line.length


def test_a_strip_too_thin_for_the_body_does_not_lure_it_into_lava():
    mesh = NavMesh.from_polygons(rect(0, 0, 60, 30))
    mesh.add_area(rect(15, 0.2, 30, 9.8), "lava", cost=100)
    round_the_top = 30 + 2 * math.hypot(10, 8)
    assert mesh.find_path((5, 2), (55, 2), radius=0.5).cost == pytest.approx(round_the_top)
    assert mesh.flow_field((55, 2), radius=0.5).distance((5, 2)) == pytest.approx(round_the_top)
    assert mesh.find_path((5, 2), (55, 2), radius=0.1).cost < 51


@pytest.mark.parametrize("has_world", [False, True])  # which measures landmarks for the costs
def test_a_body_s_costs_are_near_those_of_a_lattice_on_the_ground_where_it_fits(has_world):
    ratios, scenes = [], [(1, 0.2), (3, 0.5), (4, 0.8), (7, 0.35)]
    if has_world:  # more of these come near the limit, so it takes more to tell their share
        scenes += [(8, 0), (9, 0.2), (10, 0.5), (11, 0.8), (12, 0.35), (13, 0)]
    for seed, radius in scenes:
        scene, areas = random_scene(seed, "boxes"), random_areas(seed, 6, WIDE_COSTS)
        paint(scene.mesh, areas)
        if has_world:
            World(scene.mesh)
        lattice = Lattice(scene.eroded(radius + 0.02), areas, reach=4)
        first, *lasts = np.random.default_rng(0).choice(lattice.open, 31, replace=False)
        before = csgraph.dijkstra(lattice.graph, False, first, return_predecessors=True)[1]
        for last in [last for last in lasts if before[last] >= 0]:
            stops = [last]
            while stops[-1] != first:
                stops.append(before[stops[-1]])
            path = scene.mesh.find_path(*lattice.points[[first, last]], radius=radius)
            assert scene.walls.distance(trace(path)) >= 0.999 * radius
            # The lattice only samples the ground, so its own sums miss the corners of dear areas.
            ratios.append(path.cost / exact_cost(areas, shapely.LineString(lattice.points[stops])))
    assert len(ratios) > 80
    assert np.mean(np.less(ratios, 1.02)) >= 0.99
    assert max(ratios) < 1.1


@pytest.mark.parametrize("seed", range(6))
def test_a_body_s_path_costs_what_it_says(seed):
    scene = random_scene(seed, "boxes")
    areas = [random_areas(seed + n, 1, WIDE_COSTS)[0] for n in (0, 100)]
    areas = areas[: 1 if areas[0][0].intersects(areas[1][0]) else 2]
    paint(scene.mesh, areas)
    ends = scene.mesh.random_points(30, radius=0.4, seed=seed).reshape(2, -1, 2)
    for path in filter(None, scene.mesh.find_paths(*ends, radius=0.4)):
        assert path.cost == pytest.approx(exact_cost(areas, trace(path)), rel=1e-3)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([0.13, 0.3, 0.55, 0.9]))
def test_forbidden_areas_part_the_ground_as_erosion_does(seed, radius):
    scene, areas = random_scene(seed), random_areas(seed, 2 + seed % 7, [math.inf])
    paint(scene.mesh, areas)
    solid = shapely.union_all([shape for shape, _ in areas])
    free = scene.eroded(radius).difference(solid.buffer(radius))
    points = np.random.default_rng(seed).uniform(0, 20, (80, 2))
    points = points[shapely.contains_xy(free.buffer(-0.01), *points.T)]
    parts = part_numbers(free, points)
    for number in range(1, len(points)):
        path = scene.mesh.find_path(points[number - 1], points[number], radius=radius)
        assert bool(path) == (parts[number - 1] == parts[number])
        assert not path or solid.distance(trace(path)) >= 0.999 * radius


@pytest.mark.parametrize("seed", range(6))
def test_answers_do_not_depend_on_what_was_asked_before(seed):
    rng, busy = np.random.default_rng(seed), random_scene(seed).mesh
    areas = random_areas(seed, 12, (0.5, 3, math.inf))
    ends, handles = rng.uniform(0, 20, (2, 12, 2)), []

    def answers(mesh):
        paths = [
            mesh.find_path(a, b, radius=r) for a, b in zip(*ends, strict=True) for r in (0, 0.3)
        ]
        return [(path.points, path.cost) for path in paths]

    for shape, cost in areas:
        handles.append(busy.add_area(shape, "patch", cost=cost))
        busy.add_obstacle(rect(*rng.uniform(0, 20, 2), 1, 1))
        if rng.random() < 0.4:
            handles.pop(rng.integers(len(handles))).remove()
        assert answers(busy) == answers(copy.deepcopy(busy))


def test_a_crowd_of_areas_in_one_face_is_cut_in_tiles_that_join():
    rng, mesh = np.random.default_rng(0), NavMesh.from_polygons(rect(0, 0, 200, 200))
    discs = [navkit.circle(center, 2.5, sides=12) for center in rng.uniform(20, 90, (150, 2))]
    for disc in discs:
        mesh.add_area(disc, "fire", cost=math.inf)
    walled = NavMesh.from_polygons(rect(0, 0, 200, 200), discs)
    ends = rng.uniform(15, 95, (2, 40, 2))
    assert mesh.find_paths(*ends).lengths == pytest.approx(walled.find_paths(*ends).lengths)


def test_a_local_query_cuts_only_the_faces_near_it():
    blocks = [rect(x, y, 8, 8) for x in range(5, 600, 20) for y in range(5, 600, 20)]
    mesh = NavMesh.from_polygons(rect(0, 0, 600, 600), blocks)
    mesh.add_area([rect(x, 0, 4, 600) for x in range(18, 600, 100)], "road", cost=0.5)
    mesh.add_area(rect(300, 0, 3, 500), "river", cost=2)
    costs = {"river": math.inf}
    assert mesh.find_path((20, 20), (24, 20), radius=0.4, costs=costs).cost == 3
    pieces = mesh._queries.query_filter(costs).backend.meshes.piece_count
    assert 0 < pieces < len(mesh.faces) / 10


def test_queries_pay_for_landmarks_that_a_world_would_have_measured():
    def town():
        blocks = [rect(x, y, 8, 8) for x in range(5, 300, 20) for y in range(5, 300, 20)]
        mesh = NavMesh.from_polygons(rect(0, 0, 300, 300), blocks)
        mesh.add_area([rect(x, 0, 4, 300) for x in range(18, 300, 100)], "road", cost=0.5)
        return mesh

    asked, quiet = town(), town()
    first = asked.find_path((1, 1), (299, 280))
    last = [asked.find_path((1, 1), (299, 280)) for _ in range(40)][-1]
    assert last.expanded < first.expanded / 2
    assert last.cost == pytest.approx(first.cost, rel=0.02)
    assert World(asked).snapshot() == World(quiet).snapshot()
    assert quiet.find_path((1, 1), (299, 280)).points == last.points


@pytest.mark.parametrize("cost", [0.2, 10, 100])
@pytest.mark.parametrize("thickness", [2, 300])
def test_a_field_crosses_a_long_border_where_a_path_does(cost, thickness):
    mesh = NavMesh.from_polygons(rect(0, 0, 1000, 1000))
    mesh.add_area(rect(0, 50, 1000, thickness), "river", cost=cost)
    rng, goal = np.random.default_rng(0), (300, 47)
    points = np.vstack([rng.uniform((270, 40), (330, 70), (150, 2)), rng.uniform(0, 600, (150, 2))])
    least = [path.cost for path in mesh.find_paths(points, [goal] * len(points))]
    ratios = mesh.flow_field(goal).distances(points) / least
    assert np.mean(abs(ratios - 1) < 0.02) >= 0.99
    assert abs(ratios - 1).max() < 0.1


@pytest.mark.parametrize("radius", [0, 0.4])
def test_of_equally_near_ends_a_partial_path_takes_the_one_soonest_reached(radius):
    mesh = NavMesh.from_polygons(rect(0, 0, 40, 40), rect(15, 15, 10, 10))
    for start in [(2, 20), (38, 20), (20, 2), (20, 38)]:
        path = mesh.find_path(start, (20, 20), radius=radius, partial=True)
        assert path.length == pytest.approx(13 - radius)


def test_a_goal_where_two_obstacles_touch_is_reached_from_the_nearer_side():
    mesh = NavMesh.from_polygons(rect(0, 0, 100, 100), [rect(0, 45, 50, 5), rect(50, 50, 45, 5)])
    for start, beside in [((10, 44), (50.0001, 49.9999)), ((90, 56), (49.9999, 50.0001))]:
        expected = mesh.find_path(start, beside).length
        assert mesh.find_path(start, (50, 50)).length == pytest.approx(expected, abs=1e-3)
    mesh.add_obstacle(rect(95, 50, 5, 5))
    assert all(mesh.reachable(start, (50, 50)) for start in [(10, 44), (90, 56)])


def test_a_short_walk_beside_a_long_cheap_border_dips_into_it():
    mesh = NavMesh.from_polygons(rect(0, 0, 1000, 1000))
    mesh.add_area(rect(0, 50, 1000, 300), "ice", cost=0.2)
    least = 0.2 * 22.5 + 4.4 * math.sqrt(1 - 0.2**2)
    assert mesh.find_path((277.5, 48.6), (300, 47)).cost == pytest.approx(least, rel=1e-3)
