"""Makes a map's edits, tells its worlds of them, and can go back to any state that is marked."""

import functools
import time
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely

from navkit._kernels import LARGEST_NUMBER, Ground, Imprints, Queries
from navkit.geometry.axes import plan_of
from navkit.space.areas import Area, Terrain
from navkit.space.footprints import Bounds, Placement, bounds_meet, bounds_round
from navkit.space.gate import Gate
from navkit.space.links import Link
from navkit.space.records import CLOSES, OPENS, PAVED

EVERYWHERE = (-LARGEST_NUMBER, -LARGEST_NUMBER, LARGEST_NUMBER, LARGEST_NUMBER)
ANY_EFFECT = CLOSES | OPENS
# A world that has more changes than this to catch up with takes them for one.
MOST_CHANGES = 64


class Mason(Protocol):
    """What a kind of map does for its editor. A patch is whatever it needs to undo a change."""

    def mend(self, bounds: Bounds) -> Any:
        """Make the ground agree with the imprints, which have changed inside the bounds."""

    def reach(self, placement: Placement) -> Bounds:
        """The bounds of the ground that a shape can change."""

    def swap(self, patch: Any) -> Any:
        """Undo exactly, and return the patch that undoes that."""


class Step(NamedTuple):
    """What one shape, or with no key the map's own cells, were like before a change."""

    key: int | None
    placement: Placement | None
    patch: Any


class Revision:
    """A state of the ground. Each but the present one knows the steps to it from its `later`.

    Nothing leads to an earlier one, so history is kept only while some mark holds it.
    """

    __slots__ = ("__weakref__", "later", "steps")

    def __init__(self) -> None:
        self.later: Revision | None = None
        self.steps: list[Step] = []


class Mark(NamedTuple):
    revision: Revision
    version: int
    last_id: int
    terrain: object
    links: list[Link]
    prepared: object


class Watcher:
    """The changes that one world has yet to follow: bounds, and what may have happened there."""

    def __init__(self) -> None:
        self.changes: list[tuple[Bounds, int]] = []
        self.seconds = 0.0  # that they took to make

    def tell(self, bounds: Bounds, effects: int) -> None:
        if len(self.changes) >= MOST_CHANGES:
            for earlier, its_effects in self.changes:
                bounds, effects = bounds_round(bounds, earlier), effects | its_effects
            self.changes.clear()
        self.changes.append((bounds, effects))


