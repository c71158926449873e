"""From sewn faces to a mesh that can be searched."""

from typing import NamedTuple

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.geometry.spatial.pairs import number_fans
from navkit.navmesh.building.adjacency import twins_among
from navkit.navmesh.building.measures import centroids
from navkit.navmesh.building.refine import Refiner
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.height_query import DetailMesh, HeightQuery, attach_detail
from navkit.navmesh.surface.vertex_removal import VertexRemover
from navkit.navmesh.triangles import TriangleMesh


class FaceSoup(NamedTuple):
    """Anticlockwise faces in plan, which may lie over one another."""

    corners: FloatArray  # (n, 3, 2)
    twins: IntArray
    heights: FloatArray  # at the middle of each

    def only(self, chosen: IntArray) -> "FaceSoup":
        return FaceSoup(self.corners[chosen], twins_among(self.twins, chosen), self.heights[chosen])


def _faces_at_corners(soup: FaceSoup, firsts: IntArray, height_query: HeightQuery) -> IntArray:
    """The relief's, at the start of each of those edges."""
    middles = soup.corners[firsts // 3].mean(axis=1)
    points = soup.corners.reshape(-1, 2)[firsts]
    return np.asarray(height_query.faces_toward(middles, soup.heights[firsts // 3], points))


def build_surface_mesh(
    soup: FaceSoup, detail: DetailMesh, tolerance: float, is_stacked: bool
) -> TriangleMesh:
    """Delaunay, refined for bodies of any radius, and with near faces near in memory."""
    twins = soup.twins.copy()
    starts = number_fans(twins)
    firsts = np.full(starts.max() + 1, len(starts))
    np.minimum.at(firsts, starts, np.arange(len(starts)))
    points = soup.corners.reshape(-1, 2).take(firsts, axis=0)
    if not VertexRemover(points, starts, twins, tolerance).thin():
        raise InputError("some faces are too thin to be joined; move the vertices or shapes apart")
    kept = np.flatnonzero(starts[::3] >= 0)
    starts, twins = starts.reshape(-1, 3)[kept].ravel(), twins_among(twins, kept)
    mesh = TriangleMesh(points, starts, twins, tolerance)
    refiner, anchors = Refiner(mesh), None
    refiner.make_delaunay()
    refiner.refine()
    if is_stacked:
        height_query = HeightQuery(detail)
        under = _faces_at_corners(soup, firsts[starts[twins == WALL]], height_query)
        anchors = height_query.anchor(mesh, under)

    points, starts, twins = mesh.tables()
    faces = starts.reshape(-1, 3)
    order = hilbert_order(centroids(points, starts))
    mesh = TriangleMesh(points, faces[order].ravel(), twins_among(twins, order), tolerance)
    attach_detail(mesh, detail, None if anchors is None else anchors[order])
    return mesh
