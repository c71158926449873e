"""Keeps a map whole when a change to it fails half way, as one does if memory runs out.

Inside `Journal.atomic`, whatever is about to write to the map first notes how to take that back.
Taking it back may need memory too. If that fails as well, the notes stay, and the backend is
flagged as if edits were queued. So the next call that reads the map finishes the repair first, or
raises in its turn.
"""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from navkit.map.backend import Backend

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")
Action = Callable[[], object]
Call = tuple[Callable[..., object], tuple[object, ...]]  # a function and its arguments


class Journal:
    """What must be done before the map is read again. Between calls, that is usually nothing."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.needs_repair = False  # whether `repair` has failed, and must be called again
        self._is_open = False  # whether notes are being taken
        self._undoing: list[Call] = []  # to be run from last to first
        self._tidying: list[Action] = []  # to be run after those
        self._owed: list[Action] = []  # what `insist` has yet to finish, oldest first

    def note(self, undo: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
        """If the change fails, call this to take back the write that comes next."""
        if self._is_open:
            self._undoing.append((undo, arguments))

    def note_attributes(self, owner: object, *names: str) -> None:
        """If the change fails, give these attributes their present values again."""
        for name in names:
            self.note(setattr, owner, name, getattr(owner, name))

    def note_tidying(self, tidy: Action) -> None:
        """If the change fails, call this once all its writes have been taken back."""
        if self._is_open:
            self._tidying.append(tidy)

    def atomic(
        self, change: Callable[..., Result], arguments: tuple[object, ...], tidy: Action
    ) -> Result:
        """Make a change whole, or else take it back and call `tidy`. Such calls do not nest."""
        self._is_open = True
        self._tidying.append(tidy)
        try:
            result = change(*arguments)
        except BaseException:
            self.repair()
            raise
        self._is_open = False
        self._undoing.clear()
        self._tidying.clear()
        return result

    def insist(self, action: Action) -> None:
        """Run an action now and, if it fails, again from its start before the map is next read."""
        self._owed.append(action)
        self.repair()

    def repair(self) -> None:
        """Take back a change that has failed, and finish what is owed."""
        owed, self._owed = self._owed, []  # an action may itself insist on something
        self.needs_repair = False
        try:
            if self._undoing or self._tidying:
                self._take_back()
            while owed:
                owed[0]()
                del owed[0]
        except BaseException:
            self.needs_repair = True
            self._backend.has_queued_edits = self._backend.has_unseen_edits = True
            self._owed += owed
            raise

    def _take_back(self) -> None:
        """Undoing takes notes too. If it fails, the next attempt starts by taking those back."""
        self._is_open = True
        try:
            while count := len(self._undoing):
                undo, arguments = self._undoing[-1]
                undo(*arguments)
                del self._undoing[count - 1 :]
        finally:
            self._is_open = False
        while self._tidying:
            self._tidying[-1]()
            self._tidying.pop()


def journal_of(backend: Backend) -> Journal:
    """The journal of the map that a backend belongs to."""
    terrain = backend.own().terrain()
    assert terrain is not None, "the map is gone"
    return terrain.journal
