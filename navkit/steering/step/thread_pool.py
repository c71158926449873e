"""Threads that take a shift each through the phases of a step."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cython

from navkit.native import i32, i64, kernel, perf_counter

# Waking a thread takes as long as a phase can, so they wait for each other without sleeping.
LONGEST_SPIN = 2e-3  # in seconds
SPIN = 2e-6


@kernel(gil=True)
def wait_for(lock: Any) -> None:
    give_up = perf_counter() + LONGEST_SPIN
    while not lock.acquire(False):
        now = perf_counter()
        if now > give_up:
            lock.acquire()
            return
        with cython.nogil:
            while perf_counter() < now + SPIN:
                pass


class StepThread:
    """One helper thread, for one step."""

    def __init__(self, executor: ThreadPoolExecutor) -> None:
        self.task: Any = None
        self.error: BaseException | None = None
        self.given, self.done = threading.Lock(), threading.Lock()
        self.given.acquire()
        self.done.acquire()
        executor.submit(self._serve)

    def _serve(self) -> None:
        wait_for(self.given)
        while (task := self.task) is not None:
            try:
                task[0](task[1])
            except BaseException as error:
                self.error = error
            self.done.release()
            wait_for(self.given)

    def give(self, task: Any) -> None:
        """A function and its argument; None sends it home."""
        self.task = task
        if self.given.locked():
            self.given.release()


@kernel
class StepThreadPool:
    helpers: i32
    executor: Any
    process: i64  # that the executor was made in. The child of a fork lacks its threads
    threads: list[Any]

    def __init__(self, helpers: i32) -> None:
        self.helpers, self.threads = helpers, []

    @kernel(gil=True)
    def start_threads(self, count: i32) -> None:
        while len(self.threads) < count:
            if self.process != os.getpid():
                self.executor = ThreadPoolExecutor(self.helpers, "navkit")
                self.process = os.getpid()
            self.threads.append(StepThread(self.executor))

    @kernel(gil=True)
    def run(self, phase: Any, chunks: list[Any]) -> None:
        """The caller's own thread takes the first shift."""
        self.start_threads(len(chunks) - 1)
        for index in range(1, len(chunks)):
            self.threads[index - 1].give((phase, chunks[index]))
        try:
            phase(chunks[0])
        finally:
            for index in range(1, len(chunks)):
                wait_for(self.threads[index - 1].done)
        for thread in self.threads:
            if thread.error is not None:
                raise thread.error

    @kernel(gil=True)
    def release_threads(self) -> None:
        while self.threads:
            self.threads.pop().give(None)
