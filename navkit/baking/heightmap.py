"""Triangulates a heightmap with few triangles, and keeps those that are gentle.

It is a right-triangulated irregular network (Evans, Kirkpatrick and Townsend, 2001). A right
triangle is halved at the middle of its long side while the error there is too great. A sample's
error includes those of the samples that depend on it, so neighbours always agree on their edges.
The samples on the border between gentle and steep cells are always kept.
"""

from typing import NamedTuple

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray, as_floats
from navkit.geometry.arrays import IntList
from navkit.geometry.soup.floors import gradient_limit
from navkit.geometry.spatial.pairs import opposite_edges
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Floats,
    Readable,
    check_signals,
    f64,
    fabs,
    i32,
    kernel,
)

MAX_SAMPLES = 4097 * 4097
MAX_BLOCK = 64  # cells along the side of the largest triangle
KEPT_SAMPLES = 120_000  # a heightmap that needs more is simplified until about this many are left
LEAST_ERROR = 1e-9  # in cells: a smaller one counts as none
GREATEST_ERROR = 0.5  # in cells: the most that simplifying may cause
GENTLE = 1  # the bits of a sample's `ground`
STEEP = 2
PADDING = 4


class Terrain(NamedTuple):
    """The triangles of a heightmap, anticlockwise."""

    gentle: FloatArray  # (n, 3, 3)
    twins: IntArray  # of the gentle ones' edges
    steep: FloatArray


def as_heightmap(heights: object) -> FloatArray:
    if isinstance(heights, np.ndarray) and heights.size > MAX_SAMPLES:
        raise InputError(
            f"heights has over {MAX_SAMPLES:,} samples; use every second row and column"
        )
    samples = as_floats(heights, "heights")
    if samples.ndim != 2 or min(samples.shape) < 2:
        raise InputError(f"heights must have at least 2 rows and 2 columns, not {samples.shape}")
    return samples


def triangulate_heightmap(heights: FloatArray, cell_size: float, max_slope: float) -> Terrain:
    """`heights[row, column]` is the height at `(column * cell_size, row * cell_size)`."""
    network = TriangleNetwork(heights, gradient_limit(max_slope) * cell_size)
    gentle, steep = network.triangles(LEAST_ERROR * cell_size, GREATEST_ERROR * cell_size)
    if len(gentle) == 0:
        raise InputError(
            f"every cell slopes by over {max_slope:g}°; check cell_size=, or raise max_slope="
        )

    def corners_of(samples: IntArray) -> FloatArray:
        rows, columns = np.divmod(samples, network.width)
        corners = np.empty((len(samples), 3))
        corners[:, 0], corners[:, 1] = columns * cell_size, rows * cell_size
        corners[:, 2] = heights[rows, columns]
        return corners.reshape(-1, 3, 3)

    return Terrain(corners_of(gentle), opposite_edges(gentle), corners_of(steep))


