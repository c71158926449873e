# The one extension. It holds no logic: it gives the names of `native.py` their C meaning and
# includes the kernels, which share its namespace so that the C compiler can inline across them.

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize as bytes_at
from cpython.exc cimport PyErr_CheckSignals as check_signals
from cpython.pythread cimport PyThread_get_thread_ident as thread_id
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, copysignf, fabs, fabsf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np

ctypedef object Anything
ctypedef bint Bool
ctypedef double f64
ctypedef float f32
ctypedef int32_t i32
ctypedef int64_t i64
ctypedef uint8_t u8
ctypedef uint64_t u64
ctypedef u8[::1] Bytes
ctypedef u64[::1] Words
ctypedef f64[::1] Floats
ctypedef f32[::1] ShortFloats
ctypedef i32[::1] Ints
ctypedef i64[::1] LongInts
ctypedef f32 Lanes[132]
ctypedef i32 IntLanes[132]
ctypedef char* Address

# Written by setup.py from each room's `records.py`.
include "records.pxi"

include "geometry/arrays.py"
include "geometry/vectors.py"
include "geometry/sweeps.py"
include "geometry/refraction.py"
include "geometry/box_tree.py"
include "geometry/pairing.py"
include "geometry/gaps.py"
include "geometry/extents.py"
include "geometry/quadtree.py"
include "geometry/scalars.py"
include "geometry/places.py"
include "geometry/contours.py"

include "scheduler/budget.py"
include "scheduler/turn.py"

include "search/heap.py"
include "search/calendar.py"
include "search/best_first.py"
include "search/dstar_lite.py"
include "search/landmarks.py"
include "search/weighted_graph.py"
include "search/hub_labels.py"
include "search/hub_ranking.py"
include "search/labelling.py"
include "search/contraction.py"

include "space/surveyor.py"
include "space/clearance.py"
include "space/widen.py"
include "space/drape.py"
include "space/path.py"
include "space/parts.py"
include "space/stops.py"
include "space/ground.py"
include "space/preparing.py"
include "space/imprints.py"
include "space/validity.py"
include "space/itinerary.py"
include "space/path_search.py"
include "space/requests.py"
include "space/queries.py"
include "space/batch.py"
include "space/watch.py"

include "navmesh/triangles.py"
include "navmesh/adjacency.py"
include "navmesh/measures.py"
include "navmesh/journal.py"
include "navmesh/refine.py"
include "navmesh/zones.py"
include "navmesh/regions.py"
include "navmesh/dead_ends.py"
include "navmesh/spread.py"
include "navmesh/survey.py"
include "navmesh/nearest.py"
include "navmesh/corridor.py"
include "navmesh/astar.py"
include "navmesh/views.py"
include "navmesh/shadows.py"
include "navmesh/exact.py"
include "navmesh/placement.py"
include "navmesh/face_labels.py"
include "navmesh/sifting.py"
include "navmesh/prepare.py"
include "navmesh/line_walk.py"
include "navmesh/prepared.py"
include "navmesh/funnel.py"
include "navmesh/change_log.py"
include "navmesh/carving.py"
include "navmesh/overlay.py"
include "navmesh/toll.py"
include "navmesh/ways.py"
include "navmesh/terrain_search.py"
include "navmesh/terrain_landmarks.py"
include "navmesh/pinned_corridor.py"
include "navmesh/terrain_pull.py"
include "navmesh/terrain_route.py"
include "navmesh/router.py"
include "navmesh/ground.py"
include "navmesh/legend.py"
include "navmesh/decks.py"
include "navmesh/new_walls.py"
include "navmesh/filling.py"
include "navmesh/cavity.py"
include "navmesh/gauge.py"
include "navmesh/wear.py"
include "navmesh/mending.py"
include "navmesh/tables.py"
include "navmesh/surfaces/relief.py"
include "navmesh/surfaces/draping.py"
include "navmesh/surfaces/fitting.py"
include "navmesh/surfaces/thinning.py"

include "grid/cells.py"
include "grid/boards.py"
include "grid/regions.py"
include "grid/ledger.py"
include "grid/survey.py"
include "grid/lines.py"
include "grid/cell_search.py"
include "grid/subgoals.py"
include "grid/subgoal_graph.py"
include "grid/climbing.py"
include "grid/shortcuts.py"
include "grid/jumps.py"
include "grid/clusters.py"
include "grid/track.py"
include "grid/router.py"
include "grid/ground.py"
include "grid/stamping.py"
include "grid/tables.py"
include "grid/precomputing.py"
include "grid/measuring.py"
include "grid/hub_stages.py"
include "grid/repair.py"
include "grid/legend.py"

include "fields/field.py"
include "fields/mesh_field.py"
include "fields/buckets.py"
include "fields/cell_field.py"
include "fields/marching.py"
include "fields/dijkstra.py"
include "fields/kinds.py"
include "fields/repair.py"
include "fields/reader.py"
include "fields/lookout.py"

include "steering/body_grid.py"
include "steering/neighbors.py"
include "steering/orca.py"
include "steering/velocity_program.py"
include "steering/orca_walls.py"
include "steering/avoidance.py"
include "steering/bare_step.py"
include "steering/contacts.py"
include "steering/realms.py"
include "steering/roster.py"
include "steering/manners.py"
include "steering/limits.py"
include "steering/following.py"
include "steering/courses.py"
include "steering/crossing.py"
include "steering/pursuit.py"
include "steering/party.py"
include "steering/march.py"
include "steering/orders.py"
include "steering/traits.py"
include "steering/handles.py"
include "steering/arrival.py"
include "steering/bypass.py"
include "steering/gates.py"
include "steering/diversion.py"
include "steering/headway.py"
include "steering/planning.py"
include "steering/review.py"
include "steering/eviction.py"
include "steering/upkeep.py"
include "steering/cordon.py"
include "steering/activity.py"
include "steering/pilot.py"
include "steering/shift.py"
include "steering/crew.py"
include "steering/crowd.py"
include "steering/recruiting.py"
include "steering/memento.py"
include "steering/plan_memento.py"

include "graphs/node_search.py"
include "graphs/state_search.py"
include "graphs/edge_list.py"
include "graphs/network.py"
include "graphs/potentials.py"
include "graphs/network_search.py"
include "graphs/flooding.py"
