"""A mesh's part of a map file: its triangles, its landmarks, and the hub labels of `prepare`.

The base mesh is the mesh as it was built, and is read by every release. The rest are tables: they
could be made again, but that is slow, and the triangles that edits leave depend on their order.
Everything that is read is checked here, because kernels follow indexes without checking them.
"""

import numpy as np

from navkit.geometry.arguments import IntArray, as_points
from navkit.geometry.arrays import zeroed
from navkit.geometry.scalars import LARGEST_NUMBER, as_number
from navkit.map.saving.archive import (
    Document,
    Value,
    columns_of,
    fill_columns,
    indexes,
    require,
)
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.building.outline import signed_areas
from navkit.navmesh.building.triangulate import TOLERANCE_OF_EXTENT
from navkit.navmesh.edit.retriangulator import Retriangulator
from navkit.navmesh.records import ALL_RANKS, WALL
from navkit.navmesh.search.hub_labels import FaceLabels
from navkit.navmesh.tables import (
    base_landmarks_of,
    chains_end,
    corners_of,
    dead_ends_of,
    edited_landmarks_of,
    has_whole_fans,
    hubs_from,
    hubs_of,
    labels_from,
    labels_of,
    landmarks_from_steps,
    mesh_from_tables,
    set_dead_ends,
    steps_of,
)
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.hub_labels.labels import HubLabels
from navkit.search.landmarks import Landmarks
from navkit.search.records import HUB_BITS, HUB_MASK, LANDMARK_COUNT

MAX_STEPS = 1 << 30  # twice what a landmark's distance can be
MAX_LABEL_STEPS = 1 << 41  # likewise for a label's


def describe_triangles(mesh: TriangleMesh) -> Document:
    points, starts, twins = mesh.tables()
    return {"points": points, "corners": starts, "twins": twins, "tolerance": mesh.precision}


def read_triangles(saved: Document) -> TriangleMesh:
    points = as_points(saved["points"], "the vertices")
    starts = indexes(saved["corners"], 0, len(points), "a face")
    twins = indexes(saved["twins"], WALL, len(starts), "a face's neighbour", len(starts))
    faces = starts.reshape(-1, 3)
    ends = np.roll(faces, -1, axis=1).ravel()
    portals = np.flatnonzero(twins != WALL)
    beyond = twins[portals]
    require(
        (twins[beyond] == portals).all() and (starts[beyond] == ends[portals]).all(), "a portal"
    )
    require((np.bincount(starts[twins == WALL], minlength=len(points)) == 1).all(), "a wall")
    require((signed_areas(points, faces) > 0).all(), "a face's area")
    mesh = mesh_from_tables(points, starts, twins, as_number(saved["tolerance"], "the tolerance"))
    require(has_whole_fans(mesh), "a vertex")
    return mesh


def read_base_mesh(
    saved: Document, tables: Document | None
) -> tuple[TriangleMesh, Landmarks | None]:
    """The mesh as it was built, and its landmarks unless the tables are outdated."""
    base_mesh = read_triangles(saved)
    extent = np.ptp(saved["points"], axis=0).max()
    require(
        extent * TOLERANCE_OF_EXTENT / 2 <= base_mesh.precision <= extent / 100, "the tolerance"
    )
    if tables is None:
        return base_mesh, None
    return base_mesh, read_landmarks(tables["landmarks"], len(saved["points"]))


def read_landmarks(saved: Value, place_count: int) -> Landmarks:
    """`place_count` is how many vertices, cells or subgoals they were measured to."""
    steps, step = saved
    require(0 < step <= LARGEST_NUMBER**2, "a landmark")
    return landmarks_from_steps(
        indexes(steps, 0, MAX_STEPS, "a landmark", LANDMARK_COUNT * place_count), step
    )


def describe_tables(backend: MeshBackend) -> Document:
    tables: Document = {"landmarks": steps_of(base_landmarks_of(backend)), "labels": None}
    if backend.prepared is not None:
        hubs, pieces, views, ways = labels_of(backend.prepared)
        tables["labels"] = describe_hubs(hubs), pieces, columns_of(views), ways
    return tables


