"""Takes any repeatable work back to an earlier point, by doing it again that far."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import Work

Result = TypeVar("Result")


class Rewindable(Generic[Result]):
    """Its bookmark is what each attempt has spent. Closing the work ends an attempt."""

    def __init__(self, make: Callable[[], Work[Result]]) -> None:
        self._make, self._spent = make, [0]
        self._work: Work[Result] | None = make()  # None until a rollback has been made up for

    def run(self, budget: Budget) -> bool:
        work, before = self._caught_up(), budget.work_unspent
        is_done = work.run(budget)
        self._spent[-1] += before - budget.work_unspent
        return is_done

    def result(self) -> Result:
        return self._caught_up().result()

    @property
    def best_so_far(self) -> Any:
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
        """This waits for the next call, so that a rollback runs none of the game's functions."""
        if self._work is None:
            work = self._make()
            for spent in self._spent:
                work.close()
                if spent > 0:
                    work.run(Budget(spent))
            self._work = work
        return self._work
