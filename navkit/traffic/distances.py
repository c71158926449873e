"""Measures distance fields as far as they are needed, and repairs them after edits.

Every distance that it gives is exact, however much had been measured or repaired before. So the
moves never depend on that. This is like Silver's reverse resumable A*, but a field keeps no open
list: one that proves too small is measured anew, toward the cell that was missing.
"""

import math

import cython
import numpy as np

from navkit.geometry.arrays import IntList
from navkit.native import Bool, check_signals, i32, i64, kernel, memcpy
from navkit.search.bucket_queues import FIFO_BUCKETS, BucketQueue
from navkit.traffic.distance_field import DistanceField
from navkit.traffic.records import FAR, PLAIN_WEIGHT
from navkit.traffic.tiles import Tiles, pack_cell, unpack_cell
from navkit.turns.lattice import CellLattice, is_same_cell, lowest_direction, opposite, unsigned
from navkit.turns.records import Cell
from navkit.turns.search import BUCKET_CAPACITY, empty_queue

# A field's limit is above the key of the cell that it was measured for by this, and by a share.
SPARE_KEY = 2 * PLAIN_WEIGHT + 1
KEYS_PER_SPARE = 48
MAX_KEY = FAR // 2
# A repair gives way to a fresh field if it would have to look at over one cell in this many.
CELLS_PER_REPAIRED = 8


@kernel(inline=True)
def _push_whole(queue: BucketQueue, key: i64, node: i32) -> None:
    """`push` for buckets that are 1 wide. Going through a float slows a search by a quarter."""
    slot = key & (FIFO_BUCKETS - 1)
    count: i64 = queue.counts[slot]
    if 0 <= key - queue.current < FIFO_BUCKETS and count < queue.capacity:
        queue.nodes[slot * queue.capacity + count], queue.counts[slot] = node, count + 1
        queue.waiting += 1
    else:
        queue.push(key, node)


