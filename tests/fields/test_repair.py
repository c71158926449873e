"""A field on a grid that is read after edits has the bits of a fresh one."""

import numpy as np
import pytest

import navkit
from navkit import Grid
from navkit._kernels import repaired

SIDE = 120


def grid_of(rng, has_costs):
    cells = np.kron(rng.random((SIDE // 4, SIDE // 4)) > 0.2, np.ones((4, 4), bool))
    return Grid(cells, cost=rng.choice([0.5, 1, 4], cells.shape) if has_costs else None)


@pytest.mark.parametrize("algorithm", ["auto", "dijkstra"])
@pytest.mark.parametrize("seed", range(6))
def test_a_repaired_field_equals_a_fresh_one(seed, algorithm, monkeypatch):
    rng, repairs = np.random.default_rng(seed), []
    grid = grid_of(rng, seed % 2)
    goals = np.floor(grid.random_points(1 + seed // 2, seed=seed)) + 0.5
    field, points = grid.flow_field(goals, algorithm=algorithm), grid.random_points(300, seed=1)
    monkeypatch.setattr(
        navkit.fields.flow,
        "repaired",
        lambda *given: repairs.append(repaired(*given)) or repairs[-1],
    )
    for _ in range(40):
        (x, y), choice = rng.integers(SIDE, size=2), rng.random()
        if choice < 0.4:
            grid.add_obstacle(navkit.rect(x, y, *rng.integers(1, 7, 2)))
        elif choice < 0.55 and grid.obstacles:
            grid.obstacles[0].remove()
        elif choice < 0.7 and seed % 2:
            grid.cost[y : y + 3, x : x + 3] = rng.choice([0.5, 9])
        else:
            grid.walkable[y : y + 5, x] = rng.random() < 0.7
        fresh = grid.flow_field(goals, algorithm=algorithm)
        np.testing.assert_array_equal(field.cell_distances(), fresh.cell_distances())
        np.testing.assert_array_equal(field.directions(points), fresh.directions(points))
    assert sum(repair is not None for repair in repairs) >= 8


def test_repairing_a_requested_field_leaves_the_worlds_own_alone():
    world = navkit.World(Grid(np.ones((SIDE, SIDE))))
    field, before = world.request_flow_field((1, 1)).result(), world.checkpoint()
    straight = field.distance((110, 1.5))
    world.map.add_obstacle(navkit.rect(105, 0, 1, 6))
    assert field.distance((110, 1.5)) > straight + 1
    world.rollback(before)
    assert world.request_flow_field((1, 1)).result().distance((110, 1.5)) == straight
    assert field.distance((110, 1.5)) == straight
