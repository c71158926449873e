"""Lays shapes on a map's ground and lifts them, in short stages that can be undone."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from navkit.map.areas import Area, area_bounds
from navkit.map.backend import Backend
from navkit.map.edit.area_tiles import AreaTiles
from navkit.map.edit.changes import ANY_EFFECT, MapChange
from navkit.map.edit.footprints import Bounds, Placement, bounds_meet, bounds_round, index_shape
from navkit.map.edit.guard import let_ctrl_c_through
from navkit.map.edit.patcher import MapPatcher, Patcher
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.links import Link
from navkit.map.query.queries import Queries
from navkit.map.records import ADDED_GROUND, CLOSES, OPENS
from navkit.map.terrain import Terrain, TerrainState

# The pieces of a shape that is being laid have keys from here up, and so count as the newest.
# Those of one that is being lifted count down from -1.
FIRST_PIECE = (1 << 62) + 1


PendingEdit = Placement | Area | None
"""What the game wants under a key: a shape's placement, an area, or nothing."""


def standing(placement: Placement | None) -> Placement | None:
    return placement if placement and placement.enabled else None


class UndoStep(NamedTuple):
    """What one shape, or with no key the map's own cells, were like before a change."""

    key: int | None
    placement: Placement | None
    patches: list[tuple[Patcher, Any]]


class Revision:
    """A state of the ground. Each but the present one knows the steps to it from its `later`.

    Nothing leads to an earlier one, so history is kept only while some mark holds it.
    """

    __slots__ = ("__weakref__", "later", "steps")

    def __init__(self) -> None:
        self.later: Revision | None = None
        self.steps: list[UndoStep] = []


class StagedEdit(NamedTuple):
    """A large shape on its way to a new placement. That is laid before the old one is lifted."""

    key: int
    placement: Placement | None
    unlaid: tuple[Placement, ...]
    laid_count: int
    unlifted_count: int


class ApplierMark(NamedTuple):
    revision: Revision
    staged_edit: StagedEdit | None
    version: int
    terrain: TerrainState
    links: list[Link]
    prepared: object


