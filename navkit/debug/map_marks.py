"""Makes the marks that picture a map. On a 3D mesh, each point has its height last."""

from collections.abc import Iterator

import numpy as np
import shapely

from navkit.debug import palette
from navkit.debug.marks import Fills, Label, Lines, Mark
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.axes import height_last, with_heights
from navkit.geometry.records import Z_UP
from navkit.geometry.shapes.prisms import Heights
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.soup.stitching import edge_corners
from navkit.grid.grid import Grid
from navkit.hexes.hex_grid import HexGrid
from navkit.navmesh.building.triangulate import triangulate
from navkit.navmesh.mesh import NavMesh, SurfaceMesh

MAX_CELLS_DRAWN = 20_000  # more would be a blur
COST_SHADES = 4
MAX_COST_OPACITY = 160


def map_marks(map: NavMesh | Grid | HexGrid, ground: bool, faces: bool) -> Iterator[Mark]:
    """The marks of a map, in the order in which to draw them."""
    triangles, twins = _triangles_and_twins(map)
    if ground and isinstance(map, SurfaceMesh):
        yield from _floors(triangles)
        yield from _obstacles(map)
    elif ground:
        yield Fills(triangles, palette.GROUND)
    if faces:
        yield from [_portals(triangles, twins)] if isinstance(map, NavMesh) else _cells(map)
    areas = list(_areas(map))
    yield from (fill for fill, _ in areas)
    walls = map._borders if isinstance(map, SurfaceMesh) else map.walls
    yield Lines(walls, palette.INK if ground else palette.RED)
    if links := [(link.start, link.end) for link in map.links]:
        yield Lines(height_last(np.array(links), map._backend.up), palette.PURPLE, 2)
    yield from (label for _, label in areas)


def _triangles_and_twins(map: NavMesh | Grid | HexGrid) -> tuple[FloatArray, IntArray]:
    if isinstance(map, SurfaceMesh):
        return map._floors.corners, map._floors.twins
    if map.area == 0:
        return np.empty((0, 3, 2)), np.empty(0, np.intp)
    mesh = triangulate(map._outline()) if isinstance(map, Grid) else map._triangles
    points, starts, twins = mesh.tables()
    return points.take(starts, axis=0).reshape(-1, 3, 2), twins


def _portals(triangles: FloatArray, twins: IntArray) -> Lines:
    """Each edge between two faces, once."""
    edges = np.flatnonzero(twins > np.arange(len(twins)))
    corners = triangles.reshape(-1, triangles.shape[-1])
    return Lines(corners.take(edge_corners(edges), axis=0), palette.EDGE)


def _floors(triangles: FloatArray) -> Iterator[Mark]:
    """The ground of a 3D mesh, lowest first, in shades that deepen with height."""
    heights = triangles[..., 2].mean(axis=1)
    shares = (heights - heights.min()) / (np.ptp(heights) or 1)
    shades = np.rint((len(palette.FLOORS) - 1) * shares)
    for shade, color in enumerate(palette.FLOORS):
        yield Fills(triangles[shades == shade], color)


def _obstacles(mesh: SurfaceMesh) -> Iterator[Mark]:
    """The obstacles of a 3D mesh, whose ground is drawn whole and must be painted over."""
    for placed in mesh._editor.edit_queue.placements().values():
        heights = placed.footprint.heights
        for part in shapely.get_parts(placed.shape) if placed.enabled else ():
            if part.area:
                yield Fills(_raised(_triangles_of(part), heights), palette.SOLID)
            else:
                yield Lines(_raised(segments_of(np.array([part])), heights), palette.INK)


def _cells(grid: Grid | HexGrid) -> Iterator[Mark]:
    """The outlines of a grid's cells, and a shade on those that cost more than the cheapest."""
    grid._board_state()  # brings the cells under obstacles up to date
    is_open = grid._arrays.open_within(np.s_[:, :])
    if not 0 < np.count_nonzero(is_open) <= MAX_CELLS_DRAWN:
        return
    rows, columns = np.nonzero(is_open)
    outlines, costs = grid._corners(columns, rows), np.array(grid.cost)[rows, columns]
    shades = np.ceil(COST_SHADES * (costs - costs.min()) / (np.ptp(costs) or 1))
    for shade in range(1, COST_SHADES + 1):
        opacity = MAX_COST_OPACITY * shade // COST_SHADES
        yield Fills(outlines[shades == shade], palette.tint(palette.YELLOW, opacity))
    # Half of each cell's sides. Its neighbours draw the others, or they are walls.
    sides = [(0, 1), (0, 3)] if isinstance(grid, Grid) else [(0, 1), (1, 2), (2, 3)]
    yield Lines(outlines[:, sides].reshape(-1, 2, 2), palette.EDGE)


def _areas(map: NavMesh | Grid | HexGrid) -> Iterator[tuple[Fills, Label]]:
    """A fill and a label for each name of an area on each floor. One name has one colour."""
    parts: dict[tuple[str, Heights], list[shapely.Geometry]] = {}
    for area in map.areas:
        parts.setdefault((area.name, area.heights), []).extend(shapely.get_parts(area.shape))
    numbers: dict[str, int] = {}
    for (name, heights), polygons in parts.items():
        color = palette.AREAS[numbers.setdefault(name, len(numbers)) % len(palette.AREAS)]
        triangles = np.concatenate([_triangles_of(polygon) for polygon in polygons])
        middle = shapely.get_coordinates(shapely.point_on_surface(max(polygons, key=shapely.area)))
        yield (
            Fills(_raised(triangles, heights), palette.tint(color)),
            Label(_raised(middle[None], heights), palette.INK, name),
        )


def _raised(points: FloatArray, heights: Heights) -> FloatArray:
    """Points in plan, put half way up a shape's heights if it has any."""
    return points if heights is None else with_heights(points, sum(heights) / 2, Z_UP)


def _triangles_of(polygon: shapely.Geometry) -> FloatArray:
    closed_rings = shapely.get_coordinates(shapely.constrained_delaunay_triangles(polygon))
    return closed_rings.reshape(-1, 4, 2)[:, :3]
