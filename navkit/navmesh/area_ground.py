"""A mesh with areas: its chart of them, and the mesh that is left without those forbidden."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.navmesh.charts import Chart
from navkit.navmesh.fencing import MeshFencing, borders_of, read_built_in
from navkit.navmesh.ground import MeshGround
from navkit.navmesh.mason import MeshMason, within
from navkit.navmesh.outline import Outline, walls_of
from navkit.navmesh.triangles import Triangles
from navkit.navmesh.triangulate import NoGroundError, triangulate
from navkit.space.annexes import Annex, Fence, split_fence
from navkit.space.areas import Area, area_bounds, area_numbers, key_of
from navkit.space.footprints import Placement, contour_of
from navkit.space.imprints import Imprints
from navkit.space.records import NOWHERE, OBSTRUCTED

# An annex with more areas to lay than this is built anew.
MOST_AREAS_LAID = 8


class AreaGround(MeshGround):
    """Adds what takes shapely and a triangulation."""

    def chart(self, surveyed: Sequence[Area]) -> Chart:
        return Chart(self, self._imprint, surveyed)

    def _imprint(self, imprints: Imprints, area: Area) -> None:
        imprints.put(key_of(area), OBSTRUCTED, contour_of(borders_of(area)))

    def without(self, fence: Fence, shapes: Any, saved: Any) -> Annex:
        """The areas that guide searches are cut out of its floor, and the others laid on that."""
        imprints, placements, last_surveyed = shapes
        built_in = tuple(entry for entry in fence if entry[0].id <= last_surveyed)
        built_in = built_in if saved is None else read_built_in(saved, fence)
        floor = self._floor_without(built_in) if any(flag for _, flag in built_in) else None
        ground, built_in = (self._part(self.floor), ()) if floor is None else (floor, built_in)
        hire = functools.partial(ground.new_mason, whole=self)
        annex = Annex(ground, built_in, MeshFencing(self, (imprints, placements), built_in, hire))
        if saved is None and floor is None and len(fence) <= MOST_AREAS_LAID:
            annex.mason.mender.copy(self)
            for count, (area, _) in enumerate(fence, 1):
                annex.refence(fence[:count], area_bounds(area) or self.floor_bounds)
            return annex
        annex.take_up(fence, self.floor_bounds)
        if saved is not None:
            annex.mason.reinstate(saved)
        elif fence != built_in or any(placement.enabled for placement in placements.values()):
            annex.mason.rebuild()
        return annex

    def new_mason(
        self, imprints: Imprints, placements: Mapping[int, Placement], whole: "AreaGround"
    ) -> MeshMason:
        return MeshMason(self, imprints, placements, whole)

    def _floor_without(self, fence: Fence) -> "AreaGround | None":
        """None if nothing is left of it."""
        areas, is_forbidden = split_fence(fence)
        walls = walls_of(self.floor)

        def is_ground(points: FloatArray) -> BoolArray:
            is_open = ~is_forbidden[area_numbers(areas, points)]
            return np.asarray(is_open & (self.floor_faces_at(points) != NOWHERE))

        borders = np.concatenate([borders_of(area) for area in areas])
        bounds = (*walls.min(axis=(0, 1)), *walls.max(axis=(0, 1)))
        try:
            return self._part(triangulate(Outline(within(bounds, borders), is_ground, walls)))
        except NoGroundError:
            return None

    def _part(self, mesh: Triangles) -> "AreaGround":
        return AreaGround(mesh, self)
