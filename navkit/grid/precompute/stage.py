"""The base class of the resumable stages that make up a grid's precomputation."""

import cython

from navkit.map.backend import Precomputation
from navkit.native import Bool, Readable, check_signals, kernel
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget

PLACES_PER_WORK = 16  # a simple pass over this many cells or nodes is one unit of work


@kernel
class GridStage(Precomputation):
    """One stage of precomputation, which can run in slices or all at once."""

    has_failed: Readable[Bool]  # it has stopped because its tables would be too large

    def run(self, budget: Budget) -> bool:
        """Do what the budget allows. Returns whether the stage has ended."""
        return self.advance(budget)

    def complete(self) -> None:
        """Run to the end. Other threads run meanwhile, and Ctrl-C interrupts it."""
        budget = Budget(0)
        is_done: Bool = False
        while not is_done:
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                is_done = self.advance(budget)

    def share_done(self) -> float:
        return self.progress()
