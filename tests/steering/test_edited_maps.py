"""What agents and requests do when their map changes."""

import numpy as np
import pytest
import shapely

import navkit
from navkit import AgentState, EventKind, NavMesh, World
from tests.editing import edit_at_random
from tests.scenes import random_scene

R = shapely.box


def run(world, seconds, each_tick=lambda: None, work=2000):
    events = []
    for _ in range(round(seconds * 20)):
        each_tick()
        events += world.tick(work=work, dt=0.05).events
    return [(event.kind, event.agent) for event in events]


def two_rooms():
    """A door in the middle, and a long way round at the top."""
    mesh = NavMesh.from_polygons(R(0, 0, 30, 30), [R(14, 0, 16, 4), R(14, 8, 16, 26)])
    return World(mesh), mesh.add_obstacle(R(14, 4, 16, 8))


def agent_on_its_way(world, start, goal):
    agent = world.add_agent(start, radius=0.5, max_speed=4)
    agent.move_to(goal)
    return agent


def test_one_who_is_built_over_is_moved_clear_and_carries_on():
    world = World(NavMesh.from_polygons(R(0, 0, 10, 10)))
    agent = agent_on_its_way(world, (5, 5.2), (9, 9))
    idler = world.add_agent((7.2, 6), radius=0.5, max_speed=1)
    world.tick(work=100, dt=0)
    world.map.add_obstacle(R(4, 4, 7, 7))
    events = world.tick(work=100, dt=0).events
    assert events == [(EventKind.DISPLACED, agent), (EventKind.DISPLACED, idler)]
    assert (agent.position, idler.position) == ((3.5, 5.2), (7.5, 6))
    assert run(world, 5) == [(EventKind.ARRIVED, agent)]


@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_one_who_is_built_over_stays_on_its_side_of_a_wall(kind):
    map = (
        NavMesh.from_polygons(R(0, 0, 20, 20)) if kind == "mesh" else navkit.Grid(np.ones((20, 20)))
    )
    map.remove_ground(R(10, 0, 11, 20))
    world = World(map)
    agent = world.add_agent((9.5, 9), radius=0.4, max_speed=1)
    map.add_obstacle(R(2, 5, 10, 15))
    world.tick(work=1, dt=0)
    assert agent.position == pytest.approx((9.5, 4.6), abs=1e-4)


def test_on_a_grid_the_whole_cell_of_a_small_obstacle_is_in_the_way():
    world = World(navkit.Grid(np.ones((3, 3)), cell_size=10))
    agent = agent_on_its_way(world, (1, 18), (29, 18))
    run(world, 0.1)
    world.map.add_obstacle(R(15, 11, 16, 12))
    run(world, 0.1)
    assert len(agent.path.points) > 2


def test_only_those_whom_a_door_concerns_change_their_way():
    world, door = two_rooms()
    through, beside = (
        agent_on_its_way(world, (2, 6), (28, 6)),
        agent_on_its_way(world, (2, 28), (28, 28)),
    )
    run(world, 0.2)
    kept, long_way = beside.path, through.path.length
    door.enabled = False
    run(world, 0.1)
    assert through.path.length < 27 < long_way
    door.enabled = True
    run(world, 0.1)
    assert through.path.length > 40
    assert beside.path is kept
    run(world, 15)
    assert through.position == pytest.approx((28, 6), abs=0.01)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("opener", ["door", "link", "ground"])
