"""Every public feature through each interface, on towns of three sizes, beside a peer.

`SWEEP=word` keeps to the rows whose title holds that word.
"""

import math
import os
from collections import defaultdict

from benchmarks.common import best_of, print_table, seconds
from benchmarks.sweep import agents, graphs, maps, queries, tools
from benchmarks.sweep.town import SIZES, Town

TOPICS = {
    "Paths and fields": queries.routes,
    "Other queries": queries.probes,
    "Agents": agents.cases,
    "Building, editing and saving": maps.cases,
    "Graphs": graphs.cases,
    "Drawing, and the command line": tools.cases,
}
SECONDS_PER_CELL = 0.1
MAX_ROUNDS = 30


def measure(case):
    """navkit's microseconds for one of the case's items, and its lead."""
    first_round = seconds(case.ours) + seconds(case.theirs)
    rounds = min(math.ceil(SECONDS_PER_CELL / first_round), MAX_ROUNDS)
    ours, theirs = best_of(rounds, case.ours, case.theirs)
    return f"{ours / case.count * 1e6:,.2f} ({theirs / ours:,.2f}x)"


def run():
    towns = [Town(*size) for size in SIZES.values()]
    wanted = os.environ.get("SWEEP", "").lower()
    for topic, cases in TOPICS.items():
        rows = defaultdict(list)
        for case in (case for town in towns for case in cases(town)):
            if wanted in f"{topic} {case.title}".lower():
                rows[case.title, case.peer].append(measure(case))
        if rows:
            print_table(
                f"{topic}: µs for each, and the lead",
                ["Call", "Beside", *SIZES],
                [[*names, *cells] for names, cells in rows.items()],
            )
