"""The standard scenes, turned, scaled and moved at random."""

import numpy as np
import pytest

from navkit import NavMesh
from tests import crowds
from tests.crowds import Run, all_arrived

SIDES = np.repeat([1, -1], 100)
# How each is made, when it is over, and in how many seconds at most.
SCENES = {
    "small circle": (lambda seed: crowds.ring(20, 10), lambda run, places: all_arrived(run), 20),
    "large circle": (
        lambda seed: crowds.ring(250, 250 / np.pi),
        lambda run, places: all_arrived(run),
        159,
    ),
    "door": (crowds.door, lambda run, places: (places.real > 0).all(), 70),
    "counterflow": (crowds.counterflow, lambda run, places: (places.real * SIDES > 35).all(), 95),
    "one point": (
        crowds.one_point,
        lambda run, places: all_arrived(run) and np.abs(places).max() < 10,
        40,
    ),
}


def play(name, seed, dt):
    """Returns the run, and whether it ended in time."""
    make, is_over, limit = SCENES[name]
    plain, rng = make(seed), np.random.default_rng(seed)
    size = 10 ** rng.uniform(-2, 2)
    turn, shift = size * np.exp(1j * rng.uniform(0, 7)), size * complex(*rng.uniform(-1e3, 1e3, 2))

    def placed(points):
        return (np.array(points, float).view(complex) * turn + shift).view(float)

    mesh = NavMesh.from_triangles(placed(plain.mesh.vertices), plain.mesh.faces)
    run = Run(
        mesh, placed(plain.starts), placed(plain.goals), plain.radius * size, plain.speed * size, dt
    )
    return run, run.until(lambda run: is_over(run, (run.trail[-1] @ (1, 1j) - shift) / turn), limit)


@pytest.mark.parametrize(("seed", "dt"), [(2, 0.1), (3, 1 / 60)])
@pytest.mark.parametrize("name", SCENES)
def test_scene(name, seed, dt):
    run, is_in_time = play(name, seed, dt)
    assert is_in_time
    steps = np.diff(run.trail, axis=0) / run.radius
    assert ((steps[1:] * steps[:-1]).sum(axis=2) < -(0.05**2)).mean() < 0.005  # no shaking
    run.trail, run.dt = run.trail[:: round(0.1 / dt)], 0.1
    run.check()
