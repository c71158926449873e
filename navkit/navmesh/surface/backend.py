"""The backend of a 3D mesh, which adds heights to the points that flow fields and drawings use."""

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.axes import with_heights
from navkit.geometry.shapes.prisms import height_band
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.surface.stacked import Prism, StackedCutter
from navkit.navmesh.triangles import DetailMesh, TriangleMesh
from navkit.search.landmarks import Landmarks

POINTS_ON_A_CONTOUR = 9


class SurfaceBackend(MeshBackend):
    """A mesh backend that can give points their heights. `stacked` is None if no floors overlap."""

    def __init__(
        self,
        mesh: TriangleMesh,
        detail: DetailMesh,
        stacked: StackedCutter | None,
        landmarks: Landmarks | None = None,
    ) -> None:
        super().__init__(mesh, landmarks)
        self._detail, self._stacked = detail, stacked
        self.is_stacked, self.floor_reach = stacked is not None, detail.reach

    def heights(self, points: FloatArray, faces: IntArray) -> FloatArray:
        """The height of each point of the plan, on its face."""
        return np.asarray(HeightQuery(self._detail).heights(self.mesh, points, faces))

    def lift(self, points: FloatArray, faces: IntArray) -> FloatArray:
        """Points of the plan on those faces, as 3D points in the game's axes."""
        return with_heights(points, self.heights(points, faces), self.up)

    def outline_points_3d(self, rim: FloatArray, prism: Prism) -> FloatArray:
        """Points round a shape's plan, on each floor that it covers."""
        if self._stacked is None:
            return self.on_every_floor(rim)
        shape, heights = prism
        lines = self._stacked.contours(prism)
        samples = np.linspace(lines[:, 0], lines[:, 1], POINTS_ON_A_CONTOUR).reshape(-1, 2)
        inside = samples[shapely.intersects_xy(shape, *samples.T)]
        points = self.on_every_floor(np.vstack([rim, inside]))
        low, high = height_band(heights, self.floor_reach + self._stacked.floors.slack)
        return np.asarray(points[(low <= points[:, self.up]) & (points[:, self.up] <= high)])

    def on_every_floor(self, points: FloatArray) -> FloatArray:
        """A 3D point for each floor over each point of the plan, in the game's axes."""
        rows, heights = HeightQuery(self._detail).floors_at(points)
        return np.unique(with_heights(points[rows], heights, self.up), axis=0)
