"""Keeps the dead ends of an edited mesh true.

An edit opens the dead ends that it touches, which is always safe. Once many have been opened, all
are ranked again.
"""

from navkit.geometry.arrays import IntList
from navkit.native import Bool, kernel
from navkit.navmesh.building.dead_ends import DeadEnds
from navkit.navmesh.building.landmarks import SMALL_MAP_FACES
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import ALL_RANKS, WALL
from navkit.navmesh.triangles import TriangleMesh, edge_stop, face_of

# All dead ends are ranked again once this share of the faces has lost its own. Searches slow down
# until then.
MAX_STALE_SHARE = 0.125


@kernel
def open_dead_ends(undo_log: MeshUndoLog, waiting: IntList) -> None:
    """Open every dead end that holds a new face: one with an edge whose `rank_count` is 0."""
    waiting.count = 0
    for index in range(undo_log.reshaped_faces):
        face = undo_log.live_face(index)
        is_new: Bool = False
        for edge in range(3 * face, edge_stop(face)):
            if undo_log.mesh.edges[edge].rank_count == 0:
                undo_log.mesh.edges[edge].rank_count, is_new = ALL_RANKS, True
        if is_new:
            undo_log.mesh.ranks[face] = 0  # no dead end holds this rank
            waiting.push(face)
    while waiting.count > 0:
        face = waiting.pop()
        undo_log.stale_count += 1
        for edge in range(3 * face, 3 * face + 3):
            twin = undo_log.mesh.edges[edge].twin
            if twin != WALL and undo_log.mesh.edges[twin].first_rank > 0:
                undo_log.log_face(face_of(twin))
                undo_log.mesh.edges[twin].first_rank = 0
                undo_log.mesh.edges[twin].rank_count = ALL_RANKS
                waiting.push(face_of(twin))


@kernel(gil=True)
def relabel_stale_dead_ends(undo_log: MeshUndoLog) -> None:
    mesh = undo_log.mesh
    if undo_log.stale_count < MAX_STALE_SHARE * (mesh.face_count + SMALL_MAP_FACES):
        return
    undo_log.stale_count = 0
    for face in range(mesh.face_count):
        undo_log.log_face(face)
    for edge in range(3 * mesh.face_count):
        mesh.edges[edge].first_rank = 0
    ranked: TriangleMesh = mesh.alias()
    DeadEnds(ranked).label()
    for face in range(mesh.face_count):
        mesh.ranks[face] = ranked.ranks[face]
