"""What it costs to get from a mesh's landmarks to any point of its floor."""

import numpy as np

from navkit.geometry.vectors import clamp, distance
from navkit.map.backend import QueryFilter
from navkit.map.records import Location
from navkit.native import (
    INFINITY,
    check_signals,
    f64,
    i32,
    i64,
    kernel,
)
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.overlay import Overlay
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.building.landmarks import SMALL_MAP_FACES
from navkit.navmesh.triangles import TriangleMesh, edge_stop, face_of
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

FLOOD_SLOTS = 64.0  # across the map
FLOOD_WORK_PER_PIECE: i64 = 64


@kernel
class CostLandmarks:
    """Obstacles and dearer areas only add to these costs, so they stay sound estimates."""

    overlay: Overlay  # of the floor

    def __init__(self, overlay: Overlay, walks: Landmarks, query_filter: QueryFilter) -> None:
        self.overlay = overlay
        dearest: f64 = walks.step * LANDMARK_STEPS * query_filter.rates.base.max()
        overlay.landmarks = Landmarks(3 * overlay.mesh.face_count, dearest)
        overlay.guide_rates = query_filter.rates
        segment_cost = SegmentCost(overlay)
        segment_cost.set_filter(query_filter)
        flood = AreaAStar(segment_cost, overlay.source, walks)
        columns = walks.steps.base.reshape(-1, LANDMARK_COUNT)
        for landmark in range(LANDMARK_COUNT):
            if columns[:, landmark].any():  # or else the mesh's own flood had no work left for it
                self._flood_from(flood, np.flatnonzero(columns[:, landmark] == 0).tolist())
                reached = clamp(flood.least_key(), 0, dearest)
                for edge in range(3 * overlay.mesh.face_count):
                    overlay.landmarks.record(edge, landmark, min(flood.flooded[edge], reached))

    @kernel(gil=True)
    def _flood_from(self, flood: AreaAStar, vertices: list[int]) -> None:
        """One that is cut short leaves its costs capped, which still gives sound estimates."""
        tree = self.overlay.wall_query.tree
        flood.begin_flood(
            distance(tree.nodes[tree.root].low, tree.nodes[tree.root].high) / FLOOD_SLOTS
        )
        vertex: i32
        for vertex in vertices:
            corner = self.overlay.source.vertices[vertex]
            flood.push_start(self.overlay.piece_at(Location(corner.point, face_of(corner.wall))))
        flood.advance(
            Budget(FLOOD_WORK_PER_PIECE * (self.overlay.mesh.face_count + SMALL_MAP_FACES))
        )
        check_signals()

    @kernel
    def estimate(
        self, mesh: TriangleMesh, location: Location, landmarks: Landmarks, place: i32
    ) -> None:
        """Give a place of other landmarks the costs of a spot of the edited mesh."""
        piece: i32 = self.overlay.piece_at(self.overlay.wall_query.locate_from(mesh, location)).cell
        landmarks.error_bounds[place] = LANDMARK_STEPS
        least = INFINITY
        for edge in range(3 * piece, edge_stop(piece)):
            walk = distance(self.overlay.mesh.start(edge), location.point)
            if walk < least:
                least, cost = walk, walk * self.overlay.guide_rates[self.overlay.areas[piece]]
                landmarks.error_bounds[place] = landmarks.steps_for(cost)
                for landmark in range(LANDMARK_COUNT):
                    steps = self.overlay.landmarks.steps[edge * LANDMARK_COUNT + landmark]
                    landmarks.steps[place * LANDMARK_COUNT + landmark] = steps
