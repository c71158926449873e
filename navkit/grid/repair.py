"""D* Lite's view of a grid."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList
    from navkit.grid.cells import CellCosts, CellTable, magnitude
    from navkit.grid.ground import GridGround
    from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL
    from navkit.grid.track import Track
    from navkit.native import INFINITY, Bool, f64, i32, i64
    from navkit.search.dstar_lite import DStarLite
    from navkit.space.ground import Tariff
    from navkit.space.path import Path, new_path, polyline_length
    from navkit.space.records import COMPLETE, GOAL_OUTSIDE, START_OUTSIDE, UNREACHABLE, Answer


@cython.final
@cython.cclass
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

    @cython.ccall
    def catch_up(self) -> Bool:
        """Returns false if it has missed too many edits to follow."""
        missed = self.table.edit_count - self.edits_seen
        if missed > self.table.edited.count:
            return False
        for index in range(self.table.edited.count - missed, self.table.edited.count):
            cell = self.table.edited.items[index]
            self.touch(cell)
            for move in range(8):
                if self._is_affected(cell + self.table.offsets[move], cell):
                    self.touch(cell + self.table.offsets[move])
        self.edits_seen = self.table.edit_count
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_affected(self, neighbor: i32, edited: i32) -> Bool:
        """A new wall matters only to those whose next step it blocks."""
        if self.table.is_open[edited] or not self.table.is_open[neighbor]:
            return self.table.is_open[neighbor] != 0
        if self.cost_from(neighbor) == INFINITY:
            return False
        return not self.table.is_free(
            self.table.tile(neighbor), self.table.tile(self.onward(neighbor))
        )

    def move_to(self, point: Any) -> int:
        """Returns the cell."""
        self.move_start(self.ground.cell_number(point, "point"))
        return self.start

    def whole_cost(self) -> float:
        return self.cost_from(self.start) if self.is_connected() else INFINITY

    def next_step(self) -> tuple[float, float] | None:
        if not self.is_connected():
            return None
        center = self.table.center(self.table.tile(self.onward(self.start)))
        return center.x, center.y

    @cython.ccall
    def is_connected(self) -> Bool:
        return self.ground.regions.connected(self.start, self.goal, 0)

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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def list_adjacent(self, node: i32) -> cython.void:
        """Closed ways are listed too, since a child may still hang on one."""
        moves, own_cost = self.table.moves(node), self.costs.of(node)
        for move in range(8 if self.table.allowed_moves == ALL_MOVES else 4):
            other = node + self.table.offsets[move]
            length = self.table.size * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
            if moves >> move & 1:
                self.add_adjacent(other, length * self.costs.of(other), length * own_cost)
            else:
                self.add_adjacent(other, INFINITY, INFINITY)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def least_cost(self, origin: i32, target: i32) -> f64:
        first, last = self.table.tile(origin), self.table.tile(target)
        across, down = magnitude(first.x - last.x), magnitude(first.y - last.y)
        steps = max(across, down) + (self.table.diagonal_cost - 1) * min(across, down)
        return steps * self.table.size * self.costs.least
