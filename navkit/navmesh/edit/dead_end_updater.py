"""Keeps the dead ends of an edited mesh true.

An edit opens the dead ends that it touches, which is always safe. They stay open until the mesh is
built again, because ranking them afresh would take a pass over all of it.
"""

from navkit.geometry.arrays import IntList
from navkit.native import Bool, kernel
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import ALL_RANKS, WALL
from navkit.navmesh.triangles import edge_stop, face_of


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
        for edge in range(3 * face, 3 * face + 3):
            twin = undo_log.mesh.edges[edge].twin
            if twin != WALL and undo_log.mesh.edges[twin].first_rank > 0:
                undo_log.log_face(face_of(twin))
                undo_log.mesh.edges[twin].first_rank = 0
                undo_log.mesh.edges[twin].rank_count = ALL_RANKS
                waiting.push(face_of(twin))
