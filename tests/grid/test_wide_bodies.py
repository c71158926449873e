"""Bodies wider than a cell, against shapely's erosion and the cheapest path on a fine lattice."""

import math

import numpy as np
import pytest
import shapely

from navkit import Grid, NavMesh, PathStatus, World, rect
from tests.fields.walking import walk
from tests.grids import ground_of, lattice_costs, line_cost, wide_scene


def parts_of(walkable, radius, points):
    """For each point, which connected part of the eroded ground it is in."""
    parts = shapely.get_parts(ground_of(walkable).buffer(-radius, quad_segs=64))
    return shapely.distance(parts[:, None], shapely.points(points)).argmin(axis=0)


@pytest.mark.parametrize("seed", range(40))
def test_a_body_fits_wherever_the_eroded_ground_is_connected(seed):
    walkable, _, radius, points = wide_scene(seed, 12)
    grid, parts = Grid(walkable), parts_of(walkable, radius, points)
    walls = ground_of(walkable).boundary
    is_reached = np.isfinite(grid.flow_field(points[0], radius=radius).distances(points))
    assert is_reached.tolist() == (parts == parts[0]).tolist()
    for first, start in enumerate(points):
        for goal, part in zip(points[:first], parts, strict=False):
            path = grid.find_path(start, goal, radius=radius)
            assert bool(path) == (part == parts[first])
            if path:
                assert (path.points[0], path.points[-1]) == (start, goal)
                assert shapely.LineString(path.points).distance(walls) > 0.995 * radius


@pytest.mark.parametrize("has_costs", [False, True])
def test_paths_cost_about_the_least_on_a_fine_lattice(has_costs):
    shares = []
    for seed in range(12):
        walkable, cost, radius, points = wide_scene(seed, 10, fineness=4)
        cost = cost if has_costs else np.ones(cost.shape)
        grid, least = Grid(walkable, cost=cost), lattice_costs(walkable, cost, radius, points, 4)
        for goal, cheapest in zip(points[1:], least[1:], strict=True):
            if 0 < cheapest < math.inf:
                path = grid.find_path(points[0], goal, radius=radius)
                assert path.cost == pytest.approx(line_cost(cost, path.points), rel=0.01)
                shares.append(path.cost / cheapest)
    assert max(shares) < 1.02


def test_paths_are_as_short_as_on_a_mesh():
    shares = []
    for seed in range(20):
        walkable, _, radius, points = wide_scene(seed, 10)
        grid = Grid(walkable, cell_size=32, origin=(-100.1, 7.3))
        ends = np.multiply(points, 32) + grid.origin
        found, least = (
            map.find_paths(ends[:5], ends[5:], radius=32 * radius).lengths
            for map in (grid, NavMesh.from_grid(grid))
        )
        shares += (found[least < math.inf] / least[least < math.inf]).tolist()
    assert max(shares) < 1.02
    assert np.mean(shares) < 1.002


@pytest.mark.parametrize("is_forbidden", [False, True])
def test_long_paths_are_widened_from_jump_points(is_forbidden):
    rng, ys, xs = np.random.default_rng(0), *np.mgrid[:300, :300]
    walkable, costs = np.ones((300, 300), bool), {"lake": math.inf if is_forbidden else 1}
    for x, y in np.mgrid[20:300:40, 20:300:40].reshape(2, -1).T + rng.uniform(-6, 6, (49, 2)):
        walkable &= np.hypot(xs - x, ys - y) > rng.uniform(4, 12)
    grid = Grid(walkable)
    grid.add_area(rect(110, 110, 60, 60), "lake")
    ends = [grid.random_points(60, radius=0.8, seed=seed) for seed in (1, 2)]
    found, least = (
        map.find_paths(*ends, radius=0.8, costs=costs) for map in (grid, NavMesh.from_grid(grid))
    )
    shares = [one.length / best.length for one, best in zip(found, least, strict=True) if best]
    assert max(shares) < 1.02
    assert np.median([path.expanded for path in found]) < 200
    walls = ground_of(walkable).boundary
    assert min(shapely.LineString(path.points).distance(walls) for path in found if path) > 0.795


