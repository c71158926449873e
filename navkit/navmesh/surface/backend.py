"""A mesh with heights behind the interface that queries and steering use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.axes import with_heights
from navkit.geometry.shapes.prisms import Heights, height_band
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.soup.floors import Floors
from navkit.geometry.soup.planes import level_crossings
from navkit.map.areas import Area, key_of
from navkit.map.backend import Backend
from navkit.map.derived_meshes import ExcludedAreas, split_excluded
from navkit.map.edit.footprints import Placement, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import OBSTACLE
from navkit.navmesh.areas.backend import AreaMeshBackend
from navkit.navmesh.areas.exclusion import borders_of
from navkit.navmesh.edit.patcher import MeshPatcher, clip_to_map
from navkit.navmesh.surface.building import FaceSoup, build_surface_mesh
from navkit.navmesh.surface.cutting import CutFaces, cut
from navkit.navmesh.surface.height_query import HeightQuery, attach_detail
from navkit.navmesh.surface.patcher import StackedPatcher
from navkit.navmesh.triangles import DetailMesh, TriangleMesh

Prism = tuple[shapely.Geometry, Heights]
POINTS_ON_A_CONTOUR = 9


class SurfaceBackend(AreaMeshBackend):
    """One floor is cut as a flat map is."""

    def __init__(
        self,
        mesh: TriangleMesh,
        detail: DetailMesh,
        whole: Backend | None = None,
        landmarks: object = None,
    ) -> None:
        super().__init__(mesh, whole, landmarks)
        self._detail = detail

    def heights(
        self, points: FloatArray, faces: IntArray, mesh: TriangleMesh | None = None
    ) -> FloatArray:
        return np.asarray(HeightQuery(self._detail).heights(mesh or self.mesh, points, faces))

    def lift(self, points: FloatArray, faces: IntArray) -> FloatArray:
        """Points of those faces, in the game's axes."""
        return with_heights(points, self.heights(points, faces), self.up)

    def outline_points_3d(self, rim: FloatArray, prism: Prism) -> FloatArray:
        """Points round a shape's plan, on each floor that it covers."""
        return self.on_every_floor(rim)

    def on_every_floor(self, points: FloatArray) -> FloatArray:
        """From points of the plan to points in the game's axes."""
        rows, heights = HeightQuery(self._detail).floors_at(points)
        return np.unique(with_heights(points[rows], heights, self.up), axis=0)

    def _part(self, mesh: TriangleMesh) -> AreaMeshBackend:
        attach_detail(mesh, self._detail, None)
        return SurfaceBackend(mesh, self._detail, self)


class StackedBackend(SurfaceBackend):
    """Its floors overlap in plan."""

    def __init__(
        self,
        mesh: TriangleMesh,
        detail: DetailMesh,
        floors: Floors,
        whole: Backend | None = None,
        landmarks: object = None,
    ) -> None:
        super().__init__(mesh, detail, whole, landmarks)
        self.floors = floors
        self.is_stacked, self.floor_reach = True, detail.reach

    def new_patcher(
        self, shape_index: ShapeIndex, placements: Mapping[int, Placement], whole: Any
    ) -> MeshPatcher:
        return StackedPatcher(self, shape_index, placements, whole)

    def _base_without(self, excluded: ExcludedAreas) -> AreaMeshBackend | None:
        areas, is_forbidden = split_excluded(excluded)
        pieces, heights, numbers = self.divide(self.base_mesh, _prisms(areas))
        kept = np.flatnonzero(~is_forbidden[numbers])
        if len(kept) == 0:
            return None
        return self._part(self.join(FaceSoup(pieces.corners, pieces.twins, heights).only(kept)))

    def _part(self, mesh: TriangleMesh) -> AreaMeshBackend:
        return StackedBackend(mesh, self._detail, self.floors, self)

    def _imprint(self, shape_index: ShapeIndex, area: Area) -> None:
        contour = contour_of(borders_of(area), self.contours((area.shape, area.heights)))
        band = height_band(area.heights, self.floor_reach)
        shape_index.put(key_of(area), OBSTACLE, contour, (0, 0), band)

    def outline_points_3d(self, rim: FloatArray, prism: Prism) -> FloatArray:
        lines = self.contours(prism)
        stops = np.linspace(lines[:, 0], lines[:, 1], POINTS_ON_A_CONTOUR).reshape(-1, 2)
        points = super().outline_points_3d(
            np.vstack([rim, stops[shapely.intersects_xy(prism[0], *stops.T)]]), prism
        )
        low, high = height_band(prism[1], self.floor_reach + self.floors.slack)
        return np.asarray(points[(low <= points[:, self.up]) & (points[:, self.up] <= high)])

    def lay(self, mesh: TriangleMesh, anchors: IntArray) -> None:
        attach_detail(mesh, self._detail, anchors)

    def join(self, soup: FaceSoup) -> TriangleMesh:
        return build_surface_mesh(soup, self._detail, self.precision, True)

    def divide(
        self, mesh: TriangleMesh, prisms: Sequence[Prism]
    ) -> tuple[CutFaces, FloatArray, IntArray]:
        """The pieces, their heights, and the last prism over each, counted from 1; or 0."""
        pieces = cut(mesh, np.concatenate([np.empty((0, 2, 2)), *map(self._lines_of, prisms)]))
        height_query = HeightQuery(self._detail)
        levels = height_query.heights(mesh, pieces.sample_points, pieces.source_faces)
        shapes = np.array([shape for shape, _ in prisms], dtype=object)
        tree = shapely.STRtree(np.asarray(shapely.points(pieces.sample_points)))
        owners, covered = tree.query(shapes, predicate="intersects")
        is_within = self.are_within(prisms, owners, levels[covered])
        is_within &= shapely.get_dimensions(shapes)[owners] == 2
        numbers = np.zeros(len(levels), np.int32)
        np.maximum.at(numbers, covered[is_within], owners[is_within] + 1)
        return (
            pieces,
            height_query.heights(mesh, pieces.corners.mean(axis=1), pieces.source_faces),
            numbers,
        )

    def are_within(
        self, prisms: Sequence[Prism], owners: IntArray, levels: FloatArray
    ) -> BoolArray:
        bands = np.reshape(
            [height_band(heights, self.floor_reach) for _, heights in prisms], (-1, 2)
        )
        return np.asarray((bands[owners, 0] < levels) & (levels <= bands[owners, 1]))

    def contours(self, prism: Prism) -> FloatArray:
        """Where slopes leave it through its top or bottom."""
        shape, heights = prism
        corners, (low, high) = self.floors.corners, np.reshape(shapely.bounds(shape), (2, 2))
        is_near = (corners[..., :2].max(axis=1) >= low) & (corners[..., :2].min(axis=1) <= high)
        near = corners[is_near.all(axis=1)]
        return np.concatenate(
            [level_crossings(near, level) for level in height_band(heights, self.floor_reach)]
        )

    def _lines_of(self, prism: Prism) -> FloatArray:
        shape = prism[0]
        outline = shapely.boundary(shape) if shapely.get_dimensions(shape) == 2 else shape
        borders = clip_to_map(self.base_bounds, segments_of(shapely.get_parts(outline)))
        return np.concatenate([borders, self.contours(prism)])


def _prisms(areas: Sequence[Area]) -> list[Prism]:
    return [(area.shape, area.heights) for area in areas]
