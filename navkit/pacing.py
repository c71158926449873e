"""How much of a tick its map's edits may take."""

import math
import time

from navkit._kernels import Planner, Reviewer, Roster
from navkit.space.editor import Editor

# Edits go first, and with what they cause may take about this share of the budget.
MOST_EDITING_SHARE = 0.4
WORK_PER_STAGE, FREE_STAGES = 256, 4  # in a tick by work: what one counts as, after so many
# Edits keep making a long search start over. They wait for an agent's for this many ticks.
MOST_TICKS_HELD = 20


class EditPacer:
    def __init__(
        self, editor: Editor, roster: Roster, planner: Planner, reviewer: Reviewer
    ) -> None:
        self._editor, self._roster, self._planner, self._reviewer = (
            editor,
            roster,
            planner,
            reviewer,
        )
        self._ticks_held = 0
        self._following_time = 0.0  # that the agents have lately taken over one stage

    def by_work(self, units: int) -> int:
        """Returns the work that is left."""
        self._planner.is_patient = self._reviewer.is_patient = False
        stages = self._editor.run(FREE_STAGES + units // WORK_PER_STAGE, math.inf, False)
        self._roster.follow_map()
        return max(units - WORK_PER_STAGE * max(stages - FREE_STAGES, 0), 1)

    def by_clock(self, began: float, seconds: float) -> None:
        is_starved = self._planner.is_starved or self._reviewer.is_starved
        self._ticks_held = self._ticks_held + 1 if is_starved else 0
        is_patient = self._ticks_held <= MOST_TICKS_HELD
        self._planner.is_patient = self._reviewer.is_patient = is_patient
        share = MOST_EDITING_SHARE * seconds
        most = max(share / (self._following_time or 1e-9), 1)
        holds = is_starved and is_patient and seconds < math.inf
        stages = self._editor.run(0 if holds else most, began + share / 2, True)
        edited = time.perf_counter()
        self._roster.follow_map()
        if stages:
            self._following_time = (time.perf_counter() - edited) / stages
