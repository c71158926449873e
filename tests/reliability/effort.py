"""How hard these tests try.

`NAVKIT_ROUNDS=50` runs fifty times the seeds that are run by default, and `NAVKIT_ROUNDS=20:50`
the last thirty of those rounds. A seed means the same in every run.
"""

import os

import pytest

_first, _, _stop = os.environ.get("NAVKIT_ROUNDS", "1").rpartition(":")
ROUNDS = range(int(_first or 0), int(_stop))


def seeds(per_round, *, hard=()):
    """Runs a test once for each `seed`. The `hard` ones have found faults, and always run."""
    drawn = range(per_round * ROUNDS.start, per_round * ROUNDS.stop)
    return pytest.mark.parametrize("seed", sorted({*drawn, *hard}))
