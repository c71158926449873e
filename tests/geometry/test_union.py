"""navkit's own order of joining polygons, against shapely's."""

import numpy as np
import pytest
import shapely

from navkit.geometry.shapes.union import union_of, union_parts


@pytest.mark.parametrize("count", [0, 1, 2, 30, 700])
@pytest.mark.parametrize("layout", ["tiles", "triangles"])
def test_the_parts_cover_the_same_ground_and_do_not_overlap(layout, count):
    rng = np.random.default_rng(count)
    x, y = corners = rng.integers(0, 1 + 1.5 * count**0.5, (2, count))
    triangles = shapely.polygons(corners.T[:, None] + 3 * rng.random((count, 3, 2)))
    polygons = shapely.box(x, y, x + 1, y + 1) if layout == "tiles" else triangles
    wanted, union = shapely.union_all(polygons), union_of(polygons)
    assert union.is_valid
    assert union.symmetric_difference(wanted).area == pytest.approx(0, abs=1e-9)
    assert len(union_parts(polygons)) == shapely.get_num_geometries(wanted)
