"""Keeps the dead ends of an edited mesh true: it opens those that change, and now and then
finds them all again."""

from navkit.geometry.arrays import IntList
from navkit.native import Bool, kernel
from navkit.navmesh.dead_ends import DeadEnds
from navkit.navmesh.journal import Journal
from navkit.navmesh.placement import SMALL_MAP
from navkit.navmesh.records import ALL_RANKS, WALL
from navkit.navmesh.triangles import Triangles, edge_stop, face_of

# All are found again once this share of the faces has lost its own. Searches slow down until then.
MOST_WEAR = 0.125


@kernel
def open_dead_ends(journal: Journal, waiting: IntList) -> None:
    """Open every one that leads to a new face. Those have edges whose `rank_count` is 0."""
    waiting.count = 0
    for index in range(journal.reshaped_faces):
        face = journal.live_face(index)
        is_new: Bool = False
        for edge in range(3 * face, edge_stop(face)):
            if journal.mesh.edges[edge].rank_count == 0:
                journal.mesh.edges[edge].rank_count, is_new = ALL_RANKS, True
        if is_new:
            journal.mesh.ranks[face] = 0  # no dead end holds this rank
            waiting.push(face)
    while waiting.count > 0:
        face = waiting.pop()
        journal.wear += 1
        for edge in range(3 * face, 3 * face + 3):
            twin = journal.mesh.edges[edge].twin
            if twin != WALL and journal.mesh.edges[twin].first_rank > 0:
                journal.note_face(face_of(twin))
                journal.mesh.edges[twin].first_rank, journal.mesh.edges[twin].rank_count = (
                    0,
                    ALL_RANKS,
                )
                waiting.push(face_of(twin))


@kernel(gil=True)
def renew_worn_dead_ends(journal: Journal) -> None:
    mesh = journal.mesh
    if journal.wear < MOST_WEAR * (mesh.face_count + SMALL_MAP):
        return
    journal.wear = 0
    for face in range(mesh.face_count):
        journal.note_face(face)
    for edge in range(3 * mesh.face_count):
        mesh.edges[edge].first_rank = 0
    ranked: Triangles = mesh.alias()
    DeadEnds(ranked).label()
    for face in range(mesh.face_count):
        mesh.ranks[face] = ranked.ranks[face]
