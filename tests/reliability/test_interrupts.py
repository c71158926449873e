"""Ctrl-C at any moment of a blocking call leaves everything usable."""

import signal
import sys
import threading

import numpy as np
import pytest

from tests.reliability.effort import seeds
from tests.reliability.long_calls import Scene, long_calls

SIDE = 60
MOMENTS = 3  # in each call
PACKAGES = ("navkit", "numpy")  # a kernel may call NumPy's Python code
# Python drops an exception that is raised in a finaliser, or while a generator is closed.
DEAF_FUNCTIONS = ("<genexpr>", "remove", "_remove")


@pytest.fixture(autouse=True)
def usual_handler():
    """A process that runs in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


class Trap:
    """Python hears a signal when a function begins or returns. This presses Ctrl-C at one."""

    def __init__(self, moment=-1):
        self.moment, self.count = moment, 0

    def __call__(self, frame, event, argument):
        is_begun = event == "call" and frame.f_code.co_name not in DEAF_FUNCTIONS
        is_ours = frame.f_globals.get("__name__", "").startswith(PACKAGES)
        if is_ours and (is_begun or event == "c_return"):
            self.count += 1
            if self.count == self.moment:
                signal.raise_signal(signal.SIGINT)

    def run(self, call):
        sys.setprofile(self)
        try:
            return call()
        finally:
            sys.setprofile(None)


def tidy(scene, kind):
    """An edit that was interrupted has been made either whole or not at all."""
    map = scene.grid if kind == "elsewhere" else getattr(scene, kind)
    for part in (*map.obstacles, *map.areas):
        part.remove()
    return map


@seeds(1)
@pytest.mark.parametrize("kind", ["mesh", "grid", "elsewhere"])
def test_between_any_two_steps(kind, seed):
    rng, calm, scene = np.random.default_rng(seed), Scene(SIDE), Scene(SIDE)
    calls = long_calls(scene, kind)
    for name, call in long_calls(calm, kind).items():
        counter = Trap()
        wanted = counter.run(call)
        for moment in np.sort(rng.integers(1, counter.count + 1, MOMENTS)):
            print(name, moment)
            try:
                Trap(moment).run(calls[name])
            except KeyboardInterrupt:
                assert scene.probe(tidy(scene, kind)) == pytest.approx(calm.probe(tidy(calm, kind)))
        if name != "restore":  # the checksum counts the ids that have been given out
            np.testing.assert_allclose(calls[name](), wanted, atol=1e-6)


def interrupted(call):
    """By a real signal, a moment after it begins."""
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    try:
        timer.start()
        call()
    finally:
        timer.cancel()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("kind", ["mesh", "grid"])
def test_a_signal_stops_a_batch_that_would_take_minutes(kind, workers):
    scene = Scene(300)
    map, (start, goal) = getattr(scene, kind), np.array(scene.ends)[:, None].repeat(200_000, 1)
    wanted, algorithm = scene.probe(map), {"mesh": "exact", "grid": "dijkstra"}[kind]
    with pytest.raises(KeyboardInterrupt):
        interrupted(lambda: map.find_paths(start, goal, workers=workers, algorithm=algorithm))
    map.add_obstacle(scene.floor).remove()
    assert scene.probe(map) == pytest.approx(wanted)
