"""A mesh's tables out to plain arrays, and back in. `saving.py` checks what comes in."""

from typing import Any

from navkit.geometry.arrays import as_vecs, zeroed
from navkit.native import Ints, f64, i32, i64
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.records import WALL
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.triangles import TriangleMesh, mesh_without_walls, previous_edge
from navkit.search.hub_labels.labels import HubLabels
from navkit.search.landmarks import Landmarks
from navkit.search.records import LANDMARK_COUNT


def mesh_from_tables(points: Any, starts: Any, twins: Any, tolerance: f64) -> Any:
    """Keeps the numbering. None unless the faces round each vertex lead from wall to wall."""
    mesh = mesh_without_walls(points, starts, twins, tolerance)
    for edge in range(3 * mesh.face_count):
        mesh.measure_edge(edge)
    in_fans: i64 = 0
    for vertex in range(mesh.vertex_count):
        mesh.measure_corner(vertex)
        edge = mesh.vertices[vertex].wall
        while edge != WALL:
            edge, in_fans = mesh.edges[previous_edge(edge)].twin, in_fans + 1
    return mesh if in_fans == 3 * mesh.face_count else None


def dead_ends_of(mesh: TriangleMesh) -> tuple[Any, Any, Any]:
    """Each face's rank, and each edge's first rank and count of them."""
    edges = mesh.edges.base[: 3 * mesh.face_count]
    return mesh.ranks.base[: mesh.face_count], edges["first_rank"], edges["rank_count"]


def set_dead_ends(mesh: TriangleMesh, ranks: Any, first_ranks: Any, rank_counts: Any) -> None:
    mesh.ranks = ranks
    mesh.edges.base["first_rank"], mesh.edges.base["rank_count"] = first_ranks, rank_counts


def floor_landmarks_of(backend: MeshBackend) -> Any:
    return backend.base_landmarks


def steps_of(landmarks: Landmarks) -> tuple[Any, float]:
    return landmarks.steps.base, landmarks.step


def landmarks_from_steps(steps: Any, step: f64) -> Landmarks:
    landmarks = Landmarks(0, 1)
    landmarks.steps, landmarks.step = steps, step
    return landmarks


def edited_landmarks_of(backend: MeshBackend) -> Any:
    """The steps and the blurs; None if the mesh is its floor."""
    landmarks, count = backend.regions.landmarks, backend.mesh.vertex_count
    if backend.mesh.index is None:
        return None
    return landmarks.steps.base[: count * LANDMARK_COUNT], landmarks.error_bounds.base[:count]


def corners_of(mesh: TriangleMesh) -> Any:
    return mesh.vertices.base["is_reflex"].nonzero()[0].astype("i4")


def hubs_of(hubs: HubLabels) -> tuple[float, Any, Any, Any]:
    return hubs.step, hubs.firsts.base, hubs.ways.base, hubs.hops.base


def hubs_from(step: f64, firsts: Any, ways: Any, hops: Any) -> HubLabels:
    hubs = HubLabels(0, 0)
    hubs.step, hubs.firsts, hubs.ways, hubs.hops = step, firsts, ways, hops
    return hubs


def labels_of(labels: FaceLabels) -> tuple[Any, Any, Any, Any]:
    cuts = labels.cuts.items.base[: labels.cuts.count].view("f8")
    pieces = labels.branches.array(), cuts, labels.first_views.array()
    return labels.hubs, pieces, labels.views.base, labels.ways.base


def labels_from(floor: TriangleMesh, hubs: HubLabels, pieces: Any, views: Any, ways: Any) -> Any:
    labels = FaceLabels(floor, corners_of(floor), hubs, 0)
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
