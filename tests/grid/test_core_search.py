"""A prepared grid whose labels are only those of a core, as on large noisy ones."""

import numpy as np
import pytest

from navkit import FormatError, Grid, World
from navkit.grid.precompute import pipeline as preparing
from navkit.map.saving import archive
from tests.grids import RULES, at, cheapest, random_cells, random_centers, step_costs, walked_cost

UNCUT_RULES = {name: rule for name, rule in RULES.items() if "cut_corners" not in rule}


@pytest.fixture(autouse=True)
def always_a_core(monkeypatch):
    monkeypatch.setattr(preparing, "MAX_LABELLED_WHOLE", -1)


def noise(side=70):
    return np.random.default_rng(3).random((side, side)) > 0.2


def prepared(walkable, **rule):
    grid = Grid(walkable, **rule)
    grid.prepare()
    assert grid.is_prepared
    return grid


def routes(grid):
    return grid.find_paths(*grid.random_points(400, seed=1).reshape(2, -1, 2))


def points(grid):
    return [path.points for path in routes(grid)]


@pytest.mark.parametrize("rule", UNCUT_RULES.values(), ids=UNCUT_RULES)
def test_it_agrees_with_scipy(rule):
    for seed in range(25):
        walkable = random_cells(seed, 110)
        grid, steps = prepared(walkable, **rule), step_costs(walkable, **rule)
        start, *goals = random_centers(walkable, 12, seed)
        least = cheapest(walkable, start, **rule)
        for goal in goals:
            path = grid.find_path(start, goal)
            assert path.cost == pytest.approx(at(least, goal))
            assert not path or walked_cost(steps, grid.columns, path) == pytest.approx(path.cost)


def test_far_goals_need_no_search_and_edits_are_heeded():
    grid = prepared(noise())
    far = [path for path in routes(grid) if path and path.length > 40]
    assert {path.expanded for path in far} == {0}
    grid.walkable[30, 10:50] = False
    grid.walkable[5:8, 5:8] = True
    assert routes(grid).lengths == pytest.approx(routes(Grid(grid.walkable)).lengths)


def test_slices_change_nothing():
    grid = Grid(noise(40))
    world = World(grid)
    world.request_prepare()
    ticks = 0
    while world.tick(work=20, dt=0).pending:
        ticks += 1
    assert grid.is_prepared
    assert ticks > 100
    assert points(grid) == points(prepared(noise(40)))


def test_it_is_saved(tmp_path):
    grid = prepared(noise())
    grid.save(tmp_path / "grid")
    loaded = Grid.load(tmp_path / "grid")
    assert loaded.is_prepared
    assert points(loaded) == points(grid)


@pytest.mark.parametrize(
    "column", ["firsts", "members", "first_inners", "inners", "length", "target", "shortcut"]
)
@pytest.mark.parametrize("wrong", [-1, 10**8])
def test_a_damaged_one_is_refused(column, wrong, tmp_path):
    prepared(noise(30)).save(tmp_path / "grid")
    document = archive.unpack((tmp_path / "grid").read_bytes(), "map")
    hierarchy = document["tables"]["usual"]["subgoals"]["hierarchy"]
    (hierarchy | hierarchy["arcs"])[column][3] = wrong
    (tmp_path / "grid").write_bytes(archive.pack(document))
    with pytest.raises(FormatError, match="damaged"):
        Grid.load(tmp_path / "grid")
