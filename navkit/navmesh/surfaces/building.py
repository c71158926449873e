"""From sewn faces to a mesh that can be searched."""

from typing import NamedTuple

import numpy as np

from navkit._kernels import (
    Altimeter,
    Refiner,
    Relief,
    Thinner,
    Triangles,
    hilbert_order,
    lay_on,
    number_fans,
)
from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.navmesh.records import WALL
from navkit.navmesh.triangulate import twins_among


class Patchwork(NamedTuple):
    """Anticlockwise faces in plan, which may lie over one another."""

    corners: FloatArray  # (n, 3, 2)
    twins: IntArray
    heights: FloatArray  # at the middle of each

    def only(self, chosen: IntArray) -> "Patchwork":
        return Patchwork(
            self.corners[chosen], twins_among(self.twins, chosen), self.heights[chosen]
        )


def shared_corners(corners: FloatArray, twins: IntArray) -> tuple[FloatArray, IntArray]:
    """The points, and the one at the start of each edge."""
    fans = number_fans(twins)
    return corners.reshape(-1, 2)[np.unique(fans, return_index=True)[1]], fans


def mesh_of(patchwork: Patchwork, relief: Relief, tolerance: float, is_stacked: bool) -> Triangles:
    """Delaunay, refined for bodies of any radius, and with near faces near in memory."""
    altimeter, twins = Altimeter(relief), patchwork.twins.copy()
    points, starts = shared_corners(patchwork.corners, twins)
    owners = np.unique(starts, return_index=True)[1] // 3
    under = altimeter.faces_toward(
        patchwork.corners.mean(axis=1)[owners], patchwork.heights[owners], points
    )
    if not Thinner(points, starts, twins, tolerance).thin():
        raise InputError("some faces are too thin to be joined; move the vertices or shapes apart")
    kept = np.flatnonzero(starts[::3] >= 0)
    starts, twins = starts.reshape(-1, 3)[kept].ravel(), twins_among(twins, kept)
    mesh = Triangles(points, starts, twins, tolerance)
    Refiner(mesh).make_delaunay()
    Refiner(mesh).refine()
    anchors = altimeter.anchor(mesh, under[starts[twins == WALL]]) if is_stacked else None

    points, starts, twins = mesh.tables()
    faces = starts.reshape(-1, 3)
    order = hilbert_order(points[faces].mean(axis=1))
    mesh = Triangles(points, faces[order].ravel(), twins_among(twins, order), tolerance)
    lay_on(mesh, relief, None if anchors is None else anchors[order])
    return mesh
