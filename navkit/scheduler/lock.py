"""Lets one thread at a time use a map and the worlds on it.

It is compiled, so that the GIL guards its counts and Ctrl-C cannot land between them.
"""

import functools
import threading
import time
from typing import Any

from navkit.native import Readable, i32, kernel, thread_id, u64

POLLING_SECONDS = 1e-4


@kernel
class MapLock:
    """A lock that its holder may take again. Threads get it in the order in which they asked."""

    holder: u64
    depth: i32
    readers: i32  # batches of searches, which go on without it
    waiting: Readable[list[Any]]  # each thread, with a lock to wake it

    def __init__(self) -> None:
        self.waiting = []

    @kernel(inline=True, gil=True)
    def acquire(self) -> None:
        if self.depth == 0:
            self.holder, self.depth = thread_id(), 1
        elif self.holder == thread_id():
            self.depth += 1
        else:
            self._wait()

    @kernel(inline=True, gil=True)
    def release(self) -> None:
        if self.holder != thread_id():  # Ctrl-C has ended a wait to get it back
            return
        self.depth -= 1
        if self.depth == 0 and self.waiting:
            (self.holder, alarm), self.depth = self.waiting.pop(0), 1
            alarm.release()
        elif self.depth == 0:
            self.holder = 0

    @kernel(gil=True)
    def _wait(self) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        place = thread_id(), alarm
        self.waiting.append(place)
        try:
            if self.depth == 0:  # a finaliser has let the holder run meanwhile
                self.waiting.remove(place)
                self.acquire()
            else:
                alarm.acquire()
        except BaseException:
            if place in self.waiting:
                self.waiting.remove(place)
            self.release()
            raise

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        self.release()

    def run_as_reader(self, reading: Any) -> Any:
        """Returns `reading()`. Meanwhile other threads may do anything but change the ground."""
        self.readers += 1
        self.release()
        try:
            return reading()
        finally:
            self.readers -= 1
            self.acquire()

    def wait_for_readers(self) -> None:
        """The holder calls this before it changes the ground."""
        while self.readers > 0:
            time.sleep(POLLING_SECONDS)


def locked(method: Any) -> Any:
    """The method, holding its object's `_lock`."""

    def call(self: Any, *arguments: Any, **options: Any) -> Any:
        lock: MapLock = self._lock
        lock.acquire()
        try:
            return method(self, *arguments, **options)
        finally:
            lock.release()

    return functools.update_wrapper(call, method)
