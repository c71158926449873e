import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import navkit
from navkit import InputError, NavMesh, World
from tests.fields.walking import walk
from tests.scenes import random_scene
from tests.shapes import GATE, R, box_less

approx = pytest.approx


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([1, 4]))
def test_distances_are_those_of_the_shortest_paths(seed, placed, goal_count):
    mesh = random_scene(seed, placed=placed).mesh
    goals, points = np.split(mesh.random_points(goal_count + 60, seed=seed), [goal_count])
    shortest = np.min(
        [mesh.find_paths(points, np.tile(goal, (60, 1))).lengths for goal in goals], axis=0
    )
    distances = mesh.flow_field(goals).distances(points)
    assert distances == approx(shortest, rel=0.03)
    assert (distances >= shortest * (1 - 1e-6)).all()


@given(st.integers(0, 10**6), st.sampled_from([0.2, 0.5]))
def test_agents_on_a_field_walk_what_a_path_would(seed, radius):
    mesh = random_scene(seed).mesh
    start, goal = mesh.random_points(2, radius=radius, seed=seed)
    path, field = mesh.find_path(start, goal, radius=radius), mesh.flow_field(goal, radius=radius)
    assert bool(path) == math.isfinite(field.distance(start))
    if path:
        assert len(walk(field, mesh, start, 0.05, radius)) * 0.05 < 1.08 * path.length + 0.1


def test_published_optima(data):
    mesh = NavMesh.load(data / "meshes" / "scene_mp_2p_01.mesh")
    for line in (data / "meshes" / "scene_mp_2p_01.mesh.scen").read_text().splitlines()[1::100]:
        *ends, optimum = map(float, line.split()[4:])
        assert mesh.flow_field(ends[2:]).distance(ends[:2]) == approx(optimum, rel=0.005)


def test_radius_closes_a_gap():
    mesh = box_less(*GATE)
    assert mesh.flow_field((8, 5), radius=0.5).distance((2, 5)) == approx(6)
    field = mesh.flow_field((8, 5), radius=0.51)
    assert (field.distance((2, 5)), field.direction((2, 5))) == (math.inf, (0, 0))
    assert field.distances([(5, 1), (8, 5), (9, 5)]).tolist() == [math.inf, 0, 1]
    assert field.directions([(5, 1), (8, 5), (9, 5)]).tolist() == [[0, 0], [0, 0], [-1, 0]]
    assert (
        mesh.flow_field((5, 1)).distance((2, 5)) == mesh.flow_field([]).distance((2, 5)) == math.inf
    )


@pytest.mark.parametrize(
    "obstacles", [[shapely.LineString([(5, 0), (5, 8)])], [R(2, 2, 5, 5), R(5, 5, 8, 8)]]
)
def test_a_point_on_a_thin_wall_or_in_a_pinch_is_on_both_sides(obstacles):
    mesh = box_less(*obstacles)
    for side in (4, 6), (6, 4):
        assert mesh.flow_field((5, 5)).distance(side) == approx(math.sqrt(2))
        assert mesh.flow_field(side).distance((5, 5)) == approx(math.sqrt(2))


def test_goal_area():
    mesh = NavMesh.from_polygons(R(0, 0, 40, 40), R(10, 10, 12, 12))
    area = navkit.circle((30, 30), 6)
    points = np.array([(30, 30), (20, 35), (39, 2), (15, 15), (30, 23)])
    field = mesh.flow_field(area)
    assert field.distances(points) == approx(
        shapely.distance(area, shapely.points(points)), abs=0.1
    )
    assert (field.direction((30, 30)), field.direction((30, 15))) == (
        (0, 0),
        approx((0, 1), abs=0.05),
    )
    assert mesh.flow_field(navkit.rect(9, 9, 4, 4)).distance((11, 11)) == math.inf


