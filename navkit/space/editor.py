"""Decides when a map's edits reach its ground, tells its worlds, and goes back to marks.

Until a world first ticks, an edit is made at once. From then on edits wait for the next tick. A
blocking query has a preview of those that wait, which is withdrawn before a tick by work goes on,
so that asking changes nothing.
"""

import contextlib
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit._kernels import LARGEST_NUMBER, Queries
from navkit.geometry.axes import plan_of
from navkit.space.areas import Area
from navkit.space.backlog import Backlog, BacklogMark
from navkit.space.footprints import Bounds, Placement, bounds_round
from navkit.space.gate import Gate, let_ctrl_c_through
from navkit.space.groundwork import Change, GroundMark, Groundwork
from navkit.space.links import Link
from navkit.space.masons import Mason
from navkit.space.records import CLOSES, OPENS

EVERYWHERE = (-LARGEST_NUMBER, -LARGEST_NUMBER, LARGEST_NUMBER, LARGEST_NUMBER)
ANY_EFFECT = CLOSES | OPENS
# A world that has more changes than this to catch up with takes them for one.
MOST_CHANGES = 64
# If this many edits come with no tick between, they are made there and then.
MOST_RECENT_EDITS = 65_536


class Mark(NamedTuple):
    ground: GroundMark
    backlog: BacklogMark
    last_id: int
    defers: bool


class Watcher:
    """The changes that one world has yet to follow."""

    def __init__(self) -> None:
        self.changes: list[Change] = []

    def tell(self, bounds: Bounds, effects: int) -> None:
        if len(self.changes) >= MOST_CHANGES:
            for earlier, its_effects in self.changes:
                bounds, effects = bounds_round(bounds, earlier), effects | its_effects
            self.changes.clear()
        self.changes.append((bounds, effects))


