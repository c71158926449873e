"""Crowds at links, and on ground that slows them."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from navkit import AgentState, EventKind, Grid, NavMesh, World, rect
from tests.steering.walking import has_arrived, lattice, open_world, watch

PERSON = {"radius": 0.4, "max_speed": 3}
KINDS = pytest.mark.parametrize("kind", ["mesh", "grid"])


def shores(kind="mesh", **link):
    cells = np.ones((20, 50), bool)
    cells[:, 20:30] = False
    map = Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))
    map.add_link((19.5, 10.5), (30.5, 10.5), **link)
    return World(map)


def is_crossing(group):
    return group.states == AgentState.ON_LINK


def least_gap(group):
    return pdist(group.positions[~is_crossing(group)]).min(initial=9)


@pytest.mark.parametrize(("link", "seconds"), [({}, 11 / 3), ({"duration": 1.5}, 1.5)])
@pytest.mark.parametrize("cost", [0, 50])
def test_a_crossing_takes_its_duration_whatever_it_costs(link, seconds, cost):
    world = shores(cost=cost, **link)
    world.add_agent((18, 10), **PERSON).move_to((33, 10))
    on_link = watch(world, 8, lambda: is_crossing(world.agents))
    assert on_link.sum() * 0.05 == pytest.approx(seconds, abs=0.051)


@KINDS
@pytest.mark.parametrize("capacity", [None, 1, 4])
@pytest.mark.parametrize("count", [12, 40])
def test_two_crowds_cross_in_turn_and_nobody_overlaps(kind, capacity, count):
    world = shores(kind, duration=1, capacity=capacity)
    west = world.add_agents(lattice(count // 4, 4, (3, 8)), **PERSON)
    east = world.add_agents(lattice(count // 4, 4, (34, 8)), **PERSON)
    west.move_to((44, 4))
    east.move_to(lattice(count // 4, 4, (2, 13)))
    everyone, seconds = world.agents, 30 + 2.2 * count / (capacity or 4)
    seen = watch(world, seconds, lambda: (least_gap(everyone), *is_crossing(everyone)))
    assert has_arrived(everyone)
    assert seen[:, 0].min() > 0.95 * 0.8
    assert capacity is None or seen[:, 1:].sum(axis=1).max() == capacity
    boarded_at = seen[:, 1:].argmax(axis=0)
    assert (
        capacity != 1 or boarded_at[:count].min() < np.median(boarded_at) > boarded_at[count:].min()
    )


@pytest.mark.parametrize("capacity", [None, 6])
def test_those_who_wait_for_a_lift_are_solid(capacity):
    world = shores(manual=True, capacity=capacity)
    crowd = world.add_agents(lattice(6, 5, (5, 7)), **PERSON)
    crowd.move_to((44, 10))
    for _ in range(30 // (capacity or 30)):
        assert watch(world, 30, lambda: pdist(crowd.positions).min(), dt=0.1).min() > 0.95 * 0.8
        assert is_crossing(crowd).sum() == (capacity or 30)
        assert World.restore(world.snapshot()).checksum() == world.checksum()
        for passenger in crowd[is_crossing(crowd)]:
            passenger.finish_link()
    watch(world, 15)
    assert has_arrived(crowd)


def test_an_agent_lands_beside_those_who_hold_the_end():
    world = shores(duration=0)
    world.add_agents(lattice(4, 7, (30.5, 8), pitch=0.85), **PERSON).hold()
    runner = world.add_agent((18, 10), **PERSON)
    runner.move_to((45, 10))
    assert watch(world, 12, lambda: least_gap(world.agents)).min() > 0.95 * 0.8
    assert runner.state == AgentState.ARRIVED


def test_a_paused_agent_waits_on_its_link():
    world = shores()
    climber = world.add_agent((19, 10.5), **PERSON)
    climber.move_to((33, 10))
    watch(world, 1)
    climber.paused, place = True, climber.position
    watch(world, 5)
    assert (climber.position, climber.velocity) == (place, (0, 0))
    climber.paused = False
    events = [event.kind for _ in range(100) for event in world.tick(work=999, dt=0.05).events]
    assert events == [EventKind.ARRIVED]


@pytest.mark.parametrize("speed", [0.25, 2])
@pytest.mark.parametrize("flies", [False, True])
def test_an_area_sets_the_speed_of_those_who_walk_in_it(speed, flies):
    world = open_world()
    area = world.map.add_area(rect(0, -50, 10, 100), "ground", speed=speed)
    runner = world.add_agent((-3, 0), **PERSON, flies=flies)
    runner.move_to((45, 0))
    xs = watch(world, 16, lambda: runner.position[0])
    paces, is_inside = np.diff(xs) / 0.05, (xs[:-1] > 0) & (xs[:-1] < 10)
    assert paces[is_inside] == pytest.approx(3 if flies else 3 * speed)
    assert paces[(xs[:-1] > 10) & (xs[1:] < 44)] == pytest.approx(3)
    runner.teleport((1, 0))
    runner.move_to((45, 1))
    watch(world, 0.2)
    assert runner.max_speed == 3
    area.remove()
    watch(world, 0.2)
    assert np.linalg.norm(runner.velocity) == pytest.approx(3)


def test_a_crowd_piles_up_at_mud_without_overlapping():
    world = open_world()
    world.map.add_area(rect(0, -50, 6, 100), "mud", speed=0.2)
    crowd = world.add_agents(lattice(10, 6, (-18, -4)), **PERSON)
    crowd.move_to((20, 0))
    assert watch(world, 50, lambda: least_gap(crowd), dt=0.1).min() > 0.95 * 0.8
    assert has_arrived(crowd)


@pytest.mark.parametrize("other_way", ["ladder", "bridge"])
@pytest.mark.parametrize("shares_goal", [False, True])
def test_a_long_queue_sends_some_the_other_way(other_way, shares_goal):
    map = NavMesh.from_polygons([rect(0, 0, 20, 50), rect(23, 0, 20, 50)])
    near = map.add_link((19.5, 10), (23.5, 10), duration=2, capacity=1)
    if other_way == "ladder":
        map.add_link((19.5, 25), (23.5, 25), duration=2, capacity=1)
    else:
        map.add_ground(rect(19, 45, 5, 4))
    world = World(map)
    crowd = world.add_agents(lattice(8, 5, (5, 7)), **PERSON)
    crowd.move_to((35, 10) if shares_goal else lattice(8, 5, (28, 7)))
    used = watch(world, 66, lambda: [agent.link is near for agent in crowd], dt=0.1).any(axis=0)
    assert has_arrived(crowd)  # the near ladder alone takes 80 s
    assert 8 <= used.sum() <= 27
