"""The bodies of one step, sorted by grid cell."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.native import Bool, Ints, f64, fabs, i32, i64, kernel
from navkit.steering.records import BodyArray, ElevationArray, RankArray

# More than this in one cell means that bodies are piled up, and each looks at only a few.
FULLEST_CELL = 96
BODY_HEIGHT = 4.0  # in radii


@kernel
class BodyGrid:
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
    ranks: RankArray  # filled in only if `is_ranked`
    largest: f64  # radius
    is_ranked: Bool
    has_layers: Bool
    elevations: ElevationArray  # filled in only if `has_floors`
    has_floors: Bool
    floor_reach: f64

    def __init__(self, capacity: i32) -> None:
        self.bodies = zeroed("Body", capacity)
        self.points = zeroed("Vec", capacity + 3)
        self.places = zeroed("i32", capacity)
        self.firsts = zeroed("i32", 8 * capacity + 66)
        self.ranks = zeroed("Rank", capacity)
        self.elevations = zeroed("Elevation", capacity)

    @kernel
    def sort(self, unsorted: VecArray, count: i32, cell_size: f64, least_size: f64) -> None:
        """Cells shrink from `cell_size` toward `least_size` while any is overfull."""
        self.count = count
        low = high = unsorted[0]
        for index in range(count):
            point = unsorted[index]
            low = Vec(min(low.x, point.x), min(low.y, point.y))
            high = Vec(max(high.x, point.x), max(high.y, point.y))
        self.low, self.high = low, high
        least_size = max(least_size, 1e-12 * manhattan_norm(sub(self.high, self.low)))
        self._count_cells(unsorted, max(cell_size, least_size))
        while self.is_piled() and cell_size > least_size:
            cell_size = max(cell_size / 3, least_size)
            self._count_cells(unsorted, cell_size)
        for index in range(count - 1, -1, -1):
            self.firsts[self.places[index]] -= 1
            place = self.firsts[self.places[index]]
            self.places[index] = place
            self.points[place] = unsorted[index]

    @kernel
    def _count_cells(self, unsorted: VecArray, cell_size: f64) -> None:
        self.cells_per_unit = 1 / cell_size
        self._choose_shape()
        cell_count = 1 << (self.column_bits + self.row_bits)
        for cell in range(cell_count + 1):
            self.firsts[cell] = 0
        for index in range(self.count):
            point = unsorted[index]
            column = self.column_at(point.x) & ((1 << self.column_bits) - 1)
            self.places[index] = self.row_start(self.row_at(point.y)) + column
            self.firsts[self.places[index]] += 1
        total: i32 = 0
        fullest: i32 = 0
        for cell in range(cell_count + 1):
            fullest = max(fullest, self.firsts[cell])
            total += self.firsts[cell]
            self.firsts[cell] = total
        self.fullest = fullest

    @kernel
    def _choose_shape(self) -> None:
        self.column_bits = self.row_bits = 0
        while self.column_at(self.high.x) >> self.column_bits:
            self.column_bits += 1
        while self.row_at(self.high.y) >> self.row_bits:
            self.row_bits += 1
        while self.column_bits + self.row_bits > 30 or (
            1 << (self.column_bits + self.row_bits) > 8 * self.count + 64
        ):
            if self.column_bits > self.row_bits:
                self.column_bits -= 1
            else:
                self.row_bits -= 1

    @kernel(inline=True)
    def is_piled(self) -> Bool:
        return self.fullest > FULLEST_CELL

    @kernel(inline=True)
    def column_at(self, x: f64) -> i64:
        return cython.cast(i64, (x - self.low.x) * self.cells_per_unit)

    @kernel(inline=True)
    def row_at(self, y: f64) -> i64:
        return cython.cast(i64, (y - self.low.y) * self.cells_per_unit)

    @kernel(inline=True)
    def row_start(self, row: i64) -> i64:
        return (row & ((1 << self.row_bits) - 1)) << self.column_bits

    @kernel(inline=True)
    def shares_floor(self, index: i64, other: i64) -> Bool:
        own, its = self.elevations[index], self.elevations[other]
        touching = self.bodies[index].radius + self.bodies[other].radius
        gap = fabs(own.height - its.height) - touching * max(own.steepness, its.steepness)
        return gap <= min(BODY_HEIGHT * touching / 2, self.floor_reach)

    @kernel
    def heeds(self, index: i64, other: i64) -> Bool:
        return self.ranks[index].avoids & self.ranks[other].layers != 0

    @kernel(inline=True)
    def share_of_way(self, index: i64, other: i64, among_equals: f64) -> f64:
        """How much of the room between two bodies of a ranked crowd the first has to make."""
        priority, rival = self.ranks[index].priority, self.ranks[other].priority
        if priority < rival or not self.heeds(other, index):
            return 1
        return among_equals if priority == rival else 0.0