def test_costs_bend_the_way():
    mesh = box_less()
    mesh.add_area(R(5, 0, 10, 10), "mud", cost=2)
    assert mesh.flow_field((10, 10)).distance((0, 0)) == approx(20.188216, rel=0.005)
    assert mesh.flow_field((10, 10), costs={"mud": 1}).distance((0, 0)) == approx(200**0.5)
    assert mesh.flow_field((10, 10), costs={"mud": math.inf}).distance((0, 0)) == math.inf


@given(st.integers(0, 10**6))
def test_costs_agree_with_paths(seed):
    mesh, rng = (
        NavMesh.from_polygons(R(0, 0, 30, 30), R(12, 5, 14, 22)),
        np.random.default_rng(seed),
    )
    for cost in (0.5, 3, 8):
        mesh.add_area(
            navkit.rect(*rng.uniform(0, 22, 2), *rng.uniform(2, 12, 2)), str(cost), cost=cost
        )
    goal, *points = mesh.random_points(21, seed=seed)
    costs = [mesh.find_path(point, goal).cost for point in points]
    assert np.mean(mesh.flow_field(goal).distances(points) / costs) == approx(1, abs=0.02)


def test_links_lead_one_way():
    mesh = box_less(R(4, 0, 6, 10))
    link = mesh.add_link((3, 2), (7, 2), cost=1, two_way=False)
    field = mesh.flow_field((7, 8))
    assert (field.distance((3, 6)), field.direction((3, 6))) == (approx(11, rel=1e-4), (0, -1))
    assert (field.link((3, 6)), field.link((7, 2))) == (link, None)
    assert mesh.flow_field((3, 6)).distance((7, 8)) == math.inf


def test_inverted_field_leaves_a_dead_end_behind():
    mesh = NavMesh.from_polygons([R(0, 0, 60, 2), R(10, 2, 12, 5)])
    away = mesh.flow_field((2, 1)).inverted()
    assert walk(away, mesh, (8, 0.5), 0.1)[-1, 0] > 59
    threat = mesh.flow_field((8, 1))
    assert (
        threat.inverted().direction((5, 1))[0]
        < 0
        < threat.inverted(daring=0.5).direction((5, 1))[0]
    )


def test_request_is_sliced_shared_and_the_same_as_blocking():
    mesh = random_scene(3).mesh
    goal, *points = mesh.random_points(50, seed=1)
    world = World(mesh)
    job, ticks = world.request_flow_field(goal, radius=0.2), 0
    while not job.done:
        ticks += world.tick(work=1, dt=0).pending
    assert ticks > 2
    assert np.array_equal(
        job.result().directions(points), mesh.flow_field(goal, radius=0.2).directions(points)
    )
    world.request_flow_field(goal, radius=0.2)
    assert world.tick(work=1, dt=0).pending == 0


@pytest.mark.parametrize(
    "goals", [(1, math.nan), (1, 2, 3), "here", None, shapely.LineString([(0, 0), (1, 1)])]
)
def test_bad_goals(goals):
    with pytest.raises(InputError, match="goals"):
        box_less().flow_field(goals)


@given(st.integers(0, 10**6), st.booleans())
def test_many_points_read_as_each_does_alone(seed, is_edited):
    """Batches locate their points another way, from the second one on."""
    mesh, rng = random_scene(seed).mesh, np.random.default_rng(seed)
    if is_edited:
        mesh.add_obstacle(shapely.LineString(mesh.random_points(2, seed=seed)))
    low, high = np.reshape(mesh.bounds, (2, 2))
    anywhere = rng.uniform(low - 1, high + 1, (300, 2))
    points = np.vstack([anywhere, mesh.vertices, np.mean(mesh.walls, axis=1)])
    goal = mesh.random_points(1, seed=seed)[0]
    field, other = mesh.flow_field(goal), mesh.flow_field(goal)
    for _ in range(2):
        assert field.distances(points).tolist() == [other.distance(point) for point in points]
    assert field.directions(points).tolist() == [list(other.direction(point)) for point in points]
