"""The cells beside convex corners, joined where open ground lies between them.

A shortest path needs to bend nowhere else (simple subgoal graphs: Uras, Koenig and Hernández,
2013). It holds for cells that all cost the same, and diagonals that cut no corners.
"""

import cython

from navkit.grid.rules import rules_for

if not cython.compiled:
    from navkit.geometry.arrays import IntList, Marks, zeroed
    from navkit.grid.boards import Boards
    from navkit.grid.cells import CellTable
    from navkit.grid.ledger import GridSearch, Ledger
    from navkit.grid.records import FIRST_DIAGONAL, TileArray
    from navkit.native import Bool, Ints, f64, i32, i64
    from navkit.scheduler.budget import Budget
    from navkit.search.best_first import BestFirst
    from navkit.search.hub_labels import HubLabels, HubMeeting
    from navkit.search.landmarks import LandmarkGoal, Landmarks
    from navkit.search.weighted_graph import WeightedGraph

FAR_SCAN = cython.declare(i64, 1 << 30)
SCANS_PER_WORK = cython.declare(i64, 8)


@cython.final
@cython.cclass
class Subgoals:
    table: CellTable
    boards: Boards  # a scan stops at a wall or a subgoal
    numbers: Ints  # by cell
    cells: IntList  # by number
    tiles: TileArray
    graph: WeightedGraph
    landmarks: Landmarks
    labels: HubLabels  # None until prepared

    def __init__(self, table: CellTable) -> None:
        self.table, self.boards = table, Boards(table, rules_for(False).corner_stops)
        self.numbers, self.cells = zeroed("i32", table.count()), IntList()

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_at(self, cell: i32) -> Bool:
        around = self.table.around[cell]
        return around != 0 and self.boards.rule[around] != 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look_round(self, cell: i32, quarter: i32, found: IntList) -> i64:
        """Add the subgoals to which every shortest way over open ground is free. Returns the work.

        A quarter runs from that straight direction up to the next, which it leaves out.
        """
        first, second, move = quarter, (quarter + 1) & 3, FIRST_DIAGONAL + quarter
        tile = self.table.tile(cell)
        first_position = self.boards.position(tile, first)
        second_position = self.boards.position(tile, second)
        first_shift, second_shift = self.boards.shift(first, move), self.boards.shift(second, move)
        first_reach = self._scan(cell, first, first_position, FAR_SCAN, found)
        second_reach = self.boards.run(second_position, FAR_SCAN) - 1
        scans: i64 = SCANS_PER_WORK
        while self.table.moves(cell) >> move & 1:
            cell += self.table.offsets[move]
            if self.is_at(cell):
                found.push(self.numbers[cell])
                break
            first_position += first_shift
            second_position += second_shift
            first_reach = self._scan(cell, first, first_position, first_reach, found)
            second_reach = self._scan(cell, second, second_position, second_reach, found)
            scans += 2 + ((first_reach + second_reach) >> 8)
        return scans // SCANS_PER_WORK

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan(self, cell: i32, move: i32, position: i64, reach: i64, found: IntList) -> i64:
        """Returns how far the next line may be scanned."""
        steps = self.boards.run(position, reach)
        if steps > reach:
            return reach
        cell += steps * self.table.offsets[move]
        if self.table.around[cell] != 0:
            found.push(self.numbers[cell])
        return steps - 1