class EditApplier:
    def __init__(
        self, queries: Queries, bounds: Bounds, make_patcher: Callable[["EditApplier"], MapPatcher]
    ) -> None:
        self.backend: Backend = queries.backend
        self.terrain: Terrain = queries.terrain
        self.forget_default_filter, self._make_patcher = queries.forget_default_filter, make_patcher
        self.bounds, self.shape_index = bounds, ShapeIndex(bounds)  # of the map as it was made
        self.laid: dict[int, Placement] = {}
        self.terrain.shapes = self.shape_index, self.laid
        self.staged_edit: StagedEdit | None = None
        self.is_sliced = False  # other work may come between the stages
        self.revision = Revision()
        self.notices: list[MapChange] | None = None  # they are noted once somebody watches
        self._steps: list[UndoStep] = []
        self._tiling: AreaTiles | None = None  # the last that was needed

    @functools.cached_property
    def patcher(self) -> MapPatcher:
        return self._make_patcher(self)

    def make(self, key: int, desired: PendingEdit) -> None:
        """All the stages of one edit. If that fails, only an area's finished parts stay."""
        revision = self.revision
        while not self.begin(key, desired):
            let_ctrl_c_through()
        if self.staged_edit is not None:
            mark = self.mark()._replace(revision=revision, staged_edit=None)
            try:
                self.finish_staged_edit()
            except BaseException:
                self.return_to(mark)
                raise

    def finish_staged_edit(self) -> None:
        while self.staged_edit is not None:
            self.go_on()
            let_ctrl_c_through()

    def begin(self, key: int, desired: PendingEdit) -> bool:
        """The first stage of adding a shape, changing it or taking it away; or any of an area's.

        Returns false if it has to be called again, for another part of the area.
        """
        last = None if isinstance(desired, Placement) else self.terrain.last_part(key)
        if isinstance(desired, Area):
            return self._lay_part(desired, last)
        if last is None:
            self._take_stage(self._begin, key, desired)
            return True
        self._toggle_part(last)
        return self.terrain.last_part(key) is None

    def _lay_part(self, area: Area, last: Area | None) -> bool:
        count = len(self._tiling_of(area)) if self.is_sliced or last else 0
        laid = last._part if last else 0
        if last is None and count == 0:
            self._toggle_part(area)
        elif last is not area and laid < count:
            self._toggle_part(self._tiling_of(area).part(laid + 1))
            return laid + 1 == count
        return True

    def _tiling_of(self, area: Area) -> AreaTiles:
        if self._tiling is None or self._tiling.area is not area:
            self._tiling = AreaTiles(area, self.bounds, self.terrain.part_side(self.bounds))
        return self._tiling

    def _toggle_part(self, area: Area) -> None:
        self._take_stage(self._toggle, area)
        self.note_change()

    def go_on(self) -> None:
        """The next stage of the transition."""
        self._take_stage(self._go_on, self.staged_edit)

    def amend(self, patcher: Patcher, patch: Any, notice: MapChange) -> None:
        """Notice the ground itself, by swapping in a patch."""
        self._take_stage(self._amend, patcher, patch, notice)

    def _take_stage(self, stage: Callable[..., StagedEdit | None], *arguments: Any) -> None:
        """If it fails, nothing changes."""
        steps = self._steps = []
        earlier, later = self.revision, Revision()
        try:
            staged_edit = stage(*arguments)
        except BaseException:
            self._undo(steps)
            raise
        finally:
            if any(step.patches for step in steps):
                self.note_change()
        earlier.later, earlier.steps = later, steps
        self.revision, self.staged_edit = later, staged_edit

    def _begin(self, key: int, placement: Placement | None) -> StagedEdit | None:
        before = self.laid.get(key)
        lifted, laid = standing(before), standing(placement)
        if lifted == laid:
            self._set(key, placement)
        elif self._is_large(lifted) or self._is_large(laid):
            self._set(key, None)
            self._set(-1, lifted)
            return StagedEdit(key, placement, (laid,) if laid else (), 0, int(bool(lifted)))
        elif lifted and laid and not bounds_meet(lifted.bounds, laid.bounds):
            self._replace(key, lifted, None)
            self._replace(key, None, placement)
        else:
            self._replace(key, lifted, placement)
        return None

    def _go_on(self, staged_edit: StagedEdit) -> StagedEdit | None:
        key, placement, unlaid, laid_count, unlifted = staged_edit
        if unlaid and self._is_large(unlaid[-1]):
            unlaid = (*unlaid[:-1], *unlaid[-1].halves(self.patcher.frame))
        elif unlaid:
            self._replace(FIRST_PIECE + laid_count, None, unlaid[-1])
            unlaid, laid_count = unlaid[:-1], laid_count + 1
        elif self._is_large(self.laid[-unlifted]):
            halves = self._set(-unlifted, None).halves(self.patcher.frame)
            for number, half in enumerate(halves, unlifted):
                self._set(-number, half)
            unlifted += len(halves) - 1
        else:
            self._replace(-unlifted, self.laid[-unlifted], None)
            unlifted -= 1
        if unlaid or unlifted:
            return StagedEdit(key, placement, unlaid, laid_count, unlifted)
        self._set(key, placement)
        for number in range(laid_count):
            self._set(FIRST_PIECE + number, None)
        return None

    def _toggle(self, area: Area) -> StagedEdit | None:
        self._steps.append(UndoStep(None, None, []))
        before = self.terrain.state() if self.terrain.derived_meshes.kept else None
        try:
            self.terrain.toggle(area, self._steps[-1].patches)
        except BaseException:
            if before is not None:  # only mending an annex can fail
                self.terrain.return_to(before)
            raise
        if self.notices is not None and (bounds := area_bounds(area)):
            self.notices.append((bounds, ANY_EFFECT))
        return self.staged_edit

    def _amend(self, patcher: Patcher, patch: Any, notice: MapChange) -> StagedEdit | None:
        self._steps.append(UndoStep(None, None, [(patcher, patcher.swap(patch))]))
        self._mend(self.terrain.derived_meshes.followers(), notice[0])
        if self.notices is not None:
            self.notices.append(notice)
        return self.staged_edit

    def _is_large(self, placement: Placement | None) -> bool:
        return placement is not None and self.patcher.is_large(placement, self.is_sliced)

    def _set(self, key: int, placement: Placement | None) -> Any:
        """Leaves the ground as it is, and returns what it replaces."""
        self._steps.append(UndoStep(key, self.laid.get(key), []))
        return self.set_placement(key, placement)

    def _replace(self, key: int, lifted: Placement | None, placement: Placement | None) -> None:
        self._set(key, placement)
        laid = standing(placement)
        bounds = functools.reduce(bounds_round, [one.bounds for one in (lifted, laid) if one])
        paves = laid is not None and laid.kind == ADDED_GROUND
        self._mend([self.patcher, *self.terrain.derived_meshes.followers()], bounds)
        if self.notices is not None and lifted:
            self.notices.append((self.patcher.reach(lifted), OPENS))
        if self.notices is not None and laid:
            self.notices.append((self.patcher.reach(laid), OPENS if paves else CLOSES))

    def _mend(self, patchers: list[Patcher], bounds: Bounds) -> None:
        for patcher in patchers:
            self._steps[-1].patches.append((patcher, patcher.update_within(bounds)))

    def set_placement(self, key: int, placement: Placement | None) -> Placement | None:
        """Leaves the ground to the caller, and returns what it replaces."""
        before = self.laid.pop(key, None)
        if placement is not None:
            self.laid[key] = placement
        index_shape(self.shape_index, key, placement, self.backend.floor_reach)
        return before

    def _undo(self, steps: list[UndoStep]) -> list[UndoStep]:
        """Returns the steps that undo this."""
        redo = []
        for key, placement, patches in reversed(steps):
            replaced = None if key is None else self.set_placement(key, placement)
            swapped = [(one, None if patch is None else one.swap(patch)) for one, patch in patches]
            redo.append(UndoStep(key, replaced, swapped))
        return redo

    def note_change(self) -> None:
        self.backend.note_change()
        self.terrain.follow_backend()
        self.forget_default_filter()

    def mark(self) -> ApplierMark:
        backend, terrain = self.backend, self.terrain.state()
        return ApplierMark(
            self.revision,
            self.staged_edit,
            backend.version,
            terrain,
            backend.links,
            backend.prepared,
        )

    def return_to(self, mark: ApplierMark) -> bool:
        """Back to a mark, or forward to one that was left. Returns whether the ground differs."""
        chain = [mark.revision]
        while (later := chain[-1].later) is not None:
            chain.append(later)
        for revision in reversed(chain[:-1]):
            left, self.revision = self.revision, revision
            left.later, left.steps = revision, self._undo(revision.steps)
            revision.later, revision.steps = None, []
        self.staged_edit, differs = mark.staged_edit, mark.version != self.backend.version
        if differs:
            self.backend.version, self.backend.links = mark.version, mark.links
            self.backend.prepared = mark.prepared
            self.terrain.return_to(mark.terrain)
            self.forget_default_filter()
        else:
            self.terrain.derived_meshes.kept = mark.terrain.kept
        return differs
