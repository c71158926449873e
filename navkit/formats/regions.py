"""Collects the cells and shapes that a name chooses, such as all that is solid in a level."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.lattices import Lattice, Pair, Patch, merged
from navkit.geometry.arguments import FloatArray, as_points
from navkit.geometry.shapes.reading import MAX_CORNERS, Geometries

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float64)


class Figure(NamedTuple):
    """A polygon's ring or an open line, as bare points, which are cheap to move and to copy."""

    points: FloatArray
    """(corners, 2), or (copies, corners, 2) for many of the same."""
    is_ring: bool = True


def box(size: Pair | FloatArray, corner: Pair | FloatArray = (0, 0)) -> Figure:
    """The upright rectangle from `corner` to `corner + size`."""
    return Figure(UNIT_SQUARE * size + corner)


class Region:
    """A part of a level, to which a reader adds piece by piece.

    Cells are kept apart from shapes, because they are far cheaper to merge and to subtract.
    """

    def __init__(self) -> None:
        self.patches: dict[Lattice, list[Patch]] = {}
        self._figures: list[Figure] = []
        self._geometries: list[shapely.Geometry] = []
        self._corner_count = 0

    def add_patch(self, patch: Patch) -> None:
        """Add the chosen cells of a block."""
        self.patches.setdefault(patch.lattice, []).append(patch)

    def add_figure(self, figure: Figure) -> None:
        """Add one ring or line."""
        self._count(len(figure.points))
        self._figures.append(figure)

    def add_copies(self, figure: Figure, offsets: FloatArray) -> None:
        """Add a copy of a ring or line for each of the (n, 2) offsets."""
        self._count(len(figure.points) * len(offsets))
        self._figures.append(Figure(offsets[:, None] + figure.points, figure.is_ring))

    def add_geometries(self, geometries: Geometries) -> None:
        """Add shapely polygons and lines."""
        self._geometries.extend(geometries)

    def as_patch(self) -> Patch | None:
        """The whole region as one block, or None unless it is all cells of one lattice."""
        if self._figures or self._geometries or len(self.patches) != 1:
            return None
        return merged(*self.patches.values())

    def shapes(self) -> Geometries:
        """The whole region as shapely polygons and lines, which may overlap."""
        rings = _made(shapely.linearrings, [f.points for f in self._figures if f.is_ring])
        lines = _made(shapely.linestrings, [f.points for f in self._figures if not f.is_ring])
        return np.concatenate(
            [
                *(merged(patches).polygons() for patches in self.patches.values()),
                np.asarray(shapely.polygons(rings)) if len(rings) else rings,
                lines,
                np.array(self._geometries, object),
            ]
        )

    def _count(self, corners: int) -> None:
        self._corner_count += corners
        if self._corner_count > MAX_CORNERS:
            raise FormatError(f"its shapes have over the limit of {MAX_CORNERS:,} corners")


def _made(make: Callable[..., object], figures: list[FloatArray]) -> Geometries:
    """The figures' points as geometries, by one call of a shapely constructor."""
    if not figures:
        return np.empty(0, object)
    lengths = np.repeat([f.shape[-2] for f in figures], [f[..., 0, 0].size for f in figures])
    points = as_points(np.concatenate(figures, axis=None).reshape(-1, 2), "its coordinates")
    owners = np.repeat(np.arange(len(lengths), dtype=np.intp), lengths)
    is_moved = (points[1:] != points[:-1]).any(axis=1) & (owners[1:] == owners[:-1])
    # A shape that was placed but never dragged out is a point, and blocks nothing.
    has_extent = np.bincount(owners[1:], is_moved, len(lengths)) > 0
    return np.asarray(np.asarray(make(points, indices=owners))[has_extent])
