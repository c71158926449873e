"""The `Backend` of a mesh, through which queries and agents use it.

`MeshBackend.new_search` shows which class plays each part of a path search.
"""

from __future__ import annotations

import cython

from navkit.errors import InputError
from navkit.geometry.scalars import as_choice
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.geometry.vectors import distance
from navkit.map.backend import Backend, Precomputation, QueryFilter
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.link_scout import LinkScout
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.query.ray_caster import RayCaster
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, SearchOptions
from navkit.native import Readable, kernel
from navkit.navmesh.building.dead_ends import DeadEnds
from navkit.navmesh.building.landmarks import place_landmarks
from navkit.navmesh.connectivity import MeshRegions, RegionForest
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.ray_caster import MeshRayCaster
from navkit.navmesh.records import ASTAR, AUTOMATIC, EXACT
from navkit.navmesh.search.hub_building import HubLabelBuilder
from navkit.navmesh.search.hub_query import HubQuery
from navkit.navmesh.search.link_scout import MeshLinkScout
from navkit.navmesh.search.nearest import NearestByDistance, NearestByWalking
from navkit.navmesh.search.router import MeshRouter
from navkit.navmesh.search.shadow_sweep import has_short_sights
from navkit.navmesh.triangles import TriangleMesh, build_face_tree
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import Landmarks

MESH_ALGORITHMS = {"auto": AUTOMATIC, "exact": EXACT, "astar": ASTAR}


@kernel
class MeshBackend(Backend):
    """A mesh with its indexes, and the factory of the searches that run on it."""

    mesh: Readable[TriangleMesh]  # the present mesh, which edits change in place
    tree: BoxTree  # of the base mesh's faces
    landmarks: Landmarks  # of the present mesh
    # The mesh as it was built. The tree, the landmarks and the hub labels describe this one.
    base_mesh: Readable[TriangleMesh]
    base_landmarks: Landmarks  # distances on the base mesh, which obstacles can only lengthen
    forest: RegionForest  # the base mesh's regions
    changes: DirtyFaceLog  # the faces that edits have changed

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks | None = None) -> None:
        """Landmarks are placed unless saved ones are given."""
        DeadEnds(mesh).label()
        self.mesh, self.tree = mesh, build_face_tree(mesh)
        if not mesh.is_stacked:
            mesh.add_hints(self.tree)
            if mesh.detail is not None:
                mesh.detail.mesh.add_hints(mesh.detail.tree)
        self.base_mesh = mesh.alias()
        self.forest, self.changes = RegionForest(mesh), DirtyFaceLog()
        self.base_landmarks = place_landmarks(mesh, self.forest) if landmarks is None else landmarks
        self.landmarks = self.base_landmarks.alias()
        mesh.has_short_sights = has_short_sights(mesh, self.landmarks)
        Backend.__init__(self, mesh.tolerance)

    @kernel(gil=True)
    def new_wall_query(self) -> WallQuery:
        return MeshWallQuery(self.mesh, self.tree)

    @kernel(gil=True)
    def new_search(self) -> PathSearch:
        wall_query = MeshWallQuery(self.mesh, self.tree)
        regions = MeshRegions(self.mesh, self.forest, self.landmarks, self.changes)
        clearance = ClearPointFinder(wall_query)
        return PathSearch(
            wall_query,
            regions,
            NearestByWalking(self.mesh, clearance),
            NearestByDistance(regions, wall_query, clearance),
            MeshRouter(wall_query, self.landmarks, regions),
        )

    @kernel(gil=True)
    def new_ray_caster(self, wall_query: WallQuery) -> RayCaster:
        return MeshRayCaster(wall_query, self.up, self.mesh)

    @kernel(gil=True)
    def new_link_scout(self, search: PathSearch) -> LinkScout:
        router = cython.cast(MeshRouter, search.router)
        return MeshLinkScout(router, search.link_search.access, search.link_search.to_goal)

    @kernel(gil=True)
    def update(self, search: PathSearch) -> None:
        Backend.update(self, search)
        router = cython.cast(MeshRouter, search.router)
        if self.prepared is None:
            router.prepared = cython.cast(HubQuery, None)
        elif router.prepared is None or router.prepared.labels is not self.prepared:
            base_query = MeshWallQuery(self.base_mesh, self.tree)
            router.prepared = HubQuery(router.regions, self.prepared, router.walk, base_query)

    @kernel(gil=True)
    def choose_method(
        self,
        algorithm: object,
        heuristic: object,
        query_filter: QueryFilter,
        options: SearchOptions,
    ) -> SearchOptions:
        options.algorithm = as_choice(algorithm, "algorithm", MESH_ALGORITHMS)
        if not (isinstance(heuristic, str) and heuristic == "auto"):
            raise InputError(f"a mesh has only the heuristic 'auto', not {heuristic!r}")
        return options

    @property
    def base_face_count(self) -> int:
        return self.base_mesh.face_count

    @property
    def base_bounds(self) -> tuple[float, float, float, float]:
        whole = self.tree.nodes[self.tree.root]
        return whole.low.x, whole.low.y, whole.high.x, whole.high.y

    def corridor(self, path: Path) -> list[int]:
        """The faces that a path crosses.

        If its search kept none, or the mesh has changed, they are traced along the path's points.
        """
        faces: list[int] = memoryview(path.packed_cells).cast("i").tolist()
        if path.has_own_cells and path.version == self.version and NOWHERE not in faces:
            return faces
        search: PathSearch = self.borrow_search()
        walk = cython.cast(MeshRouter, search.router).walk
        faces = walk.faces_along(path, search.wall_query)
        search.release()
        return faces

    def is_prepared(self) -> bool:
        return self.prepared is not None

    @kernel(gil=True)
    def begin_preparing(self) -> Precomputation:
        whole = self.tree.nodes[self.tree.root]
        return HubLabelBuilder(self.base_mesh, self.base_landmarks, distance(whole.low, whole.high))

    @kernel(gil=True)
    def end_preparing(self, preparing: Precomputation) -> None:
        builder = cython.cast(HubLabelBuilder, preparing)
        if not builder.has_failed:
            builder.result.trim()
            self.prepared = builder.result
