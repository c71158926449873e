"""Triangulates one face along the borders in it with pythoncdt, for a `FaceSplitter`."""

import contextlib
from typing import Any, TypeAlias

import numpy as np
import pythoncdt
from pythoncdt import IntersectingConstraintEdges as Crossings

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.navmesh.building.noding import CDT_INDEX, join_crossings

IndexPair: TypeAlias = tuple[int, int]


def triangulate_face(
    points: FloatArray, rim_count: int, chords: list[IndexPair], tolerance: float, is_thorough: bool
) -> tuple[FloatArray, IntArray, IntArray] | None:
    """Triangulate the polygon of the first `rim_count` points, with the chords as edges.

    Chords may cross, or all but touch, only if `is_thorough`. Returns flat arrays of the points'
    coordinates, each edge's first point, and the triangle beyond each edge; or None on failure.
    """
    if is_thorough and chords:
        points, chords = _split_chords(points[:rim_count], points[np.array(chords)], tolerance)
    rim = [(number, (number + 1) % rim_count) for number in range(rim_count)]
    crossings = Crossings.TRY_RESOLVE if is_thorough else Crossings.NOT_ALLOWED
    # Its stubs ask for a `Buffer`, which arrays are not declared to be before Python 3.12.
    cdt: Any = pythoncdt.Triangulation(pythoncdt.VertexInsertionOrder.AUTO, crossings, 0.0)
    with contextlib.suppress(RuntimeError):  # two chords cross, or two points coincide
        cdt.insert_vertices(points)
        cdt.insert_edges(np.array(rim + chords, CDT_INDEX))
        cdt.erase_outer_triangles()
        triangles = cdt.triangles_array()
        return (
            cdt.vertices_array().view(np.float64),
            triangles["vertices"].astype(np.int32).ravel(),
            triangles["neighbors"].astype(np.int32).ravel(),
        )
    return None


def _split_chords(
    rim: FloatArray, chords: FloatArray, tolerance: float
) -> tuple[FloatArray, list[IndexPair]]:
    """Split (n, 2, 2) chords where they meet. Returns all points, the rim's first, and pairs."""
    numbers = {point: number for number, point in enumerate(map(tuple, rim.tolist()))}
    ends = map(tuple, join_crossings(chords, tolerance).reshape(-1, 2).tolist())
    pairs = np.reshape([numbers.setdefault(end, len(numbers)) for end in ends], (-1, 2))
    return np.array(list(numbers)), pairs.tolist()
