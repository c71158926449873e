"""Finding the hexagons under a shape.

A shape enters a cell if it holds the centre, or if its outline crosses the cell. It covers the cell
if it holds the centre and its outline does not cross. So only the cells along the outline need a
test of polygons.
"""

import numpy as np
import shapely

from navkit.formats.raster import SLACK
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.shapes.reading import Geometries, segments_of
from navkit.hexes.arrays import HexArrays
from navkit.map.edit.footprints import Placement
from navkit.map.records import OBSTACLE
from navkit.navmesh.edit.patcher import clip_to_map

NO_CELLS = np.empty(0, np.int64)
AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)], np.int64)


class HexRasterizer:
    """It takes polygons and lines, and gives the numbers of cells, in order."""

    def __init__(self, arrays: HexArrays) -> None:
        self._arrays, self._center_lines = arrays, arrays.center_lines()

    def entered(self, parts: Geometries) -> IntArray:
        """A line along a border takes the cells on one side, so that it still blocks."""
        is_line = shapely.get_dimensions(parts) == 1
        polygons, walls = parts[~is_line], self._pieces(parts[is_line])
        crossed = self._crossed(np.concatenate([self._pieces(shapely.get_rings(polygons)), walls]))
        cells = np.union1d(self._centered(polygons), crossed)
        return np.union1d(cells, self._behind(walls, cells))

    def covered(self, polygons: Geometries) -> IntArray:
        """The polygons must not overlap or share sides."""
        crossed = self._crossed(self._pieces(shapely.get_rings(polygons)))
        return np.setdiff1d(self._centered(polygons), crossed, assume_unique=True)

    def _centered(self, polygons: Geometries) -> IntArray:
        found = [NO_CELLS]
        for polygon in polygons:
            shapely.prepare(polygon)
            for lines in self._center_lines:
                rows, columns = lines.window(polygon.bounds)
                is_held = shapely.intersects_xy(polygon, lines.xs[columns], lines.ys[rows, None])
                found.append(
                    self._arrays.row_numbers[lines.cells][rows, columns][is_held]
                    + self._arrays.column_numbers[lines.cells][rows, columns][is_held]
                )
        return np.unique(np.concatenate(found))

    def _pieces(self, lines: Geometries) -> FloatArray:
        """The lines' segments near the board, cut so short that each touches only neighbours."""
        if len(lines) == 0:
            return np.empty((0, 2, 2))
        near, tiles = clip_to_map(self._arrays.bounds, segments_of(lines)), self._arrays.tiles
        longest = min(tiles.width, tiles.side + tiles.cap) / 4
        return segments_of(np.asarray(shapely.segmentize(shapely.linestrings(near), longest)))

    def _crossed(self, pieces: FloatArray) -> IntArray:
        columns, rows = self._arrays.rough_cells_at(pieces.mean(axis=1))
        near = self._arrays.numbers_of(
            columns[:, None] + AROUND[:, 0], rows[:, None] + AROUND[:, 1]
        )
        corners = self._arrays.corners(*self._arrays.cells_of(near))
        shrunk = corners + 2 * SLACK * ((corners[:, :1] + corners[:, 3:4]) / 2 - corners)
        tree = shapely.STRtree(np.asarray(shapely.linestrings(pieces)))
        crossed, _ = tree.query(np.asarray(shapely.polygons(shrunk)), "intersects")
        return np.unique(near[crossed])

    def _behind(self, walls: FloatArray, blocked: IntArray) -> IntArray:
        """For each piece of wall that runs between two cells that are not blocked, the later."""
        spans = walls[:, 1] - walls[:, 0]
        lengths = np.sqrt((spans * spans).sum(axis=1, keepdims=True))
        offsets = spans[:, ::-1] * (-1, 1) / lengths * (2 * SLACK * self._arrays.size)
        taken, stride = set(blocked.tolist()), self._arrays.columns + 2
        cells = []
        for middle, offset in zip(walls.mean(axis=1), offsets, strict=True):
            sides = {self._arrays.cell_at(*point) for point in (middle - offset, middle + offset)}
            numbers = {(y + 1) * stride + x + 1 for x, y in sides}
            if len(sides) == 2 and taken.isdisjoint(numbers):
                cells.append(max(sides, key=lambda cell: cell[::-1]))
        return self._arrays.numbers_of(*np.array(cells, np.int64).reshape(-1, 2).T)


class ObstacleCells:
    """Keeps `arrays.blocked` in step with a map's obstacles, by comparing them with the last."""

    def __init__(self, arrays: HexArrays, rasterizer: HexRasterizer) -> None:
        self._arrays, self._rasterizer = arrays, rasterizer
        self._known: dict[Placement, IntArray] = {}  # the cells of each obstacle

    def follow(self, placements: dict[int, Placement]) -> None:
        standing = [one for one in placements.values() if one.kind == OBSTACLE and one.enabled]
        if self._known.keys() == set(standing):
            return
        present = {one: self._cells_of(one) for one in standing}
        if self._arrays.blocked is None:
            self._arrays.blocked = np.zeros(self._arrays.walkable.size, bool)
        before, after = (np.concatenate([NO_CELLS, *d.values()]) for d in (self._known, present))
        self._known = self._known | present  # in case this is cut short
        self._arrays.blocked[before], self._arrays.blocked[after] = False, True
        self._known = present

    def _cells_of(self, obstacle: Placement) -> IntArray:
        if obstacle in self._known:
            return self._known[obstacle]
        return self._rasterizer.entered(shapely.get_parts(obstacle.shape))
