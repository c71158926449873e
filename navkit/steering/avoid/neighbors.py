"""Finds a body's nearest neighbours in a `BodyGrid`."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import distance_squared
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel, sqrt
from navkit.steering.avoid.body_grid import MAX_CELL_BODIES, BodyGrid

CLOSE = 1.5  # in sums of the two radii: the most between two centres in a queue
PILE_SAMPLE = 12  # how many bodies of a pile each body looks at
ON_OTHER_FLOOR = 0  # Which neighbours to drop.
IGNORED = 1
IN_SLOT = 2


@kernel
class Neighbors:
    """A neighbour query. It holds its latest answer, so each thread has one of its own."""

    grid: BodyGrid
    found: Ints  # indexes into `grid.bodies`
    squares: Floats  # the squared distance to each
    count: i32  # how many were found
    close: Ints  # those of `found` that `pick_close` kept
    close_count: i32

    def __init__(self, grid: BodyGrid) -> None:
        self.grid = grid
        self.found = zeroed("i32", grid.points.shape[0])
        self.close = zeroed("i32", grid.points.shape[0])
        self.squares = zeroed("f64", grid.points.shape[0])

    @kernel(inline=True)
    def find_within(self, index: i32, reach: f64) -> None:
        """Find, in no order, the bodies that this one avoids whose centres are within `reach`."""
        self.find_all_within(index, reach)
        if self.grid.has_layers:
            self._drop(IGNORED, index)

    @kernel(inline=True)
    def find_all_within(self, index: i32, reach: f64) -> None:
        """The same, but with the bodies on its floor that it ignores."""
        center = self.grid.points[index]
        columns: i64 = 1 << self.grid.column_bits
        first_column = self.grid.column_at(max(center.x - reach, self.grid.low.x))
        span = min(
            self.grid.column_at(min(center.x + reach, self.grid.high.x)) - first_column + 1, columns
        )
        first_column &= columns - 1
        first_row = self.grid.row_at(max(center.y - reach, self.grid.low.y))
        last_row = min(
            self.grid.row_at(min(center.y + reach, self.grid.high.y)),
            first_row + (1 << self.grid.row_bits) - 1,
        )
        wrapped, first_cell = first_column + span - columns, self.grid.first_cell(index)
        self.count = 0
        for row in range(first_row, last_row + 1):
            start = first_cell + self.grid.row_start(row)
            self._scan_cells(
                index, reach, start + first_column, start + min(first_column + span, columns)
            )
            if wrapped > 0:
                self._scan_cells(index, reach, start, start + wrapped)
        if self.grid.has_floors:
            self._drop(ON_OTHER_FLOOR, index)

    @kernel(inline=True)
    def drop_agent(self, slot: i32) -> None:
        self._drop(IN_SLOT, slot)

    @kernel
    def _drop(self, which: i32, number: i32) -> None:
        """`number` is a slot for IN_SLOT, and otherwise the index of the body that looks."""
        kept: i32 = 0
        for near in range(self.count):
            other = self.found[near]
            self.found[kept], self.squares[kept] = other, self.squares[near]
            if which == ON_OTHER_FLOOR:
                kept += self.grid.shares_floor(number, other)
            elif which == IGNORED:
                kept += self.grid.avoids(number, other)
            else:
                kept += self.grid.bodies[other].slot != number
        self.count = kept

    @kernel(inline=True)
    def _scan_cells(self, index: i32, reach: f64, first_cell: i64, stop_cell: i64) -> None:
        if not self.grid.is_piled():
            self._scan(index, reach, self.grid.firsts[first_cell], self.grid.firsts[stop_cell])
            return
        for cell in range(first_cell, stop_cell):
            first, stop = self.grid.firsts[cell], self.grid.firsts[cell + 1]
            if stop - first > MAX_CELL_BODIES:
                first = max(first, min(index - PILE_SAMPLE // 2, stop - PILE_SAMPLE))
                stop = first + PILE_SAMPLE
            self._scan(index, reach, first, stop)

    @kernel(inline=True)
    def _scan(self, index: i32, reach: f64, first: i64, stop: i64) -> None:
        """Test four bodies at a time, so that loads need not wait for the last store's address."""
        center, limit = self.grid.points[index], reach * reach
        count: i64 = self.count
        while first < stop:
            a = distance_squared(self.grid.points[first], center)
            b = distance_squared(self.grid.points[first + 1], center)
            c = distance_squared(self.grid.points[first + 2], center)
            d = distance_squared(self.grid.points[first + 3], center)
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
        self.count = count

    @kernel(inline=True)
    def find_at_least(self, index: i32, wanted: i32, guess: f64, limit: f64) -> f64:
        """Widen the search from `guess` until it has `wanted` bodies or reaches `limit`.

        Returns the distance that was searched.
        """
        while True:
            self.find_within(index, min(guess, limit))
            if self.count >= wanted or guess >= limit or self.count == self.grid.count - 1:
                return min(guess, limit)
            guess *= 1.2 if 2 * self.count > wanted else 2

    @kernel(inline=True)
    def keep_nearest(self, wanted: i32, limit: f64) -> f64:
        """Keep the `wanted` nearest. Returns the furthest one's distance, or `limit` if too few."""
        if self.count < wanted:
            return limit
        furthest = self._furthest(wanted)
        for extra in range(wanted, self.count):
            if self.squares[extra] < self.squares[furthest]:
                self.squares[furthest] = self.squares[extra]
                self.found[furthest] = self.found[extra]
                furthest = self._furthest(wanted)
        self.count = wanted
        return sqrt(self.squares[furthest])

    @kernel(inline=True)
    def _furthest(self, count: i32) -> i64:
        furthest: i64 = 0
        most = self.squares[0]
        for index in range(1, count):
            furthest = index if self.squares[index] > most else furthest
            most = max(most, self.squares[index])
        return furthest

    @kernel(inline=True)
    def pick_close(self, index: i32) -> f64:
        """Note those found that may be CLOSE to the body. Returns the least squared distance."""
        reach, least = CLOSE * (self.grid.bodies[index].radius + self.grid.largest), INFINITY
        count: i64 = 0
        for near in range(self.count):
            self.close[count] = self.found[near]
            count += self.squares[near] < reach * reach
            least = min(least, self.squares[near])
        self.close_count = count
        return least

    @kernel(inline=True)
    def has_resting(self) -> Bool:
        """Whether any body that was found is standing."""
        all_walk: i32 = 1
        for near in range(self.count):
            all_walk &= self.grid.bodies[self.found[near]].is_walking
        return all_walk == 0
