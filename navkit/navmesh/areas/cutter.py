"""Cuts a mesh along shapes and areas, which is done one way in the plane and another on floors."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.shapes.reading import segments_of
from navkit.map.areas import Area, area_numbers, key_of
from navkit.map.derived_meshes import ExcludedAreas, split_excluded
from navkit.map.edit.footprints import Placement, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import NOWHERE, OBSTACLE
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import Outline, walls_of
from navkit.navmesh.building.triangulate import NoGroundError, triangulate
from navkit.navmesh.edit.patcher import MeshPatcher, clip_to_map
from navkit.navmesh.triangles import TriangleMesh


class Cutter(Protocol):
    """The operations on shapes that depend on whether a mesh's floors overlap."""

    def index_area(self, shape_index: ShapeIndex, area: Area) -> None:
        """Put the lines that an overlay must split faces along into its index."""

    def cut_out(self, whole: MeshBackend, excluded: ExcludedAreas) -> TriangleMesh | None:
        """The base mesh without the forbidden areas, or None if nothing is left of it."""

    def new_patcher(
        self,
        backend: MeshBackend,
        shape_index: ShapeIndex,
        placements: Mapping[int, Placement],
        whole: MeshBackend,
    ) -> MeshPatcher:
        """The patcher of `backend`, which is the map's own (`whole`) or derived from that."""


class FlatCutter:
    """The `Cutter` of a mesh whose faces do not overlap in the plan, even if they have heights."""

    def index_area(self, shape_index: ShapeIndex, area: Area) -> None:
        shape_index.put(key_of(area), OBSTACLE, contour_of(borders_of(area)))

    def cut_out(self, whole: MeshBackend, excluded: ExcludedAreas) -> TriangleMesh | None:
        areas, is_forbidden = split_excluded(excluded)
        walls = walls_of(whole.base_mesh)

        def is_ground(points: FloatArray) -> BoolArray:
            is_open = ~is_forbidden[area_numbers(areas, points)]
            return np.asarray(is_open & (whole.base_faces_at(points) != NOWHERE))

        borders = np.concatenate([borders_of(area) for area in areas])
        bounds = (*walls.min(axis=(0, 1)), *walls.max(axis=(0, 1)))
        try:
            return triangulate(Outline(clip_to_map(bounds, borders), is_ground, walls))
        except NoGroundError:
            return None

    def new_patcher(
        self,
        backend: MeshBackend,
        shape_index: ShapeIndex,
        placements: Mapping[int, Placement],
        whole: MeshBackend,
    ) -> MeshPatcher:
        return MeshPatcher(backend, shape_index, placements, whole)


def borders_of(area: Area) -> FloatArray:
    """The (n, 2, 2) segments that bound an area."""
    return segments_of(shapely.get_rings(shapely.get_parts(area.shape)))
