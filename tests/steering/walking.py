"""Small worlds, and running them."""

import numpy as np

from navkit import AgentState, NavMesh, World
from tests.shapes import R

BODY = {"radius": 0.5, "max_speed": 1}
OPEN = R(-50, -50, 50, 50)


def open_world(*obstacles, **options):
    return World(NavMesh.from_polygons(OPEN, obstacles), **options)


def watch(world, seconds, read=lambda: 0, dt=0.05):
    """What `read` gives after each step."""
    readings = []
    for _ in range(round(seconds / dt)):
        world.tick(work=10**5, dt=dt)
        readings.append(read())
    return np.array(readings)


def has_arrived(group):
    return (group.states == AgentState.ARRIVED).all()


def lattice(columns, rows, corner, pitch=1.5):
    return corner + pitch * np.column_stack(np.divmod(np.arange(columns * rows), rows))
