"""How much of a tick its map's edits may take."""

import math
import time
from typing import Protocol

from navkit.map.edit.editor import Editor
from navkit.steering.pool import AgentPool

# Edits go first, and with what they cause may take about this share of the budget.
MAX_EDITING_SHARE = 0.4
WORK_PER_STAGE, FREE_STAGES = 256, 4  # in a tick by work: what one counts as, after so many
# Edits keep making a long search start over. They wait for it for this many ticks.
MAX_TICKS_HELD = 20
SECONDS_PER_UNTRIED_STAGE = 200e-6


class Searcher(Protocol):
    @property
    def is_starved(self) -> bool: ...


class EditPacer:
    def __init__(self, editor: Editor, pool: AgentPool, *searchers: Searcher) -> None:
        self._editor, self._pool, self._searchers = editor, pool, searchers
        self.edits_can_wait = False  # edits will wait for a starved search
        self.has_overrun = False  # in this tick, and not in the one before
        self._ticks_held = 0
        self._last_stages = 0
        self._following_time = 0.0  # that the agents have lately taken over one stage

    def by_work(self, units: int) -> int:
        """Returns the work that is left."""
        self.edits_can_wait = False
        stages = self._editor.run(FREE_STAGES + units // WORK_PER_STAGE, math.inf, False)
        self._pool.follow_map()
        return max(units - WORK_PER_STAGE * max(stages - FREE_STAGES, 0), 1)

    def by_clock(self, began: float, seconds: float) -> None:
        is_starved = any(searcher.is_starved for searcher in self._searchers)
        self._ticks_held = self._ticks_held + 1 if is_starved else 0
        self.edits_can_wait = self._ticks_held <= MAX_TICKS_HELD
        share = MAX_EDITING_SHARE * seconds
        holds = is_starved and self.edits_can_wait and seconds < math.inf
        most = 0 if holds else self._most_stages(share)
        stages = self._last_stages = self._editor.run(most, began + share / 2, True)
        edited = time.perf_counter()
        self._pool.follow_map()
        followed = time.perf_counter()
        self.has_overrun = followed > began + share and not self.has_overrun
        if stages:
            self._following_time = (followed - edited) / stages

    def _most_stages(self, seconds: float) -> float:
        """Those of a new burst may be dearer to follow than the last were, so it starts slowly."""
        untried = max(seconds / SECONDS_PER_UNTRIED_STAGE, 2 * self._last_stages)
        return max(min(seconds / (self._following_time or 1e-9), untried), 1)
