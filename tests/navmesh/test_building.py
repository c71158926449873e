"""Building flat meshes from awkward shapes and triangles, and refusing bad ones."""

import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay
from shapely import affinity

import navkit
from navkit import InputError, NavMesh
from tests.scenes import random_scene
from tests.shapes import BOX, FENCE, L, R, box_less

approx = pytest.approx


@pytest.mark.parametrize(
    ("walkable", "obstacles", "area", "start", "goal", "length"),
    [
        (BOX, [R(2, 2, 5, 5), R(5, 5, 8, 8)], 82, (3, 7), (7, 3), 10.472136),
        (BOX, R(-2, -2, 8, 8), 36, (9, 1), (1, 9), 14.142136),
        (R(0, 0, 12, 6), [R(x, 2, x + 2, 4) for x in (2, 5, 8)], 60, (1, 3), (11, 3), 10.828427),
        (BOX, FENCE, 100, (4, 1), (6, 1), 14.142136),
    ],
    ids=["pinch", "overhang", "holes in a row", "thin wall"],
)
def test_hard_shapes(walkable, obstacles, area, start, goal, length):
    mesh = NavMesh.from_polygons(walkable, obstacles)
    assert mesh.area == approx(area)
    assert mesh.find_path(start, goal).length == approx(length)


@pytest.mark.parametrize("ccw", [True, False])
def test_overlapping_and_repeated_obstacles(ccw):
    first = list(R(2, 2, 6, 6, ccw=ccw).exterior.coords)
    assert box_less(first, R(4, 4, 8, 8)).area == approx(72)
    assert box_less(first, first).area == approx(84)


def test_nested_ground_is_two_regions():
    mesh = NavMesh.from_polygons([R(-5, -5, 5, 5) - R(-3, -3, 3, 3), R(-1, -1, 1, 1)])
    assert mesh.area == approx(68)
    assert mesh.reachable((4, 4), (-4, -4))
    assert not mesh.reachable((4, 4), (0, 0))


def test_self_crossing_ring_keeps_both_lobes():
    assert NavMesh.from_polygons([(0, 0), (4, 4), (4, 0), (0, 4)]).area == approx(8)


def test_every_inner_edge_has_two_faces():
    mesh = NavMesh.from_polygons(R(0, 0, 12, 6), [R(x, 2, x + 2, 4) for x in (2, 5, 8)])
    uses = Counter(frozenset((face[i - 1], face[i])) for face in mesh.faces for i in range(3))
    lone = [mesh.vertices[list(edge)] for edge, count in uses.items() if count == 1]
    assert set(uses.values()) == {1, 2}
    assert shapely.length(shapely.linestrings(lone)).sum() == approx(36 + 3 * 8)


@pytest.mark.parametrize("degrees", [10, 33, 71])
def test_what_touches_but_for_rounding_touches(degrees):
    def turn(*shapes):
        return [affinity.rotate(shape, degrees, (0, 0)) for shape in shapes]

    start, goal = (point.coords[0] for point in turn(shapely.Point(1, 5), shapely.Point(9, 5)))
    floors = turn(R(0, 0, 5, 10), R(5, 1, 10, 3.3), R(5, 3.3, 10, 9))
    assert NavMesh.from_polygons(floors).find_path(start, goal).length == approx(8)
    for barrier in (
        shapely.LineString([(3.1, 0), (7.3, 10)]),
        shapely.Polygon([(5, 0), (6, 5), (5, 10), (4, 5)]),
    ):
        assert not NavMesh.from_polygons(turn(BOX), turn(barrier)).reachable(start, goal)


def test_collapsed_obstacle_is_a_thin_wall():
    assert box_less(navkit.rect(5, 0, 0, 8)).find_path((4, 1), (6, 1)).length == approx(14.142136)


def test_engine_shapes_are_read_by_attribute():
    sprite = pygame.sprite.Sprite()
    sprite.rect = pygame.Rect(1, 1, 2, 3)
    arcade_rect = type("Rect", (tuple,), {"left": 6, "right": 8, "bottom": 1, "top": 2})(
        (6, 8, 1, 2)
    )
    hit_box = SimpleNamespace(get_adjusted_points=lambda: [(5, 5), (7, 5), (5, 7)])
    obstacles = [pygame.sprite.Group(sprite), arcade_rect, SimpleNamespace(hit_box=hit_box)]
    assert NavMesh.from_polygons(pygame.Rect(0, 0, 10, 10), obstacles).area == approx(90)
    assert NavMesh.from_polygons(map(pygame.Vector2, L)).area == approx(64)
    assert NavMesh.from_polygons(np.array([L, L])).area == approx(64)


