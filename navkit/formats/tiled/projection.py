"""Where Tiled draws cells and objects, for each orientation that a map can have."""

import numpy as np

from navkit.errors import FormatError
from navkit.formats.files import Json
from navkit.formats.lattices import CellValues, Lattice, Pair, Patch, along_axes
from navkit.formats.level import Hexagons, check_cells
from navkit.formats.tiled.documents import point_of
from navkit.geometry.arguments import FloatArray

MAX_TILE_PIXELS = 1 << 20
# The cells round a hexagon that has a corner at its top, clockwise from that corner.
HEX_NEIGHBORS = ((1, -1), (1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1))


class Projection:
    """Takes a map's cells, and the units that its objects are saved in, to the editor's pixels."""

    def __init__(self, header: Json) -> None:
        self.orientation: str = header.get("orientation", "orthogonal")
        width, height = int(header["tilewidth"]), int(header["tileheight"])
        if not (0 < width < MAX_TILE_PIXELS and 0 < height < MAX_TILE_PIXELS):
            raise FormatError(f"its tiles are {width} by {height} pixels")
        self.cell_size = np.array([width, height], np.float64)
        self.foot: Pair = (0, height)
        """From a cell's anchor to the bottom left corner of its tile's picture."""
        self._axes: tuple[Pair, Pair] | None = None  # None if objects are saved in pixels
        self._origin: Pair = (0, 0)
        self._stagger_axis: str | None = None
        self._hex_measures = 0, 0, 0  # the `width`, `side` and `cap` of `Hexagons`
        self._is_even = header.get("staggerindex") == "even"
        match self.orientation:
            case "orthogonal":
                self.lattice = Lattice.of_parallelograms((width, 0), (0, height))
            case "oblique":
                skew_x, skew_y = point_of(header, "skewx", "skewy").tolist()
                if skew_x * skew_y >= width * height:
                    raise FormatError("it is skewed so far that its cells have no area")
                self.foot = (skew_x, height)
                self._axes = (1, skew_y / width), (skew_x / height, 1)
                self.lattice = Lattice.of_parallelograms((width, skew_y), self.foot)
            case "isometric":
                x, y = width / 2, height / 2
                self.foot = (-x, height)
                self._axes = (x / height, 0.5), (-x / height, 0.5)
                self._origin = (float(int(header["height"]) * width // 2), 0)
                self.lattice = Lattice.of_parallelograms((x, y), (-x, y), self._origin)
            case "staggered" | "hexagonal":
                self._stagger_axis = header.get("staggeraxis", "y")
                side = int(header.get("hexsidelength", 0)) if self.orientation == "hexagonal" else 0
                self.lattice = self._hexagons(width, height, side)
                self.foot = (0, max(y for _, y in self.lattice.outline))
            case _:
                raise FormatError(f"its orientation {self.orientation!r} is not one of Tiled's")

    def _hexagons(self, width: int, height: int, side: int) -> Lattice:
        """A staggered diamond is a hexagon with two sides of no length."""
        if self._stagger_axis == "x":
            width, height = height, width
        if not 0 <= side <= height or width < 2 or (height - side) // 2 + side == 0:
            raise FormatError(f"its tiles cannot be hexagons with a side of {side}")
        half, cap = width // 2, (height - side) // 2
        self._hex_measures = 2 * half, side, cap
        xs = (half, 2 * half, 2 * half, half, 0, 0)
        ys = (0, cap, cap + side, 2 * cap + side, cap + side, cap)
        shift = self._is_even * half
        if self._stagger_axis == "x":  # mirrored in the diagonal, which turns the outline round
            outline = tuple(zip(ys, xs, strict=True))
            outline = outline[:1] + outline[:0:-1]
            neighbors = tuple(step[::-1] for step in HEX_NEIGHBORS[::-1])
            return Lattice((cap + side, half), (0, 2 * half), outline, neighbors, (0, shift))
        outline = tuple(zip(xs, ys, strict=True))
        return Lattice((2 * half, 0), (half, cap + side), outline, HEX_NEIGHBORS, (shift, 0))

    def hexagons(
        self, column: int, row: int, columns: int, rows: int, offset: FloatArray
    ) -> Hexagons | None:
        """The block that starts at that cell, and is moved by `offset` pixels."""
        width, side, cap = self._hex_measures
        if side == 0:
            return None
        shifts_rows = self._stagger_axis != "x"
        steps = (width, side + cap) if shifts_rows else (side + cap, width)
        x, y = (offset + np.multiply((column, row), steps, dtype=np.float64)).tolist()
        shifts_even = self._is_even != (row if shifts_rows else column) % 2
        return Hexagons(rows, columns, shifts_rows, shifts_even, width, side, cap, (x, y))

    def stretch(self, offsets: FloatArray) -> FloatArray:
        """Offsets in the units that objects are saved in, as pixels."""
        return offsets if self._axes is None else along_axes(offsets, *self._axes)

    def place(self, point: FloatArray) -> FloatArray:
        """An object's saved position, as pixels."""
        return point if self._axes is None else self.stretch(point) + self._origin

    def patch(self, values: CellValues, column: int, row: int, offset: FloatArray) -> Patch:
        """A block of a tile layer that starts at that cell, and is moved by `offset` pixels."""
        x, y = (offset + self.lattice.origin).tolist()
        side = self.lattice.square_side
        if side is not None and self._stagger_axis is None and x % side == y % side == 0:
            # On one lattice, the maps of a world merge as cells, and not as shapes.
            return Patch(self.lattice, values, column + int(x // side), row + int(y // side))
        lattice = self.lattice._replace(origin=(x, y))
        if self._stagger_axis is None or values.size == 0:
            return Patch(lattice, values, column, row)
        if self._stagger_axis == "x":
            slid, row = self._unstaggered(values.T, row, column)
            return Patch(lattice, slid.T, column, row)
        slid, column = self._unstaggered(values, column, row)
        return Patch(lattice, slid, column, row)

    def _unstaggered(self, values: CellValues, column: int, row: int) -> tuple[CellValues, int]:
        """Slide each row along, so that the zigzag columns become straight, slanting ones."""
        rows, columns = values.shape
        lags = (np.arange(row, row + rows, dtype=np.int64) + self._is_even) // 2
        width = columns + int(lags[-1] - lags[0])
        check_cells(width, rows)
        slid = np.zeros((rows, width), values.dtype)
        for line, start in enumerate((lags[-1] - lags).tolist()):
            slid[line, start : start + columns] = values[line]
        return slid, column - int(lags[-1])
