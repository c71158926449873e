"""A mesh with heights behind the interface that queries and steering use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.axes import lifted
from navkit.geometry.floors import Floors
from navkit.geometry.overlaps import level_crossings
from navkit.geometry.prisms import Heights, height_band
from navkit.geometry.shapes import segments_of
from navkit.navmesh.area_ground import AreaGround
from navkit.navmesh.fencing import borders_of
from navkit.navmesh.mason import MeshMason, within
from navkit.navmesh.surfaces.building import Patchwork, mesh_of
from navkit.navmesh.surfaces.cutting import Pieces, cut
from navkit.navmesh.surfaces.mason import StackedMason
from navkit.navmesh.surfaces.relief import Altimeter, Relief, lay_on
from navkit.navmesh.triangles import Triangles
from navkit.space.annexes import Fence, split_fence
from navkit.space.areas import Area, key_of
from navkit.space.footprints import Placement, contour_of
from navkit.space.ground import Ground
from navkit.space.imprints import Imprints
from navkit.space.records import OBSTRUCTED

Prism = tuple[shapely.Geometry, Heights]
POINTS_ON_A_CONTOUR = 9


class SurfaceGround(AreaGround):
    """One floor is cut as a flat map is."""

    def __init__(
        self, mesh: Triangles, relief: Relief, whole: Ground | None = None, landmarks: object = None
    ) -> None:
        super().__init__(mesh, whole, landmarks)
        self._relief = relief

    def heights(
        self, points: FloatArray, faces: IntArray, mesh: Triangles | None = None
    ) -> FloatArray:
        return np.asarray(Altimeter(self._relief).heights(mesh or self.mesh, points, faces))

    def lift(self, points: FloatArray, faces: IntArray) -> FloatArray:
        """Points of those faces, in the game's axes."""
        return lifted(points, self.heights(points, faces), self.up)

    def rim_in_space(self, rim: FloatArray, prism: Prism) -> FloatArray:
        """Points round a shape's plan, on each floor that it covers."""
        return self.on_every_floor(rim)

    def on_every_floor(self, points: FloatArray) -> FloatArray:
        """From points of the plan to points in the game's axes."""
        rows, heights = Altimeter(self._relief).floors_at(points)
        return np.unique(lifted(points[rows], heights, self.up), axis=0)

    def _part(self, mesh: Triangles) -> AreaGround:
        lay_on(mesh, self._relief, None)
        return SurfaceGround(mesh, self._relief, self)


class StackedGround(SurfaceGround):
    """Its floors overlap in plan."""

    def __init__(
        self,
        mesh: Triangles,
        relief: Relief,
        floors: Floors,
        whole: Ground | None = None,
        landmarks: object = None,
    ) -> None:
        super().__init__(mesh, relief, whole, landmarks)
        self.floors = floors
        self.is_stacked, self.floor_reach = True, relief.reach

    def new_mason(
        self, imprints: Imprints, placements: Mapping[int, Placement], whole: Any
    ) -> MeshMason:
        return StackedMason(self, imprints, placements, whole)

    def _floor_without(self, fence: Fence) -> AreaGround | None:
        areas, is_forbidden = split_fence(fence)
        pieces, heights, numbers = self.divide(self.floor, _prisms(areas))
        kept = np.flatnonzero(~is_forbidden[numbers])
        if len(kept) == 0:
            return None
        return self._part(self.join(Patchwork(pieces.corners, pieces.twins, heights).only(kept)))

    def _part(self, mesh: Triangles) -> AreaGround:
        return StackedGround(mesh, self._relief, self.floors, self)

    def _imprint(self, imprints: Imprints, area: Area) -> None:
        contour = contour_of(borders_of(area), self.contours((area.shape, area.heights)))
        band = height_band(area.heights, self.floor_reach)
        imprints.put(key_of(area), OBSTRUCTED, contour, (0, 0), band)

    def rim_in_space(self, rim: FloatArray, prism: Prism) -> FloatArray:
        lines = self.contours(prism)
        stops = np.linspace(lines[:, 0], lines[:, 1], POINTS_ON_A_CONTOUR).reshape(-1, 2)
        points = super().rim_in_space(
            np.vstack([rim, stops[shapely.intersects_xy(prism[0], *stops.T)]]), prism
        )
        low, high = height_band(prism[1], self.floor_reach + self.floors.slack)
        return np.asarray(points[(low <= points[:, self.up]) & (points[:, self.up] <= high)])

    def lay(self, mesh: Triangles, anchors: IntArray) -> None:
        lay_on(mesh, self._relief, anchors)

    def join(self, patchwork: Patchwork) -> Triangles:
        return mesh_of(patchwork, self._relief, self.precision, True)

    def divide(
        self, mesh: Triangles, prisms: Sequence[Prism]
    ) -> tuple[Pieces, FloatArray, IntArray]:
        """The pieces, their heights, and the last prism over each, counted from 1; or 0."""
        pieces = cut(mesh, np.concatenate([np.empty((0, 2, 2)), *map(self._lines_of, prisms)]))
        altimeter = Altimeter(self._relief)
        levels = altimeter.heights(mesh, pieces.witnesses, pieces.bases)
        shapes = np.array([shape for shape, _ in prisms], dtype=object)
        tree = shapely.STRtree(np.asarray(shapely.points(pieces.witnesses)))
        owners, covered = tree.query(shapes, predicate="intersects")
        is_within = self.are_within(prisms, owners, levels[covered])
        is_within &= shapely.get_dimensions(shapes)[owners] == 2
        numbers = np.zeros(len(levels), np.int32)
        np.maximum.at(numbers, covered[is_within], owners[is_within] + 1)
        return pieces, altimeter.heights(mesh, pieces.corners.mean(axis=1), pieces.bases), numbers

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
        borders = within(self.floor_bounds, segments_of(shapely.get_parts(outline)))
        return np.concatenate([borders, self.contours(prism)])


def _prisms(areas: Sequence[Area]) -> list[Prism]:
    return [(area.shape, area.heights) for area in areas]
