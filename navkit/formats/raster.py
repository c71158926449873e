"""Rasterises any level into square cells, for a grid. A cell is walkable only if all of it is.

First the cells whose centres are on the ground are opened. Then those that a border or a wall
runs through are closed. Both steps work on whole arrays of segments, measured in cells.
"""

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.formats.flattening import lay_flat
from navkit.formats.lattices import Patch
from navkit.formats.level import MAX_CELLS, Cells, Faces, Level, Surface
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.scalars import as_number
from navkit.geometry.shapes.reading import Geometries, read_shapes, segments_of
from navkit.geometry.shapes.union import union_parts

SLACK = 0.01  # of a cell: a shape drawn this far over a border does not take the next cell
CROSSINGS_AT_ONCE = 1 << 20


def level_cells(level: Level, cell_size: float | None = None) -> Cells:
    """The level as its own tiles, or as squares of `cell_size` if that is given."""
    if cell_size is not None and as_number(cell_size, "cell_size") == 0:
        raise InputError("cell_size must be above zero")
    if isinstance(level.ground, Cells) and cell_size in (None, level.ground.size):
        return level.ground
    size = float(cell_size or (level.tile[1] if level.tile else 0))
    if size == 0:
        raise InputError("the level has no square tiles: give cell_size, or use NavMesh.load")
    ground, obstacles = _shapes(level)
    solids = read_shapes(obstacles, "the obstacles")
    floor = union_parts(read_shapes(ground, "the ground").polygons)
    if len(floor) == 0:
        raise InputError("the ground has no area")
    origin, shape = _block(level, floor, size)

    def in_cells(lines: Geometries) -> FloatArray:
        return np.asarray((segments_of(lines) - origin) / size)

    shore, banks = (
        in_cells(shapely.get_rings(shapely.orient_polygons(polygons)))
        for polygons in (floor, solids.polygons)
    )
    walkable = _centers_inside(shore, shape) & ~_centers_inside(banks, shape)
    _block_walls(walkable, np.concatenate([shore, banks, in_cells(solids.lines)]))
    return Cells(walkable, size, (float(origin[0]), float(origin[1])))


def _shapes(level: Level) -> tuple[Geometries, Geometries]:
    """The ground and the obstacles as shapely geometries, whatever form the level has."""
    ground = lay_flat(level.ground) if isinstance(level.ground, Surface) else level.ground
    if isinstance(ground, Cells):
        squares = Patch.of_squares(ground.walkable, 1).polygons()
        return shapely.transform(
            squares, lambda p: p * ground.size + ground.origin
        ), level.obstacles
    if isinstance(ground, Faces):
        faces = shapely.polygons(ground.vertices[ground.triangles])
        return np.asarray(faces), np.asarray(shapely.linestrings(ground.vertices[ground.walls]))
    return ground, level.obstacles


def _block(level: Level, floor: Geometries, size: float) -> tuple[FloatArray, tuple[int, int]]:
    """The origin, rows and columns of a grid that holds the level and lines up with its tiles."""
    corners = np.reshape([*shapely.total_bounds(floor), *(level.frame or ())], (-1, 2))
    anchor = np.array(level.tile[0]) if level.tile else corners.min(axis=0)
    if not np.ptp(corners, axis=0).max() < MAX_CELLS * size:
        raise InputError(f"cell_size {size:g} makes over the limit of {MAX_CELLS:,} cells")
    first = np.floor((corners.min(axis=0) - anchor) / size + SLACK)
    columns, rows = np.maximum(np.ceil((corners.max(axis=0) - anchor) / size - SLACK) - first, 1)
    if columns * rows > MAX_CELLS:
        raise InputError(f"cell_size {size:g} makes over the limit of {MAX_CELLS:,} cells")
    return anchor + first * size, (int(rows), int(columns))


