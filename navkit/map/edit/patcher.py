"""The interface through which a mesh or a grid follows edits.

The applier changes the shape index and names the bounds of the change. A patcher then makes its
backend agree with the index there: a mesh retriangulates, and a grid rasterises.
"""

from typing import Any, Protocol, TypeAlias

from navkit.map.edit.footprints import Bounds, Placement

Patch: TypeAlias = Any
"""Whatever a patcher needs to undo a change. Only the patcher that made it looks inside."""


class Swapper(Protocol):
    """Anything that can undo and redo a change to a backend."""

    def swap(self, patch: Patch) -> Patch:
        """Undo a change exactly, and return the patch that redoes it."""


class Patcher(Swapper, Protocol):
    """Keeps one backend up to date with the shape index."""

    def update_within(self, bounds: Bounds) -> Patch:
        """Follow a change inside the bounds. Returns the patch, or None if nothing changed."""


Patches = list[tuple[Swapper, Patch]]
"""Each patcher that has followed a change, with the patch that undoes that."""


class MapPatcher(Patcher, Protocol):
    """The patcher of a map's own backend, which also tells the applier how to stage edits."""

    @property
    def frame(self) -> Bounds:
        """The bounds that all ground lies within."""

    def reach(self, placement: Placement) -> Bounds:
        """The bounds of the ground that a shape can change."""

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """Whether laying or lifting the shape is better done in halves."""
