import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from navkit import AgentState, EventKind, InputError, NavMesh, PathStatus, World
from tests.scenes import random_scene, shortest_lengths
from tests.shapes import FENCE, R, box_less

approx = pytest.approx


@pytest.fixture
def islands():
    return NavMesh.from_polygons([R(x, 0, x + 10, 10) for x in (0, 20, 40)])


def test_path_says_where_it_takes_a_link(islands):
    assert not islands.reachable((1, 5), (29, 5))
    bridge = islands.add_link((9, 5), (21, 5), cost=3, name="bridge")
    path = islands.find_path((1, 5), (29, 5))
    assert path.points == [(1, 5), (9, 5), (21, 5), (29, 5)]
    assert (path.links, path.length, path.cost) == ([(1, bridge)], 28, 19)
    assert islands.find_paths([(1, 1), (29, 5)], [(2, 2), (9, 5)])[1].links == [(1, bridge)]


def test_one_way_links_and_partial_paths(islands):
    islands.add_link((9, 5), (21, 5), two_way=False)
    assert islands.reachable((1, 5), (29, 5))
    back = islands.find_path((29, 5), (1, 5))
    assert (back.status, back.expanded) == (PathStatus.UNREACHABLE, 0)
    for goal in [(45, 2), (35, 2)]:
        path = islands.find_path((1, 5), goal, partial=True)
        assert (path.status, path.points[-1], len(path.links)) == (PathStatus.PARTIAL, (30, 2), 1)


def test_link_ends_move_clear_or_close_the_link():
    mesh = NavMesh.from_polygons([R(0, 0, 10, 10), R(10, 4, 18, 6), R(30, 0, 40, 10)])
    mesh.add_link((18, 5), (30, 5))
    assert mesh.find_path((5, 5), (35, 5), radius=1).points == [(5, 5), (17, 5), (31, 5), (35, 5)]
    assert not mesh.reachable((5, 5), (35, 5), radius=1.1)


def cheapest_by_scipy(scene, places, links):
    """Between all of `places`; a link is two of them, a cost, and whether it is two-way."""
    first, second = np.triu_indices(len(places), 1)
    costs = np.full((len(places),) * 2, np.inf)
    costs[first, second] = costs[second, first] = scene.mesh.find_paths(
        places[first], places[second]
    ).lengths
    for start, end, cost, two_way in links:
        for way in [(start, end), (end, start)][: 1 + two_way]:
            costs[way] = min(costs[way], cost)
    return csgraph.dijkstra(csgraph.csgraph_from_dense(costs, null_value=np.inf))


@given(st.integers(0, 10**6))
def test_costs_are_scipys_whatever_links_cost(seed):
    scene, rng = random_scene(seed), np.random.default_rng(seed)
    places = scene.mesh.random_points(20, seed=seed)
    links = [
        (*rng.choice(12, 2, replace=False), rng.choice([0, 1, 8, 30]), rng.random() < 0.5)
        for _ in range(7)
    ]
    expected = cheapest_by_scipy(scene, places, links)
    for start, end, cost, two_way in links:
        scene.mesh.add_link(places[start], places[end], cost=cost, two_way=two_way)
    world = World(scene.mesh)
    for start in range(8, 20):
        paths = scene.mesh.find_paths(np.tile(places[start], (20, 1)), places)
        assert [path.cost for path in paths] == approx(expected[start], abs=1e-6)
        assert scene.mesh.find_nearest(places[start], places[:6]).path.cost == approx(
            expected[start, :6].min(), abs=1e-6
        )
        job = world.request_path(places[start], places[0])
        while not job.done:
            world.tick(work=1, dt=0)
        assert (job.result().points, job.result().links) == (paths[0].points, paths[0].links)


