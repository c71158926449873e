"""A mesh behind the interface that queries and steering use."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.box_tree import BoxTree
    from navkit.native import Bool, check_signals
    from navkit.navmesh.dead_ends import DeadEnds
    from navkit.navmesh.nearest import NearestInLine, NearestOnFoot
    from navkit.navmesh.placement import place_landmarks
    from navkit.navmesh.prepare import FaceLabels, Preparation
    from navkit.navmesh.prepared import PreparedSearch
    from navkit.navmesh.regions import MeshRegions
    from navkit.navmesh.router import MeshRouter
    from navkit.navmesh.survey import MeshSurveyor
    from navkit.navmesh.triangles import Triangles
    from navkit.scheduler.budget import WORK_PER_SIGNAL_CHECK, Budget
    from navkit.space.clearance import Clearance
    from navkit.space.ground import Ground
    from navkit.space.path_search import PathSearch


@cython.final
@cython.cclass
class MeshGround(Ground):
    mesh: Triangles
    tree: BoxTree
    regions: MeshRegions
    labels: FaceLabels  # None until prepared

    def __init__(self, mesh: Triangles) -> None:
        a, b, c = mesh.corners(np.arange(mesh.face_count))
        self.mesh = mesh
        self.tree = BoxTree(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
        self.regions = MeshRegions(mesh)
        DeadEnds(mesh).label()
        self.regions.landmarks = place_landmarks(self.regions)
        Ground.__init__(self, mesh.tolerance)

    @cython.cfunc
    def new_surveyor(self) -> Any:
        return MeshSurveyor(self.mesh, self.tree)

    @cython.cfunc
    def new_search(self) -> Any:
        surveyor = self.new_surveyor()
        clearance = Clearance(surveyor)
        return PathSearch(
            surveyor,
            self.regions,
            NearestOnFoot(self.mesh, clearance),
            NearestInLine(self.regions, self.tree, clearance),
            MeshRouter(surveyor, self.regions.landmarks),
        )

    @cython.cfunc
    def update(self, search: Any) -> cython.void:
        Ground.update(self, search)
        router = cython.cast(MeshRouter, cython.cast(PathSearch, search).router)
        if self.labels is not None and router.prepared is None:
            router.prepared = PreparedSearch(self.regions, self.labels, router.trail)

    def is_prepared(self) -> bool:
        return self.labels is not None

    def new_preparation(self) -> Any:
        return PrepareRequest(self)


@cython.final
@cython.cclass
class PrepareRequest:
    """Preparing as resumable work. The mesh answers as before until it is done."""

    ground: MeshGround
    preparation: Preparation
    is_done: Bool

    def __init__(self, ground: MeshGround) -> None:
        self.ground = ground

    @property
    def progress(self) -> float:
        return 1.0 if self.is_done else self.preparation.progress()

    def run(self, budget: Budget) -> bool:
        if not self.is_done and self.ground.labels is None:
            if self.preparation is None:
                self.preparation = Preparation(self.ground.mesh, self.ground.regions.landmarks)
            if not self.preparation.advance(budget):
                return False
            if not self.preparation.has_failed:
                self.preparation.result.trim()
                self.ground.labels = self.preparation.result
        self.is_done = True
        return True

    def result(self) -> None:
        while not self.run(Budget(WORK_PER_SIGNAL_CHECK)):
            check_signals()

    def close(self) -> None:
        """It borrows nothing, so it keeps its progress."""