class Editor:
    def __init__(
        self, ground: Ground, terrain: Terrain, queries: Queries, hire: Callable[[Imprints], Mason]
    ) -> None:
        self.ground, self.terrain, self._queries, self._hire = ground, terrain, queries, hire
        self.imprints = Imprints()
        self.placements: dict[int, Placement] = {}
        self.last_id = 0
        self.revision = Revision()
        self._watchers: list[weakref.ref[Watcher]] = []
        self.gate = Gate()

    @functools.cached_property
    def mason(self) -> Mason:
        return self._hire(self.imprints)

    def new_watcher(self) -> Watcher:
        watcher = Watcher()
        self._watchers = [*(known for known in self._watchers if known()), weakref.ref(watcher)]
        return watcher

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def place(self, key: int, placement: Placement | None, *, tells: bool = True) -> None:
        """Add a shape, change it or, with None, take it away. If that fails, nothing changes."""
        began, before = time.perf_counter(), self.placements.get(key)
        lifted = before.bounds if before and before.enabled else None
        laid = placement.bounds if placement and placement.enabled else None
        with self.gate:
            if lifted and laid and not bounds_meet(lifted, laid):
                self.record(self._take_steps(key, (None, lifted), (placement, laid)))
            else:
                both = bounds_round(lifted, laid) if lifted and laid else lifted or laid
                self.record(self._take_steps(key, (placement, both)))
            if lifted or laid:
                self.note_change()
        if not (tells and self.is_watched):
            return
        self.charge(time.perf_counter() - began)
        if before and lifted:
            self.tell(self.mason.reach(before), OPENS)
        if placement and laid:
            self.tell(self.mason.reach(placement), OPENS if placement.kind == PAVED else CLOSES)

    def _take_steps(self, key: int, *stages: tuple[Placement | None, Bounds | None]) -> list[Step]:
        steps: list[Step] = []
        try:
            for placement, bounds in stages:
                steps.append(Step(key, self.set_placement(key, placement), None))
                if bounds:
                    steps[-1] = Step(key, steps[-1].placement, self.mason.mend(bounds))
        except BaseException:
            self._undo(steps)
            raise
        return steps

    def set_placement(self, key: int, placement: Placement | None) -> Placement | None:
        """Leaves the ground to the caller, and returns what it replaces."""
        before = self.placements.pop(key, None)
        if placement is not None:
            self.placements[key] = placement
        if placement is not None and placement.enabled:
            self.imprints.put(
                key, placement.kind, placement.footprint, placement.shift, placement.bounds
            )
        else:
            self.imprints.discard(key)
        return before

    def _undo(self, steps: list[Step]) -> list[Step]:
        """Returns the steps that undo this."""
        redo = []
        for key, placement, patch in reversed(steps):
            replaced = None if key is None else self.set_placement(key, placement)
            redo.append(Step(key, replaced, None if patch is None else self.mason.swap(patch)))
        return redo

    def record(self, steps: list[Step]) -> None:
        earlier, self.revision = self.revision, Revision()
        earlier.later, earlier.steps = self.revision, steps

    def note_change(self) -> None:
        self.ground.note_change()
        self.terrain.follow_ground()
        self._queries.forget_tariff()

    @property
    def is_watched(self) -> bool:
        return bool(self._watchers)

    def charge(self, seconds: float) -> None:
        for reference in self._watchers:
            if watcher := reference():
                watcher.seconds += seconds

    def tell(self, bounds: Bounds, effects: int) -> None:
        for reference in self._watchers:
            if watcher := reference():
                watcher.tell(bounds, effects)

    def add_area(self, area: Area) -> None:
        self.terrain.add(area)
        self._note_area(area)

    def remove_area(self, area: Area) -> None:
        self.terrain.remove(area)
        self._note_area(area)

    def _note_area(self, area: Area) -> None:
        self.ground.note_change()
        self.terrain.forget()
        self._queries.forget_tariff()
        if not shapely.is_empty(area.shape):
            self.tell(tuple(shapely.bounds(area.shape).tolist()), ANY_EFFECT)

    def add_link(self, link: Link) -> None:
        self.ground.links = [*self.ground.links, link]
        self.tell(EVERYWHERE, OPENS)
        self.ground.note_change()

    def remove_link(self, link: Link) -> None:
        self.ground.links = [other for other in self.ground.links if other is not link]
        x, y = plan_of(np.array(link.start), self.ground.up).tolist()
        self.tell((x, y, x, y), CLOSES)
        self.ground.note_change()

    def mark(self) -> Mark:
        ground = self.ground
        terrain = self.terrain.state()
        return Mark(
            self.revision, ground.version, self.last_id, terrain, ground.links, ground.prepared
        )

    def return_to(self, mark: Mark, *, tells: bool = True) -> None:
        """Back to a mark, or forward to one that has been left by going back."""
        with self.gate:
            self._revert(mark.revision)
        self.last_id = mark.last_id
        if mark.version != self.ground.version:
            self.ground.version, self.ground.links = mark.version, mark.links
            self.ground.prepared = mark.prepared
            self.terrain.return_to(mark.terrain)
            self._queries.forget_tariff()
            if tells:
                self.tell(EVERYWHERE, ANY_EFFECT)

    def _revert(self, wanted: Revision) -> None:
        chain = [wanted]
        while (later := chain[-1].later) is not None:
            chain.append(later)
        for revision in reversed(chain[:-1]):
            left, self.revision = self.revision, revision
            left.later, left.steps = revision, self._undo(revision.steps)
            revision.later, revision.steps = None, []
