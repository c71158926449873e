"""A* from cell to cell (Hart, Nilsson and Raphael, 1968), and its relatives.

Dijkstra, breadth-first, greedy and weighted A* are the same search with other weights on the cost
and the heuristic. Lazy Theta* (Nash, Koenig and Tovey, 2010) differs in the parent that it gives a
cell. Once a search has grown large, keys far above the best wait in a calendar queue, which keeps
the heap small.
"""

import cython

from navkit.geometry.arrays import Marks
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, norm
from navkit.grid.algorithms import (
    AUTO_HEURISTIC,
    BY_BFS,
    BY_DIJKSTRA,
    BY_GREEDY,
    BY_THETA,
    CHEBYSHEV,
    EUCLIDEAN,
    LANDMARKS,
    MANHATTAN,
    OCTILE,
)
from navkit.grid.cells import FOUR_WAYS, ROOT_TWO, TILE_SIDE, CellTable, magnitude
from navkit.grid.costs import CellCosts
from navkit.grid.lines import CELLS_PER_WORK, is_in_sight
from navkit.grid.records import FIRST_DIAGONAL, NO_DIRECTION, Coords
from navkit.grid.search.node_pool import GridNodePool, GridSearch
from navkit.map.records import SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, sqrt
from navkit.search.best_first import BestFirst
from navkit.search.bucket_queues import CalendarQueue
from navkit.search.dstar_lite import IMPROVEMENT_FACTOR, TIE_BREAK_FACTOR
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkHeuristic, Landmarks
from navkit.search.records import LANDMARK_COUNT

EXPANSIONS_BEFORE_BUCKETS: i64 = 256  # how often it tries to open the calendar; a power of two
# Keys that differ by less than this factor are a tie that `TIE_BREAK_FACTOR` has broken.
TIE_WIDTH = 1 + 1e-9
# Where a diagonal costs no more than a straight step, this makes ties go to the shorter walk.
LEAST_DIAGONAL = 1 + 2.0**-28


