import math

import numpy as np
import pytest

from navkit import Grid, InputError, NavMesh, PathStatus, rect

ROWS = [[1, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    "given",
    [
        ROWS,
        np.array(ROWS, float) * -2,
        np.array(ROWS, bool).T.copy().T,
        (tuple(row) for row in ROWS),
        ["..#", "#.."],
        [list("..#"), list("#..")],
        "\ufeff..@\r\n#. \r\n\r\n",
    ],
)
def test_every_form_gives_the_same_grid(given):
    grid = Grid(given)
    assert np.array(grid.walkable).tolist() == ROWS
    assert grid.find_path((0, 0), (2.5, 1.5)).cells == [(0, 0), (1, 0), (1, 1), (2, 1)]


def test_text_with_letters_of_its_own():
    assert np.array(Grid.from_text("~gT\nT,.", solid="T").walkable).tolist() == ROWS


def test_the_grid_keeps_its_own_copy():
    walkable, cost = np.ones((1, 3), bool), np.array([[1.0, 2, 3]])
    grid = Grid(walkable, cost=cost)
    walkable[0, 1], cost[0, 1] = False, 50
    assert grid.find_path((0, 0), (2, 0)).cost == 5


def test_points_are_in_world_units():
    grid = Grid(ROWS, cell_size=32, origin=(-64, 1e6))
    assert grid.bounds == (-64, 1e6, 32, 1e6 + 64)
    assert grid.area == 4 * 32 * 32
    assert grid.center_of((2, 1)) == (16, 1e6 + 48)
    assert grid.cell_at((-32, 1e6)) == (1, 0)
    assert grid.cell_at((0, 1e6 + 5)) == (1, 0)  # the border of a wall belongs to the ground
    assert grid.cell_at((5, 1e6 + 5)) == (2, 0)
    assert grid.cell_at((-65, 1e6 + 100)) == (-1, 3)
    path = grid.find_path((-60, 1e6 + 1), (30, 1e6 + 60))
    assert (path.points[0], path.points[-1]) == ((-48, 1e6 + 16), (16, 1e6 + 48))
    assert path.length == path.cost == 96
    assert Grid(np.ones((1, 9)), cell_size=0.1).cell_at((0.3, 0)) == (3, 0)


def test_one_cost_for_all_cells_still_allows_jumps():
    assert Grid(ROWS, cost=2).find_path((0, 0), (2, 1), algorithm="jps").cost == 6


def test_an_infinite_cost_is_a_wall():
    grid = Grid([[1, 1, 1]], cost=[[1, math.inf, 1]])
    assert not grid.reachable((0.5, 0.5), (2.5, 0.5))
    grid.cost[0, 1] = 0
    assert grid.find_path((0.5, 0.5), (2.5, 0.5)).cost == 1


def test_a_grid_of_walls_answers_every_query():
    grid = Grid(np.zeros((3, 3)))
    grid.prepare()
    assert grid.find_path((1, 1), (2, 2)).status == PathStatus.START_OUTSIDE
    assert grid.nearest((1, 1)) is grid.nearest((1, 1), radius=2) is None
    assert len(grid.walls) == grid.area == len(grid.random_points(0)) == 0


def test_an_area_multiplies_the_cost_of_the_cells_whose_centres_it_covers():
    grid = Grid([[1] * 5], cost=[[1, 1, 2, 1, 1]])
    grid.add_area(rect(1.6, 0, 2, 1), "mud", cost=3)
    assert grid.find_path((0, 0), (4, 0)).cost == 1 + 6 + 3 + 1
    assert grid.find_path((0, 0), (4, 0), costs={"mud": 1}).cost == 5


def test_from_grid_keeps_ground_costs_and_links():
    cost = np.ones((4, 6))
    cost[:, 2] = 3
    grid = Grid(["....#."] * 4, cost=cost, cell_size=2, origin=(10, 0))
    grid.add_link((17, 3), (21, 3), cost=1)
    mesh = NavMesh.from_grid(grid)
    assert mesh.area == grid.area
    assert mesh.find_path((11, 3), (21, 3)).cost == grid.find_path((11, 3), (21, 3)).cost == 11
    with pytest.raises(InputError, match="must be a Grid"):
        NavMesh.from_grid(mesh)


def test_load_takes_a_levels_tiles(request):
    file = request.config.rootpath / "examples" / "village.tmx"
    grid = Grid.load(file, solid="Walls", tile_shapes=False)
    assert grid.area == pytest.approx(NavMesh.load(file, solid="Walls", tile_shapes=False).area)
    assert grid.cell_size > 1


@pytest.mark.parametrize(
    ("walkable", "options", "cause"),
    [
        ([[1, 1], [1]], {}, "row 1 of walkable has 1 cells"),
        (["..", "."], {}, "row 1 of the text has 1 cells"),
        ([".x"], {}, "the letter 'x'"),
        ([], {}, "rows of cells"),
        ("", {}, "rows of cells"),
        (None, {}, "rows of cells"),
        ([1, 1], {}, "rows of cells"),
        ([[1, math.nan]], {}, "numbers or booleans"),
        ([[1, None]], {}, "numbers or booleans"),
        (np.broadcast_to(True, (20_000, 20_000)), {}, "the limit is"),
        ([[1] * 20_000] * 20_000, {}, "the limit is"),
        (ROWS, {"cost": [[1, 1], [1, 1]]}, r"cost has the shape \(2, 2\)"),
        (ROWS, {"cost": [[1, 1, 1], [1, -1, 1]]}, r"cost\[1, 1\] must be from 0"),
        (ROWS, {"cost": math.nan}, "cost must be from 0"),
        (ROWS, {"cost": "dear"}, "cost must be numbers"),
        (ROWS, {"cell_size": 0}, "cell_size"),
        (ROWS, {"origin": (0, math.inf)}, "origin"),
        (ROWS, {"diagonal_cost": 1.2}, "diagonal_cost"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(walkable, options, cause):
    with pytest.raises(InputError, match=cause):
        Grid(walkable, **options)
