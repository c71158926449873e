"""The undo log of a map's `LinkTable` and `AreaIndex`, for rollbacks.

Those two do not depend on the ground, so their changes are made at once and never queued.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

Swap: TypeAlias = Callable[[Any, Any], Any]
"""Gives a link or an area a new state, and returns its old one. If it fails, nothing changes."""


class PartRevision:
    """One state. Nothing points to an earlier one, so history is freed when no mark holds it."""

    __slots__ = ("later", "step")

    def __init__(self) -> None:
        self.later: PartRevision | None = None  # None for the present state
        self.step: tuple[Swap, object, object] | None = None  # the call that leads here from there


class PartLog:
    """Makes the changes. Its `revision` is the mark of the present state."""

    def __init__(self) -> None:
        self.revision = PartRevision()

    def change(self, swap: Swap, part: object, state: object) -> None:
        self._move_to(PartRevision(), swap, part, state)

    def return_to(self, mark: PartRevision) -> None:
        """Go back to a revision, or forward to one that was left. If it fails, call it again."""
        chain = [mark]
        while (later := chain[-1].later) is not None:
            chain.append(later)
        for revision in reversed(chain):
            if revision.step is not None:
                self._move_to(revision, *revision.step)

    def _move_to(self, revision: PartRevision, swap: Swap, part: object, state: object) -> None:
        self.revision.step = swap, part, swap(part, state)
        self.revision.later, self.revision = revision, revision
        revision.later = revision.step = None
