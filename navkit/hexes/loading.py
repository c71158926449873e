"""The cells of a hex grid, from a level file or from a saved map."""

import numpy as np

from navkit.errors import InputError
from navkit.formats.level import Hexagons, Level
from navkit.geometry.positions import as_point
from navkit.geometry.scalars import as_choice, as_number
from navkit.geometry.shapes.reading import Geometries, read_shapes
from navkit.geometry.shapes.union import union_parts
from navkit.grid.arguments import read_walkable
from navkit.grid.saving import describe_arrays, read_costs
from navkit.hexes.arrays import LAYOUTS, HexArrays
from navkit.hexes.rasterizer import HexRasterizer
from navkit.map.saving.archive import Document, require

MAX_STRETCH = 64  # of a hexagon's height to its width, or the reverse


def tiles_of(
    shape: tuple[int, ...], layout: object, measures: tuple[float, float, float], origin: object
) -> Hexagons:
    """Check a layout, and the `width`, `side` and `cap` of a hexagon."""
    is_by_columns, shifts_even = divmod(
        as_choice(layout, "layout", {name: number for number, name in enumerate(LAYOUTS)}), 2
    )
    width, side, cap = measures
    if min(width, side) == 0:
        raise InputError("cell_size must be above zero")
    if not 1 / MAX_STRETCH <= (side + 2 * cap) / width <= MAX_STRETCH:
        raise InputError(f"a hexagon may be at most {MAX_STRETCH} times as long as it is wide")
    corner = as_point(origin, "origin")
    return Hexagons(shape[0], shape[1], not is_by_columns, bool(shifts_even), *measures, corner)


def level_hexagons(level: Level) -> HexArrays:
    """The level as its own tiles. One is walkable only if all of it is."""
    if level.hexagons is None or not isinstance(level.ground, np.ndarray):
        raise InputError("it is not one of Tiled's hexagonal maps; use Grid.load or NavMesh.load")
    tiles = level.hexagons
    arrays = HexArrays(np.zeros((tiles.rows, tiles.columns), bool), None, tiles)
    tiles_of(arrays.walkable.shape, arrays.layout, (tiles.width, tiles.side, tiles.cap), (0, 0))
    rasterizer, walkable = HexRasterizer(arrays), arrays.walkable.reshape(-1)
    floor: Geometries = union_parts(read_shapes(level.ground, "the ground").polygons)
    walkable[rasterizer.covered(floor)] = True
    solids = read_shapes(level.obstacles, "the obstacles")
    walkable[rasterizer.entered(np.concatenate([solids.polygons, solids.lines]))] = False
    return arrays


def describe_hexagons(arrays: HexArrays) -> Document:
    measures = arrays.tiles.width, arrays.tiles.side, arrays.tiles.cap
    geometry = {"layout": arrays.layout, "measures": measures, "origin": arrays.origin}
    return describe_arrays(arrays) | geometry


def read_hexagons(saved: Document) -> HexArrays:
    walkable = read_walkable(saved["walkable"].view(np.uint8))
    require(len(saved["measures"]) == 3, "a cell's measure")
    width, side, cap = (as_number(measure, "a cell's measure") for measure in saved["measures"])
    tiles = tiles_of(walkable.shape, saved["layout"], (width, side, cap), saved["origin"])
    arrays = HexArrays(walkable, None, tiles)
    read_costs(saved, arrays)
    return arrays
