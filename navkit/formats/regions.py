"""A part of a level, gathered piece by piece."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from navkit.errors import FormatError
from navkit.formats.lattices import MAX_SIDES, Lattice, Patch, Places, as_pairs, merged
from navkit.geometry.arguments import as_points
from navkit.geometry.shapes.reading import Geometries


class Figure(NamedTuple):
    """A ring or a line. With two axes, `points` holds several of them, one to a row."""

    points: Places
    is_ring: bool = True


def box(corner: complex, width: float, height: float) -> Figure:
    return Figure(corner + np.array([0, width, complex(width, height), height * 1j]))


class Region:
    """Cells stay cells for as long as they can, because shapes are far dearer to merge."""

    def __init__(self) -> None:
        self.patches: dict[Lattice, list[Patch]] = {}
        self._figures: list[Figure] = []
        self._geometries: list[Any] = []
        self._corners = 0

    def add_patch(self, patch: Patch) -> None:
        self.patches.setdefault(patch.lattice, []).append(patch)

    def add_figure(self, figure: Figure) -> None:
        self._count(figure.points.size)
        self._figures.append(figure)

    def add_copies(self, figure: Figure, places: Places) -> None:
        self._count(figure.points.size * len(places))
        self._figures.append(Figure(places[:, None] + figure.points, figure.is_ring))

    def add_geometries(self, geometries: Geometries) -> None:
        self._geometries.extend(geometries)

    def as_patch(self) -> Patch | None:
        """All of it, if it is cells of one lattice."""
        if self._figures or self._geometries or len(self.patches) != 1:
            return None
        return merged(*self.patches.values())

    def shapes(self) -> Geometries:
        rings = self._joined(shapely.linearrings, [f.points for f in self._figures if f.is_ring])
        lines = self._joined(
            shapely.linestrings, [f.points for f in self._figures if not f.is_ring]
        )
        return np.concatenate(
            [
                *(merged(patches).polygons() for patches in self.patches.values()),
                np.asarray(shapely.polygons(rings)) if len(rings) else rings,
                lines,
                np.array(self._geometries, object),
            ]
        )

    def _count(self, corners: int) -> None:
        self._corners += corners
        if self._corners > MAX_SIDES:
            raise FormatError(f"its shapes have over the limit of {MAX_SIDES:,} corners")

    @staticmethod
    def _joined(make: Any, groups: list[Places]) -> Geometries:
        if not groups:
            return np.empty(0, object)
        lengths = np.repeat([g.shape[-1] for g in groups], [g.size // g.shape[-1] for g in groups])
        points = as_points(as_pairs(np.concatenate(groups, axis=None)), "its coordinates")
        owners = np.repeat(np.arange(len(lengths)), lengths)
        is_moved = (points[1:] != points[:-1]).any(axis=1) & (owners[1:] == owners[:-1])
        # A shape that was placed but never dragged out is a point, and blocks nothing.
        has_extent = np.bincount(owners[1:], is_moved, len(lengths)) > 0
        return np.asarray(make(points, indices=owners)[has_extent])
