"""Measures what it costs to get from a mesh's landmarks to the corners of an overlay's pieces."""

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.vectors import clamp, distance
    from navkit.native import check_signals, f64, i32, i64
    from navkit.navmesh.pieces import Overlay, Toll
    from navkit.navmesh.placement import SMALL_MAP
    from navkit.navmesh.regions import MeshRegions
    from navkit.navmesh.terrain_search import TerrainSearch
    from navkit.navmesh.triangles import face_of
    from navkit.scheduler.budget import Budget
    from navkit.search.landmarks import LANDMARK_STEPS, Landmarks
    from navkit.search.records import LANDMARK_COUNT
    from navkit.space.ground import Tariff
    from navkit.space.records import NOWHERE, Spot

FLOOD_SLOTS = cython.declare(f64, 64)  # across the map
FLOOD_WORK_PER_PIECE = cython.declare(i64, 64)


@cython.cfunc
def measure_costs(overlay: Overlay, regions: MeshRegions, tariff: Tariff) -> cython.void:
    """A flood that is cut short leaves its costs capped, which still gives sound estimates."""
    edge_count = 3 * overlay.mesh.face_count
    dearest: f64 = regions.landmarks.step * LANDMARK_STEPS * tariff.rates.base.max()
    overlay.landmarks, overlay.usual_rates = Landmarks(edge_count, dearest), tariff.rates
    toll = Toll(overlay)
    toll.charge(tariff)
    flood = TerrainSearch(toll, regions.mesh, regions.landmarks)
    whole = overlay.tree.nodes[overlay.tree.root]
    spacing = distance(whole.low, whole.high) / FLOOD_SLOTS
    walks = regions.landmarks.steps.base[: regions.mesh.vertex_count * LANDMARK_COUNT].reshape(
        -1, LANDMARK_COUNT
    )
    vertex: i32
    for landmark in range(LANDMARK_COUNT):
        if not walks[:, landmark].any():
            continue  # the mesh's own flood had no work left for this one
        flood.begin_flood(spacing)
        for vertex in np.flatnonzero(walks[:, landmark] == 0).tolist():
            corner = regions.mesh.vertices[vertex]
            source = toll.piece_at(Spot(corner.point, face_of(corner.wall)))
            if source.cell != NOWHERE:
                flood.set_out(source)
        flood.advance(Budget(FLOOD_WORK_PER_PIECE * (overlay.mesh.face_count + SMALL_MAP)))
        check_signals()
        reached = clamp(flood.least_key(), 0, dearest)
        for edge in range(edge_count):
            overlay.landmarks.record(edge, landmark, min(flood.flooded[edge], reached))