def test_agents_get_clear_paths_that_are_nearly_as_short():
    shares = []
    for seed in range(40):
        walkable, _, radius, points = wide_scene(seed, 10)
        world, walls = World(Grid(walkable)), ground_of(walkable).boundary
        agents = world.add_agents(points[:5], radius=radius, max_speed=1)
        agents.move_to(points[5:])
        world.tick(work=10**6, dt=0)
        for agent, start, goal in zip(agents, points, points[5:], strict=False):
            if least := world.map.find_path(start, goal, radius=radius):
                assert shapely.LineString(agent.path.points).distance(walls) > 0.995 * radius
                shares.append(agent.path.length / least.length)
    assert np.mean(shares) < 1.005
    assert max(shares) < 1.1


@pytest.mark.parametrize("gap", [(1, 1), (2, 1), (2, 2), (3, 1), (5, 1), (4, 3), (0, 3)])
def test_a_body_passes_between_two_corners_with_no_room_to_spare(gap):
    walkable = np.ones((30, 30), bool)
    walkable[13, :14] = walkable[14 + gap[1], 14 + gap[0] :] = False
    grid, radius = Grid(walkable), math.hypot(*gap) / 2
    path = grid.find_path((25, 5), (5, 25), radius=radius)
    assert shapely.LineString(path.points).distance(ground_of(walkable).boundary) > 0.99 * radius
    assert path.is_valid
    assert walk(grid.flow_field((5, 25), radius=radius), grid, (25, 5), 0.1)[-1] == pytest.approx(
        (5, 25), abs=0.2
    )
    assert not grid.reachable((25, 5), (5, 25), radius=1.0001 * radius)
    partial = grid.find_path((25, 5), (5, 25), radius=1.0001 * radius, partial=True)
    assert partial.status == PathStatus.PARTIAL


def test_a_cheap_strip_that_is_too_thin_lures_nobody():
    grid = Grid(np.ones((30, 60)))
    grid.add_area(rect(15, 1, 30, 9), "lava", cost=100)
    assert grid.find_path((5, 2), (55, 2), radius=1.1).cost == pytest.approx(55.61, abs=0.05)
    assert grid.find_path((5, 2), (55, 2), radius=0.9).cost == pytest.approx(50.1, abs=0.05)


def test_an_end_is_moved_to_room_on_its_own_side_of_a_wall():
    walkable = np.ones((12, 20), bool)
    walkable[3, :12] = False
    path = Grid(walkable).find_path((8, 2.9), (3, 8), radius=2)
    assert path.points[0][0] > 12
    assert Grid(walkable).nearest((8, 2.9), radius=2) == pytest.approx((8, 6))
    assert Grid(walkable).nearest((8, 2.9), radius=1e6) is None


def test_a_field_leads_away_from_walls_that_are_too_near():
    grid = Grid(np.ones((20, 20)))
    field = grid.flow_field((10, 10), radius=3)
    assert field.distance((0.2, 10)) == pytest.approx(9.8, rel=0.03)
    assert field.direction((0.2, 10))[0] > 0.9


def test_edits_and_slices_change_nothing():
    rng = np.random.default_rng(0)
    walkable, cost, radius, points = wide_scene(3, 2, side=60)
    grid = Grid(walkable, cost=cost)
    world, field = World(grid), grid.flow_field(points[0], radius=radius)
    for turn in range(15):
        x, y = rng.integers(60, size=2)
        grid.walkable[y : y + 3, x : x + 2] = turn % 3 == 0
        fresh = Grid(np.array(grid.walkable), cost=cost)
        job = world.request_path(*points, radius=radius)
        while not job.done:
            world.tick(work=50, dt=0)
        assert job.result().points == fresh.find_path(*points, radius=radius).points
        expected = fresh.flow_field(points[0], radius=radius).cell_distances()
        np.testing.assert_array_equal(field.cell_distances(), expected)
