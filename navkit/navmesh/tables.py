"""Moves arrays out of a mesh's compiled objects and back in, for `saving.py`.

Plain Python cannot see those objects' attributes. Nothing here checks what it is given.
"""

from typing import TypeAlias

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.half_edges import previous_edge
from navkit.map.saving.archive import Records, Value
from navkit.native import Ints, f64, i32, i64
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.records import WALL
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.triangles import TriangleMesh, mesh_without_walls
from navkit.search.hub_labels.labels import HubLabels
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT

# How faces are cut into pieces: `FaceLabels.branches`, `cuts` and `first_views`.
PieceTables: TypeAlias = tuple[IntArray, FloatArray, IntArray]


def mesh_from_tables(
    points: FloatArray, starts: IntArray, twins: IntArray, tolerance: f64
) -> TriangleMesh:
    """The reverse of `TriangleMesh.tables`. Faces, edges and vertices keep their numbers."""
    mesh = mesh_without_walls(points, starts, twins, tolerance)
    for edge in range(3 * mesh.face_count):
        mesh.measure_edge(edge)
    for vertex in range(mesh.vertex_count):
        mesh.measure_corner(vertex)
    return mesh


def has_whole_fans(mesh: TriangleMesh) -> bool:
    """Whether the faces round each vertex make one fan, which leads from a wall to a wall."""
    in_fans: i64 = 0
    for vertex in range(mesh.vertex_count):
        edge = mesh.vertices[vertex].wall
        while edge != WALL:
            edge, in_fans = mesh.edges[previous_edge(edge)].twin, in_fans + 1
    return in_fans == 3 * mesh.face_count


def dead_ends_of(mesh: TriangleMesh) -> tuple[IntArray, IntArray, IntArray]:
    """Each face's rank, and each edge's first rank and count of them."""
    edges = mesh.edges.base[: 3 * mesh.face_count]
    return mesh.ranks.base[: mesh.face_count], edges["first_rank"], edges["rank_count"]


def set_dead_ends(
    mesh: TriangleMesh, ranks: Value, first_ranks: IntArray, rank_counts: IntArray
) -> None:
    mesh.ranks = ranks
    mesh.edges.base["first_rank"], mesh.edges.base["rank_count"] = first_ranks, rank_counts


def base_landmarks_of(backend: MeshBackend) -> Landmarks:
    return backend.base_landmarks


def steps_of(landmarks: Landmarks) -> tuple[IntArray, float]:
    """The distances from the landmarks, as whole numbers of steps, and the length of a step."""
    return landmarks.steps.base, landmarks.step


def landmarks_from_steps(steps: Value, step: f64) -> Landmarks:
    landmarks = Landmarks(0, 1)
    landmarks.steps, landmarks.step = steps, step
    return landmarks


def edited_landmarks_of(backend: MeshBackend) -> tuple[IntArray, IntArray] | None:
    """The landmarks' distances and their error bounds. None if the mesh has had no edit."""
    landmarks, count = backend.landmarks, backend.mesh.vertex_count
    if backend.mesh.index is None:
        return None
    return landmarks.steps.base[: count * LANDMARK_COUNT], landmarks.error_bounds.base[:count]


def corners_of(mesh: TriangleMesh) -> IntArray:
    """The reflex vertices, which are those that a shortest path can bend at."""
    return np.flatnonzero(mesh.vertices.base["is_reflex"]).astype(np.int32)


def hubs_of(hubs: HubLabels) -> tuple[float, IntArray, IntArray, Records]:
    return hubs.step, hubs.firsts.base, hubs.packed.base, hubs.hops.base


def hubs_from(step: f64, firsts: Value, ways: Value, hops: Value) -> HubLabels:
    hubs = HubLabels(0, 0)
    hubs.step, hubs.firsts, hubs.packed, hubs.hops = step, firsts, ways, hops
    return hubs


def labels_of(labels: FaceLabels) -> tuple[HubLabels, PieceTables, Records, IntArray]:
    cuts = labels.cuts.items.base[: labels.cuts.count].view("f8")
    pieces = labels.branches.array(), cuts, labels.first_views.array()
    return labels.hubs, pieces, labels.views.base, labels.ways.base


def labels_from(
    base_mesh: TriangleMesh, hubs: HubLabels, pieces: PieceTables, views: Value, ways: Value
) -> FaceLabels:
    labels = FaceLabels(base_mesh, corners_of(base_mesh), hubs, 0)
    branches, cuts, first_views = pieces
    labels.branches.take(branches)
    labels.cuts.items, labels.cuts.count = as_vecs(cuts), len(cuts) // 2
    labels.first_views.take(first_views)
    labels.views, labels.ways = views, ways
    return labels


def chains_end(onward: Ints) -> bool:
    """Whether following `onward` from any place comes to a negative number."""
    walks: Ints = zeroed("i32", onward.shape[0])  # one more than where the walk through it began
    place: i32
    for first in range(onward.shape[0]):
        place = first
        while place >= 0 and walks[place] == 0:
            walks[place] = first + 1
            place = onward[place]
        if place >= 0 and walks[place] == first + 1:
            return False
    return True
