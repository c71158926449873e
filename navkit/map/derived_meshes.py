"""The other grounds that are derived from a map's own, and which of them follow its edits."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray
from navkit.map.areas import Area, area_bounds
from navkit.map.backend import Backend
from navkit.map.edit.footprints import Bounds, bounds_meet
from navkit.map.edit.patcher import Patcher, SavedPatcher
from navkit.map.saving.archive import Document

# Each is as large as the map's own ground.
MAX_DERIVED_MESHES = 16

ExcludedAreas = tuple[tuple[Area, bool], ...]
"""The forbidden areas, marked true, and the later ones that may leave part of those open."""

Costs = dict[str, float]


class Exclusion(Protocol):
    """What a kind of map does to make an annex follow it."""

    def make_patcher(self) -> SavedPatcher: ...

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> None:
        """Its mason is to heed this fence, which differs from the last only inside the bounds."""

    def describe(self) -> Document: ...


class DerivedMesh:
    """With a fencing, it is a patcher that follows the map's shapes and areas."""

    def __init__(
        self, backend: Backend, excluded: ExcludedAreas, exclusion: Exclusion | None = None
    ) -> None:
        self.backend, self.can_follow = backend, exclusion is not None
        self.excluded = self.first_excluded = excluded  # its landmarks are for the first
        self._exclusion: Any = exclusion

    @functools.cached_property
    def patcher(self) -> Any:
        return self._exclusion.make_patcher()

    def describe(self) -> Document:
        return dict(self.patcher.describe() | self._exclusion.describe())

    def update_within(self, bounds: Bounds) -> Any:
        patch = self.patcher.update_within(bounds)
        return None if patch is None else (None, bounds, patch)

    def change_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> Any:
        """Like `update_within`, for an area that has come or gone there."""
        before = self.set_excluded(excluded, bounds)
        try:
            return before, bounds, self.patcher.update_within(bounds)
        except BaseException:
            self.set_excluded(before, bounds)
            raise

    def swap(self, patch: Any) -> Any:
        excluded, bounds, own = patch
        before = None if excluded is None else self.set_excluded(excluded, bounds)
        return before, bounds, None if own is None else self.patcher.swap(own)

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> ExcludedAreas:
        """Leaves the ground to the caller, and returns the fence that it replaces."""
        self._exclusion.set_excluded(excluded, bounds)
        before, self.excluded = self.excluded, excluded
        return before


class KeptMesh(NamedTuple):
    derived: DerivedMesh
    costs: Costs  # when areas come and go, it takes the fence that these leave


class DerivedMeshes:
    """One that has followed edits differs in its faces from one that is made afresh.

    So once a world watches the map, only those that worlds have asked to `keep` follow. They are
    part of the map's state. The casual ones, which queries have made, last until the next edit.
    A mark shares both dictionaries, which `drop` replaces at every edit.
    """

    def __init__(self) -> None:
        self.kept: dict[ExcludedAreas, KeptMesh] = {}
        self.temporary: dict[ExcludedAreas, DerivedMesh] = {}
        self.is_watched = False

    def get(
        self, excluded: ExcludedAreas, make: Callable[[ExcludedAreas, None], DerivedMesh]
    ) -> DerivedMesh:
        derived = (
            self.kept[excluded].derived if excluded in self.kept else self.temporary.get(excluded)
        )
        if derived is None:
            derived = make(excluded, None)
            if len(self.temporary) >= MAX_DERIVED_MESHES:
                self.temporary = {}
            self.temporary[excluded] = derived
        return derived

    def keep(self, backend: Backend, costs: Costs) -> None:
        for excluded, derived in self.temporary.items():
            if derived.backend is backend and derived.can_follow and excluded not in self.kept:
                self.kept = dict(
                    [*self.kept.items(), (excluded, KeptMesh(derived, costs))][-MAX_DERIVED_MESHES:]
                )

    def adopt(self, derived: DerivedMesh, costs: Costs | None) -> None:
        """It is kept if it has costs."""
        if costs is None:
            self.temporary[derived.excluded] = derived
        else:
            self.kept[derived.excluded] = KeptMesh(derived, costs)

    def following(self) -> list[tuple[DerivedMesh, Costs | None]]:
        """Those that the next edit would mend, each with its costs if it is kept."""
        temporary = {
            excluded: (derived, None)
            for excluded, derived in self.temporary.items()
            if derived.can_follow
        }
        return list((({} if self.is_watched else temporary) | self.kept).values())

    def followers(self) -> list[Patcher]:
        """Of the edit that is being made. The others are dropped."""
        self.drop(lambda derived: not derived.can_follow)
        return [derived for derived, _ in self.following()]

    def follow_area(
        self, area: Area, excluded_by: Callable[[Costs], ExcludedAreas], patches: list[Any]
    ) -> None:
        """It has just come or gone. Each annex that is mended adds its patch to the list."""
        temporary = {} if self.is_watched else self.temporary
        self.temporary = {
            excluded: one for excluded, one in temporary.items() if not _bears_on(area, excluded)
        }
        kept, self.kept = self.kept, {}
        for before, (derived, costs) in kept.items():
            excluded = excluded_by(costs)
            if excluded not in self.kept:
                if excluded != before and (bounds := area_bounds(area)):
                    patches.append((derived, derived.change_excluded(excluded, bounds)))
                self.kept[excluded] = KeptMesh(derived, costs)

    def drop(self, is_outdated: Callable[[DerivedMesh], bool]) -> None:
        temporary = {} if self.is_watched else self.temporary
        self.temporary = {
            excluded: derived for excluded, derived in temporary.items() if not is_outdated(derived)
        }
        self.kept = {
            excluded: one for excluded, one in self.kept.items() if not is_outdated(one.derived)
        }

    def backends(self) -> set[Backend]:
        derived_meshes = *self.temporary.values(), *(derived for derived, _ in self.kept.values())
        return {derived.backend for derived in derived_meshes}


def _bears_on(area: Area, excluded: ExcludedAreas) -> bool:
    """Whether tables of costs that had this fence may have another once the area comes or goes."""
    return any(
        area.cost == np.inf or area.name == other.name or _may_overlap(area, other)
        for other, is_forbidden in excluded
        if is_forbidden
    )


def _may_overlap(area: Area, other: Area) -> bool:
    return bounds_meet(*shapely.bounds([area.shape, other.shape]).tolist())


def split_excluded(excluded: ExcludedAreas) -> tuple[list[Area], BoolArray]:
    """Its areas, and which are forbidden, counted from 1."""
    return [area for area, _ in excluded], np.array([False, *(flag for _, flag in excluded)])
