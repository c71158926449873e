"""Decides how much of a tick the map's queued edits may take.

A tick applies edits before it does anything else, and the agents then check their paths against
what has changed, which is called following the edits. Both count toward the edits' share of the
budget. Edits are applied in stages, which are short steps that cannot be split. The pacer also
holds edits back for a while if they keep making a long search start over: such a search is
"starved".
"""

import math
import time
from typing import Protocol

from navkit.map.edit.editor import Editor
from navkit.steering.pool import AgentPool

# Edits, and the agents' checks of their paths, may take about this share of the budget.
MAX_EDITING_SHARE = 0.4
# In a tick by work, each stage of an edit after the first few counts as this much work.
WORK_PER_STAGE, FREE_STAGES = 256, 4
# If edits keep making a long search start over, they wait for it for up to this many ticks.
MAX_TICKS_HELD = 20
SECONDS_PER_UNTRIED_STAGE = 200e-6  # what a stage is taken to cost before any has been timed


class Searcher(Protocol):
    """Anything whose searches start over when the map is edited."""

    @property
    def is_starved(self) -> bool:
        """Whether edits keep making its present search start over."""


class EditPacer:
    """Applies the edits of one world's ticks, and makes its agents follow them."""

    def __init__(self, editor: Editor, pool: AgentPool, *searchers: Searcher) -> None:
        self._editor, self._pool, self._searchers = editor, pool, searchers
        self.edits_can_wait = False  # whether edits will wait for a starved search
        self.has_overrun = False  # edits took over their share in this tick, and not in the last
        self._ticks_held = 0  # how many ticks in a row have found a starved search
        self._last_stages = 0  # how many stages the last tick applied
        self._following_time = 0.0  # seconds that the agents last took to follow one stage

    def by_work(self, units: int) -> int:
        """Apply edits in a tick of that many units of work. Returns the units that are left."""
        self.edits_can_wait = False
        stages = self._editor.run(FREE_STAGES + units // WORK_PER_STAGE, math.inf, False)
        self._pool.follow_map()
        return max(units - WORK_PER_STAGE * max(stages - FREE_STAGES, 0), 1)

    def by_clock(self, began: float, seconds: float) -> None:
        """Apply edits in a tick that `began` at that time, with a budget of `seconds`."""
        is_starved = any(searcher.is_starved for searcher in self._searchers)
        self._ticks_held = self._ticks_held + 1 if is_starved else 0
        self.edits_can_wait = self._ticks_held <= MAX_TICKS_HELD
        share = MAX_EDITING_SHARE * seconds
        holds = is_starved and self.edits_can_wait and seconds < math.inf
        max_stages = 0 if holds else self._max_stages(share)
        stages = self._last_stages = self._editor.run(max_stages, began + share / 2, True)
        edited = time.perf_counter()
        self._pool.follow_map()
        followed = time.perf_counter()
        self.has_overrun = followed > began + share and not self.has_overrun
        if stages:
            self._following_time = (followed - edited) / stages

    def _max_stages(self, seconds: float) -> float:
        """How many stages the agents can follow in that time.

        A new burst of edits may be dearer to follow than the last was, so it starts slowly.
        """
        untried = max(seconds / SECONDS_PER_UNTRIED_STAGE, 2 * self._last_stages)
        return max(min(seconds / (self._following_time or 1e-9), untried), 1)
