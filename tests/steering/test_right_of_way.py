"""Who gives way to whom, on maps whose passages are one body wide."""

import numpy as np
import pytest

from navkit import AgentState, EventKind, Grid, NavMesh, World
from tests.crowd_scenes import deepest_overlap
from tests.steering.walking import has_arrived, lattice, open_world, watch

BODY = {"radius": 0.45, "max_speed": 3}
LANE = """
.....##########.....
.....##########.....
....................
.....##########.....
.....##########.....
"""
DEAD_END = """
.....######
.....######
...........
.....######
.....######
"""
DOOR = "\n".join(["........#........"] * 4 + ["................."] + ["........#........"] * 4)


@pytest.fixture(params=["grid", "mesh"])
def world_of(request):
    def make(text):
        grid = Grid(np.array([[cell == "." for cell in row] for row in text.split()]))
        return World(grid if request.param == "grid" else NavMesh.from_grid(grid))

    return make


def play_without_overlap(world, seconds):
    trail = watch(world, seconds, lambda: world.agents.positions)
    assert deepest_overlap(trail, world.agents.radii) < 0.05
    return trail


def test_no_arch_forms_at_a_door(world_of):
    world = world_of(DOOR)
    army = world.add_agents(lattice(4, 5, (2.5, 2.5), 1), radius=0.48, max_speed=3)
    army.move_to((13.5, 4.5))
    play_without_overlap(world, 30)
    assert has_arrived(army)
    assert (army.positions[:, 0] > 9).all()


def test_a_lane_serves_one_direction_at_a_time(world_of):
    world = world_of(LANE)
    west, east = lattice(2, 3, (0.5, 0.5), 2), lattice(2, 3, (17.5, 0.5), 2)
    crowd = world.add_agents(np.vstack([west, east]), **BODY)
    crowd.move_to(np.vstack([east, west]))
    play_without_overlap(world, 60)
    assert crowd.positions == pytest.approx(np.vstack([east, west]), abs=0.01)


def test_the_higher_priority_never_backs_out(world_of):
    world = world_of(LANE)
    tank = world.add_agent((5.5, 2.5), priority=1, **BODY)
    scout = world.add_agent((7.5, 2.5), **BODY)
    tank.move_to((19.5, 2.5))
    scout.move_to((0.5, 2.5))
    trail = play_without_overlap(world, 30)
    assert np.diff(trail[:, 0, 0]).min() > -0.01
    assert trail[:, 1, 0].max() > 15
    assert has_arrived(world.agents)


def test_two_change_places_in_a_dead_end(world_of):
    world = world_of(DEAD_END)
    pair = world.add_agents([(10.5, 2.5), (8.5, 2.5)], **BODY)
    pair.move_to([(8.5, 2.5), (10.5, 2.5)])
    play_without_overlap(world, 40)
    assert pair.positions[:, 0] == pytest.approx([8.5, 10.5], abs=0.01)


def test_one_that_had_arrived_walks_back_without_a_second_event(world_of):
    world = world_of(LANE)
    guard, walker = world.add_agents([(12.5, 2.5), (0.5, 2.5)], **BODY)
    guard.move_to((13.5, 2.5))
    watch(world, 2)
    assert guard.state == AgentState.ARRIVED
    walker.move_to((19.5, 2.5))
    events = [event for _ in range(600) for event in world.tick(work=10**5, dt=0.05).events]
    assert [(event.agent, event.kind) for event in events] == [(walker, EventKind.ARRIVED)]
    assert guard.state == AgentState.ARRIVED
    assert guard.position == pytest.approx((13.5, 2.5), abs=0.01)
    assert np.ptp(watch(world, 2, lambda: world.agents.positions), axis=0).max() == 0


@pytest.mark.parametrize("priority", [0, 1])
def test_an_idle_agent_clears_the_only_way_and_stays_out(world_of, priority):
    world = world_of(LANE)
    idler = world.add_agent((13.5, 2.5), priority=priority, **BODY)
    walker = world.add_agent((0.5, 2.5), **BODY)
    walker.move_to((19.5, 2.5))
    play_without_overlap(world, 40)
    assert (walker.state, idler.state) == (AgentState.ARRIVED, AgentState.IDLE)
    assert idler.position[0] > 15


def test_a_crowd_goes_round_a_standing_agent_of_higher_priority():
    world = open_world()
    tank = world.add_agent((0, 0), radius=1.5, max_speed=1, priority=1)
    army = world.add_agents(lattice(5, 6, (-15, -3.75)), **BODY)
    army.move_to((15, 0))
    play_without_overlap(world, 30)
    assert has_arrived(army)
    assert tank.position == (0, 0)


def test_nobody_slips_through_an_agent_that_holds(world_of):
    world = world_of(LANE)
    world.add_agent((10.5, 2.5), **BODY).hold()
    army = world.add_agents(lattice(2, 3, (0.5, 0.5), 2), **BODY)
    army.move_to((19.5, 2.5))
    trail = watch(world, 90, lambda: army.positions)
    assert trail[..., 0].max() < 10.5 - 0.85


def test_two_slip_past_each_other_where_neither_can_give_way(world_of):
    world = world_of("........")
    pair = world.add_agents([(0.5, 0.5), (7.5, 0.5)], **BODY)
    pair.move_to([(7.5, 0.5), (0.5, 0.5)])
    watch(world, 90)
    assert pair.positions[:, 0] == pytest.approx([7.5, 0.5], abs=0.01)


def test_the_top_speed_is_measured_along_a_slope():
    corners = [(0, 0, 0), (20, 20, 0), (20, 20, 5), (0, 0, 5)]
    world = World(NavMesh.from_triangles(corners, [(0, 2, 1), (0, 3, 2)], up="y"))
    climber = world.add_agent((2, 2, 2.5), **BODY)
    climber.move_to((18, 18, 2.5))
    steps = np.diff(watch(world, 4, lambda: climber.position), axis=0)
    assert np.linalg.norm(steps[5:], axis=1) / 0.05 == pytest.approx(3, rel=0.02)


def test_one_that_only_waits_for_its_plan_has_not_taken_the_goal():
    world = open_world()
    soldier = world.add_agent((2, 10), radius=0.5, max_speed=2)
    tank = world.add_agent((6, 10), radius=0.5, max_speed=2, priority=1)
    soldier.move_to((6, 10))
    world.tick(work=1000, dt=0)
    for _ in range(60):  # each stop cancels the plan that the tank waits for
        tank.stop()
        tank.move_to((30, 10))
        world.tick(work=1000, dt=0.05)
    for _ in range(200):
        world.tick(work=1000, dt=0.05)
    assert soldier.position == pytest.approx((6, 10), abs=0.01)
