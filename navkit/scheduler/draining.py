"""Running resumable work to its end, for a blocking call."""

from concurrent.futures import Future, wait
from typing import Protocol, TypeVar

from navkit.scheduler.budget import Budget

WORK_PER_SLICE = 200_000  # Ctrl-C gets through between slices
SECONDS_PER_WAIT = 0.05  # and between waits, since not every signal wakes a waiting thread

Result = TypeVar("Result")


class Resumable(Protocol):
    def run(self, budget: Budget) -> bool: ...


def finish(work: Resumable) -> None:
    while not work.run(Budget(WORK_PER_SLICE)):
        pass


def result_of(future: Future[Result]) -> Result:
    while not future.done():
        wait([future], SECONDS_PER_WAIT)
    return future.result()
