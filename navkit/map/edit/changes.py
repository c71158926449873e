"""Tells each world of a map where the map has changed, so that its agents can replan."""

import weakref

from navkit.geometry.scalars import LARGEST_NUMBER
from navkit.map.edit.footprints import Bounds, bounds_round
from navkit.map.records import CLOSES, OPENS

MapChange = tuple[Bounds, int]
"""The bounds of an edit, and whether it `CLOSES` ground, `OPENS` ground or both."""

EVERYWHERE = (-LARGEST_NUMBER, -LARGEST_NUMBER, LARGEST_NUMBER, LARGEST_NUMBER)
ANY_EFFECT = CLOSES | OPENS
# A world that has more changes than this to catch up with gets them merged into one.
MAX_CHANGES = 64


class ChangeListener:
    """The changes that one world has yet to follow.

    Nothing is called back. The world's `PathInvalidator` holds the same list, and empties it when
    `AgentPool.follow_map` next runs.
    """

    def __init__(self) -> None:
        self.changes: list[MapChange] = []

    def tell(self, bounds: Bounds, effects: int) -> None:
        if len(self.changes) >= MAX_CHANGES:
            for earlier, its_effects in self.changes:
                bounds, effects = bounds_round(bounds, earlier), effects | its_effects
            self.changes.clear()
        self.changes.append((bounds, effects))


class ChangeListeners:
    """The listeners of one map. They are held weakly, so that a map keeps no world alive."""

    def __init__(self) -> None:
        self._references: list[weakref.ref[ChangeListener]] = []

    def new_listener(self) -> ChangeListener:
        listener = ChangeListener()
        alive = [reference for reference in self._references if reference()]
        self._references = [*alive, weakref.ref(listener)]
        return listener

    def tell(self, bounds: Bounds, effects: int) -> None:
        for reference in self._references:
            if listener := reference():
                listener.tell(bounds, effects)
