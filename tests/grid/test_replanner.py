"""A replanner puts off its repairs while new walls miss its way."""

import math

import numpy as np
import pytest

from navkit import Grid, World
from tests.grids import RULES, random_centers


def test_walls_beside_the_way_cost_nothing_until_it_is_blocked():
    grid, goal = Grid(np.ones((9, 30))), (29.5, 4.5)
    grid.walkable[1:8, 20] = False
    replanner = grid.replanner((0.5, 4.5), goal)
    way = replanner.path()
    beside = np.ones((9, 30), bool)
    for x, y in way.cells:
        beside[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = False
    beside[:, 19:] = beside[:, :8] = False
    grid.walkable[beside] = False
    world = World(grid)
    job = world.request_replan(replanner)
    world.tick(work=1, dt=0)
    assert job.done
    assert job.result().points == way.points
    x, y = way.cells[3]
    grid.walkable[y, x] = False
    assert replanner.cost == pytest.approx(grid.find_path((0.5, 4.5), goal).cost)
    assert (x, y) not in replanner.path().cells


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("seed", range(6))
def test_it_stays_exact_through_any_mix_of_edits_and_moves(seed, rule):
    rng, cells = np.random.default_rng(seed), np.ones((20, 90), bool)
    grid = Grid(cells, **rule)
    here, goal = (0.5, 10.5), (89.5, 10.5)
    replanner = grid.replanner(here, goal)
    for turn in range(300):
        for x, y in rng.integers((1, 0), (89, 20), (rng.integers(4), 2)):
            grid.walkable[y, x] = rng.random() < 0.1
        if rng.random() < 0.1:
            here = random_centers(np.array(grid.walkable), 1, turn)[0]
            replanner.move_to(here)
        if rng.random() < 0.7:
            least = grid.find_path(here, goal, algorithm="astar").cost
            assert replanner.cost == pytest.approx(least)
            if least < math.inf:
                assert replanner.path().is_valid
                here = replanner.next_step
                replanner.move_to(here)
