"""Queries over the subgoals: a search of jumps that are known already, or a look-up in labels."""

from navkit.geometry.arrays import IntList
from navkit.grid.cells import CellTable
from navkit.grid.climbing import Climb, CoreMeeting
from navkit.grid.ledger import GridSearch, Ledger
from navkit.grid.records import ARRIVAL_BITS, Tile
from navkit.grid.subgoals import Lookout, Subgoals
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.hub_labels import HubMeeting
from navkit.search.landmarks import LandmarkGoal
from navkit.search.records import LANDMARK_COUNT


@kernel
class Ends(Task):
    """Finds the subgoals at which a path may first bend, and last. It has no direct way."""

    table: CellTable
    exits: Lookout
    entries: Lookout
    start: Tile
    goal: Tile
    quarters_seen: i32

    def __init__(self, subgoals: Subgoals) -> None:
        self.table = subgoals.table
        self.exits, self.entries = Lookout(subgoals), Lookout(subgoals)

    @kernel
    def begin(self, start: Tile, goal: Tile) -> None:
        self.start, self.goal, self.quarters_seen = start, goal, 0

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.quarters_seen < 4:
            if budget.is_spent():
                return False
            budget.spend(self.exits.look(self.start, self.quarters_seen))
            budget.spend(self.entries.look(self.goal, self.quarters_seen))
            self.quarters_seen += 1
        return True


@kernel
class LeapSearch(GridSearch):
    """JPS that scans nothing, and is steered by landmarks. A node is a subgoal's number."""

    subgoals: Subgoals
    ends: Ends
    bounds: LandmarkGoal

    def __init__(self, subgoals: Subgoals, ends: Ends, ledger: Ledger) -> None:
        GridSearch.__init__(self, subgoals.table, ledger)
        self.subgoals, self.ends, self.bounds = subgoals, ends, LandmarkGoal(subgoals.landmarks)

    @kernel
    def begin(self) -> i64:
        """Once the ends are found. Returns the work done."""
        self.head_for(self.table.cell(self.ends.goal))
        self._place_goal()
        for index in range(self.ends.exits.found.count):
            node = self.ends.exits.found.items[index]
            tile = self.subgoals.tile(node)
            arrival = self.table.last_move(self.ends.start, tile)
            self._offer(node, self.table.span(self.ends.start, tile), -1, arrival)
        return (self.ends.exits.found.count + self.ends.entries.found.count) // 4

    @kernel
    def cell_of(self, node: i32) -> i32:
        return self.subgoals.cells.items[node]

    @kernel
    def _place_goal(self) -> None:
        """The way from it to a landmark either bends first at one of its entries, or is direct."""
        self.bounds.forget()
        for index in range(self.ends.entries.found.count):
            node = self.ends.entries.found.items[index]
            self.bounds.lies_beyond(node, self.table.span(self.goal, self.subgoals.tile(node)))
        measured = self.subgoals.landmark_cells.count
        for landmark in range(self.subgoals.landmark_cells.count):
            cell = self.subgoals.landmark_cells.items[landmark]
            if not self.subgoals.regions.connected(cell, self.goal_cell, 0):
                measured = 0
            elif self.table.is_direct(self.goal, self.table.tile(cell)):
                walk = self.table.span(self.goal, self.table.tile(cell))
                self.bounds.lies_beyond(self.subgoals.numbers[cell], walk)
        for landmark in range(measured, LANDMARK_COUNT):
            self.bounds.least[landmark] = 0

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        known, tile = self.ledger.nodes[node], self.subgoals.tile(node)
        rest = self.table.span(tile, self.goal)
        if self.bounds.estimate(node) <= rest and self.table.is_direct(tile, self.goal):
            if known.cost + rest < self.best:
                self.best, self.last = known.cost + rest, node
            return 1
        way_in = 4 * node + (known.mark & ARRIVAL_BITS)
        first = self.subgoals.first_leaps.items[way_in]
        stop = self.subgoals.first_leaps.items[way_in + 1]
        for index in range(first, stop):
            leap = self.subgoals.leaps.items[index]
            cost = known.cost + self.table.span(tile, self.subgoals.tile(leap >> 2))
            self._offer(leap >> 2, cost, node, leap & 3)
        return 1 + (stop - first) // 8

    @kernel(inline=True)
    def _offer(self, node: i32, cost: f64, parent: i32, arrival: i32) -> None:
        if cost < self.ledger.cost(node):
            self.ledger.open(node, cost, parent, arrival)
            straight = self.table.span(self.subgoals.tile(node), self.goal)
            self.push(cost + max(straight, self.bounds.estimate(node)), node)


