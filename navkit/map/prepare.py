"""`Map.prepare` as work that can pause, on any kind of map.

A mesh builds hub labels, and a grid builds subgoals, landmarks and labels. This module only drives
that work, for the blocking call, `World.request_prepare` and `request_map` alike.
"""

from typing import Protocol

from navkit.map.backend import Backend, PrecomputationRunner
from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import finish

ENDED_BY_AN_EDIT = -1  # as a bookmark


class Precomputing(Protocol):
    """The precomputation of one kind of map."""

    @property
    def progress(self) -> float:
        """The share that is done, from 0 to 1."""

    def run(self, budget: Budget) -> bool: ...


class Preparable(Protocol):
    """What this module needs of a `Map`."""

    _backend: Backend
    _edits_undo_preparing: bool

    def _speedups(self) -> object: ...

    def _preparation(self) -> Precomputing: ...


class PrepareRequest:
    """Runs a map's precomputation.

    Whenever the work hands the map new tables, that counts as an edit: searches under way start
    over.
    """

    def __init__(self, map: Preparable) -> None:
        self._map = map
        self._work: Precomputing | None = None  # None until it first runs
        self._finished: Precomputing | None = None  # the work that last gave the map tables
        self._spent = 0  # units of work since `_work` began
        self._version = 0  # of the map when it began
        self._is_done = False
        self.progress = 0.0

    def run(self, budget: Budget) -> bool:
        map, work = self._map, self._work or self._begin()
        if self._is_done or self._is_ended():
            return True
        before, unspent = map._speedups(), budget.work_unspent
        self._is_done = work.run(budget)
        self._spent += unspent - budget.work_unspent
        self.progress = max(self.progress, work.progress)
        if map._speedups() != before:
            map._backend.note_change()
            self._finished = work
            self._begin()  # what is left now follows from the map alone
        return self._is_done

    def result(self) -> None:
        finish(self)

    def close(self) -> None:
        """Do nothing: it borrows no scratch space, so it keeps its progress."""

    def bookmark(self) -> int | None:
        """The units of work done, ENDED_BY_AN_EDIT, or None if it has not begun."""
        if self._work is None:
            return None
        if not self._map._edits_undo_preparing and self._map._backend.is_prepared():
            return 0  # another call has got there first, so there is nothing to do again
        return ENDED_BY_AN_EDIT if self._is_ended() else self._spent

    def return_to(self, bookmark: int | None) -> None:
        """Go back to a bookmark, if need be by starting over and doing that much work again."""
        is_in_step = not (self._is_done or self._map._edits_undo_preparing)
        if is_in_step and bookmark == self.bookmark():
            return
        kept = self._finished or self._work
        self._work, self._finished, self._is_done, self.progress = None, None, False, 0.0
        if bookmark and isinstance(kept, PrecomputationRunner) and self._rewind(kept, bookmark):
            return
        if bookmark is not None:
            self._begin()
            if bookmark == ENDED_BY_AN_EDIT:
                self._version = -1
            elif bookmark > 0:
                self.run(Budget(bookmark))

    def _rewind(self, work: PrecomputationRunner, spent: int) -> bool:
        if self._map._edits_undo_preparing or not work.rewind(spent):
            return False
        self._work, self._spent = work, spent
        return True

    def _begin(self) -> Precomputing:
        self._work, self._spent = self._map._preparation(), 0
        self._version = self._map._backend.version
        return self._work

    def _is_ended(self) -> bool:
        """Whether an edit has made the work useless, as it does on a grid."""
        return self._map._edits_undo_preparing and self._version != self._map._backend.version
