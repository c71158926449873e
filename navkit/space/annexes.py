"""The other grounds that are derived from a map's own, and which of them follow its edits."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from navkit._kernels import Ground
from navkit.geometry.arguments import BoolArray
from navkit.space.areas import Area
from navkit.space.footprints import bounds_meet
from navkit.space.masons import Patcher

# Each is as large as the map's own ground.
MOST_ANNEXES = 16

Fence = tuple[tuple[Area, bool], ...]
"""The forbidden areas, marked true, and the later ones that may leave part of those open."""


class Annex:
    """With a patcher it can follow the map's edits."""

    def __init__(self, ground: Ground, hire: Callable[[], Patcher] | None = None) -> None:
        self.ground, self._hire, self.can_follow = ground, hire, hire is not None

    @functools.cached_property
    def patcher(self) -> Any:
        return self._hire and self._hire()


class Annexes:
    """One that has followed edits differs in its faces from one that is made afresh.

    So once a world watches the map, only those that worlds have asked to `keep` follow. They are
    part of the map's state. The casual ones, which queries have made, last until the next edit.
    A mark shares both dictionaries, which `drop` replaces at every edit.
    """

    def __init__(self) -> None:
        self.kept: dict[Fence, Annex] = {}
        self.casual: dict[Fence, Annex] = {}
        self.is_watched = False

    def get(self, fence: Fence, make: Callable[[Fence, None], Annex]) -> Annex:
        annex = self.kept.get(fence) or self.casual.get(fence)
        if annex is None:
            annex = make(fence, None)
            if len(self.casual) >= MOST_ANNEXES:
                self.casual = {}
            self.casual[fence] = annex
        return annex

    def keep(self, ground: Ground) -> None:
        for fence, annex in self.casual.items():
            if annex.ground is ground and annex.can_follow and fence not in self.kept:
                self.kept = dict([*self.kept.items(), (fence, annex)][-MOST_ANNEXES:])

    def adopt(self, fence: Fence, annex: Annex, is_kept: bool) -> None:
        (self.kept if is_kept else self.casual)[fence] = annex

    def following(self) -> list[tuple[Fence, Annex, bool]]:
        """Those that the next edit would mend, and whether each is kept."""
        annexes = (({} if self.is_watched else self.casual) | self.kept).items()
        return [(fence, one, fence in self.kept) for fence, one in annexes if one.can_follow]

    def followers(self, paves: bool = False) -> list[Patcher]:
        """Of the edit that is being made. The others are dropped."""
        self.drop(lambda _, annex: paves or not annex.can_follow)
        return [annex.patcher for annex in (self.casual | self.kept).values()]

    def follow_area(self, area: Area) -> None:
        self.drop(lambda fence, _: _bears_on(area, fence))

    def drop(self, is_outdated: Callable[[Fence, Annex], bool]) -> None:
        casual, self.casual = {} if self.is_watched else self.casual, {}
        kept, self.kept = self.kept, {}
        for before, after in (casual, self.casual), (kept, self.kept):
            for fence, annex in before.items():
                if not is_outdated(fence, annex):
                    after[fence] = annex

    def grounds(self) -> set[Ground]:
        return {annex.ground for annex in (self.casual | self.kept).values()}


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
