"""Turns the stitched triangles of a 3D surface into a mesh that can be searched."""

from typing import NamedTuple

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.spatial.pairs import number_fans
from navkit.navmesh.building.adjacency import twins_among
from navkit.navmesh.building.refine import Refiner
from navkit.navmesh.building.triangulate import sort_faces
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.height_query import HeightQuery, attach_detail
from navkit.navmesh.surface.vertex_removal import VertexRemover
from navkit.navmesh.triangles import DetailMesh, TriangleMesh


class FaceSoup(NamedTuple):
    """Anticlockwise faces in plan with their neighbours. They may lie over one another."""

    corners: FloatArray  # (n, 3, 2)
    twins: IntArray  # by edge: the same edge in the next face, or WALL
    # By face: the height at its centroid. None if the faces are the detail mesh's own.
    heights: FloatArray | None

    def only(self, chosen: IntArray) -> "FaceSoup":
        """The chosen faces alone, with walls where the others were."""
        heights = None if self.heights is None else self.heights[chosen]
        return FaceSoup(self.corners[chosen], twins_among(self.twins, chosen), heights)


def _faces_at_corners(soup: FaceSoup, firsts: IntArray, height_query: HeightQuery) -> IntArray:
    """The detail mesh's face at the start of each of the edges `firsts`."""
    if soup.heights is None:
        return (firsts // 3).astype(np.int32)
    middles = soup.corners[firsts // 3].mean(axis=1)
    points = soup.corners.reshape(-1, 2)[firsts]
    return height_query.faces_toward(middles, soup.heights[firsts // 3], points)


def build_surface_mesh(
    soup: FaceSoup, detail: DetailMesh, tolerance: float, is_stacked: bool
) -> TriangleMesh:
    """A Delaunay mesh of the same ground, refined and ordered as `triangulate` does it."""
    twins = soup.twins.copy()
    starts = number_fans(twins)
    firsts = np.full(starts.max() + 1, len(starts))
    np.minimum.at(firsts, starts, np.arange(len(starts)))
    points = soup.corners.reshape(-1, 2).take(firsts, axis=0)
    if not VertexRemover(points, starts, twins, tolerance).remove_all():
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

    mesh, order = sort_faces(mesh)
    attach_detail(mesh, detail, None if anchors is None else anchors[order])
    return mesh
