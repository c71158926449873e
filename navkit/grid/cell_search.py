"""BFS, Dijkstra, greedy, A*, weighted A* and Theta*: one search from cell to cell."""

from typing import Any

import cython

from navkit.geometry.arrays import Marks
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, norm
from navkit.grid.cells import ROOT_TWO, CellCosts, CellTable, magnitude
from navkit.grid.clusters import cluster_count, cluster_of
from navkit.grid.ledger import GridSearch, Ledger
from navkit.grid.lines import CELLS_PER_WORK, is_in_sight
from navkit.grid.records import (
    BY_BFS,
    BY_DIJKSTRA,
    BY_GREEDY,
    BY_THETA,
    CHEBYSHEV,
    EUCLIDEAN,
    FIRST_DIAGONAL,
    FITTING_ESTIMATE,
    FROM_NOWHERE,
    LANDMARKS,
    MANHATTAN,
    OCTILE,
    STRAIGHT_MOVES,
    Tile,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, sqrt
from navkit.search.best_first import BestFirst
from navkit.search.calendar import Calendar
from navkit.search.dstar_lite import REAL_GAIN, TIE_STRETCH
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkGoal, Landmarks
from navkit.search.records import LANDMARK_COUNT, Shelved
from navkit.space.records import Options

EXPANSIONS_BEFORE_SHELVING: i64 = 256  # a power of two
# Keys that differ by less than this factor are a tie that `TIE_STRETCH` has broken.
TIE_WIDTH = 1 + 1e-9


@kernel
class CellSearch(GridSearch):
    costs: CellCosts
    calendar: Calendar
    landmarks: LandmarkGoal
    fence: Marks  # the clusters that it may spread over, if `is_fenced`
    is_fenced: Bool
    algorithm: i32
    heuristic: i32
    radius: f64
    has_costs: Bool
    reopens: Bool
    diagonal: f64
    cost_share: f64  # of the key
    # The estimate is the sum of these, times the longer and the shorter side of the way.
    long_rate: f64
    short_rate: f64
    landmark_rate: f64

    def __init__(self, table: CellTable, ledger: Ledger) -> None:
        GridSearch.__init__(self, table, ledger)
        self.calendar, self.fence = Calendar(), Marks(cluster_count(table))
        self.landmarks = LandmarkGoal(Landmarks(0, 1))

    @kernel
    def begin(self, start: i32, goal: i32, options: Options) -> None:
        """With a goal of 0, which is in the border, it floods all that it can."""
        self.head_for(goal)
        self.calendar.close()
        self.algorithm, self.radius, self.is_fenced = options.algorithm, options.radius, False
        self.has_costs = not self.costs.is_uniform and self.algorithm != BY_BFS
        self.cost_share = self.algorithm != BY_GREEDY
        self.diagonal = self.table.diagonal_weight
        if self.algorithm in (BY_BFS, BY_THETA) or self.has_costs:
            self.diagonal = 1 if self.algorithm == BY_BFS else self.table.diagonal_cost
        self._choose_estimate(options)
        # Landmarks are rounded, so they are admissible but not quite consistent.
        self.reopens = self.heuristic == LANDMARKS and options.weight == 1 and self.cost_share > 0
        self.ledger.open(start, 0, -1, FROM_NOWHERE)
        self.frontier.push(self._estimate(start, self.table.tile(start)), start)

    @kernel
    def _choose_estimate(self, options: Options) -> None:
        self.heuristic = options.heuristic
        self.landmark_rate = options.weight * TIE_STRETCH
        self.long_rate = self.landmark_rate * (self.costs.least if self.has_costs else 1.0)
        if self.algorithm in (BY_BFS, BY_DIJKSTRA):
            self.long_rate, self.heuristic = 0, FITTING_ESTIMATE
        elif self.algorithm == BY_THETA:
            self.heuristic, self.diagonal = EUCLIDEAN, ROOT_TWO
        elif self.heuristic == LANDMARKS and not self.costs.has_landmarks(self.table):
            self.heuristic = FITTING_ESTIMATE
        self.short_rate = self.long_rate * (self.diagonal - 1)
        if self.heuristic == MANHATTAN or self.table.diagonal_cost == 2:
            self.short_rate = self.long_rate
        if self.heuristic == OCTILE and self.table.diagonal_cost == 2:
            self.short_rate = self.long_rate * (ROOT_TWO - 1)
        elif self.heuristic == CHEBYSHEV:
            self.short_rate = 0
        elif self.heuristic == LANDMARKS:
            self.aim_landmarks(self.goal_cell)

    @kernel(takes_gil=True)
    def aim_landmarks(self, goal: i32) -> None:
        self.landmarks.landmarks = self.costs.landmarks
        self.landmarks.forget()
        self.landmarks.lies_near(goal, 0)
        if not self.costs.is_uniform:  # a way back costs differently, so it bounds nothing
            for landmark in range(LANDMARK_COUNT):
                self.landmarks.most[landmark] = LANDMARK_STEPS

    @kernel(inline=True)
    def _estimate(self, cell: i32, tile: Tile) -> f64:
        across: f64 = magnitude(tile.x - self.goal.x)
        down: f64 = magnitude(tile.y - self.goal.y)
        if self.heuristic == EUCLIDEAN:
            return self.long_rate * sqrt(across * across + down * down)
        estimate = self.long_rate * max(across, down) + self.short_rate * min(across, down)
        if self.heuristic == LANDMARKS:
            return max(estimate, self.landmark_rate * self.landmarks.estimate(cell))
        return estimate

    @kernel
    def expand(self, node: i32) -> i32:
        work = self._visit(node) if self.close(node) else 1
        if self.calendar.rate != 0:
            self._fetch_due()
        elif self.expanded & (EXPANSIONS_BEFORE_SHELVING - 1) == 0:
            self.calendar.open(self.frontier)
        return work

    @kernel(gil=True)
    def waiting(self) -> list[Any]:
        return BestFirst.waiting(self) + self.calendar.listed()

    @kernel(inline=True)
    def _fetch_due(self) -> None:
        while self.calendar.is_due(self.frontier.least_key()):
            entry = Shelved(0, 0, 1)
            while entry.later != 0:
                entry = self.calendar.take()
                if not self.ledger.is_closed(entry.node):
                    self.frontier.push(entry.key, entry.node)

    @kernel(inline=True)
    def _visit(self, node: i32) -> i32:
        tile = self.table.tile(node)
        if self.algorithm == BY_THETA:
            return self._expand_any_angle(node, tile)
        if node == self.goal_cell:
            self.stop_at(node)
        elif not self.is_fenced or self.fence.has(cluster_of(self.table, tile)):
            self._step_round(node, tile, self._moves(node))
        return 1

    @kernel(inline=True)
    def _moves(self, cell: i32) -> i32:
        moves = self.table.moves(cell) & self.table.allowed_moves
        if self.table.cuts_corners and self.radius > 0:  # only a point can graze a corner
            straight = moves & STRAIGHT_MOVES
            moves &= STRAIGHT_MOVES | (straight & (straight >> 1 | straight << 3)) << 4
        return moves

    @kernel(inline=True)
    def _step_round(self, cell: i32, tile: Tile, moves: i32) -> None:
        cost = self.ledger.nodes[cell].cost
        if moves & 0x01:
            self._step(cell, tile, cost, 1, 0)
        if moves & 0x02:
            self._step(cell, tile, cost, 0, 1)
        if moves & 0x04:
            self._step(cell, tile, cost, -1, 0)
        if moves & 0x08:
            self._step(cell, tile, cost, 0, -1)
        if moves & 0x10:
            self._step(cell, tile, cost, 1, 1)
        if moves & 0x20:
            self._step(cell, tile, cost, -1, 1)
        if moves & 0x40:
            self._step(cell, tile, cost, -1, -1)
        if moves & 0x80:
            self._step(cell, tile, cost, 1, -1)

    @kernel(inline=True)
    def _step(self, parent: i32, tile: Tile, cost: f64, dx: i32, dy: i32) -> None:
        cell = parent + dx + dy * self.table.stride
        length = self.diagonal if dx != 0 and dy != 0 else 1.0
        cost += length * self.costs.of(cell) if self.has_costs else length
        self._offer(cell, Tile(tile.x + dx, tile.y + dy), cost, parent)

    @kernel(inline=True)
    def _offer(self, cell: i32, tile: Tile, cost: f64, parent: i32) -> None:
        if self.ledger.has(cell) and (
            cost >= self.ledger.nodes[cell].cost * REAL_GAIN
            or (self.ledger.is_closed(cell) and not self.reopens)
        ):
            return
        self.ledger.open(cell, cost, parent, 0)
        key = self.cost_share * cost + self._estimate(cell, tile)
        if key <= self.level <= key * TIE_WIDTH:  # one that is lower still has to be sorted
            self.ties.push(cell)
        elif not self.calendar.shelve(key, cell):
            self.frontier.push(key, cell)

    @kernel
    def _expand_any_angle(self, cell: i32, tile: Tile) -> i32:
        """Lazy Theta*: a cell takes its parent's parent on trust, and checks in its turn."""
        moves, work = self._moves(cell), 1
        parent = self.ledger.nodes[cell].parent
        if parent >= 0:
            start, end = self.table.center(self.table.tile(parent)), self.table.center(tile)
            work += cython.cast(i64, distance(start, end) / self.table.size) // CELLS_PER_WORK
            if not is_in_sight(self.table, start, end, self.radius):
                parent = self._adopt_neighbor(cell, moves)
        if cell == self.goal_cell:
            self.stop_at(cell)
            return work
        parent = cell if parent < 0 else parent
        root, cost = self.table.tile(parent), self.ledger.nodes[parent].cost
        for move in range(8):
            if moves >> move & 1:
                beside = Tile(tile.x + self.table.dx[move], tile.y + self.table.dy[move])
                line = norm(Vec(beside.x - root.x, beside.y - root.y))
                self._offer(self.table.cell(beside), beside, cost + line, parent)
        return work

    @kernel
    def _adopt_neighbor(self, cell: i32, moves: i32) -> i32:
        known = cython.address(self.ledger.nodes[cell])
        known.cost = INFINITY
        for move in range(8):
            other = cell + self.table.offsets[move]
            if moves >> move & 1 and self.ledger.is_closed(other):
                cost = self.ledger.cost(other) + (1.0 if move < FIRST_DIAGONAL else ROOT_TWO)
                if cost < known.cost:
                    known.cost, known.parent = cost, other
        return known.parent
