"""Goals that the game moves, by giving its order again in every frame."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from navkit import AgentState, Grid, NavMesh, World
from tests.shapes import R
from tests.steering.walking import has_arrived, lattice, open_world, watch

DT = 0.05


def town(kind):
    cells = np.ones((120, 120), bool)
    cells[np.ix_(np.arange(120) % 10 > 4, np.arange(120) % 10 > 4)] = False
    return Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))


def chase(map, order, budget, count=60, seconds=12):
    """How far the hunters walk, and how far they end from a prey that keeps moving."""
    world = World(map)
    starts = map.random_points(count, radius=0.4, seed=0)
    pack = world.add_agents(starts, radius=0.4, max_speed=4)
    prey = world.add_agent((42.5, 62.5), radius=0.4, max_speed=2, controlled=True)
    for frame in range(round(seconds / DT)):
        prey.position = (42.5 + 2 * frame * DT, 62.5)
        order(pack, prey)
        world.tick(**budget, dt=DT)
    walked = np.linalg.norm(pack.positions - starts, axis=1)
    return walked, np.linalg.norm(pack.positions - prey.position, axis=1)


ORDERS = {
    "group": lambda pack, prey: pack.move_to(prey.position),
    "each": lambda pack, prey: [hunter.move_to(prey.position) for hunter in pack],
}


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("budget", [{"work": 1000}, {"budget_ms": 2}], ids=["work", "clock"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_horde_chases_as_well_as_with_follow(kind, budget, order):
    _, by_follow = chase(town(kind), lambda pack, prey: pack.follow(prey), budget)
    walked, left = chase(town(kind), ORDERS[order], budget)
    assert walked.min() > 1
    assert left.mean() < by_follow.mean() + 3


@pytest.mark.parametrize("formation", [None, "box"])
def test_a_plan_that_takes_many_frames_is_finished(formation):
    def order(pack, prey):
        pack.move_to(prey.position, formation=formation)

    walked, _ = chase(town("grid"), order, {"work": 150}, count=40)
    assert walked.min() > 1


@pytest.mark.parametrize("formation", ["line", "box", "wedge", "keep"])
def test_a_formation_keeps_its_shape_round_a_goal_that_moves(formation):
    world = open_world()
    squad = world.add_agents(lattice(3, 3, (-40, 0)), radius=0.5, max_speed=3)
    for frame in range(600):
        goal = (-20 + frame * DT, frame * DT / 2)
        squad.move_to(goal, formation=formation)
        assert not world.tick(work=1000, dt=DT).events
    assert squad.positions.mean(axis=0) == pytest.approx(goal, abs=1)
    assert pdist(squad.positions).min() == pytest.approx(1.5, abs=0.15)
    events = []
    for _ in range(60):
        squad.move_to(goal, formation=formation)
        events += world.tick(work=1000, dt=DT).events
    assert has_arrived(squad)
    assert len(events) == 9
    assert squad.positions.mean(axis=0) == pytest.approx(goal, abs=0.01)


@pytest.mark.parametrize("formation", ["line", "box"])
def test_repeating_a_formations_order_changes_nothing(formation):
    ends = []
    for is_repeated in False, True:
        world = open_world(R(-20, -5, -15, 8))
        squad = world.add_agents(lattice(3, 3, (-40, 0)), radius=0.5, max_speed=3)
        for frame in range(500):
            if is_repeated or frame == 0:
                squad.move_to((0, 0), formation=formation)
            world.tick(work=1000, dt=DT)
        assert has_arrived(squad)
        ends.append(squad.positions)
    assert ends[0] == pytest.approx(ends[1], abs=0.25)


@pytest.mark.parametrize("count", [1, 40])
def test_a_goal_that_stops_beyond_a_thin_wall_is_reached_by_the_best_way(count):
    world = open_world(R(-30, -0.05, 50, 0.05))
    group = world.add_agents(lattice(count, 1, (-42, 0), 0.3), radius=0.1, max_speed=8)
    for y in np.linspace(0.9, -0.9, 7):
        group.move_to((40, y))
        world.tick(work=10**5, dt=DT)
    trail = watch(world, 16, lambda: group.positions)
    assert has_arrived(group)
    assert not (trail[..., 1] > 0)[trail[..., 0] > -24].any()
    assert np.linalg.norm(group.positions - (40, -0.9), axis=1).min() < 0.2


def test_a_chase_goes_on_to_the_bit_after_a_snapshot():
    world = World(town("mesh"))
    world.add_agents(world.map.random_points(60, radius=0.4, seed=1), radius=0.4, max_speed=4)
    worlds = [world]
    for frame in range(120):
        if frame % 30 == 7:
            worlds.append(World.restore(world.snapshot()))
        for one in worlds:
            one.agents[:45].move_to((42.5 + frame / 10, 62.5))
            one.agents[45:].move_to((62.5, 42.5 + frame / 10), formation="wedge")
            one.tick(work=300, dt=DT)
    assert len({one.checksum() for one in worlds}) == 1
    assert AgentState.MOVING in world.agents.states
