import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import InputError
from navkit.formats.level import Level
from navkit.formats.raster import SLACK, level_cells
from navkit.formats.reading import read_level
from tests.formats.maps import object_layer, tile_layer, write_tmx

POINTS = st.tuples(*[st.integers(-6, 46).map(lambda quarters: quarters / 4)] * 2)
TRIANGLES = st.lists(POINTS, min_size=3, max_size=3).map(shapely.Polygon).filter(lambda p: p.area)


@given(st.lists(TRIANGLES, min_size=1, max_size=4), st.lists(TRIANGLES, max_size=3))
def test_a_cell_is_walkable_if_all_of_it_is(floors, solids):
    cells = level_cells(Level(np.array(floors), np.array(solids, object)), 1)
    ground = shapely.union_all(floors) - shapely.union_all(solids)
    y, x = np.indices(cells.walkable.shape) + np.reshape(cells.origin[::-1], (2, 1, 1))
    squares = shapely.box(x, y, x + 1, y + 1)
    cores = shapely.buffer(squares, -1.01 * SLACK)
    assert shapely.covers(ground, cores)[cells.walkable].all()
    assert cells.walkable[shapely.covers(ground, squares)].all()


def test_walls_of_no_thickness_close_cells_only_where_they_must(tmp_path):
    lines = '<object x="32" y="0"><polyline points="0,0 0,32"/></object>'
    lines += '<object x="4" y="40"><polyline points="0,0 5,0"/></object>'
    body = tile_layer([[0, 1, 0], [0, 0, 0], [0, 0, 0]]) + object_layer(lines)
    path = write_tmx(tmp_path / "a.tmx", body, width=3, height=3)
    cells = level_cells(read_level(path, solid="Walls"))
    assert cells.walkable.tolist() == [[1, 0, 1], [1, 1, 0], [0, 1, 1]]
    assert (cells.size, cells.origin) == (16, (0, 0))


def test_other_cell_sizes_and_y_up(tmp_path):
    path = write_tmx(tmp_path / "a.tmx", tile_layer([[1, 1], [1, 0]]), width=2, height=2)
    level = read_level(path, solid="Walls", y_up=True, scale=2)
    assert level_cells(level).walkable.tolist() == [[0, 1], [0, 0]]
    assert np.array_equal(
        level_cells(level, 16).walkable, np.kron([[0, 1], [0, 0]], np.ones((2, 2)))
    )
    for size, cause in [(0, "above zero"), (1e-3, "limit"), (1e-300, "limit")]:
        with pytest.raises(InputError, match=cause):
            level_cells(level, size)


def test_map_without_square_tiles_needs_a_cell_size(tmp_path):
    level = read_level(write_tmx(tmp_path / "a.tmx", "", orientation="isometric"), solid=())
    with pytest.raises(InputError, match=r"cell_size, or use NavMesh\.load"):
        level_cells(level)
    assert level_cells(level, 160).walkable.sum() == 0
    assert level_cells(level, 80).walkable.sum() == 4


def test_mesh_of_a_grid_gives_that_grid(data):
    cells = level_cells(read_level(data / "meshes/arena-merged.mesh"), 1)
    (x, y), (rows, columns) = map(int, cells.origin), cells.walkable.shape
    expected = read_level(data / "grids/arena.map").ground.walkable
    assert np.array_equal(cells.walkable, expected[y : y + rows, x : x + columns])
