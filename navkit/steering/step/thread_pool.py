"""The threads that run the chunks of a step, one phase at a time.

Waking a sleeping thread can take as long as a whole phase. So the threads are woken once for each
step, and spin while they wait for each other between its phases.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import cython

from navkit.native import i32, i64, kernel, perf_counter
from navkit.steering.step.chunk import Chunk

MAX_SPIN = 2e-3  # in seconds: after this long, a waiting thread sleeps after all
SPIN = 2e-6  # in seconds: how long it spins, without the GIL, between tries


Phase: TypeAlias = Callable[[Chunk], None]


@kernel(gil=True)
def wait_for(lock: threading.Lock) -> None:
    """Acquire the lock, spinning at first."""
    give_up = perf_counter() + MAX_SPIN
    while not lock.acquire(False):
        now = perf_counter()
        if now > give_up:
            lock.acquire()
            return
        with cython.nogil:
            while perf_counter() < now + SPIN:
                pass


class StepThread:
    """A helper thread, for the length of one step. Its two locks serve as signals."""

    def __init__(self, executor: ThreadPoolExecutor) -> None:
        self.task: tuple[Phase, Chunk] | None = None
        self.error: BaseException | None = None
        self.given, self.done = threading.Lock(), threading.Lock()
        self.given.acquire()
        self.done.acquire()
        executor.submit(self._serve)

    def _serve(self) -> None:
        wait_for(self.given)
        while (task := self.task) is not None:
            try:
                phase, chunk = task
                phase(chunk)
            except BaseException as error:
                self.error = error
            self.done.release()
            wait_for(self.given)

    def give(self, task: tuple[Phase, Chunk] | None) -> None:
        """Hand over a phase and the chunk to run it on, or None to end the thread's step."""
        self.task = task
        if self.given.locked():
            self.given.release()


@kernel
class StepThreadPool:
    """Runs a phase on all chunks at once, and waits until all have finished."""

    helpers: i32  # the most threads to use besides the caller's
    executor: ThreadPoolExecutor  # keeps the threads between steps; made when first needed
    process: i64  # the id of the process that made it: a fork's child lacks its threads
    threads: list[StepThread]  # those that are awake for this step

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
    def run(self, phase: Phase, chunks: list[Chunk]) -> None:
        """Run `phase` on each chunk. The caller's own thread takes the first."""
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