def test_rect_and_circle():
    assert navkit.rect(1, 2, 3, 4).bounds == (1, 2, 4, 6)
    assert navkit.circle((1, 2), 3).area == approx(9 * np.pi, rel=0.01)


@given(st.integers(0, 10**6), st.booleans())
def test_area_is_shapelys(seed, placed):
    scene = random_scene(seed, placed=placed)
    assert scene.mesh.area == approx(scene.ground.area, rel=1e-7)


def test_published_polygons_valid_and_not(data):
    paths = sorted((data / "polygons" / "earcut").glob("*.json"))
    for path in [path for path in paths if path.stem != "expected"]:
        shell, *holes = [ring for ring in json.loads(path.read_text()) if len(ring) > 2]
        polygon = shapely.Polygon(shell, holes)
        mended = shapely.make_valid(polygon, method="structure")
        assert NavMesh.from_polygons(polygon).area == approx(mended.area), path.name


def test_triangles_with_inner_vertices_and_mixed_winding():
    points = np.vstack([BOX.exterior.coords[:4], np.random.default_rng(1).uniform(1, 9, (40, 2))])
    faces = Delaunay(points).simplices
    faces[::2] = faces[::2, ::-1]
    path = NavMesh.from_triangles(points, faces).find_path((2, 2), (8, 8), radius=2)
    assert path.points == [(2, 2), (8, 8)]


def test_triangles_unwelded_overlapping_and_with_t_junctions():
    soup = [
        (0, 0),
        (4, 0),
        (4, 4),
        (0, 0),
        (4, 4),
        (0, 4),
        (4, 1),
        (8, 2),
        (4, 3),
        (1, 1),
        (3, 1),
        (2, -2),
    ]
    mesh = NavMesh.from_triangles(soup, np.arange(12).reshape(4, 3))
    assert mesh.area == approx(
        shapely.union_all(shapely.polygons(np.reshape(soup, (4, 3, 2)))).area
    )
    assert mesh.find_path((1, 2), (7, 2)).length == approx(6)
    assert mesh.find_path((2, 3), (2, -1)).length == approx(4)


TRIANGLE = [(0, 0), (1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (
            lambda: NavMesh.from_polygons([(0, 0), (1, np.nan), (1, 1)]),
            r"walkable\[1\] must be finite",
        ),
        (lambda: box_less(R(1, 1, 2, 1e300)), "obstacles.*must be finite"),
        (lambda: NavMesh.from_polygons([(0, 0), (1, 1)]), "needs 3"),
        (lambda: NavMesh.from_polygons([(0, 0), (1, 1), (2,)]), "equal length"),
        (lambda: NavMesh.from_polygons([(0, 0), (1, 1), (2, 2)]), "no area"),
        (lambda: NavMesh.from_polygons([]), "no area"),
        (lambda: NavMesh.from_polygons("level.wkt"), "not a shape"),
        (lambda: NavMesh.from_polygons((0, 0, 5, 5)), "navkit.rect"),
        (lambda: NavMesh.from_polygons(BOX, [(0, 0, 5, 5)]), "navkit.rect"),
        (lambda: box_less(shapely.Point(1, 1)), "navkit.circle"),
        (lambda: box_less(BOX), "cover all"),
        (lambda: NavMesh.from_triangles(TRIANGLE, [(0, 1, 3)]), r"faces\[0\] indexes vertex 3"),
        (lambda: NavMesh.from_triangles(TRIANGLE, [(0, 1, -1)]), "vertex -1"),
        (lambda: NavMesh.from_triangles(TRIANGLE, [0, 1, 2]), "shape"),
        (lambda: NavMesh.from_triangles(TRIANGLE, [(0, 1, 1)]), "no area"),
        (lambda: NavMesh.from_triangles(np.eye(3), [(0, 1, 2)]), "shape"),
        (lambda: navkit.rect(0, 0, -1, 1), "w must be"),
    ],
)
def test_bad_input_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(InputError, match="nested"):
        NavMesh.from_polygons(loop)
