"""Cuts a mesh's faces along the borders of its areas."""

from collections.abc import Sequence

import numpy as np
import shapely

from navkit._kernels import Ground, MeshGround, Overlay, Triangles
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.shapes import segments_of
from navkit.navmesh.outline import Outline
from navkit.navmesh.records import WALL
from navkit.navmesh.triangulate import (
    NoGroundError,
    Tiling,
    join_crossings,
    tile_soundly,
    triangulate,
    twins_among,
)
from navkit.space.areas import Area, area_numbers
from navkit.space.records import NOWHERE


class AreaGround(MeshGround):
    """Adds what takes shapely and a triangulation."""

    def __init__(
        self, mesh: Triangles, whole: Ground | None = None, landmarks: object = None
    ) -> None:
        super().__init__(mesh, whole, landmarks)
        self._mesh = mesh

    def without(self, areas: Sequence[Area], is_forbidden: BoolArray) -> Ground:
        edges, twins = self._edges()
        walls = edges[twins == WALL]
        if len(walls) == 0:
            return Ground(self._mesh.precision, self)

        def is_ground(points: FloatArray) -> BoolArray:
            is_open = ~is_forbidden[area_numbers(areas, points)]
            return np.asarray(is_open & (self.faces_at(points) != NOWHERE))

        # Only areas that come later can leave part of a forbidden one open.
        borders = _borders(areas[int(np.argmax(is_forbidden)) - 1 :], walls)
        try:
            return self._part(triangulate(Outline(borders, is_ground, walls)))
        except NoGroundError:
            return Ground(self._mesh.precision, self)

    def _part(self, mesh: Triangles) -> Ground:
        return AreaGround(mesh, self)

    def chart(self, areas: Sequence[Area]) -> Overlay | None:
        if len(self._edges()[0]) == 0:
            return None
        overlay = self._overlay(areas)
        rates = np.array([1.0, *(area.cost for area in areas)])
        self.measure(overlay, np.where(np.isinf(rates), 1, rates))
        return overlay

    def _overlay(self, areas: Sequence[Area]) -> Overlay:
        edges, twins = self._edges()
        edges = edges[twins < np.arange(len(twins))]
        tiling = tile_together(edges, _borders(areas, edges), self._mesh.precision)
        pieces, middles = tiling.pieces()
        bases = self.faces_at(middles)[pieces]
        kept = np.argsort(bases, kind="stable")[np.count_nonzero(bases == NOWHERE) :]
        faces, twins = tiling.faces[kept], twins_among(tiling.twins, kept)
        numbers = area_numbers(areas, middles)[pieces[kept]]
        return Overlay(self._mesh, tiling.points, faces, twins, bases[kept], numbers)

    def _edges(self) -> tuple[FloatArray, IntArray]:
        points, starts, twins = self._mesh.tables()
        ends = np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
        return points[np.column_stack([starts, ends])], twins


def _borders(areas: Sequence[Area], walls: FloatArray) -> FloatArray:
    """Cut off a little beyond the walls, since the tolerance suits only the map's own extent."""
    low, high = walls.min(axis=(0, 1)), walls.max(axis=(0, 1))
    margin = (high - low).max() / 8
    frame = shapely.box(*(low - margin), *(high + margin))
    outlines = shapely.intersection(shapely.boundary([area.shape for area in areas]), frame)
    return segments_of(shapely.get_parts(outlines))


def tile_together(edges: FloatArray, borders: FloatArray, tolerance: float) -> Tiling:
    if len(borders) == 0:
        return tile_soundly(edges, tolerance)
    tree = shapely.STRtree(np.asarray(shapely.linestrings(edges)))
    lines = np.asarray(shapely.linestrings(borders))
    is_met = np.zeros(len(edges), bool)
    is_met[tree.query(lines, predicate="dwithin", distance=8 * tolerance)[1]] = True
    joined = join_crossings(np.concatenate([edges[is_met], borders]), tolerance)
    return tile_soundly(np.concatenate([edges[~is_met], joined]), tolerance)
