"""Measures triangles that are still plain arrays, while a mesh is being built.

`points` is (n, 2). `starts` has the row of `points` at which each edge starts, three to a face.
"""

import numpy as np

from navkit.geometry.arguments import BoolArray, FloatArray
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Vec, VecArray
from navkit.geometry.spatial.box_tree import as_rows, extent_of
from navkit.geometry.vectors import add, distance, orient
from navkit.native import INFINITY, Bytes, Floats, Ints, f64, i32, i64, kernel


def size_and_offset(points: FloatArray) -> tuple[float, float]:
    """The longer side of the points' bounds, and the largest size of a coordinate."""
    whole = extent_of(as_vecs(points))
    size = max(whole.high.x - whole.low.x, whole.high.y - whole.low.y)
    return size, max(-whole.low.x, -whole.low.y, whole.high.x, whole.high.y)


@kernel(inline=True)
def _centroid(points: VecArray, starts: Ints, face: i64) -> Vec:
    total = add(points[starts[3 * face]], points[starts[3 * face + 1]])
    total = add(total, points[starts[3 * face + 2]])
    return Vec(total.x / 3, total.y / 3)


@kernel(inline=True)
def _doubled_area(points: VecArray, starts: Ints, face: i64) -> f64:
    edge = 3 * face
    return orient(points[starts[edge]], points[starts[edge + 1]], points[starts[edge + 2]])


def centroids(points: FloatArray, starts: Ints) -> FloatArray:
    vecs: VecArray = as_vecs(points)
    middles: VecArray = zeroed("Vec", starts.shape[0] // 3)
    for face in range(middles.shape[0]):
        middles[face] = _centroid(vecs, starts, face)
    return np.asarray(as_rows(middles.base))


def middles_of_largest(points: FloatArray, starts: Ints, labels: Ints) -> FloatArray:
    """For each label, the centroid of the largest face that has it."""
    vecs: VecArray = as_vecs(points)
    largest: Floats = np.full(labels.base.max() + 1, -INFINITY)
    middles: VecArray = zeroed("Vec", largest.shape[0])
    for face in range(labels.shape[0]):
        area = _doubled_area(vecs, starts, face)
        if area >= largest[labels[face]]:
            largest[labels[face]], middles[labels[face]] = area, _centroid(vecs, starts, face)
    return np.asarray(as_rows(middles.base))


def has_slivers(points: FloatArray, starts: Ints, is_wall: BoolArray, tolerance: f64) -> bool:
    """Whether a vertex is within rounding of a wall."""
    vecs: VecArray = as_vecs(points)
    flags: Bytes = is_wall.view(np.uint8)
    edge: i32
    for edge in range(starts.shape[0]):
        if flags[edge]:
            length = distance(vecs[starts[edge]], vecs[starts[next_edge(edge)]])
            if min(_doubled_area(vecs, starts, face_of(edge)) / length, length / 2) < tolerance:
                return True
    return False