class Editor:
    def __init__(
        self, queries: Queries, bounds: Bounds, hire: Callable[[Groundwork], Mason]
    ) -> None:
        self.groundwork = Groundwork(queries, bounds, hire)
        self.backlog = Backlog(self.groundwork, bounds)
        self.ground, self.terrain = self.groundwork.ground, self.groundwork.terrain
        self.ground.editor = weakref.ref(self)
        self.last_id = 0
        self.edit_count = 0  # it never goes back
        self.defers = False
        self.is_ticking = False
        self.turn = self.ground.turn
        self._is_clocked = False  # the last tick was, so nothing has to repeat to the bit
        self._before_preview: GroundMark | None = None
        self._previewed = 0
        self._watchers: list[weakref.ref[Watcher]] = []

    @property
    def gate(self) -> Gate:
        return Gate(self.turn)

    def new_watcher(self) -> Watcher:
        watcher = Watcher()
        self._watchers = [*(known for known in self._watchers if known()), weakref.ref(watcher)]
        if self.groundwork.changes is None:
            self.withdraw()
            self.groundwork.changes = []
            self.terrain.keep_only_for_worlds()
            self.groundwork.forget_tariff()
        return watcher

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def add(self, placement: Placement) -> int:
        """Returns its key, which is used up only if the shape is on the map."""
        with self.turn:
            key = self.last_id + 1
            try:
                self.place(key, placement)
            finally:
                self.last_id += self.backlog.placement(key) is not None
        return key

    def place(self, key: int, placement: Placement | None) -> None:
        """Add a shape, change it or, with None, take it away."""
        with self.turn:
            self.edit_count += 1
            if self.defers and not (self.is_ticking and not self.ground.has_backlog):
                self.ground.has_backlog = self.ground.lags = True
                self.backlog.add(key, placement)
                if len(self.backlog.recent) >= MOST_RECENT_EDITS:
                    self.settle()
            else:
                with self.gate:
                    self._make(key, placement)
                self._report()

    def _make(self, key: int, placement: Placement | None) -> None:
        """At once. If that fails, nothing changes."""
        groundwork = self.groundwork
        revision = groundwork.revision
        groundwork.begin(key, placement)
        if groundwork.transition is not None:
            mark = groundwork.mark()._replace(revision=revision, transition=None)
            try:
                self._end_transition()
            except BaseException:
                groundwork.return_to(mark)
                raise

    def _end_transition(self) -> None:
        while self.groundwork.transition is not None:
            self.groundwork.go_on()
            let_ctrl_c_through()

    def try_out(self, placement: Placement, question: Callable[[], bool]) -> bool:
        """Ask with one more shape on the ground, and leave no trace."""
        with self.turn:
            groundwork = self.groundwork
            mark, changes, groundwork.changes = groundwork.mark(), groundwork.changes, None
            try:
                with self.gate:
                    self._make(self.last_id + 1, placement)
                return question()
            finally:
                with self.gate:
                    groundwork.return_to(mark)
                groundwork.changes = changes

    def preview(self) -> None:
        """For a blocking query: make the ground show every edit, until `withdraw`."""
        with self.turn, self.gate:
            self._before_preview = self._before_preview or self.groundwork.mark()
            self._end_transition()
            for key, placement in self.backlog.edits_from(self._previewed):
                self._make(key, placement)
                self._previewed += 1
                let_ctrl_c_through()
            self.ground.lags = False

    def withdraw(self) -> None:
        """End any preview. If ticks go by the clock, its work is kept."""
        if self._before_preview is None:
            return
        with self.turn:
            if self._is_clocked:
                self.backlog.drop(self._previewed)
                self._before_preview, self._previewed = None, 0
                self._report()
            else:
                self._undo_preview()
            self.note_backlog()

    def _undo_preview(self) -> None:
        if self._before_preview is not None:
            with self.gate:
                self.groundwork.return_to(self._before_preview)
            self._before_preview, self._previewed = None, 0
            if self.groundwork.changes:
                self.groundwork.changes.clear()

    def note_backlog(self) -> None:
        self.ground.has_backlog = self.ground.lags = len(self.backlog) > 0

    def settle(self) -> None:
        """For a call that changes a world. Outside a tick, it makes all the edits that wait."""
        with self.turn:
            if self.is_ticking:
                self.withdraw()
            else:
                self._catch_up(lambda stages: True)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Round a world's own work, which leaves the edits that wait as they are."""
        with self.turn:
            before, self.is_ticking = self.is_ticking, True
            try:
                yield
            finally:
                self.is_ticking = before

    def run(self, most_stages: float, deadline: float, is_clocked: bool) -> int:
        """A tick's share of the edits: one stage, if it may take any, and more while there is time.

        Returns how many it took.
        """
        self.withdraw()
        if is_clocked and not self._is_clocked and self.ground.has_backlog:
            self.groundwork.note_change()  # as a tick by work would have: see `_catch_up`
        self._is_clocked, self.defers = is_clocked, True
        if not self.ground.has_backlog:
            return 0
        due = self.backlog.due

        def may_go_on(stages: int) -> bool:
            requests_wait = due > 0 and self.backlog.due == 0
            has_time = stages < most_stages and time.perf_counter() < deadline
            return stages == 0 < most_stages or (has_time and not requests_wait)

        self.groundwork.is_sliced = True
        try:
            return self._catch_up(may_go_on)
        finally:
            self.groundwork.is_sliced = False

    def _catch_up(self, may_go_on: Callable[[int], bool]) -> int:
        self.withdraw()
        if not self.ground.has_backlog:
            return 0
        stages, version = 0, self.ground.version
        try:
            with self.gate:
                self.backlog.merge()
                while self.backlog and may_go_on(stages):
                    self.backlog.take_stage()
                    stages += 1
                    let_ctrl_c_through()
        finally:
            if version == self.ground.version and not self._is_clocked:
                self.groundwork.note_change()  # searches start over, whether previewed or not
            self.note_backlog()
            self._report()
        return stages

    def _report(self) -> None:
        if changes := self.groundwork.changes:
            for change in changes:
                self._tell(*change)
            changes.clear()

    def _tell(self, bounds: Bounds, effects: int) -> None:
        for reference in self._watchers:
            if watcher := reference():
                watcher.tell(bounds, effects)

    def finish_backlog(self) -> None:
        """Before an edit that cannot wait."""
        self.edit_count += 1
        if self.ground.has_backlog:
            self._catch_up(lambda stages: True)

    def amend(self, patcher: Any, patch: Any, change: Change) -> None:
        """Change the ground itself."""
        with self.turn:
            self.finish_backlog()
            with self.gate:
                self.groundwork.amend(patcher, patch, change)
            self._report()

    def change_area(self, change: Callable[[Area, bool], None], area: Area) -> None:
        """By the terrain's `add` or `remove`."""
        with self.turn:
            self.finish_backlog()
            with self.gate:
                change(area, self.defers)
                self.groundwork.note_change()
            if not shapely.is_empty(area.shape):
                self._tell(tuple(shapely.bounds(area.shape).tolist()), ANY_EFFECT)

    def survey_areas(self) -> None:
        """Let searches be guided by the costs of all the areas that there are now."""
        self.finish_backlog()
        if self.terrain.survey(len(self.terrain.areas)):
            self.groundwork.note_change()

    def add_link(self, link: Link) -> None:
        with self.turn:
            self.finish_backlog()
            self.ground.links = [*self.ground.links, link]
            self._tell(EVERYWHERE, OPENS)
            self.ground.note_change()

    def remove_link(self, link: Link) -> None:
        with self.turn:
            self.finish_backlog()
            self.ground.links = [other for other in self.ground.links if other is not link]
            x, y = plan_of(np.array(link.start), self.ground.up).tolist()
            self._tell((x, y, x, y), CLOSES)
            self.ground.note_change()

    def mark(self) -> Mark:
        self.withdraw()
        return Mark(self.groundwork.mark(), self.backlog.mark(), self.last_id, self.defers)

    def return_to(self, mark: Mark) -> None:
        with self.turn:
            self._undo_preview()
            with self.gate:
                differs = self.groundwork.return_to(mark.ground)
            self.backlog.return_to(mark.backlog)
            self.last_id, self.defers, self._is_clocked = mark.last_id, mark.defers, False
            self.edit_count += 1
            self.note_backlog()
            if differs:
                self._tell(EVERYWHERE, ANY_EFFECT)
