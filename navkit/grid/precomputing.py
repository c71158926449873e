"""The stages of a grid's precomputation. Each can pause."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.geometry.vectors import clamp
    from navkit.grid.boards import Boards
    from navkit.grid.cell_search import CellSearch
    from navkit.grid.cells import CellCosts
    from navkit.grid.ground import GridGround
    from navkit.grid.ledger import Ledger
    from navkit.grid.records import ALL_MOVES, BY_DIJKSTRA, Tile
    from navkit.grid.regions import CellRegions
    from navkit.grid.subgoals import Lookout, Subgoals
    from navkit.native import (
        INFINITY,
        Bool,
        Ints,
        ShortFloats,
        check_signals,
        f64,
        i32,
        i64,
    )
    from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget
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
JOINING_WORK_PER_CELL = cython.declare(i64, 8)
LANDMARK_WORK_PER_CELL = cython.declare(f64, 12)
FEWEST_LANDMARKS = cython.declare(i32, 4)
PLACES_PER_WORK = cython.declare(i32, 16)


@cython.cclass
class Stage(Precomputation):
    has_failed = cython.declare(Bool, visibility="readonly")

    def run(self, budget: Budget) -> bool:
        return self.advance(budget)

    def complete(self) -> None:
        """Other threads run meanwhile."""
        budget = Budget(0)
        is_done: Bool = False
        while not is_done:
            check_signals()
            budget.work_left = WORK_PER_SIGNAL_CHECK
            with cython.nogil:
                is_done = self.advance(budget)

    def share_done(self) -> float:
        return self.progress()


@cython.final
@cython.cclass
class FindingSubgoals(Stage):
    subgoals = cython.declare(Subgoals, visibility="readonly")
    boards: Boards  # a scan stops at a wall or a subgoal
    row: i32

    def __init__(self, ground: GridGround) -> None:
        self.subgoals = Subgoals(ground.regions, ground.boards)
        self.boards = Boards(ground.cells_table, self.subgoals.rule)

    @property
    def count(self) -> int:
        return self.subgoals.cells.count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        stride = self.subgoals.table.stride
        while self.row < self.subgoals.table.height and not self.has_failed:
            if budget.is_spent():
                return False
            self.boards.fill_row(self.row)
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
    lookout: Lookout
    jump_lookout: Lookout
    graph: WeightedGraph
    node: i32
    work_left: i64

    def __init__(self, ground: GridGround, finding: FindingSubgoals) -> None:
        self.subgoals = subgoals = finding.subgoals
        self.lookout = Lookout(subgoals, finding.boards, True)
        self.jump_lookout = Lookout(subgoals, ground.boards, False)
        subgoals.list_tiles()
        most_edges = min(MOST_EDGES_EACH * subgoals.cells.count, MOST_SUBGOAL_EDGES)
        self.graph = WeightedGraph(1 + most_edges)
        self.work_left = JOINING_WORK_PER_CELL * subgoals.table.count()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.node < self.subgoals.cells.count and not self.has_failed:
            if budget.is_spent():
                return False
            work = self._join(self.node) + self._list_leaps(self.node)
            self.work_left -= work
            self.has_failed = self.work_left < 0 or self.graph.is_full()
            self.has_failed |= self.subgoals.leaps.count > MOST_SUBGOAL_EDGES
            self.node += 1
            budget.spend(work)
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _join(self, node: i32) -> i64:
        work = self.lookout.follow(self.subgoals.cells.items[node], ALL_MOVES)
        tile = self.subgoals.tile(node)
        for index in range(self.lookout.found.count):
            other = self.lookout.found.items[index]
            length = self.subgoals.table.span(tile, self.subgoals.tile(other))
            self.graph.add_edge(other, length, 0, 0)
        self.graph.end_node()
        return work

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _list_leaps(self, node: i32) -> i64:
        cell, work = self.subgoals.cells.items[node], 0
        around = self.subgoals.table.around[cell]
        for arrival in range(4):
            is_forced: Bool = self.subgoals.table.jump_rule[around] >> arrival & 1 != 0
            if is_forced and around >> (arrival ^ 2) & 1:
                onward = self.subgoals.table.onward_rule[arrival << 8 | around]
                work += self.jump_lookout.follow(cell, onward)
                self._keep_leaps(self.subgoals.tile(node))
            self.subgoals.first_leaps.push(self.subgoals.leaps.count)
        return work

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _keep_leaps(self, tile: Tile) -> cython.void:
        for index in range(self.jump_lookout.found.count):
            other = self.jump_lookout.found.items[index]
            arrival = self.subgoals.table.last_move(tile, self.subgoals.tile(other))
            self.subgoals.leaps.push(4 * other + arrival)


@cython.cclass
class Measuring(Stage):
    """Landmarks for one region, each as far as can be from those before.

    The first flood is read twice: once to learn the scale, and once to record it.
    """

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
        if 0 < self.landmark < self.landmark_count:
            self.flood_from(self.furthest)


@cython.cfunc
def in_largest_region(regions: CellRegions, cells: Any) -> i32:
    """The index of one of the first cells of the region that has most of them."""
    sample: Ints = np.ascontiguousarray(cells[:: 1 + len(cells) // 1024], np.int32)
    found = [regions.region(sample[index]) for index in range(sample.shape[0])]
    _, firsts, counts = np.unique(found, return_index=True, return_counts=True)
    return firsts[counts.argmax()] * (1 + len(cells) // 1024) if found else 0


@cython.final
@cython.cclass
class MeasuringSubgoals(Measuring):
    subgoals: Subgoals
    graph_flood: GraphFlood

    def __init__(self, ground: GridGround, joining: JoiningSubgoals, is_thorough: Bool) -> None:
        self.subgoals = subgoals = joining.subgoals
        count = subgoals.cells.count
        self.graph_flood = GraphFlood(joining.graph, count)
        floods = LANDMARK_WORK_PER_CELL * subgoals.table.count() / (joining.graph.edge_count + 1)
        fewest = LANDMARK_COUNT if is_thorough else FEWEST_LANDMARKS
        landmark_count = int(clamp(floods, fewest, LANDMARK_COUNT))
        root = in_largest_region(ground.regions, subgoals.cells.items.base[:count])
        Measuring.__init__(self, self.graph_flood, count, landmark_count, root)
        subgoals.landmarks = self.landmarks

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def flood_from(self, root: i32) -> cython.void:
        self.subgoals.landmark_cells.push(self.subgoals.cells.items[root])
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

    def __init__(self, ground: GridGround, costs: CellCosts, landmark_count: i32) -> None:
        table = ground.cells_table
        self.search = CellSearch(table, Ledger(table.count()))
        self.search.costs = costs
        cells = np.flatnonzero(table.is_open.base)
        root = cells[in_largest_region(ground.regions, cells)] if len(cells) else 1
        Measuring.__init__(self, self.search, table.count(), landmark_count, root)

    def hand_over(self, is_preferred: Bool) -> None:
        costs = self.search.costs
        costs.landmarks, costs.landmarks_edit = self.landmarks, self.search.table.edit_count
        costs.usual_landmarks = self.landmark_count if is_preferred else 0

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

    def __init__(self, joining: JoiningSubgoals) -> None:
        self.subgoals = subgoals = joining.subgoals
        longest_walk = 2 * (subgoals.table.stride + subgoals.table.height)
        self.labelling = Labelling(joining.graph, subgoals.cells.count, longest_walk)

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
