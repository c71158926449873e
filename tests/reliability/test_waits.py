"""A call that waits for another thread hears Ctrl-C, and does not hang in the child of a fork."""

import _thread
import contextlib
import multiprocessing
import os
import signal
import threading

import pytest

import navkit

PATIENCE = 60  # seconds, after which a wait counts as a hang

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


def open_ground():
    return navkit.NavMesh.from_polygons(navkit.rect(0, 0, 100, 100))


@contextlib.contextmanager
def unfinished_map():
    """Gives a call that has to wait, and an event that is set once it no longer has to."""
    released = threading.Event()

    def make():
        released.wait(PATIENCE)
        released.set()
        return navkit.Grid([[1]])

    try:
        yield navkit.request_map(make).result, released
    finally:
        released.set()


@contextlib.contextmanager
def busy_map():
    """The same, with a thread that stays in a callback, and so holds the map's lock."""
    entered, released = threading.Event(), threading.Event()

    def linger(job):
        entered.set()
        released.wait(PATIENCE)
        released.set()

    world = navkit.World(open_ground())
    world.request_path((1, 1), (9, 9), on_done=linger)
    threading.Thread(target=world.tick, kwargs={"work": 1000, "dt": 0.1}).start()
    assert entered.wait(PATIENCE)
    try:
        yield lambda: world.map.find_path((1, 1), (9, 9)), released
    finally:
        released.set()


WAITS = [unfinished_map, busy_map]


@pytest.mark.parametrize("situation", WAITS)
def test_a_wait_hears_a_ctrl_c_that_does_not_wake_it(situation):
    """On Windows no signal ends a wait for a lock. `interrupt_main` does the same everywhere."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with situation() as (wait, released):
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                threading.Timer(0.2, _thread.interrupt_main).start()
                wait()
            assert not released.is_set()
        assert wait()
    finally:
        signal.signal(signal.SIGINT, before)


def in_a_fork(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0


@forks
@pytest.mark.parametrize("situation", WAITS)
def test_the_child_of_a_fork_does_not_wait_for_a_thread_that_it_lacks(situation):
    def check():
        with pytest.raises(navkit.NavkitError, match="forked"):
            wait()

    with situation() as (wait, _):
        in_a_fork(check)
    assert wait()


@forks
def test_a_world_with_workers_goes_on_alike_in_the_child_of_a_fork():
    world = navkit.World(open_ground(), workers=2)
    places = world.map.random_points(3000, radius=0.4, seed=0)
    world.add_agents(places, radius=0.4, max_speed=3).move_to((20, 20))

    def play(world):
        for _ in range(3):
            world.tick(work=100_000, dt=0.02)
        return world.checksum()

    def check():
        assert play(world) == wanted

    play(world)
    wanted = play(navkit.World.restore(world.snapshot()))
    in_a_fork(check)


@forks
def test_the_child_of_a_fork_does_not_wait_for_the_parents_batch_of_searches():
    mesh, entered, released = open_ground(), threading.Event(), threading.Event()

    def search_at_length():
        with mesh._lock:
            mesh._lock.run_as_reader(lambda: (entered.set(), released.wait()))

    threading.Thread(target=search_at_length).start()
    try:
        assert entered.wait(PATIENCE)
        in_a_fork(lambda: mesh.add_obstacle(navkit.rect(4, 4, 1, 1)))
    finally:
        released.set()