@kernel
class CellSearch(GridSearch):
    """A best-first search whose nodes are cells. A key is `cost_weight * g + h`."""

    costs: CellCosts
    calendar: CalendarQueue  # holds the nodes that will not be expanded soon
    landmarks: LandmarkHeuristic
    allowed_clusters: Marks  # the only clusters whose cells are expanded, if `is_confined`
    is_confined: Bool
    algorithm: i32  # such as BY_ASTAR
    heuristic: i32  # such as OCTILE
    radius: f64  # the body's, in map units
    has_costs: Bool  # steps are weighted by the cells' costs
    reopens: Bool  # a closed cell is opened again if a cheaper path reaches it
    diagonal: f64  # the length of a diagonal step
    cost_weight: f64  # 1, or 0 for greedy search
    # The heuristic is the sum of these two weights, times the longer and the shorter of the
    # distances to the goal along the axes.
    long_axis_weight: f64
    short_axis_weight: f64
    landmark_weight: f64  # multiplies the landmarks' estimate

    def __init__(self, table: CellTable, node_pool: GridNodePool) -> None:
        GridSearch.__init__(self, table, node_pool)
        self.calendar, self.allowed_clusters = CalendarQueue(), Marks(table.tile_count())
        self.landmarks = LandmarkHeuristic(Landmarks(0, 1))

    @kernel
    def begin(self, start: i32, goal: i32, options: SearchOptions) -> None:
        """Start a search. With a goal of 0, which is in the border, it floods all it can reach."""
        self.begin_toward(goal)
        self.calendar.close()
        self.algorithm, self.radius, self.is_confined = options.algorithm, options.radius, False
        self.has_costs = not self.costs.is_uniform and self.algorithm != BY_BFS
        self.cost_weight = self.algorithm != BY_GREEDY
        self.diagonal = self.table.diagonal_weight
        if self.algorithm in (BY_BFS, BY_THETA) or self.has_costs:
            cost = 1.0 if self.algorithm == BY_BFS else self.table.diagonal_cost
            self.diagonal = max(cost, LEAST_DIAGONAL)
        self._choose_estimate(options)
        # Landmarks are rounded, so they are admissible but not quite consistent.
        self.reopens = self.heuristic == LANDMARKS and options.weight == 1 and self.cost_weight > 0
        self.node_pool.open(start, 0, -1, NO_DIRECTION)
        self.frontier.push(self._estimate(start, self.table.coords(start)), start)

    @kernel
    def confine(self) -> None:
        """Call it after `begin`, and then mark the `allowed_clusters`."""
        self.is_confined = True
        self.allowed_clusters.clear()

    @kernel(inline=True)
    def _is_allowed(self, coords: Coords) -> Bool:
        """A cell on a border is in the clusters on both sides."""
        first = before_borders(coords)
        for y in range(first.y, coords.y + 1):
            for x in range(first.x, coords.x + 1):
                if self.allowed_clusters.has(self.table.tile_of(Coords(x, y))):
                    return True
        return False

    @kernel
    def _choose_estimate(self, options: SearchOptions) -> None:
        """Set the heuristic and its weights."""
        self.heuristic = options.heuristic
        self.landmark_weight = options.weight * TIE_BREAK_FACTOR
        self.long_axis_weight = self.landmark_weight * (
            self.costs.min_cost if self.has_costs else 1.0
        )
        if self.algorithm in (BY_BFS, BY_DIJKSTRA):
            self.long_axis_weight, self.heuristic = 0, AUTO_HEURISTIC
        elif self.algorithm == BY_THETA:
            self.heuristic, self.diagonal = EUCLIDEAN, ROOT_TWO
        elif self.heuristic == LANDMARKS and not self.costs.has_landmarks(self.table):
            self.heuristic = AUTO_HEURISTIC
        self.short_axis_weight = self.long_axis_weight * (self.diagonal - 1)
        if self.heuristic == MANHATTAN or self.table.diagonal_cost == FOUR_WAYS:
            self.short_axis_weight = self.long_axis_weight
        if self.heuristic == OCTILE and self.table.diagonal_cost == FOUR_WAYS:
            self.short_axis_weight = self.long_axis_weight * (ROOT_TWO - 1)
        elif self.heuristic == CHEBYSHEV:
            self.short_axis_weight = 0
        elif self.heuristic == LANDMARKS:
            self.set_landmark_goal(self.goal_cell)

    @kernel(takes_gil=True)
    def set_landmark_goal(self, goal: i32) -> None:
        self.landmarks.landmarks = self.costs.landmarks
        self.landmarks.forget()
        self.landmarks.goal_is_near(goal, 0)
        if not self.costs.is_uniform:  # the way back costs differently, so only one bound holds
            for landmark in range(LANDMARK_COUNT):
                self.landmarks.most[landmark] = LANDMARK_STEPS

    @kernel(inline=True)
    def _estimate(self, cell: i32, coords: Coords) -> f64:
        across: f64 = magnitude(coords.x - self.goal.x)
        down: f64 = magnitude(coords.y - self.goal.y)
        if self.heuristic == EUCLIDEAN:
            return self.long_axis_weight * sqrt(across * across + down * down)
        estimate = self.long_axis_weight * max(across, down) + self.short_axis_weight * min(
            across, down
        )
        if self.heuristic == LANDMARKS:
            return max(estimate, self.landmark_weight * self.landmarks.estimate(cell))
        return estimate

    @kernel
    def expand(self, node: i32) -> i32:
        work = self._visit(node) if self.close(node) else 1
        self.tend_calendar()
        return work

    @kernel(inline=True)
    def tend_calendar(self) -> None:
        """Call this after each expansion."""
        if self.calendar.rate != 0:
            self._fetch_due()
        elif self.expanded & (EXPANSIONS_BEFORE_BUCKETS - 1) == 0:
            self.calendar.open(self.frontier)

    @kernel(gil=True)
    def waiting(self) -> list[tuple[int, float]]:
        return BestFirst.waiting(self) + self.calendar.listed()

    @kernel(inline=True)
    def _fetch_due(self) -> None:
        """Move the nodes whose turn is near from the calendar to the heap."""
        while self.calendar.is_due(self.frontier.least_key()):
            bucket = self.calendar.next_bucket()
            while not self.calendar.is_empty(bucket):
                entry = self.calendar.pop(bucket)
                if not self.node_pool.is_closed(entry.node):
                    self.frontier.push(entry.key, entry.node)

    @kernel(inline=True)
    def _visit(self, node: i32) -> i32:
        """Expand a cell that has just been closed. Returns the work done."""
        coords = self.table.coords(node)
        if self.algorithm == BY_THETA:
            return self._expand_any_angle(node, coords)
        if node == self.goal_cell:
            self.finish_at(node)
        elif not self.is_confined or self._is_allowed(coords):
            self._relax_neighbors(node, coords, self.table.body_moves(node, self.radius))
        return 1

    @kernel(inline=True)
    def _relax_neighbors(self, cell: i32, coords: Coords, moves: i32) -> None:
        """Take each move. They are written out so that the compiler sees constant steps."""
        cost = self.node_pool.nodes[cell].cost
        if moves & 0x01:
            self._step(cell, coords, cost, 1, 0)
        if moves & 0x02:
            self._step(cell, coords, cost, 0, 1)
        if moves & 0x04:
            self._step(cell, coords, cost, -1, 0)
        if moves & 0x08:
            self._step(cell, coords, cost, 0, -1)
        if moves & 0x10:
            self._step(cell, coords, cost, 1, 1)
        if moves & 0x20:
            self._step(cell, coords, cost, -1, 1)
        if moves & 0x40:
            self._step(cell, coords, cost, -1, -1)
        if moves & 0x80:
            self._step(cell, coords, cost, 1, -1)

    @kernel(inline=True)
    def _step(self, parent: i32, coords: Coords, cost: f64, dx: i32, dy: i32) -> None:
        cell = parent + dx + dy * self.table.stride
        length = self.diagonal if dx != 0 and dy != 0 else 1.0
        cost += length * self.costs.of(cell) if self.has_costs else length
        self._offer(cell, Coords(coords.x + dx, coords.y + dy), cost, parent)

    @kernel(inline=True)
    def _offer(self, cell: i32, coords: Coords, cost: f64, parent: i32) -> None:
        """Open a cell if this path to it is cheaper than the known one."""
        if self.node_pool.has(cell) and (
            cost >= self.node_pool.nodes[cell].cost * IMPROVEMENT_FACTOR
            or (self.node_pool.is_closed(cell) and not self.reopens)
        ):
            return
        self.node_pool.open(cell, cost, parent, 0)
        key = self.cost_weight * cost + self._estimate(cell, coords)
        if key <= self.level <= key * TIE_WIDTH:  # a key that is truly lower needs sorting
            self.ties.push(cell)
        elif not self.calendar.try_push(key, cell):
            self.frontier.push(key, cell)

    @kernel
    def _expand_any_angle(self, cell: i32, coords: Coords) -> i32:
        """Expand a cell by Lazy Theta*. Returns the work done.

        The neighbours get this cell's parent as their own. Whether they can see that parent is
        checked only when they are expanded.
        """
        moves, work = self.table.body_moves(cell, self.radius), 1
        parent = self.node_pool.nodes[cell].parent
        if parent >= 0:
            start, end = self.table.center(self.table.coords(parent)), self.table.center(coords)
            work += cython.cast(i64, distance(start, end) / self.table.size) // CELLS_PER_WORK
            if not is_in_sight(self.table, start, end, self.radius):
                parent = self._reparent_to_neighbor(cell, moves)
        if cell == self.goal_cell:
            self.finish_at(cell)
            return work
        parent = cell if parent < 0 else parent
        root, cost = self.table.coords(parent), self.node_pool.nodes[parent].cost
        for move in range(8):
            if moves >> move & 1:
                beside = Coords(coords.x + self.table.dx[move], coords.y + self.table.dy[move])
                line = norm(Vec(beside.x - root.x, beside.y - root.y))
                self._offer(self.table.cell(beside), beside, cost + line, parent)
        return work

    @kernel
    def _reparent_to_neighbor(self, cell: i32, moves: i32) -> i32:
        """Give a cell that cannot see its parent the best closed neighbour in its place."""
        known = cython.address(self.node_pool.nodes[cell])
        known.cost = INFINITY
        for move in range(8):
            other = cell + self.table.offsets[move]
            if moves >> move & 1 and self.node_pool.is_closed(other):
                cost = self.node_pool.cost(other) + (1.0 if move < FIRST_DIAGONAL else ROOT_TWO)
                if cost < known.cost:
                    known.cost, known.parent = cost, other
        return known.parent


@kernel(inline=True)
def before_borders(coords: Coords) -> Coords:
    """Step back on each axis on which the cell is the first of its tile."""
    return Coords(coords.x - (coords.x % TILE_SIDE == 0), coords.y - (coords.y % TILE_SIDE == 0))
