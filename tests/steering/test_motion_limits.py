"""Braking for bends, and headings that turn smoothly."""

import numpy as np
import pytest
import shapely

from navkit import AgentState, Grid, NavMesh, World
from tests.steering.walking import open_world, watch

START, GOAL = (5.5, 17.5), (45.5, 36.5)


def hairpins(kind):
    cells = np.ones((60, 100), bool)
    cells[20:24, :50] = cells[30:33, 20:] = False
    return Grid(cells) if kind == "grid" else NavMesh.from_grid(Grid(cells))


def drive(kind, by_field, dt, **limits):
    """The trail of a fast agent, until it arrives."""
    world = World(hairpins(kind))
    # A group this large takes a field. The others are then taken out of the way.
    count = 32 if by_field else 1
    group = world.add_agents([START] * count, radius=0.5, max_speed=7, **limits)
    group.move_to(GOAL)
    group[1:].remove()
    car = group[0]
    world.tick(work=10**5, dt=dt)
    assert (car.field is not None) == by_field
    trail = watch(world, 40, lambda: (*car.position, car.state == AgentState.ARRIVED), dt)
    assert trail[-1, 2]
    return trail[trail[:, 2] == 0, :2]


@pytest.mark.parametrize("kind", ["grid", "mesh"])
@pytest.mark.parametrize("by_field", [False, True], ids=["path", "field"])
@pytest.mark.parametrize(("dt", "acceleration"), [(1 / 60, 8), (0.1, 8), (0.05, 3)])
def test_an_agent_brakes_for_bends(kind, by_field, dt, acceleration):
    ideal = drive(kind, by_field, dt)
    trail = drive(kind, by_field, dt, max_acceleration=acceleration)
    assert shapely.distance(shapely.LineString(ideal), shapely.points(trail)).max() < 1.25
    stop_and_go = 7 / acceleration
    assert (len(trail) - len(ideal)) * dt < 5 * stop_and_go  # at both ends, and four corners


def test_an_agent_does_not_brake_for_a_slight_bend():
    world = open_world(shapely.Polygon([(0, 1), (-5, -20), (5, -20)]))
    car = world.add_agent((-45, 0), radius=0.5, max_speed=7, max_acceleration=8)
    car.move_to((45, 0))
    speeds = watch(world, 11, lambda: np.hypot(*car.velocity))
    assert speeds[30:].min() > 6.8


@pytest.mark.parametrize("limits", [{}, {"max_acceleration": 200}])
@pytest.mark.parametrize("degrees", [90, 150, 170, 180])
def test_the_heading_never_snaps(degrees, limits):
    world = open_world()
    unit = world.add_agent((0, 0), radius=1, max_speed=12, **limits)
    unit.move_to((45, 0))
    watch(world, 0.5, dt=1 / 60)
    direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    unit.move_to(unit.position + 40 * direction)
    headings = np.vstack([unit.heading, watch(world, 1, lambda: unit.heading, 1 / 60)])
    assert (headings[1:] * headings[:-1]).sum(axis=1).min() > np.cos(np.radians(20))
    assert headings[-1] == pytest.approx(direction, abs=0.05)
