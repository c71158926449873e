import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from navkit import FormatError
from navkit.formats.triangulation import triangulate


def split(*rings):
    points = np.concatenate(rings, dtype=float)
    counts = np.array([len(ring) for ring in rings])
    return points[triangulate(points, np.arange(len(points)), counts)]


def assert_tiles(triangles, polygon):
    pieces = shapely.polygons(triangles)
    assert shapely.area(pieces).sum() == pytest.approx(polygon.area, rel=1e-9)
    assert (shapely.union_all(pieces) ^ polygon).area <= 1e-9 * polygon.area


@given(arrays(bool, (6, 6)), st.booleans(), st.integers(0, 50))
def test_outlines_of_cells_keep_the_corners_in_their_straight_sides(cells, is_reversed, start):
    cells[0, 0] = True
    y, x = np.nonzero(cells)
    for piece in shapely.get_parts(shapely.union_all(shapely.box(x, y, x + 1, y + 1))):
        ring = np.roll(piece.exterior.coords[:-1], start, axis=0)[:: -1 if is_reversed else 1]
        triangles = split(ring)
        assert_tiles(triangles, shapely.Polygon(ring))
        assert len(triangles) == len(ring) - 2
        assert shapely.area(shapely.polygons(triangles)).min() > 0


@pytest.mark.parametrize("start", range(10))
@pytest.mark.parametrize(
    "ring",
    [
        [(0, 0), (9, 0), (9, 9), (0, 9), (0, 0), (3, 3), (3, 6), (6, 6), (6, 3), (3, 3)],
        [(0, 0), (2, 0), (2, 2), (4, 2), (4, 4), (2, 4), (2, 2), (0, 2)],
        [
            (0, 0),
            (3, 0),
            (3, 1),
            (4, 1),
            (4, 3),
            (3, 3),
            (3, 4),
            (1, 4),
            (1, 2),
            (3, 2),
            (3, 1),
            (0, 1),
        ],
        [(0, 0), (4, 0), (4, 0), (4, 4), (7, 7), (4, 4), (0, 4), (0, 0)],
    ],
    ids=["keyhole", "pinch", "long pinch", "spike and repeats"],
)
def test_faces_that_pass_a_point_twice(ring, start):
    polygon = shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
    assert_tiles(split(np.roll(ring, start, axis=0)), polygon)


@pytest.mark.parametrize("axis", range(3))
def test_faces_of_every_size_together_and_facing_any_way(axis):
    dart, square = [(0, 0), (4, 1), (0, 2), (3, 1)], [(5, 0), (5, 1), (6, 1), (6, 0)]
    rings = [dart, [(7, 0), (8, 0), (7, 1)], square, np.add(dart[::-1], 9)]
    triangles = split(*(np.insert(ring, axis, 5, axis=1) for ring in rings))
    polygons = [shapely.Polygon(ring) for ring in rings]
    assert_tiles(np.delete(triangles, axis, axis=2), shapely.union_all(polygons))


def test_a_convex_face_is_a_fan_from_its_first_corner():
    quad = [(0, 0, 0), (0, 0, 4), (4, 1, 4), (4, 0, 0)]
    assert np.array_equal(split(quad), np.array(quad)[[(0, 1, 2), (0, 2, 3)]])


def test_a_long_comb_is_split_and_a_tangle_is_refused():
    comb = [(x, 90 if x % 2 else 1) for x in range(5001)] + [(5000, 0), (0, 0)]
    assert shapely.area(shapely.polygons(split(comb))).sum() == shapely.Polygon(comb).area
    slanted = [(x + 999 * y, 999 * y - x) for x, y in comb]  # each tooth spans all the others
    with pytest.raises(FormatError, match="export it as triangles"):
        split(slanted)


@pytest.mark.parametrize("name", ["building", "dude", "hilbert"])
def test_public_outlines(data, name):
    ring = json.loads((data / "polygons" / "earcut" / f"{name}.json").read_text())[0]
    assert_tiles(split(ring), shapely.Polygon(ring))
