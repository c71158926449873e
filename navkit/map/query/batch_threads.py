"""Many path queries, shared out among threads."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from navkit.geometry.arguments import FloatArray
from navkit.map.query.batch import solve_batch
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathOptions
from navkit.map.records import QUERIES_PER_BATCH
from navkit.scheduler.jobs import result_of


def solve_all(
    starts: FloatArray, goals: FloatArray, options: PathOptions, idle: list[Any], workers: int
) -> list[Path]:
    """By the `idle` batches, or new ones."""
    # Several batches a worker, so that none is left waiting for a slow one.
    size = QUERIES_PER_BATCH if workers == 1 else len(starts) // (8 * workers)
    size = min(max(size, 1), QUERIES_PER_BATCH)
    offsets, is_wanted = iter(range(0, len(starts), size)), True
    batches: dict[int, list[Path]] = {}

    def work() -> None:
        while is_wanted and (first := next(offsets, None)) is not None:
            rows = slice(first, first + size)
            batches[first] = solve_batch(
                starts[rows], goals[rows], options, idle, lambda: is_wanted
            )

    if workers == 1:
        work()
    else:
        with ThreadPoolExecutor(workers - 1) as pool:
            try:
                helpers = [pool.submit(work) for _ in range(workers - 1)]
                work()
                for helper in helpers:
                    result_of(helper)
            finally:
                is_wanted = False  # only the main thread hears Ctrl-C
    return list(itertools.chain.from_iterable(batches[first] for first in sorted(batches)))
