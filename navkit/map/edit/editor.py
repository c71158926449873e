"""Decides when a map's edits reach its ground, and goes back to marks.

| The map | An edit | A blocking query, while edits wait |
|---|---|---|
| No world has ticked | Is made at once | |
| Last ticked by the clock | Waits | Has them made |
| Last ticked by work | Waits | Gets a preview, which is withdrawn before the world goes on |
"""

import contextlib
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from navkit.geometry.axes import plan_of
from navkit.map.areas import Area
from navkit.map.edit.applier import ApplierMark, EditApplier, PendingEdit
from navkit.map.edit.changes import (
    ANY_EFFECT,
    EVERYWHERE,
    ChangeListener,
    ChangeListeners,
    MapChange,
)
from navkit.map.edit.edit_queue import EditQueue, EditQueueMark
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.guard import EditGuard, let_ctrl_c_through
from navkit.map.edit.patcher import MapPatcher
from navkit.map.links import Link
from navkit.map.query.queries import Queries
from navkit.map.records import CLOSES, OPENS

# If this many edits come with no tick between, they are made there and then.
MAX_RECENT_EDITS = 8192


class Mark(NamedTuple):
    backend: ApplierMark
    edit_queue: EditQueueMark
    last_id: int
    defers: bool


class Editor:
    """Its callers hold the map's turn."""

    def __init__(
        self, queries: Queries, bounds: Bounds, make_patcher: Callable[[EditApplier], MapPatcher]
    ) -> None:
        self.applier = EditApplier(queries, bounds, make_patcher)
        self.edit_queue = EditQueue(self.applier, bounds)
        self.backend, self.terrain = self.applier.backend, self.applier.terrain
        self.backend.editor = weakref.ref(self)
        self.lock = self.backend.lock
        self.last_id = 0
        self.edit_count = 0  # it never goes back
        self.defers = False
        self.is_world_working = False  # in a tick or a rollback, and not in a callback
        self._is_clocked = False
        self._before_preview: ApplierMark | None = None
        self._previewed = 0
        self._listeners = ChangeListeners()

    def new_listener(self) -> ChangeListener:
        if self.applier.notices is None:
            self.end_preview()
            self.applier.notices = []
            if not self.defers:
                self.terrain.set_guiding_count(len(self.terrain.areas))
            self.terrain.keep_only_for_worlds()
            self.applier.forget_default_filter()
        return self._listeners.new_listener()

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def add(self, placement: Placement) -> int:
        """Returns its key, which is used up only if the shape is on the map."""
        key = self.last_id + 1
        try:
            self.place(key, placement)
        finally:
            self.last_id += self.edit_queue.desired(key) is not None
        return key

    def place(self, key: int, desired: PendingEdit) -> None:
        self.edit_count += 1
        if self.defers and self.applier.notices is None:  # it was copied without its world
            self.flush()
            self.defers = False
        if self.defers:
            self.backend.has_queued_edits = self.backend.has_unseen_edits = True
            self.edit_queue.add(key, desired)
            if len(self.edit_queue.recent) >= MAX_RECENT_EDITS:
                self.flush()
        else:
            with EditGuard(self.lock):
                self.applier.make(key, desired)
            self._report()

    def try_out(self, placement: Placement, question: Callable[[], bool]) -> bool:
        """Ask with one more shape on the ground, and leave no trace."""
        applier = self.applier
        mark, notices, applier.notices = applier.mark(), applier.notices, None
        try:
            with EditGuard(self.lock):
                applier.make(self.last_id + 1, placement)
            return question()
        finally:
            with EditGuard(self.lock):
                applier.return_to(mark)
            applier.notices = notices

    def preview_edits(self) -> None:
        """For a blocking query: make the ground show every edit."""
        with self.lock:
            if self._is_clocked:
                self.flush()
                return
            with EditGuard(self.lock):
                self._before_preview = self._before_preview or self.applier.mark()
                self.applier.finish_staged_edit()
                for key, desired in self.edit_queue.edits_from(self._previewed):
                    self.applier.make(key, desired)
                    self._previewed += 1
                    let_ctrl_c_through()
                self.backend.has_unseen_edits = False

    def end_preview(self) -> None:
        """End any preview."""
        if self._before_preview is not None:
            with self.lock, EditGuard(self.lock):
                self.applier.return_to(self._before_preview)
                self._before_preview, self._previewed = None, 0
                if self.applier.notices:
                    self.applier.notices.clear()
                self.note_queue_state()

    def note_queue_state(self) -> None:
        self.backend.has_queued_edits = self.backend.has_unseen_edits = len(self.edit_queue) > 0

    def sync_edits(self) -> None:
        """Before a world reads the ground. If the game has called it, no edit is left waiting."""
        if self.is_world_working:
            self.end_preview()
        elif self.backend.has_queued_edits:
            self.flush()

    def flush(self) -> None:
        self._take_stages(lambda stages: True)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Round a world's own work, which leaves the edits that wait as they are."""
        before, self.is_world_working = self.is_world_working, True
        try:
            yield
        finally:
            self.is_world_working = before

    def run(self, most_stages: float, deadline: float, is_clocked: bool) -> int:
        """A tick's share of the edits: one stage, if it may take any, and more while there is time.

        Returns how many it took.
        """
        stages = 0
        if self.backend.has_queued_edits:
            self.applier.is_sliced = True
            try:
                stages = self._take_stages(
                    lambda stages: (
                        stages < most_stages and (stages == 0 or time.perf_counter() < deadline)
                    )
                )
            finally:
                self.applier.is_sliced = False
            self.edit_queue.note_tick()
        self._is_clocked, self.defers = is_clocked, True
        return stages

    def _take_stages(self, may_go_on: Callable[[int], bool]) -> int:
        self.end_preview()
        if not self.backend.has_queued_edits:
            return 0
        stages, version = 0, self.backend.version
        with EditGuard(self.lock):
            try:
                self.edit_queue.merge()
                while self.edit_queue and may_go_on(stages):
                    self.edit_queue.take_stage()
                    stages += 1
                    let_ctrl_c_through()
            finally:
                # A preview spoils the searches under way. So they start over even if there was
                # none, and even if the edits have cancelled out.
                if version == self.backend.version and not self._is_clocked:
                    self.applier.note_change()
                self.note_queue_state()
                self._report()
        return stages

    def _report(self) -> None:
        if notices := self.applier.notices:
            for notice in notices:
                self._listeners.tell(*notice)
            notices.clear()

    @contextlib.contextmanager
    def _at_once(self) -> Iterator[None]:
        """Round an edit that cannot wait, and so comes after all that do."""
        with self.lock:
            self.edit_count += 1
            self.flush()
            with EditGuard(self.lock):
                yield

    def amend(self, patcher: Any, patch: Any, notice: MapChange) -> None:
        """Change the ground itself."""
        with self._at_once():
            self.applier.amend(patcher, patch, notice)
            self._report()

    def change_area(self, id: int, area: Area | None) -> None:
        """Add one or, with None, take it away. Out of play, searches are guided by them all."""
        with EditGuard(self.lock):
            if area is not None and area.name not in self.terrain.names:
                self.end_preview()  # or ending the preview would forget the name
                self.terrain.add_names(area.name)
            self.place(id, area)
            if not (self.defers or self.terrain.is_restless):
                self.terrain.set_guiding_count(len(self.terrain.areas))

    def guide_by_all_areas(self) -> None:
        """Let searches be guided by the costs of all the areas that there are now."""
        with self._at_once():
            if self.terrain.set_guiding_count(len(self.terrain.areas)):
                self.applier.note_change()

    def add_link(self, link: Link) -> None:
        with self._at_once():
            self.backend.links = [*self.backend.links, link]
            self._listeners.tell(EVERYWHERE, OPENS)
            self.backend.note_change()

    def remove_link(self, link: Link) -> None:
        with self._at_once():
            self.backend.links = [other for other in self.backend.links if other is not link]
            x, y = plan_of(np.array(link.start), self.backend.up).tolist()
            self._listeners.tell((x, y, x, y), CLOSES)
            self.backend.note_change()

    def mark(self) -> Mark:
        self.end_preview()
        return Mark(self.applier.mark(), self.edit_queue.mark(), self.last_id, self.defers)

    def return_to(self, mark: Mark) -> None:
        self.end_preview()
        with EditGuard(self.lock):
            differs = self.applier.return_to(mark.backend)
            self.edit_queue.return_to(mark.edit_queue)
            self.last_id, self.defers, self._is_clocked = mark.last_id, mark.defers, False
            self.edit_count += 1
            self.note_queue_state()
        if differs:
            self._listeners.tell(EVERYWHERE, ANY_EFFECT)
