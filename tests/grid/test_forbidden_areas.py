"""Areas are painted on the cells, and a query that forbids some reads the grid's own arrays."""

import math

import numpy as np
import pytest
import shapely

from navkit import Grid, World, circle, rect
from tests.grids import RULES, at, cheapest, random_cells, random_centers


def rates_of(grid, costs):
    """By shapely: the cost of the last area that covers each centre."""
    y, x = np.indices(grid.walkable.shape) + 0.5
    rates = np.ones(x.shape)
    for area in grid.areas:
        rates[shapely.intersects_xy(area.shape, x, y)] = costs.get(area.name, area.cost)
    return rates


def add_or_remove_area(grid, rng):
    if len(grid.areas) > 3 and rng.random() < 0.4:
        return grid.areas[rng.integers(len(grid.areas))].remove()
    x, y, size = rng.integers(1, (2 * grid.columns, 2 * grid.rows, 16)) / 2
    shape = rect(x, y, size, 2) if rng.random() < 0.5 else circle((x, y), size) - rect(x, y, 1, 1)
    return grid.add_area(shape, str(rng.choice(["mud", "lake"])), cost=rng.choice([1, 1, math.inf]))


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("seed", range(4))
def test_every_search_treats_them_as_walls(rule, seed):
    walkable, rng = random_cells(seed, 70), np.random.default_rng(seed)
    grid = Grid(walkable, **rule)
    for name in "mud", "lake":
        grid.add_area(rect(0, 0, 1, 1), name)
    for turn in range(12):
        add_or_remove_area(grid, rng)
        costs = [{}, {"mud": math.inf}, {"mud": 1, "lake": math.inf}][turn % 3]
        if turn % 6 == 3:
            grid.prepare()
        is_open = walkable & (rates_of(grid, costs) < math.inf)
        start, *goals = random_centers(walkable, 8, turn)
        least = cheapest(is_open, start, **rule) + (0 if at(is_open, start) else math.inf)
        for goal in goals:
            found = [
                grid.find_path(start, goal, costs=costs, algorithm=algorithm).cost
                for algorithm in ("auto", "jps", "astar")
            ]
            found.append(grid.replanner(start, goal, costs=costs).cost)
            assert found == pytest.approx([at(least, goal)] * 4)


def test_a_rollback_brings_back_the_kinds_of_area():
    grid, rng = Grid(np.ones((30, 30))), np.random.default_rng(0)
    world, moments = World(grid), []
    field = grid.flow_field((15.5, 15.5))
    for turn in range(20):
        grid.add_area(circle(rng.uniform(0, 30, 2), 4), "mud", cost=1 + turn % 7)
        add_or_remove_area(grid, rng)
        world.tick(work=1000, dt=0)
        moments.append((world.checkpoint(), rates_of(grid, {})))
    for index in rng.permutation(20):
        world.rollback(moments[index][0])
        fresh = Grid(np.ones((30, 30)), cost=moments[index][1]).flow_field((15.5, 15.5))
        np.testing.assert_array_equal(field.cell_distances(), fresh.cell_distances())


def test_regions_stay_right_when_a_long_wall_cuts_a_large_grid():
    grid = Grid(np.ones((400, 400)))
    ends = (5, 5), (390.5, 390)
    grid.walkable[200] = False
    assert not grid.reachable(*ends)
    assert grid.find_path(*ends, partial=True).points[-1] == (390.5, 199.5)
    assert grid.reachable((5, 5), (390, 190))
    grid.walkable[200, 7] = True
    assert grid.reachable(*ends)
    assert grid.would_block(rect(7, 200, 1, 1), [ends[0]], ends[1])
    assert grid.reachable(*ends)
    assert not grid.reachable(*ends, radius=0.6)
