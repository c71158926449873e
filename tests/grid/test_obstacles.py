"""Shapes on a grid, against shapely's view of each cell."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import AgentState, EventKind, Grid, World
from tests.editing import edit_at_random, random_shape
from tests.scenes import SIZE

R = shapely.box
YS, XS = np.mgrid[:SIZE, :SIZE]
CELLS = shapely.box(XS + 1e-6, YS + 1e-6, XS + 1 - 1e-6, YS + 1 - 1e-6)
CENTERS = np.stack([XS, YS], axis=-1).reshape(-1, 2) + 0.5


def open_cells(grid):
    return np.reshape([grid.contains(center) for center in CENTERS], (SIZE, SIZE))


@given(st.integers(0, 10_000), st.sampled_from(["boxes", "blobs"]))
def test_an_obstacle_blocks_the_cells_that_it_enters(seed, kind):
    rng = np.random.default_rng(seed)
    walkable = rng.random((SIZE, SIZE)) > 0.1
    grid = Grid(walkable)
    for _ in range(20):
        edit_at_random(grid, rng, kind)
    standing = shapely.union_all(
        [obstacle.shape for obstacle in grid.obstacles if obstacle.enabled]
    )
    wanted = walkable & ~shapely.intersects(CELLS, standing)
    assert np.array_equal(open_cells(grid), wanted)
    assert np.array_equal(grid.walkable, walkable)
    ends = grid.random_points(20, seed=1).reshape(2, -1, 2)
    assert grid.find_paths(*ends).lengths == pytest.approx(Grid(wanted).find_paths(*ends).lengths)


@given(st.integers(0, 10_000))
def test_ground_is_added_in_whole_cells_and_dug_out_of_any_that_it_enters(seed):
    rng = np.random.default_rng(seed)
    wanted = rng.random((SIZE, SIZE)) > 0.5
    grid = Grid(wanted)
    for kind in ("boxes", "blobs") * 3:
        added, dug = random_shape(rng, kind), random_shape(rng, kind)
        grid.add_ground(added)
        grid.remove_ground(dug)
        wanted = (wanted | shapely.within(CELLS, added)) & ~shapely.intersects(CELLS, dug)
    assert np.array_equal(grid.walkable, wanted)


@pytest.mark.parametrize("line", [[(5, 0), (5, SIZE)], [(0, 5), (SIZE, 5)], [(0, SIZE), (SIZE, 0)]])
def test_a_line_takes_one_row_of_cells(line):
    grid = Grid(np.ones((SIZE, SIZE)))
    grid.add_obstacle(shapely.LineString(line))
    assert grid.area == SIZE * SIZE - SIZE
    assert not grid.reachable((1, 1), (19, 19))


def test_would_block_keeps_prepared_data():
    grid = Grid.from_text("..#..\n.....\n..#..")
    grid.prepare()
    path = grid.find_path((0, 0), (4, 0))
    assert grid.would_block(R(2, 1, 3, 2), (0, 0), (4, 0))
    assert not grid.would_block(R(0, 2, 1, 3), (0, 0), (4, 0))
    assert (grid.is_prepared, grid.area, path.is_valid) == (True, 13, True)
    grid.walkable[0, 0] = False
    assert not path.is_valid


@pytest.mark.parametrize("radius", [0.3, 0.8])
@pytest.mark.parametrize("by_cells", [False, True])
def test_agents_follow_a_door(radius, by_cells):
    grid = Grid(np.ones((10, SIZE)))
    world, door = World(grid), grid.add_obstacle(R(10, 0, 12, 10), enabled=False)
    walker, idler = world.add_agents([(2, 5), (10.5, 2)], radius=radius, max_speed=4)
    walker.move_to((18, 5))

    def run(shut):
        if by_cells:
            grid.walkable[:, 10:12] = not shut
        else:
            door.enabled = shut
        return [event for _ in range(100) for event in world.tick(work=500, dt=0.05).events]

    world.tick(work=500, dt=0.05)
    assert run(shut=True) == [(EventKind.DISPLACED, idler), (EventKind.NO_PATH, walker)]
    assert idler.position == pytest.approx((10 - radius, 2))
    run(shut=False)
    assert walker.state == AgentState.ARRIVED