def describe_edited(backend: MeshBackend) -> Document | None:
    """The mesh as its edits have left it. None if it has had none."""
    if (landmarks := edited_landmarks_of(backend)) is None:
        return None
    tables = {
        "landmarks": landmarks,
        "dead_ends": dead_ends_of(backend.mesh),
    }
    return describe_triangles(backend.mesh) | tables


def read_edited(saved: Document, mesh: TriangleMesh, retriangulator: Retriangulator) -> None:
    edge_count, vertex_count = len(saved["twins"]), len(saved["points"])
    ranks, first_ranks, rank_counts = saved["dead_ends"]
    set_dead_ends(
        mesh,
        indexes(ranks, 0, ALL_RANKS, "a rank", edge_count // 3),
        indexes(first_ranks, 0, ALL_RANKS, "a rank", edge_count),
        indexes(rank_counts, 1, ALL_RANKS + 1, "a rank", edge_count),
    )
    steps, error_bounds = saved["landmarks"]
    retriangulator.reinstate(
        mesh,
        indexes(steps, 0, MAX_STEPS, "a landmark", LANDMARK_COUNT * vertex_count),
        indexes(error_bounds, 0, MAX_STEPS, "a landmark", vertex_count),
    )


def read_labels(saved: Value, base_mesh: TriangleMesh) -> FaceLabels:
    points, starts, _ = base_mesh.tables()
    count, (hubs, pieces, columns, ways) = len(corners_of(base_mesh)), saved
    views = fill_columns(zeroed("CornerView", len(columns["corner"])), columns)
    _check_ways(ways, count)
    _check_pieces(pieces, len(starts) // 3, len(views))
    _check_ranges(views["extra"], 0, len(ways), len(views))
    indexes(views["corner"][1:], 0, count, "a view")
    hubs = read_hubs(hubs, count, np.ptp(points, axis=0).max())
    return labels_from(base_mesh, hubs, pieces, views, ways)


def describe_hubs(hubs: HubLabels) -> tuple[float, IntArray, IntArray, Document]:
    step, firsts, ways, hops = hubs_of(hubs)
    return step, firsts, ways, columns_of(hops)


def read_hubs(saved: Value, node_count: int, extent: float) -> HubLabels:
    """`extent` is the width of the map. The arrays of entries each have a spare one at the end."""
    step, firsts, ways, columns = saved
    hops = fill_columns(zeroed("Hop", len(ways)), columns)
    require(extent / MAX_LABEL_STEPS <= step < np.inf, "a label's step")
    _check_ways(ways, node_count)
    _check_ranges(firsts, 0, len(ways), node_count + 1)
    indexes(hops["node"][:-1], 0, node_count, "a hop")
    onward: Value = indexes(hops["onward"][:-1].copy(), -1, len(hops) - 1, "a hop")
    require(chains_end(onward), "a hop")
    return hubs_from(step, firsts, ways, hops)


def _check_pieces(pieces: Value, face_count: int, view_count: int) -> None:
    """Each face is the root of a tree of cuts. A cut must lead to later ones, or it could loop."""
    branches, cuts, first_views = pieces
    require(cuts.dtype == np.float64 and cuts.ndim == 1 and len(cuts) % 4 == 0, "a cut")
    cut_count = len(cuts) // 4
    _check_ranges(first_views, 1, view_count + 1, len(first_views))
    indexes(branches, -cut_count, len(first_views) - 1, "a piece", face_count + 2 * cut_count)
    forks = np.flatnonzero(branches < 0)
    require((face_count + 2 * ~branches[forks] > forks).all(), "a cut")


def _check_ways(ways: IntArray, node_count: int) -> None:
    require(ways.dtype == np.int64 and ways.ndim == 1, "a label")
    require(ways.min() >= 0 and ways.max() >> HUB_BITS < MAX_LABEL_STEPS, "a label")
    require((ways[:-1] & HUB_MASK).max(initial=-1) < node_count, "a label's hub")


def _check_ranges(firsts: IntArray, least: int, stop: int, count: int) -> None:
    """The starts of ranges that lie one after another must never fall."""
    require((np.diff(indexes(firsts, least, stop, "a range", count)) >= 0).all(), "a range")
