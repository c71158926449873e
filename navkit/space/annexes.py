"""The other grounds that are derived from a map's own, and which of them follow its edits."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray
from navkit.space.archive import Document
from navkit.space.areas import Area, area_bounds
from navkit.space.footprints import Bounds, bounds_meet
from navkit.space.ground import Ground
from navkit.space.masons import Patcher, SavedPatcher

# Each is as large as the map's own ground.
MOST_ANNEXES = 16

Fence = tuple[tuple[Area, bool], ...]
"""The forbidden areas, marked true, and the later ones that may leave part of those open."""

Costs = dict[str, float]


class Fencing(Protocol):
    """What a kind of map does to make an annex follow it."""

    def hire(self) -> SavedPatcher: ...

    def take_up(self, fence: Fence, bounds: Bounds) -> None:
        """Its mason is to heed this fence, which differs from the last only inside the bounds."""

    def describe(self) -> Document: ...


class Annex:
    """With a fencing, it is a patcher that follows the map's shapes and areas."""

    def __init__(self, ground: Ground, fence: Fence, fencing: Fencing | None = None) -> None:
        self.ground, self.can_follow = ground, fencing is not None
        self.fence = self.first_fence = fence  # its landmarks are for the first
        self._fencing: Any = fencing

    @functools.cached_property
    def mason(self) -> Any:
        return self._fencing.hire()

    def describe(self) -> Document:
        return dict(self.mason.describe() | self._fencing.describe())

    def mend(self, bounds: Bounds) -> Any:
        patch = self.mason.mend(bounds)
        return None if patch is None else (None, bounds, patch)

    def refence(self, fence: Fence, bounds: Bounds) -> Any:
        """Like `mend`, for an area that has come or gone there."""
        before = self.take_up(fence, bounds)
        try:
            return before, bounds, self.mason.mend(bounds)
        except BaseException:
            self.take_up(before, bounds)
            raise

    def swap(self, patch: Any) -> Any:
        fence, bounds, own = patch
        before = None if fence is None else self.take_up(fence, bounds)
        return before, bounds, None if own is None else self.mason.swap(own)

    def take_up(self, fence: Fence, bounds: Bounds) -> Fence:
        """Leaves the ground to the caller, and returns the fence that it replaces."""
        self._fencing.take_up(fence, bounds)
        before, self.fence = self.fence, fence
        return before


class Kept(NamedTuple):
    annex: Annex
    costs: Costs  # when areas come and go, it takes the fence that these leave


class Annexes:
    """One that has followed edits differs in its faces from one that is made afresh.

    So once a world watches the map, only those that worlds have asked to `keep` follow. They are
    part of the map's state. The casual ones, which queries have made, last until the next edit.
    A mark shares both dictionaries, which `drop` replaces at every edit.
    """

    def __init__(self) -> None:
        self.kept: dict[Fence, Kept] = {}
        self.casual: dict[Fence, Annex] = {}
        self.is_watched = False

    def get(self, fence: Fence, make: Callable[[Fence, None], Annex]) -> Annex:
        annex = self.kept[fence].annex if fence in self.kept else self.casual.get(fence)
        if annex is None:
            annex = make(fence, None)
            if len(self.casual) >= MOST_ANNEXES:
                self.casual = {}
            self.casual[fence] = annex
        return annex

    def keep(self, ground: Ground, costs: Costs) -> None:
        for fence, annex in self.casual.items():
            if annex.ground is ground and annex.can_follow and fence not in self.kept:
                self.kept = dict([*self.kept.items(), (fence, Kept(annex, costs))][-MOST_ANNEXES:])

    def adopt(self, annex: Annex, costs: Costs | None) -> None:
        """It is kept if it has costs."""
        if costs is None:
            self.casual[annex.fence] = annex
        else:
            self.kept[annex.fence] = Kept(annex, costs)

    def following(self) -> list[tuple[Annex, Costs | None]]:
        """Those that the next edit would mend, each with its costs if it is kept."""
        casual = {fence: (annex, None) for fence, annex in self.casual.items() if annex.can_follow}
        return list((({} if self.is_watched else casual) | self.kept).values())

    def followers(self) -> list[Patcher]:
        """Of the edit that is being made. The others are dropped."""
        self.drop(lambda annex: not annex.can_follow)
        return [annex for annex, _ in self.following()]

    def follow_area(
        self, area: Area, fence_of: Callable[[Costs], Fence], patches: list[Any]
    ) -> None:
        """It has just come or gone. Each annex that is mended adds its patch to the list."""
        casual = {} if self.is_watched else self.casual
        self.casual = {fence: one for fence, one in casual.items() if not _bears_on(area, fence)}
        kept, self.kept = self.kept, {}
        for before, (annex, costs) in kept.items():
            fence = fence_of(costs)
            if fence not in self.kept:
                if fence != before and (bounds := area_bounds(area)):
                    patches.append((annex, annex.refence(fence, bounds)))
                self.kept[fence] = Kept(annex, costs)

    def drop(self, is_outdated: Callable[[Annex], bool]) -> None:
        casual = {} if self.is_watched else self.casual
        self.casual = {fence: annex for fence, annex in casual.items() if not is_outdated(annex)}
        self.kept = {fence: one for fence, one in self.kept.items() if not is_outdated(one.annex)}

    def grounds(self) -> set[Ground]:
        annexes = *self.casual.values(), *(annex for annex, _ in self.kept.values())
        return {annex.ground for annex in annexes}


def _bears_on(area: Area, fence: Fence) -> bool:
    """Whether tables of costs that had this fence may have another once the area comes or goes."""
    return any(
        area.cost == np.inf or area.name == other.name or _may_overlap(area, other)
        for other, is_forbidden in fence
        if is_forbidden
    )


def _may_overlap(area: Area, other: Area) -> bool:
    return bounds_meet(*shapely.bounds([area.shape, other.shape]).tolist())


def split_fence(fence: Fence) -> tuple[list[Area], BoolArray]:
    """Its areas, and which are forbidden, counted from 1."""
    return [area for area, _ in fence], np.array([False, *(flag for _, flag in fence)])
