"""Prepares segments for the triangulation library, so that they meet only at their ends.

GEOS calls this noding. Here points that differ only by rounding are also welded into one.
"""

import numpy as np
import shapely

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.shapes.reading import segments_of
from navkit.geometry.spatial.pairs import points_near_segments, rank_points

CDT_INDEX = np.uintc  # on Windows `np.uint32` is another C type, which pythoncdt refuses


def join_crossings(segments: FloatArray, tolerance: float) -> FloatArray:
    """Split the segments wherever they cross or all but touch."""
    noded = shapely.union_all(shapely.linestrings(_split_at_near_points(segments, tolerance)))
    return _split_at_near_points(segments_of(shapely.get_parts(noded)), tolerance)


def weld_segments(segments: FloatArray, tolerance: float) -> tuple[FloatArray, IntArray]:
    """The distinct points, and the distinct segments as sorted pairs of them."""
    ends = segments.reshape(-1, 2)
    # The odd offset keeps round numbers, and so their rounding errors, away from a cell's border.
    cells = np.floor(ends / (4 * tolerance) + 0.381966)
    firsts, welded = rank_points(cells)
    starts, stops = welded[0::2], welded[1::2]
    keys = np.sort((np.minimum(starts, stops) << 32 | np.maximum(starts, stops))[starts != stops])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return ends.take(firsts, axis=0), np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def _snap_together(points: FloatArray, reach: float) -> FloatArray:
    """Move each point onto the first within `reach`.

    Welding alone misses two near points that fall in different cells of its grid.
    """
    owners, near = points_near_segments(points, points, points, reach)
    firsts = np.arange(len(points))
    np.minimum.at(firsts, owners, near)
    return points[firsts[firsts]]


def _split_at_near_points(segments: FloatArray, tolerance: float) -> FloatArray:
    points, pairs = weld_segments(segments, tolerance)
    points, pairs = weld_segments(_snap_together(points, 2 * tolerance)[pairs], tolerance)
    tails, heads = points[pairs.T]
    owners, stops = points_near_segments(tails, heads, points, 2 * tolerance)
    starts, spans = tails[owners], (heads - tails)[owners]
    order = np.lexsort((((points[stops] - starts) * spans).sum(axis=1), owners))
    owners, stops = owners[order], stops[order]
    return np.asarray(points[np.column_stack([stops[:-1], stops[1:]])[owners[:-1] == owners[1:]]])
