"""From sewn faces to a mesh that can be searched."""

from typing import NamedTuple

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.box_tree import hilbert_order
from navkit.geometry.pairing import number_fans
from navkit.navmesh.adjacency import twins_among
from navkit.navmesh.measures import centroids
from navkit.navmesh.records import WALL
from navkit.navmesh.refine import Refiner
from navkit.navmesh.surfaces.relief import Altimeter, Relief, lay_on
from navkit.navmesh.surfaces.thinning import Thinner
from navkit.navmesh.triangles import Triangles


class Patchwork(NamedTuple):
    """Anticlockwise faces in plan, which may lie over one another."""

    corners: FloatArray  # (n, 3, 2)
    twins: IntArray
    heights: FloatArray  # at the middle of each

    def only(self, chosen: IntArray) -> "Patchwork":
        return Patchwork(
            self.corners[chosen], twins_among(self.twins, chosen), self.heights[chosen]
        )


def _faces_at_corners(patchwork: Patchwork, firsts: IntArray, altimeter: Altimeter) -> IntArray:
    """The relief's, at the start of each of those edges."""
    middles = patchwork.corners[firsts // 3].mean(axis=1)
    points = patchwork.corners.reshape(-1, 2)[firsts]
    return np.asarray(altimeter.faces_toward(middles, patchwork.heights[firsts // 3], points))


def mesh_of(patchwork: Patchwork, relief: Relief, tolerance: float, is_stacked: bool) -> Triangles:
    """Delaunay, refined for bodies of any radius, and with near faces near in memory."""
    twins = patchwork.twins.copy()
    starts = number_fans(twins)
    firsts = np.full(starts.max() + 1, len(starts))
    np.minimum.at(firsts, starts, np.arange(len(starts)))
    points = patchwork.corners.reshape(-1, 2).take(firsts, axis=0)
    if not Thinner(points, starts, twins, tolerance).thin():
        raise InputError("some faces are too thin to be joined; move the vertices or shapes apart")
    kept = np.flatnonzero(starts[::3] >= 0)
    starts, twins = starts.reshape(-1, 3)[kept].ravel(), twins_among(twins, kept)
    mesh = Triangles(points, starts, twins, tolerance)
    refiner, anchors = Refiner(mesh), None
    refiner.make_delaunay()
    refiner.refine()
    if is_stacked:
        altimeter = Altimeter(relief)
        under = _faces_at_corners(patchwork, firsts[starts[twins == WALL]], altimeter)
        anchors = altimeter.anchor(mesh, under)

    points, starts, twins = mesh.tables()
    faces = starts.reshape(-1, 3)
    order = hilbert_order(centroids(points, starts))
    mesh = Triangles(points, faces[order].ravel(), twins_among(twins, order), tolerance)
    lay_on(mesh, relief, None if anchors is None else anchors[order])
    return mesh
