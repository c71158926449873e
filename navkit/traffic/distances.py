"""The distance from each cell to one goal, measured as far out as it is needed.

A cell's distance is its own weight plus the least distance among its neighbours, and the goal's is
0. So the best step is to the neighbour with the least. Every distance that a field gives is exact,
however much of it had been measured or repaired before. So the moves never depend on that.
"""

import math

import numpy as np

from navkit.geometry.arrays import IntList
from navkit.native import Bool, Ints, check_signals, i32, i64, kernel
from navkit.search.bucket_queues import BucketQueue
from navkit.traffic.records import FAR, PLAIN_WEIGHT
from navkit.traffic.tiles import Tiles, is_same_cell, pack_cell, unpack_cell
from navkit.turns.lattice import CellLattice, lowest_direction, opposite
from navkit.turns.records import Cell
from navkit.turns.search import BUCKET_CAPACITY, empty_queue

SPARE_DISTANCE = 8 * PLAIN_WEIGHT  # a field goes this far beyond the cell that it was asked for
# A repair gives way to a fresh field if it would have to look at over one cell in this many.
CELLS_PER_REPAIRED = 16


@kernel(gc=False)
class DistanceField:
    """The distances below `limit`, within a box of cells. Any other cell reads as `FAR`.

    Unless it is cropped, the box also holds all the neighbours of those cells.
    """

    goal: Cell
    low: Cell  # the box's least corner
    columns: i32
    rows: i32
    values: Ints  # by row and column of the box
    limit: i32
    is_cut_short: Bool  # whether some cell may have a way to the goal, at `limit` or more
    is_cropped: Bool  # whether the box leaves out cells that are below the limit
    max_cells: i64  # of the box

    def __init__(self) -> None:
        self.is_cut_short = True

    @kernel(inline=True)
    def holds(self, cell: Cell) -> Bool:
        return 0 <= cell.x - self.low.x < self.columns and 0 <= cell.y - self.low.y < self.rows

    @kernel(inline=True)
    def place(self, cell: Cell) -> i32:
        return (cell.y - self.low.y) * self.columns + cell.x - self.low.x

    @kernel(inline=True)
    def at(self, cell: Cell) -> i32:
        return self.values[self.place(cell)] if self.holds(cell) else FAR

    @kernel
    def forget(self) -> None:
        self.columns = self.rows = self.limit = 0
        self.is_cut_short = True


