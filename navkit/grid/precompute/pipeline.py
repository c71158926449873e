"""The order of a grid's precomputation.

When a grid is made, it gets subgoals with landmarks if its cells all cost the same, and else a few
landmarks on the cells. `prepare()` adds hub labels to the subgoals, or more landmarks. Each
pipeline is a generator of stages, which goes on when the stage that it yielded has ended.
"""

from collections.abc import Iterator
from typing import NamedTuple

from navkit.grid.backend import GridBackend
from navkit.grid.costs import CellCosts
from navkit.grid.precompute.label_stages import (
    ContractSubgoalsStage,
    LabelSubgoalsStage,
    UsefulMovesStage,
    WeighEdgesStage,
)
from navkit.grid.precompute.landmarks import SubgoalLandmarkStage
from navkit.grid.precompute.stage import GridStage
from navkit.grid.precompute.subgoal_stages import ConnectSubgoalsStage, FindSubgoalsStage
from navkit.map.backend import QueryFilter
from navkit.scheduler.budget import Budget
from navkit.search.records import LANDMARK_COUNT

FIRST_LANDMARKS = 4  # for a grid whose costs vary, before it is prepared
MAX_CELLS_FOR_FIRST_LANDMARKS = 1 << 20  # measuring this many takes about half a second
MAX_LABELLED_WHOLE = 64_000  # with more subgoals than this, only a core gets labels
MAX_CORE_SIZE = 16_000  # in subgoals
SUBGOALS_PER_CORE_NODE = 4  # at least


class Step(NamedTuple):
    """A stage, with the share of the whole work that is done before it and after it."""

    stage: GridStage
    before: float = 0
    after: float = 0


def _subgoal_steps(backend: GridBackend, is_full: bool) -> Iterator[Step]:
    """Build the subgoals. `is_full` adds what only `prepare()` makes."""
    finding = FindSubgoalsStage(backend.surveyed())
    yield Step(finding)
    if finding.has_failed:
        return
    if is_full:
        useful_moves = UsefulMovesStage(finding.subgoals)
        yield Step(useful_moves)
        useful_moves.publish()
    connecting = ConnectSubgoalsStage(finding)
    yield Step(connecting)
    if connecting.has_failed:
        return
    yield Step(SubgoalLandmarkStage(connecting.graph, is_full), 0, 0.05)
    if is_full:
        yield from _labelling_steps(finding, connecting)
    backend.adopt(finding.subgoals)


def _labelling_steps(
    finding: FindSubgoalsStage, connecting: ConnectSubgoalsStage
) -> Iterator[Step]:
    """Label all subgoals, which makes queries quickest. If that is too much, label a core."""
    weighing = WeighEdgesStage(connecting.graph)
    yield Step(weighing, 0.05, 0.05)
    if finding.count <= MAX_LABELLED_WHOLE:
        labelling = LabelSubgoalsStage(finding.subgoals, weighing.graph)
        yield Step(labelling, 0.05, 1)
        if not labelling.has_failed:
            labelling.publish()
            return
    core_size = min(finding.count // SUBGOALS_PER_CORE_NODE, MAX_CORE_SIZE)
    contracting = ContractSubgoalsStage(weighing.graph, core_size)
    yield Step(contracting, 0.05, 0.3)
    if not contracting.has_failed:
        labelling = LabelSubgoalsStage(finding.subgoals, weighing.graph, contracting)
        yield Step(labelling, 0.3, 1)
        if not labelling.has_failed:
            labelling.publish()


def _all_steps(backend: GridBackend, costs: CellCosts) -> Iterator[Step]:
    """Everything that `prepare()` still has to do."""
    is_outdated = backend.suits_subgoals(costs) and not backend.has_fresh_subgoals()
    if backend.is_prepared_for(costs) and not is_outdated:
        return
    if backend.suits_subgoals(costs):
        yield from _subgoal_steps(backend, True)
    elif backend.has_room_for_landmarks():
        landmarks = backend.landmark_stage(costs, LANDMARK_COUNT)
        yield Step(landmarks, 0, 1)
        landmarks.publish(True)


def find_subgoals(backend: GridBackend) -> None:
    """Give a new backend its subgoals, if its corner rule allows them."""
    if backend.suits_subgoals(CellCosts()):
        for step in _subgoal_steps(backend, False):
            step.stage.complete()


def place_first_landmarks(query_filter: QueryFilter, cell_count: int) -> None:
    """Give a new grid a few landmarks. Where costs vary, plain distance is a poor heuristic."""
    if cell_count <= MAX_CELLS_FOR_FIRST_LANDMARKS:
        backend, costs = GridBackend.backend_and_costs(query_filter)
        landmarks = backend.landmark_stage(costs, FIRST_LANDMARKS)
        landmarks.complete()
        landmarks.publish(True)


class GridPreparation:
    """`prepare()` as resumable work. An edit would outdate the result, and so ends the work."""

    def __init__(self, query_filter: QueryFilter) -> None:
        self._backend, costs = GridBackend.backend_and_costs(query_filter)
        self._steps = _all_steps(self._backend, costs)
        self._step: Step | None = Step(GridStage())
        self._edit_count: int | None = None
        self.progress = 0.0

    def run(self, budget: Budget) -> bool:
        if self._edit_count is None:
            self._edit_count = self._backend.edit_count
        while self._step is not None and self._edit_count == self._backend.edit_count:
            stage, before, after = self._step
            if not stage.run(budget):
                self.progress = before + (after - before) * stage.share_done()
                return False
            self._step = next(self._steps, None)
        self.progress = 1.0
        return True
