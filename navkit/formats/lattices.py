"""Cells that tile the plane: squares, diamonds or hexagons. Points here are complex numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from navkit.errors import FormatError
from navkit.formats.level import Bounds, Cells, check_cells
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.shapes.reading import Geometries

Places: TypeAlias = NDArray[np.complex128]

MAX_SIDES = 4_000_000


def as_pairs(places: Places) -> FloatArray:
    return np.stack([places.real, places.imag], axis=-1)


class Lattice(NamedTuple):
    """Cell (column, row) is `outline`, moved by that many steps `across` and `down`."""

    across: complex
    down: complex
    outline: tuple[complex, ...]
    """Of positive area."""
    neighbors: tuple[tuple[int, int], ...]
    """The step to the cell beyond the side that starts at each corner."""
    origin: complex = 0

    @classmethod
    def of_parallelograms(cls, across: complex, down: complex, origin: complex = 0) -> "Lattice":
        outline = (0, across, across + down, down)
        return cls(across, down, outline, ((0, -1), (1, 0), (0, 1), (-1, 0)), origin)

    @property
    def square_side(self) -> float | None:
        side = self.across.real
        return side if self.outline == (0, side, side + side * 1j, side * 1j) else None

    def steps(self, columns: IntArray | int, rows: IntArray | int) -> Places:
        return np.asarray(columns * self.across + rows * self.down, np.complex128)


class Patch(NamedTuple):
    """A value for each of a block of cells, as [row, column]. Zero means that it is not chosen."""

    lattice: Lattice
    values: NDArray[Any]
    column: int = 0
    row: int = 0

    @classmethod
    def of_squares(cls, values: NDArray[Any], side: float, corner: complex = 0) -> "Patch":
        """Patches whose squares line up get equal lattices."""
        (column, x), (row, y) = divmod(corner.real, side), divmod(corner.imag, side)
        lattice = Lattice.of_parallelograms(side, side * 1j, complex(x, y))
        return cls(lattice, values, int(column), int(row))

    def where(self, values: NDArray[Any]) -> "Patch":
        return self._replace(values=values)

    def anchors(self, rows: IntArray, columns: IntArray) -> Places:
        """Where the outlines of these cells are measured from."""
        return self.lattice.origin + self.lattice.steps(columns + self.column, rows + self.row)

    def as_cells(self) -> Cells | None:
        side = self.lattice.square_side
        corner = complex(self.lattice.origin + self.lattice.steps(self.column, self.row))
        return None if side is None else Cells(self.values, side, (corner.real, corner.imag))

    def bounds(self) -> Bounds:
        """Of the chosen cells."""
        rows = np.flatnonzero(self.values.any(axis=1))
        firsts = self.values.argmax(axis=1)[rows]
        lasts = self.values.shape[1] - 1 - self.values[:, ::-1].argmax(axis=1)[rows]
        anchors = self.anchors(np.tile(rows, 2), np.concatenate([firsts, lasts]))
        corners = anchors[:, None] + self.lattice.outline
        xs, ys = corners.real, corners.imag
        return float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())

    def polygons(self) -> Geometries:
        """The chosen cells, merged. It costs by the length of their border, not by their area."""
        sides = self._outer_sides()
        if len(sides) == 0:
            return np.empty(0, object)
        lines = np.asarray(shapely.linestrings(as_pairs(sides)))
        faces = shapely.orient_polygons(shapely.get_parts(shapely.polygonize(lines)))
        # The gaps are faces too, but their rings run against the cells' sides.
        rings = shapely.get_exterior_ring(faces)
        starts, ends = (shapely.get_coordinates(shapely.get_point(rings, end)) for end in (0, 1))
        known = set(map(tuple, as_pairs(sides).reshape(-1, 4).tolist()))
        faces = faces[[tuple(side) in known for side in np.hstack([starts, ends]).tolist()]]
        origin = self.lattice.origin
        return shapely.transform(
            faces, lambda points: points + np.array([origin.real, origin.imag])
        )

    def _outer_sides(self) -> Places:
        """Without the origin, which may be a fraction: corners that meet must be equal."""
        height, width = self.values.shape
        padded, outline = np.pad(self.values, 1), self.lattice.outline
        sides, count = [], 0
        for corner, (right, down) in enumerate(self.lattice.neighbors):
            side = outline[corner], outline[(corner + 1) % len(outline)]
            if side[0] != side[1]:
                beyond = padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]
                is_outer = self.values & ~beyond
                if (count := count + int(np.count_nonzero(is_outer))) > MAX_SIDES:
                    raise FormatError(f"its walls are over the limit of {MAX_SIDES:,} cells long")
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
