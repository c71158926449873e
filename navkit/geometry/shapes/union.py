"""The union of many polygons, with the same corners on every platform.

`shapely.union_all` picks its own order by a sort whose ties each C++ library breaks differently.
That order decides where a ring starts and how a crossing is rounded, so here it is navkit's own.
"""

from typing import cast

import numpy as np
import shapely

from navkit.geometry.arguments import IntArray
from navkit.geometry.shapes.reading import Geometries
from navkit.geometry.spatial.box_tree import hilbert_order

# Polygons in one heap make a square number of pairs, so they are not all listed at once.
MAX_BATCHES, SMALLEST_BATCH = 64, 256


def union_parts(polygons: Geometries) -> Geometries:
    """Polygons that cover the same ground as these, and do not overlap."""
    if len(polygons) < 2:
        return polygons
    bounds = shapely.bounds(polygons)
    shapes = polygons[hilbert_order(bounds[:, :2] + bounds[:, 2:])]
    # Cluster by cluster, since most obstacles meet few others or none.
    clusters = _clusters(shapes)
    order = np.argsort(clusters, kind="stable")
    shapes, clusters = shapes[order], clusters[order]
    while True:
        ranks = np.arange(len(clusters)) - np.searchsorted(clusters, clusters)
        seconds = np.flatnonzero(ranks % 2)
        if len(seconds) == 0:
            break
        shapes[seconds - 1] = shapely.union(shapes[seconds - 1], shapes[seconds])
        shapes, clusters = np.delete(shapes, seconds), np.delete(clusters, seconds)
    is_single = shapely.get_type_id(shapes) == shapely.GeometryType.POLYGON
    parts = shapely.get_parts(shapes[~is_single])
    is_area = shapely.get_dimensions(parts) == 2  # rounding can leave a sliver as a line
    return np.concatenate([shapes[is_single], parts[is_area]])


def union_of(polygons: Geometries) -> shapely.Geometry:
    """The same as one geometry."""
    parts = union_parts(polygons)
    if len(parts) > 1:
        return cast(shapely.Geometry, shapely.multipolygons(parts))
    return parts[0] if len(parts) else shapely.Polygon()


def _clusters(polygons: Geometries) -> IntArray:
    """For each polygon, the first of all that are linked to it by bounds that meet."""
    tree, firsts = shapely.STRtree(polygons), np.arange(len(polygons))
    size = max(SMALLEST_BATCH, len(polygons) // MAX_BATCHES)
    for start in range(0, len(polygons), size):
        own, met = tree.query(polygons[start : start + size])
        one, other = firsts[start + own], firsts[met]
        while (is_apart := one != other).any():
            one, other = one[is_apart], other[is_apart]
            np.minimum.at(firsts, np.maximum(one, other), np.minimum(one, other))
            while not np.array_equal(firsts, onward := firsts[firsts]):
                firsts = onward
            one, other = firsts[one], firsts[other]
    return firsts
