"""Cuts a large area into tiles, so that each can be added to the map in a stage of its own."""

import dataclasses
import math

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray
from navkit.map.areas import MAX_PARTS, Area, area_bounds
from navkit.map.edit.footprints import Bounds, bounds_meet, bounds_within

MAX_TILES_ACROSS = math.isqrt(MAX_PARTS - 1)
# The odd share keeps the cuts off the corners of maps that are drawn in round numbers.
FIRST_CUT = 1.0137036


class AreaTiles:
    """The tiles that one area meets.

    They depend only on the area and the map, so the parts that have been laid tell which are left,
    also in a restored game.
    """

    def __init__(self, area: Area, frame: Bounds, side: float) -> None:
        """`frame` is the map's bounds, and `side` the rough width of a tile."""
        self.area, self._tiles = area, np.empty(0, object)
        bounds = area_bounds(area)
        if bounds is None or not bounds_meet(bounds, frame):
            return
        inside = bounds_within(bounds, frame)
        xs, ys = (_cuts(bounds[axis::2], inside[axis::2], side) for axis in (0, 1))
        if len(xs) + len(ys) > 4:
            tiles = shapely.box(xs[:-1], ys[:-1, None], xs[1:], ys[1:, None]).ravel()
            self._tiles = tiles[np.sort(shapely.STRtree(tiles).query(area.shape, "intersects"))]

    def __len__(self) -> int:
        """The number of parts, or 0 if the area is small enough to be laid whole."""
        return len(self._tiles)

    def part(self, number: int) -> Area:
        """The area's part in the tile of that number, counted from 1. It may be empty."""
        pieces = shapely.get_parts(shapely.intersection(self.area.shape, self._tiles[number - 1]))
        shape = shapely.MultiPolygon(list(pieces[shapely.area(pieces) > 0]))
        return dataclasses.replace(self.area, shape=shape, _part=number, _whole=self.area)


def _cuts(outer: tuple[float, ...], inner: tuple[float, ...], side: float) -> FloatArray:
    """Where to cut along one axis: evenly across `inner`, the range that is on the map.

    The first and last cuts lie outside `outer`, the range of the whole area.
    """
    length = inner[1] - inner[0]
    count = min(max(round(length / side), 1), MAX_TILES_ACROSS)
    cuts = inner[0] + length / count * (FIRST_CUT + np.arange(count - 1))
    margin = outer[1] - outer[0]
    return np.array([outer[0] - margin, *cuts, outer[1] + margin])
