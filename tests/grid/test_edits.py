import math

import numpy as np
import pytest

from navkit import Grid, InputError, PathStatus, World, rect
from tests.grids import RULES, at, cheapest, random_cells, random_centers, step_costs, walked_cost


def edit_at_random(rng, grid, walkable, cost):
    y, x = rng.integers(grid.rows), rng.integers(grid.columns)
    height, width = rng.integers(1, 12, 2)
    cells = (y, x) if rng.random() < 0.7 else np.s_[y : y + height, x : x + width]
    if cost is not None and rng.random() < 0.5:
        grid.cost[cells] = cost[cells] = rng.uniform(0.5, 4)
    else:
        grid.walkable[cells] = walkable[cells] = rng.random() < 0.55


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
@pytest.mark.parametrize("has_costs", [False, True])
def test_every_search_follows_edits(rule, has_costs):
    for seed in range(3):
        rng, walkable = np.random.default_rng(seed), random_cells(seed + 3, 50)
        cost = np.ones(walkable.shape) if has_costs else None
        grid = Grid(walkable, **rule)
        grid.prepare()
        start, goal = random_centers(walkable, 2, seed)
        replanner = grid.replanner(start, goal)
        for _ in range(25):
            edit_at_random(rng, grid, walkable, cost)
            start = random_centers(walkable, 1, rng)[0]
            replanner.move_to(start)
            least, steps = (
                cheapest(walkable, start, cost, **rule),
                step_costs(walkable, cost, **rule),
            )
            assert replanner.cost == pytest.approx(at(least, goal))
            assert replanner.path().cost == pytest.approx(at(least, goal))
            assert grid.area == walkable.sum()
            for end in random_centers(walkable, 3, rng):
                assert grid.reachable(start, end) == (at(least, end) < math.inf)
                assert grid.find_path(start, end).cost == pytest.approx(at(least, end))
                if path := grid.find_path(start, end, algorithm="hierarchical"):
                    assert walked_cost(steps, grid.columns, path) == pytest.approx(path.cost)


@pytest.mark.parametrize("algorithm", ["auto", "astar", "jps", "theta", "hierarchical"])
def test_a_paused_search_never_returns_a_way_that_has_been_shut(algorithm):
    for pause in range(0, 400, 13):
        walkable = np.ones((40, 40), bool)
        walkable[:30, 10] = walkable[10:, 25] = False
        grid = Grid(walkable)
        world = World(grid)
        job = world.request_path((1, 1), (38, 38), algorithm=algorithm)
        for _ in range(pause):
            world.tick(work=1, dt=0)
        if job.done:
            break
        grid.walkable[30 : 39 + pause % 2, 10] = False
        path = job.result()
        assert path.status == (PathStatus.UNREACHABLE if pause % 2 else PathStatus.COMPLETE)
        assert all(grid.walkable[y, x] for x, y in path.cells)


def test_edits_reach_forbidden_areas_wide_bodies_and_links():
    grid = Grid(np.ones((9, 9)))
    grid.add_area(rect(4, 0, 1, 4), "water", cost=math.inf)
    ends = (1.5, 1.5), (7.5, 1.5)
    assert grid.reachable(*ends, radius=1)
    grid.walkable[5:, 4] = False
    assert grid.reachable(*ends)
    assert not grid.reachable(*ends, radius=1)
    grid.walkable[4, 4] = False
    assert not grid.reachable(*ends)
    grid.add_link((2.5, 7.5), (6.5, 7.5))
    for is_open in True, False, True:
        grid.walkable[7, 6] = is_open
        assert bool(grid.find_path(*ends)) == is_open


def test_a_replanner_walks_a_map_as_it_is_discovered():
    truth = np.random.default_rng(2).random((60, 60)) > 0.25
    truth[:2, :2] = truth[-2:, -2:] = True
    grid, here, goal = Grid(np.ones((60, 60))), (0.5, 0.5), (59.5, 59.5)
    replanner, fresh_work = grid.replanner(here, goal), 0
    while here != goal:
        x, y = grid.cell_at(here)
        seen = np.s_[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
        grid.walkable[seen] = truth[seen]
        fresh = grid.find_path(here, goal, algorithm="astar")
        assert replanner.cost == pytest.approx(fresh.cost)
        fresh_work += fresh.expanded
        here = replanner.next_step
        assert at(truth, here)
        replanner.move_to(here)
    assert replanner.expanded < fresh_work


def test_walkable_and_cost_read_like_arrays():
    grid = Grid([[1, 0, 1]], cost=[[1, 2, 3]])
    grid.walkable[grid.cost > 2] = False
    assert (~grid.walkable).tolist() == [[False, True, True]]
    assert (grid.walkable.sum(), grid.cost.max(), grid.cost.shape) == (1, 3, (1, 3))
    with pytest.raises(InputError, match="assigning"):
        grid.cost *= 2


def test_a_bad_edit_changes_nothing():
    grid = Grid(np.ones((3, 4)))
    for view, key, value, cause in [
        (grid.walkable, (3, 0), False, "3 rows and 4 columns"),
        (grid.walkable, (0.5, 1), False, "3 rows and 4 columns"),
        (grid.walkable, 0, [0, 0], "shape"),
        (grid.cost, 0, [1, 2, -3, 4], "must be from 0"),
    ]:
        with pytest.raises(InputError, match=cause):
            view[key] = value
    with pytest.raises(ValueError, match="read-only"):
        grid.walkable[0][0] = False
    assert np.all(grid.walkable)
    assert np.all(np.array(grid.cost) == 1)
    with pytest.raises(InputError, match="off the grid"):
        grid.replanner((0, 0), (9, 9))
