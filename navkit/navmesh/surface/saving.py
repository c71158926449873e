"""Checks on a saved 3D mesh.

Such a file describes the ground twice: as the sloping triangles that the game gave, which supply
the heights, and as the mesh in plan that is searched. A height is looked up by walking from one to
the other, so the two must agree.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray, as_floats
from navkit.geometry.scalars import as_number
from navkit.geometry.soup.floors import Floors
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.soup.planes import plan_areas
from navkit.geometry.soup.stitching import following
from navkit.geometry.spatial.pairs import overlapping_pairs
from navkit.map.saving.archive import Document, indexes, require
from navkit.navmesh.building.outline import signed_areas
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.height_query import anchors_of
from navkit.navmesh.surface.validation import lies_on_detail_mesh
from navkit.navmesh.triangles import TriangleMesh

# How far the two may differ, in tolerances. It is well over what any release's rounding can do.
MIN_DISAGREEMENT = 64


def read_floors(saved: Document) -> Floors:
    """The sloping triangles. Neighbours must name each other, and share their edge exactly."""
    corners = as_floats(saved["corners"], "the surface")
    require(
        corners.shape[1:] == (3, 3) and len(corners) and (plan_areas(corners) > 0).all(),
        "the surface",
    )
    twins = indexes(saved["twins"], WALL, 3 * len(corners), "the surface", 3 * len(corners))
    portals, points = np.flatnonzero(twins != WALL), corners.reshape(-1, 3)
    beyond = twins[portals]
    require((twins[beyond] == portals).all(), "the surface")
    require((points.take(beyond, 0) == points.take(following(portals), 0)).all(), "the surface")
    return Floors(corners, twins, as_number(saved["slack"], "the surface's slack"))


def read_triangle_soup(saved: FloatArray) -> IndexedTriangles:
    corners = as_floats(saved, "the scenery")
    require(corners.shape[1:] == (3, 3), "the scenery")
    return IndexedTriangles.of_corners(corners)


def check_base_mesh(base_mesh: TriangleMesh, floors: Floors) -> None:
    """The mesh as it was built covers the surface, and has anchors if it needs them."""
    points, starts, _ = base_mesh.tables()
    margin = MIN_DISAGREEMENT * base_mesh.precision
    surplus = signed_areas(points, starts.reshape(-1, 3)).sum() - plan_areas(floors.corners).sum()
    require(
        abs(surplus) <= margin * np.ptp(floors.corners[..., :2] - points[0]) * len(points),
        "the surface's area",
    )
    if anchors_of(base_mesh) is None:
        require(overlapping_pairs(floors.corners, margin).size == 0, "an anchor")
    check_fit(base_mesh)


def check_fit(mesh: TriangleMesh) -> None:
    require(lies_on_detail_mesh(mesh), "a face's place on the surface")
