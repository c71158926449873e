"""Links that are shut and repriced, and areas that have a speed."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import AgentState, Grid, HexGrid, InputError, NavMesh, World, circle, rect
from tests.surfaces import mesh_of, slab

# A wall from the top, with a way round it at the bottom.
ROWS = ["....#....."] * 8 + [".........."] * 2
HERE, THERE = (1.5, 1.5), (8.5, 1.5)
MAPS = {
    "mesh": lambda: NavMesh.from_grid(Grid(ROWS)),
    "grid": lambda: Grid(ROWS),
    "hexagons": lambda: HexGrid(ROWS, cell_size=(1, 4 / 3)),
}


@pytest.fixture(params=MAPS)
def map(request):
    return MAPS[request.param]()


def play(world, seconds):
    for _ in range(round(seconds * 20)):
        world.tick(work=10**5, dt=0.05)


def test_paths_and_fields_follow_a_link(map):
    round_the_wall = map.find_path(HERE, THERE).cost
    hatch = map.add_link((2.5, 1.5), (6.5, 1.5))
    path, field = map.find_path(HERE, THERE), map.flow_field(THERE)
    for cost, enabled, expected in [(1, True, 4), (1, False, None), (90, True, None), (2, True, 5)]:
        hatch.cost, hatch.enabled = cost, enabled
        assert map.find_path(HERE, THERE).cost == pytest.approx(expected or round_the_wall)
        assert field.distance(HERE) == pytest.approx(expected or round_the_wall, rel=0.15)
        assert field.link((2.4, 1.5)) is (expected and hatch)
        assert path.is_valid == enabled


@pytest.mark.parametrize("change", [("enabled", False), ("cost", 90)])
def test_a_walking_agent_gives_up_a_link(map, change):
    hatch, world = map.add_link((3.2, 1.5), (6.5, 1.5)), World(map)
    agent = world.add_agent(HERE, radius=0.2, max_speed=2)
    agent.move_to(THERE)
    play(world, 0.2)
    assert agent.position[1] == pytest.approx(1.5)
    setattr(hatch, *change)
    play(world, 2)
    assert agent.position[1] > 4
    play(world, 12)
    assert agent.state == AgentState.ARRIVED


def test_settings_are_saved_and_rolled_back(map):
    lift, world = map.add_link(HERE, THERE, duration=3, capacity=2), World(map)
    mud = map.add_area(rect(0, 0, 3, 3), "mud", speed=0.5)
    play(world, 0.1)
    before, checksum = world.checkpoint(), world.checksum()
    lift.cost, lift.enabled = 2, False
    mud.remove()
    ice, drop = map.add_area(rect(0, 0, 2, 2), "ice", speed=2), map.add_link(THERE, HERE)
    for twin in (World.restore(world.snapshot()).map, pickle.loads(pickle.dumps(map))):
        first = twin.links[0]
        assert (first.cost, first.enabled, first.duration, first.capacity) == (2, False, 3, 2)
        assert [(area.speed, area.cost) for area in twin.areas_at(HERE)] == [(2, 0.5)]
    world.rollback(before)
    assert (lift.cost, lift.enabled, drop.is_removed, ice.is_removed) == (7, True, True, True)
    assert (map.areas_at(HERE), map.links, world.checksum()) == ([mud], [lift], checksum)
    lift.enabled = False
    assert world.checksum() != checksum
    lift.remove()
    twin, lift = copy.deepcopy((map, lift))
    assert (lift.is_removed, lift.capacity) == (True, 2)


def test_wrong_settings_change_nothing():
    mesh = MAPS["mesh"]()
    for wrong in [{"duration": -1}, {"capacity": 0}, {"capacity": 1.5}]:
        with pytest.raises(InputError, match=next(iter(wrong))):
            mesh.add_link(HERE, THERE, **wrong)
    for speed in [0, -1, 11, np.nan, "slow"]:
        with pytest.raises(InputError, match="speed"):
            mesh.add_area(rect(0, 0, 3, 3), "mud", speed=speed)
    link = mesh.add_link(HERE, THERE)
    for name, value in [("cost", -1), ("cost", np.inf), ("enabled", None)]:
        with pytest.raises(InputError, match=name):
            setattr(link, name, value)
    with pytest.raises(dataclasses.FrozenInstanceError, match="only cost and enabled"):
        link.capacity = 2
    assert (link.id, link.cost, link.enabled, mesh.areas) == (1, 7, True, [])
    link.remove()
    with pytest.raises(InputError, match="removed"):
        link.enabled = False


@given(st.integers(0, 10**6))
def test_areas_at_a_point_are_those_that_shapely_finds(seed):
    mesh, rng = NavMesh.from_polygons(rect(0, 0, 20, 20)), np.random.default_rng(seed)
    for _ in range(12):
        center, size = rng.integers(-2, 22, 2), rng.integers(2, 8)
        ring = circle(center, size, sides=60).difference(circle(center, size / 2))
        mesh.add_area(ring if rng.random() < 0.5 else rect(*center, size, size), "any")
        if rng.random() < 0.3:
            rng.choice(mesh.areas).remove()
    for point in [
        *rng.uniform(-3, 23, (30, 2)),
        *rng.integers(0, 20, (30, 2)) + np.array([0, 0.5]),
    ]:
        covering = [area for area in mesh.areas if shapely.intersects_xy(area.shape, *point)]
        assert mesh.areas_at(point) == covering[::-1]


def test_an_area_is_on_its_own_floor():
    mesh = mesh_of(slab(0, 0, 9, 9) + slab(0, 0, 9, 9, 3), up="z")
    everywhere = mesh.add_area(rect(0, 0, 9, 9), "smoke")
    upstairs = mesh.add_area(rect(0, 0, 9, 9), "carpet", elevation=3)
    assert mesh.areas_at((5, 5, 0.2)) == [everywhere]
    assert mesh.areas_at((5, 5, 3.2)) == [upstairs, everywhere]
