"""A mesh with areas: its chart of them, and the mesh that is left without those forbidden."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from navkit._kernels import Ground, Imprints, MeshGround, Triangles
from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.shapes import segments_of
from navkit.navmesh.charts import Chart
from navkit.navmesh.mason import MeshMason, within
from navkit.navmesh.outline import Outline, walls_of
from navkit.navmesh.triangulate import NoGroundError, triangulate
from navkit.space.annexes import Annex, Fence, split_fence
from navkit.space.areas import Area, area_numbers
from navkit.space.footprints import contour_of
from navkit.space.records import NOWHERE, OBSTRUCTED


class AreaGround(MeshGround):
    """Adds what takes shapely and a triangulation."""

    def __init__(
        self, mesh: Triangles, whole: Ground | None = None, landmarks: object = None
    ) -> None:
        super().__init__(mesh, whole, landmarks)
        self._mesh = mesh

    def chart(self, surveyed: Sequence[Area]) -> Chart:
        return Chart(self, self._imprint, surveyed)

    def _imprint(self, imprints: Imprints, area: Area) -> None:
        imprints.put(area.id, OBSTRUCTED, contour_of(borders_of(area)))

    def without(self, fence: Fence, shapes: Any, saved: Any) -> Annex:
        """Added ground would cover forbidden areas, so with any, it cannot follow edits."""
        imprints, placements = shapes
        if imprints.paved_bounds is not None:
            return Annex(self._fenced(fence, False))
        ground = self._fenced(fence, True)
        if not isinstance(ground, AreaGround):
            return Annex(ground)
        annex = Annex(ground, lambda: MeshMason(ground, imprints, placements))
        if saved is not None:
            annex.patcher.reinstate(saved)
        elif any(placement.enabled for placement in placements.values()):
            annex.patcher.rebuild()
        return annex

    def _fenced(self, fence: Fence, is_floor: bool) -> Ground:
        areas, is_forbidden = split_fence(fence)
        walls = walls_of(self.floor if is_floor else self._mesh)
        if len(walls) == 0:
            return Ground(self.precision, self)

        def is_ground(points: FloatArray) -> BoolArray:
            is_open = ~is_forbidden[area_numbers(areas, points)]
            return np.asarray(is_open & (self.faces_at(points, is_floor) != NOWHERE))

        borders = np.concatenate([borders_of(area) for area in areas])
        bounds = (*walls.min(axis=(0, 1)), *walls.max(axis=(0, 1)))
        try:
            return self._part(triangulate(Outline(within(bounds, borders), is_ground, walls)))
        except NoGroundError:
            return Ground(self.precision, self)

    def _part(self, mesh: Triangles) -> Ground:
        return AreaGround(mesh, self)


def borders_of(area: Area) -> FloatArray:
    return segments_of(shapely.get_rings(shapely.get_parts(area.shape)))
