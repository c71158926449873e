"""Paths on flat meshes, against a visibility graph and published optima."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from hypothesis import example, given
from hypothesis import strategies as st

from navkit import InputError, NavMesh, PathStatus
from tests.scenes import random_scene, shortest_lengths, trace
from tests.shapes import BOX, FENCE, GATE, L, R, box_less

approx = pytest.approx
both = pytest.mark.parametrize("algorithm", ["exact", "astar"])
seeds = st.integers(0, 10**6)


@both
def test_corridor_where_large_and_small_faces_meet(algorithm):
    mesh = NavMesh.from_polygons(R(0, 0, 100, 100), R(48, 2, 52, 6))
    assert mesh.find_path((40, 3), (60, 3), algorithm=algorithm).length == approx(20.124515)


@both
@pytest.mark.parametrize(
    ("start", "goal", "length", "count"),
    [
        ((0, 4), (10, 4), 10, 2),
        ((4, 4), (6, 6), 4, 3),
        ((0, 0), (10, 10), 14.422205, 3),
        ((3, 3), (3, 3), 0, 1),
    ],
)
def test_ends_on_edges_and_corners(algorithm, start, goal, length, count):
    path = box_less(R(4, 4, 6, 6)).find_path(start, goal, algorithm=algorithm)
    assert (path.status, path.length, len(path.points)) == (
        PathStatus.COMPLETE,
        approx(length),
        count,
    )
    assert (path.points[0], path.points[-1]) == (start, goal)


@both
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e6), (1e-3, 0)])
def test_far_from_the_origin_or_tiny(algorithm, scale, shift):
    start, corner, goal = np.array([(9, 2), (4, 4), (2, 9)]) * scale + shift
    path = NavMesh.from_polygons(np.array(L) * scale + shift).find_path(
        start, goal, algorithm=algorithm
    )
    assert path.length == approx(10.770330 * scale)
    assert path.array.tolist() == np.array([start, corner, goal]).tolist()


def test_collinear_corners_give_the_same_length_both_ways():
    squares = [R(x, y, x + 1, y + 1) for x in (1, 3, 5, 7) for y in (1, 3, 5, 7)]
    corners = np.unique(shapely.get_coordinates(squares), axis=0)
    starts, goals = np.array(list(itertools.combinations(corners, 2))).transpose(1, 0, 2)
    mesh = box_less(*squares)
    lengths = mesh.find_paths(starts, goals).lengths
    assert lengths == approx(mesh.find_paths(goals, starts).lengths)
    assert lengths[::20] == approx(
        shortest_lengths(BOX - shapely.union_all(squares), starts[::20], goals[::20])
    )


def test_history_does_not_change_a_tie():
    mesh = box_less(R(4, 2, 6, 8))
    first = mesh.find_path((1, 5), (9, 5))
    for start, goal in mesh.random_points(40, seed=1).reshape(-1, 2, 2):
        mesh.find_path(start, goal, radius=0.3)
        assert mesh.find_path((1, 5), (9, 5)).points == first.points
    assert first.length == approx(10.485281)


@given(seeds, st.booleans())
def test_exact_matches_a_visibility_graph(seed, placed):
    scene = random_scene(seed, placed=placed)
    starts, goals = scene.mesh.random_points(20, radius=1e-3 * scene.scale, seed=seed).reshape(
        2, -1, 2
    )
    expected = shortest_lengths(scene.eroded(1e-6 * scene.scale, 1), starts, goals)
    assert scene.mesh.find_paths(starts, goals).lengths == approx(expected, abs=1e-4 * scene.scale)


@given(seeds, st.booleans())
@example(118, False)
@example(142, False)
@example(129, True)
def test_ends_on_portals_and_walls(seed, placed):
    scene = random_scene(seed, placed=placed)
    vertices, faces = scene.mesh.vertices, scene.mesh.faces
    places = np.vstack([vertices, vertices[faces[:, :2]].mean(axis=1)])
    starts, goals = np.random.default_rng(seed).choice(places, (2, 100))
    exact = scene.mesh.find_paths(starts, goals)
    rough = scene.mesh.find_paths(starts, goals, algorithm="astar")
    assert (exact.lengths <= rough.lengths + 1e-6 * scene.scale).all()
    assert [path.status for path in exact] == [path.status for path in rough]
    ground = scene.ground.buffer(1e-6 * scene.scale)
    assert shapely.covers(ground, [trace(path) for path in [*exact, *rough] if path]).all()


@pytest.fixture(scope="module")
def iron_harvest(data):
    path = data / "meshes" / "scene_mp_2p_01.mesh"
    rows = np.loadtxt(f"{path}.scen", skiprows=1, usecols=range(4, 9))
    return NavMesh.load(path), rows[:, :2], rows[:, 2:4], rows[:, 4]


def test_all_published_optima(iron_harvest):
    mesh, starts, goals, optima = iron_harvest
    assert len(optima) == 2000
    assert mesh.find_paths(starts, goals).lengths == approx(optima, abs=1e-9, rel=0)


def test_astar_is_near_the_published_optima(iron_harvest):
    mesh, starts, goals, optima = iron_harvest
    ratios = mesh.find_paths(starts, goals, algorithm="astar").lengths / optima
    assert ratios.min() > 1 - 1e-9
    assert ratios.mean() < 1.01
    assert ratios.max() < 1.1


@pytest.mark.parametrize("weight", [1.05, 1.5])
def test_weight_trades_length_for_work(iron_harvest, weight):
    mesh, starts, goals, optima = iron_harvest
    hasty, exact = mesh.find_paths(starts, goals, weight=weight), mesh.find_paths(starts, goals)
    assert (hasty.lengths <= weight * optima + 1e-9).all()
    assert sum(path.expanded for path in hasty) < sum(path.expanded for path in exact)


def test_published_pinches(data):
    for scenario in sorted((data / "meshes" / "corner-cases").glob("*.scen")):
        mesh = NavMesh.load(scenario.with_suffix(".mesh"))
        for *ends, length in np.loadtxt(scenario, skiprows=1, usecols=range(4, 9), ndmin=2):
            if length >= 0:
                assert mesh.find_path(ends[:2], ends[2:]).length == approx(length, abs=0.03), (
                    scenario
                )


def test_threads_get_the_same_answers(iron_harvest):
    mesh, starts, goals, _ = iron_harvest
    expected = [
        mesh.find_path(*ends, radius=0.3).points for ends in zip(starts, goals, strict=True)
    ]
    with ThreadPoolExecutor(3) as pool:
        batches = pool.map(
            lambda count: mesh.find_paths(starts, goals, radius=0.3, workers=count), (1, 2, 3)
        )
        assert [[path.points for path in batch] for batch in batches] == [expected] * 3


@both
def test_corridor_is_a_chain_of_faces_that_holds_the_path(algorithm):
    mesh = random_scene(2).mesh
    for path in filter(
        None,
        mesh.find_paths(*mesh.random_points(60, seed=1).reshape(2, -1, 2), algorithm=algorithm),
    ):
        faces = mesh.faces[path.corridor]
        assert all(len(set(one) & set(other)) == 2 for one, other in itertools.pairwise(faces))
        assert (
            shapely.union_all(shapely.polygons(mesh.vertices[faces]))
            .buffer(1e-7)
            .covers(trace(path))
        )


@pytest.mark.parametrize(
    ("start", "goal", "status"),
    [
        ((5, 5), (1, 1), PathStatus.START_OUTSIDE),
        ((1, 1), (11, 1), PathStatus.GOAL_OUTSIDE),
        ((1, 1), (9, 1), PathStatus.UNREACHABLE),
    ],
)
def test_no_route_is_a_status(start, goal, status):
    path = box_less(R(4, -1, 6, 11)).find_path(start, goal)
    assert (path.status, path.points, path.length, path.expanded) == (status, [], np.inf, 0)
    assert not path
    assert path.array.shape == (0, 2)


@pytest.mark.parametrize(("radius", "end"), [(0, (4, 3)), (0.5, (3.5, 3))])
@pytest.mark.parametrize("goal", [(9, 3), (5.9, 3)])
def test_partial_path_ends_nearest_the_goal(radius, end, goal):
    path = box_less(R(4, -1, 6, 11)).find_path((1, 1), goal, radius=radius, partial=True)
    assert path.status == PathStatus.PARTIAL
    assert path.points[-1] == approx(end)


def test_partial_path_stays_on_its_side_of_a_thin_wall():
    mesh = box_less(shapely.LineString([(5, 0), (5, 10)]))
    end = mesh.find_path((1, 1), (9, 3), partial=True).points[-1]
    assert 5 - 1e-6 < end[0] < 5
    assert not mesh.reachable(end, (9, 3))


@both
def test_gap_of_exactly_the_diameter_is_open(algorithm):
    mesh = box_less(*GATE)
    wide, exact, narrow = (
        mesh.find_path((2, 5), (8, 5), radius=r, algorithm=algorithm) for r in (0.49, 0.5, 0.51)
    )
    assert wide.points == exact.points == [(2, 5), (8, 5)]
    assert (narrow.status, narrow.expanded) == (PathStatus.UNREACHABLE, 0)


def test_ends_are_moved_clear_but_not_through_a_wall():
    mesh = box_less(FENCE, shapely.LineString([(4.5, 0), (4.5, 3)]))
    path = mesh.find_path((4.9, 1), (9.9, 9.9), radius=0.5)
    x, y = path.points[0]  # not (5.5, 1), which is nearer
    assert (x < 5, np.hypot(x - 4.5, y - 3)) == (True, approx(0.5))
    assert path.points[-1] == approx((9.5, 9.5))


def test_batch_is_a_sequence():
    paths = box_less(R(4, -1, 6, 11)).find_paths([(1, 1), (1, 1)], [(1, 4), (9, 9)])
    assert paths.lengths.tolist() == [3, np.inf]
    assert (len(paths), paths[0].points, paths[1:].lengths.tolist()) == (
        2,
        [(1, 1), (1, 4)],
        [np.inf],
    )
    assert len(box_less().find_paths([], [])) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start": (np.nan, 1)}, "start must be finite"),
        ({"goal": (1, 2, 3)}, "goal must be a point"),
        ({"goal": "ab"}, "goal must be a point"),
        ({"radius": -1}, "radius must be"),
        ({"radius": np.nan}, "radius must be"),
        ({"radius": "1"}, "radius must be a number"),
        ({"partial": np.ones(2)}, "partial must be"),
        ({"weight": 0.5}, "weight must be"),
        ({"algorithm": "jps"}, "algorithm must be one of"),
        ({"costs": {"mud": 2}}, "mud"),
    ],
)
def test_bad_query_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        box_less().find_path(**{"start": (1, 1), "goal": (2, 2)} | arguments)


def test_bad_batch_names_its_cause():
    with pytest.raises(InputError, match="goals must have 2 points"):
        box_less().find_paths([(1, 1), (2, 2)], [(3, 3)])
    with pytest.raises(InputError, match="workers"):
        box_less().find_paths([], [], workers=0)
