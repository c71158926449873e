"""Applies edits to a map's backend in short stages, and keeps the log that undoes them.

To lay a shape is to put it on the map, and to lift it is to take it off. Either updates the shape
index, and then has the patcher update the backend within the shape's bounds. A shape that is too
large for one stage is halved until its pieces are small, and laid a piece at a time.

Every stage logs the patches that undo it. The one log serves rollbacks, previews, `would_block`,
and an edit that fails between two stages. A failure within a stage is left to the `Journal`.
"""

import functools
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import shapely

from navkit.map.areas import Area, area_bounds
from navkit.map.edit.area_tiles import AreaTiles
from navkit.map.edit.changes import ANY_EFFECT, MapChange
from navkit.map.edit.footprints import Placement, bounds_meet, bounds_round, index_shape
from navkit.map.edit.guard import let_ctrl_c_through
from navkit.map.edit.patcher import MapPatcher, Patch, Patches, Swapper
from navkit.map.query.queries import Queries
from navkit.map.records import ADDED_GROUND, CLOSES, OBSTACLE, OPENS
from navkit.map.terrain import TerrainState

# The pieces of a shape that is being laid have keys from here up, so they win over all others.
# Those of one that is being lifted count down from -1.
FIRST_PIECE = (1 << 62) + 1

_PATCHES_OF = attrgetter("patches")

PendingEdit = Placement | Area | None
"""What the game wants under a key: a shape's placement, an area, or nothing."""


def standing(placement: Placement | None) -> Placement | None:
    """The placement if it affects the ground, and None if it is absent or disabled."""
    return placement if placement and placement.enabled else None


class UndoStep(NamedTuple):
    """How to undo one change."""

    key: int | None  # of the shape that changed; None for a change of an area or of a grid's cells
    placement: Placement | None  # what stood under that key before
    # For each patcher that followed the change, the patch that undoes that.
    patches: Patches


class Revision:
    """One state of the backend, as a node of the undo log.

    Each revision but the present one holds the steps that lead back to it from its `later`. Nothing
    points to an earlier revision, so history is freed as soon as no mark holds it.
    """

    __slots__ = ("__weakref__", "later", "steps")

    def __init__(self) -> None:
        self.later: Revision | None = None
        self.steps: list[UndoStep] = []


class StagedEdit(NamedTuple):
    """The edit of a large shape, part way through.

    The new placement is laid before the old one is lifted, so no gap opens in between.
    """

    key: int
    placement: Placement | None  # what will stand under the key in the end
    unlaid: tuple[Placement, ...]  # a stack of the pieces still to be laid
    laid_count: int  # of the pieces laid, whose keys run up from FIRST_PIECE
    unlifted_count: int  # of the old pieces left, whose keys run down from -1


class ApplierMark(NamedTuple):
    """A state of the backend that `EditApplier.return_to` can bring back."""

    revision: Revision
    staged_edit: StagedEdit | None
    version: int
    terrain: TerrainState
    prepared: object


