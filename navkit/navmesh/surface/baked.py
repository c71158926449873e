"""Turns what `navkit.baking` makes into the `Floors` that a 3D mesh is built from."""

import numpy as np

from navkit.baking.baker import bake_surface
from navkit.baking.heightmap import as_heightmap, triangulate_heightmap
from navkit.baking.walker import SNAPS_PER_RESOLUTION, Walker
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.soup.floors import Floors
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.spatial.box_tree import hilbert_order
from navkit.navmesh.building.adjacency import twins_among
from navkit.navmesh.building.outline import check_size
from navkit.navmesh.building.triangulate import tolerance_for
from navkit.scheduler.progress import Progress

BAKING_SHARE = 0.8  # of the time; the rest builds the mesh that is searched


def baked_floors(
    scenery: IndexedTriangles, walker: Walker, progress: Progress = lambda share: None
) -> Floors:
    """The ground in some welded triangles."""
    check_size(len(scenery.faces))
    box = np.array([(axis.min(), axis.max()) for axis in scenery.points.T]).T
    walker.check_size(*box)
    rounding = tolerance_for(box[None, :, :2] + [[0], [walker.resolution]])
    corners, twins = bake_surface(
        scenery, walker, rounding, lambda share: progress(BAKING_SHARE * share)
    )
    progress(BAKING_SHARE)
    return _sorted_floors(corners, twins, walker.snap)


def heightmap_floors(
    heights: object, cell_size: float, max_slope: float
) -> tuple[Floors, IndexedTriangles]:
    """The gentle part of a heightmap, and the triangles of the rest."""
    gentle, twins, steep = triangulate_heightmap(as_heightmap(heights), cell_size, max_slope)
    check_size(len(gentle))
    floors = _sorted_floors(gentle, twins, cell_size / SNAPS_PER_RESOLUTION)
    return floors, IndexedTriangles.of_corners(steep)


def _sorted_floors(corners: FloatArray, twins: IntArray, slack: float) -> Floors:
    order = hilbert_order(corners[:, 0, :2] + corners[:, 1, :2] + corners[:, 2, :2])
    return Floors(corners.take(order, axis=0), twins_among(twins, order), slack)