def test_an_opening_wakes_those_who_had_no_path(opener, count):
    world, door = two_rooms()
    world.map.add_obstacle(R(14, 26, 16, 30))
    points = [(2 + index % 8, 2 + index // 8) for index in range(count)]
    army = world.add_agents(points, radius=0.3, max_speed=4)
    army.move_to((25, 6))
    run(world, 8)
    assert set(army.states) == {AgentState.NO_PATH}
    if opener == "door":
        door.remove()
    elif opener == "link":
        world.map.add_link((10, 12), (20, 12), cost=1)
    else:
        world.map.add_ground(R(13, 10, 17, 14))
    run(world, 25)
    assert set(army.states) == {AgentState.ARRIVED}
    assert army.positions[:, 0].min() > 16


def test_an_opening_that_does_not_help_wakes_nobody():
    world, _ = two_rooms()
    world.map.add_obstacle(R(14, 26, 16, 30))
    crate = world.map.add_obstacle(R(2, 20, 4, 22))
    agent = agent_on_its_way(world, (10, 6), (25, 6))
    run(world, 3)
    crate.remove()
    assert run(world, 1) == []
    assert agent.state == AgentState.NO_PATH


def test_nobody_takes_a_link_that_has_been_removed():
    world, _ = two_rooms()
    link = world.map.add_link((12, 6), (18, 6), cost=1)
    agent = agent_on_its_way(world, (2, 6), (28, 6))
    run(world, 0.5)
    link.remove()
    assert run(world, 20) == [(EventKind.ARRIVED, agent)]


@pytest.mark.parametrize("formation", [None, "box"])
def test_an_army_goes_round_a_door_that_shuts(formation):
    world, door = two_rooms()
    door.enabled = False
    points = [(2 + index % 6, 3 + index // 6) for index in range(36)]
    army = world.add_agents(points, radius=0.3, max_speed=4)
    army.move_to((24, 8), formation=formation)
    run(world, 0.5)
    door.enabled = True
    run(world, 30)
    assert set(army.states) == {AgentState.ARRIVED}
    assert army.positions[:, 0].min() > 16


def test_an_obstacle_that_moves_every_frame_starves_nothing():
    mesh = random_scene(6, "tiles").mesh
    world, cart = World(mesh), mesh.add_obstacle(R(0, 0, 0.3, 0.3))
    start, goal = mesh.nearest((1, 1), radius=0.2), mesh.nearest((19, 19), radius=0.2)
    army = world.add_agents(mesh.random_points(33, radius=0.1, seed=1), radius=0.1, max_speed=3)
    jobs = [world.request_path(start, goal), world.request_flow_field(goal)]
    army.move_to(goal)

    def roll():
        cart.position = (cart.position[0] + 0.01, 10.5)

    run(world, 30, roll, work=10)
    assert all(job.done for job in jobs)
    assert set(army.states) <= {AgentState.ARRIVED, AgentState.NO_PATH}
    assert (army.states == AgentState.ARRIVED).sum() > 25


def test_a_request_under_way_answers_for_the_map_as_it_then_is():
    world, door = two_rooms()
    job = world.request_path((2, 6), (28, 6))
    world.tick(work=2, dt=0)
    assert not job.done
    door.enabled = False
    run(world, 2, work=2)
    assert job.result().length == 26


def test_a_callback_may_edit():
    world, door = two_rooms()
    world.request_path((2, 6), (28, 6), on_done=lambda job: door.remove())
    agent, later = agent_on_its_way(world, (2, 6), (28, 6)), world.request_path((2, 6), (28, 6))
    for _ in range(2):  # the second takes up the edit
        world.tick(work=10_000, dt=0)
    assert later.done
    assert later.result().length == agent.path.length == 26


@pytest.mark.parametrize("seed", range(5))
def test_among_random_edits_nobody_stands_in_a_wall_or_walks_through_one(seed):
    scene, rng = random_scene(seed), np.random.default_rng(seed)
    mesh, world = scene.mesh, World(scene.mesh)
    if seed == 2:
        mesh.add_area(navkit.rect(3, 3, 4, 4), "pit", cost=np.inf)
        mesh.add_area(navkit.rect(9, 9, 6, 6), "mud", cost=2)
    army = world.add_agents(mesh.random_points(60, radius=0.2, seed=1), radius=0.2, max_speed=3)
    army[:40].move_to(mesh.random_points(1, seed=2)[0])
    army[40:50].move_to(mesh.random_points(10, seed=3))
    army[50:].move_to(mesh.random_points(1, seed=4)[0], formation="wedge")
    for tick in range(120):
        if tick % 3 == 0:
            edit_at_random(mesh, rng, "mixed")
        before = army.positions
        moved = {
            e.agent for e in world.tick(work=300, dt=0.05).events if e.kind == EventKind.DISPLACED
        }
        steps = shapely.linestrings(np.stack([before, army.positions], axis=1))
        standing = [obstacle.shape for obstacle in mesh.obstacles if obstacle.enabled]
        walls = shapely.GeometryCollection([scene.walls, *standing])
        assert shapely.distance(shapely.points(army.positions), walls).min() > 0.19
        assert not shapely.intersects(steps, walls)[[agent not in moved for agent in army]].any()


def test_a_formation_that_has_stopped_short_goes_on_when_the_door_opens():
    mesh = navkit.NavMesh.from_polygons(navkit.rect(0, 0, 40, 12))
    door, world = mesh.add_obstacle(navkit.rect(20, 0, 1, 12)), navkit.World(mesh)
    squad = world.add_agents([(2, 2 + row) for row in range(6)], radius=0.4, max_speed=4)
    squad.move_to((35, 6), formation="line")
    for state in (AgentState.NO_PATH, AgentState.ARRIVED):
        for _ in range(400):
            world.tick(work=500, dt=0.05)
        assert set(squad.states) == {state}
        door.enabled = False
    assert abs(squad.positions - (35, 6)).max() < 3
