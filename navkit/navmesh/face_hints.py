"""Locates most points without a tree: a grid names a face nearby, and a short walk does the rest.

This is known as jump and walk. A hint may be any face at all, since the walk proves its own answer.
So edits leave the hints alone, and threads may overwrite them at will.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import clamp, scale, sub
from navkit.native import Ints, f64, i64, kernel, sqrt

SQUARES_PER_FACE = 2.0


@kernel
class FaceHints:
    """For each square of a uniform grid, a face that is probably near it."""

    corner: Vec  # the least corner of the grid
    density: f64  # squares to a unit of length
    columns: i64
    rows: i64
    faces: Ints  # by square

    def __init__(self, bounds: Extent, face_count: i64) -> None:
        span, count = sub(bounds.high, bounds.low), SQUARES_PER_FACE * (face_count + 1)
        side = max(sqrt(span.x * span.y / count), max(span.x, span.y) / count)
        self.corner, self.density = bounds.low, 1 / side
        self.columns = 1 + cython.cast(i64, span.x * self.density)
        self.rows = 1 + cython.cast(i64, span.y * self.density)
        self.faces = zeroed("i32", self.columns * self.rows)

    @kernel(inline=True)
    def square_at(self, point: Vec) -> i64:
        """The nearest square, for a point outside the grid."""
        place = scale(sub(point, self.corner), self.density)
        column = cython.cast(i64, clamp(place.x, 0, self.columns - 1) if place.x > 0 else 0)
        row = cython.cast(i64, clamp(place.y, 0, self.rows - 1) if place.y > 0 else 0)
        return row * self.columns + column

    @kernel
    def fill_gaps(self) -> None:
        """Give each square that has no hint that of the square before it."""
        for square in range(1, self.faces.shape[0]):
            if self.faces[square] == 0:
                self.faces[square] = self.faces[square - 1]
