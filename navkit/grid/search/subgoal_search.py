"""Queries over a grid's subgoals.

A query first finds the subgoals that its start and its goal reach directly. It then joins them by
an A* search over the listed jumps, or on a prepared grid by a look-up in hub labels.
"""

from navkit.geometry.arrays import IntList
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.grid.search.core_search import CoreQuery, UpwardSearch
from navkit.grid.search.node_pool import ARRIVAL_BITS, GridNodePool, GridSearch
from navkit.grid.search.subgoals import Subgoals, SubgoalScanner
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.hub_labels.labels import LabelIntersection
from navkit.search.landmarks import LandmarkHeuristic
from navkit.search.records import LANDMARK_COUNT


@kernel
class EndpointScan(Task):
    """Finds the subgoals at which a path may bend first, and those at which it may bend last.

    There must be no direct path from the start to the goal.
    """

    table: CellTable
    exits: SubgoalScanner  # scans from the start
    entries: SubgoalScanner  # scans from the goal
    start: Coords
    goal: Coords
    quadrants_done: i32  # 0 to 4

    def __init__(self, subgoals: Subgoals) -> None:
        self.table = subgoals.table
        self.exits, self.entries = SubgoalScanner(subgoals), SubgoalScanner(subgoals)

    @kernel
    def begin(self, start: Coords, goal: Coords) -> None:
        self.start, self.goal, self.quadrants_done = start, goal, 0

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.quadrants_done < 4:
            if budget.is_spent():
                return False
            budget.spend(self.exits.scan_quadrant(self.start, self.quadrants_done))
            budget.spend(self.entries.scan_quadrant(self.goal, self.quadrants_done))
            self.quadrants_done += 1
        return True


@kernel
class SubgoalSearch(GridSearch):
    """JPS over jumps listed in advance, with landmarks as its heuristic. Nodes are subgoals."""

    subgoals: Subgoals
    endpoints: EndpointScan
    heuristic: LandmarkHeuristic

    def __init__(
        self, subgoals: Subgoals, endpoints: EndpointScan, node_pool: GridNodePool
    ) -> None:
        GridSearch.__init__(self, subgoals.table, node_pool)
        self.subgoals = subgoals
        self.endpoints = endpoints
        self.heuristic = LandmarkHeuristic(subgoals.landmarks)

    @kernel
    def begin(self) -> i64:
        """Start the search, once the endpoints are scanned. Returns the work done."""
        self.begin_toward(self.table.cell(self.endpoints.goal))
        self._place_goal()
        for index in range(self.endpoints.exits.found.count):
            node = self.endpoints.exits.found.items[index]
            coords = self.subgoals.coords(node)
            arrival = self.table.last_move(self.endpoints.start, coords)
            self._offer(node, self.table.octile(self.endpoints.start, coords), -1, arrival)
        return (self.endpoints.exits.found.count + self.endpoints.entries.found.count) // 4

    @kernel
    def cell_of(self, node: i32) -> i32:
        return self.subgoals.cells.items[node]

    @kernel
    def _place_goal(self) -> None:
        """Work out the goal's distances to the landmarks, which are stored only for subgoals.

        The path to a landmark is either direct, or bends first at one of the goal's entries.
        """
        self.heuristic.forget()
        for index in range(self.endpoints.entries.found.count):
            node = self.endpoints.entries.found.items[index]
            self.heuristic.goal_is_beyond(
                node, self.table.octile(self.goal, self.subgoals.coords(node))
            )
        measured = self.subgoals.landmark_cells.count
        for landmark in range(self.subgoals.landmark_cells.count):
            cell = self.subgoals.landmark_cells.items[landmark]
            if not self.subgoals.regions.joins(cell, self.goal_cell):
                measured = 0
            elif self.table.has_direct_path(self.goal, self.table.coords(cell)):
                walk = self.table.octile(self.goal, self.table.coords(cell))
                self.heuristic.goal_is_beyond(self.subgoals.numbers[cell], walk)
        for landmark in range(measured, LANDMARK_COUNT):
            self.heuristic.least[landmark] = 0

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        record, coords = self.node_pool.nodes[node], self.subgoals.coords(node)
        rest = self.table.octile(coords, self.goal)
        if self.heuristic.estimate(node) <= rest and self.table.has_direct_path(coords, self.goal):
            if record.cost + rest < self.best:
                self.best, self.last = record.cost + rest, node
            return 1
        state = 4 * node + (record.mark & ARRIVAL_BITS)
        first = self.subgoals.jump_offsets.items[state]
        stop = self.subgoals.jump_offsets.items[state + 1]
        for index in range(first, stop):
            jump = self.subgoals.jump_targets.items[index]
            cost = record.cost + self.table.octile(coords, self.subgoals.coords(jump >> 2))
            self._offer(jump >> 2, cost, node, jump & 3)
        return 1 + (stop - first) // 8

    @kernel(inline=True)
    def _offer(self, node: i32, cost: f64, parent: i32, arrival: i32) -> None:
        if cost < self.node_pool.cost(node):
            self.node_pool.open(node, cost, parent, arrival)
            straight = self.table.octile(self.subgoals.coords(node), self.goal)
            self.push(cost + max(straight, self.heuristic.estimate(node)), node)


