"""The `Backend` of a filter that forbids areas. It shares all of the map's own but its searches."""

from typing import Any

import cython

from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.native import Bool, Readable, f64, kernel
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.filtered import FilteredNearest, FilteredRegions, FilteredWallQuery
from navkit.navmesh.areas.piece_meshes import PieceMeshes, PricedPieces
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.search.nearest import NearestByWalking
from navkit.navmesh.search.router import MeshRouter


@kernel
class FilteredBackend(MeshBackend):
    """Its cells are the mesh's own faces, of which the forbidden parts are off the ground."""

    meshes: Readable[PieceMeshes]
    __weakref__: Any

    def __init__(self, whole: MeshBackend, meshes: PieceMeshes) -> None:
        self.mesh, self.base_mesh, self.tree = whole.mesh, whole.base_mesh, whole.tree
        self.landmarks, self.base_landmarks = whole.landmarks, whole.base_landmarks
        self.forest, self.changes, self.meshes = whole.forest, whole.changes, meshes
        Backend.__init__(self, whole.tolerance, whole)

    @kernel(gil=True)
    def new_wall_query(self) -> WallQuery:
        return FilteredWallQuery(self.meshes.narrow)

    @kernel(gil=True)
    def new_search(self) -> PathSearch:
        wall_query = FilteredWallQuery(self.meshes.narrow)
        regions = FilteredRegions(self.mesh, self.forest, self.landmarks, self.changes)
        router = MeshRouter(wall_query, self.landmarks, regions)
        regions.whole = MeshRegions(self.mesh, self.forest, self.landmarks, self.changes)
        regions.meshes = router.allowed = self.meshes
        by_walking = NearestByWalking(self.meshes.narrow, ClearPointFinder(wall_query.inner))
        return PathSearch(
            wall_query, regions, by_walking, FilteredNearest(regions, wall_query), router
        )


def new_pieces(backend: MeshBackend, areas: BorderIndex, forbidding: Rates | None) -> PieceMeshes:
    return PieceMeshes(PieceMesh(backend.mesh, backend.tree, backend.changes, areas, forbidding))


@kernel(gil=True)
def pieces_for(query_filter: QueryFilter, radius: f64) -> PieceMesh:
    """The pieces that a body walks on under a mesh's filter, or None if it can ignore areas."""
    if query_filter.area_cache is not None:
        return cython.cast(PricedPieces, query_filter.area_cache).meshes.for_radius(radius)
    if isinstance(query_filter.backend, FilteredBackend):
        return cython.cast(FilteredBackend, query_filter.backend).meshes.for_radius(radius)
    return cython.cast(PieceMesh, None)


@kernel(public=True)
def wants_guide(query_filter: QueryFilter) -> Bool:
    """Whether a mesh's filter would search faster with a guide of its own."""
    priced: PricedPieces = query_filter.area_cache
    return priced is not None and priced.rates.wants_guide


def private_filter(shared: QueryFilter) -> QueryFilter:
    """A mesh's filter again, with pieces of its own."""
    backend, priced = shared.backend, shared.area_cache
    if isinstance(backend, FilteredBackend):
        meshes = backend.meshes.empty_copy()
        backend = FilteredBackend(cython.cast(MeshBackend, backend.own()), meshes)
    elif priced is not None:
        meshes = priced.meshes.empty_copy()
    else:
        return shared
    private = QueryFilter(backend, priced and PricedPieces(meshes, priced.rates), [shared.least])
    private.costs = shared.costs
    return private
