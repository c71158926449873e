"""Each body's nearest neighbours, from a grid that is sorted afresh every step."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.geometry.records import Vec, VecArray
    from navkit.geometry.vectors import distance_squared, rough_norm, sub
    from navkit.native import Bool, Floats, Ints, f64, i32, i64, sqrt
    from navkit.steering.records import BodyArray

# More than this in one cell means that bodies are piled up, and each looks at only a few.
FULLEST_CELL = cython.declare(i32, 96)
PILE_SAMPLE = cython.declare(i32, 12)


@cython.final
@cython.cclass
class NeighborGrid:
    """The grid wraps round at its edges, so it stays small however far the bodies spread."""

    count: i32
    bodies: BodyArray  # sorted by cell; the caller fills them in after `sort`
    points: VecArray  # their positions again, packed for scanning
    places: Ints  # where each unsorted point went; while sorting, its cell
    firsts: Ints  # where each cell's bodies start
    low: Vec
    high: Vec
    cells_per_unit: f64
    column_bits: i32
    row_bits: i32
    fullest: i32
    found: Ints  # the latest answer, as indexes of `bodies`
    squares: Floats  # their distances, squared
    found_count: i32

    def __init__(self, capacity: i32) -> None:
        self.bodies = zeroed("Body", capacity)
        self.points = zeroed("Vec", capacity + 3)
        self.places = zeroed("i32", capacity)
        self.firsts = zeroed("i32", 8 * capacity + 66)
        self.found = zeroed("i32", capacity + 1)
        self.squares = zeroed("f64", capacity + 1)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def sort(self, unsorted: VecArray, count: i32, cell_size: f64, least_size: f64) -> cython.void:
        """Cells shrink from `cell_size` toward `least_size` while any is overfull."""
        self.count = count
        low = high = unsorted[0]
        for index in range(count):
            point = unsorted[index]
            low = Vec(min(low.x, point.x), min(low.y, point.y))
            high = Vec(max(high.x, point.x), max(high.y, point.y))
        self.low, self.high = low, high
        least_size = max(least_size, 1e-12 * rough_norm(sub(self.high, self.low)))
        self._count_cells(unsorted, max(cell_size, least_size))
        while self.is_piled() and cell_size > least_size:
            cell_size = max(cell_size / 3, least_size)
            self._count_cells(unsorted, cell_size)
        for index in range(count - 1, -1, -1):
            self.firsts[self.places[index]] -= 1
            place = self.firsts[self.places[index]]
            self.places[index] = place
            self.points[place] = unsorted[index]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _count_cells(self, unsorted: VecArray, cell_size: f64) -> cython.void:
        self.cells_per_unit = 1 / cell_size
        self._choose_shape()
        cell_count = 1 << (self.column_bits + self.row_bits)
        for cell in range(cell_count + 1):
            self.firsts[cell] = 0
        for index in range(self.count):
            point = unsorted[index]
            column = self._column(point.x) & ((1 << self.column_bits) - 1)
            self.places[index] = self._row_start(self._row(point.y)) + column
            self.firsts[self.places[index]] += 1
        total: i32 = 0
        fullest: i32 = 0
        for cell in range(cell_count + 1):
            fullest = max(fullest, self.firsts[cell])
            total += self.firsts[cell]
            self.firsts[cell] = total
        self.fullest = fullest

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose_shape(self) -> cython.void:
        self.column_bits = self.row_bits = 0
        while self._column(self.high.x) >> self.column_bits:
            self.column_bits += 1
        while self._row(self.high.y) >> self.row_bits:
            self.row_bits += 1
        while self.column_bits + self.row_bits > 30 or (
            1 << (self.column_bits + self.row_bits) > 8 * self.count + 64
        ):
            if self.column_bits > self.row_bits:
                self.column_bits -= 1
            else:
                self.row_bits -= 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def is_piled(self) -> Bool:
        return self.fullest > FULLEST_CELL

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _column(self, x: f64) -> i64:
        return cython.cast(i64, (x - self.low.x) * self.cells_per_unit)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _row(self, y: f64) -> i64:
        return cython.cast(i64, (y - self.low.y) * self.cells_per_unit)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _row_start(self, row: i64) -> i64:
        return (row & ((1 << self.row_bits) - 1)) << self.column_bits

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def find_within(self, index: i32, reach: f64) -> cython.void:
        """Every other body whose centre is nearer than `reach`, in no order."""
        center = self.points[index]
        columns: i64 = 1 << self.column_bits
        first_column = self._column(max(center.x - reach, self.low.x))
        span = min(self._column(min(center.x + reach, self.high.x)) - first_column + 1, columns)
        first_column &= columns - 1
        first_row = self._row(max(center.y - reach, self.low.y))
        last_row = min(
            self._row(min(center.y + reach, self.high.y)), first_row + (1 << self.row_bits) - 1
        )
        wrapped = first_column + span - columns
        self.found_count = 0
        for row in range(first_row, last_row + 1):
            start = self._row_start(row)
            self._scan_cells(
                index, reach, start + first_column, start + min(first_column + span, columns)
            )
            if wrapped > 0:
                self._scan_cells(index, reach, start, start + wrapped)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan_cells(self, index: i32, reach: f64, first_cell: i64, stop_cell: i64) -> cython.void:
        if not self.is_piled():
            self._scan(index, reach, self.firsts[first_cell], self.firsts[stop_cell])
            return
        for cell in range(first_cell, stop_cell):
            first, stop = self.firsts[cell], self.firsts[cell + 1]
            if stop - first > FULLEST_CELL:
                first = max(first, min(index - PILE_SAMPLE // 2, stop - PILE_SAMPLE))
                stop = first + PILE_SAMPLE
            self._scan(index, reach, first, stop)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _scan(self, index: i32, reach: f64, first: i64, stop: i64) -> cython.void:
        """Four at a time, so that loads need not wait to learn where the last store went."""
        center, limit = self.points[index], reach * reach
        count: i64 = self.found_count
        while first < stop:
            a = distance_squared(self.points[first], center)
            b = distance_squared(self.points[first + 1], center)
            c = distance_squared(self.points[first + 2], center)
            d = distance_squared(self.points[first + 3], center)
            # Written first and kept or not afterwards: a branch here would be a coin toss.
            self.found[count], self.squares[count] = first, a
            count += (a < limit) & (first != index)
            self.found[count], self.squares[count] = first + 1, b
            count += (b < limit) & (first + 1 != index) & (first + 1 < stop)
            self.found[count], self.squares[count] = first + 2, c
            count += (c < limit) & (first + 2 != index) & (first + 2 < stop)
            self.found[count], self.squares[count] = first + 3, d
            count += (d < limit) & (first + 3 != index) & (first + 3 < stop)
            first += 4
        self.found_count = count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def find_at_least(self, index: i32, wanted: i32, guess: f64, limit: f64) -> f64:
        """Widen the search from `guess` until it has `wanted` bodies or reaches `limit`."""
        while True:
            self.find_within(index, min(guess, limit))
            if self.found_count >= wanted or guess >= limit or self.found_count == self.count - 1:
                return min(guess, limit)
            guess *= 1.2 if 2 * self.found_count > wanted else 2

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def keep_nearest(self, wanted: i32, limit: f64) -> f64:
        """Cut the answer down. Returns the furthest one's distance, or `limit` if too few."""
        if self.found_count < wanted:
            return limit
        furthest = self._furthest(wanted)
        for extra in range(wanted, self.found_count):
            if self.squares[extra] < self.squares[furthest]:
                self.squares[furthest] = self.squares[extra]
                self.found[furthest] = self.found[extra]
                furthest = self._furthest(wanted)
        self.found_count = wanted
        return sqrt(self.squares[furthest])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _furthest(self, count: i32) -> i64:
        furthest: i64 = 0
        most = self.squares[0]
        for index in range(1, count):
            furthest = index if self.squares[index] > most else furthest
            most = max(most, self.squares[index])
        return furthest