@kernel
class LabelLookup:
    """Finds the shortest path between scanned endpoints from hub labels, with no search."""

    table: CellTable
    subgoals: Subgoals
    endpoints: EndpointScan
    meeting: LabelIntersection
    core: CoreQuery  # None if every subgoal has labels
    nodes: IntList  # the subgoals on the path, which `meeting` or `core` has found
    turns: IntList  # the result: cells, from the goal back

    def __init__(self, subgoals: Subgoals, endpoints: EndpointScan, turns: IntList) -> None:
        self.table = subgoals.table
        self.subgoals = subgoals
        self.endpoints = endpoints
        self.turns = turns
        self.meeting = LabelIntersection(subgoals.labels, subgoals.labels.packed)
        if subgoals.hierarchy is not None:
            self.core = CoreQuery(subgoals.hierarchy, self.meeting)
        self.nodes = self.meeting.nodes if self.core is None else self.core.nodes

    @kernel
    def find(self) -> i64:
        """Fill `turns`, once the endpoints are scanned. Returns the work done."""
        self._prefer_one_bend(self._meet() if self.core is None else self._meet_through_core())
        self._write_turns()
        work = (
            self.endpoints.exits.found.count
            + self.endpoints.entries.found.count
            + self.turns.count // 8
        )
        return work if self.core is None else work + self.core.work()

    @kernel
    def _meet(self) -> f64:
        """Intersect the labels of the exits and the entries. Returns the path's length."""
        for index in range(self.endpoints.exits.found.count):
            node = self.endpoints.exits.found.items[index]
            self.meeting.add_source(node, self._octile_to(self.endpoints.start, node))
        for index in range(self.endpoints.entries.found.count):
            node = self.endpoints.entries.found.items[index]
            self.meeting.add_target(node, self._octile_to(self.endpoints.goal, node))
        length = self.meeting.length()
        self.meeting.end()
        return length

    @kernel
    def _meet_through_core(self) -> f64:
        """Search up to the core from both ends, and cross it. Returns the path's length."""
        self._begin_upward(self.core.outward, self.endpoints.start, self.endpoints.exits.found)
        self._begin_upward(self.core.inward, self.endpoints.goal, self.endpoints.entries.found)
        return self.core.find()

    @kernel
    def _begin_upward(self, search: UpwardSearch, end: Coords, seen: IntList) -> None:
        search.begin()
        for index in range(seen.count):
            search.offer(seen.items[index], self._octile_to(end, seen.items[index]), -1)

    @kernel
    def _prefer_one_bend(self, shortest: f64) -> None:
        """Try the paths that bend once: at an exit that the goal reaches, but not as an entry."""
        for index in range(self.endpoints.exits.found.count):
            node = self.endpoints.exits.found.items[index]
            length = self._octile_to(self.endpoints.start, node) + self._octile_to(
                self.endpoints.goal, node
            )
            if length < shortest and self.table.has_direct_path(
                self.endpoints.goal, self.subgoals.coords(node)
            ):
                shortest, self.nodes.count = length, 0
                self.nodes.push(node)

    @kernel
    def _write_turns(self) -> None:
        last = self.nodes.count - 1
        self.turns.push(self.table.cell(self.endpoints.goal))
        if last >= 0:
            bend = self.table.bend(
                self.endpoints.goal, self.subgoals.coords(self.nodes.items[last])
            )
            self.turns.push(self.table.cell(bend))
        for index in range(last, -1, -1):
            self.turns.push(self.subgoals.cells.items[self.nodes.items[index]])

    @kernel(inline=True)
    def _octile_to(self, coords: Coords, node: i32) -> f64:
        return self.table.octile(coords, self.subgoals.coords(node))
