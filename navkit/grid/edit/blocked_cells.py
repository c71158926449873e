"""The cells that a solid shape stands for, since a body can get no nearer to it than those."""

import numpy as np
import shapely

from navkit.formats.lattices import Patch
from navkit.grid.arrays import GridArrays
from navkit.grid.backend import GridBackend
from navkit.grid.edit.rasterizer import ShapeRasterizer
from navkit.map.edit.footprints import footprint_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import OBSTACLE


def blocked_squares(
    backend: GridBackend, arrays: GridArrays, parts: list[shapely.Geometry], is_obstacle: bool
) -> list[shapely.Geometry]:
    """The cells that an obstacle enters, or the closed ones that another shape does, as polygons.

    If there are none, it returns the parts themselves.
    """
    geometries = np.array(parts, dtype=object)
    is_line = shapely.get_dimensions(geometries) == 1
    footprint = footprint_of(geometries[~is_line], geometries[is_line], True, None)
    shape_index = ShapeIndex(footprint.bounds)
    shape_index.put(1, OBSTACLE, footprint.contour)
    cells = ShapeRasterizer(backend, shape_index).cells_under(footprint.bounds, False)
    if not is_obstacle:
        cells = cells[~arrays.is_open(cells)]
    if len(cells) == 0:
        return parts
    rows, columns = np.divmod(cells, arrays.columns + 2)
    least = np.array([columns.min(), rows.min()])
    mask = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), bool)
    mask[rows - least[1], columns - least[0]] = True
    squares = np.array(list(Patch.of_squares(mask, 1).polygons()), dtype=object)
    # The cells' numbers count the border.
    return list(
        shapely.transform(squares, lambda xy: (xy + least - 1) * arrays.size + arrays.origin)
    )
