"""Measures what it costs to get from each landmark to every piece of the base mesh.

The plain landmarks know only lengths, which say little where ground is costly. Obstacles and
costlier areas only add to these costs, so they stay a lower bound.
"""

import numpy as np

from navkit.geometry.vectors import clamp, distance
from navkit.map.records import Location
from navkit.native import Bool, Readable, f64, i32, i64, kernel
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.estimates import CostGuide
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.landmarks import SMALL_MAP_FACES
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.triangles import face_of
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

FLOOD_SLOTS = 64.0  # how many slots span the map
FLOOD_WORK_PER_PIECE: i64 = 64  # a flood is cut short after this much
WORK_PER_FACE_CUT: i64 = 16


@kernel
class GuideBuilder:
    """Makes a `CostGuide`, at one go or a little at a time. The result is the same."""

    mesh: PieceMesh
    walks: Landmarks  # the base mesh's landmarks, whose places the guide takes over
    max_cost: f64
    faces_cut: i32
    flood: AreaAStar
    landmark: i32  # the one that is being measured
    allowance: i64  # the work that its flood may still do; -1 before that has begun
    guide: Readable[CostGuide]  # None until every face is cut, and whole once `run` returns true

    def __init__(self, backend: MeshBackend, areas: BorderIndex, max_rate: f64) -> None:
        """No area in the index may be forbidden, or cost more than `max_rate`."""
        self.mesh = PieceMesh(backend.base_mesh, backend.tree, DirtyFaceLog(), areas, None)
        self.walks, self.allowance = backend.base_landmarks, -1
        self.max_cost = self.walks.step * LANDMARK_STEPS * max_rate
        self.flood = AreaAStar(self.mesh, self.walks, None)
        self.flood.rates = Rates({})

    def run(self, budget: Budget) -> bool:
        """Work until finished (true) or out of budget (false)."""
        while self.landmark < LANDMARK_COUNT and not budget.is_spent():
            if self.faces_cut < self.mesh.source.face_count:
                self.mesh.cut_face(self.faces_cut)
                self.faces_cut += 1
                budget.spend(WORK_PER_FACE_CUT)
            elif self.allowance < 0:
                self._begin_flood()
            elif self._flood(budget):
                self._record()
        return self.landmark == LANDMARK_COUNT

    @kernel(gil=True)
    def _begin_flood(self) -> None:
        if self.guide is None:
            self.guide = CostGuide(self.mesh, Landmarks(3 * self.mesh.face_count, self.max_cost))
        steps = self.walks.steps.base[self.landmark :: LANDMARK_COUNT]
        if not steps.any():  # the mesh's own flood had no work left for this landmark
            self.landmark += 1
            return
        tree = self.mesh.source_query.tree
        bounds = tree.nodes[tree.root]
        self.flood.begin_flood(distance(bounds.low, bounds.high) / FLOOD_SLOTS)
        vertex: i32
        for vertex in np.flatnonzero(steps == 0).tolist():
            corner = self.mesh.source.vertices[vertex]
            start = self.mesh.inner_location(Location(corner.point, face_of(corner.wall)))
            self.flood.push_start(start)
        self.allowance = FLOOD_WORK_PER_PIECE * (self.mesh.face_count + SMALL_MAP_FACES)

    @kernel(gil=True)
    def _flood(self, budget: Budget) -> Bool:
        """Returns whether the flood has ended, or used up its allowance."""
        given = min(self.allowance, budget.work_left)
        share = Budget(given)
        has_ended: Bool = self.flood.advance(share)
        budget.spend(given - share.work_left)
        self.allowance = max(self.allowance - (given - share.work_left), 0)
        return has_ended or self.allowance == 0

    @kernel(gil=True)
    def _record(self) -> None:
        """If the flood was cut short, costs that are capped there are still lower bounds."""
        reached = clamp(self.flood.least_key(), 0, self.max_cost)
        for edge in range(3 * self.mesh.face_count):
            self.guide.costs.record(edge, self.landmark, min(self.flood.flooded[edge], reached))
        self.landmark, self.allowance = self.landmark + 1, -1