@kernel
class LookUp:
    table: CellTable
    subgoals: Subgoals
    ends: Ends
    meeting: HubMeeting
    core: CoreMeeting  # None if every subgoal has labels
    nodes: IntList  # what either has found
    turns: IntList  # the output: cells, from the goal back

    def __init__(self, subgoals: Subgoals, ends: Ends, turns: IntList) -> None:
        self.table, self.subgoals, self.ends, self.turns = subgoals.table, subgoals, ends, turns
        self.meeting = HubMeeting(subgoals.labels, subgoals.labels.ways)
        if subgoals.hierarchy is not None:
            self.core = CoreMeeting(subgoals.hierarchy, self.meeting)
        self.nodes = self.meeting.nodes if self.core is None else self.core.nodes

    @kernel
    def find(self) -> i64:
        """Once the ends are found. Returns the work done."""
        self._prefer_one_bend(self._meet() if self.core is None else self._climb())
        self._write_turns()
        work = self.ends.exits.found.count + self.ends.entries.found.count + self.turns.count // 8
        return work if self.core is None else work + self.core.work()

    @kernel
    def _meet(self) -> f64:
        """Returns the length of the way."""
        for index in range(self.ends.exits.found.count):
            node = self.ends.exits.found.items[index]
            self.meeting.leave_by(node, self._span(self.ends.start, node))
        for index in range(self.ends.entries.found.count):
            node = self.ends.entries.found.items[index]
            self.meeting.arrive_by(node, self._span(self.ends.goal, node))
        length = self.meeting.length()
        self.meeting.end()
        return length

    @kernel
    def _climb(self) -> f64:
        """Likewise."""
        self._begin_climb(self.core.outward, self.ends.start, self.ends.exits.found)
        self._begin_climb(self.core.inward, self.ends.goal, self.ends.entries.found)
        return self.core.find()

    @kernel
    def _begin_climb(self, climb: Climb, end: Tile, seen: IntList) -> None:
        climb.begin()
        for index in range(seen.count):
            climb.offer(seen.items[index], self._span(end, seen.items[index]), -1)

    @kernel
    def _prefer_one_bend(self, shortest: f64) -> None:
        """The goal may reach the start's first bend directly, with no need to bend there itself."""
        for index in range(self.ends.exits.found.count):
            node = self.ends.exits.found.items[index]
            length = self._span(self.ends.start, node) + self._span(self.ends.goal, node)
            if length < shortest and self.table.is_direct(self.ends.goal, self.subgoals.tile(node)):
                shortest, self.nodes.count = length, 0
                self.nodes.push(node)

    @kernel
    def _write_turns(self) -> None:
        last = self.nodes.count - 1
        self.turns.push(self.table.cell(self.ends.goal))
        if last >= 0:
            bend = self.table.bend(self.ends.goal, self.subgoals.tile(self.nodes.items[last]))
            self.turns.push(self.table.cell(bend))
        for index in range(last, -1, -1):
            self.turns.push(self.subgoals.cells.items[self.nodes.items[index]])

    @kernel(inline=True)
    def _span(self, tile: Tile, node: i32) -> f64:
        return self.table.span(tile, self.subgoals.tile(node))
