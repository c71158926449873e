"""Meshes that are derived from a map, and the rules for which of them follow its edits.

A query treats the areas that its costs forbid as walls, and a body keeps its radius clear of them.
So each set of excluded areas gets a whole mesh of its own, with those areas cut out. A grid also
has derived meshes, for bodies that are wider than a cell.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray
from navkit.map.areas import Area, area_bounds
from navkit.map.backend import Backend
from navkit.map.edit.footprints import Bounds, bounds_meet
from navkit.map.edit.journal import journal_of
from navkit.map.edit.patcher import Patch, Patcher, Patches, SavedPatcher
from navkit.map.saving.archive import Document

# Each takes as much memory as the map's own backend.
MAX_DERIVED_MESHES = 16

ExcludedAreas = tuple[tuple[Area, bool], ...]
"""The forbidden areas, marked true, and the later areas that may reopen parts of them."""

Costs = dict[str, float]
"""A query's overrides of the costs of areas, by name."""


class Exclusion(Protocol):
    """What a kind of map supplies so that a derived mesh can follow edits."""

    @property
    def patcher(self) -> SavedPatcher:
        """Keeps the derived mesh up to date. It is made when first needed."""

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> None:
        """Have the patcher heed this set, which differs from the last only inside `bounds`."""

    def describe(self) -> Document: ...


class DerivedMesh:
    """A backend with some areas cut out.

    With an `Exclusion`, it is a `Patcher` that follows the map's shapes and areas. Without one, it
    is dropped at the next edit.
    """

    def __init__(
        self, backend: Backend, excluded: ExcludedAreas, exclusion: Exclusion | None = None
    ) -> None:
        self.backend, self.can_follow = backend, exclusion is not None
        self.excluded = self.first_excluded = excluded  # its landmarks were measured with the first
        self._exclusion = exclusion

    @property
    def exclusion(self) -> Exclusion:
        assert self._exclusion is not None, "this mesh cannot follow edits"
        return self._exclusion

    def describe(self) -> Document:
        return dict(self.exclusion.patcher.describe() | self.exclusion.describe())

    def update_within(self, bounds: Bounds) -> Patch:
        patch = self.exclusion.patcher.update_within(bounds)
        return None if patch is None else (None, bounds, patch)

    def change_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> Patch:
        """Like `update_within`, for an area that has come or gone inside the bounds."""
        before = self.set_excluded(excluded, bounds)
        return before, bounds, self.exclusion.patcher.update_within(bounds)

    def swap(self, patch: Patch) -> Patch:
        excluded, bounds, own = patch
        before = None if excluded is None else self.set_excluded(excluded, bounds)
        return before, bounds, None if own is None else self.exclusion.patcher.swap(own)

    def set_excluded(self, excluded: ExcludedAreas, bounds: Bounds) -> ExcludedAreas:
        """Note the new set and return the old one. The caller updates the backend."""
        journal_of(self.backend).note(self.set_excluded, self.excluded, bounds)
        self.exclusion.set_excluded(excluded, bounds)
        before, self.excluded = self.excluded, excluded
        return before


class KeptMesh(NamedTuple):
    """A derived mesh that a world uses."""

    derived: DerivedMesh
    costs: Costs  # when areas come and go, the mesh excludes those that these costs forbid


class DerivedMeshes:
    """A map's derived meshes, by the areas that each excludes.

    A mesh that has followed edits has other faces than one that is built afresh, so a query must
    not decide which meshes follow, or it could change the course of a game. Once the map has a
    world, only the meshes that worlds have asked to `keep` follow edits. Those are saved and rolled
    back with the map. The temporary ones, which queries have made, last until the next edit.

    A mark shares both dictionaries, so `drop` replaces them at every edit.
    """

    def __init__(self) -> None:
        self.kept: dict[ExcludedAreas, KeptMesh] = {}
        self.temporary: dict[ExcludedAreas, DerivedMesh] = {}
        self.is_watched = False  # whether the map has a world

    def get(
        self, excluded: ExcludedAreas, make: Callable[[ExcludedAreas, None], DerivedMesh]
    ) -> DerivedMesh:
        """The mesh without those areas. If there is none yet, `make` builds a temporary one."""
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
        """Have the mesh with that backend follow edits from now on."""
        for excluded, derived in self.temporary.items():
            if derived.backend is backend and derived.can_follow and excluded not in self.kept:
                self.kept = dict(
                    [*self.kept.items(), (excluded, KeptMesh(derived, costs))][-MAX_DERIVED_MESHES:]
                )

    def adopt(self, derived: DerivedMesh, costs: Costs | None) -> None:
        """Add a mesh that has been loaded. It is kept if it has costs, and temporary if not."""
        if costs is None:
            self.temporary[derived.excluded] = derived
        else:
            self.kept[derived.excluded] = KeptMesh(derived, costs)

    def following(self) -> list[tuple[DerivedMesh, Costs | None]]:
        """The meshes that the next edit would update, each with its costs if it is kept."""
        temporary = {
            excluded: (derived, None)
            for excluded, derived in self.temporary.items()
            if derived.can_follow
        }
        return list((({} if self.is_watched else temporary) | self.kept).values())

    def followers(self) -> list[Patcher]:
        """The meshes that must follow the edit being made. The others are dropped."""
        if not (self.kept or self.temporary):
            self.kept, self.temporary = {}, {}  # as `drop` would, since a mark may share them
            return []
        self.drop(lambda derived: not derived.can_follow)
        return [derived for derived, _ in self.following()]

    def follow_area(
        self, area: Area, excluded_by: Callable[[Costs], ExcludedAreas], patches: Patches
    ) -> None:
        """Follow an area that has come or gone. Each mesh that changes adds to `patches`."""
        temporary = {} if self.is_watched else self.temporary
        self.temporary = {
            excluded: entry
            for excluded, entry in temporary.items()
            if not _may_affect(area, excluded)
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
            excluded: entry
            for excluded, entry in self.kept.items()
            if not is_outdated(entry.derived)
        }

    def backends(self) -> set[Backend]:
        derived_meshes = *self.temporary.values(), *(derived for derived, _ in self.kept.values())
        return {derived.backend for derived in derived_meshes}


def _may_affect(area: Area, excluded: ExcludedAreas) -> bool:
    """Whether costs that excluded this set may exclude another once the area comes or goes."""
    return any(
        area.cost == np.inf or area.name == other.name or _may_overlap(area, other)
        for other, is_forbidden in excluded
        if is_forbidden
    )


def _may_overlap(area: Area, other: Area) -> bool:
    return bounds_meet(*shapely.bounds([area.shape, other.shape]).tolist())


def split_excluded(excluded: ExcludedAreas) -> tuple[list[Area], BoolArray]:
    """Return the areas, and an array that says which are forbidden, counted from 1."""
    return [area for area, _ in excluded], np.array([False, *(flag for _, flag in excluded)])
