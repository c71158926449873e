"""`add_jump_links` and `pick`."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import navkit
from navkit import InputError, NavMesh
from tests.scenery import HEIGHT, STEP, Capsules, along, bake, box, building, pane, sheet
from tests.surfaces import HOUSE, mesh_of, walk

YARD, PLATFORM = sheet(0, 0, 0, 20, 10), box(0, 0, 0, 5, 10, 2)
ON_TOP, BELOW = (2, 5, 2), (15, 5, 0)


@pytest.mark.parametrize(
    ("options", "goes_down", "goes_up"),
    [
        ({"max_drop": 2}, True, False),
        ({"max_drop": 1.9}, False, False),
        ({"max_drop": 3, "max_rise": 2}, True, True),
        ({"max_drop": 1, "max_rise": 2}, False, True),
    ],
)
def test_a_ledge_is_taken_within_the_limits(options, goes_down, goes_up):
    mesh = bake(YARD, PLATFORM)
    links = mesh.add_jump_links(radius=0.4, name="hop", **options)
    assert {link.name for link in links} <= {"hop"}
    assert len(links) <= 5
    assert mesh.reachable(ON_TOP, BELOW, radius=0.4) == goes_down
    assert mesh.reachable(BELOW, ON_TOP, radius=0.4) == goes_up
    assert mesh.add_jump_links(radius=0.4, **options) == []


@pytest.mark.parametrize(("max_gap", "is_jumped"), [(1.5, True), (4, True), (1.4, False)])
def test_a_gap_is_jumped_both_ways_and_over_its_pit(max_gap, is_jumped):
    mesh = bake(YARD, PLATFORM, box(6.5, 0, 0, 5, 10, 2))
    links = mesh.add_jump_links(max_drop=2, max_gap=max_gap, radius=0.3)
    assert mesh.reachable(ON_TOP, (9, 5, 2), radius=0.3) == is_jumped
    assert mesh.reachable((9, 5, 2), ON_TOP, radius=0.3) == is_jumped
    assert mesh.reachable(ON_TOP, (5.7, 5, 0), radius=0.3)
    assert len(links) <= 30


@pytest.mark.parametrize(
    "hindrance",
    [
        pane((5, -1), (5, 11), 2, 3),
        box(4.95, -1, 2.8, 0.05, 12, 0.05),
        box(5.1, -1, 3.4, 2, 12, 9),
        sheet(5, -1, 1, 0.1, 12),
    ],
    ids=["railing", "rail", "overhang", "sill"],
)
def test_no_jump_goes_through_scenery_even_after_saving(hindrance):
    mesh = pickle.loads(pickle.dumps(bake(YARD, PLATFORM, hindrance)))
    mesh.add_jump_links(max_drop=2, radius=0.4)
    assert not mesh.reachable(ON_TOP, BELOW, radius=0.4)


def test_no_jump_crosses_a_wall_or_starts_in_an_obstacle():
    assert (
        bake(YARD, box(9, -1, 0, 0.1, 12, 3)).add_jump_links(max_drop=1, max_gap=2, radius=0.3)
        == []
    )
    mesh = bake(YARD, PLATFORM)
    mesh.add_obstacle(navkit.rect(4.9, 0, 0.05, 10))
    assert mesh.add_jump_links(max_drop=2, radius=0.4) == []


def test_a_capsule_clears_every_jump_in_a_building():
    scenery = building(5, columns=2, rows=2, storeys=2)
    links = bake(scenery).add_jump_links(max_drop=7, max_gap=1.5, max_rise=1, radius=0.3)
    assert len(links) > 20
    capsules = Capsules(scenery)
    for link in links:
        low, high = sorted([link.start, link.end], key=lambda point: point[2])
        feet = along([high, (*low[:2], high[2]), low], 0.1)
        assert capsules.clearances(feet, STEP + 0.3, HEIGHT - 0.3, 0.3).min() > 0.29


def test_an_agent_takes_a_drop_on_a_heightmap():
    mesh = NavMesh.from_heightmap(np.tile(np.repeat([3.0, 0], 10), (10, 1)), cell_size=0.5, up="z")
    assert mesh.add_jump_links(max_drop=3, max_gap=1, radius=0.3)
    world = navkit.World(mesh)
    agent = world.add_agent((1, 2, 3), radius=0.3, max_speed=3)
    agent.move_to((8, 2, 0))
    walk(world, 6)
    assert agent.position == pytest.approx((8, 2, 0), abs=0.1)


@pytest.mark.parametrize(
    "options", [{"radius": 0}, {"radius": 1e-9}, {"max_drop": -1}, {"name": 3}, {"radius": 1e-5}]
)
def test_bad_jumps_are_refused_and_add_nothing(options):
    mesh = bake(YARD, PLATFORM)
    with pytest.raises(InputError, match=next(iter(options))):
        mesh.add_jump_links(**{"max_drop": 2, "radius": 0.4} | options)
    assert not mesh.links


@given(seed=st.integers(0, 10**6), up=st.sampled_from("yz"))
def test_pick_meets_the_first_triangle_on_the_ray(seed, up):
    generator, order = np.random.default_rng(seed), [0, 2, 1] if up == "y" else [0, 1, 2]
    origin, target = generator.uniform((-9, -9, -2), (29, 23, 9)), generator.uniform(0, (20, 14, 3))
    runs = []
    for a, b, c in np.array(HOUSE, float):
        u, v, run = np.linalg.solve(np.column_stack([b - a, c - a, origin - target]), origin - a)
        runs += [run] * bool(min(u, v, 1 - u - v, run) >= 0)
    point = mesh_of(HOUSE, up).pick(origin[order], (target - origin)[order] * 1e-3)
    expected = (origin + min(runs) * (target - origin))[order] if runs else None
    assert point == (None if expected is None else pytest.approx(tuple(expected)))


def test_pick_straight_down_along_the_ground_and_nowhere():
    mesh = mesh_of(HOUSE)
    assert mesh.pick((10, 5, 9), (0, 0, -1)) == (10, 5, 3)
    assert mesh.pick((10, 5, 2), (0, 0, -1e-300)) == (10, 5, 0)
    assert mesh.pick((10, 5, 1), (1, 0, 0)) is None
    with pytest.raises(InputError, match="direction"):
        mesh.pick((10, 5, 1), (0, 0, 0))
