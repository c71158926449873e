"""D* Lite's view of a grid."""

from typing import Any

from navkit.geometry.arrays import IntList, VecList
from navkit.grid.cells import CellCosts, CellTable, magnitude
from navkit.grid.ground import GridGround
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL
from navkit.grid.track import Track
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.scheduler.turn import Turn
from navkit.search.dstar_lite import DStarLite
from navkit.space.ground import Tariff
from navkit.space.path import Path, new_path, polyline_length
from navkit.space.queries import Queries
from navkit.space.records import COMPLETE, GOAL_OUTSIDE, START_OUTSIDE, UNREACHABLE, Answer


@kernel
class GridRepair(DStarLite):
    ground: GridGround
    table: CellTable
    costs: CellCosts
    edits_seen: i64

    def __init__(self, tariff: Tariff, start: i32, goal: i32) -> None:
        self.ground, self.costs = GridGround.parts_of(tariff)
        self.table = self.ground.cells_table
        self.edits_seen = self.table.edit_count
        DStarLite.__init__(self, self.table.count(), 8, start, goal)

    @kernel(gil=True)
    def catch_up(self) -> Bool:
        """Returns false if it has missed too many edits to follow."""
        first = self.table.first_edit_after(self.edits_seen)
        if first < 0:
            return False
        for index in range(first, self.table.edited.count):
            cell = self.table.edited.items[index]
            if self.table.is_open[cell]:
                self._follow_change(cell)
            else:
                self._follow_closing(cell)
        self.edits_seen = self.table.edit_count
        return True

    @kernel(inline=True)
    def _follow_change(self, cell: i32) -> None:
        self.touch(cell)
        for move in range(8):
            if self.table.is_open[cell + self.table.offsets[move]]:
                self.touch(cell + self.table.offsets[move])

    @kernel(inline=True)
    def _follow_closing(self, cell: i32) -> None:
        """A new wall matters only to those whose next step it blocks."""
        self.hinder(cell)
        for move in range(8):
            other = cell + self.table.offsets[move]
            if self.cost_from(other) < INFINITY and not self.table.is_free(
                self.table.tile(other), self.table.tile(self.onward(other))
            ):
                self.hinder(other)

    @kernel(gil=True)
    def is_connected(self) -> Bool:
        return self.ground.regions.connected(self.start, self.goal, 0)

    @kernel(gil=True)
    def path(self) -> Path:
        """The search must be settled, unless the ends are not connected."""
        points, nothing = VecList(), IntList()
        track = Track(self.table, points)
        track.costs, track.cost = self.costs, INFINITY
        status = UNREACHABLE
        if self.is_connected():
            status, cell = COMPLETE, self.start
            track.begin(self.table.tile(cell))
            while cell != self.goal:
                cell = self.onward(cell)
                track.step_to(self.table.tile(cell))
        elif not self.table.is_open[self.start]:
            status = START_OUTSIDE
        elif not self.table.is_open[self.goal]:
            status = GOAL_OUTSIDE
        length = polyline_length(points) if points.count else INFINITY
        cost = track.cost * self.table.size
        answer = Answer(length, cost, 1, self.expanded, 0, points.count, 0, 0, 0, 0, status)
        return new_path(answer, points, nothing, nothing, self.ground)

    @kernel
    def list_adjacent(self, node: i32) -> None:
        """Closed ways are listed too, since a child may still hang on one."""
        moves, own_cost = self.table.moves(node), self.costs.of(node)
        for move in range(8 if self.table.allowed_moves == ALL_MOVES else 4):
            other = node + self.table.offsets[move]
            length = self.table.size * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
            if moves >> move & 1:
                self.add_adjacent(other, length * self.costs.of(other), length * own_cost)
            else:
                self.add_adjacent(other, INFINITY, INFINITY)

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        first, last = self.table.tile(origin), self.table.tile(target)
        across, down = magnitude(first.x - last.x), magnitude(first.y - last.y)
        steps = max(across, down) + (self.table.diagonal_cost - 1) * min(across, down)
        return steps * self.table.size * self.costs.least


@kernel
class RepairHandle:
    """The compiled part of `GridReplanner`, which a game calls at every step."""

    queries: Queries
    costs: Any
    tariff: Tariff
    search: GridRepair
    earlier_expansions: i64
    turn: Turn

    def __init__(self, queries: Queries, start: i32, goal: i32, costs: Any) -> None:
        self.queries, self.tariff, self.turn = queries, queries.tariff(costs), queries.ground.turn
        self.costs = None if costs is None else dict(costs)
        self.search = GridRepair(self.tariff, start, goal)

    def move_to(self, point: Any) -> None:
        """The unit is now at `point`, which may be anywhere on the grid."""
        self.turn.take()
        try:
            self.search.move_start(self.search.ground.cell_number(point, "point"))
        finally:
            self.turn.give()

    @property
    def next_step(self) -> tuple[float, ...] | None:
        """The centre of the cell to go to next: at the goal, the goal's. None without a route."""
        self.turn.take()
        try:
            if not self._repair():
                return None
            table = self.search.table
            center = table.center(table.tile(self.search.onward(self.search.start)))
            return center.x, center.y
        finally:
            self.turn.give()

    @property
    def cost(self) -> float:
        """Of the cheapest route from where the unit is; `inf` if there is none."""
        with self.turn:
            return self.search.cost_from(self.search.start) if self._repair() else INFINITY

    @property
    def expanded(self) -> int:
        """How many nodes it has expanded since it was made."""
        return self.earlier_expansions + self.search.expanded

    def path(self) -> Path:
        """The cheapest route from where the unit is."""
        with self.turn:
            self._repair()
            return self.search.path()

    def _run(self, budget: Budget) -> bool:
        self._catch_up()
        return not self.search.is_connected() or self.search.advance(budget)

    @kernel(gil=True)
    def _catch_up(self) -> None:
        self.queries.ground.preview()
        tariff = self.queries.tariff(self.costs)
        if tariff is not self.tariff or not self.search.catch_up():
            self.earlier_expansions += self.search.expanded
            self.search = GridRepair(tariff, self.search.start, self.search.goal)
            self.tariff = tariff

    @kernel(gil=True)
    def _repair(self) -> Bool:
        """Returns whether there is a route."""
        self._catch_up()
        if not self.search.is_connected():
            return False
        self.search.finish()
        return True
