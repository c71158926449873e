"""Placing a grid's landmarks, and measuring the distance from each to every cell or subgoal.

They give the ALT heuristic (Goldberg and Harrelson, 2005): see `navkit.search.landmarks`. All of
them lie in the largest region, each as far as can be from those before.
"""

import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.vectors import clamp
from navkit.grid.algorithms import BY_DIJKSTRA
from navkit.grid.cells import CellTable
from navkit.grid.connectivity import CellRegions
from navkit.grid.costs import CellCosts
from navkit.grid.precompute.stage import PLACES_PER_WORK, GridStage
from navkit.grid.precompute.subgoal_graph import SubgoalFlood, SubgoalGraph
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.node_pool import GridNodePool
from navkit.grid.search.subgoals import Subgoals
from navkit.map.query.interfaces import plain_options
from navkit.native import INFINITY, Bool, Ints, f32, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkPicker, Landmarks
from navkit.search.records import LANDMARK_COUNT

LANDMARK_WORK_PER_CELL = 8.0  # in edges visited; it limits the landmarks until `prepare()`
MIN_LANDMARKS = 4
REGION_SAMPLES: i64 = 1024  # the largest region is judged from about this many cells


@kernel
class LandmarkStage(GridStage):
    """Places the landmarks of one region, in slices. A subclass supplies the flood.

    The first flood is read twice: once to learn the scale of the distances, and once to record
    them. So the first landmark is the root itself.
    """

    flood: Task  # the search that `flood_from` begins
    landmarks: Landmarks
    picker: LandmarkPicker
    landmark_count: i32
    landmark: i32  # the one whose distances are being read; -1 while the scale is being learnt
    unread: i32  # how many nodes have yet to be read. They are read from the last to the first

    def __init__(self, flood: Task, node_count: i32, landmark_count: i32, root: i32) -> None:
        self.flood, self.landmarks = flood, Landmarks(node_count, 1)
        self.picker = LandmarkPicker(node_count, 1)
        self.landmark_count, self.unread = landmark_count, node_count
        self.landmark = -1 if node_count > 0 else landmark_count
        if node_count > 0:
            self.flood_from(root)

    @kernel
    def flood_from(self, root: i32) -> None:
        """Begin a search from this node to all others."""
        pass

    @kernel
    def cost_to(self, node: i32) -> f64:
        """The cost that the finished search has found; infinite if there is no way."""
        return INFINITY

    @kernel(gil=True)
    def progress(self) -> f64:
        return (self.landmark + 1.0) / (self.landmark_count + 1)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.landmark < self.landmark_count:
            if not self.flood.advance(budget) or budget.is_spent():
                return False
            first = max(self.unread - PLACES_PER_WORK, 0)
            for node in range(self.unread - 1, first - 1, -1):
                self._record(node, self.cost_to(node))
            self.unread = first
            if first == 0:
                self._next_landmark()
            budget.spend(1)
        return True

    @kernel
    def _record(self, node: i32, cost: f64) -> None:
        if cost == INFINITY:
            return
        if self.landmark >= 0:
            longest = self.landmarks.step * LANDMARK_STEPS
            self.landmarks.record(node, self.landmark, min(cost, longest))
        rounded: f32 = cost  # so that costs which differ only by rounding are a tie
        self.picker.note(node, 0, rounded)

    @kernel
    def _next_landmark(self) -> None:
        if self.landmark < 0:
            self.landmarks.step = (2 * max(self.picker.greatest[0], 0.0) + 1) / LANDMARK_STEPS
        self.landmark += 1
        self.unread = self.picker.distances.shape[0]
        if 0 < self.landmark < self.landmark_count:
            self.flood_from(self.picker.furthest[0])
        self.picker.next_round()


@kernel(gil=True)
def in_largest_region(regions: CellRegions, cells: IntArray) -> i32:
    """The index in `cells` of an early cell of the region that holds most of them."""
    stride: i32 = 1 + len(cells) // REGION_SAMPLES
    sample: Ints = np.array(cells[::stride], np.int32)
    for index in range(sample.shape[0]):
        sample[index] = regions.region(sample[index])
    if sample.shape[0] == 0:
        return 0
    return stride * int((sample.base == np.bincount(sample.base).argmax()).argmax())


@kernel
class SubgoalLandmarkStage(LandmarkStage):
    """Landmarks on the subgoal graph. With `is_full` it places all, whatever they cost."""

    subgoals: Subgoals
    graph_flood: SubgoalFlood

    def __init__(self, graph: SubgoalGraph, is_full: Bool) -> None:
        self.subgoals = subgoals = graph.subgoals
        count = subgoals.cells.count
        self.graph_flood = SubgoalFlood(graph)
        floods = LANDMARK_WORK_PER_CELL * subgoals.table.count() / (graph.targets.count + 1)
        fewest = LANDMARK_COUNT if is_full else MIN_LANDMARKS
        landmark_count = int(clamp(floods, fewest, LANDMARK_COUNT))
        root = in_largest_region(subgoals.regions, subgoals.cells.items.base[:count])
        LandmarkStage.__init__(self, self.graph_flood, count, landmark_count, root)
        subgoals.landmarks = self.landmarks

    @kernel
    def flood_from(self, root: i32) -> None:
        self.subgoals.landmark_cells.push(self.subgoals.cells.items[root])
        self.graph_flood.begin(root)

    @kernel
    def cost_to(self, node: i32) -> f64:
        return self.graph_flood.cost(node)


@kernel
class CellLandmarkStage(LandmarkStage):
    """Landmarks on the cells, for a grid whose costs vary or a query that asks for them."""

    search: CellSearch

    def __init__(
        self, table: CellTable, regions: CellRegions, costs: CellCosts, landmark_count: i32
    ) -> None:
        self.search = CellSearch(table, GridNodePool(table.count()))
        self.search.costs = costs
        cells = np.flatnonzero(regions.table.is_open.base)
        root = cells[in_largest_region(regions, cells)] if len(cells) else 1
        LandmarkStage.__init__(self, self.search, table.count(), landmark_count, root)

    def publish(self, is_preferred: Bool) -> None:
        """Hand them to the costs. With `is_preferred`, queries use them without asking."""
        costs = self.search.costs
        costs.landmarks, costs.landmarks_edit_count = self.landmarks, self.search.table.log.count
        costs.default_landmark_count = self.landmark_count if is_preferred else 0

    @kernel
    def flood_from(self, root: i32) -> None:
        self.search.begin(root, 0, plain_options(0, BY_DIJKSTRA, False, False))

    @kernel
    def cost_to(self, node: i32) -> f64:
        return self.search.node_pool.cost(node)
