"""Many path queries in a row, without the GIL."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs, zeroed
    from navkit.geometry.places import as_places
    from navkit.geometry.records import FLAT, PlaceArray
    from navkit.native import Bool, check_signals, i32
    from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget, Task
    from navkit.space.path import Path
    from navkit.space.path_search import PathSearch
    from navkit.space.records import AnswerArray
    from navkit.space.requests import PathOptions


@cython.final
@cython.cclass
class PathBatch(Task):
    search: PathSearch
    options: PathOptions
    starts: PlaceArray
    goals: PlaceArray
    draped: list[Any]  # on a surface, each path is made at once
    is_flat: Bool
    answers: AnswerArray
    answered: i32
    points: VecList
    cells: IntList
    crossings: IntList

    def __init__(self, starts: Any, goals: Any, options: PathOptions) -> None:
        up = options.tariff.ground.up
        self.starts, self.goals = as_places(starts, up), as_places(goals, up)
        self.draped, self.is_flat = [], up == FLAT
        self.options = options
        self.answers = zeroed("Answer", len(starts))
        self.points = VecList()
        self.cells, self.crossings = IntList(), IntList()

    def solve(self) -> list[Path]:
        ground = self.options.tariff.ground
        self.search = self.options.borrow_search()
        self.search.regions.expect(0)
        self.search.regions.expect(self.options.values.radius)
        self._begin_next()
        budget = Budget()
        done: Bool = False
        while not done:
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                done = self.advance(budget)
        paths = self.draped
        for index in range(len(paths), self.answered):
            paths.append(
                self.search.path_of(self.answers[index], self.points, self.cells, self.crossings)
            )
        ground.give_back(self.search)
        return paths

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.answered < self.answers.shape[0]:
            if budget.is_spent() or not self.search.advance(budget):
                return False
            self._keep_answer()
            self._begin_next()
            budget.spend(1)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _begin_next(self) -> cython.void:
        if self.answered < self.answers.shape[0]:
            self.search.begin(
                self.starts[self.answered], self.goals[self.answered], self.options.values
            )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_answer(self) -> cython.void:
        if not self.is_flat:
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
        self.answered += 1

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _keep_path(self) -> cython.void:
        self.draped.append(self.search.path())
        self.answered += 1
