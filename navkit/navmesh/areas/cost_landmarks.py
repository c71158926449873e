"""Measures what it costs to get from each landmark to every piece of an overlay.

The plain landmarks know only lengths, which say little where ground is costly. These costs are
measured once, on the base mesh. Obstacles and costlier areas only add to them, so they stay a
lower bound.
"""

import numpy as np

from navkit.geometry.vectors import clamp, distance
from navkit.map.backend import QueryFilter
from navkit.map.records import Location
from navkit.native import (
    check_signals,
    f64,
    i32,
    i64,
    kernel,
)
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.overlay import Overlay
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.landmarks import SMALL_MAP_FACES
from navkit.navmesh.triangles import face_of
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
from navkit.search.records import LANDMARK_COUNT

FLOOD_SLOTS = 64.0  # how many slots span the map
FLOOD_WORK_PER_PIECE: i64 = 64  # a flood is cut short after this much


def measure_cost_landmarks(overlay: Overlay, backend: MeshBackend, rates: list[float]) -> None:
    """Fill the landmarks of an overlay of the base mesh. `rates` has each area's, by its number."""
    walks, query_filter = backend.base_landmarks, QueryFilter(backend, overlay, rates)
    max_cost: f64 = walks.step * LANDMARK_STEPS * query_filter.rates.base.max()
    overlay.landmarks = Landmarks(3 * overlay.mesh.face_count, max_cost)
    overlay.guide_rates = query_filter.rates
    segment_cost = SegmentCost(overlay)
    segment_cost.set_filter(query_filter)
    flood = AreaAStar(segment_cost, overlay.source, walks)
    columns = walks.steps.base.reshape(-1, LANDMARK_COUNT)
    for landmark in range(LANDMARK_COUNT):
        if columns[:, landmark].any():  # or else the mesh's own flood had no work left for it
            _flood_costs(flood, overlay, np.flatnonzero(columns[:, landmark] == 0).tolist())
            reached = clamp(flood.least_key(), 0, max_cost)
            for edge in range(3 * overlay.mesh.face_count):
                overlay.landmarks.record(edge, landmark, min(flood.flooded[edge], reached))


@kernel(gil=True)
def _flood_costs(flood: AreaAStar, overlay: Overlay, vertices: list[int]) -> None:
    """Flood from these vertices. If it is cut short, costs capped there are still lower bounds."""
    tree = overlay.wall_query.tree
    bounds = tree.nodes[tree.root]
    flood.begin_flood(distance(bounds.low, bounds.high) / FLOOD_SLOTS)
    vertex: i32
    for vertex in vertices:
        corner = overlay.source.vertices[vertex]
        flood.push_start(overlay.piece_at(Location(corner.point, face_of(corner.wall))))
    flood.advance(Budget(FLOOD_WORK_PER_PIECE * (overlay.mesh.face_count + SMALL_MAP_FACES)))
    check_signals()
