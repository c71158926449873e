"""`Map.prepare` as work that can pause, on any kind of map.

A mesh builds hub labels, and a grid builds subgoals, landmarks and labels. This module only drives
that work, for the blocking call, `World.request_prepare` and `request_map` alike.
"""

from typing import TYPE_CHECKING, Any

from navkit.scheduler.budget import Budget
from navkit.scheduler.jobs import finish

if TYPE_CHECKING:
    from navkit.map.map import Map

ENDED_BY_AN_EDIT = -1


class PrepareRequest:
    """Runs a map's precomputation.

    Whenever the work hands the map new tables, that counts as an edit: searches under way start
    over.
    """

    def __init__(self, map: "Map") -> None:
        self._map = map
        self._work: Any = None
        self._spent = self._version = 0
        self._is_done = False
        self.progress = 0.0

    def run(self, budget: Budget) -> bool:
        map = self._map
        if self._work is None:
            self._begin()
        if self._is_done or self._is_ended():
            return True
        before, unspent = map._speedups(), budget.work_unspent
        self._is_done = bool(self._work.run(budget))
        self._spent += unspent - budget.work_unspent
        self.progress = max(self.progress, self._work.progress)
        if map._speedups() != before:
            map._backend.note_change()
            self._begin()  # what is left now follows from the map alone
        return self._is_done

    def result(self) -> None:
        finish(self)

    def close(self) -> None:
        """Do nothing: it borrows no scratch space, so it keeps its progress."""

    def bookmark(self) -> int | None:
        """The work that it has done; None if it has not begun."""
        if self._work is None:
            return None
        if not self._map._edits_undo_preparing and self._map._backend.is_prepared():
            return 0  # another call has got there first, so there is nothing to do again
        return ENDED_BY_AN_EDIT if self._is_ended() else self._spent

    def return_to(self, bookmark: int | None) -> None:
        """Going back means starting over."""
        is_in_step = not (self._is_done or self._map._edits_undo_preparing)
        if is_in_step and bookmark == self.bookmark():
            return
        self._work, self._is_done, self.progress = None, False, 0.0
        if bookmark is not None:
            self._begin()
            if bookmark == ENDED_BY_AN_EDIT:
                self._version = -1
            elif bookmark > 0:
                self.run(Budget(bookmark))

    def _begin(self) -> None:
        self._work, self._spent = self._map._preparation(), 0
        self._version = self._map._backend.version

    def _is_ended(self) -> bool:
        return self._map._edits_undo_preparing and self._version != self._map._backend.version
