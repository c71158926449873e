"""Turns polygons, triangles, cells or a level into an `Outline`, the input of `triangulate`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.formats.flattening import lay_flat
from navkit.formats.level import Cells, Faces, Level, Surface
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, Point
from navkit.geometry.shapes.reading import (
    MAX_CORNERS,
    Geometries,
    Shape,
    read_shapes,
    segments_of,
    sliver_outlines,
)
from navkit.geometry.shapes.union import union_of, union_parts
from navkit.geometry.soup.planes import plan_areas
from navkit.geometry.soup.stitching import edge_corners
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh


@dataclass(frozen=True)
class Outline:
    """The walkable ground, as the segments round it and a test for which side is ground."""

    borders: FloatArray
    """(n, 2, 2) segments that cover the ground's border. Any inside the ground are dropped."""
    is_ground: Callable[[FloatArray], BoolArray]
    """Tests (n, 2) points. It is only given points that are well away from the segments."""
    thin_walls: FloatArray = field(default_factory=lambda: np.empty((0, 2, 2)))
    """Segments that block even with ground on both sides."""


def check_size(corner_count: int) -> None:
    if corner_count > MAX_CORNERS:
        raise InputError(f"the map has {corner_count:,} corners; the limit is {MAX_CORNERS:,}")


def outline_level(level: Level) -> Outline:
    if isinstance(level.ground, Cells):
        return outline_cells(*level.ground)
    if isinstance(level.ground, Surface):
        return outline_triangles(*lay_flat(level.ground))
    if isinstance(level.ground, Faces):
        return outline_triangles(*level.ground)
    return outline_polygons(level.ground, level.obstacles)


def outline_polygons(walkable: Shape, obstacles: Shape) -> Outline:
    """The union of `walkable`, less the `obstacles`."""
    grounds, solids = read_shapes(walkable, "walkable"), read_shapes(obstacles, "obstacles")
    if len(grounds.polygons) == 0:
        raise InputError("walkable has no area; give it a polygon, a ring of points or a rectangle")
    check_size(
        sum(shapely.get_num_coordinates(parts.polygons).sum() for parts in (grounds, solids))
    )
    walkable_area, blocks = union_of(grounds.polygons), union_parts(solids.polygons)
    # Most blocks stand clear of the ground's edge. Their rings are borders, and need no cutting.
    shapely.prepare(walkable_area)
    is_island = shapely.contains_properly(walkable_area, blocks)
    mainland = shapely.difference(walkable_area, _collected(blocks[~is_island]))
    if mainland.is_empty:
        raise InputError("the obstacles cover all of walkable")
    rings = shapely.get_rings(np.append(shapely.get_parts(mainland), blocks[is_island]))
    lines = solids.lines
    if len(lines):
        ground = shapely.difference(mainland, _collected(blocks[is_island]))
        lines = shapely.get_parts(shapely.intersection(shapely.union_all(lines), ground))
    rims = shapely.get_parts(shapely.intersection(sliver_outlines(solids.polygons), walkable_area))
    return Outline(
        _straightened(segments_of(rings)),
        lambda points: _times_covered(points, rings) % 2 == 1,
        segments_of(np.concatenate([lines, rims])),
    )


def _times_covered(points: FloatArray, rings: Geometries | FloatArray) -> IntArray:
    """How many rings enclose each point.

    The rings are tested one by one, because testing one polygon is quadratic when its holes stand
    in a row.
    """
    tree = shapely.STRtree(np.asarray(shapely.points(points)))
    _, covered = tree.query(np.asarray(shapely.polygons(rings)), predicate="intersects")
    return np.bincount(covered, minlength=len(points))


def _collected(polygons: Geometries) -> shapely.Geometry:
    if len(polygons) == 0:
        return shapely.MultiPolygon()
    return cast(shapely.Geometry, shapely.multipolygons(polygons))


def _straightened(segments: FloatArray) -> FloatArray:
    """Join each run of segments that carry on in one line, as the sides of merged tiles do."""
    spans = segments[:, 1] - segments[:, 0]
    carries_on = (
        (segments[1:, 0] == segments[:-1, 1]).all(axis=1)
        & (spans[1:, 0] * spans[:-1, 1] == spans[1:, 1] * spans[:-1, 0])
        & ((spans[1:] * spans[:-1]).sum(axis=1) > 0)
    )
    firsts, lasts = np.append(True, ~carries_on), np.append(~carries_on, True)
    return np.stack([segments[firsts, 0], segments[lasts, 1]], axis=1)


def outline_triangles(
    vertices: FloatArray, faces: IntArray, walls: IntArray | None = None
) -> Outline:
    """The union of the faces, less `walls`, which are pairs of vertices."""
    check_size(len(vertices))
    places, welded = np.unique(vertices.view(np.complex128).ravel(), return_inverse=True)
    points, faces = places.view(np.float64).reshape(-1, 2), welded[faces]
    areas = signed_areas(points, faces)
    faces = np.where(areas[:, None] > 0, faces, faces[:, ::-1])[areas != 0]
    if len(faces) == 0:
        raise InputError("the faces have no area")
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * len(points) + np.maximum(starts, ends)
    pairs, pair_of_edge = np.unique(keys, return_inverse=True)
    # An edge that is run as often one way as the other has faces on both sides.
    is_border = np.bincount(pair_of_edge, np.sign(ends - starts)) != 0
    borders = points[np.column_stack(np.divmod(pairs[is_border], len(points)))]

    return Outline(
        borders,
        lambda samples: _times_covered(samples, points[faces]) > 0,
        np.empty((0, 2, 2)) if walls is None else vertices[walls],
    )


def outline_cells(walkable: BoolArray, size: float = 1, origin: Point = (0, 0)) -> Outline:
    """Cell (x, y) is `walkable[y, x]`, and covers the square from `origin + size * (x, y)`."""
    if not walkable.any():
        raise InputError("no cell is walkable")
    padded = np.zeros(np.add(walkable.shape, 2), bool)
    padded[1:-1, 1:-1] = walkable
    across = _runs(padded)
    down = _runs(np.ascontiguousarray(padded.T))[:, :, ::-1]

    def is_ground(points: FloatArray) -> BoolArray:
        columns, rows = (np.floor((points - origin) / size).astype(np.intp) + 1).T
        return np.asarray(padded[rows, columns])

    return Outline(np.concatenate([across, down]) * size + origin, is_ground)


def _runs(padded: BoolArray) -> FloatArray:
    """The longest horizontal segments that have ground on one and the same side."""
    sides = padded[1:].view(np.int8) - padded[:-1].view(np.int8)
    changes = np.flatnonzero(sides[:, 1:] != sides[:, :-1])
    check_size(len(changes))
    rows, columns = np.divmod(changes, sides.shape[1] - 1)
    points = np.column_stack([columns, rows]).astype(np.float64)
    starts = np.flatnonzero(sides[rows, columns + 1])
    return np.stack([points[starts], points[starts + 1]], axis=1)


def signed_areas(points: FloatArray, faces: IntArray) -> FloatArray:
    """The area of each face, which is negative if it runs clockwise."""
    return plan_areas(points.take(faces, axis=0))


def walls_of(mesh: TriangleMesh) -> FloatArray:
    """The mesh's walls as (n, 2, 2) segments, each with the ground on its left."""
    points, starts, twins = mesh.tables()
    return np.asarray(points.take(starts[edge_corners(np.flatnonzero(twins == WALL))], axis=0))
