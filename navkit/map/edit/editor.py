"""Decides when a map's edits are applied, and takes the map back to earlier states.

A query must see every edit at once, but a world wants edits applied under its budget. So what
happens depends on how the map was last ticked:

| The map | An edit | A blocking query, while edits are queued |
|---|---|---|
| No world has ticked | Is applied at once | |
| Last ticked by the clock | Is queued | Has those that touch it applied |
| Last ticked by work | Is queued | Gets a preview of those |

A preview applies queued edits, and is undone before a world next reads the map. A mesh depends
on the order in which its edits were applied, so without that a query could change the course of a
lockstep game. Each query sees just the edits that touch it, whatever was previewed before, or else
it could change the answer to another.
"""

import contextlib
import math
import time
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from navkit.geometry.axes import plan_of
from navkit.map.area_index import AreaIndex
from navkit.map.areas import Area
from navkit.map.backend import QueryFilter
from navkit.map.edit.applier import ApplierMark, EditApplier, PendingEdit
from navkit.map.edit.changes import (
    ANY_EFFECT,
    EVERYWHERE,
    ChangeListener,
    ChangeListeners,
    MapChange,
)
from navkit.map.edit.edit_queue import EditQueue, EditQueueMark, QueuedEdit
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.guard import EditGuard, let_ctrl_c_through
from navkit.map.edit.part_log import PartLog, PartRevision
from navkit.map.edit.patcher import Patch, Swapper
from navkit.map.links import Link, LinkState
from navkit.map.query.queries import Queries
from navkit.map.records import CLOSES, OPENS
from navkit.scheduler.budget import Budget

# If this many edits come with no tick between, they are all applied at once.
MAX_RECENT_EDITS = 8192


class Mark(NamedTuple):
    """A state of the map that `Editor.return_to` can bring back."""

    applier: ApplierMark
    edit_queue: EditQueueMark
    last_id: int
    defers: bool
    parts: PartRevision


class WholePreview(NamedTuple):
    """A preview of all the waiting edits. It is kept when undone, since redoing it is quicker."""

    basis: tuple[object, ...]  # tells the state of the map and queue that it was made from
    mark: ApplierMark
    made: int  # how many of the queued edits it has


