"""Where Tiled draws cells and objects, in the pixels of its own view."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from navkit.errors import FormatError
from navkit.formats.lattices import Lattice, Patch
from navkit.formats.level import check_cells
from navkit.formats.tiled.documents import Json, point_of

# Going round a hexagon with a corner at its top, from that corner.
HEX_NEIGHBORS = ((1, -1), (1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1))


class Projection:
    def __init__(self, header: Json) -> None:
        self.orientation: str = header.get("orientation", "orthogonal")
        width, height = int(header["tilewidth"]), int(header["tileheight"])
        if not (0 < width < 1 << 20 and 0 < height < 1 << 20):
            raise FormatError(f"its tiles are {width} by {height} pixels")
        self.cell = complex(width, height)
        self.foot = height * 1j
        """From a cell's anchor to the bottom left corner of its tile's picture."""
        self._axes, self._origin = (1 + 0j, 1j), 0j
        self._stagger_axis: str | None = None
        self._is_even = header.get("staggerindex") == "even"
        match self.orientation:
            case "orthogonal" | "oblique":
                skew = point_of(header, "skewx", "skewy") if self.orientation == "oblique" else 0j
                across, self.foot = complex(width, skew.imag), complex(skew.real, height)
                if skew.real * skew.imag >= width * height:
                    raise FormatError("it is skewed so far that its cells have no area")
                self._axes = across / width, self.foot / height
                self.lattice = Lattice.of_parallelograms(across, self.foot)
            case "isometric":
                across, down = complex(width, height) / 2, complex(-width, height) / 2
                self._axes = across / height, down / height
                self._origin = complex(int(header["height"]) * width // 2)
                self.foot -= width / 2
                self.lattice = Lattice.of_parallelograms(across, down, self._origin)
            case "staggered" | "hexagonal":
                self._stagger_axis = header.get("staggeraxis", "y")
                side = int(header.get("hexsidelength", 0)) if self.orientation == "hexagonal" else 0
                self.lattice = self._hexagons(width, height, side)
                self.foot = max(corner.imag for corner in self.lattice.outline) * 1j
            case _:
                raise FormatError(f"its orientation {self.orientation!r} is not one of Tiled's")

    def _hexagons(self, width: int, height: int, side: int) -> Lattice:
        """A staggered diamond is a hexagon with two sides of no length."""
        if self._stagger_axis == "x":
            width, height = height, width
        if not 0 <= side <= height or width < 2 or (height - side) // 2 + side == 0:
            raise FormatError(f"its tiles cannot be hexagons with a side of {side}")
        half, cap = width // 2, (height - side) // 2
        xs = (half, 2 * half, 2 * half, half, 0, 0)
        ys = (0, cap, cap + side, 2 * cap + side, cap + side, cap)
        if self._stagger_axis == "x":  # mirrored in the diagonal, which turns the outline round
            outline = tuple(map(complex, ys, xs))
            neighbors = tuple(step[::-1] for step in HEX_NEIGHBORS[::-1])
            across = complex(cap + side, half)
            return Lattice(
                across,
                2j * half,
                outline[:1] + outline[:0:-1],
                neighbors,
                self._is_even * half * 1j,
            )
        outline = tuple(map(complex, xs, ys))
        down = complex(half, cap + side)
        return Lattice(2 * half, down, outline, HEX_NEIGHBORS, self._is_even * half)

    def stretch(self, offsets: Any) -> Any:
        """Offsets in the units that objects are saved in, as pixels."""
        if self._axes == (1, 1j):
            return offsets
        return offsets.real * self._axes[0] + offsets.imag * self._axes[1]

    def place(self, point: complex) -> complex:
        return complex(self._origin + self.stretch(point))

    def patch(self, values: NDArray[Any], column: int, row: int, offset: complex = 0) -> Patch:
        """A block of a tile layer. Staggered lines are slid along, until they make a lattice."""
        lattice = self.lattice._replace(origin=self.lattice.origin + offset)
        if self._stagger_axis is None or values.size == 0:
            return Patch(lattice, values, column, row)
        if self._stagger_axis == "x":
            slid, row = self._slid(values.T, row, column)
            return Patch(lattice, slid.T, column, row)
        slid, column = self._slid(values, column, row)
        return Patch(lattice, slid, column, row)

    def _slid(self, values: NDArray[Any], column: int, row: int) -> tuple[NDArray[Any], int]:
        rows, columns = values.shape
        lags = (np.arange(row, row + rows) + self._is_even) // 2
        width = columns + int(lags[-1] - lags[0])
        check_cells(width, rows)
        slid = np.zeros((rows, width), values.dtype)
        for line, start in enumerate((lags[-1] - lags).tolist()):
            slid[line, start : start + columns] = values[line]
        return slid, column - int(lags[-1])