@kernel
class DistanceSolver:
    """Measures and repairs fields, by Dijkstra's algorithm from the goal."""

    lattice: CellLattice
    tiles: Tiles
    scratch: DistanceField  # of the whole board and its border; all `FAR` between calls
    queue: BucketQueue
    doubtful: IntList  # packed cells whose distance a repair has yet to check
    checked: IntList  # packed cells that may get a lower distance from a neighbour

    def __init__(self, tiles: Tiles) -> None:
        self.lattice, self.tiles, self.scratch = tiles.lattice, tiles, DistanceField()
        self.scratch.columns, self.scratch.rows = self.lattice.stride, self.lattice.rows + 2
        self.scratch.low = Cell(-1, -1)
        self.scratch.values = np.full(self.lattice.count(), FAR, np.int32)
        self.queue = BucketQueue(PLAIN_WEIGHT, min(BUCKET_CAPACITY, self.lattice.count()))
        self.doubtful, self.checked = IntList(), IntList()

    @kernel(inline=True, gil=True)
    def distance(self, field: DistanceField, cell: Cell) -> i32:
        """The cell's distance, or `FAR` if it is a wall or has no way to the goal."""
        value = field.at(cell)
        return value if value != FAR else self._distance_beyond(field, cell)

    @kernel(gil=True)
    def _distance_beyond(self, field: DistanceField, cell: Cell) -> i32:
        if is_same_cell(cell, field.goal):
            return 0
        may_have_one: Bool = field.is_cut_short or (field.is_cropped and not field.holds(cell))
        if may_have_one and self.tiles.weight(cell) != 0:
            check_signals()
            self._measure(field, cell)
        return field.at(cell)

    @kernel(gil=True)
    def _measure(self, field: DistanceField, wanted: Cell) -> None:
        scratch = self.scratch
        scratch.goal, scratch.limit, scratch.is_cut_short = field.goal, FAR, False
        empty_queue(self.queue)
        self._set(scratch, field.goal, 0)
        # A field that has proved too small grows by half, so that it is seldom measured again.
        least_limit: i64 = 0 if field.is_cropped else field.limit + field.limit // 2
        while scratch.at(wanted) == FAR and self._spread(scratch, self.queue.current + 1):
            pass
        least_limit = max(least_limit, scratch.at(wanted) + SPARE_DISTANCE)
        field.is_cut_short = self._spread(scratch, least_limit // PLAIN_WEIGHT)
        field.limit = min(PLAIN_WEIGHT * (self.queue.current + (not field.is_cut_short)), FAR)
        self._take_from_scratch(field, wanted)

    @kernel(gil=True)
    def _take_from_scratch(self, field: DistanceField, wanted: Cell) -> None:
        """Copy the box round all that has been measured, or its part round the wanted cell."""
        goal, steps = field.goal, field.limit // self.tiles.least_weight + 1
        low = Cell(max(goal.x - steps, -1), max(goal.y - steps, -1))
        columns = min(goal.x + steps, self.lattice.columns) + 1 - low.x
        rows = min(goal.y + steps, self.lattice.rows) + 1 - low.y
        field.low, field.columns, field.rows = low, columns, rows
        field.is_cropped = columns * rows > field.max_cells
        if field.is_cropped:
            self._crop(field, wanted)
        field.values = np.empty(field.columns * field.rows, np.int32)
        for y in range(field.rows):
            first, limit = self.scratch.place(Cell(field.low.x, field.low.y + y)), field.limit
            self._copy_row(field, y * field.columns, first, field.columns, limit)
        for y in range(low.y, low.y + rows):
            self._clear_row(self.scratch.place(Cell(low.x, y)), columns)

    @kernel(inline=True)
    def _copy_row(self, field: DistanceField, to: i64, first: i64, count: i64, limit: i32) -> None:
        for column in range(count):
            value = self.scratch.values[first + column]
            field.values[to + column] = value if value < limit else FAR

    @kernel(inline=True)
    def _clear_row(self, first: i64, count: i64) -> None:
        for place in range(first, first + count):
            self.scratch.values[place] = FAR

    @kernel(gil=True)
    def _crop(self, field: DistanceField, middle: Cell) -> None:
        side: i32 = math.isqrt(field.max_cells)
        field.columns, field.rows = min(side, self.lattice.columns), min(side, self.lattice.rows)
        field.low = Cell(
            min(max(middle.x - side // 2, 0), self.lattice.columns - field.columns),
            min(max(middle.y - side // 2, 0), self.lattice.rows - field.rows),
        )

    @kernel(inline=True)
    def _set(self, field: DistanceField, cell: Cell, value: i32) -> None:
        if value < field.limit:
            field.values[field.place(cell)] = value
            self.queue.push(value, pack_cell(cell))
        else:
            field.is_cut_short = True

    @kernel
    def _spread(self, field: DistanceField, stop_bucket: i64) -> Bool:
        """Expand the queued cells before that bucket. Returns whether any are left."""
        while (packed := self.queue.pop(stop_bucket)) >= 0:
            # With constant numbers of directions, the compiler unrolls the loop.
            if self.lattice.direction_count == 4:
                self._expand(field, unpack_cell(packed), 4)
            elif self.lattice.direction_count == 6:
                self._expand(field, unpack_cell(packed), 6)
            else:
                self._expand(field, unpack_cell(packed), 8)
        return self.queue.waiting > 0 or self.queue.overflow.count > 0

    @kernel(inline=True)
    def _expand(self, field: DistanceField, cell: Cell, directions: i32) -> None:
        number, place = self.lattice.number(cell), field.place(cell)
        value, first_step = field.values[place], self.lattice.first_step(cell)
        lowered: i32 = 0
        for direction in range(directions):
            step = first_step + direction
            beside = place + self.lattice.dy[step] * field.columns + self.lattice.dx[step]
            weight = self.tiles.weights[number + self.lattice.offsets[step]]
            lowered |= (value + weight < field.values[beside]) << direction
        lowered &= self.tiles.moves[number]
        while lowered != 0:
            step = first_step + lowest_direction(lowered)
            lowered &= lowered - 1
            weight = self.tiles.weights[number + self.lattice.offsets[step]]
            onward = Cell(cell.x + self.lattice.dx[step], cell.y + self.lattice.dy[step])
            self._set(field, onward, value + weight)

    @kernel
    def repair(self, field: DistanceField) -> None:
        """Follow the tiles' last update, or forget the field if measuring it anew is quicker."""
        if field.columns == 0:
            return
        if field.is_cropped or not self._drop_unsupported(field):
            field.forget()
            return
        empty_queue(self.queue)
        for place in range(self.checked.count):
            cell = unpack_cell(self.checked.items[place])
            value = self._through_neighbors(field, cell)
            if value < field.at(cell):
                self._set(field, cell, value)
        self._spread(field, FAR)

    @kernel
    def _drop_unsupported(self, field: DistanceField) -> Bool:
        """Clear each distance that no neighbour accounts for. False if that is too many."""
        allowance = field.columns * field.rows // CELLS_PER_REPAIRED
        self.doubtful.count = self.checked.count = 0
        if self.tiles.changed.count > CELLS_PER_REPAIRED * allowance:
            return False
        for place in range(self.tiles.changed.count):
            cell = unpack_cell(self.tiles.changed.items[place])
            if field.holds(cell):
                self.doubtful.push(pack_cell(cell))
                self.checked.push(pack_cell(cell))
        allowance -= self.doubtful.count
        while self.doubtful.count > 0 and allowance > 0:
            cell = unpack_cell(self.doubtful.pop())
            if field.at(cell) < self._through_neighbors(field, cell):
                self._drop(field, cell)
                allowance -= 1
        return allowance > 0

    @kernel
    def _drop(self, field: DistanceField, cell: Cell) -> None:
        value, field.values[field.place(cell)] = field.at(cell), FAR
        self.checked.push(pack_cell(cell))
        for direction in range(self.lattice.direction_count):
            beside = self.lattice.neighbor(cell, direction)
            if value < field.at(beside) < FAR:
                self.doubtful.push(pack_cell(beside))

    @kernel
    def _through_neighbors(self, field: DistanceField, cell: Cell) -> i32:
        """The distance that a cell should have, by those that its neighbours have now."""
        if is_same_cell(cell, field.goal):
            return 0
        least: i32 = FAR
        weight, moves = self.tiles.weight(cell), self.tiles.moves_from(cell)
        for direction in range(self.lattice.direction_count if weight != 0 else 0):
            beside = self.lattice.neighbor(cell, direction)
            if moves >> direction & 1 or self._is_walled_goal_beside(field, beside, direction):
                least = min(least, field.at(beside) + weight)
        return least

    @kernel(inline=True)
    def _is_walled_goal_beside(self, field: DistanceField, cell: Cell, direction: i32) -> Bool:
        """A field spreads from its goal even if that is a wall, so units gather round it."""
        back = opposite(direction, self.lattice.sides)
        return is_same_cell(cell, field.goal) and self.tiles.moves_from(cell) >> back & 1 != 0
