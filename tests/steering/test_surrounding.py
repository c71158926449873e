"""Packs that follow one agent, and spread round it."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from navkit import AgentState, EventKind, Grid, NavMesh, World, rect
from tests.steering.walking import has_arrived, lattice, open_world, watch

WOLF = {"radius": 0.5, "max_speed": 4}


def gaps_to(target, pack):
    """Between the bodies, in radii of the pack's members."""
    apart = np.linalg.norm(pack.positions - target.position, axis=1)
    return (apart - target.radius - pack.radii) / pack.radii


def places_round(target, radius):
    ring = target.radius + radius
    return int(math.pi / math.asin(radius / ring))


def scattered(rng, count):
    """On one side of the origin or all round it, and clear of it."""
    points = lattice(40, 40, (-23, -23), pitch=1.2)
    points = points[np.linalg.norm(points, axis=1) > 8]
    return rng.permutation(points[points[:, 0] < rng.choice([-12, 99])])[:count]


@pytest.mark.parametrize("seed", range(12))
def test_a_pack_fills_the_ring_and_comes_to_rest(seed):
    rng, world = np.random.default_rng(seed), open_world()
    prey = world.add_agent((0, 0), radius=rng.uniform(0.5, 4), max_speed=2)
    fit = places_round(prey, 0.5)
    pack = world.add_agents(scattered(rng, fit + rng.integers(1, 30)), **WOLF)
    pack.follow(prey)
    dt = rng.choice([1 / 60, 0.05, 0.1])
    assert watch(world, 25, lambda: pdist(pack.positions).min(), dt).min() > 0.95
    assert has_arrived(pack)
    assert (gaps_to(prey, pack) < 0.51).sum() >= 0.8 * fit
    assert math.dist(prey.position, (0, 0)) < 0.1
    assert not np.ptp(watch(world, 3, lambda: pack.positions, dt), axis=0).any()


def test_the_nearest_who_waits_steps_in_and_the_others_stay():
    world = open_world()
    boss = world.add_agent((0, 0), radius=2, max_speed=2)
    pack = world.add_agents(lattice(5, 6, (-20, -4)), **WOLF)
    pack.follow(boss)
    watch(world, 15)
    for row in 0, 1, 2:
        fighters = pack[gaps_to(boss, pack) < 0.51]
        count, fallen = len(fighters), fighters[np.argsort(fighters.positions[:, row % 2])[-1]]
        fallen.remove()
        before = fighters.positions
        watch(world, 6)
        assert (gaps_to(boss, pack) < 0.51).sum() == count
        assert fighters.positions == pytest.approx(before, abs=0.05)


def test_a_ring_is_filled_where_walls_leave_no_lane_round_it():
    world = World(NavMesh.from_polygons([rect(-3.4, -3.4, 6.8, 6.8), rect(-20, -2, 18, 4)]))
    boss = world.add_agent((0, 0), radius=2, max_speed=0)
    pack = world.add_agents(lattice(8, 3, (-18, -1.2), pitch=1.2), **WOLF)
    pack.follow(boss)
    watch(world, 60)
    assert has_arrived(pack)
    assert (gaps_to(boss, pack) < 0.51).sum() >= 0.8 * places_round(boss, 0.5)


@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_archers_stop_at_their_distance_with_the_target_in_sight(kind):
    cells = np.ones((40, 40), bool)
    cells[12:28, 22:24] = False
    map = Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))
    world = World(map)
    knight = world.add_agent((26, 20), radius=0.4, max_speed=2)
    archers = world.add_agents(lattice(3, 4, (3, 18)), radius=0.4, max_speed=4)
    archers.follow(knight, distance=9)
    watch(world, 25)
    assert has_arrived(archers)
    ranges = np.linalg.norm(archers.positions - knight.position, axis=1)
    assert 7 < ranges.min() <= ranges.max() < 9.11
    assert all(map.raycast(archer.position, knight.position) is None for archer in archers)


def test_a_chaser_runs_straight_at_one_that_comes_toward_it():
    world = open_world()
    one, other = world.add_agents([(-10, 0), (10, 0.1)], **WOLF)
    one.follow(other)
    other.follow(one)
    trail = watch(world, 5, lambda: world.agents.positions)
    assert abs(trail[..., 1]).max() < 0.15
    assert has_arrived(world.agents)
    assert math.dist(one.position, other.position) < 1.4


def test_a_target_walks_out_of_its_ring_and_is_surrounded_again():
    world = open_world()
    boss = world.add_agent((0, 0), radius=1.5, max_speed=2)
    pack = world.add_agents(lattice(4, 5, (-12, -3)), **WOLF)
    pack.follow(boss)
    watch(world, 10)
    boss.move_to((-20, 5))
    watch(world, 1)
    twin = World.restore(world.snapshot())
    events = [event for _ in range(440) for event in world.tick(work=10**5, dt=0.05).events]
    watch(twin, 22)
    assert (EventKind.ARRIVED, boss) in events[:12]
    assert boss.state == AgentState.ARRIVED
    assert (gaps_to(boss, pack) < 0.51).sum() >= 0.8 * places_round(boss, 0.5)
    assert twin.checksum() == world.checksum()
