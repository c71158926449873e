"""How much work may still be done, and the base of all work that can pause."""

from navkit.native import INFINITY, Bool, Writable, check_signals, f64, i64, kernel, perf_counter

WORK_PER_CLOCK_READ = 64
# Work that has had to start over this often is starved. Edits wait for it, or it ends in one go.
MAX_RESTARTS = 3
WORK_PER_SIGNAL_CHECK: i64 = 200_000


@kernel
class Budget:
    """A count of work and a deadline on `time.perf_counter`, whichever runs out first.

    One unit of work is about one node expansion.
    """

    work_left: i64
    deadline: f64
    work_until_clock: i64
    forfeited: i64  # what was left when the deadline came
    edits_can_wait: Writable[Bool]  # edits will wait for starved work

    def __init__(self, work: i64 = 1 << 62, deadline: f64 = INFINITY) -> None:
        self.work_left = work
        self.deadline = deadline
        self.work_until_clock = WORK_PER_CLOCK_READ

    @kernel(inline=True)
    def spend(self, work: i64) -> None:
        self.work_left -= work
        self.work_until_clock -= work
        if self.work_until_clock <= 0:
            self.work_until_clock = WORK_PER_CLOCK_READ
            self.read_clock()

    @kernel
    def read_clock(self) -> None:
        if self.deadline < INFINITY and perf_counter() >= self.deadline:
            self.forfeited += self.work_left
            self.work_left = 0

    @kernel(inline=True)
    def unspent(self) -> i64:
        """It falls by just the work that is done."""
        return self.work_left + self.forfeited

    @kernel(inline=True)
    def is_spent(self) -> Bool:
        return self.work_left <= 0

    @property
    def work_unspent(self) -> int:
        return self.unspent()

    def remains(self) -> bool:
        """Reads the clock afresh, for callers whose own time is not counted as work."""
        self.read_clock()
        return not self.is_spent()


@kernel
class Task:
    """Work that can pause after any unit. The answer never depends on where it paused."""

    @kernel
    def advance(self, budget: Budget) -> Bool:
        """Work until finished (true) or until the budget is spent (false)."""
        return True

    @kernel(gil=True)
    def finish(self) -> None:
        """Run to the end, letting Ctrl-C through."""
        budget: Budget = Budget.__new__(Budget)
        budget.deadline = INFINITY
        budget.work_left = WORK_PER_SIGNAL_CHECK
        while not self.advance(budget):
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
