"""Blocks of cells that tile the plane (squares, diamonds or hexagons), and their outlines.

Tile layers stay arrays for as long as they can. Merging a layer's cells here costs by the length
of their border, where a union of one polygon for each cell would cost far more.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from navkit.errors import FormatError
from navkit.formats.level import Bounds, Cells, check_cells
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.shapes.reading import MAX_CORNERS, Geometries

Pair: TypeAlias = tuple[float, float]
"""An (x, y) that can be compared and hashed, as an array cannot."""

CellValues: TypeAlias = NDArray[Any]
"""A flag or a tile number for each cell, as [row, column]."""


def along_axes(points: FloatArray, x_axis: Pair, y_axis: Pair) -> FloatArray:
    """Each (x, y) as x steps along one axis and y along the other: a turn, a skew or a stretch.

    This is a matrix product, written out so that every machine rounds it alike.
    """
    return np.asarray(points[..., :1] * x_axis + points[..., 1:] * y_axis)


class Lattice(NamedTuple):
    """A tiling of the plane. Cell (column, row) is `outline`, moved that many steps each way."""

    across: Pair
    """The step from one column to the next."""
    down: Pair
    """The step from one row to the next."""
    outline: tuple[Pair, ...]
    """The corners of a cell, in the order that gives a positive area."""
    neighbors: tuple[tuple[int, int], ...]
    """For the side that starts at each corner, the columns and rows to the cell beyond it."""
    origin: Pair = (0, 0)

    @classmethod
    def of_parallelograms(cls, across: Pair, down: Pair, origin: Pair = (0, 0)) -> "Lattice":
        """The lattice whose cells have those two steps as their sides."""
        outline = ((0, 0), across, (across[0] + down[0], across[1] + down[1]), down)
        return cls(across, down, outline, ((0, -1), (1, 0), (0, 1), (-1, 0)), origin)

    @property
    def square_side(self) -> float | None:
        """The side of a cell, or None unless the cells are upright squares."""
        side = float(self.across[0])
        return side if self.outline == ((0, 0), (side, 0), (side, side), (0, side)) else None

    def steps(self, columns: IntArray | int, rows: IntArray | int) -> FloatArray:
        """How far these cells lie from cell (0, 0)."""
        cells = np.stack([np.asarray(columns, np.float64), np.asarray(rows, np.float64)], axis=-1)
        return along_axes(cells, self.across, self.down)


class Patch(NamedTuple):
    """A block of a lattice's cells, with a value for each. Zero means that it is not chosen."""

    lattice: Lattice
    values: CellValues
    column: int = 0
    """With `row`, the cell of the lattice that `values[0, 0]` stands for."""
    row: int = 0

    @classmethod
    def of_squares(cls, values: CellValues, side: float, corner: Pair = (0, 0)) -> "Patch":
        """Squares from `corner` on. Patches whose squares line up get equal lattices."""
        (column, x), (row, y) = divmod(corner[0], side), divmod(corner[1], side)
        lattice = Lattice.of_parallelograms((side, 0), (0, side), (x, y))
        return cls(lattice, values, int(column), int(row))

    def with_values(self, values: CellValues) -> "Patch":
        """The same block of cells, holding other values."""
        return self._replace(values=values)

    def anchors(self, rows: IntArray | int, columns: IntArray | int) -> FloatArray:
        """The points from which the outlines of these cells of `values` are measured."""
        return self.lattice.steps(columns + self.column, rows + self.row) + self.lattice.origin

    def as_cells(self) -> Cells | None:
        """The patch as a level's ground, or None unless its cells are upright squares."""
        side = self.lattice.square_side
        return (
            None if side is None else Cells(self.values, side, tuple(self.anchors(0, 0).tolist()))
        )

    def bounds(self) -> Bounds:
        """The box round the chosen cells."""
        rows = np.flatnonzero(self.values.any(axis=1))
        firsts = self.values.argmax(axis=1)[rows]
        lasts = self.values.shape[1] - 1 - self.values[:, ::-1].argmax(axis=1)[rows]
        anchors = self.anchors(np.tile(rows, 2), np.concatenate([firsts, lasts]))
        xs, ys = (anchors[:, None] + self.lattice.outline).T
        return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())

    def polygons(self) -> Geometries:
        """The chosen cells, merged into polygons with holes."""
        sides = self.outer_sides()
        if len(sides) == 0:
            return np.empty(0, object)
        lines = np.asarray(shapely.linestrings(sides))
        faces = shapely.orient_polygons(shapely.get_parts(shapely.polygonize(lines)))
        # The gaps are faces too, but their rings run against the cells' sides.
        rings = shapely.get_exterior_ring(faces)
        starts, ends = (shapely.get_coordinates(shapely.get_point(rings, end)) for end in (0, 1))
        known = set(map(tuple, sides.reshape(-1, 4).tolist()))
        faces = faces[[tuple(side) in known for side in np.hstack([starts, ends]).tolist()]]
        return shapely.transform(faces, lambda points: points + self.lattice.origin)

    def outer_sides(self) -> FloatArray:
        """The (n, 2, 2) sides between a chosen cell and one that is not.

        The origin is left out, since it may be a fraction, and corners that meet must be equal.
        """
        height, width = self.values.shape
        padded, outline = np.pad(self.values, 1), self.lattice.outline
        sides, count = [], 0
        for corner, (right, down) in enumerate(self.lattice.neighbors):
            side = outline[corner], outline[(corner + 1) % len(outline)]
            if side[0] != side[1]:
                beyond = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
                is_outer = self.values & ~beyond
                if (count := count + int(np.count_nonzero(is_outer))) > MAX_CORNERS:
                    raise FormatError(f"its walls are over the limit of {MAX_CORNERS:,} cells long")
                rows, columns = np.nonzero(is_outer)
                steps = self.lattice.steps(columns + self.column, rows + self.row)
                sides.append(steps[:, None] + side)
        return np.concatenate(sides)


def merged(patches: Sequence[Patch]) -> Patch:
    """One patch that spans several of the same lattice, with the greatest value of each cell."""
    if len(patches) == 1:
        return patches[0]
    column, row = min(p.column for p in patches), min(p.row for p in patches)
    width = max(p.column + p.values.shape[1] for p in patches) - column
    height = max(p.row + p.values.shape[0] for p in patches) - row
    check_cells(width, height)
    first = patches[0]
    whole = Patch(first.lattice, np.zeros((height, width), first.values.dtype), column, row)
    for patch in patches:
        part = overlap(whole, patch)
        np.maximum(part, patch.values, out=part)
    return whole


def overlap(patch: Patch, other: Patch) -> BoolArray:
    """A view of the values of `patch` in the block that `other` spans."""
    top, left = other.row - patch.row, other.column - patch.column
    bottom, right = top + other.values.shape[0], left + other.values.shape[1]
    return patch.values[max(top, 0) : max(bottom, 0), max(left, 0) : max(right, 0)]
