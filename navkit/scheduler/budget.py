"""`Budget`, which says how much work may still be done, and `Task`, which can pause for it.

Every long search is a `Task`. A tick gives it slices of a budget, and a blocking call runs the same
task to its end, so the two always give the same answer.
"""

from navkit.native import INFINITY, Bool, Writable, check_signals, f64, i64, kernel, perf_counter

# Reading the clock takes a fraction of a usual unit of work, but a unit may take a hundred times as
# long where the caches are cold.
WORK_PER_CLOCK_READ = 16
# Work that edits have made start over this often is starved. Then either the edits wait for it, or
# it hurries: a search multiplies its weight at each restart, and beyond a limit finishes in one go.
MAX_RESTARTS = 3
HASTE_PER_RESTART = 1.5
MAX_HASTE = 25.0
WORK_PER_SIGNAL_CHECK: i64 = 200_000  # how often a blocking call looks for Ctrl-C


@kernel
class Budget:
    """A count of work and a deadline, whichever runs out first.

    One unit of work is about one node expansion.
    """

    work_left: i64  # in units; it may go below 0, and drops to 0 at the deadline
    deadline: f64  # in seconds on `time.perf_counter`; infinite if there is none
    work_until_clock: i64  # the units to be spent before the clock is read again
    forfeited: i64  # the units that were left when the deadline came
    edits_can_wait: Writable[Bool]  # whether edits will wait for starved work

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
        """The units not yet used. Unlike `work_left`, this falls only by the work done."""
        return self.work_left + self.forfeited

    @kernel(inline=True)
    def is_spent(self) -> Bool:
        return self.work_left <= 0

    @property
    def work_unspent(self) -> int:
        """`unspent`, for plain Python."""
        return self.unspent()

    @property
    def is_clocked(self) -> bool:
        return self.deadline < INFINITY

    def remains(self) -> bool:
        """Whether any budget is left. It reads the clock, since callbacks spend only time."""
        self.read_clock()
        return not self.is_spent()


@kernel(inline=True)
def is_late(budget: Budget) -> Bool:
    """Whether the deadline has come, for work that must not show in a count of work."""
    budget.read_clock()
    return budget.deadline < INFINITY and budget.is_spent()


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
