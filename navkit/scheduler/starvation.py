"""What a path search does when edits of the map keep making it start over.

After `MAX_RESTARTS` it is starved. Under a clock the edits then wait for it, and under a count of
work it gets a larger share. Each attempt after that is greedier, and so shorter, than the last.
Only if all those fail too does it ignore its budget.
"""

from navkit.native import INFINITY, Bool, f64, i64, kernel
from navkit.scheduler.budget import HASTE_PER_RESTART, MAX_HASTE, MAX_RESTARTS, Budget

STARVED_WORK = 8000  # a starved search gets at least this much in a tick, which is about 1 ms
HOPELESS_RESTARTS = 24


@kernel
def haste_after(restarts: i64) -> f64:
    """What the weight of the next attempt is multiplied by."""
    haste = 1.0
    while restarts > MAX_RESTARTS and haste <= MAX_HASTE:
        haste, restarts = haste * HASTE_PER_RESTART, restarts - 1
    return haste


@kernel
def top_up(budget: Budget, restarts: i64) -> None:
    """Call it once in a tick, before the search goes on."""
    if restarts >= MAX_RESTARTS and budget.deadline == INFINITY:
        budget.work_left = max(budget.work_left, STARVED_WORK)


@kernel
def is_hopeless(restarts: i64) -> Bool:
    """Whether the search must now be finished in one go."""
    return restarts >= HOPELESS_RESTARTS
