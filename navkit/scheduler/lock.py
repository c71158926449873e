"""The lock that lets one thread at a time use a map and the worlds on it.

A map, its worlds and their handles all share one `MapLock`. It is compiled, so the GIL guards its
counts and Ctrl-C cannot land between two changes to them.
"""

import functools
import inspect
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from navkit.errors import NavkitError
from navkit.native import (
    Bool,
    Readable,
    check_signals,
    f64,
    i32,
    kernel,
    perf_counter,
    thread_id,
    u64,
)

POLLING_SECONDS = 1e-4  # between looks at whether the readers have finished
# On Windows no signal wakes a thread that waits for a lock, so it looks for Ctrl-C this often.
SECONDS_PER_WAIT = 0.05
NO_THREAD = 0

ALL_LOCKS: "weakref.WeakSet[Any]" = weakref.WeakSet()
Class = TypeVar("Class", bound=type)
Result = TypeVar("Result")


@kernel
class MapLock:
    """A reentrant lock that threads get in the order in which they asked."""

    holder: u64  # the id of the thread that holds it; NO_THREAD if none does
    depth: i32  # how many times that thread has acquired it
    readers: i32  # how many batches of searches are running without it
    # Each waiting thread's id, and a lock to wake it.
    waiting: Readable[list[tuple[int, threading.Lock]]]
    is_timed: Bool  # whether it adds up how long it is held
    seconds_held: f64
    held_since: f64  # on `time.perf_counter`; 0 if this time does not count
    __weakref__: Any

    def __init__(self) -> None:
        self.waiting = []
        ALL_LOCKS.add(self)

    @kernel(inline=True, gil=True)
    def acquire(self) -> None:
        if self.depth == 0:
            self.holder, self.depth = thread_id(), 1
            self.held_since = perf_counter() if self.is_timed else 0.0
        elif self.holder == thread_id():
            self.depth += 1
        else:
            self._wait()

    @kernel(inline=True, gil=True)
    def release(self) -> None:
        if self.holder != thread_id():  # Ctrl-C has ended a wait to get it back
            return
        self.depth -= 1
        if self.depth == 0 and self.held_since > 0:
            self.seconds_held += perf_counter() - self.held_since
            self.held_since = 0
        if self.depth == 0 and self.waiting:
            (self.holder, alarm), self.depth = self.waiting.pop(0), 1
            alarm.release()
        elif self.depth == 0:
            self.holder = NO_THREAD

    @kernel(gil=True)
    def _wait(self) -> None:
        if self.holder == NO_THREAD:
            raise NavkitError(
                "the process forked while another thread was using this map, "
                "so its copy here may be half changed; fork while the map is idle"
            )
        alarm = threading.Lock()
        alarm.acquire()
        place = thread_id(), alarm
        self.waiting.append(place)
        try:
            if self.depth == 0:  # a finaliser has let the holder run meanwhile
                self.waiting.remove(place)
                self.acquire()
            else:
                while not alarm.acquire(timeout=SECONDS_PER_WAIT):
                    check_signals()
        except BaseException:
            if place in self.waiting:
                self.waiting.remove(place)
            self.release()
            raise

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.release()

    def take_seconds(self, is_timed: Bool) -> float:
        """Return how long earlier calls have held it since this was last asked, if it was timed."""
        seconds = self.seconds_held
        self.is_timed, self.seconds_held, self.held_since = is_timed, 0, 0
        return seconds

    def run_as_reader(self, reading: Callable[[], Result]) -> Result:
        """Release the lock while `reading()` runs, and return its result.

        Meanwhile other threads may do anything but change the backend.
        """
        self.readers += 1
        self.release()
        try:
            return reading()
        finally:
            self.readers -= 1
            self.acquire()

    def wait_for_readers(self) -> None:
        """Wait until no batch is reading. The holder calls this before it changes the backend."""
        while self.readers > 0:
            time.sleep(POLLING_SECONDS)
            check_signals()

    def forget_other_threads(self) -> None:
        """If one of them is the holder, the lock stays taken, and asking for it raises."""
        self.waiting, self.readers = [], 0
        if self.holder != thread_id():
            self.holder = NO_THREAD


def _after_fork() -> None:
    """The child has only the thread that forked."""
    for lock in ALL_LOCKS:
        lock.forget_other_threads()


if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork)


def synchronized(kind: Class) -> Class:
    """Make a class's public methods and properties hold `self._lock`.

    A method that names `_lock` itself is left as it is: a plain `with` is a little quicker.
    """
    for name, member in list(vars(kind).items()):
        if name == "__reduce__" or not name.startswith("_"):
            setattr(kind, name, _synchronized_member(member))
    return kind


def _synchronized_member(member: object) -> Any:
    if isinstance(member, property):
        getter, setter = _synchronized_member(member.fget), _synchronized_member(member.fset)
        return property(getter, setter, doc=member.__doc__)
    if inspect.isfunction(member) and "_lock" not in member.__code__.co_names:
        return locked(member)
    return member


def locked(method: Callable[..., Result]) -> Callable[..., Result]:
    """Wrap a method so that it holds its object's `_lock`."""

    def call(self: Any, *arguments: object, **options: object) -> Result:
        lock: MapLock = self._lock
        lock.acquire()
        try:
            return method(self, *arguments, **options)
        finally:
            lock.release()

    return functools.update_wrapper(call, method)
