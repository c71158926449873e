"""Finding the area that each cell of a grid is in."""

from collections.abc import Sequence

import numpy as np
import shapely

from navkit.geometry.arguments import IntArray
from navkit.grid.arrays import GridArrays, without_border
from navkit.map.areas import Area
from navkit.map.edit.footprints import Bounds, bounds_within

MAX_REPAINTED = 8  # if more areas than this have changed, all are painted afresh


class AreaRaster:
    """Paints areas onto cells, and remembers the last result so as to repaint only what changed.

    A cell belongs to the last area that covers its centre.
    """

    def __init__(self, arrays: GridArrays) -> None:
        self._arrays, self._center_lines = arrays, arrays.center_lines()
        self._last: tuple[tuple[Area, ...], IntArray] | None = None

    def of(self, areas: tuple[Area, ...]) -> IntArray:
        """Return each cell's area, counted from 1, or 0 for none. Do not change the result.

        The array includes the border.
        """
        if self._last is None or self._last[0] != areas:
            self._last = areas, self._painted(areas)
        return self._last[1]

    def _painted(self, areas: tuple[Area, ...]) -> IntArray:
        """Make the array for these areas. The last one may be in use, so it is copied."""
        known, cell_areas = self._last or ((), None)
        changed = set(known) ^ set(areas)
        if cell_areas is None or len(changed) > MAX_REPAINTED:
            cell_areas = np.zeros(self._arrays.walkable.shape, np.int32)
            self._paint(cell_areas, areas, self._arrays.bounds)
            return cell_areas
        if areas[: len(known)] == known:
            cell_areas = cell_areas.copy()
        else:
            numbers = {area: number for number, area in enumerate(areas, 1)}
            cell_areas = np.array([0, *(numbers.get(area, 0) for area in known)], np.int32).take(
                cell_areas
            )
        for area in changed:
            self._paint(cell_areas, areas, shapely.bounds(area.shape).tolist())
        return cell_areas

    def _paint(self, cell_areas: IntArray, areas: Sequence[Area], bounds: Bounds) -> None:
        """Repaint the cells within the bounds, from all areas that reach there."""
        shapes = np.array([area.shape for area in areas], dtype=object)
        lows, highs = np.split(shapely.bounds(shapes).reshape(-1, 4), 2, axis=1)
        near = np.flatnonzero(((lows <= bounds[2:]) & (highs >= bounds[:2])).all(axis=1))
        for lines in self._center_lines:
            painted = without_border(cell_areas)[lines.cells]
            painted[lines.window(bounds)] = 0
            for index in near:
                for part in shapely.get_parts(shapes[index]):
                    rows, columns = lines.window(bounds_within(part.bounds, bounds))
                    shapely.prepare(part)
                    covered = shapely.intersects_xy(part, lines.xs[columns], lines.ys[rows, None])
                    painted[rows, columns][covered] = index + 1
