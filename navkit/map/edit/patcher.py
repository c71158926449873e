"""What a kind of map does for the edits that are made to it."""

from typing import Any, Protocol

from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.saving.archive import Document


class Patcher(Protocol):
    """A patch is whatever it needs to undo a change."""

    def update_within(self, bounds: Bounds) -> Any:
        """Follow a change inside the bounds. Returns the patch, or None if nothing changed."""

    def swap(self, patch: Any) -> Any:
        """Undo exactly, and return the patch that undoes that."""


class SavedPatcher(Patcher, Protocol):
    def describe(self) -> Document: ...


class MapPatcher(Patcher, Protocol):
    """It makes a map's own ground agree with the imprints."""

    @property
    def frame(self) -> Bounds:
        """No ground is outside this."""

    def reach(self, placement: Placement) -> Bounds:
        """The bounds of the ground that a shape can change."""

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """Whether laying or lifting it is better done in halves."""
