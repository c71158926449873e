"""A mesh's query filters: an overlay for the areas that cost, and a mesh without the forbidden."""

import math

from navkit.geometry.arguments import AreaCosts
from navkit.map.areas import area_bounds
from navkit.map.backend import Backend, QueryFilter
from navkit.map.derived_meshes import Costs, DerivedMesh, ExcludedAreas
from navkit.map.saving.archive import Document
from navkit.map.terrain import AreaCache, Terrain
from navkit.navmesh.areas.area_cache import MeshAreaCache
from navkit.navmesh.areas.cutter import Cutter
from navkit.navmesh.areas.exclusion import MeshExclusion, read_built_in
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.patcher import MeshPatcher

FACES_PER_PART = 48  # of a large area, if the faces were spread evenly
# A derived mesh with more areas than this to lay is built anew, and not patched for each.
MAX_AREAS_PATCHED = 8


class MeshTerrain(Terrain):
    """The terrain of a mesh. Its `cutter` does whatever depends on whether floors overlap."""

    backend: MeshBackend

    def __init__(self, backend: MeshBackend, cutter: Cutter) -> None:
        super().__init__(backend, backend.base_bounds)
        self._cutter = cutter

    def new_patcher(self) -> MeshPatcher:
        return self._cutter.new_patcher(self.backend, self.shape_index, self.laid, self.backend)

    def part_side(self) -> float:
        left, top, right, bottom = self.bounds
        share = FACES_PER_PART / max(self.backend.base_face_count, 1)
        return math.sqrt((right - left) * (bottom - top) * share) if share < 1 / 4 else math.inf

    def backend_for(self, costs: AreaCosts | None, is_wide: bool) -> Backend:
        return self._backend_left_by(self._rates(self.checked(costs)))

    def _backend_left_by(self, rates: list[float]) -> MeshBackend:
        excluded = self._excluded(rates)
        backend = self._derived_mesh(excluded).backend if excluded else self.backend
        assert isinstance(backend, MeshBackend)
        return backend

    def _new_query_filter(self, overrides: Costs) -> QueryFilter:
        rates = self._rates(overrides)
        backend = self._backend_left_by(rates)
        # The forbidden areas are gone from that backend.
        rates = self._overlay_rates([1.0 if rate == math.inf else rate for rate in rates])
        if set(rates) == {1}:
            return QueryFilter(backend, None, rates)
        if backend not in self._area_caches:
            self._area_caches[backend] = self._new_area_cache(backend)
        return QueryFilter(backend, self._area_caches[backend].follow(self.frozen_areas), rates)

    def _overlay_rates(self, rates: list[float]) -> list[float]:
        """The rates of what an area cache lays on the mesh, from those of the map's areas."""
        return rates

    def _new_area_cache(self, backend: MeshBackend) -> AreaCache:
        return MeshAreaCache(backend, self._cutter, self.areas[: self.guiding_count])

    def new_derived_mesh(self, excluded: ExcludedAreas, saved: Document | None) -> DerivedMesh:
        """Cut the guiding areas out of the base mesh, and lay the others on that as shapes."""
        whole = self.backend
        built_in = self._guiding(excluded) if saved is None else read_built_in(saved, excluded)
        forbids_any = any(is_forbidden for _, is_forbidden in built_in)
        base = self._cutter.cut_out(whole, built_in) if forbids_any else None
        if base is None:
            built_in = ()
        backend = whole.derive(whole.base_mesh if base is None else base)
        exclusion = MeshExclusion(
            backend, whole, self._cutter, self.shape_index, self.laid, built_in
        )
        derived = DerivedMesh(backend, built_in, exclusion)
        if saved is None and base is None and len(excluded) <= MAX_AREAS_PATCHED:
            exclusion.patcher.retriangulator.copy(whole)
            for count, (area, _) in enumerate(excluded, 1):
                derived.change_excluded(excluded[:count], area_bounds(area) or self.bounds)
            return derived
        derived.set_excluded(excluded, self.bounds)
        if saved is not None:
            exclusion.patcher.reinstate(saved)
        elif excluded != built_in or any(placement.enabled for placement in self.laid.values()):
            exclusion.patcher.rebuild()
        return derived

    def _guiding(self, excluded: ExcludedAreas) -> ExcludedAreas:
        last_id = self.areas[self.guiding_count - 1].id if self.guiding_count else 0
        return tuple((area, flag) for area, flag in excluded if area.id <= last_id)
