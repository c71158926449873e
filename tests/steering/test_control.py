"""Knock-back, pausing, changes of radius, and the loss of a target."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from navkit import AgentState, EventKind, Grid, InputError, NavMesh, World, rect
from tests.steering.walking import BODY, has_arrived, lattice, open_world, watch


def two_rooms(kind):
    """The wall between them has a gap 1 wide at the bottom, and one 3 wide at the top."""
    cells = np.ones((20, 30), bool)
    cells[:, 15] = False
    cells[2, 15] = cells[16:19, 15] = True
    grid = Grid(cells)
    return World(grid if kind == "grid" else NavMesh.from_grid(grid))


KINDS = pytest.mark.parametrize("kind", ["mesh", "grid"])
WALLS = shapely.multilinestrings(two_rooms("mesh").map.walls)
LENGTHS = st.floats(-40, 40)


@KINDS
@given(offsets=st.lists(st.tuples(LENGTHS, LENGTHS), min_size=1, max_size=4))
def test_no_push_goes_into_a_wall_or_through_one(kind, offsets):
    orc = two_rooms(kind).add_agent((12, 9), radius=0.4, max_speed=1)
    for offset in offsets:
        before = orc.position
        orc.push(offset)
        assert shapely.distance(shapely.Point(orc.position), WALLS) > 0.399
        assert not shapely.crosses(shapely.LineString([before, orc.position]), WALLS)


@KINDS
def test_a_push_slides_along_a_wall_and_keeps_the_order(kind):
    world = two_rooms(kind)
    orc = world.add_agent((12, 9), radius=0.4, max_speed=4)
    orc.move_to((20, 3))
    watch(world, 0.1)
    height = orc.position[1]
    orc.push((9, 2))
    assert orc.position == pytest.approx((14.6, height + 2))
    watch(world, 8)
    assert (orc.state, orc.position) == (AgentState.ARRIVED, pytest.approx((20, 3), abs=0.01))
    orc.push((2, 2))
    watch(world, 2)
    assert orc.position == pytest.approx((20, 3), abs=0.01)


def test_a_group_is_pushed_by_one_offset_or_by_one_each():
    squad = open_world().add_agents([(0, 0), (3, 0)], **BODY, controlled=[False, True])
    squad.push((1, 1))
    squad.push([(0, 1), (0, 2)])
    with pytest.raises(InputError, match="offsets"):
        squad.push([(0, 1), (0, np.nan)])
    assert squad.positions.tolist() == [[1, 2], [4, 3]]


def test_a_paused_agent_stands_in_a_stream_and_then_goes_on():
    world = open_world()
    stunned = world.add_agent((0, 0), **BODY)
    stunned.move_to((0, 20))
    watch(world, 1)
    stunned.paused, place = True, stunned.position
    stunned.push((1, 0))
    crowd = world.add_agents(lattice(5, 5, (-12, -2)), radius=0.5, max_speed=3, priority=5)
    crowd.move_to(np.add(crowd.positions, (24, 0)))
    assert (watch(world, 20, lambda: stunned.position) == place).all()
    assert has_arrived(crowd)
    assert (stunned.state, stunned.waypoints) == (AgentState.MOVING, [(0, 20)])
    stunned.paused = False
    watch(world, 20)
    assert stunned.position == pytest.approx((0, 20), abs=0.01)


def test_others_walk_round_a_row_that_is_paused_on_its_way():
    world = open_world()
    row = world.add_agents(lattice(1, 9, (0, -4), pitch=1), **BODY, paused=True)
    row.move_to(np.add(row.positions, (9, 0)))
    runner = world.add_agent((-5, 0), radius=0.5, max_speed=3)
    runner.move_to((5, 0))
    watch(world, 12)
    assert runner.state == AgentState.ARRIVED
    assert not row.positions[:, 0].any()


@KINDS
def test_an_agent_that_grows_takes_the_wide_gap(kind):
    world = two_rooms(kind)
    slime = world.add_agent((10, 2.5), radius=0.4, max_speed=4)
    slime.move_to((20, 2.5))
    watch(world, 0.5)
    slime.radius = 1.2
    trail = watch(world, 14, lambda: slime.position)
    assert slime.state == AgentState.ARRIVED
    assert trail[:, 1].max() > 16
    assert shapely.distance(shapely.LineString(trail), WALLS) > 1.1


@KINDS
def test_an_agent_that_shrinks_tries_again(kind):
    world = two_rooms(kind)
    slime = world.add_agent((10, 9), radius=2, max_speed=4)
    slime.move_to((25, 9))
    watch(world, 6)
    assert slime.state == AgentState.NO_PATH
    slime.radius = 0.4
    watch(world, 8)
    assert slime.state == AgentState.ARRIVED


@pytest.mark.parametrize("formation", [None, "box"])
def test_a_group_that_grows_in_every_frame_gets_there(formation):
    world = two_rooms("mesh")
    squad = world.add_agents(lattice(6, 6, (2, 2)), radius=0.3, max_speed=4)
    squad.move_to((23, 9), formation=formation)
    for radius in np.linspace(0.3, 0.6, 60):
        squad.configure(radius=radius)
        watch(world, 0.05)
    watch(world, 30)
    assert has_arrived(squad)
    assert (squad.positions[:, 0] > 16).all()


@pytest.mark.parametrize(("radius", "message"), [(0, "above zero"), (11, "fits nowhere")])
def test_a_bad_radius_changes_nothing(radius, message):
    world = two_rooms("mesh")
    squad = world.add_agents([(3, 3), (5, 5)], **BODY)
    before = world.checksum()
    with pytest.raises(InputError, match=message):
        squad[0].radius = radius
    with pytest.raises(InputError, match=message):
        squad.configure(radius=[1, radius], max_speed=9)
    assert world.checksum() == before


def test_each_follower_hears_once_that_its_target_is_gone():
    world = World(NavMesh.from_polygons(rect(0, 0, 30, 20)))
    deer, *wolves, deserter = world.add_agents([(25, 10), (2, 2), (23, 10), (2, 9)], **BODY)
    world.agents.follow(deer)
    watch(world, 2)
    deserter.move_to((28, 2))
    deer.remove()
    events = [event for _ in range(5) for event in world.tick(work=1000, dt=0.05).events]
    assert events == [(EventKind.TARGET_LOST, wolf) for wolf in wolves]
    assert [wolf.state for wolf in wolves] == [AgentState.IDLE] * 2
