"""A mesh with areas: its chart of them, and the mesh that is left without those forbidden."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.map.areas import Area, area_bounds, area_numbers, key_of
from navkit.map.derived_meshes import DerivedMesh, ExcludedAreas, split_excluded
from navkit.map.edit.footprints import Placement, contour_of
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import NOWHERE, OBSTACLE
from navkit.navmesh.areas.area_cache import MeshAreaCache
from navkit.navmesh.areas.exclusion import MeshExclusion, borders_of, read_built_in
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import Outline, walls_of
from navkit.navmesh.building.triangulate import NoGroundError, triangulate
from navkit.navmesh.edit.patcher import MeshPatcher, clip_to_map
from navkit.navmesh.triangles import TriangleMesh

# An annex with more areas to lay than this is built anew.
MAX_AREAS_PATCHED = 8


class AreaMeshBackend(MeshBackend):
    """Adds what takes shapely and a triangulation."""

    def area_cache(self, surveyed: Sequence[Area]) -> MeshAreaCache:
        return MeshAreaCache(self, self._imprint, surveyed)

    def _imprint(self, shape_index: ShapeIndex, area: Area) -> None:
        shape_index.put(key_of(area), OBSTACLE, contour_of(borders_of(area)))

    def without(self, excluded: ExcludedAreas, shapes: Any, saved: Any) -> DerivedMesh:
        """The areas that guide searches are cut out of its floor, and the others laid on that."""
        shape_index, placements, last_surveyed = shapes
        built_in = tuple(entry for entry in excluded if entry[0].id <= last_surveyed)
        built_in = built_in if saved is None else read_built_in(saved, excluded)
        floor = self._base_without(built_in) if any(flag for _, flag in built_in) else None
        backend, built_in = (self._part(self.base_mesh), ()) if floor is None else (floor, built_in)
        make_patcher = functools.partial(backend.new_patcher, whole=self)
        derived = DerivedMesh(
            backend,
            built_in,
            MeshExclusion(self, (shape_index, placements), built_in, make_patcher),
        )
        if saved is None and floor is None and len(excluded) <= MAX_AREAS_PATCHED:
            derived.patcher.retriangulator.copy(self)
            for count, (area, _) in enumerate(excluded, 1):
                derived.change_excluded(excluded[:count], area_bounds(area) or self.base_bounds)
            return derived
        derived.set_excluded(excluded, self.base_bounds)
        if saved is not None:
            derived.patcher.reinstate(saved)
        elif excluded != built_in or any(placement.enabled for placement in placements.values()):
            derived.patcher.rebuild()
        return derived

    def new_patcher(
        self, shape_index: ShapeIndex, placements: Mapping[int, Placement], whole: "AreaMeshBackend"
    ) -> MeshPatcher:
        return MeshPatcher(self, shape_index, placements, whole)

    def _base_without(self, excluded: ExcludedAreas) -> "AreaMeshBackend | None":
        """None if nothing is left of it."""
        areas, is_forbidden = split_excluded(excluded)
        walls = walls_of(self.base_mesh)

        def is_ground(points: FloatArray) -> BoolArray:
            is_open = ~is_forbidden[area_numbers(areas, points)]
            return np.asarray(is_open & (self.base_faces_at(points) != NOWHERE))

        borders = np.concatenate([borders_of(area) for area in areas])
        bounds = (*walls.min(axis=(0, 1)), *walls.max(axis=(0, 1)))
        try:
            return self._part(triangulate(Outline(clip_to_map(bounds, borders), is_ground, walls)))
        except NoGroundError:
            return None

    def _part(self, mesh: TriangleMesh) -> "AreaMeshBackend":
        return AreaMeshBackend(mesh, self)
