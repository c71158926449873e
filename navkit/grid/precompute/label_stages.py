"""The stages that only `prepare()` runs, after which a query is a look-up in hub labels."""

from navkit.geometry.arrays import zeroed
from navkit.grid.cells import CellTable
from navkit.grid.precompute.stage import PLACES_PER_WORK, GridStage
from navkit.grid.precompute.subgoal_graph import SubgoalGraph
from navkit.grid.records import FIRST_DIAGONAL, STRAIGHT_MOVES
from navkit.grid.search.subgoals import Subgoals
from navkit.native import Bool, Bytes, Readable, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.hub_labels.building import LABELS_PER_NODE, PrunedLabelling
from navkit.search.hub_labels.contraction import ContractionHierarchy, HierarchyBuilder
from navkit.search.hub_labels.graph import WeightedGraph

LABELS_PER_CORE_NODE: i64 = 512  # the most that a core may need, on average


@kernel
class UsefulMovesStage(GridStage):
    """Computes `Subgoals.useful_moves`, so that queries skip the scans that would find nothing.

    It sweeps the grid once for each direction, against that direction, so the answer for the cell
    ahead is always known. Straight directions come first, since diagonals depend on them.
    """

    subgoals: Subgoals
    table: CellTable
    useful_moves: Bytes
    move: i32  # the direction in hand
    rows_done: i32  # in its sweep

    def __init__(self, subgoals: Subgoals) -> None:
        self.subgoals, self.table = subgoals, subgoals.table
        self.useful_moves = zeroed("u8", self.table.count())

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.move < 8:
            if budget.is_spent():
                return False
            self._sweep_row(self.move)
            self.rows_done = (self.rows_done + 1) % self.table.height
            self.move += self.rows_done == 0
            budget.spend(1 + self.table.stride // PLACES_PER_WORK)
        return True

    @kernel(inline=True)
    def _sweep_row(self, move: i32) -> None:
        offset, bit = self.table.offsets[move], 1 << move
        is_straight: Bool = move < FIRST_DIAGONAL
        sides = 0 if is_straight else 1 << (move & 3) | 1 << ((move + 1) & 3)
        first, step = self.rows_done * self.table.stride, 1
        if offset > 0:
            first, step = self.table.count() - 1 - first, -1
        for column in range(self.table.stride):
            cell = first + step * column
            if self.table.moves(cell) & bit:
                stops = (
                    self.table.stop_table[self.table.open_neighbors[cell + offset]] & STRAIGHT_MOVES
                )
                ahead = self.useful_moves[cell + offset] & (bit | sides) | stops & bit
                self.useful_moves[cell] |= bit if ahead else 0

    def publish(self) -> None:
        self.subgoals.useful_moves = self.useful_moves


@kernel
class WeighEdgesStage(GridStage):
    """Copies the subgoal graph into a `WeightedGraph`, which the labelling takes."""

    edges: SubgoalGraph
    graph: Readable[WeightedGraph]
    node: i32  # the next to copy

    def __init__(self, edges: SubgoalGraph) -> None:
        self.edges, self.graph = edges, WeightedGraph(edges.targets.count)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.node < self.edges.subgoals.cells.count:
            if budget.is_spent():
                return False
            first, stop = self.edges.firsts.items[self.node], self.edges.firsts.items[self.node + 1]
            for edge in range(first, stop):
                length = self.edges.length(self.node, edge)
                self.graph.add_edge(self.edges.targets.items[edge], length, 0, 0)
            self.graph.end_node()
            self.node += 1
            budget.spend(1 + (stop - first) // 8)
        return True


@kernel
class ContractSubgoalsStage(GridStage):
    """Contracts the subgoal graph until only a core of the given size is left."""

    contraction: HierarchyBuilder

    def __init__(self, graph: WeightedGraph, core_size: i32) -> None:
        self.contraction = HierarchyBuilder(graph, core_size)

    @kernel(gil=True)
    def progress(self) -> f64:
        return self.contraction.progress()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        is_done = self.contraction.advance(budget)
        self.has_failed = self.contraction.has_failed
        return is_done


@kernel
class LabelSubgoalsStage(GridStage):
    """Computes hub labels for the whole graph, or for the core that a contraction has left."""

    subgoals: Subgoals
    labelling: PrunedLabelling
    hierarchy: ContractionHierarchy  # None if the whole graph is labelled

    def __init__(
        self,
        subgoals: Subgoals,
        graph: WeightedGraph,
        contracting: ContractSubgoalsStage | None = None,
    ) -> None:
        self.subgoals, labels_each = subgoals, LABELS_PER_NODE
        longest_walk: f64 = 2 * (subgoals.table.stride + subgoals.table.height)
        if contracting is not None:
            contraction = contracting.contraction
            graph, self.hierarchy = contraction.core, contraction.result
            labels_each = LABELS_PER_CORE_NODE
            longest_walk = longest_walk + contraction.longest_upward_path
        self.labelling = PrunedLabelling(graph, graph.stops.count - 1, longest_walk, labels_each)

    @kernel(gil=True)
    def progress(self) -> f64:
        return self.labelling.progress()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        is_done = self.labelling.advance(budget)
        self.has_failed = self.labelling.has_failed
        return is_done

    def publish(self) -> None:
        self.labelling.result.trim()
        if self.hierarchy is not None:
            self.hierarchy.trim()
        self.subgoals.labels, self.subgoals.hierarchy = self.labelling.result, self.hierarchy
