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
from navkit.space.areas import Area
from navkit.space.backlog import Backlog, BacklogMark
from navkit.space.footprints import Bounds, Placement
from navkit.space.gate import Gate, let_ctrl_c_through
from navkit.space.groundwork import GroundMark, Groundwork, Wish
from navkit.space.links import Link
from navkit.space.masons import Mason
from navkit.space.queries import Queries
from navkit.space.records import CLOSES, OPENS
from navkit.space.watchers import ANY_EFFECT, EVERYWHERE, Notice, Watcher, Watchers

# If this many edits come with no tick between, they are made there and then.
MOST_RECENT_EDITS = 8192


class Mark(NamedTuple):
    ground: GroundMark
    backlog: BacklogMark
    last_id: int
    defers: bool


class Editor:
    """Its callers hold the map's turn."""

    def __init__(
        self, queries: Queries, bounds: Bounds, hire: Callable[[Groundwork], Mason]
    ) -> None:
        self.groundwork = Groundwork(queries, bounds, hire)
        self.backlog = Backlog(self.groundwork, bounds)
        self.ground, self.terrain = self.groundwork.ground, self.groundwork.terrain
        self.ground.editor = weakref.ref(self)
        self.turn = self.ground.turn
        self.last_id = 0
        self.edit_count = 0  # it never goes back
        self.defers = False
        self.is_world_working = False  # in a tick or a rollback, and not in a callback
        self._is_clocked = False
        self._before_preview: GroundMark | None = None
        self._previewed = 0
        self._watchers = Watchers()

    def new_watcher(self) -> Watcher:
        if self.groundwork.notices is None:
            self.withdraw()
            self.groundwork.notices = []
            if not self.defers:
                self.terrain.survey(len(self.terrain.areas))
            self.terrain.keep_only_for_worlds()
            self.groundwork.forget_tariff()
        return self._watchers.new_watcher()

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def add(self, placement: Placement) -> int:
        """Returns its key, which is used up only if the shape is on the map."""
        key = self.last_id + 1
        try:
            self.place(key, placement)
        finally:
            self.last_id += self.backlog.wish(key) is not None
        return key

    def place(self, key: int, wish: Wish) -> None:
        self.edit_count += 1
        if self.defers and self.groundwork.notices is None:  # it was copied without its world
            self.finish_backlog()
            self.defers = False
        if self.defers:
            self.ground.has_backlog = self.ground.lags = True
            self.backlog.add(key, wish)
            if len(self.backlog.recent) >= MOST_RECENT_EDITS:
                self.finish_backlog()
        else:
            with Gate(self.turn):
                self.groundwork.make(key, wish)
            self._report()

    def try_out(self, placement: Placement, question: Callable[[], bool]) -> bool:
        """Ask with one more shape on the ground, and leave no trace."""
        groundwork = self.groundwork
        mark, notices, groundwork.notices = groundwork.mark(), groundwork.notices, None
        try:
            with Gate(self.turn):
                groundwork.make(self.last_id + 1, placement)
            return question()
        finally:
            with Gate(self.turn):
                groundwork.return_to(mark)
            groundwork.notices = notices

    def preview(self) -> None:
        """For a blocking query: make the ground show every edit."""
        with self.turn:
            if self._is_clocked:
                self.finish_backlog()
                return
            with Gate(self.turn):
                self._before_preview = self._before_preview or self.groundwork.mark()
                self.groundwork.end_transition()
                for key, wish in self.backlog.edits_from(self._previewed):
                    self.groundwork.make(key, wish)
                    self._previewed += 1
                    let_ctrl_c_through()
                self.ground.lags = False

    def withdraw(self) -> None:
        """End any preview."""
        if self._before_preview is not None:
            with self.turn, Gate(self.turn):
                self.groundwork.return_to(self._before_preview)
                self._before_preview, self._previewed = None, 0
                if self.groundwork.notices:
                    self.groundwork.notices.clear()
                self.note_backlog()

    def note_backlog(self) -> None:
        self.ground.has_backlog = self.ground.lags = len(self.backlog) > 0

    def settle(self) -> None:
        """Before a world reads the ground. If the game has called it, no edit is left waiting."""
        if self.is_world_working:
            self.withdraw()
        elif self.ground.has_backlog:
            self.finish_backlog()

    def finish_backlog(self) -> None:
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
        if self.ground.has_backlog:
            self.groundwork.is_sliced = True
            try:
                stages = self._take_stages(
                    lambda stages: (
                        stages < most_stages and (stages == 0 or time.perf_counter() < deadline)
                    )
                )
            finally:
                self.groundwork.is_sliced = False
            self.backlog.note_tick()
        self._is_clocked, self.defers = is_clocked, True
        return stages

    def _take_stages(self, may_go_on: Callable[[int], bool]) -> int:
        self.withdraw()
        if not self.ground.has_backlog:
            return 0
        stages, version = 0, self.ground.version
        with Gate(self.turn):
            try:
                self.backlog.merge()
                while self.backlog and may_go_on(stages):
                    self.backlog.take_stage()
                    stages += 1
                    let_ctrl_c_through()
            finally:
                # A preview spoils the searches under way. So they start over even if there was
                # none, and even if the edits have cancelled out.
                if version == self.ground.version and not self._is_clocked:
                    self.groundwork.note_change()
                self.note_backlog()
                self._report()
        return stages

    def _report(self) -> None:
        if notices := self.groundwork.notices:
            for notice in notices:
                self._watchers.tell(*notice)
            notices.clear()

    @contextlib.contextmanager
    def _at_once(self) -> Iterator[None]:
        """Round an edit that cannot wait, and so comes after all that do."""
        with self.turn:
            self.edit_count += 1
            self.finish_backlog()
            with Gate(self.turn):
                yield

    def amend(self, patcher: Any, patch: Any, notice: Notice) -> None:
        """Change the ground itself."""
        with self._at_once():
            self.groundwork.amend(patcher, patch, notice)
            self._report()

    def change_area(self, id: int, area: Area | None) -> None:
        """Add one or, with None, take it away. Out of play, searches are guided by them all."""
        with Gate(self.turn):
            if area is not None and area.name not in self.terrain.names:
                self.withdraw()  # or ending the preview would forget the name
                self.terrain.add_names(area.name)
            self.place(id, area)
            if not (self.defers or self.terrain.is_restless):
                self.terrain.survey(len(self.terrain.areas))

    def survey_areas(self) -> None:
        """Let searches be guided by the costs of all the areas that there are now."""
        with self._at_once():
            if self.terrain.survey(len(self.terrain.areas)):
                self.groundwork.note_change()

    def add_link(self, link: Link) -> None:
        with self._at_once():
            self.ground.links = [*self.ground.links, link]
            self._watchers.tell(EVERYWHERE, OPENS)
            self.ground.note_change()

    def remove_link(self, link: Link) -> None:
        with self._at_once():
            self.ground.links = [other for other in self.ground.links if other is not link]
            x, y = plan_of(np.array(link.start), self.ground.up).tolist()
            self._watchers.tell((x, y, x, y), CLOSES)
            self.ground.note_change()

    def mark(self) -> Mark:
        self.withdraw()
        return Mark(self.groundwork.mark(), self.backlog.mark(), self.last_id, self.defers)

    def return_to(self, mark: Mark) -> None:
        self.withdraw()
        with Gate(self.turn):
            differs = self.groundwork.return_to(mark.ground)
            self.backlog.return_to(mark.backlog)
            self.last_id, self.defers, self._is_clocked = mark.last_id, mark.defers, False
            self.edit_count += 1
            self.note_backlog()
        if differs:
            self._watchers.tell(EVERYWHERE, ANY_EFFECT)
