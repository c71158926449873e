"""Many path queries in a row, without the GIL."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs, zeroed
from navkit.geometry.positions import position_in_row
from navkit.geometry.records import FLAT
from navkit.map.query.path import Path
from navkit.map.query.path_request import PathOptions
from navkit.map.query.path_search import PathSearch
from navkit.map.records import QUERIES_PER_BATCH, PathRecordArray, SearchOptions
from navkit.native import Bool, Floats, check_signals, i32, kernel
from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget, Task


@kernel
class PathBatch(Task):
    """It is used again and again, since its arrays take as long to make as many short queries."""

    search: PathSearch
    options: SearchOptions
    starts: Floats  # this and the next are as `position_in_row` reads them
    goals: Floats
    up: i32
    paths: list[Any]  # on a surface, each is made at once
    answers: PathRecordArray
    asked: i32
    answered: i32
    points: VecList
    cells: IntList
    crossings: IntList

    def __init__(self) -> None:
        self.answers = zeroed("PathRecord", QUERIES_PER_BATCH)
        self.points = VecList()
        self.cells, self.crossings = IntList(), IntList()

    @kernel(gil=True)
    def solve(self, starts: Any, goals: Any, options: PathOptions, is_wanted: Any) -> list[Any]:
        self.search, self.options = options.borrow_search(), options.values
        self.starts, self.goals, self.up = starts.ravel(), goals.ravel(), self.search.backend.up
        self.paths, self.asked, self.answered = [], len(starts), 0
        self.points.count = self.cells.count = self.crossings.count = 0
        self.search.regions.expect(0)
        self.search.regions.expect(self.options.radius)
        self._begin_next()
        budget = Budget()
        done: Bool = False
        while not done and is_wanted():
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                done = self.advance(budget)
        paths, search = self.paths, self.search
        for index in range(len(paths), self.answered):
            paths.append(
                search.path_of(self.answers[index], self.points, self.cells, self.crossings)
            )
        self.paths, self.search = [], cython.cast(PathSearch, None)
        search.backend.give_back(search)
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
        answer = self.search.answer()
        answer.first_point, answer.first_cell = self.points.count, self.cells.count
        answer.first_crossing = self.crossings.count
        append_vecs(self.points, self.search.router.points, 0, answer.stop_point)
        append_ints(self.cells, self.search.router.cells, 0, answer.stop_cell)
        append_ints(self.crossings, self.search.crossings, 0, answer.stop_crossing)
        answer.stop_point, answer.stop_cell = self.points.count, self.cells.count
        answer.stop_crossing = self.crossings.count
        self.answers[self.answered] = answer

    @kernel(takes_gil=True)
    def _keep_path(self) -> None:
        self.paths.append(self.search.path())


def solve_batch(
    starts: Any, goals: Any, options: PathOptions, idle: list[Any], is_wanted: Any
) -> list[Path]:
    """At most `QUERIES_PER_BATCH`, by one of the `idle` batches, for as long as `is_wanted()`."""
    batch: PathBatch = idle.pop() if idle else PathBatch()
    paths: list[Path] = batch.solve(starts, goals, options, is_wanted)
    idle.append(batch)
    return paths
