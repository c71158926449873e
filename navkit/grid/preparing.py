"""What a grid precomputes, in order: some when it is made, and the rest in `prepare`."""

from collections.abc import Iterator
from typing import NamedTuple

from navkit.grid.cells import CellCosts
from navkit.grid.ground import GridGround
from navkit.grid.hub_stages import (
    ContractingSubgoals,
    LabellingSubgoals,
    Prospecting,
    WeighingEdges,
)
from navkit.grid.measuring import MeasuringCells, MeasuringSubgoals
from navkit.grid.precomputing import FindingSubgoals, JoiningSubgoals, Stage
from navkit.scheduler.budget import Budget
from navkit.search.records import LANDMARK_COUNT
from navkit.space.ground import Tariff

FIRST_LANDMARKS = 4
MOST_CELLS_MEASURED_UNASKED = 1 << 20  # it takes about half a second
MOST_LABELLED_WHOLE = 64_000  # subgoals
LARGEST_CORE = 16_000
SUBGOALS_PER_CORE_NODE = 4  # at least


class Step(NamedTuple):
    """A stage, and the share of the whole that is done before it and after it."""

    stage: Stage
    before: float = 0
    after: float = 0


def _subgoal_steps(ground: GridGround, is_thorough: bool) -> Iterator[Step]:
    finding = FindingSubgoals(ground)
    yield Step(finding)
    if finding.has_failed:
        return
    if is_thorough:
        prospecting = Prospecting(finding.subgoals)
        yield Step(prospecting)
        prospecting.hand_over()
    joining = JoiningSubgoals(finding)
    yield Step(joining)
    if joining.has_failed:
        return
    yield Step(MeasuringSubgoals(ground, joining, is_thorough), 0, 0.05)
    if is_thorough:
        yield from _labelling_steps(finding, joining)
    ground.adopt(finding.subgoals)


def _labelling_steps(finding: FindingSubgoals, joining: JoiningSubgoals) -> Iterator[Step]:
    """Labels for all the subgoals are quickest. Where those are too large, a core has them."""
    weighing = WeighingEdges(joining)
    yield Step(weighing, 0.05, 0.05)
    if finding.count <= MOST_LABELLED_WHOLE:
        labelling = LabellingSubgoals(finding.subgoals, weighing.graph)
        yield Step(labelling, 0.05, 1)
        if not labelling.has_failed:
            labelling.hand_over()
            return
    core_size = min(finding.count // SUBGOALS_PER_CORE_NODE, LARGEST_CORE)
    contracting = ContractingSubgoals(weighing.graph, core_size)
    yield Step(contracting, 0.05, 0.3)
    if not contracting.has_failed:
        labelling = LabellingSubgoals(finding.subgoals, weighing.graph, contracting)
        yield Step(labelling, 0.3, 1)
        if not labelling.has_failed:
            labelling.hand_over()


def _all_steps(ground: GridGround, costs: CellCosts) -> Iterator[Step]:
    is_outdated = ground.suits_subgoals(costs) and not ground.has_fresh_subgoals()
    if ground.is_prepared_for(costs) and not is_outdated:
        return
    if ground.suits_subgoals(costs):
        yield from _subgoal_steps(ground, True)
    elif ground.has_room_for_landmarks():
        measuring = MeasuringCells(ground, costs, LANDMARK_COUNT)
        yield Step(measuring, 0, 1)
        measuring.hand_over(True)


def find_subgoals(ground: GridGround) -> None:
    if ground.suits_subgoals(CellCosts()):
        for step in _subgoal_steps(ground, False):
            step.stage.complete()


def place_first_landmarks(tariff: Tariff, cell_count: int) -> None:
    """Where costs vary, the distance in a straight line says little."""
    if cell_count <= MOST_CELLS_MEASURED_UNASKED:
        ground, costs = GridGround.parts_of(tariff)
        measuring = MeasuringCells(ground, costs, FIRST_LANDMARKS)
        measuring.complete()
        measuring.hand_over(True)


class GridPreparation:
    """`prepare` as resumable work. An edit would undo it, and so ends it."""

    def __init__(self, tariff: Tariff) -> None:
        self._ground, costs = GridGround.parts_of(tariff)
        self._steps = _all_steps(self._ground, costs)
        self._step: Step | None = Step(Stage())
        self._edit_count: int | None = None
        self.progress = 0.0

    def run(self, budget: Budget) -> bool:
        if self._edit_count is None:
            self._edit_count = self._ground.edit_count
        while self._step is not None and self._edit_count == self._ground.edit_count:
            stage, before, after = self._step
            if not stage.run(budget):
                self.progress = before + (after - before) * stage.share_done()
                return False
            self._step = next(self._steps, None)
        self.progress = 1.0
        return True
