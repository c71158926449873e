"""A mesh behind the interface that queries and steering use."""

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.box_tree import BoxTree
from navkit.geometry.scalars import as_choice
from navkit.geometry.vectors import distance
from navkit.native import Bool, Readable, kernel
from navkit.navmesh.change_log import ChangeLog
from navkit.navmesh.dead_ends import DeadEnds
from navkit.navmesh.nearest import NearestInLine, NearestOnFoot
from navkit.navmesh.overlay import Overlay
from navkit.navmesh.placement import place_landmarks
from navkit.navmesh.prepare import Preparation
from navkit.navmesh.prepared import PreparedSearch
from navkit.navmesh.records import ASTAR, AUTOMATIC, EXACT
from navkit.navmesh.regions import MeshRegions
from navkit.navmesh.router import MeshRouter
from navkit.navmesh.survey import MeshSurveyor, tree_of_faces
from navkit.navmesh.terrain_landmarks import Survey
from navkit.navmesh.triangles import Triangles
from navkit.search.landmarks import Landmarks
from navkit.space.clearance import Clearance
from navkit.space.ground import Ground, Tariff
from navkit.space.imprints import Imprints
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, Options

MESH_ALGORITHMS = {"auto": AUTOMATIC, "exact": EXACT, "astar": ASTAR}


@kernel
class MeshGround(Ground):
    mesh: Readable[Triangles]
    tree: BoxTree
    regions: MeshRegions
    # The mesh as it was built, which the tree and the labels are for.
    floor: Readable[Triangles]
    floor_landmarks: Landmarks
    changes: ChangeLog

    def __init__(self, mesh: Triangles, whole: Any = None, landmarks: Any = None) -> None:
        """If the mesh is the floor of the `whole`, the two share its indexes."""
        self.changes = ChangeLog()
        if isinstance(whole, MeshGround) and mesh is whole.floor:
            self.mesh, self.floor = mesh.alias(), mesh
            twin = cython.cast(MeshGround, whole)
            self.tree, landmarks = twin.tree, twin.floor_landmarks
        else:
            DeadEnds(mesh).label()
            self.mesh, self.floor, self.tree = mesh, mesh.alias(), tree_of_faces(mesh)
        self.regions = MeshRegions(self.mesh)
        self.floor_landmarks = place_landmarks(self.regions) if landmarks is None else landmarks
        self.regions.landmarks = self.floor_landmarks.alias()
        Ground.__init__(self, mesh.tolerance, whole)

    @kernel(gil=True)
    def new_surveyor(self) -> Any:
        return MeshSurveyor(self.mesh, self.tree)

    @kernel(gil=True)
    def new_search(self) -> Any:
        surveyor = self.new_surveyor()
        clearance = Clearance(surveyor)
        return PathSearch(
            surveyor,
            self.regions,
            NearestOnFoot(self.mesh, clearance),
            NearestInLine(self.regions, self.tree, clearance),
            MeshRouter(clearance, self.regions),
        )

    @kernel(gil=True)
    def update(self, search: Any) -> None:
        Ground.update(self, search)
        router = cython.cast(MeshRouter, cython.cast(PathSearch, search).router)
        if self.prepared is None:
            router.prepared = cython.cast(PreparedSearch, None)
        elif router.prepared is None or router.prepared.labels is not self.prepared:
            floor = MeshSurveyor(self.floor, self.tree)
            router.prepared = PreparedSearch(self.regions, self.prepared, router.walk, floor)

    @kernel(gil=True)
    def choose_method(
        self, algorithm: Any, heuristic: Any, tariff: Any, options: Options
    ) -> Options:
        options.algorithm = as_choice(algorithm, "algorithm", MESH_ALGORITHMS)
        if not (isinstance(heuristic, str) and heuristic == "auto"):
            raise InputError(f"a mesh has only the heuristic 'auto', not {heuristic!r}")
        return options

    def new_overlay(self, areas: Imprints, tile: Any, is_on_floor: Bool) -> Any:
        if is_on_floor:
            return Overlay(MeshSurveyor(self.floor, self.tree), ChangeLog(), areas, tile)
        return Overlay(self.new_surveyor(), self.changes, areas, tile)

    def survey(self, overlay: Overlay, rates: Any) -> Any:
        return Survey(overlay, self.floor_landmarks, Tariff(self, overlay, rates))

    def floor_faces_at(self, points: Any) -> Any:
        return MeshSurveyor(self.floor, self.tree).cells_at(points)

    @property
    def floor_face_count(self) -> int:
        return self.floor.face_count

    @property
    def floor_bounds(self) -> tuple[float, float, float, float]:
        whole = self.tree.nodes[self.tree.root]
        return whole.low.x, whole.low.y, whole.high.x, whole.high.y

    def corridor(self, path: Any) -> Any:
        """Where the search kept none, or searched another mesh, it is traced along the points."""
        route: Path = path
        faces = memoryview(route.packed_cells).cast("i").tolist()
        if route.has_own_cells and route.version == self.version and NOWHERE not in faces:
            return faces
        search: PathSearch = self.borrow_search()
        walk = cython.cast(MeshRouter, search.router).walk
        faces = walk.faces_along(route, search.surveyor)
        self.give_back(search)
        return faces

    def is_prepared(self) -> bool:
        return self.prepared is not None

    @kernel(gil=True)
    def begin_preparing(self) -> Any:
        whole = self.tree.nodes[self.tree.root]
        return Preparation(self.floor, self.floor_landmarks, distance(whole.low, whole.high))

    @kernel(gil=True)
    def end_preparing(self, preparing: Any) -> None:
        preparation: Preparation = preparing
        if not preparation.has_failed:
            preparation.result.trim()
            self.prepared = preparation.result
