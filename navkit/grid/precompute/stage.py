"""The base class of the resumable stages that make up a grid's precomputation."""

import cython

from navkit.map.backend import Precomputation
from navkit.native import Bool, Readable, check_signals, kernel
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget

PLACES_PER_WORK = 16


@kernel
class GridStage(Precomputation):
    has_failed: Readable[Bool]

    def run(self, budget: Budget) -> bool:
        return self.advance(budget)

    def complete(self) -> None:
        """Other threads run meanwhile."""
        budget = Budget(0)
        is_done: Bool = False
        while not is_done:
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                is_done = self.advance(budget)

    def share_done(self) -> float:
        return self.progress()
