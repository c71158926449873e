"""Keeps the dead ends of an edited mesh true.

An edit opens the dead ends that it touches, which is always safe. Then it closes those that are
still dead ends. Ranking them afresh would take a pass over the mesh, so each gets the least range
that holds its faces' ranks. If that holds other ranks too, the dead end is merely entered in vain.
"""

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of
from navkit.map.records import NOWHERE
from navkit.native import Bool, i32, kernel
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import ALL_RANKS, WALL
from navkit.navmesh.triangles import TriangleMesh, edge_stop

MAX_FACES_TO_PEEL = 64  # in a row, so that an edit stays local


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


@kernel
def close_dead_ends(undo_log: MeshUndoLog) -> None:
    """After `open_dead_ends`, peel the reshaped faces again, and those that they hang from."""
    spare_rank: i32 = 1  # a neighbour's if possible: the mesh's open edges admit no higher ranks
    for index in range(undo_log.reshaped_faces):
        if undo_log.live_face(index) >= 0 and spare_rank == 1:
            spare_rank = max(undo_log.mesh.ranks[undo_log.live_face(index)], 1)
    for index in range(undo_log.reshaped_faces):
        face = undo_log.live_face(index)
        for _ in range(MAX_FACES_TO_PEEL):
            if face < 0:
                break
            face = _peel(undo_log.mesh, undo_log, face, spare_rank)


@kernel
def _peel(mesh: TriangleMesh, undo_log: MeshUndoLog, face: i32, spare_rank: i32) -> i32:
    """Close the way into a face that has no other way out. Returns the face outside, or NOWHERE."""
    first: i32 = ALL_RANKS
    stop: i32 = 0
    entrance: i32 = WALL
    exits: i32 = 0
    for edge in range(3 * face, 3 * face + 3):
        portal = mesh.edges[edge]
        if portal.first_rank > 0:
            first = min(first, portal.first_rank)
            stop = max(stop, portal.first_rank + portal.rank_count)
        elif portal.twin != WALL:
            entrance, exits = portal.twin, exits + 1
    if exits != 1 or mesh.edges[entrance].first_rank > 0:
        return NOWHERE
    if mesh.ranks[face] == 0:
        mesh.ranks[face] = first if stop > 0 else spare_rank
    first, stop = min(first, mesh.ranks[face]), max(stop, mesh.ranks[face] + 1)
    undo_log.log_face(face_of(entrance))
    mesh.edges[entrance].first_rank, mesh.edges[entrance].rank_count = first, stop - first
    return face_of(entrance)
