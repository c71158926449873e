"""Which area each cell of a grid is in."""

from collections.abc import Sequence

import numpy as np
import shapely

from navkit.geometry.arguments import IntArray
from navkit.grid.layers import Layers, inner
from navkit.space.areas import Area
from navkit.space.footprints import Bounds, bounds_within

# With more areas than this changed, all are painted afresh.
MOST_REPAINTED = 8


class Zones:
    """For each cell, with the border, the last area that covers its centre, from 1; or 0."""

    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._xs = layers.origin[0] + (np.arange(layers.columns) + 0.5) * layers.size
        self._ys = layers.origin[1] + (np.arange(layers.rows) + 0.5) * layers.size
        self._last: tuple[tuple[Area, ...], IntArray] | None = None

    def of(self, areas: tuple[Area, ...]) -> IntArray:
        """It must not be changed. Only what differs from the last time is painted."""
        if self._last is None or self._last[0] != areas:
            self._last = areas, self._painted(areas)
        return self._last[1]

    def _painted(self, areas: tuple[Area, ...]) -> IntArray:
        known, zones = self._last or ((), None)
        changed = set(known) ^ set(areas)
        if zones is None or len(changed) > MOST_REPAINTED:
            zones = np.zeros(self._layers.walkable.shape, np.int32)
            self._paint(zones, areas, self._layers.bounds)
            return zones
        if areas[: len(known)] == known:
            zones = zones.copy()
        else:
            numbers = {area: number for number, area in enumerate(areas, 1)}
            zones = np.array([0, *(numbers.get(area, 0) for area in known)], np.int32).take(zones)
        for area in changed:
            self._paint(zones, areas, shapely.bounds(area.shape).tolist())
        return zones

    def _paint(self, zones: IntArray, areas: Sequence[Area], bounds: Bounds) -> None:
        inner(zones)[self._window(bounds)] = 0
        shapes = np.array([area.shape for area in areas], dtype=object)
        lows, highs = np.split(shapely.bounds(shapes).reshape(-1, 4), 2, axis=1)
        for index in np.flatnonzero(((lows <= bounds[2:]) & (highs >= bounds[:2])).all(axis=1)):
            for part in shapely.get_parts(shapes[index]):
                rows, columns = self._window(bounds_within(part.bounds, bounds))
                shapely.prepare(part)
                is_covered = shapely.intersects_xy(part, self._xs[columns], self._ys[rows, None])
                inner(zones)[rows, columns][is_covered] = index + 1

    def _window(self, bounds: Bounds) -> tuple[slice, slice]:
        left, top, right, bottom = bounds
        return (
            slice(self._ys.searchsorted(top), self._ys.searchsorted(bottom, "right")),
            slice(self._xs.searchsorted(left), self._xs.searchsorted(right, "right")),
        )