class Editor:
    """The one way in for a map's edits. Its callers hold the map's lock."""

    def __init__(self, queries: Queries) -> None:
        self._queries, self.applier = queries, EditApplier(queries)
        self.edit_queue = EditQueue(self.applier, self.applier.bounds)
        self.backend, self.terrain = self.applier.backend, self.applier.terrain
        self.backend.editor = weakref.ref(self)
        self.backend.area_index = AreaIndex(self.applier.bounds, self.backend.floor_reach)
        self.backend.links.set_frame(self.applier.bounds, self.backend.up)
        self.part_log = PartLog()
        self.lock, self.journal = self.backend.lock, self.terrain.journal
        self.last_id = 0  # obstacles, areas and links share one series of ids, from 1
        self.edit_count = 0  # rises with every edit and rollback, and never goes back
        self.defers = False  # whether edits are queued, which they are once a world has ticked
        # True in a tick or a rollback, but not in the game's callbacks.
        self.is_world_working = False
        self._is_clocked = False  # whether the last tick was by `budget_ms`, and not by `work`
        self._before_preview: ApplierMark | None = None  # None unless a preview is in force
        self._previewed: list[QueuedEdit] | None = []  # the edits in that preview; None for all
        self._whole_preview: WholePreview | None = None
        self._listeners = ChangeListeners()

    def new_listener(self) -> ChangeListener:
        """Register a world. From the first one on, the applier notes where the map changes."""
        if self.applier.changes is None:
            self.end_preview()
            if not self.terrain.guides.has_world:
                self.guide_by_all_areas()
                self.terrain.guides.meet_world()
                self._queries.forget_default_filter()
            if self.terrain.is_patcher_costly:
                _ = self.applier.patcher
            self.terrain.expect_edits()
            self.applier.changes = []
        return self._listeners.new_listener()

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def add(self, placement: Placement) -> int:
        """Add a new shape and return its key. The key is used up only if that succeeds."""
        self.repair()
        key, queued = self.last_id + 1, self.edit_queue.count
        try:
            self.place(key, placement)
        except BaseException:  # Ctrl-C comes once the shape is placed
            is_placed = not self.journal.needs_repair and self.edit_queue.desired(key) is not None
            self.last_id += is_placed or self.edit_queue.count > queued
            raise
        self.last_id = key
        return key

    def place(self, key: int, desired: PendingEdit) -> None:
        """Apply or queue an edit: `desired` is what should stand under that key from now on."""
        self.repair()
        self.edit_count += 1
        if self.defers and self.applier.changes is None:  # the map was copied without its world
            self.flush()
            self.defers = False
        if self.defers:
            self.backend.has_queued_edits = self.backend.has_unseen_edits = True
            self.edit_queue.add(key, desired)
            if len(self.edit_queue.recent) >= MAX_RECENT_EDITS:
                self.flush()
        else:
            with EditGuard(self.lock):
                self.applier.apply(key, desired)
            self._report()

    @contextlib.contextmanager
    def trying(self, placement: Placement) -> Iterator[None]:
        """Put one more shape on the map for the length of a `with` block, and leave no trace."""
        applier = self.applier
        mark, changes, applier.changes = applier.mark(), applier.changes, None

        def end_trial() -> None:
            applier.return_to(mark)
            applier.changes, self.terrain.is_trial = changes, False

        try:
            self.terrain.is_trial = True
            with EditGuard(self.lock):
                applier.apply(self.last_id + 1, placement)
            yield
        finally:
            with EditGuard(self.lock):
                self.journal.insist(end_trial)

    def repair(self) -> None:
        """Finish what a failure has left undone. Every way to the map leads through here."""
        if self.journal.needs_repair:
            with self.lock, EditGuard(self.lock):
                self.journal.repair()
                self.note_queue_state()

    def preview_edits(self) -> None:
        """Make the backend show every queued edit, for a blocking query."""
        with self.lock:
            self.repair()
            # If only a repair was owed, a preview would never be ended.
            if not self.edit_queue and self._before_preview is None:
                self.note_queue_state()
            if not self.backend.has_unseen_edits:
                return
            if self._is_clocked:
                self.flush()
                return
            if self._previewed is not None:
                self.end_preview()
            with EditGuard(self.lock):
                self._preview_all()

    def _preview_all(self) -> None:
        applier = self.applier
        before = self._before_preview = self._before_preview or applier.mark()
        basis = before.revision, before.version, before.terrain.names, self.edit_queue.merge_count
        known, self._previewed = self._whole_preview, []  # so that a failure is undone first
        count = 0
        if known is not None and known.basis == basis:
            applier.return_to(known.mark)
            count = known.made
        applier.finish_staged_edit()
        for key, desired in self.edit_queue.edits_from(count):
            applier.apply(key, desired)
            count += 1
            let_ctrl_c_through()
        self._whole_preview = WholePreview(basis, applier.mark(), count)
        self._previewed, self.backend.has_unseen_edits = None, False

    def preview_edits_within(self, bounds: Bounds, with_areas: bool) -> bool:
        """Like `preview_edits`, for those that touch the bounds. True if the map changed."""
        with self.lock:
            self.repair()
            revision = self.applier.revision
            if self._is_clocked:
                self.apply_edits_within(bounds, with_areas)
            else:
                self._preview_only(bounds, with_areas)
            return self.applier.revision is not revision

    def _preview_only(self, bounds: Bounds, with_areas: bool) -> None:
        if not self.edit_queue.knows_bounds:
            self.end_preview()
        keys = self.edit_queue.keys_within(bounds, with_areas)
        edits = [(key, self.edit_queue.desired(key) if key else None) for key in keys]
        if edits and edits == self._previewed:
            return
        self.end_preview()
        if keys:
            with EditGuard(self.lock):
                self._before_preview = self.applier.mark()
                for key in keys:
                    self.edit_queue.apply(key)
                self._previewed = edits

    def apply_edits_within(self, bounds: Bounds, with_areas: bool = False) -> None:
        """Apply for good the queued edits that touch the bounds."""
        self.end_preview()
        if keys := self.edit_queue.keys_within(bounds, with_areas):
            with self._applying():
                for key in keys:
                    self.edit_queue.take_whole(key)

    def least_waiting_cost(self) -> float:
        """The least cost of the areas that wait to be added, or 1 if that is less."""
        return self.edit_queue.least_cost()

    def end_preview(self) -> None:
        """Undo the preview, if there is one."""
        self.repair()
        if (mark := self._before_preview) is not None:
            with self.lock, EditGuard(self.lock):
                self.journal.insist(lambda: self._undo_preview(mark))

    def _undo_preview(self, mark: ApplierMark) -> None:
        self.applier.return_to(mark)
        self._before_preview, self._previewed = None, []
        if self.applier.changes:
            self.applier.changes.clear()
        self.note_queue_state()

    def note_queue_state(self) -> None:
        """Tell the backend whether edits are queued, so that queries can check that cheaply."""
        is_behind = len(self.edit_queue) > 0 or self.journal.needs_repair
        self.backend.has_queued_edits = self.backend.has_unseen_edits = is_behind

    def sync_edits(self) -> None:
        """Get the backend ready for a job to read.

        Inside a tick, queued edits stay queued. If the game asks for the result, all are applied.
        """
        if self.is_world_working:
            self.end_preview()
        elif self.backend.has_queued_edits:
            self.flush()

    def flush(self) -> None:
        """Apply every queued edit now, for good."""
        self._take_stages(math.inf, math.inf)

    def answerable(self) -> float:
        """How old a request must be not to wait for queued edits: see `EditQueue.answerable`."""
        return self.edit_queue.answerable()

    def working(self) -> "WorldAtWork":
        """Mark a world's own work, such as a tick, during which queued edits stay queued."""
        return WorldAtWork(self)

    def run(self, max_stages: float, deadline: float, is_clocked: bool) -> int:
        """Apply a tick's share of the queued edits, and return how many stages that took.

        Unless `max_stages` is 0, it takes one stage even if the deadline has passed.
        """
        stages = 0
        if self.backend.has_queued_edits:
            self.applier.is_sliced = True
            try:
                stages = self._take_stages(max_stages, deadline)
            finally:
                self.applier.is_sliced = False
            self.edit_queue.note_tick()
        self._is_clocked, self.defers = is_clocked, True
        return stages

    def _take_stages(self, max_stages: float, deadline: float) -> int:
        self.end_preview()
        if not self.backend.has_queued_edits:
            return 0
        stages = 0
        with self._applying():
            while self.edit_queue and stages < max_stages:
                if stages > 0 and time.perf_counter() >= deadline:
                    break
                self.edit_queue.take_stage()
                stages += 1
                let_ctrl_c_through()
        return stages

    @contextlib.contextmanager
    def _applying(self) -> Iterator[None]:
        """Wrap the applying of queued edits for good."""
        version, self._whole_preview = self.backend.version, None
        with EditGuard(self.lock):
            try:
                self.edit_queue.merge()
                yield
            finally:
                # A preview spoils the searches under way. So they start over even if there was
                # none, and even if the edits have cancelled out.
                if version == self.backend.version and not self._is_clocked:
                    self.applier.note_change()
                self.note_queue_state()
                self._report()

    def _report(self) -> None:
        """Pass the applier's changes on to the worlds."""
        if changes := self.applier.changes:
            for change in changes:
                self._listeners.tell(*change)
            changes.clear()

    @contextlib.contextmanager
    def _at_once(self) -> Iterator[None]:
        """Wrap an edit that cannot be queued. The queued edits stay queued."""
        with self.lock:
            self.edit_count += 1
            self.end_preview()
            with EditGuard(self.lock):
                yield

    def amend(self, patcher: Swapper, patch: Patch, change: MapChange) -> None:
        """Change the map's own cells at once, by swapping in a patch."""
        with self._at_once():
            self.applier.amend(patcher, patch, change)
            self._report()

    def change_area(self, id: int, area: Area | None) -> None:
        """Add an area or, with None, remove it."""
        self.repair()
        with EditGuard(self.lock):
            if area is not None and area.name not in self.terrain.names:
                self.end_preview()  # or ending the preview would forget the name
                self.terrain.add_names(area.name)
            self.place(id, area)

    def guide_by_all_areas(self) -> None:
        """Measure landmarks that know the costs of all the present areas."""
        self.flush()
        with self._at_once():
            if self.terrain.guides.measure_own():
                self.applier.note_change()

    def pay_for_guide(self, query_filter: QueryFilter, waste: int) -> None:
        """See `Guides.note_waste`. In a lockstep game, only the world's own searches count."""
        guides = self.terrain.guides
        if self.is_world_working or self._is_clocked or not guides.has_world:
            guides.note_waste(query_filter, waste)
        if not guides.has_world and guides.measure(Budget()):
            self._queries.forget_default_filter()

    def measure_guide(self, budget: Budget) -> None:
        """A tick's share of what searches have paid for. A new guide makes them start over."""
        if self.terrain.guides.measure(budget):
            with self._at_once():
                self.applier.note_change()

    def change_link(self, link: Link, state: LinkState | None) -> None:
        """Add or change a link or, with None, remove it. Queued edits stay queued."""
        self.end_preview()
        with EditGuard(self.lock):
            self.edit_count += 1
            if link.name is not None:
                self.terrain.add_names(link.name)
            self.part_log.change(self.backend.links.swap, link, state)
            self.backend.note_change()
            if state is not None and state.enabled:
                self._listeners.tell(EVERYWHERE, OPENS)  # a dearer link, too, may be worth leaving
            else:
                x, y = plan_of(np.array(link.start), self.backend.up).tolist()
                self._listeners.tell((x, y, x, y), CLOSES)

    def mark(self) -> Mark:
        """The present state, for a checkpoint."""
        self.end_preview()
        marks = self.applier.mark(), self.edit_queue.mark()
        return Mark(*marks, self.last_id, self.defers, self.part_log.revision)

    def return_to(self, mark: Mark) -> None:
        """If this fails it must be called again, so call it through `Journal.insist`."""
        self.end_preview()
        if mark.applier.version != self.backend.version:
            self._listeners.tell(EVERYWHERE, ANY_EFFECT)
        with EditGuard(self.lock):
            self.terrain.guides.state = mark.applier.terrain.guidance
            self.applier.return_to(mark.applier)
            self.edit_queue.return_to(mark.edit_queue)
            self.part_log.return_to(mark.parts)
            self.last_id, self.defers, self._is_clocked = mark.last_id, mark.defers, False
            self.edit_count += 1
            self.note_queue_state()


class WorldAtWork:
    """The context manager of `Editor.working`. A generator would add a tenth to a small tick."""

    __slots__ = ("_editor", "_was_working")

    def __init__(self, editor: Editor) -> None:
        self._editor, self._was_working = editor, editor.is_world_working

    def __enter__(self) -> None:
        self._editor.is_world_working = True

    def __exit__(self, *error: object) -> None:
        self._editor.is_world_working = self._was_working