class EditApplier:
    """Applies the edits of one map. `Editor` decides when."""

    def __init__(self, queries: Queries) -> None:
        self._queries, self.backend, self.terrain = queries, queries.backend, queries.terrain
        self.bounds, self.shape_index = self.terrain.bounds, self.terrain.shape_index
        self.laid, self.journal = self.terrain.laid, self.terrain.journal
        self.staged_edit: StagedEdit | None = None
        self.is_sliced = False  # true in a tick, where other work may come between the stages
        self.revision = Revision()
        # Since they were last reported; None until a world listens.
        self.changes: list[MapChange] | None = None
        self._steps: list[UndoStep] = []  # of the stage under way
        self._tiling: AreaTiles | None = None  # of the area that was last laid in parts

    @functools.cached_property
    def patcher(self) -> MapPatcher:
        """The patcher of the map's own backend. It is costly, so the first edit makes it."""
        return self.terrain.new_patcher()

    def apply(self, key: int, desired: PendingEdit) -> None:
        """Apply all the stages of one edit. If that fails, only an area's finished parts stay."""
        if self.staged_edit is not None and self._needs_stages(key, desired):
            self.finish_staged_edit()
        revision, under_way = self.revision, self.staged_edit
        while not self.begin(key, desired):
            let_ctrl_c_through()
        if self.staged_edit is not under_way:
            mark = self.mark()._replace(revision=revision, staged_edit=None)
            try:
                self.finish_staged_edit()
            except BaseException:
                self.journal.insist(lambda: self.return_to(mark))
                raise

    def _needs_stages(self, key: int, desired: PendingEdit) -> bool:
        """Whether an edit must wait for the one under way, since only one can be in stages."""
        assert self.staged_edit is not None
        shapes = self.laid.get(key), desired if isinstance(desired, Placement) else None
        return key == self.staged_edit.key or any(self._is_large(standing(one)) for one in shapes)

    def finish_staged_edit(self) -> None:
        while self.staged_edit is not None:
            self.continue_staged_edit()
            let_ctrl_c_through()

    def begin(self, key: int, desired: PendingEdit) -> bool:
        """Apply the first stage of a shape's edit, or the next stage of an area's.

        Returns false if it must be called again, for another part of the area. A large shape leaves
        a `staged_edit` to be continued.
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
        """Lay the part after `last`, or all of a small area. Returns whether that is all."""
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
            self._tiling = AreaTiles(area, self.bounds, self.terrain.part_side())
        return self._tiling

    def _toggle_part(self, area: Area) -> None:
        self._take_stage(self._toggle, area)
        self.note_change()

    def continue_staged_edit(self) -> None:
        """Apply the next stage of `staged_edit`."""
        self._take_stage(self._next_piece, self.staged_edit)

    def amend(self, patcher: Swapper, patch: Patch, change: MapChange) -> None:
        """Change the map's own cells by swapping in a patch, as one stage."""
        self._take_stage(self._amend, patcher, patch, change)

    def _take_stage(self, stage: Callable[..., StagedEdit | None], *arguments: object) -> None:
        """Run a stage, which returns the new `staged_edit`. If it fails, nothing changes."""
        steps = self._steps = []
        earlier, later = self.revision, Revision()
        # What a repair rebuilds outdates the searches under way, so it is a change too.
        staged_edit = self.journal.atomic(stage, arguments, self.note_change)
        if any(map(_PATCHES_OF, steps)):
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
        self._drop_covered(key, placement)
        return self.staged_edit

    def _drop_covered(self, key: int, placement: Placement | None) -> None:
        """Forget the earlier changes of ground that this one repeats, or they would pile up."""
        if placement is None or placement.kind == OBSTACLE:
            return
        for other in self.shape_index.keys_inside(placement.bounds, placement.kind):
            if 0 < other < key and shapely.covers(placement.shape, self.laid[other].shape):
                self._set(other, None)

    def _next_piece(self, staged_edit: StagedEdit) -> StagedEdit | None:
        """Halve or lay one new piece or, when all are laid, halve or lift one old piece."""
        key, placement, unlaid, laid_count, unlifted = staged_edit
        if unlaid and self._is_large(unlaid[-1]):
            unlaid = (*unlaid[:-1], *unlaid[-1].halves(self.patcher.frame))
        elif unlaid:
            self._replace(FIRST_PIECE + laid_count, None, unlaid[-1])
            unlaid, laid_count = unlaid[:-1], laid_count + 1
        elif self._is_large(self.laid[-unlifted]):
            halves = self.laid[-unlifted].halves(self.patcher.frame)
            self._set(-unlifted, None)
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
        self._drop_covered(key, placement)
        return None

    def _toggle(self, area: Area) -> StagedEdit | None:
        """Add an area or a part of one, or remove it if it is there."""
        self._steps.append(UndoStep(None, None, []))
        self.terrain.toggle(area, self._steps[-1].patches)
        if self.changes is not None and (bounds := area_bounds(area)):
            self.changes.append((bounds, ANY_EFFECT))
        return self.staged_edit

    def _amend(self, patcher: Swapper, patch: Patch, change: MapChange) -> StagedEdit | None:
        self._steps.append(UndoStep(None, None, [(patcher, patcher.swap(patch))]))
        if self.changes is not None:
            self.changes.append(change)
        return self.staged_edit

    def _is_large(self, placement: Placement | None) -> bool:
        return placement is not None and self.patcher.is_large(placement, self.is_sliced)

    def _set(self, key: int, placement: Placement | None) -> None:
        """Like `set_placement`, with a step in the undo log."""
        self._steps.append(UndoStep(key, self.laid.get(key), []))
        self.set_placement(key, placement)

    def _replace(self, key: int, lifted: Placement | None, placement: Placement | None) -> None:
        """Lift one placement and lay another, and update the backend where they are."""
        self._set(key, placement)
        laid = standing(placement)
        shape = laid or lifted
        assert shape is not None
        bounds = bounds_round(lifted.bounds, laid.bounds) if lifted and laid else shape.bounds
        adds_ground = laid is not None and laid.kind == ADDED_GROUND
        self._steps[-1].patches.append((self.patcher, self.patcher.update_within(bounds)))
        if self.changes is not None and lifted:
            self.changes.append((self.patcher.reach(lifted), OPENS))
        if self.changes is not None and laid:
            self.changes.append((self.patcher.reach(laid), OPENS if adds_ground else CLOSES))

    def set_placement(self, key: int, placement: Placement | None) -> Placement | None:
        """Update `laid` and the shape index but no backend. Returns what was under the key."""
        before = self.laid.pop(key, None)
        self.journal.note(self.set_placement, key, before)
        if placement is not None:
            self.laid[key] = placement
        index_shape(self.shape_index, key, placement, self.backend.floor_reach)
        return before

    def _undo(self, steps: list[UndoStep]) -> list[UndoStep]:
        """Undo the steps, and return the steps that redo them."""
        redo = []
        for key, placement, patches in reversed(steps):
            replaced = None if key is None else self.set_placement(key, placement)
            swapped = [(one, None if patch is None else one.swap(patch)) for one, patch in patches]
            redo.append(UndoStep(key, replaced, swapped))
        return redo

    def note_change(self) -> None:
        """Raise the backend's version, and drop the filters that the change has outdated."""
        self.backend.note_change()
        self.terrain.follow_backend()
        self._queries.forget_default_filter()

    def mark(self) -> ApplierMark:
        backend, terrain = self.backend, self.terrain.state()
        return ApplierMark(
            self.revision, self.staged_edit, backend.version, terrain, backend.prepared
        )

    def return_to(self, mark: ApplierMark) -> None:
        """Go back to a mark, or forward to one that was left. If it fails, call it again."""
        chain = [mark.revision]
        while (later := chain[-1].later) is not None:
            chain.append(later)
        for revision in reversed(chain[:-1]):
            redo = self.journal.atomic(self._undo, (revision.steps,), self.note_change)
            left, self.revision = self.revision, revision
            left.later, left.steps = revision, redo
            revision.later, revision.steps = None, []
        self.staged_edit = mark.staged_edit
        if mark.version != self.backend.version:
            self.backend.prepared = mark.prepared
            self.journal.atomic(self.terrain.return_to, (mark.terrain,), self.note_change)
            self.backend.version = mark.version
            self._queries.forget_default_filter()
