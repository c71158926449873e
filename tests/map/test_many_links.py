"""Paths among many links, and the names of links in `costs`."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csgraph

from navkit import AgentState, Grid, NavMesh, PathStatus, World, rect
from tests.map.test_link_settings import HERE, MAPS, THERE, play
from tests.map.test_links import cheapest_by_scipy
from tests.scenes import random_scene
from tests.surfaces import HOUSE, mesh_of

approx = pytest.approx


def random_links(rng, places, count):
    """Mostly short hops at about their length, and a few teleporters."""
    gaps = np.linalg.norm(places[:, None] - places, axis=2)
    links = []
    for start in rng.integers(len(places), size=count):
        is_teleporter = rng.random() < 0.03
        end = np.argsort(gaps[start])[rng.integers(1, len(places) if is_teleporter else 6)]
        share = 0.1 if is_teleporter else rng.choice([0.9, 1, 1, 1.2])
        links.append((start, end, share * gaps[start, end], rng.random() < 0.5))
    return links


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_costs_on_a_mesh_are_scipys(seed):
    scene, rng = random_scene(seed), np.random.default_rng(seed)
    mesh, places = scene.mesh, scene.mesh.random_points(60, seed=seed)
    links = random_links(rng, places, 90)
    handles = []
    expected = cheapest_by_scipy(scene, places, links[30:])
    for start, end, cost, two_way in links:
        handles.append(mesh.add_link(places[start], places[end], cost=cost, two_way=two_way))
    for link in handles[:30]:
        link.enabled = False
    if seed % 3 == 0:
        mesh.prepare()
    for start in range(4):
        paths = mesh.find_paths(np.tile(places[start], (60, 1)), places)
        assert [path.cost for path in paths] == approx(expected[start], abs=1e-5)
        assert mesh.walking_distances(places[start], places) == approx(expected[start], abs=1e-5)
        is_reached = [mesh.reachable(places[start], place) for place in places]
        assert is_reached == np.isfinite(expected[start]).tolist()


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_costs_on_a_grid_are_scipys(seed):
    rng = np.random.default_rng(seed)
    walkable = rng.random((24, 24)) > 0.3
    grid = Grid(walkable, cost=rng.integers(1, 4, (24, 24)) if seed % 2 else None)
    places = rng.permutation(np.argwhere(walkable))[:70, ::-1] + 0.5
    walks = grid.find_paths(np.repeat(places, 70, axis=0), np.tile(places, (70, 1)))
    costs = np.reshape([path.cost for path in walks], (70, 70))
    for start, end, cost, two_way in random_links(rng, places, 150):
        grid.add_link(places[start], places[end], cost=cost, two_way=two_way)
        for way in [(start, end), (end, start)][: 1 + two_way]:
            costs[way] = min(costs[way], cost)
    expected = csgraph.dijkstra(csgraph.csgraph_from_dense(costs, null_value=np.inf))
    for start in range(4):
        paths = grid.find_paths(np.tile(places[start], (70, 1)), places)
        assert [path.cost for path in paths] == approx(expected[start], abs=1e-5)


def test_a_long_chain_of_islands():
    mesh = NavMesh.from_polygons([rect(4 * n, 0, 3, 3) for n in range(301)])
    hops = [mesh.add_link((4 * n + 2.5, 1), (4 * n + 4.5, 1), two_way=False) for n in range(299)]
    first, last, beyond = (1, 1), (4 * 299 + 1, 1), (4 * 300 + 1, 1)
    path = mesh.find_path(first, last, radius=0.4)
    assert ([link for _, link in path.links], path.cost) == (hops, approx(4 * 299))
    assert (mesh.reachable(first, last), mesh.reachable(last, first)) == (True, False)
    assert mesh.find_path(first, beyond).status == PathStatus.UNREACHABLE
    assert mesh.find_path(first, beyond, partial=True).points[-1] == approx((4 * 299 + 3, 1))


def test_a_link_that_gains_nothing_on_a_walk_is_not_taken():
    mesh = NavMesh.from_polygons(rect(0, 0, 100, 10))
    for x in range(1, 95):
        mesh.add_link((x, 5), (x + 3, 5))
    assert mesh.find_path((0.5, 5), (99, 5), radius=0.3).links == []


def test_the_history_of_the_links_changes_no_path_and_no_work():
    scene, rng = random_scene(4), np.random.default_rng(4)
    mesh, places = scene.mesh, scene.mesh.random_points(60, seed=4)
    mesh.add_area(rect(3, 3, 8, 8), "mud", cost=3)
    for start, end, cost, two_way in random_links(rng, places, 120):
        mesh.add_link(places[start], places[end], cost=cost, two_way=two_way, name="hop")
    for link in rng.permutation(mesh.links)[:60]:
        link.enabled = False
        link.enabled = rng.random() < 0.7
    world = World(mesh)

    def answers(world):
        found = []
        for start, goal in zip(places[:12], places[12:], strict=False):
            job, ticks = world.request_path(start, goal, radius=0.1, costs={"hop": 0.9}), 0
            while not job.done:
                world.tick(work=20, dt=0)
                ticks += 1
            found.append((ticks, job.result().points, job.result().cost))
        return found

    twin = World.restore(world.snapshot())
    assert answers(world) == answers(twin)


@pytest.mark.parametrize("kind", MAPS)
def test_a_name_in_costs_multiplies_or_forbids(kind):
    map = MAPS[kind]()
    round_the_wall = map.find_path(HERE, THERE).cost
    hatch = map.add_link((2.5, 1.5), (6.5, 1.5), cost=1, name="hatch")
    for factor, expected in [(3, 6), (0, 3), (math.inf, round_the_wall), (99, round_the_wall)]:
        costs = {"hatch": factor}
        assert map.find_path(HERE, THERE, costs=costs).cost == approx(expected)
        assert map.flow_field(THERE, costs=costs).distance(HERE) == approx(expected, rel=0.15)
        if kind != "mesh":
            route = map.find_route((1, 1), (8, 1), costs=costs)
            assert (max(y for _, y in route.nodes) > 7) == (factor > 3)
    world = World(map)
    dog = world.add_agent(HERE, radius=0.2, max_speed=2, costs={"hatch": math.inf})
    cat = world.add_agent((1.5, 0.7), radius=0.2, max_speed=2)
    dog.move_to(THERE)
    cat.move_to((8.5, 0.7))
    play(world, 5)
    assert (dog.position[1] > 5, cat.state) == (True, AgentState.ARRIVED)
    map.add_obstacle(rect(3.5, 7, 2, 4))
    assert map.reachable(HERE, THERE)
    assert not map.reachable(HERE, THERE, costs={"hatch": math.inf})
    hatch.remove()
    assert not map.reachable(HERE, THERE, costs={"hatch": 1})


def test_many_ladders_between_two_floors():
    house = mesh_of(HOUSE)
    ladders = [house.add_link((x, 5, 0), (x, 5, 3), name="ladder") for x in range(1, 20)]
    path = house.find_path((7, 1, 0), (7, 9, 3), radius=0.3)
    assert (path.links, path.length) == ([(1, ladders[6])], approx(11))
    by_the_ramp = house.find_path((7, 1, 0), (7, 9, 3), costs={"ladder": math.inf})
    assert (by_the_ramp.status, by_the_ramp.links) == (PathStatus.COMPLETE, [])
