"""Lower bounds on the cost from a piece to the goal, for the search over areas."""

from __future__ import annotations

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Readable, f64, i32, kernel
from navkit.navmesh.areas.border_index import BorderIndex
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.records import UNMEASURED
from navkit.navmesh.search.corridor_search import estimate_in_face
from navkit.navmesh.triangles import edge_stop, face_of
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.search.landmarks import LANDMARK_STEPS, LandmarkHeuristic, Landmarks
from navkit.search.records import LANDMARK_COUNT

MIN_GUIDE_SHARE = 0.8  # of the least rate. With less, the landmarks for length are the better guide


@kernel
class CostGuide:
    """The costs from the landmarks, as `cost_landmarks.py` has measured them. It never changes."""

    mesh: PieceMesh  # of the base mesh, with every face cut
    areas: Readable[BorderIndex]  # those that it was measured with
    costs: Landmarks  # by edge of that mesh

    def __init__(self, mesh: PieceMesh, costs: Landmarks) -> None:
        self.mesh, self.areas, self.costs = mesh, mesh.areas, costs

    @kernel(gil=True)
    def new_table(self) -> Landmarks:
        """An empty table for `PieceMesh.landmarks`."""
        table = Landmarks(0, self.costs.step * LANDMARK_STEPS)
        table.error_bounds, table.has_error_bounds = zeroed("i32", 0), True
        return table


@kernel
class CostEstimates:
    """The heuristic for one goal."""

    mesh: PieceMesh
    rates: Rates
    goal: Vec
    walk_bounds: LandmarkHeuristic  # for length, on the source mesh
    guide: CostGuide  # None if there is none
    cost_bounds: LandmarkHeuristic  # for cost under the guide's rates, on the pieces
    base_query: MeshWallQuery  # locates points on the guide's source mesh
    found: IntList  # scratch space
    is_guided: Bool  # whether this query uses the guide

    def __init__(self, mesh: PieceMesh, walks: Landmarks, guide: CostGuide | None) -> None:
        self.mesh, self.walk_bounds, self.guide = (
            mesh,
            LandmarkHeuristic(walks),
            cython.cast(CostGuide, guide),
        )
        if guide is not None:
            self.cost_bounds, self.found = LandmarkHeuristic(mesh.landmarks), IntList()
            self.base_query = MeshWallQuery(guide.mesh.source, mesh.source_query.tree)

    @kernel
    def begin(self, goal: Location) -> None:
        """The goal is on a piece."""
        added = self.walk_bounds.landmarks.added_extent
        self.goal, self.is_guided = (
            goal.point,
            self.guide is not None and added.low.x > added.high.x,
        )
        self.is_guided &= self.rates.share > MIN_GUIDE_SHARE * self.rates.least
        if self.is_guided:
            self.cost_bounds.forget()
            rate = self.rates.of(cython.address(self.mesh.pieces[goal.cell])) / self.rates.share
            for edge in range(3 * goal.cell, 3 * goal.cell + 3):
                self._look_up(edge)
                self.cost_bounds.goal_is_near(
                    edge, rate * distance(self.mesh.start(edge), goal.point)
                )
            return
        self.walk_bounds.forget()
        face = self.mesh.pieces[goal.cell].face
        for edge in range(3 * face, 3 * face + 3):
            walk = distance(self.mesh.source.start(edge), goal.point)
            self.walk_bounds.goal_is_near(self.mesh.source.edges[edge].vertex, walk)

    @kernel(inline=True)
    def from_start(self, edge: i32) -> f64:
        """The landmarks' estimate from the start of an edge."""
        if self.is_guided:
            self._look_up(edge)
            return self.rates.share * self.cost_bounds.estimate(edge)
        face, point = self.mesh.pieces[face_of(edge)].face, self.mesh.vertices[edge].point
        return self.rates.least * estimate_in_face(self.walk_bounds, self.mesh.source, face, point)

    @kernel(inline=True)
    def slope(self, rate: f64) -> f64:
        """How fast those estimates can change, on ground of that rate."""
        return rate if self.is_guided else self.rates.least

    @kernel(inline=True)
    def _look_up(self, edge: i32) -> None:
        if self.mesh.landmarks.error_bounds[edge] == UNMEASURED:
            self._copy_costs(edge)

    @kernel
    def _copy_costs(self, edge: i32) -> None:
        """Give the start of an edge the costs of the nearest corner of the guide's piece there."""
        location = self.mesh.outer_location(Location(self.mesh.vertices[edge].point, face_of(edge)))
        if self.mesh.source.index is not None:
            location = self.base_query.locate_from(self.mesh.source, location)
        piece: i32 = self.guide.mesh.piece_among(
            location, self.guide.mesh.cutter.reach, self.found
        ).cell
        self.mesh.landmarks.error_bounds[edge] = LANDMARK_STEPS
        least = INFINITY
        for corner in range(3 * piece, edge_stop(piece)):
            walk = distance(self.guide.mesh.start(corner), location.point)
            if walk < least:
                least = walk
                self.mesh.landmarks.error_bounds[edge] = self.mesh.landmarks.steps_for(
                    walk * self.guide.mesh.pieces[piece].cost
                )
                for landmark in range(LANDMARK_COUNT):
                    steps = self.guide.costs.steps[corner * LANDMARK_COUNT + landmark]
                    self.mesh.landmarks.steps[edge * LANDMARK_COUNT + landmark] = steps
