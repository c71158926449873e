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


@pytest.fixture
def mesh():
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


WAITS = [unfinished_map]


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