@kernel
class TriangleNetwork:
    """Samples are numbered row by row, in a grid that is padded to whole blocks."""

    heights: Floats
    errors: Floats  # by sample: how far the surface may be off if the sample is left out
    ground: Bytes  # by sample: the kinds of triangle that it is a corner of
    width: Readable[i32]  # samples in a row, with the padding
    depth: i32  # rows, with the padding
    columns: i32  # without it
    rows: i32
    block: i32
    max_rise: f64  # across one cell
    tolerance: f64
    gentle: IntList  # the output: three samples for each triangle
    steep: IntList

    def __init__(self, heights: FloatArray, max_rise: f64) -> None:
        self.rows, self.columns = np.shape(heights)
        self.block, self.max_rise = 2, max_rise
        while self.block < min(MAX_BLOCK, self.rows - 1, self.columns - 1):
            self.block *= 2
        below, beside = np.mod(np.subtract(1, np.shape(heights)), self.block)
        padded = np.pad(heights, ((0, below), (0, beside)), "edge")
        self.depth, self.width = padded.shape
        self.heights, self.errors = padded.ravel(), np.zeros(padded.size)
        self.ground = np.zeros(padded.size, np.uint8)
        self.gentle, self.steep = IntList(), IntList()
        row: i32
        for row in range(self.depth - 1):
            check_signals()
            self._classify_row(row)
        half: i32 = 1
        while half < self.block:
            check_signals()
            self._measure_level(half)
            half *= 2

    @kernel
    def _classify_row(self, row: i32) -> None:
        """A cell's diagonal is the one that joins its corners of even and of odd indexes."""
        for column in range(self.width - 1):
            first = row * self.width + column
            a, b, c, d = first, first + 1, first + self.width + 1, first + self.width
            if (row + column) % 2 == 1:
                a, b, c, d = b, c, d, a
            self._classify(c, a, b)
            self._classify(a, c, d)

    @kernel(inline=True)
    def _classify(self, start: i32, end: i32, apex: i32) -> None:
        kind = self._kind_of(start, end, apex)
        self.ground[start] |= kind
        self.ground[end] |= kind
        self.ground[apex] |= kind

    @kernel(inline=True)
    def _kind_of(self, start: i32, end: i32, apex: i32) -> i32:
        """For half a cell, whose right angle is at `apex`."""
        last_column = max(start % self.width, end % self.width)
        if last_column >= self.columns or max(start, end) >= self.rows * self.width:
            return PADDING
        rise, other = (
            self.heights[start] - self.heights[apex],
            self.heights[end] - self.heights[apex],
        )
        return GENTLE if rise * rise + other * other <= self.max_rise * self.max_rise else STEEP

    @kernel
    def _measure_level(self, half: i32) -> None:
        """Measure the middles of the sides, and then of the squares, of side `2 * half`."""
        for row in range((self.depth - 1) // half + 1):
            for column in range((self.width - 1) // (2 * half) + row % 2):
                self._measure_side(row * half, (2 * column + 1 - row % 2) * half, half)
        for row in range(self.depth // (2 * half)):
            for column in range(self.width // (2 * half)):
                middle = (2 * row + 1) * half * self.width + (2 * column + 1) * half
                down = half * self.width
                finer = max(self.errors[middle - half], self.errors[middle + half])
                finer = max(finer, self.errors[middle - down], self.errors[middle + down])
                self._measure(
                    middle, down + half if (row + column) % 2 == 0 else down - half, finer
                )

    @kernel(inline=True)
    def _measure_side(self, row: i32, column: i32, half: i32) -> None:
        finer, quarter = 0.0, half // 2
        for corner in range(4 if half > 1 else 0):
            y, x = row + (corner // 2 * 2 - 1) * quarter, column + (corner % 2 * 2 - 1) * quarter
            if 0 <= y < self.depth and 0 <= x < self.width:
                finer = max(finer, self.errors[y * self.width + x])
        reach = half * self.width if row // half % 2 == 1 else half
        self._measure(row * self.width + column, reach, finer)

    @kernel(inline=True)
    def _measure(self, middle: i32, reach: i32, finer: f64) -> None:
        """The sample halves the side between the two that are `reach` before and after it."""
        level = (self.heights[middle - reach] + self.heights[middle + reach]) / 2
        kinds: i32 = self.ground[middle]
        is_border: Bool = kinds & (kinds - 1) != 0
        self.errors[middle] = INFINITY if is_border else fabs(self.heights[middle] - level) + finer

    def triangles(self, least_error: f64, greatest_error: f64) -> tuple[IntArray, IntArray]:
        """The gentle and the steep triangles, as the numbers of their corners."""
        dropped = self.errors.shape[0] - KEPT_SAMPLES
        error: f64 = np.partition(self.errors.base, dropped)[dropped] if dropped > 0 else 0.0
        self.tolerance = min(max(error, least_error), greatest_error)
        row: i32
        column: i32
        for row in range((self.depth - 1) // self.block):
            check_signals()
            for column in range((self.width - 1) // self.block):
                a = (row * self.width + column) * self.block
                b, d = a + self.block, a + self.block * self.width
                c = d + self.block
                if (row + column) % 2 == 1:
                    a, b, c, d = b, c, d, a
                self._add(c, a, b, self.block * self.block)
                self._add(a, c, d, self.block * self.block)
        return self.gentle.array(), self.steep.array()

    @kernel
    def _add(self, start: i32, end: i32, apex: i32, size: i32) -> None:
        """Add a triangle of `size` half cells, or its two halves. Its long side is first."""
        middle = (start + end) // 2
        if size > 1 and self.errors[middle] > self.tolerance:
            self._add(apex, start, middle, size // 2)
            self._add(end, apex, middle, size // 2)
            return
        kind: i32 = self.ground[middle] if size > 1 else self._kind_of(start, end, apex)
        if kind == GENTLE:
            _push_triangle(self.gentle, start, end, apex)
        elif kind == STEEP:
            _push_triangle(self.steep, start, end, apex)


@kernel(inline=True)
def _push_triangle(corners: IntList, a: i32, b: i32, c: i32) -> None:
    corners.push(a)
    corners.push(b)
    corners.push(c)
