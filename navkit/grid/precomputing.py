"""The stages of a grid's precomputation. Each can pause."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.geometry.vectors import clamp
    from navkit.grid.cell_search import CellSearch
    from navkit.grid.cells import CellCosts
    from navkit.grid.ground import GridGround
    from navkit.grid.ledger import Ledger
    from navkit.grid.records import BY_DIJKSTRA
    from navkit.grid.regions import CellRegions
    from navkit.grid.subgoals import Subgoals
    from navkit.native import DTYPES, INFINITY, Bool, Ints, ShortFloats, f64, i32, i64
    from navkit.scheduler.budget import Budget
    from navkit.search.best_first import BestFirst
    from navkit.search.labelling import Labelling
    from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
    from navkit.search.records import LANDMARK_COUNT
    from navkit.search.weighted_graph import GraphFlood, WeightedGraph
    from navkit.space.parts import plain_options
    from navkit.space.preparing import Precomputation

MOST_SUBGOALS = cython.declare(i32, 500_000)
MOST_EDGES_EACH = cython.declare(i64, 256)
MOST_SUBGOAL_EDGES = cython.declare(i64, 6_000_000)
# Joining may take this much work for each cell, and landmarks this many edge visits.
JOINING_WORK_PER_CELL = cython.declare(i64, 4)
LANDMARK_WORK_PER_CELL = cython.declare(f64, 12)
FEWEST_LANDMARKS = cython.declare(i32, 3)
PLACES_PER_WORK = cython.declare(i32, 16)


@cython.cclass
class Stage(Precomputation):
    has_failed = cython.declare(Bool, visibility="readonly")

    def run(self, budget: Budget) -> bool:
        return self.advance(budget)

    def complete(self) -> None:
        self.finish()

    def share_done(self) -> float:
        return self.progress()


@cython.final
@cython.cclass
class FindingSubgoals(Stage):
    subgoals = cython.declare(Subgoals, visibility="readonly")
    row: i32

    def __init__(self, ground: GridGround) -> None:
        self.subgoals = Subgoals(ground.cells_table)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        stride = self.subgoals.table.stride
        while self.row < self.subgoals.table.height and not self.has_failed:
            if budget.is_spent():
                return False
            self.subgoals.boards.fill_row(self.row)
            for cell in range(self.row * stride, (self.row + 1) * stride):
                if self.subgoals.is_at(cell):
                    self.subgoals.numbers[cell] = self.subgoals.cells.count
                    self.subgoals.cells.push(cell)
            self.has_failed = self.subgoals.cells.count > MOST_SUBGOALS
            self.row += 1
            budget.spend(1 + stride // PLACES_PER_WORK)
        return True


@cython.final
@cython.cclass
class JoiningSubgoals(Stage):
    subgoals: Subgoals
    found: IntList
    node: i32
    work_left: i64

    def __init__(self, subgoals: Subgoals) -> None:
        self.subgoals, self.found = subgoals, IntList()
        count = subgoals.cells.count
        rows, columns = np.divmod(subgoals.cells.items.base[:count], subgoals.table.stride)
        subgoals.tiles = np.column_stack([columns, rows]).reshape(-1).view(DTYPES["Tile"])
        subgoals.graph = WeightedGraph(1 + min(MOST_EDGES_EACH * count, MOST_SUBGOAL_EDGES))
        self.work_left = JOINING_WORK_PER_CELL * subgoals.table.count()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.node < self.subgoals.cells.count and not self.has_failed:
            if budget.is_spent():
                return False
            work = self._join(self.node)
            self.work_left -= work
            self.has_failed = self.work_left < 0 or self.subgoals.graph.is_full()
            self.node += 1
            budget.spend(work)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _join(self, node: i32) -> i64:
        work: i64 = 0
        self.found.count = 0
        for quarter in range(4):
            work += self.subgoals.look_round(self.subgoals.cells.items[node], quarter, self.found)
        for index in range(self.found.count):
            other = self.found.items[index]
            length = self.subgoals.table.span(self.subgoals.tiles[node], self.subgoals.tiles[other])
            self.subgoals.graph.add_edge(other, length, 0, 0)
        self.subgoals.graph.end_node()
        return work


@cython.cclass
class Measuring(Stage):
    """Landmarks for one region, each as far as can be from those before. A first flood scouts."""

    flood: BestFirst
    landmarks: Landmarks
    gaps: ShortFloats  # by place: to the nearest landmark
    landmark_count: i32
    landmark: i32
    place: i32
    furthest: i32
    widest_gap: f64

    def __init__(self, flood: BestFirst, place_count: i32, landmark_count: i32, root: i32) -> None:
        self.flood, self.landmarks = flood, Landmarks(place_count, 1)
        self.gaps, self.landmark_count = zeroed("f32", place_count), landmark_count
        self.landmark = -1 if place_count > 0 else landmark_count
        if place_count > 0:
            self.flood_from(root)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flood_from(self, root: i32) -> cython.void:
        pass

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cost_to(self, place: i32) -> f64:
        return INFINITY

    @cython.cfunc
    def progress(self) -> f64:
        return (self.landmark + 1.0) / (self.landmark_count + 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.landmark < self.landmark_count:
            if not self.flood.advance(budget) or budget.is_spent():
                return False
            stop = min(self.place + PLACES_PER_WORK, self.gaps.shape[0])
            for place in range(self.place, stop):
                self._record(place, self.cost_to(place))
            self.place = stop
            if stop == self.gaps.shape[0]:
                self._next_landmark()
            budget.spend(1)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _record(self, place: i32, cost: f64) -> cython.void:
        if cost == INFINITY:
            return
        if self.landmark >= 0:
            longest = self.landmarks.step * LANDMARK_STEPS
            self.landmarks.record(place, self.landmark, min(cost, longest))
        if self.landmark <= 0 or cost < self.gaps[place]:
            self.gaps[place] = cost
        if self.gaps[place] >= self.widest_gap:
            self.furthest, self.widest_gap = place, self.gaps[place]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _next_landmark(self) -> cython.void:
        if self.landmark < 0:
            self.landmarks.step = (2 * self.widest_gap + 1) / LANDMARK_STEPS
        self.landmark += 1
        self.place, self.widest_gap = 0, 0
        if self.landmark < self.landmark_count:
            self.flood_from(self.furthest)


@cython.cfunc
def in_largest_region(regions: CellRegions, cells: Any) -> i32:
    """The index of one of the cells, from the region that has most of them."""
    sample: Ints = np.ascontiguousarray(cells[:: 1 + len(cells) // 1024], np.int32)
    found = [regions.region(sample[index]) for index in range(sample.shape[0])]
    _, firsts, counts = np.unique(found, return_index=True, return_counts=True)
    return firsts[counts.argmax()] * (1 + len(cells) // 1024) if found else 0


@cython.final
@cython.cclass
class MeasuringSubgoals(Measuring):
    graph_flood: GraphFlood

    def __init__(self, ground: GridGround, subgoals: Subgoals) -> None:
        count = subgoals.cells.count
        self.graph_flood = GraphFlood(subgoals.graph, count)
        floods = LANDMARK_WORK_PER_CELL * subgoals.table.count() / (subgoals.graph.edge_count + 1)
        landmark_count = int(clamp(floods, FEWEST_LANDMARKS, LANDMARK_COUNT))
        root = in_largest_region(ground.regions, subgoals.cells.items.base[:count])
        Measuring.__init__(self, self.graph_flood, count, landmark_count, root)
        subgoals.landmarks = self.landmarks

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flood_from(self, root: i32) -> cython.void:
        self.graph_flood.reset()
        self.graph_flood.reach(root, -1, 0)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cost_to(self, place: i32) -> f64:
        return self.graph_flood.costs[place] if self.graph_flood.reached.has(place) else INFINITY


@cython.final
@cython.cclass
class MeasuringCells(Measuring):
    search: CellSearch

    def __init__(self, ground: GridGround, costs: CellCosts) -> None:
        table = ground.cells_table
        self.search = CellSearch(table, Ledger(table.count()))
        self.search.costs = costs
        cells = np.flatnonzero(table.is_open.base)
        root = cells[in_largest_region(ground.regions, cells)] if len(cells) else 1
        Measuring.__init__(self, self.search, table.count(), LANDMARK_COUNT, root)

    def hand_over(self, is_preferred: Bool) -> None:
        costs = self.search.costs
        costs.landmarks, costs.landmarks_edit = self.landmarks, self.search.table.edit_count
        costs.prefers_landmarks = is_preferred

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flood_from(self, root: i32) -> cython.void:
        self.search.begin(root, 0, plain_options(0, BY_DIJKSTRA, False, False))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cost_to(self, place: i32) -> f64:
        return self.search.ledger.cost(place)


@cython.final
@cython.cclass
class LabellingSubgoals(Stage):
    subgoals: Subgoals
    labelling: Labelling

    def __init__(self, subgoals: Subgoals) -> None:
        longest_walk = 2 * (subgoals.table.stride + subgoals.table.height)
        self.subgoals = subgoals
        self.labelling = Labelling(subgoals.graph, subgoals.cells.count, longest_walk)

    @cython.cfunc
    def progress(self) -> f64:
        return self.labelling.progress()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        return self.labelling.advance(budget)

    def hand_over(self) -> None:
        if not self.labelling.has_failed:
            self.labelling.result.trim()
            self.subgoals.labels = self.labelling.result
