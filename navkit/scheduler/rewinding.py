"""Rolling back a search of the game's own graph or puzzle, by running it again from its start.

Such a search holds the game's objects, so its state cannot be copied. But it repeats exactly, so
the work that it has had is all that a checkpoint needs.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import Work

Result = TypeVar("Result")


class Rewindable(Generic[Result]):
    """Wraps a job's work, and counts what is spent on it. `make` returns that work afresh.

    The scheduler may close work to free its memory, after which it starts another attempt. Some
    work keeps a result from earlier attempts, so the bookmark lists what each one was given.
    """

    def __init__(self, make: Callable[[], Work[Result]]) -> None:
        self._make, self._spent = make, [0]
        self._work: Work[Result] | None = make()  # None after a rollback, until it is next needed

    def run(self, budget: Budget) -> bool:
        work, before = self._caught_up(), budget.work_unspent
        is_done = work.run(budget)
        self._spent[-1] += before - budget.work_unspent
        return is_done

    def result(self) -> Result:
        return self._caught_up().result()

    @property
    def best_so_far(self) -> Result | None:
        return getattr(self._caught_up(), "best_so_far", None)

    def close(self) -> None:
        self._spent.append(0)
        if self._work is not None:
            self._work.close()

    def bookmark(self) -> tuple[int, ...]:
        return tuple(self._spent)

    def return_to(self, bookmark: tuple[int, ...]) -> None:
        if bookmark != self.bookmark():
            self.close()
            self._work, self._spent = None, list(bookmark)

    def _caught_up(self) -> Work[Result]:
        """The work is run again only now, so that a rollback calls none of the game's code."""
        if self._work is None:
            work = self._make()
            for spent in self._spent:
                work.close()
                if spent > 0:
                    work.run(Budget(spent))
            self._work = work
        return self._work