@kernel
class DistanceSolver:
    lattice: CellLattice
    tiles: Tiles
    scratch: DistanceField  # of the whole board and its border; all `FAR` between calls
    queue: BucketQueue  # of packed cells, with a bucket for each key
    spare_cells: i64  # how many more the fields may hold together, before new ones are cropped
    doubtful: IntList  # packed cells whose value a repair has yet to check
    checked: IntList  # packed cells that may get a lower value from a neighbour

    def __init__(self, tiles: Tiles) -> None:
        self.lattice, self.tiles, self.scratch = tiles.lattice, tiles, DistanceField()
        self.scratch.columns, self.scratch.rows = self.lattice.stride, self.lattice.rows + 2
        self.scratch.low = Cell(-1, -1)
        self.scratch.values = np.full(self.lattice.count(), FAR, np.int32)
        self.queue = BucketQueue(1, min(BUCKET_CAPACITY, self.lattice.count()))
        self.doubtful, self.checked = IntList(), IntList()

    @kernel(inline=True, gil=True)
    def distance(self, field: DistanceField, cell: Cell) -> i32:
        """The cell's distance, or `FAR` if it is a wall or has no way to the goal."""
        value = field.at(cell)
        if value == FAR:
            return self._distance_beyond(field, cell)
        return value + self._weight(value, self.lattice.number(cell))

    @kernel(inline=True)
    def least_distance(self, field: DistanceField, cell: Cell) -> i32:
        """A lower bound that needs no measuring. It is exact if the field has the cell."""
        value = field.at(cell)
        if value != FAR:
            return value + self._weight(value, self.lattice.number(cell))
        if field.is_cropped:
            return 0
        least = field.limit - self._estimate(field, cell, self.lattice.direction_count)
        return max(least, 0) + self.tiles.least_weight

    @kernel(inline=True)
    def _weight(self, value: i32, number: i32) -> i32:
        return self.tiles.weights[number] if value != 0 else PLAIN_WEIGHT

    @kernel(inline=True)
    def _estimate(self, field: DistanceField, cell: Cell, directions: i32) -> i32:
        return field.rate * self.lattice.steps(cell, field.aim, directions)

    @kernel(gil=True)
    def _distance_beyond(self, field: DistanceField, cell: Cell) -> i32:
        if is_same_cell(cell, field.goal):
            return PLAIN_WEIGHT
        may_have_one: Bool = field.is_cut_short or (field.is_cropped and not field.holds(cell))
        if may_have_one and self.tiles.weight(cell) != 0:
            check_signals()
            self._measure(field, cell)
        return min(field.at(cell) + self.tiles.weight(cell), FAR)

    @kernel(gil=True)
    def _measure(self, field: DistanceField, wanted: Cell) -> None:
        scratch = self.scratch
        scratch.aim = field.aim = wanted
        scratch.rate = field.rate = 0 if field.is_shared else self.tiles.least_weight
        scratch.limit = MAX_KEY
        empty_queue(self.queue)
        self.queue.current = self._estimate(scratch, field.goal, self.lattice.direction_count)
        self._set(scratch, field.goal, 0, self.lattice.direction_count)
        while scratch.at(wanted) == FAR and self._spread(scratch, self.queue.current + 1):
            pass
        key: i64 = min(scratch.at(wanted), MAX_KEY)
        limit = key + SPARE_KEY + key // KEYS_PER_SPARE
        if field.is_shared:  # it grows by half, since other units may be further off still
            limit = max(limit, field.limit + field.limit // 2)
        field.is_cut_short = self._spread(scratch, limit)
        field.limit = min(self.queue.current + (not field.is_cut_short), MAX_KEY)
        self._drop_queued(field.limit)
        self._take_from_scratch(field, wanted)

    @kernel
    def _drop_queued(self, limit: i32) -> None:
        """Clear the values that have not been confirmed."""
        while (packed := self.queue.pop(FAR)) >= 0:
            cell = unpack_cell(packed)
            estimate = self._estimate(self.scratch, cell, self.lattice.direction_count)
            if self.scratch.at(cell) + estimate >= limit:
                self.scratch.values[self.scratch.place(cell)] = FAR

    @kernel(gil=True)
    def _take_from_scratch(self, field: DistanceField, wanted: Cell) -> None:
        """Copy the box round all that has been measured, or its part round the wanted cell."""
        self._fit_box(field)
        low, columns, rows = field.low, field.columns, field.rows
        field.is_cropped = columns * rows > max(field.max_cells, field.capacity + self.spare_cells)
        if field.is_cropped:
            self._crop(field, wanted)
        if field.capacity < field.columns * field.rows:
            self.spare_cells -= field.columns * field.rows - field.capacity
            field.capacity = field.columns * field.rows
            field.values = np.empty(field.capacity, np.int32)
        for y in range(field.rows):
            first = self.scratch.place(Cell(field.low.x, field.low.y + y))
            to = cython.address(field.values[y * field.columns])
            memcpy(
                to, cython.address(self.scratch.values[first]), field.columns * cython.sizeof(i32)
            )
        for y in range(low.y, low.y + rows):
            self._clear_row(self.scratch.place(Cell(low.x, y)), columns)

    @kernel
    def _fit_box(self, field: DistanceField) -> None:
        """No cell below the limit is more steps from the goal and then to the aim than this."""
        steps = field.limit // self.tiles.least_weight
        goal, aim = field.goal, field.aim
        if field.rate == 0:
            aim, steps = goal, 2 * steps
        span = Cell(steps, steps)
        if self.lattice.direction_count == 4:  # a step along one axis is none along the other
            span = Cell(steps - unsigned(goal.y - aim.y), steps - unsigned(goal.x - aim.x))
        low = Cell((goal.x + aim.x - span.x) // 2 - 1, (goal.y + aim.y - span.y) // 2 - 1)
        high = Cell((goal.x + aim.x + span.x) // 2 + 1, (goal.y + aim.y + span.y) // 2 + 1)
        field.low = Cell(max(low.x, -1), max(low.y, -1))
        field.columns = min(high.x, self.lattice.columns) + 1 - field.low.x
        field.rows = min(high.y, self.lattice.rows) + 1 - field.low.y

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
    def _set(self, field: DistanceField, cell: Cell, value: i32, directions: i32) -> None:
        key = value + self._estimate(field, cell, directions)
        if key < field.limit:
            field.values[field.place(cell)] = value
            _push_whole(self.queue, key, pack_cell(cell))
        else:
            field.is_cut_short = True

    @kernel
    def _spread(self, field: DistanceField, stop_key: i64) -> Bool:
        """Expand the queued cells whose keys are less than that. Returns whether any are left."""
        # With constant numbers of directions, the compiler makes a loop for each kind of board.
        if self.lattice.direction_count == 4:
            self._expand_all(field, stop_key, 4)
        elif self.lattice.direction_count == 6:
            self._expand_all(field, stop_key, 6)
        else:
            self._expand_all(field, stop_key, 8)
        return self.queue.waiting > 0 or self.queue.overflow.count > 0

    @kernel(inline=True)
    def _expand_all(self, field: DistanceField, stop_key: i64, directions: i32) -> None:
        while (packed := self.queue.pop(stop_key)) >= 0:
            cell = unpack_cell(packed)
            number, place = self.lattice.number(cell), field.place(cell)
            first_step = self.lattice.first_step(cell) if directions == 6 else 0
            onward = field.values[place] + self._weight(field.values[place], number)
            lowered: i32 = 0
            for step in range(first_step, first_step + directions):
                beside = place + self.lattice.dy[step] * field.columns + self.lattice.dx[step]
                lowered |= (onward < field.values[beside]) << step - first_step
            lowered &= self.tiles.moves[number]
            while lowered != 0:
                step = first_step + lowest_direction(lowered)
                lowered &= lowered - 1
                neighbor = Cell(cell.x + self.lattice.dx[step], cell.y + self.lattice.dy[step])
                self._set(field, neighbor, onward, directions)

    @kernel
    def repair(self, field: DistanceField) -> None:
        """Follow the tiles' last update, or forget the field if measuring it anew is quicker."""
        if field.columns == 0:
            return
        if field.is_cropped or self.tiles.has_new_least or not self._drop_unsupported(field):
            field.forget()
            return
        empty_queue(self.queue)
        for place in range(self.checked.count):
            cell = unpack_cell(self.checked.items[place])
            value = self._through_neighbors(field, cell)
            if value < field.at(cell):
                self._set(field, cell, value, self.lattice.direction_count)
            elif field.at(cell) < FAR:  # its own weight may have fallen
                self._set(field, cell, field.at(cell), self.lattice.direction_count)
        self._spread(field, FAR)

    @kernel
    def _drop_unsupported(self, field: DistanceField) -> Bool:
        """Clear each value that no neighbour accounts for. False if that is too many."""
        allowance = field.columns * field.rows // CELLS_PER_REPAIRED
        self.doubtful.count = self.checked.count = 0
        if self.tiles.changed.count > CELLS_PER_REPAIRED * allowance:
            return False
        for place in range(self.tiles.changed.count):
            cell = unpack_cell(self.tiles.changed.items[place])
            if field.holds(cell) and (allowance := allowance - CELLS_PER_REPAIRED) > 0:
                self.doubtful.push(pack_cell(cell))
                self._doubt_beyond(field, cell)
        while self.doubtful.count > 0 and allowance > 0:
            cell = unpack_cell(self.doubtful.pop())
            if field.at(cell) < self._through_neighbors(field, cell):
                self._doubt_beyond(field, cell)
                field.values[field.place(cell)] = FAR
                allowance -= 1
        return allowance > 0

    @kernel
    def _doubt_beyond(self, field: DistanceField, cell: Cell) -> None:
        """Doubt the neighbours whose way may lead through this cell, and note the cell itself."""
        self.checked.push(pack_cell(cell))
        for direction in range(self.lattice.direction_count):
            beside = self.lattice.neighbor(cell, direction)
            if field.at(cell) < field.at(beside) < FAR:
                self.doubtful.push(pack_cell(beside))

    @kernel
    def _through_neighbors(self, field: DistanceField, cell: Cell) -> i32:
        """The value that a cell should have, by those that its neighbours have now."""
        if is_same_cell(cell, field.goal):
            return 0
        least: i32 = FAR
        for direction in range(self.lattice.direction_count if self.tiles.weight(cell) else 0):
            beside = self.lattice.neighbor(cell, direction)
            value, number = field.at(beside), self.lattice.number(beside)
            weight, back = self._weight(value, number), opposite(direction, self.lattice.sides)
            if weight != 0 and self.tiles.moves[number] >> back & 1:
                least = min(least, value + weight)
        return least