@cython.final
@cython.cclass
class SubgoalSearch(GridSearch):
    """Joins the two ends to the graph, and then runs A* over it, or looks the way up."""

    subgoals: Subgoals
    landmarks: LandmarkGoal
    meeting: HubMeeting  # None unless the graph has labels
    exits: IntList  # the subgoals that the start sees
    entries: IntList  # and the goal
    is_entry: Marks
    start_cell: i32
    quarters_seen: i32

    def __init__(self, subgoals: Subgoals, ledger: Ledger) -> None:
        GridSearch.__init__(self, subgoals.table, ledger)
        self.subgoals, self.landmarks = subgoals, LandmarkGoal(subgoals.landmarks)
        self.exits, self.entries = IntList(), IntList()
        self.is_entry = Marks(subgoals.cells.count + 1)
        if subgoals.labels is not None:
            self.meeting = HubMeeting(subgoals.labels, subgoals.labels.ways)

    @cython.cfunc
    def is_for(self, subgoals: Subgoals) -> Bool:
        return self.subgoals is subgoals and (self.meeting is None) == (subgoals.labels is None)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, start: i32, goal: i32) -> cython.void:
        self.head_for(goal)
        self.start_cell = start
        self.exits.count = self.entries.count = self.quarters_seen = 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def cell_of(self, node: i32) -> i32:
        return self.subgoals.cells.items[node]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def advance(self, budget: Budget) -> Bool:
        while self.quarters_seen < 4:
            if budget.is_spent():
                return False
            budget.spend(self._look_from(self.start_cell, self.exits))
            budget.spend(self._look_from(self.goal_cell, self.entries))
            self.quarters_seen += 1
            if self.quarters_seen == 4:
                budget.spend(self._set_out() if self.meeting is None else self._look_up())
        return BestFirst.advance(self, budget)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_from(self, cell: i32, found: IntList) -> i64:
        if not self.subgoals.is_at(cell):
            return self.subgoals.look_round(cell, self.quarters_seen, found)
        if found.count == 0:
            found.push(self.subgoals.numbers[cell])
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _set_out(self) -> i64:
        self.is_entry.clear()
        self.landmarks.forget()
        for index in range(self.entries.count):
            node = self.entries.items[index]
            self.is_entry.mark(node)
            self.landmarks.lies_beyond(node, self.table.span(self.subgoals.tiles[node], self.goal))
        start = self.table.tile(self.start_cell)
        for index in range(self.exits.count):
            node = self.exits.items[index]
            self._offer(node, self.table.span(start, self.subgoals.tiles[node]), -1)
        return (self.entries.count + self.exits.count) // 4

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _look_up(self) -> i64:
        """Leaves the way in the ledger, as a search would."""
        start = self.table.tile(self.start_cell)
        for index in range(self.exits.count):
            node = self.exits.items[index]
            first, stop = self.meeting.hubs.firsts[node], self.meeting.hubs.firsts[node + 1]
            self.meeting.leave(node, self.table.span(start, self.subgoals.tiles[node]), first, stop)
        for index in range(self.entries.count):
            node = self.entries.items[index]
            first, stop = self.meeting.hubs.firsts[node], self.meeting.hubs.firsts[node + 1]
            walk = self.table.span(self.goal, self.subgoals.tiles[node])
            self.meeting.arrive(node, walk, first, stop)
        self.meeting.end()
        for index in range(self.meeting.nodes.count):
            node = self.meeting.nodes.items[index]
            if not self.ledger.has(node):
                self.ledger.open(node, 0, self.last, 0)
            self.last = node
        return self.entries.count + self.exits.count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        cost = self.ledger.nodes[node].cost
        if self.is_entry.has(node):
            whole = cost + self.table.span(self.subgoals.tiles[node], self.goal)
            if whole < self.best:
                self.best, self.last = whole, node
        first, stop = (
            self.subgoals.graph.stops.items[node],
            self.subgoals.graph.stops.items[node + 1],
        )
        for edge in range(first, stop):
            road = cython.address(self.subgoals.graph.edges[edge])
            self._offer(road.target, cost + road.length, node)
        return 1 + (stop - first) // 8

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer(self, node: i32, cost: f64, parent: i32) -> cython.void:
        if cost < self.ledger.cost(node):
            self.ledger.open(node, cost, parent, 0)
            straight = self.table.span(self.subgoals.tiles[node], self.goal)
            self.push(cost + max(straight, self.landmarks.estimate(node)), node)
