"""Runs many path queries in a row without the GIL, for `Map.find_paths`."""

from __future__ import annotations

import cython

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs, zeroed
from navkit.geometry.positions import position_in_row
from navkit.geometry.records import FLAT
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path, found_path, new_path, record_of
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import PathOptions
from navkit.map.records import QUERIES_PER_BATCH, PathRecordArray, SearchOptions
from navkit.native import Bool, Floats, Writable, check_signals, i32, kernel
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget, Task


@kernel
class StopFlag:
    """Tells the batches on other threads to give up. A `threading.Event` is slower to make."""

    is_set: Writable[Bool]


@kernel
class PathBatch(Task):
    """Answers up to `QUERIES_PER_BATCH` queries with one borrowed search.

    A `Path` is a Python object, so the answers are first packed into shared lists and become paths
    once the GIL is back. Batches are reused, because allocating their arrays takes as long as many
    short queries.
    """

    search: PathSearch
    shared_filter: QueryFilter  # that of the last batch
    query_filter: QueryFilter  # the same, with caches that no other thread touches
    options: SearchOptions
    starts: Floats  # the caller's rows of coordinates, flattened for `position_in_row`
    goals: Floats
    up: i32  # the axis of height; FLAT on a flat map
    paths: list[Path]  # on a 3D mesh each path is made at once, since it needs its heights
    answers: PathRecordArray
    asked: i32  # the number of queries in this batch
    answered: i32  # how many of them are finished
    points: VecList  # the three lists that `answers` has ranges in
    cells: IntList
    crossings: IntList

    def __init__(self) -> None:
        self.answers = zeroed("PathRecord", QUERIES_PER_BATCH)
        self.points = VecList()
        self.cells, self.crossings = IntList(), IntList()

    def solve(
        self, starts: FloatArray, goals: FloatArray, options: PathOptions, stop: StopFlag
    ) -> list[Path]:
        """Return a path for each pair of rows, or fewer if `stop` is set meanwhile."""
        if options.query_filter is not self.shared_filter:
            self.query_filter = options.queries.terrain.private_filter(options.query_filter)
        self.shared_filter, self.options = options.query_filter, options.values
        self.search, self.up = self.query_filter.borrow_search(), self.query_filter.backend.up
        self.starts, self.goals = starts.ravel(), goals.ravel()
        self.paths, self.asked, self.answered = [], len(starts), 0
        self.points.count = self.cells.count = self.crossings.count = 0
        self._begin_next()
        budget = Budget()
        done: Bool = False
        while not (done or stop.is_set):
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                done = self.advance(budget)
        paths, backend = self.paths, self.query_filter.backend
        for index in range(len(paths), self.answered):
            path = new_path(self.answers[index], self.points, self.cells, self.crossings, backend)
            path.radius, path.costs = self.options.radius, self.query_filter.costs
            paths.append(path)
        self.search.release()
        self.paths, self.search = [], cython.cast(PathSearch, None)
        return paths

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.answered < self.asked:
            if budget.is_spent() or not self.search.advance(budget):
                return False
            self._keep_answer()
            self.answered += 1
            self._begin_next()
            budget.spend(1)
        return True

    @kernel
    def _begin_next(self) -> None:
        if self.answered < self.asked:
            start = position_in_row(self.starts, self.answered, self.up)
            self.search.begin(
                start, position_in_row(self.goals, self.answered, self.up), self.options
            )

    @kernel
    def _keep_answer(self) -> None:
        if self.up != FLAT:
            self._keep_path()
            return
        answer = record_of(self.search)
        answer.first_point, answer.first_cell = self.points.count, self.cells.count
        answer.first_crossing = self.crossings.count
        append_vecs(self.points, self.search.router.points, 0, answer.stop_point)
        append_ints(self.cells, self.search.router.cells, 0, answer.stop_cell)
        append_ints(self.crossings, self.search.route.crossings, 0, answer.stop_crossing)
        answer.stop_point, answer.stop_cell = self.points.count, self.cells.count
        answer.stop_crossing = self.crossings.count
        self.answers[self.answered] = answer

    @kernel(takes_gil=True)
    def _keep_path(self) -> None:
        self.paths.append(found_path(self.search, self.query_filter))
