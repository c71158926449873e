"""A proximity grid: the bodies of one step, sorted by cell with a counting sort.

The cells of one row are consecutive in memory, so a neighbour search scans a few short runs.
Fliers have a second set of cells, after those of the ground, so the two never meet.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.native import Bool, Ints, f64, fabs, i32, i64, kernel
from navkit.steering.records import IMMOVABLE, SLIPPING, BodyArray, ElevationArray, RankArray

# With more bodies in one cell they are piled up, and each looks at only a few of the others.
MAX_CELL_BODIES = 96
BODY_HEIGHT = 4.0  # in radii: bodies further apart in height do not meet


@kernel
class BodyGrid:
    """The sorted bodies. The grid wraps round, so it stays small however far they spread."""

    count: i32  # of bodies in this step
    flier_count: i32  # how many of them fly. They come last, before and after `sort`
    bodies: BodyArray  # sorted by cell; the caller fills them in after `sort`
    points: VecArray  # their positions again, packed for scanning
    places: Ints  # the sorted index of each unsorted point; while sorting, its cell
    firsts: Ints  # the index of each cell's first body
    low: Vec  # this and the next bound the bodies' centres
    high: Vec
    cells_per_unit: f64  # one over the size of a cell
    column_bits: i32  # the grid has 2 ** column_bits columns
    row_bits: i32  # and 2 ** row_bits rows
    fullest: i32  # the most bodies in any one cell
    ranks: RankArray  # filled in only if `is_ranked`
    largest: f64  # the largest radius
    is_ranked: Bool  # some body has layers or a priority, or cannot be moved
    has_layers: Bool  # some body may ignore another
    elevations: ElevationArray  # filled in only if `has_floors`
    has_floors: Bool  # the map is a 3D mesh
    floor_reach: f64  # heights that differ by more than this are on different floors

    def __init__(self, capacity: i32) -> None:
        self.bodies = zeroed("Body", capacity)
        self.points = zeroed("Vec", capacity + 3)
        self.places = zeroed("i32", capacity)
        self.firsts = zeroed("i32", 8 * capacity + 66)
        self.ranks = zeroed("Rank", capacity)
        self.elevations = zeroed("Elevation", capacity)

    @kernel
    def sort(self, unsorted: VecArray, count: i32, cell_size: f64, min_size: f64) -> None:
        """Sort points into cells, which shrink toward `min_size` while any is overfull."""
        self.count = count
        low = high = unsorted[0]
        for index in range(count):
            point = unsorted[index]
            low = Vec(min(low.x, point.x), min(low.y, point.y))
            high = Vec(max(high.x, point.x), max(high.y, point.y))
        self.low, self.high = low, high
        min_size = max(min_size, 1e-12 * manhattan_norm(sub(self.high, self.low)))
        self._count_cells(unsorted, max(cell_size, min_size))
        while self.is_piled() and cell_size > min_size:
            cell_size = max(cell_size / 3, min_size)
            self._count_cells(unsorted, cell_size)
        for index in range(count - 1, -1, -1):
            self.firsts[self.places[index]] -= 1
            place = self.firsts[self.places[index]]
            self.places[index] = place
            self.points[place] = unsorted[index]

    @kernel
    def _count_cells(self, unsorted: VecArray, cell_size: f64) -> None:
        """Find each point's cell, and leave in `firsts` the index at which each cell ends."""
        self.cells_per_unit = 1 / cell_size
        self._choose_shape()
        cell_count = self._set_count() << (self.column_bits + self.row_bits)
        for cell in range(cell_count + 1):
            self.firsts[cell] = 0
        for index in range(self.count):
            point = unsorted[index]
            column = self.column_at(point.x) & ((1 << self.column_bits) - 1)
            self.places[index] = (
                self.first_cell(index) + self.row_start(self.row_at(point.y)) + column
            )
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
        """Cover the bodies' bounds, but with no more than about eight cells for each body."""
        self.column_bits = self.row_bits = 0
        while self.column_at(self.high.x) >> self.column_bits:
            self.column_bits += 1
        while self.row_at(self.high.y) >> self.row_bits:
            self.row_bits += 1
        max_cells: i32 = (8 * self.count + 64) // self._set_count()
        while self.column_bits + self.row_bits > 30 or (
            1 << (self.column_bits + self.row_bits) > max_cells
        ):
            if self.column_bits > self.row_bits:
                self.column_bits -= 1
            else:
                self.row_bits -= 1

    @kernel(inline=True)
    def _set_count(self) -> i32:
        return 2 if self.flier_count > 0 else 1

    @kernel(inline=True)
    def is_piled(self) -> Bool:
        return self.fullest > MAX_CELL_BODIES

    @kernel(inline=True)
    def column_at(self, x: f64) -> i64:
        return cython.cast(i64, (x - self.low.x) * self.cells_per_unit)

    @kernel(inline=True)
    def row_at(self, y: f64) -> i64:
        return cython.cast(i64, (y - self.low.y) * self.cells_per_unit)

    @kernel(inline=True)
    def first_cell(self, index: i64) -> i64:
        """Where the set of cells begins that this body is in."""
        is_flier: i64 = index >= self.count - self.flier_count
        return is_flier << (self.column_bits + self.row_bits)

    @kernel(inline=True)
    def row_start(self, row: i64) -> i64:
        return (row & ((1 << self.row_bits) - 1)) << self.column_bits

    @kernel(inline=True)
    def shares_floor(self, index: i64, other: i64) -> Bool:
        """Whether two bodies are near enough in height to collide, allowing for the slope."""
        own, its = self.elevations[index], self.elevations[other]
        touching = self.bodies[index].radius + self.bodies[other].radius
        gap = fabs(own.height - its.height) - touching * max(own.steepness, its.steepness)
        return gap <= min(BODY_HEIGHT * touching / 2, self.floor_reach)

    @kernel
    def avoids(self, index: i64, other: i64) -> Bool:
        """Whether the first body keeps clear of the other."""
        flags = self.bodies[index].flags | self.bodies[other].flags
        if flags & SLIPPING and not flags & IMMOVABLE:
            return False
        return self.ranks[index].avoids & self.ranks[other].layers != 0

    @kernel(inline=True)
    def share_of_way(self, index: i64, other: i64, among_equals: f64) -> f64:
        """The share, from 0 to 1, of the room between two ranked bodies that the first makes."""
        priority, rival = self.ranks[index].priority, self.ranks[other].priority
        if priority < rival or not self.avoids(other, index):
            return 1
        return among_equals if priority == rival else 0.0
