"""Running resumable work to its end, for a blocking call."""

from typing import Protocol

from navkit._kernels import Budget

WORK_PER_SLICE = 200_000  # Ctrl-C gets through between slices


class Resumable(Protocol):
    def run(self, budget: Budget) -> bool: ...


def finish(work: Resumable) -> None:
    while not work.run(Budget(WORK_PER_SLICE)):
        pass
