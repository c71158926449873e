"""Decides how much of a tick the map's queued edits may take.

A tick applies edits before it does anything else, and the agents then check their paths against
what has changed, which is called following the edits. Both count toward the edits' share of the
budget. Edits are applied in stages, which are short steps that cannot be split. The pacer also
holds edits back for a while if they keep making a long search start over: such a search is
"starved".
"""

import math

from navkit.saving.world_parts import WorldParts
from navkit.scheduler.budget import Budget

# These shares of the budget are for applying edits, and for that and following them together.
APPLYING_SHARE, EDITING_SHARE = 0.2, 0.4
GUIDING_SHARE = 0.35  # what edits leave of this is for measuring landmarks: see `map/guides.py`
# In a tick by work, each stage of an edit after the first few counts as this much work.
WORK_PER_STAGE, FREE_STAGES = 256, 4
# Edits wait for a starved search for up to this many ticks. If that is not enough, they go on for a
# few, in which the search gets greedier, and then wait once more.
MAX_TICKS_HELD, TICKS_RELEASED, MAX_TICKS_HELD_AGAIN = 20, 8, 100


class EditPacer:
    """Applies the edits of one world's ticks, and makes its agents follow them."""

    def __init__(self, world: WorldParts) -> None:
        self._world, self._editor = world, world.map._editor
        self.edits_can_wait = False  # whether edits will wait for a starved search
        self._ticks_starved = 0  # how many ticks in a row have found a starved search

    def by_work(self, units: int) -> int:
        """Apply edits in a tick of that many units of work. Returns the units that are left."""
        self.edits_can_wait = False
        stages = self._editor.run(FREE_STAGES + units // WORK_PER_STAGE, math.inf, False)
        units -= WORK_PER_STAGE * max(stages - FREE_STAGES, 0)
        if self._editor.terrain.guides.has_work:
            share = int(GUIDING_SHARE * units)
            self._editor.measure_guide(budget := Budget(share))
            units -= share - budget.work_unspent
        self._world.follow_edits(math.inf)
        return max(units, 1)

    def by_clock(self, began: float, seconds: float) -> None:
        """Apply edits in a tick that `began` at that time, with a budget of `seconds`."""
        world = self._world
        is_starved = (
            world.planner.is_starved or world.optimizer.is_starved or world.scheduler.is_starved
        )
        self._ticks_starved = self._ticks_starved + 1 if is_starved else 0
        since_release = self._ticks_starved - MAX_TICKS_HELD
        is_held_again = 0 < since_release - TICKS_RELEASED <= MAX_TICKS_HELD_AGAIN
        self.edits_can_wait = since_release <= 0 or is_held_again
        holds = is_starved and self.edits_can_wait and seconds < math.inf
        self._editor.run(0 if holds else math.inf, began + APPLYING_SHARE * seconds, True)
        if self._editor.terrain.guides.has_work and not is_starved:
            self._editor.measure_guide(Budget(deadline=began + GUIDING_SHARE * seconds))
        world.follow_edits(began + EDITING_SHARE * seconds)