def test_nearest_goal_is_nearest_on_foot():
    mesh = box_less(FENCE)
    index, path = mesh.find_nearest((4, 1), [(6, 1), (20, 1), (1, 5)])
    assert (index, path.length) == (2, 5)
    for goals in ([], [(20, 1)]):
        index, path = mesh.find_nearest((4, 1), goals)
        assert (index, path.status) == (None, PathStatus.UNREACHABLE)
    assert mesh.find_nearest((-1, 1), [(1, 1)]).path.status == PathStatus.START_OUTSIDE
    assert mesh.find_nearest((4, 1), [(0, 1)], radius=1).path.points == [(4, 1), (1, 1)]


@pytest.mark.parametrize("seed", range(5))
def test_nearest_goal_against_a_visibility_graph(seed):
    scene = random_scene(seed)
    start, *goals = scene.mesh.random_points(15, radius=1e-3, seed=seed)
    lengths = shortest_lengths(scene.eroded(1e-6, 1), np.tile(start, (14, 1)), np.array(goals))
    assert scene.mesh.find_nearest(start, goals).goal_index == lengths.argmin()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"end": (15, 5)}, r"end \(15, 5\) is off the ground"),
        ({"cost": -1}, "cost"),
        ({"cost": np.nan}, "cost"),
        ({"two_way": "no"}, "two_way"),
    ],
)
def test_bad_link_changes_nothing(islands, arguments, cause):
    with pytest.raises(InputError, match=cause):
        islands.add_link(**{"start": (9, 5), "end": (21, 5)} | arguments)
    assert not islands.reachable((9, 5), (21, 5))


def walk(world, seconds):
    return [
        event.kind
        for _ in range(round(seconds * 20))
        for event in world.tick(work=10**5, dt=0.05).events
    ]


def traveller(mesh, start=(1, 5)):
    world = World(mesh)
    agent = world.add_agent(start, radius=0.5, max_speed=2)
    agent.move_to((45, 5))
    return world, agent


@pytest.mark.parametrize("start", [(1, 5), (9, 5)])
def test_agent_crosses_by_itself(islands, start):
    islands.add_link((9, 5), (21, 5))
    islands.add_link((21, 5), (45, 5), cost=0, duration=0)
    world, agent = traveller(islands, start)
    assert walk(world, 5) == [EventKind.ON_LINK]
    assert (agent.state, 10 < agent.position[0] < 20, agent.link.cost) == (
        AgentState.ON_LINK,
        True,
        12,
    )
    assert walk(world, 6) == [EventKind.ON_LINK, EventKind.ARRIVED]
    assert (agent.position, agent.link) == ((45, 5), None)


@pytest.mark.parametrize(
    ("order", "end"),
    [
        (lambda agent: None, (45, 5)),
        (lambda agent: agent.stop(), (41, 5)),
        (lambda agent: agent.move_to((42, 9)), (42, 9)),
    ],
)
def test_agent_waits_on_a_manual_link_and_orders_wait_for_it(islands, order, end):
    ladder = islands.add_link((9, 5), (41, 5), manual=True)
    world, agent = traveller(islands)
    walk(world, 10)
    order(agent)
    walk(world, 10)
    assert (agent.state, agent.link) == (AgentState.ON_LINK, ladder)
    assert agent.position == approx((9, 5), abs=0.6)
    agent.finish_link()
    walk(world, 3)
    assert agent.position == approx(end, abs=1e-3)
    with pytest.raises(InputError, match="not on a link"):
        agent.finish_link()


def test_crowd_takes_one_link(islands):
    islands.add_link((10, 5), (40, 5), cost=2)
    world = World(islands)
    group = world.add_agents(
        [(x, y) for x in range(1, 7) for y in range(2, 8)], radius=0.4, max_speed=2
    )
    group.move_to((46, 5))
    walk(world, 3)
    group[35].remove()
    walk(world, 40)
    assert (group.states == AgentState.ARRIVED).all()
    assert shapely.contains_xy(R(40.39, 0.39, 49.61, 9.61), *group.positions.T).all()