def _batches(segments: FloatArray, shape: tuple[int, ...]) -> list[FloatArray]:
    """The segments in groups that cross few enough cells to fit in memory."""
    crossings = np.minimum(np.abs(segments[:, 1] - segments[:, 0]).sum(axis=1), sum(shape)) + 2
    batch = np.cumsum(crossings) // CROSSINGS_AT_ONCE
    return np.split(segments, np.flatnonzero(np.diff(batch)) + 1)


def _crossings(starts: FloatArray, ends: FloatArray, count: int) -> tuple[IntArray, IntArray]:
    """Each whole number below `count` that a span passes, and the index of that span."""
    firsts, stops = (
        np.ceil(pick(starts, ends)).clip(0, count).astype(np.intp)
        for pick in (np.minimum, np.maximum)
    )
    owners = np.repeat(np.arange(len(starts), dtype=np.intp), stops - firsts)
    places = np.arange(len(owners), dtype=np.intp)
    return places - (np.cumsum(stops - firsts) - stops)[owners], owners


def _centers_inside(rings: FloatArray, shape: tuple[int, int]) -> BoolArray:
    """Which cells' centres are inside, by winding number, so that polygons may overlap."""
    turns = np.zeros((shape[0], shape[1] + 1), np.int32)
    for segments in _batches(rings - 0.5, shape):
        rows, owners = _crossings(segments[:, 0, 1], segments[:, 1, 1], shape[0])
        (x0, y0), (x1, y1) = segments[owners].transpose(1, 2, 0)
        columns = np.ceil(x0 + (rows - y0) / (y1 - y0) * (x1 - x0)).clip(0, shape[1])
        np.add.at(turns, (rows, columns.astype(np.intp)), np.sign(y1 - y0).astype(np.int32))
    return np.asarray(np.cumsum(turns, axis=1, out=turns)[:, :-1] != 0)


def _block_walls(walkable: BoolArray, walls: FloatArray) -> None:
    """Close each cell that a wall runs through, and one of two that it runs between."""
    sizes = np.array(walkable.shape[::-1], np.intp)
    between = []
    for segments in _batches(walls, walkable.shape):
        starts, ends = _cut_at_borders(segments, sizes)
        middles = (starts + ends) / 2
        nearest = np.round(middles)
        on_border = (np.abs(starts - nearest) <= SLACK) & (np.abs(ends - nearest) <= SLACK)
        low = np.where(on_border, nearest - 1, np.floor(middles))
        high = np.where(on_border, nearest, low)
        counts = (low >= 0).all(axis=1) & (high < sizes).all(axis=1) & ~on_border.all(axis=1)
        pairs = np.stack([low[counts], high[counts]], axis=1).astype(np.intp)
        is_through = ~on_border[counts].any(axis=1)
        walkable[pairs[is_through, 0, 1], pairs[is_through, 0, 0]] = False
        between.append(pairs[~is_through])
    (x0, y0), (x1, y1) = np.concatenate(between).transpose(1, 2, 0)
    leaks = walkable[y0, x0] & walkable[y1, x1]
    walkable[y1[leaks], x1[leaks]] = False


def _cut_at_borders(segments: FloatArray, sizes: IntArray) -> tuple[FloatArray, FloatArray]:
    """Pieces that lie in one cell each, or outside the grid."""
    starts, spans = segments[:, 0], segments[:, 1] - segments[:, 0]
    everyone = np.arange(len(segments), dtype=np.intp)
    owners: list[IntArray] = [everyone, everyone]
    shares = [np.zeros(len(segments)), np.ones(len(segments))]
    for axis in (0, 1):
        borders, owner = _crossings(starts[:, axis], segments[:, 1, axis], sizes[axis] + 1)
        owners.append(owner)
        shares.append((borders - starts[owner, axis]) / spans[owner, axis])
    owner, share = np.concatenate(owners), np.concatenate(shares)
    order = np.lexsort((share, owner))
    owner, share = owner[order], share[order]
    points = starts[owner] + share[:, None] * spans[owner]
    is_piece = owner[1:] == owner[:-1]
    return points[:-1][is_piece], points[1:][is_piece]
