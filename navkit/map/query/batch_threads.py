"""Shares the queries of `Map.find_paths` among threads, a batch at a time."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from navkit.geometry.arguments import FloatArray
from navkit.map.query.batch import PathBatch, StopFlag
from navkit.map.query.path import Path
from navkit.map.query.queries import PathOptions
from navkit.map.records import QUERIES_PER_BATCH
from navkit.scheduler.jobs import result_of


def solve_all(
    starts: FloatArray, goals: FloatArray, options: PathOptions, idle: list[PathBatch], workers: int
) -> list[Path]:
    """Return a path for each pair of rows, in order. The caller is one of the `workers`.

    `idle` holds the batches that are free for reuse.
    """
    # Several batches a worker, so that none is left waiting for a slow one.
    size = QUERIES_PER_BATCH if workers == 1 else len(starts) // (8 * workers)
    size = min(max(size, 1), QUERIES_PER_BATCH)
    offsets, stop = iter(range(0, len(starts), size)), StopFlag()
    batches: dict[int, list[Path]] = {}

    def work() -> None:
        while not stop.is_set and (first := next(offsets, None)) is not None:
            rows = slice(first, first + size)
            batch = _take_batch(idle)
            batches[first] = batch.solve(starts[rows], goals[rows], options, stop)
            idle.append(batch)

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
                stop.is_set = True  # only the main thread hears Ctrl-C
    return list(itertools.chain.from_iterable(batches[first] for first in sorted(batches)))


def _take_batch(idle: list[PathBatch]) -> PathBatch:
    try:
        return idle.pop()  # a test for emptiness first could be outrun by another thread
    except IndexError:
        return PathBatch()
