"""Each finder of pairs, against trying every pair."""

import numpy as np
import pytest
import shapely

from navkit.geometry.soup.planes import plan_areas
from navkit.geometry.spatial.pairs import (
    first_equal_rows,
    has_overlaps,
    overlapping_pairs,
    points_near_segments,
)

COUNTS = (0, 1, 5, 300)


@pytest.mark.parametrize("count", COUNTS)
def test_first_equals(count):
    rng = np.random.default_rng(count)
    rows = rng.integers(0, 3, (count, 3)) * rng.choice([-0.5, 0.5], (count, 3))  # with -0.0
    assert first_equal_rows(rows).tolist() == [rows.tolist().index(row) for row in rows.tolist()]


@pytest.mark.parametrize("count", COUNTS)
def test_points_near_segments(count):
    starts, spans, points = np.random.default_rng(count).integers(0, 20, (3, count, 2)) * 1.0
    ends = starts + spans // 8  # some have no length
    lines = shapely.linestrings(np.stack([starts, ends], axis=1))
    wanted = np.argwhere(shapely.distance(lines[:, None], shapely.points(points)) <= 1.1)
    assert sorted(points_near_segments(starts, ends, points, 1.1).T.tolist()) == wanted.tolist()


@pytest.mark.parametrize("count", COUNTS)
def test_faces_that_only_touch_do_not_overlap(count):
    rng = np.random.default_rng(count)
    corners = (rng.integers(0, 12, (count, 1, 3)) + rng.integers(0, 4, (count, 3, 3))) * 1.0
    corners = corners[plan_areas(corners) > 0]
    faces = shapely.polygons(corners[..., :2])
    shared = np.triu(shapely.area(shapely.intersection(faces[:, None], faces)), 1)
    assert (
        sorted(overlapping_pairs(corners, 1e-9).T.tolist()) == np.argwhere(shared > 1e-9).tolist()
    )


@pytest.mark.parametrize("is_fan", [False, True])
def test_overlaps_among_slivers_whose_boxes_all_meet(is_fan):
    far = np.c_[np.arange(1501) / 64 + 100, np.full(1501, 100), np.zeros(1501)]
    near = 0 * far if is_fan else far - (100, 100, 0)
    corners = np.stack([near[:-1], far[1:], far[:-1]], axis=1)
    assert not has_overlaps(corners, 1e-9)
    corners = np.vstack([corners, np.add(corners[::300], (1 / 128, 0, 0))])
    faces = shapely.polygons(corners[..., :2])
    wanted = np.argwhere(shapely.area(shapely.intersection(faces[:1500, None], faces[1500:])) > 0)
    found = overlapping_pairs(corners, 0).T
    assert has_overlaps(corners, 1e-9)
    assert sorted(found[found[:, 0] < 1500].tolist()) == np.add(wanted, (0, 1500)).tolist()
